"""Opening what release 0.1.0 stored: one `state.db`, and a backlog of writes that had found it locked.

Both of today's databases start as that one, with the backlog applied, and each then drops what is the other's.
"""

import sqlite3
from contextlib import closing, suppress
from pathlib import Path

import msgspec

from . import database

_HOOKS_TABLES = {"fault", "changed_file", "learn_queue", "guard_seen", "guard_invented", "guard_block"}
_CACHES = {"guard_file", "guard_noted"}
_VALUES_BESIDE_TABLES = """scope = '' AND (key IN ('learn:active', 'learn:archived', 'learn:shared')
    OR key GLOB 'wiki:*' OR key GLOB 'health:work package:*')"""
_STALE_VALUES = "key GLOB 'memo:*' OR key IN ('health:leaks', 'recall task')"


def fill_hooks(new: sqlite3.Connection, folder: Path) -> None:
    """Fill a new `hooks.db`. This only reads `state.db`, so it does not wait for a writer."""
    with closing(sqlite3.connect(":memory:", isolation_level=None)) as copy:
        try:
            with closing(sqlite3.connect(folder / "state.db", timeout=1)) as old:
                if database.version_of(old) != 1:
                    return
                old.backup(copy)
        except sqlite3.DatabaseError as error:
            if database.is_damage(error):
                return  # it is set aside and reported when it is next opened
            raise
        _apply_backlog(copy, folder)
        _drop(copy, _tables(copy) - _HOOKS_TABLES)
        copy.execute(f"DELETE FROM value WHERE ({_VALUES_BESIDE_TABLES}) OR {_STALE_VALUES}")
        copy.execute("VACUUM")
        copy.backup(new)


def trim_state(db: sqlite3.Connection, folder: Path) -> None:
    """Take what `hooks.db` now holds out of `state.db`."""
    db.executescript("PRAGMA secure_delete = ON; BEGIN IMMEDIATE")
    with db:
        _apply_backlog(db, folder)
        _drop(db, _tables(db) & (_HOOKS_TABLES | _CACHES))
        db.execute(f"DELETE FROM value WHERE NOT ({_VALUES_BESIDE_TABLES})")
        db.execute("PRAGMA user_version = 2")
    (folder / "backlog-v1").unlink(missing_ok=True)


def _apply_backlog(db: sqlite3.Connection, folder: Path) -> None:
    """Each line is a statement and its values, as hexadecimal MessagePack. A damaged line costs only itself."""
    path = folder / "backlog-v1"
    if not path.exists():
        return
    for line in path.read_bytes().split():
        with suppress(ValueError, msgspec.MsgspecError, sqlite3.OperationalError):
            statement, values = msgspec.msgpack.decode(bytes.fromhex(line.decode()))
            db.execute(statement, values)


def _tables(db: sqlite3.Connection) -> set[str]:
    query = "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT IN ('value', 'sqlite_sequence')"
    return {row[0] for row in db.execute(query)}


def _drop(db: sqlite3.Connection, tables: set[str]) -> None:
    for table in tables:
        db.execute(f'DROP TABLE "{table}"')
