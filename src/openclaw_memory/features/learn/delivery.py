"""Getting the lessons to the agent: through the prompt hook, and in the Auto-learned section of MEMORY.md."""

from contextlib import suppress
from typing import NamedTuple

from openclaw_memory import hookspecs
from openclaw_memory.core.block import limits, wording
from openclaw_memory.core.prompt import size
from openclaw_memory.errors import Problem, StateUnavailable, describe
from openclaw_memory.hookspecs.agent import Piece
from openclaw_memory.language import tr, tr_later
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
_UNDATED = "9"
"""Sorts after every date."""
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


class Selection(NamedTuple):
    """What every turn gets, newest first, and what is over the budget."""

    shared: list[Line]
    lessons: list[Line]
    over: list[Line]


class MirrorPlan(NamedTuple):
    """MEMORY.md as it is and as it should be."""

    old: str
    new: str
    fits: bool
    """`new` holds the lessons."""

    @property
    def is_stale(self) -> bool:
        return self.old != self.new


def select(workspace: Workspace) -> Selection:
    """Shared instructions and lessons each have half of the budget, and whatever the other leaves."""
    own = [entry.text for entry in lesson_files.read(paths(workspace)["shared"]) if entry.text]
    given = workspace.hooks.collect(hookspecs.learning.shared_instructions, workspace)
    instructions = dict.fromkeys([*reversed(own), *(one_line(redact(text)) for text in given)])
    entries = lesson_files.read(workspace.learned_file)
    others = [entry.raw for entry in entries if entry.raw.strip() and not entry.text]
    notes = [Line("", redact(raw)) for raw in others if not lesson_files.CONFLICT_MARK.match(raw)]
    learned = {}
    for entry in reversed(entries):
        if entry.text and entry.text not in instructions:
            learned[entry.text] = lesson_files.line(entry.kind, entry.text)
    shared = _dated(workspace, {text: f"- {text}" for text in instructions})
    lessons = _dated(workspace, learned)
    lessons.sort(key=lambda line: line.day or _UNDATED, reverse=True)  # conversations are not read in order
    budget = settings.of(workspace).max_chars
    left_by_lessons = budget - _size([*notes, *lessons])
    kept_shared = _within(shared, max(budget // 2, left_by_lessons))
    kept_lessons = _within([*notes, *lessons], budget - _size(kept_shared))
    kept = {*kept_shared, *kept_lessons}
    return Selection(kept_shared, kept_lessons, [line for line in [*shared, *notes, *lessons] if line not in kept])


def _dated(workspace: Workspace, lines: dict[str, str]) -> list[Line]:
    """Each lesson's line with its day. Those whose last day has passed are left out."""
    dates: dict[str, tuple[str, str]] = {}
    if lines:
        with suppress(StateUnavailable):
            dates = DATES.get(workspace.state) or {}
    today = f"{workspace.now():%Y-%m-%d}" if dates else ""
    dated = []
    for text, plain in lines.items():
        day, until = dates.get(digest(text), ("", ""))
        if not until or until >= today:
            dated.append(Line(text, plain, day))
    return dated


def _size(lines: list[Line]) -> int:
    return sum(size(line.shown) + 1 for line in lines)


def _within(lines: list[Line], room: int) -> list[Line]:
    kept = []
    for line in lines:
        needed = size(line.shown) + 1
        if needed <= room:
            kept.append(line)
            room -= needed
    return kept


def pieces(workspace: Workspace, delivered: list[str]) -> list[Piece]:
    chosen = select(workspace)
    host_has_them = "LEARNED.md" in delivered or ("MEMORY.md" in delivered and is_mirrored(workspace, chosen))
    if chosen.shared or lesson_files.read(workspace.learned_file):
        try:
            with workspace.lock("lessons", wait=False):
                mirror(workspace, chosen)
        except files.Busy:
            pass  # whoever holds the lock mirrors them
        except OSError as error:
            workspace.state.fault("learn:mirror", _mirror_failure(error))
    delivery = []
    if chosen.shared:
        items = tuple(line.shown for line in chosen.shared)
        delivery.append(Piece(tr_later("shared instructions"), wording(workspace, "shared"), items, priority=25))
    if chosen.lessons and not host_has_them:
        items = tuple(line.shown for line in chosen.lessons)
        delivery.append(Piece(tr_later("lessons"), wording(workspace, "lessons"), items, priority=30))
    return delivery


def is_mirrored(workspace: Workspace, chosen: Selection | None = None) -> bool:
    """Whether MEMORY.md holds all the current lessons where a host will load them."""
    with suppress(Problem, OSError):
        planned = plan(workspace, chosen)
        return planned.fits and not planned.is_stale
    return False


def is_tracked(workspace: Workspace) -> bool:
    """Whether a host's adapter found MEMORY.md under version control, where private text must not go."""
    with suppress(StateUnavailable):
        return workspace.memory_file.name in (GIT_TRACKS.get(workspace.state) or [])
    return False


def plan(workspace: Workspace, chosen: Selection | None = None) -> MirrorPlan:
    old = files.read_exact(workspace.memory_file) or ""
    return _plan_for(workspace, chosen or select(workspace), old)


def no_room_message() -> str:
    return tr(
        "The lessons are not mirrored: MEMORY.md would pass {lines} lines or the host's size limit.", lines=LOADED_LINES
    )


def _mirror_failure(error: Exception) -> str:
    return tr("The lessons cannot be mirrored: {cause}", cause=describe(error))


def _section(workspace: Workspace, chosen: Selection) -> str:
    """LEARNED.md as it is delivered, with a line for the date wherever that changes."""
    text = files.read_text(workspace.learned_file) or ""
    days = {line.text: line.day for line in chosen.lessons}
    notes = {line.plain for line in chosen.lessons if not line.text}
    lines = ["## Auto-learned", *lesson_files.heading(text)]
    day = ""
    for entry in lesson_files.read(workspace.learned_file):
        if not entry.text:
            note = redact(entry.raw)
            if note in notes:
                lines.append(note)
        elif entry.text in days:
            if days[entry.text] not in ("", day):
                day = days[entry.text]
                lines.append(f"{day}:")
            lines.append(lesson_files.line(entry.kind, entry.text))
    return "\n".join(lines)


def _plan_for(workspace: Workspace, chosen: Selection, old: str) -> MirrorPlan:
    path = workspace.memory_file
    if is_tracked(workspace):
        return MirrorPlan(old, LESSONS_BLOCK.cut(old, path), fits=False)
    new = LESSONS_BLOCK.put(old, _section(workspace, chosen), path)
    if len(new.rstrip().split("\n")) <= LOADED_LINES and size(new) <= limits(workspace).per_file:
        return MirrorPlan(old, new, fits=True)
    note = f"## Auto-learned\n{wording(workspace, 'no-mirror')}"
    if LESSONS_BLOCK.body(old, path) == note:
        return MirrorPlan(old, old, fits=False)
    # At the very end, the note pushes none of the user's lines out of what is loaded.
    newline = "\r\n" if "\r\n" in old else "\n"
    rest = LESSONS_BLOCK.cut(old, path)
    if not rest.endswith(newline):
        rest += newline
    with_empty_block = f"{rest}{LESSONS_BLOCK.start}{LESSONS_BLOCK.end}{newline}"
    return MirrorPlan(old, LESSONS_BLOCK.put(with_empty_block, note, path), fits=False)


def _write_overflow(workspace: Workspace, over: list[Line]) -> None:
    path = store.overflow(workspace)
    lines = [f"- {line.day}: {line.text}" if line.day else line.plain for line in over]
    if not (lines or path.exists()):
        return
    if files.write_text(path, "".join(f"{line}\n" for line in lines)):
        workspace.hooks.each(hookspecs.search.files_changed, workspace, paths=[path])


def mirror(workspace: Workspace, chosen: Selection | None = None) -> bool:
    """Bring the copies up to date and return whether MEMORY.md changed. A failure is a fault, and stops no learning."""
    changed = False
    failure = None
    try:
        current = chosen or select(workspace)
        _write_overflow(workspace, current.over)
        if workspace.learned_file.exists():
            changed = files.update_text(workspace.memory_file, lambda old: _plan_for(workspace, current, old).new)
    except (Problem, OSError) as error:
        failure = _mirror_failure(error)
    workspace.state.fault("learn:mirror", failure)
    return changed
