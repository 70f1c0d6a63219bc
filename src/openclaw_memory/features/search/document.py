"""Reading one source file as search may show it: without secrets, our marked blocks or unapproved facts."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date
from itertools import pairwise, zip_longest
from pathlib import Path

from openclaw_memory.core.approval import approved
from openclaw_memory.core.sources import File
from openclaw_memory.episodic.entry import parse as parse_log
from openclaw_memory.errors import Problem, describe
from openclaw_memory.language import tr
from openclaw_memory.system import files
from openclaw_memory.system.blocks import CORE_BLOCK, LESSONS_BLOCK
from openclaw_memory.text import frontmatter
from openclaw_memory.text.secrets import redact
from openclaw_memory.text.terms import Analyzer
from openclaw_memory.workspace import Workspace

from .passage import FOR_MEMBERS, SEARCH_ONLY, Passage, ends_in_question
from .splitting import Block, Section, label_of, sections

_FIELD = re.compile(r"([^\W\d][\w -]{0,40}):(?:\s+(.*))?")  # title: Deploying
_DAY = re.compile(r"(?<!\d)(\d{4})-(\d\d)-(\d\d)(?!\d)|(?<![\d.])(\d\d)\.(\d\d)\.(\d{4})(?!\d)")  # ISO, or 31.01.2027
_LEADING_DAY = re.compile(r"[-*+ \[(]{0,5}(\d{4}-\d\d-\d\d|\d\d\.\d\d\.\d{4})[*\])]{0,3}[:\s]")  # - **2027-01-31**:
_ITEM_NUMBER = re.compile(r"(?m)^[ \t]*\d{1,2}[.)](?=\s)")  # "1. Order a laptop" says nothing of Server 1
_TERMINAL_COLOUR = re.compile(r"\x1b(?:\[[\d;]*[A-Za-z])?")  # ESC[31m, in pasted output
_ESCAPED = re.compile(r'\\(["\\])')  # \" or \\
_DATE_FIELDS = ("date", "updated", "updated_at", "updatedat", "created")
_WIKI_FIELDS = ("description", "tags")  # the rest of a mirrored page's header is bookkeeping
_TITLED_BY_US = ("lessons", "archive", "findings")
"""The dated title of an empty one of these says nothing."""
_FRONT_MATTER_LINES = 200
_MOST_LINES_SKIPPED = 20
"""Between two delivered lines of CORE.md."""


class Document:
    def __init__(self, workspace: Workspace, file: File) -> None:
        self.file = file
        self.lines: list[str] = []
        self.fields: dict[str, str] = {}
        """Of its front matter."""
        self.problem: str | None = None
        self.sections: list[Section] = []
        self._public_lines: set[int] = set()
        try:
            if file.source.name == "core":
                self._read_core(workspace)
            else:
                self._read(Path(file.path))
        except (Problem, OSError) as error:
            self.problem = tr("{cause}. It is not searched.", cause=describe(error).rstrip("."))

    def is_public(self, section: Section) -> bool:
        return self.file.source.public or section.line in self._public_lines

    def passages(self, key: str, analyzer: Analyzer) -> Iterator[Passage]:
        file = self.file
        terms = analyzer.terms
        title = self.fields.get("title")
        url = self.fields.get("url")
        file_day = self._file_day()
        stem = os.path.basename(file.shown).rpartition(".")[0]
        file_terms = terms(f"{title or ''} {_DAY.sub(' ', stem)}")
        path_terms = terms(file.shown)  # a search for the file's name finds its first passage
        for section, following in zip_longest(self.sections, self.sections[1:]):
            heading = " > ".join(filter(None, section.titles))
            blocks = section.blocks if file.source.name in _TITLED_BY_US else _blocks(section, following)
            day = file_day
            if file.source.name != "log":
                day = _day(" ".join(reversed(section.titles))) or file_day
            topic = _each_once(file_terms + terms(heading))
            trigger = _trigger(section) if "|" in heading else ""
            tags = self._tags(section, trigger)
            block_terms = [terms(_ITEM_NUMBER.sub("", block.text)) for block in blocks]
            two_before = ""
            before = ""
            asked = ""
            for block, (own, after) in zip(blocks, pairwise([*block_terms, ""]), strict=True):
                header_terms = terms(block.header) if block.header else ""
                label = "" if trigger else label_of(block.text)
                yield Passage(
                    key=key,
                    path=file.shown,
                    source=file.source.name,
                    line=block.line,
                    text=block.text,
                    header=block.header,
                    heading=heading,
                    date=_leading_day(block.text) or day,
                    title=title,
                    url=url,
                    tags=tags,
                    own=f" {own}",
                    topic=f" {topic}{header_terms}{path_terms}",
                    label=terms(label) if label else "",
                    near=f" {two_before} {before} {after}",
                    asked=asked,
                    opens=block is blocks[0],
                    first=bool(path_terms),
                )
                path_terms = ""
                two_before = before
                before = own
                asked = f" {own}" if ends_in_question(block.text) else ""

    def _file_day(self) -> str | None:
        """From its name, or else its front matter."""
        places = [os.path.basename(self.file.shown), *(self.fields.get(field, "") for field in _DATE_FIELDS)]
        return next(filter(None, map(_day, places)), None)

    def _tags(self, section: Section, trigger: str) -> tuple[str, ...]:
        tags = [f"source:{self.file.source.name}"]
        if self.is_public(section):
            tags.append("public")
        if self.file.source.members:
            tags.append(FOR_MEMBERS)
        if trigger:
            tags.append(f"trigger:{trigger}")
        if not self.file.source.recall or trigger == "cron":  # a job's summary may repeat what it read outside
            tags.append(SEARCH_ONLY)
        return tuple(tags)

    def _read(self, path: Path) -> None:
        text = _TERMINAL_COLOUR.sub("", files.read_text(path) or "")
        self.lines = redact(_without_our_blocks(text, path)).split("\n")
        body_start, field_blocks = self._front_matter()
        self.sections = sections([""] * body_start + self.lines[body_start:])
        opening = self.sections[0]
        opening.blocks = field_blocks + opening.blocks
        if "title" in self.fields and all(map(_is_empty, self.sections)):
            opening.blocks.append(Block(1, self.fields["title"]))

    def _front_matter(self) -> tuple[int, list[Block]]:
        """Where the body starts, and the fields worth finding."""
        top = "\n".join(self.lines[:_FRONT_MATTER_LINES])
        if not frontmatter.opens(top):
            return 0, []
        if header := frontmatter.split(top):
            lines = header.fields.split("\n")
            blocks = _field_blocks(lines)
            body_start = len(lines) + 1
        else:
            self.problem = tr(
                "{path}, line 1: the header is never closed; add a `---` line after it.", path=self.file.path
            )
            blocks = {name: block for name, block in _field_blocks(top.split("\n")[1:]).items() if name == "title"}
            body_start = 1
        self.fields = {name: _unquote(block.text.split(":", 1)[-1]) for name, block in blocks.items()}
        return body_start, [block for name, block in blocks.items() if self._is_worth_finding(name)]

    def _is_worth_finding(self, field: str) -> bool:
        if not self.fields[field].strip("[]"):
            return False
        if self.file.source.name == "wiki":
            return field in _WIKI_FIELDS
        return field != "title"

    def _read_core(self, workspace: Workspace) -> None:
        """Only what is delivered: each approved section's text, on the lines where it stands in the file."""
        written = [line.strip() for line in redact(files.read_text(Path(self.file.path)) or "").split("\n")]
        self.lines = [""] * len(written)
        for part in approved(workspace).sections:
            at = part.line - 1
            part_lines = [""] * len(written)
            for line in filter(None, part.text.split("\n")):
                if at >= len(written):
                    break
                if not line.startswith("## "):
                    with suppress(ValueError):
                        at = written.index(line.strip(), at, at + _MOST_LINES_SKIPPED)
                part_lines[at] = line
                self.lines[at] = line
                at += 1
            part_sections = [section for section in sections(part_lines) if not _is_empty(section)]
            self.sections += part_sections
            if part.public:
                self._public_lines.update(section.line for section in part_sections)


