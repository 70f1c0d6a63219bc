"""Protected files, house rules, records and failures."""

import json
import os
import subprocess
import sys

import pytest

from openclaw_memory import Memory, hookspecs
from openclaw_memory.episodic import log
from openclaw_memory.hookspecs import hookimpl
from openclaw_memory.hookspecs.agent import Protected
from tests.guard import cases
from tests.support.doors import run_cli
from tests.support.samples import GROUP, OWNER

RULES = """\
guard:
  rules:
    - pattern: 'ssh .*192\\.0\\.2\\.20'
      action: remind
      message: Long commands get killed; use a systemd oneshot.
    - pattern: git push .*--force
      tools: exec
      message: Never rewrite history.
"""


def shell(memory, command, session=OWNER):
    return memory.pre_tool(session, "exec", {"command": command})


def panel(workspace):
    return next(
        each for each in workspace.hooks.each(hookspecs.health.status, workspace, detail=True) if each.name == "guard"
    )


def test_the_days_log_cannot_be_overwritten(memory, root):
    cases.prepare(root)
    old = (root / cases.LOG).read_text()
    for answer in (
        memory.pre_tool(OWNER, "write", {"path": cases.LOG, "content": "one line\n"}),
        shell(memory, f"echo x > {cases.LOG}"),
    ):
        assert answer["verdict"] == "block" and "openclaw-memory log add" in answer["reason"]
    assert memory.pre_tool(OWNER, "write", {"path": cases.LOG, "content": f"{old}more\n"})["verdict"] == "allow"
    assert shell(memory, f"echo x >> {cases.LOG}; cat {cases.LOG}")["verdict"] == "allow"


def test_a_whole_write_may_change_all_but_our_block(memory, root):
    cases.prepare(root)
    old = (root / "AGENTS.md").read_text()
    texts = [old.replace("Be brief", "Be kind").replace("\n", "\r\n"), old.replace("Friday", "Sunday"), old + old]
    verdicts = [memory.pre_tool(OWNER, "write", {"path": "AGENTS.md", "content": text})["verdict"] for text in texts]
    assert verdicts == ["allow", "block", "block"]


def test_a_hard_link_and_the_sessions_folder_are_followed(memory, root):
    os.link(root / "CORE.md", root / "copy")
    assert shell(memory, "echo x > copy")["verdict"] == "block"
    elsewhere = OWNER | {"cwd": str(root / "shared")}
    assert [shell(memory, f"rm {x}", elsewhere)["verdict"] for x in ("CORE.md", "../CORE.md")] == ["allow", "block"]


def test_another_agents_files_are_kept_and_its_facts_unquoted(memory, tmp_path):
    other, key = tmp_path / "other", tmp_path / "keys" / "deploy.key"
    for folder in (other, key.parent):
        folder.mkdir()
    key.write_text("made-up")
    assert shell(memory, f"rm {key}")["verdict"] == "allow"
    (other / "CORE.md").write_text(f"## Access\n- Vault door: `{key}`\n")
    run_cli("-w", other, "install", "--host", "none", "--agent", "other", "--timer", "none")
    reason = shell(memory, f"mv {key.parent} /tmp/x")["reason"]
    assert "CORE.md must change first" in reason and "Vault door" not in reason
    assert shell(memory, f"echo x >> {other}/CORE.md")["verdict"] == "block"
    assert [shell(memory, f"cat {other}/CORE.md", who)["verdict"] for who in (OWNER, GROUP)] == ["allow", "block"]
    (other / "CORE.md").write_text("## Identity\n- Name: Other\n")
    run_cli("-w", other, "core", "approve")
    assert shell(memory, f"rm {key}")["verdict"] == "allow"


def test_the_wikis_token_file_stays_and_its_public_pages_are_open(memory, root):
    for name in ("wiki.key", "wiki/en/faq/a.md", "wiki/en/ops/b.md"):
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text("made-up")
    (root / "openclaw-memory.yaml").write_text("wiki:\n  token_file: wiki.key\n  public: [faq]\n")
    assert "CORE.md" in shell(memory, "mv wiki.key /tmp")["reason"]
    commands = [
        "cat wiki/en/faq/a.md",
        "grep -r x wiki/en/faq",
        "cat wiki/en/ops/b.md",
        "grep -r x wiki",
        "cat wiki.key",
    ]
    assert [shell(memory, each, GROUP)["verdict"] for each in commands] == ["allow"] * 2 + ["block"] * 3


