"""Scoring the passages that the index nominates.

The base is BM25 over a passage, its headings and, at less weight, its neighbours: the words of a question are often
spread over a lead-in and the line that answers it.
"""

import re
from collections import defaultdict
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
from .passage import Passage, Scope
from .question import Question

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
SAME_FILE_TIMES = 9  # at most

_MOSTLY_DISTINCT = 0.6  # with fewer, copies have crowded out other texts
_DEEPER = 6
_VERBATIM_WORDS = 20
_VERBATIM_CHARS = 100  # a passage of this length with one match scores a half

_PLACE = attrgetter("passage.path", "passage.line")
_JOINED_BEFORE = r"(?:[a-zа-я\d]_?|\d\.)\Z"  # the "a_" of a_b, or the "1." of 1.2
_JOINED_AFTER = r"_?[a-zа-я\d]|\.\d"  # the "_b" of a_b, or the ".2" of 1.2


class Scored(Struct, gc=False):
    score: float
    passage: Passage
    exact: int = 0
    """How many of the query's identifiers it holds as written."""


def passages_of(ranked: list[Scored]) -> list[Passage]:
    return [candidate.passage for candidate in ranked]


def rank(view: View, question: Question, scope: Scope, depth: int) -> list[Scored]:
    """About `depth` passages from each store, best first."""
    ranked = _ranked(view, question, scope, depth)
    distinct = without_copies(ranked, question)
    if len(ranked) >= depth and len(distinct) < len(ranked) * _MOSTLY_DISTINCT:
        distinct = without_copies(_ranked(view, question, scope, depth * _DEEPER), question)
    return distinct


def without_copies(ranked: list[Scored], question: Question) -> list[Scored]:
    """Each text once, from its live file, in the place of its best copy."""
    passages = passages_of(ranked)
    shown_for = copies.repeated(passages, question.periods)
    outdated = set() if question.periods else copies.earlier_versions({passage.path for passage in passages})
    if not (shown_for or outdated):
        return ranked
    best: dict[int, Scored] = {}
    for place, candidate in enumerate(ranked):
        live = shown_for.get(place, place)
        score = candidate.score
        if passages[live].path in outdated:
            score *= EARLIER_VERSION
        best.setdefault(live, Scored(score, passages[live], candidate.exact))
    distinct = list(best.values())
    return ordered(distinct) if outdated else distinct


def newer_first(view: View, ranked: list[Scored], question: Question) -> list[Scored]:
    """The best passage's later rivals go before it, and take its score."""
    places = rivals.newer(view, passages_of(ranked), question)
    promoted = [Scored(ranked[0].score, ranked[place].passage, ranked[place].exact) for place in places]
    return promoted + [candidate for place, candidate in enumerate(ranked) if place not in places]


def _ranked(view: View, question: Question, scope: Scope, depth: int) -> list[Scored]:
    asked = question.boosts | {f"@{period}": DATE for period in question.periods}
    nominated = [passage for store in view.stores for passage in store.nominate(asked, scope, depth, view.outdated)]
    return scored(question, nominated)


def scored(question: Question, passages: list[Passage]) -> list[Scored]:
    """These passages, best first, without those that have nothing of the question."""
    scores = _scores(question, passages)
    ranked = [Scored(score, passage) for score, passage in zip(scores, passages, strict=True) if score]
    if question.identifiers:
        best = max(scores, default=0.0)
        for candidate in ranked:
            candidate.exact = _identifiers_held(candidate.passage, question.identifiers)
            candidate.score += best * candidate.exact
    better_in_file: defaultdict[str, int] = defaultdict(int)
    for candidate in ordered(ranked):
        key = candidate.passage.key
        if key in better_in_file:
            candidate.score *= SAME_FILE ** min(better_in_file[key], SAME_FILE_TIMES)
        better_in_file[key] += 1
    return ordered(ranked)


def verbatim(view: View, text: str, scope: Scope, depth: int) -> list[Scored]:
    """Passages that hold these words in a row, for a query like "The Who": the index has no stop words."""
    words = re.findall(r"\w+", _lower(text))[:_VERBATIM_WORDS]
    if not words:
        return []
    first_word = rf"{words[0]}(?<!\w{words[0]})"  # far quicker than a leading \b
    phrase = re.compile(r"\W+".join([first_word, *words[1:]]) + r"\b")
    ranked: list[Scored] = []
    allowed = view.within(scope) & view.files.keys()
    for key in sorted(allowed, key=lambda key: (-view.files[key].stat.st_mtime, key)):
        with suppress(Problem, OSError):
            if phrase.search(_lower(files.read_text(Path(view.files[key].path)) or "")):
                ranked += _with_phrase(phrase, view.of_file(key, scope))
        if len(ranked) >= depth:
            break
    return ordered(ranked)[:depth]


