"""Agents read and propose, and people approve in chat."""

import json
from concurrent.futures import ThreadPoolExecutor, wait
from datetime import UTC, datetime

import pytest

from openclaw_memory.errors import Problem
from openclaw_memory.hookspecs import hookimpl
from openclaw_memory.hosts.openclaw import services
from openclaw_memory.hosts.openclaw.program import OpenClaw
from openclaw_memory.system.registry import Agent
from tests.support.doors import run_cli
from tests.support.samples import GROUP, OWNER, STRANGER

BOSS = {"id": "dm-1", "kind": "direct", "sender": "telegram:1", "owner": True}
CTO = {"id": "dm-2", "kind": "direct", "sender": "telegram:2"}


class Bots:
    def __init__(self):
        self.sent = []
        self.down = set()

    @hookimpl
    def tell(self, workspace, person, text):
        if person in self.down:
            raise Problem("The chat is gone.")
        self.sent.append((workspace.root.name, person, text))
        return True


def say(fleet, name, args, session=BOSS):
    with fleet.memory(name) as memory:
        return memory.command("memory", session, args)


def call(fleet, name, tool, words="hello", /, session=BOSS, **params):
    with fleet.memory(name) as memory:
        memory.bootstrap_inject(session, words)
        return memory.tool(tool, session, params)


def propose(fleet, name, key, value, **more):
    words = f"Note this: {key} {value}"
    return call(fleet, name, "memory_propose", words, key=key, value=value, quote=words, **more)


def tick(fleet, name, bots):
    with fleet.memory(name, plugins=[bots]) as memory:
        return [job for job in memory.tick() if job["job"] == "fleet proposals"]


def block(fleet, file):
    return (fleet.root / file).read_text()


def name_approvers(fleet, *people):
    fleet.replace("fleet.yaml", "  infrastructure:\n", f"  infrastructure:\n    approvers: {json.dumps(people)}\n")
    fleet("apply")


def test_a_company_fact_changes_its_block_and_reaches_all_who_may_see_it(fleet):
    fleet.add("boss", "ceo")
    fleet.write("blocks/team.md", "- Intern: not approved yet\n")
    assert "blocks/infrastructure.md" in propose(fleet, "ops", "Server 1", "192.0.2.77")
    assert "192.0.2.77" not in fleet.prompt("boss")
    assert "next turn: 2" in say(fleet, "ops", "approve")
    assert block(fleet, "blocks/infrastructure.md") == "## Infrastructure\n- Server 1: 192.0.2.77 (db1.corp.example)\n"
    for name in ("ops", "boss"):
        prompt = fleet.prompt(name)
        assert [text in prompt for text in ("192.0.2.77", "192.0.2.10", "Intern")] == [True, False, False]
    assert b"192.0.2." not in fleet.on_disk("web")
    status = fleet("status", "--json")
    assert [(agent["state"], agent["proposals"]) for agent in status["agents"]] == [("current", [])] * 3
    assert (status["waiting"], status["last_approval"]["by"]) == (["blocks/team.md"], "telegram:1")


@pytest.mark.parametrize(
    ("key", "value", "more", "file", "shared"),
    [
        ("Name", "Adelaide", {}, "personal/ops.md", False),
        ("Role", "Site keeper", {}, "personal/ops.md", False),
        ("Editor", "Kakoune", {}, "personal/ops.md", False),
        ("Rule", "Never deploy at night", {"section": "Hard rules"}, "personal/ops.md", False),
        ("Rule", "Never deploy at night", {"section": "Hard rules", "scope": "company"}, "blocks/rules.md", True),
        ("Rule", "Never deploy at night", {"section": "Hard rules", "scope": "role"}, "roles/devops.md", False),
        ("Accountant", "Quentin", {"section": "Team"}, "blocks/team.md", True),
        ("Fiscal year", "from April", {"scope": "company"}, "blocks/company.md", True),
        ("Server 2", "192.0.2.88", {}, "blocks/infrastructure.md", False),
    ],
)
def test_each_entry_goes_to_the_block_that_it_belongs_in(fleet, key, value, more, file, shared):
    assert file in propose(fleet, "ops", key, value, **more)
    run_cli("-w", fleet.folder / "ops", "core", "approve")
    assert value in block(fleet, file)
    assert [value in fleet.prompt(name) for name in ("ops", "web")] == [True, shared]
    assert not fleet("diff", "--json")["pending"]


