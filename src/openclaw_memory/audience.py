"""Whether a session may see private memory. Every door asks here."""

from collections.abc import Iterable

from openclaw_memory.errors import StateUnavailable
from openclaw_memory.session import Session
from openclaw_memory.workspace import Workspace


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
    try:
        workspace.state.set(f"speaker:{session.id}", (is_trusted(workspace, session), int(workspace.clock() // 86400)))
        workspace.service(_unrecorded).discard(session.id)
    except StateUnavailable:
        workspace.service(_unrecorded).add(session.id)


def _unrecorded(_workspace: Workspace) -> set[str]:
    """Sessions whose speaker could not be stored, as on a full disk: what is stored may be about an earlier one."""
    return set()


def forget_old_sessions(workspace: Workspace) -> None:
    """Drop the state of sessions silent for 90 days: hosts report no end for subagents and cron runs."""
    query = """SELECT key FROM value
        WHERE scope = '' AND key GLOB 'speaker:*' AND json_extract(CAST(json AS TEXT), '$[1]') < ?"""
    for (key,) in workspace.state.sql(query, workspace.clock() // 86400 - 90):
        workspace.state.end_conversation(key.removeprefix("speaker:"))
        workspace.state.set(key, None)


def listed(who: str | int, entries: Iterable[str | int]) -> bool:
    """Whether `channel:id` is in a list. An entry with no channel matches that id on any channel."""
    name = str(who)
    return any(str(entry) in (name, name.partition(":")[2] or name) for entry in entries)


def _inherited(workspace: Workspace, session: Session) -> bool:
    if isinstance(session.parent, Session):
        return is_trusted(workspace, session.parent)
    if session.parent is None or workspace.service(_unrecorded) & {session.id, session.parent}:
        return False
    try:
        # A subagent keeps the trust it started with, whoever speaks in its parent later.
        own = workspace.state.get(f"speaker:{session.id}", tuple[bool, int]) if session.kind == "subagent" else None
        known = own or workspace.state.get(f"speaker:{session.parent}", tuple[bool, int])
        return known is not None and known[0]
    except StateUnavailable:
        return False
