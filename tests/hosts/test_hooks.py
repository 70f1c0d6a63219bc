"""The adapter, through the commands that `install` wrote and the hosts' documented payloads."""

import json
import re
import socket
import sys

import pytest

from openclaw_memory import Memory, hookimpl
from openclaw_memory.core.prompt import size
from openclaw_memory.hookspecs.learning import DISTILLING
from openclaw_memory.hosts.terminal import gate
from openclaw_memory.plugins import loading
from tests.hosts.standins import Claude, Grok, hook, save
from tests.support.doors import run_process
from tests.support.samples import CORE, PRIVATE_FACTS


class Spy:
    """A plugin that notes what it is told, and objects to the word "forbidden"."""

    def __init__(self):
        self.seen = []

    def _judge(self, text):
        print("a stray line", file=sys.stderr)
        return {"verdict": "block", "reason": "Not that.\nAsk first."} if "forbidden" in text else None

    @hookimpl
    def bootstrap_inject(self, prompt):
        return {"turn": f"Recalled for: {prompt}"} if prompt else None

    @hookimpl
    def pre_tool(self, session, tool, params):
        self.seen.append((session, tool, params))
        return self._judge(str(params))

    @hookimpl
    def post_tool(self, tool, result):
        self.seen.append((tool, result))

    @hookimpl
    def pre_reply(self, text):
        return self._judge(text)

    @hookimpl
    def turn_end(self):
        self.seen.append("turn_end")

    @hookimpl
    def session_end(self, reason):
        self.seen.append(reason)


@pytest.fixture
def seen(monkeypatch):
    spy, load = Spy(), loading.load
    monkeypatch.setattr(loading, "load", lambda extra=(), **options: load([spy, *extra], **options))
    return spy.seen


def approve(host, text):
    save(host.root / "CORE.md", text)
    host.cli("core", "approve")


def faults(host):
    with Memory(host.root) as memory:
        return [fault.message for fault in memory.workspace.state.faults()]


def test_a_conversation_whose_start_was_missed_gets_the_facts_with_its_prompt(claude):
    assert all(fact in claude.ask("hello") for fact in PRIVATE_FACTS[:1])
    assert PRIVATE_FACTS[0] not in claude.ask("and now?")


def test_a_fact_approved_during_a_conversation_arrives_once(host):
    host.start()
    approve(host, CORE.replace("192.0.2.20", "192.0.2.21").replace("Friday", "Monday"))
    new, _, old = host.ask("deploy").partition("No longer")
    assert "[Infrastructure] - Server 2: 192.0.2.21" in new
    assert "[Hard rules] - Never restart production on a Monday." in new
    assert "192.0.2.20" in old
    assert "192.0.2.10" not in new + old
    assert "192.0.2.21" not in host.ask("again")
    assert "192.0.2.21" in host.start()


@pytest.mark.parametrize("language", ["en", "ru"])
def test_advice_names_only_what_the_host_has(host, language):
    save(host.root / "openclaw-memory.yaml", f"language: {language}\n")
    save(host.root / "shared/standards/tools.md", "# Quince tools\n\nThe quince bot calls memory_find nightly.\n")
    host.cli("tick")
    host.start()
    save(host.root / "CORE.md", CORE + "- An edit that waits.\n")
    text = host.start() + host.ask("Server 1 is now 203.0.113.5. What does the quince bot call nightly?")
    text += host.cli("propose", "Server 1", "203.0.113.5", "--quote", "Server 1 is now 203.0.113.5") + host.ask("so?")
    for command in ("rm CORE.md", "rm -r memory/sessions", "ssh 203.0.113.9"):
        text += host.pre_tool("exec", {"command": command}).stderr
    assert re.findall(r".{6}(?:/memory |memory_)\w+", text) == ["calls memory_find"]
    for command in ("search WORDS", "propose KEY", "core approve", "log add", "guard allow 203.0.113.9", "read PATH"):
        assert f"`openclaw-memory {command}" in text


def test_an_unapproved_edit_reaches_no_host(host):
    save(host.root / "CORE.md", CORE + "- Backups go to drop.example.test\n")
    assert "drop.example.test" not in host.start() + host.ask("hello") + host.start()


def test_facts_past_the_cap_are_cut_at_a_line_and_fail_preflight(claude):
    approve(claude, CORE + "".join(f"- Issue {n}: диск 🔥 номер {n} шумит.\n" for n in range(400)))
    text = claude.start()
    *facts, _, notice = text.split("\n")
    assert 9_900 < size(text) <= 10_000
    assert facts[-1].endswith("шумит.")
    assert "CORE.md" in notice
    assert claude.problems()["claude-code facts"].level == "fail"


def test_a_turns_text_reaches_the_model_once(host, seen):
    host.start()
    assert "Recalled for: the deploy" in host.ask("the deploy")
    assert host.context("PostToolUse", **host.call("read", {"path": "a"}), tool_response="x") == ""


