"""`core draft`, and going through a draft with a person at a terminal."""

import getpass
import sys

import click

from openclaw_memory.core import approval, settling
from openclaw_memory.core.model import MAX_BYTES, PUBLIC
from openclaw_memory.language import tr, tr_later
from openclaw_memory.plugins.commandline import Result, examples, prints, progress, wants_json, with_workspace
from openclaw_memory.system import files
from openclaw_memory.workspace import Workspace

from . import entries, review

HOW_TO_APPROVE = tr_later("Check {path}, delete the lines that are wrong, then run `openclaw-memory core approve`.")


@click.command(epilog=examples("core draft"))
@prints
@with_workspace
def draft(workspace: Workspace) -> Result:
    """Draft CORE.md from the workspace's files, or propose additions to an approved one."""
    is_first = approval.approved_text(workspace) is None
    with progress(tr("Asking the model to read your files")):
        made = review.redraft(workspace) if is_first else review.additions(workspace)
    proposals = [] if is_first else review.propose(workspace, made.entries, settling.TERMINAL)
    if proposals:
        text = review.listed(proposals, settling.TERMINAL_COMMAND).replace("````\n", "")
    elif not (is_first and made.entries):
        text = tr("Your files hold nothing to add to CORE.md.")
    elif is_interactive() and go_through(workspace):
        text = tr("Approved. The facts arrive with the next turn.")
    else:
        drafted = tr("Drafted {summary}.", summary=review.summary(made.entries))
        text = f"{drafted} {tr(HOW_TO_APPROVE, path=workspace.core_file)}"
    data = {
        "entries": [entry._asdict() for entry in made.entries],
        "proposals": [proposal.number for proposal in proposals],
        "no_model": made.no_model or None,
    }
    return Result(data, text, warnings=[review.without_a_model(made)] if made.no_model else [])


def is_interactive() -> bool:
    return sys.stdin.isatty() and sys.stdout.isatty() and not wants_json()


def go_through(workspace: Workspace) -> bool:
    """Show the waiting draft and ask. Return whether it, or a part of it, was approved."""
    shown = files.read_text(workspace.core_file, MAX_BYTES) or ""
    drafted = entries.sourced(shown)
    section = ""
    for entry in drafted.values():
        if entry.section != section:
            section = entry.section
            title = entries.in_language(entries.SECTIONS[section], workspace.settings.language)
            who = review.who_sees(section in PUBLIC)
            click.echo(f"\n{click.style(title, bold=True)} ({who})")
        click.echo(f"  {entry.text}  {click.style(entry.source, dim=True)}")
    question = tr("Approve [a]ll, go through them [o]ne by one, or decide [l]ater?")
    choices = click.Choice(["a", "o", "l"], case_sensitive=False)
    answer = click.prompt(f"\n{question}", default="l", type=choices, show_choices=False)
    if answer == "l":
        return False
    declined = []
    if answer == "o":
        declined = [line for line, entry in drafted.items() if not click.confirm(entry.text, default=True)]
    review.approve_without(workspace, shown, declined, getpass.getuser())
    return True
