"""Hooks for keeping a copy of memory outside the workspace, and for putting it back."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from . import hookspec

if TYPE_CHECKING:
    from sqlite3 import Connection

    from openclaw_memory.workspace import Workspace


@hookspec
def worth_keeping(workspace: Workspace) -> None:
    """Something that cannot be rebuilt has just been stored, and there may be no timer to copy it."""


@hookspec
def database_started(workspace: Workspace, name: str, connection: Connection) -> bool | None:
    """`state.db` or `hooks.db` was damaged or gone, and this is the new one. Return True if you have filled it.

    Use only the connection: the workspace's own are not open yet.
    """


@hookspec
def merge_rows(workspace: Workspace, table: str, rows: list[dict[str, Any]]) -> bool | None:
    """Take a backup's rows into a table of yours, and return True. Otherwise each is added unless its key is taken."""


@hookspec
def restored(workspace: Workspace) -> None:
    """Memory was put back from a backup. Write again whatever you make from it."""
