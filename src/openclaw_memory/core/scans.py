"""Which of a workspace's files have changed.

Each version of a file has a key. Whoever keeps something per file stores those keys as its cursor, and asks
`Scan.since` what to read again and what to drop.
"""

import os
import threading
import time
from collections.abc import Set
from itertools import filterfalse
from pathlib import Path
from typing import NamedTuple

from openclaw_memory.hookspecs.search import Source
from openclaw_memory.system import changes
from openclaw_memory.system.watch import WATCHER
from openclaw_memory.workspace import Workspace

from .sources import File, Listing

MANY_FILES = 100  # with folders; fewer are quicker to look at than to watch
_TRUST_WATCHER = 60.0  # seconds; network drives send no events
_MOST_TOUCHED = 1000


class Plan(NamedTuple):
    sources: list[Source]
    secret: list[str]
    exclude: tuple[str, ...] = ()


class Changes(NamedTuple):
    new: set[str]
    """The keys of the files that were added or edited."""
    gone: set[str]
    """The keys of the versions that are no more."""


class Scan:
    """The files at one moment, by the keys of their versions."""

    def __init__(self, plan: Plan, listing: Listing, files: dict[str, File]) -> None:
        self.plan = plan
        self.listing = listing
        self.files = files

    def since(self, cursor: Set[str]) -> Changes:
        """What differs from the versions in a cursor."""
        new = set(filterfalse(cursor.__contains__, self.files))
        if len(self.files) - len(new) == len(cursor):  # every version in the cursor is still there
            return Changes(new, set())
        return Changes(new, set(filterfalse(self.files.__contains__, cursor)))


class Scanner:
    """Gives the same `Scan` object for as long as nothing changes."""

    def __init__(self, workspace: Workspace) -> None:
        self.last: Scan | None = None
        self._workspace = workspace
        self._scanning = threading.Lock()
        self._noting = threading.Lock()
        self._touched: set[str] | None = None
        """The files touched since the last scan. None means that any may have been."""
        self._checked = 0.0

    def changed(self, paths: set[str] | None = None) -> None:
        """These files were touched, or with None any may have been."""
        with self._noting:
            if paths is None or self._touched is None or len(self._touched) > _MOST_TOUCHED:
                self._touched = None
            else:
                self._touched = self._touched | paths

    def written(self, paths: list[Path]) -> None:
        """We wrote these files ourselves, and the watcher may not have heard yet."""
        real = {os.path.realpath(path) for path in paths}
        folders = self.last.listing.folders if self.last else set()
        self.changed(real if folders.issuperset(map(os.path.dirname, real)) else None)

    @property
    def overdue(self) -> bool:
        return time.monotonic() - self._checked > _TRUST_WATCHER

    def scan(self, plan: Plan, *, hurried: bool = False) -> Scan:
        """The files as they are now. In a hurry, the watcher is believed even when a check of it is overdue."""
        watched = WATCHER.covers(self.changed)
        with self._noting:
            is_quiet = watched and self._touched == set()
            if hurried and is_quiet and self.last and self.last.plan == plan:
                return self.last
        with self._scanning:
            with self._noting:
                last = self.last
                touched = self._touched
                self._touched = set()
                self.last = last if touched == set() else None  # meanwhile no other thread may believe it
            if touched is None or not watched or self.overdue:
                touched = None
                self._checked = time.monotonic()
            last = self._updated(last, plan, touched)
            if self._workspace.long_lived and len(last.files) + len(last.listing.folders) >= MANY_FILES:
                WATCHER.follow(self.changed, last.listing.folders)
            self.last = last
            return last

    def _updated(self, last: Scan | None, plan: Plan, touched: set[str] | None) -> Scan:
        """`last` itself if nothing changed, a copy with the edits if that will do, or else a new listing."""
        edited = last.listing.edited(touched) if last and last.plan == plan else None
        if last is None or edited is None:
            listing = Listing(self._workspace, *plan)
            return Scan(plan, listing, {_key(file): file for file in listing.files})
        if not edited:
            return last
        files = dict(last.files)
        for old, new in edited:
            if old:
                del files[_key(old)]
            files[_key(new)] = new
        return Scan(plan, last.listing, files)

    def close(self) -> None:
        WATCHER.follow(self.changed, set())


def _key(file: File) -> str:
    source = file.source
    version = hash((changes.stamp(file.stat), source.public, source.recall, source.members))
    return f"{file.shown}\0{source.name}{version:x}"
