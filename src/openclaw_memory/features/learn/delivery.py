"""Getting the lessons to the agent: through the prompt hook, and in the Auto-learned section of MEMORY.md."""

from contextlib import suppress
from typing import NamedTuple

from openclaw_memory import hookspecs
from openclaw_memory.core.block import limits, wording
from openclaw_memory.core.prompt import size
from openclaw_memory.errors import Problem, StateUnavailable, describe
from openclaw_memory.hookspecs.agent import Piece
from openclaw_memory.system import files
from openclaw_memory.system.blocks import LESSONS_BLOCK
from openclaw_memory.system.shared_state import GIT_TRACKS
from openclaw_memory.system.state import Key
from openclaw_memory.text.markdown import one_line
from openclaw_memory.text.secrets import redact
from openclaw_memory.text.words import digest
from openclaw_memory.workspace import Workspace

from . import lesson_files, settings, store
from .store import paths

LOADED_LINES = 200
"""Some hosts load no more of MEMORY.md than this."""
REFUSED = f"The lessons are not mirrored: MEMORY.md would pass {LOADED_LINES} lines or the host's size limit."
DATES = Key("learn:dates", dict[str, tuple[str, str]])
"""By the digest of a lesson's text: the day when it was said, and its last day if it has one."""


class Line(NamedTuple):
    text: str
    """The lesson; empty for a person's other text in LEARNED.md."""
    plain: str
    day: str = ""

    @property
    def shown(self) -> str:
        return f"{self.plain} ({self.day})" if self.day else self.plain


class Standing(NamedTuple):
    """What every turn gets, newest first, and what is over the budget."""

    shared: list[Line]
    lessons: list[Line]
    over: list[Line]


