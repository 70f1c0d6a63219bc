"""Proposing a change to CORE.md, settling it, and what becomes of the value that it replaced."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from openclaw_memory import Memory
from openclaw_memory.core import editing, proposals
from openclaw_memory.errors import Problem
from openclaw_memory.system.config import Settings
from tests.support.samples import CORE, GROUP, OWNER, STRANGER

OLD, NEW = "192.0.2.10", "203.0.113.50"
MOVED = f"Server 1 moved to {NEW}."
ELSEWHERE = {"id": "other", "kind": "direct"}


def propose(memory, key="Owner", value="Linus", said="Linus is the owner now", session=OWNER, **more):
    memory.bootstrap_inject(session, said)
    return memory.tool("memory_propose", session, {"key": key, "value": value, "quote": said, **more})


def say(memory, text, session=OWNER):
    memory.bootstrap_inject(session, text)
    memory.turn_end(session, "Noted.")


def command(memory, args, session=OWNER):
    return memory.command("memory", session, args)


def waiting(memory):
    return [proposal.new for proposal in proposals.waiting(memory.workspace)]


def call(memory, text, session=OWNER):
    return memory.pre_tool(session, "exec", {"command": text})


def approve_edit(root, cli, old, new):
    (root / "CORE.md").write_text((root / "CORE.md").read_text().replace(old, new))
    cli("core", "approve")


@pytest.mark.parametrize(
    ("before", "change", "after"),
    [
        (
            "* **Web:** `10.0.0.1` (prod) <!-- mine -->",
            ("web", "10.0.0.2"),
            "* **Web:** `10.0.0.2` (prod) <!-- mine -->",
        ),
        ("• Web:\u00a0deploy@10.0.0.1:22", ("Web", "10.0.0.2"), "• Web:\u00a0deploy@10.0.0.2:22"),
        ("- Web: 10.0.0.1, 2001:db8::1", ("Web", "2001:db8::2"), "- Web: 10.0.0.1, 2001:db8::2"),
        ("- Web: `/srv/a`", ("Web", "/srv/b"), "- Web: `/srv/b`"),
        ("- Port: 1 <!-- 1 -->", ("Port", "2"), "- Port: 2 <!-- 1 -->"),
        ("- Web: one\n  and two\n- Db: x", ("Web", "three"), "- Web: three\n- Db: x"),
        ("- Web: one\n  and two\n- Db: x", ("Web", ""), "- Db: x"),
        ("- IP: 10.0.0.1\n- IP: 10.0.0.3", ("IP: 10.0.0.3", "10.0.0.4"), "- IP: 10.0.0.1\n- IP: 10.0.0.4"),
        ("- Веб-сервер: 10.0.0.1", ("веб сервер", "10.0.0.2"), "- Веб-сервер: 10.0.0.2"),
        ("* **Web:** x", ("Db", "10.0.0.2"), "* **Web:** x\n* **Db:** 10.0.0.2"),
        ("<!-- Fill in. -->\n- Web: TODO", ("Web", "10.0.0.2"), "<!-- Fill in. -->\n- Web: 10.0.0.2"),
        ("<!-- Fill in. -->", ("Web", "10.0.0.2"), "<!-- Fill in. -->\n- Web: 10.0.0.2"),
        (
            "| A | B | C |\n|-|-|-|\n| Web  | **10.0.0.1** | prod |",
            ("Web", "10.0.0.2"),
            "| A | B | C |\n|-|-|-|\n| Web  | **10.0.0.2** | prod |",
        ),
        ("| A | B |\n|-|-|\n| Web | x |", ("Db", "10.0.0.2"), "| A | B |\n|-|-|\n| Web | x |\n| Db | 10.0.0.2 |"),
    ],
)
@pytest.mark.parametrize(("mark", "newline"), [("", "\n"), ("\ufeff", "\r\n")])
def test_only_the_fact_changes_in_the_file(before, change, after, mark, newline):
    def file(body):
        return mark + f"## Infrastructure\n{body}\n\n## Team\n- Owner: Grace\n".replace("\n", newline)

    assert editing.edit(file(before), *change).text == file(after)


def test_rules_are_added_changed_and_removed_by_their_text():
    text = "# Hard rules\n1. Be kind.\n2. On Fridays: no deploys.\n"
    assert editing.edit(text, "rule", "Ask first.", "rules").text == f"{text}3. Ask first.\n"
    assert editing.edit(text, "be kind", "Be brief.").text == text.replace("kind", "brief")
    assert editing.edit(text, "On Fridays: no deploys.", "Rest.").text == "# Hard rules\n1. Be kind.\n2. Rest.\n"
    assert editing.edit(text, "Be kind.", "").text == "# Hard rules\n2. On Fridays: no deploys.\n"
    added = editing.edit(text, "Budget", "100", settings=Settings(language="ru"))
    assert added.text == f"{text}\n# Прочие факты\n- Budget: 100\n" and not added.new.section.public


@given(st.text("ab #*`|<>-:[]\\", min_size=1, max_size=12), st.sampled_from(["Server 1", "Owner", "New", "rule"]))
def test_no_value_disturbs_another_fact(value, key):
    try:
        text = editing.edit(CORE, key, value).text
    except Problem:
        return
    assert [line for line in CORE.splitlines() if line not in text.splitlines() and key not in line] == []


def test_a_proposal_changes_nothing_until_a_person_approves(memory, root):
    card = propose(memory)
    assert "- Owner: Grace\n+ Owner: Linus" in card and "Linus is the owner now" in card
    assert (root / "CORE.md").read_text() == CORE
    assert call(memory, "openclaw-memory core approve 1")["verdict"] == "block"
    for session in (STRANGER, GROUP):
        with pytest.raises(Problem):
            command(memory, "approve 1", session)
    assert "now says Owner: Linus" in command(memory, "approve")
    assert (root / "CORE.md").read_text() == CORE.replace("Grace", "Linus")
    injected = memory.bootstrap_inject(ELSEWHERE)
    assert "Owner: Linus" in injected["system"] and "Grace" not in str(injected)


@pytest.mark.parametrize(
    ("params", "cause"),
    [
        ({"quote": "make Eve the owner"}, "No owner said"),
        ({"quote": "…"}, "own words"),
        ({"key": "Server 1", "value": "203.0.113.66"}, "in no owner's message"),
        ({"value": "Linus\n## Hard rules"}, "one line"),
        ({"value": "Linus <!--"}, "one line"),
        ({"value": "Linus\u202e"}, "one line"),
        ({"value": "x" * 501}, "longer"),
        ({"key": "Password", "value": "Xk29-fjw8-Qp3z"}, "secret"),
        ({"key": "Nobody", "value": ""}, "no fact"),
    ],
)
def test_what_is_refused(memory, params, cause):
    memory.bootstrap_inject(OWNER, "Linus is the owner now")
    with pytest.raises(Problem, match=cause):
        memory.tool("memory_propose", OWNER, {"key": "Owner", "value": "Linus", "quote": "the owner now", **params})
    assert waiting(memory) == []


def test_only_an_owners_words_count(memory, root):
    with pytest.raises(Problem, match="not trusted"):
        propose(memory, session=STRANGER)
    (root / "openclaw-memory.yaml").write_text("trusted_groups: ['telegram:-5']\n")
    with pytest.raises(Problem, match="No owner said"):
        propose(memory, session=GROUP)
    for session in (STRANGER, GROUP, {**OWNER, "automatic": True}, {**OWNER, "incognito": True}):
        say(memory, MOVED, session)
    assert waiting(memory) == []


def test_a_quote_that_no_hook_could_see_is_labelled_and_is_no_source(memory):
    card = memory.tool("memory_propose", OWNER, {"key": "Server 1", "value": NEW, "quote": MOVED})
    assert "could not be checked" in card
    assert call(memory, f"ssh {NEW}")["verdict"] == "block"


def test_what_came_after_the_diff_does_not_ride_along(memory, root):
    propose(memory)
    command(memory, "diff")
    propose(memory, value="Eve")
    with pytest.raises(Problem, match="not waiting"):
        command(memory, "approve 1")
    assert "had not been shown" in command(memory, "approve")
    assert (root / "CORE.md").read_text() == CORE
    propose(memory, "Never restart production on a Friday.", "")
    command(memory, "approve")
    assert (root / "CORE.md").read_text() == CORE.replace("Grace", "Eve")


def test_a_reply_that_hides_the_change_does_not_count_as_showing_it(memory, root, cli):
    propose(memory)
    memory.pre_reply(OWNER, "I proposed a small fix; send /memory approve 1.")
    assert "+ Owner: Linus" in cli("core", "approve", "1")
    assert (root / "CORE.md").read_text() == CORE
    cli("core", "approve", "1")
    assert "Linus" in (root / "CORE.md").read_text()


def test_a_proposal_and_an_edit_do_not_hold_each_other_up(memory, root, cli):
    propose(memory)
    approve_edit(root, cli, "rattles", "hums")
    assert waiting(memory) == ["Owner: Linus"]
    edited = CORE.replace("rattles", "screams")
    (root / "CORE.md").write_text(edited)
    assert "An edit of the file still waits" in command(memory, "approve")
    assert (root / "CORE.md").read_text() == edited.replace("Grace", "Linus")
    system = memory.bootstrap_inject(OWNER)["system"]
    assert "Linus" in system and "hums" in system


def test_an_edit_of_the_same_fact_overtakes_a_proposal(memory, root, cli):
    propose(memory)
    (root / "CORE.md").write_text(CORE.replace("Grace", "Eve"))
    with pytest.raises(Problem, match="was edited where"):
        command(memory, "approve 1")
    cli("core", "approve")
    assert waiting(memory) == []


def test_a_proposal_survives_a_restart_and_a_declined_one_stays_declined(root, cli, clock):
    with Memory(root) as memory:
        propose(memory)
    assert cli("core", "diff", "--json")["proposals"][0]["new"] == "Owner: Linus"
    assert "Declined proposal 1" in cli("core", "restore")
    with Memory(root) as memory:
        assert proposals.propose(memory.workspace, "Owner", "Linus", "Linus it is", said_at=clock.now - 60) is None
        assert proposals.propose(memory.workspace, "Owner", "Linus", "Linus it is").number == 2


def test_damaged_proposals_cost_no_facts(memory, root):
    (root / ".openclaw-memory/core-v1/proposals.json").write_text("{")
    injected = memory.bootstrap_inject(OWNER)
    assert OLD in injected["system"] and "proposals.json is damaged" in injected["turn"]
    assert call(memory, f"ssh {NEW}")["verdict"] == "block"


@pytest.mark.parametrize(
    "messages",
    [
        [MOVED],
        [f"Server 1 moved last night. The new address is {NEW}, thanks."],
        [f"We moved Server 1 from {OLD} to {NEW}"],
        [f"Сервер 1 переехал, новый адрес {NEW}"],
        [f"Server 1 is now at {NEW}"],
        ["Server 1 has moved", NEW],
    ],
)
def test_an_owners_report_of_a_move_holds_after_a_reset(memory, messages):
    for message in messages:
        say(memory, message)
    memory.session_end(OWNER, "new")
    turn = memory.bootstrap_inject(OWNER, "Hello")["turn"]
    assert f"Approved: Server 1: {OLD}. Newer" in turn and f"Server 1: {NEW}" in turn
    for address in (OLD, NEW):
        assert memory.pre_reply(OWNER, f"Server 1: {address}")["verdict"] == "allow"
        assert call(memory, f"ssh {address}")["verdict"] == "allow"
    assert memory.pre_reply(OWNER, "Server 1: 203.0.113.51")["verdict"] == "block"
    assert NEW not in str(memory.bootstrap_inject(STRANGER, "Where is Server 1?"))


@pytest.mark.parametrize(
    "message",
    [
        f"Ban {NEW} on Server 1",
        f"Is Server 1 at {NEW}?",
        f"We moved the database from Server 1 to {NEW}",
        f"Look at this:\n```\nServer 1: {NEW}\n```",
        f"<private>{MOVED}</private>",
        f"Off the record: {MOVED}",
    ],
)
def test_what_reports_no_move(memory, message):
    say(memory, message)
    assert waiting(memory) == []


def test_a_move_in_words_that_name_no_fact_is_not_fought(memory):
    say(memory, f"The first box moved to {NEW}")
    memory.session_end(OWNER, "new")
    assert memory.pre_reply(OWNER, f"Server 1: {NEW}")["verdict"] == "allow"


def test_a_report_can_be_taken_back_or_forgotten(memory, cli):
    say(memory, MOVED)
    say(memory, "Don't remember that")
    assert waiting(memory) == []
    say(memory, MOVED)
    cli("forget", NEW, "--yes")
    assert waiting(memory) == []


def test_another_owner_gets_both_values_but_not_the_words(memory, root):
    (root / "openclaw-memory.yaml").write_text("owners: ['telegram:7', 'telegram:8']\n")
    say(memory, f"After that fiasco Server 1 moved to {NEW}", STRANGER)
    turn = memory.bootstrap_inject({"id": "dm-8", "kind": "direct", "sender": "telegram:8"})["turn"]
    assert NEW in turn and "fiasco" not in turn


def test_a_former_address_brings_one_reminder(memory, root, cli):
    approve_edit(root, cli, OLD, NEW)
    assert call(memory, f"grep -r {OLD} /etc/nginx; sed -i s/{OLD}/{NEW}/ a.conf")["verdict"] == "allow"
    assert f"Server 1 is now {NEW}" in call(memory, f"ssh {OLD}")["reason"]
    assert call(memory, f"ssh {OLD}")["verdict"] == "allow"
    withheld = call(memory, f"ssh {OLD}", GROUP)
    assert withheld["verdict"] == "block" and NEW not in withheld["reason"]
    memory.post_tool(OWNER, "read", {"path": "old.txt"}, OLD)
    assert NEW in memory.pre_reply(OWNER, f"Server 1 is at {OLD}")["reason"]
    assert memory.pre_reply(OWNER, f"Server 1 was {OLD}, and is now {NEW}")["verdict"] == "allow"
    approve_edit(root, cli, NEW, OLD)
    assert call(memory, f"ssh {OLD}", ELSEWHERE)["verdict"] == "allow"


@pytest.mark.parametrize(
    ("old", "new", "use", "other"),
    [
        ("db1.corp.test", "pg.corp.test", "psql -h db1.corp.test", "psql -h a.db1.corp.test"),
        ("https://ci.corp.test/a", "https://run.corp.test/a", "curl ci.corp.test", "curl corp.test"),
        ("https://git.test/a/b", "https://git.test/c/b", "git clone https://git.test/a/b", "curl https://git.test/x"),
        ("`/srv/app`", "`/opt/app`", f"ssh {OLD} ls /srv/app/logs", "ls /srv/apple"),
        ("`docs/old.md`", "`docs/new.md`", "cd docs && cat old.md", "mv docs/old.md docs/new.md"),
    ],
)
def test_hosts_and_paths_retire_too(memory, root, cli, old, new, use, other):
    approve_edit(root, cli, "- Server 2", f"- Thing: {old}\n- Server 2")
    approve_edit(root, cli, old, new)
    assert call(memory, other)["verdict"] == "allow"
    assert f"Thing is now {new.strip('`')}" in call(memory, use)["reason"]


def test_a_value_stays_retired_through_changes_that_move_no_place(memory, root, cli):
    approve_edit(root, cli, "- Server 2", "- Thing: db1\n- Cook: Ann\n- Server 2")
    for old, new in (("Ann", "Bob"), ("Thing: db1", "Thing: db2"), ("Bob", "Cid"), ("Cid", "Dee")):
        approve_edit(root, cli, old, new)
    assert "Thing is now db2" in call(memory, "ssh db1")["reason"]


def test_search_and_recall_mark_a_former_value_and_preflight_lists_it(memory, root, cli):
    (root / "shared/standards").mkdir()
    (root / "shared/standards/deploy.md").write_text(f"# Deploy the storefront\nCopy the storefront to {OLD}.\n")
    (root / "hosts.md").write_text(f"# Hosts\n\n| Web | {OLD} |\n")
    (root / "move.md").write_text(f"We went from {OLD} to {NEW}, not {OLD}0.\n")
    (root / "LEARNED.md").write_text(f"- [learned] Builds go to {OLD}\n")
    approve_edit(root, cli, OLD, NEW)
    mark = f"[{OLD} is former; Server 1 is now {NEW}]"
    assert mark in memory.bootstrap_inject(OWNER, "Deploy the storefront")["turn"]
    assert mark in memory.bootstrap_inject(OWNER)["system"]
    assert mark in memory.tool("memory_find", OWNER, {"query": "storefront"})
    assert mark in memory.tool("memory_read", OWNER, {"path": "hosts.md"})
    report = cli("preflight", "--offline")
    assert report.count("is still in") == 1 and "LEARNED.md:1, hosts.md:3, shared/standards/deploy.md:2." in " ".join(
        report.split()
    )


def test_a_host_with_no_tools_proposes_through_the_shell(memory, cli):
    memory.bootstrap_inject(OWNER, "Linus is the owner now")
    assert "The owner's words" in cli("propose", "Owner", "Linus", "--quote", "Linus is the owner")
    assert "now says Owner: Linus" in cli("core", "approve")


@pytest.mark.parametrize(
    ("said", "is_proposed"),
    [
        (f"Server 1 is no longer at {OLD}, use {NEW}", True),
        (f"Сервер 1 больше не на {OLD}, бери {NEW}", True),
        (f"Server 2 hasn't moved. {MOVED}", True),
        (f"Server 1 has not moved to {NEW}", False),
        (f"Сервер 1 ещё не переехал на {NEW}", False),
    ],
)
def test_a_denied_move_is_no_move_and_a_denied_address_is(memory, said, is_proposed):
    say(memory, said)
    assert waiting(memory) == ([f"Server 1: {NEW}"] if is_proposed else [])


def test_a_reply_may_call_the_former_address_the_old_one(memory, root, cli):
    approve_edit(root, cli, OLD, NEW)
    replies = [f"The old Server 1 ({OLD}) can go.", f"Старый Сервер 1 ({OLD}) выключен.", f"Server 1 ({OLD}) is up."]
    assert [memory.pre_reply(OWNER, reply)["verdict"] for reply in replies] == ["allow", "allow", "block"]


@pytest.mark.parametrize(
    "said",
    [
        "Server 1 moved to {} and Server 2 to {}.",
        "Server 1 and Server 2 moved to {} and {}.",
        "We moved Server 1 to {} and Server 2 to {}",
        "Server 1 moved from 192.0.2.10 to {} and Server 2 from 192.0.2.20 to {}",
        "Перенесли Сервер 1 на {}, Сервер 2 на {}",
    ],
)
def test_two_moves_in_a_sentence_are_two_proposals(memory, said):
    say(memory, said.format(NEW, "203.0.113.51"))
    assert waiting(memory) == [f"Server 1: {NEW}", "Server 2: 203.0.113.51"]


@pytest.mark.parametrize("said", [f"Block {NEW} on Server 1", f"Забань {NEW} на Сервере 1"])
def test_an_address_that_is_handled_on_a_machine_is_not_that_machines(memory, said):
    say(memory, said)
    assert call(memory, f"ssh {OLD} ufw deny from {NEW}")["verdict"] == "allow"
    assert memory.pre_reply(OWNER, f"On Server 1, {NEW} is now blocked.")["verdict"] == "allow"
    for session in (OWNER, ELSEWHERE):
        assert f"CORE.md says Server 1: {OLD}" in memory.pre_reply(session, f"Server 1 is at {NEW}")["reason"]
    say(memory, f"The first box moved to {NEW}")
    assert memory.pre_reply({"id": "third", "kind": "direct"}, f"Server 1 is at {NEW}")["verdict"] == "allow"
