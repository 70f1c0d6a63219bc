"""The check that no secret sits in a memory file. Years of memory are thousands of files, so little is redone."""

import os
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from openclaw_memory.core import sources
from openclaw_memory.errors import Problem
from openclaw_memory.hookspecs.health import Finding
from openclaw_memory.system import files
from openclaw_memory.system.state import BUILD, UNAVAILABLE
from openclaw_memory.workspace import Workspace

from .local import FILES

_KEY = "health:leaks"
_COARSEST_CLOCK = 2  # seconds; a second change within a file system's tick leaves the same stamp


class _Sweep(Struct):
    build: int = BUILD
    """A newer release may know other kinds of secret."""
    plan: str = ""
    """What was asked of the listing; empty if that cannot be reused."""
    folders: dict[str, int] = {}
    files: dict[str, int] = {}
    """Both by path, with their stamps."""
    leaks: dict[str, list[int]] = {}
    """The lines that hold a secret."""


def check_secrets(workspace: Workspace) -> Iterator[Finding]:
    last = None
    with suppress(*UNAVAILABLE):
        last = workspace.state.get(_KEY, _Sweep)
    sweep = _sweep(workspace, last if last and last.build == BUILD else _Sweep())
    if sweep != last:
        with suppress(*UNAVAILABLE):
            workspace.state.set(_KEY, sweep)
    for path, lines in sweep.leaks.items():
        shown = path.removeprefix(f"{workspace.root}{os.sep}")
        how = "Run `openclaw-memory log redact`" if Path(path).is_relative_to(workspace.log_dir) else "Take it out"
        message = f"{shown}, line {', '.join(map(str, lines[:5]))}, holds a secret."
        fix = f"{how} and change the secret. A file that is meant to hold secrets belongs under Access in CORE.md."
        yield Finding(f"secret:{shown}", "fail", message, fix)
    if not sweep.leaks:
        yield Finding("secrets", "ok", f"No secret in {sum(map(bool, sweep.files.values()))} memory files.")


def _sweep(workspace: Workspace, last: _Sweep) -> _Sweep:
    """The files that Access names are meant to hold secrets, and the wiki is not ours."""
    ours = [each for each in sources.declared(workspace) if each.name not in ("wiki", "core")]
    secret = sources.secrets(workspace)
    now, paths = _Sweep(plan=repr((ours, secret)), folders=last.folders), list(last.files)
    if now.plan != last.plan or any(_stamp(folder) != stamp for folder, stamp in last.folders.items()):
        settled = (time.time() - _COARSEST_CLOCK) * 1e9
        listing = sources.Listing(workspace, ours, secret, exclude=(workspace.wiki_dir.name,))
        paths = [*(str(workspace.root / name) for name in FILES), *(file.path for file in listing.files)]
        now.folders = {folder: _stamp(folder) for folder in listing.folders}
        if listing.problems or any(stamp > settled for stamp in now.folders.values()):
            now.plan = ""
    now.files = {path: _stamp(path) for path in paths}
    for path, stamp in now.files.items():
        if lines := last.leaks.get(path) if stamp == last.files.get(path) else _secret_lines(Path(path)):
            now.leaks[path] = lines
    return now


def _stamp(path: str) -> int:
    """The time of the last change in nanoseconds, moved by the size; 0 for what is not there."""
    try:
        info = os.stat(path)
    except OSError:
        return 0
    return info.st_ctime_ns + info.st_size


def _secret_lines(path: Path) -> list[int]:
    from openclaw_memory.text.secrets import find_secrets

    try:
        text = files.read_text(path) or ""
    except (Problem, OSError):
        return []  # an unreadable file is reported by whoever needs it
    return sorted({text.count("\n", 0, start) + 1 for start, _ in find_secrets(text)[:20]})
