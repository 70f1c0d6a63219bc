"""The queue, the cursor, the caps, and what happens when things fail."""

import json
import os
import re
import shutil
import subprocess
import sys
import time

import pytest

from openclaw_memory import Memory
from openclaw_memory.episodic import log
from openclaw_memory.features.learn import distiller
from openclaw_memory.system import registry
from tests.support.doors import COMMAND, run_cli, run_process
from tests.support.gateway import wait_for
from tests.support.learning import (
    add,
    assistant,
    configure,
    excerpt_of,
    remembering,
    tool,
    use_command,
    write_transcript,
)
from tests.support.samples import OWNER

DAY = 86400
SOUND = "Deploys need a fresh database dump first"
REPLY = json.dumps({"summary": "Deploys.", "changes": [add(SOUND)]})


def events(loop):
    return [entry.event for entry in log.read(loop.workspace)]


def test_an_idle_conversation_is_read_once_and_then_only_its_new_turns(loop, sessions, clock):
    idle = write_transcript(sessions / "a.jsonl", ["alpha one", "alpha two", "alpha three"], clock.now - 26 * 60)
    write_transcript(sessions / "b.jsonl", ["beta one", "beta two"], clock.now - 5 * 60)
    loop.tick()
    assert loop.tick() == []
    write_transcript(idle, ["alpha four"], clock.now - 25.5 * 60)
    idle.rename(sessions / "a.jsonl.reset.2027")
    loop.tick()
    assert [re.findall(r"User: (.*)", each) for each in loop.model.prompts] == [
        ["alpha one", "alpha two", "alpha three"],
        ["alpha four"],
    ]


def test_a_queued_conversation_does_not_wait_until_it_is_idle(loop, sessions):
    write_transcript(sessions / "a.jsonl", [f"Remember: {SOUND}", "bye"])
    (sessions / "sessions.json").write_text('{"agent:ada:main": {"sessionId": "a"}}')
    loop.memory.session_end({"id": "agent:ada:main", "kind": "direct"}, "new")
    assert loop.model.prompts == []
    loop.tick()
    assert loop.lessons() == [SOUND]


def test_a_short_conversation_waits_gets_a_plain_entry_and_is_read_when_it_grows(loop, clock):
    path = loop.end(f"Remember: {SOUND}")
    loop.tick()
    assert events(loop) == []
    for _ in range(2):
        clock.now += DAY
        loop.tick()
    assert (events(loop), loop.model.prompts) == ([f"A short conversation: Remember: {SOUND}"], [])
    write_transcript(path, ["and that is it"], clock.now - 1800)
    loop.tick()
    assert loop.lessons() == [SOUND]


def test_the_slash_command_reads_its_own_conversation_however_short(loop, sessions):
    write_transcript(sessions / "main.jsonl", [f"Remember: {SOUND}", "/learn"])
    write_transcript(sessions / "other.jsonl", ["Remember: Lunch is at noon", "bye"])
    assert loop.memory.command("learn", OWNER) == f"Added L1: {SOUND}"
    assert loop.memory.command("learn", OWNER) == "There is nothing new to learn from."


def test_a_long_conversation_is_read_in_windows_with_nothing_skipped_or_repeated(loop):
    long = " ".join(f"w{n}x" for n in range(9000))
    turns = [each for n in range(40) for each in (f"t{n}x", assistant(f"a{n}x " + "filler " * (200 if n else 5000)))]
    loop.end(*turns[:30], long, *turns[30:], "\n".join(f"l{n}x" for n in range(5000)))
    loop.tick()
    loop.tick()
    excerpts = [excerpt_of(each) for each in loop.model.prompts]
    for letter, count in (("t", 40), ("a", 40), ("w", 9000), ("l", 5000)):
        assert re.findall(rf"\b{letter}(\d+)x", "".join(excerpts)) == [str(n) for n in range(count)]
    assert max(map(len, excerpts)) <= 24_000
    assert [max(each.count(f"{who}: ") for each in excerpts) for who in ("User", "Assistant")] == [12, 12]
    assert "".join(excerpts).count("filler") == 39 * 200 + 5000


def test_old_conversations_wait_to_be_asked_for_and_calls_are_capped(loop, sessions, clock):
    from openclaw_memory.features.learn import distiller

    configure(loop.root, calls_per_day=20, calls_per_run=10)
    for n in range(300):
        write_transcript(sessions / f"{n}.jsonl", [f"topic {n}", "more"], clock.now - (n + 2) * DAY)
    write_transcript(sessions / "main.jsonl", ["last year", "long ago"], clock.now - 300 * DAY)
    write_transcript(sessions / "main.jsonl", ["look", tool("x" * 30_000_000), "this morning"], clock.now - 3600)
    loop.tick()
    assert [re.findall(r"User: (.*)", each) for each in loop.model.prompts] == [["look", "this morning"]]
    assert "20 model calls are spent" in distiller.run(loop.workspace, forced=True, backlog_days=400).stopped
    loop.tick()
    assert (len(loop.model.prompts), loop.status.data["tokens_today"]) == (20, 2000)
    assert re.findall(r"topic (\d+)", "".join(loop.model.prompts))[:3] == ["0", "1", "2"]  # the newest first
    clock.now += DAY
    loop.tick()
    assert len(loop.model.prompts) == 30  # the backlog that was asked for goes on, a run's share at a time


