"""Pre-flight, the quiz, alerts and the guardian in a real OpenClaw."""

import re
import time

import pytest

from tests.support.gateway import OWNER_ID, STRANGER_ID, wait_for

pytestmark = pytest.mark.openclaw

KNOWN = {
    "“Name”": "My name is Ada.",
    "“Role”": "DevOps engineer",
    "production": "Friday",
    "“Owner”": "Grace",
    "“Server 1”": "192.0.2.10",
    "“Server 2”": "192.0.2.20",
    "“Wiki”": "https://wiki.example.test",
    "“Wiki token”": "shared/WIKI_TOKENS.md",
    "“Standards”": "the wiki, under standards",
}


def findings(gateway, *options, code=None):
    return {
        each["name"]: each for each in gateway.cli("preflight", "--offline", "--json", *options, code=code)["findings"]
    }


def take_quiz(gateway, answer):
    session = "agent:main:health-quiz"
    (asked,) = gateway.say("Take the quiz.", ("memory_quiz", {}), "asked", session=session).results
    questions = re.findall(r"\d\. [A-Z][\w ]+: .*?(?:\?(?! “)|\.”)", asked)
    assert 3 <= len(questions) <= 5, asked
    answers = [answer(question) for question in questions]
    return gateway.say("Answer.", ("memory_quiz", {"answers": answers}), "done", session=session).results[0]


def test_the_quiz_is_failed_and_passed_through_the_tool_and_the_owner_hears_of_both(gateway):
    def heard(words):
        return [each for each in gateway.telegram.sent if int(each["chat_id"]) == OWNER_ID and words in each["text"]]

    assert "FAIL: 0 of" in take_quiz(gateway, lambda question: "unknown")
    assert len(wait_for(lambda: heard("failed the memory quiz"))) == 1
    assert list((gateway.root / "memory" / "incidents").glob("*-quiz.md"))
    assert "PASS" in take_quiz(gateway, lambda question: next(KNOWN[key] for key in KNOWN if key in question))
    wait_for(lambda: heard("cleared"))

    found = findings(gateway)
    for name in ("hook:bootstrap_inject", "hook:pre_tool", "hook:post_tool", "openclaw:plugin", "openclaw:strangers"):
        assert found[name]["level"] == "ok", found[name]


def test_a_bare_memory_command_shows_the_status_to_the_owner_only(gateway):
    turn = gateway.say("/memory", session="agent:main:health-status")
    assert re.search(r"Ada: (PASS|FAIL)", turn.reply) and "quiz:" in turn.reply and not turn.requests
    assert "quiz:" not in gateway.tell("/memory", sender=STRANGER_ID).reply


def test_a_withdrawn_permission_fails_until_it_is_fixed(gateway):
    setting = "plugins.entries.openclaw-memory.hooks.allowConversationAccess"
    gateway.stop()  # so that no other test meets a reload of the plugin
    try:
        gateway.openclaw("config", "set", setting, "false")
        broken = findings(gateway, "--dry-run", code=1)["openclaw:permissions"]
        assert broken["level"] == "fail" and setting in broken["message"]
    finally:
        fixed = findings(gateway, "--fix")["openclaw:permissions"]
        gateway.start()
    assert fixed["level"] == "ok"


def test_a_deleted_job_is_back_after_a_restart_and_between_restarts_raises_an_alert(gateway):
    def digests():
        return [job for job in gateway.request("cron.list", includeDisabled=True)["jobs"] if job["name"] == "Digest"]

    spec = {
        "schedule": {"kind": "cron", "expr": "0 9 1 7 *"},
        "sessionTarget": "isolated",
        "wakeMode": "now",
        "payload": {"kind": "agentTurn", "message": "Write the digest: yes, briefly."},
        "delivery": {"mode": "none"},
    }
    gateway.request("cron.add", name="Digest", agentId="main", **spec)
    assert gateway.cli("guardian", "adopt", "Digest", "--json") == {"adopted": ["Digest"]}
    try:
        gateway.request("cron.remove", id=digests()[0]["id"])
        gateway.stop()
        stopped = time.time()
        gateway.start()
        (restored,) = wait_for(digests)
        assert restored["payload"]["message"] == spec["payload"]["message"] and restored["enabled"]
        assert restored["schedule"]["expr"] == spec["schedule"]["expr"]

        wait_for(lambda: (gateway.cli("status", "--json")["panels"]["guardian"]["checked"] or 0) > stopped)
        gateway.request("cron.remove", id=restored["id"])
        wait_for(lambda: "under way" not in gateway.cli("tick", code=None))
        wait_for(lambda: [each for each in gateway.telegram.sent if "Digest" in each["text"]])
        assert not digests()
    finally:
        gateway.cli("guardian", "drop", "Digest")
        for job in digests():
            gateway.request("cron.remove", id=job["id"])
