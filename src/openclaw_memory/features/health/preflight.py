"""Pre-flight: every plugin's findings, the worst first."""

from collections.abc import Callable, Iterable
from functools import partial

from openclaw_memory import hookspecs
from openclaw_memory.core.approval import approved
from openclaw_memory.errors import describe
from openclaw_memory.features import health
from openclaw_memory.hookspecs.health import Finding
from openclaw_memory.language import tr
from openclaw_memory.system import registry
from openclaw_memory.workspace import Workspace

from . import file_checks, guardian, hook_checks, leaks, mentions, quiz
from .settings import health_settings

FAULT = "fault:"
"""Starts the name of a finding that shows a stored fault."""
_ORDER = {"fail": 0, "warn": 1, "ok": 2}
_FATAL = ("settings", "state", "plugins", "hook")
"""Other faults are warnings: they come from background work, which is retried and has checks of its own."""


def preflight(workspace: Workspace, offline: bool) -> list[Finding]:
    """Run every check. Nothing is repaired and no alert is raised."""
    is_ours = workspace.state_dir.exists() or workspace.core_file.exists() or registry.knows(workspace.root)
    if not is_ours:  # a wrong folder is left untouched
        return list(file_checks.check_core(workspace))
    workspace.check_database()
    findings = workspace.hooks.collect(hookspecs.health.checks, workspace, offline=offline)
    repairable = {finding.message for finding in findings if finding.repair}  # two plugins may find the same fault
    findings = [finding for finding in findings if finding.repair or finding.message not in repairable]
    findings = [_excused(workspace, finding) for finding in findings]
    findings += _stored_faults(workspace, already_said={finding.message for finding in findings})
    return sorted(findings, key=lambda finding: _ORDER.get(finding.level, 0))


def _stored_faults(workspace: Workspace, already_said: set[str]) -> list[Finding]:
    faults = {fault.key: fault.message for fault in workspace.state.faults()}
    if workspace.hooks.load_failure:
        faults["plugins"] = workspace.hooks.load_failure
    else:
        faults.pop("plugins", None)  # they have just loaded
    findings = []
    for key, message in faults.items():
        if message not in already_said:
            is_fatal = key.partition(":")[0] in _FATAL
            findings.append(Finding(FAULT + key, "fail" if is_fatal else "warn", message))
    return findings


def passed(findings: Iterable[Finding]) -> bool:
    return all(finding.level != "fail" for finding in findings)


def as_json(finding: Finding) -> dict[str, object]:
    return {
        "name": finding.name,
        "level": finding.level,
        "message": finding.message,
        "fix": finding.fix,
        "fixable": finding.repair is not None,
    }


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
        "CORE.md": file_checks.check_core,
        "AGENTS.md": file_checks.check_block,
        "files": file_checks.check_files,
        "facts": file_checks.check_facts,
        "paths": file_checks.check_paths,
        "services": partial(_check_services, offline=offline),
        "secrets": leaks.check_secrets,
        "hooks": hook_checks.check_hooks,
        "jobs": guardian.check_jobs,
        "quiz": quiz.check_quiz,
    }
    findings: list[Finding] = []
    for name, check in checks.items():
        try:
            findings += check(workspace)
        except Exception as error:
            message = tr("The check of {name} could not run: {cause}", name=name, cause=describe(error))
            findings.append(Finding(f"check:{name}", "fail", message))
    return findings


def _check_services(workspace: Workspace, offline: bool) -> list[Finding]:
    core = approved(workspace)
    if offline or not core.facts("services"):
        return []
    return health.services.check_services(core, health_settings(workspace).timeout)


def _excused(workspace: Workspace, finding: Finding) -> Finding:
    """Let Known issues excuse a plugin's failure whose name is plain words, such as "wiki key".

    Paths and services are excused where they are checked; delivery and leaks never are.
    """
    is_plain_words = finding.name.replace(" ", "").isalpha()
    if finding.level != "fail" or not is_plain_words:
        return finding
    try:
        return mentions.excuse_by_name(approved(workspace), finding)
    except Exception:
        return finding  # `own_checks` reports an unreadable CORE.md
