"""Getting the lessons to the agent: through the prompt hook, and in the Auto-learned section of MEMORY.md."""

from contextlib import suppress

from openclaw_memory import hookspecs
from openclaw_memory.core.block import limits, wording
from openclaw_memory.core.prompt import size
from openclaw_memory.errors import Problem, StateUnavailable, describe
from openclaw_memory.hookspecs.agent import Piece
from openclaw_memory.system import files
from openclaw_memory.system.blocks import LESSONS_BLOCK
from openclaw_memory.system.shared_state import GIT_TRACKS
from openclaw_memory.text.markdown import one_line
from openclaw_memory.text.secrets import redact
from openclaw_memory.workspace import Workspace

from . import sheets
from .store import paths

LOADED_LINES = 200
"""Some hosts load no more of MEMORY.md than this."""
REFUSED = f"The lessons are not mirrored: MEMORY.md would pass {LOADED_LINES} lines or the host's size limit."


def pieces(workspace: Workspace, delivered: list[str]) -> list[Piece]:
    entries = sheets.read(workspace.learned_file)
    own = [entry.text for entry in sheets.read(paths(workspace)["shared"]) if entry.text]
    elsewhere = [
        one_line(redact(text)) for text in workspace.hooks.collect(hookspecs.learning.shared_instructions, workspace)
    ]
    shared = dict.fromkeys([*reversed(own), *elsewhere])
    arrived = "LEARNED.md" in delivered or ("MEMORY.md" in delivered and is_mirrored(workspace))
    if entries:
        try:
            with workspace.lock("lessons", wait=False):
                mirror(workspace)
        except files.Busy:
            pass  # whoever holds the lock mirrors them
        except OSError as error:
            workspace.state.fault("learn:mirror", f"The lessons cannot be mirrored: {describe(error)}")
    # Newest first, because a size limit drops the last items.
    notes = [redact(entry.raw) for entry in entries if entry.raw.strip() and not entry.text]
    lessons = [sheets.line(x.kind, x.text) for x in reversed(entries) if x.text and x.text not in shared]
    found = []
    if shared:
        items = tuple(f"- {text}" for text in shared)
        found.append(Piece("shared instructions", wording(workspace, "shared"), items, priority=25))
    if (notes or lessons) and not arrived:
        found.append(Piece("lessons", wording(workspace, "lessons"), (*notes, *lessons), priority=30))
    return found


def is_mirrored(workspace: Workspace) -> bool:
    """Whether MEMORY.md holds all the current lessons where a host will load them."""
    with suppress(Problem, OSError):
        old, new, whole = plan(workspace)
        return whole and old == new
    return False


def is_tracked(workspace: Workspace) -> bool:
    """Whether a host's adapter found MEMORY.md under version control, where private text must not go."""
    with suppress(StateUnavailable):
        return workspace.memory_file.name in (GIT_TRACKS.get(workspace.state) or [])
    return False


def plan(workspace: Workspace) -> tuple[str, str, bool]:
    """MEMORY.md as it is, as it should be, and whether the lessons fit into it."""
    path = workspace.memory_file
    old = files.read_exact(path) or ""
    if is_tracked(workspace):
        return old, LESSONS_BLOCK.cut(old, path), False
    lessons = redact(files.read_text(workspace.learned_file) or "").strip().removeprefix("# ")
    lines = [each for each in lessons.split("\n") if not each.startswith("<!-- openclaw-memory lessons")]
    new = LESSONS_BLOCK.put(old, "\n".join(["## Auto-learned", *lines]), path)
    if len(new.rstrip().split("\n")) <= LOADED_LINES and size(new) <= limits(workspace).per_file:
        return old, new, True
    # At the very end, the note pushes none of the user's lines out of what is loaded.
    note = f"## Auto-learned\n{wording(workspace, 'no-mirror')}"
    if LESSONS_BLOCK.body(old, path) == note:
        return old, old, False
    rest, newline = LESSONS_BLOCK.cut(old, path), "\r\n" if "\r\n" in old else "\n"
    place = f"{rest}{'' if rest.endswith(newline) else newline}{LESSONS_BLOCK.start}{LESSONS_BLOCK.end}{newline}"
    return old, LESSONS_BLOCK.put(place, note, path), False


def mirror(workspace: Workspace) -> bool:
    """Bring the section up to date and return whether it changed. A failure is a fault, and stops no learning."""
    changed, failure = False, None
    try:
        if workspace.learned_file.exists():
            old, new, _ = plan(workspace)
            changed = old != new and files.write_text(workspace.memory_file, new)
    except (Problem, OSError) as error:
        failure = f"The lessons cannot be mirrored: {describe(error)}"
    workspace.state.fault("learn:mirror", failure)
    return changed
