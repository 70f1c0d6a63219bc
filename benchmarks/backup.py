"""Backups of five busy years: python -m benchmarks.backup"""

import os
import random
import shutil
import statistics
import tempfile
import time
from datetime import date, timedelta
from pathlib import Path

from openclaw_memory import Memory
from openclaw_memory.features.backup import archive, place, restoring, taking
from openclaw_memory.features.learn.store import database

DAYS = 1826
ENTRIES = 30
CONVERSATIONS = 10
TURNS = 10
"""Each day's entries and conversations, and each conversation's turns."""


def fill(workspace):
    chance = random.Random(1)
    words = ["".join(chance.choices("abcdefghijklmnoprstu", k=chance.randint(2, 9))) for _ in range(3000)]

    def text(count):
        return " ".join(chance.choices(words, k=count))

    workspace.log_dir.mkdir(parents=True)
    rows = []
    for day in (date(2022, 1, 1) + timedelta(number) for number in range(DAYS)):
        entries = (f"\n## 12:00 UTC | [Done] | Ada\nEvent: {text(20)}\n" for _ in range(ENTRIES))
        (workspace.log_dir / f"{day}.md").write_text(f"# {day}\n{''.join(entries)}")
        (workspace.log_dir.parent / f"{day}.md").write_text(text(200))
        month = workspace.private_dir("conversations-v1", f"{day:%Y-%m}")
        for number in range(CONVERSATIONS):
            turns = (f"\n## 12:00 user\n> {text(40)}\n" for _ in range(TURNS))
            (month / f"{day}.aaaaaaaa.{number:08}.live.1.md").write_text(f"# {day}\n{''.join(turns)}")
            rows += [(f"{day} {number}", f"{chance.getrandbits(64):x}") for _ in range(TURNS)]
    with database(workspace).transaction():
        for row in rows:
            workspace.database.sql("INSERT INTO learn_read VALUES (?, ?)", *row)


def seconds(action):
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def main(top):
    os.environ["HOME"] = top
    root = Path(top, "ada")
    root.mkdir()
    with Memory(root) as memory:
        fill(memory.workspace)
    paths = [path for path in root.rglob("*") if path.is_file()]
    print(f"{len(paths):,} files, {sum(path.stat().st_size for path in paths) / 1e6:.0f} MB")

    def take(change=lambda memory: None):
        time.sleep(2)  # until the files' times can be trusted
        with Memory(root) as memory:
            change(memory)
            return seconds(lambda: taking.take(memory.workspace))

    print(f"First backup: {take():.2f} s")
    take()
    print(f"Nothing changed: {statistics.median(take() for _ in range(5)):.3f} s")
    print(f"After a log entry: {take(lambda memory: memory.log('done', 'Planted a quince')):.3f} s")
    print(f"After a row of state.db: {take(lambda memory: memory.workspace.database.set('key', 1)):.2f} s")
    shutil.rmtree(root)
    root.mkdir()
    with Memory(root) as memory:
        workspace = memory.workspace
        print(f"Size: {(place.own(workspace) / archive.FILE).stat().st_size / 1e6:.0f} MB")
        print(f"Restoring all: {seconds(lambda: restoring.restore(workspace, restoring.lost(workspace))):.1f} s")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(folder)
