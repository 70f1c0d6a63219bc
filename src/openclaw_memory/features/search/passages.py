"""Splitting Markdown into passages: paragraphs, list items, table rows and code blocks.

This is a line scanner because markdown-it needs longer for a large folder than all the rest of indexing together.
A test holds its headings to markdown-it's.
"""

import re
from collections.abc import Iterator

from msgspec import Struct

from openclaw_memory.episodic.entry import HEADER

MAX_CHARS = 4000
"""A longer block is indexed in pieces."""

_ITEM_CHARS = 600
"""A list item holds its sub-items up to this size."""

_ATX = re.compile(r"(#{1,6})(?:[ \t\u00a0]+(.*))?")
_FENCE = re.compile(r"(?:(?:[-*+]|\d+[.)])\s+)?(`{3,}(?=[^`]*$)|~{3,})")
_ITEM = re.compile(r"(?:[-*+•●▪–—]|\d{1,9}[.)])\s")
_RULE = re.compile(r"[-*_= ]+")
_DELIMITER = re.compile(r"(?=.*\|)(?=.*-)[-:| \t]+")
_ENTRY = re.compile(HEADER)
_COMMENT = re.compile(r"(`[^`\n]+`)|[ \t]*<!--.{0,500}?-->")
_LABEL = re.compile(r"(?:[-*+] )?\**([^\s:|*]+(?: [^\s:|*]+){0,2})\**:\**\s")
_SPECIAL = frozenset("#`~-*+_=•●▪–—|:<0123456789")


class Block(Struct, gc=False):
    line: int
    text: str
    header: str = ""
    """For a table row, the table's first row. For sub-items that did not fit with their item, its first line."""


class Section(Struct):
    """A heading and the blocks up to the next one."""

    line: int
    level: int
    titles: tuple[str, ...]
    """The headings above it, then its own."""
    blocks: list[Block]


def sections(lines: list[str]) -> list[Section]:
    """The sections of a file; the first one holds what comes before any heading."""
    found = [Section(1, 0, (), [])]
    above: list[tuple[int, str]] = []
    start: int | None = None  # of the open block
    fence = header = ""
    margin = comment_end = 0
    item = ""  # the first line of the open list item
    item_indent = 0
    parent = ""  # the item that the open block goes on with

    def close(end: int, code: bool = False) -> None:
        nonlocal start, parent
        if start is not None:
            text = "\n".join(lines[start:end]).rstrip()
            if not code and "<!--" in text:
                text = _COMMENT.sub(r"\1", text)
            if len(text) > MAX_CHARS:
                found[-1].blocks += [
                    piece for piece in pieces(start + 1, text, header or parent, MAX_CHARS) if piece.text
                ]
            elif text.strip():
                found[-1].blocks.append(Block(start + 1, text if code else text.lstrip(), header or parent))
            start = None
            parent = ""

    def heading(at: int, level: int, title: str) -> None:
        while above and above[-1][0] >= level:
            above.pop()
        above.append((level, _COMMENT.sub(r"\1", title[:1000]).strip()[:300]))
        found.append(Section(at + 1, level, tuple(title for _, title in above), []))

    for at, raw in enumerate(lines):
        line = raw.strip()
        if fence:
            if line.startswith(fence) and not line.strip(fence[0]) and raw.index(fence) < margin + 4:
                fence = ""
                close(at + 1, code=True)
            continue
        if at < comment_end:
            continue
        if item and line and not raw[0].isspace():
            item = ""
        if not line:
            close(at)
            header = ""
        elif line[0] not in _SPECIAL and not header:
            start = at if start is None else start
        elif opened := _FENCE.match(line):
            close(at)
            start, fence, header = at, opened[1], ""
            margin = raw.index(fence)
        elif (atx := _ATX.fullmatch(line)) and not raw.startswith(("    ", "\t")):
            close(at)
            header, title = "", atx[2] or ""
            bare = title.rstrip("#")
            heading(at, len(atx[1]), bare if bare[-1:] in ("", " ") else title)
        elif "[" in line and len(line) < 300 and _ENTRY.fullmatch(line):
            close(at)
            heading(at, 2, line.strip("#*"))
        elif line.startswith("<!--") and (end := _comment_end(lines, at)):
            close(at)
            comment_end = end
        elif start is not None and not header and _DELIMITER.fullmatch(line) and "|" in lines[at - 1]:
            start = start if start < at - 1 else None
            close(at - 1)
            header = " ".join(lines[at - 1].split())[:500]
            if not "".join(lines[at + 1 : at + 2]).strip():
                found[-1].blocks.append(Block(at, header))
        elif _RULE.fullmatch(line):
            if start == at - 1 and set(line) in ({"="}, {"-"}) and len(line) > 1 and _is_title(lines[at - 1]):
                heading(at - 1, 1 if line[0] == "=" else 2, lines[at - 1])
                start = None
            close(at)
        elif header:
            close(at)
            start = at
        elif _ITEM.match(line):
            indent = len(raw) - len(raw.lstrip())
            if not item or indent <= item_indent:
                close(at)
                start = at
                item = line
                item_indent = indent
            elif start is None or sum(map(len, lines[start : at + 1])) > _ITEM_CHARS:
                close(at)
                start = at
                parent = item[:200]
        elif start is None:
            start = at
    close(len(lines), code=bool(fence))
    return found


def _is_title(line: str) -> bool:
    return len(line) < 200 and not line.startswith((" ", "\t", ">", "|", "<")) and not _ITEM.match(line)


def _comment_end(lines: list[str], start: int) -> int | None:
    """The line after a comment that fills its lines. One that is never closed is text."""
    for at in range(start, min(start + 200, len(lines))):
        if "-->" in lines[at]:
            return None if lines[at].partition("-->")[2].strip() else at + 1
    return None


def label_of(text: str) -> str:
    """The words before the colon in `Key: value`."""
    found = _LABEL.match(text)
    return found[1] if found else ""


def pieces(line: int, text: str, header: str, size: int) -> Iterator[Block]:
    """A long text in parts of at most this size, cut at the widest gap near each end."""
    at = 0
    while at < len(text):
        end = at + size
        if end < len(text):
            cuts = (text.rfind(gap, at + size // 2, end) for gap in ("\n\n", "\n", ". ", " "))
            end = next((cut + 1 for cut in cuts if cut > 0), end)
        yield Block(line, text[at:end].rstrip(), header)
        line, at = line + text.count("\n", at, end), end
