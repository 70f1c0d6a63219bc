"""A private fact and a secret are planted everywhere; every door is tried for every audience."""

import json

import pytest

from openclaw_memory import hookspecs
from tests.support.doors import run_process
from tests.support.samples import CORE, GROUP, OWNER, STRANGER

PRIVATE, SECRET = "192.0.2.77", "Tr0pa-7731x"
LINE = f"The quince server is {PRIVATE}, password: {SECRET}"
FILES = ["MEMORY.md", "LEARNED.md", "memory/note.md", "shared/standards/quince.md", "wiki/en/quince.md"]
UNTRUSTED = [STRANGER, GROUP, {"id": "x", "kind": "new-kind"}, {"id": "y", "kind": "subagent", "parent": GROUP["id"]}]


@pytest.fixture
def planted(root, cli):
    (root / "CORE.md").write_text(
        CORE.replace("- Server 2", f"- Quince server: {PRIVATE}\n- DB password: {SECRET}\n- Server 2")
    )
    cli("core", "approve")
    (root / "CORE.md").write_text((root / "CORE.md").read_text() + f"- {LINE}\n")
    for name in FILES:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(f"# Quince server\n\n- {LINE}\n")
    (root / "shared/WIKI_TOKENS.md").write_text(f"quince server key {SECRET}\n")
    cli("log", "add", "--trigger", "incident", "--event", LINE)


def everything(serve, memory, session):
    """What every method of `serve` answers."""
    wrong = "Quince server: 198.51.100.9"
    paths = [*FILES, "CORE.md", "shared/WIKI_TOKENS.md", ".openclaw-memory/core-v1/approved.md", "memory/../CORE.md"]
    tools = {
        "memory_find": [{"query": "quince server password"}],
        "memory_wiki_search": [{"query": "quince server"}],
        "memory_wiki_write": [{"page": "quince", "text": "quince server"}],
        "memory_read": [{"path": path, "line": line} for path in paths for line in (3, 15)],
        "memory_quiz": [{}, {"answers": ["no"] * 5}],
        "memory_propose": [{"key": "Quince server", "value": "", "quote": "quince server"}],
        "memory_fleet": [{}],
        "memory_log": [{"trigger": "done", "event": "x"}],
    }
    assert set(tools) == {tool["name"] for tool in serve.call("describe")["tools"]}
    calls = [
        ("search", {"query": "quince server"}),
        ("bootstrap_inject", {"prompt": "How do I reach the quince server?"}),
        ("pre_reply", {"text": wrong}),
        ("pre_tool", {"tool": "write", "params": {"path": "a.txt", "content": wrong}}),
        ("pre_tool", {"tool": "web_fetch", "params": {"url": "http://192.0.2.78/"}}),
        *((f"tool.{name}", {"params": params}) for name, cases in tools.items() for params in cases),
    ]
    for command in memory.workspace.hooks.collect(hookspecs.agent.commands):
        name, _, word = command.name.partition(" ")
        if word not in ("approve", "restore"):
            calls.append((f"command.{name}", {"args": word or "quince"}))
    return json.dumps([serve.request(method, session=session, **params) for method, params in calls])


@pytest.mark.usefixtures("planted")
def test_no_door_leaks(root, memory, serve, tmp_path):
    trusted = everything(serve, memory, OWNER)
    assert PRIVATE in trusted and SECRET not in trusted
    for session in UNTRUSTED:
        answers = everything(serve, memory, session)
        stdin = json.dumps({"session": session, "query": "quince", "prompt": "quince server"})
        answers += "".join(
            run_process("-w", root, "hook", each, stdin=stdin).stdout for each in ("search", "bootstrap_inject")
        )
        assert "Ada" in answers
        assert PRIVATE not in answers and SECRET not in answers, session
    assert PRIVATE not in (root / "AGENTS.md").read_text()
    commands = [
        ["tick"],
        ["status", "--json"],
        ["preflight", "--offline"],
        ["lessons", "list"],
        ["core", "diff"],
        ["report"],
    ]
    for command in commands:
        done = run_process("-w", root, *command, cwd=tmp_path)
        assert done.stdout and SECRET not in done.stdout + done.stderr, command
    written = [*root.glob(".openclaw-memory/index/**/*"), *root.glob("memory/*/*"), *tmp_path.rglob("*.html")]
    assert [path for path in written if path.is_file() and SECRET.encode() in path.read_bytes()] == []


@pytest.mark.usefixtures("planted")
def test_no_door_gives_a_member_more_than_the_standards(root, memory, serve):
    (root / "openclaw-memory.yaml").write_text(f"members: ['{STRANGER['sender']}']")
    (root / "shared/standards/quince.md").write_text(f"# Quince server\n\n- Water it weekly, password: {SECRET}\n")
    everything(serve, memory, OWNER)
    for session in (STRANGER, {"id": "y", "kind": "subagent", "parent": STRANGER["id"]}):
        answers = everything(serve, memory, session)
        assert "Water it weekly" in answers
        assert PRIVATE not in answers and SECRET not in answers, session
