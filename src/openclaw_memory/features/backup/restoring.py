"""Putting a backup's files and rows back beside whatever is newer."""

import os
from collections import defaultdict
from contextlib import ExitStack
from pathlib import Path
from typing import Literal

from msgspec import Struct

from openclaw_memory import core, hookspecs
from openclaw_memory.core import approval
from openclaw_memory.errors import Problem
from openclaw_memory.language import tr
from openclaw_memory.system import background, files, registry
from openclaw_memory.workspace import Workspace

from . import contents, forgetting, merging, place, tables, taking
from .archive import FILE
from .contents import APPROVED, FACTS, Files

_LOCKS = ("lessons", "proposals", "core", "log", "record", "withheld")
_VERSIONS = f"{FACTS}versions/"
_VERSION_DIGITS = 5  # 00012-2027-01-04-0930.md
_WRITERS = 16


class Step(Struct, frozen=True):
    action: Literal["put back", "merge", "keep"]
    """`keep` is for a newer file that the old one cannot be joined with."""
    path: str


def lost(workspace: Workspace) -> list[Files]:
    """What each accident took, the oldest first."""
    folder = place.own(workspace)
    if not (folder / FILE).exists():
        return []
    taking.take(workspace, always=True)
    with taking.opened(workspace, folder) as archive:
        moments = list(forgetting.by_accident(archive).values())
        deleted = [path for path in contents.AT_THE_TOP if not os.path.lexists(workspace.root / path)]
        last = {copy.path: archive.read(copy) for copy in archive.copies("earlier") if copy.path in deleted}
    return [*moments, last] if last else moments


def elsewhere(workspace: Workspace, folder: Path) -> list[Files]:
    """All that another workspace's backup holds, less what has been forgotten here."""
    if not (folder / FILE).is_file():
        raise Problem(
            tr("{folder} holds no {file}; give the folder that `backup list` shows.", folder=folder, file=FILE)
        )
    with taking.opened(workspace, folder) as archive:
        current = {copy.path: archive.read(copy) for copy in archive.copies("current")}
        moments = [*forgetting.by_accident(archive).values(), current]
    if unsafe := [path for moment in moments for path in moment if not contents.is_safe(path)]:
        raise Problem(
            tr("{folder} is not a backup of ours: it would write {path}.", folder=folder, path=ascii(unsafe[0]))
        )
    return [forgetting.without_forgotten(workspace, moment) for moment in moments]


def orphan(workspace: Workspace) -> Path | None:
    """For a workspace with no past: the one backup whose workspace is gone, as after a move to another machine."""
    if workspace.log_dir.exists():
        return None
    backups = place.everyones()
    gone = [folder for folder, known in backups.items() if not os.path.isdir(known.workspace)]
    named = [folder for folder in gone if Path(backups[folder].workspace).name == workspace.root.name]
    candidates = named if named or workspace.core_file.exists() else gone
    return candidates[0] if len(candidates) == 1 else None


def earlier(workspace: Workspace, path: str) -> list[Files]:
    """A file as it was before its last edit or its deletion."""
    taking.take(workspace, always=True)
    with taking.opened(workspace, place.own(workspace)) as archive:
        copies = [copy for copy in archive.copies("earlier") if copy.path == path]
        if not copies:
            raise Problem(
                tr("The backup has no earlier version of {path}; `backup list` shows those that it has.", path=path)
            )
        return [{path: archive.read(copies[-1])}]


def plan(workspace: Workspace, moments: list[Files]) -> list[Step]:
    return _Plan(workspace, moments).steps()


def restore(workspace: Workspace, moments: list[Files]) -> list[Step]:
    """A restore only adds, so one that a kill cut short is finished by the next."""
    with ExitStack() as locks:
        for name in _LOCKS:
            locks.enter_context(workspace.lock(name))
        chosen = _Plan(workspace, moments)
        steps = chosen.steps()
        chosen.write()
    for moment in moments:
        _merge_rows(workspace, moment)
    core.block.refresh(workspace)
    workspace.hooks.strict(hookspecs.backup.restored, workspace)
    workspace.hooks.each(hookspecs.search.files_changed, workspace, [workspace.root / path for path in chosen.files])
    return steps


def settle(workspace: Workspace, kept: list[str]) -> None:
    """Nothing counts as lost any more. What could not be put back stays for a while as an earlier version."""
    with taking.opened(workspace, place.own(workspace)) as archive:
        with archive.transaction():
            for copy in archive.copies("lost"):
                if copy.path in kept:
                    archive.set_kind(copy, "earlier", workspace.clock())
                else:
                    archive.remove(copy)
        archive.wipe_traces()
    taking.take(workspace, always=True)


def next_steps(workspace: Workspace) -> list[str]:
    named = [key.path for key in workspace.key_files()]
    named += [path for _, path in approval.marking(workspace).paths("access")]
    keys = [path for path in dict.fromkeys(named) if not workspace.path(path).exists()]
    steps = [tr("A backup holds no keys, so {path} must be written again.", path=path) for path in keys]
    if approval.is_pending(workspace):
        steps.append(tr("CORE.md is not the approved one: see `core diff`, then run `core approve` or `core restore`."))
    if not registry.knows(workspace.root):
        steps.append(tr("Run `openclaw-memory install` to connect this workspace to its host."))
    return steps


