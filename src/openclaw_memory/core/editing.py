"""Changing one fact or rule in the text of CORE.md, and leaving every other byte as the person wrote it.

An edit counts only if the parser then reads exactly the intended change.
"""

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from openclaw_memory.errors import Problem
from openclaw_memory.language import tr
from openclaw_memory.system import files
from openclaw_memory.system.config import Settings
from openclaw_memory.text import places
from openclaw_memory.text.phrases import spaced

from . import outline, parser
from .model import TITLES, Core, Section

_FILE = Path("CORE.md")
_OTHER = {"en": "Other facts", "ru": "Прочие факты"}
_NO_NAME = ("", "rule ", "hard rule ", "new rule ", "правило ", "новое правило ")
"""Keys, as `spaced` gives them, that only say that the value is a rule."""
_MOST_LINES = 20
_MOST_TRIES = 5
_MOST_NEIGHBOURS = 20
_MOST_CHOICES = 5
_LINE = r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+"  # with its own ending: LF, CRLF, CR or none
_BULLET = r"[ \t]*(?:[-*+•●▪–—]|\d+[.)])[ \t\u00a0]*"  # `- `, `  • `, `3) `
_KEY = r".*?[:：](?:\*\*|__)?\s+"  # `- **Server 1:** `
_BOLD_KEY = r"\*\*[^*]+?(?P<ending>:\*\*|\*\*:)"  # `**Server 1:**`, `**Server 1**:`
_HEADING = r"(?P<hashes>#{1,6}) +(?P<title>.*)"
_CELL_BORDER = r"(?<!\\)\|"
_COMMENT = r"\s*(?:<!--.*)?$"  # what ends a line after its text
_CLOSED_COMMENT = r"<!--.*?-->"
_BULLET_OR_COMMENT = f"^{_BULLET}|<!--.*"
_KEY_OF_AN_ITEM = rf"{_BULLET}([^:]+):(?:\*\*)?"  # `- Name:`, `- **Name:**`
_SPACE_OR_MARKUP = r"[\s`*]"
_IN_BACKTICKS = r"`[^`]+`"


class Entry(NamedTuple):
    """A fact, or with no key a rule."""

    section: Section
    key: str
    value: str
    line: int = 0

    @property
    def text(self) -> str:
        return f"{self.key}: {self.value}" if self.key else self.value


class Edit(NamedTuple):
    text: str
    """The whole file afterwards."""
    old: Entry | None
    new: Entry | None


def edit(text: str, key: str, value: str, section: str = "", settings: Settings | None = None) -> Edit:
    """Give a fact or rule a value, add it if it is new, or with no value remove it."""
    language = settings.language if settings else "en"
    before = _parse(text, settings)
    old = _find(before, key, section)
    if old is None and not value:
        raise Problem(tr("CORE.md has no fact or rule `{key}` to remove.", key=key))
    lines = re.findall(_LINE, text.removeprefix(files.BOM))
    bom = files.BOM if text.startswith(files.BOM) else ""
    if old is None:
        title = section or _default_title(value, language)
        wanted = value if spaced(key) in (*_NO_NAME, spaced(value)) else f"{key}: {value}"
        if any(_same(entry.text, wanted) for entry in _entries(before)):
            return Edit(text, None, None)
        attempts = _added(lines, before, title, key, wanted, language)
    else:
        title = old.section.title
        value = _merged(old.value, value.removeprefix(f"{old.key}: "))
        if _same(value, old.value):
            return Edit(text, old, old)
        wanted = old._replace(value=value).text if value else ""
        attempts = _changed(lines, old, value)
    for attempt in attempts:
        changed = bom + "".join(attempt)
        gone, added = _difference(before, _parse(changed, settings))
        only_that_went = [entry.text for entry in gone] == ([old.text] if old else [])
        if only_that_went and _is_just(added, wanted, title):
            return Edit(changed, old, added[0] if added else None)
    raise Problem(
        tr(
            "`{key}` cannot be changed that way without disturbing the rest of CORE.md. "
            "Give a plain value, with all the cells of a table's row between |, or ask the owner to edit the file.",
            key=key or value,
        )
    )


def _is_just(added: list[Entry], wanted: str, title: str) -> bool:
    """Whether the wanted entry came, in its section, and no other."""
    if not wanted:
        return not added
    return len(added) == 1 and _same(added[0].text, wanted) and _is_named(added[0].section, title)


