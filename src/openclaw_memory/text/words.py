"""Words and their stems, for comparing texts in Russian and English."""

import re
import unicodedata

import Stemmer


def fold(text: str) -> str:
    """Text without the differences that people do not mean: case, ё, composed letters."""
    return unicodedata.normalize("NFKC", text).casefold().replace("ё", "е")


def stems(text: str) -> list[str]:
    """The stem of each word, in order."""
    english, russian = Stemmer.Stemmer("english"), Stemmer.Stemmer("russian")
    return [(english if word.isascii() else russian).stemWord(word) for word in re.findall(r"[^\W_]+", fold(text))]


def counted(number: int, noun: str) -> str:
    """A number with its English noun: 1 lesson, 2 lessons."""
    return f"{number} {noun}{'s' * (number != 1)}"
