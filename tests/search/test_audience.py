"""Who may find and read what."""

import os

import pytest

from openclaw_memory import Memory
from openclaw_memory.errors import Problem
from openclaw_memory.hookspecs import hookimpl
from openclaw_memory.hookspecs.agent import Protected
from openclaw_memory.hookspecs.search import Source
from tests.support.doors import Serve, run_cli
from tests.support.samples import CORE, GROUP, OWNER, STRANGER

UNTRUSTED = [GROUP, STRANGER, {"id": "x", "kind": "webhook"}]


class Handbook:
    """An outside plugin with a public folder and a secret file."""

    @hookimpl
    def sources(self, workspace):
        return [Source("handbook", workspace.root / "handbook", public=True)]

    @hookimpl
    def protected(self, workspace):
        return [Protected("handbook/keys.md", "secret", "keys")]


def stored(root):
    return b"".join(path.read_bytes() for path in (root / ".openclaw-memory/index").rglob("*") if path.is_file())


@pytest.mark.parametrize("session", UNTRUSTED)
def test_search_obeys_the_audience(memory, write, texts, session):
    for path in ("memory/a.md", "MEMORY.md", "LEARNED.md", "shared/standards/a.md", "wiki/en/a.md"):
        write(path, "- The quince is ripe.\n")
    memory.log("decision", "Pick the quince")
    assert len(texts("quince", OWNER)) == 6
    assert texts("192.0.2.10", OWNER)[0] == "- Server 1: 192.0.2.10"
    for query in ("quince", "quinse", "192.0.2.10", "backup disk", "TOKENS", "today"):
        assert texts(query, session) == []
    assert texts("restart production", session) == ["- Never restart production on a Friday."]
    assert "quince" not in memory.tool("memory_find", session, {"query": "quince", "source": "log"})


def test_reading_obeys_the_audience(memory, write):
    write("memory/a.md", "The quince is ripe.\n")
    lines = CORE.split("\n")
    for line in range(1, len(lines)):
        try:
            text = memory.tool("memory_read", GROUP, {"path": "CORE.md", "line": line})
        except Problem:
            assert "Grace" not in lines[line - 1]
        else:
            assert not any(fact in text for fact in ("192.0.2", "WIKI_TOKENS", "rattles"))
    hit = memory.search("192.0.2.20")["hits"][0]
    assert (hit["path"], lines[hit["line"] - 1]) == ("CORE.md", hit["text"])
    assert "192.0.2.10" in memory.tool("memory_read", OWNER, {"path": "CORE.md", "line": hit["line"]})
    with pytest.raises(Problem, match="not in the memory"):
        memory.tool("memory_read", GROUP, {"path": "memory/a.md"})


@pytest.mark.parametrize("path", ["shared/WIKI_TOKENS.md", "../outside.md", "openclaw-memory.yaml", "memory", "a\0b"])
def test_only_indexed_files_can_be_read(memory, write, path):
    write("../outside.md", "text")
    with pytest.raises(Problem, match="not in the memory"):
        memory.tool("memory_read", OWNER, {"path": path})


def test_only_the_approved_core_is_found_and_our_blocks_are_not_doubled(root, cli, write, paths):
    assert paths("Friday") == ["CORE.md"]
    write("CORE.md", CORE.replace("Grace", "Mallory"))
    (root / "copy.md").symlink_to("CORE.md")
    assert (paths("Mallory"), paths("Grace")) == ([], ["CORE.md"])
    cli("core", "approve")
    assert (paths("Mallory"), paths("Grace")) == (["CORE.md"], [])


def test_files_named_under_access_stay_out_under_any_name(root, write, paths):
    secret = write("shared/WIKI_TOKENS.md", "marzipan\n")
    (root / "soft.md").symlink_to(secret)
    (root / "folder").symlink_to(secret.parent)
    os.link(secret, root / "hard.md")
    assert paths("marzipan") == []


def test_a_file_that_becomes_secret_is_erased_from_the_index(root, cli, write, paths):
    write("vault/db.md", "zyxwvutsrq\n")
    assert paths("zyxwvutsrq") == ["vault/db.md"]
    assert b"zyxwvutsrq" in stored(root)
    write("CORE.md", CORE.replace("## Access\n", f"## Access\n- Keys: `vault/`\n- Host: `{root.parent}/`\n"))
    cli("core", "approve")
    assert paths("zyxwvutsrq") == []
    assert b"zyxwvutsrq" not in stored(root)
    assert paths("Friday") == ["CORE.md"]


def test_secrets_and_redacted_log_text_do_not_stay_in_the_index(root, cli, memory, write, texts):
    write("memory/db.md", "The database\nпароль: Tr0pa-7731\n")
    memory.log("bug", "Saw zyxwvutsrq")
    assert "Tr0pa" not in texts("database")[0] + memory.tool("memory_read", OWNER, {"path": "memory/db.md"})
    assert b"tr0pa" not in stored(root).lower()
    assert b"zyxwvutsrq" in stored(root)
    cli("log", "redact", "zyxwvutsrq")
    assert b"zyxwvutsrq" not in stored(root)
    assert texts("zyxwvutsrq") == []


def test_a_public_source_gives_away_no_secret_file_and_no_linked_private_one(root, write):
    write("handbook/a.md", "Quince jam.\n")
    write("handbook/keys.md", "Quince key.\n")
    (root / "handbook/link.md").symlink_to(write("../private.md", "Quince plans.\n"))
    with Memory(root, plugins=[Handbook()]) as memory:
        assert [hit["text"] for hit in memory.search("quince", GROUP)["hits"]] == ["Quince jam."]
        assert len(memory.search("quince", sources=["handbook"])["hits"]) == 2


def test_agents_do_not_share_memory(tmp_path):
    folders = {"sales": tmp_path / "sales", "ops": tmp_path / "sales" / "ops"}  # even one inside the other
    for agent, folder in folders.items():
        folder.mkdir()
        run_cli("-w", folder, "install", "--host", "none", "--agent", agent, "--timer", "none")
    (folders["sales"] / "peek").symlink_to(folders["ops"] / "memory")
    run_cli("-w", folders["ops"], "log", "add", "--trigger", "bug", "--event", "The zebrafish escaped")
    with Serve() as serve:
        for agent, found in (("ops", True), ("sales", False), ("nobody", False), (None, False)):
            session = {**OWNER, "agent": agent}
            answers = [
                serve.call("search", session=session, query="zebrafish"),
                serve.call("tool.memory_find", session=session, params={"query": "zebrafish"}),
                serve.call("bootstrap_inject", session=session, prompt="Where is the zebrafish?"),
            ]
            assert ["zebrafish" in str(answer) for answer in answers] == [found] * 3
