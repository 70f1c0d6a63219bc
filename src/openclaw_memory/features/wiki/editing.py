"""An agent's edit of one page."""

from msgspec import Struct

from openclaw_memory.errors import Problem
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
            raise Refused(f"{url} is {page.content_type}, and Markdown would spoil it; a person must edit it.")
        seen = Key(f"{_SEEN_PREFIX}{url}", _Seen)
        earlier = seen.get(workspace.state, session_id)
        item = _with_passage(ref, page, params) if params.old else _with_text(ref, page, params, earlier)
        publisher.changes.clear()
        publisher.run([item])
        done = next(iter(sync.finish(publisher, ref)), None)
        if done and done.action == "conflict" and (now := publisher.remote(ref)):
            body = parse(now.content).body
            if params.old or len(body) > _LONGEST_SHOWN or redact(publisher.client.hidden(body)) != body:
                raise Problem(f"Nothing was written: {url} has other text. Read it, and name a passage in `old`.")
            seen.set(workspace.state, _Seen(body, now.identity), session_id)
            message = (
                f"Nothing was written: {url} has text that this would replace unseen. "
                "Name a passage in `old`, or send the whole page again with all that is still true of its present text."
            )
            return Edited(url, False, message, current=body)
        if done and done.action in TROUBLE:
            raise Problem(done.detail)
        if not dry_run:
            written = publisher.client.pages.get(ref)
            sent = _Seen(parse(params.text).body, written.identity) if written and not params.old else None
            seen.set(workspace.state, sent, session_id)
    if done is None:
        return Edited(url, False, f"The page already says that: {url}")
    if dry_run:
        return Edited(url, True, f"Dry run, nothing was changed. This would {done.action} {url}")
    return Edited(url, True, f"Created {url}" if done.action == "create" else f"Updated {url}")


def forget_seen(workspace: Workspace) -> None:
    workspace.state.sql("DELETE FROM value WHERE key GLOB ?", f"{_SEEN_PREFIX}*")


def _place(publisher: Publisher, name: str) -> Ref:
    """The page that a path, a URL or a search hit's file names; else where a new one would go."""
    site = publisher.site
    name = name.strip().strip("<>")
    if not name.strip("/"):
        raise Problem("Name the page by its path or URL, such as runbooks/deploy.")
    if "://" in name and not name.startswith(f"{site.url}/"):
        raise Problem(f"`{name[:200]}` is not a page of {site.url}; give its path, such as runbooks/deploy.")
    pages = publisher.client.pages
    meant = [ref for path, ref in publisher.mirror.files().items() if path == site.workspace.path(name)]
    meant += site.readings(name)
    meant += [ref for ref, page in pages.items() if name == f"{site.url}/i/{page.id}"]
    found = next((ref for ref in meant if ref in pages), None)
    if found is None:
        found = site.target(name.removeprefix("wiki/").removesuffix(".md") if name.endswith(".md") else name)
        in_other_locales = [ref for ref in pages if ref.path == found.path and site.is_mirrored(ref)]
        if in_other_locales and name.strip("/") == found.path:  # `wiki get` reads that page for this name
            found = in_other_locales[0]
    if not site.is_mirrored(found):
        prefixes = ", ".join(site.settings.prefixes)
        raise Refused(f"{found} is outside this agent's part of the wiki; write under one of: {prefixes}.")
    return found


def _with_passage(ref: Ref, page: Page | None, params: WriteParams) -> Item:
    if page is None:
        raise Problem(f"The wiki has no page {ref}; find it with a search, or leave `old` out to create it.")
    body = parse(page.content).body
    old = files.normalise(params.old)
    count = body.count(old)
    if count == 0:
        raise Problem(f"{ref} does not hold the text of `old` now; read the page again, and copy the passage exactly.")
    if count > 1:
        raise Problem(f"{ref} holds the text of `old` {count} times; add the words around the one to replace.")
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
