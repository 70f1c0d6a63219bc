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

from openclaw_memory.errors import Problem

from .files import lock, read_text, write_text

T = TypeVar("T")

VERSION = 1
UNAVAILABLE = (sqlite3.Error, OSError, Problem)
"""What the database raises on a full disk, in a read-only folder or when a newer release wrote it."""

BUILD = os.stat(__file__).st_mtime_ns  # an upgrade must not reuse what older code computed
_SCHEMA = """
CREATE TABLE IF NOT EXISTS value (scope TEXT, key TEXT, json BLOB, PRIMARY KEY (scope, key)) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS fault (key TEXT PRIMARY KEY, message TEXT, at REAL) WITHOUT ROWID
"""
_SET = "REPLACE INTO value VALUES (?, ?, ?)"
_UNSET = "DELETE FROM value WHERE scope = ? AND key = ?"
_END = "DELETE FROM value WHERE scope = ? AND scope != ''"
_BREAK = "REPLACE INTO fault VALUES (?, ?, ?)"
_MEND = "DELETE FROM fault WHERE key = ?"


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
        self._backlog_file = ""
        self._hurried_at = 0.0
        self._schemas = {_SCHEMA: None}
        self._memos: dict[str, tuple[str, Any]] = {}
        self._unsaved: dict[str, Fault] = {}

    @property
    def is_open(self) -> bool:
        return self._db is not None or bool(self._unsaved)

    @property
    def _behind(self) -> bool:
        return os.access(self._backlog_file, os.F_OK)

    def is_current(self) -> bool:
        """False while writes wait in the backlog, so that `sql` may give rows that they will change."""
        with self._lock:
            self._catch_up()
            return not self._behind

    def schema(self, statements: str) -> None:
        """Declare a feature's tables: `CREATE ... IF NOT EXISTS` statements, separated by semicolons."""
        with self._lock:
            if statements not in self._schemas:
                for statement in filter(str.strip, statements.split(";")):
                    self.write(statement)
                self._schemas[statements] = None

    def sql(self, statement: str, *values: object) -> list[Any]:
        """Run one statement and return its rows, which index by position and by column name."""
        with self._lock:
            self._catch_up()
            return self._run(statement, *values)

    def write(self, statement: str, *values: object) -> None:
        """Run a write that is safe to repeat. While another process holds the database, it waits in a backlog file."""
        with self._lock:
            if self.is_current() or self._connection().in_transaction:
                try:
                    self._run(statement, *values)
                    return
                except sqlite3.OperationalError as error:
                    if not error.sqlite_errorname.startswith("SQLITE_BUSY"):
                        raise
            path = Path(self._backlog_file)
            with lock(path.with_suffix(".lock")):
                write_text(path, f"{read_text(path) or ''}{msgspec.msgpack.encode((statement, values)).hex()}\n")

    def _backlog(self) -> list[tuple[str, list[Any]]]:
        """The writes that wait, oldest first."""
        writes = []
        if self._behind:
            with suppress(Problem, ValueError, msgspec.MsgspecError):  # damage must not hold up later writes for ever
                for line in (read_text(Path(self._backlog_file)) or "").split():
                    writes.append(msgspec.msgpack.decode(bytes.fromhex(line), type=tuple[str, list[Any]]))
        return writes

    def _catch_up(self) -> None:
        """Apply the backlog, if the database is free now."""
        self._backlog_file = self._backlog_file or str(self._folder() / "backlog-v1")
        if not self._behind or (self._db is not None and self._db.in_transaction):
            return
        path = Path(self._backlog_file)
        with suppress(*UNAVAILABLE):
            self._run("BEGIN IMMEDIATE")
            with self._connection() as db, lock(path.with_suffix(".lock")):
                for statement, values in self._backlog():
                    try:
                        db.execute(statement, values)
                    except sqlite3.OperationalError as error:
                        if error.sqlite_errorname != "SQLITE_ERROR":  # its table went with a damaged database
                            raise
                db.commit()
                path.unlink(missing_ok=True)

    def _run(self, statement: str, *values: object) -> list[Any]:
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
        data = self._stored(scope, key)
        return None if data is None else msgspec.json.decode(data, type=kind)

    def set(self, key: str, value: object, scope: str = "") -> None:
        """Store a value; None removes it. An unchanged value costs no write."""
        data = None if value is None else msgspec.json.encode(value)
        if data == self._stored(scope, key):
            return
        if data is None:
            self.write(_UNSET, scope, key)
        else:
            self.write(_SET, scope, key, data)

    def end_conversation(self, session_id: str) -> None:
        """Drop the values scoped to a session."""
        self.write(_END, session_id)

    def _stored(self, scope: str, key: str) -> bytes | None:
        with self._lock:
            self._catch_up()
            waiting = self._backlog()  # read first: another process may apply it at any moment
            rows = self._run("SELECT json FROM value WHERE scope = ? AND key = ?", scope, key)
        data: bytes | None = rows[0][0] if rows else None
        for statement, values in waiting:
            if statement in (_SET, _UNSET) and values[:2] == [scope, key]:
                data = values[2] if statement == _SET else None
            elif statement == _END and scope and values == [scope]:
                data = None
        return data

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
                with suppress(*UNAVAILABLE):  # a cache is not worth the backlog
                    self.sql(_SET, "", f"memo:{name}", msgspec.json.encode((BUILD, source, value)))
            known = self._memos[name] = (source, value)
        result: T = known[1]
        return result

    def fault(self, key: str, message: str | None) -> None:
        """Record that something is broken, or with None that it works again. Never raises."""
        earlier = self._unsaved.pop(key, None)
        try:
            known = self._saved_faults().get(key)
            if message == (known.message if known else None) and not key.startswith("once:"):
                return
            if message is None:
                self.write(_MEND, key)
            else:
                self.write(_BREAK, key, message, time.time())
        except UNAVAILABLE:
            if message is not None:
                self._unsaved[key] = Fault(key, message, time.time())
        if message is not None and (earlier is None or earlier.message != message):
            print(f"openclaw-memory: {message}", file=sys.stderr)

    def faults(self) -> list[Fault]:
        """What is broken now, newest first. Never raises."""
        try:
            saved = sorted(self._saved_faults().values(), key=lambda fault: -fault.at)
            saved = [each for each in saved if not each.key.startswith("once:") or each.at > time.time() - 86400]
        except UNAVAILABLE as error:
            saved = [Fault("state", f"The state database cannot be used: {error}", time.time())]
        return [*self._unsaved.values(), *saved]

    def _saved_faults(self) -> dict[str, Fault]:
        saved = {row[0]: Fault(*row) for row in self.sql("SELECT * FROM fault")}
        for statement, values in self._backlog():
            if statement == _BREAK:
                saved[values[0]] = Fault(*values)
            elif statement == _MEND:
                saved.pop(values[0], None)
        return saved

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