def _parse(text: str, settings: Settings | None) -> Core:
    return parser.parse(files.normalise(text), _FILE, settings)


def _entries(core: Core) -> list[Entry]:
    entries = []
    for section in core.sections:
        facts = [Entry(section, fact.key, fact.value, fact.line) for fact in section.facts]
        known = {spaced(fact.text) for fact in facts}
        entries += facts
        entries += [Entry(section, "", item) for item in section.items if spaced(item) not in known]
    return entries


def _difference(before: Core, after: Core) -> tuple[list[Entry], list[Entry]]:
    """What went and what came. An entry that others could now see counts as both."""

    def only_in(core: Core, other: Core) -> list[Entry]:
        left = Counter((entry.section.title, entry.section.public, entry.text) for entry in _entries(other))
        extra = []
        for entry in _entries(core):
            identity = (entry.section.title, entry.section.public, entry.text)
            left[identity] -= 1
            if left[identity] < 0:
                extra.append(entry)
        return extra

    return only_in(before, after), only_in(after, before)


def _same(first: str, second: str) -> bool:
    return re.sub(_SPACE_OR_MARKUP, "", first) == re.sub(_SPACE_OR_MARKUP, "", second)


def _kind(title: str) -> str:
    return title.lower() if title.lower() in TITLES else outline.section_kind(title)


def _is_named(section: Section, title: str) -> bool:
    return _is_same_section(section.title, section.kind, title)


def _is_same_section(title: str, kind: str, wanted: str) -> bool:
    return spaced(title) == spaced(wanted) or (kind != "other" and kind == _kind(wanted))


def _default_title(value: str, language: str) -> str:
    """The section for a new entry when none is named. Either one is private."""
    return "infrastructure" if any(place.kind == "machine" for place in places.find(value)) else _OTHER[language]


def _find(core: Core, key: str, section: str) -> Entry | None:
    """A fact is named by its key or its whole line, and a rule by its text."""
    name = spaced(key)
    matches = [entry for entry in _entries(core) if name and name in (spaced(entry.key), spaced(entry.text))]
    matches = [entry for entry in matches if _is_named(entry.section, section)] or matches
    if not matches:
        return None
    if len(matches) > 1:
        choices = "; ".join(f"`{entry.text[:100]}`" for entry in matches[:_MOST_CHOICES])
        raise Problem(
            tr(
                "CORE.md has `{key}` more than once. Give the whole line as the key: {choices}.",
                key=key,
                choices=choices,
            )
        )
    entry = matches[0]
    if entry.section.kind in ("rules", "issues") and name != spaced(entry.key):
        return Entry(entry.section, "", entry.text)  # a sentence with a colon in it
    return entry


def _merged(old: str, new: str) -> str:
    """A bare address, host or path takes the place of the old one, and the remarks around it stay."""
    given = places.find(new)
    if len(given) != 1 or given[0].text != new.strip("`"):
        return new
    bare = given[0]
    alike = [place for place in places.find(old) if place.kind == bare.kind]
    if len(alike) > 1:
        alike = [place for place in alike if places.form(place.text) == places.form(bare.text)]
    if len(alike) != 1:
        return new
    start = alike[0].start
    end = start + len(alike[0].text)
    return old[:start] + bare.text + old[end:]


def _changed(lines: list[str], old: Entry, value: str) -> Iterator[list[str]]:
    """Ways to rewrite or remove an entry, the one that keeps most first."""
    for start, end in _spans(lines, old):
        body = "".join(lines[start:end])
        written = body.rstrip("\r\n")
        ending = body[len(written) :]
        if not value:
            yield [*lines[:start], *lines[end:]]
            continue
        for text in _rewritten(written, old, value):
            yield [*lines[:start], text + ending, *lines[end:]]


def _spans(lines: list[str], entry: Entry) -> Iterator[tuple[int, int]]:
    """Where an entry may stand, with the lines that it wraps onto."""
    starts = [entry.line - 1]
    if not entry.key:
        opening = {at: spaced(re.sub(_BULLET_OR_COMMENT, "", line)) for at, line in enumerate(lines)}
        whole = spaced(entry.value)
        starts = [at for at, words in opening.items() if at >= entry.section.line and words and whole.startswith(words)]
    for start in starts[:_MOST_TRIES]:
        ends = range(start + 1, min(len(lines), start + _MOST_LINES) + 1)
        yield start, next((end for end in ends if _holds(lines[start:end], entry)), start + 1)


