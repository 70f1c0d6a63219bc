"""Alerts: one when a fault appears and one when it clears, each recorded here and then passed to every plugin."""

import re
from contextlib import suppress
from functools import partial
from pathlib import Path

import msgspec
from msgspec import Struct

from openclaw_memory import episodic, hookspecs
from openclaw_memory.core.approval import approved
from openclaw_memory.episodic import log
from openclaw_memory.errors import FAILURES, describe
from openclaw_memory.hookspecs.forgetting import Holder
from openclaw_memory.hookspecs.health import Alert
from openclaw_memory.system import files, resources
from openclaw_memory.text.markdown import one_line
from openclaw_memory.text.phrases import Phrase
from openclaw_memory.text.secrets import redact
from openclaw_memory.workspace import Workspace

from . import causes

_SCHEMA = """
CREATE TABLE IF NOT EXISTS incident (
    id INTEGER PRIMARY KEY, key TEXT, source TEXT, title TEXT, fix TEXT, details TEXT, opened REAL, cleared REAL);
CREATE UNIQUE INDEX IF NOT EXISTS incident_open ON incident (key) WHERE cleared IS NULL;
CREATE TABLE IF NOT EXISTS outbox (incident INTEGER, clears INTEGER, done TEXT, PRIMARY KEY (incident, clears))
"""
_RECORD = "record"
_RETRY_SECONDS = 86400
"""How long after a fault has cleared its alerts are still worth sending."""


class Incident(Struct, frozen=True):
    id: int
    key: str
    """The names of the checks that show it, one on a line."""
    source: str
    """Who may clear it: `offline` or `online` pre-flight, or the `quiz`."""
    title: str
    fix: str
    details: str
    """Further lines for the bug report."""
    opened: float
    cleared: float | None

    @property
    def checks(self) -> list[str]:
        return self.key.split("\n")


class Origin(Struct):
    causes: list[str] = []
    seen: float = 0
    """When a check last showed it."""
    speaks: bool | None = None
    """Whether this agent sends its alerts, once that is decided."""


def incidents(workspace: Workspace, where: str = "cleared IS NULL", *values: object) -> list[Incident]:
    """The open incidents, or those that an SQL condition picks; oldest first."""
    workspace.database.schema(_SCHEMA)
    return [
        Incident(*row) for row in workspace.database.sql(f"SELECT * FROM incident WHERE {where} ORDER BY id", *values)
    ]


def clean(text: str) -> str:
    """A text that is fit to pass on: one line, with no secret."""
    return one_line(redact(text))[:2000]


def open_incident(
    workspace: Workspace, key: str, source: str, title: str, fix: str, details: tuple[str, ...] = ()
) -> bool:
    """Queue an alert and return True, unless this fault already has one."""
    title, fix, *lines = map(clean, (title, fix, *details))
    database, values = workspace.database, (source, title, fix, "\n".join(lines))
    database.schema(_SCHEMA)
    with database.transaction():
        if known := incidents(workspace, "key = ? AND cleared IS NULL", key):
            database.sql(
                "UPDATE incident SET source = ?, title = ?, fix = ?, details = ? WHERE id = ?", *values, known[0].id
            )
            return False
        database.sql("INSERT INTO incident VALUES (NULL, ?, ?, ?, ?, ?, ?, NULL)", key, *values, workspace.clock())
        database.sql("INSERT INTO outbox VALUES (last_insert_rowid(), 0, '[]')")
    return True


def origin_of(workspace: Workspace, incident: Incident) -> Origin:
    return workspace.database.get(f"health:origin:{incident.id}", Origin) or Origin()


def _keep_origin(workspace: Workspace, incident: Incident, origin: Origin | None) -> None:
    workspace.database.set(f"health:origin:{incident.id}", origin)


def confirm(workspace: Workspace, incident: Incident, causes_by_check: dict[str, str]) -> None:
    """These checks have just shown an open incident. Any that are new to it raise no alert of their own."""
    key = "\n".join(dict.fromkeys([*incident.checks, *causes_by_check]))
    with workspace.database.transaction():
        workspace.database.sql("UPDATE incident SET key = ? WHERE id = ?", key, incident.id)
        origin = origin_of(workspace, incident)
        origin.causes = sorted({*origin.causes, *causes_by_check.values()})
        origin.seen = workspace.clock()
        _keep_origin(workspace, incident, origin)


def withdraw(workspace: Workspace, incident: Incident) -> None:
    """Close an incident with no all-clear: it is no longer counted as a fault, though nothing was mended."""
    with workspace.database.transaction():
        workspace.database.sql("UPDATE incident SET cleared = ? WHERE id = ?", workspace.clock(), incident.id)
        workspace.database.sql("DELETE FROM outbox WHERE incident = ?", incident.id)


def clear_incident(workspace: Workspace, key: str) -> None:
    workspace.database.schema(_SCHEMA)
    with workspace.database.transaction():
        for incident in incidents(workspace, "key = ? AND cleared IS NULL", key):
            workspace.database.sql("UPDATE incident SET cleared = ? WHERE id = ?", workspace.clock(), incident.id)
            workspace.database.sql("INSERT INTO outbox VALUES (?, 1, '[]')", incident.id)


