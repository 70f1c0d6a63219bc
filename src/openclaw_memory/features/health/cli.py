"""The `preflight`, `secrets`, `status`, `report`, `quiz` and `guardian` commands."""

from contextlib import suppress
from functools import partial
from pathlib import Path

import click

from openclaw_memory.core.approval import approved_file
from openclaw_memory.errors import StateUnavailable
from openclaw_memory.features import health
from openclaw_memory.hookspecs.health import Finding
from openclaw_memory.language import tr, tr_later
from openclaw_memory.plugins.commandline import (
    Result,
    dry_run_option,
    examples,
    prints,
    progress,
    wants_json,
    with_workspace,
)
from openclaw_memory.session import OPERATOR
from openclaw_memory.system import files
from openclaw_memory.text.markdown import one_line
from openclaw_memory.workspace import Workspace

from . import alerts, guardian, overview, quiz, scheduled
from .preflight import as_json, passed, preflight, repair

_despite_settings = partial(with_workspace, strict=False)
_COLOURS = {"fail": "red", "warn": "yellow", "ok": "green"}
_JOB_STATES = {
    "present": tr_later("present"),
    "disabled": tr_later("disabled"),
    "missing": tr_later("missing"),
    "restored": tr_later("restored"),
}


@click.command("preflight", epilog=examples("preflight", "preflight --offline --json", "preflight --fix"))
@click.option("--offline", is_flag=True, help="Contact nothing.")
@click.option("--fix", is_flag=True, help="Apply the safe fixes, then check again.")
@click.option("--all", "everything", is_flag=True, help="List the checks that passed too.")
@dry_run_option
@prints
@_despite_settings
def preflight_command(workspace: Workspace, offline: bool, fix: bool, everything: bool, dry_run: bool) -> Result:
    """Check that memory works and that its facts still hold. Exits 0 for PASS and 1 for FAIL."""
    lines = []
    fixed = []
    with progress(tr("Checking")):
        findings = preflight(workspace, offline)
        if fix and dry_run:
            fixed = [finding.name for finding in findings if finding.level != "ok" and finding.repair]
            lines = [tr("Would fix: {name}", name=name) for name in fixed]
        elif fix and (errors := repair(findings)):
            findings = preflight(workspace, offline)
            still_failing = {finding.name for finding in findings if finding.level == "fail"}
            for name, error in errors.items():
                if error or name in still_failing:
                    lines.append(tr("Not fixed: {name}. {cause}", name=name, cause=error or "").strip())
                else:
                    fixed.append(name)
                    lines.append(tr("Fixed: {name}", name=name))
        if not dry_run and approved_file(workspace).exists():  # a folder that is not set up gets no incident
            with suppress(StateUnavailable):  # the findings name the cause
                scheduled.update_incidents(workspace, findings, offline=offline)
                alerts.deliver(workspace, outward=not offline)

    lines += _finding_lines([finding for finding in findings if everything or finding.level != "ok"])
    verdict = overview.verdict(findings)
    lines.append(tr("{verdict}, offline", verdict=verdict) if offline else verdict)
    ok = passed(findings)
    data = {
        "ok": ok,
        "result": "PASS" if ok else "FAIL",
        "offline": offline,
        "fixed": fixed,
        "findings": [as_json(finding) for finding in findings],
    }
    return Result(data, "\n".join(lines), ok=ok)


def _finding_lines(findings: list[Finding]) -> list[str]:
    width = max(len(overview.level_label(level)) for level in _COLOURS)
    lines = []
    for finding in findings:
        label = click.style(overview.level_label(finding.level).ljust(width), _COLOURS.get(finding.level))
        lines.append(f"{label}  {one_line(finding.message)}")
        if finding.fix and finding.level != "ok":
            lines.append(f"{'':<{width}}  {one_line(finding.fix)}")
    return lines


@click.command(epilog=examples("secrets", "secrets --json"))
@prints
@with_workspace
def secrets(workspace: Workspace) -> Result:
    """List the lines of memory files that hold a secret. The secrets themselves are not shown."""
    with progress(tr("Looking")):
        leaks, file_count = health.leaks.leaks(workspace)
    if not leaks:
        return Result({"secrets": leaks}, health.leaks.none_found(file_count))
    advice = tr(
        "Take them out and change them; `log redact` does it for the log. "
        "A file that is meant to hold secrets belongs under Access in CORE.md."
    )
    return Result({"secrets": leaks}, "\n".join([*map(str, leaks), advice]))


