"""What passes between agents, and what must not: lessons, logs and wiki pages."""

from datetime import UTC, datetime

import pytest

from openclaw_memory.errors import Problem
from openclaw_memory.hookspecs import hookimpl
from tests.support.doors import run_cli
from tests.support.samples import GROUP, OWNER, STRANGER
from tests.support.wikijs import WikiJS

TRAP = "The export silently drops rows whose title has an emoji"


def waiting(fleet):
    return {item["text"].rstrip("."): item for item in fleet("inbox", "--json")["items"]}


def test_a_lesson_reaches_the_others_only_after_acceptance(fleet):
    fleet.teach("ops", TRAP)
    assert TRAP not in fleet.prompt("web")
    fleet("accept", waiting(fleet)[TRAP]["id"])
    assert [fleet.prompt(name).count(TRAP) for name in ("ops", "web")] == [1, 1]
    assert TRAP not in fleet.prompt("web", GROUP)
    assert waiting(fleet) == {}
    assert not fleet("diff", "--json")["pending"]
    fleet.add("hr", "hr")
    assert TRAP in fleet.prompt("hr")


def test_accepting_in_the_agents_own_inbox_shares_and_forgetting_withdraws(fleet):
    fleet.teach("ops", TRAP)
    item = waiting(fleet)[TRAP]["origins"][0]["item"]["id"]
    fleet.write("lessons/all.md", "- Not approved yet.\n")
    run_cli("-w", fleet.folder / "ops", "inbox", "accept", item)
    assert [each in fleet.prompt("web") for each in (TRAP, "Not approved")] == [True, False]
    run_cli("-w", fleet.folder / "ops", "lessons", "forget", item)
    assert TRAP not in fleet.prompt("web")
    assert (fleet.root / "lessons" / "all.md").read_text() == "- Not approved yet.\n"


def test_with_approvers_an_agents_own_acceptance_is_only_a_proposal(fleet):
    fleet.replace("fleet.yaml", "# approvers: [grace]", "approvers: [grace]")
    fleet("apply", "--by", "grace")
    fleet.teach("ops", TRAP)
    assert "needs grace" in fleet("accept", waiting(fleet)[TRAP]["id"], "--by", "eve", code=1)
    run_cli("-w", fleet.folder / "ops", "inbox", "accept", waiting(fleet)[TRAP]["origins"][0]["item"]["id"])
    assert TRAP not in fleet.prompt("web")
    assert f"+ lesson: {TRAP}" in fleet("diff")
    fleet("apply", "--by", "grace")
    assert TRAP in fleet.prompt("web")


def test_one_role_can_get_a_lesson_and_a_rejected_one_reaches_nobody(fleet):
    fleet.add("hr", "hr")
    fleet.teach("ops", TRAP, "Invoices bounce when the subject is in capitals")
    items = waiting(fleet)
    fleet("accept", items.pop(TRAP)["id"], "--role", "marketing")
    fleet("reject", *[item["id"] for item in items.values()])
    run_cli("-w", fleet.folder / "ops", "tick")
    assert [TRAP in fleet.prompt(name) for name in ("web", "hr")] == [True, False]
    assert "Invoices" not in fleet.prompt("web")
    assert "No item `abc` is waiting" in fleet("accept", "abc", code=1)


@pytest.mark.parametrize(
    "lesson",
    [
        "Long commands on 192.0.2.10 get killed",
        "The old box 198.51.100.3 is slow",
        "Back up DB1.corp.example first",
        "Back up root@db1.corp.example:/srv first",
        "Back up db1 first",
        "Log in over SSH as quartermaster",
        "The key is /home/x/deploy_ed25519",
    ],
)
def test_a_lesson_that_names_a_server_or_access_reaches_only_entitled_roles(fleet, lesson):
    fleet.write(
        "lessons/all.md", f"* {lesson}\n* Use 127.0.0.1 and nginx 1.25 for e2e tests, e.g. in ~/wiki-token.md\n"
    )
    fleet("apply")
    assert lesson in fleet.prompt("ops")
    assert lesson.encode() not in fleet.on_disk("web")
    assert "e2e tests" in fleet.prompt("web")


def test_sundays_digest_merges_the_inboxes_and_the_owner_accepts_from_chat(fleet, clock):
    sent = []

    class Chat:
        @hookimpl
        def notify(self, workspace, text):
            sent.append((workspace.root.name, text))
            return True

    clock.now = datetime(2027, 2, 4, tzinfo=UTC).timestamp()
    reworded = "The export silently drops any rows whose titles have an emoji"
    fleet.teach("ops", TRAP, "Staging listens on port 8081 only", clock=clock)
    fleet.teach("web", reworded, "Staging listens on port 9090 only", clock=clock)
    for day in (5, 6, 7, 7, 8):  # the 7th is a Sunday
        clock.now = datetime(2027, 2, day, 12, tzinfo=UTC).timestamp()
        for name in ("web", "ops"):
            with fleet.memory(name, plugins=[Chat()], clock=clock) as memory:
                memory.tick()
        digests = [(name, text) for name, text in sent if "emoji" in text]
        assert [name for name, _ in digests] == ["ops"] * (day >= 7)
    assert "Learned by 2 agents: ops, web" in digests[0][1]
    assert [item["agents"] for item in waiting(fleet).values()] == [["ops", "web"], ["ops"], ["web"]]
    command = f"fleet accept {waiting(fleet)['Staging listens on port 8081 only']['id']} for marketing"
    for name, session, refusal in (("ops", STRANGER, "not trusted"), ("web", OWNER, "gets its digest")):
        with fleet.memory(name) as memory, pytest.raises(Problem, match=refusal):
            memory.command("memory", session, command)
    with fleet.memory("ops") as memory:
        assert "for 1 of 2 agents" in memory.command("memory", OWNER, command)
    assert "8081" in fleet.prompt("web")


