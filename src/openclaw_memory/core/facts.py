"""The facts and list items in the Markdown of CORE.md. What is still unfilled, such as `- Name: TODO`, is dropped."""

import re
from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

from .model import Fact

if TYPE_CHECKING:
    from markdown_it.token import Token

Lines = list[str | None]
"""The file's lines, with None for each that is not to be delivered."""

_UNFILLED = re.compile(r"(?i)[`*_(\[]*(?:|<[^<>@:]*>|todo|tbd|\.{3}|…|\?+|[-—–])[`*_)\]]*")  # <name>, _TODO_, ???
_PAIR = re.compile(  # Server 1: 192.0.2.10
    r"""(?sx)
    (?P<key> (?:`[^`]*`|[^:：`\n]){1,80}? ) \s*
    (?: :(?!//|\d+(?![\d.]))(?![0-9a-fA-F]{0,4}:)  # but not the colon of a URL, a port, a time or an IPv6 address
      | ：
    ) \s*
    (?P<value> .* )"""
)
_CODE_OR_BOLD = r"(`[^`]*`)|\*\*|(?<!\w)__(?=\w)|(?<=[\w:])__(?!\w)"  # code is matched so that it can be kept
_TABLE_HEAD_LINES = 2


class Item(NamedTuple):
    line: int
    text: str


def fact_in(text: str, line: int) -> Fact | None:
    pair = _PAIR.fullmatch(text.strip())
    if pair is None or _UNFILLED.fullmatch(pair["value"]):
        return None
    return Fact(pair["key"].strip("`*_ "), pair["value"], line)


class Reader:
    """Fills `facts` and `items`, whose lines count from 1, and takes what is unfilled out of `lines`."""

    def __init__(self, tokens: "list[Token]", lines: Lines, headings: set[int], kind_at: Callable[[int], str]) -> None:
        self.facts: list[Fact] = []
        self.items: list[Item] = []
        self._tokens = tokens
        self._lines = lines
        self._headings = headings
        self._kind_at = kind_at

    def read(self) -> None:
        tokens = self._tokens
        table_start = 0
        facts_before_table = 0
        for at, token in enumerate(tokens):
            start, end = token.map or (0, 0)
            if token.type == "table_open":
                table_start = start
                facts_before_table = len(self.facts)
            elif token.type == "table_close" and len(self.facts) == facts_before_table:
                self._drop_lone_head(table_start)
            elif token.type == "tr_open" and tokens[at - 1].type != "thead_open":
                self._read_row(at, start, end)
            elif token.type == "list_item_open" and tokens[at + 1].type == "list_item_close":
                self._drop(start, start + 1)
            elif token.type == "inline" and tokens[at - 1].type == "paragraph_open":
                self._read_paragraph(at, start, end)

    def _drop(self, start: int, end: int) -> None:
        self._lines[start:end] = [None] * (end - start)

    def _drop_lone_head(self, table_start: int) -> None:
        first_row = table_start + _TABLE_HEAD_LINES
        if first_row >= len(self._lines) or not self._lines[first_row]:
            self._drop(table_start, first_row)

    def _read_row(self, at: int, start: int, end: int) -> None:
        tokens = self._tokens
        close = next(index for index in range(at, len(tokens)) if tokens[index].type == "tr_close")
        cells = [_unbold(cell.content) for cell in tokens[at:close] if cell.type == "inline"]
        values = [cell for cell in cells[1:] if not _UNFILLED.fullmatch(cell)]
        if values:
            self.facts.append(Fact(cells[0].strip("`:"), " | ".join(values), start + 1))
        elif len(cells) > 1:
            self._drop(start, end)

    def _read_paragraph(self, at: int, start: int, end: int) -> None:
        """A list item runs until a line that is typed as a heading. Each line of other text may be a fact."""
        written = _unbold(self._tokens[at].content).split("\n")
        item_end = start
        if self._tokens[at - 2].type == "list_item_open":
            item_end = next((number for number in range(start, end) if number in self._headings), end)
        if item_end > start:
            item = " ".join(" ".join(written[: item_end - start]).split())
            if self._is_unfilled(item, at, start):
                self._drop(start, item_end)
            else:
                self.items.append(Item(start + 1, item))
                self._add_fact(item, start + 1)
        for number, line in enumerate(written[item_end - start :], item_end):
            if number not in self._headings:
                self._add_fact(line, number + 1)

    def _add_fact(self, text: str, line: int) -> None:
        if fact := fact_in(text, line):
            self.facts.append(fact)

    def _is_unfilled(self, item: str, at: int, start: int) -> bool:
        following = [token.type for token in self._tokens[at + 2 : at + 5]]
        if following[0] != "list_item_close" or "fence" in following or "code_block" in following:
            return False  # `- Run this:` leads to what follows it
        pair = _PAIR.fullmatch(item)
        if pair and len(pair["key"].split()) > 2 and self._kind_at(start + 1) in ("rules", "issues"):
            return False  # `- Mark unfinished work with: TODO`
        return bool(_UNFILLED.fullmatch(pair["value"] if pair else item))


def _unbold(text: str) -> str:
    return re.sub(_CODE_OR_BOLD, lambda match: match[1] or "", text).strip()
