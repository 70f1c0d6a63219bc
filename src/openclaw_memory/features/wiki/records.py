"""What sync remembers of each published page, and the earlier versions that it keeps."""

from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from openclaw_memory.system import files

from .page import Page, Text
from .site import Ref, Site, digest

FOLDER = "wiki-v1"


class Record(Struct, frozen=True):
    """Both sides as they were when last in step."""

    ref: Ref
    file: str | None = None
    """None for a generated page."""
    base: Text | None = None
    fields: dict[str, Any] = {}
    """The wiki's title, description and tags."""
    stamp: str = ""
    """While the page has this stamp, its body is the base."""
    theirs: str | None = None
    """The wiki's body in an open conflict."""
    generated: Text | None = None
    """Our side of that conflict, when no file holds it."""
    identity: str = ""
    """The page's, by which it is known again after a move."""
    origin: Ref | None = None
    """Where the settings put the page, when it has been moved from there on the wiki."""


class Written(Struct, frozen=True, array_like=True):
    """A page as we left it, with the fields that the key is not shown."""

    identity: str
    versions: int
    hidden: tuple[str, str, str, str]
    """The publish dates, the styles and the scripts."""


class Version(Struct, frozen=True):
    at: float
    why: str
    page: Page


class Records:
    def __init__(self, site: Site) -> None:
        self.site = site
        self.database = site.workspace.database
        self.database.schema("CREATE TABLE IF NOT EXISTS wiki_published (url TEXT PRIMARY KEY, json BLOB)")

    def all(self) -> dict[Ref, Record]:
        """Those of the wiki in the settings: what is known of one wiki says nothing about another."""
        rows = [
            (url, msgspec.json.decode(data, type=Record))
            for url, data in self.database.sql("SELECT * FROM wiki_published")
        ]
        return {record.ref: record for url, record in rows if url == self.site.link(record.ref)}

    def save(self, record: Record) -> None:
        self.database.sql(
            "REPLACE INTO wiki_published VALUES (?, ?)", self.site.link(record.ref), msgspec.json.encode(record)
        )

    def forget(self, ref: Ref) -> None:
        self.database.sql("DELETE FROM wiki_published WHERE url = ?", self.site.link(ref))

    def is_ours(self, page: Page) -> bool:
        """Whether we created this very page. The wiki cannot say: every key writes as the same user."""
        return self.database.get(f"wiki:created:{self.site.link(page.ref)}", str) == page.identity

    def claim(self, page: Page) -> None:
        self.database.set(f"wiki:created:{self.site.link(page.ref)}", page.identity)

    def note_written(self, page: Page, sent: Page, versions: int) -> None:
        hidden = (sent.publish_start_date, sent.publish_end_date, sent.script_css, sent.script_js)
        written = (page.identity, versions, [text or "" for text in hidden])
        self.database.set(f"wiki:written:{self.site.link(page.ref)}", written)

    def as_written(self, page: Page, versions: int | None) -> Page | None:
        """The page with the dates and scripts that we gave it, if its history shows no edit since."""
        written = self.database.get(f"wiki:written:{self.site.link(page.ref)}", Written)
        if written is None and self.is_ours(page):
            written = Written(page.identity, 0, ("", "", "", ""))
        if written is None or (written.identity, written.versions) != (page.identity, versions):
            return None
        start, end, css, js = written.hidden
        return replace(page, publish_start_date=start, publish_end_date=end, script_css=css, script_js=js)

    def versions(self, ref: Ref) -> list[Version]:
        """Oldest first; a version's number is its place here, from 1."""
        return [msgspec.json.decode(path.read_bytes(), type=Version) for path in self._files(ref)]

    def keep(self, page: Page, why: str) -> int:
        """Save a version, unless it is the last one saved, and return its number."""
        earlier = self._files(page.ref)
        number = int(earlier[-1].stem) if earlier else 0
        if not earlier or msgspec.json.decode(earlier[-1].read_bytes(), type=Version).page != page:
            version = msgspec.json.encode(Version(self.site.workspace.clock(), why, page)).decode()
            files.write_text(self._folder(page.ref) / f"{number + 1:06}.json", version)
            return len(earlier) + 1
        return len(earlier)

    def _files(self, ref: Ref) -> list[Path]:
        return sorted(self._folder(ref).glob("[0-9]*.json"))

    def _folder(self, ref: Ref) -> Path:
        return self.site.workspace.state_dir / FOLDER / "versions" / digest(str(ref))


def journal_file(site: Site) -> Path:
    return site.workspace.state_dir / FOLDER / "journal.json"
