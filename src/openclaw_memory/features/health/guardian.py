"""The guardian: scheduled jobs that must exist in the host."""

from collections.abc import Iterator
from typing import Literal

import msgspec
from msgspec import Struct

from openclaw_memory import hookspecs
from openclaw_memory.episodic import log
from openclaw_memory.errors import Problem, describe
from openclaw_memory.hookspecs.health import Finding, Panel
from openclaw_memory.hookspecs.hosts import HostJob, Scheduler
from openclaw_memory.system import config
from openclaw_memory.workspace import Workspace

from .settings import GuardianSettings

_LAST = "guardian:last"
_DROPPED = "guardian:dropped"
_OURS = "openclaw-memory:"
_OWN_ONLY_SECONDS = 3600


class JobState(Struct, frozen=True):
    key: str
    name: str
    state: Literal["present", "disabled", "missing", "restored"]
    error: str = ""
    """Why a missing job could not be restored."""


class Round(Struct, frozen=True):
    """What the guardian found. After a failed listing, `jobs` is what it knew before."""

    at: float
    jobs: list[JobState]
    error: str = ""
    owed: bool = False
    """The listing failed when jobs were to be restored, so the next one that works restores them."""

    @property
    def ok(self) -> bool:
        return not self.error and all(job.state != "missing" for job in self.jobs)


def declared(workspace: Workspace) -> dict[str, HostJob]:
    required = workspace.hooks.collect(hookspecs.health.required_jobs, workspace)
    return {job.key: job for job in (*_in_settings(workspace), *required)}


def guard(workspace: Workspace, *, restore: bool) -> Round:
    """Compare the host's jobs with the declared ones, and with `restore` create the missing ones."""
    with workspace.lock("guardian"):
        wanted, now, last = declared(workspace), workspace.clock(), _last(workspace)
        try:
            present = _scheduler(workspace).jobs() if wanted or _adopts_new(workspace) else []
        except (Problem, OSError) as error:
            found = Round(
                now, last.jobs, f"The host's jobs could not be listed: {describe(error)}", restore or last.owed
            )
        else:
            if _adopts_new(workspace):
                _follow(workspace, present)
                wanted = declared(workspace)
            listed = {job.key: job for job in present}
            found = Round(now, [_settle(workspace, job, listed.get(job.key), restore) for job in wanted.values()])
        workspace.state.set(_LAST, found)
    return found


def watch(workspace: Workspace) -> None:
    """Between restarts a missing job may have been deleted on purpose, so it is only noted, for pre-flight."""
    wanted = declared(workspace)
    last = _last(workspace)
    recent = 0 <= workspace.clock() - last.at < _OWN_ONLY_SECONDS
    # Listing takes the host seconds, and our own job is the one that runs this.
    if _adopts_new(workspace) or (wanted and (_in_settings(workspace) or not (recent and last.ok))):
        guard(workspace, restore=last.owed)


def adopt(workspace: Workspace, keys: tuple[str, ...] = (), *, dry_run: bool = False) -> list[HostJob]:
    """Record the host's present jobs, or the named ones, in the settings. Ours need no recording."""
    listed = [job for job in _scheduler(workspace).jobs() if not job.key.startswith(_OURS)]
    chosen = [_pick(listed, key, "The host has") for key in keys] or list(filter(_must_exist, listed))
    for job in chosen:
        if sum(each.key == job.key for each in listed) > 1:
            raise Problem(f"The host has several jobs called `{job.key}`; give each its own name first.")
    if chosen and not dry_run:
        record(workspace, chosen)
    return chosen


def record(workspace: Workspace, jobs: list[HostJob]) -> None:
    """Declare jobs, each in place of an earlier one with its key."""
    _save(workspace, list({job.key: job for job in (*_in_settings(workspace), *jobs)}.values()))
    workspace.state.set(_DROPPED, sorted(_dropped(workspace) - {job.key for job in jobs}) or None)


def _follow(workspace: Workspace, present: list[HostJob]) -> None:
    """Record the new and the changed jobs. Of two with one name, only the first can be told when it is gone."""
    known = {job.key: job for job in _in_settings(workspace)}
    dropped = _dropped(workspace)
    firsts = {job.key: job for job in reversed(present) if _must_exist(job) and not job.key.startswith(_OURS)}
    if new := [job for job in firsts.values() if job != known.get(job.key) and job.key not in dropped]:
        record(workspace, new)


