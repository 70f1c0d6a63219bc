"""Comparing paths, as strings for speed."""

import os
import sys
from collections.abc import Iterator

_MOST_LINKS = 40
_FOLD = str.lower if sys.platform == "darwin" else str


def inside(path: str, folder: str) -> bool:
    """Whether a path is a folder or lies in it."""
    return f"{_FOLD(path)}/".startswith(f"{_FOLD(folder).rstrip('/')}/")


def parents(path: str) -> list[str]:
    """A path and each folder above it, as keys for a look-up."""
    chain = [_FOLD(path)]
    while chain[-1].strip("/"):
        chain.append(chain[-1].rpartition("/")[0] or "/")
    return chain


def entry(path: str) -> str:
    """The real place of a name: a link stays a link, as it does for `rm`, unless a slash follows it."""
    folder, name = os.path.split(path)
    return os.path.realpath(path) if name in ("", ".", "..") else os.path.join(os.path.realpath(folder), name)


def on_the_way(path: str) -> list[str]:
    """Each link that an absolute path leads through, and last the place where it ends."""
    links: list[str] = []
    here = "/"
    names = path.split("/")
    while names and len(links) < _MOST_LINKS:
        here = os.path.normpath(os.path.join(here, names.pop(0)))
        if os.path.islink(here):
            links.append(here)
            names[:0] = os.path.join(os.path.dirname(here), os.readlink(here)).split("/")
            here = "/"
    return [*links, os.path.realpath(path)]


def expand(path: str) -> Iterator[str]:
    """The existing files that a path with or without wildcards names."""
    if os.path.lexists(path):
        yield path
    elif "\0" not in path and any(char in path for char in "*?["):
        import glob

        folder = path
        while folder and not os.path.lexists(folder):
            folder = os.path.dirname(folder)
        yield from glob.iglob(glob.escape(folder) + path[len(folder) :])


def sample(folder: str, limit: int = 300) -> Iterator[str]:
    """A folder and some of what is in it."""
    yield folder
    for parent, folders, names in os.walk(folder):
        for name in [*folders, *names][:limit]:
            yield os.path.join(parent, name)
        limit -= len(folders) + len(names)
        if limit <= 0:
            return
