"""Running pre-flight unasked, and turning its failures into incidents."""

import os

from openclaw_memory import core
from openclaw_memory.core import approval
from openclaw_memory.errors import FAILURES
from openclaw_memory.features import health
from openclaw_memory.hookspecs.health import Finding
from openclaw_memory.language import tr, tr_count
from openclaw_memory.system import changes
from openclaw_memory.system.state import Key
from openclaw_memory.workspace import Workspace

from . import notices

OFFLINE = "OPENCLAW_MEMORY_OFFLINE"
_LAST_ONLINE_RUN = Key("health:last online run", float)
_ONLINE_INPUTS = Key("health:online inputs", list[int])
_RECHECK_SECONDS = 300
"""Between online runs while an online check fails."""


def tick(workspace: Workspace) -> str | None:
    """The job for `tick`: the local checks every time, and those that use the network when they are due."""
    lines = _run(workspace, offline=not _online_is_due(workspace))
    health.context_size.sample(workspace)
    health.alerts.deliver(workspace, outward=True)
    return " ".join(lines) or None


def check_locally(workspace: Workspace) -> None:
    """Run the offline checks and record what changed. The alerts are sent on the next tick."""
    _run(workspace, offline=True)
    health.alerts.deliver(workspace, outward=False)


def recheck(workspace: Workspace) -> None:
    """After a repair, so that nobody is told of a fault that is gone."""
    if notices.CURRENT.get(workspace.state):
        check_locally(workspace)


def _run(workspace: Workspace, *, offline: bool) -> list[str]:
    core.block.refresh(workspace)  # the next turn would repair it anyway: nobody need be woken for that
    findings = health.preflight.preflight(workspace, offline)
    return update_incidents(workspace, findings, offline=offline)


def update_incidents(workspace: Workspace, findings: list[Finding], *, offline: bool) -> list[str]:
    """Open an incident for each new cause of failure and clear those that are gone. Return a line for each change."""
    failing = _failing(findings)
    online: set[str] = set()  # an offline run may clear only what an offline run can see
    if failing and not offline:
        online = failing.keys() - _failing(health.preflight.preflight(workspace, offline=True)).keys()

    lines = []
    to_tell = {}
    if _is_being_set_up(workspace, failing):
        for name, finding in failing.items():
            text = health.incidents.clean(finding.message)
            to_tell[name] = notices.about(workspace, name, text, online=name in online)
    elif failing:
        lines += _open_incidents(workspace, failing, online)

    for incident in health.incidents.open_from_preflight(workspace):
        is_online = incident.source == "online"
        showing = [name for name in failing if name in incident.checks]
        if showing or (offline and is_online):
            titled_after = (showing or incident.checks)[0]
            to_tell[str(incident.id)] = notices.about(workspace, titled_after, incident.title, online=is_online)
        elif incident.key.startswith("secret:") and not health.incidents.origin_of(workspace, incident).causes:
            health.incidents.withdraw(workspace, incident)  # release 0.1.0 opened one for each old note
        else:
            health.incidents.clear_incident(workspace, incident.key)
            health.quiz.note_mended(workspace, incident.checks)
            lines.append(tr("Cleared: {title}", title=incident.title))

    notices.CURRENT.set(workspace.state, to_tell or None)
    notices.LAST_RUN.set(workspace.state, workspace.clock())
    if not offline:
        _LAST_ONLINE_RUN.set(workspace.state, workspace.clock())
        _ONLINE_INPUTS.set(workspace.state, _online_inputs(workspace))
    return lines


def _failing(findings: list[Finding]) -> dict[str, Finding]:
    return {finding.name: finding for finding in findings if finding.level == "fail"}


def _is_being_set_up(workspace: Workspace, failing: dict[str, Finding]) -> bool:
    """A new CORE.md that waits to be filled in or approved is no incident, though the agent hears of it."""
    approvals = len(approval.versions(workspace))
    if failing.keys() & {"fact:name", "fact:role"}:
        return approvals <= 1
    return not approvals and "CORE.md" in failing and core.draft.review.marker(workspace).exists()


def _open_incidents(workspace: Workspace, failing: dict[str, Finding], online: set[str]) -> list[str]:
    """Give each failure to the open incident that has its check or its cause, and the rest to new ones."""
    incidents = health.incidents
    unplaced = {name: health.causes.cause_of(workspace, finding, name in online) for name, finding in failing.items()}
    lines = []

    def place(key: str, names: list[str], stays_online: bool = False) -> None:
        first, *others = (failing[name] for name in names)
        title = _title(first, len(others))
        source = "online" if stays_online or online.intersection(names) else "offline"
        details = tuple(f"{other.message} {other.fix}" for other in others)
        if incidents.open_incident(workspace, key, source, title, first.fix, details):
            lines.append(tr("Pre-flight failed: {title}", title=title))
        incidents.confirm(workspace, key, {name: unplaced.pop(name) for name in names})

    with workspace.database.transaction():
        known = incidents.open_from_preflight(workspace)
        taken = {check for incident in known for check in incident.checks}
        for incident in known:
            its_causes = incidents.origin_of(workspace, incident).causes
            names = []
            for name, cause in unplaced.items():
                if name in incident.checks or (cause in its_causes and name not in taken):
                    names.append(name)
            if names:
                has_unseen_checks = len(incident.checks) > len(names)
                place(incident.key, names, stays_online=incident.source == "online" and has_unseen_checks)

        is_first_run = notices.LAST_RUN.get(workspace.state) is None  # all that was there before us is told together
        groups = [list(unplaced)] if is_first_run else health.causes.grouped(unplaced)
        for names in filter(None, groups):
            place("\n".join(names), names)
    return lines


def _title(first: Finding, more: int) -> str:
    if not more:
        return first.message
    also = tr_count("Also failing: {count} more check.", "Also failing: {count} more checks.", more)
    return f"{first.message} {also}"


def _online_is_due(workspace: Workspace) -> bool:
    """The first run only starts the interval, so that a CORE.md still being written contacts nothing."""
    interval = health.settings.health_settings(workspace).online_minutes * 60
    last_run = _LAST_ONLINE_RUN.get(workspace.state)
    if last_run is None:
        _LAST_ONLINE_RUN.set(workspace.state, workspace.clock())
        return False
    if not interval or os.environ.get(OFFLINE):
        return False
    if health.incidents.open_online(workspace):
        if online_inputs_changed(workspace):
            return True
        interval = min(interval, _RECHECK_SECONDS)
    return not 0 <= workspace.clock() - last_run < interval


def online_inputs_changed(workspace: Workspace) -> bool:
    """Whether CORE.md, the settings or a key file has changed since the last online run."""
    return _ONLINE_INPUTS.get(workspace.state) != _online_inputs(workspace)


def _online_inputs(workspace: Workspace) -> list[int]:
    try:
        key_files = [workspace.path(path) for path in core.sources.secrets(workspace)]
    except FAILURES:
        return []  # pre-flight names the cause
    paths = [approval.approved_file(workspace), workspace.settings_file, *key_files]
    return [hash(changes.stamp_of(path)) for path in paths if os.path.isfile(path)]
