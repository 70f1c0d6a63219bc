"""Passages that may give different values for one thing. The newer goes first, and nothing else moves.

This only orders them. Both are shown with their dates, and the model judges whether one replaces the other.
"""

import re
from datetime import date, timedelta
from itertools import pairwise
from typing import NamedTuple

from openclaw_memory.text.frequency import telling

from .copies import is_copy
from .index import View
from .passage import Passage
from .question import Question

_SAME_THING = 0.9
"""The share of the best passage's words of the question that shows another to be on the same thing."""
_MOST = 3
_LOOKED_AT = 30
_CLOSE_BEHIND = 5
"""Only these may name the thing in fewer words, as "Standup moved to 10:15" does the team standup."""
_UNDATED_DAYS = 30
"""An undated line is taken to be this much older than its file, which is saved whenever any line changes."""
_NUMBER = r"(?<![\w.])\w*\d[\w.:/-]*(?<![.:/-])"  # 8080, 10:15, db2.example.org
_NAME = r"(?:(?<=[\w,:] )|(?<=\b\w\w\. ))[A-ZА-ЯЁ]\w+"  # a capital inside a sentence, or after "Dr. "
_PAST = r"(?i)\b(?:did|was|were|ha[sd]|have|\w+л[аио]?(?:с[ья])?)\b"  # was, переехали


class _Moment(NamedTuple):
    day: str
    at: float = 0
    line: int = 0


def newer(view: View, ranked: list[Passage], question: Question) -> list[int]:
    """The places of the best passage's later rivals, newest first."""
    if not ranked or _is_about_the_past(question):
        return []
    best = ranked[0]
    since = _moment(best) if best.date else _before_saving(view, best)
    later = [place for place, passage in enumerate(ranked[:_LOOKED_AT]) if _is_later_word(passage, since)]
    if not later:
        return []
    subject = _Subject(view, best, question)
    rivals = [place for place in later if subject.is_rivalled_by(ranked[place], is_close=place <= _CLOSE_BEHIND)]
    return sorted(rivals, key=lambda place: _moment(ranked[place]), reverse=True)[:_MOST]


def _is_about_the_past(question: Question) -> bool:
    return bool(question.periods or (question.asks_when and re.search(_PAST, question.text)))


def _is_later_word(passage: Passage, since: _Moment) -> bool:
    if not passage.date or passage.text.endswith("?"):
        return False
    return _moment(passage) > since and not is_copy(passage.path)


class _Subject:
    """What the best passage and the question have in common."""

    def __init__(self, view: View, best: Passage, question: Question) -> None:
        self._analyzer = view.analyzer
        self._best = best
        self._question = question
        self._weights = {term: weight for term, weight in question.weights.items() if _holds(best, term)}
        self._numbers = self._values(_NUMBER, best)

    def is_rivalled_by(self, passage: Passage, is_close: bool) -> bool:
        needed_terms = 2 if len(set(self._question.order)) > 1 else 1
        if len(self._weights) < needed_terms:
            return False
        held = {term for term in self._weights if _holds(passage, term)}
        share = sum(self._weights[term] for term in held) / sum(self._weights.values())
        if share >= _SAME_THING:
            may_replace_words = is_close and self._best.date and not self._numbers
            if may_replace_words or self._other_numbers(passage):
                return True
        if not is_close or not self._has_other_value(passage) or self._names_another(passage, held):
            return False
        holds_most = len(held) > max(1, len(self._weights) / 2)
        return holds_most or self._rarest() in held

    def _has_other_value(self, passage: Passage) -> bool:
        """Of the best passage's kind: a number of the same form, or else a name."""
        if self._numbers:
            return any(_look_alike(old, new) for new in self._other_numbers(passage) for old in self._numbers)
        names = self._values(_NAME, self._best)
        return bool(names and self._values(_NAME, passage) - names)

    def _other_numbers(self, passage: Passage) -> set[str]:
        return self._values(_NUMBER, passage) - self._numbers

    def _values(self, pattern: str, passage: Passage) -> set[str]:
        return {value for value in re.findall(pattern, passage.text) if value not in self._question.text}

    def _rarest(self) -> str:
        words = re.findall(r"\w+", self._question.text)
        tells = {term: telling(word) for word in words for term in self._question.terms(word)}
        return max(self._weights, key=lambda term: tells.get(term, 0))

    def _names_another(self, passage: Passage, held: set[str]) -> bool:
        """Whether another word stands where a lacking one did: "staging database" for "production database"."""
        lacking = self._weights.keys() - held
        pairs = self._pairs(passage)
        for first, second in self._pairs(self._best):
            if first in lacking and any(right == second and left not in held for left, right in pairs):
                return True
            if second in lacking and any(left == first and right not in held for left, right in pairs):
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


def _moment(passage: Passage) -> _Moment:
    """The log and the record are only appended to, so there a later line is a later word."""
    in_order = passage.source in ("log", "conversations")
    return _Moment(passage.date or "", passage.at, passage.line if in_order else 0)


def _before_saving(view: View, passage: Passage) -> _Moment:
    saved = date.fromtimestamp(view.files[passage.key].stat.st_mtime)
    return _Moment((saved - timedelta(_UNDATED_DAYS)).isoformat())
