"""What every feature's click commands share."""

import functools
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Protocol, TypeVar

import click
import msgspec

from openclaw_memory.hookspecs.hosts import Setup
from openclaw_memory.workspace import Workspace

from .caller import Hooks

T = TypeVar("T")


class App(Protocol):
    """`ctx.obj` of every command."""

    hooks: Hooks
    given: Path | None
    """The folder named with `-w`."""

    def workspace(self) -> Workspace:
        """The workspace that the user means."""

    def open(self, root: Path) -> Workspace: ...


json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
dry_run_option = click.option("--dry-run", is_flag=True, help="Say what would change, and change nothing.")


def with_workspace(function: Callable[..., T], *, strict: bool = True) -> Callable[..., T]:
    """Pass the workspace as the first argument. Broken settings stop the command, unless it is not `strict`."""

    @functools.wraps(function)
    def command(**options: Any) -> T:
        workspace = click.get_current_context().obj.workspace()
        if strict:
            workspace.require_settings()
        return function(workspace, **options)

    return command


def examples(*lines: str) -> str:
    """An `epilog` that lists example commands."""
    return "\b\nExamples:\n" + "\n".join(f"  openclaw-memory {line}" for line in lines)


def show(as_json: bool, data: object, text: str) -> None:
    """Print a result for programs or for people."""
    if as_json:
        click.echo(msgspec.json.encode(data, enc_hook=str))
    elif text:
        click.echo(text)


def show_setup(as_json: bool, setup: Setup) -> None:
    """Print what an install or uninstall did and what comes next."""
    parts = {
        "Would change" if setup.dry_run else "Changed": setup.changes or ["nothing"],
        "Take note": setup.notes,
        "Next": setup.next_steps,
    }
    text = "\n\n".join(f"{title}:\n" + "\n".join(f"  - {x}" for x in lines) for title, lines in parts.items() if lines)
    agent = setup.agent
    data = {"workspace": agent.workspace, "host": agent.host, "agent": agent.id, "dry_run": setup.dry_run}
    data |= {"changes": setup.changes, "notes": setup.notes, "next": setup.next_steps}
    show(as_json, data, f"Workspace: {agent.workspace} (host: {agent.host})\n\n{text}")


@contextmanager
def progress(text: str) -> Iterator[Callable[[str], None]]:
    """A spinner on a terminal, with a function that changes its text; nothing elsewhere."""
    if not sys.stderr.isatty():
        yield lambda _text: None
        return
    from rich.console import Console
    from rich.text import Text

    with Console(stderr=True).status(Text(text)) as status:
        yield lambda new: status.update(Text(new))
