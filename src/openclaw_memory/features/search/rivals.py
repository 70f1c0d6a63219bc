"""Passages that give different values for one thing. The newer goes first, and nothing else moves."""

import re

from .copies import is_copy
from .question import Question
from .store import Passage

_SAME_THING = 0.9
"""The share of what the best passage holds of the question that a rival must hold too."""
_SAME_THING_WITH_A_NUMBER = 0.7
_MOST = 3
_LOOKED_AT = 30
_VALUE = re.compile(r"(?<![\w.])\w*\d[\w.:/-]*(?<![.:/-])")


def newer(ranked: list[Passage], question: Question) -> list[int]:
    """The places of the best passage's later rivals, newest first."""
    if not ranked or not ranked[0].date or question.periods or question.asks_when:
        return []
    best = ranked[0]
    subject = {term: weight for term, weight in question.weights.items() if _is_about(best, term)}
    if len(subject) < min(2, len(question.order)) or not subject:
        return []
    asked_values = _values(question.text)
    values = _values(best.text) - asked_values
    enough = sum(subject.values()) * (_SAME_THING_WITH_A_NUMBER if values else _SAME_THING)
    found = []
    for place, passage in enumerate(ranked[:_LOOKED_AT]):
        if _moment(passage) <= _moment(best) or passage.text.endswith("?") or is_copy(passage.path):
            continue
        if sum(weight for term, weight in subject.items() if _is_about(passage, term)) < enough:
            continue
        if not values or _values(passage.text) - asked_values - values:
            found.append(place)
    return sorted(found, key=lambda place: _moment(ranked[place]), reverse=True)[:_MOST]


def _is_about(passage: Passage, term: str) -> bool:
    return f" {term} " in passage.own or f" {term} " in passage.topic


def _values(text: str) -> set[str]:
    return set(_VALUE.findall(text))


def _moment(passage: Passage) -> tuple[str, float, int]:
    """The log and the record are only appended to, so there a later line is a later word."""
    in_order = passage.source in ("log", "conversations")
    return passage.date or "", passage.at, passage.line if in_order else 0
