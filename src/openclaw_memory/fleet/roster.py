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
from openclaw_memory.language import tr
from openclaw_memory.system import files, registry, resources
from openclaw_memory.system.state import Key
from openclaw_memory.text.markdown import one_line
from openclaw_memory.workspace import Workspace

from . import entries, inbox, lifting, member, newcomer, spec
from .blueprint import Blueprint
from .delivery import Delivery, check
from .folder import Fleet
from .member import Member

_LAST_CORE = Key("fleet: last CORE.md", str)
"""What the fleet had rendered for an agent when it left."""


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
    file = f"personal/{name}.md"
    with fleet.lock():
        approved = fleet.approved()
        working = fleet.working()
        if not approved.spec.agents:
            check(fleet, working)
            fleet.sign(approved, working, by)
            fleet.store(working)
            approved = working
        if approved.spec.agents.get(name) != entry:
            approved.spec.require_approver(spec.FILE, by)
        edits: dict[str, Callable[[str], str]] = {spec.FILE: partial(_entered, working, name, entry)}
        own_files = [file]
        if not approved.spec.agents_in(entry.role):
            own_files.append(f"roles/{entry.role}.md")
        for own in own_files:
            unseen = own in working.files and own not in approved.files
            if unseen and spec.allows(approved.spec.rules(own).approvers, by):
                edits[own] = _always(working.files[own])
        joined = member.read(workspace.root)
        start = _Start(joined.core if joined else _LAST_CORE.get(workspace.state))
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
        raise Problem(tr("There is no agent `{name}`; `fleet status` lists them.", name=name[: spec.QUOTED_CHARS]))
    if entry.machine not in (None, fleet.machine):
        raise Problem(
            tr(
                "`{name}` is on {machine}; remove it there, or delete its entry from fleet.yaml.",
                name=name,
                machine=entry.machine,
            )
        )
    approved.require_approver(spec.FILE, by)
    root = fleet.path(entry.workspace or name)
    setup = Setup(registry.Agent(name, str(root), entry.host or "none"), dry_run)
    joined = member.read(root)
    if joined and joined.name == name:
        with fleet.open(root) as workspace:
            for agent in registry.agents():
                if agent.workspace == str(root):
                    setup.agent = agent
                    installer.uninstall(workspace, setup)
            setup.do(tr("End its shared lessons and its part in the fleet"), lambda: release(workspace))
    with nullcontext() if dry_run else fleet.lock():
        edits = {spec.FILE: lambda text: text and spec.edit(text, fleet.root / spec.FILE, unlist)}
        setup.do(tr("Take `{name}` out of fleet.yaml", name=name), lambda: fleet.amend(edits, by))
        if not dry_run:
            Delivery(fleet, fleet.approved()).refresh_others(name)
    setup.notes.append(tr("Its memories stay in {root}, and its block in personal/{name}.md.", root=root, name=name))
    return setup


def release(workspace: Workspace) -> None:
    """End a membership, remembering which CORE.md was the fleet's: it must not come back as personal facts."""
    joined = member.read(workspace.root)
    _LAST_CORE.set(workspace.state, joined.core if joined else None)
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
    drafted_facts = entries.read(
        draft.review.text_of(drafted, language, title, None), workspace.root, "CORE.md"
    ).entries
    facts = [entry for entry in drafted_facts if entry.kind != "identity"]
    return _Start(None, bare, entries.append(bare, facts, language) if facts else None)


def _always(text: str) -> Callable[[str], str]:
    return lambda _old: text


def written_as(root: Path) -> str:
    """A workspace as `fleet.yaml` names it."""
    home = Path.home().resolve()
    return str("~" / root.relative_to(home) if root.is_relative_to(home) else root)
