"""Putting an agent on the fleet's list with the facts that it has, and taking it off."""

from collections.abc import Callable
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from openclaw_memory.core import approval, draft
from openclaw_memory.core.model import MAX_BYTES
from openclaw_memory.errors import Problem
from openclaw_memory.hookspecs.hosts import Setup
from openclaw_memory.hosts import installer
from openclaw_memory.system import files, registry, resources
from openclaw_memory.text.markdown import one_line
from openclaw_memory.workspace import Workspace

from . import entries, inbox, lifting, member, newcomer, spec
from .blueprint import Blueprint
from .delivery import Delivery, check
from .folder import Fleet
from .member import Member

_LEFT = "fleet: last CORE.md"


class _Start(NamedTuple):
    """What an agent joins with."""

    core: str | None
    """The CORE.md that may be replaced, because nothing in it would be lost."""
    block: str | None = None
    """A new personal block."""
    proposed: str | None = None
    """That block with facts that no person has approved yet."""


def enter(fleet: Fleet, workspace: Workspace, name: str, entry: spec.AgentSpec, title: str | None, by: str) -> None:
    """List an agent. Only its own entry and blocks are approved with it, unless it is the first."""
    file, role_file = f"personal/{name}.md", f"roles/{entry.role}.md"
    with fleet.lock():
        approved, working = fleet.approved(), fleet.working()
        if not approved.spec.agents:
            check(fleet, working)
            fleet.sign(approved, working, by)
            fleet.store(working)
            approved = working
        if approved.spec.agents.get(name) != entry:
            approved.spec.require_approver(spec.FILE, by)
        edits: dict[str, Callable[[str], str]] = {spec.FILE: partial(_entered, working, name, entry)}
        new_role = all(each.role != entry.role for each in approved.spec.agents.values())
        for own in (file, role_file) if new_role else (file,):
            unseen = own in working.files and own not in approved.files
            if unseen and spec.allows(approved.spec.rules(own).approvers, by):
                edits[own] = _always(working.files[own])
        joined, last = member.read(workspace.root), workspace.state.get(_LEFT, str)
        start = _Start(joined.core if joined else last)
        if file in working.files and start.core is None:  # an adoption has made its block
            start = _Start(files.read_text(fleet.original(name)))
        if file not in working.files:
            title = one_line(title or draft.plain.known_identity(workspace)[0] or name)
            start = _start(fleet, workspace, name, entry, title, start.core)
            edits[file] = _always(start.block or "")
        fleet.amend(edits, by)
        if start.proposed:
            files.write_text(fleet.root / file, start.proposed)
        if joined is None:
            inbox.start_from_now(workspace)
        joined = joined or Member(member.VERSION, "", "", entry.role)
        member.write(workspace, msgspec.structs.replace(joined, fleet=str(fleet.root), name=name, core=start.core))


def remove(fleet: Fleet, name: str, by: str, dry_run: bool) -> Setup:
    """Take an agent out of the fleet and our hooks out of its host. Its memories and its block stay."""

    def unlist(data: Any) -> None:
        (data.get("agents") or {}).pop(name, None)
        if data.get("digest") == name:
            del data["digest"]

    approved = fleet.approved().spec
    entry = fleet.working().spec.agents.get(name) or approved.agents.get(name)
    if entry is None:
        raise Problem(f"There is no agent `{name[:70]}`; `fleet status` lists them.")
    if entry.machine not in (None, fleet.machine):
        raise Problem(f"`{name}` is on {entry.machine}; remove it there, or delete its entry from {spec.FILE}.")
    approved.require_approver(spec.FILE, by)
    root = fleet.path(entry.workspace or name)
    setup = Setup(registry.Agent(name, str(root), entry.host or "none"), dry_run)
    joined = member.read(root)
    if joined and joined.name == name:
        with fleet.open(root) as workspace:
            for setup.agent in [agent for agent in registry.agents() if agent.workspace == str(root)]:
                installer.uninstall(workspace, setup)
            setup.do("End its shared lessons and its part in the fleet", lambda: release(workspace))
    with nullcontext() if dry_run else fleet.lock():
        edits = {spec.FILE: lambda text: text and spec.edit(text, fleet.root / spec.FILE, unlist)}
        setup.do(f"Take `{name}` out of {spec.FILE}", lambda: fleet.amend(edits, by))
        if not dry_run:
            Delivery(fleet, fleet.approved()).refresh_others(name)
    setup.notes.append(f"Its memories stay in {root}, and its block in personal/{name}.md.")
    return setup


def release(workspace: Workspace) -> None:
    """End a membership, remembering which CORE.md was the fleet's: it must not come back as personal facts."""
    joined = member.read(workspace.root)
    workspace.state.set(_LEFT, joined and joined.core)
    member.forget(workspace.root)


def _entered(working: Blueprint, name: str, entry: spec.AgentSpec, text: str) -> str:
    path = working.root / spec.FILE
    before = spec.parse(text, path)

    def change(data: Any) -> None:
        if entry.role not in before.roles:
            data["roles"][entry.role] = msgspec.to_builtins(working.spec.role(entry.role))
        data["agents"] = data.get("agents") or {}
        data["agents"].setdefault(name, {}).update(msgspec.to_builtins(entry))

    return text if before.agents.get(name) == entry else spec.edit(text, path, change)


def _start(
    fleet: Fleet, workspace: Workspace, name: str, entry: spec.AgentSpec, title: str, rendered: str | None
) -> _Start:
    approved = fleet.approved()
    language = approved.spec.language
    bare = resources.render(f"{language}/fleet/personal.md", name=title)
    if rendered:
        return _Start(rendered, bare)
    accepted = approval.approved_text(workspace)
    if had := accepted or files.read_text(workspace.core_file, MAX_BYTES):
        listed = _entered(fleet.working(), name, entry, approved.files[spec.FILE])
        agent = newcomer.read(workspace, name, had, language, title=title)._replace(role=entry.role)
        block = lifting.personal_block(Blueprint(fleet.root, approved.files | {spec.FILE: listed}), agent)
        files.write_text(fleet.original(name), had)
        unread_draft = not accepted and draft.review.marker(workspace).exists()
        return _Start(had, bare, block) if unread_draft else _Start(had, block)
    drafted = draft.review.make(workspace, language, with_model=False).entries
    found = entries.read(draft.review.text_of(drafted, language, title, None), workspace.root, "CORE.md").entries
    facts = [entry for entry in found if entry.kind != "identity"]
    return _Start(None, bare, entries.append(bare, facts, language) if facts else None)


def _always(text: str) -> Callable[[str], str]:
    return lambda _old: text


def written_as(root: Path) -> str:
    """A workspace as `fleet.yaml` names it."""
    home = Path.home().resolve()
    return str("~" / root.relative_to(home) if root.is_relative_to(home) else root)
