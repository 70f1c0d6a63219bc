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

from .. import __version__, files, sources
from ..errors import describe
from ..hookspecs.search import Source
from ..sources import File, Listing
from ..workspace import Workspace
from .background import worker
from .settings import SearchSettings
from .store import Passage, Store
from .terms import Analyzer, analyzer
from .watch import WATCHER

T = TypeVar("T")

FORMAT = 1
_WATCH_FROM = 100  # files and folders; fewer are quicker to look at than to watch
_TRUST_WATCHER = 60.0  # seconds; network drives send no events
_HURRIED_BYTES = 400_000
_KEPT_OPEN = 8
_open: OrderedDict["Index", None] = OrderedDict()
_opening = threading.Lock()


class View(NamedTuple):
    """What one search sees."""

    stores: list[Store]
    files: dict[str, File]
    analyzer: Analyzer
    outdated: list[str]
    """The keys of files that the stores still hold, but that have changed or gone."""


class _Plan(NamedTuple):
    sources: list[Source]
    secret: list[str]
    exclude: tuple[str, ...]


class _Scan(NamedTuple):
    plan: _Plan
    at: float
    listing: Listing
    files: dict[str, File]


class Index:
    """Get it with `workspace.service(Index)`."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self._updating = threading.Lock()
        self._scan: _Scan | None = None
        self._changes = self._scanned_changes = 0
        self._disk: tuple[object, Store] | None = None
        self._spare: Store | None = None
        self._current: tuple[_Scan, Store] | None = None
        self._queued = self._closed = False

    def use(self, action: Callable[[View], T], *, hurried: bool = False) -> T:
        """Run `action` on a current view. A hurried one waits for nothing and covers only the recall sources."""
        try:
            return action(self._hurried_view() if hurried else self._full_view())
        except BaseException as error:
            if not _is_damage(error):
                raise
        self.discard()
        return action(self._hurried_view() if hurried else self._full_view())

    def scan(self) -> _Scan:
        """The files as they are now."""
        plan, changes = self._plan(), self._changes
        if known := self._unchanged(plan):
            return known
        scan = self._scan = _scan(self.workspace, plan)
        self._scanned_changes = changes
        if self.workspace.long_lived and len(scan.files) + len(scan.listing.folders) >= _WATCH_FROM:
            WATCHER.follow(self.changed, frozenset(scan.listing.folders))
        return scan

    def changed(self) -> None:
        self._changes += 1

    def update_later(self) -> None:
        """In `serve`, bring the index up to date in the background; elsewhere the next search or `tick` does."""

        def update() -> None:
            self._queued = False
            if not self._closed:
                self.use(lambda _view: None)  # on a failure, the next search meets it too and reports it

        if self.workspace.long_lived and not self._queued:
            self._queued = True
            worker("indexer").submit(update)

    def standing(self, *, rescan: bool = True) -> tuple[int, int, list[str]]:
        """How many files there are, how many of them wait to be indexed, and what is wrong with any."""
        scan, disk = (not rescan and self._scan) or self.scan(), None
        problems: dict[str, str] = {}
        try:
            disk = self._open_disk()
            for store in filter(None, (disk, self._spare)):
                problems |= store.problems()
        except BaseException as error:
            if not _is_damage(error):
                raise
        waiting = len(scan.files.keys() - (disk.keys if disk else ()))
        return len(scan.files), waiting, scan.listing.problems + [problems[k] for k in problems if k in scan.files]

    def discard(self) -> None:
        """Remove the index from the disk. Deleted text lingers in tantivy's files, so this is how it is erased."""
        import shutil

        self._release()
        shutil.rmtree(self.workspace.state_dir / "index", ignore_errors=True)

    def close(self) -> None:
        self._closed = True
        WATCHER.follow(self.changed, frozenset())
        self._release()
        with _opening:
            _open.pop(self, None)

    def _plan(self) -> _Plan:
        workspace = self.workspace
        exclude = workspace.section("search", SearchSettings).exclude
        return _Plan(sources.declared(workspace), sources.secrets(workspace), ("skills", *exclude))

    def _unchanged(self, plan: _Plan) -> _Scan | None:
        """The last scan, if the watcher vouches for it."""
        last, quiet = self._scan, self._changes == self._scanned_changes and WATCHER.covers(self.changed)
        return last if last and quiet and last.plan == plan and time.monotonic() - last.at < _TRUST_WATCHER else None

    def _release(self) -> None:
        self._disk = self._spare = self._current = None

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
            version = folder, info.st_ino, info.st_mtime_ns, info.st_size
            if known is None or known[0] != version:
                _retry(lambda: _probe(folder / ".tantivy-meta.lock"))  # tantivy would wait for it without end
                known = self._disk = version, Store(folder)
        except (OSError, files.Busy):
            return None
        return known[1]

    def _full_view(self) -> View:
        with self._updating:
            scan, disk, current = self.scan(), self._open_disk(), self._current
            if disk and ((current and current[0] is scan and current[1] is disk) or disk.keys == scan.files.keys()):
                self._current, self._spare = (scan, disk), None
                return View([disk], scan.files, analyzer(self._languages()), [])
            failure = None
            try:
                _retry(lambda: self._write(scan))
            except files.Busy:
                pass
            except (OSError, ValueError) as error:
                if isinstance(error, ValueError) and "os error" not in str(error) and "Os {" not in str(error):
                    raise
                failure = f"The search index cannot be saved, so searches are slow: {describe(error)[:200]}"
            self.workspace.state.fault("index", failure)
            disk = self._open_disk()
            return self._with_spare(scan, disk, scan.files.keys() - (disk.keys if disk else ()))

    def _hurried_view(self) -> View:
        plan = self._plan()
        scan = self._unchanged(plan)
        if scan is None:  # the rest of the workspace may be a large project
            roots = [source.path for source in plan.sources if source.recall]
            inside = [each for each in plan.sources if any(map(each.path.is_relative_to, roots))]
            scan = _scan(self.workspace, plan._replace(sources=inside))
        disk = self._open_disk() if any(file.source.recall for file in scan.files.values()) else None
        indexed = disk.keys if disk else set()
        if not scan.files.keys() <= indexed or (scan is not self._scan and len(scan.files) >= _WATCH_FROM):
            self.update_later()
        return self._with_spare(scan, disk, _for_recall(scan.files, indexed))

    def _with_spare(self, scan: _Scan, disk: Store | None, missing: set[str]) -> View:
        spare = self._spare if missing else None
        if missing and (spare is None or spare.keys != missing):
            spare = Store(None)
            spare.write((), self._read(scan, missing))
        self._spare = spare
        outdated = list(disk.keys - scan.files.keys()) if disk else []
        return View([store for store in (disk, spare) if store], scan.files, analyzer(self._languages()), outdated)

    def _write(self, scan: _Scan) -> None:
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
            store.write(store.keys - scan.files.keys(), self._read(scan, scan.files.keys() - store.keys))

    def _read(self, scan: _Scan, keys: set[str]) -> Iterator[tuple[str, bool, Iterator[Passage], str | None]]:
        from .document import Document

        terms = analyzer(self._languages())
        for key in sorted(keys):
            file = scan.files[key]
            if 0 <= (age := time.time() - file.stat.st_ctime) < 0.01:
                time.sleep(0.01 - age)  # a second edit within the file clock's tick would get the same key
            document = Document(self.workspace, file)
            yield key, file.source.recall, document.passages(key, terms), document.problem
        if len(keys) > _WATCH_FROM:
            terms.clear()  # a large folder's vocabulary is not worth its memory afterwards


def _scan(workspace: Workspace, plan: _Plan) -> _Scan:
    listing = Listing(workspace, *plan)
    return _Scan(plan, time.monotonic(), listing, {_key(file): file for file in listing.files})


def _key(file: File) -> str:
    info, source = file.stat, file.source
    version = hash((info.st_ino, info.st_size, info.st_mtime_ns, info.st_ctime_ns, source.public, source.recall))
    return f"{file.shown}\0{source.name}{version:x}"


def _for_recall(listed: dict[str, File], indexed: set[str]) -> set[str]:
    """As many of the unindexed recall files as can be read in a moment, the standards first."""
    waiting = [(key, listed[key]) for key in listed.keys() - indexed if listed[key].source.recall]
    keys, room = set(), _HURRIED_BYTES
    for key, file in sorted(waiting, key=lambda item: (item[1].source.name != "standards", item[0])):
        if file.stat.st_size <= room:
            keys.add(key)
            room -= file.stat.st_size + 500
    return keys


def _is_damage(error: BaseException) -> bool:
    """tantivy reports a broken index as a ValueError or a Rust panic, and msgspec a broken passage as its own."""
    return isinstance(error, ValueError) or type(error).__name__ in ("PanicException", "DecodeError", "ValidationError")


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
