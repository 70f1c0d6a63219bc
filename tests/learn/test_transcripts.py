"""Reading OpenClaw's stores."""

import json
import os
import sqlite3
import time
from contextlib import closing
from pathlib import Path

import pytest
import zstandard

from openclaw_memory.features.learn import distiller
from openclaw_memory.hosts.openclaw.history import in_file
from tests.support.learning import (
    add,
    assistant,
    excerpt_of,
    stranger,
    tool,
    use_command,
    user,
    write_database,
    write_transcript,
)


def older(text, sender):
    info = json.dumps({"chat_id": f"telegram:{sender}", "sender_id": sender})
    return f"Conversation info (untrusted metadata):\n```json\n{info}\n```\n\n{text}"


def said(path):
    return [(turn.role, turn.text) for turn in in_file(path, None, None).turns()]


def test_the_database_gives_its_live_branch_and_its_packed_rows_and_is_not_written(loop, sessions):
    long = "Remember: Lunch is at noon\n" + "and so on " * 300
    messages = ["first", None, long, assistant("the kept answer")]
    chats = {"agent:ada:main": messages, "agent:ada:cron:1": ["a", "b"], "agent:ada:telegram:group:-5": ["c", "d"]}
    path = write_database(sessions.parent, chats, time.time() - 3600)
    before = path.read_bytes()
    loop.tick()
    assert (loop.lessons(), len(loop.model.prompts), path.read_bytes()) == (["Lunch is at noon"], 1, before)
    assert "Conversation titled Planning:" in loop.model.prompts[0]
    assert ("the kept answer" in loop.model.prompts[0], "draft" in loop.model.prompts[0]) == (True, False)


def test_with_a_newer_store_only_the_import_of_the_past_waits(loop, sessions, cli, clock):
    with closing(sqlite3.connect(write_database(sessions.parent, {"agent:ada:main": ["a", "b"]}, time.time()))) as db:
        db.execute("PRAGMA user_version = 99")
    session = {"id": "agent:ada:main", "kind": "direct", "conversation": "openclaw:today"}
    for prompt in ("Remember: Lunch is at noon", "That is all."):
        loop.memory.bootstrap_inject(session, prompt)
        loop.memory.turn_end(session, "Noted.")
    clock.now += 3600
    assert all(outcome["ok"] for outcome in loop.memory.tick())
    assert loop.lessons() == ["Lunch is at noon"]
    assert "schema version 99, which is newer than we read" in cli("status")


@pytest.mark.parametrize(
    ("store", "file"),
    [("~/talk/all.sqlite", "all.sqlite"), ("~/talk/sessions.json", "openclaw-agent.ada.sqlite")],
)
def test_a_store_that_was_moved_or_is_shared_gives_only_this_agents_talk(loop, sessions, home, store, file):
    chats = {"agent:ada:main": ["Remember: Lunch is at noon", "b"], "agent:bob:main": ["Remember: Tea is at five", "b"]}
    (home / "talk").mkdir()
    write_database(sessions.parent, chats, time.time() - 3600).rename(home / "talk" / file)
    (home / ".openclaw" / "openclaw.json").write_text(json.dumps({"session": {"store": store}}))
    loop.tick()
    assert loop.lessons() == ["Lunch is at noon"]


def test_a_file_gives_its_live_branch_however_it_was_saved(tmp_path):
    events = [
        {"type": "session", "version": 4, "id": "s"},
        {"type": "message", "id": "a", "parentId": None, "message": user("вопрос \ud83d")},
        {"type": "message", "id": "b", "parentId": "a", "message": assistant("draft")},
        {"type": "leaf", "id": "c", "parentId": "b", "targetId": "a"},
        {"type": "message", "id": "d", "parentId": "a", "message": assistant("kept")},
        {"type": "message", "id": "e", "parentId": "lost", "message": tool("result")},
    ]
    text = "\r\n\r\n".join(map(json.dumps, events))
    (tmp_path / "a.jsonl").write_text(f"\ufeff{text}")
    (tmp_path / "a.jsonl.deleted.zst").write_bytes(zstandard.compress(text.encode()))
    wanted = [("user", "вопрос \ud83d"), ("assistant", "kept"), ("tool", "")]
    assert said(tmp_path / "a.jsonl") == said(tmp_path / "a.jsonl.deleted.zst") == wanted


