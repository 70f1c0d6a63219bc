"""Passages in a tantivy index. It nominates candidates; `ranking` scores them."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Literal, NamedTuple

import msgspec
import tantivy
from tantivy import Occur, Query

from openclaw_memory.audience import EVERYTHING

RECORDED = "source:conversations"
SEARCH_ONLY = "search only"
"""The tag of what is never shown unasked."""
FOR_MEMBERS = "members"


def open_to(member: bool) -> tuple[str, ...]:
    """A chat that is not trusted finds only passages with one of these tags. `Scope.hears` narrows the record."""
    return ("public", FOR_MEMBERS, RECORDED) if member else ("public",)


Shelf = Literal["conversations", "standards", "others"]
"""Terms are counted apart: a word that is rare in a wiki may be in every other message, and the reverse."""
SHELVES: tuple[Shelf, ...] = ("conversations", "standards", "others")
_PREFIXES = {"conversations": ">", "standards": "^", "others": ""}
"""All are one field in tantivy, which would take half-empty fields for very short ones."""


def shelf_of(source: str) -> Shelf:
    if source == "conversations":
        return "conversations"
    return "standards" if source == "standards" else "others"


class Passage(msgspec.Struct, array_like=True, gc=False):
    key: str
    """Names the version of the file that it came from."""
    path: str
    source: str
    line: int
    text: str
    header: str
    heading: str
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
        return self.own + self.topic + (date_terms(self.date) if self.date else "")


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
        return SHELVES if self.hears and RECORDED not in self.without else SHELVES[1:]

    def holds(self, passage: Passage) -> bool:
        tags = set(passage.tags)
        if any(map(tags.isdisjoint, self.tags)) or not tags.isdisjoint(self.without):
            return False
        if RECORDED in tags and tags.isdisjoint(map(heard_by, self.hears)):
            return False
        if self.since or self.until:
            return passage.date is not None and (self.since or "") <= passage.date <= (self.until or "9999")
        return True


class Entry(NamedTuple):
    """A file as the index takes it."""

    key: str
    passages: Iterable[Passage]
    problem: str | None


def heard_by(label: str) -> str:
    return f"hears:{label}"


_COUNTED = ("own", "near")


def _schema() -> tantivy.Schema:
    builder = tantivy.SchemaBuilder()
    for name in _COUNTED:
        builder.add_text_field(name, tokenizer_name="whitespace", index_option="freq")
    for name in ("tag", "key", "file"):
        builder.add_text_field(name, tokenizer_name="raw", index_option="basic")
    for name in ("day", "line"):
        builder.add_integer_field(name, fast=True)
    builder.add_bytes_field("data", stored=True)
    return builder.build()


_SCHEMA = _schema()
_encode, _decode = msgspec.msgpack.Encoder().encode, msgspec.msgpack.Decoder(Passage).decode
NEAR = 0.7


def date_terms(day: str) -> str:
    """The terms by which a query names this day, its month or its year, with or without the year."""
    return f"@{day} @{day[:7]} @{day[:4]} @{day[4:]} @{day[4:7]} "


def _term(field: str, value: str) -> Query:
    return Query.term_query(_SCHEMA, field, value, "freq" if field in _COUNTED else "basic")


def _any(queries: Iterable[Query]) -> Query:
    return Query.boolean_query([(Occur.Should, query) for query in queries])


class Damaged(Exception):
    """The index cannot be read, and must be built again."""


@contextmanager
def _own_errors() -> Iterator[None]:
    """tantivy reports a broken index, and a full disk, as a ValueError or a Rust panic."""
    try:
        yield
    except BaseException as error:
        if not isinstance(error, ValueError | msgspec.MsgspecError) and type(error).__name__ != "PanicException":
            raise
        if "os error" in str(error) or "Os {" in str(error):
            raise OSError(str(error)) from error
        raise Damaged(str(error)) from error


class Store:
    """A snapshot of the index in a folder."""

    @_own_errors()
    def __init__(self, folder: Path) -> None:
        self._index = tantivy.Index(_SCHEMA, str(folder))
        self._index.config_reader("manual")
        self._searcher = self._index.searcher()
        self.size = self._searcher.num_docs
        self._shelves = [shelf for shelf in SHELVES if shelf == "others" or self.tagged(f"source:{shelf}")]

    @cached_property
    @_own_errors()
    def keys(self) -> set[str]:
        return {key for key, _ in self._searcher.terms_with_prefix("file", "", _term("tag", "file"))}

    def write(self, gone: Iterable[str], added: Iterable[Entry]) -> None:
        """Drop and add files in one commit, which a new snapshot then shows."""
        with _own_errors():
            writer = self._index.writer(24_000_000, 1)
        try:
            for key in gone:
                writer.delete_documents_by_term("key", key)
            for key, passages, problem in added:
                record = tantivy.Document(key=key, file=key, tag=["file", "problem"] if problem else "file")
                record.add_bytes("data", f"{key}\n{problem}".encode())
                documents = [_document(passage) for passage in passages]
                with _own_errors():
                    for document in (*documents, record):
                        writer.add_document(document)
            with _own_errors():
                writer.commit()
        finally:
            with _own_errors():
                writer.wait_merging_threads()

    @_own_errors()
    def tagged(self, tag: str) -> int:
        """About how many passages have a tag."""
        return self._searcher.doc_freq("tag", tag)

    @_own_errors()
    def frequency(self, term: str, shelves: tuple[Shelf, ...] = SHELVES) -> int:
        return sum(
            [self._searcher.doc_freq("own", _PREFIXES[name] + term) for name in self._shelves if name in shelves]
        )

    @_own_errors()
    def holding(self, terms: list[str]) -> list[str]:
        """Those of the terms that some passage holds."""
        frequency = self._searcher.doc_freq
        marks = [_PREFIXES[name] for name in self._shelves]
        return [term for mark in marks for term in terms if frequency("own", mark + term)]

    @_own_errors()
    def starting_with(self, prefix: str, limit: int) -> list[str]:
        found = []
        for mark in (_PREFIXES[name] for name in self._shelves):
            terms = self._searcher.terms_with_prefix("own", mark + prefix, limit=limit)
            found += [term.removeprefix(mark) for term, _ in terms]
        return found

    @_own_errors()
    def nominate(self, weights: dict[str, float], scope: Scope, limit: int, outdated: list[str]) -> list[Passage]:
        """The passages that hold these terms or stand beside them, roughly best first."""
        asked = []
        for mark in (_PREFIXES[name] for name in self._shelves if name in scope.shelves):
            asked += [Query.boost_query(_term("own", mark + term), weight) for term, weight in weights.items()]
        if len(weights) > 1:
            asked += [Query.boost_query(_term("near", term), weight * NEAR) for term, weight in weights.items()]
        query = _within(_any(asked), scope)
        if outdated:
            query = query.and_must_not_match(Query.term_set_query(_SCHEMA, "key", outdated))
        return list(map(_decode, self._data(query, limit)))

    @_own_errors()
    def of_file(self, key: str, scope: Scope, first: int = 0, last: int = 2**31) -> list[Passage]:
        """A file's passages that start on these lines, in order."""
        lines = Query.range_query(_SCHEMA, "line", tantivy.FieldType.Integer, first, last)
        query = _term("key", key).and_must_match(lines)
        return sorted(map(_decode, self._data(_within(query, scope), 100_000)), key=lambda passage: passage.line)

    @_own_errors()
    def within(self, scope: Scope) -> set[str]:
        """The keys of the files that have a passage in the scope."""
        return {key for key, _ in self._searcher.terms_with_prefix("key", "", _within(Query.all_query(), scope))}

    @_own_errors()
    def problems(self) -> dict[str, str]:
        records = (data.decode().partition("\n") for data in self._data(_term("tag", "problem"), 1000))
        return {key: problem for key, _, problem in records}

    def _data(self, query: Query, limit: int) -> list[bytes]:
        document = self._searcher.doc
        hits = self._searcher.search(query, max(1, min(limit, self.size)), count=False).hits
        return [document(address)["data"][0] for _, address in hits]


