"""Members: what they hear, which files are theirs, and what becomes of what they teach."""

import json

import pytest

from openclaw_memory import Memory
from openclaw_memory.errors import Problem, StateUnavailable
from openclaw_memory.features.learn import review
from openclaw_memory.hookspecs.hosts import Setup
from openclaw_memory.hosts.openclaw import setup as openclaw_setup
from openclaw_memory.system.registry import Agent
from tests.support.learning import FakeModel, Loop, add, assistant, ran, user
from tests.support.samples import OWNER, PRIVATE_FACTS, STRANGER

ANNA = {"id": "dm-1", "kind": "direct", "sender": "telegram:1"}
COO = {"id": "dm-3", "kind": "direct", "sender": "telegram:3"}
COO_ON_SLACK = {"id": "slack-3", "kind": "direct", "sender": "slack:u3", "linked": ["telegram:3"]}
CLERK = {"id": "dm-4", "kind": "direct", "sender": "telegram:4"}
TEAM = {"id": "group-8", "kind": "group", "chat": "telegram:-8"}
COO_IN_TEAM = {**TEAM, "sender": "telegram:3"}
RULE = "Invoices go out on the fifth"
PLACES = {
    "shared/standards/refunds.md": "Pangolin",
    "wiki/en/open/hours.md": "Narwhal",
    "wiki/en/staff/leave.md": "Quokka",
    "wiki/en/infra/racks.md": "Axolotl",
    "diary.md": "Albatross",
}
FOR_MEMBERS = {"Pangolin", "Narwhal", "Quokka"}


def configure(root, members=("telegram:3", "telegram:4")):
    settings = {"owners": ["telegram:1"], "members": members, "trusted_groups": ["telegram:-8"]}
    settings["wiki"] = {"public": ["open"], "members": ["staff", "open/hours"]}
    (root / "openclaw-memory.yaml").write_text(json.dumps(settings))


@pytest.fixture
def loop(root, clock):
    configure(root)
    for name, animal in PLACES.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(f"# {animal}\n\nThe {animal} ledger is kept in drawer {len(animal)}.\n")
    model = FakeModel()
    with Memory(root, plugins=[model], clock=clock) as memory:
        yield Loop(memory, model)


@pytest.fixture
def memory(loop):
    return loop.memory


@pytest.fixture
def say(memory, clock):
    def say(session, prompt, reply="Noted."):
        clock.now += 60
        turn = memory.bootstrap_inject(session, prompt)["turn"]
        memory.turn_end(session, reply)
        return turn

    return say


def allowed(memory, session, tool, **params):
    return memory.pre_tool(session, tool, params)["verdict"] == "allow"


def write(memory, session, name, text="Figures."):
    params = {"path": name, "content": text}
    assert allowed(memory, session, "write", **params)
    path = memory.workspace.root / name
    path.parent.mkdir(exist_ok=True)
    path.write_text(text)
    memory.post_tool(session, "write", params, "ok")


def finds(memory, session, word):
    return any(word in hit["text"] for hit in memory.search(word, session)["hits"])


@pytest.mark.parametrize(
    ("session", "expected"),
    [
        (COO, FOR_MEMBERS),
        (COO_ON_SLACK, FOR_MEMBERS),
        ({"id": "child", "kind": "subagent", "parent": COO}, FOR_MEMBERS),
        ({"id": "child", "kind": "subagent", "parent": COO["id"]}, FOR_MEMBERS),
        ({**COO, "kind": "cron"}, FOR_MEMBERS),
        ({**COO, "id": "group-5", "kind": "group", "chat": "telegram:-5"}, {"Narwhal"}),
        ({**COO, "kind": "webhook"}, {"Narwhal"}),
        (STRANGER, {"Narwhal"}),
    ],
)
def test_every_door_gives_a_member_the_standards_and_their_part_of_the_wiki(memory, session, expected):
    memory.bootstrap_inject(COO, "hello")
    for name, animal in PLACES.items():
        fact = f"{animal} ledger is"
        is_open = animal in expected
        prompt = memory.bootstrap_inject(session, f"Where is the {animal} ledger kept?")
        assert (fact in prompt["turn"]) == is_open
        assert not any(private in str(prompt) for private in PRIVATE_FACTS)
        assert (fact in memory.tool("memory_find", session, {"query": animal})) == is_open
        assert (fact in memory.command("wiki_search", session, animal)) == (is_open and name.startswith("wiki"))
        assert allowed(memory, session, "read", path=name) == is_open
        if is_open:
            assert fact in memory.tool("memory_read", session, {"path": name})
        else:
            with pytest.raises(Problem, match="may read"):
                memory.tool("memory_read", session, {"path": name})


