"""The record as conversations, for the distiller."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import NamedTuple

from openclaw_memory.errors import describe
from openclaw_memory.hookspecs.learning import Conversation, Turn
from openclaw_memory.language import tr
from openclaw_memory.session import Session
from openclaw_memory.text.words import digest
from openclaw_memory.workspace import Workspace

from . import importing, settings, store
from .cleaning import Masks
from .message import Message
from .transcript import Transcript


class Opened(NamedTuple):
    conversation: Conversation
    """Its turns are cleaned, and the `id` of each is the key by which it counts as read."""
    strangers: set[Session]
    """Whose messages the host's transcript has and the record does not."""
    masks: Masks = Masks()


class Recorded(Conversation, frozen=True):
    """A conversation that only the hooks know."""


def listed(workspace: Workspace, since: float, besides: Iterable[str]) -> list[Conversation]:
    """The conversations that hooks recorded and no host lists."""
    known = set(map(store.mark, besides))
    live = defaultdict(list)
    for part in store.parts(workspace, ".live.", since):
        if part.conversation not in known:
            live[part.conversation].append(part)
    conversations: list[Conversation] = []
    for parts in live.values():
        last = _last_message(parts)
        if last and last.at >= since:
            conversations.append(of(workspace, str(last.session.conversation), last.session, last.at))
    return conversations


def _last_message(parts: list[store.Part]) -> Message | None:
    for part in reversed(parts):
        if messages := store.read(part.path).messages:
            return messages[-1]
    return None


def of(workspace: Workspace, name: str, session: Session, updated: float, title: str = "") -> Recorded:
    def turns() -> Iterator[Turn]:
        messages = store.messages(store.parts(workspace, store.mark(name)))
        return _turns(message for message in messages if message.session.conversation == name)

    return Recorded(name, session, updated, turns, title)


def open_conversation(workspace: Workspace, conversation: Conversation, since: float) -> Opened:
    """A conversation as the record has it, once the gaps are filled from the host's transcript."""
    chosen = settings.of(workspace)
    if isinstance(conversation, Recorded):
        return Opened(conversation, set())
    name = conversation.id
    if not chosen.enabled:
        return _opened_without_recording(workspace, conversation)
    try:
        transcript = importing.fill_gaps(workspace, conversation, 0 if chosen.past else since)
    except Exception as error:  # a host's reader, on a file that we did not write
        if not any(part.origin == "live" for part in store.parts(workspace, store.mark(name))):
            raise
        fault = tr("Only the hooks' record of {name} was read. {cause}", name=name, cause=describe(error))
        workspace.state.fault("once:record:gaps", fault)
        return Opened(of(workspace, name, conversation.session, conversation.updated), set())
    recorded = of(workspace, name, conversation.session, conversation.updated, transcript.title)
    return Opened(recorded, transcript.strangers, transcript.masks)


def _opened_without_recording(workspace: Workspace, conversation: Conversation) -> Opened:
    """With the record off, the host's transcript is cleaned anew at each reading."""

    def turns() -> Iterator[Turn]:
        batches = Transcript(workspace, conversation).batches()
        exchanges = chain.from_iterable(batches)
        return _turns(chain.from_iterable(exchanges))

    transcript = Transcript(workspace, conversation)
    for _ in transcript.batches():
        pass  # the title and the strangers are known only at the end
    cleaned = Conversation(conversation.id, conversation.session, conversation.updated, turns, transcript.title)
    return Opened(cleaned, transcript.strangers, transcript.masks)


def _turns(messages: Iterable[Message]) -> Iterator[Turn]:
    for message in messages:
        if message.opens:
            yield Turn("reset", at=message.at)
        if message.basis:
            yield Turn("tool", at=message.at, tool="" if message.basis == "outside" else "exec")
        for step in message.steps:
            call = {"command": step.command}
            yield Turn("tool", tool="exec", params=call, failed=step.error is not None, result=step.error or "")
        key = message.key or digest(f"{message.role} {message.at} {message.window} {message.text}")
        yield Turn(message.turn_role, message.text, message.at, key, message.session)
