"""Splitting Markdown into sections and their blocks: paragraphs, list items, table rows and code blocks.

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
_PARENT_CHARS = 200
_HEADER_CHARS = 500
_TITLE_CHARS = 300
_TITLE_WITH_COMMENTS_CHARS = 1000
_UNDERLINED_TITLE_CHARS = 200
_COMMENT_LINES = 200
_CODE_INDENT = 4

_HEADING = re.compile(r"(#{1,6})(?:[ \t\u00a0]+(.*))?")  # ## Servers
_FENCE = re.compile(r"(?:(?:[-*+]|\d+[.)])\s+)?(`{3,}(?=[^`]*$)|~{3,})")  # ```sh, also after a bullet
_ITEM = re.compile(r"(?:[-*+•●▪–—]|\d{1,9}[.)])\s")  # "- " or "2) "
_RULE = re.compile(r"[-*_= ]+")  # ---
_TABLE_DELIMITER = re.compile(r"(?=.*\|)(?=.*-)[-:| \t]+")  # |---|--:|
_LOG_ENTRY = re.compile(HEADER)  # 14:05 UTC | [Decision] | Ada
_COMMENT = re.compile(r"(`[^`\n]+`)|[ \t]*<!--.{0,500}?-->")  # <!-- note -->; the group keeps one inside code
_LABEL = re.compile(r"(?:[-*+] )?\**([^\s:|*]+(?: [^\s:|*]+){0,2})\**:\**\s")  # "- **Wiki token:** "
_STARTS_OF_MARKUP = frozenset("#`~-*+_=•●▪–—|:<0123456789")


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
    return _Splitter(lines).split()


class _Splitter:
    """Throughout, `at` is the index of a line."""

    def __init__(self, lines: list[str]) -> None:
        self._lines = lines
        self._sections = [Section(1, 0, (), [])]
        self._open_sections: list[Section] = []
        self._start: int | None = None
        """Of the open block."""
        self._header = ""
        """Of the open table."""
        self._item = ""
        """The first line of the open list item."""
        self._item_indent = 0
        self._parent = ""
        """The item that the open block goes on with."""

    def split(self) -> list[Section]:
        skip_to = 0
        for at, raw in enumerate(self._lines):
            if at < skip_to:
                continue
            line = raw.strip()
            if not line:
                self._close(at)
                self._header = ""
                continue
            if self._item and not raw[0].isspace():
                self._item = ""
            if line[0] in _STARTS_OF_MARKUP or self._header:
                skip_to = self._markup(at, raw, line)
            elif self._start is None:
                self._start = at
        self._close(len(self._lines))
        return self._sections

    def _markup(self, at: int, raw: str, line: str) -> int:
        """Take a line that may be more than prose. Return the index of the next line to look at."""
        if fence := _FENCE.match(line):
            return self._code(at, fence[1])
        heading = _HEADING.fullmatch(line)
        if heading and not raw.startswith(("    ", "\t")):
            self._close(at)
            self._header = ""
            self._open_section(at, len(heading[1]), _without_closing_hashes(heading[2] or ""))
        elif "[" in line and len(line) < _TITLE_CHARS and _LOG_ENTRY.fullmatch(line):
            self._close(at)
            self._open_section(at, 2, line.strip("#*"))
        elif line.startswith("<!--") and (end := _comment_end(self._lines, at)):
            self._close(at)
            return end
        elif self._is_table_delimiter(at, line):
            self._open_table(at)
        elif _RULE.fullmatch(line):
            self._rule(at, line)
        elif self._header:
            self._open_block(at)
        elif _ITEM.match(line):
            self._list_item(at, raw, line)
        elif self._start is None:
            self._start = at
        return at + 1

    def _code(self, at: int, fence: str) -> int:
        self._open_block(at)
        self._header = ""
        end = _code_end(self._lines, at, fence)
        self._close(end, is_code=True)
        return end

    def _is_table_delimiter(self, at: int, line: str) -> bool:
        if self._start is None or self._header:
            return False
        return "|" in self._lines[at - 1] and bool(_TABLE_DELIMITER.fullmatch(line))

    def _open_table(self, delimiter: int) -> None:
        first_row = delimiter - 1
        if self._start == first_row:
            self._start = None
        self._close(first_row)
        self._header = " ".join(self._lines[first_row].split())[:_HEADER_CHARS]
        has_rows = delimiter + 1 < len(self._lines) and self._lines[delimiter + 1].strip()
        if not has_rows:
            self._sections[-1].blocks.append(Block(first_row + 1, self._header))

    def _rule(self, at: int, line: str) -> None:
        is_underline = len(line) > 1 and set(line) in ({"="}, {"-"})
        if is_underline and self._start == at - 1 and _can_be_title(self._lines[at - 1]):
            level = 1 if line[0] == "=" else 2
            self._open_section(at - 1, level, self._lines[at - 1])
            self._start = None
        self._close(at)

    def _list_item(self, at: int, raw: str, line: str) -> None:
        indent = len(raw) - len(raw.lstrip())
        is_sub_item = self._item and indent > self._item_indent
        if not is_sub_item:
            self._open_block(at)
            self._item = line
            self._item_indent = indent
        elif self._start is None or sum(map(len, self._lines[self._start : at + 1])) > _ITEM_CHARS:
            self._open_block(at)
            self._parent = self._item[:_PARENT_CHARS]

    def _open_section(self, at: int, level: int, title: str) -> None:
        while self._open_sections and self._open_sections[-1].level >= level:
            self._open_sections.pop()
        above = self._open_sections[-1].titles if self._open_sections else ()
        title = _without_comments(title[:_TITLE_WITH_COMMENTS_CHARS]).strip()[:_TITLE_CHARS]
        section = Section(at + 1, level, (*above, title), [])
        self._open_sections.append(section)
        self._sections.append(section)

    def _open_block(self, at: int) -> None:
        self._close(at)
        self._start = at

    def _close(self, end: int, is_code: bool = False) -> None:
        if self._start is None:
            return
        text = "\n".join(self._lines[self._start : end]).rstrip()
        if not is_code:
            text = _without_comments(text)
        line = self._start + 1
        header = self._header or self._parent
        blocks = self._sections[-1].blocks
        if len(text) > MAX_CHARS:
            blocks += [piece for piece in pieces(line, text, header, MAX_CHARS) if piece.text]
        elif text.strip():
            blocks.append(Block(line, text if is_code else text.lstrip(), header))
        self._start = None
        self._parent = ""


def _without_comments(text: str) -> str:
    return _COMMENT.sub(r"\1", text) if "<!--" in text else text


def _without_closing_hashes(title: str) -> str:
    """`## Servers ##` has them, and `## C#` does not."""
    bare = title.rstrip("#")
    return bare if not bare or bare.endswith(" ") else title


def _can_be_title(line: str) -> bool:
    is_prose = not line.startswith((" ", "\t", ">", "|", "<")) and not _ITEM.match(line)
    return is_prose and len(line) < _UNDERLINED_TITLE_CHARS


def _code_end(lines: list[str], start: int, fence: str) -> int:
    """The line after a code block. One that is never closed runs to the end."""
    margin = lines[start].index(fence)
    for at in range(start + 1, len(lines)):
        raw = lines[at]
        if fence in raw and not raw.strip().strip(fence[0]) and raw.index(fence) < margin + _CODE_INDENT:
            return at + 1
    return len(lines)


def _comment_end(lines: list[str], start: int) -> int | None:
    """The line after a comment that fills its lines. One that is never closed is text."""
    for at in range(start, min(start + _COMMENT_LINES, len(lines))):
        if "-->" in lines[at]:
            text_follows = lines[at].partition("-->")[2].strip()
            return None if text_follows else at + 1
    return None


def label_of(text: str) -> str:
    """The words before the colon in `Key: value`."""
    label = _LABEL.match(text)
    return label[1] if label else ""


def pieces(line: int, text: str, header: str, size: int) -> Iterator[Block]:
    """A long text in parts of at most this size, cut at the widest gap near each end."""
    start = 0
    while start < len(text):
        end = start + size
        if end < len(text):
            cuts = (text.rfind(gap, start + size // 2, end) for gap in ("\n\n", "\n", ". ", " "))
            end = next((cut + 1 for cut in cuts if cut > 0), end)
        yield Block(line, text[start:end].rstrip(), header)
        line += text.count("\n", start, end)
        start = end