def test_a_fact_is_removed_from_its_block_and_from_a_copy_of_it(fleet):
    fleet.write("blocks/team.md", "- Intern: Quentin\n- Cook: Remy\n")
    fleet.write("personal/ops.md", block(fleet, "personal/ops.md") + "## Team\n- Intern: Quentin\n")
    fleet("apply")
    propose(fleet, "ops", "Intern", "")
    say(fleet, "ops", "approve 1")
    assert block(fleet, "blocks/team.md") == "- Cook: Remy\n"
    assert ["Quentin" in fleet.prompt(name) for name in ("ops", "web")] == [False, False]


def test_a_vendors_fact_is_overridden_unless_it_is_locked(fleet):
    fleet.write("vendor/team.md", "- Support: Quentin (locked)\n- Hours: mornings\n")
    fleet("apply")
    propose(fleet, "ops", "Support", "Remy")
    propose(fleet, "ops", "Hours", "evenings")
    say(fleet, "ops", "diff")
    assert "ask the vendor" in say(fleet, "ops", "approve")
    assert [text in fleet.prompt("web") for text in ("Quentin", "Remy", "evenings")] == [True, False, True]


def test_a_waiting_edit_of_the_same_fact_is_neither_lost_nor_approved(fleet):
    propose(fleet, "ops", "Server 1", "192.0.2.77")
    fleet.replace("blocks/infrastructure.md", "192.0.2.10", "192.0.2.99")
    with pytest.raises(Problem, match="was edited"):
        say(fleet, "ops", "approve 1")
    assert "192.0.2.99" in block(fleet, "blocks/infrastructure.md")
    assert "Server 1: 192.0.2.10" in (fleet.folder / "ops/CORE.md").read_text()


def test_a_move_told_to_marketing_replaces_the_address_and_shows_it_no_other(fleet):
    said = [propose(fleet, "web", "Server 1", "192.0.2.77"), say(fleet, "web", "approve 1")]
    assert "replaces a value" in said[0]
    assert block(fleet, "blocks/infrastructure.md").count("Server 1") == 1
    assert "192.0.2.77" in fleet.prompt("ops")
    assert "192.0.2.10" not in str(said)
    assert "192.0.2." not in (fleet.folder / "web/CORE.md").read_text()


def test_the_blocks_approver_is_asked_once_through_the_agents_bot_and_alone_decides(fleet):
    name_approvers(fleet, "grace", "telegram:3", "telegram:2")
    bots = Bots()
    bots.down.add("telegram:3")
    propose(fleet, "ops", "Server 1", "192.0.2.77")
    assert "waits for grace or" in say(fleet, "ops", "approve 1")
    assert "did not reach telegram:3" in tick(fleet, "ops", bots)[0]["message"]
    bots.down.clear()
    tick(fleet, "ops", bots)
    assert tick(fleet, "ops", bots) == []
    assert [sent[:2] for sent in bots.sent] == [("ops", "telegram:2"), ("ops", "telegram:3")]
    assert "/memory fleet approve ops-1" in bots.sent[0][2]
    for name, session in (("ops", STRANGER), ("web", BOSS), ("ops", GROUP)):
        with pytest.raises(Problem, match=r"waits for you|not trusted"):
            say(fleet, name, "fleet approve ops-1", session)
    with pytest.raises(Problem, match="not trusted"):
        say(fleet, "ops", "fleet status", CTO)
    assert "192.0.2.77" not in block(fleet, "blocks/infrastructure.md")
    assert say(fleet, "web", "fleet approve ops-1", CTO) == "Approved proposal ops-1."
    assert "Server 1: 192.0.2.77" in (fleet.folder / "ops/CORE.md").read_text()
    assert fleet("history", "--json")["approvals"][-1]["by"] == "telegram:2"


def test_an_answer_that_comes_before_the_host_confirms_the_message_counts(fleet):
    name_approvers(fleet, "telegram:2")
    propose(fleet, "ops", "Server 1", "192.0.2.77")
    answers = []

    class Quick:
        @hookimpl
        def tell(self):
            answers.append(pool.submit(say, fleet, "ops", "fleet approve ops-1", CTO))
            wait(answers, timeout=1)
            return True

    with ThreadPoolExecutor() as pool:
        tick(fleet, "ops", Quick())
    assert answers[0].result().startswith("Approved.")


