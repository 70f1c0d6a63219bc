"""Text that waits for a tool's result: Grok drops what a prompt's hook prints, and a background hook prints nothing."""

from contextlib import suppress

from msgspec import Struct

from openclaw_memory.errors import StateUnavailable
from openclaw_memory.session import Session
from openclaw_memory.text import advice
from openclaw_memory.workspace import Workspace

from . import gate

_KEY = "notes"
_KEPT = 6


class Note(Struct, frozen=True):
    text: str
    urgent: bool = False
    """It bears on this turn's answer, so with no tool call it is worth another request to the model."""
    topic: str = ""
    """A newer note with the same topic takes its place."""


def add(workspace: Workspace, session: Session, note: Note) -> None:
    if not note.text:
        return
    with suppress(StateUnavailable):
        older = [old for old in _waiting(workspace, session) if (old.topic or old.text) != (note.topic or note.text)]
        workspace.state.set(_KEY, [*older, note][-_KEPT:], session.id)
        gate.flag_note(workspace, _host_id(session), waits=True)


def any_urgent(workspace: Workspace, session: Session) -> bool:
    with suppress(StateUnavailable):
        return any(note.urgent for note in _waiting(workspace, session))
    return False


def take(workspace: Workspace, session: Session) -> list[str]:
    """Tools run side by side, and only one of them gets the notes. The newest come first, as the end may be cut."""
    with suppress(StateUnavailable):
        gate.flag_note(workspace, _host_id(session), waits=False)
        waiting = workspace.state.take(_KEY, list[Note], session.id) or []
        return [advice.for_a_shell(note.text) for note in reversed(waiting)]
    return []


def _waiting(workspace: Workspace, session: Session) -> list[Note]:
    return workspace.state.get(_KEY, list[Note], session.id) or []


def _host_id(session: Session) -> str:
    return session.id.partition(":")[2]
