"""Reading, replacing and locking files."""

import fcntl
import os
import stat
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache, partial
from pathlib import Path
from typing import IO

from openclaw_memory.errors import Problem, describe, os_cause
from openclaw_memory.language import tr

from . import changes

MAX_FILE_BYTES = 32 * 2**20
BOM = "\ufeff"
_UTF16_BOMS = (b"\xff\xfe", b"\xfe\xff")
_SKIPPED_AT_ONCE = 2**20
_UPDATE_TRIES = 20
_APPEND_SECONDS = 0.02


class Busy(Problem):
    """Another process or thread holds the lock."""


def read_exact(path: Path, limit: int = MAX_FILE_BYTES) -> str | None:
    """A file's text with its BOM and line endings as they are, or None when there is no such file."""
    try:
        with open(path, "rb") as file:
            if os.fstat(file.fileno()).st_size > limit:
                size = f"{limit // 1024:,}"
                raise Problem(
                    tr("{path} is larger than the limit of {size} KiB; split or shorten it.", path=path, size=size)
                )
            data = file.read()
    except FileNotFoundError:
        return None
    try:
        text = data.decode()
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        message = tr("{path}, line {line}: the text is not UTF-8; save the file as UTF-8.", path=path, line=line)
        raise Problem(message) from None
    if "\0" in text:
        raise Problem(tr("{path} holds NUL bytes, as UTF-16 and damaged files do; save it as UTF-8.", path=path))
    return text


@lru_cache(maxsize=1024)
def inside(folder: Path | str, *names: str) -> Path:
    """`Path(folder, *names)` for a path that a turn asks for many times: building one costs more than a `stat`."""
    return Path(folder, *names)


def normalise(text: str) -> str:
    """Text without a BOM and with every line ending as LF."""
    return text.removeprefix(BOM).replace("\r\n", "\n").replace("\r", "\n")


def read_text(path: Path, limit: int = MAX_FILE_BYTES) -> str | None:
    """A file's normalised text, or None when there is no such file."""
    text = read_exact(path, limit)
    return None if text is None else normalise(text)


def reread_text(path: Path, limit: int = MAX_FILE_BYTES) -> str | None:
    """`read_text` for a small file that every hook reads: while the file stays the same, it costs one `stat`."""
    try:
        info = os.stat(path)
    except FileNotFoundError:
        return None
    if not changes.is_settled(info):
        return read_text(path, limit)
    return _read_cached(path, limit, changes.stamp(info))


@lru_cache(maxsize=512)
def _read_cached(path: Path, limit: int, _stamp: changes.Stamp) -> str | None:
    return read_text(path, limit)


def lines(source: IO[bytes], limit: int, *, blanks: bool = False) -> Iterator[bytes | None]:
    """Each line, blank ones only if asked; None for one past the limit, which is never held whole."""
    while line := source.readline(limit + 1):
        if len(line) > limit:
            yield None
            while line and not line.endswith(b"\n"):
                line = source.readline(_SKIPPED_AT_ONCE)
        elif blanks or not line.isspace():
            yield line


def write_text(path: Path, text: str, *, only_if: Callable[[], bool] = lambda: True) -> bool:
    """Replace a file whole or not at all, through a symlink and keeping its mode. Return whether it changed."""
    return write_bytes(path, text.encode(), only_if=only_if)


def write_bytes(path: Path, data: bytes, *, only_if: Callable[[], bool] = lambda: True) -> bool:
    """`only_if` is asked at the last moment, and with False the file stays as it is."""
    target = Path(os.path.realpath(path))
    mode = None
    with suppress(FileNotFoundError):
        if target.read_bytes() == data:
            return False
        mode = stat.S_IMODE(target.stat().st_mode)
    target.parent.mkdir(parents=True, exist_ok=True)
    temporary = target.with_name(f".{os.urandom(8).hex()}.tmp")
    try:
        with open(temporary, "xb") as file:
            if mode is not None:
                os.fchmod(file.fileno(), mode)
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        if not only_if():
            return False
        os.replace(temporary, target)
    except OSError as error:
        cause = os_cause(str(error.strerror))
        message = tr("Cannot write {path}: {cause}. Check the free space and the permissions.", path=path, cause=cause)
        raise Problem(message) from error
    finally:
        with suppress(OSError):
            temporary.unlink()
    return True


def update_text(path: Path, change: Callable[[str], str]) -> bool:
    """Rewrite a file that others edit with no lock, and lose none of their edits. Return whether it changed."""
    for _ in range(_UPDATE_TRIES):
        with open(path if path.exists() else os.devnull, "rb") as replaced:
            old = read_exact(path) or ""
            new = change(old)
            if new == old:
                return False
            if write_text(path, new, only_if=partial(_only_grew, path, replaced.fileno(), old.encode())):
                time.sleep(_APPEND_SECONDS)  # whoever had the old file open still writes to it
                replaced.seek(len(old.encode()))
                if appended := replaced.read():
                    with open(path, "ab") as file:
                        file.write(appended)
                return True
    raise Problem(tr("{path} keeps changing, so it was left alone; try again.", path=path))


def _only_grew(path: Path, descriptor: int, old: bytes) -> bool:
    """Whether the path is still the open file, which is as it was or was appended to."""
    if not path.exists():
        return not old
    is_same_file = os.path.samestat(path.stat(), os.fstat(descriptor))
    return is_same_file and os.pread(descriptor, len(old), 0) == old


@contextmanager
def lock(path: Path, *, wait: bool = True) -> Iterator[None]:
    """Exclude other threads and processes. Not re-entrant; a killed holder releases it."""
    with open(path, "ab") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX if wait else fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise Busy(tr("Another {name} run is under way; try again when it ends.", name=path.stem)) from None
        yield


def append_text(path: Path, text: str, *, first: str = "", durable: bool = True) -> None:
    """Add whole lines, or nothing. A new file gets `first` before them. Hold a lock around this."""
    with open(path, "a+b", buffering=0) as file:
        length = file.seek(0, os.SEEK_END)
        if os.pread(file.fileno(), 2, 0) in _UTF16_BOMS:
            raise Problem(tr("{path} is UTF-16, and an entry would damage it; save it as UTF-8.", path=path))
        if length == 0:
            lead = first
        elif os.pread(file.fileno(), 1, length - 1) == b"\n":
            lead = ""
        else:
            lead = "\n"
        data = f"{lead}{text}".encode()
        try:
            while data:
                written = file.write(data)
                data = data[written:]
            if durable:
                os.fsync(file.fileno())
        except OSError as error:
            file.truncate(length)  # half an entry is worse than none
            cause = describe(error)
            message = tr("The entry was not saved to {path}: {cause}. Free some space.", path=path, cause=cause)
            raise Problem(message) from error
