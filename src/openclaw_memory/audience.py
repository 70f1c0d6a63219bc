"""Who may see what. Every door and plugin asks here.

A session is one of three things:
- trusted (`is_trusted`): an owner's direct chat, a group in `trusted_groups`, or a run that works for one of them;
- a member's (`is_member`): it gets what is open to members, and that member's own conversations;
- a stranger's: it gets only what is public.

Recorded conversations are divided more finely. A message is stored with `labels`, and a session may be shown it when
one of them is in its `rights(...).hears`.
"""

from collections.abc import Callable, Iterable
from typing import TypeVar

from msgspec import Struct
from msgspec.structs import replace

from openclaw_memory.errors import StateUnavailable
from openclaw_memory.session import Session
from openclaw_memory.system.state import Key
from openclaw_memory.workspace import Workspace

T = TypeVar("T")

EVERYTHING = "all"
"""The label that every recorded message has."""
OPERATORS = "operator"
"""The label of the operator's own conversations."""

_SCHEDULED = ("cron", "heartbeat")
_SECONDS_IN_A_DAY = 86400
_DAYS_UNTIL_FORGOTTEN = 90


class Rights(Struct, frozen=True):
    """What a trusted session or a member gets beyond the facts, lessons, standards and wiki that are open to it."""

    hears: tuple[str, ...] = ()
    """It may be shown a recorded message that has one of these `labels`."""
    record_unasked: bool = False
    """Those messages may be recalled into its prompt, and not only searched."""
    notes_unasked: bool = False
    """Notes and the log may be recalled, and not only searched."""
    member: tuple[str, ...] = ()
    """The identities of the member for whom it works, the one in use first. Such a session is not trusted."""


class _Speaker(Struct, array_like=True):
    """What is stored about the last person who spoke in a session."""

    trusted: bool
    day: int
    """Counted from 1970."""


def is_owner(workspace: Workspace, session: Session) -> bool:
    """Whether the person speaking is the host's operator, one of its owners or in the `owners` setting."""
    if session.sender is None:
        return session.kind == "direct"
    owners = _owners(workspace, session)
    return session.owner or any(listed(name, owners) for name in _identities(session))


def is_trusted(workspace: Workspace, session: Session) -> bool:
    """Whether private facts, lessons, the log and notes may reach this session."""
    if session.kind == "direct":
        return is_owner(workspace, session)
    if session.kind == "group":
        groups = workspace.settings.trusted_groups
        if session.id in groups:
            return True
        return session.chat is not None and listed(session.chat, groups)
    if session.kind == "subagent":
        return _inherits_trust(workspace, session)
    if session.kind in _SCHEDULED:
        if session.parent is not None:
            return _inherits_trust(workspace, session)
        return session.sender is None or is_owner(workspace, session)
    return False


def is_member(workspace: Workspace, session: Session) -> bool:
    """Whether a session has a member's rights: it is their direct chat, or works for it."""
    return bool(rights(workspace, session).member)


def speaks_as_member(workspace: Workspace, session: Session) -> bool:
    """Whether the person speaking, in any chat, is in `members` and is no owner."""
    if session.sender is None:
        return False
    return _among_members(workspace, _identities(session)) and not is_owner(workspace, session)


def is_known(workspace: Workspace, session: Session) -> bool:
    """Whether a session is trusted or a member's. What is said in such a chat is recorded."""
    return is_trusted(workspace, session) or is_member(workspace, session)


def rights(workspace: Workspace, session: Session) -> Rights:
    """Which conversations a session may be shown, and what may be recalled in it. A stranger's rights are empty."""
    if not is_trusted(workspace, session):
        return _members_rights(workspace, session)
    if session.kind == "direct":
        return Rights(hears=_heard_in_private(workspace, session), record_unasked=True, notes_unasked=True)
    if session.kind == "group":
        return Rights(hears=(f"group:{session.chat or session.id}",), record_unasked=True)
    if session.kind == "subagent":
        return _parents_rights(workspace, session)
    return Rights(hears=_heard_by_a_run(workspace, session), notes_unasked=True)


def labels(speaker: Session) -> tuple[str, ...]:
    """The labels of what is said in an exchange that this speaker began."""
    if speaker.kind == "group":
        chat = str(speaker.chat or speaker.id)
        entries = {speaker.id, chat, _without_channel(chat)}  # each way in which `trusted_groups` may name it
        as_listed = [f"listed group:{entry}" for entry in entries]
        return (EVERYTHING, f"group:{chat}", *as_listed)
    person = OPERATORS if speaker.sender is None else f"person:{speaker.sender}"
    return (EVERYTHING, f"chat:{speaker.id}", person)


def listed(who: str | int, entries: Iterable[str | int]) -> bool:
    """Whether `channel:id` is in a list. An entry with no channel matches that id on any channel."""
    spellings = (str(who), _without_channel(str(who)))
    return any(str(entry) in spellings for entry in entries)


def remember(workspace: Workspace, session: Session) -> None:
    """Note the trust and rights of a session's current speaker, for the subagents that it starts."""
    try:
        _stored_rights(session.id).set(workspace.state, rights(workspace, session))
        speaker = _Speaker(is_trusted(workspace, session), _today(workspace))
        _stored_speaker(session.id).set(workspace.state, speaker)
        workspace.service(_unrecorded).discard(session.id)
    except StateUnavailable:
        workspace.service(_unrecorded).add(session.id)


