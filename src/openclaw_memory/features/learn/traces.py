"""Digests by which a forgotten lesson is known again, without keeping its words.

They are stored, so how they are made must never change: plain Snowball stems, less those of `SMALL_WORDS`.
"""

from collections.abc import Iterable
from functools import cache

import Stemmer

from openclaw_memory.text.words import digest, words

SMALL_WORDS = (
    "a an the is are was were be been am do does did to of in on at for with by as and or but if so it its this that "
    "these those i we you he she they me us our your my their s t re ll m ve d will would should must can could may "
    "either out have has had there here please remember note always just very much all any user assistant "
    "what when which и в во на с со к по о об от у за из для а но или же ли бы это этот эта то я мы ты вы он она они "
    "мне нам наш ваш мой его ее их что как когда есть был была будет надо нужно пожалуйста запомни всегда очень все "
    "пользователь"
)


def traces(text: str, quote: str) -> list[str]:
    return [trace(telling_stems(part)) for part in (text, quote) if part]


def trace(stems: Iterable[str]) -> str:
    return digest(" ".join(sorted(set(stems))))


def telling_stems(text: str) -> list[str]:
    return [stem for stem in _stems(text) if stem not in _small_stems()]


@cache
def _small_stems() -> frozenset[str]:
    return frozenset(_stems(SMALL_WORDS))


def _stems(text: str) -> list[str]:
    english = Stemmer.Stemmer("english")
    russian = Stemmer.Stemmer("russian")
    return [(english if word.isascii() else russian).stemWord(word) for word in words(text)]
