"""Running pre-flight unasked, turning its failures into alerts, and telling the agent."""

import os
import threading

from msgspec import Struct

from openclaw_memory import core
from openclaw_memory.core import approval
from openclaw_memory.errors import FAILURES, describe
from openclaw_memory.features import health
from openclaw_memory.hookspecs.agent import Piece
from openclaw_memory.hookspecs.health import Finding
from openclaw_memory.session import Session
from openclaw_memory.system import background, changes
from openclaw_memory.text.words import counted
from openclaw_memory.workspace import Workspace

OFFLINE = "OPENCLAW_MEMORY_OFFLINE"
_FAILING, _TOLD, _INPUTS = "health:notices", "health:heard", "health:online inputs"
_LAST, _LAST_ONLINE = "health:last run", "health:last online run"
_HEARTBEAT_SECONDS = 600
_RECHECK_SECONDS = 300
_HOOK_WAIT = 1.2
_NOTICE_CHARS = 280


class _Notice(Struct, frozen=True):
    text: str
    """Empty for a fault that the agent is told of in another way."""
    online: bool = False
    dated: bool = False
    """It comes from a check that a hook cannot repeat: of the network, or of the host's jobs."""


def _notice(check: str, text: str, online: bool) -> _Notice:
    is_told_anyway = check.startswith(health.preflight.FAULT) or (check == "CORE.md" and "approved" in text)
    return _Notice("" if is_told_anyway else text[:500], online, online or check.startswith("job:"))


def settle(workspace: Workspace, findings: list[Finding], *, offline: bool) -> list[str]:
    """Open an incident for each new cause of failure and clear those that are gone. Return a line for each change."""
    failing = {finding.name: finding for finding in findings if finding.level == "fail"}
    # An offline run may clear only what an offline run can see.
    local = set(failing)
    if failing and not offline:
        local = {finding.name for finding in health.preflight.preflight(workspace, True) if finding.level == "fail"}
    lines = []
    notices = {}
    if _is_being_set_up(workspace, failing):
        for name, finding in failing.items():
            notices[name] = _notice(name, health.alerts.clean(finding.message), name not in local)
    else:
        lines += _open(workspace, failing, local)
    for incident in health.alerts.incidents(workspace, "cleared IS NULL AND source != 'quiz'"):
        if failing.keys() & incident.checks or (offline and incident.source == "online"):
            notices[str(incident.id)] = _notice(incident.checks[0], incident.title, incident.source == "online")
        elif incident.key.startswith("secret:") and not health.alerts.origin_of(workspace, incident).causes:
            health.alerts.withdraw(workspace, incident)  # release 0.1.0 opened one for each old note
        else:
            health.alerts.clear_incident(workspace, incident.key)
            health.quiz.note_mended(workspace, incident.checks)
            lines.append(f"Cleared: {incident.title}")
    workspace.state.set(_FAILING, notices or None)
    workspace.state.set(_LAST, workspace.clock())
    if not offline:
        workspace.state.set(_LAST_ONLINE, workspace.clock())
        workspace.state.set(_INPUTS, _online_inputs(workspace))
    return lines


def _is_being_set_up(workspace: Workspace, failing: dict[str, Finding]) -> bool:
    """A new CORE.md that waits to be filled in or approved is no incident, though the agent hears of it."""
    approvals = len(approval.versions(workspace))
    if failing.keys() & {"fact:name", "fact:role"}:
        return approvals <= 1
    return not approvals and "CORE.md" in failing and core.draft.review.marker(workspace).exists()


def _open(workspace: Workspace, failing: dict[str, Finding], local: set[str]) -> list[str]:
    """Give each failure to the open incident that has its check or its cause, and the rest to new ones."""
    alerts = health.alerts
    causes = {name: health.causes.cause_of(workspace, finding, name not in local) for name, finding in failing.items()}
    lines = []

    def note(key: str, names: list[str], stays_online: bool = False) -> None:
        first, *others = (failing[name] for name in names)
        title = first.message + (f" Also failing: {counted(len(others), 'more check')}." if others else "")
        source = "offline" if local.issuperset(names) and not stays_online else "online"
        details = tuple(f"{other.message} {other.fix}" for other in others)
        if alerts.open_incident(workspace, key, source, title, first.fix, details):
            lines.append(f"Pre-flight failed: {title}")
        (incident,) = alerts.incidents(workspace, "key = ? AND cleared IS NULL", key)
        alerts.confirm(workspace, incident, {name: causes.pop(name) for name in names})

    if not failing:
        return lines
    with workspace.database.transaction():
        known = alerts.incidents(workspace, "cleared IS NULL AND source != 'quiz'")
        taken = {check for incident in known for check in incident.checks}
        for incident in known:
            shown = alerts.origin_of(workspace, incident).causes
            names = [
                name for name in causes if name in incident.checks or (causes[name] in shown and name not in taken)
            ]
            if names:
                note(incident.key, names, incident.source == "online" and len(incident.checks) > len(names))
        is_first_look = workspace.state.get(_LAST, float) is None  # all that was there before us is told together
        for names in [list(causes)] if is_first_look else health.causes.grouped(causes):
            if names:
                note("\n".join(names), names)
    return lines


