"""What the index holds, a `Passage`, and which passages a search may see, a `Scope`."""

from collections.abc import Iterable
from typing import Literal

import msgspec

RECORDED = "source:conversations"
SEARCH_ONLY = "search only"
"""The tag of what is never shown unasked."""
FOR_MEMBERS = "members"
FIRST_DAY = "0000-00-00"
LAST_DAY = "9999-12-31"
_QUESTION_CHARS = 200


def open_to(member: bool) -> tuple[str, ...]:
    """A chat that is not trusted finds only passages with one of these tags. `Scope.hears` narrows the record."""
    return ("public", FOR_MEMBERS, RECORDED) if member else ("public",)


Shelf = Literal["conversations", "standards", "others"]
"""Terms are counted apart: a word that is rare in a wiki may be in every other message, and the reverse."""
SHELVES: tuple[Shelf, ...] = ("conversations", "standards", "others")


def shelf_of(source: str) -> Shelf:
    if source == "conversations":
        return "conversations"
    return "standards" if source == "standards" else "others"


class Passage(msgspec.Struct, array_like=True, gc=False):
    """A paragraph, list item, table row, code block or message. The index stores its fields in this order."""

    key: str
    """Names the version of the file that it came from."""
    path: str
    source: str
    line: int
    text: str
    header: str
    """The first row of its table, or the first line of the list item that it goes on with."""
    heading: str
    """The headings above it, as in `Servers > Staging`."""
    date: str | None
    title: str | None
    url: str | None
    tags: tuple[str, ...]
    """What a `Scope` goes by."""
    own: str
    """Terms, with a space on each side of every one: those of the text."""
    topic: str
    """Those of its headings, its table's header and its file's name and title."""
    label: str
    """Those before the colon in `Key: value`."""
    near: str
    """Those of the two passages before it and the one after, in its section."""
    asked: str
    """Those of the passage before it, if that asks a question."""
    opens: bool
    """It is the first of its section."""
    first: bool
    """It is the first of its file, and so stands for the file's name."""
    speaker: str = ""
    at: float = 0
    """Who said it and when, in a recorded conversation."""
    exchange: int = 0
    """Its file's user messages so far."""

    @property
    def indexed(self) -> str:
        """The terms by which it is found."""
        if self.date:
            return self.own + self.topic + _date_terms(self.date)
        return self.own + self.topic


class Scope(msgspec.Struct, frozen=True):
    """Which passages a search may return."""

    tags: tuple[tuple[str, ...], ...] = ()
    """A passage needs one tag of each group."""
    since: str | None = None
    until: str | None = None
    without: tuple[str, ...] = ()
    """It may have none of these tags."""
    hears: tuple[str, ...] = ()
    """A recorded message needs one of these labels."""

    @property
    def shelves(self) -> tuple[Shelf, ...]:
        """Those that its passages may be in."""
        for group in self.tags:
            if group[0].startswith("source:"):
                return tuple({shelf_of(tag.removeprefix("source:")) for tag in group})
        if self.hears and RECORDED not in self.without:
            return SHELVES
        return ("standards", "others")

    def holds(self, passage: Passage) -> bool:
        tags = set(passage.tags)
        if any(map(tags.isdisjoint, self.tags)) or not tags.isdisjoint(self.without):
            return False
        if RECORDED in tags and tags.isdisjoint(map(heard_by, self.hears)):
            return False
        if not (self.since or self.until):
            return True
        return passage.date is not None and (self.since or FIRST_DAY) <= passage.date <= (self.until or LAST_DAY)


class Entry(msgspec.Struct, frozen=True):
    """A file as the index takes it."""

    key: str
    passages: Iterable[Passage]
    problem: str | None


def heard_by(label: str) -> str:
    return f"hears:{label}"


def window_tag(window: str) -> str:
    return f"window:{window}"


def ends_in_question(text: str) -> bool:
    """Whether the next passage is likely to be an answer."""
    return "?" in text[-_QUESTION_CHARS:]


def _date_terms(day: str) -> str:
    """The terms by which a query names this day, its month or its year, with or without the year."""
    return f"@{day} @{day[:7]} @{day[:4]} @{day[4:]} @{day[4:7]} "
