"""Every lesson with its evidence and history, kept in step with the files."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec

from openclaw_memory import hookspecs
from openclaw_memory.core.prompt import size
from openclaw_memory.episodic.record.work import Step
from openclaw_memory.errors import Problem
from openclaw_memory.language import tr, tr_count
from openclaw_memory.system import files
from openclaw_memory.text.words import digest
from openclaw_memory.workspace import Workspace

from . import delivery, lesson_files, reminders, settings
from .store import database, paths

LIVE = ("active", "archived", "shared", "finding")
"""The states in which a lesson stands in a file."""
_DAY = 86400
_LOST = "learn:lost"
_LOSS_IS_RECENT_SECONDS = 7 * _DAY
_LOSSES_KEPT = 10
_SMALLEST_LOSS = 3
"""Lessons. Fewer are taken for a person's own deletions."""
_UNDO_DEPTH = 50
# When room is short, a lesson counts as so many days younger than it is.
_DAYS_FOR_A_REPEAT = 14
_REPEATS_COUNTED = 6
_DAYS_IF_HANDWRITTEN = 90


class Lesson(msgspec.Struct, omit_defaults=True):
    id: str
    kind: str
    text: str
    state: str
    """One of `LIVE`; `held` in the inbox; or past: replaced, retired, expired, removed, rejected, undone, forgotten."""
    said: float
    """When its words were last said. The later of two rivals holds."""
    noted: float
    """When it was learned or last repeated."""
    quote: str = ""
    conversations: list[str] = []
    """Where it was said. Empty for one written by hand."""
    title: str = ""
    inbox: str = ""
    """Why it waits for a person, if it does."""
    conflict: str = ""
    """The line of CORE.md that it contradicts."""
    proposed: str = ""
    """What it would make of that line."""
    replaces: list[str] = []
    ended: float | None = None
    """When the words that replaced or retired it were said."""
    traces: list[str] = []
    """Of a forgotten lesson: digests by which it is known again."""
    until: str = ""
    """The last day on which it is delivered."""
    failed: list[Step] = []
    """Of a finding: the commands that it is about."""
    member: str = ""
    """The member who said it."""


class Loss(msgspec.Struct):
    """Lessons that left a file all at once, as they do when it is emptied or checked out."""

    state: str
    ids: list[str]
    at: float


def end(lesson: Lesson, state: str, at: float) -> None:
    """Put a lesson into one of the past states."""
    lesson.state = state
    lesson.ended = at
    lesson.inbox = ""


