"""Erasing lessons and their evidence, and keeping a transcript from bringing them back."""

import re
from collections.abc import Callable
from functools import partial

import msgspec

from openclaw_memory import hookspecs
from openclaw_memory.episodic import redaction
from openclaw_memory.episodic.record import erasing, reading
from openclaw_memory.hookspecs.forgetting import Holder
from openclaw_memory.hookspecs.learning import Conversation, Turn
from openclaw_memory.session import OPERATOR
from openclaw_memory.text.phrases import Phrase
from openclaw_memory.workspace import Workspace

from .lessons import Lesson, Lessons, editing
from .store import database
from .traces import telling_stems, trace, traces

_SHORTEST_TEXT = 12
"""Characters. A few letters would match other entries too."""
_LONGEST_QUOTE = 60
"""Stems."""
_NEAR_SECONDS = 86400
_EVIDENCE = ("quote", "title", "conflict", "proposed", "member")
_TABLES = {"learn_rejected": "text", "learn_entry": "event", "learn_undo": "json", "learn_unchecked": "json"}


def forget(workspace: Workspace, name: str, by: str) -> str:
    """Erase a lesson and its evidence for good, and return its id."""
    same = partial(_forget_same, text=Lessons(workspace).named(name).text, by=by)
    workspace.hooks.strict(hookspecs.forgetting.erasing, workspace, same)
    with editing(workspace) as lessons:
        lesson = lessons.named(name)
        twins = [other for other in lessons.by_id.values() if other.text == lesson.text]
        _bury(lessons, twins)
        words = lesson.text.rstrip(".")
        lessons.statements.append(("DELETE FROM learn_rejected WHERE instr(text, ?)", words[:150]))
        lessons.statements.append(("UPDATE learn_entry SET event = '' WHERE instr(event, ?)", words))
    _erase_evidence(workspace, twins)
    if len(words) >= _SHORTEST_TEXT:
        _erase(workspace, Phrase(words), lessons_too=False)
        redaction.redact(workspace, words, by)
    workspace.hooks.each(hookspecs.forgetting.text_erased, workspace)
    return lesson.id


def _forget_same(copy: Workspace, text: str, by: str) -> None:
    """In a copy of the workspace the lesson may have another id."""
    if same := [lesson.id for lesson in Lessons(copy).by_id.values() if lesson.text == text]:
        forget(copy, same[0], by)


def holders(workspace: Workspace, phrase: Phrase) -> list[Holder]:
    erase = partial(_erase, workspace, phrase, lessons_too=True)
    found = []
    for lesson in Lessons(workspace).by_id.values():
        if phrase.is_in(lesson.text):
            found.append(Holder(f"lesson {lesson.id}", lesson.text, erase))
        elif phrase.is_in(_evidence(lesson)):
            found.append(Holder(f"the evidence of lesson {lesson.id}, which stays", lesson.quote, erase))
    if _rows_holding(workspace, phrase):
        found.append(Holder("the distiller's history", erase=erase))
    return found


def quotes(workspace: Workspace, phrase: Phrase) -> list[Holder]:
    erase = partial(_erase, workspace, phrase, lessons_too=False)
    return [Holder("lessons' evidence", erase=erase)] if holders(workspace, phrase) else []


def _evidence(lesson: Lesson) -> str:
    fields = [getattr(lesson, field) for field in _EVIDENCE]
    return "\n".join([*fields, *(f"{step.command} {step.error}" for step in lesson.failed)])


def _erase(workspace: Workspace, phrase: Phrase, *, lessons_too: bool) -> None:
    with editing(workspace) as lessons:
        gone = [lesson for lesson in lessons.by_id.values() if lessons_too and phrase.is_in(lesson.text)]
        _bury(lessons, gone)
        for lesson in lessons.by_id.values():
            for field in _EVIDENCE:
                if phrase.is_in(getattr(lesson, field)):
                    setattr(lesson, field, "")
            lesson.failed = [step for step in lesson.failed if not phrase.is_in(f"{step.command} {step.error}")]
        for table, row in _rows_holding(workspace, phrase):
            change = "UPDATE learn_entry SET event = ''" if table == "learn_entry" else f"DELETE FROM {table}"
            lessons.statements.append((f"{change} WHERE rowid = ?", row))
    _erase_evidence(workspace, gone)


def _rows_holding(workspace: Workspace, phrase: Phrase) -> list[tuple[str, int]]:
    return [
        (table, row)
        for table, column in _TABLES.items()
        for row, text in database(workspace).sql(f"SELECT rowid, CAST({column} AS TEXT) FROM {table}")
        if phrase.is_in((text or "").replace("\\n", " "))
    ]


def _bury(lessons: Lessons, gone: list[Lesson]) -> None:
    """Keep only what is needed to know each again."""
    for lesson in gone:
        lessons.by_id[lesson.id] = Lesson(
            lesson.id,
            lesson.kind,
            "",
            "forgotten",
            lesson.said,
            lesson.noted,
            conversations=lesson.conversations,
            traces=traces(lesson.text, lesson.quote),
        )
        lessons.statements.append(("DELETE FROM learn_undo WHERE id = ?", lesson.id))
        waiting = "DELETE FROM learn_unchecked WHERE instr(CAST(json AS TEXT), ?)"
        if lesson.quote:  # a change that waits may show it among its turns
            lessons.statements.append((waiting, msgspec.json.encode(lesson.quote).decode()[1:-1]))


def _erase_evidence(workspace: Workspace, lessons: list[Lesson]) -> None:
    for name in {name for lesson in lessons for name in lesson.conversations}:
        if is_withheld := withheld(workspace, reading.of(workspace, name, OPERATOR, 0)):
            erasing.erase_from(workspace, name, is_withheld)


def withheld(workspace: Workspace, conversation: Conversation) -> Callable[[Turn], bool] | None:
    """The turns that a forgotten lesson came from, and those that said it in the same words."""
    query = "SELECT json FROM learn_lesson WHERE json_extract(CAST(json AS TEXT), '$.state') = 'forgotten'"
    forgotten = [msgspec.json.decode(row["json"], type=Lesson) for row in database(workspace).sql(query)]
    if not forgotten:
        return None
    own = [lesson for lesson in forgotten if conversation.id in lesson.conversations]
    sources = {text for lesson in own for text in _sources(lesson, conversation)}

    def is_withheld(turn: Turn) -> bool:
        if turn.text in sources:
            return True
        marks = {
            mark for lesson in forgotten if lesson in own or (turn.at or 0) <= lesson.noted for mark in lesson.traces
        }
        sentences = map(telling_stems, re.split(r"[.!?:;\n]+(?:\s|$)|\n", turn.text) if marks else [])
        return any(len(set(stems)) > 1 and trace(stems) in marks for stems in sentences)

    return is_withheld


def _sources(lesson: Lesson, conversation: Conversation) -> list[str]:
    """The texts that hold its quote. If none is known again, all that was said at the lesson's moment."""
    near = [
        turn
        for turn in conversation.turns()
        if turn.text and abs((turn.at or lesson.said) - lesson.said) < _NEAR_SECONDS
    ]
    quoting = [turn.text for turn in near if _has_run(telling_stems(turn.text), lesson.traces)]
    return quoting or [turn.text for turn in near if abs((turn.at or lesson.said) - lesson.said) < 1]


def _has_run(stems: list[str], marks: list[str]) -> bool:
    """Whether some words in a row have one of the traces."""
    for start in range(len(stems)):
        for end in range(start + 2, min(start + _LONGEST_QUOTE, len(stems)) + 1):
            if trace(stems[start:end]) in marks:
                return True
    return False
