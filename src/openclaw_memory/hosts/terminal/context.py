"""The facts and lessons as text for a host that keeps whatever it was once given, and what changed in them."""

from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from openclaw_memory.core import block, prompt
from openclaw_memory.errors import Problem
from openclaw_memory.hookspecs.agent import Piece
from openclaw_memory.language import tr, tr_later
from openclaw_memory.system import files
from openclaw_memory.system.blocks import CORE_BLOCK
from openclaw_memory.system.state import Key
from openclaw_memory.text import advice
from openclaw_memory.workspace import Workspace

from .layout import CAP, CLAUDE, Layout

SHOWN = Key("shown", str)
"""The facts and lessons as a conversation last heard them."""

_FACTS_CUT = tr_later("The facts are cut off here by a size limit. The rest is in CORE.md, which is worth reading now.")
_TURN_CUT = tr_later("The rest was cut off by a size limit; CORE.md and LEARNED.md hold the current facts and lessons.")
_USAGE_PRIORITY = 20
_GAP = "\n\n"


def pieces(workspace: Workspace, host: Layout, *, beside_agents_file: bool = False) -> list[Piece]:
    """What holds for every conversation."""
    budget = CAP if host is CLAUDE else None
    delivered = ["AGENTS.md"] if beside_agents_file else []
    gathered = prompt.gather(workspace, host.session(""), budget=budget, delivered=delivered, standing=True)
    system = [piece for piece in gathered if piece.slot == "system"]
    # AGENTS.md then names the tools of another host.
    if beside_agents_file and not block.has_only_terminals(workspace):
        usage = advice.for_a_shell(block.wording(workspace, "usage"))
        system.append(Piece(tr_later("a note"), usage, priority=_USAGE_PRIORITY))
    # The facts, whose priority is 0, are the user's own words.
    return [replace(piece, text=advice.for_a_shell(piece.text)) if piece.priority else piece for piece in system]


def whole(system: list[Piece]) -> str:
    return prompt.assemble(system, None)["system"]


def capped(system: list[Piece]) -> str:
    """The facts, then the lessons that fit. Claude Code would swap a longer text for the name of a file."""
    return _clip(prompt.assemble(system, CAP)["system"], _FACTS_CUT)


def joined(*texts: str) -> str:
    """One hook's output."""
    return _clip(_GAP.join(filter(None, texts)), _TURN_CUT)


def block_in(folder: Path) -> str:
    """Our block in a checkout's AGENTS.md."""
    with suppress(Problem, OSError):
        return CORE_BLOCK.body(files.read_text(folder / "AGENTS.md") or "", folder / "AGENTS.md") or ""
    return ""


def changes(old: str, new: str) -> str:
    parts = []
    if added := lines_only_in(new, old):
        parts.append("\n".join([tr("New in memory since it was last shown:"), *added]))
    if removed := lines_only_in(old, new):
        parts.append("\n".join([tr("No longer among the facts and lessons:"), *removed]))
    return _GAP.join(parts)


def lines_only_in(text: str, other: str) -> list[str]:
    known = _lines(other)
    return [line for line in _lines(text) if line not in known]


def _lines(text: str) -> dict[str, None]:
    """Each line with its heading, without which a fact that moved or was added could be misread."""
    heading = ""
    lines = []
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
    ending = _GAP + tr(notice)
    room = CAP - len(ending)
    start = text.encode("utf-16-le")[: 2 * room].decode("utf-16-le", "ignore")  # the host counts as JavaScript does
    whole_lines = start.rpartition("\n")[0]
    return whole_lines + ending
