"""Pre-flight: every plugin's findings, the worst first."""

from collections.abc import Callable, Iterable
from functools import partial

from openclaw_memory import hookspecs
from openclaw_memory.core.approval import approved
from openclaw_memory.errors import describe
from openclaw_memory.features import health
from openclaw_memory.hookspecs.health import Finding
from openclaw_memory.system import registry
from openclaw_memory.workspace import Workspace

from . import firing, guardian, leaks, local, mentions, quiz
from .settings import health_settings

FAULT = "fault:"
_ORDER = {"fail": 0, "warn": 1, "ok": 2}
_FATAL = ("settings", "state", "plugins", "hook")
"""Other faults are warnings: they come from background work, which is retried and has checks of its own."""


def preflight(workspace: Workspace, offline: bool) -> list[Finding]:
    """Run every check. Nothing is repaired and no alert is raised."""
    is_ours = workspace.state_dir.exists() or workspace.core_file.exists() or registry.knows(workspace.root)
    if not is_ours:  # a wrong folder is left untouched
        return list(local.check_core(workspace))
    workspace.check_database()
    findings = workspace.hooks.collect(hookspecs.health.checks, workspace, offline=offline)
    repairable = {each.message for each in findings if each.repair}  # two plugins may find the same fault
    findings = [_excused(workspace, each) for each in findings if each.repair or each.message not in repairable]
    said = {each.message for each in findings}
    faults = {fault.key: fault.message for fault in workspace.state.faults()}
    if broken := workspace.hooks.load_failure:
        faults["plugins"] = broken
    for key, message in faults.items():
        if message not in said and (broken or key != "plugins"):
            findings.append(Finding(FAULT + key, "fail" if key.partition(":")[0] in _FATAL else "warn", message))
    return sorted(findings, key=lambda each: _ORDER.get(each.level, 0))


def passed(findings: Iterable[Finding]) -> bool:
    return all(each.level != "fail" for each in findings)


def plain(finding: Finding) -> dict[str, object]:
    """A finding as `--json` shows it."""
    fields = {name: getattr(finding, name) for name in ("name", "level", "message", "fix")}
    return fields | {"fixable": finding.repair is not None}


def repair(findings: Iterable[Finding]) -> dict[str, str | None]:
    """Apply the safe fixes. Return each finding's name, with the error if its fix failed."""
    outcomes: dict[str, str | None] = {}
    for finding in findings:
        if finding.level != "ok" and finding.repair:
            try:
                finding.repair()
                outcomes[finding.name] = None
            except Exception as error:
                outcomes[finding.name] = describe(error)
    return outcomes


def own_checks(workspace: Workspace, offline: bool) -> list[Finding]:
    """Health's own findings. A check that cannot run is a failure, and the others still run."""
    checks: dict[str, Callable[[Workspace], Iterable[Finding]]] = {
        "CORE.md": local.check_core,
        "AGENTS.md": local.check_block,
        "files": local.check_files,
        "facts": local.check_facts,
        "paths": local.check_paths,
        "services": partial(_check_services, offline=offline),
        "secrets": leaks.check_secrets,
        "hooks": firing.check_hooks,
        "jobs": guardian.check_jobs,
        "quiz": quiz.check_quiz,
    }
    findings: list[Finding] = []
    for name, check in checks.items():
        try:
            findings += check(workspace)
        except Exception as error:
            findings.append(Finding(f"check:{name}", "fail", f"The check of {name} could not run: {describe(error)}"))
    return findings


def _check_services(workspace: Workspace, offline: bool) -> list[Finding]:
    core = approved(workspace)
    if offline or not core.facts("services"):
        return []
    return health.services.check_services(core, health_settings(workspace).timeout)


def _excused(workspace: Workspace, finding: Finding) -> Finding:
    """Our own names, with a colon or a file's dot, have had their chance; delivery and leaks are never excused."""
    if finding.level != "fail" or not finding.name.replace(" ", "").isalpha():
        return finding
    try:
        return mentions.excuse_by_name(approved(workspace), finding)
    except Exception:
        return finding  # `own_checks` reports an unreadable CORE.md
