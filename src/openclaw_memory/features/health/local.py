"""Pre-flight checks on the workspace's own files and on the facts in CORE.md."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress

from openclaw_memory.core import approval, block, draft
from openclaw_memory.core.model import NOT_HERE, Core, Fact
from openclaw_memory.core.prompt import size
from openclaw_memory.errors import Problem, StateUnavailable, describe
from openclaw_memory.hookspecs.health import Finding
from openclaw_memory.system import files
from openclaw_memory.system.blocks import CORE_BLOCK
from openclaw_memory.text import literals
from openclaw_memory.text.addresses import find_addresses
from openclaw_memory.workspace import Workspace

from . import mentions
from .settings import HealthSettings, health_settings

FILES = ("CORE.md", "AGENTS.md", "MEMORY.md", "LEARNED.md", "SOUL.md", "USER.md")
EDIT_CORE = "correct CORE.md and run `openclaw-memory core approve`"
_FACTS = {
    "name": "`- Name: ...` under Identity",
    "role": "`- Role: ...` under Identity",
    "rules": "a list item under Hard rules",
    "servers": "a server under Infrastructure",
    "services": "a service under Services",
    "tokens": "where a token is kept under Access",
}


def note_files(workspace: Workspace) -> set[str]:
    """Which of the usual files this workspace has ever had. Hosts differ in the ones they use."""
    known = {name for name in FILES if (workspace.root / name).is_file()}
    with suppress(StateUnavailable):
        known |= workspace.state.get("health:files", set[str]) or set()
        workspace.state.set("health:files", sorted(known))
    return known


def check_files(workspace: Workspace) -> Iterator[Finding]:
    """A file must be readable if the settings list it or, with no list, once it has existed."""
    listed, known = health_settings(workspace).files, note_files(workspace)
    for name in FILES if listed is None else listed:
        if name in ("CORE.md", "AGENTS.md"):
            continue  # each has a stricter check of its own
        try:
            text = files.read_text(workspace.path(name))
        except (Problem, OSError) as error:
            yield Finding(name, "fail", describe(error), "Make it a readable UTF-8 file.")
            continue
        if text is not None:
            yield Finding(name, "ok", f"{name} holds {size(text):,} characters.")
        elif listed is not None or name in known:
            fix = "Put it back, or list the files that must exist under `health.files` without it."
            yield Finding(name, "fail", f"{name} is missing.", fix)
        else:
            yield Finding(name, "ok", f"{name} has not been created yet.")


def check_core(workspace: Workspace) -> Iterator[Finding]:
    ever = approval.approved_text(workspace) is not None
    if not workspace.core_file.exists():
        fix = f"Run `openclaw-memory {'core restore' if ever else 'install'}`."
        yield Finding("CORE.md", "fail", "CORE.md is missing.", fix, (lambda: _restore(workspace)) if ever else None)
    elif not ever:
        message = "CORE.md has never been approved, so the agent gets no facts."
        yield Finding("CORE.md", "fail", message, "Check it and run `openclaw-memory core approve`.")
    elif approval.is_pending(workspace):
        message = "CORE.md was edited and the edit is not approved; the agent still gets the earlier facts."
        yield Finding(
            "CORE.md", "fail", message, "Run `openclaw-memory core diff`, then `core approve` or `core restore`."
        )
    else:
        yield Finding("CORE.md", "ok", "CORE.md is approved.")


def _restore(workspace: Workspace) -> None:
    if not workspace.core_file.exists():
        approval.restore(workspace)


def check_block(workspace: Workspace) -> Iterator[Finding]:
    if (workspace.state_dir / "uninstalled").exists():
        yield Finding("AGENTS.md", "fail", "Memory was uninstalled from here.", "Run `openclaw-memory install`.")
        return
    if approval.approved_text(workspace) is None:
        return
    try:
        plan = block.plan(workspace)
    except (Problem, OSError) as error:
        yield Finding("AGENTS.md", "fail", describe(error), "Correct the file by hand.")
        return
    if plan.found != plan.wanted:
        there = CORE_BLOCK.span(plan.found, workspace.agents_file)
        message = f"Our block in AGENTS.md is {'changed or out of date' if there else 'missing'}."
        yield Finding(
            "AGENTS.md", "fail", message, "Run `openclaw-memory preflight --fix`.", lambda: block.refresh(workspace)
        )
    elif left := len(set(block.public_parts(workspace)) - plan.arrived):
        yield Finding(
            "AGENTS.md", "ok", f"AGENTS.md has no room for {left} parts of our block; the hook delivers them."
        )
    else:
        yield Finding("AGENTS.md", "ok", "Our block in AGENTS.md is current.")


def check_facts(workspace: Workspace) -> Iterator[Finding]:
    if approval.approved_text(workspace) is None:
        return
    core = approval.approved(workspace)
    kinds = {section.kind for section in core.sections}
    present = {"name": bool(core.name), "role": bool(core.role), "rules": "rules" in kinds}
    present |= {"servers": "infrastructure" in kinds, "services": "services" in kinds, "tokens": "access" in kinds}
    required = health_settings(workspace).facts
    # An agent that has worked without a role is not broken by our finding none in its files.
    is_drafted = required == HealthSettings().facts and draft.review.marker(workspace).exists()
    for kind, example in _FACTS.items():
        if present[kind]:
            yield Finding(f"fact:{kind}", "ok", f"CORE.md gives the {kind}.")
        elif kind in required:
            fix = f"Add {example} and run `openclaw-memory core approve`."
            yield Finding(f"fact:{kind}", "warn" if is_drafted else "fail", f"CORE.md gives no {kind}.", fix)
        else:
            yield Finding(f"fact:{kind}", "ok", f"CORE.md gives no {kind}, and `health.facts` asks for none.")


def check_paths(workspace: Workspace) -> Iterator[Finding]:
    core = approval.approved(workspace)
    tokens = core.facts("access")
    for fact, written in core.paths("identity", "team", "infrastructure", "services", "access", "map", "other"):
        name = f"path:{written}"
        if _exists(workspace, written):
            yield Finding(name, "ok", f"{written} exists.")
        elif fact.value.endswith(NOT_HERE):
            continue
        elif fact in tokens or not _is_elsewhere(core, fact, written):
            message = f"{written} does not exist (CORE.md, line {fact.line}: {fact.key})."
            yield mentions.excuse(core, Finding(name, "fail", message, f"Put it back, or {EDIT_CORE}."), fact, written)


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
    pages = (locale / f"{written.strip('/')}{end}" for locale in workspace.wiki_dir.glob("*") for end in ("", ".md"))
    return any(map(os.path.exists, pages))


def _is_elsewhere(core: Core, fact: Fact, written: str) -> bool:
    """A path beside a server, a URL or the word "wiki" is not on this machine; one with a date pattern is no file."""
    rest = fact.value.replace(written, " ")
    remote = literals.urls(rest) or re.search(r"\b(wiki|вики)\b", rest, re.IGNORECASE) or any(find_addresses(rest))
    servers = [each for each in core.facts("infrastructure") if any(find_addresses(each.value))]
    return bool(remote or mentions.named(rest, servers) or re.search(r"YYYY|ГГГГ|\{.+\}", written))
