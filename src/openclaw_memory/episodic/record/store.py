"""The record's files: `MONTH/DAY.CHAT.CONVERSATION.ORIGIN.PART.md`, where chat and conversation are digests.

A file is kept small, because each exchange makes search read its whole file again.
"""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import groupby
from pathlib import Path
from typing import Literal, NamedTuple

from openclaw_memory import hookspecs
from openclaw_memory.language import tr
from openclaw_memory.session import Session
from openclaw_memory.system import changes, files
from openclaw_memory.text.words import digest
from openclaw_memory.workspace import Workspace

from . import fixes, settings
from .message import Message, Parsed, parse, quoted

Origin = Literal["live", "past"]
"""Written by a hook, or imported from a transcript."""

_FULL_BYTES = 16_000
"""Bytes after which the next exchange starts a new part."""
_DAY = r"\d{4}-\d\d-\d\d"
_NAME = r"(\d{4}-\d\d-\d\d)\.(\w{8})\.(\w{8})\.(live|past)\.(\d+)\.md"  # 2027-01-06.1a2b3c4d.5e6f7a8b.live.1.md


class Part(NamedTuple):
    """One file of the record, as its name describes it."""

    day: str
    chat: str
    conversation: str
    origin: str
    number: int
    path: str


def folder(workspace: Workspace) -> Path:
    return workspace.state_dir / settings.FOLDER


def chat_mark(session: Session) -> str:
    """The `mark` of a session's chat. Terminal hosts start a new session each time, so there `chat` names it."""
    return mark(str(session.chat) if session.kind == "direct" and session.chat else session.id)


def mark(name: str) -> str:
    """What stands for a chat or a conversation in a file's name."""
    return digest(name)[:8]


def parts(workspace: Workspace, holding: str = "", since: float = 0) -> list[Part]:
    """The files whose names hold a mark, from about a moment on; oldest first."""
    first_day = f"{workspace.local(since - settings.DAY):%Y-%m-%d}" if since > settings.DAY else ""
    top = folder(workspace)
    if not top.is_dir():
        return []
    chosen = []
    for month in os.listdir(top):
        place = f"{top}/{month}"
        if month < first_day[:7] or not os.path.isdir(place):
            continue
        for name in os.listdir(place):
            if holding not in name or name < first_day:
                continue
            if match := re.fullmatch(_NAME, name):
                day, chat, conversation, origin, number = match.groups()
                chosen.append(Part(day, chat, conversation, origin, int(number), f"{place}/{name}"))
    return sorted(chosen)


def day_of(name: str) -> str | None:
    day = re.match(_DAY, name)
    return day[0] if day else None


def read(path: str) -> Parsed:
    """A byte that is not UTF-8 costs one character here, not the file."""
    try:
        return parse(files.normalise(Path(path).read_text("utf-8", "replace")))
    except FileNotFoundError:
        return Parsed([], [])


def messages(chosen: list[Part]) -> Iterator[Message]:
    """In the order in which they were said: a gap may have been filled long after."""
    for _, of_one_day in groupby(chosen, lambda part: part.day):
        said = [message for part in of_one_day for message in read(part.path).messages]
        yield from sorted(said, key=lambda message: message.at)


def append(workspace: Workspace, exchanges: Iterable[list[Message]], origin: Origin) -> None:
    """Each exchange is one write, so a kill loses at most that one."""
    written = set()
    with workspace.lock("record"):
        for exchange in exchanges:
            session = exchange[0].session
            day = f"{workspace.local(exchange[0].at):%Y-%m-%d}"
            month = workspace.private_dir(settings.FOLDER, day[:7])
            path = _open_part(f"{month}/{day}.{chat_mark(session)}.{mark(str(session.conversation))}.{origin}")
            text = "".join(message.render(workspace.local(message.at)) for message in exchange)
            files.append_text(path, text, first=f"# {day}\n", durable=False)
            written.add(path)
    if written:
        workspace.hooks.each(hookspecs.search.files_changed, workspace, sorted(written))


def _open_part(stem: str) -> Path:
    """The last part, or a new one if that is full. It is found by doubling and halving: a busy day has hundreds."""
    last = 0
    absent = 1
    while os.path.exists(f"{stem}.{absent}.md"):
        last = absent
        absent *= 2
    while absent - last > 1:
        middle = (last + absent) // 2
        if os.path.exists(f"{stem}.{middle}.md"):
            last = middle
        else:
            absent = middle
    info = changes.stat(f"{stem}.{last}.md")
    number = last if info and info.st_size < _FULL_BYTES else absent
    return Path(f"{stem}.{number}.md")


def rewrite(
    workspace: Workspace,
    path: str,
    change: Callable[[list[Message]], list[Message]],
    drops_line: Callable[[str], bool] = lambda _line: False,
) -> bool:
    """Replace a file's messages, and return whether that changed it. Damaged lines stay, unless `drops_line`."""
    with workspace.lock("record"):
        if not os.path.exists(path):
            return False
        lines = files.normalise(Path(path).read_text("utf-8", "replace")).split("\n")
        before, damaged = parse("\n".join(lines))
        after = change(before)
        strays = [lines[number - 1] for number in damaged if not drops_line(lines[number - 1])]
        if after == before and len(strays) == len(damaged):
            return False
        texts = [message.render(workspace.local(message.at)) for message in after]
        if strays:
            texts.append("\n" + quoted("\n".join(strays)) + "\n")
        files.write_text(Path(path), f"# {Path(path).name[:10]}\n{''.join(texts)}")
    return True


def expire(workspace: Workspace) -> str | None:
    """Delete the days that are older than `record.days`."""
    oldest = settings.oldest_kept(workspace)
    fixes.drop_before(workspace, oldest)
    first_day = f"{workspace.local(oldest):%Y-%m-%d}"
    old = [part for part in parts(workspace) if part.day < first_day] if oldest > 0 else []
    if not old:
        return None
    for part in old:
        os.unlink(part.path)
    workspace.hooks.each(hookspecs.forgetting.text_erased, workspace)
    return tr("Deleted the conversations from before {day}.", day=first_day)
