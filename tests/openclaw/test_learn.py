"""Learning in a real OpenClaw, with the host's own model."""

import json

import pytest

from tests.support.gateway import OPEN_GROUP, STRANGER_ID, wait_for
from tests.support.learning import remembering

pytestmark = pytest.mark.openclaw


@pytest.fixture(autouse=True)
def distilling(gateway):
    settings, usual = gateway.root / "openclaw-memory.yaml", gateway.model.distil
    before = settings.read_text()
    # Other tests' conversations are in the same store, and must not use up the calls.
    settings.write_text(before + "learn: {idle_minutes: 0, calls_per_day: 500, calls_per_run: 500}\n")
    gateway.model.distil = lambda prompt: {"summary": "A chat.", "changes": remembering(prompt)}
    yield
    gateway.model.distil = usual
    settings.write_text(before)
    learned = gateway.root / "LEARNED.md"
    learned.write_text("".join(x for x in learned.read_text().splitlines(True) if not x.startswith("- ")))


@pytest.mark.parametrize(("command", "lesson"), [("/learn", "Quince jam sets slowly"), ("/distill", "Figs bruise")])
def test_two_turns_a_command_new_and_the_lesson_is_in_the_next_prompt(gateway, command, lesson):
    session = f"agent:main:{command[1:]}"
    gateway.say(f"Remember: {lesson}\n" + "Long enough to be stored packed. " * 100, session=session)
    gateway.say("thanks", session=session)
    learned = gateway.say(command, session=session)
    assert (learned.reply.endswith(f": {lesson}"), learned.requests) == (True, []), learned.reply
    assert gateway.model.completions[-1]["response_format"]["type"] == "json_schema"
    gateway.say("/new", session=session)
    gateway.say("hello", session=session)  # it is told where the chat stopped, in the person's words
    assert gateway.say("good morning", session=session).prompt.count(lesson) == 1
    assert lesson not in gateway.tell("hello", sender=STRANGER_ID).prompt


def test_a_command_fails_the_agent_fixes_it_and_after_new_the_same_failure_brings_the_fix(gateway):
    script = gateway.root / "ship.sh"
    script.write_text('[ "$SHIP_PROFILE" ] || { echo "error: push $$ was denied for the default profile"; exit 1; }\n')
    session = "agent:main:ship"
    plain, fixed = (("exec", {"command": f"{lead}sh ship.sh"}) for lead in ("", "SHIP_PROFILE=billing "))
    first = gateway.say("deploy it", plain, fixed, "Deployed.", session=session)
    assert ["denied" in first.results[0], "Memory" in first.results[0]] == [True, False]
    gateway.say("/new", session=session)
    again = gateway.say("once more", plain, fixed, "Deployed.", session=session)
    assert "worked: SHIP_PROFILE=billing sh ship.sh" in again.results[0]
    assert "Memory" not in again.results[1]
    assert "came back: 1. Their fix worked: 1," in gateway.cli("status", code=None)
    script.unlink()


def test_learn_with_a_request_stays_the_hosts(gateway):
    turn = gateway.say("/learn how to bottle plums", session="agent:main:plums")
    assert "bottle plums" in turn.prompt
    assert "skill" in json.dumps(turn.requests[0]["messages"][1:]).lower()


def test_an_idle_conversation_is_learned_by_the_hosts_cron_after_a_config_reload(gateway):
    for text, options in {
        "Remember: Medlars ripen late": {},
        "Remember: Sloes are sweet": {"sender": STRANGER_ID},
        "Remember: Rowans are blue": {"sender": STRANGER_ID, "chat": OPEN_GROUP},
    }.items():
        gateway.tell(text, **options)
        gateway.tell("that is all", **options)
    reloads = gateway.log.read_text().count("reload applied")
    gateway.openclaw("config", "set", "agents.defaults.timeoutSeconds", "599")
    wait_for(lambda: gateway.log.read_text().count("reload applied") > reloads, 60)

    def ours():
        return [job for job in gateway.request("cron.list")["jobs"] if "agent-learn-distill" in job["name"]]

    [job] = wait_for(ours)
    gateway.request("cron.run", id=job["id"], mode="force")
    [job] = wait_for(lambda: [each for each in ours() if each["state"].get("lastStatus")], 300)
    assert job["state"]["lastStatus"] == "ok", job
    system = gateway.tell("hello").system
    assert [word in system for word in ("Medlars", "Sloes", "Rowans")] == [True, False, False]
    gateway.openclaw("config", "unset", "agents.defaults.timeoutSeconds")


def test_a_stopped_gateway_leaves_the_work_queued(gateway):
    for text in ("Remember: Damsons stain", "that is all"):
        gateway.say(text, session="agent:main:damsons")
    gateway.stop()
    try:
        [outcome] = [each for each in gateway.cli("tick", "--json", code=None)["jobs"] if each["job"] == "learn"]
    finally:
        gateway.start()
    assert (outcome["ok"], "gateway cannot be reached" in outcome["message"]) == (True, True)
    gateway.cli("tick")
    assert "Damsons stain" in gateway.cli("lessons", "list")