def standing(workspace: Workspace) -> Standing:
    """Shared instructions and lessons each have half of the budget, and whatever the other leaves."""
    own = [entry.text for entry in lesson_files.read(paths(workspace)["shared"]) if entry.text]
    given = workspace.hooks.collect(hookspecs.learning.shared_instructions, workspace)
    instructions = dict.fromkeys([*reversed(own), *(one_line(redact(text)) for text in given)])
    entries = lesson_files.read(workspace.learned_file)
    others = [entry.raw for entry in entries if entry.raw.strip() and not entry.text]
    notes = [Line("", redact(raw)) for raw in others if not lesson_files.CONFLICT_MARK.match(raw)]
    learned = {
        x.text: lesson_files.line(x.kind, x.text) for x in reversed(entries) if x.text and x.text not in instructions
    }
    shared = _dated(workspace, {text: f"- {text}" for text in instructions})
    lessons = _dated(workspace, learned)
    lessons.sort(key=lambda line: line.day or "9", reverse=True)  # conversations are not read in order
    budget = settings.of(workspace).max_chars
    kept_shared = _within(shared, max(budget // 2, budget - _size([*notes, *lessons])))
    kept_lessons = _within([*notes, *lessons], budget - _size(kept_shared))
    kept = {*kept_shared, *kept_lessons}
    return Standing(kept_shared, kept_lessons, [line for line in [*shared, *notes, *lessons] if line not in kept])


def _dated(workspace: Workspace, lines: dict[str, str]) -> list[Line]:
    """Without those whose last day has passed."""
    dates = None
    with suppress(StateUnavailable):
        dates = DATES.get(workspace.state) if lines else None
    today = f"{workspace.now():%Y-%m-%d}" if dates else ""
    found = []
    for text, plain in lines.items():
        day, until = (dates or {}).get(digest(text), ("", ""))
        if not until or until >= today:
            found.append(Line(text, plain, day))
    return found


def _size(lines: list[Line]) -> int:
    return sum(size(line.shown) + 1 for line in lines)


def _within(lines: list[Line], room: int) -> list[Line]:
    kept = []
    for line in lines:
        if (needed := size(line.shown) + 1) <= room:
            kept.append(line)
            room -= needed
    return kept


def pieces(workspace: Workspace, delivered: list[str]) -> list[Piece]:
    chosen = standing(workspace)
    arrived = "LEARNED.md" in delivered or ("MEMORY.md" in delivered and is_mirrored(workspace, chosen))
    if chosen.shared or lesson_files.read(workspace.learned_file):
        try:
            with workspace.lock("lessons", wait=False):
                mirror(workspace, chosen)
        except files.Busy:
            pass  # whoever holds the lock mirrors them
        except OSError as error:
            workspace.state.fault("learn:mirror", f"The lessons cannot be mirrored: {describe(error)}")
    found = []
    if chosen.shared:
        items = tuple(line.shown for line in chosen.shared)
        found.append(Piece("shared instructions", wording(workspace, "shared"), items, priority=25))
    if chosen.lessons and not arrived:
        items = tuple(line.shown for line in chosen.lessons)
        found.append(Piece("lessons", wording(workspace, "lessons"), items, priority=30))
    return found


def is_mirrored(workspace: Workspace, chosen: Standing | None = None) -> bool:
    """Whether MEMORY.md holds all the current lessons where a host will load them."""
    with suppress(Problem, OSError):
        old, new, whole = plan(workspace, chosen)
        return whole and old == new
    return False


def is_tracked(workspace: Workspace) -> bool:
    """Whether a host's adapter found MEMORY.md under version control, where private text must not go."""
    with suppress(StateUnavailable):
        return workspace.memory_file.name in (GIT_TRACKS.get(workspace.state) or [])
    return False


def plan(workspace: Workspace, chosen: Standing | None = None) -> tuple[str, str, bool]:
    """MEMORY.md as it is, as it should be, and whether the lessons fit into it."""
    old = files.read_exact(workspace.memory_file) or ""
    return old, *_mirrored(workspace, chosen or standing(workspace), old)


def _section(workspace: Workspace, chosen: Standing) -> str:
    """LEARNED.md as it is delivered, with a line for the date wherever that changes."""
    text = files.read_text(workspace.learned_file) or ""
    days = {line.text: line.day for line in chosen.lessons}
    notes = {line.plain for line in chosen.lessons if not line.text}
    lines = ["## Auto-learned", *lesson_files.heading(text)]
    day = ""
    for entry in lesson_files.read(workspace.learned_file):
        raw = redact(entry.raw) if not entry.text else lesson_files.line(entry.kind, entry.text)
        if entry.text and days.get(entry.text, day) not in ("", day):
            day = days[entry.text]
            lines.append(f"{day}:")
        if entry.text in days if entry.text else raw in notes:
            lines.append(raw)
    return "\n".join(lines)


def _mirrored(workspace: Workspace, chosen: Standing, old: str) -> tuple[str, bool]:
    path = workspace.memory_file
    if is_tracked(workspace):
        return LESSONS_BLOCK.cut(old, path), False
    new = LESSONS_BLOCK.put(old, _section(workspace, chosen), path)
    if len(new.rstrip().split("\n")) <= LOADED_LINES and size(new) <= limits(workspace).per_file:
        return new, True
    # At the very end, the note pushes none of the user's lines out of what is loaded.
    note = f"## Auto-learned\n{wording(workspace, 'no-mirror')}"
    if LESSONS_BLOCK.body(old, path) == note:
        return old, False
    rest, newline = LESSONS_BLOCK.cut(old, path), "\r\n" if "\r\n" in old else "\n"
    place = f"{rest}{'' if rest.endswith(newline) else newline}{LESSONS_BLOCK.start}{LESSONS_BLOCK.end}{newline}"
    return LESSONS_BLOCK.put(place, note, path), False


def _write_overflow(workspace: Workspace, over: list[Line]) -> None:
    path = store.overflow(workspace)
    lines = [f"- {line.day}: {line.text}" if line.day else line.plain for line in over]
    if (lines or path.exists()) and files.write_text(path, "".join(f"{line}\n" for line in lines)):
        workspace.hooks.each(hookspecs.search.files_changed, workspace, paths=[path])


def mirror(workspace: Workspace, chosen: Standing | None = None) -> bool:
    """Bring the copies up to date and return whether MEMORY.md changed. A failure is a fault, and stops no learning."""
    changed, failure = False, None
    try:
        current = chosen or standing(workspace)
        _write_overflow(workspace, current.over)
        if workspace.learned_file.exists():
            changed = files.update_text(workspace.memory_file, lambda old: _mirrored(workspace, current, old)[0])
    except (Problem, OSError) as error:
        failure = f"The lessons cannot be mirrored: {describe(error)}"
    workspace.state.fault("learn:mirror", failure)
    return changed
