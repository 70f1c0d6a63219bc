"""Hooks for finding things."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct

from . import hookspec

if TYPE_CHECKING:
    from openclaw_memory.workspace import Workspace


class Source(Struct, frozen=True):
    """A Markdown file, or a folder of them, that is part of the memory."""

    name: str
    """For the `source` filter: core, log, conversations, notes, lessons, archive, findings, wiki, standards."""
    path: Path
    public: bool = False
    """Untrusted sessions may see it."""
    recall: bool = False
    """Its passages may be shown to the agent unasked."""
    recursive: bool = True
    shown_as: str | None = None
    """For one file: the path that hits report, when it is not `path`."""
    hidden: bool = False
    """An exception to a wider source: it is not searched at all."""
    members: bool = False
    """Members may see it, though it is not public."""


class Query(Struct, frozen=True):
    """What to look for, and what the one who asks may see. `Memory.search` fills in the second from `audience`."""

    text: str
    trusted: bool
    budget: int = 4000
    """Characters of hit text in all."""
    sources: tuple[str, ...] = ()
    since: str | None = None
    until: str | None = None
    trigger: str | None = None
    hears: tuple[str, ...] = ()
    """Which recorded conversations may be found: `audience.rights(...).hears`."""
    member: bool = False
    """Though not trusted, it also finds what is open to members, and the conversations in `hears`."""


class Hit(Struct, omit_defaults=True):
    """A passage that was found."""

    path: str
    """Relative to the workspace."""
    line: int
    text: str
    source: str
    score: float
    heading: str = ""
    date: str | None = None
    title: str | None = None
    url: str | None = None
    """`title` and `url` come from the file's front matter."""
    speaker: str | None = None
    """Who said it, in a recorded conversation."""


class Embedder(Struct, frozen=True):
    name: str
    """Vectors are kept under this name, so it must change when the model does."""
    embed: Callable[[list[str], float], list[list[float]]]
    """One vector for each text, within so many seconds. A failure raises `Problem`."""


@hookspec
def sources(workspace: Workspace) -> list[Source] | None:
    """Called whenever memory's files are listed, as before a search. Return the files and folders to index.

    A file under several sources belongs to the one with the longest path.
    """


@hookspec
def search(workspace: Workspace, query: Query) -> list[Hit] | None:
    """Called by `Memory.search`. Return the hits that `query` may see, best first. To add files, use `sources`."""


@hookspec
def refresh_hits(workspace: Workspace, hits: list[Hit]) -> bool | None:
    """Called before a search returns these. Update those that are copies, and return True to have it search again.

    It may use the network: recall does not call it.
    """


@hookspec
def found_elsewhere(workspace: Workspace, query: Query, room: int) -> str | None:
    """Called by `memory_find`. Return text for under its hits: where else to look, and `room` characters from there."""


@hookspec
def files_changed(workspace: Workspace, paths: list[Path]) -> None:
    """Called after we wrote or removed these files: the next search must see that, and old text must go."""


@hookspec
def embedder(workspace: Workspace) -> Embedder | None:
    """Called when indexing and searching. Return a model for search by meaning, if you have one for the workspace."""
