"""Searching every agent's log: who changed this, and when."""

from collections import Counter
from typing import TypeVar

from msgspec import Struct
from msgspec.structs import replace

from openclaw_memory import hookspecs
from openclaw_memory.episodic.entry import parse
from openclaw_memory.errors import FAILURES, describe
from openclaw_memory.features.search import dates, find
from openclaw_memory.hookspecs.search import Hit, Query
from openclaw_memory.language import tr
from openclaw_memory.system import files
from openclaw_memory.text.words import fold, stems
from openclaw_memory.workspace import Workspace

from .folder import Fleet, Seat
from .member import SOURCE, Member
from .spec import Spec

_MOST_NAMED = 8
_SCORE_DIGITS = 6
"""Scores are rounded, so that the order in which their parts were added breaks no tie."""


class Found(Struct):
    agent: str
    path: str
    """Relative to that agent's workspace."""
    line: int
    date: str | None
    heading: str
    text: str


_Text = TypeVar("_Text", Found, Hit)


def search(
    fleet: Fleet, query: Query, reader: Member | None = None, *, own: bool = True
) -> tuple[list[Found], dict[str, str]]:
    """The best entries within the budget, and the logs that could not be searched. `reader` is the agent that asks."""
    blueprint = fleet.approved()
    screen = blueprint.screen(reader.name) if reader else None
    log_query = replace(query, sources=("log",), trusted=True)
    found = []
    of_the_day = []
    failures = {}
    for seat in fleet.seats(blueprint):
        is_own = reader is not None and seat.name == reader.name
        if is_own and not own:
            continue
        if reader and not _may_search(blueprint.spec, reader, seat):
            continue
        with fleet.open(seat.root) as workspace:
            try:
                answers = fleet.hooks.strict(hookspecs.search.search, workspace, query=log_query)
                days = _days(workspace, query)
            except FAILURES as error:
                failures[seat.name] = screen.mask(describe(error)) if screen else describe(error)
                continue
            hits = [hit for answer in answers for hit in answer]
            if screen and not is_own:
                hits = [hit for hit in hits if screen.passes(_whole_entry(workspace, hit))]
        for hit in hits:
            entry = Found(seat.name, hit.path, hit.line, hit.date, hit.heading, hit.text)
            found.append(entry)
            if any(dates.holds(day, hit.date or "") for day in days):
                of_the_day.append(entry)
    return _best(of_the_day or found, query), failures


def is_closed(seat: Seat, reader: Member) -> bool:
    """Whether an agent was told more than the reader. The guard keeps the reader out of its files too."""
    return str(seat.root) in reader.closed


def _may_search(plan: Spec, reader: Member, seat: Seat) -> bool:
    """A log holds its role's business, which no screen can recognise: HR's is not for marketing."""
    if reader.librarian:
        return True
    if is_closed(seat, reader):
        return False
    return seat.role == reader.role or plan.gets_every_limited_block(reader.role)


def whom_to_ask(fleet: Fleet, reader: Member) -> str:
    """The agents that may know more. They are named whatever the query, or it could be used to probe their logs."""
    blueprint = fleet.approved()
    seats = fleet.seats(blueprint)
    closed = [seat.name for seat in seats if is_closed(seat, reader) or not _may_search(blueprint.spec, reader, seat)]
    away = [name for name, machine in fleet.absent(blueprint, seats).items() if machine]
    names = [f"{name} ({blueprint.spec.agents[name].role})" for name in closed + away]
    if not names:
        return ""
    if len(names) > _MOST_NAMED:
        names[_MOST_NAMED:] = ["…"]
    return tr(
        "You cannot see all that these agents logged, so for the rest ask them or their owners: {names}.",
        names=", ".join(names),
    )


def for_agent(workspace: Workspace, reader: Member, query: Query, *, own: bool = True) -> list[Hit]:
    found, failures = search(Fleet.of(workspace), query, reader, own=own)
    fault = None
    if failures:
        fault = tr(
            "The fleet search could not read the log of {failures}; `fleet search` says why.",
            failures=", ".join(failures),
        )
    workspace.state.fault("fleet search", fault)
    return [
        Hit(f"{entry.agent}:{entry.path}", entry.line, entry.text, SOURCE, 1 / rank, entry.heading, entry.date)
        for rank, entry in enumerate(found, 1)
    ]


def beside_own(workspace: Workspace, reader: Member, query: Query, room: int) -> str | None:
    """A question about a day or a kind of entry is about the company, so the other agents' logs answer it too."""
    if SOURCE in query.sources:
        return whom_to_ask(Fleet.of(workspace), reader) or None
    is_about_events = query.since or query.until or query.trigger or _days(workspace, query)
    if not is_about_events or query.sources not in ((), ("log",)):
        return None
    hits = for_agent(workspace, reader, query, own=False)
    shown = _fitting(hits, room)
    parts = [tr("From other agents' logs:"), find.render(shown)] if shown else []
    if len(shown) < len(hits):
        parts.append(tr('Other agents logged more about this; search again with `source: "fleet"`.'))
    parts.append(whom_to_ask(Fleet.of(workspace), reader))
    return "\n\n".join(filter(None, parts)) or None


def _days(workspace: Workspace, query: Query) -> list[str]:
    return dates.periods(fold(query.text), workspace.now().date())


def _whole_entry(workspace: Workspace, hit: Hit) -> str:
    """A hit may be a cut of its entry, and the cut-off part may be what shows it to be about a server."""
    entries = parse(files.read_text(workspace.root / hit.path) or "", "")
    entry = next((earlier for earlier in reversed(entries) if earlier.line <= hit.line), None)
    return f"{hit.heading}\n{hit.text}\n{entry.render('en') if entry else ''}"


def _best(found: list[Found], query: Query) -> list[Found]:
    """Scores from different indexes do not compare, so rank by the query's words, rare ones counting more."""
    asked = set(stems(query.text))
    matches = [(entry, asked.intersection(stems(f"{entry.heading} {entry.text}"))) for entry in found]
    entries_with = Counter(word for _, words in matches for word in words)

    def rank(match: tuple[Found, set[str]]) -> tuple[float, str, str]:
        entry, words = match
        score = sum(1 + 1 / entries_with[word] for word in words)
        return round(score, _SCORE_DIGITS), entry.date or "", entry.heading

    matches.sort(key=rank, reverse=True)
    return _fitting([entry for entry, _ in matches], query.budget)


def _fitting(hits: list[_Text], room: int) -> list[_Text]:
    """Each one in turn that there is still room for."""
    chosen = []
    for hit in hits:
        if len(hit.text) <= room:
            chosen.append(hit)
            room -= len(hit.text)
    return chosen
