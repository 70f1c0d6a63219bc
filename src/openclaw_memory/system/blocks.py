"""Our marked blocks in files that are not ours. Nothing outside the markers ever changes."""

import re
from pathlib import Path

from openclaw_memory.errors import Problem
from openclaw_memory.language import tr
from openclaw_memory.text import frontmatter

from . import files

VERSION = 1
_GAP_AFTER_BLOCK = r"\A(?:\r\n\r\n|\n\n|\r?\n)"  # the empty line that `put` adds


class Block:
    """The text between `<!-- openclaw-memory:NAME start v1 -->` and `<!-- openclaw-memory:NAME end -->`."""

    def __init__(self, name: str) -> None:
        self.start = f"<!-- openclaw-memory:{name} start v{VERSION} -->"
        self.end = f"<!-- openclaw-memory:{name} end -->"
        self._marker = rf"<!-- *openclaw-memory:{name} (?P<edge>start|end)(?: v(?P<version>\d+))? *-->"

    def span(self, text: str, path: Path) -> tuple[int, int] | None:
        """Where the block is, markers included. Broken markers raise, so that the file is left alone."""
        markers = list(re.finditer(self._marker, text))
        if not markers:
            return None
        if [marker["edge"] for marker in markers] != ["start", "end"]:
            message = tr(
                "{path}, line {line}: the markers are broken, so the file was left alone. "
                "Keep one `{start}` followed by one `{end}`, or delete the whole block.",
                path=path,
                line=text.count("\n", 0, markers[0].start()) + 1,
                start=self.start,
                end=self.end,
            )
            raise Problem(message)
        opening, closing = markers
        if int(opening["version"] or VERSION) > VERSION:
            raise Problem(tr("{path}: a newer openclaw-memory wrote this block; upgrade the package.", path=path))
        return opening.start(), closing.end()

    def body(self, text: str, path: Path) -> str | None:
        """The normalised text between the markers."""
        span = self.span(text, path)
        if span is None:
            return None
        start, end = span
        without_markers = re.sub(self._marker, "", text[start:end])
        return files.normalise(without_markers).strip("\n")

    def put(self, text: str, body: str, path: Path) -> str:
        """`text` with the block holding `body`: in its old place, or else at the top."""
        newline = "\r\n" if "\r\n" in text else "\n"
        body = body.strip("\n")
        if "openclaw-memory:" in body:  # it must not hold a marker
            body = body.replace("<!--", "<! --")
        block = f"{self.start}\n{body}\n{self.end}".replace("\n", newline)
        if span := self.span(text, path):
            start, end = span
            return text[:start] + block + text[end:]
        top = 1 if text.startswith(files.BOM) else 0
        if header := frontmatter.split(text[top:]):
            top += header.end
        return text[:top] + block + newline * 2 + text[top:]

    def cut(self, text: str, path: Path) -> str:
        """`text` as it was before `put`."""
        span = self.span(text, path)
        if span is None:
            return text
        start, end = span
        return text[:start] + re.sub(_GAP_AFTER_BLOCK, "", text[end:])

    def write(self, path: Path, body: str | None) -> bool:
        """Put the block into a file, or with None take it out. Return whether the file changed."""
        old = files.read_exact(path) or ""
        new = self.cut(old, path) if body is None else self.put(old, body, path)
        return new != old and files.write_text(path, new)


CORE_BLOCK = Block("core")
LESSONS_BLOCK = Block("learned")
