"""Turning OpenClaw's session keys and hook contexts into our sessions."""

import re
import sqlite3
from collections.abc import Iterable, Mapping
from contextlib import closing, suppress

from msgspec import Struct
from msgspec.structs import replace

from openclaw_memory import audience
from openclaw_memory.errors import Problem
from openclaw_memory.hosts import openclaw
from openclaw_memory.session import Session

OPERATOR_CHANNELS = (None, "webchat", "internal", "tui", "cli")
_KEY = re.compile(r"agent:(?P<agent>[^:]+):(?P<rest>.*)", re.DOTALL)  # agent:main:telegram:direct:42
_CHAT = re.compile(  # telegram:group:-100:topic:7
    r"""
    (?: (?P<channel> [^:]+ ) : )?
    (?: [^:]+ : )?  # the bot's account
    (?P<kind> group | channel | direct | dm ) :
    (?P<id> .+? )
    (?: : (?: topic | thread ) : .* )?
    """,
    re.VERBOSE,
)
_GROUP_ID = re.compile(r"-\d+.*|.*@g\.us")  # Telegram's -100123, WhatsApp's 123@g.us
_GROUPS = ("group", "channel")


class Provenance(Struct, rename="camel"):
    kind: str | None = None
    source_session_key: str | None = None


class Context(Struct, rename="camel"):
    """What the forwarder knows of a run."""

    agent_id: str | None = None
    session_key: str | None = None
    session_id: str | None = None
    run_id: str | None = None
    trigger: str | None = None
    channel: str | None = None
    sender_id: str | int | None = None
    chat_id: str | int | None = None
    chat_type: str | None = None
    input_provenance: Provenance | None = None

    @property
    def agent(self) -> str | None:
        """The agent's id; the sending hooks give it only inside the session key."""
        key = _KEY.fullmatch(self.session_key or "")
        return self.agent_id or (key["agent"] if key else None)


def session_of(ctx: Context, home: str, owners: Iterable[str | int] = ()) -> Session:
    """The session of a run. `owners` is the host's `commands.ownerAllowFrom`."""
    key = ctx.session_key or ""
    agent = ctx.agent
    match = _KEY.fullmatch(key)
    if match is None or agent is None:
        return Session(key, "unknown", agent)
    rest = match["rest"]
    if rest.startswith(("subagent:", "acp:")):
        return Session(key, "subagent", agent, parent=_parent(home, agent, key))
    if rest.startswith("cron:"):
        return Session(key.partition(":run:")[0], "cron", agent)
    if rest.startswith("hook:"):  # a webhook or an email: anyone's words
        return Session(key, "unknown", agent)
    return _chat_session(ctx, key, _CHAT.fullmatch(rest), owners)


def _chat_session(ctx: Context, key: str, chat: re.Match[str] | None, owners: Iterable[str | int]) -> Session:
    """`chat` is what the key says of the chat. The main session's key says nothing."""
    agent = ctx.agent
    operator = ctx.channel in OPERATOR_CHANNELS
    channel = (chat and chat["channel"]) or ctx.channel
    sender = None if operator or ctx.sender_id is None else f"{ctx.channel}:{ctx.sender_id}"
    is_group = (chat and chat["kind"] in _GROUPS) or ctx.chat_type in _GROUPS or _in_shared_group(ctx)
    if is_group:
        place = f"{channel}:{chat['id'] if chat else ctx.chat_id}"
        return Session(key, "group", agent, sender, place, owner=bool(sender and audience.listed(sender, owners)))
    if sender is None and chat:  # a run that nobody started still answers the person whose session this is
        sender = f"{channel}:{chat['id']}"
    if sender is None and ctx.input_provenance and ctx.input_provenance.kind == "inter_session":
        return Session(key, "cron", agent, parent=ctx.input_provenance.source_session_key or "")
    if sender is None and not operator:
        if ctx.chat_id is None and ctx.trigger not in ("cron", "heartbeat"):
            return Session(key, "unknown", agent)
        sender = None if ctx.chat_id is None else f"{ctx.channel}:{ctx.chat_id}"
    kind = ctx.trigger if ctx.trigger in ("cron", "heartbeat") else "direct"
    return Session(key, kind, agent, sender, owner=bool(sender and audience.listed(sender, owners)))


def in_this_run(session: Session, ctx: Context) -> Session:
    """A session with what only a hook's context tells."""
    provenance = ctx.input_provenance.kind if ctx.input_provenance else None
    delivers_to_chat = session.kind in ("cron", "heartbeat") and ctx.channel not in OPERATOR_CHANNELS and ctx.chat_id
    return replace(
        session,
        chat=f"{ctx.channel}:{ctx.chat_id}" if delivers_to_chat else session.chat,
        conversation=f"openclaw:{ctx.session_id}" if ctx.session_id else None,
        incognito=":incognito-" in session.id.lower(),
        automatic=provenance not in (None, "external_user") or ctx.trigger not in (None, "user"),
    )


def among(session: Session, owners: Iterable[str | int], links: Mapping[str, list[str]]) -> Session:
    """A session with what the host's settings say of its speaker. `links` is `session.identityLinks`."""
    linked = [name for names in links.values() if session.sender in names for name in names if name != session.sender]
    owners = tuple(owners)
    is_owner = session.owner or any(audience.listed(name, owners) for name in linked)
    return replace(session, owner=is_owner, linked=tuple(linked), host_owners=owners)


def _in_shared_group(ctx: Context) -> bool:
    """`session.groupScope` can put a group into the main session, where only its chat id gives it away."""
    return ctx.channel not in OPERATOR_CHANNELS and bool(_GROUP_ID.fullmatch(str(ctx.chat_id)))


def _parent(home: str, agent: str, key: str) -> str | None:
    query = "SELECT json_extract(entry_json, '$.spawnedBy') FROM session_nodes WHERE session_key = ?"
    with suppress(sqlite3.Error, Problem, OSError):
        for path in openclaw.stores.databases(home, agent):
            with closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", timeout=0.2, uri=True)) as db:
                for (parent,) in db.execute(query, (key,)):
                    return parent and str(parent).partition(":run:")[0]
    return None
