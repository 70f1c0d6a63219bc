"""Search by meaning: passages' vectors, computed in the background and fused with the keyword ranking."""

import heapq
import math
import sqlite3
import textwrap
import threading
import time
from array import array
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from hashlib import blake2b
from operator import mul
from typing import NamedTuple

from openclaw_memory import audience
from openclaw_memory.errors import FAILURES, Problem, StateUnavailable, describe
from openclaw_memory.hookspecs.search import Embedder
from openclaw_memory.language import tr
from openclaw_memory.system import background, files
from openclaw_memory.text.secrets import redact
from openclaw_memory.workspace import Workspace

from .index import Index, View
from .passage import Passage, Scope
from .question import Question
from .ranking import Scored, ordered

WEIGHT = 1.0
_CHUNK = 500  # characters; small models read no further
_CHUNK_SLACK = 40
_HEADING_CHARS = 100
_BATCH = 32
_BATCH_SECONDS = 60
_QUERY_SECONDS = 2.0
_PAUSE = 60.0  # after a failure, so that an endpoint that hangs delays one search and not each
_SHORTLIST = 120
_NEAREST = 20
_SCHEMA = """
PRAGMA journal_mode = WAL;
CREATE TABLE IF NOT EXISTS vector (digest BLOB PRIMARY KEY, signs BLOB, floats BLOB);
CREATE TABLE IF NOT EXISTS place (key TEXT, line INTEGER, digest BLOB, PRIMARY KEY (key, line, digest)) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS file (key TEXT PRIMARY KEY);
"""

_EVERYTHING = Scope(hears=(audience.EVERYTHING,))
_FAILURES = (*FAILURES, sqlite3.Error)


class _Row(NamedTuple):
    """Where a vector is from, and enough of it to make a shortlist."""

    signs: int
    """A bit for each coordinate."""
    key: str
    line: int
    digest: bytes
    """Of its text."""


class _Loaded(NamedTuple):
    model: str
    keys: set[str]
    """Of the files that have all their vectors."""
    rows: list[_Row]


