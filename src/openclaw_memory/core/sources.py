"""Listing the files that make up a workspace's memory."""

import os
import re
import stat
import time
from fnmatch import translate
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from openclaw_memory import hookspecs
from openclaw_memory.hookspecs.search import Source
from openclaw_memory.language import tr
from openclaw_memory.system import changes
from openclaw_memory.workspace import STATE_DIR, Workspace

from . import access, ignored

_SUFFIXES = (".md", ".markdown")
_NOT_NOTES = frozenset({"node_modules", "site-packages", "__pycache__"})
_ALWAYS_NOTES = ("memory", "shared")
"""The workspace's own folders, which people keep out of git or in a repository of their own."""
_MARKERS = (ignored.FILE, ".git", "pyvenv.cfg", STATE_DIR)
"""Names that change how their folder is listed."""
_NOTHING = "(?!)"  # never matches
_BROKEN_NAME = "[\ud800-\udfff\n]"  # a byte that is not UTF-8, or a line break


class File(NamedTuple):
    path: str
    shown: str
    """The path that hits report: relative to the workspace."""
    source: Source
    stat: os.stat_result


def declared(workspace: Workspace) -> list[Source]:
    """Every plugin's sources, the most specific path first: a file belongs to the first one that holds it."""
    sources = workspace.hooks.collect(hookspecs.search.sources, workspace)
    return sorted(sources, key=lambda source: (-len(source.path.parts), source.recursive, source.name == "notes"))


def secrets(workspace: Workspace) -> list[str]:
    """The files and folders that CORE.md names under Access or a plugin marks as secret. Some are patterns."""
    named = [place.path for place in access.places(workspace)]
    guarded = workspace.hooks.collect(hookspecs.agent.protected, workspace)
    return named + [place.path for place in guarded if place.rule == "secret" or place.holds_keys]


