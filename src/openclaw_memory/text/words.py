"""Words and their stems, for comparing texts in Russian and English."""

import re
import unicodedata
from functools import lru_cache

UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
"""Thai, Japanese, Chinese and Korean, as the inside of a character class."""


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
    from .stemming import stemmers  # loaded by the few hooks that compare words

    return next(iter(stemmers().stems(word)), word)


def digest(text: str) -> str:
    """Sixteen hexadecimal digits. They are stored, so this must not change."""
    from hashlib import blake2b  # it loads OpenSSL, which most hooks can do without

    return blake2b(text.encode(errors="replace"), digest_size=8).hexdigest()
