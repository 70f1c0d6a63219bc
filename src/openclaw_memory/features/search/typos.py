"""What a word that the index lacks may have been meant as."""

from collections.abc import Callable

from .index import View

_ALPHABETS = ("abcdefghijklmnopqrstuvwxyz", "абвгдежзийклмнопрстуфхцчшщъыьэюя")
_MOST_GUESSES = 3
_SHORTEST_STEM = 3
_SHORT_WORD = 6
"""One of up to so many letters is often its own term."""
_SHORTEST_ROOT = 4
_ROOT = 5
_ENDING = 3


def guesses(view: View, word: str, frequency: Callable[[str], int]) -> list[str]:
    """The commonest terms one slip away, or else those that begin as the word does."""
    stemmers = view.analyzer.stemmers
    slips = _slips(word)
    stems = [stem for stem in stemmers.stem_all(slips, like=word) if len(stem) >= _SHORTEST_STEM]
    if len(word) <= _SHORT_WORD:
        stems += slips
    known = {stem for store in view.stores for stem in store.holding(stems)}
    if known:
        return sorted(known, key=lambda stem: (-frequency(stem), stem))[:_MOST_GUESSES]
    stem = stemmers.stems(word)[0]
    root = stem[: max(_ROOT, len(stem) - _ENDING)]
    if len(root) < _SHORTEST_ROOT:
        return []
    return [term for store in view.stores for term in store.starting_with(root, _MOST_GUESSES) if term.isalpha()]


def _slips(word: str) -> list[str]:
    """The word with one letter dropped, swapped, added or changed."""
    alphabet = next((letters for letters in _ALPHABETS if word[-1] in letters), word)
    slips = []
    for at in range(len(word) + 1):
        head = word[:at]
        tail = word[at:]
        slips.append(head + tail[1:])
        slips.append(head + tail[1:2] + tail[:1] + tail[2:])
        slips += [head + letter + tail for letter in alphabet]
        slips += [head + letter + tail[1:] for letter in alphabet]
    return slips