class Listing:
    """One pass over the sources. Secret files, the unapproved CORE.md and other agents' workspaces are left out."""

    def __init__(
        self, workspace: Workspace, sources: list[Source], secret: list[str], exclude: tuple[str, ...] = ()
    ) -> None:
        self._files: dict[str, File] = {}  # by real path
        self.withheld: list[str] = []
        """The secret files that were passed over, as hits would show them."""
        self.folders: set[str] = set()
        """Where a change could alter this listing."""
        self.problems: list[str] = []
        self.skipped: list[str] = []
        """The folders that git ignores or that are other repositories."""
        self._root = f"{workspace.root}/"
        self._began = time.time()
        self._deciding: dict[str, os.stat_result | None] = {}
        """The folders, links and named paths that decided which files are listed."""
        self._entered: set[str] = set()
        self._listed: dict[str, tuple[str, Source] | None] = {}
        """By real path: each folder's own path and source, or None if its files are passed over."""
        self._ours = tuple(f"{self._root}{name}/" for name in _ALWAYS_NOTES)
        patterns = [path for path in secret if path.startswith(access.ANYWHERE)]
        self._is_named = access.matcher(patterns).search
        self._secret_ids: set[tuple[int, int]] = set()
        self._secret_folders: tuple[str, ...] = ()
        for path in secret:
            if path not in patterns:
                self._keep_out(path)
        excluded = "|".join(translate(f"{glob.strip('/')}/*") for glob in exclude)
        self._excluded = re.compile(excluded or _NOTHING).match
        self._seen = {os.path.realpath(workspace.core_file), os.path.realpath(workspace.state_dir)}
        self._links: list[tuple[str, Source]] = []
        for source in sources:
            self._enter(str(source.path), source, declared=True)
        # Links come last, so that a file keeps its own name and source, and no link makes a private file public.
        while self._links:
            path, source = self._links.pop(0)
            self._enter(path, replace(source, public=False, members=False, shown_as=None))

    @property
    def files(self) -> list[File]:
        return list(self._files.values())

    def edited(self, touched: set[str] | None) -> list[tuple[File | None, File]] | None:
        """Take in edited and added files, and return each one's old and new state; None if a new listing is needed.

        `touched` is all that may have changed, if that is known.
        """
        if touched is None and (self.problems or not all(map(self._is_unchanged, self._deciding))):
            return None
        edited: list[tuple[File | None, File]] = []
        for real in self._files if touched is None else touched:
            old = self._files.get(real)
            if old is None and not self._concerns(real):
                continue
            try:
                info = os.lstat(real)
            except OSError:
                return None
            if old and changes.stamp(info) == changes.stamp(old.stat):
                continue
            is_replaced = old is not None and info.st_ino != old.stat.st_ino
            if is_replaced or info.st_nlink > 1 or not stat.S_ISREG(info.st_mode):
                return None  # it may now be another name of a secret
            new = old._replace(stat=info) if old else self._added(real, info)
            if new is None:
                return None
            self._files[real] = new
            edited.append((old, new))
        return edited

    def _keep_out(self, named: str) -> None:
        """Keep a secret file or folder out, under whatever name it is met."""
        path = os.path.normpath(os.path.join(self._root, os.path.expanduser(named)))
        info = self._look_at(path)
        if info is None:
            return
        self._secret_ids.add((info.st_dev, info.st_ino))
        if stat.S_ISDIR(info.st_mode):
            folder = os.path.join(os.path.realpath(path), "")
            # Access may say that keys are "in ~/.openclaw/": that must not hide the whole workspace.
            if not self._root.startswith(folder):
                self._secret_folders += (folder,)

    def _added(self, real: str, info: os.stat_result) -> File | None:
        """A plain new note in a listed folder. Each conversation adds one, and a new listing is slow."""
        folder, name = os.path.split(real)
        place = self._listed.get(folder)
        if place is None or name.startswith(".") or not name.lower().endswith(_SUFFIXES):
            return None
        folder_path, source = place
        path = f"{folder_path}/{name}"
        if real in self._entered or real in self._deciding or path in self._deciding:
            return None  # a source of its own, a secret or a link's target
        self._file(path, real, source, info)
        return self._files.get(real)

    def _concerns(self, path: str) -> bool:
        """Whether a change at a path that is not listed could alter the listing.

        Not for files that are no notes, nor for the neighbours of a source that is one file or does not exist.
        """
        folder, name = os.path.split(path)
        if path in self._listed:
            return True
        if folder in self._listed:
            may_be_listed = name.lower().endswith(_SUFFIXES) or os.path.isdir(path) or os.path.islink(path)
            if name in _MARKERS or (may_be_listed and not name.startswith(".")):
                return True
        return any(f"{known}/".startswith(f"{path}/") for known in (*self._entered, *self._deciding))

    def _look_at(self, path: str) -> os.stat_result | None:
        """Look at a path that decides which files are listed, and remember how it was."""
        self._deciding[path] = changes.stat(path)
        return self._deciding[path]

    def _is_unchanged(self, path: str) -> bool:
        old = self._deciding[path]
        new = changes.stat(path)
        if old is None or new is None:
            return old is new
        return (
            changes.stamp(old) == changes.stamp(new)
            and old.st_ctime < self._began
            and changes.is_settled(old, self._began)
        )

    def _enter(self, path: str, source: Source, declared: bool = False) -> None:
        real = os.path.realpath(path)
        info = self._look_at(path)
        self._entered.add(real)
        if not declared and self._is_foreign(real):
            return
        if info and stat.S_ISDIR(info.st_mode):
            if declared or source.recursive:
                self._folder(path, real, source, [], declared)
            return
        self.folders.add(next(str(parent) for parent in Path(real).parents if os.path.isdir(parent)))
        if info and (declared or all(name.lower().endswith(_SUFFIXES) for name in (path, real))):
            self._file(path, real, source, info)

    def _is_foreign(self, real: str) -> bool:
        """Whether a link leads to private state, to a folder above the workspace or into another agent's."""
        own = {Path(self._root), *Path(self._root).parents}
        if f"/{STATE_DIR}/" in real or Path(real) in own:
            return True
        others = (folder for folder in Path(real).parents if folder not in own)
        return any(changes.stat(f"{folder}/{STATE_DIR}") for folder in others)

    def _folder(self, path: str, real: str, source: Source, rules: list[ignored.Rules], declared: bool = False) -> None:
        if real in self._seen or self._excluded(f"{path.removeprefix(self._root)}/"):
            return
        self._look_at(path)
        try:
            entries = {entry.name: entry for entry in os.scandir(path)}
        except OSError as error:
            self.problems.append(
                tr("{path}: {error}; check the folder's permissions.", path=path, error=error.strerror)
            )
            return
        self.folders.add(real)
        self._listed.setdefault(real, None)
        if not declared and (STATE_DIR in entries or "pyvenv.cfg" in entries):
            return
        self._listed[real] = self._listed[real] or (path, source)
        if ignored.FILE in entries:
            self._look_at(f"{path}/{ignored.FILE}")
        if source.recursive:
            self._seen.add(real)
        self._entries(path, real, source, rules, entries)

    def _entries(
        self, path: str, real: str, source: Source, rules: list[ignored.Rules], entries: dict[str, os.DirEntry[str]]
    ) -> None:
        """List a folder's notes and go into its subfolders. Links are put off until the end."""
        unread_rules = ignored.FILE in entries
        for name, entry in sorted(entries.items()):
            if name.startswith(".") or name in _NOT_NOTES:
                continue
            if entry.is_symlink():
                self._links.append((entry.path, source))
            elif entry.is_dir():
                if not source.recursive or f"{real}/{name}" in self._seen:
                    continue
                if unread_rules and self._may_skip(entry.path, source):  # only now, since the parser loads slowly
                    rules = rules + ignored.read(path)
                    unread_rules = False
                if self._may_skip(entry.path, source) and self._is_not_ours(entry.path, rules):
                    self.skipped.append(entry.path.removeprefix(self._root))
                else:
                    self._folder(entry.path, f"{real}/{name}", source, rules)
            elif name.lower().endswith(_SUFFIXES) and (info := changes.stat(entry.path)):
                self._file(entry.path, f"{real}/{name}", source, info)

    def _may_skip(self, folder: str, source: Source) -> bool:
        """Folders are skipped only in the source that is the whole workspace: any other was named on purpose."""
        return f"{source.path}/" == self._root and f"{folder}/" not in self._ours

    def _is_not_ours(self, folder: str, rules: list[ignored.Rules]) -> bool:
        """Whether git ignores it, or it is another repository."""
        if not folder.startswith(self._ours) and ignored.is_ignored(folder, rules):
            return True
        return os.path.lexists(f"{folder}/.git") and not changes.stat(f"{folder}/{STATE_DIR}")

    def _file(self, path: str, real: str, source: Source, info: os.stat_result) -> None:
        if real in self._seen or not stat.S_ISREG(info.st_mode):
            return
        self._seen.add(real)
        if source.shown_as:
            shown = source.shown_as
        elif path.startswith(self._root):
            shown = path.removeprefix(self._root)
        else:
            shown = os.path.relpath(path, self._root)
        if not shown.isprintable() and re.search(_BROKEN_NAME, shown):
            self.problems.append(tr("{name}: the name is not one line of UTF-8; rename the file.", name=ascii(shown)))
        elif source.hidden:
            return
        elif not source.shown_as and self._is_secret(shown, real, info):
            self.withheld.append(shown)
        elif not self._excluded(f"{path.removeprefix(self._root)}/"):
            self._files[real] = File(path, shown, source, info)

    def _is_secret(self, shown: str, real: str, info: os.stat_result) -> bool:
        if real.startswith(self._secret_folders) or (info.st_dev, info.st_ino) in self._secret_ids:
            return True
        if self._is_named(shown):
            return True
        own_name = real.removeprefix(self._root)  # a link is shown under another
        return own_name not in (real, shown) and bool(self._is_named(own_name))
