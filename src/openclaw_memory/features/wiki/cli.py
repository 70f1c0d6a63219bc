"""The `wiki` commands."""

import os
import sys
from pathlib import Path

import click

from openclaw_memory.errors import Problem
from openclaw_memory.features import wiki
from openclaw_memory.language import tr, tr_later
from openclaw_memory.plugins.commandline import (
    Result,
    dry_run_option,
    examples,
    prints,
    progress,
    wants_json,
    with_workspace,
)
from openclaw_memory.text.markdown import one_line
from openclaw_memory.text.secrets import redact
from openclaw_memory.workspace import Workspace

from . import find
from .outcome import TROUBLE, Change, summary

_LISTED = 20
_SHELL = "shell"
"""The conversation that all commands count as."""
_yes_option = click.option("--yes", is_flag=True, help="With --prune: even pages with comments, history or scripts.")
_EXCERPT = 60
_WHY_SAVED = {
    "replaced": tr_later("replaced"),
    "deleted": tr_later("deleted"),
    "local side of a conflict": tr_later("local side of a conflict"),
}


@click.group(
    "wiki",
    epilog=examples(
        "wiki sync --dry-run",
        'wiki search "how do we rotate backups"',
        "wiki get https://wiki.example.com/en/standards/backup",
        'wiki write runbooks/deploy --old "port 5432" --text "port 6432"',
        "wiki publish notes/deploy.md --to runbooks/deploy",
    ),
)
def group() -> None:
    """Mirror, search and publish to Wiki.js."""


def _report(changes: list[Change], dry_run: bool) -> Result:
    """The first trouble is the command's error. Many mirrored pages are only counted."""
    troubles = [change for change in changes if change.action in TROUBLE]
    brief = not dry_run and len(changes) > _LISTED
    shown = [change for change in changes if change not in troubles[:1]]
    if brief:
        shown = [change for change in shown if change.action not in ("mirror", "unmirror")]
    last = summary(changes)
    if dry_run:
        last = tr("Dry run, nothing was changed. {summary}", summary=last)
    return Result(
        {"dry_run": dry_run, "changes": changes},
        "\n".join([*map(str, shown), last]),
        error=str(troubles[0]) if troubles else None,
    )


def _file(workspace: Workspace, name: str) -> Path:
    """A file named from the current folder or, if it is not there, from the workspace."""
    path = Path(os.path.abspath(os.path.expanduser(name)))
    if not path.is_file():
        return workspace.path(name)
    if path.is_relative_to(workspace.root):
        return path
    return path.parent.resolve() / path.name


@group.command()
@click.option("--prune", is_flag=True, help="Also remove the wiki pages whose files were deleted. For people only.")
@_yes_option
@dry_run_option
@prints
@with_workspace
def sync(workspace: Workspace, prune: bool, yes: bool, dry_run: bool) -> Result:
    """Publish the folders of `wiki.publish`, then update the mirror."""
    with progress(tr("Listing the wiki")) as say:
        changes = wiki.sync.sync(workspace, dry_run, prune, say, yes)
    return _report(changes, dry_run)


@group.command()
@click.argument("file", required=False)
@click.option(
    "--to", metavar="PATH", help="The wiki path, if not the one that `wiki.publish` or the file's name gives."
)
@click.option("--prune", is_flag=True, help="With no FILE: as for `wiki sync`.")
@_yes_option
@dry_run_option
@prints
@with_workspace
def publish(workspace: Workspace, file: str | None, to: str | None, prune: bool, yes: bool, dry_run: bool) -> Result:
    """Send one Markdown FILE to the wiki. With no FILE, the same as `wiki sync`."""
    if (prune and file) or (to and not file):
        raise click.UsageError(tr("--to needs a FILE, and --prune takes none."))
    with progress(tr("Publishing")) as say:
        if file:
            changes = wiki.sync.publish(workspace, _file(workspace, file), to, dry_run)
        else:
            changes = wiki.sync.sync(workspace, dry_run, prune, say, yes)
    return _report(changes, dry_run)


@group.command()
@click.argument("page")
@click.option("--text", required=True, help="Markdown: the whole page, or what replaces --old. `-` reads stdin.")
@click.option("--old", default="", metavar="PASSAGE", help="Replace only this passage, which must occur once.")
@click.option("--title", default="", help="A new title; by default a new page takes its first heading.")
@dry_run_option
@prints
@with_workspace
def write(workspace: Workspace, page: str, text: str, old: str, title: str, dry_run: bool) -> Result:
    """Create or edit a PAGE, and print its URL."""
    if text == "-":
        text = _piped()
    edited = wiki.editing.write(workspace, _SHELL, wiki.params.WriteParams(page, text, old, title), dry_run)
    if edited.current is not None:
        return Result(edited, edited.current, error=edited.message)
    return Result(edited, edited.message)


def _piped() -> str:
    try:
        return sys.stdin.buffer.read().decode("utf-8-sig")
    except UnicodeDecodeError:
        raise Problem(tr("The text is not UTF-8; convert it and try again.")) from None


@group.command()
@click.argument("file")
@click.option("--keep", type=click.Choice(["local", "wiki"]), required=True)
@dry_run_option
@prints
@with_workspace
def resolve(workspace: Workspace, file: str, keep: str, dry_run: bool) -> Result:
    """End the conflict of a FILE or a page. The other side is saved for `wiki restore`."""
    return _report(wiki.sync.resolve(workspace, file, _file(workspace, file), keep == "local", dry_run), dry_run)


@group.command()
@click.argument("page")
@click.option("--list", "listing", is_flag=True, help="Show the saved versions; with --json, their text too.")
@click.option("--version", type=click.IntRange(1), help="Which one; by default the newest.")
@dry_run_option
@prints
@with_workspace
def restore(workspace: Workspace, page: str, listing: bool, version: int | None, dry_run: bool) -> Result:
    """Put back a version of PAGE that we replaced or deleted."""
    if not listing:
        return _report(wiki.sync.restore(workspace, page, version, dry_run), dry_run)
    saved = wiki.sync.versions(workspace, page)
    lines = []
    for number, kept in enumerate(saved, 1):
        excerpt = one_line(redact(kept.page.content))[:_EXCERPT]
        lines.append(f"{number}. {workspace.local(kept.at):%Y-%m-%d %H:%M} {tr(_WHY_SAVED[kept.why])}: {excerpt}")
    return Result({"versions": saved}, "\n".join(lines))


@group.command()
@click.argument("query", nargs=-1, required=True)
@click.option("--limit", type=click.IntRange(1, 50), default=5, show_default=True, help="How many pages.")
@prints
@with_workspace
def search(workspace: Workspace, query: tuple[str, ...], limit: int) -> Result:
    """Search the wiki's full text."""
    found = find.search(workspace, " ".join(query), trusted=True, limit=limit)
    return Result(found, str(found))


@group.command()
@click.argument("page")
@prints
@with_workspace
def get(workspace: Workspace, page: str) -> Result:
    """Print a PAGE, named by its path, with or without the locale, or by its URL."""
    got = find.get(workspace, page)
    return Result(got, got.text.rstrip("\n"), warnings=[got.note] if got.note and not wants_json() else [])
