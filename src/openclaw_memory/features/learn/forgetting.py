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
from openclaw_memory.language import tr
from openclaw_memory.session import OPERATOR
from openclaw_memory.text.phrases import Phrase
from openclaw_memory.workspace import Workspace

from .lessons import Lesson, Lessons, editing
from .store import database
from .traces import telling_stems, trace, traces

_SHORTEST_TEXT_CHARS = 12
"""A few letters would match other entries too."""
_MOST_STEMS_IN_A_QUOTE = 60
_NEAR_SECONDS = 86400
_REJECTION_MATCH_CHARS = 150
"""A rejected change is stored cut short, so it is known by its start."""
_CLAUSE_END = r"[.!?:;\n]+(?:\s|$)|\n"
_EVIDENCE = ("quote", "title", "conflict", "proposed", "member")
_TEXT_COLUMNS = {"learn_rejected": "text", "learn_entry": "event", "learn_undo": "json", "learn_unchecked": "json"}


def forget(workspace: Workspace, name: str, by: str) -> str:
    """Erase a lesson and its evidence for good, and return its id."""
    same = partial(_forget_same, text=Lessons(workspace).named(name).text, by=by)
    workspace.hooks.strict(hookspecs.forgetting.erasing, workspace, same)
    with editing(workspace) as lessons:
        lesson = lessons.named(name)
        twins = [other for other in lessons.by_id.values() if other.text == lesson.text]
        _blank_out(lessons, twins)
        words = lesson.text.rstrip(".")
        lessons.statements.append(("DELETE FROM learn_rejected WHERE instr(text, ?)", words[:_REJECTION_MATCH_CHARS]))
        lessons.statements.append(("UPDATE learn_entry SET event = '' WHERE instr(event, ?)", words))
    _erase_evidence(workspace, twins)
    if len(words) >= _SHORTEST_TEXT_CHARS:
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
    places = []
    for lesson in Lessons(workspace).by_id.values():
        if phrase.is_in(lesson.text):
            places.append(Holder(tr("lesson {id}", id=lesson.id), lesson.text, erase))
        elif phrase.is_in(_evidence(lesson)):
            places.append(Holder(tr("the evidence of lesson {id}, which stays", id=lesson.id), lesson.quote, erase))
    if _rows_holding(workspace, phrase):
        places.append(Holder(tr("the distiller's history"), erase=erase))
    return places


def quotes(workspace: Workspace, phrase: Phrase) -> list[Holder]:
    erase = partial(_erase, workspace, phrase, lessons_too=False)
    return [Holder(tr("lessons' evidence"), erase=erase)] if holders(workspace, phrase) else []


def _evidence(lesson: Lesson) -> str:
    fields = [getattr(lesson, field) for field in _EVIDENCE]
    return "\n".join([*fields, *(f"{step.command} {step.error}" for step in lesson.failed)])


def _erase(workspace: Workspace, phrase: Phrase, *, lessons_too: bool) -> None:
    with editing(workspace) as lessons:
        gone = [lesson for lesson in lessons.by_id.values() if lessons_too and phrase.is_in(lesson.text)]
        _blank_out(lessons, gone)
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
    rows = []
    for table, column in _TEXT_COLUMNS.items():
        for row, text in database(workspace).sql(f"SELECT rowid, CAST({column} AS TEXT) FROM {table}"):
            if text and phrase.is_in(text.replace("\\n", " ")):
                rows.append((table, row))
    return rows


def _blank_out(lessons: Lessons, gone: list[Lesson]) -> None:
    """Empty each lesson, leaving only the `traces` by which its words are recognised if they come back."""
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
        if lesson.quote:  # a change that waits may show it among its turns
            as_in_json = msgspec.json.encode(lesson.quote).decode()[1:-1]
            lessons.statements.append(("DELETE FROM learn_unchecked WHERE instr(CAST(json AS TEXT), ?)", as_in_json))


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
        marks = set()
        for lesson in forgotten:
            was_said_before = (turn.at or 0) <= lesson.noted
            if lesson in own or was_said_before:
                marks.update(lesson.traces)
        if not marks:
            return False
        clauses = map(telling_stems, re.split(_CLAUSE_END, turn.text))
        return any(len(set(stems)) > 1 and trace(stems) in marks for stems in clauses)

    return is_withheld


def _sources(lesson: Lesson, conversation: Conversation) -> list[str]:
    """The texts that hold its quote. If none is known again, all that was said at the lesson's moment."""

    def seconds_away(turn: Turn) -> float:
        return abs(turn.at - lesson.said) if turn.at else 0

    near = [turn for turn in conversation.turns() if turn.text and seconds_away(turn) < _NEAR_SECONDS]
    quoting = [turn.text for turn in near if _has_run(telling_stems(turn.text), lesson.traces)]
    return quoting or [turn.text for turn in near if seconds_away(turn) < 1]


def _has_run(stems: list[str], marks: list[str]) -> bool:
    """Whether some words in a row have one of the traces."""
    for start in range(len(stems)):
        for end in range(start + 2, min(start + _MOST_STEMS_IN_A_QUOTE, len(stems)) + 1):
            if trace(stems[start:end]) in marks:
                return True
    return False
