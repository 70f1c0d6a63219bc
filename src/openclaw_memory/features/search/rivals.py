"""Passages that may give different values for one thing. The newer goes first, and nothing else moves.

This only orders them. Both are shown with their dates, and the model judges whether one replaces the other.
"""

import re
from datetime import date, timedelta
from itertools import pairwise

from openclaw_memory.text.frequency import telling

from .copies import is_copy
from .index import View
from .question import Question
from .store import Passage

_SAME_THING = 0.9
"""The share of the best passage's words of the question that shows another to be on the same thing."""
_MOST = 3
_LOOKED_AT = 30
_CLOSE_BEHIND = 5
"""Only these may name the thing in fewer words, as "Standup moved to 10:15" does the team standup."""
_UNDATED_DAYS = 30
"""An undated line is taken to be this much older than its file, which is saved whenever any line changes."""
_NUMBER = re.compile(r"(?<![\w.])\w*\d[\w.:/-]*(?<![.:/-])")
_NAME = re.compile(r"(?:(?<=[\w,:] )|(?<=\b\w\w\. ))[A-ZА-ЯЁ]\w+")
_PAST = re.compile(r"(?i)\b(?:did|was|were|ha[sd]|have|\w+л[аио]?(?:с[ья])?)\b")

Moment = tuple[str, float, int]


def newer(view: View, ranked: list[Passage], question: Question) -> list[int]:
    """The places of the best passage's later rivals, newest first."""
    if not ranked or question.periods or (question.asks_when and _PAST.search(question.text)):
        return []
    best = ranked[0]
    since = _moment(best) if best.date else _before_saving(view, best)
    later = [
        place
        for place, passage in enumerate(ranked[:_LOOKED_AT])
        if _moment(passage) > since and not passage.text.endswith("?") and not is_copy(passage.path)
    ]
    if not later:
        return []
    subject = _Subject(view, best, question)
    found = [place for place in later if subject.is_rivalled_by(ranked[place], place <= _CLOSE_BEHIND)]
    return sorted(found, key=lambda place: _moment(ranked[place]), reverse=True)[:_MOST]


class _Subject:
    """What the best passage and the question have in common."""

    def __init__(self, view: View, best: Passage, question: Question) -> None:
        self._analyzer = view.analyzer
        self._best = best
        self._question = question
        self._weights = {term: weight for term, weight in question.weights.items() if _holds(best, term)}

    def is_rivalled_by(self, passage: Passage, is_close: bool) -> bool:
        if not self._weights or len(self._weights) < min(2, len(set(self._question.order))):
            return False
        held = {term for term in self._weights if _holds(passage, term)}
        share = sum(self._weights[term] for term in held) / sum(self._weights.values())
        numbers = self._values(_NUMBER, self._best)
        other_numbers = self._values(_NUMBER, passage) - numbers
        if share >= _SAME_THING and (other_numbers or (self._best.date and is_close and not numbers)):
            return True
        if numbers:
            differs = any(_look_alike(old, new) for old in numbers for new in other_numbers)
        else:
            names = self._values(_NAME, self._best)
            differs = bool(names and self._values(_NAME, passage) - names)
        if not (differs and is_close) or self._names_another(passage, held):
            return False
        return len(held) > max(1, len(self._weights) / 2) or self._rarest() in held

    def _values(self, kind: re.Pattern[str], passage: Passage) -> set[str]:
        return {value for value in kind.findall(passage.text) if value not in self._question.text}

    def _rarest(self) -> str:
        words = re.findall(r"\w+", self._question.text)
        tells = {term: telling(word) for word in words for term in self._question.terms(word)}
        return max(self._weights, key=lambda term: tells.get(term, 0))

    def _names_another(self, passage: Passage, held: set[str]) -> bool:
        """Whether another word stands where a lacking one did: "staging database" for "production database"."""
        lacking = self._weights.keys() - held
        pairs = self._pairs(passage)
        for first, second in self._pairs(self._best):
            if first in lacking and any(other[1] == second and other[0] not in held for other in pairs):
                return True
            if second in lacking and any(other[0] == first and other[1] not in held for other in pairs):
                return True
        return False

    def _pairs(self, passage: Passage) -> list[tuple[str, str]]:
        """The terms of the words that stand side by side."""
        terms = [self._analyzer[word].partition(" ")[0] for word in passage.text.split()]
        return [(first, second) for first, second in pairwise(terms) if first.isalpha() and second.isalpha()]


def _holds(passage: Passage, term: str) -> bool:
    return f" {term} " in passage.own or f" {term} " in passage.topic


def _look_alike(old: str, new: str) -> bool:
    """Two ports, two times, two addresses."""
    same_form = re.sub(r"\d+", "0", old) == re.sub(r"\d+", "0", new)
    return same_form and (not old.isdigit() or abs(len(old) - len(new)) <= 1)


def _moment(passage: Passage) -> Moment:
    """The log and the record are only appended to, so there a later line is a later word."""
    in_order = passage.source in ("log", "conversations")
    return passage.date or "", passage.at, passage.line if in_order else 0


def _before_saving(view: View, passage: Passage) -> Moment:
    saved = date.fromtimestamp(view.files[passage.key].stat.st_mtime)
    return (saved - timedelta(_UNDATED_DAYS)).isoformat(), 0, 0
