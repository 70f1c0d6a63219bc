"""What calls `tick`. The tests' HOME is cut off from the account's real systemd."""

import os
import plistlib
import shutil
import subprocess
import sys

import pytest

from openclaw_memory import hookspecs
from openclaw_memory.errors import Problem
from openclaw_memory.hookspecs import hookimpl
from openclaw_memory.hookspecs.hosts import HostJob, Setup
from openclaw_memory.hosts import timer
from openclaw_memory.hosts.timers import account
from openclaw_memory.system import registry


def stand_in(folder, name, script):
    (folder / "bin" / name).write_text(f"#!/bin/sh\n{script}\n")
    (folder / "bin" / name).chmod(0o755)


def failures(workspace):
    return [finding.message for finding in timer.checks(workspace) if finding.level == "fail"]


@pytest.fixture
def systemctl(tmp_path, monkeypatch):
    """A stand-in that answers yes and records its calls."""
    program, calls = tmp_path / "bin" / "systemctl", tmp_path / "calls"
    program.parent.mkdir()
    program.write_text(f'#!/bin/sh\necho "$XDG_RUNTIME_DIR $*" >> "{calls}"\n')
    program.chmod(0o755)
    stand_in(tmp_path, "loginctl", "echo Linger=yes")
    stand_in(tmp_path, "crontab", "exit 1")
    monkeypatch.setenv("PATH", f"{program.parent}{os.pathsep}{os.environ['PATH']}")
    return calls


def test_the_units_are_written_started_once_and_removed(cli, home, systemctl):
    units = home / ".config" / "systemd" / "user"
    cli("install", "--host", "none", "--agent", "ada", "--dry-run")
    assert not units.exists()
    cli("install", "--host", "none", "--agent", "ada")
    assert "OnCalendar=*:0/30" in (units / "agent-learn-distill.timer").read_text()
    assert cli("install", "--host", "none", "--agent", "ada", "--json")["changes"] == []
    assert systemctl.read_text().count("--user enable --now agent-learn-distill.timer") == 1
    cli("uninstall")
    assert list(units.iterdir()) == []
    assert all(line.startswith(str(home)) for line in systemctl.read_text().splitlines())


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="needs systemd-analyze")
def test_systemd_accepts_the_units(cli, home, systemctl, monkeypatch):
    monkeypatch.setenv("PATH", f'{os.environ["PATH"]}:/odd 100% "путь"')
    cli("install", "--host", "none", "--timer", "systemd")
    units = sorted((home / ".config" / "systemd" / "user").iterdir())
    done = subprocess.run(["systemd-analyze", "verify", *units], capture_output=True, text=True)
    assert (len(units), done.returncode, "agent-learn-distill" in done.stderr) == (2, 0, False), done.stderr


class Cron:
    def __init__(self):
        self.up, self.added = False, {}

    @hookimpl
    def scheduler(self):
        return self

    def jobs(self):
        if not self.up:
            raise Problem("The gateway is down.")
        return list(self.added.values())

    def add(self, job):
        self.added[job.key] = job

    def remove(self, key):
        del self.added[key]

    def command_job(self, key, argv, minutes):
        return HostJob(key, key, spec={"argv": argv, "minutes": minutes})


