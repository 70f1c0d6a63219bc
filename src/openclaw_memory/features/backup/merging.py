"""Telling an edit from a loss, and joining a lost file with what has been written in its place. No file is touched."""

import io
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from openclaw_memory.core import proposals
from openclaw_memory.errors import Problem
from openclaw_memory.system import config, files
from openclaw_memory.system.blocks import LESSONS_BLOCK
from openclaw_memory.workspace import SETTINGS_FILE

from .contents import LOG, PROPOSALS, RECORD, STATE, is_damaged, is_json

_LESSONS_FILE_MARK = "<!-- openclaw-memory lessons v"
_BY_INSTALL = {"language", "timezone"}
"""The settings that `install` writes by itself."""
_BEFORE_AN_ENTRY = r"\n(?=## )"  # ## 14:05 decision
_BEFORE_AN_ITEM = r"\n(?=- )"  # - Water the quince.
_COMMENT = r"(?s)<!--.*?-->"


def was_erased(old: bytes, new: bytes) -> bool:
    """Whether a day of the log has a new mark of `forget` or `log redact`."""
    return any(new.count(mark) > old.count(mark) for mark in (b"[redacted ", b"[forgotten "))


def is_replaced(path: str, old: bytes, new: bytes) -> bool:
    """Whether the new file was started from nothing, and is no edit of the old one."""
    if new.startswith(old) or is_damaged(old):
        return False
    if path.startswith(STATE) or is_damaged(new):
        return True
    if path.startswith(LOG):
        entries = _entries(_text(old))[1:]
        return bool(entries) and not was_erased(old, new) and set(entries).isdisjoint(_entries(_text(new)))
    if path == SETTINGS_FILE:
        return _lacks_settings(_text(old), _text(new))
    before = _own_lines(_text(old))
    surviving = before & _own_lines(_text(new))
    return len(surviving) < len(before) / 2


def can_join(path: str, old: bytes, new: bytes) -> bool:
    if path == PROPOSALS:
        return is_json(old) and is_json(new)
    if path.startswith(STATE):
        return path.startswith(RECORD)
    return b"\0" not in old + new


def merged(path: str, old: bytes, new: bytes | None) -> bytes:
    """What a file should hold: all that is newer, and as much of the old as can stand beside it."""
    if new is None or (is_damaged(new) and not is_damaged(old)):
        return old
    if new.startswith(old) or not can_join(path, old, new):
        return new
    before = _text(old)
    now = _text(new)
    if path == PROPOSALS:
        result = proposals.joined(before, now, Path(path))
    elif path.endswith(".jsonl"):
        result = "".join(f"{line}\n" for line in dict.fromkeys([*before.splitlines(), *now.splitlines()]))
    elif path.startswith((LOG, RECORD)):
        title, *entries = _entries(before)
        newer = [entry for entry in _entries(now) if entry not in entries and not title.startswith(entry)]
        result = "\n\n".join([title, *entries, *newer]) + "\n"
    elif path == SETTINGS_FILE:
        result = _merged_settings(before, now)
    else:
        result = _merged_note(before, now)
    return new if result == now else result.encode(errors="surrogateescape")


def is_emptied(old: bytes, new: bytes | None) -> bool:
    """Whether a note has nothing left of its own, though it may have our block."""
    return bool(_own_lines(_text(old))) and not _own_lines(_text(new or b""))


def _text(data: bytes) -> str:
    """Bytes that are not UTF-8 pass through unchanged."""
    return files.normalise(data.decode(errors="surrogateescape"))


def _entries(day: str) -> list[str]:
    """A day's title, then each entry or message."""
    return [part.strip("\n") for part in re.split(_BEFORE_AN_ENTRY, day)]


def _own_lines(note: str) -> set[str]:
    """What a person or the agent wrote: no heading, comment or block of ours."""
    lines = re.sub(_COMMENT, "", _without_block(note)).split("\n")
    return {line.strip() for line in lines if line.strip() and not line.startswith("#")}


def _without_block(note: str) -> str:
    with suppress(Problem):
        return LESSONS_BLOCK.cut(note, Path())
    return note


def _merged_note(before: str, now: str) -> str:
    present = _own_lines(now)
    if present == _own_lines(before):
        return now
    if present < _own_lines(before):
        return before
    if _LESSONS_FILE_MARK in before:
        gap = "\n"
        parts = re.split(_BEFORE_AN_ITEM, _without_block(before))
    else:
        gap = "\n\n"
        parts = _without_block(before).split(gap)
    missing = [part.strip("\n") for part in parts if not _own_lines(part) <= present]
    if not missing:
        return now
    return gap.join([now.rstrip("\n"), *missing]) + "\n"


def _settings(file: str) -> Any:
    """None when the file is broken."""
    try:
        return config.load_yaml(file, Path(SETTINGS_FILE))
    except Problem:
        return None


def _lacks_settings(before: str, now: str) -> bool:
    old = _settings(before)
    new = _settings(now)
    if old is None or new is None:
        return False
    return set(new) <= _BY_INSTALL or not set(old) <= set(new)


def _merged_settings(before: str, now: str) -> str:
    from ruamel.yaml import YAML

    if not _lacks_settings(before, now):
        return now
    if set(_settings(now)) <= _BY_INSTALL:
        winner = before
        other = now
    else:
        winner = now
        other = before
    data = _settings(winner)
    missing = {name: value for name, value in _settings(other).items() if name not in data}
    if not missing:
        return winner
    data.update(missing)
    out = io.StringIO()
    YAML().dump(data, out)
    return out.getvalue()
