"""One watcher for all the workspaces of a process, so that a search need not look at every file."""

import atexit
import os
import threading
import time
from collections.abc import Callable

Listener = Callable[[], None]


class Watcher:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._wanted: dict[Listener, frozenset[str]] = {}
        self._active: dict[Listener, frozenset[str]] = {}
        self._thread: threading.Thread | None = None
        atexit.register(self._stop)

    def follow(self, listener: Listener, folders: frozenset[str]) -> None:
        """Call `listener` when anything in these folders changes; with none, stop."""
        with self._lock:
            others = {each: known for each, known in self._wanted.items() if each != listener}
            self._wanted = others | {listener: folders} if folders else others
            if self._wanted and self._thread is None:
                self._thread = threading.Thread(target=self._run, name="watcher", daemon=True)
                self._thread.start()

    def covers(self, listener: Listener) -> bool:
        """Whether silence means that nothing changed."""
        return listener in self._active and self._active.get(listener) == self._wanted.get(listener)

    def _stop(self) -> None:
        self._wanted = {}
        if thread := self._thread:
            thread.join(1)

    def _run(self) -> None:
        while True:
            with self._lock:
                wanted = self._wanted
                if not wanted:
                    self._thread = None
                    return
            try:
                self._watch(wanted)
            except (OSError, RuntimeError):  # the system is out of watches: each search looks at the files itself
                self._active = {}
                time.sleep(1)
            self._active = {}

    def _watch(self, wanted: dict[Listener, frozenset[str]]) -> None:
        from watchfiles import Change, watch

        folders = frozenset().union(*wanted.values())
        batches = watch(
            *filter(os.path.isdir, folders),
            watch_filter=None,
            recursive=False,
            debounce=100,
            step=30,
            rust_timeout=100,
            yield_on_timeout=True,
        )
        for changes in batches:
            touched = {os.path.dirname(path) for _, path in changes}
            for listener, own in wanted.items():
                if not self._active or not touched.isdisjoint(own):  # at the start, anything may have been missed
                    listener()
            self._active = wanted
            replaced = any(path in folders and change != Change.modified for change, path in changes)
            if replaced or wanted != self._wanted:
                return


WATCHER = Watcher()
