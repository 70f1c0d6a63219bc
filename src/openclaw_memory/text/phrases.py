"""Finding a text that a person named, and knowing a text again without keeping it."""

import re
import zlib
from collections.abc import Iterable, Iterator

from .words import UNSPACED, digest, fold

_WORD = rf"[{UNSPACED}]|[^\W_{UNSPACED}]+"
_SHORT_WORD = 5
_START = 3
"""Characters whose checksum, of one byte, tells where a fingerprint is worth trying."""


class Phrase:
    """Words in a row, whatever their case and punctuation. The last may go on, unless it is short or a number."""

    def __init__(self, text: str) -> None:
        words = spaced(text)
        last = words.rstrip().rpartition(" ")[2]
        may_go_on = len(last) >= _SHORT_WORD and last.isalpha()
        self.words = words.rstrip() if may_go_on else words

    def is_in(self, text: str) -> bool:
        return f" {self.words}" in f" {spaced(text)}"


def spaced(text: str) -> str:
    """The folded words, each followed by a space. In scripts that have no spaces, a character is a word."""
    return "".join(f"{word} " for word in re.findall(_WORD, fold(text)))


def fingerprint(text: str) -> str:
    """What `find` needs to know a text again. A guess can be checked against it, but the text cannot be read."""
    return f"{len(text)}:{_checksum(text[:_START])}:{digest(text)}"


def find(text: str, fingerprints: Iterable[str]) -> Iterator[tuple[int, int, str]]:
    """The start, end and fingerprint of each text that is known again. None starts inside a word."""
    known = set(fingerprints)
    lengths: dict[tuple[int, int], set[int]] = {}
    for each in known:
        length, checksum, _ = each.split(":")
        lengths.setdefault((min(int(length), _START), int(checksum)), set()).add(int(length))
    widths = {width for width, _ in lengths}
    for word in re.finditer(rf"{_WORD}|\S", text) if known else ():
        start = word.start()
        for width in widths:
            for size in lengths.get((width, _checksum(text[start : start + width])), ()):
                found = fingerprint(text[start : start + size])
                if found in known:
                    yield start, start + size, found


def _checksum(text: str) -> int:
    return zlib.crc32(text.encode(errors="replace")) % 256
