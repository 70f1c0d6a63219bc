"""Refusing to send secrets, and private facts of CORE.md that a reader of the page may not know."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache, lru_cache, partial
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from openclaw_memory.core.approval import marking
from openclaw_memory.core.model import MAX_BYTES, Core, Section
from openclaw_memory.core.parser import parse
from openclaw_memory.errors import Problem
from openclaw_memory.hookspecs.wiki import Reader
from openclaw_memory.language import tr
from openclaw_memory.system import files
from openclaw_memory.text import literals
from openclaw_memory.text.addresses import find_addresses
from openclaw_memory.text.secrets import find_secrets
from openclaw_memory.text.words import words

from .client import Client
from .key import SECRET_LENGTH
from .outcome import Refused
from .page import Page
from .readers import Readers
from .site import Ref

_SHORTEST_NAME = 6
_FEWEST_WORDS = 3
"""A shorter line is no statement."""
_DELIMITERS = r"""\s()\[\]<>`"'|*,;«»"""
_LINK = re.compile(rf"(?<![^{_DELIMITERS}])[^{_DELIMITERS}/]*/[^{_DELIMITERS}]*")
"""A word with a slash in it."""
_TELLING_NAME = re.compile(r"\.\w\w|/.*/|-\w*\d")  # db.internal, /srv/app/data, web-01; not /tmp or utf8


class _Fact(NamedTuple):
    line: int
    phrase: str
    title: str


class Screen:
    """A refusal gives the line and never the value."""

    def __init__(self, client: Client) -> None:
        workspace = client.site.workspace
        self._client = client
        self._readers = Readers(client)
        cores = [marking(workspace)]
        with suppress(Problem, OSError):  # a fact that waits for approval is as private
            cores.append(parse(files.read_text(workspace.core_file, MAX_BYTES) or "", workspace.core_file))
        self._private = {phrase: title for core in cores for phrase, title in _private(core)}

    def check(self, old: Page | None, new: Page, name: str, source: str) -> None:
        """Refuse unless `new` may take the place of `old`. Lines are counted in `source`, which it was made from."""
        label = "\n".join([new.title, new.description, *new.tags, new.path])
        label_name = tr("The title, description, tags or path")
        texts = {name: files.normalise(source), tr("The merged text"): files.normalise(new.content), label_name: label}
        for where, text in texts.items():
            self._refuse_secrets(where, text)
        readers = self._readers.here(new)
        guest = cache(partial(self._readers.guest, old, new))
        places = _places([new.ref, *self._client.pages])
        for where, text in texts.items():
            lines = _LINK.sub(lambda link: self._harmless(link[0], places), text).split("\n")
            facts = list(self._facts_in(lines))
            for reader in readers:
                _refuse_for(reader, where, lines, facts)
            if not facts:
                continue
            if visitor := guest():
                _refuse_for(visitor, where, lines, facts)
            visitor = self._readers.guest_of_title(new) if where == label_name else None
            if visitor:
                _refuse_for(visitor, where, lines, facts)

    def _refuse_secrets(self, where: str, text: str) -> None:
        key = self._client.key
        starts = [start for start, _ in find_secrets(text)]
        if len(key) >= SECRET_LENGTH and key in text:
            starts.append(text.index(key))
        if starts:
            line = text.count("\n", 0, min(starts)) + 1
            raise Refused(
                tr(
                    "{where}, line {line} holds a secret; take it out and say where it is kept instead.",
                    where=where,
                    line=line,
                )
            )

    def _harmless(self, link: str, places: set[str]) -> str:
        """A link to the wiki tells its readers nothing, unless one segment of the path is itself a private name."""
        url = self._client.site.url
        bare = link.rstrip(".:!?")
        if bare == url or link.startswith(f"{url}/"):
            link = link.removeprefix(url)
        path = unquote(re.split(r"[#?]", link)[0]).rstrip(".:!").removesuffix(".md").strip("/")
        return link.replace("/", " then ") if path.removeprefix("wiki/") in places else link

    def _facts_in(self, lines: list[str]) -> Iterator[_Fact]:
        worded = [_words(line)[:-1] for line in lines]
        whole = "".join(worded) + " "
        ends = list(accumulate(map(len, worded)))
        for phrase, title in self._private.items():
            at = whole.find(phrase)
            if at >= 0:
                yield _Fact(bisect_right(ends, at) + 1, phrase, title)


def _refuse_for(reader: Reader, where: str, lines: list[str], facts: list[_Fact]) -> None:
    for fact in facts:
        if fact.phrase not in _known(reader.facts):
            raise Refused(
                tr(
                    "{where}, line {line} holds a private fact from {section} in CORE.md, and the page would be "
                    "read by {reader}. Take it out, or choose a path that is closed to them.",
                    where=where,
                    line=fact.line,
                    section=fact.title,
                    reader=reader.name,
                )
            )
    for number, line in enumerate(lines, 1):
        if reader.may_read and not reader.may_read(line):
            raise Refused(
                tr(
                    "{where}, line {line} holds a private fact, and the page would be read by {reader}. Take it "
                    "out, or choose a path that is closed to them.",
                    where=where,
                    line=number,
                    reader=reader.name,
                )
            )


@lru_cache(maxsize=32)
def _known(facts: str) -> str:
    """The words of a reader's facts, as they are written and as a private one is looked for."""
    sections = parse(facts, Path("CORE.md")).sections
    return "".join(map(_words, [facts, *(phrase for section in sections for phrase in _telling(section))]))


def _places(refs: Iterable[Ref]) -> set[str]:
    """Every page and folder of the wiki, with and without its locale."""
    places = set()
    for ref in refs:
        segments = ref.path.split("/")
        for depth in range(1, len(segments) + 1):
            path = "/".join(segments[:depth])
            places |= {path, f"{ref.locale}/{path}"}
    return places


def _words(text: str) -> str:
    """Words with a space on each side, so that markup hides nothing and 192.0.2.1 is not in 192.0.2.10."""
    return " " + "".join(f"{word} " for word in words(text))


def _private(core: Core) -> Iterator[tuple[str, str]]:
    public = _words("\n".join(section.text for section in core.sections if section.public))
    for section in core.sections:
        if not section.public:
            for phrase in map(_words, _telling(section)):
                if phrase.strip() and phrase not in public:
                    yield phrase, section.title or tr("the text")


def _telling(section: Section) -> Iterator[str]:
    """What gives a section away: whole statements, addresses, host names and paths, but no everyday word."""
    yield from (f"{fact.key} {fact.value}" for fact in section.facts)
    prose = (line for line in section.body.split("\n") if not line.lstrip().startswith(("|", "#")))
    for text in (*section.items, *prose, *(fact.value for fact in section.facts)):
        if len(text.removeprefix("- ").split()) >= _FEWEST_WORDS:
            yield text
    for address, start, end in find_addresses(section.body):
        if not (address.is_loopback or address.is_unspecified):
            yield section.body[start:end]
    body = section.body
    written = [*literals.dotted_names(body), *literals.numbered_names(body), *literals.paths(body)]
    for literal in literals.outermost(written):
        name = literal.text.strip("./-")
        if len(name) >= _SHORTEST_NAME and _TELLING_NAME.search(name):
            yield name
