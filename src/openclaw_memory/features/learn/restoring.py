"""Taking a backup's lessons in beside those learned since, which may have the same ids."""

from typing import Any

import msgspec

from openclaw_memory.workspace import Workspace

from .lessons import Lesson, current
from .store import database
from .traces import traces


def merge(workspace: Workspace, table: str, rows: list[dict[str, Any]]) -> bool:
    """Return whether the table is one that may not be joined row by row."""
    if table == "learn_lesson":
        with workspace.lock("lessons"), database(workspace).transaction():
            _merge_lessons(workspace, _decoded(rows))
    return table in ("learn_lesson", "learn_undo")  # old steps would undo what now has their ids


def write_files(workspace: Workspace) -> None:
    current(workspace)


def _decoded(rows: list[Any]) -> list[Lesson]:
    lessons = (msgspec.json.decode(row["json"], type=Lesson) for row in rows)
    return sorted(lessons, key=lambda lesson: int(lesson.id[1:]))


def _merge_lessons(workspace: Workspace, old: list[Lesson]) -> None:
    """A line that was read back from LEARNED.md has no evidence, and gets its own again."""
    present = _decoded(database(workspace).sql("SELECT * FROM learn_lesson"))
    unmatched: dict[tuple[str, ...], list[Lesson]] = {}
    for lesson in present:
        unmatched.setdefault(_known_by(lesson), []).append(lesson)
    forgotten = {lesson.traces[0]: lesson.noted for lesson in present if lesson.state == "forgotten" and lesson.traces}
    ids: dict[str, str] = {}  # from the backup's id to the one that the lesson has here
    taken = []
    count = len(present)
    for lesson in reversed(old):  # of several with one text, the newest is the one that a file still held
        if twins := unmatched.get(_known_by(lesson)):
            twin = twins.pop()
            ids[lesson.id] = twin.id
            if lesson.conversations and not twin.conversations:
                taken.append(msgspec.structs.replace(lesson, state=twin.state))
    for lesson in old:
        is_forgotten = bool(lesson.text) and lesson.said <= forgotten.get(traces(lesson.text, "")[0], 0)
        if lesson.id not in ids and not is_forgotten:
            count += 1
            ids[lesson.id] = f"L{count}"
            taken.append(lesson)
    for lesson in taken:
        lesson.id = ids[lesson.id]
        lesson.replaces = [ids[name] for name in lesson.replaces if name in ids]
        database(workspace).sql("REPLACE INTO learn_lesson VALUES (?, ?)", lesson.id, msgspec.json.encode(lesson))


def _known_by(lesson: Lesson) -> tuple[str, ...]:
    return (lesson.text, *lesson.traces)