def patrol(workspace: Workspace) -> str | None:
    """The job for `tick`: the local checks every time, and those that use the network when they are due."""
    lines = _run(workspace, offline=not _online_is_due(workspace))
    health.history.sample_context(workspace)
    health.alerts.deliver(workspace, outward=True)
    return " ".join(lines) or None


def recheck(workspace: Workspace) -> None:
    """After a repair, so that nobody is told of a fault that is gone. Alerts are sent on the next tick."""
    if _notices(workspace):
        _run(workspace, offline=True)
        health.alerts.deliver(workspace, outward=False)


def notice(workspace: Workspace, session: Session) -> list[Piece]:
    """The failures that this conversation has not heard of, once the local checks have confirmed them."""
    heartbeat = session.kind == "heartbeat"
    if not heartbeat and (not _untold(workspace, session) or core.prompt.untold_faults(workspace, session)):
        return []  # one notice a turn, and a fault is nearer to the cause
    since = workspace.clock() - (workspace.state.get(_LAST, float) or 0)
    confirmed = _check_briefly(workspace, stand_in=heartbeat and not 0 <= since < _HEARTBEAT_SECONDS)
    untold = _untold(workspace, session)
    if not untold:
        return []
    if not heartbeat:  # it shares the owner's session, and its answer may reach nobody
        told = workspace.state.get(_TOLD, set[str], session.id) or set()
        workspace.state.set(_TOLD, sorted(told & _notices(workspace).keys() | untold.keys()), session.id)
    if not confirmed:
        text = "Memory needs a check that takes too long for this turn: run `openclaw-memory preflight --offline`."
        return [Piece("a notice", text, slot="turn", priority=10)]
    telling = [notice for notice in untold.values() if notice.text]
    return [Piece("pre-flight failures", _worded(telling), slot="turn", priority=10)] if telling else []


def _worded(notices: list[_Notice]) -> str:
    """The first failure, within the budget. How to mend it is for a person, whom `preflight` tells."""
    first = notices[0]
    lead = "Memory pre-flight FAILED; tell the owner, and do not rely on this: "
    ending = f" And {len(notices) - 1} more." if notices[1:] else ""
    if first.dated:
        ending += (
            f" Found earlier: check with `openclaw-memory {'preflight' if first.online else 'guardian --dry-run'}`."
        )
    else:
        ending += " `openclaw-memory preflight` has the fix."
    room = _NOTICE_CHARS - len(lead) - len(ending)
    return lead + (first.text if len(first.text) <= room else f"{first.text[: room - 1]}…") + ending


def _notices(workspace: Workspace) -> dict[str, _Notice]:
    return workspace.state.get(_FAILING, dict[str, _Notice]) or {}


def _untold(workspace: Workspace, session: Session) -> dict[str, _Notice]:
    """A hook cannot repeat an online check, so its failure is held back once someone may have mended it."""
    notices = _notices(workspace)
    told = workspace.state.get(_TOLD, set[str], session.id) or set() if notices else set()
    untold = {key: each for key, each in notices.items() if key not in told}
    if any(each.online for each in untold.values()) and _inputs_changed(workspace):
        return {key: each for key, each in untold.items() if not each.online}
    return untold


def _check_briefly(workspace: Workspace, stand_in: bool) -> bool:
    """Run the local checks, and return whether they ended within the time that a hook may wait.

    With `stand_in`, go on to do the work of a timer that has stopped.
    """
    workspace.state.set(_LAST, workspace.clock())
    checked = threading.Event()

    def work() -> None:
        try:
            _run(workspace, offline=True)
            health.alerts.deliver(workspace, outward=False)
            checked.set()
            if stand_in and workspace.long_lived:
                health.guardian.watch(workspace)
                patrol(workspace)
        except FAILURES as error:
            workspace.state.fault("once:pre-flight", f"Pre-flight could not finish: {describe(error)}")

    background.thread(work, daemon=True).start()
    return checked.wait(_HOOK_WAIT)


def _online_inputs(workspace: Workspace) -> list[int]:
    """Changes when CORE.md, the settings or a key file does."""
    try:
        keys = [workspace.path(path) for path in core.sources.secrets(workspace)]
    except FAILURES:
        return []  # pre-flight names the cause
    paths = [approval.approved_file(workspace), workspace.settings_file, *keys]
    return [hash(changes.stamp_of(path)) for path in paths if os.path.isfile(path)]


def _inputs_changed(workspace: Workspace) -> bool:
    return workspace.state.get(_INPUTS, list[int]) != _online_inputs(workspace)


def _run(workspace: Workspace, *, offline: bool) -> list[str]:
    core.block.refresh(workspace)  # the next turn would repair it anyway: nobody need be woken for that
    return settle(workspace, health.preflight.preflight(workspace, offline), offline=offline)


def _online_is_due(workspace: Workspace) -> bool:
    """The first run only starts the interval, so that a CORE.md still being written contacts nothing."""
    seconds, last = (
        health.settings.health_settings(workspace).online_minutes * 60,
        workspace.state.get(_LAST_ONLINE, float),
    )
    if last is None:
        workspace.state.set(_LAST_ONLINE, workspace.clock())
    if last is None or not seconds or os.environ.get(OFFLINE):
        return False
    if health.alerts.incidents(workspace, "cleared IS NULL AND source = 'online'"):
        seconds = 0 if _inputs_changed(workspace) else min(seconds, _RECHECK_SECONDS)
    return not 0 <= workspace.clock() - last < seconds
