"""What the record knows of a conversation that is under way. Light enough for any hook to import."""

import os
from typing import Any, Literal

from openclaw_memory import hookspecs
from openclaw_memory.episodic import record
from openclaw_memory.hookspecs.agent import CONTINUES
from openclaw_memory.hookspecs.learning import DISTILLING
from openclaw_memory.session import Session
from openclaw_memory.system.state import Key
from openclaw_memory.workspace import Workspace

Basis = Literal["", "tools", "outside"]
"""What the agent had read before it answered: only people's words, its own tools' results, or outside content."""

BASIS: Key[Basis] = Key("record:basis", Basis)  # type: ignore[arg-type]
# Bare names, since a `Key` would make every hook import the type of its value.
HELD_PROMPT = "record:prompt"
WORK_KEY = "record:work"
UNKEPT = Key("record:unkept", bool)
"""The person asked that this turn be not kept."""
OFF = Key("record:off", bool)
"""The conversation is off the record."""
STARTED = Key("record:started", bool)
"""Something was recorded since the last reset."""
LAST = Key("record:last", float)
"""When the message before this one was said, if it was kept."""
WINDOW = Key("record:window", str)
"""See `Message.window`."""
ORIENTED = Key("begun", bool)
"""The conversation has been told where its chat stopped."""
RESUMED = Key("record:resumed", tuple[str, ...])
"""The digests of the messages that this turn was told of in that way."""

_OUTSIDE_MARKS = ("<<<EXTERNAL_UNTRUSTED_CONTENT", "agent, unverified")


def basis_of(workspace: Workspace, session: Session, tool: str, params: dict[str, Any], result: str = "") -> Basis:
    """What one tool call makes the later answers rest on. A search of memory may show what was itself unverified."""
    if not tool or any(mark in result for mark in _OUTSIDE_MARKS):
        return "outside"
    if any(workspace.hooks.each(hookspecs.agent.reads_outside, workspace, session, tool, params)):
        return "outside"
    return "tools"


def note_result(workspace: Workspace, session: Session, tool: str, params: dict[str, Any], result: str) -> None:
    """What a subagent read reaches its parent through its report."""
    sessions = _with_parent(session)
    outside = [name for name in sessions if BASIS.get(workspace.state, name) == "outside"]
    if outside == sessions:
        return
    basis = "outside" if outside else basis_of(workspace, session, tool, params, result)
    for name in sessions:
        raise_basis(workspace, name, basis)


def may_keep(workspace: Workspace, session: Session) -> bool:
    """Whether what a trusted session does in this turn may be stored. A subagent follows its parent."""
    if os.environ.get(DISTILLING) or not record.settings.of(workspace).enabled:
        return False
    return not is_confidential(workspace, session)


def is_recording(workspace: Workspace, session: Session) -> bool:
    """Whether a prompt waits for its answer."""
    return workspace.state.get(HELD_PROMPT, dict[str, Any], session.id) is not None


def is_confidential(workspace: Workspace, session: Session) -> bool:
    """Whether a person wants no trace of this turn."""
    if session.incognito:
        return True
    return any(key.get(workspace.state, name) for key in (OFF, UNKEPT) for name in _with_parent(session))


def _with_parent(session: Session) -> list[str]:
    parent = session.parent
    if parent is None:
        return [session.id]
    return [session.id, parent if isinstance(parent, str) else parent.id]


def raise_basis(workspace: Workspace, session_id: str, basis: Basis) -> None:
    """What was read stays in the model's context, so the basis never falls before a reset."""
    if BASIS.get(workspace.state, session_id) != "outside":
        BASIS.set(workspace.state, basis, session_id)


def note_end(workspace: Workspace, session: Session, reason: str | None) -> None:
    """A reset clears the conversation's state right after this; the other endings keep most of it."""
    state = workspace.state
    ORIENTED.set(state, None, session.id)
    if reason == "compaction":
        WINDOW.set(state, None, session.id)
        return
    state.set(HELD_PROMPT, None, session.id)  # its turn will never end, so the transcript must supply it
    if reason not in CONTINUES and OFF.get(state, session.id):
        record.erasing.switch(workspace, session, off=False)