def test_a_plugins_secret_is_closed_to_trusted_sessions_too(root, tmp_path):
    class Plugin:
        @hookimpl
        def protected(self):
            return [Protected(str(tmp_path / "ops" / "CORE.md"), "secret", "It belongs to another role.")]

    (tmp_path / "ops").mkdir()
    (tmp_path / "ops" / "CORE.md").write_text("facts")
    with Memory(root, plugins=[Plugin()]) as memory:
        for command in ("cat ../ops/*", "grep -r x ..", "openclaw-memory -w ../ops search x"):
            assert "another role" in shell(memory, command)["reason"]


def test_house_rules(memory, root):
    (root / "openclaw-memory.yaml").write_text(RULES)
    assert "systemd oneshot" in shell(memory, "ssh 192.0.2.20 make")["reason"]
    assert shell(memory, "ssh 192.0.2.20 make")["verdict"] == "allow"
    memory.session_end(OWNER, "new")
    assert shell(memory, "ssh 192.0.2.20 make")["verdict"] == "block"
    assert all("Never rewrite" in shell(memory, "git push origin --force")["reason"] for _ in range(2))
    assert "withheld" in shell(memory, "git push origin --force", GROUP)["reason"]
    assert memory.pre_tool(OWNER, "write", {"path": "a", "content": "git push a --force"})["verdict"] == "allow"


def test_a_bad_pattern_is_reported_with_its_line(root, cli):
    (root / "openclaw-memory.yaml").write_text("guard:\n  rules:\n    - pattern: '('\n      message: x\n")
    message = cli("guard", "blocks", code=1)
    assert "line 2" in message and "not a regular expression" in message


def test_warn_mode_lets_mistakes_through_but_keeps_memory_private(memory, root):
    (root / "openclaw-memory.yaml").write_text("guard:\n  mode: warn\n")
    assert shell(memory, "ssh 203.0.113.9")["verdict"] == "allow"
    assert "203.0.113.9 is unverified" in memory.bootstrap_inject(OWNER, "next")["turn"]
    assert shell(memory, "cat CORE.md", GROUP)["verdict"] == "block"
    assert panel(memory.workspace).data["warnings"] == 1


def test_each_block_is_recorded_and_an_incident_is_logged_once(memory, workspace, cli):
    assert panel(workspace).summary == "not seen firing yet"
    for command in ("ssh 203.0.113.9", "ping 203.0.113.9", "ssh 203.0.113.9", "rm CORE.md", "ls"):
        shell(memory, command)
    assert panel(workspace).data["blocks"] == len(cli("guard", "blocks", "--json")["blocks"]) == 4
    assert len(list(log.read(workspace, trigger="incident"))) == 2


def test_a_broken_check_lets_the_call_through_and_the_others_still_count(memory, workspace, monkeypatch):
    monkeypatch.setattr("openclaw_memory.features.guard.addresses.objections", lambda *_: 1 / 0)
    assert shell(memory, "ssh 203.0.113.9")["verdict"] == "allow"
    assert "could not check addresses" in workspace.state.faults()[0].message
    assert shell(memory, "ssh 203.0.113.9; rm CORE.md")["verdict"] == "block"


@pytest.mark.parametrize("params", [{}, {"command": 5, "path": None, "edits": [1], "env": 3}, {"path": "a\0b"}])
def test_odd_parameters_pass_without_a_fault(memory, params):
    for tool in ("exec", "write", "edit", "apply_patch", "read", "process", "other"):
        assert memory.pre_tool(OWNER, tool, params)["verdict"] == "allow"
    assert memory.workspace.state.faults() == []


def test_a_long_chain_is_followed_to_its_end(memory):
    assert shell(memory, " && ".join(["true"] * 2000 + ["rm CORE.md"]))["verdict"] == "block"


def test_a_turn_gets_one_change_entry(memory, workspace):
    memory.post_tool(OWNER, "write", {"path": "a.txt", "content": "x"}, "ok")
    memory.post_tool(OWNER, "exec", {"command": "cat z 2>/dev/null; cd shared && mv b c; ssh host 'rm d'"}, "")
    memory.turn_end(OWNER)
    assert [each.event for each in log.read(workspace, trigger="change")] == [
        "Files changed: a.txt, shared/b, shared/c"
    ]


@pytest.mark.parametrize(("tool", "parser"), [("write", False), ("exec", True)])
def test_a_one_shot_call_loads_little(root, tool, parser):
    call = json.dumps({"session": OWNER, "tool": tool, "params": {"path": "a", "command": "ssh 192.0.2.10 > a"}})
    argv = [sys.executable, "-X", "importtime", "-m", "openclaw_memory", "-w", root, "hook", "pre_tool"]
    done = [subprocess.run(argv, input=call, capture_output=True, text=True) for _ in range(2)][1]
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert ("tree_sitter" in loaded) == parser
    assert not loaded & {"gql", "aiohttp", "jinja2", "click", "markdown_it", "asyncio", "subprocess", "tantivy"}
