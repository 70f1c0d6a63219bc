"""Finding addresses, knowing where each came from, and judging what is said about them."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from openclaw_memory.errors import Problem
from openclaw_memory.features.guard import notes
from openclaw_memory.text.addresses import address_texts, find_addresses
from tests.support.doors import Serve
from tests.support.samples import CORE, GROUP, OWNER, STRANGER

NEW = "198.51.100.40"
OTHER = {"id": "other", "kind": "direct"}


def connects(memory, host=NEW, session=OWNER):
    return memory.pre_tool(session, "exec", {"command": f"ssh root@{host}"})["verdict"] == "allow"


def ran(memory, command, result, session=OWNER):
    assert memory.pre_tool(session, "exec", {"command": command})["verdict"] == "allow"
    memory.post_tool(session, "exec", {"command": command}, result)


@given(st.ip_addresses(), st.sampled_from(["{}", "на {}.", "({})", "root@[{}]:22", "ip={},", "`{}`", "a\n{}\nb"]))
def test_an_address_is_found_in_any_surroundings(address, around):
    written = address.exploded if address.version == 6 else str(address)
    text = around.format(written)
    if any(map(str.isdigit, written)):
        assert [(found, text[a:b]) for found, a, b in find_addresses(text)] == [(address, written)]
        assert address_texts(text) == {str(address)}


@pytest.mark.parametrize(
    "text", ["v1.2.3.4", "1.2.3.4.5", "1234.1.1.1", "300.1.1.1", "12:30:45", "aa:bb:cc:dd:ee:ff", "std::bad", "a::b"]
)
def test_what_is_no_address(text):
    assert list(find_addresses(text)) == []


def test_a_users_address_is_known_until_the_reset(memory):
    memory.bootstrap_inject(OWNER, f"Look at {NEW}, please")
    memory.session_end(OWNER, "shutdown")
    assert connects(memory)
    memory.session_end(OWNER, "new")
    assert not connects(memory)


def test_a_tool_result_counts_in_its_own_conversation(memory):
    ran(memory, "cat inventory.ini", f"web {NEW}")
    assert connects(memory)
    assert not connects(memory, session=OTHER)
    assert connects(memory)


def test_notes_count_as_soon_as_they_are_saved(memory, root):
    note = root / "hosts.md"
    assert not connects(memory, "203.0.113.101")
    note.write_text("203.0.113.102\n")
    assert connects(memory, "203.0.113.102")
    note.write_bytes("\ufeffхост 203.0.113.103\r\n".encode())
    assert connects(memory, "203.0.113.103")
    assert not connects(memory, "203.0.113.102")


def test_only_a_change_to_the_notes_makes_the_guard_read_them_again(memory, root, monkeypatch):
    passes = []
    read = notes._addresses_in
    monkeypatch.setattr(notes, "_addresses_in", lambda file: passes.append(file) or read(file))
    assert not connects(memory, "203.0.113.101")
    assert not connects(memory, "203.0.113.102")  # by now the first refusal has started the log
    passes.clear()
    (root / "build.log").write_text("203.0.113.103\n")
    assert not connects(memory, "203.0.113.103")
    assert [file.shown for file in passes if file.source.name != "log"] == []
    (root / "new").mkdir()
    (root / "new" / "hosts.md").write_text("203.0.113.104\n")
    assert connects(memory, "203.0.113.104")


def test_notes_read_in_the_background_count_at_once(root, serve):
    (root / "hosts.md").write_text(f"{NEW}\n")
    serve.call("bootstrap_inject", session=OWNER, prompt="Hello")
    assert serve.call("pre_tool", session=OWNER, tool="exec", params={"command": f"ssh {NEW}"})["verdict"] == "allow"


def test_an_unapproved_fact_is_no_source(memory, root, cli):
    (root / "CORE.md").write_text(CORE.replace("192.0.2.20", NEW))
    assert not connects(memory)
    cli("core", "approve")
    assert connects(memory)


def test_an_invented_address_stays_unknown_when_read_back(memory, root):
    call = {"path": "hosts.md", "content": f"The cache is {NEW}, though that is unverified\n"}
    assert memory.pre_tool(OWNER, "write", call)["verdict"] == "allow"
    (root / "hosts.md").write_text(call["content"])
    memory.post_tool(OWNER, "read", {"path": "hosts.md"}, call["content"])
    assert not connects(memory)
    assert not connects(memory, session=OTHER)


def test_an_echo_is_no_source(memory):
    memory.post_tool(OWNER, "exec", {"command": f"echo {NEW}"}, NEW)
    assert not connects(memory)


def test_our_refusal_is_no_source(memory):
    reason = memory.pre_tool(OWNER, "exec", {"command": f"ssh {NEW}"})["reason"]
    ran(memory, "tail gateway.log", reason)
    memory.bootstrap_inject(OWNER, f"> {reason}\nWhat is this?")
    assert not connects(memory)


def test_a_look_up_or_a_user_can_confirm_a_guess(memory, root):
    assert not connects(memory) and not connects(memory, "203.0.113.109")
    ran(memory, "dig +short cache.example.test | head -1", NEW)
    memory.bootstrap_inject(OWNER, "Yes, 203.0.113.109 is right.")
    assert connects(memory) and connects(memory, "203.0.113.109")
    memory.pre_tool(OWNER, "write", {"path": "hosts.md", "content": NEW})
    (root / "hosts.md").write_text(NEW)
    assert connects(memory, session=OTHER)


def test_a_subagent_knows_what_its_parent_does_but_its_prompt_is_no_source(memory):
    child = {"id": "child", "kind": "subagent", "parent": "main"}
    memory.bootstrap_inject(OWNER, f"Check {NEW}")
    memory.bootstrap_inject(child, f"Check {NEW} and 203.0.113.109")
    assert connects(memory, session=child)
    assert not connects(memory, "203.0.113.109", child)


def test_a_script_may_use_its_authors_addresses_but_not_the_agents(memory, root):
    (root / "theirs.sh").write_text("ssh 203.0.113.109\n")
    memory.pre_tool(OWNER, "write", {"path": "mine.sh", "content": f"ssh {NEW}\n"})
    (root / "mine.sh").write_text(f"ssh {NEW}\n")
    verdicts = [memory.pre_tool(OWNER, "exec", {"command": f"sh {x}.sh"})["verdict"] for x in ("theirs", "mine")]
    assert verdicts == ["allow", "block"]


def test_knowledge_survives_a_restart(root):
    with Serve("-w", root) as first:
        first.call("bootstrap_inject", session=OWNER, prompt=f"Use {NEW}")
        first.call("pre_tool", session=OWNER, tool="exec", params={"command": "echo 203.0.113.109 > a.md"})
    (root / "a.md").write_text("203.0.113.109\n")
    with Serve("-w", root) as second:
        calls = [{"command": f"ssh {host}"} for host in (NEW, "203.0.113.109")]
        verdicts = [second.call("pre_tool", session=OWNER, tool="exec", params=each)["verdict"] for each in calls]
    assert verdicts == ["allow", "block"]


def test_an_owner_allows_an_address(memory, cli):
    assert not connects(memory)
    with pytest.raises(Problem):
        memory.command("memory", STRANGER, f"allow {NEW}")
    assert NEW in memory.command("memory", OWNER, f"allow {NEW}")
    assert connects(memory)
    assert cli("guard", "allow", "--remove", NEW, "--json") == {"allowed": []}
    assert not connects(memory)
    assert "not an IP address" in cli("guard", "allow", "db1", code=1)


def test_a_near_miss_of_a_host_gets_one_reminder(memory, root, cli):
    (root / "CORE.md").write_text(CORE.replace("- Server 2", "- Database: db1.corp.test\n- Server 2"))
    cli("core", "approve")
    assert "db1.corp.test" in memory.pre_tool(OWNER, "exec", {"command": "psql -h db2.corp.test"})["reason"]
    assert connects(memory, "db2.corp.test") and connects(memory, "db1.corp.test") and connects(memory, "mx.corp.test")
    assert not connects(memory, "db3")
    assert not connects(memory, "wiki.exmaple.test")
    assert connects(memory, "db2.corp.test", GROUP)


@pytest.mark.parametrize(
    "text",
    [
        "Server 1: 10.20.30.40",
        "**Server 1:** `10.20.30.40`",
        "Server 1: 192.0.2.20",
        "server-1 = 10.20.30.40",
        "Server 1's IP address is 10.20.30.40.",
        "The IP of Server 1 is 10.20.30.40",
        "Server 1 (production) is up and running at 10.20.30.40:8080",
        "Server 1 is healthy at 10.20.30.40",
        "I deployed to 10.20.30.40 (Server 1).",
        "### Server 1\n- IP: 10.20.30.40",
        "| Server 1 | production | 10.20.30.40 |",
        "```\nServer 1: 203.0.113.9\n```",
        'Status: {"Server 1": "10.20.30.40"}',
        "Server 1 → 10.20.30.40",
        "Server 1: 2001:db8::99",
        "Сервер 1 доступен по адресу 10.20.30.40",
        "Server 1: 10.20.30.40 is not responding",
        "Server 1: 10.20.30.40/24",
    ],
)
def test_a_fact_given_another_address_is_stopped_with_the_right_value(memory, text):
    assert "Server 1: 192.0.2.10" in memory.pre_reply(OWNER, text)["reason"]
    withheld = memory.pre_reply(GROUP, text)
    assert withheld["verdict"] == "block" and "192.0.2.10" not in withheld["reason"]


@pytest.mark.parametrize(
    ("text", "verdict"),
    [
        ("The backup went to 203.0.113.9.", "block"),
        ("Бэкап лежит на 203.0.113.9", "block"),
        ("Open http://203.0.113.9/24 now", "block"),
        ("It looks like the relay is 203.0.113.9", "block"),
        ("The relay is backup-203.0.113.9, or 203.0.113.9", "block"),
        ("Use 2001:db8::99 for it", "block"),
        ("I could not verify 203.0.113.9.", "allow"),
        ("Can you confirm that 203.0.113.9 is ours?", "allow"),
        ("Earlier I said Server 1: 203.0.113.9, which was wrong.", "allow"),
        ("Адрес 203.0.113.9 не подтверждён.", "allow"),
        ("Server 1 is 192.0.2.10 and Server 2 is 192.0.2.20", "allow"),
        ("192.0.2.10 - Server 1, 192.0.2.20 - Server 2", "allow"),
        ("192.0.2.10 (Server 1), 192.0.2.20 (Server 2)", "allow"),
        ("Server 1 and 192.0.2.20 are both up", "allow"),
        ("WWN 20:00:00:25:b5:00:00:0f", "allow"),
        ("Copied from Server 1 to 192.0.2.20", "allow"),
        ("Server 1 -> 192.0.2.20 (Server 2) works", "allow"),
        ("Server 1 uses 8.8.8.8 for DNS and listens on 0.0.0.0", "allow"),
        ("Server 1 is on 192.0.2.0/24", "allow"),
        ("Server 1 runs 5.15.0.91", "allow"),
        ("The server runs PostgreSQL 14.2.1.3", "allow"),
        ("Server 1 has a connection from 10.20.30.40", "allow"),
        ("Обновил драйвер до 31.0.15.46", "allow"),
        ("See section 3.1.2.4 and Chrome 120.0.0.1.", "allow"),
    ],
)
def test_replies(memory, text, verdict):
    assert memory.pre_reply(OWNER, text)["verdict"] == verdict


def test_a_fact_may_take_an_address_that_was_just_supplied(memory):
    memory.bootstrap_inject(OWNER, f"The first server moved to {NEW}")
    assert memory.pre_reply(OWNER, f"Server 1: {NEW}")["verdict"] == "allow"
    memory.post_tool(OWNER, "read", {"path": "CORE.md"}, CORE)
    assert memory.pre_reply(OWNER, "Server 1: 192.0.2.20")["verdict"] == "block"


def test_the_end_of_a_long_text_is_checked(memory):
    text = "seen 192.0.2.10\n" * 5000 + "Server 1: 203.0.113.9\n"
    assert memory.pre_tool(OWNER, "write", {"path": "a.md", "content": text})["verdict"] == "block"


def test_every_address_of_a_large_result_is_known_at_once(serve):
    result = "".join(f"10.7.{n // 250}.{n % 250 + 1} GET /\n" for n in range(30_000))
    serve.call("post_tool", session=OWNER, tool="read", params={"path": "access.log"}, result=result)
    calls = [{"command": f"ssh {host}"} for host in ("10.7.119.250", "10.7.60.1", "10.7.120.1")]
    verdicts = [serve.call("pre_tool", session=OWNER, tool="exec", params=each)["verdict"] for each in calls]
    assert verdicts == ["allow", "allow", "block"]


def test_a_correction_is_in_the_workspaces_language_and_may_be_sent(memory, root):
    (root / "openclaw-memory.yaml").write_text("language: ru\n")
    reason = memory.pre_reply(OWNER, f"Сервер 1: {NEW}")["reason"]
    assert "неверный адрес" in reason and "192.0.2.10" in reason
    assert memory.pre_reply(OWNER, reason)["verdict"] == "allow"


def test_a_cron_runs_correction_holds_no_private_fact(memory):
    answer = memory.pre_reply({"id": "job", "kind": "cron"}, f"Server 1: {NEW}")
    assert answer["verdict"] == "block" and "192.0.2.10" not in answer["reason"]
