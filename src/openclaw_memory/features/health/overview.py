"""How a workspace stands: what `status`, `/memory status` and the report show."""

from collections import Counter
from contextlib import suppress
from typing import Any

from msgspec import Struct

from openclaw_memory import hookspecs
from openclaw_memory.errors import StateUnavailable
from openclaw_memory.hookspecs.health import Finding, Panel, Table
from openclaw_memory.language import tr, tr_later
from openclaw_memory.session import Session
from openclaw_memory.system.state import Fault
from openclaw_memory.text.markdown import one_line
from openclaw_memory.workspace import Workspace

from . import alerts, context_size, guardian, hook_checks, incidents, quiz, scheduled
from .hook_checks import when
from .preflight import FAULT, as_json, passed, preflight

RECENT_DAYS = 30
_DAY_SECONDS = 86400
_LINES_SHOWN = 8
_LEVELS = {"fail": tr_later("FAIL"), "warn": tr_later("WARN"), "ok": tr_later("OK")}
_PANEL_LABELS = (
    tr_later("alerts:"),
    tr_later("backup:"),
    tr_later("context:"),
    tr_later("core:"),
    tr_later("fleet:"),
    tr_later("guard:"),
    tr_later("guardian:"),
    tr_later("hooks:"),
    tr_later("learn:"),
    tr_later("log:"),
    tr_later("quiz:"),
    tr_later("record:"),
    tr_later("search:"),
    tr_later("wiki:"),
)


class Overview(Struct, frozen=True):
    name: str
    workspace: str
    ok: bool
    findings: list[Finding]
    panels: list[Panel]
    errors: list[Fault]


def overview(workspace: Workspace, detail: bool = False) -> Overview:
    """From local state alone: an offline pre-flight, what the last online one found, and every plugin's panel."""
    panels: list[Panel] = workspace.hooks.each(hookspecs.health.status, workspace, detail=detail)
    findings = preflight(workspace, offline=True)
    with suppress(StateUnavailable):  # pre-flight names the cause
        panels += [
            hook_checks.panel(workspace),
            context_size.panel(workspace),
            quiz.panel(workspace),
            guardian.panel(workspace),
        ]
        panels.append(_alerts_panel(workspace, detail))
        findings = _with_online_failures(workspace, findings)
    name = alerts.agent_name(workspace)
    return Overview(name, str(workspace.root), passed(findings), findings, panels, workspace.state.faults())


def _with_online_failures(workspace: Workspace, findings: list[Finding]) -> list[Finding]:
    online = incidents.open_online(workspace)
    check_again = ""
    if online and scheduled.online_inputs_changed(workspace):  # someone may have mended it since
        check_again = tr("Found earlier: check with `openclaw-memory {command}`.", command="preflight")
    failures = [Finding(incident.checks[0], "fail", incident.title, check_again or incident.fix) for incident in online]
    covered = {check for incident in online for check in incident.checks}
    return failures + [finding for finding in findings if finding.name not in covered]


def _alerts_panel(workspace: Workspace, detail: bool) -> Panel:
    recent = incidents.open_or_since(workspace, workspace.clock() - RECENT_DAYS * _DAY_SECONDS)
    still_open = [incident.title for incident in recent if incident.cleared is None]
    summary = tr("{open} open; {recent} in {days} days", open=len(still_open), recent=len(recent), days=RECENT_DAYS)
    tables = []
    if detail and recent:
        rows = []
        for incident in reversed(recent):
            cleared = when(workspace, incident.cleared) if incident.cleared else tr("still open")
            rows.append([when(workspace, incident.opened), incident.title, cleared])
        tables.append(Table(tr("Incidents"), [tr("Found at"), tr("Fault"), tr("Cleared at")], rows, topic="wrong"))
    return Panel("alerts", summary, {"open": still_open, "recent": len(recent)}, tables)


def as_data(view: Overview) -> dict[str, Any]:
    return {
        "name": view.name,
        "workspace": view.workspace,
        "ok": view.ok,
        "findings": [as_json(finding) for finding in view.findings],
        "panels": {panel.name: {"summary": panel.summary, **panel.data} for panel in view.panels},
        "errors": view.errors,
    }


def verdict(findings: list[Finding]) -> str:
    levels = Counter(finding.level for finding in findings)
    counts = {"failed": levels["fail"], "warned": levels["warn"], "fine": levels["ok"]}
    if passed(findings):
        return tr("PASS ({failed} failed, {warned} to watch, {fine} fine)", **counts)
    return tr("FAIL ({failed} failed, {warned} to watch, {fine} fine)", **counts)


def level_label(level: str) -> str:
    return tr(_LEVELS[level]) if level in _LEVELS else level.upper()


def panel_label(panel: Panel) -> str:
    """A panel's name for people, with its colon. An outside plugin's stays as it is."""
    label = f"{panel.name}:"
    return tr(label) if label in _PANEL_LABELS else label


def as_text(workspace: Workspace, view: Overview, *, columns: bool = True) -> str:
    """One screen. A chat has no fixed-width font, so it gets no `columns`."""
    width = 0
    if columns:
        width = max((len(panel_label(panel)) for panel in view.panels), default=0)
    paragraphs = [
        [f"{view.name}: {verdict(view.findings)}"],
        [f"{panel_label(panel):<{width}} {one_line(panel.summary)}" for panel in view.panels],
        _problem_lines(view),
        _error_lines(workspace, view),
    ]
    return "\n\n".join("\n".join(lines) for lines in paragraphs if lines)


def in_chat(workspace: Workspace, _session: Session, _args: str) -> str:
    return as_text(workspace, overview(workspace), columns=False)


def _problem_lines(view: Overview) -> list[str]:
    problems = [finding for finding in view.findings if finding.level != "ok" and not finding.name.startswith(FAULT)]
    lines = []
    for finding in problems[:_LINES_SHOWN]:
        fix = finding.fix if finding.level == "fail" else ""
        lines.append(one_line(f"{level_label(finding.level)} {finding.message} {fix}"))
    if left_out := problems[_LINES_SHOWN:]:
        lines.append(tr("{count} more: `openclaw-memory preflight` lists them.", count=len(left_out)))
    return lines


def _error_lines(workspace: Workspace, view: Overview) -> list[str]:
    times = {fault.message: when(workspace, fault.at) for fault in view.errors}
    for finding in view.findings:
        if finding.name.startswith(FAULT):
            times.setdefault(finding.message, tr("now"))
    if not times:
        return []
    lines = [f"- {time}: {one_line(message)}" for message, time in times.items()]
    return [tr("Last errors:"), *lines[:_LINES_SHOWN]]
