"""An agent's edit of one page."""

from msgspec import Struct

from openclaw_memory.errors import Problem
from openclaw_memory.language import tr
from openclaw_memory.system import files
from openclaw_memory.system.state import Key
from openclaw_memory.text.secrets import redact
from openclaw_memory.workspace import Workspace

from . import sync
from .outcome import TROUBLE, Refused
from .page import Page, Text, parse
from .params import WriteParams
from .publish import Item, Publisher
from .records import Record
from .site import Ref

_LONGEST_SHOWN = 20_000
_SEEN_PREFIX = "wiki:seen:"


class Edited(Struct, frozen=True):
    url: str
    changed: bool
    message: str
    current: str | None = None
    """The page's text, when the writer must see it first."""

    def __str__(self) -> str:
        return self.message if self.current is None else f"{self.message}\n\n{self.current}"


class _Seen(Struct, frozen=True):
    """A page's whole text as a conversation last had it. What others have changed since is theirs to keep."""

    body: str
    identity: str


def write(workspace: Workspace, session_id: str, params: WriteParams, dry_run: bool = False) -> Edited:
    """Create a page, or replace one passage or all of it. To the page's own file, if any, it is an edit on the wiki."""
    with sync.publishing(workspace, dry_run) as publisher:
        ref = _place(publisher, params.page)
        url = publisher.site.link(ref)
        page = publisher.remote(ref)
        if page:
            publisher.mirror.require_allowed(page)
        if page and page.content_type != "markdown":
            raise Refused(
                tr(
                    "{url} is {format}, and Markdown would spoil it; a person must edit it.",
                    url=url,
                    format=page.content_type,
                )
            )
        seen = Key(f"{_SEEN_PREFIX}{url}", _Seen)
        earlier = seen.get(workspace.state, session_id)
        item = _with_passage(ref, page, params) if params.old else _with_text(ref, page, params, earlier)
        publisher.changes.clear()
        publisher.run([item])
        done = next(iter(sync.finish(publisher, ref)), None)
        now = publisher.remote(ref) if done and done.action == "conflict" else None
        if now:
            body = parse(now.content).body
            holds_secret = redact(publisher.client.hidden(body)) != body
            if params.old or len(body) > _LONGEST_SHOWN or holds_secret:
                raise Problem(
                    tr("Nothing was written: {url} has other text. Read it, and name a passage in `old`.", url=url)
                )
            seen.set(workspace.state, _Seen(body, now.identity), session_id)
            message = tr(
                "Nothing was written: {url} has text that this would replace unseen. Name a passage in `old`, "
                "or send the whole page again with all that is still true of its present text.",
                url=url,
            )
            return Edited(url, False, message, current=body)
        if done and done.action in TROUBLE:
            raise Problem(done.detail)
        if not dry_run:
            written = publisher.client.pages.get(ref)
            sent = _Seen(parse(params.text).body, written.identity) if written and not params.old else None
            seen.set(workspace.state, sent, session_id)
    if done is None:
        return Edited(url, False, tr("The page already says that: {url}", url=url))
    if dry_run:
        return Edited(
            url, True, tr("Dry run, nothing was changed. This would {action} {url}", action=done.action_name, url=url)
        )
    return Edited(url, True, tr("Created {url}", url=url) if done.action == "create" else tr("Updated {url}", url=url))


def forget_seen(workspace: Workspace) -> None:
    workspace.state.sql("DELETE FROM value WHERE key GLOB ?", f"{_SEEN_PREFIX}*")


def _place(publisher: Publisher, name: str) -> Ref:
    """The page that a path, a URL or a search hit's file names; else where a new one would go."""
    site = publisher.site
    name = name.strip().strip("<>")
    if not name.strip("/"):
        raise Problem(tr("Name the page by its path or URL, such as runbooks/deploy."))
    if "://" in name and not name.startswith(f"{site.url}/"):
        raise Problem(
            tr(
                "`{name}` is not a page of {url}; give its path, such as runbooks/deploy.",
                name=name[:200],
                url=site.url,
            )
        )
    pages = publisher.client.pages
    meant = [ref for path, ref in publisher.mirror.files().items() if path == site.workspace.path(name)]
    meant += site.readings(name)
    meant += [ref for ref, page in pages.items() if name == f"{site.url}/i/{page.id}"]
    place = next((ref for ref in meant if ref in pages), None)
    if place is None:
        place = site.target(name.removeprefix("wiki/").removesuffix(".md") if name.endswith(".md") else name)
        in_other_locales = [ref for ref in pages if ref.path == place.path and site.is_mirrored(ref)]
        if in_other_locales and name.strip("/") == place.path:  # `wiki get` reads that page for this name
            place = in_other_locales[0]
    if not site.is_mirrored(place):
        prefixes = ", ".join(site.settings.prefixes)
        raise Refused(
            tr(
                "{page} is outside this agent's part of the wiki; write under one of: {prefixes}.",
                page=place,
                prefixes=prefixes,
            )
        )
    return place


def _with_passage(ref: Ref, page: Page | None, params: WriteParams) -> Item:
    if page is None:
        raise Problem(
            tr("The wiki has no page {ref}; find it with a search, or leave `old` out to create it.", ref=ref)
        )
    body = parse(page.content).body
    old = files.normalise(params.old)
    count = body.count(old)
    if count == 0:
        raise Problem(
            tr("{ref} does not hold the text of `old` now; read the page again, and copy the passage exactly.", ref=ref)
        )
    if count > 1:
        raise Problem(
            tr(
                "{ref} holds the text of `old` {number} times; add the words around the one to replace.",
                ref=ref,
                number=count,
            )
        )
    new = body.replace(old, files.normalise(params.text)).strip("\n") + "\n"
    return _item(Record(ref, base=Text(body), fields=page.fields), Text(new), params.title)


def _with_text(ref: Ref, page: Page | None, params: WriteParams, seen: _Seen | None) -> Item:
    last = Record(ref, fields=page.fields if page else {})
    if seen:
        last = Record(ref, base=Text(seen.body), fields=last.fields, identity=seen.identity)
    return _item(last, parse(params.text).text, params.title)


def _item(last: Record, text: Text, title: str) -> Item:
    fields = text.fields | {"title": title.strip()} if title.strip() else text.fields
    return Item(last, Text(text.body, fields), named=True, recorded=False)
