"""Which passages a message brings to mind. Each source is searched and judged by itself, then they are merged."""

import re
from collections.abc import Callable, Iterator
from datetime import date
from typing import NamedTuple

from msgspec.structs import replace

from . import gate, ranking, rivals
from .gate import Message, Signs
from .index import View
from .ranking import Scored
from .store import RECORDED, Passage, Scope, Shelf

_DEPTH = 40
_LONG_MESSAGE_DEPTH = 60
_WEAKEST = 0.3
"""The share of the best score below which a passage is not worth its room."""
_NEARLY_SURE = -2.0
"""Once one source is sure, the best passages of a source with this confidence join in."""
_FOR_A_FINDING = 2.5
"""Added to the confidence in findings: a task shares few words with its pitfall, and a miss repeats a mistake."""
_WHOLLY = 0.99
_SENTENCE_END = r"(?<=[.!?])\s+|(?<=[。！？])|\n"
_FOLLOW_UP_TERMS = 3
_NEW_WORDS = 1.5
"""The weight of a follow-up's own words, beside those of the message before."""
_A_NAME = 0.7
"""What a word tells that names a thing."""
_CONNECTIVE = r"(?i)\W*(?:and|but|or|(?:what|how) about|а|и|но|или)\b"


class Attempt(NamedTuple):
    """What one source has for a message."""

    message: Message
    ranked: list[Scored]
    signs: Signs

    @property
    def confidence(self) -> float:
        confidence = gate.confidence(self.signs)
        if self.ranked[0].passage.source != "findings":
            return confidence
        if self.message.telling and self.signs.coverage > _WHOLLY:  # a bare order, such as "deploy it"
            return max(confidence, 0) + _FOR_A_FINDING
        return confidence + _FOR_A_FINDING


class Choice(NamedTuple):
    ranked: list[Scored]
    """The newest value first, then the best."""
    message: Message
    follows_up: bool = False


class Chooser:
    def __init__(self, view: View, scope: Scope, today: date, is_wanted: Callable[[Passage], bool]) -> None:
        self._view = view
        self._scope = scope
        self._today = today
        self._is_wanted = is_wanted
        self._messages: dict[tuple[str, tuple[Shelf, ...]], Message] = {}

    def choose(self, text: str, before: str = "") -> Choice | None:
        """`before` holds the words of the message before, on which one such as "and the other one?" leans."""
        joins_on = bool(re.match(_CONNECTIVE, text))
        if before and joins_on and (choice := self._follow_up(text, before, joins_on)):
            return choice
        choice = _merged(self._view, [max(found, key=_confidence) for found in self.attempts(text)])
        if choice is None and before and not joins_on:
            return self._follow_up(text, before, joins_on)
        return choice

    def _follow_up(self, text: str, before: str, joins_on: bool) -> Choice | None:
        terms = set(self._view.analyzer.terms(text).split())
        if len(terms) > _FOLLOW_UP_TERMS:
            return None
        own = self._message(text, self._scope.shelves)
        if not (own.telling or joins_on):
            return None
        attempts = []
        for scope, size in self._sources():
            message = Message(f"{before} {text}?", self._view, self._today, scope.shelves)
            for term in set(message.terms(text)):
                message.scale(term, _NEW_WORDS)
            if ranked := self._ranked(message, scope, _DEPTH):
                attempts.append(Attempt(message, ranked, gate.signs(message, ranked, size)))
        choice = _merged(self._view, attempts)
        best = "".join(each.passage.own + each.passage.topic for each in choice.ranked[:5]) if choice else ""
        lacking = {term for term in own.telling if f" {term} " not in best}
        if joins_on:  # it may well use other words than the passage, but not name something else
            lacking = {term for term in lacking.intersection(own.unknown) if own.tells[term] > _A_NAME}
        return choice._replace(follows_up=True) if choice and not lacking else None

    def known_words(self, text: str) -> list[str]:
        """A message's words that memory already has, if any of them tells something."""
        message = self._message(text, self._scope.shelves)
        if message.telling.isdisjoint(message.weights):
            return []
        words = dict.fromkeys(re.findall(r"[^\W_]+", text))
        return [word for word in words if (terms := message.terms(word)) and message.weights.keys() >= set(terms)]

    def attempts(self, text: str) -> Iterator[list[Attempt]]:
        """For each source that has anything: the whole message, and its likeliest sentence if it has several."""
        sentences = [sentence for sentence in re.split(_SENTENCE_END, text) if sentence.strip()]
        for scope, size in self._sources():
            message = self._message(text, scope.shelves)
            ranked = self._ranked(message, scope, _LONG_MESSAGE_DEPTH if len(sentences) > 3 else _DEPTH)
            if not ranked or not message.asked:
                continue
            found = [Attempt(message, ranked, gate.signs(message, ranked, size))]
            if len(sentences) > 1:
                passages = [each.passage for each in ranked]
                sentence = self._message(_likeliest(sentences, message, passages), scope.shelves)
                if sentence.asked and (rescored := ranking.scored(sentence, passages)):
                    found.append(Attempt(sentence, rescored, gate.signs(sentence, rescored, size, len(sentences))))
            yield found

    def _sources(self) -> Iterator[tuple[Scope, int]]:
        for name in sorted({source.name for source in self._view.sources if source.recall}):
            tag = f"source:{name}"
            if tag not in self._scope.without and (size := self._view.tagged(tag)):
                hears = self._scope.hears if tag == RECORDED else ()
                yield replace(self._scope, tags=(*self._scope.tags, (tag,)), hears=hears), size

    def _message(self, text: str, shelves: tuple[Shelf, ...]) -> Message:
        if (text, shelves) not in self._messages:
            self._messages[text, shelves] = Message(text, self._view, self._today, shelves)
        return self._messages[text, shelves]

    def _ranked(self, message: Message, scope: Scope, depth: int) -> list[Scored]:
        found = ranking.rank(self._view, message, scope, depth) if message.weights else []
        return [each for each in found if self._is_wanted(each.passage)]


