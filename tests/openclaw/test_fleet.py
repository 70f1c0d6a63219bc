"""Two agents of different roles, and one that is not set up, in a real OpenClaw."""

import json

import pytest

pytestmark = pytest.mark.openclaw

OPS, WEB = "agent:ops:main", "agent:web:main"
TRAP = "The export silently drops rows whose title has an emoji"


@pytest.fixture(scope="module")
def host(new_gateway):
    host = new_gateway(telegram=False)
    host.folder = host.home / "fleet"
    host.fleet = lambda *args: host.cli("-w", host.folder, "fleet", *args)
    host.fleet("init")
    (host.folder / "blocks" / "infrastructure.md").write_text("- Server 1: 192.0.2.10\n")
    (host.folder / "blocks" / "access.md").write_text("- Wiki token: `~/wiki-token.md`\n- SSH user: quartermaster\n")
    (host.home / "wiki-token.md").write_text("made-up\n")
    host.onboarded = [
        host.fleet("add", name, "--role", role, "--json") for name, role in (("ops", "devops"), ("web", "marketing"))
    ]
    host.start()
    yield host
    host.stop()


def all_that_the_model_saw(turn):
    return json.dumps(turn.requests, ensure_ascii=False)


def test_onboarding_passes_preflight_with_no_manual_step(host):
    for result in host.onboarded:
        steps = {step["name"]: step for step in result["steps"]}
        assert (result["host"], steps["host"]["state"], steps["preflight"]["message"]) == ("openclaw", "done", "PASS")
    ops, web = host.say("hello", session=OPS).system, host.say("hello", session=WEB).system
    assert [each in ops for each in ("Role: DevOps engineer", "wiki-token.md", "quartermaster")] == [True] * 3
    assert [each in web for each in ("Role: Marketing manager", "wiki-token.md", "quartermaster")] == [
        True,
        True,
        False,
    ]
    assert "memory-quiz" in web
    assert host.fleet("status", "--json")["ok"]


def test_a_changed_address_reaches_devops_on_the_next_turn_and_never_marketing(host):
    block = host.folder / "blocks" / "infrastructure.md"
    block.write_text("- Server 1: 192.0.2.77\n")
    assert "192.0.2.77" not in host.say("hello", session=OPS).system
    host.fleet("apply")
    system = host.say("hello", session=OPS).system
    assert ("192.0.2.77" in system, "192.0.2.10" in system) == (True, False)
    theirs = f"{host.onboarded[0]['workspace']}/CORE.md"
    tries = [("memory_find", {"query": "Server 1"}), ("read", {"path": str(block)}), ("read", {"path": theirs})]
    turn = host.say("which servers do we have?", *tries, session=WEB)
    assert "The fleet folder is for people" in turn.results[1]
    assert "told more than your role" in turn.results[2]
    assert "192.0.2." not in all_that_the_model_saw(turn)


def test_a_gotcha_reaches_the_other_agent_after_acceptance(host):
    change = {"op": "add", "kind": "gotcha", "text": TRAP, "quote": TRAP}
    host.model.distil = lambda prompt: {
        "summary": "The owner described a trap.",
        "changes": [change] * (TRAP in prompt),
    }
    for text in ("We lost some data today.", f"{TRAP}, so watch for that.", "That is all for now."):
        host.say(text, "Understood.", session="agent:ops:trap")
    host.say("/learn", session="agent:ops:trap")
    (item,) = host.fleet("inbox", "--json")["items"]
    assert item["agents"] == ["ops"]
    assert TRAP not in host.say("hello", session=WEB).prompt
    assert "for 2 of 2 agents" in host.say(f"/memory fleet accept {item['id']}", session=OPS).reply
    assert host.say("hello", session=WEB).system.count(TRAP) == 1


def test_an_agent_that_is_not_set_up_gets_nothing_until_it_is_adopted(host):
    host.say("note it", ("memory_log", {"trigger": "done", "event": "Fed the zebrafish"}), session=OPS)
    turn = host.say("what do you know?", ("memory_find", {"query": "fed server export"}))
    assert "not set up" in turn.results[0]
    theirs = ["zebrafish", "192.0.2.", "wiki-token.md", "DevOps engineer", "Marketing manager", TRAP]
    assert [each for each in theirs if each in all_that_the_model_saw(turn)] == []
    (host.root / "CORE.md").write_text("## Identity\n- Name: Veteran\n- Role: Archivist\n")
    adopted = host.fleet("init", "--adopt", "--json")["agents"]
    assert {each["name"]: each["role"] for each in adopted} == {"main": "staff", "ops": "devops", "web": "marketing"}
    system = host.say("hello").system
    assert [each in system for each in ("Role: Archivist", "wiki-token.md", "192.0.2.")] == [True, True, False]


def test_a_checklists_job_and_skill_reach_the_host_and_an_unrecorded_job_is_guarded(host):
    def jobs():
        return {job["name"]: job for job in host.request("cron.list", includeDisabled=True)["jobs"]}

    skill = host.folder / "checklists" / "skills" / "brand-voice"
    skill.mkdir(parents=True)
    (skill / "SKILL.md").write_text("---\nname: brand-voice\ndescription: How we write.\n---\nBriefly.\n")
    listed = "skills: [brand-voice]\njobs:\n  Report: {cron: 0 9 1 7 *, message: Sum up., to: 'telegram:1001'}\n"
    (host.folder / "checklists" / "marketing.yaml").write_text(listed)
    host.fleet("apply")
    spec = {"sessionTarget": "isolated", "wakeMode": "now", "payload": {"kind": "agentTurn", "message": "Post."}}
    host.request("cron.add", name="Own", agentId="web", schedule={"kind": "cron", "expr": "0 9 2 7 *"}, **spec)
    assert "In place: skill:brand-voice, job:Report. Left to do: 0." in host.fleet("add", "web")
    assert (jobs()["Report"]["agentId"], jobs()["Report"]["delivery"]["to"]) == ("web", "1001")
    assert "brand-voice" in host.say("hello", session="agent:web:fresh").system
    host.request("cron.remove", id=jobs()["Own"]["id"])
    host.cli("-w", host.onboarded[1]["workspace"], "guardian")
    assert jobs()["Own"]["payload"]["message"] == "Post."
