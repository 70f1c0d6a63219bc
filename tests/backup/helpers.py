import sqlite3
import zlib
from contextlib import closing

from openclaw_memory.system import registry
from tests.support.samples import OWNER


def say(memory, prompt, reply="Noted.", session=OWNER):
    memory.bootstrap_inject(session, prompt)
    memory.turn_end(session, reply)


def found(memory, word, session=OWNER):
    """The sources in which search finds a word."""
    return {hit["source"] for hit in memory.search(word, session)["hits"] if word in hit["text"].lower()}


def backed_up():
    """Every byte of every backup, packed and unpacked, in lower case."""
    parts = [path.read_bytes() for path in registry.backups().rglob("*") if path.is_file()]
    for path in registry.backups().glob("*/backup.db"):
        with closing(sqlite3.connect(path)) as db:
            parts += [zlib.decompress(data) for (data,) in db.execute("SELECT data FROM copy")]
    return b"".join(parts).decode(errors="replace").lower()
