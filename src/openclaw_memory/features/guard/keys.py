"""Whether a change to a file of keys loses them. One key may take another's place."""

import re

from openclaw_memory.text import literals
from openclaw_memory.text.secrets import find_secrets

# Twelve or more characters with a digit and a letter, as in "made-up-key-123", or a run of 24 letters
_KEY_LIKE = r"(?<![\w/.~-])(?=[\w+/=.-]*\d)(?=[\w+/=.-]*[A-Za-z])[A-Za-z\d][\w+/=.-]{11,}|\b[A-Za-z]{24,}"
_DATE = r"\d{4}-\d\d-\d\d"  # "2026-01-05"


def are_lost(old: str, new: str | None, *, whole: bool) -> bool:
    """`new` is None where only running the command would tell. A `whole` file must keep as many keys as it had."""
    had = _keys(old)
    if new is None:
        return whole and len(had) > 1
    if old.strip() in new:
        return False
    has = _keys(new)
    if had:
        return len(has) < len(had) if whole else not has
    is_one_word = len(old.split()) == 1
    return not has and (is_one_word or len(new.strip()) < len(old.strip()) / 2)


def are_in(text: str) -> bool:
    return bool(find_secrets(text))


def _keys(text: str) -> set[int]:
    """The lines that hold one."""
    starts = [start for start, _ in find_secrets(text)]
    for word in re.finditer(_KEY_LIKE, text):
        bare = word[0].rstrip(".")
        if not literals.is_host(bare) and not literals.local_paths(bare) and not re.match(_DATE, bare):
            starts.append(word.start())
    return {text.count("\n", 0, start) for start in starts}
