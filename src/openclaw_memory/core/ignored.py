"""The folders that a project's `.gitignore` files name: vendored code and build output, not a person's notes."""

from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

FILE = ".gitignore"


class Rules(NamedTuple):
    folder: str
    patterns: "GitIgnoreSpec"


def read(folder: str) -> list[Rules]:
    """A file that ignores everything and lists the exceptions says nothing about what is a note."""
    from pathspec import GitIgnoreSpec

    try:
        patterns = GitIgnoreSpec.from_lines(Path(folder, FILE).read_text("utf-8-sig", "replace").splitlines())
    except (OSError, ValueError):
        return []
    return [] if patterns.match_file("a folder by any name/") else [Rules(folder, patterns)]


def is_ignored(folder: str, rules: list[Rules]) -> bool:
    """The nearest file that speaks of the folder decides."""
    for gitignore in reversed(rules):
        verdict = gitignore.patterns.check_file(f"{folder.removeprefix(gitignore.folder)[1:]}/").include
        if verdict is not None:
            return verdict
    return False
