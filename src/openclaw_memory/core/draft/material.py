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
_BULLET = r"(?:[-*+•]|\d+[.)])\s+(?:\[[ xX]\] )?"
_FIELD = r"([^:：`]{1,40}?)\s*(?::(?!//|\d)|：| → | -> )\s*(.*)"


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
            name, *cells = (cell.strip() for cell in re.split(r"(?<!\\)\|", self.text.strip("|")))
            return name, ", ".join(filter(None, cells))
        found = re.fullmatch(_FIELD, self.text)
        return (found[1], found[2]) if found and self.kind in ("item", "prose") else None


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
    return markdown.one_line(re.sub(r"(`[^`]*`)|\*\*|(?<!\w)__|__(?!\w)", lambda found: found[1] or "", text))


def _own_text(path: Path) -> str:
    """What is left out leaves its line breaks, so that each line keeps its number."""
    text = (files.read_text(path) or "")[:_MOST_CHARS].replace("\xa0", " ")
    for block in (CORE_BLOCK, LESSONS_BLOCK):
        with suppress(Problem):
            if span := block.span(text, path):
                text = text[: span[0]] + "\n" * text.count("\n", *span) + text[span[1] :]
    text = re.sub(r"(?s)<!--.*?-->", lambda found: "\n" * found[0].count("\n"), redact(text))
    return re.sub(r"(?is)<private>.*?(?:</private>|\Z)", lambda found: private.MASK + "\n" * found[0].count("\n"), text)


def _lines(name: str, text: str) -> Iterator[Line]:
    written = text.split("\n")
    kinds = _kinds(text, written)
    headings: list[tuple[int, str]] = []
    parents: list[tuple[int, str]] = []
    for at, line in enumerate(written):
        kind = kinds.get(at, "item" if re.match(rf"\s*{_BULLET}", line) else "prose")
        if kind == "sample" or not re.search(r"\w", line):
            continue
        plain = unadorned(line if kind == "code" else re.sub(rf"^\s*(?:#+ |> ?|{_BULLET})", "", line))
        depth = len(line) - len(line.lstrip())
        if kind == "heading" or (kind == "prose" and re.fullmatch(r"\*\*[^*]{1,40}\*\*[:：]?\s*", line)):
            level = len(line) - len(line.lstrip("#")) or (7 if kind == "prose" else 2)
            headings = [*(outer for outer in headings if outer[0] < level), (level, plain.rstrip(":： "))]
            parents = []
            kind = "heading"
        elif kind != "code":
            parents = [outer for outer in parents if outer[0] < depth]
        above = tuple(title for _, title in [*headings, *parents])
        if not any(_is_example(title) for title in above):
            yield Line(name, at + 1, line.rstrip(), plain, above, kind)
        if kind == "item":
            parents.append((depth, plain.rstrip(":： ")))


def _is_example(title: str) -> bool:
    return len(title) < 40 and bool(re.search(rf"{_EXAMPLE}(?!\.\w)", title)) and not re.search(r"\w\.\w{3}", title)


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
