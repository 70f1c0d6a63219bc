"""Every lesson with its evidence and history, kept in step with the files."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec

from openclaw_memory import hookspecs
from openclaw_memory.core.prompt import size
from openclaw_memory.errors import Problem
from openclaw_memory.system import files
from openclaw_memory.text.words import digest
from openclaw_memory.workspace import Workspace

from . import delivery, settings, sheets
from .store import database, paths

LIVE = ("active", "archived", "shared")
_DAY = 86400
_UNDO_DEPTH = 50


class Lesson(msgspec.Struct, omit_defaults=True):
    id: str
    kind: str
    text: str
    state: str
    """One of `LIVE`; `held` in the inbox; or past: replaced, retired, removed, rejected, undone, forgotten."""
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
    replaces: list[str] = []
    ended: float | None = None
    """When the words that replaced or retired it were said."""
    traces: list[str] = []
    """Of a forgotten lesson: digests by which it is known again."""


class Book:
    """The lessons in memory. Change them inside `editing`, which saves."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.lessons: dict[str, Lesson] = {}
        self.statements: list[tuple[object, ...]] = []
        """SQL, each with its values, that is committed together with the lessons."""
        self._saved = {row["id"]: row["json"] for row in database(workspace).sql("SELECT * FROM learn_lesson")}
        for name in sorted(self._saved, key=lambda name: int(name[1:])):
            self.lessons[name] = msgspec.json.decode(self._saved[name], type=Lesson)
        self._entries: dict[str, list[sheets.Entry] | None] = {}
        self._edited: list[Path] = []
        self._absorb()
        self._before = self._encoded()

    def having(self, *states: str) -> list[Lesson]:
        return [lesson for lesson in self.lessons.values() if lesson.state in states]

    def get(self, name: str) -> Lesson | None:
        return self.lessons.get("L" + name.strip("[]# ").upper().removeprefix("L"))

    def named(self, name: str) -> Lesson:
        """The lesson with this id, or the only current one that holds these words."""
        lesson = self.get(name)
        found = [lesson] if lesson else [x for x in self.having(*LIVE, "held") if name.lower() in x.text.lower()]
        if len(found) != 1 or found[0].state == "forgotten" or not name.strip():
            cause = f"{len(found)} lessons hold" if len(found) > 1 else "There is no lesson"
            raise Problem(f"{cause} `{name[:60]}`; give an id from `lessons list`.")
        return found[0]

    def add(self, kind: str, text: str, state: str, said: float) -> Lesson:
        lesson = Lesson(f"L{len(self.lessons) + 1}", kind, text, state, said, self.workspace.clock())
        self.lessons[lesson.id] = lesson
        return lesson

    def changed(self) -> list[str]:
        """The ids of the lessons changed since the files were read."""
        return [name for name, data in self._encoded().items() if data != self._before.get(name)]

    def fit(self) -> list[Lesson]:
        """Archive what LEARNED.md has no room for, least recent first, and return it."""
        limits, entries, fresh = settings.of(self.workspace), self._entries["active"] or [], set(self.changed())
        written = {entry.text: entry.raw for entry in entries}
        raws = {x.id: written.get(x.text) or sheets.line(x.kind, x.text) for x in self.having("active")}
        parts = [sheets.title(self.workspace, "active"), *(x.raw for x in entries if not x.text), *raws.values()]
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
        state, now = database(self.workspace), self._encoded()
        if now != self._saved or self.statements:
            with state.transaction():
                for sheet, entries in self._entries.items():  # so that a line on its way out is no hand edit later
                    state.set(f"learn:{sheet}", sorted({digest(entry.text) for entry in entries or () if entry.text}))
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
        return {name: msgspec.json.encode(lesson) for name, lesson in self.lessons.items()}

    def _absorb(self) -> None:
        """Take in hand edits: what differs between each file and what we last knew it to hold."""
        for state, path in paths(self.workspace).items():
            text = files.read_text(path)
            entries = self._entries[state] = None if text is None else sheets.parse(text)
            if entries is None:
                continue  # a file that is gone is written again
            known = set(self.workspace.database.get(f"learn:{state}", list[str]) or ())
            present = {entry.text: entry for entry in entries if entry.text}
            if known != {digest(each) for each in present}:
                self._edited.append(path)
            for lesson in self.having(state):
                if lesson.text in present:
                    lesson.kind = present[lesson.text].kind
                elif digest(lesson.text) in known:
                    lesson.state, lesson.inbox, lesson.ended = "removed", "", self.workspace.clock()
            by_text = {lesson.text: lesson for lesson in [*self.lessons.values(), *self.having(*LIVE)]}
            for text, entry in present.items():
                if digest(text) not in known:
                    lesson = by_text.get(text) or self.add(entry.kind, text, state, path.stat().st_mtime)
                    lesson.state = state

    def _write(self) -> list[Path]:
        workspace, changed = self.workspace, self._edited
        for state, path in paths(workspace).items():
            entries, wanted = self._entries[state], {lesson.text: lesson for lesson in self.having(state)}
            present = {entry.text for entry in entries or () if entry.text}
            if present != wanted.keys():
                new = [(lesson.kind, text) for text, lesson in wanted.items() if text not in present]
                sheets.edit(workspace, state, present - wanted.keys(), new)
                changed.append(path)
            workspace.database.set(f"learn:{state}", sorted(map(digest, wanted)))
        if delivery.mirror(workspace):
            changed.append(workspace.memory_file)
        return list(dict.fromkeys(changed))


@contextmanager
def editing(workspace: Workspace, *, undoable: bool = False) -> Iterator[Book]:
    """The lessons as they stand now, hand edits included. Never hold this while a model thinks."""
    with workspace.lock("lessons"):
        book = Book(workspace)
        yield book
        changed = book.save(undoable)
    if changed:
        workspace.hooks.each(hookspecs.search.files_changed, workspace, paths=changed)


def current(workspace: Workspace) -> Book:
    """The lessons, with the files brought up to date."""
    with editing(workspace) as book:
        return book
