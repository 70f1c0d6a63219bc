"""Pre-flight checks on the workspace's own files and on the facts in CORE.md."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from openclaw_memory.core import approval, block, draft
from openclaw_memory.core.model import NOT_HERE, Core, Fact
from openclaw_memory.core.prompt import size
from openclaw_memory.errors import Problem, StateUnavailable, describe
from openclaw_memory.hookspecs.health import Finding
from openclaw_memory.language import tr, tr_count, tr_later
from openclaw_memory.system import files
from openclaw_memory.system.blocks import CORE_BLOCK
from openclaw_memory.system.state import Key
from openclaw_memory.text import literals
from openclaw_memory.text.addresses import find_addresses
from openclaw_memory.workspace import Workspace

from . import mentions
from .settings import HealthSettings, health_settings

FILES = ("CORE.md", "AGENTS.md", "MEMORY.md", "LEARNED.md", "SOUL.md", "USER.md")
_FILES_SEEN = Key("health:files", list[str])
_WIKI_WORD = r"(?i)\b(wiki|вики)\b"  # the wiki, under standards/
_PLACEHOLDER = r"YYYY|ГГГГ|\{.+\}"  # memory/YYYY-MM-DD.md, projects/{name}/


class _FactKind(NamedTuple):
    name: str
    how_to_add: str


_FACT_KINDS = {
    "name": _FactKind(
        tr_later("name"), tr_later("Add `- Name: ...` under Identity and run `openclaw-memory core approve`.")
    ),
    "role": _FactKind(
        tr_later("role"), tr_later("Add `- Role: ...` under Identity and run `openclaw-memory core approve`.")
    ),
    "rules": _FactKind(
        tr_later("rules"), tr_later("Add a list item under Hard rules and run `openclaw-memory core approve`.")
    ),
    "servers": _FactKind(
        tr_later("servers"), tr_later("Add a server under Infrastructure and run `openclaw-memory core approve`.")
    ),
    "services": _FactKind(
        tr_later("services"), tr_later("Add a service under Services and run `openclaw-memory core approve`.")
    ),
    "tokens": _FactKind(
        tr_later("tokens"), tr_later("Add where a token is kept under Access and run `openclaw-memory core approve`.")
    ),
}


def note_files(workspace: Workspace) -> set[str]:
    """Which of the usual files this workspace has ever had. Hosts differ in the ones they use."""
    seen = {name for name in FILES if (workspace.root / name).is_file()}
    with suppress(StateUnavailable):
        seen.update(_FILES_SEEN.get(workspace.state) or [])
        _FILES_SEEN.set(workspace.state, sorted(seen))
    return seen


def check_files(workspace: Workspace) -> Iterator[Finding]:
    """A file must be readable if the settings list it or, with no list, once it has existed."""
    listed = health_settings(workspace).files
    seen = note_files(workspace)
    for name in FILES if listed is None else listed:
        if name in ("CORE.md", "AGENTS.md"):
            continue  # each has a stricter check of its own
        try:
            text = files.read_text(workspace.path(name))
        except (Problem, OSError) as error:
            yield Finding(name, "fail", describe(error), tr("Make it a readable UTF-8 file."))
            continue
        if text is not None:
            yield Finding(name, "ok", tr("{name} holds {size:,} characters.", name=name, size=size(text)))
        elif listed is not None or name in seen:
            fix = tr("Put it back, or list the files that must exist under `health.files` without it.")
            yield Finding(name, "fail", tr("{name} is missing.", name=name), fix)
        else:
            yield Finding(name, "ok", tr("{name} has not been created yet.", name=name))


def check_core(workspace: Workspace) -> Iterator[Finding]:
    was_approved = approval.approved_text(workspace) is not None
    if not workspace.core_file.exists():
        message = tr("{name} is missing.", name="CORE.md")
        if was_approved:
            fix = tr("Run `openclaw-memory core restore`.")
            yield Finding("CORE.md", "fail", message, fix, partial(_restore, workspace))
        else:
            yield Finding("CORE.md", "fail", message, tr("Run `openclaw-memory install`."))
    elif not was_approved:
        message = tr("CORE.md has never been approved, so the agent gets no facts.")
        yield Finding("CORE.md", "fail", message, tr("Check it and run `openclaw-memory core approve`."))
    elif approval.is_pending(workspace):
        message = tr("CORE.md was edited and the edit is not approved; the agent still gets the earlier facts.")
        fix = tr("Run `openclaw-memory core diff`, then `core approve` or `core restore`.")
        yield Finding("CORE.md", "fail", message, fix)
    else:
        yield Finding("CORE.md", "ok", tr("CORE.md is approved."))


def _restore(workspace: Workspace) -> None:
    if not workspace.core_file.exists():
        approval.restore(workspace)


def check_block(workspace: Workspace) -> Iterator[Finding]:
    name = "AGENTS.md"
    if (workspace.state_dir / "uninstalled").exists():
        yield Finding(name, "fail", tr("Memory was uninstalled from here."), tr("Run `openclaw-memory install`."))
        return
    if approval.approved_text(workspace) is None:
        return
    try:
        plan = block.plan(workspace)
    except (Problem, OSError) as error:
        yield Finding(name, "fail", describe(error), tr("Correct the file by hand."))
        return
    if plan.found != plan.wanted:
        if CORE_BLOCK.span(plan.found, workspace.agents_file):
            message = tr("Our block in AGENTS.md is changed or out of date.")
        else:
            message = tr("Our block in AGENTS.md is missing.")
        fix = tr("Run `openclaw-memory preflight --fix`.")
        yield Finding(name, "fail", message, fix, partial(block.refresh, workspace))
    elif left_out := set(block.public_parts(workspace)) - plan.arrived:
        message = tr_count(
            "AGENTS.md has no room for {count} part of our block; the hook delivers it.",
            "AGENTS.md has no room for {count} parts of our block; the hook delivers them.",
            len(left_out),
        )
        yield Finding(name, "ok", message)
    else:
        yield Finding(name, "ok", tr("Our block in AGENTS.md is current."))


def check_facts(workspace: Workspace) -> Iterator[Finding]:
    if approval.approved_text(workspace) is None:
        return
    core = approval.approved(workspace)
    sections = {section.kind for section in core.sections}
    is_given = {
        "name": bool(core.name),
        "role": bool(core.role),
        "rules": "rules" in sections,
        "servers": "infrastructure" in sections,
        "services": "services" in sections,
        "tokens": "access" in sections,
    }
    required = health_settings(workspace).facts
    # An agent that has worked without a role is not broken by our finding none in its files.
    is_drafted = required == HealthSettings().facts and draft.review.marker(workspace).exists()
    for key, kind in _FACT_KINDS.items():
        name = f"fact:{key}"
        if is_given[key]:
            yield Finding(name, "ok", tr("CORE.md gives the {kind}.", kind=tr(kind.name)))
        elif key in required:
            message = tr("CORE.md gives no {kind}.", kind=tr(kind.name))
            yield Finding(name, "warn" if is_drafted else "fail", message, tr(kind.how_to_add))
        else:
            message = tr("CORE.md gives no {kind}, and `health.facts` asks for none.", kind=tr(kind.name))
            yield Finding(name, "ok", message)


def check_paths(workspace: Workspace) -> Iterator[Finding]:
    core = approval.approved(workspace)
    tokens = core.facts("access")
    for fact, path in core.paths("identity", "team", "infrastructure", "services", "access", "map", "other"):
        name = f"path:{path}"
        if _exists(workspace, path):
            yield Finding(name, "ok", tr("{path} exists.", path=path))
        elif fact.value.endswith(NOT_HERE):
            continue
        elif fact in tokens or not _is_elsewhere(core, fact, path):
            message = tr(
                "{path} does not exist (CORE.md, line {line}: {key}).", path=path, line=fact.line, key=fact.key
            )
            fix = tr("Put it back, or correct CORE.md and run `openclaw-memory core approve`.")
            yield mentions.excuse(core, Finding(name, "fail", message, fix), fact, path)


def _exists(workspace: Workspace, written: str) -> bool:
    """Here, in the wiki's mirror, or as one of our own places that is made on first use."""
    path = workspace.path(written)
    ours = (
        workspace.log_dir,
        workspace.log_dir.parent,
        workspace.wiki_dir,
        workspace.learned_file,
        workspace.memory_file,
    )
    if os.path.exists(path) or path in ours:
        return True
    page = written.strip("/")
    locales = workspace.wiki_dir.glob("*")
    return any(os.path.exists(locale / page) or os.path.exists(locale / f"{page}.md") for locale in locales)


def _is_elsewhere(core: Core, fact: Fact, written: str) -> bool:
    """A path beside a server, a URL or the word "wiki" is not on this machine; one with a date pattern is no file."""
    if re.search(_PLACEHOLDER, written):
        return True
    rest = fact.value.replace(written, " ")
    if literals.urls(rest) or re.search(_WIKI_WORD, rest) or any(find_addresses(rest)):
        return True
    servers = [server for server in core.facts("infrastructure") if any(find_addresses(server.value))]
    return bool(mentions.named(rest, servers))
