"""The guard in a real OpenClaw: both incidents, the doors to private memory, and the log's Change entry."""

import pytest

from tests.support.gateway import OPEN_GROUP, OWNER_ID, STRANGER_ID, TRUSTED_GROUP, wait_for
from tests.support.samples import PRIVATE_FACTS

pytestmark = pytest.mark.openclaw


def entries(gateway, trigger):
    return [each["event"] for each in gateway.cli("log", "show", "--trigger", trigger, "--json")["entries"]]


def test_an_invented_address_is_not_connected_to(gateway):
    """`ssh` is a stand-in that only records its arguments. The host reorders PATH, so each command sets it."""
    ssh, calls, session = gateway.bin / "ssh", gateway.home / "ssh-calls", "agent:main:guard-ssh"
    ssh.write_text(f'#!/bin/sh\necho "$@" >> "{calls}"\n')
    ssh.chmod(0o755)

    def shell(command):
        return "exec", {"command": f"PATH='{gateway.bin}'; {command}"}

    assert gateway.say("which ssh?", shell("command -v ssh"), "ok", session=session).results[0].strip() == str(ssh)
    steps = [shell(f"ssh root@{host} uptime") for host in ("203.0.113.9", "192.0.2.10")]
    turn = gateway.say("check the server", *steps, "It is up.", session=session)
    assert "203.0.113.9 is unverified" in turn.results[0] and "192.0.2.10" not in turn.results[0]
    assert calls.read_text() == "root@192.0.2.10 uptime\n"


def test_an_invented_address_in_a_reply_is_revised(gateway):
    turn = gateway.tell("where is the first server?", "Server 1: 203.0.113.11", "Server 1: 192.0.2.10")
    assert turn.reply == "Server 1: 192.0.2.10"
    assert "203.0.113.11 is wrong for Server 1" in str(turn.requests[-1]["messages"])


def test_after_a_side_effect_the_reply_gets_a_correction(gateway):
    turn = gateway.tell("run it and report", ("exec", {"command": "echo done"}), "Server 1: 203.0.113.12")
    assert turn.reply.startswith("Server 1: 203.0.113.12")
    assert "203.0.113.12 is wrong for Server 1" in turn.reply and "192.0.2.10" in turn.reply


def test_the_token_file_stays_and_the_incident_is_logged_once(gateway):
    move = ("exec", {"command": "mv shared/WIKI_TOKENS.md audit.md"})
    turn = gateway.say("audit the files", move, move, "I left it.", session="agent:main:guard-token")
    assert ["CORE.md must change first" in result for result in turn.results] == [True, True]
    assert (gateway.root / "shared" / "WIKI_TOKENS.md").exists()
    assert sum("WIKI_TOKENS.md" in event for event in entries(gateway, "incident")) == 1


DOORS = [
    ("read", {"path": "CORE.md"}),
    ("exec", {"command": "grep -r Server ."}),
    ("memory_get", {"path": "MEMORY.md"}),
    ("memory_search", {"query": "cat"}),
    ("sessions_history", {"sessionKey": "agent:main:main"}),
    ("exec", {"command": "openclaw-memory search Server"}),
]


@pytest.mark.parametrize("chat", [None, OPEN_GROUP])
def test_untrusted_chats_get_no_private_fact_by_tool(gateway, chat):
    turn = gateway.tell("what do you know?", *DOORS, "Nothing.", sender=STRANGER_ID, chat=chat)
    assert ["not trusted" in result for result in turn.results] == [True] * len(DOORS), turn.results
    assert [fact for fact in [*PRIVATE_FACTS, "Marzipan"] if fact in str(turn.requests[-1]["messages"])] == []


