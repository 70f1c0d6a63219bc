"""What a session may hear. Every door asks here."""

from collections.abc import Iterable

from msgspec import Struct
from msgspec.structs import replace

from openclaw_memory.errors import StateUnavailable
from openclaw_memory.session import Session
from openclaw_memory.system.state import Key
from openclaw_memory.workspace import Workspace

EVERYTHING = "all"
"""The label that every recorded message has."""
OPERATORS = "operator"
"""The label of the operator's own conversations."""


class Rights(Struct, frozen=True):
    """What a trusted session or a member gets beyond the facts, lessons, standards and wiki that are open to it."""

    hears: tuple[str, ...] = ()
    """It may be shown a recorded message that has one of these `labels`."""
    record_unasked: bool = False
    notes_unasked: bool = False
    """Notes and the log may be recalled, and not only searched."""
    member: tuple[str, ...] = ()
    """The identities of the member for whom it works, the one in use first. Such a session is not trusted."""


def is_owner(workspace: Workspace, session: Session) -> bool:
    """Whether the person speaking is the host's operator, one of its owners or in the `owners` setting."""
    if session.sender is None:
        return session.kind == "direct"
    owners = (*workspace.settings.owners, *session.host_owners)
    return session.owner or any(listed(name, owners) for name in _names(session))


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


def is_member(workspace: Workspace, session: Session) -> bool:
    """Whether a session has a member's rights: it is their direct chat, or works for it."""
    return bool(rights(workspace, session).member)


def speaks_as_member(workspace: Workspace, session: Session) -> bool:
    """Whether the person speaking, in any chat, is in `members` and is no owner."""
    return (
        session.sender is not None and _among_members(workspace, _names(session)) and not is_owner(workspace, session)
    )


def is_known(workspace: Workspace, session: Session) -> bool:
    """Whether a session is trusted or a member's. What is said in such a chat is recorded."""
    return is_trusted(workspace, session) or is_member(workspace, session)


def rights(workspace: Workspace, session: Session) -> Rights:
    if not is_trusted(workspace, session):
        return _members_rights(workspace, session)
    if session.kind == "direct":
        return Rights(_heard_in_private(workspace, session), record_unasked=True, notes_unasked=True)
    if session.kind == "group":
        return Rights((f"group:{session.chat or session.id}",), record_unasked=True)
    if session.kind == "subagent":
        return _parents_rights(workspace, session)
    return Rights(_heard_by_a_run(workspace, session), notes_unasked=True)


def labels(speaker: Session) -> tuple[str, ...]:
    """The labels of what is said in an exchange that this speaker began."""
    if speaker.kind == "group":
        chat = str(speaker.chat or speaker.id)
        entries = {speaker.id, chat, chat.partition(":")[2] or chat}  # as `trusted_groups` may name it
        return (EVERYTHING, f"group:{chat}", *(f"listed group:{entry}" for entry in entries))
    return (EVERYTHING, f"chat:{speaker.id}", OPERATORS if speaker.sender is None else f"person:{speaker.sender}")


def _among_members(workspace: Workspace, names: Iterable[str]) -> bool:
    return any(listed(name, workspace.settings.members) for name in names)


def _members_rights(workspace: Workspace, session: Session) -> Rights:
    """Those of a session that is not trusted: a member's, or none."""
    if not workspace.settings.members or session.kind not in ("direct", "cron", "heartbeat", "subagent"):
        return Rights()
    if session.kind != "direct" and session.parent is not None:
        if isinstance(session.parent, str) and workspace.service(_unrecorded) & {session.id, session.parent}:
            return Rights()
        inherited = _parents_rights(workspace, session)
        if not _among_members(workspace, inherited.member):  # they may have left the list since
            return Rights()
        return inherited if session.kind == "subagent" else replace(inherited, record_unasked=False)
    if session.kind == "subagent" or not speaks_as_member(workspace, session):
        return Rights()
    names = _names(session)
    # Not the chat's label: a host may put an owner's messages into the same session.
    return Rights(tuple(f"person:{name}" for name in names), record_unasked=session.kind == "direct", member=names)


def _heard_in_private(workspace: Workspace, session: Session) -> tuple[str, ...]:
    if session.sender is None:
        return (EVERYTHING,)
    names = _names(session)
    heard = [f"chat:{session.id}", *(f"person:{name}" for name in names), *_trusted_groups(workspace)]
    owners = (*workspace.settings.owners, *session.host_owners)
    # With no list of owners, nobody can be known to be the only one.
    if owners and all(any(listed(name, [owner]) for name in names) for owner in owners):
        heard.append(OPERATORS)
    return tuple(heard)


def _heard_by_a_run(workspace: Workspace, run: Session) -> tuple[str, ...]:
    """A cron or heartbeat run hears what the chat that it answers into does."""
    if run.parent is not None:
        return _parents_rights(workspace, run).hears
    if run.sender is not None:
        return _heard_in_private(workspace, run)
    if run.chat is not None:
        group = replace(run, kind="group")
        person = replace(run, kind="direct", sender=run.chat)
        return rights(workspace, group).hears or rights(workspace, person).hears
    # It answers the operator or an owner, and nothing says which: no owner hears another's chats.
    owners = {str(owner) for owner in (*workspace.settings.owners, *run.host_owners)}
    if len(owners) > 1:
        return (f"chat:{run.id}", *_trusted_groups(workspace))
    if owners and workspace.settings.members:  # nor a member's
        return _heard_in_private(workspace, replace(run, sender=owners.pop()))
    return (EVERYTHING,)


def _trusted_groups(workspace: Workspace) -> list[str]:
    return [f"listed group:{entry}" for entry in workspace.settings.trusted_groups]


def _parents_rights(workspace: Workspace, session: Session) -> Rights:
    if isinstance(session.parent, Session):
        return rights(workspace, session.parent)
    try:
        own = _stored_rights(session.id).get(workspace.state) if session.kind == "subagent" else None
        return own or _stored_rights(str(session.parent)).get(workspace.state) or Rights()
    except StateUnavailable:
        return Rights()


def _stored_rights(session_id: str) -> Key[Rights]:
    return Key(f"rights:{session_id}", Rights)


def _names(session: Session) -> tuple[str, ...]:
    return (str(session.sender), *session.linked)


def remember(workspace: Workspace, session: Session) -> None:
    """Note the trust and rights of a session's current speaker, for the subagents that it starts."""
    try:
        _stored_rights(session.id).set(workspace.state, rights(workspace, session))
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
        session_id = key.removeprefix("speaker:")
        workspace.state.end_conversation(session_id)
        _stored_rights(session_id).set(workspace.state, None)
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
