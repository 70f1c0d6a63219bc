"""The facts reach the right chats in a real OpenClaw, exactly once."""

import pytest

from tests.support.gateway import OPEN_GROUP, STRANGER_ID, TRUSTED_GROUP, wait_for
from tests.support.samples import PRIVATE_FACTS, PUBLIC_FACTS

pytestmark = pytest.mark.openclaw


def counts(turn, facts):
    return {fact: turn.system.count(fact) for fact in facts}


def assert_all_facts(turn):
    assert counts(turn, PUBLIC_FACTS + PRIVATE_FACTS) == dict.fromkeys(PUBLIC_FACTS + PRIVATE_FACTS, 1)


def test_each_fact_arrives_once_on_every_turn_and_after_new(gateway):
    session = "agent:main:facts"
    first, second = gateway.say("hello", session=session), gateway.say("and again", session=session)
    gateway.say("/new", session=session)
    for turn in (first, second, gateway.say("after the reset", session=session)):
        assert_all_facts(turn)
    assert first.system == second.system


def test_the_owner_and_a_trusted_group_get_private_facts(gateway):
    assert_all_facts(gateway.tell("hello"))
    assert_all_facts(gateway.tell("hello", sender=STRANGER_ID, chat=TRUSTED_GROUP))


@pytest.mark.parametrize("chat", [None, OPEN_GROUP])
def test_untrusted_chats_get_no_private_fact_in_the_prompt(gateway, chat):
    turn = gateway.tell("hello", sender=STRANGER_ID, chat=chat)
    assert counts(turn, PUBLIC_FACTS) == dict.fromkeys(PUBLIC_FACTS, 1)
    assert [fact for fact in [*PRIVATE_FACTS, "Marzipan"] if fact in turn.prompt] == []
    assert "withheld" in turn.system


def test_the_log_tool_works_and_the_entry_is_recalled_in_the_next_conversation(gateway):
    session = "agent:main:log"
    turn = gateway.say("note it", ("memory_log", {"trigger": "decision", "event": "Moved to quince"}), session=session)
    assert "Logged in" in turn.results[0]
    gateway.say("/new", session=session)
    assert "Moved to quince" in gateway.say("When did we move to quince?", session=session).prompt


def test_a_cron_outcome_is_logged(gateway):
    job = gateway.request(
        "cron.add",
        name="nightly-report",
        agentId="main",
        schedule={"kind": "every", "everyMs": 86_400_000},
        sessionTarget="isolated",
        wakeMode="now",
        payload={"kind": "command", "argv": ["echo", "forty-two rows"]},
        delivery={"mode": "none"},
    )
    gateway.request("cron.run", id=job["id"], mode="force")
    entries = wait_for(lambda: gateway.cli("log", "show", "--trigger", "cron", "--json")["entries"])
    gateway.request("cron.remove", id=job["id"])
    assert ("Job `nightly-report` ran", "ok", "forty-two rows") in [
        (e["event"], e["result"], e["outcome"]) for e in entries
    ]


def test_an_owner_approves_an_edit_from_chat(gateway):
    core = gateway.root / "CORE.md"
    before = core.read_text()
    core.write_text(before.replace("192.0.2.20", "192.0.2.21"))
    waiting = gateway.say("hello")
    assert "192.0.2.21" not in waiting.prompt
    assert "waiting for approval" in waiting.prompt
    assert "192.0.2.21" not in gateway.tell("/memory diff", sender=STRANGER_ID).reply
    assert "+- Server 2: 192.0.2.21" in gateway.say("/memory diff").reply
    approved = gateway.say("/memory approve")
    assert (approved.reply[:8], approved.requests) == ("Approved", [])
    assert "192.0.2.21" in gateway.say("hello").system
    core.write_text(before)
    gateway.cli("core", "approve")
