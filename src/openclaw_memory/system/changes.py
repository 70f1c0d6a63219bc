"""Telling that a file has changed without reading it."""

import os
import time

COARSEST_CLOCK = 2
"""Seconds. A second change within a file system's tick leaves the same stamp."""

Stamp = tuple[int, int, int, int]


def stamp(info: os.stat_result) -> Stamp:
    """What changes whenever a file's text or a folder's list of names does."""
    return info.st_ino, info.st_size, info.st_mtime_ns, info.st_ctime_ns


def stat(path: str | os.PathLike[str]) -> os.stat_result | None:
    """None for what is not there or cannot be looked at."""
    try:
        return os.stat(path)
    except (OSError, ValueError):
        return None


def stamp_of(path: str | os.PathLike[str]) -> Stamp | None:
    info = stat(path)
    return None if info is None else stamp(info)


def is_settled(info: os.stat_result, moment: float | None = None) -> bool:
    """Whether any change after this moment, or after now, is sure to give another stamp."""
    return abs((moment or time.time()) - info.st_ctime) >= COARSEST_CLOCK
