"""The first command, where there is no host."""

import os
from pathlib import Path

from tests.support.doors import COMMAND, run_cli, run_process


def install_with_no_host(folder, *args):
    done = run_process("install", *args, cwd=folder, env={**os.environ, "PATH": str(Path(COMMAND).parent)})
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_the_demo_recalls_remembers_a_fix_and_stops_an_address(home):
    scenes = run_cli("demo", "--json")["demo"]
    recalled, note, reason = (scene["lines"][-1]["text"] for scene in scenes)
    assert "listens on port 6432" in recalled
    assert "worked: npm install --legacy-peer-deps" in note
    assert "203.0.113.9" in reason
    assert Path.home() == home
    assert list(home.iterdir()) == []


def test_install_in_a_clone_runs_the_demo_and_leaves_nothing(tmp_path, home):
    clone = tmp_path / "clone"
    (clone / "src/openclaw_memory").mkdir(parents=True)
    assert "Said once" in install_with_no_host(clone)
    assert [path.name for path in clone.iterdir()] == ["src"]
    assert list(home.iterdir()) == []


def test_a_clone_that_is_a_workspace_stays_one_and_other_folders_are_set_up(tmp_path):
    clone = tmp_path / "clone"
    (clone / "src/openclaw_memory").mkdir(parents=True)
    (clone / "CORE.md").write_text("## Identity\n- Name: Ada\n")
    other = tmp_path / "other"
    other.mkdir()
    for folder in (clone, other):
        assert "Said once" not in install_with_no_host(folder, "--timer", "none")
        assert (folder / "openclaw-memory.yaml").exists()
