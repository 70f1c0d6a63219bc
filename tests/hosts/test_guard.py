"""The guard through each host's payloads. The commands here are text to be judged: never run them."""

import json
import os
import shlex
import subprocess
from contextlib import closing

import pytest

from openclaw_memory.doors import rpc
from openclaw_memory.hosts.memories import Memories
from openclaw_memory.hosts.openclaw import events
from openclaw_memory.plugins import loading
from openclaw_memory.system import registry
from tests.guard import cases
from tests.hosts.standins import Claude, Grok, save

SSH = {"command": "ssh root@203.0.113.9 uptime"}


@pytest.mark.parametrize("kind", [Claude, Grok])
def test_the_case_table_gives_the_same_verdicts(root, kind, monkeypatch):
    """These hosts have no untrusted chats, so those rows get what the operator gets through the generic door."""
    host, wrong = kind(root).install(), []
    cases.prepare(root)
    with closing(Memories(root)) as memories:
        monkeypatch.setattr(loading, "load", lambda: memories.hooks)  # once, not for each of hundreds of calls
        for case in cases.load(root):
            call = {"session": {"id": "operator", "kind": "direct"}, "tool": case.tool, "params": case.params}
            wanted = case.verdict if case.trusted else rpc.call(memories, "pre_tool", call)["verdict"]
            done = host.pre_tool(case.tool, case.params, cwd=str(root / case.params.get("workdir", "")))
            if done.returncode != {"allow": 0, "block": 2}[wanted] or (wanted == "allow" and done.stdout):
                wrong.append(f"line {case.line}: {case.params} {done}")
        assert memories.at(root).workspace.state.faults() == []
    assert not wrong, "\n".join(wrong)


def test_the_case_table_gives_the_same_verdicts_through_openclaws_events(root, home):
    registry.add(registry.Agent("main", str(root), "openclaw", str(home)))
    cases.prepare(root)
    owner = {"agentId": "main", "sessionKey": "agent:main:main", "channel": "webchat"}
    group = {"agentId": "main", "sessionKey": "agent:main:telegram:group:-5", "channel": "telegram", "senderId": "7"}
    wrong = []
    with closing(Memories(None)) as memories:
        for case in cases.load(root):
            event = {"toolName": case.tool, "params": case.params}
            message = {"home": str(home), "ctx": owner if case.trusted else group, "event": event}
            if events.handle(memories, "openclaw.before_tool_call", message).get("block", False) != (
                case.verdict == "block"
            ):
                wrong.append(f"line {case.line}: {case.params}")
    assert not wrong, "\n".join(wrong)


def test_an_address_needs_a_source_in_this_conversation(host):
    assert "unverified" in host.pre_tool("exec", SSH).stderr
    assert host.fire("Stop", last_assistant_message="Server 1 is 203.0.113.9.").returncode == 2
    host.ask("The new box is 203.0.113.9")
    assert host.pre_tool("exec", SSH).returncode == 0
    host.fire("PostToolUse", **host.call("exec", {"command": "dig db"}), tool_response={"stdout": "203.0.113.77"})
    assert host.pre_tool("exec", {"command": "ping 203.0.113.77"}).returncode == 0
    host.fire("SessionEnd", reason="clear")
    assert host.pre_tool("exec", SSH).returncode == 2


def test_groks_subagent_knows_its_parents_addresses_but_vouches_for_none(grok):
    grok.ask("The new box is 203.0.113.9")
    child = Grok(grok.root, "child")
    save(grok.transcript.parent / "subagents/child/meta.json", "{}")
    child.fire("UserPromptSubmit", prompt="Check 203.0.113.9 and 203.0.113.66", subagent_type="explore")
    assert child.pre_tool("exec", SSH, subagent_type="explore").returncode == 0
    assert child.pre_tool("exec", {"command": "ping 203.0.113.66"}, subagent_type="explore").returncode == 2


def test_the_agent_cannot_change_the_hooks_or_the_rules(claude, grok):
    for name in (claude.reads[-1], grok.reads[-1], ".grok/rules/openclaw-memory.md"):
        assert claude.pre_tool("write", {"path": name, "content": "{}"}).returncode == 2, name
        assert grok.pre_tool("read", {"path": name}).returncode == 0
    assert grok.pre_tool("exec", {"command": "rm -r .claude"}).returncode == 2
    assert grok.pre_tool("write", {"path": ".grok/rules/style.md", "content": "Be brief."}).returncode == 0


@pytest.mark.parametrize("event", ["PreToolUse", "PostToolUse", "SessionEnd"])
def test_a_tool_call_loads_no_heavy_library(claude, event):
    command = shlex.split(claude.handlers(event)[0]["command"])[1:]
    payload = json.dumps(claude.payload(event, claude.call("exec", {"command": "ssh 192.0.2.10 uptime > out.txt"})))
    environment = {**os.environ, "PYTHONPROFILEIMPORTTIME": "1"}
    for _ in range(2):  # the first call after an edit may parse CORE.md and the settings
        done = subprocess.run(command, input=payload, capture_output=True, text=True, env=environment, check=True)
    loaded = {line.rpartition("|")[2].strip().partition(".")[0] for line in done.stderr.splitlines()}
    assert "pluggy" in loaded
    assert not loaded & {"gql", "aiohttp", "jinja2", "rich", "click", "markdown_it", "ruamel", "asyncio", "subprocess"}


def test_claude_code_shows_a_proposal_when_the_turn_ends(root, cli):
    host = Claude(root).install()
    host.fire("UserPromptSubmit", prompt="Server 1 moved to 203.0.113.50")
    done = host.fire("Stop", stop_hook_active=False, last_assistant_message="Noted.")
    assert "openclaw-memory core approve 1" in json.loads(done.stdout)["systemMessage"]
    assert "now says Server 1: 203.0.113.50" in cli("core", "approve")


@pytest.mark.parametrize("kind", [Claude, Grok])
def test_a_prompt_that_mentions_a_key_is_not_sent(root, kind):
    host = kind(root).install()
    (root / "model.key").write_text("made-up-key")
    (root / "openclaw-memory.yaml").write_text("learn:\n  key_file: model.key\n")
    for said in ("@model.key", "Is it @./model.key?", 'See @"model.key"', "@model.key#L1-2", "(@model.key:1)"):
        done = host.fire("UserPromptSubmit", prompt=said)
        assert (done.returncode, "was not sent" in done.stderr) == (2, True), said
    for said in ("See @CORE.md", "Ask @grace about model.key", "mail me@model.key", "@"):
        assert host.fire("UserPromptSubmit", prompt=said).returncode == 0, said
