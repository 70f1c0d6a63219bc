"""Showing a text once, from its live file, however many backups and reports repeat it."""

import os
import re
from functools import lru_cache

from msgspec import Struct

from . import dates
from .passage import Passage
from .store import day_number

_COPY = re.compile(  # backups/a.md, MEMORY.old.md
    r"(?i)(?:^|[/._ (-])(?:back-?ups?|bak|copy|old|orig|snapshots?|dreaming|dreams|бэкапы?|копия)(?:[/._ )-]|\d)"
)
_DATED = re.compile(r"\d{4}-?\d\d-?\d\d")  # 2027-01-31 or 20270131
_VERSION = re.compile(  # the ending of "memory-2027-01-31", "memory (1)", "memory v2" or "memory.md.bak"
    r"(?:[ ._-]+(?:\d{4}-?\d\d-?\d\d[\dt_-]*|\(\d+\)|v\d+|(?<= )\d|md|(?:backup|bak|copy|old|orig|копия)\d*))+$"
)
# In characters:
_SHORTEST_QUOTED = 20
_LONGEST_REMARKS = 300
_SURELY_A_COPY = 40


@lru_cache(maxsize=4096)
def is_copy(path: str) -> bool:
    """Whether a file's name or folder says that it repeats another. A page about backups may well be called so."""
    return bool(_COPY.search(path))


def earlier_versions(paths: set[str]) -> set[str]:
    """Those that are named as copies of another: `MEMORY (1).md` and `backups/MEMORY.md` beside `MEMORY.md`."""
    names = {path: _name_of(path) for path in paths}
    live = {name.own for name in names.values() if not name.among_copies}
    return {path for path, name in names.items() if name.is_marked and name.original in live}


class _Name(Struct, frozen=True):
    own: str
    original: str
    """Without the ending that marks a version."""
    among_copies: bool

    @property
    def is_marked(self) -> bool:
        return self.among_copies or self.original != self.own


@lru_cache(maxsize=4096)
def _name_of(path: str) -> _Name:
    folder, file = os.path.split(path)
    name = os.path.splitext(file)[0].lower()
    return _Name(name, _VERSION.sub("", name), is_copy(f"{folder}/"))


def repeated(ranked: list[Passage], periods: list[str]) -> dict[int, int]:
    """For the place of each passage that repeats another, the place of the one to show."""
    texts = [passage.text.lstrip("-*+ ") for passage in ranked]
    shown_for = _exact_copies(ranked, texts, periods)
    kept = [place for place in range(len(ranked)) if place not in shown_for]
    in_copies = [place for place in kept if is_copy(ranked[place].path)]
    originals = [place for place in kept if place not in in_copies and len(texts[place]) >= _SHORTEST_QUOTED]
    for place in in_copies:
        for original in originals:
            if _quotes(texts[place], texts[original]):
                shown_for[place] = original
    return {place: shown_for.get(live, live) for place, live in shown_for.items()}


def _exact_copies(ranked: list[Passage], texts: list[str], periods: list[str]) -> dict[int, int]:
    same: dict[tuple[str, str, str], list[int]] = {}
    for place, passage in enumerate(ranked):
        own_heading = passage.heading.rpartition(" > ")[2]
        same.setdefault((texts[place], passage.header, own_heading), []).append(place)
    shown_for: dict[int, int] = {}
    for places in same.values():
        if len(places) > 1 and _are_copies([ranked[place] for place in places]):
            live = min(places, key=lambda place: _staleness(ranked[place], periods))
            shown_for |= {place: live for place in places if place != live}
    return shown_for


def _quotes(report: str, note: str) -> bool:
    """A report quotes a note under its own headings, with its own remarks."""
    return note in report and len(report) < len(note) + _LONGEST_REMARKS


def _are_copies(same: list[Passage]) -> bool:
    """A short line such as "Port: 22" may be said of two things, in one file or in files that are named for them."""
    if same[0].speaker:
        return True
    paths = {passage.path for passage in same}
    if len(paths) == 1:
        return False
    if len(same[0].text) >= _SURELY_A_COPY:
        return True
    have_one_name = len({os.path.basename(path) for path in paths}) == 1
    is_marked = any(is_copy(path) or _DATED.search(path) for path in paths)
    return have_one_name or is_marked or bool(earlier_versions(paths))


def _staleness(passage: Passage, periods: list[str]) -> tuple[bool, bool, bool, int, float, int]:
    """The least is live: no copy, of the day asked for, in a lasting file, the latest, the plainest name."""
    asked_for = dates.any_holds(periods, passage.date)
    in_dated_file = bool(_DATED.search(passage.path))
    day = day_number(passage.date) if passage.date else 0
    return is_copy(passage.path), not asked_for, in_dated_file, -day, -passage.at, len(passage.path)
