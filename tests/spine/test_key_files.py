"""Every setting that names a file of keys protects it."""

import json
import subprocess

import pytest
from msgspec import Struct

from openclaw_memory import Memory, hookimpl
from openclaw_memory.system.keyfiles import KeyFile
from tests.support.samples import GROUP, OWNER

URL = "http://127.0.0.1:9"
SETTINGS = {
    "learn": {"key_file": "key.md"},
    "search": {"embeddings": {"url": URL, "model": "m", "token_file": "key.md"}},
    "wiki": {"token_file": "key.md"},
    "alerts": {"openproject": {"url": URL, "project": 1, "token_file": "key.md"}},
}


@pytest.mark.parametrize("section", SETTINGS)
def test_a_key_file_is_closed_to_strangers_search_and_git(root, cli, memory, section):
    (root / "key.md").write_text("quince\n")
    (root / "openclaw-memory.yaml").write_text(json.dumps({section: SETTINGS[section]}).replace("key.md", "key.txt"))
    assert memory.pre_tool(GROUP, "read", {"path": "key.txt"})["verdict"] == "block"
    assert memory.pre_tool(GROUP, "read", {"path": "other.txt"})["verdict"] == "allow"
    (root / "openclaw-memory.yaml").write_text(json.dumps({section: SETTINGS[section]}))
    assert memory.search("quince") == {"hits": []}
    subprocess.run(["git", "init", "-q", root], check=True)
    cli("install", "--host", "claude-code", "--timer", "none")
    staged = subprocess.run(["git", "-C", root, "add", "-n", "."], check=True, capture_output=True, text=True).stdout
    assert "AGENTS.md" in staged
    assert "key.md" not in staged


def test_a_plugins_key_file_needs_only_the_type(root):
    class Settings(Struct):
        key: KeyFile | None = None

    class Plugin:
        @hookimpl
        def settings(self):
            return {"mail": Settings}

    (root / "openclaw-memory.yaml").write_text("mail:\n  key: mail.txt\n")
    with Memory(root, plugins=[Plugin()]) as memory:
        assert "`mail.key`" in memory.pre_tool(OWNER, "read", {"path": "mail.txt"})["reason"]
