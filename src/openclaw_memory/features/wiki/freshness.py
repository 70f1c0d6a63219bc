"""Checking, once a minute at most, that the pages a search found are still what the wiki has."""

from collections.abc import Iterable
from contextlib import suppress
from typing import TYPE_CHECKING

from openclaw_memory.errors import FAILURES
from openclaw_memory.features import wiki
from openclaw_memory.hookspecs.search import Hit
from openclaw_memory.system.state import Key
from openclaw_memory.workspace import Workspace

from . import withheld
from .mirror import Mirror
from .site import Ref, Site

if TYPE_CHECKING:
    from .client import Client

LIVE_SECONDS = 5
_FRESH_SECONDS = 60
_EDITED_PAGES = 50
_CHECKED = Key("wiki:checked", float)


def take_turn(mirror: Mirror) -> bool:
    """Whether a check is due, and is now the caller's to make. One that fails counts too, so the next do not wait."""
    workspace = mirror.workspace
    now = workspace.clock()
    checked = _CHECKED.get(workspace.state)
    ages = [mirror.age(), None if checked is None else abs(now - checked)]
    if any(age is not None and age < _FRESH_SECONDS for age in ages):
        return False
    _CHECKED.set(workspace.state, now)
    return True


def refresh(workspace: Workspace, hits: list[Hit]) -> bool:
    """Whether anything changed. When the wiki cannot be asked the mirror stands, and the next sync says why."""
    site = Site(workspace)
    if site.url:
        with suppress(*FAILURES):
            mirror = Mirror(site)
            if take_turn(mirror):
                with wiki.client.Client(site, LIVE_SECONDS) as client:
                    client.refresh()
                    return pull(client, mirror, hits)
    return False


def pull(client: "Client", mirror: Mirror, hits: list[Hit], more: Iterable[Ref] = ()) -> bool:
    """Mirror the hits' pages and those lately edited, which the next search may find. Say whether any file changed."""
    workspace = mirror.workspace
    paths = {workspace.path(hit.path) for hit in hits}
    of_hits = [ref for path, ref in mirror.files().items() if path in paths]
    before = withheld.read(workspace)
    changes = mirror.pull(client, {*of_hits, *more, *mirror.outdated(client.pages)[:_EDITED_PAGES]})
    return bool(changes) or withheld.read(workspace) != before
