"""Whether a message is about a passage, or only shares some words with it.

The signs are summed with weights from a logistic regression, which `python -m benchmarks.fit_gate` repeats.
"""

import math
import re
from datetime import date
from operator import mul
from typing import NamedTuple

from openclaw_memory.text.frequency import RAREST, telling, zipf
from openclaw_memory.text.stemming import script_of

from .index import View
from .passage import Passage, Shelf
from .question import Question
from .ranking import Scored, passages_of

_BACKGROUND = 100
"""Imagined passages that hold no word of the message: on the first day, every word is in half of the real ones."""
_COMMON = 0.2
"""What words such as "day" and "good" tell, at most."""
_SMALL_TALK = 0.35
"""What words such as "thanks" and "weekend" tell, at most."""
_LOOKED_AT = 5
_FIELD_SIZE = 10
"""The best passage is compared with the one in this place."""
_SHORT_FIELD = 0.4
"""With fewer passages, the field is taken to have at most this share of the best score."""
_NEARLY_ALL = 0.8
_MOST_SHARED = 3
_NEIGHBOUR = 0.5
_OF_A_JOINT = 0.3
"""What the terms that join an identifier's parts tell, beside the parts."""
_OF_A_FRAGMENT = 0.15
"""The weight of a character, or of a pair that is no word, in a script without spaces."""
_UNSPACED = ("CJK", "HIRAGANA", "KATAKANA", "HANGUL", "THAI")
_SLIGHT = 0.05
"""The weight below which a term is not counted as a shared word."""
WORD = re.compile(r"[^\W_]+")
_QUESTION = re.compile(  # a question mark, or a question word at the start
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
    """It shares one word, which is not all that a question asks."""
    only_common: float
    """It shares nothing but the commonest words."""
    all_asked: float
    """It holds every word of a question, as for "who is my dentist?"."""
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
    strength=23.1,
    coverage=-11.1,
    lead=2.8,
    rarest_shared=7.2,
    all_shared=-1.1,
    one_word=-1.5,
    only_common=-1.8,
    all_asked=2.6,
    in_heading=7.6,
    missed=-1.0,
    unknown=-1.1,
    size=-1.3,
    asks=2.1,
    sentences=-1.3,
)
BIAS = 3.0


class Message(Question):
    """A question whose words weigh by how rare they are in the language as well as in the memory."""

    def __init__(self, text: str, view: View, today: date, shelves: tuple[Shelf, ...]) -> None:
        super().__init__(text, view, today, guess=False, shelves=shelves, background=_BACKGROUND)
        self.asks = bool(_QUESTION.search(text))
        self.tells = dict.fromkeys(self.order, _OF_A_JOINT)
        """From 0 for the commonest word to 1."""
        languages = view.analyzer.stemmers.languages
        unspaced = set()
        for word in set(WORD.findall(text)):
            for term in self.terms(word):
                if script_of(term) in _UNSPACED:
                    self.tells[term] = _telling_unspaced(term)
                    unspaced.add(term)
                else:
                    self.tells[term] = telling(word, languages)
        self.asked: dict[str, float] = {}
        """The weight of every term, the unknown ones too; at most 1."""
        rarest = self.rarity(0)
        for term in dict.fromkeys(self.order):
            # Unspaced scripts have no stop words, so there the commonest must come to nothing.
            factor = self.tells[term] if term in unspaced else (1 + self.tells[term]) / 2
            if term in self.weights and shelves != ("conversations",):
                # A word that is rare in the language keeps some weight, even if a long page is full of it.
                factor *= max(1, rarest * self.tells[term] / 2 / self.weights[term])
            self.asked[term] = factor * self.weights.get(term, rarest) / rarest
            self.scale(term, factor)
        self.telling = {term for term, tells in self.tells.items() if tells > _SMALL_TALK}
        """The terms that are more than small talk."""


def _telling_unspaced(term: str) -> float:
    is_word = len(term) > 1 and zipf(term) > RAREST
    if is_word:
        return telling(term)
    return telling(term) * _OF_A_FRAGMENT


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
    fullest = max(passages_of(ranked[:_LOOKED_AT]), key=lambda passage: held(passage, asked))
    text = fullest.own + fullest.topic
    shared = [term for term in asked if f" {term} " in text]
    absent = [term for term in asked if term not in shared and f" {term} " not in fullest.near]
    shared_weight = sum([asked[term] for term in shared])
    shared_words = [term for term in shared if asked[term] > _SLIGHT]
    in_heading = [term for term in shared if f" {term} " in fullest.topic]
    all_asked = message.asks and shared_weight > _NEARLY_ALL * whole
    best = ranked[0].score
    return Signs(
        strength=min(best / message.rarity(0) / (whole + 0.5), 1),
        coverage=held(fullest, asked) / (whole or 1),
        lead=1 - _field_score(ranked) / best,
        rarest_shared=max([asked[term] * tells[term] for term in shared], default=0),
        all_shared=min(shared_weight, _MOST_SHARED),
        one_word=not all_asked and len(shared_words) < 2,
        only_common=all(tells[term] < _COMMON for term in shared),
        all_asked=all_asked,
        in_heading=min(sum([asked[term] * tells[term] for term in in_heading]), 1),
        missed=sum([asked[term] for term in absent if term in message.weights]),
        unknown=sum([asked[term] * tells[term] for term in absent if term not in message.weights]),
        size=math.log(size + _BACKGROUND),
        asks=message.asks,
        sentences=math.log(sentences),
    )


def _field_score(ranked: list[Scored]) -> float:
    if len(ranked) >= _FIELD_SIZE:
        return ranked[_FIELD_SIZE - 1].score
    return min(ranked[-1].score, _SHORT_FIELD * ranked[0].score)


def confidence(measured: Signs) -> float:
    """Above zero, the passages are worth showing."""
    total: float = sum(map(mul, WEIGHTS, measured))
    return BIAS + total
