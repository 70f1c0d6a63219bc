"""Search by meaning: passages' vectors, computed in the background and fused with the keyword ranking."""

import heapq
import math
import sqlite3
import textwrap
import threading
import time
from array import array
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from hashlib import blake2b
from operator import mul

from openclaw_memory import audience
from openclaw_memory.errors import FAILURES, Problem, StateUnavailable, describe
from openclaw_memory.hookspecs.search import Embedder
from openclaw_memory.system import background, files
from openclaw_memory.text.secrets import redact
from openclaw_memory.workspace import Workspace

from .index import Index, View
from .question import Question
from .ranking import Scored, ordered
from .store import Passage, Scope

WEIGHT = 1.0
_CHUNK = 500  # characters; small models read no further
_BATCH = 32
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
_Row = tuple[int, str, int, bytes]  # a vector's signs as bits, its file's key, its line and its text's digest


class Meaning:
    """Get it with `workspace.service(Meaning)`."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self._loaded: tuple[object, list[_Row], set[str]] = (None, [], set())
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
            if abs(workspace.clock() - (workspace.state.get("embeddings failed", float) or 0)) < _PAUSE:
                return ranked
            with self._database(embedder) as db:
                rows, done = self._rows(db, embedder)
                if view.files.keys() - done:
                    self._fill_later(embedder)
                if not rows or not question.text.strip():
                    return ranked
                vector = _vectors(embedder, [redact(question.text)[: _CHUNK * 2]], _QUERY_SECONDS)[0]
                nearest = _nearest(db, rows, vector, view, scope)
        except _FAILURES as error:
            self._failed(error)
            return ranked
        workspace.state.fault("embeddings", None)
        # Keywords count by how much of the query they cover, so one stray word does not outrank the meaning.
        complete = sum(question.weights.values()) + len(question.unknown) * question.rarity(0) or 1
        fused = {(each.passage.key, each.passage.line, each.passage.text): each for each in ranked}
        for each in ranked:
            each.score /= complete
        floor = nearest[-1][0] if len(nearest) == _NEAREST else 0.0
        for similarity, passage in nearest:
            place = passage.key, passage.line, passage.text
            fused.setdefault(place, Scored(0, passage)).score += WEIGHT * (similarity - floor)
        return ordered([each for each in fused.values() if each.score > 0])

    def fill(self, embedder: Embedder, seconds: float = math.inf) -> int:
        """Compute the missing vectors for about this long. Return how many."""
        view = self.workspace.service(Index).use(lambda view: view)
        deadline, count = time.monotonic() + seconds, 0
        with self.workspace.lock("embeddings", wait=False), self._database(embedder) as db:
            done = {key for (key,) in db.execute("SELECT key FROM file")}
            for key in sorted(view.files.keys() - done):
                passages = [each for store in view.stores for each in store.of_file(key, _EVERYTHING)]
                chunks = [(each.line, _digest(text), text) for each in passages for text in _chunks(each)]
                known = "SELECT 1 FROM vector WHERE digest = ?"
                new = list({d: text for _, d, text in chunks if not db.execute(known, (d,)).fetchone()}.items())
                for at in range(0, len(new), _BATCH):
                    if self._closed or time.monotonic() > deadline:
                        return count
                    digests, texts = zip(*new[at : at + _BATCH], strict=True)
                    vectors = _vectors(embedder, list(texts), 60)
                    with db:
                        for digest, vector in zip(digests, vectors, strict=True):
                            db.execute(
                                "REPLACE INTO vector VALUES (?, ?, ?)", (digest, _signs(vector), vector.tobytes())
                            )
                    count += len(vectors)
                with db:
                    db.executemany("REPLACE INTO place VALUES (?, ?, ?)", [(key, line, d) for line, d, _ in chunks])
                    db.execute("REPLACE INTO file VALUES (?)", (key,))
            if gone := [(key,) for key in done - view.files.keys()]:
                with db:
                    db.executemany("DELETE FROM place WHERE key = ?", gone)
                    db.executemany("DELETE FROM file WHERE key = ?", gone)
                    db.execute("DELETE FROM vector WHERE digest NOT IN (SELECT digest FROM place)")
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
        self.workspace.state.fault("embeddings", f"Search by meaning is paused; keywords still work. {describe(error)}")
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

    def _rows(self, db: sqlite3.Connection, embedder: Embedder) -> tuple[list[_Row], set[str]]:
        done = {key for (key,) in db.execute("SELECT key FROM file")}
        if self._loaded[::2] != (embedder.name, done):
            found = db.execute("SELECT signs, key, line, digest FROM place JOIN vector USING (digest)")
            keys = {key: key for key in done}  # one copy of each in memory
            rows = [(int.from_bytes(signs), keys.get(key, key), line, digest) for signs, key, line, digest in found]
            self._loaded = embedder.name, rows, done
        return self._loaded[1:]


def _nearest(
    db: sqlite3.Connection, rows: list[_Row], vector: "array[float]", view: View, scope: Scope
) -> list[tuple[float, Passage]]:
    """Shortlist by the signs of the coordinates, which plain integers compare quickly; then by exact cosine."""
    allowed = (
        view.files.keys() if scope == _EVERYTHING else {key for store in view.stores for key in store.within(scope)}
    )
    signs = int.from_bytes(_signs(vector))
    current = (row for row in rows if row[1] in allowed and row[1] in view.files)
    scored = []
    for _, key, line, digest in heapq.nsmallest(_SHORTLIST, current, key=lambda row: (row[0] ^ signs).bit_count()):
        for (floats,) in db.execute("SELECT floats FROM vector WHERE digest = ?", (digest,)):
            if len(other := array("f", floats)) != len(vector):
                raise Problem("The model's vectors changed size; run `openclaw-memory index --rebuild`.")
            scored.append((sum(map(mul, vector, other)), key, line))
    nearest: dict[tuple[str, int], tuple[float, Passage]] = {}
    for similarity, key, line in sorted(scored, reverse=True):
        if len(nearest) < _NEAREST and (key, line) not in nearest:
            for passage in (each for store in view.stores for each in store.of_file(key, scope, line, line)):
                nearest.setdefault((key, line), (similarity, passage))
    return list(nearest.values())


def _chunks(passage: Passage) -> list[str]:
    text = f"{passage.header} {passage.text}".strip()
    lead = f"{passage.heading[-100:]}: " if passage.heading and not passage.date else ""
    width = len(text) // math.ceil(len(text) / _CHUNK or 1) + 40
    return [lead + chunk for chunk in textwrap.wrap(text, width)]


def _vectors(embedder: Embedder, texts: list[str], seconds: float) -> "list[array[float]]":
    """Of length 1, so that a dot product is the cosine."""
    try:
        vectors = embedder.embed(texts, seconds)
    except Exception as error:  # a plugin's model may raise anything
        raise Problem(describe(error)) from error
    if len(vectors) != len(texts) or not all(vectors):
        raise Problem(f"The model `{embedder.name}` did not give one vector for each text; check its name.")
    lengths = [math.hypot(*vector) or 1 for vector in vectors]
    return [array("f", [x / length for x in vector]) for vector, length in zip(vectors, lengths, strict=True)]


def _signs(vector: "array[float]") -> bytes:
    return int("".join(["1" if x > 0 else "0" for x in vector]), 2).to_bytes(len(vector) // 8 + 1)


def _digest(text: str) -> bytes:
    return blake2b(text.encode(), digest_size=12).digest()
