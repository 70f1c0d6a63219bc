"""Scoring the passages that the index nominates.

The base is BM25 over a passage, its headings and, at less weight, its neighbours: the words of a question are often
spread over a lead-in and the line that answers it.
"""

import re
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from itertools import pairwise
from operator import attrgetter
from pathlib import Path

from msgspec import Struct

from openclaw_memory.errors import Problem
from openclaw_memory.system import files
from openclaw_memory.text.words import fold

from . import copies, dates, rivals
from .index import View
from .question import Question
from .store import Passage, Scope

SATURATION = 1.0  # BM25's k1
LENGTH = 0.2  # BM25's b; passages are short, and a longer one says more
NEIGHBOUR = 0.3
SELF_CONTAINED = 25  # terms; a longer passage leans less on its neighbours
QUESTION_BEFORE = 0.3  # more for the neighbour that this passage answers
FILE = 0.3  # for the terms that other candidates from the same file hold
PHRASE = 0.2
DATE = 1.5
LABEL = 1.5  # `Key: value` whose key the query names
ONLY_ASKS = 0.85
TELLS_WHEN = 1.4
OPENING = 1.08  # a section's first passage tends to sum it up
EARLIER_VERSION = 0.5  # for what only a backup still says, when its live file matches too
SAME_FILE = 0.97  # for each better hit from the file

_MOSTLY_DISTINCT = 0.6  # with fewer, copies have crowded out other texts
_DEEPER = 6

_PLACE = attrgetter("passage.path", "passage.line")
_JOINED_BEFORE = re.compile(r"(?:[a-zа-я\d]_?|\d\.)\Z")
_JOINED_AFTER = re.compile(r"_?[a-zа-я\d]|\.\d")


class Scored(Struct, gc=False):
    score: float
    passage: Passage
    exact: int = 0
    """How many of the query's identifiers it holds as written."""


def rank(view: View, question: Question, scope: Scope, depth: int) -> list[Scored]:
    """About `depth` passages from each store, best first."""
    ranked = _ranked(view, question, scope, depth)
    distinct = without_copies(ranked, question)
    if len(ranked) >= depth and len(distinct) < len(ranked) * _MOSTLY_DISTINCT:
        distinct = without_copies(_ranked(view, question, scope, depth * _DEEPER), question)
    return distinct


def without_copies(ranked: list[Scored], question: Question) -> list[Scored]:
    """Each text once, from its live file, in the place of its best copy."""
    shown_for = copies.repeated([each.passage for each in ranked], question.periods)
    outdated = set() if question.periods else copies.earlier_versions({each.passage.path for each in ranked})
    if not (shown_for or outdated):
        return ranked
    best: dict[int, Scored] = {}
    for place, each in enumerate(ranked):
        live = shown_for.get(place, place)
        passage = ranked[live].passage
        score = each.score * (EARLIER_VERSION if passage.path in outdated else 1)
        best.setdefault(live, Scored(score, passage, each.exact))
    return ordered(list(best.values())) if outdated else list(best.values())


def newer_first(view: View, ranked: list[Scored], question: Question) -> list[Scored]:
    """The best passage's later rivals go before it, and take its score."""
    places = rivals.newer(view, [each.passage for each in ranked], question)
    promoted = [Scored(ranked[0].score, ranked[place].passage, ranked[place].exact) for place in places]
    return promoted + [each for place, each in enumerate(ranked) if place not in places]


def _ranked(view: View, question: Question, scope: Scope, depth: int) -> list[Scored]:
    asked = question.boosts | {f"@{period}": DATE for period in question.periods}
    return scored(
        question, [each for store in view.stores for each in store.nominate(asked, scope, depth, view.outdated)]
    )


def scored(question: Question, found: list[Passage]) -> list[Scored]:
    """These passages, best first, without those that have nothing of the question."""
    scores = _scores(question, found)
    exact = [_holder(identifier) for identifier in question.identifiers]
    best = max(scores, default=0.0)
    counts = [sum([holds(passage) for holds in exact]) for passage in found] if exact else [0] * len(found)
    ranked = [Scored(score + best * n, each, n) for score, each, n in zip(scores, found, counts, strict=True) if score]
    seen: dict[str, int] = {}
    for each in ordered(ranked):
        better = seen[each.passage.key] = seen.get(each.passage.key, -1) + 1
        if better:
            each.score *= SAME_FILE ** min(better, 9)
    return ordered(ranked)


