"""Gathering the plugins' pieces for a turn and fitting them into a host's size limit."""

import os
from bisect import bisect_right
from collections.abc import Iterable, Mapping
from itertools import accumulate

from openclaw_memory import audience, hookspecs
from openclaw_memory.hookspecs.agent import Injection, Piece
from openclaw_memory.session import Session
from openclaw_memory.workspace import Workspace

_GAP = "\n\n"


def size(text: str) -> int:
    """Characters as hosts written in JavaScript count them: an emoji is two."""
    return len(text.encode("utf-16-le", "surrogatepass")) // 2


def gather(
    workspace: Workspace,
    session: Session,
    prompt: str = "",
    budget: int | None = None,
    delivered: Iterable[str] = (),
    *,
    standing: bool = False,
) -> list[Piece]:
    """The pieces that this session may see, and a notice of what is broken."""
    names = [os.path.basename(path) for path in delivered]
    pieces: list[Piece] = []
    for answer in workspace.hooks.each(
        hookspecs.agent.bootstrap_inject, workspace, session, prompt, budget, names, standing
    ):
        if isinstance(answer, Mapping):
            answer = [Piece("plugin text", str(answer.get(slot) or ""), slot=slot) for slot in ("system", "turn")]
        if isinstance(answer, list) and all(isinstance(piece, Piece) for piece in answer):
            pieces += answer
        else:
            workspace.state.fault("once:answer", "A plugin's `bootstrap_inject` gave neither pieces nor a dict.")
    if faults := workspace.state.faults():
        lines = tuple(f"- {fault.message[:400]}" for fault in faults[:5])
        pieces.append(Piece("faults", "Memory has faults; tell the owner once:", lines, "turn", priority=10))
    trusted = audience.is_trusted(workspace, session)
    return [piece for piece in pieces if trusted or not piece.private]


def assemble(pieces: Iterable[Piece], budget: int | None) -> Injection:
    """The two texts, together within `budget`. `system` is fitted first, so no turn's text can change it."""
    ordered = sorted((piece for piece in pieces if piece.text or piece.items), key=lambda piece: piece.priority)
    system = _fit([piece for piece in ordered if piece.slot == "system"], budget)
    room = None if budget is None else budget - size(system) - len(_GAP)
    return {"system": system, "turn": _fit([piece for piece in ordered if piece.slot == "turn"], room)}


def _text(piece: Piece, count: int) -> str:
    return "\n".join([piece.text, *piece.items[:count]]).strip("\n")


def _notice(left_out: list[str]) -> str:
    return f"Left out to fit the size limit: {', '.join(left_out)}. Search memory when you need them."


def _fit(pieces: list[Piece], room: int | None) -> str:
    whole = _GAP.join(_text(piece, len(piece.items)) for piece in pieces)
    if room is None or size(whole) <= room:
        return whole

    def name(piece: Piece, dropped: int) -> str:
        return f"{dropped} of {len(piece.items)} {piece.label}" if piece.items else piece.label

    longest_notice = _notice([name(piece, len(piece.items)) for piece in pieces if piece.priority])
    free = room - size(longest_notice)
    kept, left_out = [], []
    for piece in pieces:
        count = len(piece.items)
        if piece.priority:
            ends = list(accumulate(size(item) + 1 for item in piece.items))
            count = bisect_right(ends, free - len(_GAP) - size(piece.text))
        text = _text(piece, count)
        fits = not piece.priority or ((count or not piece.items) and size(text) + len(_GAP) <= free)
        if fits:
            kept.append(text)
            free -= size(text) + len(_GAP)
        if not fits or count < len(piece.items):
            left_out.append(name(piece, len(piece.items) - count))
    if left_out and (kept or size(_notice(left_out)) <= room or pieces[0].slot == "system"):
        kept.append(_notice(left_out))
    return _GAP.join(kept)
