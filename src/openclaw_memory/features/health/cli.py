"""The `preflight`, `secrets`, `status`, `report`, `quiz` and `guardian` commands."""

from contextlib import suppress
from functools import partial
from pathlib import Path

import click

from openclaw_memory.core.approval import approved_file
from openclaw_memory.errors import StateUnavailable
from openclaw_memory.features import health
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

from . import alerts, guardian, overview, patrol, quiz
from .preflight import passed, plain, preflight, repair

_despite_settings = partial(with_workspace, strict=False)
_COLOURS = {"fail": "red", "warn": "yellow", "ok": "green"}


@click.command("preflight", epilog=examples("preflight", "preflight --offline --json", "preflight --fix"))
@click.option("--offline", is_flag=True, help="Contact nothing.")
@click.option("--fix", is_flag=True, help="Apply the safe fixes, then check again.")
@click.option("--all", "everything", is_flag=True, help="List the checks that passed too.")
@dry_run_option
@prints
@_despite_settings
def preflight_command(workspace: Workspace, offline: bool, fix: bool, everything: bool, dry_run: bool) -> Result:
    """Check that memory works and that its facts still hold. Exits 0 for PASS and 1 for FAIL."""
    lines, fixed = [], []
    with progress("Checking"):
        findings = preflight(workspace, offline)
        if fix and dry_run:
            fixed = [each.name for each in findings if each.level != "ok" and each.repair]
            lines = [f"Would fix: {name}" for name in fixed]
        elif fix and (outcomes := repair(findings)):
            findings = preflight(workspace, offline)
            fixed = [name for name in outcomes if not any(e.name == name and e.level == "fail" for e in findings)]
            fixed = [name for name in fixed if not outcomes[name]]
            lines = [f"Fixed: {n}" if n in fixed else f"Not fixed: {n}. {e or ''}".strip() for n, e in outcomes.items()]
        if not dry_run and approved_file(workspace).exists():  # a folder that is not set up gets no incident
            with suppress(StateUnavailable):  # the findings name the cause
                patrol.settle(workspace, findings, offline=offline)
                alerts.deliver(workspace, outward=not offline)
    for each in findings:
        if each.level != "ok" or everything:
            lines.append(
                f"{click.style(each.level.upper().ljust(4), _COLOURS.get(each.level))}  {one_line(each.message)}"
            )
            lines += [f"      {one_line(each.fix)}"] if each.fix and each.level != "ok" else []
    lines.append(overview.verdict(findings) + (", offline" if offline else ""))
    ok = passed(findings)
    data = {"ok": ok, "result": "PASS" if ok else "FAIL", "offline": offline, "fixed": fixed}
    return Result(data | {"findings": [plain(each) for each in findings]}, "\n".join(lines), ok=ok)


@click.command(epilog=examples("secrets", "secrets --json"))
@prints
@with_workspace
def secrets(workspace: Workspace) -> Result:
    """List the lines of memory files that hold a secret. The secrets themselves are not shown."""
    with progress("Looking"):
        found, count = health.leaks.leaks(workspace)
    advice = (
        "Take them out and change them; `log redact` does it for the log. "
        "A file that is meant to hold secrets belongs under Access in CORE.md."
    )
    lines = [*map(str, found), advice] if found else [f"No secret in {count} memory files."]
    return Result({"secrets": found}, "\n".join(lines))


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
    if not dry_run:
        files.write_text(path, health.report.render([workspace]))
    return Result({"path": path}, f"{'Would write' if dry_run else 'Wrote'} {path}")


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
        text = quiz.questions_text(asked, "Run `quiz` again with one --answer for each.")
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
        raise click.UsageError("Put the options after the subcommand.")
    return None


@with_workspace
def _restore_jobs(workspace: Workspace, dry_run: bool) -> Result:
    with progress("Listing the host's jobs"):
        found = guardian.guard(workspace, restore=not dry_run)
        if not dry_run:
            patrol.recheck(workspace)
    jobs = [] if found.error else found.jobs
    lines = [f"{job.state:<9} {one_line(job.name)} {job.error}".rstrip() for job in jobs]
    text = found.error or "\n".join(lines) or "No jobs are declared; `guardian adopt` records the host's present ones."
    return Result({"ok": found.ok, "jobs": jobs, "error": found.error or None}, text, ok=found.ok)


@guardian_command.command()
@click.argument("jobs", nargs=-1)
@dry_run_option
@prints
@with_workspace
def adopt(workspace: Workspace, jobs: tuple[str, ...], dry_run: bool) -> Result:
    """Record the host's enabled, repeating jobs in the settings, or only the named JOBS."""
    with progress("Listing the host's jobs"):
        adopted = guardian.adopt(workspace, jobs, dry_run=dry_run)
    lines = [f"{'Would record' if dry_run else 'Recorded'} {one_line(job.name)}" for job in adopted]
    return Result({"adopted": [job.key for job in adopted]}, "\n".join(lines) or "The host has no such jobs.")


@guardian_command.command()
@click.argument("job")
@prints
@with_workspace
def drop(workspace: Workspace, job: str) -> Result:
    """Forget JOB, by its name or key. The host is not changed."""
    dropped = guardian.drop(workspace, job)
    patrol.recheck(workspace)
    return Result({"dropped": dropped.key}, f"Forgot {one_line(dropped.name)}.")
