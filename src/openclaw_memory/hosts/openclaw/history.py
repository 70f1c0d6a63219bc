"""Streaming the live branch of a conversation from OpenClaw's SQLite store or from its JSONL files."""

import io
import json
import os
import sqlite3
from array import array
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

import zstandard

from openclaw_memory.errors import Problem
from openclaw_memory.hookspecs.learning import Conversation, Turn
from openclaw_memory.language import tr
from openclaw_memory.session import Session
from openclaw_memory.system import files
from openclaw_memory.system.registry import Agent

from . import stores
from .messages import Event, turns_of
from .sessions import Context, session_of

SCHEMA_VERSIONS = range(19, 24)
FILE_VERSION = 4
MAX_EVENT_BYTES = 4 * 2**20
_UNREADABLE: Event = {"type": "message", "message": {"role": "toolResult"}}  # it may have held anything

_LIST = """
SELECT w.session_id, w.session_key, w.chat_type, w.spawned_by IS NOT NULL,
       w.hook_external_content_source IS NOT NULL, coalesce(w.transcript_updated_at, w.updated_at) AS updated,
       coalesce(n.label, n.display_name, w.display_name, '')
FROM session_windows w LEFT JOIN session_nodes n USING (session_key) WHERE updated >= ?
"""
_PLAIN = f"CASE WHEN length(e.event_json) <= {MAX_EVENT_BYTES} THEN e.event_json END, NULL"
_PACKED = f"CASE WHEN coalesce(e.event_utf8_bytes, 0) <= {MAX_EVENT_BYTES} THEN e.event_json END, e.event_zstd"
_PAGE = """
SELECT a.active_position, {event}
FROM session_transcript_active_events a
JOIN transcript_events e ON e.session_id = a.session_id AND e.seq = a.event_seq
WHERE a.session_id = ? AND a.active_position > ? ORDER BY a.active_position LIMIT 8
"""


def stored(agent: Agent, since: float) -> list[Conversation]:
    """The agent's conversations, in the database and in an older release's files."""
    known_paths = [path for path in stores.databases(agent.home, agent.id) if _version(path) in SCHEMA_VERSIONS]
    in_databases = [conversation for path in known_paths for conversation in _in_database(agent, path, since)]
    known = {conversation.id for conversation in in_databases}
    return in_databases + [conversation for conversation in _in_folder(agent, since) if conversation.id not in known]


def unknown_schema(agent: Agent) -> int | None:
    """The version of a store that is newer than we can read. The hooks do not need it, so only the past waits."""
    versions = map(_version, stores.databases(agent.home, agent.id))
    return next((version for version in versions if version > max(SCHEMA_VERSIONS)), None)


def in_file(path: Path, session: Session | None, agent: Agent | None, vouch: bool = False) -> Conversation | None:
    """The conversation in a JSONL file, if OpenClaw wrote it. `vouch`: a person offers it as their own."""
    first = next(_file_events(path), _UNREADABLE)
    if first is _UNREADABLE or first.get("type") not in ("session", "message"):
        return None
    header = first if first["type"] == "session" else {}
    if str(header.get("version") or 1) not in map(str, range(1, FILE_VERSION + 1)):
        raise Problem(
            tr(
                "{path} has OpenClaw transcript version {version}; upgrade openclaw-memory.",
                path=path,
                version=header["version"],
            )
        )
    name = str(header.get("id") or path)
    session = session or Session(path.name.partition(".jsonl")[0], "direct")

    def turns() -> Iterator[Turn]:
        vouched = ""
        if vouch and str(header.get("version")) != str(FILE_VERSION):  # the current format names its owners
            vouched = _only_sender(turns_of(_file_events(path), session, agent))
        return turns_of(_live_events(path), session, agent, vouched)

    return Conversation(f"openclaw:{name}", session, path.stat().st_mtime, turns)


def _only_sender(turns: Iterator[Turn]) -> str:
    senders = {turn.speaker.sender for turn in turns if turn.speaker}
    return str(senders.pop() or "") if len(senders) == 1 else ""


def _session(agent: Agent, key: str, chat_type: str | None = None) -> Session:
    if ":subagent:" in key:  # looking up its parent would cost a query for each
        return Session(key, "subagent", agent.id)
    return session_of(Context(agent.id, key, chat_type=chat_type), agent.home)


