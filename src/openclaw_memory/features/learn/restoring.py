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
    """A lesson that is here already keeps its id; any other gets a new one, unless it was forgotten since."""
    present = _decoded(database(workspace).sql("SELECT * FROM learn_lesson"))
    twins = _twins(old, present)
    ids = {name: twin.id for name, twin in twins.items()}  # from the backup's id to the one that the lesson has here
    forgotten = {lesson.traces[0]: lesson.noted for lesson in present if lesson.state == "forgotten" and lesson.traces}
    taken = []
    count = len(present)
    for lesson in old:
        twin = twins.get(lesson.id)
        is_forgotten = bool(lesson.text) and lesson.said <= forgotten.get(traces(lesson.text, "")[0], 0)
        if twin is None and not is_forgotten:
            count += 1
            ids[lesson.id] = f"L{count}"
            taken.append(lesson)
        elif twin and lesson.conversations and not twin.conversations:
            # The twin was read back from LEARNED.md, without evidence, and now gets it again.
            taken.append(msgspec.structs.replace(lesson, state=twin.state))
    for lesson in taken:
        lesson.id = ids[lesson.id]
        lesson.replaces = [ids[name] for name in lesson.replaces if name in ids]
        database(workspace).sql("REPLACE INTO learn_lesson VALUES (?, ?)", lesson.id, msgspec.json.encode(lesson))


def _twins(old: list[Lesson], present: list[Lesson]) -> dict[str, Lesson]:
    """By the backup's id, the lesson here that has the same text."""
    unmatched: dict[tuple[str, ...], list[Lesson]] = {}
    for lesson in present:
        unmatched.setdefault(_known_by(lesson), []).append(lesson)
    twins = {}
    for lesson in reversed(old):  # of several with one text, the newest is the one that a file still held
        if alike := unmatched.get(_known_by(lesson)):
            twins[lesson.id] = alike.pop()
    return twins


def _known_by(lesson: Lesson) -> tuple[str, ...]:
    return (lesson.text, *lesson.traces)
