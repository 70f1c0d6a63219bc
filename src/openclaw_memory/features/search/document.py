"""Reading one source file as search may show it: without secrets, our marked blocks or unapproved facts."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date
from pathlib import Path

from openclaw_memory.core.approval import approved
from openclaw_memory.core.sources import File
from openclaw_memory.episodic.entry import parse as parse_log
from openclaw_memory.errors import Problem, describe
from openclaw_memory.system import files
from openclaw_memory.system.blocks import CORE_BLOCK, LESSONS_BLOCK
from openclaw_memory.text import frontmatter
from openclaw_memory.text.secrets import redact
from openclaw_memory.text.terms import Analyzer
from openclaw_memory.workspace import Workspace

from .passages import Block, Section, label_of, sections
from .store import FOR_MEMBERS, SEARCH_ONLY, Passage

_FIELD = re.compile(r"([^\W\d][\w -]{0,40}):(?:\s+(.*))?")
_DAY = re.compile(r"(?<!\d)(\d{4})-(\d\d)-(\d\d)(?!\d)|(?<![\d.])(\d\d)\.(\d\d)\.(\d{4})(?!\d)")
_LEADING_DAY = re.compile(r"[-*+ \[(]{0,5}(\d{4}-\d\d-\d\d|\d\d\.\d\d\.\d{4})[*\])]{0,3}[:\s]")
_WIKI_FIELDS = ("description", "tags")  # the rest of a mirrored page's header is bookkeeping


class Document:
    def __init__(self, workspace: Workspace, file: File) -> None:
        self.file = file
        self.lines: list[str] = []
        self.fields: dict[str, str] = {}
        self.problem: str | None = None
        self.sections: list[Section] = []
        self._public_lines: set[int] = set()
        try:
            if file.source.name == "core":
                self._read_core(workspace)
            else:
                self._read(Path(file.path))
        except (Problem, OSError) as error:
            self.problem = f"{describe(error).rstrip('.')}. It is not searched."

    def is_public(self, section: Section) -> bool:
        return self.file.source.public or section.line in self._public_lines

    def passages(self, key: str, analyzer: Analyzer) -> Iterator[Passage]:
        file, terms = self.file, analyzer.terms
        name, title, url = os.path.basename(file.shown), self.fields.get("title"), self.fields.get("url")
        stated = (self.fields.get(field, "") for field in ("date", "updated", "updated_at", "updatedat", "created"))
        file_day = _day(name) or next(filter(None, map(_day, stated)), None)
        stem = name.rpartition(".")[0]
        about = terms(f"{title or ''} {_DAY.sub(' ', stem)}")
        named = terms(file.shown)  # a search for the file's name finds its first passage
        for section, following in zip(self.sections, [*self.sections[1:], None], strict=False):
            heading = " > ".join(filter(None, section.titles))
            blocks = section.blocks
            if not blocks and heading and not (following and following.level > section.level):
                blocks = [Block(section.line, section.titles[-1])]
            entry = parse_log(section.titles[-1], "") if "|" in heading else []
            day = file_day if file.source.name == "log" else _day(" ".join(reversed(section.titles))) or file_day
            topic = "".join(f"{term} " for term in dict.fromkeys((about + terms(heading)).split()))
            own = ["", "", *(terms(block.text) for block in blocks), ""]
            trigger = entry[0].trigger if entry else ""
            tags = self._tags(section, trigger)
            for at, block in enumerate(blocks):
                dated = _LEADING_DAY.match(block.text)
                yield Passage(
                    key=key,
                    path=file.shown,
                    source=file.source.name,
                    line=block.line,
                    text=block.text,
                    header=block.header,
                    heading=heading,
                    date=(dated and _day(dated[1])) or day,
                    title=title,
                    url=url,
                    tags=tags,
                    own=f" {own[at + 2]}",
                    topic=f" {topic}{terms(block.header)}{named}",
                    label="" if trigger else terms(label_of(block.text)),
                    near=f" {own[at]} {own[at + 1]} {own[at + 3]}",
                    asked=f" {own[at + 1]}" if at and "?" in blocks[at - 1].text[-200:] else "",
                    opens=at == 0,
                    first=bool(named),
                )
                named = ""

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
        text = re.sub(r"\x1b(?:\[[\d;]*[A-Za-z])?", "", files.read_text(path) or "")  # colours in pasted output
        for block in (CORE_BLOCK, LESSONS_BLOCK) if "openclaw-memory:" in text else ():
            with suppress(Problem):  # broken markers are reported by the block's owner
                if span := block.span(text, path):
                    text = text[: span[0]] + "\n" * text.count("\n", *span) + text[span[1] :]
        self.lines = redact(text).split("\n")
        end, header = self._front_matter()
        self.sections = sections([""] * end + self.lines[end:])
        self.sections[0].blocks[:0] = header
        if not any(section.blocks or section.titles for section in self.sections) and "title" in self.fields:
            self.sections[0].blocks.append(Block(1, self.fields["title"]))

    def _front_matter(self) -> tuple[int, list[Block]]:
        """Where the body starts, and the fields worth finding. Read by line, as people's headers are seldom YAML."""
        top = "\n".join(self.lines[:200])
        if not frontmatter.opens(top):
            return 0, []
        header = frontmatter.split(top)
        blocks: dict[str, Block] = {}
        name = ""
        lines = (header.fields if header else top.partition("\n")[2]).split("\n")
        for number, line in enumerate(map(str.rstrip, lines), 2):
            if field := _FIELD.fullmatch(line):
                name = field[1].lower()
                blocks[name] = Block(number, line)
            elif name and line.startswith((" ", "\t", "- ")):
                blocks[name].text += f"\n{line}"
            elif line and not line.startswith("#"):
                name = f"line {number}"  # not a field, but still worth finding
                blocks[name] = Block(number, line)
        end = len(lines) + 1
        if header is None:
            self.problem = f"{self.file.path}, line 1: the header is never closed; add a `---` line after it."
            blocks = {name: block for name, block in blocks.items() if name == "title"}
            end = 1
        self.fields = {name: _unquote(block.text.split(":", 1)[-1]) for name, block in blocks.items()}
        wiki = self.file.source.name == "wiki"
        wanted = [name for name in blocks if (name in _WIKI_FIELDS if wiki else name != "title")]
        return end, [blocks[name] for name in wanted if self.fields[name].strip("[]")]

    def _read_core(self, workspace: Workspace) -> None:
        """Only what is delivered: each approved section's text, on the lines where it stands in the file."""
        written = [line.strip() for line in redact(files.read_text(Path(self.file.path)) or "").split("\n")]
        self.lines = [""] * len(written)
        for part in approved(workspace).sections:
            at, own = part.line - 1, [""] * len(written)
            for line in part.text.split("\n"):
                if line and at < len(own):
                    with suppress(ValueError):
                        at = at if line.startswith("## ") else written.index(line.strip(), at, at + 20)
                    own[at] = self.lines[at] = line
                    at += 1
            found = [section for section in sections(own) if section.blocks or section.titles]
            self.sections += found
            self._public_lines.update(section.line for section in found if part.public)


def _unquote(value: str) -> str:
    value = " ".join(value.split()).removeprefix(">- ").removeprefix("| ")
    if len(value) > 1 and value[0] == value[-1] == "'":
        return value[1:-1].replace("''", "'")
    return re.sub(r'\\(["\\])', r"\1", value[1:-1]) if len(value) > 1 and value[0] == value[-1] == '"' else value


def _day(text: str) -> str | None:
    if found := _DAY.search(text):
        with suppress(ValueError):
            return date(*map(int, found.group(1, 2, 3) if found[1] else found.group(6, 5, 4))).isoformat()
    return None
