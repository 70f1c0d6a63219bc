"""A workspace's private SQLite database: values, per-conversation state, faults and the features' own tables."""

import os
import sqlite3
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from .errors import Problem
from .files import lock

T = TypeVar("T")

VERSION = 1
UNAVAILABLE = (sqlite3.Error, OSError, Problem)
"""What the database raises on a full disk, in a read-only folder or when a newer release wrote it."""

BUILD = os.stat(__file__).st_mtime_ns  # an upgrade must not reuse what older code computed
_SCHEMA = """
CREATE TABLE IF NOT EXISTS value (scope TEXT, key TEXT, json BLOB, PRIMARY KEY (scope, key)) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS fault (key TEXT PRIMARY KEY, message TEXT, at REAL) WITHOUT ROWID
"""


class Fault(msgspec.Struct):
    """Something that is broken now, or with a key that starts `once:` a past event, kept for a day."""

    key: str
    message: str
    at: float


class State:
    """One connection, shared by threads. Keep transactions short: hooks wait for them."""

    def __init__(self, folder: Callable[[], Path]) -> None:
        self.patience = 10.0
        """Seconds to wait for another process's write. The hook doors lower it before first use."""
        self._folder = folder
        self._lock = threading.RLock()
        self._db: sqlite3.Connection | None = None
        self._file = ("", 0)
        self._hurried_at = 0.0
        self._schemas = {_SCHEMA: None}
        self._memos: dict[str, tuple[str, Any]] = {}
        self._unsaved: dict[str, Fault] = {}

    @property
    def is_open(self) -> bool:
        return self._db is not None or bool(self._unsaved)

    def schema(self, statements: str) -> None:
        """Declare a feature's tables: `CREATE ... IF NOT EXISTS` statements, separated by semicolons."""
        with self._lock:
            if statements not in self._schemas:
                for statement in filter(str.strip, statements.split(";")):
                    self.sql(statement)
                self._schemas[statements] = None

    def sql(self, statement: str, *values: object) -> list[Any]:
        """Run one statement and return its rows, which index by position and by column name."""
        with self._lock:
            try:
                return self._connection().execute(statement, values).fetchall()
            except sqlite3.DatabaseError as error:
                name = getattr(error, "sqlite_errorname", "")
                if name == "SQLITE_BUSY" and self._db is not None and not self._hurried_at:
                    self._hurried_at = time.monotonic()  # a hook waits once for a stuck writer, not at every write
                    self._db.execute("PRAGMA busy_timeout = 0")
                if name not in ("SQLITE_NOTADB", "SQLITE_CORRUPT"):
                    raise
                interrupted = self._db is not None and self._db.in_transaction
                self._set_aside()
                if interrupted:
                    raise
                return self._connection().execute(statement, values).fetchall()

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """All or nothing, with the write lock held from the start. A nested one joins the outer."""
        with self._lock:
            if self._db is not None and self._db.in_transaction:
                yield
                return
            self.sql("BEGIN IMMEDIATE")
            with self._connection():
                yield

    def get(self, key: str, kind: type[T], scope: str = "") -> T | None:
        """A stored value. `scope` is a session id for what must end with the conversation."""
        rows = self.sql("SELECT json FROM value WHERE scope = ? AND key = ?", scope, key)
        return msgspec.json.decode(rows[0][0], type=kind) if rows else None

    def set(self, key: str, value: object, scope: str = "") -> None:
        """Store a value; None removes it. An unchanged value costs no write."""
        data = None if value is None else msgspec.json.encode(value)
        rows = self.sql("SELECT json FROM value WHERE scope = ? AND key = ?", scope, key)
        if data == (rows[0][0] if rows else None):
            return
        if data is None:
            self.sql("DELETE FROM value WHERE scope = ? AND key = ?", scope, key)
        else:
            self.sql("REPLACE INTO value VALUES (?, ?, ?)", scope, key, data)

    def end_conversation(self, session_id: str) -> None:
        """Drop the values scoped to a session."""
        self.sql("DELETE FROM value WHERE scope = ? AND scope != ''", session_id)

    def memo(self, name: str, source: str, kind: type[T], compute: Callable[[], T]) -> T:
        """`compute()`, rerun only when `source` changes. Shared between processes, so one-shot hooks load no parser."""
        known = self._memos.get(name)
        if known is None or known[0] != source:
            stored = None
            with suppress(*UNAVAILABLE, msgspec.MsgspecError):
                stored = self.get(f"memo:{name}", tuple[int, str, msgspec.Raw])
            if stored and stored[:2] == (BUILD, source):
                value = msgspec.json.decode(stored[2], type=kind)
            else:
                value = compute()
                with suppress(*UNAVAILABLE):
                    self.set(f"memo:{name}", (BUILD, source, value))
            known = self._memos[name] = (source, value)
        result: T = known[1]
        return result

    def fault(self, key: str, message: str | None) -> None:
        """Record that something is broken, or with None that it works again. Never raises."""
        earlier = self._unsaved.pop(key, None)
        try:
            rows = self.sql("SELECT message FROM fault WHERE key = ?", key)
            if message == (rows[0][0] if rows else None) and not key.startswith("once:"):
                return
            if message is None:
                self.sql("DELETE FROM fault WHERE key = ?", key)
            else:
                self.sql("REPLACE INTO fault VALUES (?, ?, ?)", key, message, time.time())
        except UNAVAILABLE:
            if message is not None:
                self._unsaved[key] = Fault(key, message, time.time())
        if message is not None and (earlier is None or earlier.message != message):
            print(f"openclaw-memory: {message}", file=sys.stderr)

    def faults(self) -> list[Fault]:
        """What is broken now, newest first. Never raises."""
        try:
            query = "SELECT * FROM fault WHERE key NOT LIKE 'once:%' OR at > ? ORDER BY at DESC"
            saved = [Fault(*row) for row in self.sql(query, time.time() - 86400)]
        except UNAVAILABLE as error:
            saved = [Fault("state", f"The state database cannot be used: {error}", time.time())]
        return [*self._unsaved.values(), *saved]

    def close(self) -> None:
        with self._lock:
            if self._db is not None:
                self._db.close()
                self._db = None

    def _connection(self) -> sqlite3.Connection:
        if self._db is not None:
            if self._hurried_at and time.monotonic() - self._hurried_at > 1:
                self._hurried_at = 0
                self._db.execute(f"PRAGMA busy_timeout = {self.patience * 1000:.0f}")
            with suppress(OSError):  # another process may have set the file aside
                if self._db.in_transaction or os.stat(self._file[0]).st_ino == self._file[1]:
                    return self._db
            self.close()
        path = self._folder() / "state.db"
        db = sqlite3.connect(path, timeout=self.patience, isolation_level=None, check_same_thread=False)
        try:
            self._prepare(db, path)
        except BaseException:
            db.close()
            raise
        self._db, self._file = db, (str(path), os.stat(path).st_ino)
        return db

    def _prepare(self, db: sqlite3.Connection, path: Path) -> None:
        db.row_factory = sqlite3.Row
        version = db.execute("PRAGMA user_version").fetchone()[0]
        if version > VERSION:
            raise Problem(f"{path} has format {version}, from a newer openclaw-memory; upgrade the package.")
        if version == 0:
            with lock(path.with_suffix(".lock")):  # switching to WAL does not wait for a rival
                db.executescript(
                    f"PRAGMA journal_mode = WAL; {';'.join(self._schemas)}; PRAGMA user_version = {VERSION}"
                )
        db.execute("PRAGMA synchronous = NORMAL")

    def _set_aside(self) -> None:
        self.close()
        path = self._folder() / "state.db"
        kept = path.with_name(f"state.damaged-{time.time_ns()}.db")
        for suffix in ("", "-wal", "-shm"):
            with suppress(FileNotFoundError):
                os.rename(f"{path}{suffix}", f"{kept}{suffix}")
        self.fault("once:state", f"The state database was damaged and a new one was started; the old one is {kept}.")
