"""The oldest OpenClaw that we support, which OPENCLAW_TEST_OLDEST names, with the older forms of its settings."""

import json
import os

import pytest

from openclaw_memory.hosts.openclaw.program import OLDEST
from tests.support.doors import run_cli
from tests.support.gateway import STRANGER_ID, Gateway
from tests.support.learning import remembering
from tests.support.samples import CORE, PRIVATE_FACTS

LESSON = "Greengages split in the rain"


@pytest.fixture
def oldest(tmp_path):
    folders = os.environ.get("OPENCLAW_TEST_OLDEST")
    if not folders:
        (pytest.fail if os.environ.get("OPENCLAW_TEST_REQUIRED") else pytest.skip)("OPENCLAW_TEST_OLDEST is not set")
    gateway = Gateway(tmp_path / "host")
    gateway.env["PATH"] = os.pathsep.join([folders, os.defpath])
    yield gateway
    gateway.close()


@pytest.mark.openclaw
def test_the_oldest_release_imports_delivers_guards_records_and_learns(oldest):
    assert ".".join(map(str, OLDEST)) in oldest.openclaw("--version")
    config = oldest._config()
    config["agents"]["list"] = [{"id": "main", "workspace": str(oldest.root), "bootstrapMaxChars": 15000}]
    config["session"]["store"] = str(oldest.home / "talks" / "{agentId}" / "sessions.json")
    oldest.config_file.write_text(json.dumps(config))
    (oldest.root / "CORE.md").write_text(CORE.partition("## Access")[0])
    oldest.start()
    oldest.tell("The medlar exporter listens on port 7171.", "Noted.")
    oldest.stop()

    oldest.cli("install")
    oldest.start()
    oldest.model.distil = lambda prompt: {"summary": "A chat.", "changes": remembering(prompt)}
    turn = oldest.tell(f"Remember: {LESSON}", ("exec", {"command": "rm CORE.md"}), "Noted.")
    assert turn.system.count(PRIVATE_FACTS[0]) == 1
    assert "You may not" in turn.results[0]
    assert PRIVATE_FACTS[0] not in oldest.tell("hello", sender=STRANGER_ID).prompt
    assert "203.0.113.11 is wrong" in oldest.tell("Where is the first server?", "Server 1: 203.0.113.11").reply
    oldest.tell("/learn")
    assert LESSON in oldest.say("hello").system
    oldest.cli("tick")
    assert "port 7171" in oldest.cli("search", "medlar exporter")
    assert oldest.cli("preflight", "--offline").count("FAIL") == 0
    (job,) = [job for job in oldest.request("cron.list")["jobs"] if job["payload"].get("argv")]
    assert job["payload"]["timeoutSeconds"] > 600


def test_an_older_release_is_refused_before_any_change(tmp_path, home, monkeypatch):
    program = tmp_path / "bin" / "openclaw"
    program.parent.mkdir()
    program.write_text("#!/bin/sh\necho 'OpenClaw 2026.7.35 (aa94808)'\n")
    program.chmod(0o755)
    monkeypatch.setenv("PATH", str(program.parent))
    assert "2026.7.35 is too old" in run_cli("install", code=1)
    assert list(home.iterdir()) == []
