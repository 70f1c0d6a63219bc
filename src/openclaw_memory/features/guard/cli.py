"""The `guard` commands."""

import getpass

import click

from openclaw_memory.language import tr
from openclaw_memory.plugins.commandline import Result, examples, prints, with_workspace
from openclaw_memory.workspace import Workspace

from . import knowledge, proposing, record


@click.group(epilog=examples("guard blocks", "guard allow 192.0.2.7", "guard allow --remove 192.0.2.7"))
def guard() -> None:
    """See what the guard stopped, and allow addresses."""


@guard.command()
@click.argument("addresses", nargs=-1)
@click.option("--remove", is_flag=True, help="Take the permission back.")
@prints
@with_workspace
def allow(workspace: Workspace, addresses: tuple[str, ...], remove: bool) -> Result:
    """Let the agent use ADDRESSES; with none, list the allowed ones. For people, not agents."""
    lines = [knowledge.allow(workspace, address, getpass.getuser(), remove=remove) for address in addresses]
    allowed = knowledge.allowed(workspace)
    return Result({"allowed": allowed}, "\n".join(lines or allowed) or tr("No address has been allowed."))


@guard.command()
@click.option("--last", type=click.IntRange(1), default=20, show_default=True, help="How many to show.")
@prints
@with_workspace
def blocks(workspace: Workspace, last: int) -> Result:
    """List the latest blocks and warnings, newest first."""
    latest = record.recent(workspace, last)
    lines = [record.line(block) for block in latest]
    return Result({"blocks": latest}, "\n".join(lines) or tr("Nothing has been blocked."))


@click.command(epilog=examples('propose "Server 1" 192.0.2.50 --quote "Server 1 moved to 192.0.2.50"'))
@click.argument("key")
@click.argument("value")
@click.option("--quote", required=True, help="The owner's words that ask for this, copied exactly.")
@click.option("--section", default="", help="Where a new fact or rule goes.")
@prints
@with_workspace
def propose(workspace: Workspace, key: str, value: str, quote: str, section: str) -> Result:
    """Propose a VALUE for the fact or rule KEY in CORE.md; an empty one removes it. A person approves."""
    message = proposing.from_a_shell(workspace, proposing.ProposeParams(key, value, quote, section))
    return Result({"message": message}, message)
