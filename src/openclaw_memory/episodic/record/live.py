"""Recording from the hooks: the prompt waits in the conversation's state until the turn ends."""

import os

from openclaw_memory import audience
from openclaw_memory.episodic import record
from openclaw_memory.hookspecs.learning import DISTILLING, OWN_PROMPT
from openclaw_memory.session import Session
from openclaw_memory.system.state import Key
from openclaw_memory.workspace import Workspace

from . import settings, store
from .cleaning import Masks, Wish, is_command, wish_in
from .conversation import BASIS, HELD_PROMPT, LAST, OFF, STARTED, UNKEPT, WINDOW, WORK_KEY, raise_basis
from .message import Message, stored_form
from .work import Step, Work

PROMPT = Key(HELD_PROMPT, Message)
REPLY = Key("record:reply", str)
_MASKS = Key("record:masks", Masks)


def begin(workspace: Workspace, session: Session, prompt: str) -> str | None:
    """Hold a turn's prompt, if it may be recorded. Return what the person asked of the record, if anything."""
    state = workspace.state
    PROMPT.set(state, None, session.id)
    REPLY.set(state, None, session.id)
    UNKEPT.set(state, None, session.id)
    _take_steps(workspace, session)
    if not audience.is_known(workspace, session):
        BASIS.set(state, "outside", session.id)
        return None
    if not session.is_chat or session.automatic:
        raise_basis(workspace, session.id, "tools")
        return None
    if session.incognito or os.environ.get(DISTILLING):
        return None
    wish = "off" if prompt.lstrip().startswith(OWN_PROMPT) else wish_in(prompt)
    masks = _masks_after(workspace, session, prompt)
    if wish:
        _obey(workspace, session, wish, masks)
    if wish or OFF.get(state, session.id):
        masks.withhold(prompt)
        _MASKS.set(state, masks, session.id)
        LAST.set(state, None, session.id)
        return wish
    if is_command(prompt) or not settings.of(workspace).enabled:
        return None
    if text := masks.clean(workspace, prompt):
        _hold_prompt(workspace, session, text)
    return None


def _obey(workspace: Workspace, session: Session, wish: Wish, masks: Masks) -> None:
    UNKEPT.set(workspace.state, True, session.id)
    if wish in ("off", "on"):
        record.erasing.switch(workspace, session, off=wish == "off")
    elif wish == "not that" and not OFF.get(workspace.state, session.id):
        masks.withhold(record.erasing.take_back(workspace, session))


def _hold_prompt(workspace: Workspace, session: Session, text: str) -> None:
    state = workspace.state
    if WINDOW.get(state, session.id) is None:
        WINDOW.set(state, os.urandom(6).hex(), session.id)
    message = Message(round(workspace.clock(), 3), "user", _stored(session), text=text)
    message.member = audience.speaks_as_member(workspace, session)
    PROMPT.set(state, message, session.id)


def note_reply(workspace: Workspace, session: Session, text: str) -> None:
    if _held_prompt(workspace, session):
        REPLY.set(workspace.state, clean_reply(workspace, session, text), session.id)


def finish(workspace: Workspace, session: Session, reply: str | None) -> None:
    """Write the turn's exchange. Where the host gives no `reply`, it is the one that `note_reply` saw."""
    state = workspace.state
    prompt = _held_prompt(workspace, session)
    if prompt is None:
        return
    prompt.window = WINDOW.get(state, session.id) or ""
    prompt.opens = not STARTED.get(state, session.id)
    exchange = [prompt]
    text = REPLY.get(state, session.id) if reply is None else clean_reply(workspace, session, reply)
    if text:
        at = max(prompt.at, round(workspace.clock(), 3))
        basis = BASIS.get(state, session.id) or ""
        steps = _take_steps(workspace, session)
        exchange.append(Message(at, "agent", prompt.session, basis, window=prompt.window, text=text, steps=steps))
    store.append(workspace, [exchange], "live")
    PROMPT.set(state, None, session.id)
    REPLY.set(state, None, session.id)
    STARTED.set(state, True, session.id)
    LAST.set(state, prompt.at, session.id)


def _take_steps(workspace: Workspace, session: Session) -> list[Step]:
    """Remove and return this turn's steps. The failures that are open stay, since the next turn may fix them."""
    work = workspace.state.get(WORK_KEY, Work, session.id) or Work()
    workspace.state.set(WORK_KEY, Work(open=work.open) if work.open else None, session.id)
    return work.steps


def _held_prompt(workspace: Workspace, session: Session) -> Message | None:
    """The prompt that this very speaker sent: several people may share a session."""
    prompt = PROMPT.get(workspace.state, session.id)
    if prompt is None or (prompt.session.kind, prompt.session.sender) != (session.kind, session.sender):
        return None
    return prompt


def clean_reply(workspace: Workspace, session: Session, text: str) -> str:
    return _masks_after(workspace, session, text).clean(workspace, text, of_agent=True)


def without_confidences(workspace: Workspace, session: Session, names: list[str]) -> list[str]:
    """Names that the agent chose, with the words of `<private>` parts masked."""
    masks = _MASKS.get(workspace.state, session.id)
    return [masks.clean(workspace, name, of_agent=True) for name in names] if masks else names


def _masks_after(workspace: Workspace, session: Session, text: str) -> Masks:
    """The conversation's masks, once they have taken in this text."""
    stored = _MASKS.get(workspace.state, session.id)
    masks = stored or Masks()
    masks.note(text)
    if stored or masks != Masks():
        _MASKS.set(workspace.state, masks, session.id)
    return masks


def _stored(session: Session) -> Session:
    return stored_form(session, session.conversation or session.id)
