"""How common a word is in its language. A small memory cannot tell that "bastion" says more than "back"."""

import gzip
from functools import cache, lru_cache
from importlib.util import find_spec
from itertools import repeat
from pathlib import Path

import msgspec

from .stemming import script_of
from .words import fold, stems

RAREST = 3.0
"""The Zipf frequency at which the lists end: once in a million words."""

_COMMONEST = 6.0
"""The Zipf frequency of a word that tells nothing."""

_CODES = {
    "arabic": "ar", "catalan": "ca", "czech": "cs", "danish": "da", "dutch": "nl", "finnish": "fi", "french": "fr",
    "german": "de", "greek": "el", "hindi": "hi", "hungarian": "hu", "indonesian": "id", "italian": "it",
    "lithuanian": "lt", "norwegian": "nb", "persian": "fa", "polish": "pl", "portuguese": "pt", "romanian": "ro",
    "spanish": "es", "swedish": "sv", "tamil": "ta", "turkish": "tr",
}  # fmt: skip
_RUSSIAN_ENDINGS = ("", "а", "е", "и", "о", "у", "ы", "ь", "ю", "я", "ой", "ом", "ый", "ий", "ые", "ить", "ать", "ите")
_BY_SCRIPT = {"CYRILLIC": "ru", "CJK": "zh", "HIRAGANA": "ja", "KATAKANA": "ja", "HANGUL": "ko"}


def telling(word: str, languages: tuple[str, ...] = ()) -> float:
    """How much a word says about a text's subject: from 0.05 for the commonest to 1 for a name or a long number."""
    if word.isdigit():
        return min(len(word) / 4, 1)
    rarity = (_COMMONEST - zipf(word, languages)) / (_COMMONEST - RAREST)
    return min(max(rarity, 0.05), 1)


@lru_cache(maxsize=20_000)
def zipf(word: str, languages: tuple[str, ...] = ()) -> float:
    """The base-10 logarithm of a word's uses in a billion: about 7 for "the", 5 for "weekend", 3 for "bastion"."""
    word = fold(word)
    codes = [_CODES[name] for name in languages if name in _CODES]
    if word.isascii():
        codes.append("en")
    elif code := _BY_SCRIPT.get(script_of(word)):
        codes.append(code)
    forms = {word}
    if "ru" in codes:  # a common word has rare cases
        forms.update(stem + ending for stem in stems(word) if len(stem) > 2 for ending in _RUSSIAN_ENDINGS)
    return max([_frequencies(code).get(form, RAREST) for code in codes for form in forms], default=RAREST)


@cache
def _frequencies(code: str) -> dict[str, float]:
    """wordfreq's list: a header, then the words of each hundredth of a Zipf unit.

    It is read here because importing wordfreq takes longer than a whole hook.
    """
    package = find_spec("wordfreq")
    assert package and package.origin
    packed = Path(package.origin).with_name("data").joinpath(f"small_{code}.msgpack.gz").read_bytes()
    unpacked = gzip.decompress(packed)
    if code == "ru":
        unpacked = unpacked.replace("ё".encode(), "е".encode())  # as long as each other, so the packing stays whole
    _header, *bands = msgspec.msgpack.decode(unpacked)
    frequencies: dict[str, float] = {}
    for number in reversed(range(len(bands))):
        frequencies.update(zip(bands[number], repeat(9 - number / 100)))
    return frequencies
