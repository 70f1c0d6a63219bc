"""What a workspace still holds of pages that it may no longer see. It is found without asking the wiki."""

import shutil
from pathlib import Path

import msgspec

from openclaw_memory.workspace import Workspace

from .mirror import Mirror
from .page import Page, mirrored_from
from .records import FOLDER, Record, Records, Version
from .site import Ref, Site


class ClosedPages:
    """Those outside `wiki.prefixes`, and those that a `wiki_filters` hook stops."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._site = Site(workspace)
        self._mirror = Mirror(self._site)

    def files(self) -> list[Path]:
        """In the mirror, and among the saved versions."""
        refs = self._mirror.files()
        closed = []
        for path in sorted(self._workspace.wiki_dir.rglob("*.md")):
            ref = refs.get(path)
            if ref is None and (url := mirrored_from(path)):
                ref = self._site.readings(url)[0]
            if path.is_file() and self._is_closed(ref, path.read_text("utf-8", "replace")):
                closed.append(path)
        for path in sorted(self._workspace.state_dir.glob(f"{FOLDER}/versions/*/*.json")):
            page = msgspec.json.decode(path.read_bytes(), type=Version).page
            if not self._site.is_mirrored(page.ref) or self._mirror.stops(page):
                closed.append(path)
        return closed

    def move_files(self, folder: Path) -> None:
        """To the same places under a folder."""
        with self._workspace.lock("wiki mirror"):
            for path in self.files():
                target = folder / path.relative_to(self._workspace.root)
                target.parent.mkdir(parents=True, exist_ok=True)
                shutil.move(path, target)

    def forget_texts(self) -> None:
        """Those that the database keeps for merging."""
        database = self._workspace.database
        with self._workspace.lock("wiki mirror"):
            for ref in self._mirror.rows():
                if self._is_closed(ref, self._mirror.written(ref)):
                    database.sql("DELETE FROM wiki_mirror WHERE locale = ? AND path = ?", *ref)
            records = Records(self._site)
            for url, data in records.database.sql("SELECT * FROM wiki_published"):
                record = msgspec.json.decode(data, type=Record)
                texts = (record.base, record.generated)
                bodies = [record.theirs or "", *(text.body for text in texts if text)]
                if self._is_closed(record.ref, "\n".join(bodies)):
                    database.sql("DELETE FROM wiki_published WHERE url = ?", url)

    def _is_closed(self, ref: Ref | None, text: str) -> bool:
        if ref is None:  # a person's own file in the mirror's folder
            return self._mirror.stops(Page("", "", content=text))
        return not self._site.is_mirrored(ref) or self._mirror.stops(Page(ref.locale, ref.path, content=text))
