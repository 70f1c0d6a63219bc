"""Whether a message is about a passage, or only shares some words with it.

The signs are summed with weights from a logistic regression, which `python -m benchmarks.fit_gate` repeats.
"""

import math
import re
from datetime import date
from operator import mul
from typing import NamedTuple

from openclaw_memory.text.frequency import RAREST, zipf
from openclaw_memory.text.words import UNSPACED

from .index import View
from .question import Question
from .ranking import Scored
from .store import Passage, Shelf

_COMMONEST = 6.0
"""The Zipf frequency of a word that tells nothing."""
_BACKGROUND = 100
"""Imagined passages that hold no word of the message: on the first day, every word is in half of the real ones."""
_LOOKED_AT = 5
_FIELD_SIZE = 10
"""The best passage is compared with the one in this place."""
_NEIGHBOUR = 0.5
_OF_A_JOINT = 0.3
"""What the terms that join an identifier's parts tell, beside the parts."""
_OF_A_FRAGMENT = 0.25
"""The weight of a character, or of a pair that is no word, in a script without spaces."""
_QUESTION = re.compile(
    r"(?i)[?？]|^\W*(?:wh(?:at|en|ere|ich|o|y)|how|как|где|когда|кто|что|куда|сколько|поч[её]м|зачем)"
)


class Signs(NamedTuple):
    strength: float
    """The best score, as a share of the weight of the whole message. A word that memory lacks weighs most."""
    coverage: float
    """The share of that weight which the fullest passage holds."""
    lead: float
    """How far the best score stands above the field."""
    rarest_shared: float
    all_shared: float
    """The weight of the words that the fullest passage shares."""
    one_word: float
    in_heading: float
    missed: float
    """The weight of the words that only other passages hold."""
    unknown: float
    """What the words that memory lacks tell."""
    size: float
    """Among many passages, almost any two words meet somewhere."""
    asks: float
    sentences: float
    """Among many sentences, too."""


WEIGHTS = Signs(
    strength=19.6,
    coverage=-9.0,
    lead=4.0,
    rarest_shared=8.1,
    all_shared=-1.4,
    one_word=-2.1,
    in_heading=7.6,
    missed=-0.9,
    unknown=-0.9,
    size=-1.2,
    asks=2.0,
    sentences=-1.1,
)
BIAS = 1.8


class Message(Question):
    """A question whose words weigh by how rare they are in the language as well as in the memory."""

    def __init__(self, text: str, view: View, today: date, shelves: tuple[Shelf, ...]) -> None:
        super().__init__(text, view, today, guess=False, shelves=shelves, background=_BACKGROUND)
        self.asks = bool(_QUESTION.search(text))
        self.tells = dict.fromkeys(self.order, _OF_A_JOINT)
        """From 0 for the commonest word to 1."""
        languages = view.analyzer.stemmers.languages
        fragments = set()
        for word in set(re.findall(r"[^\W_]+", text)):
            is_unspaced = not word.isascii() and re.search(f"[{UNSPACED}]", word)
            for term in self.terms(word):
                frequency = zipf(term if is_unspaced else word, languages)
                self.tells[term] = min(len(word) / 4, 1) if word.isdigit() else _telling(frequency)
                if is_unspaced and not term.isascii() and (len(term) == 1 or frequency == RAREST):
                    self.tells[term] *= _OF_A_FRAGMENT
                    fragments.add(term)
        self.asked: dict[str, float] = {}
        """The weight of every term, the unknown ones too; at most 1."""
        rarest = self.rarity(0)
        for term in dict.fromkeys(self.order):
            factor = (1 + self.tells[term]) / 2 * (_OF_A_FRAGMENT if term in fragments else 1)
            if term in self.weights and shelves != ("conversations",):  # a long page on a rare thing is still on it
                factor *= max(1, rarest * self.tells[term] / 2 / self.weights[term])
            self.asked[term] = factor * self.weights.get(term, rarest) / rarest
            self.scale(term, factor)


def _telling(frequency: float) -> float:
    return min(max((_COMMONEST - frequency) / (_COMMONEST - RAREST), 0.05), 1)


def held(passage: Passage, asked: dict[str, float]) -> float:
    """The weight of the terms that a passage holds, and half that of those beside it."""
    text = passage.own + passage.topic
    weight = 0.0
    for term, worth in asked.items():
        if f" {term} " in text:
            weight += worth
        elif f" {term} " in passage.near:
            weight += worth * _NEIGHBOUR
    return weight


def signs(message: Message, ranked: list[Scored], size: int, sentences: int = 1) -> Signs:
    """`ranked` is what one source of `size` passages has for a message, or for one of its `sentences`."""
    asked = message.asked
    tells = message.tells
    whole = sum(asked.values())
    fullest = max((each.passage for each in ranked[:_LOOKED_AT]), key=lambda passage: held(passage, asked))
    text = fullest.own + fullest.topic
    shared = [term for term in asked if f" {term} " in text]
    absent = [term for term in asked if term not in shared and f" {term} " not in fullest.near]
    best = ranked[0].score
    field = ranked[_FIELD_SIZE - 1].score if len(ranked) >= _FIELD_SIZE else min(ranked[-1].score, 0.4 * best)
    return Signs(
        strength=min(best / message.rarity(0) / (whole + 0.5), 1),
        coverage=held(fullest, asked) / (whole or 1),
        lead=1 - field / best,
        rarest_shared=max([asked[term] * tells[term] for term in shared], default=0),
        all_shared=min(sum([asked[term] for term in shared]), 3),
        one_word=len(shared) < 2,
        in_heading=min(sum([asked[term] * tells[term] for term in shared if f" {term} " in fullest.topic]), 1),
        missed=sum([asked[term] for term in absent if term in message.weights]),
        unknown=sum([asked[term] * tells[term] for term in absent if term not in message.weights]),
        size=math.log(size + _BACKGROUND),
        asks=message.asks,
        sentences=math.log(sentences),
    )


def confidence(found: Signs) -> float:
    """Above zero, the passages are worth showing."""
    total: float = sum(map(mul, WEIGHTS, found))
    return BIAS + total
