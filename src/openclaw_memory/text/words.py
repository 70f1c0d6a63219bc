"""Words and their stems, for comparing texts in Russian and English."""

import re
import unicodedata
from functools import lru_cache

from .stemming import stemmers


def fold(text: str) -> str:
    """Text without the differences that people do not mean: case, ё, composed letters."""
    return unicodedata.normalize("NFKC", text).casefold().replace("ё", "е")


def words(text: str) -> list[str]:
    """The runs of letters and digits, folded."""
    return re.findall(r"[^\W_]+", fold(text))


def stems(text: str) -> list[str]:
    """The stem of each word, in order."""
    return [_stem(word) for word in words(text)]


@lru_cache(maxsize=50_000)
def _stem(word: str) -> str:
    return next(iter(stemmers().stems(word)), word)


def counted(number: int, noun: str) -> str:
    """A number with its English noun: 1 lesson, 2 lessons."""
    return f"{number} {noun}{'s' * (number != 1)}"