def _must_exist(job: HostJob) -> bool:
    """Not one that runs once, or that is switched off."""
    return job.enabled and not job.spec.get("deleteAfterRun") and job.spec.get("schedule", {}).get("kind") != "at"


def _adopts_new(workspace: Workspace) -> bool:
    is_asked = workspace.section("guardian", GuardianSettings).adopt_new
    return is_asked and bool(workspace.hooks.strict(hookspecs.hosts.scheduler, workspace))


def _dropped(workspace: Workspace) -> set[str]:
    return workspace.state.get(_DROPPED, set[str]) or set()


def drop(workspace: Workspace, key: str) -> HostJob:
    """Forget a job. The host is not touched."""
    if key.startswith(_OURS):
        raise Problem("That job is our own timer; run `install --timer none` to do without it.")
    jobs = _in_settings(workspace)
    job = _pick(jobs, key, "The settings declare")
    _save(workspace, [each for each in jobs if each.key != job.key])
    workspace.state.set(_DROPPED, sorted({*_dropped(workspace), job.key}))
    return job


def check_jobs(workspace: Workspace) -> Iterator[Finding]:
    """What the last round found; listing again would take the host seconds."""
    last = _last(workspace)
    wanted = declared(workspace) if last.at else {}
    if last.error and wanted:
        yield Finding("jobs", "warn", last.error, "Start the host, then run `openclaw-memory guardian`.")
    for job in last.jobs:
        name, what = f"job:{job.key}", f"The scheduled job `{job.name}`"
        if job.key not in wanted:
            continue
        if job.state == "missing":
            fix = "Run `openclaw-memory guardian` to restore it"
            fix += "." if job.key.startswith(_OURS) else ", or `guardian drop` with its name to forget it."
            yield Finding(name, "fail", f"{what} is missing from the host. {job.error}".strip(), fix)
        elif job.state == "disabled":
            yield Finding(name, "warn", f"{what} is disabled.", "Enable it in the host, or `guardian drop` it.")
        else:
            yield Finding(name, "ok", f"{what} exists.")


def panel(workspace: Workspace) -> Panel:
    last = _last(workspace)
    known = {job.key: job.state for job in last.jobs}
    states = {key: known.get(key, "not checked yet") for key in declared(workspace)}
    counts = [f"{list(states.values()).count(state)} {state}" for state in dict.fromkeys(states.values())]
    summary = f"jobs: {', '.join(counts)}" if counts else "no jobs declared"
    return Panel("guardian", summary, {"jobs": states, "checked": last.at or None})


def _settle(workspace: Workspace, job: HostJob, listed: HostJob | None, restore: bool) -> JobState:
    if listed is not None:
        return JobState(job.key, job.name, "present" if listed.enabled else "disabled")
    if not restore:
        return JobState(job.key, job.name, "missing")
    try:
        _scheduler(workspace).add(job)
    except (Problem, OSError) as error:
        return JobState(job.key, job.name, "missing", f"It could not be restored: {describe(error)}")
    if not job.key.startswith(_OURS) or any(each.key == job.key for each in _last(workspace).jobs):
        log.add(workspace, "cron", f"The guardian restored the missing job `{job.name}`.")  # not our first set-up
    return JobState(job.key, job.name, "restored")


def _scheduler(workspace: Workspace) -> Scheduler:
    found: list[Scheduler] = workspace.hooks.strict(hookspecs.hosts.scheduler, workspace)
    if not found:
        raise Problem("This workspace is in no host that has a scheduler; run `install --host openclaw`.")
    return found[0]


def _pick(jobs: list[HostJob], key: str, where: str) -> HostJob:
    found = [job for job in jobs if job.key == key] or [job for job in jobs if job.name == key]
    if len(found) != 1:
        raise Problem(f"{where} no single job `{key}`; the jobs are: {', '.join(job.key for job in jobs) or 'none'}.")
    return found[0]


def _in_settings(workspace: Workspace) -> list[HostJob]:
    return list(workspace.section("guardian", GuardianSettings).jobs)


def _save(workspace: Workspace, jobs: list[HostJob]) -> None:
    entries = [{"key": job.key, "name": job.name, "spec": msgspec.to_builtins(job.spec)} for job in jobs]
    config.update_yaml(workspace.settings_file, {"guardian.jobs": entries})


def _last(workspace: Workspace) -> Round:
    return workspace.state.get(_LAST, Round) or Round(0, [])
