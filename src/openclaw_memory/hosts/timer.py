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
from openclaw_memory.system import registry, resources
from openclaw_memory.system.shared_state import last_seen
from openclaw_memory.workspace import Workspace


class Settings(Struct, frozen=True):
    minutes: Annotated[int, Meta(ge=1, le=59)] = 30


@hookimpl
def settings() -> dict[str, type[Struct]]:
    return {"timer": Settings}


@hookimpl
def install(workspace: Workspace, setup: Setup) -> None:
    kind = setup.options.get("timer", "auto")
    earlier = workspace.state.get("timer", str) if workspace.state_dir.exists() else None
    if earlier == "host" and kind not in ("auto", "host"):
        _remove_job(workspace, setup)
    if kind == "none":
        if earlier and not setup.dry_run:
            _record(workspace, None)
        return
    scheduler = _scheduler(workspace)
    minutes = workspace.section("timer", Settings).minutes
    if kind == "auto":
        hosted = scheduler is not None or (setup.dry_run and setup.agent.host == "openclaw")
        if sys.platform == "darwin":
            kind = "host" if hosted and earlier == "host" else "launchd"
        else:
            kind = "host" if hosted and (earlier == "host" or timers.systemd.environment() is None) else "systemd"
    if kind == "systemd":
        timers.systemd.install(setup, minutes)
    elif kind == "launchd":
        timers.launchd.install(setup, minutes)
    elif scheduler is not None:
        _install_job(workspace, setup, scheduler)
    elif setup.dry_run:
        setup.changes.append("Add a job that runs `tick` to the host's cron")
    else:
        raise Problem(f"The host `{setup.agent.host}` has no cron of its own; choose another `--timer`.")
    if not setup.dry_run:
        _record(workspace, kind)


@hookimpl
def uninstall(workspace: Workspace, setup: Setup) -> None:
    if workspace.state.get("timer", str) == "host" and setup.agent.host == "openclaw":
        _remove_job(workspace, setup)
        if not setup.dry_run:
            _record(workspace, None)
    alone = setup.options.get("last") and all(each.workspace == str(workspace.root) for each in registry.agents())
    if alone and timers.systemd.is_written():
        setup.do(f"Remove the systemd timer {UNIT}", timers.systemd.remove)
    if alone and timers.launchd.is_written():
        setup.do(f"Remove the launchd agent {UNIT}", timers.launchd.remove)


@hookimpl(tryfirst=True)  # the other jobs need them
def jobs() -> list[Job]:
    return [Job("variables", 0, lambda _workspace: timers.variables.load())]


@hookimpl
def protected() -> list[Protected]:
    path = variables_file()
    return [Protected(str(path), "secret", "it holds the timer's keys", holds_keys=True)] if path.exists() else []


@hookimpl
def host_started(workspace: Workspace) -> None:
    """The host's cron takes jobs only while it runs, which it often does not during `install`."""
    for job in required_jobs(workspace):
        for scheduler in workspace.hooks.strict(hookspecs.hosts.scheduler, workspace):
            scheduler.add(job)


@hookimpl
def required_jobs(workspace: Workspace) -> list[HostJob]:
    scheduler = _scheduler(workspace) if workspace.state.get("timer", str) == "host" else None
    return [_job(workspace, scheduler)] if scheduler else []


@hookimpl
def checks(workspace: Workspace) -> list[Finding]:
    since = workspace.state.get("timer since", float)
    if since is None:
        return []
    kind = workspace.state.get("timer", str)
    return [_runs(workspace, kind, since), *_has_variables(workspace, kind)]


def _runs(workspace: Workspace, kind: str | None, since: float) -> Finding:
    last = last_seen("tick").get(workspace.state)
    patience = 3 * 60 * workspace.section("timer", Settings).minutes
    has_run = last is not None and workspace.clock() - last <= patience
    service = timers.launchd if kind == "launchd" else timers.systemd
    if kind != "host" and not service.is_active():
        if not has_run and not timers.account.crontab_has_tick():  # something else may be calling it
            fix = f"Run `{service.START}`, or call `tick` from cron; `install` prints the line."
            message = f"The {kind} timer is not running, so nothing is learned."
            return Finding("timer", "warn" if _awaits_crontab(workspace, kind, patience) else "fail", message, fix)
    elif kind == "systemd" and not core.block.has_only_terminals(workspace) and timers.systemd.stops_at_logout():
        message = "The timer stops when you log out, and the agent does not."
        return Finding("timer", "fail", message, "Run `loginctl enable-linger`.")
    if not has_run and workspace.clock() - since > patience:
        when = f"since {workspace.local(last):%Y-%m-%d %H:%M}" if last else "yet"
        return Finding("timer", "warn", f"`tick` has not run {when}, so nothing is learned.", "Run `install` again.")
    return Finding("timer", "ok", "`tick` runs." if last else "The first `tick` is not due yet.")


def _awaits_crontab(workspace: Workspace, kind: str | None, patience: float) -> bool:
    """With no user systemd at all, a person must add a crontab line. They get some time from the first warning."""
    if kind != "systemd" or timers.systemd.environment() is not None:
        return False
    warned = workspace.state.get("timer warned", float) or workspace.clock()
    workspace.state.set("timer warned", warned)
    return workspace.clock() - warned <= patience


def _has_variables(workspace: Workspace, kind: str | None) -> list[Finding]:
    if kind == "host":
        inherited = timers.variables.of_gateway(workspace)
    else:
        inherited = timers.systemd.environment() if kind == "systemd" else None
    names = timers.variables.lacking(workspace, inherited)
    if not names:
        return []
    message = f"The timer lacks {', '.join(names)}, which you have here, so its jobs will not work as yours do."
    fix = f"Add a line `{names[0]}=…` for each to {variables_file()}, and `chmod 600` it."
    return [Finding("timer variables", "fail", message, fix)]


def _record(workspace: Workspace, kind: str | None) -> None:
    workspace.state.set("timer", kind)
    workspace.state.set("timer since", kind and (workspace.state.get("timer since", float) or workspace.clock()))


def _scheduler(workspace: Workspace) -> Scheduler | None:
    return next(iter(workspace.hooks.strict(hookspecs.hosts.scheduler, workspace)), None)


def _key(workspace: Workspace) -> str:
    agent = next((each.id for each in registry.agents() if each.workspace == str(workspace.root) and each.home), "")
    return f"openclaw-memory:{UNIT}:{agent}"


def _job(workspace: Workspace, scheduler: Scheduler) -> HostJob:
    argv = [*resources.own_command(), "-w", str(workspace.root), "tick"]
    return scheduler.command_job(_key(workspace), argv, workspace.section("timer", Settings).minutes)


def _install_job(workspace: Workspace, setup: Setup, scheduler: Scheduler) -> None:
    job = _job(workspace, scheduler)
    try:
        present = any(each.key == job.key for each in scheduler.jobs())
        if not present:
            setup.do("Add a job that runs `tick` to the host's cron", lambda: scheduler.add(job))
        elif not setup.dry_run:
            scheduler.add(job)  # the interval or our own path may have changed
    except Problem:
        setup.notes.append("The job that runs `tick` will be added to the host's cron when the host next starts.")


def _remove_job(workspace: Workspace, setup: Setup) -> None:
    if scheduler := _scheduler(workspace):
        try:
            setup.do("Remove the `tick` job from the host's cron", lambda: scheduler.remove(_key(workspace)))
        except Problem as problem:
            setup.next_steps.append(
                f"Start the host and remove its job `{_key(workspace)}` ({describe(problem)[:200]})"
            )
