"""The script in front of the hooks, with a program in place of Python that only says that it ran."""

import json
import os
import shutil
import subprocess

import pytest

from openclaw_memory.hosts.terminal.settings import GATE
from tests.hosts.standins import save

SHELLS = [path for name in ("dash", "bash") if (path := shutil.which(name))]


@pytest.fixture(params=SHELLS)
def asks(request, claude, tmp_path):
    """Whether the script waits for Python on a payload, which Python must then get unchanged."""
    save(claude.root / "model.key", "made-up")
    save(claude.root / "notes.txt", "Plain.")
    save(claude.root / "openclaw-memory.yaml", "learn:\n  key_file: model.key\n")
    os.utime(claude.root / "openclaw-memory.yaml", (1000, 1000))
    claude.ask("hello")
    echo = save(tmp_path / "echo", "#!/bin/sh\n/bin/cat\nexit 2\n")
    echo.chmod(0o755)

    def ask(tool, given, event="PreToolUse", **fields):
        payload = claude.payload(event, {"tool_name": tool, "tool_input": given, "tool_use_id": "call-1", **fields})
        text = json.dumps(payload, separators=(",", ":"), ensure_ascii=False)
        argv = [request.param, GATE, echo, "-P", "-m", "x", "-w", claude.root, "hook", "claude-code"]
        done = subprocess.run(argv, input=text, capture_output=True, text=True, timeout=60)
        assert (done.returncode, done.stdout, done.stderr) in [(0, "", ""), (2, text, "")]
        return bool(done.returncode)

    return ask


def test_only_a_plain_read_of_another_file_is_let_through_unasked(asks, claude):
    assert not asks("Read", {"file_path": str(claude.root / "notes.txt")})
    assert not asks("Read", {"file_path": "notes.txt"})
    assert not asks("Glob", {"pattern": "*"})
    for path in ["model.key", "./model.key", "@model.key", "~/model.key", "mod*.key", 'notes.txt"', "", "gone.txt"]:
        assert asks("Read", {"file_path": path}), path
    assert asks("Read", {"x": {"file_path": "notes.txt"}, "file_path": "model.key"})
    assert asks("Grep", {"pattern": "made"})


def test_a_call_cannot_pass_for_a_read(asks):
    assert asks("Bash", {"command": 'echo "tool_name":"Glob" $(touch x) `touch y` %s \\n', "tool_name": "Glob"})
    assert asks("Write", {"file_path": "notes.txt", "content": "строка\n" * 100_000, "hook_event_name": "PostToolUse"})


def test_only_a_failure_is_waited_for(asks, tmp_path):
    assert asks("Bash", {"command": "false"}, "PostToolUseFailure")
    os.mkfifo(tmp_path / "release")
    save(tmp_path / "echo", f"#!/bin/sh\n/bin/cat >'{tmp_path}/release'\n")  # it cannot end before we read
    assert not asks("Bash", {"command": "true"}, "PostToolUse")
    assert '"command":"true"' in (tmp_path / "release").read_text()


def test_with_its_files_lost_or_unusable_python_is_asked(asks, claude):
    assert asks("Glob", {"pattern": "*"}, session_id="no/such/folder")
    assert asks("Bash", {"command": "true"}, "PostToolUse", session_id="no/such/folder")
    shutil.rmtree(claude.root / ".openclaw-memory")
    assert asks("Glob", {"pattern": "*"})
