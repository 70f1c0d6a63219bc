"""An SQLite file of ours: its connection, its version, its values, and what happens when it is damaged."""

import os
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from openclaw_memory.errors import StateUnavailable, describe
from openclaw_memory.language import tr, tr_later

from . import changes, files

T = TypeVar("T")

Upgrade = Callable[[sqlite3.Connection, Path, int], None]
"""Given a connection, the private folder and the version found (0 for a new file), moves older data into place."""

_VALUES = "CREATE TABLE IF NOT EXISTS value (scope TEXT, key TEXT, json BLOB, PRIMARY KEY (scope, key)) WITHOUT ROWID"
_DAMAGE = ("SQLITE_NOTADB", "SQLITE_CORRUPT")
_OUR_MISTAKE = ("", "SQLITE_ERROR", "SQLITE_CONSTRAINT", "SQLITE_MISMATCH", "SQLITE_RANGE")
_COMMON_ERRORS = {
    "SQLITE_BUSY": tr_later("database is locked"),
    "SQLITE_READONLY": tr_later("attempt to write a readonly database"),
    "SQLITE_CANTOPEN": tr_later("unable to open database file"),
    "SQLITE_FULL": tr_later("database or disk is full"),
    "SQLITE_IOERR": tr_later("disk I/O error"),
}
_FILE_SUFFIXES = ("", "-wal", "-shm")
"""A database and the two files that SQLite keeps beside it."""
_SECONDS_WITHOUT_WAITING = 1


class Store:
    """One connection, shared by threads, on which each statement commits by itself. It raises `StateUnavailable`."""

    def __init__(
        self,
        folder: Callable[[], Path],
        name: str,
        version: int,
        report_damage: Callable[[str], None],
        upgrade: Upgrade | None = None,
    ) -> None:
        self.patience = 10.0
        """Seconds to wait for another process's write. The hook doors lower it before first use."""
        self.refill: Callable[[str, sqlite3.Connection], bool] = lambda _name, _db: False
        """Given the name of a new, empty database and its connection, puts back what a backup has of it."""
        self._folder = folder
        self._name = name
        self._version = version
        self._report_damage = report_damage
        self._upgrade = upgrade
        self._lock = threading.RLock()
        self._db: sqlite3.Connection | None = None
        self._path = ""
        self._inode = 0
        self._refilled = False
        self._gave_up_at = 0.0
        """When a wait for another writer ran out. For a moment after that, statements fail without waiting."""
        self._schemas = [_VALUES]

    def schema(self, statements: str) -> None:
        """Declare a feature's tables: `CREATE ... IF NOT EXISTS` statements, separated by semicolons."""
        with self._lock:
            if statements not in self._schemas:
                for statement in filter(str.strip, statements.split(";")):
                    self.sql(statement)
                self._schemas.append(statements)

    def sql(self, statement: str, *values: object) -> list[Any]:
        """Run one statement and return its rows, which index by position and by column name."""
        with self._lock:
            try:
                return self._run(statement, values)
            except (sqlite3.Error, OSError) as error:
                if isinstance(error, sqlite3.Error) and _error_name(error) in _OUR_MISTAKE:
                    raise
                message = tr(
                    "The state database {name} cannot be used: {cause}. Check the free space and the permissions.",
                    name=self._name,
                    cause=self._cause_of(error),
                )
                raise StateUnavailable(message) from error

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
            self.sql("DELETE FROM value WHERE scope = ? AND key = ?", scope, key)
        else:
            self.sql("REPLACE INTO value VALUES (?, ?, ?)", scope, key, data)

    def close(self) -> None:
        with self._lock:
            if self._db is not None:
                self._db.close()
                self._db = None

    def _cause_of(self, error: sqlite3.Error | OSError) -> str:
        if self._path and _is_full(self._path):
            return tr("the disk is full")
        if isinstance(error, OSError):
            return describe(error)
        common = _COMMON_ERRORS.get(_error_name(error))
        return tr(common) if common else str(error)

    def _stored(self, scope: str, key: str) -> bytes | None:
        rows = self.sql("SELECT json FROM value WHERE scope = ? AND key = ?", scope, key)
        return rows[0][0] if rows else None

    def _run(self, statement: str, values: tuple[object, ...]) -> list[Any]:
        try:
            return self._connection().execute(statement, values).fetchall()
        except sqlite3.DatabaseError as error:
            if _error_name(error) == "SQLITE_BUSY" and self._db is not None and not self._gave_up_at:
                self._gave_up_at = time.monotonic()  # a hook waits once for a stuck writer, not at every write
                self._db.execute("PRAGMA busy_timeout = 0")
            if _error_name(error) not in _DAMAGE:
                raise
            interrupted = self._db is not None and self._db.in_transaction
            self.set_aside()
            if interrupted:
                raise
            return self._connection().execute(statement, values).fetchall()

    def _connection(self) -> sqlite3.Connection:
        if self._db is not None:
            if self._gave_up_at and time.monotonic() - self._gave_up_at > _SECONDS_WITHOUT_WAITING:
                self._gave_up_at = 0
                self._db.execute(f"PRAGMA busy_timeout = {self.patience * 1000:.0f}")
            with suppress(FileNotFoundError):  # another process may have set the file aside
                if self._db.in_transaction or os.stat(self._path).st_ino == self._inode:
                    return self._db
            self.close()
        path = self._folder() / self._name
        self._path = str(path)
        _clear_away_if_emptied(path)
        db = sqlite3.connect(path, timeout=self.patience, isolation_level=None, check_same_thread=False)
        try:
            self._prepare(db, path)
        except BaseException:
            db.close()
            raise
        self._db = db
        self._inode = os.stat(path).st_ino
        return db

    def _prepare(self, db: sqlite3.Connection, path: Path) -> None:
        db.row_factory = sqlite3.Row
        version = version_of(db)
        if version > self._version:
            message = tr(
                "{path} has format {version}, from a newer openclaw-memory; upgrade the package.",
                path=path,
                version=version,
            )
            raise StateUnavailable(message)
        if version < self._version:
            with files.lock(path.with_suffix(".lock")):  # switching to WAL does not wait for a rival
                version = version_of(db)  # the rival may have upgraded it
                if version < self._version and self._upgrade:
                    self._upgrade(db, path.parent, version)
                if version == 0:
                    self._refilled = self.refill(self._name, db)
                tables = ";".join(self._schemas)
                db.executescript(f"PRAGMA journal_mode = WAL; {tables}; PRAGMA user_version = {self._version}")
        db.executescript("PRAGMA synchronous = NORMAL; PRAGMA secure_delete = ON")

    def set_aside(self) -> None:
        """Start anew, because the file is damaged."""
        self.close()
        path = self._folder() / self._name
        kept = path.with_name(f"{path.stem}.damaged-{time.time_ns()}.db")
        for suffix in _FILE_SUFFIXES:
            with suppress(FileNotFoundError):
                os.rename(f"{path}{suffix}", f"{kept}{suffix}")
        self._refilled = False
        self._connection()
        if self._refilled:
            message = tr(
                "The state database was damaged and was mended from the backup; the old one is {path}.", path=kept
            )
        else:
            message = tr("The state database was damaged and a new one was started; the old one is {path}.", path=kept)
        self._report_damage(message)


