"""Which passages a message brings to mind. Each source is searched and judged by itself, then they are merged."""

import re
from collections.abc import Callable, Iterator
from datetime import date

from msgspec import Struct
from msgspec.structs import replace

from . import gate, ranking, rivals
from .gate import Message, Signs
from .index import View
from .passage import RECORDED, Passage, Scope, Shelf
from .ranking import Scored, passages_of

_DEPTH = 40
_LONG_MESSAGE_DEPTH = 60
_SHORT_MESSAGE = 3  # sentences
_WEAKEST = 0.3
"""The share of the best score below which a passage is not worth its room."""
_NEARLY_SURE = -2.0
"""Once one source is sure, the best passages of a source with this confidence join in."""
_IF_NEARLY_SURE = 2  # passages
_RIVALS_LOOKED_AT = 5
"""So many further passages of each source may still hold a later word on the same thing."""
_FOR_A_FINDING = 2.5
"""Added to the confidence in findings: a task shares few words with its pitfall, and a miss repeats a mistake."""
_WHOLLY = 0.99
_SENTENCE_END = r"(?<=[.!?])\s+|(?<=[。！？])|\n"
_FOR_A_QUESTION = 1.3
_FOLLOW_UP_TERMS = 3
_FOLLOW_UP_LOOKED_AT = 5
_NEW_WORDS = 1.5
"""The weight of a follow-up's own words, beside those of the message before."""
_A_NAME = 0.7
"""What a word tells that names a thing."""
_CONNECTIVE = r"(?i)\W*(?:and|but|or|(?:what|how) about|а|и|но|или)\b"  # the start of "and the other one?"


class Attempt(Struct, frozen=True):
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

    @property
    def worth_showing(self) -> int:
        """How many of its passages, given that some source is sure."""
        if self.confidence > 0:
            return len(self.ranked)
        return _IF_NEARLY_SURE if self.confidence > _NEARLY_SURE else 0


class Choice(Struct, frozen=True):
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
        if before and joins_on:
            choice = self._follow_up(text, before, joins_on)
            if choice:
                return choice
        choice = _merged(self._view, [max(attempts, key=_confidence) for attempts in self.attempts(text)])
        if choice is None and before and not joins_on:
            return self._follow_up(text, before, joins_on)
        return choice

    def _follow_up(self, text: str, before: str, joins_on: bool) -> Choice | None:
        terms = set(self._view.analyzer.terms(text).split())
        if len(terms) > _FOLLOW_UP_TERMS:
            return None
        own = self.message(text, self._scope.shelves)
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
        if choice is None:
            return None
        best = passages_of(choice.ranked[:_FOLLOW_UP_LOOKED_AT])
        best_terms = "".join(passage.own + passage.topic for passage in best)
        lacking = {term for term in own.telling if f" {term} " not in best_terms}
        if joins_on:  # it may well use other words than the passage, but not name something else
            lacking = {term for term in lacking.intersection(own.unknown) if own.tells[term] > _A_NAME}
        return None if lacking else replace(choice, follows_up=True)

    def known_words(self, text: str) -> list[str]:
        """A message's words that memory already has, if any of them tells something."""
        message = self.message(text, self._scope.shelves)
        if message.telling.isdisjoint(message.weights):
            return []
        known = []
        for word in dict.fromkeys(gate.WORD.findall(text)):
            terms = set(message.terms(word))
            if terms and terms <= message.weights.keys():
                known.append(word)
        return known

    def attempts(self, text: str) -> Iterator[list[Attempt]]:
        """For each source that has anything: the whole message, and its likeliest sentence if it has several."""
        sentences = [sentence for sentence in re.split(_SENTENCE_END, text) if sentence.strip()]
        depth = _LONG_MESSAGE_DEPTH if len(sentences) > _SHORT_MESSAGE else _DEPTH
        for scope, size in self._sources():
            message = self.message(text, scope.shelves)
            ranked = self._ranked(message, scope, depth)
            if not ranked or not message.asked:
                continue
            attempts = [Attempt(message, ranked, gate.signs(message, ranked, size))]
            if len(sentences) > 1:
                passages = passages_of(ranked)
                sentence = self.message(_likeliest(sentences, message, passages), scope.shelves)
                rescored = ranking.scored(sentence, passages)
                if sentence.asked and rescored:
                    attempts.append(Attempt(sentence, rescored, gate.signs(sentence, rescored, size, len(sentences))))
            yield attempts

    def _sources(self) -> Iterator[tuple[Scope, int]]:
        """The scope of each source that may be recalled from, and how many passages it has."""
        for name in sorted({source.name for source in self._view.sources if source.recall}):
            tag = f"source:{name}"
            size = self._view.tagged(tag)
            if size and tag not in self._scope.without:
                hears = self._scope.hears if tag == RECORDED else ()
                yield replace(self._scope, tags=(*self._scope.tags, (tag,)), hears=hears), size

    def message(self, text: str, shelves: tuple[Shelf, ...]) -> Message:
        """Weighed once for each text and set of shelves."""
        if (text, shelves) not in self._messages:
            self._messages[text, shelves] = Message(text, self._view, self._today, shelves)
        return self._messages[text, shelves]

    def _ranked(self, message: Message, scope: Scope, depth: int) -> list[Scored]:
        if not message.weights:
            return []
        ranked = ranking.rank(self._view, message, scope, depth)
        return [candidate for candidate in ranked if self._is_wanted(candidate.passage)]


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
        fullest = max(held) / (sum(asked.values()) + 1)
        return fullest * _FOR_A_QUESTION if "?" in sentence else fullest

    return max(sentences, key=share)


def _merged(view: View, attempts: list[Attempt]) -> Choice | None:
    surest = max(attempts, key=_confidence, default=None)
    if surest is None or surest.confidence <= 0:
        return None
    joined: list[Scored] = []
    others: list[Scored] = []
    for attempt in attempts:
        unit = attempt.message.rarity(0)  # it grows with a source's size
        ranked = [Scored(candidate.score / unit, candidate.passage, candidate.exact) for candidate in attempt.ranked]
        count = attempt.worth_showing
        joined += ranked[:count]
        others += ranked[count : count + _RIVALS_LOOKED_AT]
    joined = ranking.ordered(joined)
    if len(attempts) > 1:
        joined = ranking.without_copies(joined, surest.message)
    # A later word on the same thing is shown even if it is weak, or from a source that was not sure by itself.
    best = joined[0]
    everything = [best, *ranking.ordered(joined[1:] + others)]
    newer = [everything[place] for place in rivals.newer(view, passages_of(everything), surest.message)]
    promoted = [Scored(best.score, candidate.passage) for candidate in newer]
    rest = [candidate for candidate in joined if candidate.score >= _WEAKEST * best.score and candidate not in newer]
    return Choice(promoted + rest, surest.message)
