"""Setting up LEARNED.md and its copy in MEMORY.md, mending them, and taking the copy out again."""

from openclaw_memory.errors import Problem
from openclaw_memory.hookspecs.hosts import Setup
from openclaw_memory.language import tr
from openclaw_memory.system import files
from openclaw_memory.system.blocks import LESSONS_BLOCK
from openclaw_memory.workspace import Workspace

from . import delivery, lesson_files, models, queue
from .lessons import Lessons, current


def install(workspace: Workspace, setup: Setup) -> None:
    try:
        if not workspace.learned_file.exists():
            setup.do(tr("Create LEARNED.md"), lambda: _create(workspace))
        if not workspace.state_dir.exists() or delivery.plan(workspace).is_stale:
            setup.do(tr("Write the Auto-learned section of MEMORY.md"), lambda: delivery.mirror(workspace))
    except Problem as problem:
        setup.notes.append(str(problem))
    if not setup.dry_run:
        queue.horizon(workspace)  # the first call notes when learning began
        if setup.agent.host == "none" and models.choose(workspace) is None:
            setup.notes.append(tr(models.NO_MODEL))


def uninstall(workspace: Workspace, setup: Setup) -> None:
    path = workspace.memory_file

    def remove() -> None:
        LESSONS_BLOCK.write(path, None)
        if not path.is_symlink() and not path.stat().st_size:
            path.unlink()

    try:
        if setup.options.get("last") and LESSONS_BLOCK.span(files.read_exact(path) or "", path):
            setup.do(tr("Remove the Auto-learned section from MEMORY.md"), remove)
    except Problem as problem:
        setup.notes.append(str(problem))


def repair(workspace: Workspace) -> None:
    _create(workspace)
    current(workspace)


def _create(workspace: Workspace) -> None:
    """LEARNED.md, with the lessons that it held if it was deleted."""
    with workspace.lock("lessons"):
        if not workspace.learned_file.exists():
            active = Lessons(workspace).having("active")
            lines = [lesson_files.line(lesson.kind, lesson.text) for lesson in active]
            lesson_files.edit(workspace, "active", drop=(), add=lines)
