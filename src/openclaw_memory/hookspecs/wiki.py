"""Hooks for writing to the knowledge base."""

from __future__ import annotations

from typing import TYPE_CHECKING

from msgspec import Struct

from . import hookspec

if TYPE_CHECKING:
    from openclaw_memory.workspace import Workspace


class Published(Struct, frozen=True):
    url: str
    changed: bool
    """False when the wiki already held this text."""
    message: str
    """One line on what was done, or in a dry run what would be."""


@hookspec
def publish_page(workspace: Workspace, path: str, title: str, text: str, dry_run: bool) -> Published | None:
    """Publish generated Markdown at a wiki path; None when the workspace has no wiki. Call it with `strict`.

    Raises `Problem` for a secret or a private fact of this workspace, an edit on the wiki that cannot be merged,
    and a failed write. It uses the network, so never call it from a turn's hook.
    """
