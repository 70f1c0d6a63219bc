"""The `core` commands."""

import getpass

import click
import msgspec

from openclaw_memory.language import tr
from openclaw_memory.plugins.commandline import Result, examples, prints, with_workspace
from openclaw_memory.workspace import Workspace

from . import approval, chat, exposure, settling
from .draft import headings, terminal


@click.group(epilog=examples("core diff", "core approve", "core approve 3", "core restore --version 2"))
def core() -> None:
    """Draft CORE.md; accept, show or undo an edit of it, or a proposal."""


core.add_command(terminal.draft)


@core.command()
@click.argument("numbers", nargs=-1, type=int)
@click.option(
    "--headings", "with_headings", is_flag=True, help="Let every chat see your own headings' public sections."
)
@prints
@with_workspace
def approve(workspace: Workspace, numbers: tuple[int, ...], with_headings: bool) -> Result:
    """Deliver CORE.md as it stands, with the proposals that you were shown; or only the proposals with NUMBERS."""
    by = getpass.getuser()
    before = approval.earlier(workspace)
    opened = headings.waiting(workspace) if with_headings else []
    headings.make_public(workspace, opened)
    edited = not numbers and approval.approve(workspace, by)
    outcome = settling.approve(workspace, settling.TERMINAL, by, list(numbers), beside_an_edit=edited)
    changed = edited or bool(outcome.approved or opened)
    facts = approval.approved(workspace)
    titles = (section.subheading or section.title for section in facts.sections if not section.public)
    private = [title or tr("the text before the first heading") for title in titles]
    exposed = exposure.of(workspace, before, facts)

    lines = []
    if edited:
        lines.append(tr("Approved: {summary}.", summary=facts.summary()))
    lines += chat.settled(workspace, outcome, settling.TERMINAL_COMMAND)
    if opened:
        lines.append(tr("Approved the headings {titles}.", titles=", ".join(opened)))
    if not lines:
        lines.append(tr(chat.NOTHING_WAITS))
    if edited and private:
        lines.append(tr("For trusted chats only: {titles}.", titles=", ".join(private)))
    lines += exposed.lines()
    for number in facts.secret_lines:
        lines.append(
            tr("Line {number} holds a secret, which is withheld; say where it is kept instead.", number=number)
        )
    data = {"changed": changed, "facts": len(facts.facts()), "private": private, "secret_lines": facts.secret_lines}
    return Result(data | msgspec.structs.asdict(exposed), "\n".join(lines))


@core.command()
@prints
@with_workspace
def diff(workspace: Workspace) -> Result:
    """Show how CORE.md differs from the approved one, and the proposals."""
    waiting = settling.show(workspace, settling.TERMINAL)
    cards = [settling.card(workspace, proposal, settling.TERMINAL_COMMAND) for proposal in waiting]
    text = "\n\n".join(filter(None, [*cards, approval.diff(workspace)]))
    listed = [{name: getattr(proposal, name) for name in ("number", "old", "new", "quote")} for proposal in waiting]
    return Result({"pending": bool(text), "diff": text, "proposals": listed}, text or tr(chat.NOTHING_WAITS))


@core.command()
@click.argument("numbers", nargs=-1, type=int)
@click.option("--version", type=int, help="An earlier version, as `core history` numbers them.")
@prints
@with_workspace
def restore(workspace: Workspace, numbers: tuple[int, ...], version: int | None) -> Result:
    """Put the approved CORE.md back, keeping a copy of the edit, and decline the proposals; or only those NUMBERS."""
    if numbers and version is not None:
        raise click.UsageError(tr("Give the numbers of proposals or --version, not both."))
    message = chat.restored(workspace, settling.TERMINAL, list(numbers), version)
    return Result({"message": message, "pending": approval.is_pending(workspace)}, message)


@core.command()
@prints
@with_workspace
def history(workspace: Workspace) -> Result:
    """List the approved versions."""
    paths = approval.versions(workspace)
    lines = [f"{number}  {path}" for number, path in enumerate(paths, 1)]
    return Result({"versions": paths}, "\n".join(lines) or tr("No version has been approved yet."))
