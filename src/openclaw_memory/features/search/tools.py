"""The agent's tools for finding and reading."""

from typing import Annotated

from msgspec import Meta, Struct

from openclaw_memory import audience, hookspecs
from openclaw_memory.features import search
from openclaw_memory.hookspecs.agent import Tool
from openclaw_memory.hookspecs.search import Query
from openclaw_memory.language import tr
from openclaw_memory.session import Session
from openclaw_memory.workspace import Workspace


class FindParams(Struct):
    query: Annotated[str, Meta(description="Key words, a question or an exact identifier; it may name a date")]
    budget: Annotated[int, Meta(ge=1, le=50_000, description="Characters of text to return")] = 3000
    source: Annotated[
        str, Meta(description="One of: core, log, conversations, notes, lessons, archive, wiki, standards")
    ] = ""
    since: Annotated[str, Meta(description="First day, YYYY-MM-DD")] = ""
    until: Annotated[str, Meta(description="Last day, YYYY-MM-DD")] = ""
    trigger: Annotated[str, Meta(description="Only log entries of one kind, such as decision or incident")] = ""


class ReadParams(Struct):
    path: Annotated[str, Meta(description="The path of a hit")]
    line: Annotated[int, Meta(ge=1, description="The line of the hit")] = 1


def _find(workspace: Workspace, session: Session, params: FindParams) -> str:
    trusted = audience.is_trusted(workspace, session)
    rights = audience.rights(workspace, session)
    query = Query(
        text=params.query,
        trusted=trusted,
        budget=params.budget,
        sources=(params.source,) if params.source else (),
        since=params.since,
        until=params.until,
        trigger=params.trigger,
        hears=rights.hears,
        member=bool(rights.member),
    )
    hits = search.find.everywhere(workspace, query)
    room = query.budget - sum(len(hit.text) for hit in hits)
    parts = [search.find.render(hits)]
    parts += workspace.hooks.each(hookspecs.search.found_elsewhere, workspace, query, room)
    if rights.member:
        parts.append(tr("Only standards, members' wiki pages and this member's own conversations were searched."))
    elif not trusted:
        parts.append(tr("This chat is not trusted, so private memory was not searched."))
    return "\n\n".join(parts)


def _read(workspace: Workspace, session: Session, params: ReadParams) -> str:
    trusted = audience.is_trusted(workspace, session)
    rights = audience.rights(workspace, session)
    return search.reading.read(workspace, params.path, params.line, trusted, rights.hears, bool(rights.member))


TOOLS = [
    Tool(
        "memory_find",
        "Search your memory: past conversations, the log, notes, facts, lessons, standards and the wiki. Returns whole "
        "passages with their path and line. Use it before a task and before saying that you do not know.",
        FindParams,
        _find,
        private=False,
    ),
    Tool("memory_read", "Read the whole section around a hit of memory_find.", ReadParams, _read, private=False),
]