def verbatim(view: View, text: str, scope: Scope, depth: int) -> list[Scored]:
    """Passages that hold these words in a row, for a query like "The Who": the index has no stop words."""
    words = re.findall(r"\w+", text.lower().replace("ё", "е"))[:20]
    if not words:
        return []
    phrase = re.compile(r"\W+".join([rf"{words[0]}(?<!\w{words[0]})", *words[1:]]) + r"\b")

    def count(text: str) -> int:
        return len(phrase.findall(text.lower().replace("ё", "е")))

    found: list[Scored] = []
    allowed = {key for store in view.stores for key in store.within(scope)} & view.files.keys()
    for key in sorted(allowed, key=lambda key: (-view.files[key].stat.st_mtime, key)):
        with suppress(Problem, OSError):
            if count(files.read_text(Path(view.files[key].path)) or ""):
                for passage in (each for store in view.stores for each in store.of_file(key, scope)):
                    if score := count(passage.text) + (passage.opens and count(passage.heading)):
                        found.append(Scored(score / (score + len(passage.text) / 100), passage))
        if len(found) >= depth:
            break
    return ordered(found)[:depth]


def ordered(ranked: list[Scored]) -> list[Scored]:
    """Best first. Recency only breaks ties."""
    ranked.sort(key=_PLACE)
    return sorted(ranked, key=lambda each: (each.exact, each.score, each.passage.date or ""), reverse=True)


def _scores(question: Question, found: list[Passage]) -> list[float]:
    weights = [(f" {term} ", weight) for term, weight in question.weights.items()]
    known = question.weights
    phrases = {f" {a} {b} ": min(known[a], known[b]) for a, b in pairwise(question.order) if a in known and b in known}
    lengths = [passage.own.count(" ") for passage in found]
    usual = sum(lengths) / max(len(found), 1)
    in_file: defaultdict[str, defaultdict[tuple[str, float], int]] = defaultdict(lambda: defaultdict(int))
    scores = []
    for passage, length in zip(found, lengths, strict=True):
        own, topic, near, score = passage.own, passage.topic, passage.near, 0.0
        dilution, held = 1 - LENGTH + LENGTH * length / usual, in_file[passage.key]
        lean = NEIGHBOUR * min(1, SELF_CONTAINED / length)
        for entry in weights:
            term, weight = entry
            count = lean * near.count(term) + QUESTION_BEFORE * (term in passage.asked) + (term in topic)
            if term in own:
                count += own.count(term) / dilution
                held[entry] += 1
            score += weight * count / (count + SATURATION)
        scores.append(score + PHRASE * sum([weight for phrase, weight in phrases.items() if phrase in own]))
    whole = {key: sum(weight * n / (n + 1) for (_, weight), n in held.items()) for key, held in in_file.items()}
    for at, passage in enumerate(found):
        score = scores[at] + FILE * whole[passage.key]
        if question.periods and passage.date and any(dates.holds(each, passage.date) for each in question.periods):
            score += DATE * question.date_weight
        if passage.label and not known.keys().isdisjoint(passage.label.split()):
            score *= LABEL
        if passage.text.endswith("?"):
            score *= ONLY_ASKS
        if question.asks_when and dates.tells_when(passage.text):
            score *= TELLS_WHEN
        scores[at] = score * OPENING if passage.opens else score
    return scores


def _holder(identifier: str) -> Callable[[Passage], bool]:
    """Whether a passage holds this very identifier: 192.0.2.17 is not in 192.0.2.170, nor `a_b` in `a_b_c`."""

    def holds(passage: Passage) -> bool:
        text = f"{passage.text}\n{passage.heading}\n{passage.path if passage.first else ''}"
        text = text.lower() if text.isascii() else fold(text)
        at = text.find(identifier)
        while at >= 0:
            joined = identifier[0] != "#" and _JOINED_BEFORE.search(text, max(at - 2, 0), at)
            if not joined and not _JOINED_AFTER.match(text, at + len(identifier)):
                return True
            at = text.find(identifier, at + 1)
        return False

    return holds
