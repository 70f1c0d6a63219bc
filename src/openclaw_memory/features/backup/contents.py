"""Which files are copied: all of the state but what can be rebuilt, and the memory's files around it."""

import os
import re
import stat
import time
from collections.abc import Callable
from operator import attrgetter, itemgetter
from typing import NamedTuple

import msgspec

from openclaw_memory.episodic.record import settings as record
from openclaw_memory.system import changes, files
from openclaw_memory.workspace import SETTINGS_FILE, STATE_DIR, Workspace

from .place import MARK

STATE = f"{STATE_DIR}/"
LOG = "memory/sessions/"
RECORD = f"{STATE}{record.FOLDER}/"
FACTS = f"{STATE}core-v1/"
APPROVED = f"{FACTS}approved.md"
PROPOSALS = f"{FACTS}proposals.json"

AT_THE_TOP = ("CORE.md", "LEARNED.md", "MEMORY.md", SETTINGS_FILE)
_PASSED_OVER = re.compile(
    rf"""(?x) index | locks | gate-v1 | report\.html | request-.* | {MARK} | uninstalled | drafted
    | journal\.json                                # an old one would be taken for a write under way
    | .*\.lock | .*\.db (?:-wal|-shm|-journal)?    # databases are copied by their rows
    """
)

Files = dict[str, bytes]
"""What a workspace held at one moment, by path."""
Stamp = tuple[int, int, int]
"""A file's size, mtime and ctime. A plain tuple, since there is one for each file and its text is stored."""
_ctime = itemgetter(2)
_stamp: Callable[[os.stat_result], Stamp] = attrgetter("st_size", "st_mtime_ns", "st_ctime_ns")


class Folder(NamedTuple):
    files: dict[str, Stamp]
    """By their names."""
    stamp: str
    """Empty while a file is so new that another change could leave its stamp the same."""


def scan(workspace: Workspace) -> dict[str, Folder]:
    """The folders that hold something to copy, by their paths from the workspace."""
    root = str(workspace.root)
    settled_before = _settled_before()
    scanned: dict[str, Folder] = {}

    def note(folder: str, stamps: dict[str, Stamp]) -> None:
        if not stamps:
            return
        is_settled = max(map(_ctime, stamps.values())) < settled_before
        stamp = str(hash(frozenset(stamps.values()))) if is_settled else ""
        scanned[folder] = Folder(stamps, stamp)

    def walk(folder: str) -> None:
        """Names are looked up from the open folder, which is much quicker than whole paths."""
        try:
            opened = os.open(f"{root}/{folder}", os.O_RDONLY | os.O_DIRECTORY)
        except (FileNotFoundError, NotADirectoryError):
            return
        try:
            stamps, folders = _entries(opened, folder)
        finally:
            os.close(opened)
        note(folder, stamps)
        for name in folders:
            walk(f"{folder}/{name}")

    at_the_top = {name: changes.stat(f"{root}/{name}") for name in AT_THE_TOP}
    note("", {name: _stamp(info) for name, info in at_the_top.items() if info})
    walk("memory")
    walk(STATE_DIR)
    return scanned


def _entries(opened: int, folder: str) -> tuple[dict[str, Stamp], list[str]]:
    """A folder's files and folders, without links."""
    names = [name for name in os.listdir(opened) if name[0] != "." and name.isprintable()]
    is_state = folder.startswith(STATE_DIR)
    if is_state and not folder.startswith(RECORD):
        names = [name for name in names if not _PASSED_OVER.fullmatch(name)]
    stamps = {}
    folders = []
    for name in names:
        try:
            info = os.lstat(name, dir_fd=opened)
        except FileNotFoundError:
            continue
        if stat.S_ISREG(info.st_mode):
            if is_state or name.endswith(".md"):
                stamps[name] = _stamp(info)
        elif stat.S_ISDIR(info.st_mode) or f"{folder}/{name}/" == LOG:
            folders.append(name)
    return stamps, folders


def read(workspace: Workspace, path: str) -> bytes | None:
    try:
        return (workspace.root / path).read_bytes()
    except (FileNotFoundError, NotADirectoryError):
        return None


def is_damaged(data: bytes) -> bool:
    """What a crash or a full disk leaves of a text file."""
    return not data.strip(b"\0 \t\r\n")


def is_text(data: bytes) -> bool:
    return b"\0" not in data and data.decode(errors="ignore").encode() == data


def is_json(data: bytes) -> bool:
    try:
        msgspec.json.decode(text(data))
    except msgspec.DecodeError:
        return False
    return True


def stored_stamp(stamp: Stamp) -> str:
    """Empty while the file is so new that another change could leave its stamp the same."""
    return str(stamp) if _ctime(stamp) < _settled_before() else ""


def _settled_before() -> float:
    """In nanoseconds. A file changed since then may change again within the same tick of its clock."""
    return time.time_ns() - changes.COARSEST_CLOCK * 10**9


def is_expired(workspace: Workspace, path: str) -> bool:
    """Whether it is a conversation that `record.days` says must go."""
    oldest = record.oldest_kept(workspace)
    name = os.path.basename(path)
    if oldest <= 0 or not path.startswith(RECORD) or not name[:1].isdigit():
        return False
    day = name[: len("YYYY-MM-DD")]
    return day < f"{workspace.local(oldest):%Y-%m-%d}"


def text(data: bytes) -> str:
    return files.normalise(data.decode(errors="replace"))


def is_safe(path: str) -> bool:
    """Whether a path from a backup, which may come from elsewhere, is one that we copy."""
    inside = path in AT_THE_TOP or path.startswith((STATE, "memory/"))
    return inside and os.path.normpath(path) == path
