"""Keeping a workspace's index in step with its files.

Each file's version is a key in the index, so comparing the keys with a listing says what is out of date. What cannot
be written now, because another process is writing or the disk is full, is indexed in memory for this process.
"""

import threading
import time
from collections import OrderedDict
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, TypeVar

from openclaw_memory import __version__
from openclaw_memory.core import sources
from openclaw_memory.core.scans import MANY_FILES, Plan, Scan, Scanner
from openclaw_memory.core.sources import File
from openclaw_memory.episodic.record.settings import SOURCE as RECORD
from openclaw_memory.errors import describe
from openclaw_memory.features import search
from openclaw_memory.hookspecs.search import Source
from openclaw_memory.system import background, changes, files
from openclaw_memory.text.terms import Analyzer, analyzer
from openclaw_memory.workspace import Workspace

from .settings import SearchSettings
from .spare import Held, Spare
from .store import Damaged, Entry, Store

T = TypeVar("T")

FORMAT = 3
_WORTH_A_COMMIT = 64_000
"""Bytes of files. Fewer are quicker to search in memory."""
_HURRIED_BYTES = 400_000
"""The most that a prompt reads into memory."""
_HURRIED_COMMIT = 1_500_000
"""The most that a prompt adds to the index, where no background does it."""
_KEPT_OPEN = 8
_open: OrderedDict["Index", None] = OrderedDict()
_opening = threading.Lock()


class View(NamedTuple):
    """What one search sees."""

    stores: list[Store | Spare]
    files: dict[str, File]
    analyzer: Analyzer
    outdated: list[str]
    """The keys of files that the stores still hold, but that have changed or gone."""
    sources: list[Source]

    def tagged(self, tag: str) -> int:
        """About how many passages have a tag."""
        return sum([store.tagged(tag) for store in self.stores])


