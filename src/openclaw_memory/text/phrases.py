"""Finding a text that a person named, and knowing a text again without keeping it."""

import re
import zlib
from collections.abc import Iterable, Iterator

from .words import UNSPACED, digest, fold, stems, words

_WORD = rf"[{UNSPACED}]|[^\W_{UNSPACED}]+"
_WORD_OR_SIGN = rf"{_WORD}|\S"
_SHORT_WORD = 5
_START = 3
"""Characters whose checksum, of one byte, tells where a fingerprint is worth trying."""


class Phrase:
    """Words in a row, whatever their case and punctuation. The last may go on, unless it is short or a number.

    Russian words may stand in any case, since a name seldom stays in the nominative.
    """

    def __init__(self, text: str) -> None:
        plain = spaced(text)
        last = plain.rstrip().rpartition(" ")[2]
        may_go_on = len(last) >= _SHORT_WORD and last.isalpha()
        self.words = plain.rstrip() if may_go_on else plain

    def is_in(self, text: str) -> bool:
        return f" {self.words}" in f" {spaced(text)}" or bool(self.other_forms(text))

    def other_forms(self, text: str) -> list[str]:
        """The phrase as a text inflects it, in the form that `spaced` gives."""
        if not re.search("[а-я]", self.words):
            return []
        wanted = stems(self.words)
        written = words(text)
        written_stems = stems(text)
        forms = []
        for start, stem in enumerate(written_stems):
            end = start + len(wanted)
            if stem == wanted[0] and written_stems[start:end] == wanted:
                forms.append(spaced(" ".join(written[start:end])))
        return forms


def spaced(text: str) -> str:
    """The folded words, each followed by a space. In scripts that have no spaces, a character is a word."""
    return "".join(f"{word} " for word in re.findall(_WORD, fold(text)))


def fingerprint(text: str) -> str:
    """What `find` needs to know a text again. A guess can be checked against it, but the text cannot be read."""
    return f"{len(text)}:{_checksum(text[:_START])}:{digest(text)}"


def find(text: str, fingerprints: Iterable[str]) -> Iterator[tuple[int, int, str]]:
    """The start, end and fingerprint of each text that is known again. None starts inside a word."""
    known = set(fingerprints)
    if not known:
        return
    lengths: dict[tuple[int, int], set[int]] = {}  # by the width and the checksum of a text's first characters
    for stored in known:
        length, checksum, _digest = stored.split(":")
        width = min(int(length), _START)
        lengths.setdefault((width, int(checksum)), set()).add(int(length))
    widths = {width for width, _ in lengths}
    for word in re.finditer(_WORD_OR_SIGN, text):
        start = word.start()
        for width in widths:
            for size in lengths.get((width, _checksum(text[start : start + width])), ()):
                candidate = fingerprint(text[start : start + size])
                if candidate in known:
                    yield start, start + size, candidate


def _checksum(text: str) -> int:
    return zlib.crc32(text.encode(errors="replace")) % 256
