"""What calls `tick`: one systemd or launchd timer for every agent or, with neither, a job in the host's cron."""

import sys
from typing import Annotated

from msgspec import Meta, Struct

from openclaw_memory import core, hookspecs
from openclaw_memory.errors import Problem, describe
from openclaw_memory.hookspecs import hookimpl
from openclaw_memory.hookspecs.agent import Job, Protected
from openclaw_memory.hookspecs.health import Finding
from openclaw_memory.hookspecs.hosts import HostJob, Scheduler, Setup
from openclaw_memory.hosts import timers
from openclaw_memory.hosts.timers import UNIT, variables_file
from openclaw_memory.language import tr, tr_later
from openclaw_memory.system import registry, resources
from openclaw_memory.system.shared_state import last_seen
from openclaw_memory.system.state import Key
from openclaw_memory.workspace import Workspace

_KIND = Key("timer", str)
"""`systemd`, `launchd`, or `host` for a job in the host's cron."""
_INSTALLED_AT = Key("timer since", float)
_FIRST_WARNED_AT = Key("timer warned", float)
_MISSED_TICKS = 3
"""A timer that has missed this many is taken for stopped."""


class Settings(Struct, frozen=True):
    minutes: Annotated[int, Meta(ge=1, le=59)] = 30
    """The interval of `tick`, up to 59. Run `install` after changing it."""


@hookimpl
def settings() -> dict[str, type[Struct]]:
    return {"timer": Settings}


@hookimpl
def install(workspace: Workspace, setup: Setup) -> None:
    kind = setup.options.get("timer", "auto")
    earlier = _KIND.get(workspace.state) if workspace.state_dir.exists() else None
    if earlier == "host" and kind not in ("auto", "host"):
        _remove_job(workspace, setup)
    if kind == "none":
        if earlier and not setup.dry_run:
            _record(workspace, None)
        return
    scheduler = _scheduler(workspace)
    minutes = workspace.section("timer", Settings).minutes
    if kind == "auto":
        has_cron = scheduler is not None or (setup.dry_run and setup.agent.host == "openclaw")
        kind = _best_kind(earlier, has_cron)
    if kind == "systemd":
        timers.systemd.install(setup, minutes)
    elif kind == "launchd":
        timers.launchd.install(setup, minutes)
    elif scheduler is not None:
        _install_job(workspace, setup, scheduler)
    elif setup.dry_run:
        setup.changes.append(tr("Add a job that runs `tick` to the host's cron"))
    else:
        raise Problem(tr("The host `{host}` has no cron of its own; choose another `--timer`.", host=setup.agent.host))
    if not setup.dry_run:
        _record(workspace, kind)


def _best_kind(earlier: str | None, has_cron: bool) -> str:
    """The system's own timer, unless the host's cron was chosen before or no user systemd answers."""
    if has_cron and earlier == "host":
        return "host"
    if sys.platform == "darwin":
        return "launchd"
    if has_cron and timers.systemd.environment() is None:
        return "host"
    return "systemd"


@hookimpl
def uninstall(workspace: Workspace, setup: Setup) -> None:
    if _KIND.get(workspace.state) == "host" and setup.agent.host == "openclaw":
        _remove_job(workspace, setup)
        if not setup.dry_run:
            _record(workspace, None)
    is_last_agent = setup.options.get("last") and all(
        agent.workspace == str(workspace.root) for agent in registry.agents()
    )
    if is_last_agent and timers.systemd.is_written():
        setup.do(tr("Remove the systemd timer {unit}", unit=UNIT), timers.systemd.remove)
    if is_last_agent and timers.launchd.is_written():
        setup.do(tr("Remove the launchd agent {unit}", unit=UNIT), timers.launchd.remove)


@hookimpl(tryfirst=True)  # the other jobs need them
def jobs() -> list[Job]:
    return [Job("variables", 0, lambda _workspace: timers.variables.load())]


@hookimpl
def protected() -> list[Protected]:
    path = variables_file()
    reason = tr_later("it holds the timer's keys")
    return [Protected(str(path), "secret", reason, holds_keys=True)] if path.exists() else []


@hookimpl
def host_started(workspace: Workspace) -> None:
    """The host's cron takes jobs only while it runs, which it often does not during `install`."""
    for job in required_jobs(workspace):
        for scheduler in workspace.hooks.strict(hookspecs.hosts.scheduler, workspace):
            scheduler.add(job)


@hookimpl
def required_jobs(workspace: Workspace) -> list[HostJob]:
    scheduler = _scheduler(workspace) if _KIND.get(workspace.state) == "host" else None
    return [_job(workspace, scheduler)] if scheduler else []


