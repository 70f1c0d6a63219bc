"""Which addresses the memory's files hold: a small index, brought up to date only when it fails to find one."""

import heapq
import os
import time

import msgspec

from ..addresses import address_texts
from ..files import MAX_FILE_BYTES
from ..workspace import Workspace
from .effects import small_text

_SCHEMA = """
CREATE TABLE IF NOT EXISTS guard_file (path TEXT PRIMARY KEY, stamp TEXT) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS guard_noted (address TEXT, path TEXT, PRIMARY KEY (address, path)) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS guard_noted_path ON guard_noted (path)
"""
_WATCHED_FILES = 48
_FULL_PASS_SECONDS = 10


class Notes:
    """Between full passes, a miss checks only the folders and the newest files."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._state = workspace, workspace.state
        self._folders: dict[str, str] = {}
        self._newest: dict[str, str] = {}
        self._due = 0.0

    def holding(self, addresses: set[str]) -> set[str]:
        """Those of the addresses that some file holds now."""
        self._state.schema(_SCHEMA)
        found = self._find(addresses)
        return found if found == addresses or not self._catch_up() else self._find(addresses)

    def refresh(self) -> None:
        from .. import sources

        workspace = self._workspace
        self._state.schema(_SCHEMA)
        # Files that hold keys are read too: only their addresses are kept.
        listing = sources.Listing(workspace, [each for each in sources.declared(workspace) if each.name != "core"], [])
        stamps = {file.path: _stamp_of(file.stat) for file in listing.files}
        stored = dict(self._state.sql("SELECT path, stamp FROM guard_file"))
        changed = [path for path in stamps.keys() | stored.keys() if stamps.get(path) != stored.get(path)]
        for start in range(0, len(changed), 200):
            self._index(changed[start : start + 200])
        newest = heapq.nlargest(_WATCHED_FILES, listing.files, key=lambda file: file.stat.st_mtime_ns)
        usual = [str(workspace.memory_file), str(workspace.learned_file)]
        self._newest = {path: stamps.get(path, "") for path in [*usual, *(file.path for file in newest)]}
        self._folders = {folder: _stamp(folder) for folder in [*listing.folders, str(workspace.settings_file)]}
        self._due = time.monotonic() + _FULL_PASS_SECONDS

    def _find(self, addresses: set[str]) -> set[str]:
        query = (
            "SELECT address, path, stamp FROM guard_noted JOIN guard_file USING (path) "
            "WHERE address IN (SELECT value FROM json_each(?))"
        )
        found: set[str] = set()
        for address, path, stamp in self._state.sql(query, msgspec.json.encode(addresses).decode()):
            if address not in found and (_stamp(path) == stamp or address in self._index([path])):
                found.add(address)
        return found

    def _catch_up(self) -> bool:
        """Return whether anything may have changed."""
        if time.monotonic() > self._due or any(_stamp(path) != stamp for path, stamp in self._folders.items()):
            self.refresh()
            return True
        changed = {path: now for path, stamp in self._newest.items() if (now := _stamp(path)) != stamp}
        if changed:
            self._index(list(changed))
            self._newest |= changed
        return bool(changed)

    def _index(self, paths: list[str]) -> set[str]:
        """Read files again, and return their addresses."""
        read = [(path, _stamp(path), address_texts(small_text(path, MAX_FILE_BYTES) or "")) for path in paths]
        with self._state.transaction():
            for path, stamp, found in read:
                self._state.sql("DELETE FROM guard_noted WHERE path = ?", path)
                if found:
                    listed = msgspec.json.encode(found).decode()
                    self._state.sql("INSERT INTO guard_noted SELECT value, ? FROM json_each(?)", path, listed)
                if stamp:
                    self._state.sql("REPLACE INTO guard_file VALUES (?, ?)", path, stamp)
                else:
                    self._state.sql("DELETE FROM guard_file WHERE path = ?", path)
        return set().union(*(found for _, _, found in read))


def _stamp(path: str) -> str:
    try:
        return _stamp_of(os.stat(path))
    except OSError:
        return ""


def _stamp_of(info: os.stat_result) -> str:
    return f"{info.st_mtime_ns} {info.st_size}"
