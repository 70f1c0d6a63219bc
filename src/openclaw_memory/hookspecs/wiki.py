"""Hooks for writing to the knowledge base."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from msgspec import Struct

from openclaw_memory.errors import Problem

from . import hookspec

if TYPE_CHECKING:
    from openclaw_memory.workspace import Workspace


class Published(Struct, frozen=True):
    url: str
    changed: bool
    """False when the wiki already held this text."""
    message: str
    """One line on what was done, or in a dry run what would be."""


class PageTaken(Problem):
    """The path already has a page with other text, which we never published."""

    def __init__(self, message: str, url: str) -> None:
        super().__init__(message)
        self.url = url


class Reader(Struct, frozen=True):
    """Someone who gets a part of the wiki."""

    name: str
    """As a refusal calls them: `the role marketing`."""
    prefixes: tuple[str, ...]
    """As in `wiki.prefixes`; none means the whole wiki."""
    facts: str = ""
    """The private facts that they may know, written as in CORE.md."""
    may_read: Callable[[str], bool] | None = None
    """False for a line with something else that is kept from them."""


@hookspec
def wiki_readers(workspace: Workspace) -> list[Reader] | None:
    """Called before a page is written. Return who else reads the wiki.

    A private fact is not written under the prefixes of one who may not know it.
    """


class PageFilter(Struct, frozen=True):
    """Keeps pages from an agent by what they say."""

    stops: Callable[[str], bool]
    stamp: str
    """When it changes, every page is judged again."""


@hookspec
def wiki_filters(workspace: Workspace) -> list[PageFilter] | None:
    """A page whose text one of these stops is neither mirrored, shown nor edited here."""


@hookspec
def publish_page(workspace: Workspace, path: str, title: str, text: str, dry_run: bool) -> Published | None:
    """Call it with `strict` to publish generated Markdown at a wiki path. Returns None when the workspace has no wiki.

    Raises `Problem` for a secret, a private fact that a reader may not know, an edit on the wiki that cannot be merged
    and a failed write; `PageTaken` for someone else's page. It uses the network, so never call it from a turn's hook.
    """
