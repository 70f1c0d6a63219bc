"""Hooks for keeping a copy of memory outside the workspace, and for putting it back."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from . import hookspec

if TYPE_CHECKING:
    from sqlite3 import Connection

    from openclaw_memory.workspace import Workspace


@hookspec
def worth_keeping(workspace: Workspace) -> None:
    """Called when something that cannot be rebuilt has just been stored, since there may be no timer to copy it.

    The backup implements it. Call it yourself after storing such a thing.
    """


@hookspec
def database_started(workspace: Workspace, name: str, connection: Connection) -> bool | None:
    """Called with a new, empty `state.db` or `hooks.db`, as after damage. Return True if you have filled it.

    Use only the connection: the workspace's own are not open yet.
    """


@hookspec
def merge_rows(workspace: Workspace, table: str, rows: list[dict[str, Any]]) -> bool | None:
    """Called for each table as a backup is restored. Return True if it is yours and you have taken the rows in.

    Otherwise each row is added unless its key is taken.
    """


@hookspec
def restored(workspace: Workspace) -> None:
    """Called after memory was put back from a backup. Write again whatever you make from it."""
