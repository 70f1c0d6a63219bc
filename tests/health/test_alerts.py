"""Scheduled pre-flight, and where its failures go."""

import base64

import pytest

from openclaw_memory import Memory, hookimpl
from openclaw_memory.episodic import log
from openclaw_memory.features.health import alert_targets, alerts, incidents, scheduled
from openclaw_memory.hookspecs.health import Alert
from tests.support.doors import run_cli
from tests.support.samples import GROUP, OWNER


@pytest.fixture
def token(root):
    return root / "shared" / "WIKI_TOKENS.md"


def test_one_alert_for_a_fault_and_one_when_it_clears(root, token, clock):
    heard = []

    class Listener:
        @hookimpl
        def alert(self, alert):
            heard.append((alert.id, alert.cleared))

    with Memory(root, plugins=[Listener()], clock=clock) as memory:
        for step in (token.unlink, token.touch, token.unlink):
            step()
            memory.tick()
            memory.tick()
        assert [each.result for each in log.read(memory.workspace, trigger="incident")] == ["failed", "ok", "failed"]
    assert heard == [(1, False), (1, True), (2, False)]
    first, second = (path.read_text() for path in sorted((root / "memory" / "incidents").iterdir()))
    assert "WIKI_TOKENS.md does not exist" in first and "Cleared" in first and "Cleared" not in second


def test_the_agent_is_told_once_on_its_next_private_turn(memory, token):
    token.unlink()
    memory.tick()
    told = ["pre-flight FAILED" in memory.bootstrap_inject(session, "Hi")["turn"] for session in (GROUP, OWNER, OWNER)]
    assert told == [False, True, False]


def test_a_failure_that_has_been_fixed_is_not_told(memory, token):
    token.unlink()
    memory.tick()
    token.touch()
    assert "FAILED" not in memory.bootstrap_inject(OWNER, "Hi")["turn"]
    assert "Cleared: " in "".join(path.read_text() for path in memory.workspace.log_dir.iterdir())


def test_an_online_failure_is_qualified_and_not_told_once_core_changes(memory, approve, web, failures):
    web.answer = lambda *_: (502, {})
    approve(f"## Services\n- Git: {web.url}")
    failures(online=True, code=1)
    assert "Found earlier" in memory.bootstrap_inject({**OWNER, "id": "other"}, "Hi")["turn"]
    approve("")
    assert "FAILED" not in memory.bootstrap_inject(OWNER, "Hi")["turn"]
    assert len(web.requests) == 1


def test_a_fresh_install_is_no_incident_and_is_forgotten_once_filled_in(tmp_path):
    root = tmp_path / "fresh"
    run_cli("-w", root, "install", "--host", "none", "--timer", "none")
    run_cli("-w", root, "preflight", code=1)
    with Memory(root) as memory:
        assert "gives no name" in memory.bootstrap_inject({**OWNER, "id": "other"}, "Hi")["turn"]
        (root / "CORE.md").write_text("## Identity\n- Name: Ada\n- Role: Analyst\n")
        memory.tick()
        run_cli("-w", root, "core", "approve")
        assert "FAILED" not in memory.bootstrap_inject(OWNER, "Hi")["turn"]
        memory.tick()
        assert not list(log.read(memory.workspace, trigger="incident"))
    assert not (root / "memory" / "incidents").exists()


def test_every_heartbeat_runs_it(memory, token):
    memory.tick()
    token.unlink()
    for session in ({**OWNER, "kind": "heartbeat"}, OWNER):
        assert "pre-flight FAILED" in memory.bootstrap_inject(session, "Hi")["turn"]


def test_tick_goes_online_only_when_that_is_due(memory, approve, web, clock, monkeypatch):
    approve(f"## Services\n- Git: {web.url}")
    monkeypatch.delenv(scheduled.OFFLINE)
    counts = []
    for seconds in (0, 60, 3600, 60):
        clock.now += seconds
        memory.tick()
        counts.append(len(web.requests))
    monkeypatch.setenv(scheduled.OFFLINE, "1")
    clock.now += 86400
    memory.tick()
    assert [*counts, len(web.requests)] == [0, 0, 1, 1, 1]


