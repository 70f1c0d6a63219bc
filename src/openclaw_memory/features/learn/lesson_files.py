"""The Markdown files that hold lessons. People edit them too, so they are changed line by line, never regenerated."""

import re
from collections.abc import Collection
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from openclaw_memory.system import files, resources
from openclaw_memory.text.markdown import one_line
from openclaw_memory.text.secrets import redact
from openclaw_memory.workspace import Workspace

from .store import paths

KINDS = ("learned", "gotcha", "decision")
_TITLE = re.compile(r"# .* · \d{4}-\d\d-\d\d\s*|<!-- openclaw-memory lessons v1 -->\s*")
"""The lines that we start a file with: "# Lessons · 2027-01-06", and the format's version."""
_ITEM = re.compile(
    rf"""
    [ ]?(?:[-*+•–—]|\d{{1,3}}[.)])\s+            # a bullet or a number
    (?:\**\[(?P<kind>{"|".join(KINDS)})\]\**\s*)?  # [gotcha], perhaps in bold
    (?P<text>\S.*)
    """,
    re.DOTALL | re.IGNORECASE | re.VERBOSE,
)
_FINDING = re.compile(r"- \d{4}-\d\d-\d\d \[finding\] (?P<text>\S.*)", re.DOTALL)  # - 2027-01-06 [finding] ...
CONFLICT_MARK = re.compile(r"(?m)^(?:<{7}|>{7}|\|{7})(?: .*)?$|^={7}$")
"""What git leaves in a file that it could not merge."""


class Entry(NamedTuple):
    """A list item with the lines that continue it, or any other line."""

    raw: str
    text: str = ""
    """Empty unless it is a lesson."""
    kind: str = "learned"


def line(kind: str, text: str) -> str:
    return f"- [{kind}] {text}"


def finding_line(day: str, text: str) -> str:
    """Recall quotes it alone, so it carries its own date and label."""
    return f"- {day} [finding] {text}"


def parse(text: str) -> list[Entry]:
    """The entries under our title."""
    return [_entry("\n".join(block)) for block in _blocks(text)]


def _blocks(text: str) -> list[list[str]]:
    """The lines of each entry. An item's indented lines and a fence's lines belong to the line above."""
    blocks: list[list[str]] = []
    fenced = False
    for text_line in files.normalise(text).rstrip().split("\n"):
        is_blank = not text_line.strip()
        is_indented = not is_blank and text_line.startswith(("  ", "\t"))
        continues_an_item = is_indented and blocks and _ITEM.match(blocks[-1][0])
        if fenced or continues_an_item:
            blocks[-1].append(text_line)
        elif not _TITLE.fullmatch(text_line) and (blocks or not is_blank):
            blocks.append([text_line])
        if text_line.lstrip().startswith(("```", "~~~")):
            fenced = not fenced
    return blocks


def _entry(raw: str) -> Entry:
    if finding := _FINDING.match(raw):
        return Entry(raw, one_line(redact(finding["text"])), "gotcha")
    if item := _ITEM.match(raw):
        kind = item["kind"] or "learned"
        return Entry(raw, one_line(redact(item["text"])), kind.lower())
    return Entry(raw)


def read(path: Path) -> tuple[Entry, ...]:
    """A file's entries. Every turn asks, so they are parsed again only when the text changes."""
    return _parsed(files.reread_text(path) or "")


@lru_cache(maxsize=256)
def _parsed(text: str) -> tuple[Entry, ...]:
    return tuple(parse(text))


def title(workspace: Workspace, state: str) -> str:
    return resources.render(
        f"{workspace.settings.language}/LEARNED.md", state=state, date=f"{workspace.now():%Y-%m-%d}"
    )


def heading(text: str) -> list[str]:
    """The words of our title, if a file has it."""
    first = text.partition("\n")[0]
    return [first.removeprefix("# ")] if first.startswith("# ") and _TITLE.fullmatch(first) else []


def edit(workspace: Workspace, state: str, drop: Collection[str], add: list[str]) -> bool:
    """Take out the lessons with these texts and append these lines. Return whether the file changed."""

    def edited(old: str) -> str:
        lines = [entry.raw for entry in parse(old) if entry.text not in drop] + add
        text = title(workspace, state)
        if lines:
            text += "\n" + "\n".join(lines) + "\n"
        return text.replace("\n", "\r\n") if "\r\n" in old else text

    return files.update_text(paths(workspace)[state], edited)
