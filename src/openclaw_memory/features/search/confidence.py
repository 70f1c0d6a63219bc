"""Whether a message is surely about a passage, or is small talk."""

import re
from functools import cache

from openclaw_memory.text import wordlists
from openclaw_memory.text.terms import Analyzer, analyzer
from openclaw_memory.text.words import fold

from .index import View
from .question import Question
from .ranking import rank
from .store import Passage, Scope

_WEAK = 0.3  # the worth of an everyday word or a name; most others are worth 1
_UNKNOWN = 0.8
_TECHNICAL = 1.6  # VPN, or a Latin word in a Russian message
_FEW_FILES = 60
_RIVAL = 0.75
_DEPTH = 20
_NAME = re.compile(r"(?<=[\w,] )[A-ZА-ЯЁ][a-zа-яё]+\b")


@cache
def _terms(words: str) -> frozenset[str]:
    return frozenset(analyzer(()).terms(words).split())


def _weak() -> frozenset[str]:
    return _terms(wordlists.SOCIAL) | _terms(wordlists.EVERYDAY)


def _words(message: str) -> set[str]:
    return set(re.findall(r"\w+", fold(message)))


def _telling(message: str) -> set[str]:
    """The terms of a message that could name a topic."""
    return set(analyzer(()).terms(message).split()) - _weak()


def may_have_topic(message: str) -> bool:
    """False for most small talk, which then costs no search."""
    plain = set(analyzer(()).terms(message).split()) - _terms(wordlists.SOCIAL)
    return bool(_telling(message)) or ("?" in message and len(plain) > 1)


def is_small_talk(message: str) -> bool:
    """Whether a message in the middle of a task is beside it."""
    if not _words(message).isdisjoint(wordlists.GO_ON.split()):
        return False
    social = not _terms(wordlists.SOCIAL).isdisjoint(analyzer(()).terms(message).split())
    return len(_telling(message)) < (3 if social else 1)


def confident(view: View, question: Question, scope: Scope) -> list[Passage]:
    """The passages, best first, that share too much with the message for that to be an accident.

    Each source is judged apart, since among thousands of pages almost any two words meet somewhere.
    """
    worth = _worth(question, view.analyzer)
    for term in question.weights.keys() & _weak():
        question.weights[term] /= 2
        question.boosts[term] /= 2
    asks = "?" in question.text or not _words(question.text).isdisjoint(wordlists.REQUEST.split())
    whole, found = min(sum(worth.values()), 7), []
    for source, count in view.recalled.items():
        within = Scope((*scope.tags, (f"source:{source}",)))
        for each in rank(view, question, within, _DEPTH):
            score, passage = each.score, each.passage
            curated = source == "standards" or "standard" in passage.path.lower()
            text = passage.own + passage.topic
            near = "" if source == "archive" else passage.near  # a lesson has nothing to do with the next one
            shared = [
                [worth[t] for t in question.weights if f" {t} " in part] for part in (passage.topic, text, text + near)
            ]
            about, held, close = map(sum, shared)
            if curated or count <= _FEW_FILES:
                sure = (held + close) / 2 + about >= max(1.55, 0.35 * whole)
                if asks:  # a short question or request needs less, if the passage holds most of it
                    sure |= held >= max(1, 0.5 * whole) or (len(shared[1]) > 1 and held >= max(0.6, 0.65 * whole))
            else:
                sure = held >= 2 and held + about >= 3 and held >= 0.7 * whole
            if sure:
                found.append((score * (2 if curated else 1), passage))
    found.sort(key=lambda each: -each[0])
    return [passage for score, passage in found if score >= _RIVAL * found[0][0]]


def _worth(question: Question, terms: Analyzer) -> dict[str, float]:
    """How much each term says about the topic. One that the memory lacks is often a detail of the request."""
    text, unknown = question.text, set(question.unknown)
    names = set(terms.terms(" ".join(_NAME.findall(text))).split()) & unknown
    weak, russian = _weak() | names, re.search("[а-я]", text)
    technical = set(
        terms.terms(" ".join(re.findall("[A-Za-z]{3,}" if russian else r"\b[A-Z]{3,5}\d?\b", text))).split()
    )
    worth = {}
    for term in question.order:
        if term in weak or len(term) < 2 or not term.isalnum() or term[0].isdigit():
            worth[term] = _WEAK
        else:
            worth[term] = _UNKNOWN if term in unknown else _TECHNICAL if term in technical and not text.isupper() else 1
    return worth
