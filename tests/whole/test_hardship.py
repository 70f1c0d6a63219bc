"""Kills, a full disk, a read-only folder, a jumping clock and a crowd: nothing saved is lost and the agent answers."""

import itertools
import json
import os
import resource
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from openclaw_memory import Memory
from tests.support.doors import COMMAND, run_cli, run_process
from tests.support.samples import CORE, OWNER

KILLED_AT_A_WRITE = """
import os, sys
from openclaw_memory.__main__ import main
left, folder = int(sys.argv.pop(1)), sys.argv[2]
def watch(event, args):
    global left
    if (event == "os.rename" or (event == "open" and args[2] & (os.O_WRONLY | os.O_RDWR))) and folder in str(args[0]):
        left -= not str(args[0]).endswith(".lock")
        if left < 0:
            os.kill(os.getpid(), 9)
sys.addaudithook(watch)
main()
"""
MINE = {"AGENTS.md": "My instructions.\n", "MEMORY.md": "My notes.\n"}
INSTALL = ["install", "--host", "none", "--timer", "none"]


@pytest.mark.parametrize("command", [INSTALL, ["core", "approve"], ["core", "restore"], ["uninstall"]], ids=" ".join)
def test_a_kill_at_any_write_is_finished_by_running_the_command_again(tmp_path, command):
    edited = CORE.replace("192.0.2.10", "192.0.2.11").replace("Grace", "Vera")
    for writes in itertools.count():
        root = tmp_path / f"агент {writes}"
        root.mkdir()
        for name, text in {**MINE, "CORE.md": CORE}.items():
            (root / name).write_text(text)
        if command != INSTALL:
            run_cli("-w", root, *INSTALL)
            (root / "CORE.md").write_text(edited)
        done = subprocess.run(
            [sys.executable, "-c", KILLED_AT_A_WRITE, str(writes), "-w", root, *command], capture_output=True
        )
        assert all(text in (root / name).read_text() for name, text in MINE.items())
        run_cli("-w", root, *command)
        with Memory(root) as memory:
            system = memory.bootstrap_inject(OWNER)["system"]
        assert ("192.0.2.11" if "approve" in command else "192.0.2.10") in system
        assert command == INSTALL or edited in [path.read_text() for path in root.rglob("*.md")]
        assert ("Owner: " in (root / "AGENTS.md").read_text()) == (command != ["uninstall"])
        if done.returncode == 0:
            break
        assert done.returncode == -9, done.stderr
    assert writes >= 3


def full_disk(root):
    return [], {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))}


def read_only(root):
    if os.geteuid() == 0 and not shutil.which("setpriv"):
        pytest.skip("root ignores permissions, and setpriv is missing")
    subprocess.run(["chmod", "-R", "a-w", root], check=True)
    return ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else [], {}


@pytest.mark.parametrize("hardship", [full_disk, read_only])
def test_when_nothing_can_be_written_the_agent_still_has_its_memory(root, cli, hardship):
    cli("log", "add", "--trigger", "done", "--event", "Planted a quince")
    (root / "LEARNED.md").write_text("- [learned] Water the quince on Mondays.\n")
    before = {path: path.read_bytes() for path in root.rglob("*.md")}
    prefix, options = hardship(root)

    def run(*args, **params):
        stdin = json.dumps({"session": OWNER, **params})
        return subprocess.run(
            [*prefix, COMMAND, "-w", root, *args], input=stdin, capture_output=True, text=True, **options
        )

    try:
        injected = json.loads(run("hook", "bootstrap_inject", prompt="hello").stdout)
        assert "192.0.2.10" in injected["system"] and "Water the quince" in injected["system"]
        assert "Memory has faults" in injected["turn"]
        assert "allow" in run("hook", "pre_tool", tool="read", params={"path": "a.txt"}).stdout
        assert "block" in run("hook", "pre_tool", tool="write", params={"path": "CORE.md", "content": ""}).stdout
        assert "Planted a quince" in run("search", "quince").stdout
        refused = run("log", "add", "--trigger", "done", "--event", "Not saved")
        assert refused.returncode == 1 and "Traceback" not in refused.stderr
        for command in (["status"], ["preflight", "--offline"], ["tick"], ["lessons", "list"], ["quiz"]):
            assert "Traceback" not in run(*command).stderr
        assert {path: path.read_bytes() for path in root.rglob("*.md")} == before
    finally:
        subprocess.run(["chmod", "-R", "u+w", root], check=True)


def test_a_clock_that_jumps_stops_no_job_and_loses_no_entry(memory, clock, cli):
    for days in (0, 3650, -7300, 3650):
        clock.now += days * 86400
        memory.log("done", f"Jumped {days} at {clock.now}")
        assert [each for each in memory.tick() if not each["ok"]] == []
        assert memory.workspace.state.get("job:old sessions", float) == clock.now
        assert "192.0.2.10" in memory.bootstrap_inject(OWNER)["system"]
    assert len(cli("log", "show", "--trigger", "done", "--json")["entries"]) == 4


def test_sixteen_processes_at_once_on_a_new_database(root, cli):
    for path in root.glob(".openclaw-memory/*.db*"):
        path.unlink()
    turn = json.dumps({"session": OWNER, "prompt": "how is the quince?"})
    work = [
        *(["log", "add", "--trigger", "done", "--event", f"Quince {number}"] for number in range(6)),
        *[["search", "quince"], ["hook", "bootstrap_inject"]] * 3,
        *[["tick"], ["core", "approve"]] * 2,
    ]
    with ThreadPoolExecutor(16) as pool:
        results = list(pool.map(lambda args: run_process("-w", root, *args, stdin=turn), work))
    assert [(done.args, done.stderr) for done in results if done.returncode] == []
    assert all("192.0.2.10" in done.stdout for done in results if "hook" in done.args)
    assert len(cli("search", "quince", "--json")["hits"]) == 6
    assert (root / "AGENTS.md").read_text().count("Name: Ada") == 1
