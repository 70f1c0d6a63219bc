"""The checks of OpenClaw, against a settings file and a plugin folder alone."""

import json
import sqlite3
from contextlib import closing

import pytest

from openclaw_memory.hosts.openclaw import setup
from openclaw_memory.hosts.openclaw.program import OpenClaw
from openclaw_memory.language import speaking
from openclaw_memory.system import files, registry

OPEN = {"telegram": {"dmPolicy": "open", "allowFrom": ["*"]}}
LISTED = {"telegram": {"dmPolicy": "allowlist", "allowFrom": [1, 2]}}
ROOM = {"agentId": "main", "match": {"channel": "slack", "peer": {"id": "C1"}}, "session": {"groupScope": "main"}}


@pytest.fixture
def host(home, workspace):
    """Writes the host's settings."""
    program = OpenClaw((), str(home / ".openclaw"))
    registry.add(registry.Agent("main", str(workspace.root), "openclaw", str(program.home)))
    for name, text in setup.plugin_files(workspace.hooks, program).items():
        files.write_text(program.home / "extensions" / "openclaw-memory" / name, text)
    plugins = {"entries": {"openclaw-memory": {"enabled": True, **setup.PERMISSIONS}}}
    return lambda **config: program.config_file.write_text(json.dumps({"plugins": plugins, **config}))


@pytest.mark.parametrize(
    ("config", "cause"),
    [
        ({}, None),
        ({"channels": OPEN}, "anyone on telegram"),
        ({"channels": OPEN, "session": {"dmScope": "per-channel-peer"}}, None),
        ({"channels": LISTED, "commands": {"ownerAllowFrom": ["telegram:1"]}}, "history: telegram:2."),
        ({"channels": LISTED, "commands": {"ownerAllowFrom": ["telegram:1", "telegram:2"]}}, None),
        ({"channels": {"telegram": {**OPEN["telegram"], "enabled": False}}}, None),
        ({"bindings": [ROOM]}, "slack:C1"),
        ({"plugins": {"allow": ["telegram"]}}, "`plugins.allow`"),
        ({"plugins": {}}, "hooks.allowConversationAccess"),
    ],
)
def test_the_hosts_settings(host, failures, config, cause):
    host(**config)
    assert (cause or "") in failures("--dry-run", code=1 if cause else 0)


def test_a_paired_stranger_in_the_owners_session_is_a_failure(host, home, failures):
    pairing = {"channels": {"telegram": {}}, "commands": {"ownerAllowFrom": ["telegram:1"]}}
    host(**pairing)
    (home / ".openclaw/state").mkdir()
    with closing(sqlite3.connect(home / ".openclaw/state/openclaw.sqlite", isolation_level=None)) as db:
        assert "cannot be read" in failures("--dry-run", code=1)
        db.execute("CREATE TABLE channel_pairing_allow_entries (channel_key, entry)")
        db.execute("INSERT INTO channel_pairing_allow_entries VALUES ('telegram', '1'), ('slack', '3')")
        failures("--dry-run", code=0)
        db.execute("INSERT INTO channel_pairing_allow_entries VALUES ('telegram', '2')")
    assert "history: telegram:2." in failures("--dry-run", code=1)
    host(**pairing, session={"dmScope": "per-channel-peer"})
    failures("--dry-run", code=0)


def test_a_plugin_that_is_out_of_date(host, home, failures):
    host()
    (home / ".openclaw" / "extensions" / "openclaw-memory" / "index.js").write_text("// older\n")
    assert "not the one" in failures(code=1)


def test_an_overflow_is_named_in_characters_at_the_configured_limit(host, root, failures):
    host()
    (root / "AGENTS.md").write_text("я" * 19_500)
    failures("--fix")
    host(agents={"defaults": {"bootstrapMaxChars": 12_000}})
    assert "AGENTS.md has 19,500 characters and OpenClaw shows 12,000" in failures("--fix", code=1)


def test_the_plugin_is_current_whichever_language_installed_it(host, home, workspace, failures):
    host()
    with speaking("ru"):
        surface = setup.plugin_files(workspace.hooks, OpenClaw((), str(home / ".openclaw")))["surface.json"]
    assert "Служба памяти не отвечает" in json.loads(surface)["whenDown"]["warning"]
    (home / ".openclaw/extensions/openclaw-memory/surface.json").write_text(surface)
    failures("--dry-run", code=0)
