"""The checkouts of one git repository, read from git's own files: a hook cannot afford to start git."""

import os
from contextlib import suppress
from pathlib import Path


def top(folder: Path) -> Path | None:
    """The top of the checkout that a folder is in."""
    return next((above for above in (folder, *folder.parents) if os.path.exists(f"{above}/.git")), None)


def in_main(folder: Path) -> Path:
    """The same folder in the repository's main checkout. Outside a linked worktree that is the folder itself."""
    checkout = top(folder)
    if checkout is None:
        return folder
    with suppress(OSError):
        own = checkout / _line(checkout / ".git").removeprefix("gitdir: ")
        common = (own / _line(own / "commondir")).resolve()
        if common.name == ".git":  # a bare repository has no main checkout
            return common.parent / folder.relative_to(checkout)
    return folder


def in_linked(folder: Path) -> list[Path]:
    """A folder of the main checkout, in each linked worktree that has it."""
    checkout = top(folder)
    if checkout is None:
        return []
    linked = []
    for pointer in sorted(checkout.glob(".git/worktrees/*/gitdir")):
        with suppress(OSError):
            other = (pointer.parent / _line(pointer)).resolve().parent / folder.relative_to(checkout)
            if other.is_dir() and in_main(other) == folder:
                linked.append(other)
    return linked


def _line(path: Path) -> str:
    return os.fsdecode(path.read_bytes()).rstrip("\r\n")
