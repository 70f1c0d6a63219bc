"""Search's hooks."""

from pathlib import Path

from msgspec import Struct

from openclaw_memory.hookspecs import hookimpl
from openclaw_memory.hookspecs.agent import Job, Piece, Protected, Tool
from openclaw_memory.hookspecs.health import Finding, Panel
from openclaw_memory.hookspecs.search import Embedder, Hit, Query, Source
from openclaw_memory.session import Session
from openclaw_memory.workspace import Workspace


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
def bootstrap_inject(workspace: Workspace, session: Session, prompt: str) -> list[Piece]:
    from .settings import SearchSettings

    if not prompt.strip() or session.kind == "heartbeat" or not workspace.section("search", SearchSettings).recall:
        return []
    if not any(source.recall and source.path.exists() for source in workspace.hooks.collect("sources", workspace)):
        return []
    from .recall import recall

    return recall(workspace, session, prompt)


@hookimpl
def session_end(workspace: Workspace, session: Session, reason: str | None) -> None:
    if reason == "compaction":  # the host has dropped what was recalled, so it may come again
        workspace.state.set("recalled", None, session.id)


@hookimpl(tryfirst=True)
def embedder(workspace: Workspace) -> Embedder | None:
    from .settings import SearchSettings

    if (settings := workspace.section("search", SearchSettings).embeddings) is None:
        return None
    from .endpoint import embedder

    return embedder(workspace, settings)


@hookimpl
def protected(workspace: Workspace) -> list[Protected]:
    from .settings import SearchSettings

    settings = workspace.section("search", SearchSettings).embeddings
    path = settings and settings.token_file
    return [Protected(path, "secret", "it holds the key of the embeddings endpoint")] if path else []


@hookimpl
def jobs() -> list[Job]:
    return [Job("index", 0, _update)]


def _update(workspace: Workspace) -> str | None:
    from .find import update

    vectors = update(workspace, seconds=120)
    return f"Computed {vectors:,} embeddings." if vectors else None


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
    return {name: f"openclaw_memory.features.search.cli:{name}" for name in ("search", "read", "index")}
