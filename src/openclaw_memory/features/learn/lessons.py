"""Every lesson with its evidence and history, kept in step with the files."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec

from openclaw_memory import hookspecs
from openclaw_memory.core.prompt import size
from openclaw_memory.episodic.record.work import Step
from openclaw_memory.errors import Problem
from openclaw_memory.system import files
from openclaw_memory.text.words import digest
from openclaw_memory.workspace import Workspace

from . import delivery, lesson_files, reminders, settings
from .store import database, paths

LIVE = ("active", "archived", "shared", "finding")
_DAY = 86400
_LOST = "learn:lost"
_LOSS_NOTICED = 7 * _DAY
_UNDO_DEPTH = 50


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
        self._absorb()
        self._expire()
        self._before = self._encoded()

    def having(self, *states: str) -> list[Lesson]:
        return [lesson for lesson in self.by_id.values() if lesson.state in states]

    def get(self, name: str) -> Lesson | None:
        return self.by_id.get("L" + name.strip("[]# ").upper().removeprefix("L"))

    def latest(self, name: str) -> Lesson | None:
        """A lesson, or the one that has taken its place."""
        lesson = self.get(name)
        for _ in self.by_id:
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
        found = [lesson] if lesson else [x for x in self.having(*LIVE, "held") if name.lower() in x.text.lower()]
        if len(found) != 1 or found[0].state == "forgotten" or not name.strip():
            cause = f"{len(found)} lessons hold" if len(found) > 1 else "There is no lesson"
            raise Problem(f"{cause} `{name[:60]}`; give an id from `lessons list`.")
        return found[0]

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
        losses = [loss for loss in self._losses if not recent or self.workspace.clock() - loss.at < _LOSS_NOTICED]
        states = {name: loss.state for loss in losses for name in loss.ids}
        return [(lesson, states[lesson.id]) for lesson in self.having("removed") if lesson.id in states]

    def changed(self) -> list[str]:
        """The ids of the lessons changed since the files were read."""
        return [name for name, data in self._encoded().items() if data != self._before.get(name)]

    def fit(self) -> list[Lesson]:
        """Archive what LEARNED.md has no room for, least recent first, and return it."""
        limits, entries, fresh = settings.of(self.workspace), self._entries["active"] or [], set(self.changed())
        written = {entry.text: entry.raw for entry in entries}
        raws = {x.id: written.get(x.text) or lesson_files.line(x.kind, x.text) for x in self.having("active")}
        parts = [lesson_files.title(self.workspace, "active"), *(x.raw for x in entries if not x.text), *raws.values()]
        lines, chars = (sum(part.count("\n") + 1 for part in parts), sum(size(part) + 1 for part in parts))

        def worth(lesson: Lesson) -> tuple[bool, float]:
            days = 14 * min(len(lesson.conversations) - 1, 6) if lesson.conversations else 90
            return lesson.id in fresh, lesson.noted + days * _DAY

        moved = []
        for lesson in sorted(self.having("active"), key=worth):
            if lines > limits.max_lines or chars > limits.max_chars:
                lesson.state = "archived"
                lines, chars = lines - raws[lesson.id].count("\n") - 1, chars - size(raws[lesson.id]) - 1
                moved.append(lesson)
        return moved

    def save(self, undoable: bool) -> list[Path]:
        """Commit, then write the files. Whatever a kill leaves undone, the next `save` finishes.

        Return the files that we or a person changed.
        """
        self._expire()
        state, now = database(self.workspace), self._encoded()
        if now != self._saved or self.statements:
            with state.transaction():
                for sheet, entries in self._entries.items():  # so that a line on its way out is no hand edit later
                    state.set(f"learn:{sheet}", sorted({digest(entry.text) for entry in entries or () if entry.text}))
                state.set(_LOST, self._losses[-10:] or None)
                for name, data in now.items():
                    if data != self._saved.get(name):
                        state.sql("REPLACE INTO learn_lesson VALUES (?, ?)", name, data)
                if undoable and now != self._before:
                    step = state.sql("SELECT coalesce(max(step), 0) + 1 FROM learn_undo")[0][0]
                    for name in self.changed():
                        state.sql("INSERT INTO learn_undo VALUES (?, ?, ?)", step, name, self._before.get(name))
                    state.sql("DELETE FROM learn_undo WHERE step <= ?", step - _UNDO_DEPTH)
                for statement, *values in self.statements:
                    state.sql(str(statement), *values)
        return self._write()

    def _encoded(self) -> dict[str, bytes]:
        return {name: msgspec.json.encode(lesson) for name, lesson in self.by_id.items()}

    def _absorb(self) -> None:
        """Take in hand edits: what differs between each file and what we last knew it to hold."""
        for state, path in paths(self.workspace).items():
            text = files.read_text(path)
            entries = self._entries[state] = None if text is None else lesson_files.parse(text)
            if entries is None:
                continue  # a file that is gone is written again
            known = set(self.workspace.database.get(f"learn:{state}", list[str]) or ())
            present = {entry.text: entry for entry in entries if entry.text}
            if known != {digest(each) for each in present}:
                self._edited.append(path)
            gone = [x for x in self.having(state) if x.text not in present and digest(x.text) in known]
            for lesson in gone:  # it keeps its place in the inbox, for when it comes back
                lesson.state = "removed"
                lesson.ended = self.workspace.clock()
            missing = len(known) - len(present)
            if gone and (not text or text.isspace() or missing >= max(3, len(known) / 2)):
                self._losses.append(Loss(state, [lesson.id for lesson in gone], self.workspace.clock()))
            by_text = {lesson.text: lesson for lesson in [*self.by_id.values(), *self.having(*LIVE)]}
            for text, entry in present.items():
                if digest(text) not in known:
                    lesson = by_text.get(text) or self.add(entry.kind, text, state, path.stat().st_mtime)
                    if lesson.state != "shared":  # an older LEARNED.md does not undo an acceptance
                        lesson.state = state
                        lesson.ended = None
            for lesson in self.having(state):
                if lesson.text in present and state != "finding":
                    lesson.kind = present[lesson.text].kind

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
        delivery.DATES.set(workspace.state, {digest(x.text): (self.day(x), x.until) for x in dated} or None)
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
