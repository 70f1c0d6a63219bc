"""Gathering the plugins' pieces for a turn and fitting them into a host's size limit."""

import os
from bisect import bisect_right
from collections.abc import Iterable, Mapping
from contextlib import suppress
from itertools import accumulate

from msgspec.structs import replace

from openclaw_memory import audience, hookspecs
from openclaw_memory.errors import FAILURES, StateUnavailable
from openclaw_memory.hookspecs.agent import Injection, Piece
from openclaw_memory.language import tr, tr_later, tr_text
from openclaw_memory.session import Session
from openclaw_memory.system.state import Key
from openclaw_memory.text.words import digest
from openclaw_memory.workspace import Workspace

from . import retired

_GAP = "\n\n"
_FAULT_CHARS = 250
_FAULTS_TOLD = Key("faults told", set[str])
_NOTICE_PRIORITY = 10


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
    answers = workspace.hooks.each(
        hookspecs.agent.bootstrap_inject, workspace, session, prompt, budget, names, standing
    )
    for answer in answers:
        pieces += _as_pieces(workspace, answer)
    trusted = audience.is_trusted(workspace, session)
    if trusted:
        pieces += _fault_notice(workspace, session, remember=not standing and session.kind != "heartbeat")
    return [_marked(workspace, piece, trusted) for piece in pieces if trusted or not piece.private]


def _as_pieces(workspace: Workspace, answer: list[Piece] | Injection) -> list[Piece]:
    if isinstance(answer, Mapping):
        label = tr_later("plugin text")
        return [Piece(label, str(answer.get(slot) or ""), slot=slot) for slot in ("system", "turn")]
    if isinstance(answer, list) and all(isinstance(piece, Piece) for piece in answer):
        return answer
    workspace.state.fault("once:answer", tr("A plugin's `bootstrap_inject` gave neither pieces nor a dict."))
    return []


def _marked(workspace: Workspace, piece: Piece, trusted: bool) -> Piece:
    """Lessons and quotes say so where they hold a former value. Facts and notices are current."""
    if piece.priority <= _NOTICE_PRIORITY:
        return piece
    with suppress(*FAILURES):  # core's own hook reports an approved copy that cannot be read
        mark = retired.marker(workspace, trusted)
        return replace(piece, text=mark(piece.text), items=tuple(map(mark, piece.items)))
    return piece


def untold_faults(workspace: Workspace, session: Session) -> list[str]:
    """What is broken and this conversation has not heard of, newest first."""
    messages = list(dict.fromkeys(fault.message for fault in workspace.state.faults()))
    if not messages:
        return []
    told: set[str] = set()
    with suppress(StateUnavailable):  # then every turn is told
        told = _FAULTS_TOLD.get(workspace.state, session.id) or set()
    return [message for message in messages if digest(message) not in told]


def _fault_notice(workspace: Workspace, session: Session, remember: bool) -> list[Piece]:
    """The newest untold fault, and how many others there are. With `remember`, all count as told from now on."""
    untold = untold_faults(workspace, session)
    if not untold:
        return []
    if remember:
        with suppress(StateUnavailable):
            _FAULTS_TOLD.set(workspace.state, {digest(fault.message) for fault in workspace.state.faults()}, session.id)
    newest, *others = untold
    ending = ""
    if others:
        ending = " " + tr("And {number} more: `openclaw-memory status`.", number=len(others))
    fault = _without_its_middle(newest, _FAULT_CHARS - len(ending))
    text = tr("Memory has faults; tell the owner: {fault}", fault=fault) + ending
    return [Piece(tr_later("faults"), text, slot="turn", priority=_NOTICE_PRIORITY)]


def _without_its_middle(message: str, room: int) -> str:
    """A message starts with the cause and ends with what to do, so a long one keeps both ends."""
    if len(message) <= room:
        return message
    return f"{message[: room // 2 - 1]}…{message[-room // 2 :]}"


def assemble(pieces: Iterable[Piece], budget: int | None) -> Injection:
    """The two texts, together within `budget`. `system` is fitted first, so no turn's text can change it."""
    ordered = sorted((piece for piece in pieces if piece.text or piece.items), key=lambda piece: piece.priority)
    system = _fit([piece for piece in ordered if piece.slot == "system"], budget)
    room = None if budget is None else budget - size(system) - len(_GAP)
    return {"system": system, "turn": _fit([piece for piece in ordered if piece.slot == "turn"], room)}


def _text(piece: Piece, count: int) -> str:
    return "\n".join([piece.text, *piece.items[:count]]).strip("\n")


def _notice(left_out: list[str]) -> str:
    return tr("Left out to fit the size limit: {names}. Search memory when you need them.", names=", ".join(left_out))


def _name(piece: Piece, dropped: int) -> str:
    """Labels are translated only here, so that a turn in which all fits does not load the catalogue."""
    label = tr_text(piece.label)
    if not piece.items:
        return label
    return tr("{dropped} of {total} {label}", dropped=dropped, total=len(piece.items), label=label)


def _items_that_fit(piece: Piece, room: int) -> int:
    ends = list(accumulate(size(item) + len("\n") for item in piece.items))
    return bisect_right(ends, room - size(piece.text))


def _fit(pieces: list[Piece], room: int | None) -> str:
    """As much of the pieces as fits, in their order, and a notice of what was left out."""
    whole = _GAP.join(_text(piece, len(piece.items)) for piece in pieces)
    if room is None or size(whole) <= room:
        return whole

    longest_notice = _notice([_name(piece, len(piece.items)) for piece in pieces if piece.priority != 0])
    free = room - size(longest_notice)
    kept = []
    left_out = []
    for piece in pieces:
        must_stay = piece.priority == 0
        count = len(piece.items) if must_stay else _items_that_fit(piece, free - len(_GAP))
        text = _text(piece, count)
        needed = size(text) + len(_GAP)
        lost_every_item = bool(piece.items) and count == 0
        fits = must_stay or (needed <= free and not lost_every_item)
        if fits:
            kept.append(text)
            free -= needed
        if not fits or count < len(piece.items):
            left_out.append(_name(piece, len(piece.items) - count))
    if left_out:
        notice = _notice(left_out)
        if kept or size(notice) <= room or pieces[0].slot == "system":
            kept.append(notice)
    return _GAP.join(kept)