def _holds(lines: list[str], entry: Entry) -> bool:
    """Whether these lines have all of an entry. A table's row never wraps."""
    if lines[0].count("|") > 1:
        return True
    visible = re.sub(_CLOSED_COMMENT, "", "".join(lines))
    return spaced(entry.text) in spaced(visible)


def _rewritten(written: str, old: Entry, value: str) -> Iterator[str]:
    """Ways to give a line another value: cell by cell, in the old value's place, or after the key."""
    olds = old.value.split(" | ")
    news = [cell.strip() for cell in re.split(_CELL_BORDER, value)]
    if len(olds) == len(news) and "|" in written:
        yield _with_cells(written, olds, news)
    comment = re.search(_COMMENT, written)
    body = written[: comment.start()] if comment else written
    after = written[len(body) :]
    if old.value in body:
        head, _, tail = body.rpartition(old.value)
        yield head + _like(old.value, value) + tail + after
    if lead := re.match(_KEY if old.key else _BULLET, body):
        yield lead[0] + value + after


def _with_cells(row: str, olds: list[str], news: list[str]) -> str:
    cells = re.split(_CELL_BORDER, row)
    at = 0 if cells[0].strip() else 1  # the key's cell
    for was, now in zip(olds, news, strict=True):
        at = next((later for later in range(at + 1, len(cells)) if _same(cells[later], was)), at)
        cells[at] = cells[at].replace(was, _like(was, now))
    return "|".join(cells)


def _like(old: str, new: str) -> str:
    """In backticks, if the old value was."""
    return f"`{new}`" if re.fullmatch(_IN_BACKTICKS, old) and "`" not in new else new


def _added(lines: list[str], core: Core, title: str, key: str, text: str, language: str) -> Iterator[list[str]]:
    """Ways to add an entry: on its unfilled line, after its neighbours, under its heading, or in a new section."""
    newline = "\r\n" if lines and lines[0].endswith("\r\n") else "\n"
    if lines and not lines[-1].endswith(("\r", "\n")):
        lines = [*lines[:-1], lines[-1] + newline]
    value = text.removeprefix(f"{key}: ")
    for at, line in enumerate(lines):
        unfilled = re.match(_KEY_OF_AN_ITEM, line)
        if unfilled and value != text and spaced(unfilled[1]) == spaced(key):
            yield [*lines[:at], f"{unfilled[0]} {value}{newline}", *lines[at + 1 :]]
    neighbours = [entry for entry in _entries(core) if _is_named(entry.section, title)]
    spans = [span for entry in neighbours[-_MOST_NEIGHBOURS:] for span in _spans(lines, entry)]
    for start, end in sorted(spans, reverse=True)[:_MOST_TRIES]:
        for line in _in_the_style_of(lines[start], key, value, text):
            yield [*lines[:end], line + newline, *lines[end:]]
    yield from _under_a_heading(lines, title, text, language, newline)


def _under_a_heading(lines: list[str], title: str, text: str, language: str, newline: str) -> Iterator[list[str]]:
    """At the end of each section of that title, and then in a new one."""
    headings = {}
    for at, line in enumerate(lines):
        if heading := re.match(_HEADING, line):
            headings[at] = heading
    for at, heading in headings.items():
        if _is_same_section(heading["title"], _kind(heading["title"]), title):
            end = next((later for later in headings if later > at), len(lines))
            while not lines[end - 1].strip():
                end -= 1
            yield [*lines[:end], f"- {text}{newline}", *lines[end:]]
    level = next((heading["hashes"] for heading in headings.values() if _kind(heading["title"]) != "other"), "##")
    if title.lower() in TITLES:
        english, russian = TITLES[title.lower()]
        title = russian if language == "ru" else english
    yield [*lines, newline, f"{level} {title}{newline}", f"- {text}{newline}"]


def _in_the_style_of(neighbour: str, key: str, value: str, text: str) -> Iterator[str]:
    if neighbour.lstrip().startswith("|"):
        yield f"| {key} | {value} |"
    elif bullet := re.match(_BULLET, neighbour.replace("**", "\0")):  # the star of bold is no bullet
        lead = re.sub(r"\d+", lambda number: str(int(number[0]) + 1), bullet[0])
        bold = re.match(_BOLD_KEY, neighbour[bullet.end() :])
        if bold and value != text:
            yield f"{lead}**{key}{bold['ending']} {value}"
        else:
            yield lead + text
    else:
        yield text
