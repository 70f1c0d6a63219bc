"""What a query asks for: terms with their weights, exact identifiers and dates. There is no query syntax."""

import math
import re
from collections.abc import Iterator
from datetime import date

from ..words import fold
from . import dates
from .index import View

MAX_TERMS = 48
_TYPOS = 3
_IDENTIFIER = re.compile(r"#\d+|\w+(?:[-.:/@]\w+)*")
_TECHNICAL = re.compile(r"_|#|\w\w[./@]\w|\w[./:]\w\w|\d\.\d+\.\d|[a-zA-Z]-?\d|[a-z][A-Z]")
_ALPHABETS = ("abcdefghijklmnopqrstuvwxyz", "абвгдежзийклмнопрстуфхцчшщъыьэюя")


class Question:
    def __init__(self, text: str, view: View, today: date, *, guess: bool = True) -> None:
        """With `guess`, a word that the index lacks is replaced by what it may be a slip for."""
        self._view = view
        self._size = sum(store.size for store in view.stores)
        self.order = view.analyzer.terms(text).split()
        counts = {term: self._frequency(term) for term in list(dict.fromkeys(self.order))[: MAX_TERMS * 8]}
        self.unknown = [term for term, count in counts.items() if not count]
        self.boosts = dict.fromkeys(sorted(filter(counts.get, counts), key=counts.__getitem__)[:MAX_TERMS], 1.0)
        folded = fold(text)
        if guess and self.unknown:
            words = dict.fromkeys(re.findall(r"(?<!\w)[^\W\d_]{4,24}(?!\w)", folded))
            strange = [word for word in words if view.analyzer[word].strip() in self.unknown]
            for word in strange[:_TYPOS]:
                for term in self._guesses(word):
                    counts[term] = self._frequency(term)
                    self.boosts.setdefault(term, 0.6)
        self.weights = {term: boost * self.rarity(counts[term]) for term, boost in self.boosts.items()}
        self.periods = dates.periods(folded, today)[:100]
        dated = sum(self._frequency(f"@{period}") for period in self.periods)
        self.date_weight = self.rarity(dated) if dated else 0.0
        tokens = _IDENTIFIER.findall(text)
        exact = [token for token in tokens if _TECHNICAL.search(token) or (len(tokens) == 1 and "-" in token)]
        self.identifiers = list(dict.fromkeys(map(fold, exact)))[:8]

    def rarity(self, count: int) -> float:
        return math.log(1 + (max(self._size - count, 0) + 0.5) / (count + 0.5))

    def _frequency(self, term: str) -> int:
        return sum(store.frequency(term) for store in self._view.stores)

    def _guesses(self, word: str) -> list[str]:
        """The commonest terms one slip away, or else those that the word begins."""
        view = self._view
        alphabet = next((letters for letters in _ALPHABETS if word[-1] in letters), word)
        stems = {view.analyzer.stems(slip)[0] for slip in _slips(word, alphabet)}
        known = sorted((-count, stem) for stem in stems if len(stem) > 2 and (count := self._frequency(stem)))
        longer = (term for store in view.stores for term in store.starting_with(word, 3) if term.isalpha())
        return [stem for _, stem in known[:3]] or list(longer)


def _slips(word: str, alphabet: str) -> Iterator[str]:
    for at in range(len(word) + 1):
        head, tail = word[:at], word[at:]
        yield head + tail[1:]
        yield head + tail[1:2] + tail[:1] + tail[2:]
        for letter in alphabet:
            yield head + letter + tail
            yield head + letter + tail[1:]
