"""One watcher for all the workspaces of a process, so that a search need not look at every file."""

import atexit
import os
import threading
import time
from collections.abc import Callable

Listener = Callable[[set[str] | None], None]


class Watcher:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._wanted: dict[Listener, set[str]] = {}
        self._active: dict[Listener, set[str]] = {}
        self._thread: threading.Thread | None = None
        atexit.register(self._stop)

    def follow(self, listener: Listener, folders: set[str]) -> None:
        """Call `listener` with the paths that change in these folders, or None if unsure. With no folders, stop."""
        with self._lock:
            if self._wanted.get(listener) is folders:
                return
            wanted = dict(self._wanted)  # a new one, since the watching thread compares it with the old
            wanted.pop(listener, None)
            if folders:
                wanted[listener] = folders
            self._wanted = wanted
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

    def _watch(self, wanted: dict[Listener, set[str]]) -> None:
        from watchfiles import Change, watch

        folders = set[str]().union(*wanted.values())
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
            for listener, own in wanted.items():
                if not self._active:  # at the start, anything may have been missed
                    listener(None)
                    continue
                touched = {path for _, path in changes if path in own or os.path.dirname(path) in own}
                if touched:
                    listener(touched)
            self._active = wanted
            replaced = any(path in folders and change != Change.modified for change, path in changes)
            if replaced or wanted != self._wanted:
                return


WATCHER = Watcher()
