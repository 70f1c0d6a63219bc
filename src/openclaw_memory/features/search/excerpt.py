"""The text that a hit shows."""

import re
from collections import Counter

from openclaw_memory.text.terms import Analyzer

from .store import Passage

_FOCUS = 250  # characters; about a long sentence


def excerpt(passage: Passage, weights: dict[str, float], analyzer: Analyzer, room: int) -> tuple[int, str]:
    """A passage's line and text, under its table's header. One that is too long is cut around its best match."""
    header = f"{passage.header}\n" if passage.header and len(passage.header) < room // 2 else ""
    text, room = re.sub("  +", " ", passage.text) if passage.header else passage.text, room - len(header)
    if len(text) <= room:
        return passage.line, header + text
    if room < 3:
        return passage.line, text[:room]
    room -= 2
    first, last = _densest(_matches(text, weights, analyzer), weights, min(room, _FOCUS))
    start = max(0, min(first - max(room - (last - first), 0) // 2, len(text) - room))
    end = start + room
    if start and (gap := re.search(r"\s", text[start - 1 : first])):
        start += gap.start()
    if end < len(text):
        end = cut if (cut := text.rfind(" ", max(last, start + 1), end + 1)) > 0 else end
    shown = f"{'…' * (start > 0)}{text[start:end]}{'…' * (end < len(text))}"
    return passage.line + text.count("\n", 0, start), header + shown


def _matches(text: str, weights: dict[str, float], analyzer: Analyzer) -> list[tuple[int, int, str]]:
    """The start, end and term of each word that the query asks for."""
    runs = re.findall(r"\S{1,64}", text) if max(map(len, words := text.split())) > 64 else words
    wanted = {run: terms for run in set(runs) if (terms := weights.keys() & analyzer[run].split())}
    matches, at = [], 0
    for run in runs:
        at = text.find(run, at) + len(run)
        if run in wanted:
            matches += [(at - len(run), at, term) for term in sorted(wanted[run])]
    return matches


def _densest(matches: list[tuple[int, int, str]], weights: dict[str, float], width: int) -> tuple[int, int]:
    """The shortest stretch with the most of the query. A term that is all over the passage counts for less."""
    counts = Counter(term for _, _, term in matches)
    best, span = 0.0, (0, 0)
    for at, (start, stop, _) in enumerate(matches):
        value, seen = 0.0, set[str]()
        for _, end, term in matches[at : at + 30]:
            if seen and end - start > width:
                break
            if term not in seen:
                seen.add(term)
                value, stop = value + weights[term] / counts[term] ** 0.5, end
        if (value := value - (stop - start) * 1e-6) > best:
            best, span = value, (start, stop)
    return span
