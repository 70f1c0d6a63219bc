"""The databases are copied by their rows, in slices, so that one new row does not copy a whole file again."""

import sqlite3
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import closing
from typing import Any

import msgspec
from msgspec import Struct

from openclaw_memory.system import changes
from openclaw_memory.system.database import Store
from openclaw_memory.workspace import STATE_DIR, Workspace

NAMES = ("state.db", "hooks.db")
_SLICES = 16
_TABLES_NOT_COPIED = ("wiki_mirror", "fault", "changed_file", "sqlite_sequence")
_VALUES_NOT_COPIED = ("memo:*", "seen:*", "job:*", "speaker:*", "rights:*", "injected", "wiki:pulled", "wiki:sights")
"""Caches, and what is true only of the moment: an old verdict on who is trusted must never come back."""


class Slice(Struct):
    table: str
    definition: str
    columns: list[str]
    rows: list[list[Any]]

    def named(self) -> list[dict[str, Any]]:
        return [dict(zip(self.columns, row, strict=True)) for row in self.rows]


def folder(name: str) -> str:
    return f"{STATE_DIR}/{name}"


def database_of(path: str) -> str | None:
    """The database that a copy's path is a slice of."""
    return next((name for name in NAMES if path.startswith(f"{folder(name)}/")), None)


def databases_among(paths: Iterable[str]) -> list[str]:
    return sorted(set(filter(None, map(database_of, paths))))


def store(workspace: Workspace, name: str) -> Store:
    return workspace.database if name == "state.db" else workspace.state


def stamp(workspace: Workspace, name: str) -> str:
    """Empty while it cannot be trusted to change with the rows."""
    main = changes.stat(workspace.state_dir / name)
    log = changes.stat(workspace.state_dir / f"{name}-wal")
    written = [info for info in (main, log) if info and info.st_size]
    return str(list(map(changes.stamp, written))) if all(map(changes.is_settled, written)) else ""


def dump(workspace: Workspace, name: str) -> dict[str, bytes]:
    """Each slice by its path, all as of one moment. Raises `sqlite3.Error`."""
    slices = {}
    with closing(sqlite3.connect(workspace.state_dir / name, isolation_level=None)) as db:
        db.execute("BEGIN")
        for table, definition in db.execute("SELECT name, sql FROM sqlite_master WHERE type = 'table'").fetchall():
            if table in _TABLES_NOT_COPIED:
                continue
            if table == "value":
                lasting = " AND ".join(["scope = ''", *("key NOT GLOB ?" for _ in _VALUES_NOT_COPIED)])
                cursor = db.execute(f"SELECT * FROM value WHERE {lasting}", _VALUES_NOT_COPIED)
            else:
                cursor = db.execute(f"SELECT * FROM {_quoted(table)}")
            columns = [column[0] for column in cursor.description]
            for number, rows in _sliced(cursor, ordered="PRIMARY KEY" not in definition).items():
                part = Slice(table, definition, columns, rows)
                slices[f"{folder(name)}/{table}.{number}"] = msgspec.msgpack.encode(part)
    return slices


def _sliced(rows: Iterable[Any], ordered: bool) -> dict[int, list[Any]]:
    """Rows that have no key keep their order, and the others go by their first column."""
    slices = defaultdict(list)
    for row in rows:
        number = 0 if ordered else zlib.crc32(repr(row[0]).encode()) % _SLICES
        slices[number].append(row)
    return slices


def joined(slices: Iterable[bytes]) -> list[Slice]:
    """One for each table."""
    tables: dict[str, Slice] = {}
    for data in slices:
        part = msgspec.msgpack.decode(data, type=Slice)
        if part.table in tables:
            tables[part.table].rows += part.rows
        else:
            tables[part.table] = part
    return list(tables.values())


def insert(run: Callable[..., list[Any]], part: Slice) -> None:
    """Add the rows that are not there. `run` takes a statement and its values."""
    table = _quoted(part.table)
    run(part.definition.replace("CREATE TABLE ", "CREATE TABLE IF NOT EXISTS ", 1))
    columns = ", ".join(map(_quoted, part.columns))
    statement = f"INSERT OR IGNORE INTO {table} ({columns}) VALUES ({', '.join('?' * len(part.columns))})"
    present = {tuple(row) for row in run(f"SELECT {columns} FROM {table}")}
    for row in part.rows:
        if tuple(row) not in present:
            run(statement, *row)


def fill(db: sqlite3.Connection, slices: Iterable[bytes]) -> None:
    """Put slices into a new database, all or none."""

    def run(statement: str, *values: object) -> list[Any]:
        return db.execute(statement, values).fetchall()

    db.execute("BEGIN")
    with db:
        for part in joined(slices):
            insert(run, part)


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'
