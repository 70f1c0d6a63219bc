"""Alerts: one when a fault appears and one when it clears, each recorded here and then passed to every plugin."""

import re
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

import msgspec

from openclaw_memory import hookspecs
from openclaw_memory.core.approval import approved
from openclaw_memory.episodic import log
from openclaw_memory.errors import FAILURES, describe
from openclaw_memory.hookspecs.health import Alert
from openclaw_memory.language import tr
from openclaw_memory.system import files, resources
from openclaw_memory.text.markdown import one_line
from openclaw_memory.workspace import Workspace

from . import causes, incidents
from .incidents import Incident

_RECORD = "record"
"""The first step of each alert: its bug report and log entry. The other steps are named after their plugins."""
_RETRY_SECONDS = 86400
"""How long after a fault has cleared its alerts are still worth sending."""
_SLUG_CHARS = 40


def deliver(workspace: Workspace, *, outward: bool) -> None:
    """Record each queued alert and, if `outward`, pass it on. Whoever fails is asked again later, in order."""
    workspace.database.schema(incidents.SCHEMA)
    errors: dict[str, str] = {}
    with suppress(files.Busy), workspace.lock("alerts", wait=False):
        for number, clears, steps_done in workspace.database.sql("SELECT * FROM outbox ORDER BY rowid"):
            incident = incidents.by_id(workspace, number)
            done = msgspec.json.decode(steps_done, type=set[str])
            _deliver_one(workspace, incident, done, errors, clears=bool(clears), outward=outward)
        if errors:
            message = tr("An alert is not delivered yet: {cause}", cause=" ".join(errors.values()))
            workspace.state.fault("alerts", message)
        elif outward:
            workspace.state.fault("alerts", None)


def _deliver_one(
    workspace: Workspace, incident: Incident, done: set[str], errors: dict[str, str], *, clears: bool, outward: bool
) -> None:
    """Take the steps that are not `done`. A step in `errors` failed for an earlier alert, so this one waits for it."""
    alert = _alert(workspace, incident, clears)
    targets = workspace.hooks.separately(hookspecs.health.alert, workspace, alert)
    steps: dict[str, Callable[[], object]] = {_RECORD: partial(_record, workspace, incident, alert)}
    if outward and _is_ours_to_send(workspace, incident, clears):
        steps.update(targets)
    elif outward and incident.cleared is not None:
        targets = {}  # another agent spoke of it, and now it is over

    for name, step in steps.items():
        if name in done or name in errors:
            continue
        try:
            step()
        except Exception as error:
            errors[name] = describe(error)
            continue
        done.add(name)
        query = "UPDATE outbox SET done = ? WHERE incident = ? AND clears = ?"
        workspace.database.sql(query, msgspec.json.encode(done).decode(), incident.id, clears)

    is_stale = incident.cleared is not None and workspace.clock() - incident.cleared > _RETRY_SECONDS
    if _RECORD in done and (is_stale or done.issuperset(targets)):
        workspace.database.sql("DELETE FROM outbox WHERE incident = ? AND clears = ?", incident.id, clears)
        if clears:
            incidents.keep_origin(workspace, incident, None)


def _is_ours_to_send(workspace: Workspace, incident: Incident, clears: bool) -> bool:
    """Not while another agent speaks of the same cause; and whoever sent the alert sends its clearing."""
    origin = incidents.origin_of(workspace, incident)
    if clears:
        causes.release(workspace, origin.causes)
        return origin.speaks is not False
    if origin.speaks is None or (not origin.speaks and incident.cleared is None):
        origin.speaks = causes.speaks(workspace, origin.causes, origin.seen)
        incidents.keep_origin(workspace, incident, origin)
    return origin.speaks


def agent_name(workspace: Workspace) -> str:
    try:
        return one_line(approved(workspace).name or workspace.root.name)
    except FAILURES:  # an unreadable CORE.md has an alert of its own, which must go out
        return workspace.root.name


def last_line(alert: Alert) -> str:
    """In the report of an all-clear, the line that says when the fault cleared."""
    return alert.report.rstrip().rpartition("\n")[2]


def _alert(workspace: Workspace, incident: Incident, clears: bool) -> Alert:
    agent = agent_name(workspace)
    cleared = incident.cleared if clears else None
    report = resources.render(
        f"{workspace.settings.language}/incident.md",
        incident=incident,
        agent=agent,
        opened=f"{workspace.local(incident.opened):%Y-%m-%d %H:%M %Z}",
        cleared=cleared and f"{workspace.local(cleared):%Y-%m-%d %H:%M %Z}",
    )
    return Alert(
        id=incident.id,
        key=incident.checks[0],
        agent=agent,
        title=incident.title,
        fix=incident.fix,
        report=report,
        at=cleared or incident.opened,
        cleared=clears,
    )


def _record(workspace: Workspace, incident: Incident, alert: Alert) -> None:
    """The bug report and the log entry. Doing it again after a kill adds nothing, and people's notes are kept."""
    path = _report_path(workspace, incident)
    existing = files.read_exact(path)
    if existing is None:
        files.write_text(path, alert.report)
    elif alert.cleared and last_line(alert) not in existing:
        files.write_text(path, f"{existing.rstrip()}\n\n{last_line(alert)}\n")

    shown = str(path.relative_to(workspace.root))
    if alert.cleared:
        log.add(workspace, "incident", tr("Cleared: {title}", title=incident.title), "", "ok", shown, at=alert.at)
    else:
        log.add(workspace, "incident", incident.title, incident.fix, "failed", shown, at=alert.at)


def _report_path(workspace: Workspace, incident: Incident) -> Path:
    slug = re.sub(r"[\W_]+", "-", incident.checks[0].lower())[:_SLUG_CHARS].strip("-")
    name = f"{workspace.local(incident.opened):%Y-%m-%d-%H%M}-{incident.id}-{slug}.md"
    return workspace.root / "memory" / "incidents" / name
