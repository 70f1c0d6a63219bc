"""Listing the files that make up a workspace's memory."""

import os
from collections.abc import Iterator
from pathlib import Path

from .hookspecs.search import Source
from .workspace import Workspace


def declared(workspace: Workspace) -> list[Source]:
    """Every plugin's sources, the most specific path first: a file belongs to the first one that holds it."""
    return sorted(workspace.hooks.collect("sources", workspace), key=lambda source: -len(source.path.parts))


def walk(workspace: Workspace) -> Iterator[tuple[Path, Source]]:
    """Each Markdown file once, with its source."""
    seen: set[Path] = set()
    for source in declared(workspace):
        found = [source.path] if source.path.is_file() else []
        for folder, folders, names in os.walk(source.path):
            folders[:] = [name for name in folders if source.recursive and not name.startswith(".")]
            found += [Path(folder, name) for name in names if name.lower().endswith(".md")]
        for path in found:
            if path not in seen:
                seen.add(path)
                yield path, source
