"""Our marked blocks in files that are not ours. Nothing outside the markers ever changes."""

import re
from pathlib import Path

from openclaw_memory.errors import Problem
from openclaw_memory.text import frontmatter

from . import files

VERSION = 1


class Block:
    """The text between `<!-- openclaw-memory:NAME start v1 -->` and `<!-- openclaw-memory:NAME end -->`."""

    def __init__(self, name: str) -> None:
        self.start = f"<!-- openclaw-memory:{name} start v{VERSION} -->"
        self.end = f"<!-- openclaw-memory:{name} end -->"
        self._marker = rf"<!-- *openclaw-memory:{name} (start|end)(?: v(\d+))? *-->"

    def span(self, text: str, path: Path) -> tuple[int, int] | None:
        """Where the block is, markers included. Broken markers raise, so that the file is left alone."""
        found = list(re.finditer(self._marker, text))
        if not found:
            return None
        if [marker[1] for marker in found] != ["start", "end"]:
            line = text.count("\n", 0, found[0].start()) + 1
            raise Problem(
                f"{path}, line {line}: the markers are broken, so the file was left alone. "
                f"Keep one `{self.start}` followed by one `{self.end}`, or delete the whole block."
            )
        if int(found[0][2] or VERSION) > VERSION:
            raise Problem(f"{path}: a newer openclaw-memory wrote this block; upgrade the package.")
        return found[0].start(), found[1].end()

    def body(self, text: str, path: Path) -> str | None:
        """The normalised text between the markers."""
        span = self.span(text, path)
        return span and files.normalise(re.sub(self._marker, "", text[span[0] : span[1]])).strip("\n")

    def put(self, text: str, body: str, path: Path) -> str:
        """`text` with the block holding `body`: in its old place, or else at the top."""
        newline = "\r\n" if "\r\n" in text else "\n"
        body = body.strip("\n").replace("<!--", "<! --") if "openclaw-memory:" in body else body.strip("\n")
        block = f"{self.start}\n{body}\n{self.end}".replace("\n", newline)
        if span := self.span(text, path):
            return text[: span[0]] + block + text[span[1] :]
        top = 1 if text.startswith(files.BOM) else 0
        if header := frontmatter.split(text[top:]):
            top += header.end
        return text[:top] + block + newline * 2 + text[top:]

    def cut(self, text: str, path: Path) -> str:
        """`text` as it was before `put`."""
        span = self.span(text, path)
        if span is None:
            return text
        return text[: span[0]] + re.sub(r"\A(?:\r\n\r\n|\n\n|\r?\n)", "", text[span[1] :])

    def write(self, path: Path, body: str | None) -> bool:
        """Put the block into a file, or with None take it out. Return whether the file changed."""
        old = files.read_exact(path) or ""
        new = self.cut(old, path) if body is None else self.put(old, body, path)
        return new != old and files.write_text(path, new)


CORE_BLOCK = Block("core")
LESSONS_BLOCK = Block("learned")