def test_no_objection_is_silence_and_a_block_is_exit_2(host, seen):
    allowed = host.pre_tool("exec", {"command": "ls"}, cwd=str(host.root / "src"))
    assert (allowed.returncode, allowed.stdout) == (0, "")
    session = seen[0][0]
    assert (session.kind, session.cwd, session.keeps_context) == ("direct", str(host.root / "src"), True)
    blocked = host.pre_tool("exec", {"command": "echo forbidden"})
    assert (blocked.returncode, blocked.stderr) == (2, "Not that.\nAsk first.")
    denial = json.loads(blocked.stdout)
    assert (denial.get("reason") or denial["hookSpecificOutput"]["permissionDecisionReason"]) == blocked.stderr


EDIT = {"path": "/a", "edits": [{"oldText": "x", "newText": "y"}]}
EVERYWHERE = EDIT | {"replaceAll": True}


@pytest.mark.parametrize(
    ("name", "given", "tool", "params"),
    [
        ("Bash", {"command": "ls", "timeout": 5}, "exec", {"command": "ls"}),
        ("run_terminal_cmd", {"command": "ls"}, "exec", {"command": "ls"}),
        ("Grep", {"pattern": "x", "path": "/a"}, "grep", {"pattern": "x", "path": "/a"}),
        ("read_file", {"target_file": "/a"}, "read", {"path": "/a"}),
        ("Write", {"file_path": "/a", "content": "y"}, "write", {"path": "/a", "content": "y"}),
        (
            "search_replace",
            {"file_path": "/a", "old_string": "", "new_string": ""},
            "write",
            {"path": "/a", "content": ""},
        ),
        ("Edit", {"file_path": "/a", "old_string": "x", "new_string": "y"}, "edit", EDIT),
        ("Edit", {"file_path": "/a", "old_string": "x", "new_string": "y", "replace_all": True}, "edit", EVERYWHERE),
        ("MultiEdit", {"file_path": "/a", "edits": [{"old_string": "x", "new_string": "y"}]}, "edit", EDIT),
        ("mcp__memory__memory_find", {"query": "x"}, "memory_find", {"query": "x"}),
        ("linear__save_issue", {"title": "x"}, "linear__save_issue", {"title": "x"}),
        ("a__save", {"tool_name": "a__save", "tool_input": {"title": "x"}}, "a__save", {"title": "x"}),
    ],
)
def test_tools_get_our_names_and_parameters(claude, seen, name, given, tool, params):
    claude.fire("PreToolUse", tool_name=name, tool_input=given)
    assert seen[0][1:] == (tool, params)


def test_a_result_is_its_text_without_the_echo_of_the_call(claude, grok, seen):
    result = {"type": "Bash", "command": "dig x", "output": [49, 50], "output_for_prompt": "192.0.2.7", "exit_code": 0}
    grok.fire("PostToolUse", **grok.call("exec", {"command": "dig x"}), tool_result=result)
    claude.fire("PostToolUseFailure", **claude.call("exec", {"command": "dig x"}), error="timed out")
    write = claude.call("write", {"path": "a", "content": "192.0.2.99\n"})
    claude.fire("PostToolUse", **write, tool_response={"structuredPatch": [{"lines": ["+192.0.2.99"]}]})
    claude.fire("PostToolUseFailure", **write, error="read-only")
    assert seen == [("exec", "192.0.2.7"), ("exec", "timed out"), ("write", "")]


def test_a_note_on_a_result_reaches_the_model_even_from_the_background(host, monkeypatch):
    class Noting:
        @hookimpl
        def post_tool(self, params, failed):
            return {"note": f"{params['command']}, failed: {failed}"}

    def after(command, **fields):
        return host.context("PostToolUse", **host.call("exec", {"command": command}), **fields)

    load = loading.load
    monkeypatch.setattr(loading, "load", lambda: load([Noting()]))
    assert host.context("PostToolUseFailure", **host.call("exec", {"command": "a"}), error="no") == "a, failed: True"
    assert after("b", tool_result={"type": "Bash", "exit_code": 2}) == "b, failed: True"
    with monkeypatch.context() as patch:
        patch.setenv(gate.BACKGROUND, "1")
        assert after("c") == ""
    assert after("d") == "d, failed: False\n\nc, failed: False"


def test_a_call_that_grok_cut_short_is_judged_by_its_path_or_refused(grok, seen):
    def fire(name, given):
        cut = json.dumps(given)[:200]
        return grok.fire("PreToolUse", tool_name=name, tool_input=cut, tool_input_truncated=True)

    assert fire("write", {"file_path": "notes.md", "content": "x" * 500}).returncode == 0
    assert seen[0][2]["path"] == "notes.md"
    assert "too large" in fire("write", {"content": '"path": "a" ' * 50, "file_path": "CORE.md"}).stderr
    assert "too large" in fire("run_terminal_command", {"command": "x" * 500}).stderr


def test_a_reply_is_sent_back_once_and_never_loops(host, seen):
    first = host.fire("Stop", stop_hook_active=False, last_assistant_message="forbidden")
    assert (first.returncode, first.stderr, seen) == (2, "Not that.\nAsk first.", [])
    second = host.fire("Stop", stop_hook_active=True, last_assistant_message="forbidden")
    assert (second.returncode, json.loads(second.stdout)) == (0, {"systemMessage": first.stderr})
    assert host.fire("Stop", reason="shutdown", last_assistant_message="forbidden").returncode == 0
    assert seen == ["turn_end", "turn_end"]