class Lessons:
    """The lessons in memory. Change them inside `editing`, which saves."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.by_id: dict[str, Lesson] = {}
        self.statements: list[tuple[object, ...]] = []
        """SQL, each with its values, that is committed together with the lessons."""
        self._saved = {row["id"]: row["json"] for row in database(workspace).sql("SELECT * FROM learn_lesson")}
        for name in sorted(self._saved, key=lambda name: int(name[1:])):
            self.by_id[name] = msgspec.json.decode(self._saved[name], type=Lesson)
        for lesson in self.by_id.values():  # a date in the future would put it beyond correction
            lesson.said = min(lesson.said, lesson.noted)
        self._losses = workspace.database.get(_LOST, list[Loss]) or []
        self._entries: dict[str, list[lesson_files.Entry] | None] = {}
        self._edited: list[Path] = []
        self._take_in_hand_edits()
        self._expire()
        self._before = self._encoded()

    def having(self, *states: str) -> list[Lesson]:
        return [lesson for lesson in self.by_id.values() if lesson.state in states]

    def get(self, name: str) -> Lesson | None:
        """By its id as a person or a model writes it: `L7`, `l7`, `7`, `#7` or `[L7]`."""
        return self.by_id.get("L" + name.strip("[]# ").upper().removeprefix("L"))

    def latest(self, name: str) -> Lesson | None:
        """A lesson, or the one that has taken its place."""
        lesson = self.get(name)
        for _ in range(len(self.by_id)):  # bounded, in case lessons replace each other in a circle
            if lesson is None or lesson.state != "replaced":
                break
            heirs = [other for other in self.having(*LIVE, "replaced") if lesson.id in other.replaces]
            if not heirs:
                break
            lesson = heirs[-1]
        return lesson

    def named(self, name: str) -> Lesson:
        """The lesson with this id, or the only current one that holds these words."""
        lesson = self.get(name)
        if lesson:
            matches = [lesson]
        else:
            matches = [other for other in self.having(*LIVE, "held") if name.lower() in other.text.lower()]
        if len(matches) > 1:
            raise Problem(
                tr_count(
                    "{count} lesson holds `{name}`; give an id from `lessons list`.",
                    "{count} lessons hold `{name}`; give an id from `lessons list`.",
                    len(matches),
                    name=name[:60],
                )
            )
        if not matches or matches[0].state == "forgotten" or not name.strip():
            raise Problem(tr("There is no lesson `{name}`; give an id from `lessons list`.", name=name[:60]))
        return matches[0]

    def add(self, kind: str, text: str, state: str, said: float) -> Lesson:
        lesson = Lesson(f"L{len(self.by_id) + 1}", kind, text, state, said, self.workspace.clock())
        self.by_id[lesson.id] = lesson
        return lesson

    def day(self, lesson: Lesson) -> str:
        return f"{self.workspace.local(lesson.said):%Y-%m-%d}"

    def line(self, lesson: Lesson) -> str:
        if lesson.state == "finding":
            return lesson_files.finding_line(self.day(lesson), lesson.text)
        return lesson_files.line(lesson.kind, lesson.text)

    def lost(self, *, recent: bool = False) -> list[tuple[Lesson, str]]:
        """What left a file all at once and has not come back, each with the state that it had."""
        losses = [
            loss for loss in self._losses if not recent or self.workspace.clock() - loss.at < _LOSS_IS_RECENT_SECONDS
        ]
        states = {name: loss.state for loss in losses for name in loss.ids}
        return [(lesson, states[lesson.id]) for lesson in self.having("removed") if lesson.id in states]

    def changed(self) -> list[str]:
        """The ids of the lessons changed since the files were read."""
        return [name for name, data in self._encoded().items() if data != self._before.get(name)]

    def fit(self) -> list[Lesson]:
        """Archive what LEARNED.md has no room for, least recent first, and return it."""
        limits = settings.of(self.workspace)
        entries = self._entries["active"] or []
        just_changed = set(self.changed())
        written = {entry.text: entry.raw for entry in entries}
        items = {lesson.id: written.get(lesson.text) or self.line(lesson) for lesson in self.having("active")}
        other_text = [entry.raw for entry in entries if not entry.text]
        parts = [lesson_files.title(self.workspace, "active"), *other_text, *items.values()]
        lines = sum(part.count("\n") + 1 for part in parts)
        characters = sum(size(part) + 1 for part in parts)

        def worth(lesson: Lesson) -> tuple[bool, float]:
            repeats = min(len(lesson.conversations) - 1, _REPEATS_COUNTED)
            days = repeats * _DAYS_FOR_A_REPEAT if lesson.conversations else _DAYS_IF_HANDWRITTEN
            return lesson.id in just_changed, lesson.noted + days * _DAY

        archived = []
        for lesson in sorted(self.having("active"), key=worth):
            if lines > limits.max_lines or characters > limits.max_chars:
                lesson.state = "archived"
                lines -= items[lesson.id].count("\n") + 1
                characters -= size(items[lesson.id]) + 1
                archived.append(lesson)
        return archived

    def save(self, undoable: bool) -> list[Path]:
        """Commit, then write the files. Whatever a kill leaves undone, the next `save` finishes.

        Return the files that we or a person changed.
        """
        self._expire()
        encoded = self._encoded()
        if encoded == self._saved and not self.statements:
            return self._write()
        tables = database(self.workspace)
        with tables.transaction():
            for state, entries in self._entries.items():  # so that a line on its way out is no hand edit later
                digests = {digest(entry.text) for entry in entries or () if entry.text}
                tables.set(f"learn:{state}", sorted(digests))
            tables.set(_LOST, self._losses[-_LOSSES_KEPT:] or None)
            for name, data in encoded.items():
                if data != self._saved.get(name):
                    tables.sql("REPLACE INTO learn_lesson VALUES (?, ?)", name, data)
            if undoable and encoded != self._before:
                self._save_undo_step()
            for statement, *values in self.statements:
                tables.sql(str(statement), *values)
        return self._write()

    def _save_undo_step(self) -> None:
        tables = database(self.workspace)
        step = tables.sql("SELECT coalesce(max(step), 0) + 1 FROM learn_undo")[0][0]
        for name in self.changed():
            tables.sql("INSERT INTO learn_undo VALUES (?, ?, ?)", step, name, self._before.get(name))
        tables.sql("DELETE FROM learn_undo WHERE step <= ?", step - _UNDO_DEPTH)

    def _encoded(self) -> dict[str, bytes]:
        return {name: msgspec.json.encode(lesson) for name, lesson in self.by_id.items()}

    def _take_in_hand_edits(self) -> None:
        """Find what a person added or deleted, by comparing each file with what we last knew it to hold."""
        for state, path in paths(self.workspace).items():
            text = files.read_text(path)
            if text is None:
                self._entries[state] = None  # a file that is gone is written again
                continue
            entries = lesson_files.parse(text)
            self._entries[state] = entries
            known = set(self.workspace.database.get(f"learn:{state}", list[str]) or ())
            present = {entry.text: entry for entry in entries if entry.text}
            if known != set(map(digest, present)):
                self._edited.append(path)
            self._take_in_deletions(state, known, present, is_emptied=not text.strip())
            self._take_in_additions(state, known, present, path)
            for lesson in self.having(state):
                if lesson.text in present and state != "finding":
                    lesson.kind = present[lesson.text].kind

    def _take_in_deletions(
        self, state: str, known: set[str], present: dict[str, lesson_files.Entry], *, is_emptied: bool
    ) -> None:
        gone = [lesson for lesson in self.having(state) if lesson.text not in present and digest(lesson.text) in known]
        for lesson in gone:  # it keeps its place in the inbox, for when it comes back
            lesson.state = "removed"
            lesson.ended = self.workspace.clock()
        has_lost_half = len(known) - len(present) >= max(_SMALLEST_LOSS, len(known) / 2)
        if gone and (is_emptied or has_lost_half):
            self._losses.append(Loss(state, [lesson.id for lesson in gone], self.workspace.clock()))

    def _take_in_additions(
        self, state: str, known: set[str], present: dict[str, lesson_files.Entry], path: Path
    ) -> None:
        by_text = {lesson.text: lesson for lesson in [*self.by_id.values(), *self.having(*LIVE)]}  # a live one wins
        for text, entry in present.items():
            if digest(text) in known:
                continue
            lesson = by_text.get(text) or self.add(entry.kind, text, state, path.stat().st_mtime)
            if lesson.state != "shared":  # an older LEARNED.md does not undo an acceptance
                lesson.state = state
                lesson.ended = None

    def _expire(self) -> None:
        today = f"{self.workspace.now():%Y-%m-%d}"
        for lesson in self.having(*LIVE, "held"):
            if lesson.until and lesson.until < today:
                end(lesson, "expired", self.workspace.clock())
                lesson.until = ""  # so that it stays if a person puts it back

    def _write(self) -> list[Path]:
        workspace = self.workspace
        changed = self._edited
        dated = [lesson for lesson in self.having("active", "shared") if lesson.conversations]
        dates = {digest(lesson.text): (self.day(lesson), lesson.until) for lesson in dated}
        delivery.DATES.set(workspace.state, dates or None)
        for state, path in paths(workspace).items():
            wanted = {lesson.text: lesson for lesson in self.having(state)}
            present = {entry.text for entry in self._entries[state] or () if entry.text}
            if present != wanted.keys():
                new = [self.line(lesson) for text, lesson in wanted.items() if text not in present]
                lesson_files.edit(workspace, state, present - wanted.keys(), new)
                changed.append(path)
            workspace.database.set(f"learn:{state}", sorted(map(digest, wanted)))
        reminders.index(workspace, self.having("finding"))
        if delivery.mirror(workspace):
            changed.append(workspace.memory_file)
        return list(dict.fromkeys(changed))


@contextmanager
def editing(workspace: Workspace, *, undoable: bool = False) -> Iterator[Lessons]:
    """The lessons as they stand now, hand edits included. Never hold this while a model thinks."""
    with workspace.lock("lessons"):
        lessons = Lessons(workspace)
        yield lessons
        changed = lessons.save(undoable)
    if changed:
        workspace.hooks.each(hookspecs.search.files_changed, workspace, paths=changed)


def current(workspace: Workspace) -> Lessons:
    """The lessons, with the files brought up to date."""
    with editing(workspace) as lessons:
        return lessons