def test_a_webhook_that_is_down_gets_its_alerts_later_and_in_order(memory, token, web, configure):
    configure({"alerts.webhook": f"{web.url}/hooks/abc"})
    web.answer = lambda *_: (503, {})
    for step in (token.unlink, token.touch):
        step()
        memory.tick()
    assert "HTTP 503" in memory.command("memory", OWNER, "status")
    web.requests.clear()
    web.answer = lambda *_: (200, {})
    memory.tick()
    memory.tick()
    assert [request[3]["cleared"] for request in web.requests] == [False, True]
    assert len(list(log.read(memory.workspace, trigger="incident"))) == 2 and not memory.workspace.state.faults()


def test_a_discord_webhook_gets_its_own_form(web):
    alert = Alert(1, "key", "Ada", "@everyone " + "🔥" * 2000, "Mend it.", "A report.", 0)
    alert_targets.to_webhook(f"{web.url}/api/webhooks/123/made-up", alert)
    body = web.requests[0][-1]
    assert 1990 < len(body["content"].encode("utf-16-le")) // 2 <= 2000
    assert body["allowed_mentions"] == {"parse": []}


@pytest.mark.parametrize("collection", ["workspaces", "projects"])
def test_openproject_gets_a_work_package_and_a_stale_write_is_retried(root, workspace, web, configure, collection):
    package = {"id": 12, "lockVersion": 0}

    def openproject(method, path, body):
        if (method, path) == ("POST", f"/api/v3/{collection}/ops/work_packages"):
            package.update(body)
            return (201, package) if len(body["subject"]) <= 255 else (422, {"message": "Subject is too long."})
        if method == "POST":
            return 404, {"message": "An older release has no workspaces."}
        assert path == "/api/v3/work_packages/12"
        if method == "PATCH" and not package["lockVersion"]:  # a person edits between our read and our write
            package.update(lockVersion=1, description={"raw": "A person's note."})
        if method == "PATCH":
            if body["lockVersion"] != package["lockVersion"]:
                return 409, {"message": "Conflict."}
            package.update(body)
        return 200, package

    web.answer = openproject
    (root / "op.key").write_text("\ufeffmade-up\r\n")
    configure({"alerts.openproject": {"url": web.url, "project": "ops", "token_file": "op.key", "closed_status": 9}})
    incidents.open_incident(workspace, "long", "offline", "Очень длинно. " * 40, "Fix it.")
    incidents.clear_incident(workspace, "long")
    alerts.deliver(workspace, outward=True)
    assert [request[0] for request in web.requests[-5:]] == ["POST", "GET", "PATCH", "GET", "PATCH"]
    assert base64.b64decode(web.requests[0][2]["Authorization"].removeprefix("Basic ")) == b"apikey:made-up"
    assert package["description"]["raw"].startswith("A person's note.\n\nCleared: ")
    assert package["_links"] == {"status": {"href": "/api/v3/statuses/9"}} and not workspace.state.faults()


def test_status_says_that_an_online_failure_is_from_before_a_change(cli, approve, web, failures):
    web.answer = lambda *_: (502, {})
    approve(f"## Services\n- Git: {web.url}")
    failures(online=True, code=1)
    assert "Repair the service" in cli("status")
    approve("")
    assert "HTTP 502. Found earlier: check with `openclaw-memory preflight`." in cli("status")


def test_a_missing_core_is_not_called_an_edit_to_approve(cli, memory):
    memory.workspace.core_file.unlink()
    memory.tick()
    turn = memory.bootstrap_inject(OWNER, "Hi")["turn"]
    assert "CORE.md is missing" in turn
    assert "approve" not in turn
    assert "waits for approval" not in cli("status")
