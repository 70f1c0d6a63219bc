"""Taking a backup: copying what has changed, and setting apart what the workspace has lost."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from typing import NamedTuple

from openclaw_memory.core import approval
from openclaw_memory.errors import Problem
from openclaw_memory.language import tr
from openclaw_memory.system import database, files
from openclaw_memory.workspace import SETTINGS_FILE, Workspace

from . import contents, merging, place, settings, tables
from .archive import FILE, Archive, Copy
from .contents import APPROVED, FACTS, LOG, RECORD, STATE

_SECONDS_BETWEEN_ACCIDENTS = 0.001


class _Change(NamedTuple):
    """A file that has changed since it was copied."""

    path: str
    copy: Copy
    old: bytes
    new: bytes | None
    """None if the file is gone."""


@contextmanager
def opened(workspace: Workspace, folder: Path) -> Iterator[Archive]:
    """A backup, for one user of it at a time."""

    def report_damage(_message: str) -> None:
        message = tr("The backup in {folder} was damaged, and a new one was started.", folder=folder)
        workspace.state.fault("once:backup", message)

    place.create(folder)
    with files.lock(folder / "lock"), closing(Archive(folder, report_damage)) as archive:
        yield archive


def take(workspace: Workspace, *, erasure: bool = False, always: bool = False) -> None:
    """Bring the backup up to date.

    With `always` or `erasure`, one that exists is updated even if backups are now switched off.
    An `erasure` also drops all earlier versions, which may hold the erased text.
    """
    if place.is_a_copy(workspace):
        return
    folder = place.own(workspace)
    exists = (folder / FILE).exists()
    if erasure or always:
        is_due = exists
    else:
        is_due = settings.of(workspace).enabled and (exists or workspace.state_dir.exists())
    if not is_due:
        return
    with opened(workspace, folder) as archive:
        with archive.transaction():
            _Run(workspace, archive, erasure).run()
        if erasure:
            archive.wipe_traces()
        _describe(workspace, archive)


def _describe(workspace: Workspace, archive: Archive) -> None:
    lost = archive.copies("lost")
    known = place.About(
        workspace=str(workspace.root),
        mark=archive.get("mark", str) or "",
        at=archive.get("at", float) or 0,
        lost_at=lost[-1].at if lost else None,
        lost_state=any(copy.path.startswith(STATE) for copy in lost),
        language=place.language_of(workspace),
    )
    place.describe(archive.folder, known)
    place.say_if_lost(workspace)


def fill_database(workspace: Workspace, name: str, connection: sqlite3.Connection) -> bool:
    """Put the copied rows into a database that has just been started, and return whether there were any.

    Only while the rest of the state is the one that was copied: a whole new state waits for `backup restore`.
    """
    folder = place.own(workspace)
    known = place.about(folder)
    if known is None or known.mark != place.mark_in(workspace.root):
        return False
    with closing(Archive(folder, lambda _message: None)) as archive:
        slices = [archive.read(copy) for copy in archive.copies("current", tables.folder(name))]
    tables.fill(connection, slices)
    return bool(slices)


def _is_ruined(path: str, data: bytes) -> bool:
    if path.startswith(FACTS) and not contents.is_text(data):
        return True
    if path.startswith(STATE) and path.endswith(".json"):
        return not contents.is_json(data)
    return path.startswith(STATE) and contents.is_damaged(data)


class _Run:
    """One pass over the workspace, inside one transaction of the archive."""

    def __init__(self, workspace: Workspace, archive: Archive, erasure: bool) -> None:
        self.workspace = workspace
        self.archive = archive
        self.erasure = erasure
        self.now = workspace.clock()
        last_copied = archive.get("at", float) or self.now
        after_accidents = [copy.at + _SECONDS_BETWEEN_ACCIDENTS for copy in archive.copies("lost")]
        self.last_whole = max([last_copied, *after_accidents])
        """What is lost now is filed under this moment, which no earlier accident has."""
        self.stamps = archive.stamps()
        self.mark = archive.get("mark", str)
        self.wiped = self.mark not in (None, place.mark_in(workspace.root))
        """The state folder is not the one that was copied."""
        self.changed = False
        self.added: set[str] = set()

    def run(self) -> None:
        approval.earlier(self.workspace)  # mends the approved copy, if its versions can
        lost_rows = self._mark()
        changes = [change for change in self._changed_files() if not self._mended(change)]
        accident = self.wiped or any(map(self._is_accident, changes))
        for change in changes:
            self._set_aside(change, accident)
        for name in tables.NAMES:
            self._copy_rows(name, lost=self.wiped or (lost_rows and name == "state.db"))
        for copy in self.archive.copies("lost"):
            if contents.is_expired(self.workspace, copy.path) or self._is_back(copy):
                self.archive.remove(copy)
        if self.erasure:
            for copy in self.archive.copies("earlier"):
                self.archive.remove(copy)
        self.archive.trim(self.now)
        if self.changed:
            self.archive.set("at", self.now)

    def _mark(self) -> bool:
        """Mark the state as the one that is copied. Return whether `state.db` alone was a new one."""
        workspace = self.workspace
        lost_rows = self.mark not in (None, workspace.database.get(place.MARK, str))
        mark = os.urandom(8).hex() if self.mark is None or self.wiped else self.mark
        if mark != self.mark or lost_rows:
            files.write_text(workspace.private_dir() / place.MARK, f"{mark}\n")
            workspace.database.set(place.MARK, mark)
            self.archive.set("mark", mark)
        return lost_rows

    def _changed_files(self) -> Iterator[_Change]:
        """Copy what is new or differs, and give each file that has changed or is gone."""
        folders = contents.scan(self.workspace)
        databases = set(map(tables.folder, tables.NAMES))
        for path in sorted((folders.keys() | self.stamps.keys()) - databases):
            folder = folders.get(path)
            if folder and folder.stamp and folder.stamp == self.stamps.get(path):
                continue
            yield from self._changed_in(path, folder.files if folder else {})
            self.archive.stamp(path, folder.stamp if folder else None)

    def _changed_in(self, folder: str, present: dict[str, contents.Stamp]) -> Iterator[_Change]:
        archive = self.archive
        copies = {copy.path: copy for copy in archive.copies("current", folder)}
        stamps = {os.path.join(folder, name): stamp for name, stamp in present.items()}
        for path in sorted(stamps.keys() | copies.keys()):
            copy = copies.get(path)
            stamp = contents.stored_stamp(stamps[path]) if path in stamps else ""
            if copy and stamp and stamp == copy.stamp:
                continue
            old = archive.read(copy) if copy else None
            new = contents.read(self.workspace, path) if path in stamps else None
            if copy and old == new:
                archive.restamp(copy, stamp)
                continue
            if new is not None and not _is_ruined(path, new):
                archive.add("current", path, self.now, stamp, new)
                self.added.add(path)
                self.changed = True
            if copy and old is not None:
                yield _Change(path, copy, old, new)

    def _is_back(self, lost: Copy) -> bool:
        """Whether a lost file has returned by itself, as when a folder was moved away for a while."""
        now = contents.read(self.workspace, lost.path) if lost.path in self.added else None
        return now is not None and now.startswith(self.archive.read(lost))

    def _mended(self, change: _Change) -> bool:
        """Nobody edits the state, so a ruined file of it is put back at once."""
        path, _, old, new = change
        if new is None or self.wiped or not _is_ruined(path, new):
            return False
        is_meant = new == contents.read(self.workspace, "CORE.md") if path == APPROVED else self.erasure
        if is_meant and path.endswith(".md") and not path.startswith(RECORD):
            return False  # a blank CORE.md was approved, or a version's every line is forgotten
        files.write_bytes(self.workspace.root / path, old)
        message = tr("{path} was damaged, and was mended from the backup.", path=path)
        self.workspace.state.fault("once:mended", message)
        return True

    def _is_accident(self, change: _Change) -> bool:
        """Whether it is a change that neither we nor a person at work ever make."""
        path, _, old, new = change
        if contents.is_damaged(old) or contents.is_expired(self.workspace, path):
            return False
        if path == "MEMORY.md":
            return merging.is_emptied(old, new)
        if new is None:
            return path.startswith((LOG, RECORD)) or path in (APPROVED, SETTINGS_FILE)
        return path.startswith(LOG) and merging.is_replaced(path, old, new)

    def _set_aside(self, change: _Change, accident: bool) -> None:
        """Decide what becomes of the old copy: it is dropped, or kept as lost or as an earlier version."""
        path, copy, old, new = change
        self.changed = True
        is_state = path.startswith(STATE)
        rewritten_by_us = is_state and self.erasure and not self.wiped and new is not None
        has_only_grown = new and new.startswith(old)
        if contents.is_damaged(old) or rewritten_by_us or has_only_grown:
            self.archive.remove(copy)
        elif accident and (new is None or merging.is_replaced(path, old, new)):
            self.archive.set_kind(copy, "lost", self.last_whole)
        elif is_state or merging.was_erased(old, new or b""):
            self.archive.remove(copy)
        else:
            self.archive.set_kind(copy, "earlier", self.now)

    def _copy_rows(self, name: str, *, lost: bool) -> None:
        """`lost` says that the database is a new one, so the rows that were copied before are kept as lost."""
        archive = self.archive
        folder = tables.folder(name)
        stamp = tables.stamp(self.workspace, name)
        if stamp and stamp == self.stamps.get(folder) and not lost:
            return
        slices = self._dump(name)
        for copy in archive.copies("current", folder):
            if lost:
                archive.set_kind(copy, "lost", self.last_whole)
            elif archive.read(copy) == slices.get(copy.path):
                del slices[copy.path]
            else:
                archive.remove(copy)
        for path, data in slices.items():
            archive.add("current", path, self.now, "", data)
        archive.stamp(folder, stamp)
        if slices:
            self.changed = True

    def _dump(self, name: str) -> dict[str, bytes]:
        """Reading every row may be what finds the damage."""
        store = tables.store(self.workspace, name)
        store.sql("SELECT 1")
        dump = partial(tables.dump, self.workspace, name)
        try:
            return dump()
        except sqlite3.Error as error:
            if not database.is_damage(error):
                raise Problem(tr("{name} could not be copied: {error}.", name=name, error=error)) from None
        store.set_aside()
        return dump()
