"""The `core` commands."""

import getpass

import click
import msgspec

from openclaw_memory.plugins.commandline import Result, examples, prints, with_workspace
from openclaw_memory.workspace import Workspace

from . import approval, chat, exposure


@click.group(epilog=examples("core diff", "core approve", "core restore --version 2"))
def core() -> None:
    """Accept, show or undo an edit of CORE.md."""


@core.command()
@prints
@with_workspace
def approve(workspace: Workspace) -> Result:
    """Deliver CORE.md as it stands from the next turn on."""
    before = approval.earlier(workspace)
    changed = approval.approve(workspace, getpass.getuser())
    facts = approval.approved(workspace)
    count = len(facts.facts())
    titles = (section.subheading or section.title for section in facts.sections if not section.public)
    private = [title or "the text before the first heading" for title in titles]
    exposed = exposure.of(workspace, before, facts)
    lines = [f"Approved: {count} facts and {len(facts.items('rules'))} rules." if changed else chat.NOTHING_WAITS]
    if changed and private:
        lines.append(f"For trusted chats only: {', '.join(private)}.")
    lines += exposed.lines()
    lines += [f"Line {n} holds a secret, which is withheld; say where it is kept instead." for n in facts.secret_lines]
    data = {"changed": changed, "facts": count, "private": private, "secret_lines": facts.secret_lines}
    return Result(data | msgspec.structs.asdict(exposed), "\n".join(lines))


@core.command()
@prints
@with_workspace
def diff(workspace: Workspace) -> Result:
    """Show how CORE.md differs from the approved one."""
    text = approval.diff(workspace)
    return Result({"pending": bool(text), "diff": text}, text or chat.NOTHING_WAITS)


@core.command()
@click.option("--version", type=int, help="An earlier version, as `core history` numbers them.")
@prints
@with_workspace
def restore(workspace: Workspace, version: int | None) -> Result:
    """Put the approved CORE.md back, keeping a copy of the edit."""
    message = chat.restored(workspace, version)
    return Result({"message": message, "pending": approval.is_pending(workspace)}, message)


@core.command()
@prints
@with_workspace
def history(workspace: Workspace) -> Result:
    """List the approved versions."""
    paths = approval.versions(workspace)
    lines = [f"{number}  {path}" for number, path in enumerate(paths, 1)]
    return Result({"versions": paths}, "\n".join(lines) or "No version has been approved yet.")