class Database(Store):
    """A store whose writes can commit together. A transaction may be long, so hooks write elsewhere."""

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """All or nothing, with the write lock held from the start. A nested one joins the outer."""
        with self._lock:
            if self._db is not None and self._db.in_transaction:
                yield
                return
            self.sql("BEGIN IMMEDIATE")
            try:
                yield
                self.sql("COMMIT")
            finally:
                if self._db is not None:
                    self._db.rollback()


def version_of(db: sqlite3.Connection) -> int:
    return int(db.execute("PRAGMA user_version").fetchone()[0])


def is_damage(error: sqlite3.Error) -> bool:
    return _error_name(error) in _DAMAGE


def _clear_away_if_emptied(path: Path) -> None:
    """A process that still has the old file open would keep a new database in that same file locked."""

    def is_emptied() -> bool:
        info = changes.stat(path)
        return (info is None or not info.st_size) and os.path.exists(f"{path}-shm")

    if not is_emptied():
        return
    with files.lock(path.with_suffix(".lock")):
        if is_emptied():  # still, now that we hold the lock
            for suffix in _FILE_SUFFIXES:
                Path(f"{path}{suffix}").unlink(missing_ok=True)


def _is_full(path: str) -> bool:
    """SQLite calls it an I/O error when it has no room for its log."""
    with suppress(OSError):
        return os.statvfs(os.path.dirname(path)).f_bavail == 0
    return False


def _error_name(error: sqlite3.Error) -> str:
    """SQLite's name for an error, without its detail: SQLITE_BUSY for SQLITE_BUSY_SNAPSHOT."""
    return "_".join(getattr(error, "sqlite_errorname", "").split("_")[:2])
