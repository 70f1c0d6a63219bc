"""Who can read a page, or will once it is written."""

from functools import cached_property

from openclaw_memory import hookspecs
from openclaw_memory.hookspecs.wiki import Reader
from openclaw_memory.language import tr, tr_later

from .client import Client
from .page import Page
from .views import View

_GUEST = tr_later("the wiki's Guest")
_GUEST_BY_TAG = tr_later(
    "the wiki's Guest, as a change of tags may open the page (set the tags first, without the fact)"
)
_UNAUTHORISED = 401
_TO_LOGIN = 302


class Readers:
    def __init__(self, client: Client) -> None:
        self._client = client
        self._site = client.site

    def here(self, page: Page) -> list[Reader]:
        """Those who get the page from an agent's mirror."""
        if self._site.is_public(page.ref):
            return [Reader(tr("any chat, by `wiki.public`"), ())]
        if self._site.is_open(page.ref):
            return [Reader(tr("members, by `wiki.members`"), ())]
        return [reader for reader in self._declared if self._site.covers(reader.prefixes, page.ref)]

    def guest(self, old: Page | None, new: Page) -> Reader | None:
        """The visitor who has not logged in, unless the site is known to refuse them this page."""
        if not _turns_away(self._client.view(new, as_guest=True), new):  # a free path that they may read gives 404
            return Reader(tr(_GUEST), ())
        listed = self._client.listed_to_guest()
        if listed is None:
            return None
        if set(new.tags) != set(old.tags if old else ()):
            return Reader(tr(_GUEST_BY_TAG), ())
        if old is None:
            return None
        # The site also turns them away from a draft and from a page outside its dates, but only for now.
        dated = old if old.dates is not None else self._client.view(old, "e/").with_hidden_fields(old)
        is_waiting = not (dated or old).is_shown(self._site.workspace.clock())
        if is_waiting and old.tags:
            return Reader(tr(_GUEST), ())
        if old.ref in listed and (is_waiting or dated is None):
            return Reader(tr(_GUEST), ())
        return None

    def guest_of_title(self, page: Page) -> Reader | None:
        """The API lists a page's title and description even to a Guest from whom a tag closes the page."""
        return Reader(tr(_GUEST), ()) if page.ref in (self._client.listed_to_guest() or ()) else None

    @cached_property
    def _declared(self) -> list[Reader]:
        workspace = self._site.workspace
        answers = workspace.hooks.strict(hookspecs.wiki.wiki_readers, workspace)
        return [reader for answer in answers for reader in answer]


def _turns_away(view: View, page: Page) -> bool:
    return view.is_denied or view.status == _UNAUTHORISED or (view.status == _TO_LOGIN and page.path == "home")
