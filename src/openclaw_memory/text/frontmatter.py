"""Finding the block of `name: value` lines that may open a Markdown file."""

import re
from typing import NamedTuple

_OPENING = r"""(?x)
    ---[ \t]*\r?\n
    (?=(?:(?:\#[^\n]*)?\r?\n)* [\w"'][^\n:]{0,60}:(?:\s|$))  # a field comes first, or it is a rule above text
"""
_CLOSING = r"(?m)^(?:---|\.\.\.)[ \t]*(?:\r?\n|\Z)"
_HEADING = r"(?m)^##+ "


class FrontMatter(NamedTuple):
    fields: str
    """The lines between the two markers."""
    end: int
    """Where the body starts."""


def opens(text: str) -> bool:
    """Whether a text starts with what is meant as front matter, closed or not."""
    return text.startswith("---") and bool(re.match(_OPENING, text))


def split(text: str) -> FrontMatter | None:
    """None when there is none, or it is never closed: a rule that stands below a heading does not close it."""
    if not opens(text):
        return None
    start = text.index("\n") + 1
    closing = re.compile(_CLOSING).search(text, start)
    if closing is None or re.search(_HEADING, text[start : closing.start()]):
        return None
    return FrontMatter(text[start : closing.start()], closing.end())
