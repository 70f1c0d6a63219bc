"""A block as entries: the facts, rules and lines of prose that can be withheld or overridden one by one."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from openclaw_memory.core.draft.headings import by_usual_words
from openclaw_memory.core.model import PUBLIC, TITLES, Section
from openclaw_memory.core.outline import section_kind
from openclaw_memory.core.parser import parse
from openclaw_memory.system.config import Settings
from openclaw_memory.text import markdown
from openclaw_memory.text.words import fold, words

if TYPE_CHECKING:
    from markdown_it.token import Token

_LOCK = re.compile(r"(?i) *(?:[(\[](?:locked|закреплено)[)\]]|🔒)")  # the (locked) of "Plan (locked): Pro"
COMMENT = re.compile(r"(?s)<!--.*?-->")

_ROMAN_NUMBER = re.compile(r"^\W*[IVX]+[.)] ")  # the "IV. " of "IV. Servers"
_LINE_START = re.compile(r"^(?:[-*+]|\d+[.)])\s+|^\|")  # "- ", "1. " or the bar that opens a row
_KEY_END = re.compile(r"[:：|\n]")
_ALL_BOLD = re.compile(r"\*\*[^*]+\*\*")  # **Servers**
_EXCERPT_CHARS = 100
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
    private: bool = False
    """It is in a public section, but not for strangers."""

    @property
    def slot(self) -> tuple[str, str, str]:
        return self.kind, _folded(self.title), _folded(self.key)

    @property
    def line(self) -> str:
        return _line(self.text)

    @property
    def excerpt(self) -> str:
        return self.line[:_EXCERPT_CHARS]

    @property
    def is_listed(self) -> bool:
        """Whether it is an item of a list or a row of a table, not prose."""
        return self.run == "list" or bool(self.header)

    def as_fact(self, key: str, value: str) -> "Entry":
        """A list item in this entry's place."""
        return self._replace(key=key, text=f"- {key}: {value}", run="list", header="")


def fact(file: str, kind: str, key: str, value: str) -> Entry:
    return Entry(file, kind, "", "", key, f"- {key}: {value}", "list")


def section_title(kind: str, language: str) -> str:
    english, russian = TITLES[kind]
    return russian if language == "ru" else english


@lru_cache(maxsize=4096)
def _folded(text: str) -> str:
    return " ".join(fold(text).split())


@lru_cache(maxsize=4096)
def _line(text: str) -> str:
    return markdown.one_line(text).replace("**", "").lstrip("-*+ ")


class Headings(NamedTuple):
    """The settings `headings` and `public_headings`."""

    kinds: tuple[tuple[str, Any], ...] = ()
    public: tuple[str, ...] = ()


_NO_HEADINGS = Headings()


class Block(NamedTuple):
    entries: tuple[Entry, ...]
    secret_lines: tuple[int, ...]


def kind_named(name: str) -> str:
    """The section that a heading or a file's name stands for."""
    name = name.casefold()
    return name if name in TITLES else _SYNONYMS.get(name) or section_kind(name)


def usual_kind(title: str) -> str:
    """The section that a heading stands for, in our words or in those that people usually write."""
    kind = kind_named(letters(title))
    return by_usual_words(letters(title)) if kind == "other" else kind


def letters(title: str) -> str:
    """A heading without its number, case and emoji."""
    unnumbered = _ROMAN_NUMBER.sub("", title)
    return " ".join(word for word in words(unnumbered) if not word.isdigit())


@lru_cache(maxsize=512)
def read(text: str, root: Path, file: str, headings: Headings = _NO_HEADINGS) -> Block:
    """Text under no heading belongs to the section that the name of the file, or of its folder, stands for."""
    shared = file.startswith(("blocks/", "vendor/")) and not file.startswith("vendor/roles/")
    kinds = map(kind_named, Path(file).with_suffix("").parts[1:] if shared else ())
    usual = next((kind for kind in kinds if kind != "other"), "other")
    settings = Settings(headings=dict(headings.kinds), public_headings=headings.public)
    core = parse(text, root / file, settings)
    lines = text.split("\n")
    entries = []
    for section in core.sections:
        kind = section.kind
        title = ""
        above = section.subheading
        is_private = kind in PUBLIC and not section.public
        if kind == "other":
            on_top = section is core.sections[0] and (not section.title or lines[section.line - 1].startswith("# "))
            guessed = usual_kind(section.title)
            if guessed in _SYNONYMS.values():
                kind = guessed
            elif guessed == "identity" and file.startswith("personal/"):
                kind = guessed
                is_private = True
            elif usual != "other" and (on_top or usual not in PUBLIC):
                kind = usual
                above = "" if on_top else section.title
            elif section.title != "CORE.md":
                title = section.title or (Path(file).stem if shared else "")
        if is_private and not above:
            above = f"{section.title} 🔒"
        entries += [entry._replace(private=is_private) for entry in of_section(section, file, kind, title, above)]
    return Block(tuple(entries), core.secret_lines)


def of_section(section: Section, file: str, kind: str, title: str, above: str) -> list[Entry]:
    keys = {_LOCK.sub("", parsed.key) for parsed in section.facts}
    entries = []
    for subheading, part, run, header in _split(section, above, file):
        plain = _LOCK.sub("", part) if file.startswith("vendor/") else part
        key = _KEY_END.split(_LINE_START.sub("", plain))[0].strip("`*_ ")
        if key not in keys and key.replace("**", "") not in keys:  # `🤖 **Name:** Ada`
            key = ""
        entries.append(Entry(file, kind, title, subheading, key, plain, run, header, plain != part))
    return entries


def leads_to(entry: Entry, following: Entry) -> bool:
    """Whether a line of prose is the label of the list or table after it."""
    is_label = entry.text.rstrip("*_").endswith(":") or bool(_ALL_BOLD.fullmatch(entry.text))
    return is_label and following.is_listed and entry.run != "list" and entry.subheading == following.subheading


def is_nested(token: "Token") -> bool:
    """Whether it lies inside another part of the text. The items of an outermost list stand for themselves."""
    is_outermost_item = token.type == "list_item_open" and token.level == 1
    return token.level > 0 and not is_outermost_item


def _split(section: Section, above: str, file: str) -> Iterator[tuple[str, str, str, str]]:
    """Each entry's subheading, text, run and table header."""
    lines = section.body.split("\n")
    tokens = markdown.parse(section.body, references=False)
    headings = {"": above}
    for at, token in enumerate(tokens):
        if token.map is None or is_nested(token):
            continue
        own = "\n".join(lines[slice(*token.map)]).rstrip().split("\n")
        subheading = " / ".join(filter(None, headings.values()))
        run = f"{file} {section.line} {at}"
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
            unindented = [line[:indent].lstrip(" ") + line[indent:] for line in own]
            yield subheading, "\n".join(unindented), "list", ""
        elif not token.type.endswith("list_open"):
            yield subheading, "\n".join(own), run, ""


def sections(entries: Iterable[Entry], language: str) -> dict[str, str]:
    """Each section's title and Markdown. All eight are there, so that no subheading can pass for one."""
    grouped: dict[str, dict[str, list[Entry]]] = {"": {}} | {section_title(kind, language): {} for kind in TITLES}
    for entry in entries:
        title = section_title(entry.kind, language) if entry.kind in TITLES else entry.title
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
                if run is not None:
                    lines.append("")
                lines += entry.header.splitlines()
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