def _without_our_blocks(text: str, path: Path) -> str:
    """Their lines stay, empty."""
    if "openclaw-memory:" not in text:
        return text
    for block in (CORE_BLOCK, LESSONS_BLOCK):
        with suppress(Problem):  # broken markers are reported by the block's owner
            if span := block.span(text, path):
                start, end = span
                text = text[:start] + "\n" * text.count("\n", start, end) + text[end:]
    return text


def _field_blocks(lines: list[str]) -> dict[str, Block]:
    """The fields of front matter, by name. It is read by line, as people's headers are seldom YAML."""
    blocks: dict[str, Block] = {}
    name = ""
    for number, line in enumerate(map(str.rstrip, lines), 2):
        if field := _FIELD.fullmatch(line):
            name = field[1].lower()
            blocks[name] = Block(number, line)
        elif name and line.startswith((" ", "\t", "- ")):
            blocks[name].text += f"\n{line}"
        elif line and not line.startswith("#"):
            name = f"line {number}"  # not a field, but still worth finding
            blocks[name] = Block(number, line)
    return blocks


def _unquote(value: str) -> str:
    value = " ".join(value.split()).removeprefix(">- ").removeprefix("| ")
    if len(value) < 2 or value[0] != value[-1]:
        return value
    if value[0] == "'":
        return value[1:-1].replace("''", "'")
    if value[0] == '"':
        return _ESCAPED.sub(r"\1", value[1:-1])
    return value


def _is_empty(section: Section) -> bool:
    return not (section.blocks or section.titles)


def _blocks(section: Section, following: Section | None) -> list[Block]:
    """A heading with nothing at all under it is a passage itself."""
    has_subsections = following is not None and following.level > section.level
    if section.blocks or has_subsections or not any(section.titles):
        return section.blocks
    return [Block(section.line, section.titles[-1])]


def _trigger(section: Section) -> str:
    """If the section is an entry of the log."""
    entries = parse_log(section.titles[-1], "")
    return entries[0].trigger if entries else ""


def _each_once(terms: str) -> str:
    return "".join([f"{term} " for term in dict.fromkeys(terms.split())])


def _leading_day(text: str) -> str | None:
    dated = _LEADING_DAY.match(text)
    return _day(dated[1]) if dated else None


def _day(text: str) -> str | None:
    """The first day that a text names, in ISO form."""
    named = _DAY.search(text)
    if not named:
        return None
    year, month, day = named.group(1, 2, 3) if named[1] else named.group(6, 5, 4)
    try:
        return date(int(year), int(month), int(day)).isoformat()
    except ValueError:
        return None
