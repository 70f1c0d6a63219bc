"""`serve`, `hook` and plugins: broken memory never stops the agent, and never fails silently."""

import json
import os
import sqlite3

import pytest

from openclaw_memory import Memory, hookimpl
from tests.support.doors import Serve, run_cli, run_process
from tests.support.samples import OWNER

CALLS = {
    "bootstrap_inject": {"prompt": "where is the wiki?"},
    "pre_tool": {"tool": "read", "params": {"path": "a.txt"}},
    "post_tool": {"tool": "read", "params": {"path": "a.txt"}, "result": "text", "failed": False},
    "pre_reply": {"text": "Done."},
    "session_end": {"reason": "new"},
}
ALLOW = {"verdict": "allow", "reason": ""}


def hook(root, method, *flags, stdin=None, **options):
    stdin = json.dumps({"session": OWNER, **CALLS[method]}) if stdin is None else stdin
    return run_process("-w", root, "hook", method, *flags, stdin=stdin, **options)


def faults(memory):
    return " ".join(fault.message for fault in memory.workspace.state.faults())


def test_the_three_doors_give_the_same_result(root, memory, serve):
    for method, params in CALLS.items():
        results = [json.loads(hook(root, method).stdout), serve.call(method, session=OWNER, **params)]
        results.append(getattr(memory, method)(OWNER, **params))
        if method == "bootstrap_inject":
            results = [result["system"] for result in results]
        assert results == [results[0]] * 3
    assert faults(memory) == ""


def test_a_plugins_note_on_a_failed_call_comes_back(root):
    class Advice:
        @hookimpl
        def post_tool(self, failed):
            return {"note": "Try again."} if failed else None

    with Memory(root, plugins=[Advice()]) as memory:
        assert memory.post_tool(OWNER, "exec", {"command": "make"}, "Error 2", failed=True) == {"note": "Try again."}
        assert memory.post_tool(OWNER, "exec", {"command": "make"}, "Built.") is None


def test_serve_names_each_bad_request_and_goes_on(serve):
    for line, code in [("{broken", -32700), ("[1]", -32600), ('{"id": 1}', -32600), ("[" * 100_000, -32700)]:
        serve.send(line)
        assert serve.receive()["error"]["code"] == code
    assert serve.request("nothing")["error"]["code"] == -32601
    assert "tool.NAME, command.NAME" in serve.request("tool", session=OWNER)["error"]["message"]
    assert "`tool`" in serve.request("pre_tool", session=OWNER)["error"]["message"]
    assert serve.request("pre_tool", session="main", tool="read")["error"]["code"] == -32602
    serve.send({"method": "turn_end", "params": {"session": OWNER}})  # a notification gets no reply
    assert serve.call("pre_tool", session=OWNER, tool="read") == ALLOW


def test_a_request_past_the_limit_is_refused(serve):
    assert "64 MiB" in serve.request("pre_reply", session=OWNER, text="x" * 2**26)["error"]["message"]
    assert serve.call("pre_reply", session=OWNER, text="x") == ALLOW


def test_half_an_emoji_does_not_cost_a_turn_its_facts(serve):
    assert "192.0.2.10" in serve.call("bootstrap_inject", session=OWNER, prompt="cut here \ud83d")["system"]


def test_serve_has_a_method_for_each_tool_and_command(serve):
    tools = {tool["name"]: tool["parameters"] for tool in serve.call("describe")["tools"]}
    assert set(tools["memory_log"]["required"]) == {"trigger", "event"}
    assert "Logged" in serve.call("tool.memory_log", session=OWNER, params={"trigger": "bug", "event": "x"})["text"]
    assert "no edit is waiting" in serve.call("command.memory", session=OWNER, args="diff")["text"]


def test_an_agent_gets_only_its_own_memory(memory, tmp_path):
    memory.log("done", "Fed the zebrafish")
    run_cli(
        "-w", tmp_path / "sales", "install", "--host", "none", "--name", "Sam", "--role", "Sales", "--timer", "none"
    )
    with Serve() as serve:

        def everything(agent):
            session = {**OWNER, "agent": agent}
            calls = [("bootstrap_inject", {"prompt": "fish"}), ("search", {"query": "zebrafish"})]
            return str([serve.call(method, session=session, **params) for method, params in calls])

        assert "zebrafish" in everything("ada")
        assert "Sam" in everything("sales") and "zebrafish" not in everything("sales")
        assert everything(None) == everything("nobody") == "[{'system': '', 'turn': ''}, {'hits': []}]"


@pytest.mark.parametrize("flags,stdin", [((), ""), ((), "{broken"), ((), "[]"), (("--nonsense",), None)])
def test_bad_input_exits_1_and_is_recorded(root, memory, flags, stdin):
    done = hook(root, "pre_tool", *flags, stdin=stdin)
    assert (done.returncode, done.stdout, len(done.stderr.splitlines())) == (1, "", 1)
    assert "A hook call failed" in faults(memory)


