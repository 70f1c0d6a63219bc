"""Whether a session may see private memory. Every door asks here."""

from collections.abc import Iterable

from .session import Session
from .state import UNAVAILABLE
from .workspace import Workspace


def is_owner(workspace: Workspace, session: Session) -> bool:
    """Whether the person speaking is the host's operator, one of its owners or in the `owners` setting."""
    if session.sender is None:
        return session.kind == "direct"
    return session.owner or listed(session.sender, workspace.settings.owners)


def is_trusted(workspace: Workspace, session: Session) -> bool:
    """Whether private facts, lessons, the log and notes may reach this session."""
    if session.kind == "direct":
        return is_owner(workspace, session)
    if session.kind == "group":
        groups = workspace.settings.trusted_groups
        return session.id in groups or (session.chat is not None and listed(session.chat, groups))
    if session.kind == "subagent" or (session.kind in ("cron", "heartbeat") and session.parent is not None):
        return _inherited(workspace, session)
    if session.kind in ("cron", "heartbeat"):
        return session.sender is None or is_owner(workspace, session)
    return False


def remember(workspace: Workspace, session: Session) -> None:
    """Note the trust of a session's current speaker, for the subagents that it starts."""
    workspace.state.set(f"trusted:{session.id}", is_trusted(workspace, session))


def listed(who: str | int, entries: Iterable[str | int]) -> bool:
    """Whether `channel:id` is in a list. An entry with no channel matches that id on any channel."""
    name = str(who)
    return any(str(entry) in (name, name.partition(":")[2] or name) for entry in entries)


def _inherited(workspace: Workspace, session: Session) -> bool:
    if isinstance(session.parent, Session):
        return is_trusted(workspace, session.parent)
    if session.parent is None:
        return False
    try:
        # A subagent keeps the trust it started with, whoever speaks in its parent later.
        own = workspace.state.get(f"trusted:{session.id}", bool) if session.kind == "subagent" else None
        return bool(workspace.state.get(f"trusted:{session.parent}", bool)) if own is None else own
    except UNAVAILABLE:
        return False
