"""A backup's one SQLite file. It holds each file, and each slice of a table, once."""

import os
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Literal, NamedTuple

from openclaw_memory.errors import Problem
from openclaw_memory.language import tr
from openclaw_memory.system.database import Database

FILE = "backup.db"
EARLIER_DAYS = 30
EARLIER_BYTES = 20 * 2**20
_SECONDS_IN_A_DAY = 86400

Kind = Literal["current", "lost", "earlier"]
"""`current`: as the workspace has it. `lost`: as it was before an accident. `earlier`: as it was before an edit."""

_SCHEMA = """
CREATE TABLE IF NOT EXISTS copy (kind TEXT, folder TEXT, path TEXT, at REAL, stamp TEXT, size INTEGER, data BLOB);
CREATE INDEX IF NOT EXISTS copy_by_place ON copy (kind, folder, path, at, stamp, size);
CREATE TABLE IF NOT EXISTS folder (path TEXT PRIMARY KEY, stamp TEXT) WITHOUT ROWID
"""
_COLUMNS = "rowid, path, at, stamp, size"


class Copy(NamedTuple):
    id: int
    path: str
    """From the workspace. A slice of a table is `.openclaw-memory/DATABASE/TABLE.N`."""
    at: float
    """When it was copied; for one that is not current, when it stopped being so."""
    stamp: str
    size: int
    """Compressed."""


class Archive(Database):
    def __init__(self, folder: Path, report_damage: Callable[[str], None]) -> None:
        super().__init__(lambda: folder, FILE, 1, report_damage)
        os.close(os.open(folder / FILE, os.O_CREAT | os.O_RDONLY, 0o600))
        self.folder = folder
        self.schema(_SCHEMA)

    def copies(self, kind: Kind, folder: str | None = None) -> list[Copy]:
        """The oldest first."""
        query = f"SELECT {_COLUMNS} FROM copy WHERE kind = ?"
        rows = self.sql(query, kind) if folder is None else self.sql(f"{query} AND folder = ?", kind, folder)
        return sorted((Copy(*row) for row in rows), key=lambda copy: (copy.at, copy.path))

    def read(self, copy: Copy) -> bytes:
        try:
            return zlib.decompress(self.sql("SELECT data FROM copy WHERE rowid = ?", copy.id)[0][0])
        except (zlib.error, IndexError):
            raise Problem(
                tr("The copy of {path} in {folder} is damaged.", path=copy.path, folder=self.folder)
            ) from None

    def add(self, kind: Kind, path: str, at: float, stamp: str, data: bytes) -> None:
        packed = zlib.compress(data)
        values = (kind, os.path.dirname(path), path, at, stamp, len(packed), packed)
        self.sql("INSERT INTO copy VALUES (?, ?, ?, ?, ?, ?, ?)", *values)

    def restamp(self, copy: Copy, stamp: str) -> None:
        if stamp != copy.stamp:
            self.sql("UPDATE copy SET stamp = ? WHERE rowid = ?", stamp, copy.id)

    def set_kind(self, copy: Copy, kind: Kind, at: float) -> None:
        self.sql("UPDATE copy SET kind = ?, at = ? WHERE rowid = ?", kind, at, copy.id)

    def remove(self, copy: Copy) -> None:
        self.sql("DELETE FROM copy WHERE rowid = ?", copy.id)

    def stamps(self) -> dict[str, str]:
        """What each folder and database looked like when it was last copied."""
        return dict(map(tuple, self.sql("SELECT * FROM folder")))

    def stamp(self, folder: str, stamp: str | None) -> None:
        if stamp is None:
            self.sql("DELETE FROM folder WHERE path = ?", folder)
        else:
            self.sql("REPLACE INTO folder VALUES (?, ?)", folder, stamp)

    def trim(self, now: float) -> None:
        """Only earlier versions ever make room, the oldest first."""
        room = EARLIER_BYTES
        for copy in reversed(self.copies("earlier")):
            room -= copy.size
            is_too_old = copy.at < now - EARLIER_DAYS * _SECONDS_IN_A_DAY
            if room < 0 or is_too_old:
                self.remove(copy)

    def wipe_traces(self) -> None:
        """Deleted rows are overwritten, but they live on in the write-ahead log and in a damaged file."""
        self.sql("PRAGMA wal_checkpoint(TRUNCATE)")
        for path in self.folder.glob("*.damaged-*"):
            path.unlink()
