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

from msgspec import Struct

from openclaw_memory import __version__
from openclaw_memory.core import sources
from openclaw_memory.core.scans import MANY_FILES, Plan, Scan, Scanner
from openclaw_memory.core.sources import File
from openclaw_memory.episodic.record.settings import SOURCE as RECORD
from openclaw_memory.errors import describe
from openclaw_memory.features import search
from openclaw_memory.hookspecs.search import Source
from openclaw_memory.language import tr
from openclaw_memory.system import background, changes, files
from openclaw_memory.text.terms import Analyzer, analyzer
from openclaw_memory.workspace import Workspace

from .memory_store import LoadedFile, MemoryStore
from .passage import Entry, Passage, Scope
from .settings import SearchSettings
from .store import LAST_LINE, Damaged, Store

T = TypeVar("T")

FORMAT = 3
_WORTH_A_COMMIT = 64_000
"""Bytes of files. Fewer are quicker to search in memory."""
_FILES_WORTH_A_COMMIT = 30
_HURRIED_BYTES = 400_000
"""The most that a prompt reads into memory."""
_HURRIED_COMMIT = 1_500_000
"""The most that a prompt adds to the index, where no background does it."""
_BYTES_PER_FILE = 500
"""What opening a file costs, as so many bytes read."""
_FILE_CLOCK_TICK = 0.01
_RETRIES = 5
_RETRY_SECONDS = 0.02
_KEPT_OPEN = 8
_open: OrderedDict["Index", None] = OrderedDict()
"""The indexes that this process has open, the last used last."""
_opening = threading.Lock()


class View(Struct, frozen=True):
    """What one search sees."""

    stores: list[Store | MemoryStore]
    files: dict[str, File]
    analyzer: Analyzer
    outdated: list[str]
    """The keys of files that the stores still hold, but that have changed or gone."""
    sources: list[Source]

    def tagged(self, tag: str) -> int:
        """About how many passages have a tag."""
        return sum([store.tagged(tag) for store in self.stores])

    def of_file(self, key: str, scope: Scope, first: int = 0, last: int = LAST_LINE) -> list[Passage]:
        """A file's passages that start on these lines, in order."""
        return [passage for store in self.stores for passage in store.of_file(key, scope, first, last)]

    def within(self, scope: Scope) -> set[str]:
        """The keys of the files that have a passage in the scope."""
        return {key for store in self.stores for key in store.within(scope)}


class Summary(NamedTuple):
    files: int
    waiting: int
    """How many of them are not indexed yet."""
    problems: list[str]


class _Backlog(Struct, frozen=True):
    """How the index on the disk differs from the files."""

    scan: Scan
    disk: Store | None
    missing: set[str]
    outdated: list[str]

    @property
    def is_small(self) -> bool:
        """Whether searching it in memory is quicker than a commit, which waits for the disk."""
        if len(self.missing) + len(self.outdated) >= _FILES_WORTH_A_COMMIT:
            return False
        return sum(self.scan.files[key].stat.st_size for key in self.missing) < _WORTH_A_COMMIT

    def most_wanted(self, room: int) -> set[str]:
        """The missing files that fit so many bytes: the standards, then the latest conversations and notes."""

        def urgency(key: str) -> tuple[bool, bool, bool, float]:
            file = self.scan.files[key]
            return file.source.recall, file.source.name == "standards", file.source.name == RECORD, file.stat.st_mtime

        keys = set()
        for key in sorted(self.missing, key=urgency, reverse=True):
            size = self.scan.files[key].stat.st_size
            if size <= room:
                keys.add(key)
                room -= size + _BYTES_PER_FILE
        return keys


