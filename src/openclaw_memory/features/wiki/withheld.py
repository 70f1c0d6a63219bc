"""The mirror's files that search must leave out, or keep from strangers.

The list lies in the mirror itself, so that it holds wherever the files are copied and when the state is lost.
"""

from functools import lru_cache
from pathlib import Path

import msgspec
from msgspec import Struct

from openclaw_memory.errors import FAILURES, describe
from openclaw_memory.hookspecs.search import Source
from openclaw_memory.language import tr
from openclaw_memory.system import files, stored
from openclaw_memory.workspace import Workspace

from .settings import settings_of
from .site import Site

VERSION = 1


class Withheld(Struct, frozen=True, omit_defaults=True):
    """Files are named from the mirror's folder."""

    version: int
    hidden: tuple[str, ...] = ()
    """The site may no longer show their pages to the key."""
    private: tuple[str, ...] = ()
    """Not known to be inside their publish dates."""
    ends: dict[str, float] = {}
    """When each page's end date comes, which may be before the next sync."""
    checked: tuple[str, ...] | None = None
    """The prefixes of `wiki.public` and `wiki.members`, when the dates were read for those pages alone."""

    def hidden_at(self, now: float) -> list[str]:
        return [*self.hidden, *(name for name, end in self.ends.items() if end < now)]


def file(workspace: Workspace) -> Path:
    return workspace.wiki_dir / ".withheld.json"


def read(workspace: Workspace) -> Withheld:
    """A damaged list hides the whole mirror until a sync writes it again."""
    path = file(workspace)
    try:
        text = files.reread_text(path)
        return Withheld(VERSION) if text is None else _parsed(text, path)
    except FAILURES as error:
        workspace.state.fault("wiki withheld", tr("The wiki's mirror is out of search: {error}", error=describe(error)))
        return Withheld(VERSION, hidden=("",))


@lru_cache(maxsize=8)
def _parsed(text: str, path: Path) -> Withheld:
    return stored.decode(text, Withheld, VERSION, path, "`wiki sync`")


def write(workspace: Workspace, withheld: Withheld) -> None:
    if withheld == Withheld(VERSION):
        file(workspace).unlink(missing_ok=True)
    else:
        files.write_text(file(workspace), msgspec.json.format(msgspec.json.encode(withheld)).decode() + "\n")
    workspace.state.fault("wiki withheld", None)


def sources(workspace: Workspace) -> list[Source]:
    folder = workspace.wiki_dir
    withheld = read(workspace)
    if "" in withheld.hidden:
        return [Source("wiki", folder, hidden=True)]
    by_path = {folder: Source("wiki", folder, recall=True)}
    settings = settings_of(workspace)
    public = _opened(workspace, withheld, settings.public)
    for path in public:
        by_path[path] = Source("wiki", path, public=True, recall=True)
    for path in _opened(workspace, withheld, settings.members):
        if not any(map(path.is_relative_to, public)):
            by_path[path] = Source("wiki", path, recall=True, members=True)
    for name in withheld.private:
        by_path[folder / name] = Source("wiki", folder / name, recall=True)
    for name in withheld.hidden_at(workspace.clock()):
        by_path[folder / name] = Source("wiki", folder / name, hidden=True)
    return list(by_path.values())


def _opened(workspace: Workspace, withheld: Withheld, prefixes: tuple[str, ...]) -> list[Path]:
    checked = [text for text in prefixes if withheld.checked is None or text in withheld.checked]
    return Site(workspace).public_paths(checked) if checked else []