def test_no_link_or_key_in_the_standards_opens_to_a_member(root, cli, memory):
    (root / "shared/standards/diary.md").symlink_to(root / "diary.md")
    (root / "shared/standards/vault").mkdir()
    (root / "shared/standards/vault/doors.md").write_text("The Wombat door opens by knocking.")
    core = root / "CORE.md"
    core.write_text(core.read_text().replace("## Access\n", "## Access\n- Doors: `shared/standards/vault/`\n"))
    cli("core", "approve")
    assert not finds(memory, COO, "Albatross") and not finds(memory, COO, "Wombat")
    for name in ("diary.md", "vault/doors.md"):
        assert not allowed(memory, COO, "read", path=f"shared/standards/{name}")
    assert allowed(memory, COO, "read", path="shared/standards/refunds.md")


def test_their_talk_is_known_to_them_after_new_and_otherwise_only_to_the_operator(memory, say):
    say(COO, "Prepare the Wombat budget for the spring fair.", "The Wombat budget is drafted; catering is left.")
    memory.session_end(COO, "new")
    assert "catering is left" in say(COO, "continue")
    into_their_chat = {"id": "job", "kind": "cron", "chat": "telegram:3"}
    for session in (COO, COO_ON_SLACK, OWNER, into_their_chat, {**COO, "kind": "cron"}):
        assert finds(memory, session, "Wombat")
    hit = next(hit for hit in memory.search("Prepare Wombat")["hits"] if "Prepare" in hit["text"])
    assert hit["speaker"] == "user telegram:3, member"
    place = {"path": hit["path"], "line": hit["line"]}
    assert "catering" in memory.tool("memory_read", COO, place)
    for session in (ANNA, CLERK, {**CLERK, "id": COO["id"]}, COO_IN_TEAM, STRANGER, {"id": "job2", "kind": "cron"}):
        assert not finds(memory, session, "Wombat")
        assert not allowed(memory, session, "read", path=hit["path"])
        with pytest.raises(Problem, match="may read"):
            memory.tool("memory_read", session, place)
        assert "spring fair" not in say(session, "What about the budget for the fair?")


def test_a_member_in_an_owners_session_hears_nothing_of_the_owners(memory, say):
    say(ANNA, "Prepare the Wombat budget for the spring fair.")
    memory.session_end(ANNA, "new")
    shared = {**COO, "id": ANNA["id"]}
    assert "Wombat" not in say(shared, "continue") and not finds(memory, shared, "Wombat")


def test_a_member_can_go_off_the_record_and_be_forgotten(loop, memory, say, cli):
    memory.command("memory", COO, "off")
    say(COO, "The Wombat raise is confidential.")
    memory.command("memory", COO, "on")
    assert not loop.holders("Wombat")
    say(COO, "Remember: Numbat invoices go out on the fifth")
    write(memory, COO, "Numbat.md")
    (loop.root / "Numbat.md").unlink()
    memory.turn_end(COO)
    memory.command("learn", COO)
    assert review.inbox(loop.workspace)
    cli("forget", "Numbat", "--yes")
    assert not loop.holders("Numbat")


def test_a_member_appends_to_the_log_under_their_name_and_cannot_read_it(memory):
    memory.tool("memory_log", COO, {"trigger": "decision", "event": "Chose the Wombat supplier"})
    assert "Ada (telegram:3)" in memory.bootstrap_inject(ANNA, "Who chose the Wombat supplier?")["turn"]
    assert not finds(memory, COO, "Wombat")
    assert not allowed(memory, COO, "exec", command="cat memory/sessions/*.md")


def test_what_is_an_owners_stays_refused(memory):
    for args in ("", "inbox", "inbox accept L1", "diff", "approve", "allow 192.0.2.99"):
        with pytest.raises(Problem, match="not trusted"):
            memory.command("memory", COO, args)
    moved = "Server 1 moved to 192.0.2.99"
    for session in (COO, COO_IN_TEAM):
        memory.bootstrap_inject(session, moved)
        with pytest.raises(Problem, match=r"not trusted|No owner said that"):
            memory.tool("memory_propose", session, {"key": "Server 1", "value": "192.0.2.99", "quote": moved})
    assert "192.0.2.99" not in memory.command("memory", ANNA, "diff")
    assert not allowed(memory, COO, "cron", action="add")