@click.command(epilog=examples("status", "status --json"))
@prints
@_despite_settings
def status(workspace: Workspace) -> Result:
    """Show how each part of memory stands. Contacts nothing."""
    view = overview.overview(workspace)
    return Result(overview.as_data(view), overview.as_text(workspace, view))


@click.command(epilog=examples("report", "report --output ~/memory.html"))
@click.option(
    "-o", "--output", type=click.Path(dir_okay=False, path_type=Path), help="Default: the private state folder."
)
@dry_run_option
@prints
@_despite_settings
def report(workspace: Workspace, output: Path | None, dry_run: bool) -> Result:
    """Write one self-contained HTML page. It holds private memory."""
    path = output.expanduser().absolute() if output else workspace.private_dir() / "report.html"
    if dry_run:
        return Result({"path": path}, tr("Would write {path}", path=path))
    files.write_text(path, health.report.render([workspace]))
    return Result({"path": path}, tr("Wrote {path}", path=path))


@click.command(
    "quiz", epilog=examples("quiz", 'quiz --answer 192.0.2.10 --answer "Ada" --answer Friday', "quiz --seed 7")
)
@click.option("-a", "--answer", "answers", multiple=True, help="One for each open question, in order.")
@click.option("--seed", type=int, help="The same seed gives the same questions.")
@prints
@with_workspace
def quiz_command(workspace: Workspace, answers: tuple[str, ...], seed: int | None) -> Result:
    """Ask questions made from CORE.md, or grade the answers. Exits 1 for a failed quiz."""
    if not answers:
        asked = quiz.ask(workspace, OPERATOR, seed)
        text = quiz.questions_text(asked, tr("Run `quiz` again with one --answer for each."))
        return Result({"seed": asked.seed, "questions": asked.questions, "note": quiz.shortfall(asked)}, text)
    marks = quiz.grade(workspace, OPERATOR, list(answers), seed)
    ok = all(mark.right for mark in marks)
    return Result({"ok": ok, "marks": marks}, quiz.marks_text(marks), ok=ok)


@click.group(
    "guardian",
    invoke_without_command=True,
    epilog=examples("guardian adopt", "guardian", "guardian --dry-run", 'guardian drop "Morning digest"'),
)
@dry_run_option
@prints
def guardian_command(dry_run: bool) -> Result | None:
    """Restore the declared jobs that are missing from the host's scheduler. Exits 1 if one is still missing."""
    if not click.get_current_context().invoked_subcommand:
        return _restore_jobs(dry_run=dry_run)
    if dry_run or wants_json():
        raise click.UsageError(tr("Put the options after the subcommand."))
    return None


@with_workspace
def _restore_jobs(workspace: Workspace, dry_run: bool) -> Result:
    with progress(tr("Listing the host's jobs")):
        checked = guardian.guard(workspace, restore=not dry_run)
        if not dry_run:
            scheduled.recheck(workspace)
    jobs = [] if checked.error else checked.jobs
    if checked.error:
        text = checked.error
    elif jobs:
        text = "\n".join(map(_job_line, jobs))
    else:
        text = tr("No jobs are declared; `guardian adopt` records the host's present ones.")
    return Result({"ok": checked.ok, "jobs": jobs, "error": checked.error or None}, text, ok=checked.ok)


def _job_line(job: guardian.JobState) -> str:
    width = max(len(tr(label)) for label in _JOB_STATES.values())
    return f"{tr(_JOB_STATES[job.state]):<{width}}  {one_line(job.name)} {job.error}".rstrip()


@guardian_command.command()
@click.argument("jobs", nargs=-1)
@dry_run_option
@prints
@with_workspace
def adopt(workspace: Workspace, jobs: tuple[str, ...], dry_run: bool) -> Result:
    """Record the host's enabled, repeating jobs in the settings, or only the named JOBS."""
    with progress(tr("Listing the host's jobs")):
        adopted = guardian.adopt(workspace, jobs, dry_run=dry_run)
    wording = tr_later("Would record {job}") if dry_run else tr_later("Recorded {job}")
    lines = [tr(wording, job=one_line(job.name)) for job in adopted]
    return Result({"adopted": [job.key for job in adopted]}, "\n".join(lines) or tr("The host has no such jobs."))


@guardian_command.command()
@click.argument("job")
@prints
@with_workspace
def drop(workspace: Workspace, job: str) -> Result:
    """Forget JOB, by its name or key. The host is not changed."""
    dropped = guardian.drop(workspace, job)
    scheduled.recheck(workspace)
    return Result({"dropped": dropped.key}, tr("Forgot {job}.", job=one_line(dropped.name)))
