"""The text that a hit shows."""

import math
import re
from collections import Counter

from msgspec import Struct

from openclaw_memory.text.terms import Analyzer

from .passage import Passage

_FOCUS = 250  # characters; about a long sentence
_MOST_IN_FOCUS = 30  # matches
_LONGEST_WORD = 64
_PIECE_OF_A_WORD = rf"\S{{1,{_LONGEST_WORD}}}"  # Chinese has no spaces
_PER_CHARACTER = 1e-6
"""Taken from the value of a stretch, so that the shortest of equal ones wins."""
_ELLIPSES = 2


class Excerpt(Struct, frozen=True):
    line: int
    text: str


class _Match(Struct, frozen=True):
    start: int
    end: int
    term: str


def excerpt(passage: Passage, weights: dict[str, float], analyzer: Analyzer, room: int) -> Excerpt:
    """A passage's text, under its table's header. One that is too long is cut around its best match."""
    header = ""
    if passage.header and len(passage.header) < room // 2:
        header = f"{passage.header}\n"
    room -= len(header)
    text = unpadded(passage)
    if len(text) <= room:
        return Excerpt(passage.line, header + text)
    if room <= _ELLIPSES:
        return Excerpt(passage.line, text[:room])
    room -= _ELLIPSES
    first, last = _densest(_matches(text, weights, analyzer), weights, min(room, _FOCUS))
    start, end = _widened(text, first, last, room)
    opening = "…" if start > 0 else ""
    closing = "…" if end < len(text) else ""
    return Excerpt(passage.line + text.count("\n", 0, start), header + opening + text[start:end] + closing)


def unpadded(passage: Passage) -> str:
    """Its text, without the spaces that align a table's columns."""
    return re.sub("  +", " ", passage.text) if passage.header else passage.text


def _widened(text: str, first: int, last: int, room: int) -> tuple[int, int]:
    """The start and end of `room` characters around a stretch, without half words."""
    margin = max(room - (last - first), 0) // 2
    start = max(0, min(first - margin, len(text) - room))
    end = start + room
    if start > 0:
        gap = re.search(r"\s", text[start - 1 : first])
        if gap:
            start += gap.start()
    if end < len(text):
        last_space = text.rfind(" ", max(last, start + 1), end + 1)
        if last_space > 0:
            end = last_space
    return start, end


def _matches(text: str, weights: dict[str, float], analyzer: Analyzer) -> list[_Match]:
    """Each word that the query asks for."""
    words = text.split()
    if max(map(len, words)) > _LONGEST_WORD:
        words = re.findall(_PIECE_OF_A_WORD, text)
    asked_terms = {word: weights.keys() & analyzer[word].split() for word in set(words)}
    matches = []
    end = 0
    for word in words:
        end = text.find(word, end) + len(word)
        if asked_terms[word]:
            matches += [_Match(end - len(word), end, term) for term in sorted(asked_terms[word])]
    return matches


def _densest(matches: list[_Match], weights: dict[str, float], width: int) -> tuple[int, int]:
    """The shortest stretch with the most of the query. A term that is all over the passage counts for less."""
    counts = Counter(match.term for match in matches)
    best_value = 0.0
    best_stretch = (0, 0)
    for number, first in enumerate(matches):
        value = 0.0
        end = first.end
        seen: set[str] = set()
        for match in matches[number : number + _MOST_IN_FOCUS]:
            if seen and match.end - first.start > width:
                break
            if match.term not in seen:
                seen.add(match.term)
                value += weights[match.term] / math.sqrt(counts[match.term])
                end = match.end
        value -= (end - first.start) * _PER_CHARACTER
        if value > best_value:
            best_value = value
            best_stretch = (first.start, end)
    return best_stretch
