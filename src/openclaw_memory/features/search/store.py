"""Passages in a tantivy index. It nominates candidates; `ranking` scores them."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property, partial
from pathlib import Path

import msgspec
import tantivy
from tantivy import Occur, Query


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
    public: bool
    trigger: str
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


class Scope(msgspec.Struct, frozen=True):
    """Which passages a search may return."""

    tags: tuple[tuple[str, ...], ...] = ()
    """A passage needs one tag of each group."""
    since: str | None = None
    until: str | None = None


def _schema() -> tantivy.Schema:
    builder = tantivy.SchemaBuilder()
    for name in ("own", "near"):
        builder.add_text_field(name, tokenizer_name="whitespace", index_option="freq")
    for name in ("tag", "key", "file", "recall_file"):
        builder.add_text_field(name, tokenizer_name="raw", index_option="basic")
    for name in ("day", "line"):
        builder.add_integer_field(name, fast=True)
    builder.add_bytes_field("data", stored=True)
    return builder.build()


_SCHEMA = _schema()
_encode, _decode = msgspec.msgpack.Encoder().encode, msgspec.msgpack.Decoder(Passage).decode
_NEAR = 0.7


def date_terms(day: str) -> str:
    """The terms by which a query names this day, its month or its year, with or without the year."""
    return f"@{day} @{day[:7]} @{day[:4]} @{day[4:]} @{day[4:7]} "


def _term(field: str, value: str) -> Query:
    return Query.term_query(_SCHEMA, field, value, "freq" if field in ("own", "near") else "basic")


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
    """A snapshot of an index in a folder, or with None a new one in memory."""

    @_own_errors()
    def __init__(self, folder: Path | None) -> None:
        self._index = tantivy.Index(_SCHEMA, str(folder) if folder else None)
        self._index.config_reader("manual")
        self._load()

    def _load(self) -> None:
        self._searcher = searcher = self._index.searcher()
        self.size = searcher.num_docs
        for name in ("keys", "recall_keys"):
            vars(self).pop(name, None)

    @cached_property
    def keys(self) -> set[str]:
        return self.recall_keys | self._keys("file")

    @cached_property
    def recall_keys(self) -> set[str]:
        return self._keys("recall_file")

    @_own_errors()
    def _keys(self, field: str) -> set[str]:
        return {key for key, _ in self._searcher.terms_with_prefix(field, "", _term("tag", "file"))}

    def write(self, gone: Iterable[str], added: Iterable[tuple[str, bool, Iterable[Passage], str | None]]) -> None:
        """Drop and add files in one commit. An added file is its key, `recall`, its passages and its problem."""
        with _own_errors():
            writer = self._index.writer(24_000_000, 1)
        try:
            for key in gone:
                writer.delete_documents_by_term("key", key)
            for key, recall, passages, problem in added:
                record = tantivy.Document(key=key, tag=["file", "problem"] if problem else "file")
                record.add_text("recall_file" if recall else "file", key)
                record.add_bytes("data", f"{key}\n{problem}".encode())
                documents = [_document(passage, recall) for passage in passages]
                with _own_errors():
                    for document in (*documents, record):
                        writer.add_document(document)
            with _own_errors():
                writer.commit()
        finally:
            with _own_errors():
                writer.wait_merging_threads()
        with _own_errors():
            self._index.reload()
            self._load()

    @_own_errors()
    def frequency(self, term: str) -> int:
        return self._searcher.doc_freq("own", term)

    @_own_errors()
    def holding(self, terms: list[str]) -> list[str]:
        """Those of the terms that some passage holds."""
        return list(filter(partial(self._searcher.doc_freq, "own"), terms))

    @_own_errors()
    def starting_with(self, prefix: str, limit: int) -> list[str]:
        return [term for term, _ in self._searcher.terms_with_prefix("own", prefix, limit=limit)]

    @_own_errors()
    def nominate(self, weights: dict[str, float], scope: Scope, limit: int, outdated: list[str]) -> list[Passage]:
        """The passages that hold these terms or stand beside them, roughly best first."""
        asked = [Query.boost_query(_term("own", term), weight) for term, weight in weights.items()]
        if len(weights) > 1:
            asked += [Query.boost_query(_term("near", term), weight * _NEAR) for term, weight in weights.items()]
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


def _document(passage: Passage, recall: bool) -> tantivy.Document:
    document = tantivy.Document()
    add = document.add_text
    add("own", passage.own + passage.topic + (date_terms(passage.date) if passage.date else ""))
    add("near", passage.near)
    add("key", passage.key)
    add("tag", f"source:{passage.source}")
    if passage.public:
        add("tag", "public")
    if recall:
        add("tag", "recall")
    if passage.trigger:
        add("tag", f"trigger:{passage.trigger}")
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
    return query.and_must_match(*(Query.const_score_query(limit, 0) for limit in limits)) if limits else query
