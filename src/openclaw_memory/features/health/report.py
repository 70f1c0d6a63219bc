"""The HTML report: one page with no script and nothing fetched."""

from collections import Counter
from contextlib import suppress
from datetime import timedelta
from itertools import islice

from msgspec import Struct

from openclaw_memory.episodic import log
from openclaw_memory.episodic.entry import Entry
from openclaw_memory.errors import FAILURES, StateUnavailable, describe
from openclaw_memory.hookspecs.health import Table
from openclaw_memory.system import resources
from openclaw_memory.text.secrets import redact
from openclaw_memory.workspace import Workspace

from . import firing, history, quiz
from .overview import Overview, overview, verdict

_DAYS = 30
_ENTRIES = 200
_ENTRIES_AMONG_MANY = 20


class Plot(Struct, frozen=True):
    """A bar for each of the last days that has a value."""

    title: str
    unit: str
    days: list[str]
    values: dict[str, int]
    top: int
    good: int | None = None
    """Any other value is drawn as bad."""


class Page(Struct, frozen=True):
    view: Overview
    verdict: str
    made: str
    plots: list[Plot]
    tables: list[Table]
    entries: list[Entry]
    log_error: str


def render(workspaces: list[Workspace], title: str | None = None) -> str:
    """The page for one workspace, or for several with an index."""
    pages = [_page(workspace, _ENTRIES_AMONG_MANY if workspaces[1:] else _ENTRIES) for workspace in workspaces]
    title = title or f"Memory of {pages[0].view.name if len(pages) == 1 else f'{len(pages)} agents'}"
    return resources.render("report.html", title=title, pages=pages, redact=redact)


def _page(workspace: Workspace, count: int) -> Page:
    view, log_error = overview(workspace, detail=True), ""
    entries: list[Entry] = []
    plots: list[Plot] = []
    try:
        entries += islice(log.read(workspace), count)
    except FAILURES as error:
        log_error = describe(error)
    if not log_error:
        with suppress(StateUnavailable):  # the findings name the cause
            plots = _plots(workspace)
    tables = [table for panel in view.panels for table in panel.tables]
    made = firing.when(workspace, workspace.clock())
    return Page(view, verdict(view.findings), made, plots, tables, entries, log_error)


def _plots(workspace: Workspace) -> list[Plot]:
    today = workspace.now().date()
    days = [str(today - timedelta(back)) for back in reversed(range(_DAYS))]

    def plot(title: str, unit: str, values: dict[str, int], top: int = 1, good: int | None = None) -> Plot:
        shown = {day: values[day] for day in days if day in values}
        return Plot(title, unit, days, shown, max([top, *shown.values()]), good)

    scores: dict[str, int] = {}
    for attempt in quiz.attempts(workspace):
        day = str(workspace.local(attempt.at).date())
        scores[day] = min(scores.get(day, 100), 100 * attempt.right // attempt.asked)
    failures = Counter(each.date for each in log.read(workspace, days[0], trigger="incident") if each.result != "ok")
    return [
        plot("Quiz score", "%", scores, top=100, good=100),
        plot("Incidents", "", failures, top=2, good=0),
        plot("Added to a turn", " characters", history.sample_context(workspace)),
    ]
