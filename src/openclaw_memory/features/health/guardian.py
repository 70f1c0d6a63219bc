"""The guardian: scheduled jobs that must exist in the host."""

from collections import Counter
from collections.abc import Iterator
from typing import Literal

import msgspec
from msgspec import Struct

from openclaw_memory import hookspecs
from openclaw_memory.episodic import log
from openclaw_memory.errors import Problem, describe
from openclaw_memory.hookspecs.health import Finding, Panel
from openclaw_memory.hookspecs.hosts import HostJob, Scheduler
from openclaw_memory.language import tr, tr_later
from openclaw_memory.system import config
from openclaw_memory.system.state import Key
from openclaw_memory.workspace import Workspace

from .settings import GuardianSettings

_DROPPED = Key("guardian:dropped", list[str])
_OURS = "openclaw-memory:"
"""Starts the key of our own timer job."""
_OWN_ONLY_SECONDS = 3600
"""Between listings, when ours is the only job."""
_UNCHECKED = "not checked yet"
_COUNTS = {
    "present": tr_later("{count} present"),
    "disabled": tr_later("{count} disabled"),
    "missing": tr_later("{count} missing"),
    "restored": tr_later("{count} restored"),
    _UNCHECKED: tr_later("{count} not checked yet"),
}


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


_LAST_ROUND = Key("guardian:last", Round)


def declared(workspace: Workspace) -> dict[str, HostJob]:
    required = workspace.hooks.collect(hookspecs.health.required_jobs, workspace)
    return {job.key: job for job in (*_in_settings(workspace), *required)}


def guard(workspace: Workspace, *, restore: bool) -> Round:
    """Compare the host's jobs with the declared ones, and with `restore` create the missing ones."""
    with workspace.lock("guardian"):
        wanted = declared(workspace)
        now = workspace.clock()
        last = _last(workspace)
        try:
            present = _scheduler(workspace).jobs() if wanted or _adopts_new(workspace) else []
        except (Problem, OSError) as error:
            message = tr("The host's jobs could not be listed: {cause}", cause=describe(error))
            this_round = Round(now, last.jobs, message, owed=restore or last.owed)
        else:
            if _adopts_new(workspace):
                _record_new(workspace, present)
                wanted = declared(workspace)
            listed = {job.key: job for job in present}
            states = [_check_job(workspace, job, listed.get(job.key), restore) for job in wanted.values()]
            this_round = Round(now, states)
        _LAST_ROUND.set(workspace.state, this_round)
    return this_round


def watch(workspace: Workspace) -> None:
    """Between restarts a missing job may have been deleted on purpose, so it is only noted, for pre-flight."""
    last = _last(workspace)
    was_fine_lately = last.ok and 0 <= workspace.clock() - last.at < _OWN_ONLY_SECONDS
    # Listing takes the host seconds, and our own job is the one that runs this.
    is_worth_listing = declared(workspace) and (_in_settings(workspace) or not was_fine_lately)
    if _adopts_new(workspace) or is_worth_listing:
        guard(workspace, restore=last.owed)


def adopt(workspace: Workspace, keys: tuple[str, ...] = (), *, dry_run: bool = False) -> list[HostJob]:
    """Record the host's present jobs, or the named ones, in the settings. Ours need no recording."""
    listed = [job for job in _scheduler(workspace).jobs() if not job.key.startswith(_OURS)]
    complaint = tr_later("The host has no single job `{key}`; the jobs are: {jobs}.")
    chosen = [_pick(listed, key, complaint) for key in keys] or list(filter(_must_exist, listed))
    uses = Counter(job.key for job in listed)
    for job in chosen:
        if uses[job.key] > 1:
            raise Problem(tr("The host has several jobs called `{key}`; give each its own name first.", key=job.key))
    if chosen and not dry_run:
        record(workspace, chosen)
    return chosen


def record(workspace: Workspace, jobs: list[HostJob]) -> None:
    """Declare jobs, each in place of an earlier one with its key."""
    by_key = {job.key: job for job in (*_in_settings(workspace), *jobs)}
    _save(workspace, list(by_key.values()))
    still_dropped = _dropped(workspace) - {job.key for job in jobs}
    _DROPPED.set(workspace.state, sorted(still_dropped) or None)


def _record_new(workspace: Workspace, present: list[HostJob]) -> None:
    """Record the new and the changed jobs. Of two with one name, only the first can be told when it is gone."""
    known = {job.key: job for job in _in_settings(workspace)}
    dropped = _dropped(workspace)
    firsts = {job.key: job for job in reversed(present) if _must_exist(job) and not job.key.startswith(_OURS)}
    if new := [job for job in firsts.values() if job != known.get(job.key) and job.key not in dropped]:
        record(workspace, new)


