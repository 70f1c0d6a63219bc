"""Keeping a workspace's index in step with its files.

Each file's version is a key in the index, so comparing the keys with a listing says what is out of date. What cannot
be written now, because another process is writing or the disk is full, is indexed in memory for this process.
"""

import threading
import time
from collections import Counter, OrderedDict
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, TypeVar

from openclaw_memory import __version__
from openclaw_memory.core import sources
from openclaw_memory.core.scans import MANY_FILES, Plan, Scan, Scanner
from openclaw_memory.core.sources import File
from openclaw_memory.errors import describe
from openclaw_memory.features import search
from openclaw_memory.system import changes, files
from openclaw_memory.system.background import worker
from openclaw_memory.text.terms import Analyzer, analyzer
from openclaw_memory.workspace import Workspace

from .settings import SearchSettings
from .store import Damaged, Passage, Store

T = TypeVar("T")

FORMAT = 2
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
    recalled: Counter[str]
    """How many files each recall source has."""


class Index:
    """Get it with `workspace.service(Index)`."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self._updating = threading.Lock()
        self._all, self._recall = Scanner(workspace), Scanner(workspace)
        self._disk: tuple[object, Store] | None = None
        self._spare: Store | None = None
        self._compared: dict[bool, tuple[Scan, Store | None, set[str], list[str]]] = {}
        self._queued = self._closed = False

    def use(self, action: Callable[[View], T], *, hurried: bool = False) -> T:
        """Run `action` on a current view. A hurried one waits for nothing and covers only the recall sources."""
        return self._mending(lambda: action(self._hurried_view() if hurried else self._full_view()))

    def update(self) -> None:
        """Bring the index on the disk up to date."""
        self._mending(lambda: self._full_view(save=True))

    def scan(self) -> Scan:
        """The files as they are now."""
        return self._all.scan(self._plan())

    def changed(self) -> None:
        self._all.changed()
        self._recall.changed()

    def update_later(self) -> None:
        """In `serve`, bring the index up to date in the background; elsewhere the next search or `tick` does."""

        def update() -> None:
            self._queued = False
            if not self._closed:
                self.update()  # on a failure, the next search meets it too and reports it
                self._recall.scan(self._recall_plan())

        if self.workspace.long_lived and not self._queued:
            self._queued = True
            worker("indexer").submit(update)

    def standing(self, *, rescan: bool = True) -> tuple[int, int, list[str]]:
        """How many files there are, how many of them wait to be indexed, and what is wrong with any."""
        scan, disk = (not rescan and self._all.last) or self.scan(), None
        problems: dict[str, str] = {}
        with suppress(Damaged):  # the next search builds it again
            disk = self._open_disk()
            for store in filter(None, (disk, self._spare)):
                problems |= store.problems()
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
        self._all.close()
        self._recall.close()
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

    def _recall_plan(self) -> Plan:
        """Without the rest of the workspace, which changes all day and may be a large project."""
        plan = self._plan()
        roots = tuple(f"{source.path}/" for source in plan.sources if source.recall)
        return plan._replace(sources=[each for each in plan.sources if f"{each.path}/".startswith(roots)])

    def _release(self) -> None:
        self._disk = self._spare = None
        self._compared = {}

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
            if disk and not save and self.workspace.long_lived and _is_small_edit(scan, missing, outdated):
                view = self._view(scan, disk, missing, outdated)
                self.update_later()
                return view
            failure = None
            try:
                _retry(lambda: self._write(scan))
            except files.Busy:
                pass
            except OSError as error:
                failure = f"The search index cannot be saved, so searches are slow: {describe(error)[:200]}"
            self.workspace.state.fault("index", failure)
            disk = self._open_disk()
            return self._view(scan, disk, *self._compare(scan, disk))

    def _hurried_view(self) -> View:
        scan = self._recall.scan(self._recall_plan(), hurried=True)
        disk = self._open_disk() if scan.recalled else None
        missing, outdated = self._compare(scan, disk, hurried=True)
        if missing or self._recall.overdue:
            self.update_later()
        return self._view(scan, disk, _for_recall(scan.files, missing), outdated)

    def _compare(self, scan: Scan, disk: Store | None, hurried: bool = False) -> tuple[set[str], list[str]]:
        """The keys that the disk lacks, and those that it should no longer show."""
        known = self._compared.get(hurried)
        if known is None or known[0] is not scan or known[1] is not disk:
            held = set() if disk is None else disk.recall_keys if hurried else disk.keys
            new, gone = scan.since(held)
            missing = {key for key in new if not hurried or scan.files[key].source.recall}
            known = self._compared[hurried] = scan, disk, missing, list(gone)
        return known[2:]

    def _view(self, scan: Scan, disk: Store | None, missing: set[str], outdated: list[str]) -> View:
        spare = self._spare if missing else None
        if missing and (spare is None or spare.keys != missing):
            spare = Store(None)
            spare.write((), self._read(scan, missing))
        self._spare = spare
        stores = [store for store in (disk, spare) if store]
        return View(stores, scan.files, analyzer(self._languages()), outdated, scan.recalled)

    def _write(self, scan: Scan) -> None:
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
            store.write(gone, self._read(scan, new))

    def _read(self, scan: Scan, keys: set[str]) -> Iterator[tuple[str, bool, Iterator[Passage], str | None]]:
        terms = analyzer(self._languages())
        for key in sorted(keys):
            file = scan.files[key]
            if 0 <= (age := time.time() - file.stat.st_ctime) < 0.01:
                time.sleep(0.01 - age)  # a second edit within the file clock's tick would get the same key
            document = search.document.Document(self.workspace, file)
            yield key, file.source.recall, document.passages(key, terms), document.problem
        if len(keys) > MANY_FILES:
            terms.clear()  # a large folder's vocabulary is not worth its memory afterwards


def _is_small_edit(scan: Scan, missing: set[str], outdated: list[str]) -> bool:
    """Whether indexing it in memory is quicker than a commit, which waits for the disk."""
    few = len(scan.files) >= MANY_FILES and len(missing) + len(outdated) < 10
    return few and sum(scan.files[key].stat.st_size for key in missing) < _HURRIED_BYTES // 4


def _for_recall(listed: dict[str, File], missing: set[str]) -> set[str]:
    """As many of the unindexed recall files as can be read in a moment, the standards first."""
    waiting = [(key, listed[key]) for key in missing]
    keys, room = set(), _HURRIED_BYTES
    for key, file in sorted(waiting, key=lambda item: (item[1].source.name != "standards", item[0])):
        if file.stat.st_size <= room:
            keys.add(key)
            room -= file.stat.st_size + 500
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
