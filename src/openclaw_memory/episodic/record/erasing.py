"""Taking things out of the record, and keeping a host's transcript from bringing them back.

`withheld.jsonl` lies beside the record and holds no words: only fingerprints, and the times when a chat was off the
record.
"""

import math
import os
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

import msgspec

from openclaw_memory import core, hookspecs
from openclaw_memory.errors import Problem
from openclaw_memory.hookspecs.forgetting import Holder
from openclaw_memory.hookspecs.learning import Conversation, Turn
from openclaw_memory.language import tr
from openclaw_memory.session import Session
from openclaw_memory.system import files
from openclaw_memory.text import fence, phrases
from openclaw_memory.text.phrases import Phrase
from openclaw_memory.workspace import Workspace

from . import fixes, settings, store
from .conversation import LAST, OFF
from .message import Message, exchanges


class _Entry(msgspec.Struct, omit_defaults=True):
    at: float
    fingerprint: str = ""
    """Of a phrase that was forgotten at that moment. Said later, it is recorded again."""
    chat: str = ""
    """The mark of the only chat that this concerns."""
    off: bool | None = None
    """The chat left the record, or returned to it."""


def switch(workspace: Workspace, session: Session, *, off: bool) -> None:
    """Go off the record, or back on it."""
    if bool(OFF.get(workspace.state, session.id)) != off:
        _note(workspace, _Entry(workspace.clock(), chat=store.mark(session.id), off=off))
        OFF.set(workspace.state, off or None, session.id)


def take_back(workspace: Workspace, session: Session) -> str:
    """Erase the exchange before this one, if it was kept and was this person's. Return what they had said."""
    moment = LAST.get(workspace.state, session.id)
    if moment is None:
        return ""
    taken: list[Message] = []

    def is_last(message: Message) -> bool:
        return message.role == "user" and message.at == moment and message.session.sender == session.sender

    def without_last(messages: list[Message]) -> list[Message]:
        last = next((exchange for exchange in reversed(exchanges(messages)) if is_last(exchange[0])), [])
        if last:
            fingerprint = phrases.fingerprint(phrases.spaced(last[0].text))
            _note(workspace, _Entry(workspace.clock(), fingerprint, store.mark(session.id)))
            fixes.drop_since(workspace, session, moment)
            taken.extend(last)
        return [message for message in messages if message not in last]

    for part in reversed(store.parts(workspace, store.mark(session.conversation or session.id), moment)):
        if store.rewrite(workspace, part.path, without_last):
            with suppress(Problem):  # damaged proposals are reported by themselves
                core.proposals.take_back(workspace, session.id, taken[0].text)
            workspace.hooks.each(hookspecs.search.files_changed, workspace, [Path(part.path)])
            workspace.hooks.each(hookspecs.forgetting.text_erased, workspace)
            return taken[0].text
    return ""


def holders(workspace: Workspace, phrase: Phrase) -> list[Holder]:
    """The messages that `erase` would take, and the transcripts that it cannot reach."""
    action = partial(erase, workspace, phrase)
    places = []
    conversations: dict[str | None, None] = {}
    for part in store.parts(workspace):
        place = os.path.relpath(part.path, workspace.root)
        messages, damaged = store.read(part.path)
        kept = _without(lambda message: phrase.is_in(message.all_text), messages)
        for message in messages:
            if message not in kept:
                said = f"{fence.shown_speaker(message.speaker)}: {message.text}"
                places.append(Holder(f"{place}:{message.line}", said, action))
                conversations[message.session.conversation] = None
        if damaged and phrase.is_in(Path(part.path).read_text("utf-8", "replace")):
            places.append(Holder(place, tr("damaged lines"), action))
    places += fixes.holders(workspace, phrase)
    return places + [Holder(tr("the host's own transcript of {name}", name=name)) for name in conversations]