@pytest.mark.parametrize("name", ["reports/q1.md", "q1.md", "reports/q1.csv"])
def test_a_file_made_for_a_member_is_theirs_and_no_other_members(memory, name):
    write(memory, COO, name)
    write(memory, COO, name, "Better figures.")
    for session in (COO, COO_ON_SLACK, {"id": "child", "kind": "subagent", "parent": COO}, ANNA):
        assert allowed(memory, session, "read", path=name)
        assert allowed(memory, session, "message", action="send", media=name)
    for session in (CLERK, STRANGER):
        for command in (f"cat {name}", f"rm {name}", f"echo x > {name}", f"cp {name} /tmp/x", f"cat {name[:-3]}*"):
            assert not allowed(memory, session, "exec", command=command), command
    assert allowed(memory, COO, "edit", path=name, oldText="Better", newText="Best")
    assert allowed(memory, COO, "exec", command=f"mv {name} final.md")


def test_a_members_note_closes_once_someone_else_writes_in_it(root, memory):
    write(memory, COO, "plan.md")
    write(memory, ANNA, "plan.md", "Salaries.")
    assert not allowed(memory, COO, "read", path="plan.md")


def test_a_write_that_never_happened_claims_nothing(root, memory):
    call = {"command": "echo x >> plan.md"}
    assert allowed(memory, COO, "exec", **call)
    (root / "plan.md").write_text("Salaries.")
    assert not allowed(memory, COO, "exec", **call)
    memory.post_tool(COO, "exec", call, "blocked")
    assert not allowed(memory, COO, "read", path="plan.md")


@pytest.mark.parametrize(
    "name", [*PLACES, "shared/standards/new.md", "wiki/en/staff/new.md", "memory/new.md", "MEMORY.md", "SOUL.md"]
)
def test_a_member_changes_no_file_of_the_memory(memory, name):
    for command in (f"echo x > {name}", f"echo x >> {name}", f"sed -i s/a/b/ {name}"):
        assert not allowed(memory, COO, "exec", command=command)


@pytest.mark.parametrize("session", [COO, STRANGER])
def test_nobody_teaches_past_the_inbox_by_creating_a_file_that_the_host_loads(memory, session):
    notes = ["USER.md", "TOOLS.md", "IDENTITY.md", "BOOTSTRAP.md", "CLAUDE.md"]
    for name in (*notes, ".agents/skills/pay/SKILL.md", ".claude/settings.json", "hooks/pay/handler.js"):
        assert not allowed(memory, session, "write", path=name, content=RULE), name
        assert allowed(memory, ANNA, "write", path=name, content=RULE), name
    assert not allowed(memory, session, "exec", command="date >> MEMORY.md")


def test_a_former_members_talk_stays_closed_to_the_only_owners_file_tools(memory, root, say):
    search = {"command": "grep -r raise .openclaw-memory/conversations-v1"}
    configure(root, members=())
    say(ANNA, "Nobody gets a raise.")
    assert allowed(memory, ANNA, "exec", **search)
    configure(root)
    say(COO, "I will ask for a raise.")
    configure(root, members=())
    assert not allowed(memory, ANNA, "exec", **search)
    assert allowed(memory, OWNER, "exec", **search)


def test_files_close_while_their_owners_cannot_be_told(memory, monkeypatch):
    write(memory, COO, "q1.csv")

    def unavailable(*_):
        raise StateUnavailable("The disk is full.")

    monkeypatch.setattr("openclaw_memory.features.guard.made._state", unavailable)
    assert not allowed(memory, CLERK, "read", path="q1.csv")


def test_one_who_is_taken_off_the_list_is_a_stranger_at_once(root, loop, memory, say):
    child = {"id": "child", "kind": "subagent", "parent": COO["id"]}
    say(COO, f"Remember: {RULE} for Wombat")
    write(memory, COO, "q1.csv")
    say(child, "Look it up.")
    assert finds(memory, child, "Pangolin")
    configure(root, members=["telegram:4"])
    for session in (COO, child):
        assert not finds(memory, session, "Pangolin") and not finds(memory, session, "Wombat")
        assert not allowed(memory, session, "read", path="q1.csv")
    say(COO, "The Numbat fair is in May.")
    memory.session_end(COO, "new")
    loop.tick()
    assert not loop.holders("Numbat") and not loop.model.prompts


