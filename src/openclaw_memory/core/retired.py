"""The addresses, hosts and paths that approved changes replaced. They are read from the versions of CORE.md."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from openclaw_memory import core
from openclaw_memory.errors import FAILURES
from openclaw_memory.hookspecs.health import Finding
from openclaw_memory.language import tr
from openclaw_memory.system import changes, files, resources
from openclaw_memory.system.blocks import LESSONS_BLOCK
from openclaw_memory.text import literals, places
from openclaw_memory.text.addresses import parse_address
from openclaw_memory.workspace import Workspace

from . import approval
from .model import MAX_BYTES, Core

_CODE = resources.stamp("core/retired.py", "text/places.py")
_MOST_VERSIONS = 200
_LISTED = 10
_AFTER_A_HOST = r"[/:?#]"
_BETWEEN_ITEMS = r"\n(?![ \t])"  # an indented line goes on with the item above it
_MAY_MATTER = r"""(?x)
      [/`] | \.\w | [a-z-]\d | :\w*:   # any place has one of these: /srv, `notes`, a.example, db1, 2001:db8::1
    | <!-- | --> | ~~~                 # and these can hide one
"""

_HISTORY = ("core", "log", "conversations", "archive")
"""Sources that tell what was, and so are right to hold a former value."""


class Retired(Struct, frozen=True):
    kind: str
    """As in `places.Place`."""
    old: str
    new: str
    key: str
    public: bool
    """Any chat may see the fact as it is now."""

    def is_left_in(self, text: str) -> bool:
        """A text that has both values tells of the change."""
        return literals.holds(text, self.old) and not literals.holds(text, self.new)


def values(workspace: Workspace) -> list[Retired]:
    text = approval.approved_text(workspace) or ""
    versions = changes.stamp_of(f"{workspace.state_dir}/core-v1/versions")
    return workspace.state.memo("retired", f"{_CODE}{versions}{text}", list[Retired], lambda: _read(workspace, text))


def _read(workspace: Workspace, current_text: str) -> list[Retired]:
    current = approval.approved(workspace)
    delivered = "\n".join(section.text for section in current.sections)
    by_old_value: dict[str, Retired] = {}
    seen = {_lines_with_places(current_text)}
    for path in reversed(approval.versions(workspace)[-_MOST_VERSIONS:]):
        with suppress(*FAILURES):  # a damaged version hides no other
            text = files.read_text(path, MAX_BYTES) or ""
            lines = _lines_with_places(text)
            if lines in seen:
                continue
            earlier = core.parser.parse(text, path, workspace.settings)
            seen.add(lines)
            for retired in _replaced(earlier, current):
                if not literals.holds(delivered, retired.old):
                    by_old_value.setdefault(retired.old, retired)
    return list(by_old_value.values())


def _lines_with_places(text: str) -> tuple[str, ...]:
    """Versions that agree in these have the same places, so one of them is parsed. Most changes move no place."""
    may_matter = re.compile(_MAY_MATTER).search
    return tuple(filter(may_matter, re.split(_BETWEEN_ITEMS, text)))


def _replaced(earlier: Core, current: Core) -> Iterator[Retired]:
    before: dict[str, list[places.Place]] = {}
    for fact in earlier.facts():
        before.setdefault(fact.key.casefold(), []).extend(places.find(fact.value))
    for section in current.sections:
        for fact in section.facts:
            were = before.get(fact.key.casefold(), [])
            gained = [place for place in places.find(fact.value) if all(place.text != old.text for old in were)]
            for old in were:
                if new := next((place for place in gained if _are_alike(old, place)), None):
                    kind, name = _telling_part(old, new)
                    yield Retired(kind, name, new.text, fact.key, section.public)


def _are_alike(old: places.Place, new: places.Place) -> bool:
    return (old.kind == "path") == (new.kind == "path")


def _telling_part(old: places.Place, new: places.Place) -> tuple[str, str]:
    """The kind and the text by which to recognise a former value.

    For a URL that is its host, unless others share the host: when a repository moves, github.com is not out of date.
    """
    if old.kind != "url":
        has_inner_slash = "/" in old.text.strip("/")  # without its slash, `notes/` would be a mere word
        return old.kind, old.text.rstrip("/") if has_inner_slash else old.text
    rest = old.text.partition("://")[2].rpartition("@")[2].rstrip("/")
    host = re.split(_AFTER_A_HOST, rest)[0]
    is_own = "/" not in rest or host.count(".") > 1 or parse_address(host) is not None
    is_loopback = host == "localhost" or host.startswith("127.")
    if host and is_own and not is_loopback and not literals.holds(new.text, host):
        return "machine", host
    return "url", rest


def marker(workspace: Workspace, trusted: bool) -> Callable[[str], str]:
    """A function that puts the current value at the end of each line that holds a former one."""
    known = [retired for retired in values(workspace) if trusted or retired.public]

    def marked(text: str) -> str:
        held = [retired for retired in known if retired.old in text]
        if not held:
            return text
        return "\n".join(" ".join([line, *_marks(held, line)]) for line in text.split("\n"))

    return marked


def marks_for(workspace: Workspace, text: str) -> list[str]:
    """The marks alone, for a trusted reader of a text that may be edited and saved again."""
    held = [retired for retired in values(workspace) if retired.old in text]
    return list(dict.fromkeys(mark for line in text.split("\n") for mark in _marks(held, line)))


def _marks(held: list[Retired], line: str) -> list[str]:
    return [
        tr("[{old} is former; {key} is now {new}]", old=retired.old, key=retired.key, new=retired.new)
        for retired in held
        if retired.is_left_in(line)
    ]


def findings(workspace: Workspace) -> list[Finding]:
    """One warning for all the notes, lessons and wiki pages that still hold a former value."""
    known = values(workspace)
    if not known:
        return []
    listing = core.sources.Listing(workspace, core.sources.declared(workspace), core.sources.secrets(workspace))
    holding: dict[Retired, list[str]] = {}
    for file in listing.files:
        if file.source.name not in _HISTORY:
            for retired, line in _left_in_file(Path(file.path), known):
                holding.setdefault(retired, []).append(f"{file.shown}:{line}")
    parts = []
    for retired, lines in holding.items():
        names = ", ".join(sorted(lines)[:_LISTED])
        if len(lines) > _LISTED:
            names = tr("{names} and {number} more", names=names, number=len(lines) - _LISTED)
        parts.append(
            tr(
                "{key} is now {new}, but {old} is still in {names}.",
                key=retired.key,
                new=retired.new,
                old=retired.old,
                names=names,
            )
        )
    fix = tr("Update them, or name both values on the line where it tells of the change.")
    return [Finding("former values", "warn", " ".join(parts), fix)] if parts else []


def _left_in_file(path: Path, known: list[Retired]) -> Iterator[tuple[Retired, int]]:
    """Each value with its first line."""
    with suppress(*FAILURES):  # the check of search names a file that cannot be read
        text = files.read_text(path) or ""
        if mirror := LESSONS_BLOCK.body(text, path):  # the lessons are listed where they are kept
            text = text.replace(mirror, "\n" * mirror.count("\n"))
        for retired in known:
            if retired.old not in text:
                continue
            for number, line in enumerate(text.split("\n"), 1):
                if retired.is_left_in(line):
                    yield retired, number
                    break