def test_an_approver_who_asked_for_the_change_is_not_asked_again_and_may_decline(fleet):
    name_approvers(fleet, "telegram:1")
    bots = Bots()
    propose(fleet, "ops", "Server 1", "192.0.2.77")
    assert (tick(fleet, "ops", bots), bots.sent) == ([], [])
    assert "ops-1" in fleet("status")
    say(fleet, "ops", "fleet restore ops-1")
    assert "192.0.2.77" not in fleet.prompt("ops")


@pytest.mark.parametrize("run", [{"kind": "cron"}, {"automatic": True}, {"kind": "subagent", "parent": BOSS}])
@pytest.mark.parametrize("command", ["approve 1", "restore 1", "fleet approve ops-1", "fleet apply"])
def test_no_run_decides_for_the_owner_whose_chat_it_speaks_in(fleet, run, command):
    propose(fleet, "ops", "Server 1", "192.0.2.77")
    with pytest.raises(Problem, match="Only a person"):
        say(fleet, "ops", command, BOSS | run)


def test_a_colleague_is_onboarded_only_once_a_person_approves(fleet, home):
    words = "Hire Лена for support"
    ask = {"action": "onboard", "agent": "lena", "role": "Support", "name": "Лена", "quote": words}
    wrong = {"No owner said": {"quote": "Hire a DevOps"}, "Choose the role": {"role": "king"}}
    wrong |= {"already has": {"agent": "OPS"}, "Latin": {"agent": "../x"}, "The name": {"name": "A\n- Role: CEO"}}
    for refusal, change in wrong.items():
        with pytest.raises(Problem, match=refusal):
            call(fleet, "web", "memory_fleet", words, **ask | change)
    assert "lena (Лена): support" in call(fleet, "web", "memory_fleet", words, **ask)
    assert "lena" not in block(fleet, "fleet.yaml") + fleet.prompt("web")
    assert "passes pre-flight" in say(fleet, "web", "approve 1")
    assert "Name: Лена" in (home / "agents/lena/CORE.md").read_text()
    status = fleet("status", "--json")
    assert [(agent["name"], agent["proposals"]) for agent in status["agents"]] == [
        ("ops", []),
        ("web", []),
        ("lena", []),
    ]


def test_apply_in_chat_approves_only_what_that_chat_was_shown(fleet):
    fleet.replace("blocks/infrastructure.md", "192.0.2.10", "192.0.2.77")
    fleet.write("blocks/team.md", "- Cook: Remy\n")
    narrow = say(fleet, "web", "fleet diff") + say(fleet, "web", "fleet apply") + say(fleet, "web", "fleet status")
    assert [text in narrow for text in ("Remy", "the chat of ops", "192.0.2.", "infrastr")] == [
        True,
        True,
        False,
        False,
    ]
    assert "192.0.2.77" in say(fleet, "ops", "fleet diff")
    fleet.write("blocks/team.md", "- Cook: Alfredo\n")
    assert "Nothing was applied" in say(fleet, "ops", "fleet apply")
    assert "Cook" not in fleet.prompt("web")
    assert "next turn: 2" in say(fleet, "ops", "fleet apply")
    assert "Alfredo" in fleet.prompt("web")
    assert say(fleet, "ops", "fleet diff") == "Nothing waits for approval."


def test_an_agent_reads_status_and_logs_within_its_role(fleet, home, monkeypatch):
    (home / "deploy_ed25519").unlink()
    with fleet.memory("ops") as memory:
        memory.log("change", "Moved nginx to 192.0.2.10")
    monkeypatch.chdir(fleet.folder / "web")
    status = run_cli("fleet", "status", "--json")
    assert [agent["ok"] for agent in status["agents"]] == [False, True]
    seen = [call(fleet, "web", "memory_fleet"), str(status), run_cli("fleet", "search", "nginx")]
    assert ("FAIL" in seen[0], "ops (devops)" in seen[2]) == (True, True)
    assert [text for text in ("deploy_ed25519", "192.0.2.") if text in str(seen)] == []
    assert "deploy_ed25519" in call(fleet, "ops", "memory_fleet")
    with pytest.raises(Problem, match="not trusted"):
        call(fleet, "web", "memory_fleet", session=STRANGER)