def test_the_owner_searches_all_logs_and_a_librarian_what_its_role_may_see(fleet):
    fleet.add("lib", "librarian")
    events = {"ops": ["Renewed the nginx certificate", "Moved nginx to 192.0.2.10"], "web": ["Asked about nginx"]}
    for name in events:
        with fleet.memory(name) as memory:
            for event in events[name]:
                memory.log("change", event)
    hits = fleet("search", "who renewed the nginx certificates", "--json")["hits"]
    assert (len(hits), hits[0]["agent"], len(hits[0]["date"])) == (3, "ops", 10)
    assert "Renewed" in hits[0]["text"]
    ask = {"query": "nginx", "source": "fleet"}
    with fleet.memory("lib") as memory:
        answer = memory.tool("memory_find", OWNER, ask)
        assert [each in answer for each in ("ops:", "Renewed", "Asked", "Moved")] == [True, True, True, False]
        assert "Renewed" not in memory.tool("memory_find", GROUP, ask)
    assert 'source: "fleet"' in fleet.prompt("lib")
    with fleet.memory("web") as memory:
        answer = memory.tool("memory_find", OWNER, ask)
        assert [each in answer for each in ("Asked", "Renewed", "Moved", "ops (devops)")] == [True, False, False, True]


def test_an_agent_searches_only_its_own_roles_logs_unless_it_gets_every_block(fleet):
    for name, role in (("people", "hr"), ("ads", "marketing"), ("boss", "ceo")):
        fleet.add(name, role)
    for name, event in (("people", "Agreed on severance pay"), ("ads", "Agreed on a podcast")):
        with fleet.memory(name) as memory:
            memory.log("decision", event)

    def answers(name):
        with fleet.memory(name) as memory:
            yield memory.tool("memory_find", OWNER, {"query": "agreed", "source": "fleet"})
            yield memory.tool("memory_find", OWNER, {"query": "what was agreed today?"})
        yield run_cli("-w", fleet.folder / name, "fleet", "search", "agreed")

    for answer in answers("web"):
        assert "podcast" in answer
        assert "severance" not in answer
        assert "people (hr)" in answer
    assert all("severance" in answer and "podcast" in answer for answer in answers("boss"))
    fleet.write("blocks/pay.md", "## Pay\n- Payday: the fifth\n")
    fleet("set", "blocks.pay.roles=[finance]")
    fleet("apply")
    assert not any("severance" in answer for answer in answers("boss"))


@pytest.mark.parametrize(
    ("infrastructure", "access", "searching_all"),
    [("[devops, ceo]", "[]", ["boss"]), ("[]", "[]", []), ("[all]", "[all]", [])],
)
def test_a_block_for_nobody_or_for_all_decides_nothing_about_logs(empty, infrastructure, access, searching_all):
    """An adoption leaves such blocks when the agents have no servers or no keys."""
    empty("init")
    empty("set", f"blocks.infrastructure.roles={infrastructure}", f"blocks.access.roles={access}")
    for name, role in (("people", "hr"), ("web", "marketing"), ("boss", "ceo")):
        empty.add(name, role)
    with empty.memory("people") as memory:
        memory.log("decision", "Agreed on severance pay")
    answers = {name: run_cli("-w", empty.folder / name, "fleet", "search", "agreed") for name in ("web", "boss")}
    assert [name for name, answer in answers.items() if "severance" in answer] == searching_all


def test_pages_lessons_and_standards_reach_the_wiki_without_private_facts(fleet, home):
    with WikiJS() as wiki:
        (home / "wiki-token.md").write_text(f"{wiki.key}\n")
        wiki.add("servers/one", "The zebrafish box is 192.0.2.10.")
        wiki.add("marketing/plan", "The zebrafish campaign starts in May.")
        settings = f"settings:\n  wiki: {{url: '{wiki.url}', token_file: ~/wiki-token.md}}\n"
        fleet.replace("fleet.yaml", "# settings:\n", settings)
        fleet.write("lessons/all.md", f"- {TRAP}\n- Never reboot 192.0.2.10\n")
        fleet("init", "--examples")
        fleet("apply")
        fleet.add("boss", "ceo")
        page = wiki.find("agents/boss")["content"]
        assert [each in page for each in ("Role: CEO", "192.0.2.10", "wiki-token")] == [True, False, False]
        for name in ("ops", "web"):
            run_cli("-w", fleet.folder / name, "tick")
        lessons = wiki.find("lessons/shared")["content"]
        assert [each in lessons for each in (TRAP, "reboot")] == [True, False]
        assert [b"zebrafish box" in fleet.on_disk(name) for name in ("ops", "web")] == [True, False]
        assert b"zebrafish campaign" in fleet.on_disk("web")
        assert "192.0.2.10" not in run_cli("-w", fleet.folder / "web", "wiki", "search", "zebrafish box")
        assert "192.0.2.10" not in run_cli("-w", fleet.folder / "web", "wiki", "get", "servers/one", code=1)
        fleet("publish", "--dry-run")
        assert wiki.find("standards/episodic-log") is None
        fleet("publish")
        assert "When to write one" in wiki.find("standards/episodic-log")["content"]