def _with_phrase(phrase: re.Pattern[str], passages: list[Passage]) -> list[Scored]:
    ranked = []
    for passage in passages:
        count = len(phrase.findall(_lower(passage.text)))
        if passage.opens:
            count += len(phrase.findall(_lower(passage.heading)))
        if count:
            ranked.append(Scored(count / (count + len(passage.text) / _VERBATIM_CHARS), passage))
    return ranked


def _lower(text: str) -> str:
    return text.lower().replace("ё", "е")


def ordered(ranked: list[Scored]) -> list[Scored]:
    """Best first. Recency only breaks ties."""
    ranked.sort(key=_PLACE)
    return sorted(ranked, key=_merit, reverse=True)


def _merit(candidate: Scored) -> tuple[int, float, str]:
    return candidate.exact, candidate.score, candidate.passage.date or ""


def _scores(question: Question, passages: list[Passage]) -> list[float]:
    weights = {f" {term} ": weight for term, weight in question.weights.items()}
    phrases = _phrases(question)
    lengths = [passage.own.count(" ") for passage in passages]
    usual_length = sum(lengths) / max(len(passages), 1)
    holders: defaultdict[str, dict[str, int]] = defaultdict(dict)  # by file and term, how many passages
    scores = []
    for passage, length in zip(passages, lengths, strict=True):
        dilution = 1 - LENGTH + LENGTH * length / usual_length
        neighbour_share = NEIGHBOUR * min(1, SELF_CONTAINED / length)
        in_file = holders[passage.key]
        score = 0.0
        has_own_match = False
        for term, weight in weights.items():
            count = 0.0
            if in_near := passage.near.count(term):
                count += neighbour_share * in_near
                if term in passage.asked:
                    count += QUESTION_BEFORE
            if term in passage.topic:
                count += 1
            if in_own := passage.own.count(term):
                count += in_own / dilution
                has_own_match = True
                in_file[term] = in_file.get(term, 0) + 1
            if count:
                score += weight * count / (count + SATURATION)
        if has_own_match:
            score += PHRASE * sum([weight for phrase, weight in phrases.items() if phrase in passage.own])
        scores.append(score)
    file_scores = {
        key: FILE * sum([weights[term] * count / (count + 1) for term, count in in_file.items()])
        for key, in_file in holders.items()
    }
    return [
        _adjusted(score + file_scores[passage.key], question, passage)
        for score, passage in zip(scores, passages, strict=True)
    ]


def _phrases(question: Question) -> dict[str, float]:
    """Each pair of known terms that stand side by side, with the lesser weight."""
    weights = question.weights
    return {
        f" {first} {second} ": min(weights[first], weights[second])
        for first, second in pairwise(question.order)
        if first in weights and second in weights
    }


def _adjusted(score: float, question: Question, passage: Passage) -> float:
    """The score for its words, with what else speaks for or against a passage."""
    if question.periods and dates.any_holds(question.periods, passage.date):
        score += DATE * question.date_weight
    if passage.label and not question.weights.keys().isdisjoint(passage.label.split()):
        score *= LABEL
    if passage.text.endswith("?"):
        score *= ONLY_ASKS
    if question.asks_when and dates.tells_when(passage.text):
        score *= TELLS_WHEN
    if passage.opens:
        score *= OPENING
    return score


def _identifiers_held(passage: Passage, identifiers: list[str]) -> int:
    path = passage.path if passage.first else ""
    text = f"{passage.text}\n{passage.heading}\n{path}"
    text = text.lower() if text.isascii() else fold(text)
    return len([identifier for identifier in identifiers if _holds_whole(text, identifier)])


def _holds_whole(text: str, identifier: str) -> bool:
    """192.0.2.17 is not in 192.0.2.170, nor `a_b` in `a_b_c`."""
    start = text.find(identifier)
    while start >= 0:
        end = start + len(identifier)
        joined_before = identifier[0] != "#" and re.search(_JOINED_BEFORE, text[max(start - 2, 0) : start])
        joined_after = re.match(_JOINED_AFTER, text[end : end + 2])
        if not (joined_before or joined_after):
            return True
        start = text.find(identifier, start + 1)
    return False