class Index:
    """Get it with `workspace.service(Index)`."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self._updating = threading.Lock()
        self._scanner = Scanner(workspace)
        self._disk: tuple[object, Store] | None = None
        """With the version of its last commit."""
        self._in_memory: MemoryStore | None = None
        self._last_backlog: _Backlog | None = None
        self._queued = False
        self._closed = False

    def use(self, action: Callable[[View], T], *, hurried: bool = False) -> T:
        """Run `action` on a current view. A hurried one waits for no one, and may lack part of a large backlog."""
        view = self._hurried_view if hurried else self._full_view
        return self._mending(lambda: action(view()))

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

    def summary(self, *, rescan: bool = True) -> Summary:
        scan = self._scanner.last
        if rescan or scan is None:
            scan = self.scan()
        disk = None
        by_key: dict[str, str] = {}
        with suppress(Damaged):  # the next search builds it again
            disk = self._open_disk()
            if disk:
                by_key |= disk.problems()
        if in_memory := self._in_memory:
            by_key |= in_memory.problems()
        problems = [problem for key, problem in by_key.items() if key in scan.files]
        waiting = scan.since(disk.keys if disk else set()).new
        return Summary(len(scan.files), len(waiting), scan.listing.problems + problems)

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
        """Run `action`, and once more on a new index if this one proves damaged."""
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
        self._disk = None
        self._in_memory = None
        self._last_backlog = None

    def _languages(self) -> tuple[str, ...]:
        return self.workspace.section("search", SearchSettings).languages

    def _folder(self) -> Path:
        """Named for all that its contents depend on. Files' problems are stored in the workspace's language."""
        name = "-".join([f"v{FORMAT}", __version__, self.workspace.settings.language, *self._languages()])
        return self.workspace.state_dir / "index" / name

    def _open_disk(self) -> Store | None:
        """The index as last committed, if there is one and it can be opened without waiting."""
        folder = self._folder()
        known = self._disk
        self._note_use()
        try:
            version = (folder, changes.stamp((folder / "meta.json").stat()))
            if known and known[0] == version:
                return known[1]
            _retry(lambda: _check_unlocked(folder / ".tantivy-meta.lock"))  # tantivy would wait for it without end
            store = Store(folder)
        except (OSError, files.Busy):
            return None
        self._disk = (version, store)
        return store

    def _note_use(self) -> None:
        """An open index costs a thread and some memory, so only the last few used stay open."""
        with _opening:
            _open[self] = None
            _open.move_to_end(self)
            if len(_open) > _KEPT_OPEN:
                oldest, _ = _open.popitem(last=False)
                oldest._release()

    def _full_view(self, save: bool = False) -> View:
        with self._updating:
            scan = self.scan()
            backlog = self._backlog(scan)
            if backlog.disk and not (backlog.missing or backlog.outdated):
                return self._view(backlog, backlog.missing)
            may_save_later = self.workspace.long_lived and not save and len(scan.files) >= MANY_FILES
            if backlog.disk and may_save_later and backlog.is_small:
                view = self._view(backlog, backlog.missing)
                self.update_later()
                return view
            self._save(scan)
            backlog = self._backlog(scan)
            return self._view(backlog, backlog.missing)

    def _hurried_view(self) -> View:
        scan = self._scanner.scan(self._plan(), hurried=True)
        backlog = self._backlog(scan)
        if self.workspace.long_lived:
            if not backlog.is_small or self._scanner.overdue:
                self.update_later()
        elif not backlog.is_small:
            most_wanted = backlog.most_wanted(_HURRIED_COMMIT)
            if most_wanted:
                self._save(scan, only=most_wanted)
                backlog = self._backlog(scan)
        return self._view(backlog, backlog.most_wanted(_HURRIED_BYTES))

    def _backlog(self, scan: Scan) -> _Backlog:
        disk = self._open_disk()
        backlog = self._last_backlog
        if backlog is None or backlog.scan is not scan or backlog.disk is not disk:
            new, gone = scan.since(disk.keys if disk else set())
            backlog = _Backlog(scan, disk, new, list(gone))
            self._last_backlog = backlog
        return backlog

    def _view(self, backlog: _Backlog, keys_to_load: set[str]) -> View:
        scan = backlog.scan
        in_memory = self._load(scan, keys_to_load) if keys_to_load else None
        self._in_memory = in_memory
        stores = [store for store in (backlog.disk, in_memory) if store]
        return View(stores, scan.files, analyzer(self._languages()), backlog.outdated, scan.plan.sources)

    def _load(self, scan: Scan, keys: set[str]) -> MemoryStore:
        """These files in memory. Those that the last search loaded are not read again."""
        last = self._in_memory
        if last and last.files.keys() == keys:
            return last
        kept = [file for key, file in last.files.items() if key in keys] if last else []
        unread = keys - {file.key for file in kept}
        return MemoryStore([*kept, *map(LoadedFile, self._read(scan, unread))])

    def _save(self, scan: Scan, only: set[str] | None = None) -> None:
        """Commit the changes. Of the new files, `only` names those to take; None means all."""
        failure = None
        try:
            _retry(lambda: self._write(scan, only))
        except files.Busy:
            pass
        except OSError as error:
            failure = tr("The search index cannot be saved, so searches are slow: {cause}", cause=describe(error)[:200])
        self.workspace.state.fault("index", failure)

    def _write(self, scan: Scan, only: set[str] | None) -> None:
        with self.workspace.lock("index", wait=False):
            folder = self._folder()
            disk = self._open_disk()
            now_secret = tuple(f"{shown}\0" for shown in scan.listing.withheld)
            if folder.exists():
                _check_unlocked(folder / ".tantivy-meta.lock")
                _check_unlocked(folder / ".tantivy-writer.lock")
            if disk is None or any(key.startswith(now_secret) for key in disk.keys):
                self.discard()
                self.workspace.private_dir("index", folder.name)
            store = Store(folder)  # its own snapshot: other threads go on searching the open one
            new, gone = scan.since(store.keys)
            if only is not None:
                new &= only
            store.write(gone, self._read(scan, new))

    def _read(self, scan: Scan, keys: set[str]) -> Iterator[Entry]:
        terms = analyzer(self._languages())
        for key in sorted(keys):
            file = scan.files[key]
            if file.source.name == RECORD:  # it only grows, or is replaced whole
                yield search.messages.entry(key, file, terms)
                continue
            age = time.time() - file.stat.st_ctime
            if 0 <= age < _FILE_CLOCK_TICK:
                time.sleep(_FILE_CLOCK_TICK - age)  # a second edit within the tick would get the same key
            document = search.document.Document(self.workspace, file)
            yield Entry(key, document.passages(key, terms), document.problem)
        if len(keys) > MANY_FILES:
            terms.clear()  # a large folder's vocabulary is not worth its memory afterwards


def _check_unlocked(path: Path) -> None:
    """Raise `Busy` if the lock is held."""
    with files.lock(path, wait=False):
        pass


def _retry(action: Callable[[], None]) -> None:
    """Give another process a tenth of a second to release a lock."""
    for _ in range(_RETRIES):
        with suppress(files.Busy):
            return action()
        time.sleep(_RETRY_SECONDS)
    return action()
