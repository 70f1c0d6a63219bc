"""A hook's writes outlast a locked database, and trust never rests on one that failed."""

import json
import os
import shutil
import sqlite3
from contextlib import closing, contextmanager
from pathlib import Path

import msgspec
import pytest

import openclaw_memory
from openclaw_memory import Memory, audience
from openclaw_memory.episodic import log
from openclaw_memory.session import Session
from tests.support.doors import run_process
from tests.support.samples import OWNER, STRANGER

CHILD = Session("child", "subagent", parent="main")


@contextmanager
def locked(root, name="state.db"):
    with closing(sqlite3.connect(root / ".openclaw-memory" / name)) as holder:
        holder.execute("BEGIN IMMEDIATE")
        yield


def hurried(root):
    memory = Memory(root)
    memory.workspace.state.patience = 0.01
    return memory


def test_a_conversation_that_ends_meanwhile_is_queued_and_cleared(root, workspace):
    workspace.state.set("begun", True, "main")
    with locked(root), hurried(root) as memory:
        memory.session_end(OWNER, "new", "/chat.jsonl")
        assert memory.workspace.state.get("begun", bool, "main") is None
    assert [row["session"] for row in workspace.state.sql("SELECT * FROM learn_queue")] == ["main"]
    assert workspace.state.get("begun", bool, "main") is None
    assert workspace.state.faults() == []


def test_faults_come_and_go_meanwhile(root, workspace):
    workspace.state.fault("old", "Was broken.")
    with locked(root), hurried(root) as memory:
        memory.workspace.state.fault("old", None)
        memory.workspace.state.fault("new", "Is broken.")
        assert [fault.key for fault in memory.workspace.state.faults()] == ["new"]
    assert [fault.key for fault in workspace.state.faults()] == ["new"]


def test_a_turn_that_changes_files_meanwhile_is_logged_once(root, memory):
    memory.post_tool(OWNER, "write", {"path": "a.txt", "content": ""})
    with locked(root), hurried(root) as other:
        other.turn_end(OWNER)
        other.post_tool(OWNER, "write", {"path": "b.txt", "content": ""})
        other.turn_end(OWNER)
    memory.turn_end(OWNER)
    logged = " ".join(each.event for each in log.read(memory.workspace))
    assert logged.count("a.txt") == logged.count("b.txt") == 1


def test_a_stranger_who_speaks_meanwhile_starts_no_trusted_subagent(root, memory):
    memory.bootstrap_inject(OWNER)
    assert audience.is_trusted(memory.workspace, CHILD)
    with locked(root):
        with hurried(root) as one:
            one.bootstrap_inject({**STRANGER, "id": "main"})
        with hurried(root) as other:
            assert not audience.is_trusted(other.workspace, CHILD)
    assert "192.0.2.10" not in memory.bootstrap_inject(CHILD)["system"]


def test_nor_does_one_who_speaks_when_nothing_can_be_stored(memory):
    memory.bootstrap_inject(OWNER)
    memory.workspace.state.sql("PRAGMA query_only = 1")
    memory.bootstrap_inject({**STRANGER, "id": "main"})
    memory.workspace.state.sql("PRAGMA query_only = 0")
    assert not audience.is_trusted(memory.workspace, CHILD)


def ssh(memory, address):
    return memory.pre_tool(OWNER, "exec", {"command": f"ssh root@{address} uptime"})["verdict"]


def test_the_guard_judges_and_learns_meanwhile(root, memory):
    with locked(root), hurried(root) as other:
        other.bootstrap_inject(OWNER, "The new box is 203.0.113.50")
        assert ssh(other, "203.0.113.9") == "block"
        assert other.workspace.state.faults() == []
    assert ssh(memory, "203.0.113.50") == "allow"


@pytest.mark.parametrize("name", ["hooks.db", "addresses.db"])
def test_an_invented_address_is_blocked_when_the_guard_can_store_nothing(root, memory, name):
    ssh(memory, "203.0.113.8")
    (root / "notes.md").write_text("The printer is 203.0.113.77.\n")
    with locked(root, name), hurried(root) as other:
        assert ssh(other, "203.0.113.9") == "block"
        assert ssh(other, "203.0.113.77") == "allow"


def test_a_mistake_in_a_statement_is_not_taken_for_an_unavailable_state(workspace):
    with pytest.raises(sqlite3.OperationalError, match="no such table"):
        workspace.state.sql("SELECT * FROM nowhere")


def test_a_damaged_line_of_the_old_backlog_costs_only_itself(tmp_path):
    folder = tmp_path / ".openclaw-memory"
    folder.mkdir()
    with closing(sqlite3.connect(folder / "state.db")) as db:
        db.executescript("CREATE TABLE value (scope, key, json, PRIMARY KEY (scope, key)); PRAGMA user_version = 1")
    write = msgspec.msgpack.encode(("REPLACE INTO value VALUES (?, ?, ?)", ("", "key", b"1")))
    (folder / "backlog-v1").write_bytes(b"\xff not hex\n" + write.hex().encode())
    with Memory(tmp_path) as memory:
        assert memory.workspace.state.get("key", int) == 1
        memory.workspace.check_database()
    assert not (folder / "backlog-v1").exists()


def test_an_edited_template_is_not_hidden_by_the_cache(root, tmp_path):
    package = shutil.copytree(Path(openclaw_memory.__file__).parent, tmp_path / "copy" / "openclaw_memory")
    call = {"stdin": json.dumps({"session": OWNER}), "env": os.environ | {"PYTHONPATH": str(package.parent)}}
    assert "Sing every answer" not in run_process("-w", root, "hook", "bootstrap_inject", **call).stdout
    (package / "data/templates/en/usage.md.j2").write_text("Sing every answer.")
    assert "Sing every answer" in run_process("-w", root, "hook", "bootstrap_inject", **call).stdout
