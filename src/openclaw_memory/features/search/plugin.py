"""Search's hooks."""

import sys
from pathlib import Path

from msgspec import Struct

from openclaw_memory import hookspecs
from openclaw_memory.features import search as search_package
from openclaw_memory.hookspecs import hookimpl
from openclaw_memory.hookspecs.agent import Job, Piece, Tool
from openclaw_memory.hookspecs.health import Finding, Panel
from openclaw_memory.hookspecs.search import Embedder, Hit, Query, Source
from openclaw_memory.language import tr
from openclaw_memory.session import Session
from openclaw_memory.system import files
from openclaw_memory.workspace import Workspace

_EMBEDDING_SECONDS = 120
"""In each run of the job."""


@hookimpl
def sources(workspace: Workspace) -> list[Source]:
    folders = workspace.section("search", search_package.settings.SearchSettings).folders
    notes = [workspace.root, files.inside(workspace.root, ".learnings"), *map(workspace.path, folders)]
    return [
        Source("standards", files.inside(workspace.root, "shared", "standards"), recall=True, members=True),
        *(Source("notes", path, recall=True) for path in notes),
    ]


@hookimpl
def search(workspace: Workspace, query: Query) -> list[Hit]:
    hits = search_package.find.search(workspace, query)
    were_stale = any(workspace.hooks.each(hookspecs.search.refresh_hits, workspace, hits))
    if were_stale:
        return search_package.find.search(workspace, query)
    return hits


@hookimpl
def files_changed(workspace: Workspace, paths: list[Path]) -> None:
    if f"{__package__}.index" in sys.modules:  # or this process has listed nothing yet, and need not load tantivy
        workspace.service(search_package.index.Index).written(paths)


@hookimpl
def text_erased(workspace: Workspace) -> None:
    index = workspace.service(search_package.index.Index)
    index.discard()
    index.update_later()
    search_package.recall.forget_topics(workspace)


@hookimpl
def bootstrap_inject(workspace: Workspace, session: Session, prompt: str, delivered: list[str]) -> list[Piece]:
    if not prompt.strip() or session.kind == "heartbeat":
        return []
    if not workspace.section("search", search_package.settings.SearchSettings).recall:
        return []
    return search_package.recall.recall(workspace, session, prompt, delivered)


@hookimpl
def session_end(workspace: Workspace, session: Session, reason: str | None) -> None:
    if reason == "compaction":  # the host has dropped what was recalled, so it may come again
        search_package.recall.SHOWN.set(workspace.state, None, session.id)


@hookimpl(tryfirst=True)
def embedder(workspace: Workspace) -> Embedder | None:
    embeddings = workspace.section("search", search_package.settings.SearchSettings).embeddings
    if embeddings is None:
        return None
    return search_package.endpoint.embedder(workspace, embeddings)


@hookimpl
def jobs() -> list[Job]:
    return [Job("index", 0, _update)]


def _update(workspace: Workspace) -> str | None:
    vectors = search_package.find.update(workspace, seconds=_EMBEDDING_SECONDS)
    return tr("Computed {vectors:,} embeddings.", vectors=vectors) if vectors else None


@hookimpl
def host_started(workspace: Workspace) -> None:
    workspace.service(search_package.index.Index).update_later()


@hookimpl
def checks(workspace: Workspace) -> list[Finding]:
    return search_package.health.checks(workspace)


@hookimpl
def status(workspace: Workspace) -> Panel:
    return search_package.health.status(workspace)


@hookimpl
def tools() -> list[Tool]:
    return search_package.tools.TOOLS


@hookimpl
def settings() -> dict[str, type[Struct]]:
    return {"search": search_package.settings.SearchSettings}


@hookimpl
def cli() -> dict[str, str]:
    return {name: f"openclaw_memory.features.search.cli:{name}" for name in ("search", "read", "index")}
