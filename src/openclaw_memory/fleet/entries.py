"""A block as entries: the facts, rules and lines of prose that can be withheld or overridden one by one."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from openclaw_memory.core.model import PUBLIC, TITLES, Section
from openclaw_memory.core.parser import parse, section_kind
from openclaw_memory.text import markdown
from openclaw_memory.text.words import fold

_LOCK = re.compile(r"(?i) *(?:[(\[](?:locked|закреплено)[)\]]|🔒)")
_SYNONYMS = {"servers": "infrastructure", "серверы": "infrastructure", "ssh": "access"}


class Entry(NamedTuple):
    file: str
    kind: str
    title: str
    """Of a section that is not one of the eight."""
    subheading: str
    key: str
    """Empty unless it is a fact."""
    text: str
    run: str
    """Neighbours with the same run need no blank line between them."""
    header: str = ""
    """Of a row's table."""
    locked: bool = False

    @property
    def slot(self) -> tuple[str, str, str]:
        return self.kind, _folded(self.title), _folded(self.key)

    @property
    def line(self) -> str:
        return _line(self.text)


@lru_cache(maxsize=4096)
def _folded(text: str) -> str:
    return " ".join(fold(text).split())


@lru_cache(maxsize=4096)
def _line(text: str) -> str:
    return markdown.one_line(text).lstrip("-*+ ")


class Block(NamedTuple):
    entries: tuple[Entry, ...]
    secret_lines: tuple[int, ...]


def kind_named(name: str) -> str:
    """The section that a heading or a file's name stands for."""
    name = name.casefold()
    return name if name in TITLES else _SYNONYMS.get(name) or section_kind(name)


@lru_cache(maxsize=512)
def read(text: str, root: Path, file: str) -> Block:
    """Text under no heading belongs to the section that the name of the file, or of its folder, stands for."""
    stem, vendor = Path(file).stem, file.startswith("vendor/")
    shared = file.startswith(("blocks/", "vendor/")) and not file.startswith("vendor/roles/")
    kinds = map(kind_named, Path(file).with_suffix("").parts[1:] if shared else ())
    usual = next((kind for kind in kinds if kind != "other"), "other")
    core, lines = parse(text, root / file), text.split("\n")
    entries = []
    for section in core.sections:
        kind = section.kind
        title = ""
        above = section.subheading
        if kind == "other":
            on_top = section is core.sections[0] and (not section.title or lines[section.line - 1].startswith("# "))
            if kind_named(section.title) in _SYNONYMS.values():
                kind = kind_named(section.title)
            elif usual != "other" and (on_top or usual not in PUBLIC):
                kind, above = usual, "" if on_top else section.title
            elif section.title != "CORE.md":
                title = section.title or (stem if shared else "")
        keys = {_LOCK.sub("", fact.key) for fact in section.facts}
        for subheading, part, run, header in _split(section, above, file):
            plain = _LOCK.sub("", part) if vendor else part
            key = re.split(r"[:：|\n]", re.sub(r"^(?:[-*+]|\d+[.)])\s+|^\|", "", plain))[0].strip("`*_ ")
            key = key if key in keys else ""
            entries.append(Entry(file, kind, title, subheading, key, plain, run, header, plain != part))
    return Block(tuple(entries), core.secret_lines)


def _split(section: Section, above: str, file: str) -> Iterator[tuple[str, str, str, str]]:
    lines, tokens = section.body.split("\n"), markdown.parse(section.body)
    headings = {"": above}
    for at, token in enumerate(tokens):
        if token.map is None or (token.level and (token.type, token.level) != ("list_item_open", 1)):
            continue
        own = "\n".join(lines[slice(*token.map)]).rstrip().split("\n")
        subheading, run = " / ".join(filter(None, headings.values())), f"{file} {section.line} {at}"
        if token.type == "heading_open":
            headings = {tag: text for tag, text in headings.items() if tag < token.tag}
            headings[token.tag] = tokens[at + 1].content.replace("\n", " ")
        elif token.type == "table_open":
            header = "\n".join(line.strip() for line in own[:2])
            yield from ((subheading, row.strip(), header, header) for row in own[2:])
        elif token.type == "paragraph_open":
            yield from ((subheading, line.strip(), run, "") for line in own)
        elif token.type == "list_item_open":
            indent = len(own[0]) - len(own[0].lstrip())
            yield subheading, "\n".join(re.sub(rf"^ {{0,{indent}}}", "", line) for line in own), "list", ""
        elif not token.type.endswith("list_open"):
            yield subheading, "\n".join(own), run, ""


def sections(entries: Iterable[Entry], language: str) -> dict[str, str]:
    """Each section's title and Markdown. All eight are there, so that no subheading can pass for one."""
    grouped: dict[str, dict[str, list[Entry]]] = {"": {}} | {pair[language == "ru"]: {} for pair in TITLES.values()}
    for entry in entries:
        title = TITLES[entry.kind][language == "ru"] if entry.kind in TITLES else entry.title
        grouped.setdefault(title, {}).setdefault(entry.subheading, []).append(entry)
    return {title: _body(groups) for title, groups in grouped.items()}


def _body(groups: dict[str, list[Entry]]) -> str:
    lines = []
    for subheading in sorted(groups, key=bool):
        if subheading:
            lines += ["", f"### {subheading}"]
        run = None
        for entry in groups[subheading]:
            if entry.run != run:
                lines += [""] * (run is not None) + entry.header.splitlines()
            lines.append(entry.text)
            run = entry.run
    return "\n".join(lines).strip("\n")


def append(text: str, new: Iterable[Entry], language: str) -> str:
    """A block with these entries added at its end."""
    parts = [f"## {title or 'CORE.md'}\n{body}" for title, body in sections(new, language).items() if body]
    return "\n\n".join([text.rstrip("\n"), *parts]).lstrip("\n") + "\n"


def remove(text: str, entry: Entry) -> str:
    """A block without an entry, if that stands in it as it was read."""
    return f"\n{text}\n".replace(f"\n{entry.text}\n", "\n", 1)[1:-1]