def test_the_default_caps_keep_up_with_thirty_conversations_a_day(loop):
    for number, turns in enumerate([8] * 20 + [20] * 6 + [40] * 4):
        said = [(f"Remember: Queue {number}-{n} is slow", assistant("word " * 300)) for n in range(turns)]
        loop.end(*[each for pair in said for each in pair])
    loop.model.answer = lambda prompt: remembering(prompt)[:1]
    for _ in range(5):
        loop.tick()
    assert (loop.status.data["queued"], loop.status.data["unchecked"], len(loop.model.checks)) == (0, 0, 48)


def test_a_failing_conversation_is_set_aside_and_the_rest_proceed(loop, clock):
    loop.model.answer = lambda prompt: "no" if "cursed" in prompt else remembering(prompt)
    cursed = loop.end("cursed", "Remember: Lunch is at noon", at=clock.now - 60)
    loop.end(f"Remember: {SOUND}", "bye")
    for _ in range(6):
        loop.tick()
    assert (loop.lessons(), len(loop.model.prompts), loop.status.data["set_aside"]) == ([SOUND], 5, 1)
    assert str(cursed) in loop.status.summary
    loop.model.answer, clock.now = remembering, clock.now + DAY
    loop.tick()
    assert (len(loop.lessons()), loop.status.data["errors"]) == (2, [])


@pytest.mark.parametrize(
    "output",
    ["You have hit your quota.", "", REPLY[:-3], '{"error": "quota"}', '{"summary": "Rate limit hit", "changes": []}'],
)
def test_an_error_is_never_stored_and_the_conversation_is_tried_again(loop, output):
    before = (loop.root / "LEARNED.md").read_bytes()
    loop.model.answer = output
    loop.end(f"Remember: {SOUND}", "bye")
    assert not loop.tick()[0]["ok"]
    assert ((loop.root / "LEARNED.md").read_bytes(), events(loop)) == (before, [])
    assert "no usable reply" in loop.status.summary
    assert output[:20] in loop.status.summary
    loop.model.answer = f"Here you are:\n```json\n{REPLY}\n```"
    loop.tick()
    assert loop.lessons() == [SOUND]


def test_a_failed_write_fails_the_run_and_stays_queued(loop, monkeypatch):
    def full(*_):
        raise OSError(28, "No space left on device")

    loop.end(f"Remember: {SOUND}", "bye")
    with monkeypatch.context() as patch:
        patch.setattr(os, "replace", full)
        assert "No space left" in loop.tick()[0]["message"]
    assert loop.status.data["queued"] == 1
    loop.tick()
    assert (loop.lessons(), len(loop.model.prompts), loop.status.data["queued"]) == ([SOUND], 1, 0)


KILLED = """
import os, sys
from openclaw_memory import Memory
from openclaw_memory.features.learn import distiller
from openclaw_memory.system.database import Store
from tests.support.learning import FakeModel

def run(root, steps):
    def dying(function, counts=lambda *args: True):
        def step(*args):
            nonlocal steps
            steps -= counts(*args)
            return function(*args) if steps else os._exit(9)
        return step
    os.replace, os.fsync = dying(os.replace), dying(os.fsync)
    Store.sql = dying(Store.sql, lambda _, sql, *values: sql.startswith(("INSERT", "REPLACE", "DELETE", "UPDATE")))
    distiller.run(Memory(root, plugins=[FakeModel()]).workspace)
    os._exit(0)

import shutil, jinja2
for steps in range(1, 200):
    root = shutil.copytree(sys.argv[1], f"{sys.argv[1]}-{steps}")
    if not os.fork():
        run(root, steps)
    if not os.wait()[1]:
        break
print(steps)
"""