def _must_exist(job: HostJob) -> bool:
    """Not one that runs once, or that is switched off."""
    runs_once = job.spec.get("deleteAfterRun") or job.spec.get("schedule", {}).get("kind") == "at"
    return job.enabled and not runs_once


def _adopts_new(workspace: Workspace) -> bool:
    is_asked = workspace.section("guardian", GuardianSettings).adopt_new
    return is_asked and bool(workspace.hooks.strict(hookspecs.hosts.scheduler, workspace))


def _dropped(workspace: Workspace) -> set[str]:
    return set(_DROPPED.get(workspace.state) or [])


def drop(workspace: Workspace, key: str) -> HostJob:
    """Forget a job. The host is not touched."""
    if key.startswith(_OURS):
        raise Problem(tr("That job is our own timer; run `install --timer none` to do without it."))
    jobs = _in_settings(workspace)
    job = _pick(jobs, key, tr_later("The settings declare no single job `{key}`; the jobs are: {jobs}."))
    _save(workspace, [other for other in jobs if other.key != job.key])
    _DROPPED.set(workspace.state, sorted({*_dropped(workspace), job.key}))
    return job


def check_jobs(workspace: Workspace) -> Iterator[Finding]:
    """What the last round found; listing again would take the host seconds."""
    last = _last(workspace)
    wanted = declared(workspace) if last.at else {}
    if last.error and wanted:
        yield Finding("jobs", "warn", last.error, tr("Start the host, then run `openclaw-memory guardian`."))
    for job in last.jobs:
        if job.key in wanted:
            yield _finding(job)


def _finding(job: JobState) -> Finding:
    name = f"job:{job.key}"
    if job.state == "missing":
        message = tr("The scheduled job `{job}` is missing from the host.", job=job.name)
        if job.key.startswith(_OURS):
            fix = tr("Run `openclaw-memory guardian` to restore it.")
        else:
            fix = tr("Run `openclaw-memory guardian` to restore it, or `guardian drop` with its name to forget it.")
        return Finding(name, "fail", f"{message} {job.error}".strip(), fix)
    if job.state == "disabled":
        message = tr("The scheduled job `{job}` is disabled.", job=job.name)
        return Finding(name, "warn", message, tr("Enable it in the host, or `guardian drop` it."))
    return Finding(name, "ok", tr("The scheduled job `{job}` exists.", job=job.name))


def panel(workspace: Workspace) -> Panel:
    last = _last(workspace)
    known: dict[str, str] = {job.key: job.state for job in last.jobs}
    states = {key: known.get(key, _UNCHECKED) for key in declared(workspace)}
    counts = [tr(_COUNTS[state], count=count) for state, count in Counter(states.values()).items()]
    summary = tr("jobs: {counts}", counts=", ".join(counts)) if counts else tr("no jobs declared")
    return Panel("guardian", summary, {"jobs": states, "checked": last.at or None})


def _check_job(workspace: Workspace, job: HostJob, listed: HostJob | None, restore: bool) -> JobState:
    if listed is not None:
        return JobState(job.key, job.name, "present" if listed.enabled else "disabled")
    if not restore:
        return JobState(job.key, job.name, "missing")
    try:
        _scheduler(workspace).add(job)
    except (Problem, OSError) as error:
        return JobState(job.key, job.name, "missing", tr("It could not be restored: {cause}", cause=describe(error)))
    was_known = any(earlier.key == job.key for earlier in _last(workspace).jobs)
    is_first_set_up = job.key.startswith(_OURS) and not was_known
    if not is_first_set_up:
        log.add(workspace, "cron", tr("The guardian restored the missing job `{job}`.", job=job.name))
    return JobState(job.key, job.name, "restored")


def _scheduler(workspace: Workspace) -> Scheduler:
    schedulers: list[Scheduler] = workspace.hooks.strict(hookspecs.hosts.scheduler, workspace)
    if not schedulers:
        raise Problem(tr("This workspace is in no host that has a scheduler; run `install --host openclaw`."))
    return schedulers[0]


def _pick(jobs: list[HostJob], key: str, complaint: str) -> HostJob:
    """The one job with this key, or else with this name."""
    matching = [job for job in jobs if job.key == key] or [job for job in jobs if job.name == key]
    if len(matching) != 1:
        keys = ", ".join(job.key for job in jobs) or tr("none")
        raise Problem(tr(complaint, key=key, jobs=keys))
    return matching[0]


def _in_settings(workspace: Workspace) -> list[HostJob]:
    return list(workspace.section("guardian", GuardianSettings).jobs)


def _save(workspace: Workspace, jobs: list[HostJob]) -> None:
    entries = [{"key": job.key, "name": job.name, "spec": msgspec.to_builtins(job.spec)} for job in jobs]
    config.update_yaml(workspace.settings_file, {"guardian.jobs": entries})


def _last(workspace: Workspace) -> Round:
    return _LAST_ROUND.get(workspace.state) or Round(0, [])
