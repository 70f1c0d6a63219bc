"""Threads for `serve`'s slow work, shared by all its workspaces."""

from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from concurrent.futures import Executor


@cache
def worker(name: str) -> "Executor":
    from concurrent.futures import ThreadPoolExecutor

    return ThreadPoolExecutor(1, name)
