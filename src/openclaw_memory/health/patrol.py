"""Running pre-flight unasked, turning its failures into alerts, and telling the agent."""

import os
import threading
from contextlib import suppress

from ..hookspecs.agent import Piece
from ..hookspecs.health import Finding
from ..session import Session
from ..state import UNAVAILABLE
from ..workspace import Workspace

OFFLINE = "OPENCLAW_MEMORY_OFFLINE"
_FAILING = "health:failing"
_LAST, _LAST_ONLINE = "health:last run", "health:last online run"
_HEARTBEAT_SECONDS = 600
_RECHECK_SECONDS = 300
_HOOK_WAIT = 0.7


def settle(workspace: Workspace, findings: list[Finding], *, offline: bool) -> list[str]:
    """Open an incident for each new failure and clear those that are gone. Return a line for each change."""
    from . import alerts
    from .preflight import FAULT, preflight

    failing = {each.name: each for each in findings if each.level == "fail"}
    # An offline run may clear only what an offline run can see.
    local = (
        failing.keys() if offline or not failing else {e.name for e in preflight(workspace, True) if e.level == "fail"}
    )
    lines = []
    for name, finding in failing.items():
        if alerts.open_incident(
            workspace, name, "offline" if name in local else "online", finding.message, finding.fix
        ):
            lines.append(f"Pre-flight failed: {finding.message}")
    notices = {}
    for incident in alerts.incidents(workspace, "cleared IS NULL AND source != 'quiz'"):
        if incident.key not in failing and (incident.source == "offline" or not offline):
            alerts.clear_incident(workspace, incident.key)
            lines.append(f"Cleared: {incident.title}")
        elif not incident.key.startswith(FAULT):  # every turn is told of faults already
            notices[incident.id] = f"- {incident.title} {incident.fix}"[:500]
    workspace.state.set(_FAILING, notices or None)
    workspace.state.set(_LAST, workspace.clock())
    if not offline:
        workspace.state.set(_LAST_ONLINE, workspace.clock())
    return lines


def patrol(workspace: Workspace) -> str | None:
    """The job for `tick`: the local checks every time, and those that use the network when they are due."""
    from . import alerts, history

    lines = _run(workspace, offline=not _online_is_due(workspace))
    history.sample_context(workspace)
    alerts.deliver(workspace, outward=True)
    return " ".join(lines) or None


def recheck(workspace: Workspace) -> None:
    """After a repair, so that nobody is told of a fault that is gone. Alerts are sent on the next tick."""
    from . import alerts

    if workspace.state.get(_FAILING, dict[int, str]):
        _run(workspace, offline=True)
        alerts.deliver(workspace, outward=False)


def on_heartbeat(workspace: Workspace) -> None:
    """Stand in for a timer that has stopped. The hook waits only for the local checks, and not for long."""
    if 0 <= workspace.clock() - (workspace.state.get(_LAST, float) or 0) < _HEARTBEAT_SECONDS:
        return
    workspace.state.set(_LAST, workspace.clock())
    checked = threading.Event()

    def work() -> None:
        from . import alerts, guardian

        with suppress(*UNAVAILABLE):  # `faults` reports an unusable database
            _run(workspace, offline=True)
            alerts.deliver(workspace, outward=False)
            checked.set()
            if workspace.long_lived:
                guardian.watch(workspace)
                patrol(workspace)

    threading.Thread(target=work, daemon=True).start()
    checked.wait(_HOOK_WAIT)


def notice(workspace: Workspace, session: Session) -> list[Piece]:
    """The failures that this conversation has not heard of."""
    failing = workspace.state.get(_FAILING, dict[int, str]) or {}
    told = workspace.state.get("health:told", set[int], session.id) or set() if failing else set()
    lines = tuple(line for number, line in failing.items() if number not in told)
    if not lines:
        return []
    if session.kind != "heartbeat":  # it shares the owner's session, and its answer may reach nobody
        workspace.state.set("health:told", sorted(failing), session.id)
    heading = "Memory pre-flight FAILED. Tell the owner, and do not rely on the facts that it names:"
    return [Piece("pre-flight failures", heading, lines[:10], "turn", priority=10)]


def _run(workspace: Workspace, *, offline: bool) -> list[str]:
    from ..core import block
    from .preflight import preflight

    block.refresh(workspace)  # the next turn would repair it anyway: nobody need be woken for that
    return settle(workspace, preflight(workspace, offline), offline=offline)


def _online_is_due(workspace: Workspace) -> bool:
    """The first run only starts the interval, so that a CORE.md still being written contacts nothing."""
    from . import alerts
    from .settings import health_settings

    seconds, last = health_settings(workspace).online_minutes * 60, workspace.state.get(_LAST_ONLINE, float)
    if last is None:
        workspace.state.set(_LAST_ONLINE, workspace.clock())
    if last is None or not seconds or os.environ.get(OFFLINE):
        return False
    if alerts.incidents(workspace, "cleared IS NULL AND source = 'online'"):
        seconds = min(seconds, _RECHECK_SECONDS)
    return not 0 <= workspace.clock() - last < seconds
