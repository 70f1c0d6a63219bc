"""The facts and lessons as text for a host that keeps whatever it was once given, and what changed in them."""

from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from openclaw_memory.core import block, prompt
from openclaw_memory.errors import Problem
from openclaw_memory.hookspecs.agent import Piece
from openclaw_memory.system import files
from openclaw_memory.system.blocks import CORE_BLOCK
from openclaw_memory.system.state import Key
from openclaw_memory.text import advice
from openclaw_memory.workspace import Workspace

from .layout import CAP, CLAUDE, Layout

SHOWN = Key("shown", str)
"""The facts and lessons as a conversation last heard them."""

_FACTS_CUT = "The facts are cut off here by a size limit. The rest is in CORE.md, which is worth reading now."
_TURN_CUT = "The rest was cut off by a size limit; CORE.md and LEARNED.md hold the current facts and lessons."


def pieces(workspace: Workspace, host: Layout, *, beside_agents_file: bool = False) -> list[Piece]:
    """What holds for every conversation."""
    budget = CAP if host is CLAUDE else None
    delivered = ["AGENTS.md"] if beside_agents_file else []
    gathered = prompt.gather(workspace, host.session(""), budget=budget, delivered=delivered, standing=True)
    standing = [piece for piece in gathered if piece.slot == "system"]
    # AGENTS.md then names the tools of another host.
    if beside_agents_file and not block.has_only_terminals(workspace):
        standing.append(Piece("a note", advice.for_a_shell(block.wording(workspace, "usage")), priority=20))
    return [replace(piece, text=advice.for_a_shell(piece.text)) if piece.priority else piece for piece in standing]


def whole(standing: list[Piece]) -> str:
    return prompt.assemble(standing, None)["system"]


def capped(standing: list[Piece]) -> str:
    """The facts, then the lessons that fit. Claude Code would swap a longer text for the name of a file."""
    return _clip(prompt.assemble(standing, CAP)["system"], _FACTS_CUT)


def joined(*texts: str) -> str:
    """One hook's output."""
    return _clip("\n\n".join(filter(None, texts)), _TURN_CUT)


def block_in(folder: Path) -> str:
    """Our block in a checkout's AGENTS.md."""
    with suppress(Problem, OSError):
        return CORE_BLOCK.body(files.read_text(folder / "AGENTS.md") or "", folder / "AGENTS.md") or ""
    return ""


def changes(old: str, new: str) -> str:
    parts = {
        "New in memory since it was last shown:": lines_only_in(new, old),
        "No longer among the facts and lessons:": lines_only_in(old, new),
    }
    return "\n\n".join("\n".join([title, *lines]) for title, lines in parts.items() if lines)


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
    start = text.encode("utf-16-le")[: 2 * (CAP - len(notice) - 2)].decode("utf-16-le", "ignore")
    whole_lines = start.rpartition("\n")[0]
    return f"{whole_lines}\n\n{notice}"