def test_only_an_owner_teaches_in_a_shared_session_in_either_release(loop):
    (loop.root / "openclaw-memory.yaml").write_text("owners: [telegram:1001]")
    loop.teach(
        older("mine", "1001"), older("theirs", "7"), stranger("theirs"), assistant("to them"), "[cron:1 a] theirs"
    )
    assert excerpt_of(loop.model.prompts[0]) == "User: mine\nUser: That is all for the moment."


def test_naming_an_older_file_vouches_only_for_a_lone_sender_of_unrecorded_standing(loop, tmp_path):
    loop.end(older("queued", "7"), older("b", "7"))
    loop.tick()
    chats = [[older("a", "7"), older("b", "8")], [stranger("a"), stranger("b")], [older("mine", "7"), older("b", "7")]]
    for number, messages in enumerate(chats):
        distiller.run(loop.workspace, forced=True, transcript=write_transcript(tmp_path / f"{number}.jsonl", messages))
    assert ["User: mine" in each for each in loop.model.prompts] == [True]


def test_heartbeats_do_not_keep_a_conversation_from_being_idle(loop, sessions, clock):
    for name, silent in (("quiet", 26 * 60), ("busy", 10 * 60)):
        path = write_transcript(sessions / f"{name}.jsonl", [name, "two"], clock.now - silent)
        write_transcript(path, ["[OpenClaw heartbeat poll]", assistant("All is well")], clock.now - 60)
    loop.tick()
    assert ["User: quiet" in each for each in loop.model.prompts] == [True]


def test_a_reset_starts_a_new_conversation(loop):
    loop.teach("one", tool("page"), "two", "RESET", "three", assistant("Remember: Lunch is at noon"))
    assert (len(loop.model.prompts), loop.status.data["finding"]) == (2, 1)  # and the page no longer holds it back


def test_a_half_written_last_line_loses_nothing(loop, tmp_path):
    path = write_transcript(tmp_path / "a.jsonl", ["one", "two", "Remember: Lunch is at noon"])
    whole = path.read_bytes()
    for data in (whole[:-60], whole):
        path.write_bytes(data)
        distiller.run(loop.workspace, forced=True, transcript=path)
    assert loop.lessons() == ["Lunch is at noon"]


@pytest.mark.skipif("OPENCLAW_TEST_SHARED" not in os.environ, reason="needs captures of a real OpenClaw")
def test_real_captures(loop, sessions):
    samples = Path(os.environ["OPENCLAW_TEST_SHARED"], "hosts", "openclaw-samples")
    (loop.root / "openclaw-memory.yaml").write_text("owners: [telegram:1001]\nlearn: {backlog_days: 36500}")
    (sessions.parent / "agent").mkdir(parents=True)
    with closing(sqlite3.connect(sessions.parent / "agent" / "openclaw-agent.sqlite")) as db:
        db.executescript((samples / "agent-db-2026.9.sql").read_text())
    distiller.run(loop.workspace, forced=True)
    for name in ("transcript-2026.9.jsonl", "transcript-2026.5.jsonl"):  # the first is the database's conversation
        distiller.run(loop.workspace, forced=True, transcript=samples / name)
    assert [each.count("User: ") for each in loop.model.prompts] == [4, 2, 2]
    for noise in ("Assistant: It is 203", "New session", "/new", "CTX-MARK"):
        assert noise not in "".join(loop.model.prompts)
    assert ("assistant", "It is 203.0.113.9") not in said(samples / "transcript-2026.9.jsonl")


def test_a_damaged_line_is_named_and_the_rest_is_learned(root, cli, tmp_path):
    lesson = "Staging listens on port 8081."
    use_command(root, f"print({json.dumps({'summary': 'Ports.', 'changes': [add(lesson)]})!r})")
    path = write_transcript(tmp_path / "chat.jsonl", ["Hello, a word on the ports."])
    path.write_text(path.read_text() + '\n{"type": "mess\n')
    write_transcript(path, [lesson])
    assert "chat.jsonl, line 4 is not JSON" in cli("learn", "--transcript", path)
    assert lesson in (root / "LEARNED.md").read_text()