class Index:
    """Get it with `workspace.service(Index)`."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self._updating = threading.Lock()
        self._scanner = Scanner(workspace)
        self._disk: tuple[object, Store] | None = None
        self._spare: Spare | None = None
        self._compared: tuple[Scan, Store | None, set[str], list[str]] | None = None
        self._queued = self._closed = False

    def use(self, action: Callable[[View], T], *, hurried: bool = False) -> T:
        """Run `action` on a current view. A hurried one waits for no one, and may lack part of a large backlog."""
        return self._mending(lambda: action(self._hurried_view() if hurried else self._full_view()))

    def update(self) -> None:
        """Bring the index on the disk up to date."""
        self._mending(lambda: self._full_view(save=True))

    def scan(self) -> Scan:
        """The files as they are now."""
        return self._scanner.scan(self._plan())

    def written(self, paths: list[Path]) -> None:
        self._scanner.written(paths)

    def update_later(self) -> None:
        """In `serve`, bring the index up to date in the background; elsewhere the next search or `tick` does."""

        def update() -> None:
            self._queued = False
            if not self._closed:
                self.update()  # on a failure, the next search meets it too and reports it

        if self.workspace.long_lived and not self._queued:
            self._queued = True
            background.submit("indexer", update)

    def standing(self, *, rescan: bool = True) -> tuple[int, int, list[str]]:
        """How many files there are, how many of them wait to be indexed, and what is wrong with any."""
        scan, disk = (not rescan and self._scanner.last) or self.scan(), None
        problems: dict[str, str] = {}
        with suppress(Damaged):  # the next search builds it again
            disk = self._open_disk()
            problems |= disk.problems() if disk else {}
        problems |= self._spare.problems() if self._spare else {}
        waiting = len(scan.since(disk.keys if disk else set()).new)
        return len(scan.files), waiting, scan.listing.problems + [problems[k] for k in problems if k in scan.files]

    def discard(self) -> None:
        """Remove the index from the disk. Deleted text lingers in tantivy's files, so this is how it is erased."""
        self._remove(self.workspace.state_dir / "index")

    def _remove(self, folder: Path) -> None:
        import shutil

        self._release()
        shutil.rmtree(folder, ignore_errors=True)

    def close(self) -> None:
        self._closed = True
        self._scanner.close()
        self._release()
        with _opening:
            _open.pop(self, None)

    def _mending(self, action: Callable[[], T]) -> T:
        try:
            return action()
        except Damaged:
            self._remove(self._folder())  # the vectors beside it are whole, and slow to compute
        return action()

    def _plan(self) -> Plan:
        workspace = self.workspace
        exclude = workspace.section("search", SearchSettings).exclude
        return Plan(sources.declared(workspace), sources.secrets(workspace), ("skills", *exclude))

    def _release(self) -> None:
        self._disk = self._spare = self._compared = None

    def _languages(self) -> tuple[str, ...]:
        return self.workspace.section("search", SearchSettings).languages

    def _folder(self) -> Path:
        return self.workspace.state_dir / "index" / "-".join([f"v{FORMAT}", __version__, *self._languages()])

    def _open_disk(self) -> Store | None:
        """The index as last committed, if there is one and it can be opened without waiting."""
        folder, known = self._folder(), self._disk
        with _opening:  # an open index costs a thread and some memory
            _open[self] = None
            _open.move_to_end(self)
            if len(_open) > _KEPT_OPEN:
                _open.popitem(last=False)[0]._release()
        try:
            info = (folder / "meta.json").stat()
            version = folder, changes.stamp(info)
            if known is None or known[0] != version:
                _retry(lambda: _probe(folder / ".tantivy-meta.lock"))  # tantivy would wait for it without end
                known = self._disk = version, Store(folder)
        except (OSError, files.Busy):
            return None
        return known[1]

    def _full_view(self, save: bool = False) -> View:
        with self._updating:
            scan, disk = self.scan(), self._open_disk()
            missing, outdated = self._compare(scan, disk)
            if disk and not (missing or outdated):
                return self._view(scan, disk, missing, outdated)
            is_small = len(scan.files) >= MANY_FILES and _is_small(scan, missing, outdated)
            if disk and is_small and self.workspace.long_lived and not save:
                view = self._view(scan, disk, missing, outdated)
                self.update_later()
                return view
            self._save(scan, None)
            disk = self._open_disk()
            return self._view(scan, disk, *self._compare(scan, disk))

    def _hurried_view(self) -> View:
        scan = self._scanner.scan(self._plan(), hurried=True)
        disk = self._open_disk()
        missing, outdated = self._compare(scan, disk)
        is_small = _is_small(scan, missing, outdated)
        if self.workspace.long_lived:
            if not is_small or self._scanner.overdue:
                self.update_later()
        elif not is_small and (first := _most_wanted(scan.files, missing, _HURRIED_COMMIT)):
            self._save(scan, first)
            disk = self._open_disk()
            missing, outdated = self._compare(scan, disk)
        return self._view(scan, disk, _most_wanted(scan.files, missing, _HURRIED_BYTES), outdated)

    def _compare(self, scan: Scan, disk: Store | None) -> tuple[set[str], list[str]]:
        """The keys that the disk lacks, and those that it should no longer show."""
        known = self._compared
        if known is None or known[0] is not scan or known[1] is not disk:
            new, gone = scan.since(disk.keys if disk else set())
            known = self._compared = scan, disk, new, list(gone)
        return known[2:]

    def _view(self, scan: Scan, disk: Store | None, missing: set[str], outdated: list[str]) -> View:
        spare = self._spare if missing else None
        if missing and (spare is None or spare.files.keys() != missing):
            kept = [file for key, file in spare.files.items() if key in missing] if spare else []
            unread = missing - {file.key for file in kept}
            spare = Spare([*kept, *map(Held, self._read(scan, unread))])
        self._spare = spare
        stores = [store for store in (disk, spare) if store]
        return View(stores, scan.files, analyzer(self._languages()), outdated, scan.plan.sources)

    def _save(self, scan: Scan, only: set[str] | None) -> None:
        failure = None
        try:
            _retry(lambda: self._write(scan, only))
        except files.Busy:
            pass
        except OSError as error:
            failure = f"The search index cannot be saved, so searches are slow: {describe(error)[:200]}"
        self.workspace.state.fault("index", failure)

    def _write(self, scan: Scan, only: set[str] | None) -> None:
        with self.workspace.lock("index", wait=False):
            folder, disk = self._folder(), self._open_disk()
            now_secret = tuple(f"{shown}\0" for shown in scan.listing.withheld)
            if folder.exists():
                _probe(folder / ".tantivy-meta.lock")
                _probe(folder / ".tantivy-writer.lock")
            if disk is None or any(key.startswith(now_secret) for key in disk.keys):
                self.discard()
                self.workspace.private_dir("index", folder.name)
            store = Store(folder)  # its own snapshot: other threads go on searching the open one
            new, gone = scan.since(store.keys)
            store.write(gone, self._read(scan, new if only is None else new & only))

    def _read(self, scan: Scan, keys: set[str]) -> Iterator[Entry]:
        terms = analyzer(self._languages())
        for key in sorted(keys):
            file = scan.files[key]
            if file.source.name == RECORD:  # it only grows, or is replaced whole
                yield search.messages.entry(key, file, terms)
                continue
            if 0 <= (age := time.time() - file.stat.st_ctime) < 0.01:
                time.sleep(0.01 - age)  # a second edit within the file clock's tick would get the same key
            document = search.document.Document(self.workspace, file)
            yield Entry(key, document.passages(key, terms), document.problem)
        if len(keys) > MANY_FILES:
            terms.clear()  # a large folder's vocabulary is not worth its memory afterwards


def _is_small(scan: Scan, missing: set[str], outdated: list[str]) -> bool:
    """Whether searching it in memory is quicker than a commit, which waits for the disk."""
    few = len(missing) + len(outdated) < 30
    return few and sum(scan.files[key].stat.st_size for key in missing) < _WORTH_A_COMMIT


def _most_wanted(listed: dict[str, File], missing: set[str], room: int) -> set[str]:
    """The unindexed files that fit so many bytes: the standards, then the latest conversations and notes."""

    def urgency(key: str) -> tuple[bool, bool, bool, float]:
        source = listed[key].source
        return source.recall, source.name == "standards", source.name == RECORD, listed[key].stat.st_mtime

    keys = set()
    for key in sorted(missing, key=urgency, reverse=True):
        if listed[key].stat.st_size <= room:
            keys.add(key)
            room -= listed[key].stat.st_size + 500
    return keys


def _probe(path: Path) -> None:
    with files.lock(path, wait=False):
        pass


def _retry(action: Callable[[], None]) -> None:
    """Give a rival a tenth of a second to release a lock."""
    for _ in range(5):
        with suppress(files.Busy):
            return action()
        time.sleep(0.02)
    return action()
