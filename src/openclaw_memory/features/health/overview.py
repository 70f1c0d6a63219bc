"""How a workspace stands: what `status`, `/memory status` and the report show."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from msgspec import Struct

from openclaw_memory import hookspecs
from openclaw_memory.errors import StateUnavailable
from openclaw_memory.hookspecs.health import Finding, Panel, Table
from openclaw_memory.session import Session
from openclaw_memory.system.state import Fault
from openclaw_memory.text.markdown import one_line
from openclaw_memory.workspace import Workspace

from . import alerts, firing, guardian, history, quiz
from .preflight import FAULT, passed, plain, preflight

_SHOWN = 8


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
    own: tuple[Callable[[Workspace], Panel], ...] = (firing.panel, history.context_panel, quiz.panel, guardian.panel)
    findings = preflight(workspace, offline=True)
    with suppress(StateUnavailable):  # pre-flight names the cause
        panels += [make(workspace) for make in own]
        panels.append(_alerts_panel(workspace, detail))
        online = alerts.incidents(workspace, "cleared IS NULL AND source = 'online'")
        findings = [Finding(each.checks[0], "fail", each.title, each.fix) for each in online] + [
            finding for finding in findings if all(finding.name not in each.checks for each in online)
        ]
    name = alerts.agent_name(workspace)
    return Overview(name, str(workspace.root), passed(findings), findings, panels, workspace.state.faults())


def as_data(view: Overview) -> dict[str, Any]:
    return {
        "name": view.name,
        "workspace": view.workspace,
        "ok": view.ok,
        "findings": [plain(finding) for finding in view.findings],
        "panels": {panel.name: {"summary": panel.summary, **panel.data} for panel in view.panels},
        "errors": view.errors,
    }


def verdict(findings: list[Finding]) -> str:
    counts = {level: sum(each.level == level for each in findings) for level in ("fail", "warn", "ok")}
    tally = f"{counts['fail']} failed, {counts['warn']} to watch, {counts['ok']} fine"
    return f"{'PASS' if passed(findings) else 'FAIL'} ({tally})"


def as_text(workspace: Workspace, view: Overview, *, columns: bool = True) -> str:
    """One screen. A chat has no fixed-width font, so it gets no `columns`."""
    width = max((len(panel.name) for panel in view.panels), default=0) + 1 if columns else 0
    lines = [f"{view.name}: {verdict(view.findings)}", ""]
    lines += [f"{panel.name + ':':<{width}} {one_line(panel.summary)}" for panel in view.panels]
    problems = [each for each in view.findings if each.level != "ok" and not each.name.startswith(FAULT)]
    if problems:
        lines.append("")
        lines += [
            one_line(f"{e.level.upper()} {e.message} {e.fix if e.level == 'fail' else ''}") for e in problems[:_SHOWN]
        ]
    if problems[_SHOWN:]:
        lines.append(f"{len(problems) - _SHOWN} more: `openclaw-memory preflight` lists them.")
    errors = {each.message: firing.when(workspace, each.at) for each in view.errors}
    errors |= {
        each.message: "now" for each in view.findings if each.name.startswith(FAULT) and each.message not in errors
    }
    if errors:
        lines += [
            "",
            "Last errors:",
            *(f"- {at}: {one_line(message)}" for message, at in list(errors.items())[:_SHOWN]),
        ]
    return "\n".join(lines)


def in_chat(workspace: Workspace, _session: Session, _args: str) -> str:
    return as_text(workspace, overview(workspace), columns=False)


def _alerts_panel(workspace: Workspace, detail: bool) -> Panel:
    recent = alerts.incidents(workspace, "cleared IS NULL OR opened > ?", workspace.clock() - 30 * 86400)
    still = [each.title for each in recent if each.cleared is None]
    rows = [
        [
            firing.when(workspace, each.opened),
            each.title,
            firing.when(workspace, each.cleared) if each.cleared else "open",
        ]
        for each in reversed(recent if detail else [])
    ]
    tables = [Table("Incidents", ["Found", "Fault", "Cleared"], rows)] if rows else []
    return Panel(
        "alerts", f"{len(still)} open; {len(recent)} in 30 days", {"open": still, "recent": len(recent)}, tables
    )
