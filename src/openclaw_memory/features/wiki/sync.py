"""Whole runs: sync, publish, resolve and restore."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from msgspec.structs import replace

from openclaw_memory.errors import Problem
from openclaw_memory.hookspecs.wiki import PageTaken, Published
from openclaw_memory.language import tr
from openclaw_memory.workspace import Workspace

from .client import Client
from .outcome import TROUBLE, Change, Unavailable
from .page import Page
from .publish import Item, Publisher
from .records import Records, Version
from .site import Ref, Site

Progress = Callable[[str], object]


@contextmanager
def publishing(
    workspace: Workspace, dry_run: bool, prune: bool = False, confirmed: bool = False
) -> Iterator[Publisher]:
    """One run at a time, with a live key, after any write that an earlier run left open."""
    with workspace.lock("wiki"), Client(Site(workspace)) as client:
        client.refresh()
        publisher = Publisher(client, dry_run, prune, confirmed)
        if recovered := publisher.writer.recover(dry_run):
            publisher.changes = recovered
            publisher.known = publisher.records.all()
        publisher.follow_moves()
        yield publisher


def sync(
    workspace: Workspace,
    dry_run: bool = False,
    prune: bool = False,
    progress: Progress = lambda _text: None,
    confirmed: bool = False,
) -> list[Change]:
    """Publish the mapped folders, then pull the mirror."""
    with publishing(workspace, dry_run, prune, confirmed) as publisher:
        changes = publisher.changes
        try:
            publisher.run(publisher.folders(), progress)
            changes += publisher.mirror.pull(publisher.client, dry_run=dry_run, prune=prune, progress=progress)
        except Unavailable as error:
            changes.append(Change("failed", publisher.site.url, str(error)))
        if not dry_run:
            workspace.database.set(
                "wiki:open", [change for change in changes if change.action in (*TROUBLE, "warning")]
            )
        return changes


def publish(workspace: Workspace, path: Path, to: str | None = None, dry_run: bool = False) -> list[Change]:
    with publishing(workspace, dry_run) as publisher:
        item = publisher.file(path, to)
        publisher.run([item])
        return finish(publisher, item.last.ref)


def publish_generated(workspace: Workspace, path: str, title: str, text: str, dry_run: bool) -> Published:
    with publishing(workspace, dry_run) as publisher:
        item = publisher.generated(publisher.site.target(path), title, text)
        ref = item.last.ref
        is_foreign = item.last.base is None and ref in publisher.client.pages
        publisher.changes.clear()
        publisher.run([item])
        changes = finish(publisher, ref)
    if changes and is_foreign and changes[0].action in ("conflict", "refused"):
        raise PageTaken(str(changes[0]), publisher.site.link(ref))
    if changes and changes[0].action in TROUBLE:
        raise Problem(str(changes[0]))
    return Published(
        publisher.site.link(ref), bool(changes), str(changes[0]) if changes else tr("{ref} is up to date", ref=ref)
    )


def resolve(workspace: Workspace, name: str, path: Path, keep_local: bool, dry_run: bool = False) -> list[Change]:
    """End the conflict of the file `path` or, when there is none, of the page `name`."""
    with publishing(workspace, dry_run) as publisher:
        last = next((publisher.known[ref] for ref in publisher.site.readings(name) if ref in publisher.known), None)
        if path.is_file():
            item = publisher.file(path)
        elif last and last.theirs:
            item = Item(last, last.generated)
        else:
            raise Problem(
                tr("`{name}` is neither a file nor a page in conflict; `wiki sync` lists the conflicts.", name=name)
            )
        publisher.resolve(item, keep_local)
        return finish(publisher, item.last.ref)


def versions(workspace: Workspace, name: str) -> list[Version]:
    site = Site(workspace).require()
    records = Records(site)
    refs = site.readings(name) + [ref for ref, record in records.all().items() if record.file == name]
    if saved := next(filter(None, map(records.versions, refs)), None):
        return saved
    raise Problem(
        tr("No earlier version of `{name}` is saved here; look in the page's history on the wiki.", name=name)
    )


def restore(workspace: Workspace, name: str, number: int | None = None, dry_run: bool = False) -> list[Change]:
    """Put a saved version back on the wiki. The next sync takes it as an edit made there."""
    saved = versions(workspace, name)
    if number is not None and number > len(saved):
        raise Problem(tr("There are {number} versions; `wiki restore --list` shows them.", number=len(saved)))
    number = number or len(saved)
    page: Page = saved[number - 1].page
    with publishing(workspace, dry_run) as publisher:
        client = publisher.client
        listed = publisher.client.pages.get(page.ref)
        now = listed and client.read(listed)
        if now and now.content_type != page.content_type:
            raise Problem(
                tr(
                    "{ref} is now {format}; copy the text from `wiki restore --list --json`.",
                    ref=page.ref,
                    format=now.content_type,
                )
            )
        if now:  # a tag may decide who sees the page, so those are left as they are
            page = replace(page, tags=now.tags)
        elif page.dates is None:
            raise Problem(
                tr("Version {number} was saved without its publish dates; copy its text to a new page.", number=number)
            )
        if not now or (now.content, now.fields) != (page.content, page.fields):
            publisher.screen.check(now, page, tr("Version {number}", number=number), page.content)
            how = publisher.writer.write(now, replace(page, id=0), None, dry_run)
            source = tr("from version {number}", number=number)
            publisher.changes.append(Change("update" if now else "create", str(page.ref), f"{source} {how}".strip()))
        return finish(publisher, page.ref)


def finish(publisher: Publisher, ref: Ref) -> list[Change]:
    """After a run on one page: mirror it, and replace what the last sync left open about it."""
    database = publisher.workspace.database
    changes = publisher.changes
    if not publisher.dry_run and not any(change.action in TROUBLE for change in changes):
        unsettled = database.get("wiki:open", list[Change]) or []
        database.set("wiki:open", [change for change in unsettled if change.page != str(ref)])
        with suppress(Problem):  # the write stands, and the next sync mirrors it
            publisher.mirror.pull(publisher.client, [ref])
    return changes