def _document(passage: Passage) -> tantivy.Document:
    document = tantivy.Document()
    add = document.add_text
    prefix = _PREFIXES[shelf_of(passage.source)]
    add("own", passage.indexed.replace(" ", f" {prefix}") if prefix else passage.indexed)
    add("near", passage.near)
    add("key", passage.key)
    for tag in passage.tags:
        add("tag", tag)
    if passage.date:
        document.add_integer("day", int(passage.date.replace("-", "")))
    document.add_integer("line", passage.line)
    document.add_bytes("data", _encode(passage))
    return document


def _within(query: Query, scope: Scope) -> Query:
    limits = [_any(_term("tag", tag) for tag in group) for group in scope.tags]
    if scope.since or scope.until:
        first, last = (int(day.replace("-", "")) for day in (scope.since or "0", scope.until or "9999-12-31"))
        limits.append(Query.range_query(_SCHEMA, "day", tantivy.FieldType.Integer, first, last))
    barred = [_term("tag", tag) for tag in scope.without]
    if EVERYTHING not in scope.hears:
        heard = (_term("tag", heard_by(label)) for label in scope.hears)
        barred.append(_term("tag", RECORDED).and_must_not_match(*heard))
    if not (limits or barred):
        return query
    required = [(Occur.Must, Query.const_score_query(limit, 0)) for limit in limits]
    return Query.boolean_query([(Occur.Must, query), *required, *((Occur.MustNot, each) for each in barred)])
