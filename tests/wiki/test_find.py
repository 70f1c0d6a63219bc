"""`wiki search`, `wiki get`, the key and the checks."""

import json
import os
import re
from pathlib import Path

import graphql
import pytest

from openclaw_memory import hookspecs
from openclaw_memory.errors import Problem
from openclaw_memory.features.wiki import cli as commands
from openclaw_memory.features.wiki import queries
from openclaw_memory.features.wiki.key import read_key
from tests.support.samples import GROUP, OWNER
from tests.wiki.helpers import P, snapshot, write


def test_a_fresh_mirror_answers_without_the_network(wiki, sync, cli):
    wiki.add(f"{P}/backup", "Intro.\n\nSnapshots are rotated every nine days.\n\nSnapshots again.", title="Policy")
    sync()
    wiki.requests.clear()
    [hit] = cli("wiki", "search", "how often are snapshots rotated?", "--json")["hits"]
    assert (hit["title"], hit["url"]) == ("Policy", f"{wiki.url}/en/{P}/backup")
    assert (hit["text"], wiki.requests) == ("Snapshots are rotated every nine days.", [])
    assert "synced 0 minutes ago" in cli("wiki", "search", "snapshots")


@pytest.mark.parametrize("question", ["где хранится памяти агентов", "which policies cover quinces"])
def test_a_miss_asks_the_wiki_word_by_word_and_caches(wiki, sync, cli, mirror, question):
    sync()
    wiki.add(f"{P}/new", "Память агента: quince policy.", title="Память: quince policy")
    wiki.add(f"{P}/other", "Unrelated")
    found = cli("wiki", "search", question, "--json")
    assert (found["live"], found["hits"][0]["url"]) == (True, f"{wiki.url}/en/{P}/new")
    assert list(snapshot(mirror)) == ["new.md"]


def test_a_stale_mirror_is_refreshed_or_its_age_is_given(wiki, memory, clock):
    wiki.add(f"{P}/a", "The quince port is 1111.")
    memory.tick()
    wiki.edit(f"{P}/a", "The quince port is 2222.")
    clock.now += 3 * 3600
    wiki.fail("read", "500")
    offline = memory.command("wiki_search", OWNER, "quince port")
    assert ("1111" in offline, "could not be asked" in offline, "3 hours ago" in offline) == (True, True, True)
    assert "2222" in memory.tool("memory_wiki_search", OWNER, {"query": "quince port"})


def test_the_live_search_obeys_the_audience(wiki, root, memory):
    wiki.add(f"{P}/open/a", "Quince for all.", title="Quince")
    wiki.add(f"{P}/opener/b", "Quince for us.", title="Quince secrets")
    assert "not trusted" in memory.command("wiki_search", GROUP, "quince")
    assert wiki.requests == []
    wiki.configure(root, public=[f"{P}/open"])
    for _ in range(2):
        reply = memory.tool("memory_wiki_search", GROUP, {"query": "quince"})
        assert ("for all" in reply, "for us" in reply, "secrets" in reply) == (True, False, False)
        assert "for us" in memory.command("wiki_search", OWNER, "quince")
    (root / "shared/WIKI_TOKENS.md").unlink()
    assert "WIKI_TOKENS" not in memory.command("wiki_search", GROUP, "quince")


@pytest.mark.parametrize("query", ['"a" AND (', "%", '") { id } #', "я" * 3000])
def test_a_query_stays_text(wiki, cli, query):
    assert cli("wiki", "search", query, "--json") | {"note": ""} == {
        "hits": [],
        "live": True,
        "mirror_age": None,
        "note": "",
    }


def test_get_names_former_values_and_leaves_the_text_as_it_is(standin, root, cli):
    standin.configure(root)
    standin.add("hosts", "Deploy to 192.0.2.10")
    (root / "CORE.md").write_text((root / "CORE.md").read_text().replace("192.0.2.10", "203.0.113.50"))
    cli("core", "approve")
    got = cli("wiki", "get", "hosts", "--json")
    assert got["note"] == "[192.0.2.10 is former; Server 1 is now 203.0.113.50]"
    assert got["text"].splitlines()[-1] == "Deploy to 192.0.2.10"


