"""The plugin's life in a real OpenClaw: install, a dead or hung Python, subagents, uninstall."""

import json
import os
import signal

import pytest

from tests.support.gateway import OPEN_GROUP, STRANGER_ID, text_of, wait_for
from tests.support.samples import CORE, PRIVATE_FACTS

pytestmark = pytest.mark.openclaw


def alive(pid):
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return False
    return True


def test_install_keeps_the_users_comments_proposes_trust_and_is_idempotent(gateway):
    backup = next(change for change in gateway.installed["changes"] if "copy" in change).split(" as ")[-1]
    assert "A comment that the user wants kept" in (gateway.home / backup).read_text()
    assert f"install --trust-group telegram:{OPEN_GROUP}" in str(gateway.installed["notes"])
    assert (gateway.root / "AGENTS.md").read_text().endswith("# My instructions\nBe brief.\n")
    assert [change for change in gateway.cli("install", "--json")["changes"] if "plugin" in change] == []


def test_a_killed_python_is_restarted_for_the_next_turn(gateway):
    session = "agent:main:killed"
    gateway.say("hello", session=session)
    (pid,) = gateway.serve_pids()
    os.kill(pid, signal.SIGKILL)
    turn = gateway.say("note it", ("memory_log", {"trigger": "done", "event": "Back again"}), session=session)
    assert turn.system.count("192.0.2.10") == 1
    assert "Logged in" in turn.results[0]
    assert len(gateway.serve_pids()) == 1


def test_a_hung_python_is_replaced_and_costs_no_fact_and_no_tool(gateway):
    session = "agent:main:hung"
    gateway.say("hello", session=session)
    (pid,) = gateway.serve_pids()
    os.kill(pid, signal.SIGSTOP)
    turn = gateway.say("read it", ("read", {"path": "AGENTS.md"}), "Read.", session=session)
    assert (turn.system.count("192.0.2.10"), turn.reply) == (1, "Read.")
    assert "Be brief" in turn.results[0]
    wait_for(lambda: not alive(pid))


def test_a_subagent_inherits_its_parents_trust(gateway):
    def child_prompt(speak, task):
        speak("delegate", ("sessions_spawn", {"task": task}))
        children = wait_for(
            lambda: [
                r
                for r in gateway.model.requests
                if f"[Subagent Task]\n\n{task}" in "".join(map(text_of, r["messages"]))
            ]
        )
        wait_for(lambda: not any(each.get("hasActiveRun") for each in gateway.request("sessions.list")["sessions"]))
        return text_of(children[0]["messages"][0])

    trusted = child_prompt(lambda *turn: gateway.say(*turn, session="agent:main:parent"), "count the plums")
    assert trusted.count("192.0.2.10") == trusted.count("Name: Ada") == 1


def test_python_cannot_start_then_uninstall_and_reinstall(new_gateway):
    gateway = new_gateway()
    (gateway.root / "CORE.md").write_text(CORE)
    (gateway.root / "AGENTS.md").write_text("Mine.\n")
    (gateway.root / "MEMORY.md").write_text("The cat is called Marzipan.\n")
    switch = gateway.home / "python-is-broken"
    (gateway.bin / "sitecustomize.py").write_text(f"import os\nif os.path.exists({str(switch)!r}): os._exit(3)\n")
    gateway.env["PYTHONPATH"] = str(gateway.bin)
    gateway.cli("install")
    gateway.start()
    gateway.say("hello")
    gateway.tell("hello", sender=STRANGER_ID)

    switch.touch()
    os.kill(gateway.serve_pids()[0], signal.SIGKILL)
    turn = gateway.say("read it", ("read", {"path": "AGENTS.md"}), "Read.")
    assert (turn.system.count("192.0.2.10"), turn.reply) == (1, "Read.")
    assert "memory service is not answering" in turn.prompt and "Mine." in turn.results[0]
    for sender in (STRANGER_ID, STRANGER_ID + 1):  # one whom Python has judged, and one it has never seen
        stranger = gateway.tell("read it", ("read", {"path": "CORE.md"}), sender=sender)
        assert not [fact for fact in [*PRIVATE_FACTS, "Marzipan"] if fact in json.dumps(stranger.requests)]

    switch.unlink()
    wait_for(lambda: "no edit is waiting" in gateway.say("/memory diff").reply)
    (pid,) = gateway.serve_pids()
    gateway.cli("uninstall")
    gateway.stop()
    wait_for(lambda: not alive(pid))
    assert (gateway.root / "AGENTS.md").read_text() == "Mine.\n"
    assert (gateway.root / "CORE.md").read_text() == CORE
    assert not (gateway.home / ".openclaw/extensions/openclaw-memory").exists()
    gateway.cli("install")
    plugin = gateway.openclaw("plugins", "inspect", "openclaw-memory", "--runtime", "--json")
    assert "before_prompt_build" in str(plugin["typedHooks"])
