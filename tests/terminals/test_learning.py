"""Lessons, findings and proposals, with each real host as the agent and as the distiller's model."""

import json
import re

import pytest

from tests.support.terminals import Claude, Grok

pytestmark = pytest.mark.terminal

LESSON = "Always build the quince service with make"


def teach(prompt, text=LESSON):
    """Both hosts hold the answer to the whole schema."""
    change = {"op": "add", "id": "new", "kind": "learned", "text": text, "quote": text}
    change |= {"until": "", "conflict": "", "value": ""}
    return {"summary": "A chat.", "changes": [change] if text in prompt else []}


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


def test_learn_with_words_teaches_them_within_the_turn(host):
    host.model.distil = teach
    run = host.say(f"/learn {LESSON}", host.shell("openclaw-memory learn --short"), "Learned.")
    assert "Learn from this conversation" in run.seen(0)
    assert LESSON in run.added(1)
    assert LESSON in host.say("hello").seen(0).partition("Where this chat stopped")[0]
    host.cli("tick")
    assert host.recorded().count(LESSON) == 1


def test_what_one_host_taught_reaches_the_other_and_no_hook_runs_twice(new_host):
    grok = new_host(Grok)
    claude = new_host(Claude)
    grok.env |= {name: value for name, value in claude.env.items() if name.startswith(("ANTHROPIC", "CLAUDE"))}
    claude.model.distil = teach
    grok.say(f"{LESSON}.", grok.shell("true"), "Noted.")
    grok.cli("tick")
    assert grok.recorded() == [f"{LESSON}.", "Noted."]
    for host in (claude, grok):
        assert host.say("hello").seen(0).partition("Where this chat stopped")[0].count(LESSON) == 1


def test_an_error_that_comes_back_brings_what_worked(host):
    host.save("deploy", '#!/bin/sh\n[ -n "$REGION" ] || { echo "deploy: error: no region is set" >&2; exit 3; }\n')
    (host.root / "deploy").chmod(0o755)
    first = host.say("Deploy it.", host.shell("./deploy"), host.shell("REGION=north ./deploy"), "Deployed.")
    assert "worked:" not in first.seen()
    again = host.say("Ship the release.", host.shell("./deploy"), "I will set it.")
    assert "worked: REGION=north ./deploy" in again.added(1)


def test_a_finding_stops_its_command_once(host):
    found = "`./deploy` fails unless REGION is set, since the script has no default and stops at once without one"
    host.model.distil = lambda prompt: teach(prompt, found)
    host.save("deploy", '#!/bin/sh\n[ -n "$REGION" ] || { echo "deploy: error: no region is set" >&2; exit 3; }\n')
    (host.root / "deploy").chmod(0o755)
    host.say("Why does it not deploy?", host.shell("./deploy"), f"{found}.")
    host.cli("tick")
    run = host.say("Ship the release.", host.shell("./deploy"), host.shell("./deploy"), "It needs a region.")
    assert "Stopped once" in run.added(1)
    assert found in run.added(1)
    assert "no region is set" in run.added(2)


def test_a_distillation_takes_the_fewest_requests_and_leaves_nothing(host):
    host.say("The medlar exporter is slow.", host.shell("true"), "Noted.")
    host.model.others.clear()
    host.cli("tick")
    assert "medlar exporter" in host.model.distilled
    assert len(host.model.others) == {"claude-code": 1, "grok": 2}[host.name]  # Grok always asks for a title
    left = [
        path for path in host.home.rglob("*") if path.is_file() and b"openclaw-memory distiller" in path.read_bytes()
    ]
    assert left == []


def test_a_rate_limit_leaves_the_work_queued_once(host):
    host.say(f"{LESSON}.", host.shell("true"), "Noted.")
    host.model.failure = (429, {"type": "error", "error": {"type": "rate_limit_error", "message": "Slow down"}})
    for _ in range(3):
        host.cli("tick")
    status = host.cli("status", code=None)
    assert "Slow down" in status
    assert "1 conversation queued, 0 set aside" in status
    host.model.failure = None
    host.model.distil = teach
    host.cli("tick")
    assert LESSON in host.cli("lessons", "list")


def test_our_tools_work_over_mcp(host):
    server = {"command": "openclaw-memory", "args": ["-w", str(host.root), "mcp"]}
    host.save(".mcp.json", json.dumps({"mcpServers": {"memory": server}}))
    query = {"query": "backup disk"}
    if host.name == "grok":
        steps = [
            ("search_tool", {"query": "memory"}),
            ("use_tool", {"tool_name": "memory__memory_find", "tool_input": query}),
        ]
        flags = []
    else:
        steps = [("mcp__memory__memory_find", query)]
        flags = ["--mcp-config=.mcp.json", "--allowedTools=mcp__memory"]
    run = host.say("Look it up.", *steps, "It rattles.", flags=flags)
    assert "The backup disk rattles" in run.added(len(steps))
