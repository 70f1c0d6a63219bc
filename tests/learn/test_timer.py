"""What calls `tick`. The tests' HOME is cut off from the account's real systemd."""

import os
import shutil
import subprocess

import pytest

from openclaw_memory import hookspecs
from openclaw_memory.errors import Problem
from openclaw_memory.hookspecs import hookimpl
from openclaw_memory.hookspecs.hosts import HostJob, Setup
from openclaw_memory.hosts import timer
from openclaw_memory.system import registry


@pytest.fixture
def systemctl(tmp_path, monkeypatch):
    """A stand-in that answers yes and records its calls."""
    program, calls = tmp_path / "bin" / "systemctl", tmp_path / "calls"
    program.parent.mkdir()
    program.write_text(f'#!/bin/sh\necho "$XDG_RUNTIME_DIR $*" >> "{calls}"\n')
    program.chmod(0o755)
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


def test_a_timer_that_never_fires_is_reported(cli, memory, clock, systemctl):
    cli("install", "--host", "none", "--agent", "ada")
    clock.now += 2 * 3600
    assert timer.checks(memory.workspace)[0].level == "warn"
    memory.tick()
    assert timer.checks(memory.workspace)[0].level == "ok"
