"""What every feature's click commands share."""

import functools
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Protocol, TypeVar

import click
import msgspec

from openclaw_memory.errors import Problem
from openclaw_memory.hookspecs.hosts import Setup
from openclaw_memory.language import tr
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

    def speak(self, language: str) -> None:
        """Use this language for the rest of the command. `workspace` does so for its own."""

    def open(self, root: Path) -> Workspace:
        """Any other workspace. The caller closes it."""


dry_run_option = click.option("--dry-run", is_flag=True, help="Say what would change, and change nothing.")


class Result(msgspec.Struct):
    """What a command has to say."""

    data: object
    """For programs, with --json."""
    text: str | Callable[[], str]
    """For people; a function where it is slow to make."""
    ok: bool = True
    """False exits 1."""
    error: str | None = None
    """Printed after the result, and exits 1."""
    warnings: list[str] = []
    """For stderr."""


def prints(function: Callable[..., Result | None]) -> Callable[..., None]:
    """Give a command --json, print the `Result` that it returns, and set the exit code."""

    @click.option("--json", "as_json", is_flag=True, help="Print JSON.")
    @functools.wraps(function)
    def command(as_json: bool, **options: Any) -> None:
        result = function(**options)
        if result is None:
            return
        if as_json:
            click.echo(msgspec.json.encode(result.data, enc_hook=str))
        else:
            text = result.text() if callable(result.text) else result.text
            if text:
                click.echo(text)
        for warning in result.warnings:
            click.echo(warning, err=True)
        if result.error:
            raise Problem(result.error)
        if not result.ok:
            raise SystemExit(1)

    return command


def wants_json() -> bool:
    return bool(click.get_current_context().params.get("as_json"))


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


def setup_result(setup: Setup, parts: dict[str, list[str]] | None = None, more: dict[str, Any] | None = None) -> Result:
    """What an install or uninstall did and what comes next. `parts` is another text for it, and `more` further data."""
    if not parts:
        changes_title = tr("Would change") if setup.dry_run else tr("Changed")
        parts = {
            changes_title: setup.changes or [tr("nothing")],
            tr("Take note"): setup.notes,
            tr("Next"): setup.next_steps,
        }
    agent = setup.agent
    paragraphs = [tr("Workspace: {workspace} (host: {host})", workspace=agent.workspace, host=agent.host)]
    for title, lines in parts.items():
        if lines:
            items = [f"  - {line}" for line in lines]
            paragraphs.append("\n".join([f"{title}:", *items]))
    data = {
        "workspace": agent.workspace,
        "host": agent.host,
        "agent": agent.id,
        "dry_run": setup.dry_run,
        "changes": setup.changes,
        "notes": setup.notes,
        "next": setup.next_steps,
        **(more or {}),
    }
    return Result(data, "\n\n".join(paragraphs))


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
