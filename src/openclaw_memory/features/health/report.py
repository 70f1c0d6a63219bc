"""The HTML report: one page with no script and nothing fetched. Its wording is in `templates/report.html.j2`.

It answers an owner's four questions: what the agent knows, what waits, what went wrong and what it costs.
The figures are the panels' `data`, as `status --json` gives them, so a feature that is off shows none.
"""

from collections import Counter
from contextlib import suppress
from datetime import timedelta
from itertools import islice
from typing import Any

from msgspec import Struct

from openclaw_memory import language
from openclaw_memory.core import approval, proposals
from openclaw_memory.core.model import Section
from openclaw_memory.episodic import log
from openclaw_memory.episodic.entry import TRIGGERS, Entry
from openclaw_memory.errors import FAILURES, StateUnavailable, describe
from openclaw_memory.hookspecs.health import Finding, Table
from openclaw_memory.language import tr, tr_count
from openclaw_memory.system import resources
from openclaw_memory.system.shared_state import INJECTED
from openclaw_memory.text.secrets import redact
from openclaw_memory.workspace import Workspace

from . import context_size, overview, quiz
from .hook_checks import when

_ENTRIES = 200
_ENTRIES_AMONG_MANY = 20
_FULL_SCORE = 100


class Plot(Struct, frozen=True):
    """A bar for each of the last days that has a value."""

    days: list[str]
    values: dict[str, int]
    top: int
    good: int | None
    """Any other value is drawn as bad."""


class Page(Struct):
    """One agent's part of the report."""

    view: overview.Overview
    made: str
    facts: list[Section] = []
    waiting_proposals: list[proposals.Proposal] = []
    edit_waits: bool = False
    has_had_a_turn: bool = False
    plots: dict[str, Plot] = {}
    entries: list[Entry] = []
    log_error: str = ""

    def count(self, panel_name: str, *keys: str) -> int | None:
        """A figure in a panel's data, or None where nothing counted it."""
        value: Any = next((panel.data for panel in self.view.panels if panel.name == panel_name), None)
        for key in keys:
            value = value.get(key) if isinstance(value, dict) else None
        return value if isinstance(value, int) else None

    def tables(self, topic: str) -> list[Table]:
        return [table for panel in self.view.panels for table in panel.tables if table.topic == topic and table.rows]

    def findings(self, level: str) -> list[Finding]:
        return [finding for finding in self.view.findings if finding.level == level]

    @property
    def waiting(self) -> int:
        """How many things wait for a person's decision."""
        total = len(self.waiting_proposals)
        total += self.count("learn", "inbox") or 0
        total += self.count("wiki", "conflicts") or 0
        if self.edit_waits:
            total += 1
        return total


def render(workspaces: list[Workspace], title: str | None = None) -> str:
    """The page for one workspace, or for several with an index. All of it is in the language being spoken."""
    if len(workspaces) == 1:
        pages = [_page(workspaces[0], _ENTRIES)]
        usual_title = tr("Memory of {name}", name=pages[0].view.name)
    else:
        pages = [_page(workspace, _ENTRIES_AMONG_MANY) for workspace in workspaces]
        usual_title = tr_count("Memory of {count} agent", "Memory of {count} agents", len(pages))
    return resources.render(
        "report.html",
        title=title or usual_title,
        pages=pages,
        language=language.spoken.get(),
        redact=redact,
        number=_number,
        trigger_label=_trigger_label,
        level_label=overview.level_label,
        panel_label=overview.panel_label,
    )


def _page(workspace: Workspace, most_entries: int) -> Page:
    """A part that cannot be read is left out: the findings name the cause."""
    page = Page(overview.overview(workspace, detail=True), made=when(workspace, workspace.clock()))
    with suppress(*FAILURES):
        page.edit_waits = workspace.core_file.exists() and approval.is_pending(workspace)
        page.facts = list(approval.approved(workspace).sections)
        page.waiting_proposals = proposals.waiting(workspace)
    with suppress(StateUnavailable):
        page.has_had_a_turn = bool(INJECTED.get(workspace.state))
    try:
        page.entries += islice(log.read(workspace), most_entries)
        with suppress(StateUnavailable):
            page.plots = _plots(workspace)
    except FAILURES as error:
        page.log_error = describe(error)
    return page


def _plots(workspace: Workspace) -> dict[str, Plot]:
    """Those that have something to show."""
    today = workspace.now().date()
    days = [str(today - timedelta(back)) for back in reversed(range(overview.RECENT_DAYS))]

    def plot(values: dict[str, int], *, least_top: int, good: int | None = None) -> Plot:
        shown = {day: values[day] for day in days if day in values}
        return Plot(days, shown, max([least_top, *shown.values()]), good)

    entries = log.read(workspace, days[0], trigger="incident")
    incidents = Counter(entry.date for entry in entries if entry.result != "ok")
    plots = {
        "quiz": plot(_worst_scores(workspace), least_top=_FULL_SCORE, good=_FULL_SCORE),
        "incidents": plot(incidents, least_top=2, good=0),
        "context": plot(context_size.sample(workspace), least_top=1),
    }
    return {name: drawn for name, drawn in plots.items() if drawn.values}


def _worst_scores(workspace: Workspace) -> dict[str, int]:
    scores: dict[str, int] = {}
    for attempt in quiz.attempts(workspace):
        day = str(workspace.local(attempt.at).date())
        score = _FULL_SCORE * attempt.right // attempt.asked
        scores[day] = min(scores.get(day, _FULL_SCORE), score)
    return scores


def _number(value: int) -> str:
    """In Russian a comma would start a fraction."""
    if language.spoken.get() == language.ENGLISH:
        return f"{value:,}"
    return f"{value:,}".replace(",", "\N{NO-BREAK SPACE}")


def _trigger_label(trigger: str) -> str:
    if trigger not in TRIGGERS:
        return trigger
    english, russian = TRIGGERS[trigger]
    return english if language.spoken.get() == language.ENGLISH else russian
