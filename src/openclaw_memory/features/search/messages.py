"""A file of the record as search sees it. Its secrets were masked when it was written."""

import os

from openclaw_memory import audience
from openclaw_memory.core.sources import File
from openclaw_memory.episodic.record import store as record
from openclaw_memory.episodic.record.message import Message
from openclaw_memory.errors import describe
from openclaw_memory.text import fence
from openclaw_memory.text.terms import Analyzer

from .passages import label_of, pieces
from .store import RECORDED, SEARCH_ONLY, Entry, Passage, heard_by

_WHOLE_CHARS = 900
"""A longer message is found in parts."""


def entry(key: str, file: File, analyzer: Analyzer) -> Entry:
    try:
        messages, damaged = record.read(file.path)
    except OSError as error:
        return Entry(key, [], f"{describe(error).rstrip('.')}. It is not searched.")
    problem = f"{file.path}, line {damaged[0]}: this is part of no message, so it is not searched." if damaged else None
    return Entry(key, _passages(key, file, messages, analyzer), problem)


def window_tag(window: str) -> str:
    return f"window:{window}"


def around(file: File, line: int, hears: tuple[str, ...], room: int) -> str:
    """The message on a line and as many beside it as fit, of those that a session may hear."""
    messages = record.read(file.path).messages
    heard = [message for message in messages if not set(hears).isdisjoint(audience.labels(message.session))]
    chosen: list[Message] = []
    for message in sorted(heard, key=lambda message: _distance(message, line)):
        if not chosen and len(message.text) > room:
            skipped = max(line - message.line - 5, 0)
            rest = "\n".join(message.text.split("\n")[skipped:])[:room]
            message.text = f"…{rest}…" if skipped else f"{rest}…"
        elif len(message.text) > room:
            break
        chosen.append(message)
        room -= len(message.text)
    chosen.sort(key=lambda message: message.line)
    return "\n".join(fence.spoken(f"{_day(file)} {message.speaker}", message.text) for message in chosen)


def _distance(message: Message, line: int) -> int:
    return max(message.line - line, line - message.line - message.text.count("\n"), 0)


def _day(file: File) -> str | None:
    return record.day_of(os.path.basename(file.path))


def _passages(key: str, file: File, messages: list[Message], analyzer: Analyzer) -> list[Passage]:
    day = _day(file)
    found: list[Passage] = []
    exchange = 0
    for number, message in enumerate(messages):
        exchange += message.role == "user"
        before = messages[number - 1] if number else None
        answers = before is not None and "?" in before.text[-200:]
        request = found[-1].own if answers and found else ""
        tags = _tags(message)
        for block in pieces(message.line, message.text, "", _WHOLE_CHARS):
            if not block.text.strip():
                continue
            passage = Passage(
                key=key,
                path=file.shown,
                source=file.source.name,
                line=block.line + block.text.startswith("\n"),
                text=block.text.removeprefix("\n"),
                header="",
                heading="",
                date=day,
                title=None,
                url=None,
                tags=tags,
                own=f" {analyzer.terms(block.text)}",
                topic="",
                label=analyzer.terms(label_of(block.text)),
                near="",
                asked=request,
                opens=not found,
                first=False,
                speaker=message.speaker,
                at=message.at,
                exchange=exchange,
            )
            found.append(passage)
    for number, passage in enumerate(found):
        neighbours = found[max(number - 2, 0) : number] + found[number + 1 : number + 2]
        passage.near = "".join([neighbour.own for neighbour in neighbours])
    return found


def _tags(message: Message) -> tuple[str, ...]:
    tags = [RECORDED, *map(heard_by, audience.labels(message.session))]
    if message.window:
        tags.append(window_tag(message.window))
    if message.basis == "outside":
        tags.append(SEARCH_ONLY)
    return tuple(tags)
