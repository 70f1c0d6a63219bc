"""Searching every agent's log: who changed this, and when."""

from msgspec import Struct
from msgspec.structs import replace

from openclaw_memory import hookspecs
from openclaw_memory.episodic.entry import parse
from openclaw_memory.errors import FAILURES, describe
from openclaw_memory.features.search import dates, find
from openclaw_memory.hookspecs.search import Hit, Query
from openclaw_memory.system import files
from openclaw_memory.text.words import fold, stems
from openclaw_memory.workspace import Workspace

from .folder import Fleet, Seat
from .member import Member
from .spec import Spec

SOURCE = "fleet"
_NAMED = 8


class Found(Struct):
    agent: str
    path: str
    """Relative to that agent's workspace."""
    line: int
    date: str | None
    heading: str
    text: str


def search(
    fleet: Fleet, query: Query, reader: Member | None = None, *, own: bool = True
) -> tuple[list[Found], dict[str, str]]:
    """The best entries within the budget, and the logs that could not be searched. `reader` is the agent that asks."""
    blueprint = fleet.approved()
    screen = blueprint.screen(reader.name) if reader else None
    found, failures = [], {}
    for seat in fleet.seats(blueprint):
        is_own = reader is not None and seat.name == reader.name
        if (is_own and not own) or (reader and not _may_search(blueprint.spec, reader, seat)):
            continue
        with fleet.open(seat.root) as workspace:
            try:
                answers = fleet.hooks.strict(
                    hookspecs.search.search, workspace, query=replace(query, sources=("log",), trusted=True)
                )
                days = _days(workspace, query)
            except FAILURES as error:
                failures[seat.name] = screen.mask(describe(error)) if screen else describe(error)
                continue
            hits: list[Hit] = [hit for each in answers for hit in each]
            if screen and not is_own:
                hits = [hit for hit in hits if screen.passes(_whole_entry(workspace, hit))]
        for hit in hits:
            on_the_day = any(dates.holds(day, hit.date or "") for day in days)
            found.append((on_the_day, Found(seat.name, hit.path, hit.line, hit.date, hit.heading, hit.text)))
    of_the_day = [entry for on_the_day, entry in found if on_the_day]
    return _best(of_the_day or [entry for _, entry in found], query), failures


def is_closed(seat: Seat, reader: Member) -> bool:
    """Whether an agent was told more than the reader. The guard keeps the reader out of its files too."""
    return str(seat.root) in reader.closed


def _may_search(plan: Spec, reader: Member, seat: Seat) -> bool:
    """A log holds its role's business, which no screen can recognise: HR's is not for marketing."""
    if reader.librarian:
        return True
    if is_closed(seat, reader):
        return False
    return seat.role == reader.role or plan.sees_every_block(reader.role)


def whom_to_ask(fleet: Fleet, reader: Member) -> str:
    """The agents that may know more. They are named whatever the query, or it could be used to probe their logs."""
    blueprint = fleet.approved()
    seats = fleet.seats(blueprint)
    closed = [seat.name for seat in seats if is_closed(seat, reader) or not _may_search(blueprint.spec, reader, seat)]
    away = [name for name, machine in fleet.absent(blueprint, seats).items() if machine]
    names = [f"{name} ({blueprint.spec.agents[name].role})" for name in closed + away]
    if not names:
        return ""
    shown = ", ".join([*names[:_NAMED], "…"] if names[_NAMED:] else names)
    return f"You cannot see all that these agents logged, so for the rest ask them or their owners: {shown}."


def for_agent(workspace: Workspace, reader: Member, query: Query, *, own: bool = True) -> list[Hit]:
    found, failures = search(Fleet.of(workspace), query, reader, own=own)
    missed = f"The fleet search could not read the log of {', '.join(failures)}; `fleet search` says why."
    workspace.state.fault("fleet search", missed if failures else None)
    return [
        Hit(f"{each.agent}:{each.path}", each.line, each.text, SOURCE, 1 / rank, each.heading, each.date)
        for rank, each in enumerate(found, 1)
    ]


def beside_own(workspace: Workspace, reader: Member, query: Query, room: int) -> str | None:
    """A question about a day or a kind of entry is about the company, so the other agents' logs answer it too."""
    if SOURCE in query.sources:
        return whom_to_ask(Fleet.of(workspace), reader) or None
    is_about_events = query.since or query.until or query.trigger or _days(workspace, query)
    if not is_about_events or query.sources not in ((), ("log",)):
        return None
    hits = for_agent(workspace, reader, query, own=False)
    shown = []
    for hit in hits:
        if len(hit.text) <= room:
            shown.append(hit)
            room -= len(hit.text)
    parts = [f"From other agents' logs:\n\n{find.render(shown)}"] if shown else []
    if len(shown) < len(hits):
        parts.append('Other agents logged more about this; search again with `source: "fleet"`.')
    parts.append(whom_to_ask(Fleet.of(workspace), reader))
    return "\n\n".join(filter(None, parts)) or None


def _days(workspace: Workspace, query: Query) -> list[str]:
    return dates.periods(fold(query.text), workspace.now().date())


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
