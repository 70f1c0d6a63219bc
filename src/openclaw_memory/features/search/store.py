"""Passages in a tantivy index. It nominates candidates; `ranking` scores them.

Besides its passages, each file has one document of its own, which holds its key and what was wrong with it.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

import msgspec
import tantivy
from tantivy import Occur, Query

from openclaw_memory.audience import EVERYTHING

from .passage import FIRST_DAY, LAST_DAY, RECORDED, SHELVES, Entry, Passage, Scope, Shelf, heard_by, shelf_of

NEAR = 0.7
"""What a term counts in a passage's neighbours, when passages are nominated."""
LAST_LINE = 2**31

_PREFIXES = {"conversations": ">", "standards": "^", "others": ""}
"""The shelves share one field, since tantivy would take half-empty fields for very short ones."""
_COUNTED_FIELDS = ("own", "near")
_WRITER_BYTES = 24_000_000
_MOST_IN_A_FILE = 100_000
_MOST_PROBLEMS = 1000


def _schema() -> tantivy.Schema:
    builder = tantivy.SchemaBuilder()
    for name in _COUNTED_FIELDS:
        builder.add_text_field(name, tokenizer_name="whitespace", index_option="freq")
    for name in ("tag", "key", "file"):
        builder.add_text_field(name, tokenizer_name="raw", index_option="basic")
    for name in ("day", "line"):
        builder.add_integer_field(name, fast=True)
    builder.add_bytes_field("data", stored=True)
    return builder.build()


_SCHEMA = _schema()
_encode = msgspec.msgpack.Encoder().encode
_decode = msgspec.msgpack.Decoder(Passage).decode


class Damaged(Exception):
    """The index cannot be read, and must be built again."""


@contextmanager
def _own_errors() -> Iterator[None]:
    """tantivy reports a broken index, and a full disk, as a ValueError or a Rust panic."""
    try:
        yield
    except BaseException as error:
        is_panic = type(error).__name__ == "PanicException"
        if not (is_panic or isinstance(error, ValueError | msgspec.MsgspecError)):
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
            writer = self._index.writer(_WRITER_BYTES, num_threads=1)
        try:
            for key in gone:
                writer.delete_documents_by_term("key", key)
            for entry in added:
                documents = [*map(_passage_document, entry.passages), _file_document(entry)]
                with _own_errors():
                    for document in documents:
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
        """About how many passages hold a term."""
        return sum([self._searcher.doc_freq("own", prefix + term) for prefix in self._prefixes(shelves)])

    @_own_errors()
    def holding(self, terms: list[str]) -> list[str]:
        """Those of the terms that some passage holds."""
        frequency = self._searcher.doc_freq
        return [term for prefix in self._prefixes() for term in terms if frequency("own", prefix + term)]

    @_own_errors()
    def starting_with(self, start: str, limit: int) -> list[str]:
        terms = []
        for prefix in self._prefixes():
            counted = self._searcher.terms_with_prefix("own", prefix + start, limit=limit)
            terms += [term.removeprefix(prefix) for term, _ in counted]
        return terms

    @_own_errors()
    def nominate(self, weights: dict[str, float], scope: Scope, limit: int, outdated: list[str]) -> list[Passage]:
        """The passages that hold these terms or stand beside them, roughly best first."""
        asked = []
        for prefix in self._prefixes(scope.shelves):
            asked += [Query.boost_query(_term("own", prefix + term), weight) for term, weight in weights.items()]
        if len(weights) > 1:
            asked += [Query.boost_query(_term("near", term), weight * NEAR) for term, weight in weights.items()]
        query = _within(_any(asked), scope)
        if outdated:
            query = query.and_must_not_match(Query.term_set_query(_SCHEMA, "key", outdated))
        return list(map(_decode, self._data(query, limit)))

    @_own_errors()
    def of_file(self, key: str, scope: Scope, first: int = 0, last: int = LAST_LINE) -> list[Passage]:
        """A file's passages that start on these lines, in order."""
        query = _term("key", key).and_must_match(_range("line", first, last))
        passages = map(_decode, self._data(_within(query, scope), _MOST_IN_A_FILE))
        return sorted(passages, key=lambda passage: passage.line)

    @_own_errors()
    def within(self, scope: Scope) -> set[str]:
        """The keys of the files that have a passage in the scope."""
        return {key for key, _ in self._searcher.terms_with_prefix("key", "", _within(Query.all_query(), scope))}

    @_own_errors()
    def problems(self) -> dict[str, str]:
        """What was wrong with files, by their keys."""
        problems = {}
        for data in self._data(_term("tag", "problem"), _MOST_PROBLEMS):
            key, _, problem = data.decode().partition("\n")
            problems[key] = problem
        return problems

    def _prefixes(self, shelves: tuple[Shelf, ...] = SHELVES) -> list[str]:
        return [_PREFIXES[shelf] for shelf in self._shelves if shelf in shelves]

    def _data(self, query: Query, limit: int) -> list[bytes]:
        limit = max(1, min(limit, self.size))
        hits = self._searcher.search(query, limit, count=False).hits
        return [self._searcher.doc(address)["data"][0] for _, address in hits]


def _file_document(entry: Entry) -> tantivy.Document:
    tags = ["file", "problem"] if entry.problem else ["file"]
    document = tantivy.Document(key=entry.key, file=entry.key, tag=tags)
    document.add_bytes("data", f"{entry.key}\n{entry.problem}".encode())
    return document


def _passage_document(passage: Passage) -> tantivy.Document:
    terms = passage.indexed
    if prefix := _PREFIXES[shelf_of(passage.source)]:
        terms = terms.replace(" ", f" {prefix}")
    document = tantivy.Document()
    document.add_text("own", terms)
    document.add_text("near", passage.near)
    document.add_text("key", passage.key)
    for tag in passage.tags:
        document.add_text("tag", tag)
    if passage.date:
        document.add_integer("day", day_number(passage.date))
    document.add_integer("line", passage.line)
    document.add_bytes("data", _encode(passage))
    return document


def day_number(day: str) -> int:
    """20270131 for 2027-01-31."""
    return int(day.replace("-", ""))


def _term(field: str, value: str) -> Query:
    return Query.term_query(_SCHEMA, field, value, "freq" if field in _COUNTED_FIELDS else "basic")


def _range(field: str, first: int, last: int) -> Query:
    return Query.range_query(_SCHEMA, field, tantivy.FieldType.Integer, first, last)


def _any(queries: Iterable[Query]) -> Query:
    return Query.boolean_query([(Occur.Should, query) for query in queries])


def _within(query: Query, scope: Scope) -> Query:
    """The query, narrowed to what `Scope.holds`."""
    required = [_any(_term("tag", tag) for tag in group) for group in scope.tags]
    if scope.since or scope.until:
        required.append(_range("day", day_number(scope.since or FIRST_DAY), day_number(scope.until or LAST_DAY)))
    barred = [_term("tag", tag) for tag in scope.without]
    if EVERYTHING not in scope.hears:
        heard = (_term("tag", heard_by(label)) for label in scope.hears)
        barred.append(_term("tag", RECORDED).and_must_not_match(*heard))
    if not (required or barred):
        return query
    clauses = [(Occur.Must, query)]
    clauses += [(Occur.Must, Query.const_score_query(condition, 0)) for condition in required]
    clauses += [(Occur.MustNot, condition) for condition in barred]
    return Query.boolean_query(clauses)