@pytest.mark.parametrize("session", [COO, COO_ON_SLACK, COO_IN_TEAM])
def test_a_members_rule_waits_under_their_name_until_an_owner_accepts_it(root, loop, memory, say, session):
    say(session, f"Remember: {RULE}")
    memory.session_end(session, "new")
    loop.tick()
    (item,) = review.inbox(loop.workspace)
    assert (item.text, item.reason, item.member) == (RULE, "member", session["sender"])
    assert f"{RULE} (said by {session['sender']}, a member;" in memory.command("memory", ANNA, "inbox")
    memory.command("memory", ANNA, "inbox accept all")
    assert RULE not in loop.system
    assert not memory.search("invoices setup", sources=["log", "findings", "lessons"])["hits"]
    memory.command("memory", ANNA, f"inbox accept {item.id}")
    assert RULE in loop.system
    assert RULE not in memory.bootstrap_inject(COO)["system"]


def test_in_a_group_each_speakers_words_count_as_their_own(loop, memory, say):
    say({**TEAM, "sender": "telegram:1"}, "Remember: Reports are in Russian")
    say(COO_IN_TEAM, f"Remember: {RULE}")
    say({**TEAM, "sender": "telegram:7"}, "Remember: Lunch is free")
    report = memory.command("learn", COO_IN_TEAM)
    assert loop.lessons() == ["Reports are in Russian"]
    assert f"said by telegram:3 (an owner must accept what a member says): {RULE}" in report
    assert report.endswith("Left out, as not in `owners` or `members`: telegram:7.")
    assert "Lunch" not in str(loop.model.prompts)


@pytest.mark.parametrize("op", ["revise", "retire"])
def test_a_member_cannot_undo_an_owners_lesson(loop, memory, say, op):
    loop.teach("Remember: Invoices go out on the first")
    loop.model.answer = [add(RULE) | {"op": op, "id": "L1"}]
    say(COO, RULE)
    reply = memory.command("learn", COO)
    assert reply == "Lessons that now wait in the inbox under your name, for an owner to accept: 1."
    assert loop.lessons() == ["Invoices go out on the first"]
    (item,) = review.inbox(loop.workspace)
    assert (item.reason, item.member) == ("lesson", "telegram:3")
    memory.command("memory", ANNA, f"inbox accept {item.id}")
    assert RULE in loop.system and "on the first" not in loop.system


def test_a_members_word_against_a_fact_proposes_nothing_and_shows_them_nothing(loop, memory, say):
    say(COO, "Remember: Server 1 is at 192.0.2.99")
    assert "192.0.2" not in memory.command("learn", COO)
    assert [(item.reason, item.member) for item in review.inbox(loop.workspace)] == [("conflict", "telegram:3")]
    assert "192.0.2.99" not in memory.command("memory", ANNA, "diff")


def test_work_in_a_members_chat_leaves_no_finding_or_fix_and_gets_none(loop, memory):
    error = "invoicer: relay refused: message too large"
    said = user("Send the invoices.", __openclaw={"senderId": "3", "transport": {"channel": "telegram"}})
    work = [*ran("invoicer send", error, 1), *ran("invoicer send --link-only", "sent")]
    loop.model.answer = [add("The relay refuses big attachments")]
    loop.end(said, *work, assistant("The relay refuses big attachments."), session=COO)
    loop.tick()
    assert loop.model.prompts and not review.inbox(loop.workspace)
    failing = ("exec", {"command": "invoicer send"}, error, True)
    assert memory.post_tool(OWNER, *failing) is None
    memory.post_tool(OWNER, "exec", {"command": "invoicer send --link-only"}, "sent", False)
    assert memory.post_tool({**OWNER, "id": "other"}, *failing)
    assert memory.post_tool(COO, *failing) is None


def test_agreeing_to_all_that_install_suggests_makes_no_member_an_owner(loop):
    setup = Setup(Agent("ada", str(loop.root), "openclaw"), confirm=lambda _question: True)
    admitted = {"channels": {"telegram": {"allowFrom": ["3", "5"]}}}
    openclaw_setup._propose_trust(loop.workspace, setup, admitted)
    assert loop.workspace.settings.owners == ("telegram:1", "telegram:5")