def deliver(workspace: Workspace, *, outward: bool) -> None:
    """Record each queued alert and, if `outward`, pass it on. Whoever fails is asked again later, in order."""
    database = workspace.database
    database.schema(_SCHEMA)
    failed: dict[str, str] = {}
    with suppress(files.Busy), workspace.lock("alerts", wait=False):
        for number, clears, stored in database.sql("SELECT * FROM outbox ORDER BY rowid"):
            (incident,), done = incidents(workspace, "id = ?", number), msgspec.json.decode(stored, type=set[str])
            channels = workspace.hooks.separately(
                hookspecs.health.alert, workspace, _alert(workspace, incident, bool(clears))
            )
            is_ours = outward and _is_ours_to_send(workspace, incident, bool(clears))
            if outward and not is_ours and incident.cleared is not None:
                channels = {}
            for name in [_RECORD, *(channels if is_ours else ())]:
                if name in done or name in failed:
                    continue
                try:
                    if name == _RECORD:
                        _record(workspace, incident, bool(clears))
                    else:
                        channels[name]()
                except Exception as error:
                    failed[name] = describe(error)
                else:
                    done.add(name)
                    query = "UPDATE outbox SET done = ? WHERE incident = ? AND clears = ?"
                    database.sql(query, msgspec.json.encode(done).decode(), number, clears)
            stale = incident.cleared is not None and workspace.clock() - incident.cleared > _RETRY_SECONDS
            if done >= {_RECORD, *channels} or (stale and _RECORD in done):
                database.sql("DELETE FROM outbox WHERE incident = ? AND clears = ?", number, clears)
                if clears:
                    _keep_origin(workspace, incident, None)
        if failed or outward:
            workspace.state.fault(
                "alerts", f"An alert is not delivered yet: {' '.join(failed.values())}" if failed else None
            )


def _is_ours_to_send(workspace: Workspace, incident: Incident, clears: bool) -> bool:
    """Not while another agent speaks of the same cause; and whoever sent the alert sends its clearing."""
    origin = origin_of(workspace, incident)
    if clears:
        causes.release(workspace, origin.causes)
        return origin.speaks is not False
    if origin.speaks is None or (not origin.speaks and incident.cleared is None):
        origin.speaks = causes.speaks(workspace, origin.causes, origin.seen)
        _keep_origin(workspace, incident, origin)
    return origin.speaks


def report_path(workspace: Workspace, incident: Incident) -> Path:
    slug = re.sub(r"[\W_]+", "-", incident.checks[0].lower())[:40].strip("-")
    name = f"{workspace.local(incident.opened):%Y-%m-%d-%H%M}-{incident.id}-{slug}.md"
    return workspace.root / "memory" / "incidents" / name


def agent_name(workspace: Workspace) -> str:
    try:
        return one_line(approved(workspace).name or workspace.root.name)
    except FAILURES:  # an unreadable CORE.md has an alert of its own, which must go out
        return workspace.root.name


def _alert(workspace: Workspace, incident: Incident, clears: bool) -> Alert:
    agent, cleared = agent_name(workspace), incident.cleared if clears else None
    report = resources.render(
        f"{workspace.settings.language}/incident.md",
        incident=incident,
        agent=agent,
        opened=f"{workspace.local(incident.opened):%Y-%m-%d %H:%M %Z}",
        cleared=cleared and f"{workspace.local(cleared):%Y-%m-%d %H:%M %Z}",
    )
    return Alert(
        incident.id, incident.checks[0], agent, incident.title, incident.fix, report, cleared or incident.opened, clears
    )


def _record(workspace: Workspace, incident: Incident, clears: bool) -> None:
    """The bug report and the log entry. Doing it again after a kill adds nothing, and people's notes are kept."""
    alert, path = _alert(workspace, incident, clears), report_path(workspace, incident)
    existing, ending = files.read_exact(path), alert.report.rstrip().rpartition("\n")[2]
    if existing is None:
        files.write_text(path, alert.report)
    elif clears and ending not in existing:
        files.write_text(path, f"{existing.rstrip()}\n\n{ending}\n")
    shown = str(path.relative_to(workspace.root))
    if clears:
        log.add(workspace, "incident", f"Cleared: {incident.title}", "", "ok", shown, at=alert.at)
    else:
        log.add(workspace, "incident", incident.title, incident.fix, "failed", shown, at=alert.at)


def holders(workspace: Workspace, phrase: Phrase) -> list[Holder]:
    """The incidents and their reports that hold a phrase."""
    found = []
    query = "UPDATE incident SET title = '[forgotten]', fix = '', details = '' WHERE id = ?"
    for incident in incidents(workspace, "1"):
        if phrase.is_in(f"{incident.title} {incident.fix} {incident.details}"):
            found.append(Holder("an incident", incident.title, partial(workspace.database.sql, query, incident.id)))
    for path in sorted(workspace.root.glob("memory/incidents/*.md")):
        found += episodic.forgetting.lines_holding(workspace, path, phrase)
    return found