def _confidence(attempt: Attempt) -> float:
    return attempt.confidence


def _likeliest(sentences: list[str], message: Message, passages: list[Passage]) -> str:
    """The sentence of which one passage holds the most; a question rather than a statement."""
    holders: dict[str, list[int]] = {term: [] for term in message.weights}
    for number, passage in enumerate(passages):
        for term in holders.keys() & (passage.own + passage.topic).split():
            holders[term].append(number)

    def share(sentence: str) -> float:
        asked = {term: message.asked.get(term, 0) for term in message.terms(sentence)}
        held = [0.0] * len(passages)
        for term, weight in asked.items():
            for number in holders.get(term, ()):
                held[number] += weight
        return max(held) / (sum(asked.values()) + 1) * (1.3 if "?" in sentence else 1)

    return max(sentences, key=share)


def _merged(view: View, attempts: list[Attempt]) -> Choice | None:
    surest = max(attempts, key=_confidence, default=None)
    if surest is None or surest.confidence <= 0:
        return None
    joined: list[Scored] = []
    others: list[Scored] = []
    for attempt in attempts:
        unit = attempt.message.rarity(0)  # it grows with a source's size
        ranked = [Scored(each.score / unit, each.passage, each.exact) for each in attempt.ranked]
        count = len(ranked) if attempt.confidence > 0 else 2 if attempt.confidence > _NEARLY_SURE else 0
        joined += ranked[:count]
        others += ranked[count : count + 5]
    joined = ranking.ordered(joined)
    if len(attempts) > 1:
        joined = ranking.without_copies(joined, surest.message)
    # A later word on the same thing is shown even if it is weak, or from a source that was not sure by itself.
    best = joined[0]
    everything = [best, *ranking.ordered(joined[1:] + others)]
    places = rivals.newer(view, [each.passage for each in everything], surest.message)
    newer = [everything[place] for place in places]
    rest = [each for each in joined if each.score >= _WEAKEST * best.score and each not in newer]
    return Choice([Scored(best.score, each.passage) for each in newer] + rest, surest.message)
