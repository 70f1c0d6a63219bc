"""The examples that docs/plugins.md and docs/frameworks.md point to."""

import json
import os
import subprocess
import sys
import tomllib
from pathlib import Path

from tests.hosts.standins import save
from tests.support.doors import COMMAND, run_process
from tests.support.samples import OWNER, PRIVATE_FACTS

EXAMPLES = Path(__file__).parents[2] / "examples"


def test_the_plugin_works_in_a_host_through_its_entry_point(claude, tmp_path, monkeypatch):
    declared = tomllib.loads((EXAMPLES / "plugin/pyproject.toml").read_text())["project"]["entry-points"]
    ((group, entries),) = declared.items()
    info = tmp_path / "site/change_freeze-1.0.dist-info"  # what installing it would leave
    save(info / "METADATA", "Metadata-Version: 2.1\nName: change-freeze\nVersion: 1.0\n")
    save(info / "entry_points.txt", f"[{group}]\n" + "".join(f"{name} = {to}\n" for name, to in entries.items()))
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join([str(info.parent), str(EXAMPLES / "plugin")]))
    save(claude.root / "openclaw-memory.yaml", 'freeze:\n  until: "2999-01-01"\n')

    frozen = "Changes are frozen through 2999-01-01."
    assert frozen in claude.context("SessionStart", shell=True)
    blocked = claude.pre_tool("exec", {"command": "make deploy"}, shell=True)
    assert (blocked.returncode, blocked.stderr) == (2, f"{frozen} Ask the owner.")
    assert claude.pre_tool("exec", {"command": "make test"}, shell=True).returncode == 0
    answer = run_process("-w", claude.root, "hook", "tool.freeze_status", stdin=json.dumps({"session": OWNER}))
    assert json.loads(answer.stdout) == {"text": frozen}


def test_the_framework_gets_facts_verdicts_and_tools(root, cli, bin_folder):
    (bin_folder / "openclaw-memory").symlink_to(COMMAND)
    done = subprocess.run([sys.executable, EXAMPLES / "framework/agent.py", root], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert all(fact in done.stdout for fact in PRIVATE_FACTS)
    assert "[exec] blocked: " in done.stdout
    assert "[exec] /dev/sda1 41%" in done.stdout
    assert done.stdout.endswith("[reply] The disks are 41% full.\n")
    assert "41% used" in cli("log", "show")
