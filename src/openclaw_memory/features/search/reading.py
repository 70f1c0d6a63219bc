"""Reading the section around a hit."""

import os

from openclaw_memory.core import retired
from openclaw_memory.errors import Problem
from openclaw_memory.features import search
from openclaw_memory.language import tr
from openclaw_memory.workspace import Workspace

from .index import Index

MAX_READ = 8000
_MOST_SHOWN = 2 * MAX_READ
"""The line asked for is shown even if it is longer than `MAX_READ`, up to this."""


def read(
    workspace: Workspace, path: str, line: int, trusted: bool, hears: tuple[str, ...], member: bool = False
) -> str:
    """The section of an indexed file that holds a line, with its subsections, as far as this audience may see it."""
    shown = os.path.relpath(workspace.path(path.replace("\0", "")), workspace.root)
    files = workspace.service(Index).scan().files.values()
    file = next((file for file in files if file.shown == shown), None)
    if file is None:
        raise _refusal(path)
    is_record = file.source.name == "conversations"
    sees_it_whole = trusted or (member and (file.source.members or is_record))
    if not (sees_it_whole or file.source.public or file.source.name == "core"):
        raise _refusal(path)
    mark_retired = retired.marker(workspace, trusted)
    if is_record:
        text = search.messages.around(file, line, hears, MAX_READ)
        if not text:
            raise _refusal(path)
        return mark_retired(text)

    document = search.document.Document(workspace, file)
    lines = document.lines
    if not document.sections:
        raise Problem(document.problem) if trusted and document.problem else _refusal(path)
    if line > len(lines):
        message = tr(
            "{path} has only {lines} lines; search again, as it may have changed.", path=shown, lines=len(lines)
        )
        raise Problem(message)
    section = _section_lines(document, line, sees_it_whole)
    if section is None:
        raise _refusal(path)
    part = _part_around(lines, section, line)
    text = mark_retired("\n".join(lines[part.start : part.stop]).strip("\n"))
    if len(text) > _MOST_SHOWN:
        text = f"{text[:_MOST_SHOWN]}…"
    if "".join(lines[part.stop : section.stop]).strip():
        text += "\n" + tr("[The section goes on at line {line}.]", line=part.stop + 1)
    return text


def _refusal(path: str) -> Problem:
    """The same whether the file is missing or private."""
    return Problem(
        tr("`{path}` is not in the memory that this chat may read; use a path from `memory_find`.", path=path[:200])
    )


def _section_lines(document: "search.document.Document", line: int, sees_it_whole: bool) -> range | None:
    """The indexes of the lines of the section that holds a line, or None if it is private."""
    sections = document.sections
    number = max((number for number, section in enumerate(sections) if section.line <= line), default=0)
    section = sections[number]
    if not (sees_it_whole or document.is_public(section)):
        return None
    for later in sections[number + 1 :]:
        is_visible = sees_it_whole or document.is_public(later)
        if later.level <= section.level or not is_visible:
            return range(section.line - 1, later.line - 1)
    return range(section.line - 1, len(document.lines))


def _part_around(lines: list[str], section: range, line: int) -> range:
    """As much of a section as fits `MAX_READ`, with at most half of that before the line."""
    start = max(line - 1, section.start)
    stop = start
    size = 0
    while start > section.start:
        size += len(lines[start - 1]) + 1
        if size >= MAX_READ // 2:
            break
        start -= 1
    while stop < section.stop and (stop < line or size + len(lines[stop]) < MAX_READ):
        size += len(lines[stop]) + 1
        stop += 1
    return range(start, stop)