@pytest.mark.parametrize("broken", ["openclaw-memory.yaml", ".openclaw-memory/state.db", ".openclaw-memory/hooks.db"])
def test_hooks_work_with_broken_settings_or_state(root, broken):
    for path in root.glob(f"{broken}*"):
        path.write_text("owners: [1" * 999)
    results = {method: hook(root, method) for method in CALLS}
    assert [done.returncode for done in results.values()] == [0] * 5
    injected = json.loads(results["bootstrap_inject"].stdout)
    assert "192.0.2.10" in injected["system"]
    assert "Memory has faults" in injected["turn"]


@pytest.mark.parametrize("name", ["state.db", "hooks.db"])
def test_hooks_do_not_wait_for_a_locked_database(root, name):
    holder = sqlite3.connect(root / ".openclaw-memory" / name)
    holder.execute("BEGIN IMMEDIATE")  # never released: a hook that waited for it would hang
    results = {method: hook(root, method, timeout=60) for method in CALLS}
    holder.close()
    assert [done.returncode for done in results.values()] == [0] * 5
    assert "192.0.2.10" in results["bootstrap_inject"].stdout


class Raises:
    @hookimpl
    def bootstrap_inject(self):
        raise RuntimeError("out of order")

    @hookimpl(tryfirst=True)
    def pre_tool(self, tool):
        return ALLOW if tool == "calm" else 1 / 0


class Blocks:
    @hookimpl
    def pre_tool(self):
        return {"verdict": "block", "reason": "Not today."}


def test_a_plugin_that_raises_silences_no_other_and_an_allow_hides_no_block(root):
    with Memory(root, plugins=[Raises(), Blocks()]) as memory:
        result = memory.bootstrap_inject(OWNER)
        assert "192.0.2.10" in result["system"] and "out of order" in result["turn"]
        assert memory.pre_tool(OWNER, "wild") == {"verdict": "block", "reason": "Not today."}
        assert "ZeroDivisionError" in faults(memory)
        assert memory.pre_tool(OWNER, "calm")["verdict"] == "block"


def test_installed_plugins_load_by_entry_point_and_a_broken_one_is_named(root, tmp_path):
    (tmp_path / "outside-1.dist-info").mkdir()
    (tmp_path / "outside-1.dist-info/METADATA").write_text("Name: outside\nVersion: 1\n")
    (tmp_path / "outside-1.dist-info/entry_points.txt").write_text("[openclaw_memory]\ngood = good\nlost = lost\n")
    (tmp_path / "good.py").write_text(
        "from openclaw_memory import hookimpl\n"
        "@hookimpl\ndef bootstrap_inject(session):\n    print('noise')\n    return {'system': 'Hello ' + session.id}\n"
    )
    result = json.loads(hook(root, "bootstrap_inject", env={**os.environ, "PYTHONPATH": str(tmp_path)}).stdout)
    assert "Hello main" in result["system"]
    assert "lost: ModuleNotFoundError" in result["turn"]


@pytest.mark.parametrize("method", ["pre_tool", "post_tool", "session_end"])
def test_frequent_hooks_load_no_heavy_library(root, method):
    hook(root, method)
    imported = hook(root, method, env={**os.environ, "PYTHONPROFILEIMPORTTIME": "1"}).stderr
    names = {line.rsplit("|", 1)[-1].strip().split(".")[0] for line in imported.splitlines()}
    assert "pluggy" in names
    assert not names & {"gql", "aiohttp", "jinja2", "rich", "click", "markdown_it", "ruamel", "asyncio"}


@pytest.fixture
def hanging(tmp_path):
    """An environment with an installed plugin whose prompt hook and command never return."""
    (tmp_path / "hangs-1.dist-info").mkdir()
    (tmp_path / "hangs-1.dist-info/METADATA").write_text("Name: hangs\nVersion: 1\n")
    (tmp_path / "hangs-1.dist-info/entry_points.txt").write_text("[openclaw_memory]\nhangs = hangs\n")
    (tmp_path / "hangs.py").write_text(
        "import time\nfrom openclaw_memory import hookimpl\nfrom openclaw_memory.hookspecs.agent import Command\n"
        "@hookimpl\ndef bootstrap_inject():\n    time.sleep(600)\n"
        "@hookimpl\ndef commands():\n    return [Command('hang', '', lambda *_: time.sleep(600))]\n"
    )
    return {**os.environ, "PYTHONPATH": str(tmp_path)}


def test_a_plugin_that_hangs_costs_no_fact_and_is_named(root, hanging):
    with Serve("-w", root, env=hanging) as serve:
        results = [serve.call("bootstrap_inject", session=OWNER) for _ in range(2)]
    results.append(json.loads(hook(root, "bootstrap_inject", env=hanging, timeout=60).stdout))
    assert all("192.0.2.10" in each["system"] for each in results)
    assert ["hangs: no answer" in each["turn"] for each in results] == [True, False, False]


def test_a_call_that_hangs_does_not_outlive_the_host(root, hanging):
    serve = Serve("-w", root, env=hanging)
    try:
        serve.send({"id": "x", "method": "command.hang", "params": {"session": OWNER}})
        assert serve.call("pre_tool", session=OWNER, tool="read") == ALLOW
        serve.process.stdin.close()
        serve.process.stdout.close()
        assert serve.process.wait(60) == 0
    finally:
        serve.process.kill()
