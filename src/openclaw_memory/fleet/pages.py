"""The fleet's pages in the wiki, and its roles as the wiki's readers."""

from collections.abc import Iterable
from pathlib import PurePosixPath

from openclaw_memory import hookspecs
from openclaw_memory.errors import FAILURES, Problem, describe
from openclaw_memory.hookspecs.wiki import PageFilter, PageTaken, Published, Reader
from openclaw_memory.language import tr
from openclaw_memory.system.state import Key
from openclaw_memory.workspace import Workspace

from . import entries, lessons, member, spec
from .blueprint import Blueprint
from .folder import Fleet, digest
from .member import Member, Page
from .screen import names


def standards(blueprint: Blueprint) -> list[Page]:
    pages = []
    for file in blueprint.under("standards"):
        path = PurePosixPath(file)
        text = blueprint.wiki_screen.mask(blueprint.files[file], strict=False)
        title = lessons.title_of(text) if text.startswith("#") else path.stem
        pages.append(Page(str(path.with_suffix("")), title, text))
    return pages


def _sent(page: Page) -> Key[str]:
    """The digest of a page as it was last sent."""
    return Key(f"fleet: page {page.path}", str)


def publish(workspace: Workspace, pages: Iterable[Page], *, dry_run: bool = False) -> list[Published]:
    """Send pages through a workspace's wiki; nothing when it has none."""
    done: list[Published] = []
    for page in pages:
        if answers := _send(workspace, page, dry_run):
            done += answers
            if not dry_run:
                _sent(page).set(workspace.state, digest(page.text))
    return done


def _send(workspace: Workspace, page: Page, dry_run: bool) -> list[Published]:
    try:
        return workspace.hooks.strict(hookspecs.wiki.publish_page, workspace, page.path, page.title, page.text, dry_run)
    except PageTaken as taken:
        if not page.path.startswith("agents/"):
            raise
        return [Published(taken.url, False, tr("{url} was there already, so it is left alone.", url=taken.url))]


def publish_changed(workspace: Workspace) -> str | None:
    """The agent's pages that changed since it last sent them."""
    joined = member.of(workspace)
    pages = joined.pages if joined else ()
    changed = [page for page in pages if _sent(page).get(workspace.state) != digest(page.text)]
    return " ".join(published.message for published in publish(workspace, changed)) or None


def filters(workspace: Workspace, joined: Member) -> list[PageFilter]:
    """People write the wiki too, and may put a server under a prefix that every role mirrors."""
    try:
        screen = Fleet.of(workspace).approved().screen(joined.name)
    except (*FAILURES, KeyError):
        if "wiki.prefixes" not in joined.settings:  # its role sees the servers
            return []
        raise Problem(tr("The fleet cannot say which wiki pages this agent may see; run `fleet apply`.")) from None
    own_address = {name.text for name in names(str(joined.settings.get("wiki.url", "")))}
    screen = screen._replace(hidden=screen.hidden - own_address)
    if not screen.hidden and not screen.logins:
        return []
    stamp = digest(repr((sorted(screen.hidden), sorted(screen.logins))))
    return [PageFilter(screen.would_mask, stamp)]


def readers(workspace: Workspace) -> list[Reader]:
    """Every role, also one with no agent yet: a page outlasts the day it is written."""
    try:
        blueprint = Fleet.of(workspace).approved()
        roles = [_reader(blueprint, role) for role in blueprint.spec.roles]
    except FAILURES as error:
        cause = describe(error).rstrip(".")
        return [Reader(tr("the fleet's roles, which cannot be read ({cause})", cause=cause), ())]
    return roles or [Reader(tr("the fleet's roles, which are not approved on this machine"), ())]


def _reader(blueprint: Blueprint, role: str) -> Reader:
    agents = blueprint.spec.agents_in(role)
    own = [f"vendor/roles/{role}.md", f"roles/{role}.md"]
    screen = blueprint.role_screen(role)
    if len(agents) == 1:
        own.append(f"personal/{agents[0]}.md")
        screen = blueprint.screen(agents[0])
    known = [*blueprint.shared_with(role), *blueprint.entries_in(own)]
    for kind in spec.GUARDED:
        if blueprint.spec.sees(role, kind):  # so it may know of the servers in others' own blocks too
            known += [entry for entry in blueprint.unshared if entry.kind == kind]
    sections = entries.sections(known, blueprint.spec.language)
    facts = "\n\n".join(f"## {title or 'CORE.md'}\n{body}" for title, body in sections.items() if body)
    prefixes = blueprint.wiki_prefixes(role) or _set_for_all(blueprint)
    return Reader(
        tr("the role {role}", role=role),
        prefixes,
        screen.mask(facts, strict=False),
        lambda line: not screen.would_mask(line),
    )


def _set_for_all(blueprint: Blueprint) -> tuple[str, ...]:
    settings = blueprint.spec.settings.get("wiki")
    return tuple(settings.get("prefixes") or ()) if isinstance(settings, dict) else ()
