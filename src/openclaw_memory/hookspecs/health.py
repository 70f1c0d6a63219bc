"""Hooks for proving that memory works, and for saying so when it does not."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Literal

from msgspec import Struct

from . import hookspec

if TYPE_CHECKING:
    from ..workspace import Workspace


class Finding(Struct, frozen=True):
    """The outcome of one pre-flight check."""

    name: str
    """Stable across runs, so that a fault alerts once."""
    level: Literal["ok", "warn", "fail"]
    message: str
    fix: str = ""
    repair: Callable[[], object] | None = None
    """A safe fix for `preflight --fix`."""


class Table(Struct, frozen=True):
    title: str
    columns: list[str]
    rows: list[list[str]]


class Panel(Struct, frozen=True):
    """One feature's part of `status` and the report."""

    name: str
    summary: str
    """One line for people."""
    data: dict[str, Any]
    """Plain values for `status --json`."""
    tables: list[Table] = []
    """Detail for the report; fill it only when asked for `detail`."""


@hookspec
def checks(workspace: Workspace, offline: bool) -> list[Finding] | None:
    """Pre-flight findings. With `offline`, contact nothing and start no slow program."""


@hookspec
def status(workspace: Workspace, detail: bool) -> Panel | None:
    """How this feature stands, from local state alone."""


@hookspec
def notify(workspace: Workspace, text: str) -> bool | None:
    """Send a message to the owner's chat. Return True if it was sent."""