def erase(workspace: Workspace, phrase: Phrase) -> None:
    withhold(workspace, phrase)
    forms = set()

    def holds(message: Message) -> bool:
        forms.update(phrase.other_forms(message.all_text))
        return phrase.is_in(message.all_text)

    for part in store.parts(workspace):
        store.rewrite(workspace, part.path, partial(_without, holds), phrase.is_in)
    for form in forms:
        withhold(workspace, Phrase(form))


def erase_from(workspace: Workspace, conversation: str, is_withheld: Callable[[Turn], bool]) -> None:
    """Erase from one conversation what an import would now leave out."""

    def holds(message: Message) -> bool:
        return is_withheld(Turn(message.turn_role, message.text, message.at))

    for part in store.parts(workspace, store.mark(conversation)):
        store.rewrite(workspace, part.path, partial(_without, holds))


def replace(workspace: Workspace, text: str, mark: str) -> int:
    """Put a mark in place of an exact text. Return how often it stood there."""
    count = 0

    def marked(messages: list[Message]) -> list[Message]:
        nonlocal count
        count += sum(message.text.count(text) for message in messages)
        return [
            msgspec.structs.replace(
                message,
                text=message.text.replace(text, mark),
                steps=[step for step in message.steps if text not in f"{step.command}\n{step.error}"],
            )
            for message in messages
        ]

    withhold(workspace, Phrase(text))
    for part in store.parts(workspace):
        store.rewrite(workspace, part.path, marked, lambda line: text in line)
    return count


def withhold(workspace: Workspace, phrase: Phrase) -> None:
    """Import nothing that was said until now and holds the phrase."""
    if phrase.words:
        with workspace.lock("import"):  # an import under way has not heard of it
            _note(workspace, _Entry(workspace.clock(), phrases.fingerprint(phrase.words)))


def withheld(workspace: Workspace, conversation: Conversation) -> Callable[[Turn], bool] | None:
    chat = store.mark(conversation.session.id)
    entries = [entry for entry in _entries(workspace) if entry.chat in ("", chat)]
    forgotten = {entry.fingerprint: entry.at for entry in entries if entry.fingerprint}
    periods = _periods_off_the_record(entries)

    def is_withheld(turn: Turn) -> bool:
        if turn.at and any(start <= turn.at <= end for start, end in periods):
            return True
        if not forgotten:
            return False
        spans = phrases.find(phrases.spaced(turn.text), forgotten)
        return any((turn.at or 0) <= forgotten[fingerprint] for _, _, fingerprint in spans)

    return is_withheld if forgotten or periods else None


def _periods_off_the_record(entries: list[_Entry]) -> list[tuple[float, float]]:
    """The start and end of each. One that has not ended runs for ever."""
    switches = [entry for entry in entries if entry.off is not None]
    ends = [*(entry.at for entry in switches[1:]), math.inf]
    return [(entry.at, end) for entry, end in zip(switches, ends, strict=False) if entry.off]


def _without(holds: Callable[[Message], bool], messages: list[Message]) -> list[Message]:
    """An answer goes with the message that it answers, since it may say the same in other words."""
    kept = []
    for exchange in exchanges(messages):
        if not (exchange[0].role == "user" and holds(exchange[0])):
            kept += [message for message in exchange if message.role == "user" or not holds(message)]
    return kept


def _note(workspace: Workspace, entry: _Entry) -> None:
    with workspace.lock("withheld"):
        path = workspace.private_dir(settings.FOLDER) / "withheld.jsonl"
        files.append_text(path, msgspec.json.encode(entry).decode() + "\n")


def _entries(workspace: Workspace) -> list[_Entry]:
    path = store.folder(workspace) / "withheld.jsonl"
    if not path.exists():
        return []
    entries = []
    for line in path.read_bytes().splitlines():
        with suppress(msgspec.MsgspecError):  # the half line that a kill left
            entries.append(msgspec.json.decode(line, type=_Entry))
    return entries
