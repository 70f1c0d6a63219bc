"""Which addresses the memory's files hold: a small index, brought up to date only when it fails to find one."""

import heapq
import os
import time

import msgspec

from openclaw_memory.system.files import MAX_FILE_BYTES
from openclaw_memory.text.addresses import address_texts
from openclaw_memory.workspace import Workspace

from .shell.effects import small_text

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
        self._folders: dict[str, tuple[str, int]] = {}
        """Each folder's stamp, and a digest of the names in it that may be notes or lead to them."""
        self._newest: dict[str, str] = {}
        self._settings = ""
        self._due = 0.0
        self._asked = False

    def needs_building(self) -> bool:
        """True at most once, when no file was ever read."""
        if self._asked:
            return False
        self._asked = True
        self._state.schema(_SCHEMA)
        return not self._state.sql("SELECT 1 FROM guard_file LIMIT 1")

    def holding(self, addresses: set[str]) -> set[str]:
        """Those of the addresses that some file holds now."""
        self._state.schema(_SCHEMA)
        found = self._find(addresses)
        return found if found == addresses or not self._catch_up() else self._find(addresses)

    def refresh(self) -> None:
        from openclaw_memory.core import sources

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
        self._folders = {folder: (_stamp(folder), _names(folder)) for folder in listing.folders}
        self._settings = _stamp(str(workspace.settings_file))
        self._due = time.monotonic() + _FULL_PASS_SECONDS

    def _find(self, addresses: set[str]) -> set[str]:
        query = (
            "SELECT address, path, stamp FROM guard_noted JOIN guard_file USING (path) "
            "WHERE address IN (SELECT value FROM json_each(?))"
        )
        found: set[str] = set()
        for address, path, stamp in self._state.sql(query, as_json(addresses)):
            if address not in found and (_stamp(path) == stamp or address in self._index([path])):
                found.add(address)
        return found

    def _catch_up(self) -> bool:
        """Return whether anything may have changed."""
        resettled = _stamp(str(self._workspace.settings_file)) != self._settings
        if time.monotonic() > self._due or resettled or any(map(self._has_other_notes, self._folders)):
            self.refresh()
            return True
        changed = {path: now for path, stamp in self._newest.items() if (now := _stamp(path)) != stamp}
        if changed:
            self._index(list(changed))
            self._newest |= changed
        return bool(changed)

    def _has_other_notes(self, folder: str) -> bool:
        """A folder's date also moves with every temporary file, which is no reason for a full pass."""
        stamp, names = self._folders.get(folder, ("", 0))
        if (now := _stamp(folder)) == stamp:
            return False
        self._folders[folder] = now, names
        return _names(folder) != names

    def _index(self, paths: list[str]) -> set[str]:
        """Read files again, and return their addresses."""
        read = [(path, _stamp(path), address_texts(small_text(path, MAX_FILE_BYTES) or "")) for path in paths]
        with self._state.transaction():
            for table in ("guard_noted", "guard_file"):
                self._state.sql(f"DELETE FROM {table} WHERE path IN (SELECT value FROM json_each(?))", as_json(paths))
            stamps = as_json({path: stamp for path, stamp, _ in read if stamp})
            self._state.sql("INSERT INTO guard_file SELECT key, value FROM json_each(?)", stamps)
            query = "INSERT INTO guard_noted SELECT a.value, p.key FROM json_each(?) AS p, json_each(p.value) AS a"
            self._state.sql(query, as_json({path: found for path, _, found in read}))
        return set().union(*(found for _, _, found in read))


def as_json(value: object) -> str:
    return msgspec.json.encode(value).decode()


def _names(folder: str) -> int:
    """With the inode, so that a note which an editor saves by renaming counts as new."""
    try:
        with os.scandir(folder) as entries:
            kept = (each for each in entries if each.name.lower().endswith((".md", ".markdown")) or each.is_dir())
            return sum(hash((each.name, each.inode())) for each in kept)
    except OSError:
        return 0


def _stamp(path: str) -> str:
    try:
        return _stamp_of(os.stat(path))
    except OSError:
        return ""


def _stamp_of(info: os.stat_result) -> str:
    return f"{info.st_mtime_ns} {info.st_size}"
