"""What a query asks for: terms with their weights, exact identifiers and dates. There is no query syntax."""

import math
import re
from datetime import date

from openclaw_memory.text.words import fold

from . import dates, typos
from .index import View
from .passage import SHELVES, Shelf

MAX_TERMS = 48
_TERMS_LOOKED_UP = 8 * MAX_TERMS
_MOST_TYPOS = 2
_MOST_PERIODS = 100
_MOST_IDENTIFIERS = 8
_GUESS_BOOST = 0.6
_SHORTEST_WITH_KIN = 5

_TOKEN = re.compile(r"#\d+|\w+(?:[-.:/@]\w+)*")  # a word, #412 or db-1.example.org
_TECHNICAL = re.compile(r"_|#|\w\w[./@]\w|\w[./:]\w\w|\d\.\d+\.\d|[a-zA-Z]-?\d|[a-z][A-Z]")  # a_b, app.py, db1, myApp
_PLAIN_WORD = r"(?<!\w)[^\W\d_]{4,24}(?!\w)"  # letters only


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
        """With `guess`, a word that the index lacks is replaced by what it may be a typo for.

        A term weighs by how rare it is on the `shelves`, with `background` passages added that lack it.
        """
        self._view = view
        self._shelves = shelves
        self._frequencies: dict[str, int] = {}
        self.text = text
        self.size = _size(view, shelves) + background
        self.order = self.terms(text)
        """Its terms as they come."""
        distinct = list(dict.fromkeys(self.order))[:_TERMS_LOOKED_UP]
        self.unknown = [term for term in distinct if not self._frequency(term)]
        rarest_first = sorted(filter(self._frequency, distinct), key=self._frequency)
        self.boosts = dict.fromkeys(rarest_first[:MAX_TERMS], 1.0)
        """What each known term counts, apart from its rarity."""
        folded = fold(text)
        if guess and self.unknown:
            self._add_guesses(folded)
        self.weights = {term: boost * self.rarity(self._frequency(term)) for term, boost in self.boosts.items()}
        self.periods = dates.periods(folded, today)[:_MOST_PERIODS]
        self.asks_when = dates.asks_when(folded)
        in_periods = sum(self._frequency(f"@{period}") for period in self.periods)
        self.date_weight = self.rarity(in_periods) if in_periods else 0.0
        self.identifiers = _identifiers(text)

    def terms(self, text: str) -> list[str]:
        return [self._known_form(term) for term in self._view.analyzer.terms(text).split()]

    def scale(self, term: str, factor: float) -> None:
        if term in self.weights:
            self.weights[term] *= factor
            self.boosts[term] *= factor

    def rarity(self, count: int) -> float:
        """BM25's inverse document frequency, for a term that so many passages hold."""
        return math.log(1 + (max(self.size - count, 0) + 0.5) / (count + 0.5))

    def _frequency(self, term: str) -> int:
        if term not in self._frequencies:
            self._frequencies[term] = sum([store.frequency(term, self._shelves) for store in self._view.stores])
        return self._frequencies[term]

    def _known_form(self, term: str) -> str:
        """A Russian verb and its noun have different stems: закупить and закупка, настроить and настройка."""
        if term.isascii() or len(term) < _SHORTEST_WITH_KIN or self._frequency(term):
            return term
        kin = [term.removesuffix("к").removesuffix("й")] if term.endswith("к") else [f"{term}к", f"{term}йк"]
        if term.endswith("ниц"):  # сотрудница and сотрудник
            kin.append(term.removesuffix("ц") + "к")
        return next(filter(self._frequency, kin), term)

    def _add_guesses(self, folded: str) -> None:
        words = dict.fromkeys(re.findall(_PLAIN_WORD, folded))
        unknown_words = [word for word in words if self._view.analyzer[word].strip() in self.unknown]
        for word in unknown_words[:_MOST_TYPOS]:
            for term in typos.guesses(self._view, word, self._frequency):
                self.boosts.setdefault(term, _GUESS_BOOST)


def _size(view: View, shelves: tuple[Shelf, ...]) -> int:
    """How many passages the shelves hold."""
    sizes: dict[Shelf, int] = {shelf: view.tagged(f"source:{shelf}") for shelf in SHELVES if shelf != "others"}
    everything = sum(store.size for store in view.stores)
    sizes["others"] = max(everything - sum(sizes.values()), 0)
    return sum(sizes[shelf] for shelf in shelves)


def _identifiers(text: str) -> list[str]:
    """The tokens that must be found as they are written. A hyphen makes one only of a query's single word."""
    tokens = _TOKEN.findall(text)
    is_one_hyphenated_word = len(tokens) == 1 and "-" in tokens[0]
    if not is_one_hyphenated_word:
        tokens = [token for token in tokens if _TECHNICAL.search(token)]
    return list(dict.fromkeys(map(fold, tokens)))[:_MOST_IDENTIFIERS]
