"""The `core` commands."""

import getpass

import click

from openclaw_memory.plugins.commandline import examples, json_option, show, with_workspace
from openclaw_memory.workspace import Workspace

from . import approval, chat


@click.group(epilog=examples("core diff", "core approve", "core restore --version 2"))
def core() -> None:
    """Accept, show or undo an edit of CORE.md."""


@core.command()
@json_option
@with_workspace
def approve(workspace: Workspace, as_json: bool) -> None:
    """Deliver CORE.md as it stands from the next turn on."""
    changed = approval.approve(workspace, getpass.getuser())
    facts = approval.approved(workspace)
    count = len(facts.facts())
    private = [each.title or "the text before the first heading" for each in facts.sections if not each.public]
    lines = [f"Approved: {count} facts and {len(facts.items('rules'))} rules." if changed else chat.NOTHING_WAITS]
    if changed and private:
        lines.append(f"For trusted chats only: {', '.join(private)}.")
    lines += [f"Line {n} holds a secret, which is withheld; say where it is kept instead." for n in facts.secret_lines]
    data = {"changed": changed, "facts": count, "private": private, "secret_lines": facts.secret_lines}
    show(as_json, data, "\n".join(lines))


@core.command()
@json_option
@with_workspace
def diff(workspace: Workspace, as_json: bool) -> None:
    """Show how CORE.md differs from the approved one."""
    text = approval.diff(workspace)
    show(as_json, {"pending": bool(text), "diff": text}, text or chat.NOTHING_WAITS)


@core.command()
@click.option("--version", type=int, help="An earlier version, as `core history` numbers them.")
@json_option
@with_workspace
def restore(workspace: Workspace, version: int | None, as_json: bool) -> None:
    """Put the approved CORE.md back, keeping a copy of the edit."""
    message = chat.restored(workspace, version)
    show(as_json, {"message": message, "pending": approval.is_pending(workspace)}, message)


@core.command()
@json_option
@with_workspace
def history(workspace: Workspace, as_json: bool) -> None:
    """List the approved versions."""
    paths = approval.versions(workspace)
    lines = [f"{number}  {path}" for number, path in enumerate(paths, 1)]
    show(as_json, {"versions": paths}, "\n".join(lines) or "No version has been approved yet.")
