"""A hook's writes outlast a locked database, and trust never rests on one that failed."""

import sqlite3
from contextlib import closing, contextmanager

from openclaw_memory import Memory, audience
from openclaw_memory.episodic import log
from openclaw_memory.session import Session
from tests.support.samples import OWNER, STRANGER

CHILD = Session("child", "subagent", parent="main")


@contextmanager
def locked(root):
    with closing(sqlite3.connect(root / ".openclaw-memory/state.db")) as holder:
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
    assert workspace.state.faults() == [] and workspace.state.is_current()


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


def test_a_damaged_backlog_holds_nothing_up(workspace):
    (workspace.state_dir / "backlog-v1").write_bytes(b"\xff not hex")
    workspace.state.set("key", 1)
    assert workspace.state.get("key", int) == 1 and workspace.state.is_current()
