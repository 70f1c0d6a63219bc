"""Who the site would show a page to. The API ignores tag rules and hides dates, so the site's views are asked."""

from collections.abc import Collection, Iterable
from typing import TYPE_CHECKING, Literal

from msgspec import Struct
from msgspec.structs import replace

from openclaw_memory.system import background
from openclaw_memory.system.state import Key
from openclaw_memory.workspace import Workspace

from .page import Page
from .site import Ref

if TYPE_CHECKING:
    from .client import Client

_AT_ONCE = 16
_TRUSTED_SECONDS = 3600
"""How long a public page whose dates we cannot read is believed to be as it was last seen."""
_SPARE_REQUESTS = 2


class Sight(Struct, frozen=True, omit_defaults=True):
    """What is known of one state of a page."""

    key: Literal["shown", "denied", "doubt"] = "shown"
    """How the site answers our key."""
    dates: tuple[str, str] | None = None
    writable: bool = False
    """The site shows a page to its writers whatever its dates."""
    live: bool | None = None
    """With unknown dates: whether it was seen to be inside them. None if nobody asked."""
    asked_at: float = 0


_SIGHTS = Key("wiki:sights", dict[str, Sight])


def any_undated(workspace: Workspace) -> bool:
    """Whether some page counts as inside its dates only because it was when we last asked."""
    return any(sight.live for sight in (_SIGHTS.get(workspace.database) or {}).values())


def look(client: "Client", page: Page, known: Sight | None = None) -> Sight:
    """`page` has its dates if the API gave them. No request is made for an untagged page that has them."""
    writable = page.id in client.writable or bool(known and known.writable)
    sight = Sight(dates=page.dates, writable=writable)
    now = client.site.workspace.clock()
    if page.tags or (page.dates is None and not writable):
        view = client.view(page)
        if not view.is_shown:
            return replace(sight, key="denied" if view.is_denied else "doubt", asked_at=now)
        sight = replace(sight, writable=writable or bool(view.may("write")))
    if sight.dates is not None or (sight.writable and not client.site.is_open(page.ref)):
        return sight
    if not sight.writable:
        return replace(sight, live=True, asked_at=now)
    editor_failed = known is not None and known.writable and known.live is not None
    if not editor_failed and (opened := client.view(page, "e/").with_hidden_fields(page)):
        return replace(sight, dates=opened.dates)
    as_guest = client.view(page, as_guest=True)  # the editor does not open a path such as `hr/x`
    return replace(sight, live=as_guest.is_shown and not as_guest.may("write"), asked_at=now)


class Sights:
    """What is known of the listed pages. It is kept by each page's stamp, so an edit voids it."""

    def __init__(self, client: "Client", listed: Iterable[Page]) -> None:
        self._client = client
        self._workspace = client.site.workspace
        stored = _SIGHTS.get(self._workspace.database) or {}
        self._known = {page.stamp: stored[page.stamp] for page in listed if page.stamp in stored}

    def of(self, page: Page) -> Sight | None:
        return self._known.get(page.stamp)

    def dated(self, page: Page) -> Page:
        sight = self.of(page)
        if sight is None or sight.dates is None:
            return page
        return replace(page, publish_start_date=sight.dates[0], publish_end_date=sight.dates[1])

    def learn(self, pages: list[Page]) -> None:
        def ask(page: Page) -> Sight:
            return look(self._client, self.dated(page), self.of(page))

        with background.pool(_AT_ONCE) as pool:
            self._known.update(zip((page.stamp for page in pages), pool.map(ask, pages), strict=True))

    def renew(self, pages: Iterable[Page], named: Collection[Ref] | None) -> None:
        """Ask again about what can change with no edit: a tag's rules, and dates that we cannot read."""
        now = self._workspace.clock()
        due = []
        waiting: list[tuple[bool, float, Page]] = []
        for page in pages:
            sight = self.of(page)
            if sight is None or not self.dated(page).is_shown(now) or (named is not None and page.ref not in named):
                continue
            is_open = self._client.site.is_open(page.ref)
            matters = is_open or sight.key == "denied"
            overdue = named is not None or abs(now - sight.asked_at) > _TRUSTED_SECONDS
            if page.tags or sight.key == "doubt" or (sight.dates is None and matters and overdue):
                due.append(page)
            elif sight.dates is None and (is_open or not sight.writable):
                waiting.append((not matters, sight.asked_at, page))
        waiting.sort(key=lambda entry: entry[:2])
        self.learn(due + [page for _, _, page in waiting[:_SPARE_REQUESTS]])

    def forget(self, page: Page) -> None:
        self._known.pop(page.stamp, None)

    def save(self) -> None:
        _SIGHTS.set(self._workspace.database, self._known or None)
