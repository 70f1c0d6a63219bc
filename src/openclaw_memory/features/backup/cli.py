"""The `backup` commands."""

import os
import shutil
import sys
from pathlib import Path

import click

from openclaw_memory.errors import Problem
from openclaw_memory.language import tr, tr_later
from openclaw_memory.plugins.commandline import App, Result, examples, prints, progress, wants_json
from openclaw_memory.workspace import Workspace

from . import place, restoring, status, taking
from .restoring import Step

_HEADINGS = {
    "put back": tr_later("Put back:"),
    "merge": tr_later("Join with what is newer:"),
    "keep": tr_later("Keep the newer one:"),
}
_KINDS = {"current": tr_later("current"), "lost": tr_later("lost"), "earlier": tr_later("earlier")}
_yes_option = click.option("-y", "--yes", is_flag=True, help="Do it without asking.")


@click.group(epilog=examples("backup list", "backup restore", "backup restore --from ~/carried/ada-1f2e3d4c --yes"))
def backup() -> None:
    """The copy of memory that is kept outside the workspace."""


def _workspace(app: App) -> Workspace:
    """Its folder may be gone and its settings broken, which is when a backup is wanted."""
    context = click.get_current_context()
    if app.given is None or app.given.is_dir():
        workspace = app.workspace()
    else:
        workspace = app.open(app.given)
        context.call_on_close(workspace.close)
    context.with_resource(place.speaking(workspace))
    return workspace


def _agreed(yes: bool, lines: list[str], question: str) -> bool:
    """Ask, if a person is there. That prints `lines` and empties the list, so that they are not printed twice."""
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
    copies = status.listed(workspace, folder)
    if copies:
        lines = [tr("In {folder}:", folder=folder)]
    else:
        lines = [tr("This workspace has no backup yet; `tick` takes the first.")]
    for copy in copies:
        lines.append(f"  {tr(_KINDS[copy.kind]):7} {workspace.local(copy.at):%Y-%m-%d %H:%M}  {', '.join(copy.holds)}")
    orphans = []
    for other, known in place.everyones().items():
        if os.path.isdir(known.workspace):
            continue
        orphans.append({"folder": other, "workspace": known.workspace})
        if other != folder:
            lines.append(tr("Of {workspace}, which is gone: {folder}", workspace=known.workspace, folder=other))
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
        _recreate_folder(workspace, has_backup=bool(own.exists() or source))

    orphan = None
    if file:
        moments = restoring.earlier(workspace, os.path.relpath(workspace.path(file), workspace.root))
    elif source:
        moments = restoring.elsewhere(workspace, source.expanduser().resolve())
    else:
        moments = restoring.lost(workspace)
        if not moments and (orphan := restoring.orphan(workspace)):
            source = orphan
            moments = restoring.elsewhere(workspace, orphan.resolve())
    if not moments:
        return Result({"steps": [], "restored": False}, _nothing_to_restore(own))

    steps = restoring.plan(workspace, moments)
    lines = [tr("From {folder}", folder=source or own), *_described(steps)]
    if not _agreed(yes, lines, tr("Restore?")):
        lines.append(tr("Nothing was changed; --yes does this."))
        return Result({"steps": steps, "restored": False}, "\n".join(lines))

    with progress(tr("Restoring")):
        steps = restoring.restore(workspace, moments)
    if file or source:
        taking.take(workspace)
    else:
        restoring.settle(workspace, [step.path for step in steps if step.action == "keep"])
    if orphan and orphan != own and own.exists():  # nothing that is forgotten from now on would reach it
        shutil.rmtree(orphan)
    lines += [tr("Restored."), *restoring.next_steps(workspace)]
    return Result({"steps": steps, "restored": True}, "\n".join(lines))


def _recreate_folder(workspace: Workspace, *, has_backup: bool) -> None:
    if not (has_backup or restoring.orphan(workspace)):
        raise Problem(tr("{root} does not exist and has no backup; check -w, or give --from.", root=workspace.root))
    workspace.root.mkdir(parents=True)


def _nothing_to_restore(own: Path) -> str:
    if own.exists():
        return tr("Nothing is lost; for one file's earlier text, name it.")
    return tr("This workspace has no backup; --from takes another's.")


def _described(steps: list[Step]) -> list[str]:
    lines = []
    for action, heading in _HEADINGS.items():
        if parts := status.grouped([step.path for step in steps if step.action == action]):
            lines += [tr(heading), *(f"  {part}" for part in parts)]
    return lines or [tr("The workspace has all of it already.")]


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
    copies = [copy for copy in status.listed(workspace, folder) if is_gone or copy.kind == "lost"]
    if not copies:
        return Result({"found": [], "dropped": False}, tr("The backup holds nothing that the workspace has lost."))
    lines = [tr("Only the backup holds:"), *(f"  {part}" for copy in copies for part in copy.holds)]
    done = _agreed(yes, lines, tr("Delete these for good?"))
    if done and is_gone:
        shutil.rmtree(folder)
    elif done:
        restoring.settle(workspace, [])
    lines.append(tr("Deleted.") if done else tr("Nothing was deleted; --yes deletes these."))
    return Result({"found": copies, "dropped": done}, "\n".join(lines))
