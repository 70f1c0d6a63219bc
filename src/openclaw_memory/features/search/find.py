"""A search from start to end. Start at `search`."""

import math
from collections.abc import Callable
from contextlib import suppress
from datetime import date

from openclaw_memory import hookspecs
from openclaw_memory.core import retired
from openclaw_memory.episodic.entry import trigger_key
from openclaw_memory.errors import Problem
from openclaw_memory.features import search as search_package
from openclaw_memory.hookspecs.search import Hit, Query
from openclaw_memory.language import tr
from openclaw_memory.system.files import Busy
from openclaw_memory.text import fence
from openclaw_memory.workspace import Workspace

from .excerpt import excerpt
from .index import Index, View
from .passage import Scope, open_to
from .question import Question
from .ranking import Scored, newer_first, rank, verbatim, without_copies

MAX_QUERY = 10_000
MAX_HIT = 1600
_SHORTEST_CUT = 120
_LEAST_DEPTH = 40
_MOST_DEPTH = 2000
_USUAL_HIT = 200
"""Characters. The index is asked for one more passage for each so many of the budget."""
_SOURCES = ("core", "log", "conversations", "notes", "lessons", "archive", "findings", "wiki", "standards")


def everywhere(workspace: Workspace, query: Query) -> list[Hit]:
    """The hits of every plugin that searches, this one included."""
    answers = workspace.hooks.strict(hookspecs.search.search, workspace, query=query)
    return [hit for hits in answers for hit in hits]


def search(workspace: Workspace, query: Query) -> list[Hit]:
    if len(query.text) > MAX_QUERY:
        raise Problem(tr("A query holds at most {limit:,} characters; search for its key words.", limit=MAX_QUERY))
    if query.budget < 1:
        raise Problem(tr("The budget is a number of characters; give 1 or more."))
    scope = _scope(workspace, query)
    text = query.text.encode(errors="replace").decode()
    depth = min(_LEAST_DEPTH + query.budget // _USUAL_HIT, _MOST_DEPTH)
    embedders = workspace.hooks.each(hookspecs.search.embedder, workspace)
    mark_retired = retired.marker(workspace, query.trusted)

    def answer(view: View) -> list[Hit]:
        question = Question(text, view, workspace.now().date(), shelves=scope.shelves)
        ranked = rank(view, question, scope, depth)
        if not ranked and not question.order:
            ranked = verbatim(view, text, scope, depth)
        if embedders:
            ranked = workspace.service(search_package.meaning.Meaning).fuse(embedders[0], view, question, scope, ranked)
            ranked = without_copies(ranked, question)
        return _hits(view, question, newer_first(view, ranked, question), query.budget, mark_retired)

    return workspace.service(Index).use(answer)


def _hits(
    view: View, question: Question, ranked: list[Scored], room: int, mark_retired: Callable[[str], str]
) -> list[Hit]:
    """As many as fit `room` characters."""
    hits: list[Hit] = []
    for candidate in ranked:
        passage = candidate.passage
        whole_size = len(passage.header) + 1 + len(passage.text)
        if hits and room < min(whole_size, _SHORTEST_CUT):
            break
        shown = excerpt(passage, question.weights, view.analyzer, min(room, MAX_HIT))
        hit = Hit(
            path=passage.path,
            line=shown.line,
            text=mark_retired(shown.text),
            source=passage.source,
            score=round(candidate.score, 3),
            heading=passage.heading,
            date=passage.date,
            title=passage.title,
            url=passage.url,
            speaker=passage.speaker or None,
        )
        hits.append(hit)
        room -= len(hit.text)
    return hits


def update(workspace: Workspace, seconds: float = math.inf) -> int:
    """Bring the index up to date, then compute missing vectors for about so long. Return how many."""
    workspace.service(Index).update()
    if embedders := workspace.hooks.each(hookspecs.search.embedder, workspace):
        with suppress(Busy):  # another process is at it
            return workspace.service(search_package.meaning.Meaning).fill(embedders[0], seconds)
    return 0


def render(hits: list[Hit]) -> str:
    """Hits for people and models: where each is from, then its text."""
    if not hits:
        return tr("Nothing found. Try other words, or fewer filters.")
    return "\n\n".join(f"{_place(hit)}\n{hit.text}" for hit in hits)


def _place(hit: Hit) -> str:
    heading = " > ".join(title for title in (hit.heading or "").split(" > ") if title != hit.date)
    day = hit.date
    if day and not hit.speaker and day in hit.path + heading:
        day = None
    speaker = hit.speaker and fence.shown_speaker(hit.speaker)
    return " · ".join(filter(None, [f"{hit.path}:{hit.line}", heading, day, speaker, hit.url]))


def _scope(workspace: Workspace, query: Query) -> Scope:
    tags: list[tuple[str, ...]] = []
    if not query.trusted:
        tags.append(open_to(query.member))
    if query.sources:
        _check_sources(workspace, query.sources)
        tags.append(tuple(f"source:{name}" for name in query.sources))
    if query.trigger:
        tags.append((f"trigger:{trigger_key(query.trigger)}",))
    hears = query.hears if query.trusted or query.member else ()
    return Scope(tuple(tags), _iso_day(query.since), _iso_day(query.until), hears=hears)


def _check_sources(workspace: Workspace, names: tuple[str, ...]) -> None:
    known = set(_SOURCES)
    if not known.issuperset(names):
        known.update(source.name for source in workspace.hooks.collect(hookspecs.search.sources, workspace))
    if unknown := set(names) - known:
        choices = ", ".join(sorted(known))
        raise Problem(tr("Unknown source `{name}`; use one of {choices}.", name=min(unknown)[:40], choices=choices))


def _iso_day(day: str | None) -> str | None:
    try:
        return date.fromisoformat(day).isoformat() if day else None
    except ValueError:
        raise Problem(tr("`since` and `until` are days; write them as 2027-01-31.")) from None
