"""The mirror: wiki pages as files under `wiki/`."""

import math
import os
from collections.abc import Callable, Collection
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from openclaw_memory import hookspecs
from openclaw_memory.errors import Problem, describe
from openclaw_memory.hookspecs.wiki import PageFilter
from openclaw_memory.system import background, files
from openclaw_memory.system.state import Key

from . import withheld
from .outcome import Action, Change, Refused
from .page import Page, is_copy, mirrored_from, render, set_aside
from .sight import Sights
from .site import Names, Ref, Site, digest

if TYPE_CHECKING:
    from .client import Client

_SCHEMA = """CREATE TABLE IF NOT EXISTS wiki_mirror (locale TEXT, path TEXT, file TEXT, id INTEGER, stamp TEXT,
hash TEXT, coming TEXT, aside TEXT, text TEXT, PRIMARY KEY (locale, path))"""


_STOPPED = Key("wiki:stopped", list[str])
"""The stamps of the pages that a filter stops, so that they are not read again."""
_UNDATED = "the key cannot read its publish dates, so strangers do not find it; give its group manage:pages"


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
        self.site, self.workspace, self.database = site, site.workspace, site.workspace.database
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
        return digest(self.site.url + page.stamp + "".join(found.stamp for found in self._filters))

    @cached_property
    def _filters(self) -> list[PageFilter]:
        answers = self.workspace.hooks.strict(hookspecs.wiki.wiki_filters, self.workspace)
        return [found for answer in answers for found in answer]

    def stops(self, page: Page) -> bool:
        """Whether the page, read with its content, says what this agent may not know."""
        text = f"{page.path}\n{page.title}\n{page.description}\n{page.content}"
        return any(found.stops(text) for found in self._filters)

    def require_allowed(self, page: Page) -> None:
        if self.stops(page):
            raise Refused(f"{page.ref} names something that this agent's role may not see; ask a person.")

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
        return age is None or age > 2 * 60 * self.site.settings.sync_minutes

    def describe_age(self) -> str:
        if (age := self.age()) is None:
            return "has never been synced"
        unit, size = ("day", 86400) if age >= 172800 else ("hour", 3600) if age >= 7200 else ("minute", 60)
        count = int(age // size)
        return f"was synced {count} {unit}{'s' * (count != 1)} ago"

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
            run = _Pull(self, client, dry_run)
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
            return sorted(run.changes, key=lambda each: each.page)


class _Pull:
    def __init__(self, mirror: Mirror, client: "Client", dry_run: bool) -> None:
        self.site, self.database, self.client, self.dry_run = mirror.site, mirror.database, client, dry_run
        self.folder, self.rows = mirror.workspace.wiki_dir, mirror.rows()
        self.listed = {ref: page for ref, page in client.pages.items() if self.site.is_mirrored(ref)}
        self.now = mirror.workspace.clock()
        self.stamp = mirror.stamp
        self.stops = mirror.stops
        self.stopped = set(_STOPPED.get(self.database) or ())
        self.sights = Sights(client, self.listed.values())
        self.changes: list[Change] = []
        self.touched: list[Path] = []
        self.looks_empty = False

    def is_wanted(self, page: Page) -> bool:
        """Not known to be unpublished, outside its dates or denied to the key, nor stopped by a filter."""
        if self.stopped and self.stamp(page) in self.stopped:
            return False
        sight = self.sights.of(page)
        return self.sights.dated(page).is_shown(self.now) and not (sight and sight.key == "denied")

    def remove(self, only: Collection[Ref] | None, prune: bool) -> None:
        wanted = {ref for ref, page in self.listed.items() if self.is_wanted(page)}
        gone = {ref: row for ref, row in self.rows.items() if ref not in wanted and (only is None or ref in only)}
        ids = {page.id for page in self.client.pages.values()}
        unlisted = {
            ref: row.id
            for ref, row in gone.items()
            if row.id not in ids
            and ref not in self.listed
            and self.site.is_mirrored(ref)
            and self.hash(row) is not None
        }
        if unlisted and not self.listed:
            self.looks_empty = True
            detail = "the wiki looks empty; its files stay, out of search. Check the key's page rules, or delete them"
            self.changes.append(Change("failed", self.site.url, detail))
            return
        deleted = set(unlisted.values()) if prune else self.client.deleted(list(unlisted.values()))
        for ref, row in gone.items():
            path = self.folder / row.file
            if ref in unlisted and row.id not in deleted:
                self.note(
                    "warning", ref, "the key no longer sees it, so it is out of search; `wiki sync --prune` deletes it"
                )
            elif row.hash and self.is_edited(row):
                self.note(
                    "warning", ref, f"it has left the wiki; wiki/{row.file} was edited here, so it stays, out of search"
                )
            else:
                if not self.dry_run:
                    if row.aside:
                        set_aside(path, None)
                    if not self.is_edited(row):
                        path.unlink(missing_ok=True)
                    self.database.sql("DELETE FROM wiki_mirror WHERE locale = ? AND path = ?", *ref)
                    self.touched.append(path)
                    with suppress(OSError):
                        for parent in Path(row.file).parents[:-1]:
                            (self.folder / parent).rmdir()
                del self.rows[ref]
                self.note("unmirror", ref)

    def fetch(self, only: Collection[Ref] | None, progress: Callable[[str], object]) -> None:
        names = Names((ref, row.file) for ref, row in self.rows.items())
        due = []
        for ref, page in sorted(self.listed.items(), key=lambda item: not self.site.is_open(item[0])):
            if not self.is_wanted(page) or (only is not None and ref not in only):
                continue
            row = self.rows.setdefault(ref, Row(names.file(ref)))
            if ref in self.client.duplicates:
                self.note("conflict", ref, "two wiki pages have this path; remove one in Administration > Pages")
            found = self.hash(row)
            edited = found not in (None, row.hash, row.coming)
            sight = self.sights.of(page)
            if sight is None:
                due.append(page)
            elif sight.key == "doubt":
                self.doubt(ref)
            elif edited and self.stamp(page) == row.aside:
                self.conflict(ref)
            elif edited and self.stamp(page) == row.stamp:
                self.edited(ref)
            elif self.is_behind(page, found):
                due.append(page)
        if self.dry_run:
            for page in (page for page in due if self.is_behind(page, self.hash(self.rows[page.ref]))):
                self.note("mirror", page.ref, "beside the edited file" * self.is_edited(self.rows[page.ref]))
            return
        done = 0
        for batch in self.client.contents(due):
            self.store(batch)
            done += len(batch)
            progress(f"Pulled {done:,} of {len(due):,} pages")

    def is_behind(self, page: Page, found: str | None) -> bool:
        row = self.rows[page.ref]
        return found != row.hash or self.stamp(page) != row.stamp or bool(row.aside)

    def store(self, batch: list[tuple[Page, Page | None]]) -> None:
        texts = {}
        self.sights.learn([page or listed for listed, page in batch if self.sights.of(listed) is None])
        if stopped := {self.stamp(listed) for listed, page in batch if page and self.stops(page)}:
            self.stopped = stopped | self.stopped.intersection(map(self.stamp, self.listed.values()))
            _STOPPED.set(self.database, sorted(self.stopped))
        if hidden := [listed.ref for listed, _ in batch if not self.is_wanted(listed)]:
            self.remove([ref for ref in hidden if self.rows[ref].hash or self.rows[ref].coming], prune=False)
        for listed, page in batch:
            sight = self.sights.of(listed)
            if listed.ref in hidden:
                continue
            if page is None:
                self.sights.forget(listed)
                self.note("refused", listed.ref, "the key cannot read its source; give its group read:source")
                continue
            if sight and sight.key == "doubt":
                self.doubt(page.ref)
                continue
            try:
                text, broken = render(page, self.site.link(page.ref))
            except RecursionError:
                self.note("refused", page.ref, "it is nested too deeply to convert; simplify it on the wiki")
                continue
            texts[page] = self.client.hidden(text)
            if broken and digest(texts[page]) != self.rows[page.ref].hash:
                self.note("warning", page.ref, "its own front matter is unclosed or not YAML, so it was kept as text")
        with self.database.transaction():
            for page, text in texts.items():
                row = self.rows[page.ref]
                kept = row.coming if row.coming and self.hash(row) == row.coming else row.hash
                self.save(page.ref, row._replace(id=page.id, hash=kept, coming=digest(text)))
        with background.pool(8) as pool:  # most of a write is waiting for the disk
            writes = {page.ref: pool.submit(self.write, page, text) for page, text in texts.items()}
        with self.database.transaction():
            for ref, write in writes.items():
                try:
                    self.save(ref, *write.result())
                except (Problem, OSError) as error:
                    self.note("failed", ref, describe(error))

    def write(self, page: Page, text: str) -> tuple[Row, str | None]:
        row = self.rows[page.ref]
        path = self.folder / row.file
        if not os.path.realpath(path).startswith(f"{os.path.realpath(self.folder)}/"):
            raise Problem(f"wiki/{row.file} is a link that leads out of the mirror; remove the link.")
        if not self.is_edited(row):
            if self.hash(row) != row.coming:
                files.write_text(path, text)
                self.touched.append(path)
                self.note("mirror", page.ref)
            if row.aside:
                set_aside(path, None)
            return Row(row.file, page.id, self.stamp(page), row.coming), text
        if row.coming == row.hash:
            self.edited(page.ref)
            return row._replace(stamp=self.stamp(page), coming=""), None
        self.touched.append(set_aside(path, text) or path)
        self.conflict(page.ref)
        return row._replace(aside=self.stamp(page), coming=""), None

    def withhold(self, only: Collection[Ref] | None) -> None:
        """List the files that search must not show as their place in the mirror would have it."""
        workspace = self.site.workspace
        before = withheld.read(workspace)
        found: dict[str, Ref | None] = {row.file: ref for ref, row in self.rows.items()}
        if only is None:
            found |= self.strays(found)
        kept = before if only is not None else withheld.Withheld(withheld.VERSION)
        judged = {name: ref for name, ref in found.items() if only is None or ref in only}
        hidden = set(kept.hidden) - judged.keys()
        private = set(kept.private) - judged.keys()
        ends = {name: end for name, end in kept.ends.items() if name not in judged}
        checked = kept.checked
        for name, ref in judged.items():
            page = self.listed.get(ref) if ref else None
            sight = self.sights.of(page) if page else None
            if page is None or not self.is_wanted(page) or (sight and sight.key == "doubt"):
                hidden.add(name)
            elif sight is None:  # it has changed and could not be read
                (hidden if page.tags or name in before.hidden else private).add(name)
            elif sight.dates is not None:
                dated = self.sights.dated(page)
                if dated.has_odd_date:
                    private.add(name)
                if dated.ends_at < math.inf:
                    ends[name] = dated.ends_at
            elif sight.live is None:
                opened = (*self.site.settings.public, *self.site.settings.members)
                checked = opened if only is None or checked is None else checked
            elif not sight.live:
                private.add(name)
                self.note("warning", page.ref, _UNDATED)
        present = [
            tuple(sorted(name for name in names if (self.folder / name).exists())) for names in (hidden, private)
        ]
        after = withheld.Withheld(withheld.VERSION, present[0], present[1], ends, checked)
        if after != before:
            withheld.write(workspace, after)
            self.touched.append(withheld.file(workspace))

    def strays(self, known: Collection[str]) -> dict[str, Ref | None]:
        """Pages' texts that have no row: a conflict's copy, and files written before the state was lost."""
        found: dict[str, Ref | None] = {}
        links = None
        for parent, _, names in os.walk(self.folder):
            place = os.path.relpath(parent, self.folder)
            for name in (f"{place}/{name}" for name in names if name.endswith(".md")):
                url = None if name in known else mirrored_from(self.folder / name)
                if url and (url.startswith(f"{self.site.url}/") or is_copy(Path(name))):
                    links = links or {self.site.link(ref): ref for ref in self.listed}
                    found[name] = links.get(url)
        return found

    def save(self, ref: Ref, row: Row, text: str | None = None) -> None:
        self.rows[ref] = row
        query = """INSERT INTO wiki_mirror VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (locale, path) DO UPDATE
        SET id = excluded.id, stamp = excluded.stamp, hash = excluded.hash, coming = excluded.coming,
        aside = excluded.aside, text = coalesce(excluded.text, text)"""
        self.database.sql(query, *ref, *row, text)

    def hash(self, row: Row) -> str | None:
        """Of the file as it is now; None when there is none. Line endings are no edit."""
        try:
            text = files.read_text(self.folder / row.file)
        except (Problem, OSError):
            return "unreadable"
        return None if text is None else digest(text)

    def is_edited(self, row: Row) -> bool:
        return self.hash(row) not in (None, row.hash, row.coming)

    def doubt(self, ref: Ref) -> None:
        self.note("warning", ref, "the site neither shows nor denies it, so it is out of search; open it in a browser")

    def edited(self, ref: Ref) -> None:
        name = f"wiki/{self.rows[ref].file}"
        self.note("warning", ref, f"{name} was edited here; send it with `wiki publish`, or delete it to drop the edit")

    def conflict(self, ref: Ref) -> None:
        detail = "has text of its own, so the wiki's is beside it; `wiki publish` it, or move or delete it"
        self.note("conflict", ref, f"wiki/{self.rows[ref].file} {detail}")

    def note(self, action: Action, ref: Ref, detail: str = "") -> None:
        self.changes.append(Change(action, str(ref), detail))
