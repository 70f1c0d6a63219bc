"""The lines that a draft may draw on: the workspace's own files, without secrets, examples and our own blocks."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from openclaw_memory.errors import FAILURES, Problem
from openclaw_memory.system import files
from openclaw_memory.system.blocks import CORE_BLOCK, LESSONS_BLOCK
from openclaw_memory.text import markdown, private
from openclaw_memory.text.secrets import redact
from openclaw_memory.workspace import Workspace

FILES = ("IDENTITY.md", "USER.md", "TOOLS.md", "MEMORY.md", "AGENTS.md", "CLAUDE.md", "SOUL.md")
_MOST_CHARS = 200_000
_EXAMPLE = r"(?i)\b(?:examples?|samples?)\b|\be\.g\.|\b(?:на)?пример(?:ы|ов)?\b|образец|示例|范例|範例|例如|例子"
_EXAMPLE_TITLE = rf"{_EXAMPLE}(?!\.\w)"
_LONGEST_EXAMPLE_TITLE = 40
_BULLET = r"(?:[-*+•]|\d+[.)])\s+(?:\[[ xX]\] )?"  # `- `, `2) `, `- [x] `
_ITEM = rf"\s*{_BULLET}"
_LEAD = rf"^\s*(?:#+ |> ?|{_BULLET})"  # the mark of a heading, a quote or an item
_FIELD = r"([^:：`]{1,40}?)\s*(?::(?!//|\d)|：| → | -> )\s*(.*)"  # `Name: Ada`, `nas → 192.0.2.7`; no URL or time
_CELL_BORDER = r"(?<!\\)\|"
_CODE_OR_BOLD = r"(`[^`]*`)|\*\*|(?<!\w)__|__(?!\w)"  # code is matched so that it can be kept
_BOLD_LINE = r"\*\*[^*]{1,40}\*\*[:：]?\s*"  # **Servers:**
_COMMENT = r"(?s)<!--.*?-->"
_PRIVATE = r"(?is)<private>.*?(?:</private>|\Z)"
_DOMAIN = r"\w\.\w{3}"  # example.com is no example
_BOLD_LEVEL = 7
"""Below every real heading."""


class _Parent(NamedTuple):
    """A heading or a list item that later lines may stand under."""

    depth: int
    title: str


class Line(NamedTuple):
    file: str
    number: int
    written: str
    text: str
    """Without its bullet and bold."""
    above: tuple[str, ...]
    """The headings and list items that it stands under, the nearest last."""
    kind: str
    """heading, item, row, code or prose."""

    @property
    def source(self) -> str:
        return f"{self.file}:{self.number}"

    @property
    def field(self) -> tuple[str, str] | None:
        """The name and value of `Name: value`, `name → value` or a table's row."""
        if self.kind == "row":
            name, *cells = (cell.strip() for cell in re.split(_CELL_BORDER, self.text.strip("|")))
            return name, ", ".join(filter(None, cells))
        match = re.fullmatch(_FIELD, self.text)
        if match and self.kind in ("item", "prose"):
            return match[1], match[2]
        return None


def read(workspace: Workspace, names: tuple[str, ...] = FILES) -> list[Line]:
    lines: list[Line] = []
    seen: set[Path] = set()
    for name in names:
        path = workspace.root / name
        if path.resolve() not in seen:  # CLAUDE.md is often a link to AGENTS.md
            seen.add(path.resolve())
            with suppress(*FAILURES):  # a file that cannot be read offers no facts; pre-flight names it
                lines += _lines(name, _own_text(path))
    return lines


def unadorned(text: str) -> str:
    """On one line and without bold, which a model may or may not copy."""
    return markdown.one_line(re.sub(_CODE_OR_BOLD, lambda match: match[1] or "", text))


def _own_text(path: Path) -> str:
    """What is left out leaves its line breaks, so that each line keeps its number."""
    text = (files.read_text(path) or "")[:_MOST_CHARS].replace("\xa0", " ")
    for block in (CORE_BLOCK, LESSONS_BLOCK):
        with suppress(Problem):
            if span := block.span(text, path):
                start, end = span
                text = text[:start] + _line_breaks(text[start:end]) + text[end:]
    text = re.sub(_COMMENT, lambda match: _line_breaks(match[0]), redact(text))
    return re.sub(_PRIVATE, lambda match: private.MASK + _line_breaks(match[0]), text)


def _line_breaks(text: str) -> str:
    return "\n" * text.count("\n")


def _lines(name: str, text: str) -> Iterator[Line]:
    written = text.split("\n")
    kinds = _kinds(text, written)
    headings: list[_Parent] = []
    items: list[_Parent] = []
    for at, line in enumerate(written):
        kind = kinds.get(at, "item" if re.match(_ITEM, line) else "prose")
        if kind == "sample" or not re.search(r"\w", line):
            continue
        plain = unadorned(line if kind == "code" else re.sub(_LEAD, "", line))
        title = plain.rstrip(":： ")
        indent = len(line) - len(line.lstrip())
        if level := _heading_level(line, kind):
            headings = [outer for outer in headings if outer.depth < level]
            headings.append(_Parent(level, title))
            items = []
            kind = "heading"
        elif kind != "code":
            items = [outer for outer in items if outer.depth < indent]
        above = tuple(parent.title for parent in [*headings, *items])
        if not any(map(_is_example, above)):
            yield Line(name, at + 1, line.rstrip(), plain, above, kind)
        if kind == "item":
            items.append(_Parent(indent, title))


def _heading_level(line: str, kind: str) -> int | None:
    if kind == "heading":
        hashes = len(line) - len(line.lstrip("#"))
        return hashes or 2  # it is indented, or inside a quote
    if kind == "prose" and re.fullmatch(_BOLD_LINE, line):
        return _BOLD_LEVEL
    return None


def _is_example(title: str) -> bool:
    if len(title) >= _LONGEST_EXAMPLE_TITLE or re.search(_DOMAIN, title):
        return False
    return bool(re.search(_EXAMPLE_TITLE, title))


def _kinds(text: str, written: list[str]) -> dict[int, str]:
    """By line, where it is no list item or prose. A fence that shows Markdown, or is called an example, is a sample."""
    kinds: dict[int, str] = {}
    for token in markdown.parse(text, html=False):
        first, end = token.map or (0, 0)
        if token.type == "fence":
            lead = next((line for line in reversed(written[max(0, first - 2) : first]) if line.strip()), "")
            is_sample = token.info.strip() in ("markdown", "md") or re.search(_EXAMPLE, lead)
            kinds |= dict.fromkeys(range(first, end), "sample" if is_sample else "code")
            kinds[first] = "sample"
        elif token.type == "heading_open" and token.markup.startswith("#"):
            kinds[first] = "heading"
        elif token.type == "tbody_open":
            kinds |= dict.fromkeys(range(first, end), "row")
    return kinds