def test_with_no_systemd_the_hosts_cron_gets_the_job_once_the_host_runs(workspace, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    cron, setup = Cron(), Setup(registry.Agent("ada", str(workspace.root), "openclaw"))
    workspace.hooks.manager.register(cron)
    timer.install(workspace, setup)
    assert (cron.added, "next starts" in setup.notes[0]) == ({}, True)
    cron.up = True
    workspace.hooks.each(hookspecs.hosts.host_started, workspace)
    [job] = cron.added.values()
    assert (job.key.startswith("openclaw-memory:"), job.spec["argv"][-1], job.spec["minutes"]) == (True, "tick", 30)
    assert timer.required_jobs(workspace) == [job]
    timer.install(workspace, Setup(setup.agent, options={"timer": "none"}))
    assert (cron.added, timer.required_jobs(workspace), timer.checks(workspace)) == ({}, [], [])
    timer.install(workspace, setup)
    assert list(cron.added) == [job.key]
    timer.uninstall(workspace, setup)
    assert cron.added == {}


def test_a_timer_that_cannot_run_fails_preflight(cli, workspace, systemctl, tmp_path, clock):
    cli("install", "--host", "none", "--agent", "ada")
    assert failures(workspace) == []
    stand_in(tmp_path, "loginctl", "echo Linger=no")
    assert "when you log out" in failures(workspace)[0]
    stand_in(tmp_path, "systemctl", "test $2 != is-active")
    assert "is not running" in failures(workspace)[0]
    stand_in(tmp_path, "systemctl", "exit 1")
    assert [finding.level for finding in timer.checks(workspace)] == ["warn"]
    clock.now += 2 * 3600
    assert "is not running" in failures(workspace)[0]
    stand_in(tmp_path, "crontab", "echo '*/30 * * * * python3 -P -m openclaw_memory tick'")
    assert failures(workspace) == []


def test_a_key_that_only_the_shell_has_fails_preflight_until_tick_has_it(cli, workspace, systemctl, monkeypatch):
    monkeypatch.setattr(os, "environ", dict(os.environ))
    cli("install", "--host", "none", "--agent", "ada")
    os.environ["WIKI_TOKEN"] = "made-up"
    assert failures(workspace) == []
    workspace.settings_file.write_text("wiki:\n  url: http://127.0.0.1:9\n")
    assert "lacks WIKI_TOKEN" in failures(workspace)[0]
    timer.variables_file().write_text('\ufeff# for the wiki\r\nexport WIKI_TOKEN="made-up"\r\n')
    assert failures(workspace) == []
    del os.environ["WIKI_TOKEN"]
    cli("tick", code=1)  # the wiki is down
    assert os.environ["WIKI_TOKEN"] == "made-up"


def test_on_macos_launchd_runs_it(cli, workspace, home, systemctl, tmp_path, monkeypatch):
    loaded = tmp_path / "loaded"
    actions = f"bootstrap) cp $3 {loaded};; print) test -e {loaded};; bootout) rm {loaded};;"
    stand_in(tmp_path, "launchctl", f"case $1 in {actions} esac")
    monkeypatch.setattr(account, "is_own_home", lambda: True)
    setup = Setup(registry.Agent("ada", str(workspace.root), "none"))
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", "darwin")
        timer.install(workspace, setup)
        timer.install(workspace, setup)
    job = plistlib.loads(loaded.read_bytes())
    assert (len(setup.changes), job["StartInterval"], failures(workspace)) == (1, 1800, [])
    assert subprocess.run(job["ProgramArguments"], env=job["EnvironmentVariables"] | {"HOME": home}).returncode == 0
    cli("uninstall")
    assert not loaded.exists()
    assert list((home / "Library/LaunchAgents").iterdir()) == []


def test_a_timer_that_never_fires_is_reported(cli, memory, clock, systemctl):
    cli("install", "--host", "none", "--agent", "ada")
    clock.now += 2 * 3600
    assert timer.checks(memory.workspace)[0].level == "warn"
    memory.tick()
    assert timer.checks(memory.workspace)[0].level == "ok"


def test_tick_gives_no_all_clear_while_the_timer_still_lacks_a_key(cli, workspace, systemctl, monkeypatch):
    monkeypatch.setattr(os, "environ", dict(os.environ))
    cli("install", "--host", "none", "--agent", "ada")
    workspace.settings_file.write_text("learn:\n  command: [cat]\n")
    os.environ["ACME_API_KEY"] = "made-up"
    assert "lacks ACME_API_KEY" in cli("preflight", "--offline", code=1)
    del os.environ["ACME_API_KEY"]
    workspace.long_lived = True
    assert "lacks ACME_API_KEY" in failures(workspace)[0]
    assert "Cleared" not in cli("tick")
    timer.variables_file().write_text("ACME_API_KEY=made-up\n")
    assert "Cleared: The timer lacks ACME_API_KEY" in cli("tick")
