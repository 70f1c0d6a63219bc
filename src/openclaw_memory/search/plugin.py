"""Search's hooks."""

from pathlib import Path

from msgspec import Struct

from ..hookspecs import hookimpl
from ..hookspecs.agent import Job, Tool
from ..hookspecs.health import Finding, Panel
from ..hookspecs.search import Hit, Query, Source
from ..workspace import Workspace


@hookimpl
def sources(workspace: Workspace) -> list[Source]:
    from .settings import SearchSettings

    folders = workspace.section("search", SearchSettings).folders
    return [
        Source("standards", workspace.root / "shared" / "standards", recall=True),
        *(Source("notes", path) for path in (workspace.root, *map(workspace.path, folders))),
    ]


@hookimpl
def search(workspace: Workspace, query: Query) -> list[Hit]:
    from .find import search

    return search(workspace, query)


@hookimpl
def files_changed(workspace: Workspace, paths: list[Path]) -> None:
    from .index import Index

    index = workspace.service(Index)
    index.changed()
    if any(path.is_relative_to(workspace.log_dir) for path in paths):  # only a redaction rewrites the log
        index.discard()


@hookimpl
def jobs() -> list[Job]:
    return [Job("index", 0, _update)]


def _update(workspace: Workspace) -> str | None:
    from .index import Index

    workspace.service(Index).use(lambda _view: None)
    return None


@hookimpl
def host_started(workspace: Workspace) -> None:
    from .index import Index

    workspace.service(Index).update_later()


@hookimpl
def checks(workspace: Workspace) -> list[Finding]:
    from .index import Index
    from .settings import SearchSettings

    count, _, problems = workspace.service(Index).standing()
    folders = workspace.section("search", SearchSettings).folders
    problems += [
        f"`search.folders` names {name}, which is gone." for name in folders if not workspace.path(name).exists()
    ]
    if not problems:
        return [Finding("search", "ok", f"Files to search: {count:,}.")]
    more = f" ({len(problems) - 1} more like it.)" if len(problems) > 1 else ""
    return [Finding("search", "warn", problems[0] + more, "Correct it, then run `openclaw-memory index`.")]


@hookimpl
def status(workspace: Workspace) -> Panel:
    from .index import Index

    count, waiting, problems = workspace.service(Index).standing()
    summary = f"{count:,} files" + f"; {waiting:,} to index at the next search" * bool(waiting)
    summary += f"; {len(problems)} with problems" * bool(problems)
    return Panel("search", summary, {"files": count, "waiting": waiting, "problems": problems})


@hookimpl
def tools() -> list[Tool]:
    from .tools import TOOLS

    return TOOLS


@hookimpl
def settings() -> dict[str, type[Struct]]:
    from .settings import SearchSettings

    return {"search": SearchSettings}


@hookimpl
def cli() -> dict[str, str]:
    return {name: f"openclaw_memory.search.cli:{name}" for name in ("search", "read", "index")}
