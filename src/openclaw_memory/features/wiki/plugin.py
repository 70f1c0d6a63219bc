"""The wiki's hooks."""

from typing import TYPE_CHECKING

from openclaw_memory.hookspecs import hookimpl
from openclaw_memory.hookspecs.agent import Command, Job, Protected, Tool
from openclaw_memory.hookspecs.health import Finding, Panel
from openclaw_memory.hookspecs.search import Source
from openclaw_memory.hookspecs.wiki import Published
from openclaw_memory.session import Session
from openclaw_memory.workspace import Workspace

if TYPE_CHECKING:
    from msgspec import Struct


@hookimpl
def settings() -> "dict[str, type[Struct]]":
    from .settings import WikiSettings

    return {"wiki": WikiSettings}


@hookimpl
def sources(workspace: Workspace) -> list[Source]:
    from .settings import settings_of

    found = [Source("wiki", workspace.wiki_dir, recall=True)]
    if settings_of(workspace).public:
        from .site import Site

        found += [Source("wiki", path, public=True, recall=True) for path in Site(workspace).public_paths()]
    return found


@hookimpl
def protected(workspace: Workspace) -> list[Protected]:
    from .settings import settings_of

    name = settings_of(workspace).token_file
    return [Protected(name, "stays", "It holds the wiki's API key.", holds_keys=True)] if name else []


@hookimpl
def jobs(workspace: Workspace) -> list[Job]:
    from .records import journal_file
    from .site import Site

    site = Site(workspace)
    every = 0 if journal_file(site).exists() else site.settings.sync_minutes * 60
    return [Job("wiki", every, _sync)] if site.url else []


def _sync(workspace: Workspace) -> str | None:
    from openclaw_memory.errors import Problem

    from .outcome import summary
    from .sync import sync

    changes = sync(workspace)
    if failed := next((each for each in changes if each.action == "failed"), None):
        raise Problem(f"{failed.page}: {failed.detail}")
    return summary(changes) if changes else None


@hookimpl
def publish_page(workspace: Workspace, path: str, title: str, text: str, dry_run: bool) -> Published | None:
    from .settings import settings_of

    if not settings_of(workspace).url:
        return None
    from .sync import publish_generated

    return publish_generated(workspace, path, title, text, dry_run)


@hookimpl
def tools() -> list[Tool]:
    from .find import SearchParams

    description = (
        "Search the full text of the team's wiki: standards, runbooks, how things are done. "
        "Gives each page's best passage, title and URL."
    )
    return [
        Tool(
            "memory_wiki_search",
            description,
            SearchParams,
            lambda workspace, session, params: _search(workspace, session, params.query, params.limit),
            private=False,
        )
    ]


@hookimpl
def commands() -> list[Command]:
    return [Command("wiki_search", "Search the wiki", _search, access="anyone")]


def _search(workspace: Workspace, session: Session, text: str, limit: int = 5) -> str:
    from openclaw_memory.audience import is_trusted

    from .find import search

    return str(search(workspace, text, is_trusted(workspace, session), limit))


@hookimpl
def checks(workspace: Workspace, offline: bool) -> list[Finding] | None:
    from .health import findings
    from .site import Site

    site = Site(workspace)
    return findings(site, offline) if site.url else None


@hookimpl
def status(workspace: Workspace, detail: bool) -> Panel | None:
    from .health import panel
    from .site import Site

    site = Site(workspace)
    return panel(site, detail) if site.url else None


@hookimpl
def cli() -> dict[str, str]:
    return {"wiki": "openclaw_memory.features.wiki.cli:group"}
