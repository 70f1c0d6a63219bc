"""Erasing a text from lost memory, which only the backup holds.

What is current follows the workspace by itself. What is lost is unpacked as a workspace of its own, and the same
erasure is run there, so each plugin's rules for its own data hold for the backup too.
"""

import re
import shutil
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path

from openclaw_memory.episodic import forgetting
from openclaw_memory.hookspecs.forgetting import Holder
from openclaw_memory.language import tr
from openclaw_memory.system import files
from openclaw_memory.text import phrases
from openclaw_memory.text.phrases import Phrase
from openclaw_memory.workspace import SETTINGS_FILE, Workspace

from . import contents, place, tables, taking
from .archive import FILE, Archive
from .contents import Files

_NOT_UNPACKED = (SETTINGS_FILE, f"{contents.STATE}fleet.json")
"""They would let the copy reach a wiki, an endpoint or other agents."""
_WITHHELD = f"{contents.RECORD}withheld.jsonl"
_FINGERPRINT = r'"fingerprint":"(\d+:\d+:\w+)"'  # "fingerprint":"3:17:9f2c…"


class InLostMemory(Holder, frozen=True):
    """What the workspace has lost, so that the backup holds its only copy."""


def by_accident(archive: Archive) -> dict[float, Files]:
    """The lost files by when they were last whole, the oldest first."""
    moments: dict[float, Files] = defaultdict(dict)
    for copy in archive.copies("lost"):
        moments[copy.at][copy.path] = archive.read(copy)
    return moments


def holders(workspace: Workspace, phrase: Phrase) -> list[Holder]:
    folder = place.own(workspace)
    if place.is_a_copy(workspace) or not (folder / FILE).exists():
        return []
    taking.take(workspace, always=True)  # what was lost before the erasure must not be taken for a part of it
    with taking.opened(workspace, folder) as archive:
        return [*_earlier_holders(workspace, archive, phrase), *_lost_holders(workspace, archive, phrase)]


def _earlier_holders(workspace: Workspace, archive: Archive, phrase: Phrase) -> Iterator[Holder]:
    paths = [copy.path for copy in archive.copies("earlier") if phrase.is_in(contents.text(archive.read(copy)))]
    erase = partial(taking.take, workspace, erasure=True)
    for path in dict.fromkeys(paths):
        yield Holder(tr("the backup's earlier {path}", path=path), erase=erase)


def _lost_holders(workspace: Workspace, archive: Archive, phrase: Phrase) -> Iterator[Holder]:
    erase = partial(_change_lost, workspace, partial(_without, workspace, [phrase]))
    for moment in by_accident(archive).values():
        with _unpacked(workspace, moment) as copy:
            held = [holder for holder in forgetting.find(copy, phrase) if holder.erase]
        if not held:
            held = [Holder(path) for path in _files_holding(moment, phrase)]
        for holder in held:
            yield InLostMemory(tr("the backup of lost memory: {place}", place=holder.place), holder.text, erase)


def repeat(workspace: Workspace, erasure: Callable[[Workspace], object]) -> None:
    """Run an erasure on the lost memory too."""
    if not place.is_a_copy(workspace) and (place.own(workspace) / FILE).exists():
        taking.take(workspace, always=True)
        _change_lost(workspace, partial(_after, workspace, erasure))


def without_forgotten(workspace: Workspace, moment: Files) -> Files:
    """Another backup's files, less what was forgotten here since it was made. Its words are found by fingerprint."""
    theirs = _fingerprints(moment.get(_WITHHELD))
    ours = _fingerprints(contents.read(workspace, _WITHHELD)) - theirs
    if not ours:
        return moment
    forgotten = set()
    for data in moment.values():
        words = phrases.spaced(contents.text(data))
        forgotten |= {words[start:end] for start, end, _ in phrases.find(words, ours)}
    if not forgotten:
        return moment
    return _without(workspace, list(map(Phrase, forgotten)), moment)


def _fingerprints(withheld: bytes | None) -> set[str]:
    return set(re.findall(_FINGERPRINT, contents.text(withheld or b"")))


def _change_lost(workspace: Workspace, change: Callable[[Files], Files]) -> None:
    with taking.opened(workspace, place.own(workspace)) as archive:
        changed = {at: change(moment) for at, moment in by_accident(archive).items()}
        with archive.transaction():
            for copy in archive.copies("lost"):
                archive.remove(copy)
            for at, moment in changed.items():
                for path, data in moment.items():
                    archive.add("lost", path, at, "", data)
        archive.wipe_traces()


def _without(workspace: Workspace, unwanted: list[Phrase], moment: Files) -> Files:
    def forget(copy: Workspace) -> None:
        for phrase in unwanted:
            forgetting.run_erasers(forgetting.find(copy, phrase))

    result = _after(workspace, forget, moment)
    for phrase in unwanted:
        for path in _files_holding(result, phrase):  # a person's own file, of which this is our copy
            lines = result[path].split(b"\n")
            result[path] = b"\n".join(line for line in lines if not phrase.is_in(contents.text(line)))
    return result


def _files_holding(moment: Files, phrase: Phrase) -> list[str]:
    notes = (path for path in moment if path.endswith(".md") and not path.startswith((contents.LOG, contents.RECORD)))
    return [path for path in notes if phrase.is_in(contents.text(moment[path]))]


def _after(workspace: Workspace, erasure: Callable[[Workspace], object], moment: Files) -> Files:
    """The same files, as an erasure leaves them."""
    with _unpacked(workspace, moment) as copy:
        erasure(copy)
        result = {path: data for path, data in moment.items() if path in _NOT_UNPACKED}
        for path in moment.keys() - result.keys():
            data = None if tables.database_of(path) else contents.read(copy, path)
            if data is not None:
                result[path] = data
        for name in tables.databases_among(moment):
            result |= tables.dump(copy, name)
    return result


@contextmanager
def _unpacked(workspace: Workspace, moment: Files) -> Iterator[Workspace]:
    folder = place.own(workspace)
    place.create(folder)
    root = Path(folder, "unpacked")
    with files.lock(folder / "unpacked.lock"), closing(Workspace(root, workspace.hooks, workspace.clock)) as copy:
        shutil.rmtree(root, ignore_errors=True)  # what a kill left
        try:
            root.mkdir()
            for path, data in moment.items():
                if path not in _NOT_UNPACKED and not tables.database_of(path):
                    (root / path).parent.mkdir(parents=True, exist_ok=True)
                    (root / path).write_bytes(data)
            for name in tables.NAMES:
                slices = [data for path, data in moment.items() if tables.database_of(path) == name]
                for part in tables.joined(slices):
                    tables.insert(tables.store(copy, name).sql, part)
            yield copy
        finally:
            copy.close()
            shutil.rmtree(root, ignore_errors=True)
