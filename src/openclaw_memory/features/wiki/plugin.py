"""The wiki's hooks."""

from typing import TYPE_CHECKING

from openclaw_memory.audience import is_member, is_trusted
from openclaw_memory.errors import Problem
from openclaw_memory.features import wiki
from openclaw_memory.hookspecs import hookimpl
from openclaw_memory.hookspecs.agent import Command, Job, Protected, Tool
from openclaw_memory.hookspecs.health import Finding, Panel
from openclaw_memory.hookspecs.search import Hit, Source
from openclaw_memory.hookspecs.wiki import Published
from openclaw_memory.language import tr, tr_later
from openclaw_memory.session import Session
from openclaw_memory.workspace import Workspace

if TYPE_CHECKING:
    from msgspec import Struct


@hookimpl
def settings() -> "dict[str, type[Struct]]":
    return {"wiki": wiki.settings.WikiSettings}


@hookimpl
def sources(workspace: Workspace) -> list[Source]:
    if not workspace.wiki_dir.exists():
        return [Source("wiki", workspace.wiki_dir, recall=True)]
    return wiki.withheld.sources(workspace)


@hookimpl
def refresh_hits(workspace: Workspace, hits: list[Hit]) -> bool:
    return any(hit.source == "wiki" for hit in hits) and wiki.freshness.refresh(workspace, hits)


@hookimpl
def text_erased(workspace: Workspace) -> None:
    if wiki.settings.settings_of(workspace).url:
        wiki.editing.forget_seen(workspace)


@hookimpl
def protected(workspace: Workspace) -> list[Protected] | None:
    path = workspace.wiki_dir / ".withheld.json"
    reason = tr_later("it lists the pages that the wiki does not show, and `wiki sync` keeps it")
    return [Protected(str(path), "read-only", reason)] if path.exists() else None


@hookimpl
def jobs(workspace: Workspace) -> list[Job]:
    site = wiki.site.Site(workspace)
    every = 0 if wiki.records.journal_file(site).exists() else site.settings.sync_minutes * 60
    return [Job("wiki", every, _sync)] if site.url else []


def _sync(workspace: Workspace) -> str | None:
    changes = wiki.sync.sync(workspace)
    if failed := next((change for change in changes if change.action == "failed"), None):
        raise Problem(f"{failed.page}: {failed.detail}")
    return wiki.outcome.summary(changes) if changes else None


@hookimpl
def publish_page(workspace: Workspace, path: str, title: str, text: str, dry_run: bool) -> Published | None:
    if not wiki.settings.settings_of(workspace).url:
        return None
    return wiki.sync.publish_generated(workspace, path, title, text, dry_run)


@hookimpl
def tools() -> list[Tool]:
    description = (
        "Search the full text of the team's wiki: standards, runbooks, how things are done. "
        "Gives each page's best passage, title and URL."
    )
    return [
        Tool(
            "memory_wiki_search",
            description,
            wiki.params.SearchParams,
            lambda workspace, session, params: _search(workspace, session, params.query, params.limit),
            private=False,
        ),
        Tool(
            "memory_wiki_write",
            "Create a page of the team's wiki, or edit one, and get its URL. To change part of a page, give the exact "
            "passage as `old` and its replacement as `text`. Never write a secret; say where it is kept.",
            wiki.params.WriteParams,
            lambda workspace, session, params: str(wiki.editing.write(workspace, session.id, params)),
        ),
    ]


@hookimpl
def commands() -> list[Command]:
    return [Command("wiki_search", tr("Search the wiki"), _search, access="anyone")]


def _search(workspace: Workspace, session: Session, text: str, limit: int = 5) -> str:
    member = is_member(workspace, session)
    return str(wiki.find.search(workspace, text, is_trusted(workspace, session), limit, member=member))


@hookimpl
def checks(workspace: Workspace, offline: bool) -> list[Finding] | None:
    site = wiki.site.Site(workspace)
    return wiki.health.findings(site, offline) if site.url else None


@hookimpl
def status(workspace: Workspace, detail: bool) -> Panel | None:
    site = wiki.site.Site(workspace)
    return wiki.health.panel(site, detail) if site.url else None


@hookimpl
def cli() -> dict[str, str]:
    return {"wiki": "openclaw_memory.features.wiki.cli:group"}