def test_get_takes_either_form_of_path_or_a_url(standin, root, cli):
    standin.configure(root, locale="ru")
    standin.add("hr/правила", "По-русски", locale="ru")
    standin.add("hr/правила", "In English")
    quoted = "hr/%D0%BF%D1%80%D0%B0%D0%B2%D0%B8%D0%BB%D0%B0"
    names = ["hr/правила", "/ru/hr/правила/", "wiki/ru/hr/правила.md", f"{standin.url}/ru/{quoted}?x=1#top"]
    names += [f"{standin.url}/e/ru/{quoted}", "en/hr/правила"]
    cli("wiki", "sync")
    assert "По-русски" in cli("wiki", "get", f"{standin.url}/i/1")
    assert "no published page" in cli("wiki", "get", "../CORE", code=1)
    for down in (False, True):
        got = [cli("wiki", "get", name, "--json") for name in names]
        assert [each["text"].splitlines()[-1] for each in got] == ["По-русски"] * 5 + ["In English"]
        assert ("0 minutes ago" in got[0]["note"]) == down
        standin.stop()


@pytest.mark.parametrize(
    "text",
    [
        "{key}",
        "\ufeff# Токены\r\n\r\nКлюч: **{key}**. Не публиковать.",
        "WIKI_TOKEN='{key}'\n",
        "| Agent | Key |\n|---|---|\n| Bob | {other} |\n| Ada | {key} |\n",
        "## Ada\n```\n{key}\n```\n## Bob\n```\n{other}\n```\n",
        "Ada:\n{key}\n\nBob:\n{other}\n",
        "- Old: {expired}\n- New: {key}\n",
    ],
)
def test_the_key_is_found_among_other_text(standin, root, workspace, text):
    keys = {"key": standin.key, "other": standin.model.new_key(), "expired": standin.model.new_key(days=-1)}
    write(root / "shared/WIKI_TOKENS.md", text.format(**keys))
    assert read_key(workspace) == standin.key


def test_an_unclear_or_missing_key_is_explained(standin, root, workspace, monkeypatch):
    file = write(root / "shared/WIKI_TOKENS.md", f"{standin.key}\n{standin.model.new_key()}\n")
    with pytest.raises(Problem, match="lines 1, 2: several keys"):
        read_key(workspace)
    write(file, "# Tokens\n\nAsk the owner.\n")
    with pytest.raises(Problem, match="holds no API key"):
        read_key(workspace)
    file.unlink()
    with pytest.raises(Problem, match="does not exist"):
        read_key(workspace)
    monkeypatch.setenv("WIKI_TOKEN", f"{standin.key}\n")
    assert read_key(workspace) == standin.key


def test_the_token_file_is_never_indexed(standin, root, cli):
    write(root / "keys.md", f"Quince access\n\n{standin.key}\n")
    assert len(cli("search", "quince", "--json")["hits"]) == 1
    standin.configure(root, token_file="keys.md")
    assert cli("search", "quince", "--json")["hits"] == []


def test_checks_and_status(standin, root, memory, clock):
    def troubles(offline=False):
        found = memory.workspace.hooks.manager.get_plugin("openclaw_memory.wiki.plugin").checks(
            memory.workspace, offline
        )
        return {each.name: each.level for each in found if each.level != "ok"}

    assert (troubles(offline=True), standin.requests) == ({"wiki mirror": "warn"}, [])
    standin.add("kb/a", "Theirs")
    memory.tick()
    assert troubles() == {}
    standin.configure(root, standin.model.new_key(days=3), publish={"notes": "kb"})
    write(root / "notes/a.md", "Mine")
    clock.now += 901
    memory.tick()
    assert troubles() == {"wiki key": "warn", "wiki conflicts": "warn"}
    panels = memory.workspace.hooks.each(hookspecs.health.status, memory.workspace, detail=True)
    [panel] = [each for each in panels if each.name == "wiki"]
    assert (panel.data["pages"], panel.data["conflicts"], len(panel.tables[0].rows)) == (1, 1, 1)
    standin.configure(root)
    standin.revoke(standin.key)
    assert (troubles()["wiki key"], "wiki key" in troubles(offline=True)) == ("fail", False)
    (root / "shared/WIKI_TOKENS.md").unlink()
    assert troubles()["wiki token file"] == "fail"


