"""One update of the mirror's files from a listing of the wiki. A file that was edited here is never overwritten."""

import math
import os
from collections.abc import Callable, Collection
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from openclaw_memory.errors import Problem, describe
from openclaw_memory.language import tr, tr_later
from openclaw_memory.system import background, files
from openclaw_memory.system.state import Key

from . import withheld
from .mirror import Mirror, Row
from .outcome import Action, Change
from .page import Page, is_copy, mirrored_from, render, set_aside
from .sight import Sights
from .site import Names, Ref, digest

if TYPE_CHECKING:
    from .client import Client

_STOPPED = Key("wiki:stopped", list[str])
"""The stamps of the pages that a filter stops, so that they are not read again."""
_UNDATED = tr_later("the key cannot read its publish dates, so strangers do not find it; give its group manage:pages")
_WRITES_AT_ONCE = 8


class Pull:
    """`Mirror.pull` runs the steps: `remove`, `fetch`, then `withhold`. `only` limits each to some pages."""

    def __init__(self, mirror: Mirror, client: "Client", dry_run: bool) -> None:
        self.site = mirror.site
        self.database = mirror.database
        self.client = client
        self.dry_run = dry_run
        self.folder = mirror.workspace.wiki_dir
        self.rows = mirror.rows()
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
            detail = tr(
                "the wiki looks empty; its files stay, out of search. Check the key's page rules, or delete them"
            )
            self.changes.append(Change("failed", self.site.url, detail))
            return
        deleted = set(unlisted.values()) if prune else self.client.deleted(list(unlisted.values()))
        for ref, row in gone.items():
            if ref in unlisted and row.id not in deleted:
                self.note(
                    "warning",
                    ref,
                    tr("the key no longer sees it, so it is out of search; `wiki sync --prune` deletes it"),
                )
            elif row.hash and self.is_edited(row):
                self.note(
                    "warning",
                    ref,
                    tr("it has left the wiki; wiki/{file} was edited here, so it stays, out of search", file=row.file),
                )
            else:
                if not self.dry_run:
                    self.delete(ref, row)
                del self.rows[ref]
                self.note("unmirror", ref)

    def delete(self, ref: Ref, row: Row) -> None:
        path = self.folder / row.file
        if row.aside:
            set_aside(path, None)
        if not self.is_edited(row):
            path.unlink(missing_ok=True)
        self.database.sql("DELETE FROM wiki_mirror WHERE locale = ? AND path = ?", *ref)
        self.touched.append(path)
        with suppress(OSError):  # the first folder that is not empty ends it
            for parent in Path(row.file).parents[:-1]:
                (self.folder / parent).rmdir()

    def fetch(self, only: Collection[Ref] | None, progress: Callable[[str], object]) -> None:
        names = Names((ref, row.file) for ref, row in self.rows.items())
        due = []
        for ref, page in sorted(self.listed.items(), key=lambda item: not self.site.is_open(item[0])):
            if not self.is_wanted(page) or (only is not None and ref not in only):
                continue
            row = self.rows.setdefault(ref, Row(names.file(ref)))
            if ref in self.client.duplicates:
                self.note("conflict", ref, tr("two wiki pages have this path; remove one in Administration > Pages"))
            on_disk = self.hash(row)
            edited = on_disk not in (None, row.hash, row.coming)
            sight = self.sights.of(page)
            if sight is None:
                due.append(page)
            elif sight.key == "doubt":
                self.note_doubt(ref)
            elif edited and self.stamp(page) == row.aside:
                self.note_conflict(ref)
            elif edited and self.stamp(page) == row.stamp:
                self.note_edit(ref)
            elif self.is_behind(page, on_disk):
                due.append(page)
        if self.dry_run:
            for page in due:
                row = self.rows[page.ref]
                if self.is_behind(page, self.hash(row)):
                    self.note("mirror", page.ref, tr("beside the edited file") if self.is_edited(row) else "")
            return
        done = 0
        for batch in self.client.contents(due):
            self.store(batch)
            done += len(batch)
            progress(tr("Pulled {done:,} of {total:,} pages", done=done, total=len(due)))

    def is_behind(self, page: Page, on_disk: str | None) -> bool:
        row = self.rows[page.ref]
        return on_disk != row.hash or self.stamp(page) != row.stamp or bool(row.aside)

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
                self.note("refused", listed.ref, tr("the key cannot read its source; give its group read:source"))
                continue
            if sight and sight.key == "doubt":
                self.note_doubt(page.ref)
                continue
            try:
                text, broken = render(page, self.site.link(page.ref))
            except RecursionError:
                self.note("refused", page.ref, tr("it is nested too deeply to convert; simplify it on the wiki"))
                continue
            texts[page] = self.client.hidden(text)
            if broken and digest(texts[page]) != self.rows[page.ref].hash:
                self.note(
                    "warning", page.ref, tr("its own front matter is unclosed or not YAML, so it was kept as text")
                )
        self.write_all(texts)

    def write_all(self, texts: dict[Page, str]) -> None:
        """First record what is coming, so that after a kill no file of ours passes for an edited one."""
        with self.database.transaction():
            for page, text in texts.items():
                row = self.rows[page.ref]
                kept = row.coming if row.coming and self.hash(row) == row.coming else row.hash
                self.save(page.ref, row._replace(id=page.id, hash=kept, coming=digest(text)))
        with background.pool(_WRITES_AT_ONCE) as pool:  # most of a write is waiting for the disk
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
            raise Problem(tr("wiki/{file} is a link that leads out of the mirror; remove the link.", file=row.file))
        if not self.is_edited(row):
            if self.hash(row) != row.coming:
                files.write_text(path, text)
                self.touched.append(path)
                self.note("mirror", page.ref)
            if row.aside:
                set_aside(path, None)
            return Row(row.file, page.id, self.stamp(page), row.coming), text
        if row.coming == row.hash:
            self.note_edit(page.ref)
            return row._replace(stamp=self.stamp(page), coming=""), None
        self.touched.append(set_aside(path, text) or path)
        self.note_conflict(page.ref)
        return row._replace(aside=self.stamp(page), coming=""), None

    def withhold(self, only: Collection[Ref] | None) -> None:
        """List the files that search must not show as their place in the mirror would have it."""
        workspace = self.site.workspace
        before = withheld.read(workspace)
        pages: dict[str, Ref | None] = {row.file: ref for ref, row in self.rows.items()}
        if only is None:
            pages |= self.strays(pages)
        kept = before if only is not None else withheld.Withheld(withheld.VERSION)
        judged = {name: ref for name, ref in pages.items() if only is None or ref in only}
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
                if page.tags or name in before.hidden:
                    hidden.add(name)
                else:
                    private.add(name)
            elif sight.dates is not None:
                dated = self.sights.dated(page)
                if dated.has_odd_date:
                    private.add(name)
                if dated.ends_at < math.inf:
                    ends[name] = dated.ends_at
            elif sight.live is None:
                if only is None or checked is None:
                    checked = (*self.site.settings.public, *self.site.settings.members)
            elif not sight.live:
                private.add(name)
                self.note("warning", page.ref, tr(_UNDATED))
        after = withheld.Withheld(withheld.VERSION, self.present(hidden), self.present(private), ends, checked)
        if after != before:
            withheld.write(workspace, after)
            self.touched.append(withheld.file(workspace))

    def present(self, names: set[str]) -> tuple[str, ...]:
        return tuple(sorted(name for name in names if (self.folder / name).exists()))

    def strays(self, known: Collection[str]) -> dict[str, Ref | None]:
        """Pages' texts that have no row: a conflict's copy, and files written before the state was lost."""
        strays: dict[str, Ref | None] = {}
        links = None
        for parent, _, names in os.walk(self.folder):
            place = os.path.relpath(parent, self.folder)
            for name in (f"{place}/{name}" for name in names if name.endswith(".md")):
                url = None if name in known else mirrored_from(self.folder / name)
                if url and (url.startswith(f"{self.site.url}/") or is_copy(Path(name))):
                    links = links or {self.site.link(ref): ref for ref in self.listed}
                    strays[name] = links.get(url)
        return strays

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

    def note_doubt(self, ref: Ref) -> None:
        self.note(
            "warning", ref, tr("the site neither shows nor denies it, so it is out of search; open it in a browser")
        )

    def note_edit(self, ref: Ref) -> None:
        name = f"wiki/{self.rows[ref].file}"
        self.note(
            "warning",
            ref,
            tr("{name} was edited here; send it with `wiki publish`, or delete it to drop the edit", name=name),
        )

    def note_conflict(self, ref: Ref) -> None:
        detail = tr(
            "wiki/{file} has text of its own, so the wiki's is beside it; `wiki publish` it, or move or delete it",
            file=self.rows[ref].file,
        )
        self.note("conflict", ref, detail)

    def note(self, action: Action, ref: Ref, detail: str = "") -> None:
        self.changes.append(Change(action, str(ref), detail))
