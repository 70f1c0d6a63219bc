"""The `backup` commands."""

import os
import shutil
import sys
from pathlib import Path

import click

from openclaw_memory.errors import Problem
from openclaw_memory.plugins.commandline import App, Result, examples, prints, progress, wants_json
from openclaw_memory.workspace import Workspace

from . import place, restoring, taking, upkeep
from .restoring import Step

_HEADINGS = {"put back": "Put back", "merge": "Join with what is newer", "keep": "Keep the newer one"}
_yes_option = click.option("-y", "--yes", is_flag=True, help="Do it without asking.")


@click.group(epilog=examples("backup list", "backup restore", "backup restore --from ~/carried/ada-1f2e3d4c --yes"))
def backup() -> None:
    """The copy of memory that is kept outside the workspace."""


def _workspace(app: App) -> Workspace:
    """Its folder may be gone and its settings broken, which is when a backup is wanted."""
    if app.given is None or app.given.is_dir():
        return app.workspace()
    workspace = app.open(app.given)
    click.get_current_context().call_on_close(workspace.close)
    return workspace


def _agreed(yes: bool, lines: list[str], question: str) -> bool:
    """Asking shows the lines, and so uses them up."""
    if yes or not sys.stdin.isatty() or wants_json():
        return yes
    click.echo("\n".join(lines))
    lines.clear()
    return click.confirm(question)


@backup.command("list")
@prints
@click.pass_obj
def list_copies(app: App) -> Result:
    """Show what the backup holds, and where it is."""
    workspace = _workspace(app)
    folder = place.own(workspace)
    if workspace.root.is_dir() and folder.exists():
        taking.take(workspace)
    copies = upkeep.listed(workspace, folder)
    lines = [f"In {folder}:" if copies else "This workspace has no backup yet; `tick` takes the first."]
    for copy in copies:
        lines.append(f"  {copy.kind:8}{workspace.local(copy.at):%Y-%m-%d %H:%M}  {', '.join(copy.holds)}")
    gone = {other: known for other, known in place.everyones().items() if not os.path.isdir(known.workspace)}
    lines += [f"Of {known.workspace}, which is gone: {other}" for other, known in gone.items() if other != folder]
    orphans = [{"folder": other, "workspace": known.workspace} for other, known in gone.items()]
    return Result({"folder": folder, "backups": copies, "of_removed_workspaces": orphans}, "\n".join(lines))


@backup.command()
@click.argument("file", required=False)
@click.option("--from", "source", type=click.Path(path_type=Path), help="Another workspace's backup folder.")
@_yes_option
@prints
@click.pass_obj
def restore(app: App, file: str | None, source: Path | None, yes: bool) -> Result:
    """Show, then put back, what the workspace has lost; or what the last edit took from one FILE. For people."""
    workspace = _workspace(app)
    own = place.own(workspace)
    if not workspace.root.is_dir():
        if not (own.exists() or source or restoring.orphan(workspace)):
            raise Problem(f"{workspace.root} does not exist and has no backup; check -w, or give --from.")
        workspace.root.mkdir(parents=True)
    orphan = None
    if file:
        moments = restoring.earlier(workspace, os.path.relpath(workspace.path(file), workspace.root))
    else:
        moments = [] if source else restoring.lost(workspace)
        orphan = None if source or moments else restoring.orphan(workspace)
        source = source or orphan
        moments = restoring.elsewhere(workspace, source.expanduser().resolve()) if source else moments
    steps = restoring.plan(workspace, moments)
    if not moments:
        message = (
            "Nothing is lost; for one file's earlier text, name it."
            if own.exists()
            else "This workspace has no backup; --from takes another's."
        )
        return Result({"steps": [], "restored": False}, message)
    lines = [f"From {source or own}", *_described(steps)]
    if done := _agreed(yes, lines, "Restore?"):
        with progress("Restoring"):
            steps = restoring.restore(workspace, moments)
        if file or source:
            taking.take(workspace)
        else:
            restoring.settle(workspace, [step.path for step in steps if step.action == "keep"])
        if orphan and orphan != own and own.exists():  # nothing that is forgotten from now on would reach it
            shutil.rmtree(orphan)
        lines += ["Restored.", *restoring.next_steps(workspace)]
    else:
        lines.append("Nothing was changed; --yes does this.")
    return Result({"steps": steps, "restored": done}, "\n".join(lines))


def _described(steps: list[Step]) -> list[str]:
    lines = []
    for action, heading in _HEADINGS.items():
        if parts := upkeep.grouped([step.path for step in steps if step.action == action]):
            lines += [f"{heading}:", *(f"  {part}" for part in parts)]
    return lines or ["The workspace has all of it already."]


@backup.command()
@_yes_option
@prints
@click.pass_obj
def drop(app: App, yes: bool) -> Result:
    """Delete for good what only the backup holds, when it was removed on purpose. For people."""
    workspace = _workspace(app)
    folder = place.own(workspace)
    is_gone = not workspace.root.is_dir()
    if not is_gone:
        restoring.lost(workspace)
    copies = [copy for copy in upkeep.listed(workspace, folder) if is_gone or copy.kind == "lost"]
    if not copies:
        return Result({"found": [], "dropped": False}, "The backup holds nothing that the workspace has lost.")
    lines = ["Only the backup holds:", *(f"  {part}" for copy in copies for part in copy.holds)]
    done = _agreed(yes, lines, "Delete these for good?")
    if done and is_gone:
        shutil.rmtree(folder)
    elif done:
        restoring.settle(workspace, [])
    lines.append("Deleted." if done else "Nothing was deleted; --yes deletes these.")
    return Result({"found": copies, "dropped": done}, "\n".join(lines))
