"""Refusing to send secrets and the private facts of CORE.md."""

import re
from collections.abc import Iterator
from contextlib import suppress

from openclaw_memory.core.approval import marking
from openclaw_memory.core.model import MAX_BYTES, Core, Section
from openclaw_memory.core.parser import parse
from openclaw_memory.errors import Problem
from openclaw_memory.system import files
from openclaw_memory.text import literals
from openclaw_memory.text.addresses import find_addresses
from openclaw_memory.text.secrets import find_secrets
from openclaw_memory.text.words import words
from openclaw_memory.workspace import Workspace

from .key import SECRET_LENGTH

_SHORTEST_NAME = 6


class Screen:
    def __init__(self, workspace: Workspace, key: str) -> None:
        self._key = key
        cores = [marking(workspace)]
        with suppress(Problem, OSError):  # a fact that waits for approval is as private
            cores.append(parse(files.read_text(workspace.core_file, MAX_BYTES) or "", workspace.core_file))
        self._private = {phrase: title for core in cores for phrase, title in _private(core)}

    def check(self, name: str, text: str) -> None:
        """Raise if the text may not leave. The message gives the line and never the value."""
        starts = [start for start, _ in find_secrets(text)] + [text.find(self._key)] * (
            len(self._key) >= SECRET_LENGTH and self._key in text
        )
        if starts:
            line = text.count("\n", 0, min(starts)) + 1
            raise Problem(f"{name}, line {line} holds a secret; take it out and say where it is kept instead.")
        lines = [_words(line) for line in text.split("\n")]
        whole = "".join(line[:-1] for line in lines) + " "
        for phrase, title in self._private.items():
            if (at := whole.find(phrase)) >= 0:
                line = next(number for number, each in enumerate(lines, 1) if (at := at - len(each) + 1) < 0)
                raise Problem(f"{name}, line {line} holds a private fact from {title} in CORE.md; take it out.")


def _words(text: str) -> str:
    """Words with a space on each side, so that markup hides nothing and 192.0.2.1 is not in 192.0.2.10."""
    return " " + "".join(f"{word} " for word in words(text))


def _private(core: Core) -> Iterator[tuple[str, str]]:
    public = _words("\n".join(section.text for section in core.sections if section.public))
    for section in core.sections:
        if not section.public:
            for phrase in map(_words, _telling(section)):
                if phrase.strip() and phrase not in public:
                    yield phrase, section.title or "the text"


def _telling(section: Section) -> Iterator[str]:
    """What gives a section away: whole statements, addresses, host names and paths, but no everyday word."""
    yield from (f"{fact.key} {fact.value}" for fact in section.facts)
    prose = (line for line in section.body.split("\n") if not line.lstrip().startswith(("|", "#")))
    for text in (*section.items, *prose, *(fact.value for fact in section.facts)):
        if len(text.split()) >= 3 + text.startswith("- "):
            yield text
    for address, start, end in find_addresses(section.body):
        if not (address.is_loopback or address.is_unspecified):
            yield section.body[start:end]
    body = section.body
    written = [*literals.dotted_names(body), *literals.numbered_names(body), *literals.paths(body)]
    for literal in literals.outermost(written):
        name = literal.text.strip("./-")
        if len(name) >= _SHORTEST_NAME and re.search(r"\.\w\w|/.*/|-\w*\d", name):  # not /tmp or utf8
            yield name
