"""Scoring the passages that the index nominates."""

import re

from ..words import fold
from . import dates
from .index import View
from .question import Question
from .store import Passage, Scope

Ranked = list[tuple[float, Passage]]


def rank(view: View, question: Question, scope: Scope, depth: int) -> Ranked:
    asked = question.boosts | {f"@{period}": 1.0 for period in question.periods}
    found = [each for store in view.stores for each in store.nominate(asked, scope, depth) if each.key in view.files]
    weights = [(f" {term} ", weight) for term, weight in question.weights.items()]
    ranked = []
    for passage in found:
        score, near = 0.0, "".join(passage.around[:3])
        for term, weight in weights:
            count = passage.own.count(term) + passage.topic.count(term) + 0.3 * near.count(term)
            score += weight * count / (count + 1.2)
        if passage.date and any(dates.holds(period, passage.date) for period in question.periods):
            score += question.date_weight
        ranked.append((score, passage))
    best = max((score for score, _ in ranked), default=0.0)
    for identifier in question.identifiers:
        exact = re.compile(rf"(?<![^\W_])(?<!\d\.){re.escape(identifier)}(?![^\W_]|\.\d)").search
        ranked = [(score + best * bool(exact(fold(f"{p.text} {p.path}"))), p) for score, p in ranked]
    return sorted((each for each in ranked if each[0]), key=lambda each: (each[0], each[1].date or ""), reverse=True)
