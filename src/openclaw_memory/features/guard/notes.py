"""Which addresses the memory's files hold: a small index, brought up to date only when it fails to find one."""

import threading
from contextlib import suppress

import msgspec

from openclaw_memory import core
from openclaw_memory.episodic import record
from openclaw_memory.errors import FAILURES, StateUnavailable
from openclaw_memory.system import background, changes
from openclaw_memory.system.database import Database
from openclaw_memory.system.files import MAX_FILE_BYTES
from openclaw_memory.workspace import Workspace

from .networks import given_by
from .shell.effects import small_text

_SCHEMA = """
CREATE TABLE IF NOT EXISTS file (key TEXT PRIMARY KEY, path TEXT, stamp TEXT) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS noted (address TEXT, key TEXT, PRIMARY KEY (address, key)) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS noted_key ON noted (key)
"""
_FILES_A_COMMIT = 200


class Notes:
    """Get it with `workspace.service(Notes)`. Its database is a cache: with none, the files are read."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self.cache = Database(workspace.private_dir, "addresses.db", 1, report_damage=lambda _message: None)
        self.cache.patience = workspace.state.patience
        self._scanner: core.scans.Scanner | None = None
        self._indexed: core.scans.Scan | None = None
        self._refreshing = threading.Lock()
        self._searching = threading.Lock()
        self._warming: threading.Thread | None = None
        self._closing = False

    def warm_up(self) -> None:
        """Bring the index up to date in the background, unless this process has done so or is doing it."""
        if self._indexed is None and not (self._warming and self._warming.is_alive()):
            self._warming = background.thread(self._refresh_quietly, name="addresses")
            self._warming.start()

    def _refresh_quietly(self) -> None:
        with suppress(*FAILURES):  # the next question reads the files itself, and reports what is wrong
            self.refresh()

    def holding(self, addresses: set[str]) -> set[str]:
        """Those of the addresses that some file holds now. It never waits for the index to be built."""
        held = self._find(addresses)
        if held == addresses:
            return held
        scan = self._scan()
        if scan is self._indexed:
            return held | self._find(addresses)  # the index may have been finished meanwhile
        unread = scan.since(self._keys_read()).new
        if len(unread) <= _FILES_A_COMMIT and not self._refreshing.locked():
            return held | self.refresh(addresses, scan)
        with self._searching:
            held |= _searched([scan.files[key] for key in unread], addresses - held)
        if self._workspace.long_lived:
            self._indexed = None
            self.warm_up()
        return held | self._find(addresses)

    def refresh(self, wanted: set[str] | None = None, scan: "core.scans.Scan | None" = None) -> set[str]:
        """Read the files that changed, and return those of the wanted addresses that the memory then holds."""
        wanted = wanted or set()
        with self._refreshing:
            scan = scan or self._scan()
            if scan is self._indexed:
                return self._find(wanted)
            new, gone = scan.since(self._keys_read())
            keys = sorted(new)
            held: set[str] = set()
            saved = self._save(scan, gone, {})
            for start in range(0, len(keys), _FILES_A_COMMIT):
                with self._searching:  # a call that waits for its verdict comes first
                    if self._closing:
                        return held
                read = {key: _addresses_in(scan.files[key]) for key in keys[start : start + _FILES_A_COMMIT]}
                held |= wanted & set().union(*read.values())
                saved = saved and self._save(scan, set(), read)
            self._indexed = scan if saved else None
        return held | self._find(wanted)

    def empty(self) -> None:
        with self._refreshing:
            self.cache.close()
            for path in self._workspace.state_dir.glob("addresses.db*"):
                path.unlink(missing_ok=True)
            self._indexed = None

    def close(self) -> None:
        self._closing = True
        if self._warming:
            self._warming.join()
        if self._scanner:
            self._scanner.close()
        self.cache.close()

    def _scan(self) -> "core.scans.Scan":
        """Files that hold keys are read too: only their addresses are kept."""
        self._scanner = self._scanner or core.scans.Scanner(self._workspace)
        sources = [source for source in core.sources.declared(self._workspace) if source.name != "core"]
        return self._scanner.scan(core.scans.Plan(sources, secret=[]))

    def _keys_read(self) -> set[str]:
        """The keys of the files that the index has read."""
        with suppress(StateUnavailable):
            self.cache.schema(_SCHEMA)
            return {row["key"] for row in self.cache.sql("SELECT key FROM file")}
        return set()

    def _find(self, addresses: set[str]) -> set[str]:
        query = (
            "SELECT address, path, stamp FROM noted JOIN file USING (key) "
            "WHERE address IN (SELECT value FROM json_each(?))"
        )
        held: set[str] = set()
        with suppress(StateUnavailable):
            self.cache.schema(_SCHEMA)
            for address, path, stamp in self.cache.sql(query, as_json(addresses)):
                if address not in held and str(changes.stamp_of(path)) == stamp:
                    held.add(address)
        return held

    def _save(self, scan: "core.scans.Scan", gone: set[str], read: dict[str, set[str]]) -> bool:
        """Return whether that worked."""
        try:
            with self.cache.transaction():
                for key in gone:
                    self.cache.sql("DELETE FROM noted WHERE key = ?", key)
                    self.cache.sql("DELETE FROM file WHERE key = ?", key)
                for key, addresses in read.items():
                    file = scan.files[key]
                    self.cache.sql("REPLACE INTO file VALUES (?, ?, ?)", key, file.path, str(changes.stamp(file.stat)))
                    if addresses:
                        self.cache.sql("REPLACE INTO noted SELECT value, ? FROM json_each(?)", key, as_json(addresses))
        except StateUnavailable:
            return False
        return True


def _searched(files: "list[core.sources.File]", addresses: set[str]) -> set[str]:
    """Looking for a few addresses is many times quicker than listing all. An IPv6 one is known by its first group."""
    held: set[str] = set()
    starts = {address.partition(":")[0].removesuffix(".1").encode() for address in addresses}
    for file in files:
        with suppress(OSError), open(file.path, "rb", buffering=0) as source:
            data = source.read(min(file.stat.st_size, MAX_FILE_BYTES)).lower()
            if any(start in data for start in starts):
                held |= addresses & _addresses_in(file)
        if held == addresses:
            break
    return held


def _addresses_in(file: "core.sources.File") -> set[str]:
    if file.source.name == record.settings.SOURCE:  # what the agent said there is no source
        messages = record.store.read(file.path).messages
        return given_by("\n".join(message.text for message in messages if message.role == "user"))
    return given_by(small_text(file.path, MAX_FILE_BYTES) or "")


def as_json(value: object) -> str:
    return msgspec.json.encode(value).decode()
