import json
import os
import shutil
import sys

import pytest

from openclaw_memory.system import resources
from tests.hosts.standins import Claude, Grok, git, save
from tests.support.doors import run_cli
from tests.support.samples import PRIVATE_FACTS

THEIRS = {
    "permissions": {"allow": ["Bash(make тест)"]},
    "hooks": {"PreToolUse": [{"matcher": "Bash", "hooks": [{"type": "command", "command": "lint"}]}]},
}
FROM_WINDOWS = "\ufeff" + json.dumps(THEIRS, indent="\t").replace("\n", "\r\n")
RULES = ".grok/rules/openclaw-memory.md"


def tree(folder):
    return {str(path): path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def would_commit(root):
    git(root, "add", "-A")
    return {name: (root / name).read_text() for name in git(root, "ls-files", "-z").split("\0") if name}


def test_install_adds_hooks_and_skills_and_a_second_run_changes_nothing(host):
    folder = host.root / f".{host.program}"
    shipped = {path.name for path in (resources.DATA / "skills").iterdir()}
    assert {path.name for path in (folder / "skills").iterdir()} == shipped
    assert "name: learn" in (folder / "skills/learn/SKILL.md").read_text()
    before = tree(folder)
    assert host.install().report["changes"] == []
    assert tree(folder) == before
    assert set(host.problems()) == {f"{host.name} program"}


def test_installed_timeouts_are_a_few_seconds(host):
    events = json.loads((host.root / host.reads[-1]).read_text())["hooks"]
    assert {"SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "Stop", "SessionEnd"} <= set(events)
    assert all(1 <= each["timeout"] <= 5 for event in events for each in host.handlers(event))


@pytest.mark.parametrize("text", [json.dumps(THEIRS), FROM_WINDOWS, "", '{"hooks": {"Stop": []}}'])
def test_uninstall_restores_the_users_settings_byte_for_byte(project, text):
    path = save(project / ".claude/settings.local.json", text)
    before = tree(path.parent)
    claude = Claude(project).install().install()
    if "lint" in text:
        assert json.loads(path.read_text())["permissions"] == THEIRS["permissions"]
        assert [each["command"].split()[-1] for each in claude.handlers("PreToolUse")] == ["lint", "claude-code"]
    claude.cli("uninstall")
    assert tree(path.parent) == before


def test_uninstall_keeps_what_the_user_added_later(claude):
    path = claude.root / ".claude/settings.local.json"
    data = json.loads(path.read_text()) | {"model": "opus"}
    data["hooks"]["Stop"][0]["hooks"].append({"type": "command", "command": "chime"})
    path.write_text(json.dumps(data))
    skill = save(claude.root / ".claude/skills/learn/SKILL.md", "my own version")
    assert "is your own" in " ".join(claude.install().report["notes"])
    claude.cli("uninstall", "--host", "claude-code")
    chime = {"Stop": [{"hooks": [{"type": "command", "command": "chime"}]}]}
    assert json.loads(path.read_text()) == {"hooks": chime, "model": "opus"}
    assert skill.read_text() == "my own version"


def test_each_host_leaves_without_touching_the_other(claude, grok):
    before = tree(claude.root / ".claude")
    grok.cli("uninstall", "--host", "grok")
    assert not (grok.root / ".grok").exists()
    assert tree(claude.root / ".claude") == before
    claude.cli("uninstall")
    assert not (claude.root / ".claude").exists()
    assert would_commit(claude.root) == {}


@pytest.mark.parametrize(("text", "cause"), [('{\n"a": 1,\n oops}', "line 3"), ('{"hooks": []}', "`hooks` must")])
def test_broken_settings_stop_the_install_before_any_change(project, text, cause):
    save(project / ".claude/settings.local.json", text)
    before = tree(project.parent)
    assert cause in run_cli("-w", project, "install", "--host", "claude-code", code=1)
    assert tree(project.parent) == before


@pytest.mark.parametrize("kind", [Claude, Grok])
def test_a_dry_run_changes_nothing(project, kind):
    before = tree(project.parent)
    assert any("Add our hooks" in change for change in kind(project).install("--dry-run").report["changes"])
    assert tree(project.parent) == before


def test_the_home_folder_is_refused(home):
    assert "every project" in run_cli("-w", home, "install", "--host", "grok", code=1)


def test_hooks_that_point_at_another_folder_are_replaced_or_reported(claude, tmp_path):
    moved = Claude(shutil.copytree(claude.root, tmp_path / "elsewhere")).install()
    assert [str(moved.root) in each["command"] for each in moved.handlers("Stop")] == [True]
    shutil.copy(moved.root / moved.reads[-1], claude.root / claude.reads[-1])
    assert claude.problems()["claude-code hooks"].level == "fail"


def test_python_and_python3_of_one_environment_are_one_installation(claude, monkeypatch):
    for name in ("python", "python3"):
        monkeypatch.setattr(sys, "executable", os.path.join(os.path.dirname(sys.executable), name))
        assert "claude-code hooks" not in claude.problems()
        assert claude.install().report["changes"] == []


def test_hooks_that_are_switched_off_fail_preflight(claude, home):
    save(home / ".claude/settings.json", '{"disableAllHooks": true}')
    assert "turns all hooks off" in claude.problems()["claude-code hooks"].message


def test_git_gets_no_private_fact_and_no_path_of_this_machine(claude, grok, tmp_path):
    save(claude.root / "LEARNED.md", "- The vault is zebrafish.\n")
    save(claude.root / "MEMORY.md", "zebrafish")
    save(claude.root / "memory/cache.py", "the project's own code")
    claude.cli("log", "add", "--trigger", "decision", "--event", "zebrafish")
    grok.start()
    committed = would_commit(claude.root)
    assert {"AGENTS.md", "memory/cache.py", ".claude/skills/learn/SKILL.md"} <= set(committed)
    for secret in [*PRIVATE_FACTS, "zebrafish", str(tmp_path)]:
        assert [name for name, text in committed.items() if secret in text] == []
    assert PRIVATE_FACTS[0] in (grok.root / RULES).read_text()


def test_the_wiki_mirror_and_its_key_are_ignored_once_a_wiki_is_set(claude):
    page, key = save(claude.root / "wiki/en/home.md", "A page."), save(claude.root / "wiki [1].key", "made-up")
    assert len(git(claude.root, "ls-files", "--others", "--exclude-standard", page, key).splitlines()) == 2
    save(claude.root / "openclaw-memory.yaml", f"wiki:\n  url: http://127.0.0.1:9\n  token_file: {key.name}\n")
    claude.problems(repair=True)
    assert not any(name.startswith("wiki") for name in would_commit(claude.root))


def test_a_workspace_deep_in_a_repository_that_was_made_later(tmp_path):
    root = tmp_path / "repo" / "[a] b*"
    save(root / "CORE.md", "## Infrastructure\n- Server: 192.0.2.10\n")
    grok = Grok(root).install()
    git(root.parent, "init", "-q")
    assert "CORE.md" in grok.problems()["grok git"].message
    grok.cli("tick")
    assert not any("192.0.2.10" in text for text in would_commit(root.parent).values())


def test_track_private_lets_git_have_the_memories(project):
    Grok(project).install("--track-private").install()
    assert {"CORE.md", RULES} <= set(would_commit(project))
    assert ".grok/hooks/openclaw-memory.json" not in would_commit(project)


def test_a_rules_file_that_git_tracks_gets_no_private_fact(project):
    rules = save(project / RULES, "from a colleague\n")
    git(project, "add", RULES)
    grok = Grok(project).install()
    assert rules.read_text() == "from a colleague\n"
    assert f"git tracks {RULES}" in " ".join(grok.report["notes"])


def test_the_users_ignore_files_keep_their_lines(project):
    own = save(project / ".grok/rules/.gitignore", "\ufeffdrafts.md")
    grok = Grok(project).install()
    assert RULES not in would_commit(project)
    grok.cli("uninstall")
    assert own.read_text() == "\ufeffdrafts.md"


def test_files_that_grok_would_skip(project):
    save(project / ".gitignore", "AGENTS.md\n")
    grok = Grok(project).install()
    assert "Name: Ada" in (project / RULES).read_text()
    save(project / ".gitignore", ".grok/\n")
    assert grok.problems()["grok facts"].level == "fail"
