"""Searching every agent's log: who changed this, and when."""

from msgspec import Struct
from msgspec.structs import replace

from openclaw_memory import hookspecs
from openclaw_memory.episodic.entry import parse
from openclaw_memory.errors import FAILURES, describe
from openclaw_memory.hookspecs.search import Hit, Query
from openclaw_memory.system import files
from openclaw_memory.text.words import stems
from openclaw_memory.workspace import Workspace

from .folder import Fleet

SOURCE = "fleet"


class Found(Struct):
    agent: str
    path: str
    """Relative to that agent's workspace."""
    line: int
    date: str | None
    heading: str
    text: str


def search(fleet: Fleet, query: Query, reader: str | None = None) -> tuple[list[Found], dict[str, str]]:
    """The best entries within the budget, and the logs that could not be searched. `reader` is a librarian."""
    blueprint = fleet.approved()
    screen = blueprint.screen(reader) if reader else None
    found, failures = [], {}
    for seat in fleet.seats(blueprint):
        with fleet.open(seat.root) as workspace:
            try:
                answers = fleet.hooks.strict(
                    hookspecs.search.search, workspace, query=replace(query, sources=("log",), trusted=True)
                )
            except FAILURES as error:
                failures[seat.name] = describe(error)
                continue
            hits: list[Hit] = [hit for each in answers for hit in each]
            if screen and seat.name != reader:
                hits = [hit for hit in hits if screen.passes(_whole_entry(workspace, hit))]
        found += [Found(seat.name, hit.path, hit.line, hit.date, hit.heading, hit.text) for hit in hits]
    return _best(found, query), failures


def for_librarian(workspace: Workspace, reader: str, query: Query) -> list[Hit]:
    found, failures = search(Fleet.of(workspace), query, reader)
    missed = f"The fleet search could not read the log of {', '.join(failures)}; `fleet search` says why."
    workspace.state.fault("fleet search", missed if failures else None)
    return [
        Hit(f"{each.agent}:{each.path}", each.line, each.text, SOURCE, 1 / rank, each.heading, each.date)
        for rank, each in enumerate(found, 1)
    ]


def _whole_entry(workspace: Workspace, hit: Hit) -> str:
    """A hit may be a cut of its entry, and the cut-off part may be what shows it to be about a server."""
    entries = parse(files.read_text(workspace.root / hit.path) or "", "")
    entry = next((each for each in reversed(entries) if each.line <= hit.line), None)
    return f"{hit.heading}\n{hit.text}\n{entry.render('en') if entry else ''}"


def _best(found: list[Found], query: Query) -> list[Found]:
    """Scores from different indexes do not compare, so rank by the query's words, rare ones counting more."""
    asked = set(stems(query.text))
    held = [asked.intersection(stems(f"{each.heading} {each.text}")) for each in found]
    weight = {word: 1 / sum(word in words for words in held) for words in held for word in words}
    scores = [round(sum(1 + weight[word] for word in words), 6) for words in held]
    ranked = sorted(zip(scores, found, strict=True), key=lambda x: (x[0], x[1].date or "", x[1].heading), reverse=True)
    chosen, room = [], query.budget
    for _, each in ranked:
        if len(each.text) <= room:
            chosen.append(each)
            room -= len(each.text)
    return chosen
