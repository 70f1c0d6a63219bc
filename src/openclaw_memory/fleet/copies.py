"""What an adopted agent's other files repeat or hide: pasted facts, which go stale, and skills that shadow ours."""

import re
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from openclaw_memory.system import files, resources
from openclaw_memory.system.blocks import CORE_BLOCK, LESSONS_BLOCK
from openclaw_memory.text import markdown
from openclaw_memory.text.addresses import find_addresses
from openclaw_memory.text.words import words

from .entries import Entry, is_nested
from .folder import Fleet, digest

FILES = ("AGENTS.md", "SOUL.md", "TOOLS.md", "MEMORY.md", "USER.md", "CLAUDE.md")
_LINE_WITH_ENDING = re.compile(r"[^\r\n]*(?:\r\n|\r|\n|$)")
_SKILL_NAME = re.compile(r"(?m)^name: *['\"]?([\w-]+)")  # name: memory-setup
_FRONT_MATTER_CHARS = 2000
_ITEM_NUMBER = re.compile(r"^\s*\d+[.)]\s")  # "1. "

_LEAST_WORDS = 3
"""In a line that counts as a copy with no other beside it."""


class _Part(NamedTuple):
    kind: str
    """heading, header (of a table), row or text."""
    start: int
    end: int
    text: str
    level: int = 0


class Cut(NamedTuple):
    text: str
    """The file without its copies, with its own line endings."""
    lines: list[str]


def without_copies(text: str, path: Path, facts: list[Entry]) -> Cut:
    """Take out the lines that only repeat facts, and the headings that this leaves empty. Our blocks stay."""
    plain = files.normalise(text)
    for block in (CORE_BLOCK, LESSONS_BLOCK):
        if span := block.span(plain, path):
            start, end = span
            plain = plain[:start] + "\n" * plain.count("\n", start, end) + "***" + plain[end:]
    parts = list(_parts(plain))
    copies = _copies(parts, facts)
    gone = set(copies)
    for at, part in reversed(list(enumerate(parts))):
        under = list(_under(part, parts[at + 1 :]))
        if under and gone.issuperset(under):
            gone.add(part)
    numbers = {number for part in gone for number in range(part.start, part.end)}
    return Cut(_without_lines(text, numbers), [part.text for part in copies])


def _without_lines(text: str, numbers: set[int]) -> str:
    """A blank line after them goes too, where it would open the text or follow another blank one."""
    kept: list[str] = []
    follows_a_gap = False
    for number, line in enumerate(_LINE_WITH_ENDING.findall(text.removeprefix(files.BOM))):
        follows_text = bool(kept and kept[-1].strip())
        is_spare_blank = follows_a_gap and not follows_text and not line.strip()
        follows_a_gap = number in numbers or is_spare_blank
        if not follows_a_gap:
            kept.append(line)
    bom = files.BOM if text.startswith(files.BOM) else ""
    return bom + "".join(kept)


def shadowing(folder: Path) -> list[Path]:
    """The SKILL.md files in a folder of skills that have the name of one of ours."""
    ours = {path.parent.name for path in (resources.DATA / "skills").glob("*/SKILL.md")}
    shadows = []
    for path in sorted(folder.glob("*/SKILL.md")):
        named = _SKILL_NAME.search(path.read_text("utf-8-sig", "replace")[:_FRONT_MATTER_CHARS])
        name = named[1] if named else path.parent.name
        if name in ours:
            shadows.append(path)
    return shadows


def cut(owner: str, path: Path, facts: list[Entry], fleet: Fleet) -> None:
    def change(text: str) -> str:
        files.write_text(_kept(fleet, owner, path.name, text.encode()), text)
        return without_copies(text, path, facts).text

    files.update_text(path, change)


def set_aside(owner: str, root: Path, path: Path, fleet: Fleet) -> None:
    """Only SKILL.md goes: a job may run a script that lies beside it."""
    data = path.read_bytes()
    files.write_bytes(_kept(fleet, owner, "-".join(path.relative_to(root).parts).lstrip("."), data), data)
    if path.parent.is_symlink():  # the folder that it leads to may serve others
        path.parent.unlink()
    else:
        path.unlink()


def _kept(fleet: Fleet, owner: str, name: str, data: bytes) -> Path:
    """A place for a file's former text that takes nothing from an earlier run's."""
    path = fleet.original(owner, name)
    return path.with_stem(f"{path.stem}-{digest(data.hex())}") if path.exists() else path


def _copies(parts: list[_Part], facts: list[Entry]) -> list[_Part]:
    known = {_said(fact.text) for fact in facts} - {""}
    copies = []
    for is_known, run in groupby(parts, lambda part: part.kind in ("row", "text") and _said(part.text) in known):
        neighbours = list(run)
        is_telling = len(_said(neighbours[0].text).split()) >= _LEAST_WORDS or any(find_addresses(neighbours[0].text))
        if is_known and (len(neighbours) > 1 or is_telling):
            copies += neighbours
    return copies


def _said(text: str) -> str:
    return " ".join(words(_ITEM_NUMBER.sub("", text)))


def _under(part: _Part, later: list[_Part]) -> Iterator[_Part]:
    """What a heading or a table's header stands over."""
    for other in later:
        is_its_row = part.kind == "header" and other.kind == "row"
        is_in_its_section = part.kind == "heading" and (other.kind != "heading" or other.level > part.level)
        if not (is_its_row or is_in_its_section):
            return
        yield other


def _parts(text: str) -> Iterator[_Part]:
    lines = text.split("\n")
    for token in markdown.parse(text):
        if token.map is None or is_nested(token):
            continue
        start, end = token.map
        own = "\n".join(lines[start:end]).rstrip()
        if token.type == "heading_open":
            yield _Part("heading", start, end, own, int(token.tag[1]))
        elif token.type == "table_open":
            yield _Part("header", start, start + 2, lines[start])
            yield from (_Part("row", number, number + 1, lines[number]) for number in range(start + 2, end))
        elif token.type == "paragraph_open":
            yield from (_Part("text", number, number + 1, lines[number]) for number in range(start, end))
        elif not token.type.endswith("list_open"):
            yield _Part("text", start, start + own.count("\n") + 1, own)
