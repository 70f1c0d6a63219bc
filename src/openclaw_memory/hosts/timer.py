"""What calls `tick`: one systemd user timer for every agent or, with no user systemd, a job in the host's cron."""

import os
from pathlib import Path
from typing import Annotated

from msgspec import Meta, Struct

from openclaw_memory import hookspecs, system
from openclaw_memory.errors import Problem, describe
from openclaw_memory.hookspecs import hookimpl
from openclaw_memory.hookspecs.health import Finding
from openclaw_memory.hookspecs.hosts import HostJob, Scheduler, Setup
from openclaw_memory.system import files, registry, resources
from openclaw_memory.system.shared_state import last_seen
from openclaw_memory.workspace import Workspace

UNIT = "agent-learn-distill"


class Settings(Struct, frozen=True):
    minutes: Annotated[int, Meta(ge=1, le=59)] = 30


@hookimpl
def settings() -> dict[str, type[Struct]]:
    return {"timer": Settings}


@hookimpl
def install(workspace: Workspace, setup: Setup) -> None:
    kind = setup.options.get("timer", "auto")
    earlier = workspace.state.get("timer", str) if workspace.state_dir.exists() else None
    if earlier == "host" and kind in ("none", "systemd"):
        _remove_job(workspace, setup)
    if kind == "none":
        if earlier and not setup.dry_run:
            _record(workspace, None)
        return
    scheduler = _scheduler(workspace)
    running = kind != "host" and _systemctl("show-environment")
    if kind == "auto":
        hosted = scheduler is not None or (setup.dry_run and setup.agent.host == "openclaw")
        kind = "host" if hosted and (earlier == "host" or not running) else "systemd"
    if kind == "systemd":
        _install_units(workspace, setup, running)
    elif scheduler is not None:
        _install_job(workspace, setup, scheduler)
    elif setup.dry_run:
        setup.changes.append("Add a job that runs `tick` to the host's cron")
    else:
        raise Problem(f"The host `{setup.agent.host}` has no cron of its own; use `--timer systemd` or `--timer none`.")
    if not setup.dry_run:
        _record(workspace, kind)


@hookimpl
def uninstall(workspace: Workspace, setup: Setup) -> None:
    if workspace.state.get("timer", str) == "host" and setup.agent.host == "openclaw":
        _remove_job(workspace, setup)
        if not setup.dry_run:
            _record(workspace, None)
    alone = setup.options.get("last") and all(each.workspace == str(workspace.root) for each in registry.agents())
    if alone and (_units() / f"{UNIT}.timer").exists():
        setup.do(f"Remove the systemd timer {UNIT}", _remove_units)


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
    last = last_seen("tick").get(workspace.state)
    if workspace.clock() - max(since, last or 0) > 3 * 60 * workspace.section("timer", Settings).minutes:
        when = f"since {workspace.local(last):%Y-%m-%d %H:%M}" if last else "yet"
        return [Finding("timer", "warn", f"`tick` has not run {when}, so nothing is learned.", "Run `install` again.")]
    return [Finding("timer", "ok", "`tick` runs." if last else "The first `tick` is not due yet.")]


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


def _is_own_home() -> bool:
    import pwd

    try:
        return Path(pwd.getpwuid(os.getuid()).pw_dir) == Path.home()
    except KeyError:  # a container's user may have no account
        return False


def _units() -> Path:
    config = os.environ.get("XDG_CONFIG_HOME") if _is_own_home() else None
    return Path(config or Path.home() / ".config", "systemd", "user")


def _systemctl(*args: str) -> bool:
    """Whether it worked. Under a borrowed HOME it is cut off from the account's real systemd."""
    nowhere = _units() / "no-session"
    cut_off = {"XDG_RUNTIME_DIR": str(nowhere), "DBUS_SESSION_BUS_ADDRESS": f"unix:path={nowhere}/bus"}
    try:
        return not system.processes.run(
            ["systemctl", "--user", *args], "", 30, None if _is_own_home() else cut_off
        ).returncode
    except (OSError, Problem):
        return False


def _quoted(word: str) -> str:
    return '"' + word.replace("\\", "\\\\").replace('"', '\\"').replace("%", "%%").replace("\n", "\\n") + '"'


def _install_units(workspace: Workspace, setup: Setup, running: bool) -> None:
    import shlex

    argv, minutes = [*resources.own_command(), "tick"], workspace.section("timer", Settings).minutes
    values = {"command": " ".join(map(_quoted, argv)), "path": _quoted(f"PATH={os.environ.get('PATH', os.defpath)}")}
    texts = {
        _units() / f"{UNIT}.{kind}": resources.render(f"systemd/{kind}", minutes=minutes, **values)
        for kind in ("service", "timer")
    }

    def write() -> None:
        for path, text in texts.items():
            files.write_text(path, text)
        if running and not (_systemctl("daemon-reload") and _systemctl("enable", "--now", f"{UNIT}.timer")):
            raise Problem(f"systemd did not start the timer; see `systemctl --user status {UNIT}.timer`.")

    stale = any(files.read_exact(path) != text for path, text in texts.items())
    if stale or (running and not _systemctl("is-active", f"{UNIT}.timer")):
        setup.do(f"Write the systemd timer {UNIT} to {_units()}{' and start it' if running else ''}", write)
        if running:
            setup.notes.append("For the timer to run while you are logged out, run `loginctl enable-linger`.")
    if not running:
        setup.next_steps.append(
            f"No user systemd answers, so nothing runs `tick` yet. Run `systemctl --user enable --now {UNIT}.timer` "
            f"once it does, or add this line with `crontab -e`: */{minutes} * * * * {shlex.join(argv)} >/dev/null"
        )


def _remove_units() -> None:
    _systemctl("disable", "--now", f"{UNIT}.timer")
    for name in (f"{UNIT}.timer", f"{UNIT}.service", f"timers.target.wants/{UNIT}.timer"):
        (_units() / name).unlink(missing_ok=True)
    _systemctl("daemon-reload")
