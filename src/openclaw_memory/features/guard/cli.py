"""The `guard` commands."""

import getpass

import click

from openclaw_memory.plugins.commandline import Result, examples, prints, with_workspace
from openclaw_memory.workspace import Workspace

from . import knowledge, record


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
    lines = [knowledge.allow(workspace, each, getpass.getuser(), remove=remove) for each in addresses]
    allowed = knowledge.allowed(workspace)
    return Result({"allowed": allowed}, "\n".join(lines or allowed) or "No address has been allowed.")


@guard.command()
@click.option("--last", type=click.IntRange(1), default=20, show_default=True, help="How many to show.")
@prints
@with_workspace
def blocks(workspace: Workspace, last: int) -> Result:
    """List the latest blocks and warnings, newest first."""
    found = record.recent(workspace, last)
    lines = [f"{x['at']}  {'blocked' if x['stopped'] else 'warned'}  {x['tool']}: {x['reason']}" for x in found]
    return Result({"blocks": found}, "\n".join(lines) or "Nothing has been blocked.")