def test_a_kill_at_each_write_loses_and_doubles_nothing(loop, clock):
    from openclaw_memory.features.learn import distiller
    from tests.support.learning import Loop

    configure(loop.root, max_lines=5)
    loop.teach("Remember: Lunch is at noon", "Remember: Staging is on 8081", at=clock.now - 600)
    loop.end("Remember: Staging is on 9090", f"Remember: {SOUND}")
    loop.memory.close()
    done = subprocess.run([sys.executable, "-c", KILLED, loop.root], capture_output=True, text=True, check=True)
    assert 15 < int(done.stdout) < 199, done.stderr
    for steps in range(1, int(done.stdout) + 1):
        with Memory(f"{loop.root}-{steps}", plugins=loop.workspace.hooks) as memory:
            distiller.run(memory.workspace)
            after = Loop(memory, None)
            assert after.lessons() == after.lessons("MEMORY.md") == ["Staging is on 9090", SOUND], steps
            assert after.lessons("memory/lessons-archive.md") == ["Lunch is at noon"], steps
            assert (len(events(after)), after.status.data["queued"]) == (2, 0), steps


def is_alive(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", pid], capture_output=True, text=True).stdout.strip()
    return bool(state) and not state.startswith("Z")


def test_one_distiller_runs_and_a_timeout_ends_its_whole_tree(loop, tmp_path):
    pids = tmp_path / "pids"
    script = f"""
import os, subprocess, time
children = [subprocess.Popen(["sleep", "60"], start_new_session=away).pid for away in (False, True)]
print(os.getpid(), *children, file=open({str(pids)!r}, "a"), flush=True)
time.sleep(60)
"""
    use_command(loop.root, script, timeout=2)
    loop.end("one", "two")
    with subprocess.Popen([COMMAND, "-w", loop.root, "learn"], stderr=subprocess.PIPE, text=True) as first:
        wait_for(lambda: pids.exists() and pids.read_text())
        assert "Another distiller" in run_cli("-w", loop.root, "learn", code=1)
        assert "did not finish in 2 s" in first.stderr.read()
    assert [is_alive(pid) for pid in pids.read_text().split()] == [False] * 3
    assert loop.status.data["queued"] == 1


def test_it_does_not_learn_from_itself(loop, sessions, clock, tmp_path):
    script = f"""
import json, os, pathlib, subprocess, sys, time
sys.path.insert(0, {os.getcwd()!r})
from tests.support.learning import write_transcript
path = pathlib.Path({str(sessions)!r}, f"own{{os.getpid()}}.jsonl")
write_transcript(path, [sys.stdin.read(), "go on", "and on"], time.time() - 3600)
call = {{"session": {{"id": "own", "kind": "direct"}}, "transcript": str(path)}}
subprocess.run([{COMMAND!r}, "-w", ".", "hook", "session_end"], input=json.dumps(call).encode(), capture_output=True)
print({REPLY!r})
"""
    use_command(loop.root, script)
    loop.end(SOUND, "bye")
    for _ in range(3):
        loop.tick()
    assert (loop.lessons(), loop.status.data["calls"], loop.status.data["queued"]) == ([SOUND], 2, 0)


def test_an_agent_distils_only_its_own_conversations(loop, sessions, home, tmp_path):
    write_transcript(sessions / "a.jsonl", ["Remember: The zebrafish tank leaks", "bye"], time.time() - 3600)
    sales = tmp_path / "sales"
    run_cli("-w", sales, "install", "--host", "none", "--agent", "sales", "--timer", "none")
    registry.add(registry.Agent("sales", str(sales), "openclaw", str(home / ".openclaw")))
    nobody = {"session": {"id": "a", "kind": "direct"}, "transcript": str(sessions / "a.jsonl")}
    run_process("hook", "session_end", stdin=json.dumps(nobody))
    with Memory(sales, plugins=loop.workspace.hooks) as memory:
        memory.command("learn", {"id": "a", "kind": "direct"})
        memory.tick()
        assert loop.model.prompts == []
        loop.tick()
        assert "zebrafish" in loop.system
        assert "zebrafish" not in str(memory.bootstrap_inject(OWNER))


def test_with_no_model_the_work_waits_and_the_command_says_why(root, cli, tmp_path):
    path = write_transcript(tmp_path / "a.jsonl", [SOUND, "bye"])
    assert "set `learn.command`" in cli("learn", "--transcript", path, code=1)
    use_command(root, f"print({REPLY!r})")
    cli("tick")
    assert SOUND in cli("lessons", "list")


def test_a_missing_or_foreign_transcript_is_named(cli, tmp_path):
    assert "no transcript at" in cli("learn", "--transcript", tmp_path / "gone.jsonl", code=1)
    shutil.copy(__file__, tmp_path / "odd.jsonl")
    assert "odd.jsonl is in no known" in cli("learn", "--transcript", tmp_path / "odd.jsonl", code=1)


def test_learning_by_hand_clears_the_failure_of_the_last_tick(loop):
    loop.model.answer = "no"
    loop.end(f"Remember: {SOUND}", "bye")
    loop.tick()
    assert [fault.key for fault in loop.workspace.state.faults()] == ["job:learn"]
    loop.model.answer = remembering
    distiller.run(loop.workspace, forced=True)
    assert loop.lessons() == [SOUND]
    assert loop.workspace.state.faults() == []
