"""A search from start to end, and reading the section around a hit."""

import math
import os
from contextlib import suppress
from datetime import date

from openclaw_memory import hookspecs
from openclaw_memory.core import retired
from openclaw_memory.episodic.entry import trigger_key
from openclaw_memory.errors import Problem
from openclaw_memory.features import search as search_package
from openclaw_memory.hookspecs.search import Hit, Query
from openclaw_memory.system.files import Busy
from openclaw_memory.workspace import Workspace

from .excerpt import excerpt
from .index import Index, View
from .question import Question
from .ranking import newer_first, rank, verbatim, without_copies
from .store import Scope, open_to

MAX_QUERY = 10_000
MAX_HIT = 1600
MAX_READ = 8000
_SHORTEST_CUT = 120
_SOURCES = ("core", "log", "conversations", "notes", "lessons", "archive", "findings", "wiki", "standards")


def search(workspace: Workspace, query: Query) -> list[Hit]:
    if len(query.text) > MAX_QUERY:
        raise Problem(f"A query holds at most {MAX_QUERY:,} characters; search for its key words.")
    if query.budget < 1:
        raise Problem("The budget is a number of characters; give 1 or more.")
    scope, text = _scope(workspace, query), query.text.encode(errors="replace").decode()
    embedders = workspace.hooks.each(hookspecs.search.embedder, workspace)

    marked = retired.marker(workspace, query.trusted)

    def answer(view: View) -> list[Hit]:
        question = Question(text, view, workspace.now().date(), shelves=scope.shelves)
        depth = min(40 + query.budget // 200, 2000)
        ranked = rank(view, question, scope, depth)
        ranked = ranked or ([] if question.order else verbatim(view, text, scope, depth))
        if embedders:
            ranked = workspace.service(search_package.meaning.Meaning).fuse(embedders[0], view, question, scope, ranked)
            ranked = without_copies(ranked, question)
        hits: list[Hit] = []
        room = query.budget
        for each in newer_first(view, ranked, question):
            score, passage = each.score, each.passage
            if hits and room < min(len(passage.text) + len(passage.header) + 1, _SHORTEST_CUT):
                break
            line, shown = excerpt(passage, question.weights, view.analyzer, min(room, MAX_HIT))
            shown = marked(shown)
            room -= len(shown)
            about = passage.heading, passage.date, passage.title, passage.url, passage.speaker or None
            hits.append(Hit(passage.path, line, shown, passage.source, round(score, 3), *about))
        return hits

    return workspace.service(Index).use(answer)


def update(workspace: Workspace, seconds: float = math.inf) -> int:
    """Bring the index up to date, then compute missing vectors for about so long. Return how many."""
    workspace.service(Index).update()
    for embedder in workspace.hooks.each(hookspecs.search.embedder, workspace)[:1]:
        with suppress(Busy):  # another process is at it
            return workspace.service(search_package.meaning.Meaning).fill(embedder, seconds)
    return 0


def read(
    workspace: Workspace, path: str, line: int, trusted: bool, hears: tuple[str, ...], member: bool = False
) -> str:
    """The section of an indexed file that holds a line, with its subsections, as far as this audience may see it."""
    shown = os.path.relpath(workspace.path(path.replace("\0", "")), workspace.root)
    file = next((file for file in workspace.service(Index).scan().files.values() if file.shown == shown), None)
    refusal = Problem(f"`{path[:200]}` is not in the memory that this chat may read; use a path from `memory_find`.")
    if file is None:
        raise refusal
    sees_it_whole = trusted or (member and (file.source.members or file.source.name == "conversations"))
    if not (sees_it_whole or file.source.public or file.source.name == "core"):
        raise refusal
    if file.source.name == "conversations":
        if text := search_package.messages.around(file, line, hears, MAX_READ):
            return retired.marker(workspace, trusted)(text)
        raise refusal
    document = search_package.document.Document(workspace, file)
    lines, sections = document.lines, document.sections
    if not sections:
        raise Problem(document.problem) if trusted and document.problem else refusal
    if line > len(lines):
        raise Problem(f"{shown} has only {len(lines)} lines; search again, as it may have changed.")
    at = max((at for at, section in enumerate(sections) if section.line <= line), default=0)
    if not (sees_it_whole or document.is_public(sections[at])):
        raise refusal
    ends = (
        later.line
        for later in sections[at + 1 :]
        if later.level <= sections[at].level or not (sees_it_whole or document.is_public(later))
    )
    first, end = sections[at].line - 1, next(ends, len(lines) + 1) - 1
    low = high = max(line - 1, first)
    size = 0
    while low > first and (size := size + len(lines[low - 1]) + 1) < MAX_READ // 2:
        low -= 1
    while high < end and (high < line or size + len(lines[high]) < MAX_READ):
        size, high = size + len(lines[high]) + 1, high + 1
    text = retired.marker(workspace, trusted)("\n".join(lines[low:high]).strip("\n"))
    more = f"\n[The section goes on at line {high + 1}.]" if "".join(lines[high:end]).strip() else ""
    return (text if len(text) <= 2 * MAX_READ else f"{text[: 2 * MAX_READ]}…") + more


def render(hits: list[Hit]) -> str:
    """Hits for people and models: where each is from, then its text."""
    found = "\n\n".join(f"{_place(hit)}\n{hit.text}" for hit in hits)
    return found or "Nothing found. Try other words, or fewer filters."


def _place(hit: Hit) -> str:
    heading = " > ".join(title for title in (hit.heading or "").split(" > ") if title != hit.date)
    day = hit.date if hit.date and (hit.speaker or hit.date not in hit.path + heading) else None
    return " · ".join(filter(None, [f"{hit.path}:{hit.line}", heading, day, hit.speaker, hit.url]))


def _scope(workspace: Workspace, query: Query) -> Scope:
    tags: list[tuple[str, ...]] = [] if query.trusted else [open_to(query.member)]
    if query.sources:
        if strange := set(query.sources) - set(_SOURCES):
            known = {
                *_SOURCES,
                *(source.name for source in workspace.hooks.collect(hookspecs.search.sources, workspace)),
            }
            if strange - known:
                raise Problem(f"Unknown source `{min(strange - known)[:40]}`; use one of {', '.join(sorted(known))}.")
        tags.append(tuple(f"source:{name}" for name in query.sources))
    if query.trigger:
        tags.append((f"trigger:{trigger_key(query.trigger)}",))
    try:
        since, until = (date.fromisoformat(day).isoformat() if day else None for day in (query.since, query.until))
    except ValueError:
        raise Problem("`since` and `until` are days; write them as 2027-01-31.") from None
    return Scope(tuple(tags), since, until, hears=query.hears if query.trusted or query.member else ())
