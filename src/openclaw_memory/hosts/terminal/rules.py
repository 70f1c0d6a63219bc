"""Grok's rules file, which holds the facts and lessons that AGENTS.md does not."""

from contextlib import suppress
from pathlib import Path

from openclaw_memory.errors import FAILURES, Problem, StateUnavailable, describe
from openclaw_memory.hosts import terminal
from openclaw_memory.language import tr
from openclaw_memory.system import files
from openclaw_memory.system.state import Key
from openclaw_memory.workspace import Workspace

from . import context
from .layout import GROK, RULES, worktrees_of

SKIPPED = Key("grok skips", list[str])
"""The files of ours that Grok will not load, since git ignores them."""
_HEADER = "<!-- openclaw-memory rules v1: rewritten from CORE.md and LEARNED.md, so edit those. -->"


def write(workspace: Workspace, in_use: Path | None = None) -> bool:
    """Bring the file up to date, or record why not. Return whether it changed.

    Another worktree gets one only once Grok runs there: it may be a checkout that is published.
    """
    if not (workspace.root / GROK.settings).exists():
        return False
    changed = False
    failure = None
    others = [folder for folder in worktrees_of(workspace.root) if folder == in_use or (folder / RULES).exists()]
    try:
        for folder in (workspace.root, *others):
            text = _wanted(workspace, folder)
            if text != _text(folder):
                _keep_from_git(workspace, folder)
                changed |= files.write_text(folder / RULES, f"{_HEADER}\n{text}\n")
    except FAILURES as error:
        failure = tr("Grok's facts and lessons are not kept up to date: {error}", error=describe(error))
    workspace.state.fault("grok rules", failure)
    return changed


def are_current(workspace: Workspace) -> bool:
    return _wanted(workspace, workspace.root) == _text(workspace.root)


def as_loaded(workspace: Workspace, checkout: Path) -> str:
    """All of ours that Grok loads in a checkout."""
    block = context.block_in(checkout) if _loads_agents_file(workspace) else ""
    return f"{block}\n{_text(checkout)}"


def _keep_from_git(workspace: Workspace, folder: Path) -> None:
    if GROK.record(workspace).track_private:
        return
    if terminal.git.tracked(folder, [RULES]):
        raise Problem(tr("git tracks {rules}; run `git rm --cached` on it, or `install --track-private`.", rules=RULES))
    if not (folder / RULES).exists():
        terminal.setup.keep_out_of_git(workspace)


def _wanted(workspace: Workspace, folder: Path) -> str:
    has_block = folder == workspace.root or context.block_in(folder) == context.block_in(workspace.root)
    loads_block = has_block and _loads_agents_file(workspace)
    return context.whole(context.pieces(workspace, GROK, beside_agents_file=loads_block))


def _loads_agents_file(workspace: Workspace) -> bool:
    with suppress(StateUnavailable):
        return "AGENTS.md" not in (SKIPPED.get(workspace.state) or [])
    return False


def _text(folder: Path) -> str:
    with suppress(Problem, OSError):
        return (files.read_text(folder / RULES) or "").removeprefix(_HEADER).strip("\n")
    return ""