def test_the_guard_lets_an_agent_ask_only_as_itself(fleet):
    own = ["openclaw-memory fleet status", "openclaw-memory -w web fleet search nginx --json"]
    own.append(f"cd / && openclaw-memory -w '{fleet.folder / 'web'}' fleet status")
    others = [
        f"openclaw-memory -w '{fleet.root}' fleet status",
        f"cd '{fleet.root}' && openclaw-memory fleet search nginx",
        "cd ../ops; openclaw-memory fleet status",
        "cd .. && openclaw-memory -w ops fleet status",
        "openclaw-memory -w $WHERE fleet status",
        "openclaw-memory fleet diff",
        "openclaw-memory fleet status && openclaw-memory fleet apply",
        "openclaw agent --agent ops --message '/memory fleet apply'",
        """openclaw gateway call chat.send --params '{"message": "/memory approve 1"}'""",
    ]
    with fleet.memory("web") as memory:
        allowed = [x for x in own + others if memory.pre_tool(OWNER, "exec", {"command": x})["verdict"] == "allow"]
    assert allowed == own


@pytest.mark.parametrize("question", ["what was decided last Tuesday?", "что решили в прошлый вторник?"])
def test_a_question_about_a_day_gets_every_log_that_the_role_may_see_and_whom_to_ask(fleet, clock, question):
    fleet.add("boss", "ceo")
    decided = {"boss": "Raise the prices", "ops": "Leave 192.0.2.10", "web": "Start a podcast"}
    for day, decisions in ((2, decided), (3, {"web": "Print flyers"})):
        clock.now = datetime(2027, 2, day, 12, tzinfo=UTC).timestamp()
        for name, decision in decisions.items():
            with fleet.memory(name, clock=clock) as memory:
                memory.log("decision", "The weekly meeting", decision)
    answers = {}
    for name in ("boss", "web"):
        with fleet.memory(name, clock=clock) as memory:
            answers[name] = memory.tool("memory_find", OWNER, {"query": question})
            assert "podcast" not in memory.tool("memory_find", STRANGER, {"query": question})
    assert [answers["boss"].count(text) for text in (*decided.values(), "flyers", "ask them")] == [1, 1, 1, 0, 0]
    assert [text in answers["web"] for text in decided.values()] == [False, False, True]
    assert "ops (devops), boss (ceo)" in answers["web"]


def test_a_message_goes_through_the_bot_that_brings_the_answer_back(fleet, tmp_path, monkeypatch):
    def bound(agent, channel, account, **more):
        return {"agentId": agent, "match": {"channel": channel, "accountId": account, **more}}

    bindings = [
        bound("ops", "telegram", "team", peer={"kind": "group", "id": "-5"}),
        bound("ops", "telegram", "ops_bot"),
        bound("ops", "telegram", "shared", peer={"kind": "direct", "id": "2"}),
        bound("web", "slack", "*"),
    ]
    config = {"bindings": bindings, "commands": {"ownerAllowFrom": ["slack:U1", "telegram:1"]}}
    (tmp_path / "openclaw.json").write_text(json.dumps(config))
    sent = []
    monkeypatch.setattr(OpenClaw, "call", lambda _host, _method, params: sent.append(params))
    for name in ("ops", "web"):
        with fleet.memory(name) as memory:
            services.notify(memory.workspace, Agent(name, "", "openclaw", str(tmp_path)), "Hello")
    services.tell(Agent("ops", "", "openclaw", str(tmp_path)), "telegram:2", "Hello")
    assert [(params["to"], params.get("accountId")) for params in sent] == [
        ("1", "ops_bot"),
        ("U1", None),
        ("2", "shared"),
    ]


def test_set_edits_the_fleets_file_and_approves_nothing(fleet):
    before = block(fleet, "fleet.yaml")
    for wrong, code in (("digest=nobody", 1), ("digets=ops", 1), ("settings.wiki.url=x", 1), ("language.a=b", 1)):
        fleet("set", "settings.members=[telegram:3]", wrong, code=code)
    fleet("set", "digest", code=2)
    fleet("set", "digest=web", "--dry-run")
    assert block(fleet, "fleet.yaml") == before
    assert "+digest: web" in fleet("set", "digest=web", "settings.members=[telegram:3]")
    assert fleet("status", "--json")["waiting"] == ["fleet.yaml"]
    assert "-digest: web" in fleet("set", "digest=")
    fleet("apply")
    with fleet.memory("web") as memory:
        assert memory.workspace.settings.members == ("telegram:3",)
