"""What a query asks for: terms with their weights, exact identifiers and dates. There is no query syntax."""

import math
import re
from datetime import date

from openclaw_memory.text.words import fold

from . import dates
from .index import View
from .store import SHELVES, Shelf

MAX_TERMS = 48
_TYPOS = 2
_IDENTIFIER = re.compile(r"#\d+|\w+(?:[-.:/@]\w+)*")
_TECHNICAL = re.compile(r"_|#|\w\w[./@]\w|\w[./:]\w\w|\d\.\d+\.\d|[a-zA-Z]-?\d|[a-z][A-Z]")
_ALPHABETS = ("abcdefghijklmnopqrstuvwxyz", "абвгдежзийклмнопрстуфхцчшщъыьэюя")


class Question:
    def __init__(
        self,
        text: str,
        view: View,
        today: date,
        *,
        guess: bool = True,
        shelves: tuple[Shelf, ...] = SHELVES,
        background: int = 0,
    ) -> None:
        """With `guess`, a word that the index lacks is replaced by what it may be a slip for.

        A term weighs by how rare it is on the `shelves`, with `background` passages added that lack it.
        """
        self._view = view
        self._shelves = shelves
        self._counts: dict[str, int] = {}
        self.text = text
        self.size = _size(view, shelves) + background
        self.order = self.terms(text)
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
        self.asks_when = dates.asks_when(folded)
        dated = sum(self._frequency(f"@{period}") for period in self.periods)
        self.date_weight = self.rarity(dated) if dated else 0.0
        tokens = _IDENTIFIER.findall(text)
        exact = [token for token in tokens if _TECHNICAL.search(token) or (len(tokens) == 1 and "-" in token)]
        self.identifiers = list(dict.fromkeys(map(fold, exact)))[:8]

    def terms(self, text: str) -> list[str]:
        return [self._known_form(term) for term in self._view.analyzer.terms(text).split()]

    def scale(self, term: str, factor: float) -> None:
        if term in self.weights:
            self.weights[term] *= factor
            self.boosts[term] *= factor

    def rarity(self, count: int) -> float:
        return math.log(1 + (max(self.size - count, 0) + 0.5) / (count + 0.5))

    def _frequency(self, term: str) -> int:
        if term not in self._counts:
            self._counts[term] = sum([store.frequency(term, self._shelves) for store in self._view.stores])
        return self._counts[term]

    def _known_form(self, term: str) -> str:
        """A Russian verb and its noun have different stems: закупить and закупка, настроить and настройка."""
        if term.isascii() or len(term) < 5 or self._frequency(term):
            return term
        kin = [term.removesuffix("к").removesuffix("й")] if term.endswith("к") else [f"{term}к", f"{term}йк"]
        kin.append(re.sub("ниц$", "ник", term))  # сотрудница and сотрудник
        return next(filter(self._frequency, kin), term)

    def _guesses(self, word: str) -> list[str]:
        """The commonest terms one slip away, or else those that begin as the word does."""
        analyzer = self._view.analyzer
        slips = _slips(word)
        stems = [stem for stem in analyzer.stemmers.stem_all(slips, like=word) if len(stem) > 2]
        stems += slips if len(word) < 7 else []  # a short word is often its own term
        known = {stem for store in self._view.stores for stem in store.holding(stems)}
        if known:
            return sorted(known, key=lambda stem: (-self._frequency(stem), stem))[:3]
        stem = analyzer.stemmers.stems(word)[0]
        root = stem[: max(5, len(stem) - 3)]
        longer = (term for store in self._view.stores for term in store.starting_with(root, 3))
        return [term for term in longer if term.isalpha()] if len(root) > 3 else []


def _size(view: View, shelves: tuple[Shelf, ...]) -> int:
    """How many passages the shelves hold."""
    sizes: dict[Shelf, int] = {shelf: view.tagged(f"source:{shelf}") for shelf in SHELVES if shelf != "others"}
    others = max(sum(store.size for store in view.stores) - sum(sizes.values()), 0)
    return sum(sizes.get(shelf, others) for shelf in shelves)


def _slips(word: str) -> list[str]:
    """The word with one letter dropped, swapped, added or changed."""
    alphabet = next((letters for letters in _ALPHABETS if word[-1] in letters), word)
    cuts = [(word[:at], word[at:]) for at in range(len(word) + 1)]
    slips = [head + rest for head, tail in cuts for rest in (tail[1:], tail[1:2] + tail[:1] + tail[2:])]
    return slips + [head + letter + rest for head, tail in cuts for rest in (tail, tail[1:]) for letter in alphabet]