def test_with_no_wiki_the_commands_say_what_to_set(cli, workspace):
    for args in (["sync"], ["search", "x"], ["get", "x"], ["restore", "x"]):
        assert "set `wiki.url`" in cli("wiki", *args, code=1)
    assert (
        workspace.hooks.strict(hookspecs.wiki.publish_page, workspace, path="a", title="A", text="A", dry_run=False)
        == []
    )


def test_the_skill_names_real_commands():
    text = (Path(__file__).parents[2] / "skills/wiki-search/SKILL.md").read_text()
    assert (
        set(re.findall(r"openclaw-memory wiki (\w+)", text))
        == {"search", "get", "write"}
        <= set(commands.group.commands)
    )


@pytest.mark.skipif("OPENCLAW_TEST_SHARED" not in os.environ, reason="OPENCLAW_TEST_SHARED is not set")
def test_every_query_fits_the_real_schema():
    recorded = json.loads(Path(os.environ["OPENCLAW_TEST_SHARED"], "wikijs/introspection.json").read_text())
    schema = graphql.build_client_schema(recorded.get("data", recorded))
    documents = [value for name, value in vars(queries).items() if name[0].isupper() and isinstance(value, str)]
    documents += [*map(queries.mutation, queries.ARGUMENTS), *(queries.batch(name, 2) for name in queries.BATCHES)]
    assert len(documents) == 18
    assert {text: graphql.validate(schema, graphql.parse(text)) for text in documents} == {
        text: [] for text in documents
    }


def test_a_page_about_the_subject_beats_one_that_mentions_it(wiki, sync, cli):
    wiki.add(f"{P}/a", "Other things. The quince harvest is a quince harvest.", title="Misc")
    wiki.add(f"{P}/b", "Pick them in October.", title="Fruit", description="The quince harvest and what comes after")
    sync()
    assert [hit["title"] for hit in cli("wiki", "search", "quince harvest", "--json")["hits"]] == ["Fruit", "Misc"]


@pytest.mark.parametrize("key", ["test-token-123", "s3cr3t_Key.x", "dGVzdC1rZXk5=="])
@pytest.mark.parametrize(
    "text",
    [
        "{key}\n",
        "# Tokens\n\nWiki.js\n-------\n\n{key}\n",
        "# Токены\n\n- **Токен:** {key}\n- Выдан: 2027-01-02\n",
        "# Wiki\n\n- Bob: other-key-1\n- Ada: {key}\n",
        "| Agent | Key | Until |\n|---|---|---|\n| Bob | other-key-1 | 2028-01-01 |\n| Ada | {key} | 2028-01-01 |\n",
        "export WIKI_TOKEN={key}",
        "WIKI_TOKEN={key}",
        "Authorization: Bearer {key}",
        "Use `{key}` for https://wiki.example.com",
    ],
)
def test_a_key_need_not_be_a_jwt(standin, root, workspace, text, key):
    write(root / "shared/WIKI_TOKENS.md", text.format(key=key))
    assert read_key(workspace) == key


@pytest.mark.parametrize(("key", "shown"), [("t", "The quince t.\n"), ("opaque!value", "The quince [key].\n")])
def test_any_string_works_as_a_key_and_stays_out_of_the_mirror(standin, root, sync, key, shown):
    standin.model.keys[key] = "full"
    standin.configure(root, publish={"notes": "agents"})
    write(root / "shared/WIKI_TOKENS.md", key)
    write(root / "notes/b.md", "Some text")
    standin.add("kb/a", f"The quince {key}.")
    sync()
    assert ((root / "wiki/en/kb/a.md").read_text().endswith(shown), standin.writes) == (True, ["create"])