@hookimpl
def checks(workspace: Workspace) -> list[Finding]:
    since = _INSTALLED_AT.get(workspace.state)
    if since is None:
        return []
    kind = _KIND.get(workspace.state)
    return [_check_runs(workspace, kind, since), *_check_variables(workspace, kind)]


def _check_runs(workspace: Workspace, kind: str | None, since: float) -> Finding:
    last = last_seen("tick").get(workspace.state)
    patience = _MISSED_TICKS * 60 * workspace.section("timer", Settings).minutes
    has_run = last is not None and workspace.clock() - last <= patience
    service = timers.launchd if kind == "launchd" else timers.systemd
    if kind != "host" and not service.is_active():
        if not has_run and not timers.account.crontab_has_tick():  # something else may be calling it
            fix = tr("Run `{start}`, or call `tick` from cron; `install` prints the line.", start=service.START)
            message = tr("The {kind} timer is not running, so nothing is learned.", kind=kind)
            if _awaits_crontab(workspace, kind, patience):
                return Finding("timer", "warn", message, fix)
            return Finding("timer", "fail", message, fix)
    elif kind == "systemd" and not core.block.has_only_terminals(workspace) and timers.systemd.stops_at_logout():
        message = tr("The timer stops when you log out, and the agent does not.")
        return Finding("timer", "fail", message, tr("Run `loginctl enable-linger`."))
    if not has_run and workspace.clock() - since > patience:
        if last:
            when = f"{workspace.local(last):%Y-%m-%d %H:%M}"
            message = tr("`tick` has not run since {when}, so nothing is learned.", when=when)
        else:
            message = tr("`tick` has not run yet, so nothing is learned.")
        return Finding("timer", "warn", message, tr("Run `install` again."))
    return Finding("timer", "ok", tr("`tick` runs.") if last else tr("The first `tick` is not due yet."))


def _awaits_crontab(workspace: Workspace, kind: str | None, patience: float) -> bool:
    """With no user systemd at all, a person must add a crontab line. They get some time from the first warning."""
    if kind != "systemd" or timers.systemd.environment() is not None:
        return False
    warned = _FIRST_WARNED_AT.get(workspace.state) or workspace.clock()
    _FIRST_WARNED_AT.set(workspace.state, warned)
    return workspace.clock() - warned <= patience


def _check_variables(workspace: Workspace, kind: str | None) -> list[Finding]:
    if kind == "host":
        inherited = timers.variables.of_gateway(workspace)
    else:
        inherited = timers.systemd.environment() if kind == "systemd" else None
    names = timers.variables.lacking(workspace, inherited)
    if not names:
        return []
    message = tr(
        "The timer lacks {names}, which your shell has, so its jobs will not work as yours do.", names=", ".join(names)
    )
    fix = tr("Add a line `{name}=…` for each to {file}, and `chmod 600` it.", name=names[0], file=variables_file())
    return [Finding("timer variables", "fail", message, fix)]


def _record(workspace: Workspace, kind: str | None) -> None:
    _KIND.set(workspace.state, kind)
    if kind is None:
        _INSTALLED_AT.set(workspace.state, None)
    elif not _INSTALLED_AT.get(workspace.state):
        _INSTALLED_AT.set(workspace.state, workspace.clock())


def _scheduler(workspace: Workspace) -> Scheduler | None:
    return next(iter(workspace.hooks.strict(hookspecs.hosts.scheduler, workspace)), None)


def _key(workspace: Workspace) -> str:
    hosted = (agent.id for agent in registry.agents() if agent.workspace == str(workspace.root) and agent.home)
    return f"openclaw-memory:{UNIT}:{next(hosted, '')}"


def _job(workspace: Workspace, scheduler: Scheduler) -> HostJob:
    argv = [*resources.own_command(), "-w", str(workspace.root), "tick"]
    return scheduler.command_job(_key(workspace), argv, workspace.section("timer", Settings).minutes)


def _install_job(workspace: Workspace, setup: Setup, scheduler: Scheduler) -> None:
    job = _job(workspace, scheduler)
    try:
        present = any(listed.key == job.key for listed in scheduler.jobs())
        if not present:
            setup.do(tr("Add a job that runs `tick` to the host's cron"), lambda: scheduler.add(job))
        elif not setup.dry_run:
            scheduler.add(job)  # the interval or our own path may have changed
    except Problem:
        setup.notes.append(tr("The job that runs `tick` will be added to the host's cron when the host next starts."))


def _remove_job(workspace: Workspace, setup: Setup) -> None:
    if scheduler := _scheduler(workspace):
        try:
            setup.do(tr("Remove the `tick` job from the host's cron"), lambda: scheduler.remove(_key(workspace)))
        except Problem as problem:
            setup.next_steps.append(
                tr(
                    "Start the host and remove its job `{key}` ({cause})",
                    key=_key(workspace),
                    cause=describe(problem)[:200],
                )
            )
