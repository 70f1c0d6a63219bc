"""Passages as the fenced quotes that a turn is shown."""

import re
from itertools import groupby
from typing import NamedTuple

from openclaw_memory.core import prompt
from openclaw_memory.text import fence
from openclaw_memory.workspace import Workspace

from .excerpt import excerpt
from .index import View
from .store import Passage, Scope

_LONGEST = 1600
_SHORTEST_CUT = 200
_WHOLE_PAGE = 1200
"""Characters of a standard or a wiki page that come with a match: one step alone is no procedure."""
_BESIDE = 400
"""The same for the best note or message."""
_FRAME = 470
"""What dates, speakers and fences may add."""
PROCEDURES = ("standards", "wiki")


class Quote(NamedTuple):
    passage: Passage
    text: str
    """All of the passage's, or its best part."""


def page_among(found: list[Passage]) -> Passage | None:
    """The standard or wiki page among the best passages, if there is one."""
    return next((passage for passage in found[:3] if passage.source in PROCEDURES), None)


def with_context(view: View, scope: Scope, found: list[Passage]) -> list[Passage]:
    """The passages, and what stands around the best of them, in the order in which they deserve room."""
    best = found[0]
    page = page_among(found)
    wanted = list(found)
    if page:
        place = wanted.index(page) + 1
        wanted[place:place] = _around(view, scope, page, _WHOLE_PAGE)
    if best.speaker:  # a question comes with its answer, and an answer with its question
        others = _of_file(view, scope, best, 40)
        answer = [other for other in others if other.line > best.line and other.speaker != best.speaker][:1]
        question = [other for other in others if other.line < best.line and other.speaker != best.speaker][-1:]
        asks = best.speaker.startswith("user") and best.text.endswith("?")
        if asks:
            wanted[1:1] = answer
        wanted += answer if best.speaker.startswith("user") else question
    elif best.source not in (*PROCEDURES, "archive", "findings", "log"):  # each has nothing to do with the next one
        wanted += [other for other in _around(view, scope, best, _BESIDE) if other.heading == best.heading]
    return list({(passage.path, passage.line, passage.text): passage for passage in wanted}.values())


def _of_file(view: View, scope: Scope, passage: Passage, lines: int) -> list[Passage]:
    first = passage.line - lines
    last = passage.line + passage.text.count("\n") + lines
    return [other for store in view.stores for other in store.of_file(passage.key, scope, first, last)]


def _around(view: View, scope: Scope, passage: Passage, room: int) -> list[Passage]:
    """Its own section first, and the nearest first."""
    others = _of_file(view, scope, passage, room // 25)
    others.sort(key=lambda other: (other.heading != passage.heading, abs(other.line - passage.line - 0.25)))
    chosen = []
    for other in others:
        room -= len(other.text)
        if room < 0:
            break
        chosen.append(other)
    return chosen


def fit(
    workspace: Workspace, view: View, wanted: list[Passage], weights: dict[str, float], room: int
) -> tuple[list[Quote], list[str]]:
    """As many as fit `room` characters of text, and their fences."""
    limit = room + _FRAME
    quotes: list[Quote] = []
    for passage in wanted:
        fits = len(passage.text) <= min(room, _LONGEST)
        worth_cutting = room >= _SHORTEST_CUT and len(passage.text) > 2 * _SHORTEST_CUT
        if fits or worth_cutting:
            quotes.append(_quote(view, passage, weights, min(room, _LONGEST)))
            room -= len(quotes[-1].text)
    while sum(map(prompt.size, fences := _fences(workspace, view, quotes))) + len(fences) > limit:
        last = quotes.pop()
        if not quotes:  # an emoji counts as two, and each further line of a message is indented
            quotes.append(_quote(view, last.passage, weights, len(last.text) * 3 // 4))
    return quotes, fences


def _quote(view: View, passage: Passage, weights: dict[str, float], room: int) -> Quote:
    if len(passage.text) <= room:
        return Quote(passage, re.sub("  +", " ", passage.text) if passage.header else passage.text)
    return Quote(passage, excerpt(passage, weights, view.analyzer, room)[1].removeprefix(f"{passage.header}\n"))


def _fences(workspace: Workspace, view: View, quotes: list[Quote]) -> list[str]:
    """One for all conversations and one for each file and date, in the order of their first quotes."""
    groups: dict[tuple[str, str | None], list[Quote]] = {}
    for quote in quotes:
        passage = quote.passage
        groups.setdefault(("", None) if passage.speaker else (passage.key, passage.date), []).append(quote)
    fences = []
    for (key, day), group in groups.items():
        first = group[0].passage
        if not key:
            fences.append(fence.fenced(_dialogue(workspace, group), source=first.source))
        elif day:
            fences.append(fence.fenced(_text(group), source=f"{first.path}:{first.line}", date=day))
        else:
            saved = f"{workspace.local(view.files[key].stat.st_mtime):%Y-%m-%d}"
            fences.append(fence.fenced(_text(group), source=f"{first.path}:{first.line}", saved=saved))
    return fences


def _dialogue(workspace: Workspace, quotes: list[Quote]) -> str:
    """The latest first, but an answer after its question."""
    exchanges: list[list[Quote]] = []
    for quote in sorted(quotes, key=lambda quote: (quote.passage.at, quote.passage.path, quote.passage.line)):
        before = exchanges[-1][-1].passage if exchanges else None
        if before and before.path == quote.passage.path and before.exchange == quote.passage.exchange:
            exchanges[-1].append(quote)
        else:
            exchanges.append([quote])
    lines = []
    for exchange in reversed(exchanges):
        for passage, text in exchange:
            lines.append(fence.spoken(f"{workspace.local(passage.at):%Y-%m-%d %H:%M} {passage.speaker}", text))
    return "\n".join(lines)


def _text(quotes: list[Quote]) -> str:
    """In the order of the file, under their headings. A day of the log is read from its end."""
    in_order = sorted(quotes, key=lambda quote: quote.passage.line)
    sections = [list(section) for _, section in groupby(in_order, lambda quote: quote.passage.heading)]
    if quotes[0].passage.source == "log":
        sections.reverse()
    lines = []
    above = ""
    for section in sections:
        heading = section[0].passage.heading
        if heading or above:
            lines.append(f"[{heading.removeprefix(f'{above} > ')}]" if heading else "")
        above = heading
        for header, rows in groupby(section, lambda quote: quote.passage.header):
            lines += [header] if header else []
            lines += [row.text for row in rows]
    return "\n".join(lines)
