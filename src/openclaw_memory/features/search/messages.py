"""A file of the record as search sees it. Its secrets were masked when it was written."""

import os

from openclaw_memory import audience
from openclaw_memory.core.sources import File
from openclaw_memory.episodic.record import store as record
from openclaw_memory.episodic.record.message import Message
from openclaw_memory.errors import describe
from openclaw_memory.language import tr
from openclaw_memory.text import fence
from openclaw_memory.text.terms import Analyzer

from .passage import RECORDED, SEARCH_ONLY, Entry, Passage, ends_in_question, heard_by, window_tag
from .splitting import label_of, pieces

_WHOLE_CHARS = 900
"""A longer message is found in parts."""
_LINES_BEFORE = 5
"""Shown before the line asked for, of a message that must be cut."""


def entry(key: str, file: File, analyzer: Analyzer) -> Entry:
    try:
        messages, damaged_lines = record.read(file.path)
    except OSError as error:
        return Entry(key, [], tr("{cause}. It is not searched.", cause=describe(error).rstrip(".")))
    problem = None
    if damaged_lines:
        problem = tr(
            "{path}, line {line}: this is part of no message, so it is not searched.",
            path=file.path,
            line=damaged_lines[0],
        )
    return Entry(key, _passages(key, file, messages, analyzer), problem)


def around(file: File, line: int, hears: tuple[str, ...], room: int) -> str:
    """The message on a line and as many beside it as fit, of those that a session may hear."""
    messages = record.read(file.path).messages
    heard = [message for message in messages if not set(hears).isdisjoint(audience.labels(message.session))]
    chosen: list[Message] = []
    for message in sorted(heard, key=lambda message: _distance(message, line)):
        if len(message.text) > room:
            if chosen:
                break
            message.text = _cut(message, line, room)
        chosen.append(message)
        room -= len(message.text)
    chosen.sort(key=lambda message: message.line)
    day = _day(file)
    return "\n".join(fence.spoken(f"{day} {fence.shown_speaker(message.speaker)}", message.text) for message in chosen)


def _distance(message: Message, line: int) -> int:
    last_line = message.line + message.text.count("\n")
    return max(message.line - line, line - last_line, 0)


def _cut(message: Message, line: int, room: int) -> str:
    skipped = max(line - message.line - _LINES_BEFORE, 0)
    rest = "\n".join(message.text.split("\n")[skipped:])[:room]
    return f"…{rest}…" if skipped else f"{rest}…"


def _day(file: File) -> str | None:
    return record.day_of(os.path.basename(file.path))


def _passages(key: str, file: File, messages: list[Message], analyzer: Analyzer) -> list[Passage]:
    day = _day(file)
    passages: list[Passage] = []
    exchange = 0
    asked = ""
    for message in messages:
        if message.role == "user":
            exchange += 1
        tags = _tags(message)
        for block in pieces(message.line, message.text, "", _WHOLE_CHARS):
            if not block.text.strip():
                continue
            passage = Passage(
                key=key,
                path=file.shown,
                source=file.source.name,
                line=block.line + 1 if block.text.startswith("\n") else block.line,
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
                asked=asked,
                opens=not passages,
                first=False,
                speaker=message.speaker,
                at=message.at,
                exchange=exchange,
            )
            passages.append(passage)
        asked = passages[-1].own if passages and ends_in_question(message.text) else ""
    for number, passage in enumerate(passages):
        two_before = passages[max(number - 2, 0) : number]
        one_after = passages[number + 1 : number + 2]
        passage.near = "".join([neighbour.own for neighbour in two_before + one_after])
    return passages


def _tags(message: Message) -> tuple[str, ...]:
    tags = [RECORDED, *map(heard_by, audience.labels(message.session))]
    if message.window:
        tags.append(window_tag(message.window))
    if message.basis == "outside":
        tags.append(SEARCH_ONLY)
    return tuple(tags)
