"""The one Markdown parser. Its tokens locate text; they never regenerate a user's file."""

from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token


@cache
def _parser(html: bool, references: bool) -> "MarkdownIt":
    from markdown_it import MarkdownIt

    parser = MarkdownIt("commonmark", {"html": html}).enable("table").disable("inline")
    return parser if references else parser.disable("reference")


def parse(text: str, *, html: bool = True, references: bool = True) -> "list[Token]":
    """Block tokens with their source lines; an `inline` token holds its raw text. Without `html`, tags are text.

    Without `references`, so is a line such as `[runbook]: https://example.com`, which otherwise gives no token.
    """
    return _parser(html, references).parse(text)


def one_line(text: str) -> str:
    """Text that cannot start a line of its own or open a comment, so it can forge no entry and no marker."""
    if not text.isprintable():
        text = "".join(char if char.isprintable() or char in "\u200c\u200d" else " " for char in text)
    return " ".join(text.split()).replace("<!--", "<! --")


def conflict_line(text: str) -> int | None:
    """The number of the first line that a merge left as a marker. A row of `=` alone may underline a heading."""
    markers = ("<<<<<<<", ">>>>>>>", "|||||||")
    for number, line in enumerate(text.split("\n"), 1):
        if line.partition(" ")[0].rstrip() in markers:
            return number
    return None
