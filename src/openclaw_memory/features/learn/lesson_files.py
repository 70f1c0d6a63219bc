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
_ITEM = re.compile(rf" ?(?:[-*+•–—]|\d{{1,3}}[.)])\s+(?:\**\[({'|'.join(KINDS)})\]\**\s*)?(\S.*)", re.DOTALL | re.I)

_FINDING = re.compile(r"- \d{4}-\d\d-\d\d \[finding\] (\S.*)", re.DOTALL)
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
    blocks: list[list[str]] = []
    fenced = False
    for each in files.normalise(text).rstrip().split("\n"):
        if fenced or (blocks and each.strip() and each.startswith(("  ", "\t")) and _ITEM.match(blocks[-1][0])):
            blocks[-1].append(each)
        elif not _TITLE.fullmatch(each) and (blocks or each.strip()):
            blocks.append([each])
        fenced ^= each.lstrip().startswith(("```", "~~~"))
    entries = []
    for raw in map("\n".join, blocks):
        if finding := _FINDING.match(raw):
            entries.append(Entry(raw, one_line(redact(finding[1])), "gotcha"))
        elif item := _ITEM.match(raw):
            entries.append(Entry(raw, one_line(redact(item[2])), (item[1] or KINDS[0]).lower()))
        else:
            entries.append(Entry(raw))
    return entries


def read(path: Path) -> tuple[Entry, ...]:
    """A file's entries. Every turn asks, so they are parsed again only when the text changes."""
    return _parsed(files.read_text(path) or "")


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
        text = title(workspace, state) + "".join(f"\n{each}" for each in lines) + ("\n" if lines else "")
        return text.replace("\n", "\r\n") if "\r\n" in old else text

    return files.update_text(paths(workspace)[state], edited)
