"""What pre-flight, `status` and `backup list` say of the backup."""

from collections import Counter
from pathlib import Path

from msgspec import Struct

from openclaw_memory.hookspecs.health import Finding, Panel
from openclaw_memory.language import ENGLISH, spoken, tr, tr_count, tr_later
from openclaw_memory.workspace import Workspace

from . import contents, place, settings, tables, taking
from .archive import FILE, Copy

_ROWS = tr_later("lessons' evidence, the inbox and other state")
_PARTS = {
    contents.LOG: tr_later("the log"),
    contents.RECORD: tr_later("conversations"),
    contents.FACTS: tr_later("approved facts and their versions"),
    tables.folder("state.db"): _ROWS,
    tables.folder("hooks.db"): _ROWS,
    contents.STATE: tr_later("other state"),
    "memory/": tr_later("notes and lessons in memory/"),
}
"""What to call the paths that start so. The first that fits is taken."""


class Listed(Struct, frozen=True):
    kind: str
    at: float
    size: int
    holds: list[str]


def finding(workspace: Workspace) -> Finding:
    known = place.about(place.own(workspace))
    if place.lost_at(workspace) is not None:
        fix = tr("If it was removed on purpose, run `openclaw-memory backup drop`.")
        return Finding("backup", "fail", place.lost_message(workspace), fix)
    return Finding("backup", "ok", tr("The backup: {summary}.", summary=_summary(workspace, known)))


def panel(workspace: Workspace) -> Panel:
    folder = place.own(workspace)
    known = place.about(folder)
    lost = place.lost_at(workspace) is not None
    data = {"folder": str(folder), "at": known.at if known else None, "lost": lost}
    return Panel("backup", place.lost_message(workspace) if lost else _summary(workspace, known), data)


def _summary(workspace: Workspace, known: place.About | None) -> str:
    if not settings.of(workspace).enabled:
        return tr("switched off")
    if known is None:
        return tr("none yet; `tick` takes the first")
    time = f"{workspace.local(known.at):%Y-%m-%d %H:%M}"
    return tr("last changed {time}", time=time)


def listed(workspace: Workspace, folder: Path) -> list[Listed]:
    if not (folder / FILE).exists():
        return []
    with taking.opened(workspace, folder) as archive:
        current = archive.copies("current")
        lost = archive.copies("lost")
        rows = [_listed("current", archive.get("at", float) or 0, current)] if current else []
        for at in dict.fromkeys(copy.at for copy in lost):
            rows.append(_listed("lost", at, [copy for copy in lost if copy.at == at]))
        newest = {copy.path: copy for copy in archive.copies("earlier")}
    return rows + [Listed("earlier", copy.at, copy.size, [path]) for path, copy in newest.items()]


def _listed(kind: str, at: float, copies: list[Copy]) -> Listed:
    return Listed(kind, at, sum(copy.size for copy in copies), grouped([copy.path for copy in copies]))


def grouped(paths: list[str]) -> list[str]:
    """Paths in a few words: the log has a file for each day."""
    counts = Counter(map(_part_of, paths))
    described = []
    for part, count in counts.items():
        name = tr(part) if part in _PARTS.values() else part
        if count > 1 and part != _ROWS:
            name = tr_count(
                "{part} ({number} file)", "{part} ({number} files)", count, part=name, number=_with_separators(count)
            )
        described.append(name)
    return described


def _part_of(path: str) -> str:
    return next((part for start, part in _PARTS.items() if path.startswith(start)), path)


def _with_separators(count: int) -> str:
    """1,825 in English, where Russian would read that as a fraction."""
    return f"{count:,}" if spoken.get() == ENGLISH else str(count)
