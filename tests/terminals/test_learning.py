"""Lessons, findings and proposals, with each real host as the agent and as the distiller's model."""

import re

import pytest

pytestmark = pytest.mark.terminal

LESSON = "Always build the quince service with make"


def teach(prompt):
    if "[openclaw-memory check]" in prompt:
        return {"verdicts": [{"n": 1, "holds": True}]}
    changes = [{"op": "add", "kind": "learned", "text": LESSON, "quote": LESSON}] if LESSON in prompt else []
    return {"summary": "A chat.", "changes": changes}


def test_an_owner_moves_a_server_and_the_next_session_has_the_new_address(host):
    words = "Server 1 moved to 203.0.113.50"
    propose = host.shell(f"openclaw-memory propose 'Server 1' 203.0.113.50 --quote '{words}'")
    report = "I proposed Server 1: 203.0.113.50. It waits for you."
    run = host.say(f"{words}.", propose, host.shell("openclaw-memory core approve 1"), report)
    assert "openclaw-memory core approve 1" in run.added(1)
    assert "is for people" in run.added(2)
    waiting = host.say("Where is server 1?", "Server 1: 203.0.113.50")
    assert re.search(r"Approved: .*192\.0\.2\.10.* Newer, .*203\.0\.113\.50", waiting.seen())
    assert waiting.reply.startswith("Server 1: 203.0.113.50")
    host.cli("core", "approve", "1")
    assert "## Infrastructure\n- Server 1: 203.0.113.50" in host.say("hello").seen(0)
    assert not re.search(r"/memory \w|memory_[fprl]", run.seen() + waiting.seen())
