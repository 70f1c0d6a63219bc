"""Getting the facts and lessons to a model whose host keeps whatever it was once given."""

from contextlib import suppress

from openclaw_memory.core import prompt
from openclaw_memory.errors import FAILURES, Problem, StateUnavailable, describe
from openclaw_memory.hookspecs.agent import Piece
from openclaw_memory.hosts import terminal
from openclaw_memory.session import Session
from openclaw_memory.system import files
from openclaw_memory.system.blocks import CORE_BLOCK
from openclaw_memory.workspace import Workspace

from .layout import CAP, CLAUDE, GROK, RULES, Layout

_FACTS_CUT = "The facts are cut off here by a size limit. The rest is in CORE.md, which is worth reading now."
_TURN_CUT = "The rest was cut off by a size limit; CORE.md and LEARNED.md hold the current facts and lessons."
_RULES_HEADER = "<!-- openclaw-memory rules v1: rewritten from CORE.md and LEARNED.md, so edit those. -->"


def pieces(workspace: Workspace, host: Layout) -> list[Piece]:
    """What holds for every conversation, with a line on how to reach our tools from a host that lacks them."""
    delivered = []
    with suppress(StateUnavailable):
        if host is GROK and "AGENTS.md" not in (workspace.state.get("grok skips", list[str]) or []):
            delivered = ["AGENTS.md"]
    budget = CAP if host is CLAUDE else None
    gathered = prompt.gather(workspace, host.session(""), budget=budget, delivered=delivered, standing=True)
    commands = (
        "## Memory in this host\n"
        'Without the memory tools, the shell does the same: `openclaw-memory search "WORDS"` for `memory_find`, and '
        '`openclaw-memory log add --trigger decision --event "TEXT"` for `memory_log`.'
    )
    return [*(piece for piece in gathered if piece.slot == "system"), Piece("a note", commands, priority=21)]


def whole(standing: list[Piece]) -> str:
    return prompt.assemble(standing, None)["system"]


def capped(standing: list[Piece]) -> str:
    """The facts, then the lessons that fit. Claude Code would swap a longer text for the name of a file."""
    return _clip(prompt.assemble(standing, CAP)["system"], _FACTS_CUT)


def at_start(workspace: Workspace, host: Layout, session: Session) -> str:
    """The text for a conversation that begins, is resumed or was just compacted."""
    if host is GROK:  # it may have read its files before this hook, so the first prompt reports what changed
        text, shown = "", _groks_files(workspace)
        write_rules(workspace)
    else:
        standing = pieces(workspace, host)
        text, shown = capped(standing), whole(standing)
    with suppress(StateUnavailable):
        workspace.state.set("shown", shown, session.id)
    return text


def for_prompt(workspace: Workspace, host: Layout, session: Session, turn: str) -> str:
    """What changed in the facts and lessons since the model saw them, then this turn's recall and notices."""
    shown = None
    with suppress(StateUnavailable):
        shown = workspace.state.get("shown", str, session.id)
    if host is GROK:
        shown = shown or _groks_files(workspace)
        write_rules(workspace)
        news = _changes(shown, _groks_files(workspace))
    else:
        standing = pieces(workspace, host)
        news = _changes(shown, whole(standing)) if shown else capped(standing)
        shown = whole(standing)
    with suppress(StateUnavailable):
        workspace.state.set("shown", shown, session.id)
    return _clip("\n\n".join(filter(None, [news, turn])), _TURN_CUT)


def take_note(workspace: Workspace, session: Session) -> str | None:
    """The text that waits for Grok's first tool result of a turn."""
    note = None
    with suppress(StateUnavailable):
        note = workspace.state.take("note", str, session.id)  # tools run side by side, and only one may carry it
        if note:
            workspace.state.set("shown", _groks_files(workspace), session.id)
    return note


def write_rules(workspace: Workspace) -> bool:
    """Bring Grok's rules file up to date, or record why not. Return whether it changed."""
    if not (workspace.root / GROK.settings).exists():
        return False
    changed, failure = False, None
    try:
        text = whole(pieces(workspace, GROK))
        if text != _rules_text(workspace):
            terminal.git.hide_rules(workspace)
            if not GROK.record(workspace).track_private and terminal.git.tracked(workspace.root, [RULES]):
                raise Problem(f"git tracks {RULES}; run `git rm --cached` on it, or `install --track-private`.")
            changed = files.write_text(workspace.root / RULES, f"{_RULES_HEADER}\n{text}\n")
    except FAILURES as error:
        failure = f"Grok's facts and lessons are not kept up to date: {describe(error)}"
    workspace.state.fault("grok rules", failure)
    return changed


def rules_are_current(workspace: Workspace) -> bool:
    return whole(pieces(workspace, GROK)) == _rules_text(workspace)


def _rules_text(workspace: Workspace) -> str:
    with suppress(Problem, OSError):
        return (files.read_text(workspace.root / RULES) or "").removeprefix(_RULES_HEADER).strip("\n")
    return ""


def _groks_files(workspace: Workspace) -> str:
    """All of ours that Grok loads."""
    block = None
    with suppress(Problem, OSError):
        block = CORE_BLOCK.body(files.read_text(workspace.agents_file) or "", workspace.agents_file)
    return f"{block or ''}\n{_rules_text(workspace)}"


def _changes(old: str, new: str) -> str:
    before, after = _lines(old), _lines(new)
    parts = {
        "New in memory since it was last shown:": [line for line in after if line not in before],
        "No longer among the facts and lessons:": [line for line in before if line not in after],
    }
    return "\n\n".join("\n".join([title, *lines]) for title, lines in parts.items() if lines)


def _lines(text: str) -> dict[str, None]:
    """Each line with its heading, without which a fact that moved or was added could be misread."""
    heading, lines = "", []
    for line in filter(str.strip, text.split("\n")):
        if line.startswith("#"):
            heading = f"[{line.lstrip('# ')}] "
        else:
            lines.append(heading + line)
    return dict.fromkeys(lines)


def _clip(text: str, notice: str) -> str:
    """Whole lines within the cap: half an address is worse than none."""
    if prompt.size(text) <= CAP:
        return text
    start = text.encode("utf-16-le")[: 2 * (CAP - len(notice) - 2)].decode("utf-16-le", "ignore")
    whole_lines = start.rpartition("\n")[0]
    return f"{whole_lines}\n\n{notice}"