def forget_old_sessions(workspace: Workspace) -> None:
    """Drop the state of sessions that have long been silent: hosts report no end for subagents and cron runs."""
    query = """SELECT key FROM value
        WHERE scope = '' AND key GLOB 'speaker:*' AND json_extract(CAST(json AS TEXT), '$[1]') < ?"""
    oldest_day = _today(workspace) - _DAYS_UNTIL_FORGOTTEN
    for (key,) in workspace.state.sql(query, oldest_day):
        session_id = key.removeprefix("speaker:")
        workspace.state.end_conversation(session_id)
        _stored_rights(session_id).set(workspace.state, None)
        _stored_speaker(session_id).set(workspace.state, None)


# Who is speaking


def _identities(session: Session) -> tuple[str, ...]:
    return (str(session.sender), *session.linked)


def _owners(workspace: Workspace, session: Session) -> tuple[str | int, ...]:
    return (*workspace.settings.owners, *session.host_owners)


def _among_members(workspace: Workspace, identities: Iterable[str]) -> bool:
    return any(listed(name, workspace.settings.members) for name in identities)


def _without_channel(name: str) -> str:
    """`1001` for `telegram:1001`."""
    return name.partition(":")[2] or name


def _is_the_only_owner(workspace: Workspace, session: Session) -> bool:
    """With no list of owners, nobody can be known to be the only one."""
    owners = _owners(workspace, session)
    for owner in owners:
        if not any(listed(name, [owner]) for name in _identities(session)):
            return False
    return bool(owners)


# What each kind of session hears


def _members_rights(workspace: Workspace, session: Session) -> Rights:
    """The rights of a session that is not trusted: a member's, or none."""
    if not workspace.settings.members:
        return Rights()
    if session.kind in ("subagent", *_SCHEDULED) and session.parent is not None:
        return _inherited_from_a_member(workspace, session)
    if session.kind not in ("direct", *_SCHEDULED) or not speaks_as_member(workspace, session):
        return Rights()
    identities = _identities(session)
    # Not the chat's label: a host may put an owner's messages into the same session.
    hears = tuple(f"person:{name}" for name in identities)
    return Rights(hears=hears, record_unasked=session.kind == "direct", member=identities)


def _heard_in_private(workspace: Workspace, session: Session) -> tuple[str, ...]:
    """The operator hears everything. An owner hears this chat, their own words and the trusted groups."""
    if session.sender is None:
        return (EVERYTHING,)
    heard = [f"chat:{session.id}"]
    heard += [f"person:{name}" for name in _identities(session)]
    heard += _trusted_group_labels(workspace)
    if _is_the_only_owner(workspace, session):
        heard.append(OPERATORS)
    return tuple(heard)


def _heard_by_a_run(workspace: Workspace, run: Session) -> tuple[str, ...]:
    """A cron or heartbeat run hears what the chat that it answers into does."""
    if run.parent is not None:
        return _parents_rights(workspace, run).hears
    if run.sender is not None:
        return _heard_in_private(workspace, run)
    if run.chat is not None:
        as_group = replace(run, kind="group")
        as_person = replace(run, kind="direct", sender=run.chat)
        return rights(workspace, as_group).hears or rights(workspace, as_person).hears
    # It answers the operator or an owner, and nothing says which: no owner hears another's chats.
    owners = {str(owner) for owner in _owners(workspace, run)}
    if len(owners) > 1:
        return (f"chat:{run.id}", *_trusted_group_labels(workspace))
    if owners and workspace.settings.members:  # nor a member's
        return _heard_in_private(workspace, replace(run, sender=owners.pop()))
    return (EVERYTHING,)


def _trusted_group_labels(workspace: Workspace) -> list[str]:
    return [f"listed group:{entry}" for entry in workspace.settings.trusted_groups]


# What a subagent or a run takes from the session that started it


def _inherits_trust(workspace: Workspace, session: Session) -> bool:
    if isinstance(session.parent, Session):
        return is_trusted(workspace, session.parent)
    if session.parent is None or _may_be_stale(workspace, session):
        return False
    speaker = _inherited(workspace, session, _stored_speaker)
    return speaker is not None and speaker.trusted


def _parents_rights(workspace: Workspace, session: Session) -> Rights:
    if isinstance(session.parent, Session):
        return rights(workspace, session.parent)
    return _inherited(workspace, session, _stored_rights) or Rights()


def _inherited_from_a_member(workspace: Workspace, session: Session) -> Rights:
    if isinstance(session.parent, str) and _may_be_stale(workspace, session):
        return Rights()
    inherited = _parents_rights(workspace, session)
    if not _among_members(workspace, inherited.member):  # they may have left the list since
        return Rights()
    if session.kind == "subagent":
        return inherited
    return replace(inherited, record_unasked=False)


def _inherited(workspace: Workspace, session: Session, key_of: Callable[[str], Key[T]]) -> T | None:
    """What `remember` stored for the parent. A subagent keeps what it started with, whoever speaks there later."""
    try:
        if session.kind == "subagent":
            own = key_of(session.id).get(workspace.state)
            if own is not None:
                return own
        return key_of(str(session.parent)).get(workspace.state)
    except StateUnavailable:
        return None


def _stored_rights(session_id: str) -> Key[Rights]:
    return Key(f"rights:{session_id}", Rights)


def _stored_speaker(session_id: str) -> Key[_Speaker]:
    return Key(f"speaker:{session_id}", _Speaker)


def _may_be_stale(workspace: Workspace, session: Session) -> bool:
    unrecorded = workspace.service(_unrecorded)
    return session.id in unrecorded or session.parent in unrecorded


def _unrecorded(_workspace: Workspace) -> set[str]:
    """Sessions whose speaker could not be stored, as on a full disk: what is stored may be about an earlier one."""
    return set()


def _today(workspace: Workspace) -> int:
    return int(workspace.clock() // _SECONDS_IN_A_DAY)