class Meaning:
    """Get it with `workspace.service(Meaning)`."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self._loaded: _Loaded | None = None
        self._queued = threading.Lock()
        self._closed = False

    def close(self) -> None:
        self._closed = True

    def fuse(
        self, embedder: Embedder, view: View, question: Question, scope: Scope, ranked: list[Scored]
    ) -> list[Scored]:
        """The keyword ranking with the nearest passages worked in; or as it is, if the model does not answer."""
        workspace = self.workspace
        try:
            failed_at = workspace.state.get("embeddings failed", float) or 0
            if abs(workspace.clock() - failed_at) < _PAUSE:
                return ranked
            with self._database(embedder) as db:
                loaded = self._load(db, embedder)
                if view.files.keys() - loaded.keys:
                    self._fill_later(embedder)
                if not loaded.rows or not question.text.strip():
                    return ranked
                vector = _vectors(embedder, [redact(question.text)[: _CHUNK * 2]], _QUERY_SECONDS)[0]
                nearest = _nearest(db, loaded.rows, vector, view, scope)
        except _FAILURES as error:
            self._failed(error)
            return ranked
        workspace.state.fault("embeddings", None)
        return _fused(question, ranked, nearest)

    def fill(self, embedder: Embedder, seconds: float = math.inf) -> int:
        """Compute the missing vectors for about this long. Return how many."""
        view = self.workspace.service(Index).use(lambda view: view)
        deadline = time.monotonic() + seconds
        count = 0
        with self.workspace.lock("embeddings", wait=False), self._database(embedder) as db:
            done = _finished_files(db)
            for key in sorted(view.files.keys() - done):
                passages = view.of_file(key, _EVERYTHING)
                chunks = [(passage.line, text) for passage in passages for text in _chunks(passage)]
                new_texts = [text for text in dict.fromkeys(text for _, text in chunks) if not _has_vector(db, text)]
                for start in range(0, len(new_texts), _BATCH):
                    if self._closed or time.monotonic() > deadline:
                        return count
                    batch = new_texts[start : start + _BATCH]
                    _add_vectors(db, embedder, batch)
                    count += len(batch)
                places = [(key, line, _digest(text)) for line, text in chunks]
                with db:
                    db.executemany("REPLACE INTO place VALUES (?, ?, ?)", places)
                    db.execute("REPLACE INTO file VALUES (?)", (key,))
            if gone := done - view.files.keys():
                _drop_files(db, gone)
        if count:
            self.workspace.state.set("embeddings failed", None)
            self.workspace.state.fault("embeddings", None)
        return count

    def _fill_later(self, embedder: Embedder) -> None:
        def fill() -> None:
            try:
                self.fill(embedder)
            except files.Busy:
                pass
            except _FAILURES as error:
                self._failed(error)
            finally:
                self._queued.release()

        if self.workspace.long_lived and self._queued.acquire(blocking=False):
            background.submit("embedder", fill)

    def _failed(self, error: Exception) -> None:
        fault = tr("Search by meaning is paused; keywords still work. {cause}", cause=describe(error))
        self.workspace.state.fault("embeddings", fault)
        with suppress(StateUnavailable):
            self.workspace.state.set("embeddings failed", self.workspace.clock())

    @contextmanager
    def _database(self, embedder: Embedder) -> Iterator[sqlite3.Connection]:
        path = self.workspace.private_dir("index") / f"vectors-v1-{_digest(embedder.name).hex()}.db"
        try:
            with closing(sqlite3.connect(path, timeout=1)) as db:
                db.executescript(_SCHEMA)
                yield db
        except sqlite3.DatabaseError as error:
            if getattr(error, "sqlite_errorname", "") in ("SQLITE_NOTADB", "SQLITE_CORRUPT"):
                path.unlink(missing_ok=True)
            raise

    def _load(self, db: sqlite3.Connection, embedder: Embedder) -> _Loaded:
        done = _finished_files(db)
        loaded = self._loaded
        if loaded is None or loaded.model != embedder.name or loaded.keys != done:
            stored = db.execute("SELECT signs, key, line, digest FROM place JOIN vector USING (digest)")
            keys = {key: key for key in done}  # one copy of each in memory
            rows = [
                _Row(int.from_bytes(signs), keys.get(key, key), line, digest) for signs, key, line, digest in stored
            ]
            loaded = _Loaded(embedder.name, done, rows)
            self._loaded = loaded
        return loaded


def _finished_files(db: sqlite3.Connection) -> set[str]:
    return {key for (key,) in db.execute("SELECT key FROM file")}


def _has_vector(db: sqlite3.Connection, text: str) -> bool:
    return bool(db.execute("SELECT 1 FROM vector WHERE digest = ?", (_digest(text),)).fetchone())


def _add_vectors(db: sqlite3.Connection, embedder: Embedder, texts: list[str]) -> None:
    vectors = _vectors(embedder, texts, _BATCH_SECONDS)
    with db:
        for text, vector in zip(texts, vectors, strict=True):
            db.execute("REPLACE INTO vector VALUES (?, ?, ?)", (_digest(text), _signs(vector), vector.tobytes()))


def _drop_files(db: sqlite3.Connection, keys: set[str]) -> None:
    rows = [(key,) for key in keys]
    with db:
        db.executemany("DELETE FROM place WHERE key = ?", rows)
        db.executemany("DELETE FROM file WHERE key = ?", rows)
        db.execute("DELETE FROM vector WHERE digest NOT IN (SELECT digest FROM place)")


def _nearest(
    db: sqlite3.Connection, rows: list[_Row], vector: "array[float]", view: View, scope: Scope
) -> list[Scored]:
    """Shortlist by the signs of the coordinates, which plain integers compare quickly; then score by exact cosine."""
    allowed = set(view.files)
    if scope != _EVERYTHING:
        allowed &= view.within(scope)
    signs = int.from_bytes(_signs(vector))
    current = (row for row in rows if row.key in allowed)
    shortlist = heapq.nsmallest(_SHORTLIST, current, key=lambda row: (row.signs ^ signs).bit_count())
    cosines = []
    for row in shortlist:
        for (floats,) in db.execute("SELECT floats FROM vector WHERE digest = ?", (row.digest,)):
            other = array("f", floats)
            if len(other) != len(vector):
                raise Problem(tr("The model's vectors changed size; run `openclaw-memory index --rebuild`."))
            cosines.append((sum(map(mul, vector, other)), row.key, row.line))
    nearest: dict[tuple[str, int], Scored] = {}
    for cosine, key, line in sorted(cosines, reverse=True):
        if len(nearest) < _NEAREST and (key, line) not in nearest:
            for passage in view.of_file(key, scope, line, line):
                nearest.setdefault((key, line), Scored(cosine, passage))
    return list(nearest.values())


def _fused(question: Question, ranked: list[Scored], nearest: list[Scored]) -> list[Scored]:
    """Keywords count by how much of the query they cover, so one stray word does not outrank the meaning."""
    whole_query = sum(question.weights.values()) + len(question.unknown) * question.rarity(0)
    fused = {}
    for candidate in ranked:
        candidate.score /= whole_query or 1
        fused[_place(candidate.passage)] = candidate
    floor = nearest[-1].score if len(nearest) == _NEAREST else 0.0
    for near in nearest:
        candidate = fused.setdefault(_place(near.passage), Scored(0, near.passage))
        candidate.score += WEIGHT * (near.score - floor)
    return ordered([candidate for candidate in fused.values() if candidate.score > 0])


def _place(passage: Passage) -> tuple[str, int, str]:
    return passage.key, passage.line, passage.text


def _chunks(passage: Passage) -> list[str]:
    text = f"{passage.header} {passage.text}".strip()
    lead = f"{passage.heading[-_HEADING_CHARS:]}: " if passage.heading and not passage.date else ""
    count = math.ceil(len(text) / _CHUNK) or 1
    width = len(text) // count + _CHUNK_SLACK
    return [lead + chunk for chunk in textwrap.wrap(text, width)]


def _vectors(embedder: Embedder, texts: list[str], seconds: float) -> "list[array[float]]":
    """Of length 1, so that a dot product is the cosine."""
    try:
        vectors = embedder.embed(texts, seconds)
    except Exception as error:  # a plugin's model may raise anything
        raise Problem(describe(error)) from error
    if len(vectors) != len(texts) or not all(vectors):
        raise Problem(
            tr("The model `{model}` did not give one vector for each text; check its name.", model=embedder.name)
        )
    return [_normalised(vector) for vector in vectors]


def _normalised(vector: Sequence[float]) -> "array[float]":
    length = math.hypot(*vector) or 1
    return array("f", [coordinate / length for coordinate in vector])


def _signs(vector: "array[float]") -> bytes:
    bits = "".join(["1" if coordinate > 0 else "0" for coordinate in vector])
    return int(bits, 2).to_bytes(len(vector) // 8 + 1)


def _digest(text: str) -> bytes:
    return blake2b(text.encode(), digest_size=12).digest()
