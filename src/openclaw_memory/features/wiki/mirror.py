"""The mirror: wiki pages as files under `wiki/`."""

import html
import re
from collections.abc import Callable, Collection
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from openclaw_memory import hookspecs
from openclaw_memory.features import wiki
from openclaw_memory.hookspecs.wiki import PageFilter
from openclaw_memory.language import tr, tr_count
from openclaw_memory.system import files

from .outcome import Change, Refused
from .page import Page
from .site import Ref, Site, digest

if TYPE_CHECKING:
    from .client import Client

_SCHEMA = """CREATE TABLE IF NOT EXISTS wiki_mirror (locale TEXT, path TEXT, file TEXT, id INTEGER, stamp TEXT,
hash TEXT, coming TEXT, aside TEXT, text TEXT, PRIMARY KEY (locale, path))"""
_INLINE_MARKUP = r"[\\*]|</?(?:a|b|i|u|em|strong|span|code|mark|wbr)\b[^<>]*>"  # 192\.0\.2\.10, 192.0.2.<b>10</b>
_MINUTE = 60
_HOUR = 3600
_DAY = 86400


class Row(NamedTuple):
    file: str
    id: int = 0
    stamp: str = ""
    """The page's, when the file was last written."""
    hash: str = ""
    coming: str = ""
    """The hash of a text about to be written, so that after a kill the file does not pass for an edited one."""
    aside: str = ""
    """The page's stamp, when its text went beside an edited file."""


class Mirror:
    def __init__(self, site: Site) -> None:
        self.site = site
        self.workspace = site.workspace
        self.database = site.workspace.database
        self.database.schema(_SCHEMA)

    def rows(self) -> dict[Ref, Row]:
        query = f"SELECT locale, path, {', '.join(Row._fields)} FROM wiki_mirror"
        return {Ref(*row[:2]): Row(*row[2:]) for row in self.database.sql(query)}

    def files(self) -> dict[Path, Ref]:
        """The files that we wrote, as opposed to a user's own in the same folder."""
        return {self.workspace.wiki_dir / row.file: ref for ref, row in self.rows().items() if row.hash or row.coming}

    def written(self, ref: Ref) -> str:
        """A file's text as we wrote it."""
        return str(self.database.sql("SELECT text FROM wiki_mirror WHERE locale = ? AND path = ?", *ref)[0][0] or "")

    def accept(self, ref: Ref, text: str) -> None:
        """A local edit has reached the wiki, so the next pull may write over it."""
        query = "UPDATE wiki_mirror SET hash = ?, text = ?, stamp = '', aside = '' WHERE locale = ? AND path = ?"
        self.database.sql(query, digest(files.normalise(text)), text, *ref)

    def stamp(self, page: Page) -> str:
        """The header holds the URL, so a wiki at a new address is pulled again."""
        return digest(self.site.url + page.stamp + "".join(rule.stamp for rule in self._filters))

    @cached_property
    def _filters(self) -> list[PageFilter]:
        answers = self.workspace.hooks.strict(hookspecs.wiki.wiki_filters, self.workspace)
        return [rule for answer in answers for rule in answer]

    def stops(self, page: Page) -> bool:
        """Whether the page, read with its content, says what this agent may not know."""
        if not self._filters:
            return False
        source = "\n".join([page.path, page.title, page.description, *page.tags, page.content])
        as_read = html.unescape(re.sub(_INLINE_MARKUP, "", source))
        return any(rule.stops(text) for rule in self._filters for text in {source, as_read})

    def require_allowed(self, page: Page) -> None:
        if self.stops(page):
            raise Refused(tr("{ref} names something that this agent's role may not see; ask a person.", ref=page.ref))

    def outdated(self, listed: dict[Ref, Page]) -> list[Ref]:
        """The mirrored pages that a listing shows to have changed or gone, the latest edit first."""
        rows = self.rows()
        edited = [page for ref, page in listed.items() if ref in rows and self.stamp(page) != rows[ref].stamp]
        edited.sort(key=lambda page: page.updated_at, reverse=True)
        return [page.ref for page in edited] + [ref for ref in rows if ref not in listed]

    def age(self) -> float | None:
        """Seconds since the last whole pull."""
        at = self.database.get("wiki:pulled", float)
        return None if at is None else abs(self.workspace.clock() - at)

    def is_stale(self) -> bool:
        age = self.age()
        return age is None or age > 2 * _MINUTE * self.site.settings.sync_minutes

    def describe_age(self) -> str:
        """The rest of a sentence whose subject is the mirror."""
        age = self.age()
        if age is None:
            return tr("has never been synced")
        if age >= 2 * _DAY:
            return tr_count("was synced {count} day ago", "was synced {count} days ago", int(age // _DAY))
        if age >= 2 * _HOUR:
            return tr_count("was synced {count} hour ago", "was synced {count} hours ago", int(age // _HOUR))
        return tr_count("was synced {count} minute ago", "was synced {count} minutes ago", int(age // _MINUTE))

    def pull(
        self,
        client: "Client",
        only: Collection[Ref] | None = None,
        *,
        dry_run: bool = False,
        prune: bool = False,
        progress: Callable[[str], object] = lambda _text: None,
    ) -> list[Change]:
        """Bring the files into line with the client's last listing. A live search names a few and never waits."""
        with self.workspace.lock("wiki mirror", wait=only is None):
            run = wiki.pull.Pull(self, client, dry_run)
            try:
                run.sights.renew(run.listed.values(), only)
                run.remove(only, prune)
                run.fetch(only, progress)
            finally:
                if not dry_run:
                    run.sights.save()
                    run.withhold(only)
                if run.touched:
                    self.workspace.hooks.each(hookspecs.search.files_changed, self.workspace, paths=run.touched)
            if only is None and not dry_run and not run.looks_empty:
                self.database.set("wiki:pulled", self.workspace.clock())
            return sorted(run.changes, key=lambda change: change.page)
