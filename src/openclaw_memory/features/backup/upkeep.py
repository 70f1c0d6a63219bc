"""What pre-flight, `status` and `backup list` say of the backup."""

from collections import Counter
from pathlib import Path

from msgspec import Struct

from openclaw_memory.hookspecs.health import Finding, Panel
from openclaw_memory.workspace import Workspace

from . import contents, place, settings, tables, taking
from .archive import FILE, Copy

_PARTS = {
    contents.LOG: "the log",
    contents.RECORD: "conversations",
    contents.FACTS: "approved facts and their versions",
    tables.folder("state.db"): "lessons' evidence, the inbox and other state",
    tables.folder("hooks.db"): "lessons' evidence, the inbox and other state",
    contents.STATE: "other state",
    "memory/": "notes and lessons in memory/",
}


class Listed(Struct, frozen=True):
    kind: str
    at: float
    size: int
    holds: list[str]


def finding(workspace: Workspace) -> Finding:
    known = place.about(place.own(workspace))
    if place.lost_at(workspace) is not None:
        return Finding("backup", "fail", place.LOST, "If it was removed on purpose, run `openclaw-memory backup drop`.")
    return Finding("backup", "ok", f"The backup: {_summary(workspace, known)}.")


def panel(workspace: Workspace) -> Panel:
    folder = place.own(workspace)
    known = place.about(folder)
    lost = place.lost_at(workspace) is not None
    data = {"folder": str(folder), "at": known.at if known else None, "lost": lost}
    return Panel("backup", place.LOST if lost else _summary(workspace, known), data)


def _summary(workspace: Workspace, known: place.About | None) -> str:
    if not settings.of(workspace).enabled:
        return "switched off"
    return f"last changed {workspace.local(known.at):%Y-%m-%d %H:%M}" if known else "none yet; `tick` takes the first"


def listed(workspace: Workspace, folder: Path) -> list[Listed]:
    if not (folder / FILE).exists():
        return []
    with taking.opened(workspace, folder) as archive:
        current = archive.copies("current")
        lost = archive.copies("lost")
        found = [_listed("current", archive.get("at", float) or 0, current)] if current else []
        for at in dict.fromkeys(copy.at for copy in lost):
            found.append(_listed("lost", at, [copy for copy in lost if copy.at == at]))
        newest = {copy.path: copy for copy in archive.copies("earlier")}
    return found + [Listed("earlier", copy.at, copy.size, [path]) for path, copy in newest.items()]


def _listed(kind: str, at: float, copies: list[Copy]) -> Listed:
    return Listed(kind, at, sum(copy.size for copy in copies), grouped([copy.path for copy in copies]))


def grouped(paths: list[str]) -> list[str]:
    """Paths in a few words: the log has a file for each day."""
    counts = Counter(next((part for start, part in _PARTS.items() if path.startswith(start)), path) for path in paths)
    uncounted = _PARTS[tables.folder("state.db")]
    return [f"{part} ({count:,} files)" if count > 1 and part != uncounted else part for part, count in counts.items()]
