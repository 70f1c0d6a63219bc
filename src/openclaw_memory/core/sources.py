"""Listing the files that make up a workspace's memory."""

import os
import re
import stat
import time
from fnmatch import translate
from pathlib import Path
from typing import NamedTuple

from openclaw_memory import hookspecs
from openclaw_memory.hookspecs.search import Source
from openclaw_memory.system import changes
from openclaw_memory.workspace import STATE_DIR, Workspace

from .approval import approved

_SUFFIXES = (".md", ".markdown")
_NOT_NOTES = frozenset({"node_modules", "site-packages", "__pycache__"})


class File(NamedTuple):
    path: str
    shown: str
    """The path that hits report: relative to the workspace."""
    source: Source
    stat: os.stat_result


def declared(workspace: Workspace) -> list[Source]:
    """Every plugin's sources, the most specific path first: a file belongs to the first one that holds it."""
    found = workspace.hooks.collect(hookspecs.search.sources, workspace)
    return sorted(found, key=lambda source: (-len(source.path.parts), source.recursive, source.name == "notes"))


def secrets(workspace: Workspace) -> list[str]:
    """The files and folders that CORE.md names under Access or a plugin marks as secret."""
    named = [path for _, path in approved(workspace).paths("access")]
    guarded = workspace.hooks.collect(hookspecs.agent.protected, workspace)
    return named + [each.path for each in guarded if each.rule == "secret" or each.holds_keys]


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
        self._root = f"{workspace.root}/"
        self._began = time.time()
        self._shape: dict[str, os.stat_result | None] = {}
        """The folders, links and named paths that decided which files are listed."""
        self._entered: set[str] = set()
        self._listed: set[str] = set()
        paths = (os.path.normpath(os.path.join(self._root, os.path.expanduser(path))) for path in secret)
        named = {path: info for path in paths if (info := self._note(path))}
        self._secret_ids = {(info.st_dev, info.st_ino) for info in named.values()}
        folders = (
            os.path.join(os.path.realpath(path), "") for path, info in named.items() if stat.S_ISDIR(info.st_mode)
        )
        # Access may say that keys are "in ~/.openclaw/": that must not hide the whole workspace.
        self._secret = tuple(folder for folder in folders if not self._root.startswith(folder))
        self._excluded = re.compile("|".join(translate(f"{glob.strip('/')}/*") for glob in exclude) or "(?!)").match
        self._seen = {os.path.realpath(workspace.core_file), os.path.realpath(workspace.state_dir)}
        self._links: list[tuple[str, Source]] = []
        for source in sources:
            self._enter(str(source.path), source, declared=True)
        # Links come last, so that a file keeps its own name and source, and no link makes a private file public.
        while self._links:
            path, source = self._links.pop(0)
            self._enter(path, Source(source.name, source.path, recursive=source.recursive, recall=source.recall))

    @property
    def files(self) -> list[File]:
        return list(self._files.values())

    def edited(self, touched: set[str] | None) -> list[tuple[File, File]] | None:
        """Take in edits of listed files, and return each one's old and new state; None if a new listing is needed.

        `touched` is all that may have changed, if that is known.
        """
        if touched is None and (self.problems or not all(map(self._stands, self._shape))):
            return None
        edited = []
        for real in self._files if touched is None else filter(self._concerns, touched):
            try:
                old, info = self._files[real], os.lstat(real)
            except (KeyError, OSError):
                return None
            if changes.stamp(info) != changes.stamp(old.stat):
                if info.st_ino != old.stat.st_ino or info.st_nlink > 1 or not stat.S_ISREG(info.st_mode):
                    return None  # it may now be another name of a secret
                edited.append((old, old._replace(stat=info)))
                self._files[real] = edited[-1][1]
        return edited

    def _concerns(self, path: str) -> bool:
        """False for the mere neighbours of a source that is one file, or does not exist yet."""
        named = (f"{each}/" for each in (*self._entered, *self._shape))
        return not self._listed.isdisjoint((path, os.path.dirname(path))) or any(
            each.startswith(f"{path}/") for each in named
        )

    def _note(self, path: str) -> os.stat_result | None:
        info = self._shape[path] = changes.stat(path)
        return info

    def _stands(self, path: str) -> bool:
        old, new = self._shape[path], changes.stat(path)
        if old is None or new is None:
            return old is new
        return (
            changes.stamp(old) == changes.stamp(new)
            and old.st_ctime < self._began
            and changes.is_settled(old, self._began)
        )

    def _enter(self, path: str, source: Source, declared: bool = False) -> None:
        real, info = os.path.realpath(path), self._note(path)
        self._entered.add(real)
        if not declared and self._is_foreign(real):
            return
        if info and stat.S_ISDIR(info.st_mode):
            if declared or source.recursive:
                self._folder(path, real, source, declared)
            return
        self.folders.add(next(str(parent) for parent in Path(real).parents if os.path.isdir(parent)))
        if info and (declared or all(name.lower().endswith(_SUFFIXES) for name in (path, real))):
            self._file(path, real, source, info)

    def _is_foreign(self, real: str) -> bool:
        """Whether a link leads to private state, to a folder above the workspace or into another agent's."""
        own = {Path(self._root), *Path(self._root).parents}
        others = (folder for folder in Path(real).parents if folder not in own)
        return (
            f"/{STATE_DIR}/" in real or Path(real) in own or any(changes.stat(f"{each}/{STATE_DIR}") for each in others)
        )

    def _folder(self, path: str, real: str, source: Source, declared: bool = False) -> None:
        if real in self._seen or self._excluded(f"{path.removeprefix(self._root)}/"):
            return
        self._note(path)
        try:
            entries = {entry.name: entry for entry in os.scandir(path)}
        except OSError as error:
            self.problems.append(f"{path}: {error.strerror}; check the folder's permissions.")
            return
        self.folders.add(real)
        self._listed.add(real)
        if not declared and (STATE_DIR in entries or "pyvenv.cfg" in entries):
            return
        if source.recursive:
            self._seen.add(real)
        for name, entry in sorted(entries.items()):
            if name.startswith(".") or name in _NOT_NOTES:
                continue
            if entry.is_symlink():
                self._links.append((entry.path, source))
            elif entry.is_dir():
                if source.recursive:
                    self._folder(entry.path, f"{real}/{name}", source)
            elif name.lower().endswith(_SUFFIXES) and (info := changes.stat(entry.path)):
                self._file(entry.path, f"{real}/{name}", source, info)

    def _file(self, path: str, real: str, source: Source, info: os.stat_result) -> None:
        if real in self._seen or not stat.S_ISREG(info.st_mode):
            return
        self._seen.add(real)
        inside = path.startswith(self._root)
        shown = source.shown_as or (path[len(self._root) :] if inside else os.path.relpath(path, self._root))
        if not shown.isprintable() and re.search("[\ud800-\udfff\n]", shown):
            self.problems.append(f"{shown!a}: the name is not one line of UTF-8; rename the file.")
        elif not source.shown_as and (real.startswith(self._secret) or (info.st_dev, info.st_ino) in self._secret_ids):
            self.withheld.append(shown)
        elif not self._excluded(f"{path.removeprefix(self._root)}/"):
            self._files[real] = File(path, shown, source, info)
