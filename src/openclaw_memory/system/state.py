"""What hooks read and write: values, per-conversation state, cached parses and faults.

It is `hooks.db`, which offers no transaction, so nothing holds it for longer than one statement.
"""

import sqlite3
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, Generic, TypeVar, cast

import msgspec

from openclaw_memory import system
from openclaw_memory.errors import StateUnavailable

from .database import Database, Store

T = TypeVar("T")

_FAULTS = "CREATE TABLE IF NOT EXISTS fault (key TEXT PRIMARY KEY, message TEXT, at REAL) WITHOUT ROWID"
_PAST_EVENT_SECONDS = 86400


class Fault(msgspec.Struct):
    """Something that is broken now, or with a key that starts `once:` a past event, kept for a day."""

    key: str
    message: str
    at: float


class Key(Generic[T]):
    """A value's name and type, declared once for all who use it."""

    def __init__(self, name: str, kind: type[T]) -> None:
        self.name = name
        self.kind = kind

    def get(self, store: Store, scope: str = "") -> T | None:
        return store.get(self.name, self.kind, scope)

    def set(self, store: Store, value: T | None, scope: str = "") -> None:
        store.set(self.name, value, scope)


class State(Store):
    def __init__(self, folder: Callable[[], Path]) -> None:
        super().__init__(folder, "hooks.db", 1, self.report_damage, _take_over)
        self._schemas.append(_FAULTS)
        self._memos: dict[str, tuple[str, Any]] = {}
        self._unsaved: dict[str, Fault] = {}

    @property
    def is_open(self) -> bool:
        return self._db is not None or bool(self._unsaved)

    def take(self, key: str, kind: type[T], scope: str = "") -> T | None:
        """Remove a value and return it. Of several processes that ask at once, one gets it."""
        data = self._stored(scope, key)
        if data is None:
            return None
        with self._lock:
            self.sql("DELETE FROM value WHERE scope = ? AND key = ? AND json = ?", scope, key, data)
            taken = self.sql("SELECT changes()")[0][0]
        return msgspec.json.decode(data, type=kind) if taken else None

    def end_conversation(self, session_id: str) -> None:
        """Drop the values scoped to a session."""
        self.sql("DELETE FROM value WHERE scope = ? AND scope != ''", session_id)

    def memo(self, name: str, source: str, kind: type[T], compute: Callable[[], T]) -> T:
        """`compute()`, rerun only when `source` changes. Shared between processes, so one-shot hooks load no parser.

        Put the `resources.stamp` of the code and templates that compute it into `source`.
        """
        known_source, known_value = self._memos.get(name, (None, None))
        if known_source == source:
            return cast(T, known_value)
        value = self._shared_memo(name, source, kind, compute)
        self._memos[name] = (source, value)
        return value

    def _shared_memo(self, name: str, source: str, kind: type[T], compute: Callable[[], T]) -> T:
        with suppress(StateUnavailable, msgspec.MsgspecError):
            stored = self.get(f"memo:{name}", tuple[str, msgspec.Raw])
            if stored:
                stored_source, stored_json = stored
                if stored_source == source:
                    return msgspec.json.decode(stored_json, type=kind)
        value = compute()
        with suppress(StateUnavailable):
            self.set(f"memo:{name}", (source, value))
        return value

    def fault(self, key: str, message: str | None) -> None:
        """Record that something is broken, or with None that it works again. Never raises."""
        earlier = self._unsaved.pop(key, None)
        try:
            rows = self.sql("SELECT message FROM fault WHERE key = ?", key)
            known = rows[0][0] if rows else None
            if message == known and not key.startswith("once:"):
                return
            if message is None:
                self.sql("DELETE FROM fault WHERE key = ?", key)
            else:
                self.sql("REPLACE INTO fault VALUES (?, ?, ?)", key, message, time.time())
        except StateUnavailable:
            if message is not None:
                self._unsaved[key] = Fault(key, message, time.time())
        if message is not None and (earlier is None or earlier.message != message):
            print(f"openclaw-memory: {message}", file=sys.stderr)

    def faults(self) -> list[Fault]:
        """What is broken now, newest first. Never raises."""
        query = "SELECT * FROM fault WHERE key NOT GLOB 'once:*' OR at > ? ORDER BY at DESC"
        try:
            saved = [Fault(*row) for row in self.sql(query, time.time() - _PAST_EVENT_SECONDS)]
        except StateUnavailable as error:
            saved = [Fault("state", str(error), time.time())]
        return [*self._unsaved.values(), *saved]

    def report_damage(self, message: str) -> None:
        self.fault("once:state", message)

    def database(self) -> Database:
        """`state.db`, for the features' own tables and the values that must commit with them."""

        def upgrade(db: sqlite3.Connection, folder: Path, version: int) -> None:
            if version == 1:
                self.sql("SELECT 1")  # first `hooks.db` takes its part
                system.migration.trim_state(db, folder)

        return Database(self._folder, "state.db", 2, self.report_damage, upgrade)


def _take_over(db: sqlite3.Connection, folder: Path, _version: int) -> None:
    """Release 0.1.0 kept everything in `state.db`."""
    if (folder / "state.db").exists():
        system.migration.fill_hooks(db, folder)
