"""Threads that speak the language of the code that gave them their work."""

import threading
from collections.abc import Callable
from contextvars import copy_context
from functools import cache
from typing import TYPE_CHECKING

from openclaw_memory.language import spoken

if TYPE_CHECKING:
    from concurrent.futures import Executor


def thread(work: Callable[[], object], *, name: str | None = None, daemon: bool = False) -> threading.Thread:
    """A thread that is not yet started."""
    return threading.Thread(target=copy_context().run, args=[work], name=name, daemon=daemon)


def pool(size: int) -> "Executor":
    """Threads for one job, to use in a `with`."""
    from concurrent.futures import ThreadPoolExecutor

    return ThreadPoolExecutor(size, initializer=spoken.set, initargs=(spoken.get(),))


def submit(worker: str, work: Callable[[], object]) -> None:
    """Queue slow work of `serve` on the one thread of that name, which all its workspaces share."""
    _worker(worker).submit(copy_context().run, work)


@cache
def _worker(name: str) -> "Executor":
    from concurrent.futures import ThreadPoolExecutor

    return ThreadPoolExecutor(1, name)
