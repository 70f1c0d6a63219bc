"""The facts, as the real hosts' models receive them."""

import pytest

from tests.support.samples import PRIVATE_FACTS, PUBLIC_FACTS

pytestmark = pytest.mark.terminal

FACTS = PUBLIC_FACTS + PRIVATE_FACTS
OLD = "192.0.2.20"
NEW = "192.0.2.21"


def counts(text):
    return [text.count(fact) for fact in FACTS]


def test_every_fact_arrives_once_at_the_start_in_a_subagent_and_after_compaction(host):
    run = host.say("hello", host.subagent("Look around."), "Nothing here.", "Done.")
    assert counts(run.seen(0)) == counts(run.seen(1)) == [1] * 9
    assert counts(host.say("again", resume=run).seen()) == [1] * 9
    host.say("/compact", resume=run)
    assert counts(host.say("go on", resume=run).seen()) == [1] * 9


@pytest.mark.parametrize("text", ["Be brief.\n", "@AGENTS.md\n"])
def test_beside_a_claude_md_every_fact_arrives_once(claude, text):
    claude.save("CLAUDE.md", text)
    assert counts(claude.say("hello").seen()) == [1] * 9


def test_when_claude_code_leaves_agents_md_out_the_next_prompt_brings_its_facts(claude):
    claude.env["CLAUDE_CODE_DISABLE_CLAUDE_MDS"] = "1"
    first = claude.say("hello")
    assert PUBLIC_FACTS[0] not in first.seen()
    assert all(counts(claude.say("again", resume=first).seen()))


@pytest.mark.parametrize("works", [True, False])
def test_a_resumed_conversation_hears_of_a_changed_fact_once(host, works):
    first = host.say("hello")
    host.approve(OLD, NEW)
    run = host.say("Where is server 2?", *[host.shell("true")] if works else [], resume=first)
    new, _, old = run.seen().rpartition("New in memory")[2].partition("No longer")
    assert f"Server 2: {NEW}" in new
    assert f"Server 2: {OLD}" in old
    again = host.say("Thanks.", resume=first)
    assert len(again.requests) == 1
    assert again.seen().count("New in memory") == 1
    assert "Where this chat stopped" not in again.seen()


def test_a_fact_that_changes_in_one_process_outlives_compaction(host):
    def change():
        host.approve(OLD, NEW)
        return "Hello."

    run = host.converse(
        ["hello", change], ["and now?", host.shell("true"), "So."], ["/compact"], ["Where is server 2?"]
    )
    assert f"Server 2: {NEW}" in run.seen()
    assert "Hello." not in run.seen().partition("Where this chat stopped")[0]


def test_a_sibling_worktree_shares_the_memory(host):
    host.git("commit", "-q", "--allow-empty", "-m", "Start")
    sibling = host.root.with_name("sibling")
    host.git("worktree", "add", "-q", sibling)
    host.cli("tick")
    assert not any(PRIVATE_FACTS[0] in path.read_text() for path in sibling.rglob("*") if path.is_file())
    log = host.shell("openclaw-memory log add --trigger decision --event 'Chose the damson'")
    run = host.say("We ship on Tuesdays.", log, host.shell(f'rm "{host.root}/CORE.md"'), "Noted.", cwd=sibling)
    assert all(counts(run.seen()))
    assert "You may not" in run.added(2)
    assert "Chose the damson" in host.cli("log", "show")
    host.cli("tick")
    assert host.recorded()[0] == "We ship on Tuesdays."
    assert counts(host.say("hello", cwd=sibling).seen(0)) == [1] * 9
    assert host.run("git", "status", "--porcelain", cwd=sibling).stdout == ""
    host.cli("uninstall")
    assert [path.name for path in sibling.iterdir()] == [".git"]


def test_the_hosts_own_worktree_shares_the_memory(host):
    host.save("model.key", "made-up-key")
    host.save("openclaw-memory.yaml", "learn:\n  key_file: model.key\n")
    host.git("commit", "-q", "--allow-empty", "-m", "Start")
    log = host.shell("openclaw-memory log add --trigger decision --event 'Chose the damson'")
    run = host.say("We ship on Tuesdays.", log, host.shell("cat model.key"), "Noted.", flags=["--worktree=other"])
    assert counts(run.seen(0)) == [1] * 9
    assert "made-up-key" not in run.seen()
    assert "Chose the damson" in host.cli("log", "show")
    host.cli("tick")
    assert host.recorded() == ["We ship on Tuesdays.", "Noted."]


def test_preflight_fails_while_grok_does_not_trust_the_folder(grok):
    trusting = grok.argv
    grok.argv = ("grok", "--always-approve")
    assert not any(counts(grok.say("hello").seen()))
    assert "does not trust this folder" in grok.cli("preflight", "--offline", code=1)
    grok.argv = trusting
    grok.say("hello")
    assert "does not trust" not in grok.cli("preflight", "--offline")


def test_claudes_own_notes_are_searched_and_their_index_is_not_repeated(claude):
    folder = claude.say("hello").seen().partition("memory at `")[2].partition("`")[0]
    index = claude.write(f"{folder}MEMORY.md", "- The greengage importer needs the amber flag.\n")
    note = claude.write(f"{folder}sloe.md", "The sloe exporter needs the violet flag.\n")
    claude.say("Take notes.", index, note, "Done.")
    claude.cli("tick")
    assert "amber flag" in claude.cli("search", "greengage importer")
    assert claude.say("Which flag does the greengage importer need?").seen().count("amber flag") == 1
    assert claude.say("Which flag does the sloe exporter need?").seen().count("violet flag") == 1


def test_groks_own_notes_are_searched(grok):
    grok.env["GROK_MEMORY"] = "1"
    grok.say("hello")
    (folder,) = grok.home.glob(".grok/memory/*/")
    (folder / "MEMORY.md").write_text("- The greengage importer needs the amber flag.\n")
    assert "amber flag" in grok.cli("search", "greengage importer")