class _Plan:
    """What a restore would write, worked out in memory before any file is touched."""

    def __init__(self, workspace: Workspace, moments: list[Files]) -> None:
        self.workspace = workspace
        self.files: dict[str, bytes | None] = {}
        """The files to write, and with None those to remove."""
        self._kept: set[str] = set()
        self._databases = tables.databases_among(path for moment in moments for path in moment)
        for moment in reversed(moments):  # each goes in before what is newer than it
            self._take_facts(moment)
            for path, old in moment.items():
                is_fact = path in ("CORE.md", APPROVED) or path.startswith(_VERSIONS)
                if not (is_fact or tables.database_of(path) or contents.is_expired(workspace, path)):
                    self._take(path, old)

    def steps(self) -> list[Step]:
        steps = [Step("merge", tables.folder(name)) for name in self._databases]
        for path, data in self.files.items():
            now = contents.read(self.workspace, path)
            if data is None or data == now:
                continue
            has_newer = now is not None and not contents.is_damaged(now)
            steps.append(Step("merge" if has_newer else "put back", path))
        steps += [Step("keep", path) for path in self._kept]
        return sorted(steps, key=lambda step: step.path)

    def write(self) -> None:
        """The approved copy comes last: until then it is mended from the newest version, whichever that is."""
        root = self.workspace.root
        self.workspace.private_dir()
        written = {root / path: data for path, data in self.files.items() if data is not None and path != APPROVED}
        with background.pool(_WRITERS) as pool:  # most of a write is waiting for the disk
            list(pool.map(files.write_bytes, written, written.values()))
        for path, data in self.files.items():
            if data is None:
                (root / path).unlink(missing_ok=True)
        if approved := self.files.get(APPROVED):
            files.write_bytes(root / APPROVED, approved)

    def _planned(self, path: str) -> bytes | None:
        """What a file will hold by the plan so far."""
        return self.files[path] if path in self.files else contents.read(self.workspace, path)

    def _take(self, path: str, old: bytes) -> None:
        now = self._planned(path)
        joined = merging.merged(path, old, now)
        if joined != now:
            self.files[path] = joined
        elif now != old and not merging.can_join(path, old, joined):
            self._kept.add(path)

    def _take_facts(self, moment: Files) -> None:
        """Facts are never merged. A CORE.md that `install` has only just written gives way, and any other stays."""
        written = self._planned("CORE.md")
        old = moment.get("CORE.md")
        gives_way = old is not None and (written is None or self._is_blank_form(written))
        if gives_way:
            self._kept.discard("CORE.md")
            self.files["CORE.md"] = old
            if written and written != old:
                self.files[f"{FACTS}undone/before-restore-{self.workspace.now():%Y-%m-%d-%H%M%S}.md"] = written
        elif old is not None and written != old:
            self._kept.add("CORE.md")
        approved = self._planned(APPROVED)
        lacks_approved = not approved or contents.is_damaged(approved)
        replaces_approved = APPROVED in moment and (gives_way or lacks_approved)
        if replaces_approved:
            self.files[APPROVED] = moment[APPROVED]
        self._take_versions(moment, keep_newer=not replaces_approved)

    def _take_versions(self, moment: Files, keep_newer: bool) -> None:
        """The newest version must be the approved one, so those made since are numbered after the old ones."""
        old = {path: data for path, data in sorted(moment.items()) if path.startswith(_VERSIONS)}
        if all(self._planned(path) == data for path, data in old.items()):
            return
        on_disk = (str(path.relative_to(self.workspace.root)) for path in approval.versions(self.workspace))
        paths = sorted({*on_disk, *(path for path in self.files if path.startswith(_VERSIONS))})
        newer = {}
        for path in paths:
            data = self._planned(path)
            if data and data != old.get(path):
                newer[path] = data
                self.files[path] = None
        self.files |= old

        digits = os.path.basename(max(old))[:_VERSION_DIGITS]
        last_number = int(digits) if digits.isdigit() else len(old)
        prefix = _VERSIONS if keep_newer else f"{FACTS}undone/before-restore-"
        for number, (path, data) in enumerate(newer.items(), last_number + 1):
            ending = os.path.basename(path)[_VERSION_DIGITS:]
            self.files[f"{prefix}{number:0{_VERSION_DIGITS}}{ending}"] = data

    def _is_blank_form(self, written: bytes) -> bool:
        is_draft = (self.workspace.state_dir / "drafted").exists() and self._planned(APPROVED) is None
        if is_draft or contents.is_damaged(written):
            return True
        try:
            sections = core.parser.parse(contents.text(written), self.workspace.core_file).sections
        except Problem:
            return False
        return all(section.kind == "identity" for section in sections)


def _merge_rows(workspace: Workspace, moment: Files) -> None:
    slices = defaultdict(list)
    for path, data in moment.items():
        if name := tables.database_of(path):
            slices[name].append(data)
    for name, packed in slices.items():
        for part in tables.joined(packed):
            if any(workspace.hooks.strict(hookspecs.backup.merge_rows, workspace, part.table, part.named())):
                continue
            if name == "state.db":
                with workspace.database.transaction():
                    tables.insert(workspace.database.sql, part)
            else:
                tables.insert(workspace.state.sql, part)