@contextmanager
def _opened(path: Path) -> Iterator[sqlite3.Connection]:
    try:
        with closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True)) as db:
            yield db
    except sqlite3.Error as error:
        raise Problem(tr("{path} cannot be read ({error}); run `openclaw doctor`.", path=path, error=error)) from None


def _version(path: Path) -> int:
    with _opened(path) as db:
        return int(db.execute("PRAGMA user_version").fetchone()[0])


def _in_database(agent: Agent, path: Path, since: float) -> Iterator[Conversation]:
    with _opened(path) as db:
        rows = db.execute(_LIST, (since * 1000,)).fetchall()
    for name, key, chat_type, spawned, external, updated, title in rows:
        if Context(session_key=key).agent not in (None, agent.id):  # agents may share a store
            continue
        session = _session(agent, key, chat_type)
        if spawned or external:
            session = Session(key, "subagent" if spawned else "unknown", agent.id)
        turns = partial(_database_turns, agent, path, name, session)
        yield Conversation(f"openclaw:{name}", session, updated / 1000, turns, title)


def _database_turns(agent: Agent, path: Path, name: str, session: Session) -> Iterator[Turn]:
    def events() -> Iterator[Event]:
        position = -1
        unpacker = zstandard.ZstdDecompressor()
        with _opened(path) as db:
            columns = {row[1] for row in db.execute("PRAGMA table_info(transcript_events)")}
            page = _PAGE.format(event=_PACKED if "event_zstd" in columns else _PLAIN)
            # In pages, so that no read stays open, and holds up the host's checkpoints, while the model thinks.
            while rows := db.execute(page, (name, position)).fetchall():
                position = rows[-1][0]
                for _, text, packed in rows:
                    if packed:
                        yield _decode(unpacker.stream_reader(packed).read(MAX_EVENT_BYTES))
                    else:
                        yield _decode(text or "")

    return turns_of(events(), session, agent)


def _in_folder(agent: Agent, since: float) -> Iterator[Conversation]:
    listing = stores.index(agent.home, agent.id)
    folder = listing.parent
    if listing.suffix == ".sqlite" or not folder.is_dir():
        return
    index: dict[str, Any] = _decode(files.read_text(listing) or "{}")
    keys = {entry.get("sessionId"): key for key, entry in index.items() if isinstance(entry, dict)}
    for entry in os.scandir(folder):
        name, _, rest = entry.name.partition(".jsonl")
        is_transcript = name != entry.name and (not rest or rest.startswith(".reset."))
        if not is_transcript or ".trajectory" in name or ".checkpoint" in name:
            continue
        with suppress(FileNotFoundError):  # the host renames a file on /new
            if entry.stat().st_mtime >= since:
                key = keys.get(name)
                is_own = Context(session_key=key).agent == agent.id if key else agent.id in folder.parts
                session = _session(agent, key, index[key].get("chatType")) if key else None
                if is_own and (conversation := in_file(Path(entry.path), session, agent)):
                    yield conversation


def _decode(data: str | bytes) -> Event:
    try:
        event = json.loads(data)
    except (ValueError, RecursionError):
        return _UNREADABLE
    return event if isinstance(event, dict) else _UNREADABLE


def _file_events(path: Path) -> Iterator[Event]:
    with open(path, "rb") as raw:
        file: BinaryIO = raw
        if path.suffix == ".zst":
            file = io.BufferedReader(zstandard.ZstdDecompressor().stream_reader(raw, read_across_frames=True))
        for line in files.lines(file, MAX_EVENT_BYTES):
            yield _UNREADABLE if line is None else _decode(line)


def _live_events(path: Path) -> Iterator[Event]:
    """A file is a tree of events. The live branch leads back from the last one; drafts hang off it."""
    ids = array("q")  # hashes, so that a long file takes little memory
    jumps = {}  # by an event's place, its parent, when that is not the event before it
    for index, event in enumerate(_file_events(path)):
        parent = event.get("targetId") if event.get("type") == "leaf" else event.get("parentId")
        if parent and ids and hash(str(parent)) != ids[-1]:
            jumps[index] = hash(str(parent))
        ids.append(hash(str(event.get("id"))))
    targets = set(jumps.values())
    places = {value: index for index, value in enumerate(ids) if value in targets}
    live = bytearray(len(ids))
    index = len(ids) - 1
    while index >= 0:
        live[index] = True
        parent_place = places.get(jumps[index], index) if index in jumps else index
        index = min(index - 1, parent_place)
    return (event for is_live, event in zip(live, _file_events(path), strict=False) if is_live)
