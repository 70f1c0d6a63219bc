"""Turns the text in released-0.1.0/ back into the home folder that the release left.

This module knows the release's formats and must not follow later ones.

| File | Holds |
|---|---|
| `files.txt` | every file, under a `==> MODE PATH` line |
| `NAME.sql` | the `state.db` of the workspace `~/NAME` |
| `backlog.json` | the lines of `~/ada/.openclaw-memory/backlog-v1`, decoded |
| `digests.json` | texts that hold a placeholder and whose digest the release stored |
| `wiki.json` | the pages that the wiki held |
"""

import hashlib
import itertools
import json
import os
import re
import sqlite3
import sys
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

import msgspec

FOLDER = Path(__file__).with_name("released-0.1.0")
FROZEN_AT = datetime(2026, 3, 3, 12, tzinfo=UTC).timestamp()
"""A Tuesday noon, later than everything in the fixture."""
NO_NEWLINE = "{{NO NEWLINE}}\n"


def placeholders(home, wiki):
    return {"{{HOME}}": str(home), "{{PYTHON}}": sys.executable, "{{WIKI}}": wiki.url, "{{WIKI_KEY}}": wiki.key}


def digest(text):
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def backlog_text(writes):
    """One write a line, as MessagePack in hex. `{"blob": text}` stands for bytes."""
    lines = []
    for statement, values in writes:
        values = [each["blob"].encode() if isinstance(each, dict) else each for each in values]
        lines.append(msgspec.msgpack.encode((statement, values)).hex() + "\n")
    return "".join(lines)


def restore(home, wiki):
    """Fill an empty home folder and an empty stand-in wiki."""

    values = placeholders(home, wiki)

    def read(name):
        text = (FOLDER / name).read_text(encoding="utf-8")
        for placeholder, value in values.items():
            text = text.replace(placeholder, value)
        return text

    values |= {placeholder: digest(text) for placeholder, text in json.loads(read("digests.json")).items()}

    parts = re.split(r"(?m)^==> (\d+) (.+)\n", read("files.txt"))
    for mode, name, text in zip(parts[1::3], parts[2::3], parts[3::3], strict=True):
        path = home / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.removesuffix(NO_NEWLINE).encode())
        path.chmod(int(mode, 8))
        os.utime(path, (FROZEN_AT, FROZEN_AT))

    for dump in FOLDER.glob("*.sql"):
        private = home / dump.stem / ".openclaw-memory"
        private.chmod(0o700)
        with closing(sqlite3.connect(private / "state.db")) as db:
            db.executescript(read(dump.name))

    (home / "ada/.openclaw-memory/backlog-v1").write_text(backlog_text(json.loads(read("backlog.json"))))

    wiki.model.pages.update({page["id"]: page for page in json.loads(read("wiki.json"))})
    wiki.model.ids = itertools.count(100)
    for _ in range(100):  # the stand-in's clock moves on when it is read
        wiki.model.now()