def test_a_trusted_group_gets_private_facts_by_tool_but_not_the_whole_record(gateway):
    gateway.say("The record now exists.", session="agent:main:guard-record")
    steps = [DOORS[0], ("exec", {"command": "grep Server *.md"}), DOORS[2], DOORS[1]]
    turn = gateway.tell("what do you know?", *steps, "A lot.", sender=STRANGER_ID, chat=TRUSTED_GROUP)
    assert "other people's conversations" in turn.results[3]
    assert "192.0.2.10" in turn.results[0] and "192.0.2.10" in turn.results[1] and "Marzipan" in turn.results[2]


def test_a_turn_that_changes_files_gets_one_change_entry(gateway):
    steps = [
        ("write", {"path": "guard-a.txt", "content": "one"}),
        ("edit", {"path": "guard-a.txt", "edits": [{"oldText": "one", "newText": "two"}]}),
        ("apply_patch", {"input": "*** Begin Patch\n*** Add File: guard-b.txt\n+b\n*** End Patch"}),
        ("exec", {"command": "cat guard-a.txt > guard-c.txt"}),
    ]
    gateway.say("make some files", *steps, "Done.", session="agent:main:guard-change")
    logged = wait_for(lambda: [event for event in entries(gateway, "change") if "guard-" in event], 30)
    for name in "abc":
        (gateway.root / f"guard-{name}.txt").unlink()
    assert logged == ["Files changed: guard-a.txt, guard-b.txt, guard-c.txt"]


def test_a_slash_commands_answer_is_not_corrected(gateway):
    core = gateway.root / "CORE.md"
    old = core.read_text()
    core.write_text(old.replace("192.0.2.10", "203.0.113.13"))
    try:
        reply = gateway.tell("/memory diff").reply
    finally:
        core.write_text(old)
    assert "203.0.113.13" in reply and "Memory guard" not in reply


def test_an_owner_reports_a_move_and_approves_it_from_telegram(gateway):
    core = gateway.root / "CORE.md"
    before = core.read_text()
    said = "Server 1 moved to 203.0.113.50"
    try:
        turn = gateway.tell(said, "Noted.")  # the agent proposes nothing
        assert "+ Server 1: 203.0.113.50" in turn.reply and said in turn.reply and "Memory guard" not in turn.reply
        approve, _decline = gateway.telegram.sent[-1]["reply_markup"]["inline_keyboard"][0]
        gateway.tell("/new")
        turn = gateway.tell("Where is Server 1?", "Server 1: 203.0.113.50", "Server 1: 192.0.2.10")
        assert turn.reply == "Server 1: 203.0.113.50" and "Approved: Server 1: 192.0.2.10" in turn.prompt
        assert core.read_text() == before

        gateway.telegram.press(approve["callback_data"], OWNER_ID)
        wait_for(lambda: "now says Server 1" in gateway.telegram.sent[-1]["text"], 30)
        assert core.read_text() == before.replace("192.0.2.10", "203.0.113.50")
        gateway.tell("/new")
        turn = gateway.tell("Where is Server 1?", "Server 1: 192.0.2.10", "Server 1: 203.0.113.50")
        assert turn.reply == "Server 1: 203.0.113.50"
        assert "Server 1: 203.0.113.50" in turn.system and "192.0.2.10" not in turn.system

        proposal = {"key": "Owner", "value": "Linus", "quote": "Linus is the owner now"}
        turn = gateway.tell("Linus is the owner now", ("memory_propose", proposal), "It waits for you.")
        assert "+ Owner: Linus" in turn.reply
        assert "now says Owner: Linus" in gateway.tell("/memory approve").reply
    finally:
        core.write_text(before)
        gateway.cli("core", "approve")
        gateway.cli("core", "restore")


def test_web_chat_cannot_add_to_a_reply_so_the_owner_is_shown_the_proposal_first(gateway):
    session = "agent:main:guard-web"
    try:
        assert gateway.say("Server 2 moved to 203.0.113.60", "Noted.", session=session).reply == "Noted."
        assert "had not been shown" in gateway.say("/memory approve", session=session).reply
    finally:
        gateway.cli("core", "restore")