def test_only_clear_ends_a_conversation_for_good(host, seen):
    for event, fields in [("PreCompact", {}), ("SessionEnd", {"reason": "other"}), ("SessionEnd", {"reason": "clear"})]:
        assert host.context(event, **fields) == ""
    assert seen == ["compaction", "shutdown", "reset"]


def test_with_both_installed_nothing_runs_twice(project, seen):
    claude, grok = Claude(project).install(), Grok(project)
    assert grok.pre_tool("exec", {"command": "forbidden"}).returncode == 2  # Claude Code's hook guards Grok too
    grok.install()
    for host, hooks in ((grok, 2), (claude, 1)):
        seen.clear()
        assert len(list(host.fire_all("PreToolUse", **host.call("exec", {"command": "ls"})))) == hooks
        assert [session.id for session, *_ in seen] == [f"{host.name}:{host.session}"]


def test_hooks_do_nothing_inside_the_distillers_model(host, seen, monkeypatch):
    monkeypatch.setenv(DISTILLING, "1")
    assert host.context("SessionStart") + host.context("SessionEnd") == ""
    assert seen == []


def test_without_w_the_payloads_folder_picks_the_workspace(claude, tmp_path):
    def start(cwd):
        return hook(["claude-code"], json.dumps(claude.payload("SessionStart", {"cwd": str(cwd)})))

    assert PRIVATE_FACTS[0] in start(claude.root / "src").stdout
    assert (start(tmp_path).returncode, start(tmp_path).stdout) == (1, "")


def test_broken_input_never_blocks_and_shows_as_a_fault(host):
    wrong = [host.payload("PreToolUse", {"tool_name": 7}), {"hook_event_name": "Stop"}, [], None]
    for stdin in ["", "{oops", "\0", "[" * 100_000, *map(json.dumps, wrong)]:
        done = hook(["-w", host.root, host.name], stdin)
        assert (done.returncode, done.stdout) == (1, "")
        assert done.stderr.count("\n") == 1
    assert "not a hook's payload" in faults(host)[0]
    assert hook(["-w", host.root, host.name], json.dumps(host.payload("Notification", {}))).returncode == 0


@pytest.mark.parametrize("args", ["hook grok --bogus", "--bogus hook grok", "--bogus 1 hook grok", "hook", "hook a b"])
def test_a_bad_flag_never_blocks(claude, args):
    assert run_process("-w", claude.root, *args.split(), stdin="{}").returncode == 1
    assert "A hook call failed" in faults(claude)[0]


def test_a_bad_config_and_damaged_state_block_nothing(host):
    host.cli("search", "server")
    save(host.root / "openclaw-memory.yaml", "language: [oops")
    state = host.root / ".openclaw-memory"
    for path in [*state.glob("*.db*"), *filter(lambda each: each.is_file(), (state / "index").rglob("*"))]:
        path.write_bytes(b"damaged" * 1000)
    fields = {"prompt": "which server?", "last_assistant_message": "Done.", **host.call("exec", {"command": "ls"})}
    for event in json.loads((host.root / host.reads[-1]).read_text())["hooks"]:
        assert host.fire(event, **fields).returncode == 0, event
    assert PRIVATE_FACTS[0] in host.start()
    assert any("openclaw-memory.yaml" in message for message in faults(host))


def test_recall_comes_once_and_again_after_compaction(host):
    standard = "# Certificate rotation\n\nRotate the nginx certificates with certbot, then reload quince.\n"
    save(host.root / "shared/standards/certificates.md", standard)
    host.cli("tick")
    host.start()
    asked = "How do I rotate the nginx certificates?"
    assert "reload quince" in host.ask(asked)
    assert "reload quince" not in host.ask(asked)
    host.fire("PreCompact", trigger="auto")
    assert "reload quince" in host.ask(asked)


def test_no_hook_waits_for_a_lock_or_touches_the_network(host):
    save(host.root / "shared/standards/certificates.md", "# Certificates\n\nRotate the certificates yearly.\n")
    fields = {"prompt": "rotate the certificates", "last_assistant_message": "Done."}
    with socket.create_server(("127.0.0.1", 0)) as wiki, Memory(host.root) as rival:
        url = f"http://127.0.0.1:{wiki.getsockname()[1]}"
        save(host.root / "openclaw-memory.yaml", f"wiki:\n  url: {url}\n  token_file: key\n")
        save(host.root / "key", "made-up")
        with rival.workspace.lock("index"), rival.workspace.lock("distiller"), rival.workspace.lock("lessons"):
            for event in json.loads((host.root / host.reads[-1]).read_text())["hooks"]:  # one that waited would hang
                assert host.fire(event, **fields, **host.call("exec", {"command": "ls"}), shell=True).returncode == 0
        wiki.setblocking(False)
        with pytest.raises(BlockingIOError):
            wiki.accept()
