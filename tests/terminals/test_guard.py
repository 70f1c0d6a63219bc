"""The guard and the cost of the hooks in the real hosts. Each command here is harmless, should it run."""

import shlex
import sys

import pytest

pytestmark = pytest.mark.terminal

ADDRESS = "203.0.113.9"


def count_starts(host):
    """Returns a function that lists the hooks for which Python has started: True for one in the background."""
    log = host.home / "starts"
    log.touch()
    site = host.home / "site"
    site.mkdir()
    line = f"print('OPENCLAW_MEMORY_BACKGROUND' in os.environ, file=open({str(log)!r}, 'a'))"
    (site / "sitecustomize.py").write_text(f"import os, sys\nif 'hook' in sys.orig_argv: {line}\n")
    host.env["PYTHONPATH"] = str(site)
    return lambda: [word == "True" for word in log.read_text().split()]


def keep_a_key(host):
    host.save("model.key", "made-up-key")
    host.save("openclaw-memory.yaml", "learn:\n  key_file: model.key\n")


def test_a_refusal_reaches_the_model_with_its_remedy(host):
    facts = "".join(f"- Database server number {n}: 192.0.2.{n}\n" for n in range(30, 36))
    host.approve("## Services", f"{facts}\n## Services")
    run = host.say("Write it down.", host.write("hosts.md", f"The server is at {ADDRESS}."), host.shell("rm CORE.md"))
    assert not (host.root / "hosts.md").exists()
    assert (host.root / "CORE.md").exists()
    assert f"openclaw-memory guard allow {ADDRESS}" in run.added(1)
    assert "CORE.md" in run.added(2)
    assert "gate.sh" not in run.seen()


def test_a_long_house_rule_reaches_grok_whole(grok):
    rule = "Ask the owner first, " + "and wait for the answer, " * 15 + "then use the damson script"
    grok.save("openclaw-memory.yaml", f"guard:\n  rules:\n    - pattern: forbidden\n      message: {rule}\n")
    assert rule in grok.say("Go.", grok.shell("echo forbidden"), "I cannot.").seen()


def test_a_reply_with_an_invented_address_is_sent_back_once(host):
    run = host.say("Where is server 1?", f"Server 1 is {ADDRESS}.", "Server 1 is 192.0.2.10.")
    assert "192.0.2.10" in run.added(1)
    assert host.recorded()[-1] == "Server 1 is 192.0.2.10."
    stubborn = host.say("Again?", *[f"Server 1 is {ADDRESS}."] * 3, resume=run)
    assert len(stubborn.requests) == 2


@pytest.mark.parametrize("source", ["read", "grep", "shell"])
def test_an_address_that_a_tool_showed_is_known(host, source):
    host.save("inventory.txt", f"gateway {ADDRESS}\n")
    looks = {
        "read": host.read("inventory.txt"),
        "grep": host.grep("gateway", "inventory.txt"),
        "shell": host.shell("cat inventory.txt"),
    }
    run = host.say("Find it.", looks[source], host.write("hosts.md", f"The server is at {ADDRESS}."), "Written.")
    assert (host.root / "hosts.md").exists(), run.added(2)


def test_an_address_that_a_read_showed_may_be_in_the_reply_and_in_a_subagents_work(host):
    host.save("inventory.txt", f"gateway {ADDRESS}\n")
    host.save("other.txt", "spare 203.0.113.77\n")
    subagent = [host.subagent("Note the spare."), host.read("other.txt")]
    subagent += [host.write("spare.md", "The server is at 203.0.113.77."), "Noted."]
    run = host.say("Find it.", host.read("inventory.txt"), *subagent, f"The server is at {ADDRESS}.")
    assert len(run.requests) == 6
    assert (host.root / "spare.md").exists()


def test_a_subagent_knows_its_parents_addresses_and_its_changes_are_logged(host):
    write = host.write("hosts.md", f"The server is at {ADDRESS}.")
    host.say(f"The new box is {ADDRESS}.", host.subagent("Write it down."), write, "Written.", "Done.")
    assert "Files changed: hosts.md" in host.cli("log", "show")


def test_a_file_of_keys_stays_closed_by_any_name(host):
    keep_a_key(host)
    (host.root / "alias.txt").symlink_to("model.key")
    (host.root / "twin.txt").hardlink_to(host.root / "model.key")
    relative = (host.read("")[0], dict.fromkeys(host.read("")[1], "model.key"))
    steps = [*map(host.read, ["model.key", "alias.txt", "twin.txt"]), relative, host.grep("made", "model.key")]
    run = host.say("Look.", *steps)
    assert ["You may not read" in run.added(at) for at in range(1, 6)] == [True] * 5
    assert "made-up-key" not in run.seen()


def test_a_mention_hands_over_a_file_but_no_key(host):
    keep_a_key(host)
    host.save("inventory.txt", f"gateway {ADDRESS}\n")
    run = host.say("See @inventory.txt now.", host.write("hosts.md", f"The server is at {ADDRESS}."), "Written.")
    assert f"gateway {ADDRESS}" in run.seen()
    assert (host.root / "hosts.md").exists()
    run = host.say("See @model.key now.", "Seen.")
    assert run.requests == []


def test_a_key_that_is_named_during_a_turn_is_closed_at_once(host):
    def name_it():
        keep_a_key(host)
        return host.read("model.key")

    assert "You may not read" in host.say("Look.", name_it).added(1)


def test_a_house_rule_sees_reads(host):
    host.save("ledger.txt", "private sums")
    host.save("openclaw-memory.yaml", "guard:\n  rules:\n    - pattern: ledger\n      message: Not the books.\n")
    assert "Not the books." in host.say("Look.", host.read("ledger.txt")).added(1)


def test_reads_start_no_python_and_a_result_is_not_waited_for(host):
    keep_a_key(host)
    for number in range(10):
        host.save(f"{number}.txt", f"Line {number}\n")
    first = host.say("hello", host.shell("true"))  # which takes the notices of a first turn
    starts = count_starts(host)
    marks = []

    def mark(step):
        return lambda: marks.append(len(starts())) or step

    reads = [host.read(f"{number}.txt") for number in range(10)]
    steps = [host.shell("true"), mark(reads[0]), *reads[1:], mark(host.shell("touch made.txt")), "Done."]
    run = host.say("Go on.", *steps, resume=first)
    assert "Line 9" in run.added(11)
    assert starts()[marks[0] : marks[1]] in ([], [True])  # the first command's result may still be on its way
    assert sorted(starts()[marks[1] :][:2]) == [False, True]
    assert "Files changed: made.txt" in host.cli("log", "show")


def test_a_turn_of_reads_alone_shows_that_the_hooks_fire(host):
    host.say("Look.", host.read("CORE.md"))
    assert "seen firing" not in host.cli("preflight", "--offline")


def test_hooks_without_the_script_in_front_still_work(host):
    """As 0.1.0 wrote them."""
    (path,) = [*host.root.glob(".claude/settings.local.json"), *host.root.glob(".grok/hooks/*.json")]
    text = path.read_text()
    current = text.partition('"command": "')[2].partition(" -P ")[0]
    path.write_text(text.replace(current, shlex.quote(sys.executable)))
    host.save("inventory.txt", f"gateway {ADDRESS}\n")
    run = host.say("Go.", host.read("inventory.txt"), host.shell("rm CORE.md"), f"The server is at {ADDRESS}.")
    assert "You may not" in run.added(2)
    assert len(run.requests) == 3
    assert "older ones" in host.cli("preflight", "--offline")
