"""Passages as the fenced quotes that a turn is shown."""

from itertools import groupby
from typing import NamedTuple

from openclaw_memory.core import prompt
from openclaw_memory.text import fence
from openclaw_memory.workspace import Workspace

from .excerpt import excerpt, unpadded
from .index import View
from .passage import Passage, Scope

_LONGEST = 1600
_SHORTEST_CUT = 200
_WHOLE_PAGE = 1200
"""Characters of a standard or a wiki page that come with a match: one step alone is no procedure."""
_BESIDE = 400
"""The same for the best note or message."""
_FRAME = 470
"""What dates, speakers and fences may add."""
_PAGE_PLACES = 3
_LINES_OF_AN_EXCHANGE = 40
_SHORT_LINE = 25  # characters
PROCEDURES = ("standards", "wiki")
_UNRELATED_NEIGHBOURS = ("archive", "findings", "log")
"""Sources in which a passage has nothing to do with the next one."""


class Quote(NamedTuple):
    passage: Passage
    text: str
    """All of the passage's, or its best part."""


def page_among(ranked: list[Passage]) -> Passage | None:
    """The standard or wiki page among the best passages, if there is one."""
    return next((passage for passage in ranked[:_PAGE_PLACES] if passage.source in PROCEDURES), None)


def with_context(view: View, scope: Scope, ranked: list[Passage]) -> list[Passage]:
    """The passages, and what stands around the best of them, in the order in which they deserve room."""
    best = ranked[0]
    wanted = list(ranked)
    if page := page_among(ranked):
        after_page = wanted.index(page) + 1
        wanted[after_page:after_page] = _around(view, scope, page, _WHOLE_PAGE)
    if best.speaker:
        other_half = _other_half(view, scope, best)
        if best.speaker.startswith("user") and best.text.endswith("?"):  # it says little without its answer
            wanted[1:1] = other_half
        else:
            wanted += other_half
    elif best.source not in (*PROCEDURES, *_UNRELATED_NEIGHBOURS):
        wanted += [other for other in _around(view, scope, best, _BESIDE) if other.heading == best.heading]
    distinct = {(passage.path, passage.line, passage.text): passage for passage in wanted}
    return list(distinct.values())


def _other_half(view: View, scope: Scope, message: Passage) -> list[Passage]:
    """The answer to a user's message, or the question before an answer, if there is one."""
    nearby = _within_lines(view, scope, message, _LINES_OF_AN_EXCHANGE)
    by_others = [other for other in nearby if other.speaker != message.speaker]
    if message.speaker.startswith("user"):
        return [other for other in by_others if other.line > message.line][:1]
    return [other for other in by_others if other.line < message.line][-1:]


def _within_lines(view: View, scope: Scope, passage: Passage, lines: int) -> list[Passage]:
    first = passage.line - lines
    last = passage.line + passage.text.count("\n") + lines
    return view.of_file(passage.key, scope, first, last)


def _around(view: View, scope: Scope, passage: Passage, room: int) -> list[Passage]:
    """Its own section first, and the nearest first."""
    others = _within_lines(view, scope, passage, room // _SHORT_LINE)
    middle = passage.line + 0.25  # of two that are as near, the later one wins
    others.sort(key=lambda other: (other.heading != passage.heading, abs(other.line - middle)))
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
    while True:
        fences = _fences(workspace, view, quotes)
        if sum(map(prompt.size, fences)) + len(fences) <= limit:
            return quotes, fences
        last = quotes.pop()
        if not quotes:  # an emoji counts as two, and each further line of a message is indented
            quotes.append(_quote(view, last.passage, weights, len(last.text) * 3 // 4))


def _quote(view: View, passage: Passage, weights: dict[str, float], room: int) -> Quote:
    if len(passage.text) <= room:
        return Quote(passage, unpadded(passage))
    text = excerpt(passage, weights, view.analyzer, room).text
    return Quote(passage, text.removeprefix(f"{passage.header}\n"))


def _fences(workspace: Workspace, view: View, quotes: list[Quote]) -> list[str]:
    """One for all conversations and one for each file and date, in the order of their first quotes."""
    groups: dict[tuple[str, str | None], list[Quote]] = {}
    for quote in quotes:
        passage = quote.passage
        group = (passage.source, None) if passage.speaker else (passage.key, passage.date)
        groups.setdefault(group, []).append(quote)
    return [_fence(workspace, view, together) for together in groups.values()]


def _fence(workspace: Workspace, view: View, quotes: list[Quote]) -> str:
    first = quotes[0].passage
    if first.speaker:
        return fence.fenced(_dialogue(workspace, quotes), source=first.source)
    source = f"{first.path}:{first.line}"
    if first.date:
        return fence.fenced(_text(quotes), source=source, date=first.date)
    saved = workspace.local(view.files[first.key].stat.st_mtime)
    return fence.fenced(_text(quotes), source=source, saved=f"{saved:%Y-%m-%d}")


def _dialogue(workspace: Workspace, quotes: list[Quote]) -> str:
    """The latest first, but an answer after its question."""
    in_order = sorted(quotes, key=lambda quote: (quote.passage.at, quote.passage.path, quote.passage.line))
    grouped = groupby(in_order, lambda quote: (quote.passage.path, quote.passage.exchange))
    exchanges = [list(exchange) for _, exchange in grouped]
    lines = []
    for exchange in reversed(exchanges):
        for passage, text in exchange:
            label = f"{workspace.local(passage.at):%Y-%m-%d %H:%M} {fence.shown_speaker(passage.speaker)}"
            lines.append(fence.spoken(label, text))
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
        if heading:
            new_titles = heading.removeprefix(f"{above} > ")
            lines.append(f"[{new_titles}]")
        elif above:
            lines.append("")
        above = heading
        for header, rows in groupby(section, lambda quote: quote.passage.header):
            if header:
                lines.append(header)
            lines += [row.text for row in rows]
    return "\n".join(lines)
