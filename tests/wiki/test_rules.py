"""The wiki's own rules hold: for what we mirror and show, and for what a write may change."""

import shutil
from datetime import UTC, datetime

import pytest

from openclaw_memory import Memory
from tests.support.samples import OWNER, STRANGER
from tests.wiki.helpers import P, actions, write

A = f"{P}/a"
LIMITED = ["reader", "writer", "remover"]
LATER = {"publishStartDate": "2099-01-01"}


def found(memory, session=STRANGER):
    return sorted({hit["path"].rpartition("/")[2] for hit in memory.search("quince", session)["hits"]})


def can_read(memory, path):
    return memory.pre_tool(STRANGER, "read", {"path": str(path)})["verdict"] == "allow"


@pytest.fixture
def public(wiki, root):
    wiki.add(f"{P}/open", "Quince for all")
    wiki.configure(root, public=[P])


@pytest.fixture
def hr(wiki, root):
    """A folder that the site's editor does not open."""
    wiki.configure(root, prefixes=[f"hr/{P}"], public=[f"hr/{P}"], publish={"notes": f"hr/{P}"})
    (root / "notes").mkdir()
    return f"hr/{A}"


@pytest.mark.parametrize("role", LIMITED)
def test_a_rule_about_a_tag_holds_whenever_it_is_made(wiki, public, root, key_for, role, sync, memory, mirror, cli):
    wiki.add(A, "Quince salaries", tags=["confidential"], title="Quince")
    wiki.configure(root, key_for(role))
    for denied in (True, False, True):
        wiki.deny("confidential" if denied else None, ["read:pages"])
        assert actions(sync()) == []
        expected = ["open.md"] if denied else ["a.md", "open.md"]
        assert found(memory) == found(memory, OWNER) == sorted(path.name for path in mirror.iterdir()) == expected
    assert "salaries" not in memory.tool("memory_wiki_search", STRANGER, {"query": "quince salaries report"})
    assert "no published page" in cli("wiki", "get", A, code=1)


@pytest.mark.parametrize("role", ["full", *LIMITED])
def test_strangers_find_a_page_only_inside_its_dates(wiki, public, root, key_for, role, sync, memory, mirror):
    wiki.add(A, "Quince launch", **LATER)
    wiki.add(f"{P}/over", "Quince sale", publishEndDate="2020-01-01")
    wiki.add(f"{P}/odd", "Quince rumour", publishStartDate="soon")
    wiki.configure(root, key_for(role))
    sync()
    assert found(memory) == ["open.md"]
    assert [can_read(memory, mirror / name) for name in ("open.md", "odd.md")] == [True, role == "reader"]
    wiki.edit(A, publishStartDate="2020-01-01")
    sync()
    assert found(memory) == ["a.md", "open.md"]


def test_a_page_leaves_search_at_its_end_date_with_no_sync(wiki, public, sync, memory, clock):
    wiki.add(A, "Quince sale", publishEndDate=f"{datetime.fromtimestamp(clock.now + 3 * 86400, UTC):%Y-%m-%d}")
    sync()
    assert found(memory) == ["a.md", "open.md"]
    clock.now += 4 * 86400
    assert found(memory) == ["open.md"]


def test_dates_that_pass_unseen_by_a_read_only_key_are_noticed(standin, root, memory, clock):
    soon = f"{datetime.fromtimestamp(clock.now + 600, UTC):%Y-%m-%dT%H:%M:%S}"
    for number in range(5):
        standin.add(f"kb/ends{number}", f"Quince sale {number}", publishEndDate=soon)
    standin.add("kb/starts", "Quince launch", publishStartDate=soon)
    standin.model.clock = clock
    standin.configure(root, standin.model.new_key("reader"), public=["kb"])
    memory.tick()
    assert len(found(memory)) == 5
    clock.now += 700
    assert "sale 4" not in memory.tool("memory_wiki_search", STRANGER, {"query": "quince sale"})
    clock.now += 3600
    memory.tick()
    assert found(memory) == ["starts.md"]


def test_a_prefix_that_becomes_public_waits_for_its_dates(wiki, root, key_for, sync, memory):
    wiki.add(A, "Quince launch", **LATER)
    wiki.add(f"{P}/open", "Quince for all")
    wiki.configure(root, key_for("writer"))
    sync()
    wiki.configure(root, public=[P])
    assert found(memory) == []
    sync()
    assert found(memory) == ["open.md"]


def test_dates_that_a_writer_cannot_read_keep_a_page_from_strangers(wiki, hr, root, key_for, sync, memory):
    wiki.add(hr, "Quince layoffs", **LATER)
    wiki.add(f"hr/{P}/open", "Quince for all")
    wiki.configure(root, key_for("writer"), publish={})
    assert actions(sync()) == [("warning", f"en/{hr}")]
    assert (found(memory), found(memory, OWNER)) == (["open.md"], ["a.md", "open.md"])


@pytest.mark.parametrize("edited", [False, True])
@pytest.mark.parametrize("lost", [False, True])
def test_a_page_moved_out_of_sight_leaves_search_and_keeps_its_file(standin, root, sync, tmp_path, edited, lost):
    standin.add("agents/a", "Quince plans")
    standin.add("agents/open", "Quince for all")
    standin.configure(root, standin.model.new_key("scoped"), public=["agents"])
    sync()
    file = root / "wiki/en/agents/a.md"
    if edited:
        write(file, file.read_text() + "Mine\n")
    standin.move("agents/a", "board/a")
    if lost:
        shutil.rmtree(root / ".openclaw-memory")
    sync()
    clone = shutil.copytree(root, tmp_path / "clone", ignore=shutil.ignore_patterns(".openclaw-memory"))
    for place in (root, clone):
        with Memory(place) as memory:
            assert found(memory) == found(memory, OWNER) == ["open.md"]
            assert not can_read(memory, "wiki/en/agents/a.md")
    assert file.exists()


def test_doubt_and_a_damaged_list_take_pages_out_of_search_until_the_next_sync(standin, root, sync, memory):
    standin.add("kb/a", "Quince", tags=["x"])
    sync()
    standin.fail("view", "500")
    assert actions(sync()) == [("warning", "en/kb/a")]
    assert (found(memory, OWNER), (root / "wiki/en/kb/a.md").exists()) == ([], True)
    write(root / "wiki/.withheld.json", "{")
    assert found(memory, OWNER) == []
    sync()
    assert (found(memory, OWNER), memory.workspace.state.faults()) == (["a.md"], [])


@pytest.mark.parametrize("role", ["full", *LIMITED])
def test_an_unchanged_sync_asks_once_for_each_tagged_page(wiki, public, root, key_for, role, sync):
    for number in range(5):
        wiki.add(f"{P}/p{number}", "Text", tags=["x"] if number < 2 else [])
    wiki.configure(root, key_for(role))
    sync()
    wiki.requests.clear()
    assert sync()["changes"] == []
    assert len(wiki.requests) == (5 if role == "reader" else 3)


def test_an_update_that_would_clear_unreadable_dates_is_refused(wiki, hr, root, key_for, sync):
    wiki.configure(root, key_for("writer"))
    for text in ("One\n", "Two\n", "Three\n"):
        write(root / "notes/a.md", text)
        sync()
        assert wiki.find(hr)["content"] == text
    wiki.edit(hr, **LATER)
    before = wiki.find(hr)
    wiki.requests.clear()
    write(root / "notes/a.md", "Four\n")
    assert actions(sync(code=1))[0] == ("refused", f"en/{hr}")
    assert (wiki.find(hr), wiki.writes) == (before, [])


def test_a_tag_that_was_put_on_at_the_wiki_stays(wiki, notes, sync, cli):
    write(notes / "a.md", "---\ntags: [ops, old]\n---\nOne\n")
    sync()
    wiki.edit(A, tags=["ops", "old", "confidential"])
    sync()
    write(notes / "a.md", "---\ntags: [ops, new]\n---\nTwo\n")
    sync()
    assert wiki.find(A)["tags"] == ["confidential", "new", "ops"]
    wiki.remove(A)
    write(notes / "a.md", "---\ntags: [ops, new]\n---\nThree\n")
    sync()
    assert wiki.find(A)["tags"] == ["confidential", "new", "ops"]


@pytest.mark.parametrize("right", ["read:pages", "write:pages"])
def test_a_page_that_a_tag_closes_is_not_written_and_not_pulled(wiki, notes, root, key_for, sync, right):
    wiki.configure(root, key_for("writer"))
    write(notes / "a.md", "One\n")
    sync()
    wiki.edit(A, "One\n\nSalaries\n" if right == "read:pages" else None, tags=["confidential"])
    wiki.deny("confidential", [right])
    wiki.requests.clear()
    write(notes / "a.md", "Zero\n\nOne\n")
    assert actions(sync(code=1)) == [("refused", "a")]
    assert (wiki.writes, [path.read_text() for path in notes.iterdir()]) == ([], ["Zero\n\nOne\n"])


def test_a_page_that_its_tag_closes_is_never_without_it(standin, root, sync):
    standin.deny("confidential")
    standin.configure(root, publish={"notes": "kb"}, update="recreate")
    for text in ("One", "Two"):
        write(root / "notes/a.md", f"---\ntags: [confidential]\n---\n{text}\n")
        sync()
    assert standin.writes == ["create", "update"]


def test_prune_names_what_it_would_destroy_first(wiki, notes, sync):
    for name in ("a", "b"):
        write(notes / f"{name}.md", "One\n")
    sync()
    wiki.edit(A, scriptJs="var a")
    wiki.comment(A, "Looks right")
    (notes / "a.md").unlink()
    detail = sync("--prune", code=1)["changes"][0]["detail"]
    assert "its comments (1); its history (1 version); its scripts" in detail
    assert wiki.find(A)
    assert actions(sync("--prune", "--yes")) == [("delete", "a")]
    assert wiki.find(A) is None


@pytest.mark.parametrize(("settings", "how"), [({}, "in place"), ({"update": "recreate"}, "external comments")])
def test_with_external_comments_a_page_keeps_its_id(wiki, root, notes, sync, settings, how):
    wiki.configure(root, **settings)
    write(notes / "a.md", "One\n")
    sync()
    before = wiki.find(A)
    wiki.use_external_comments(True)
    write(notes / "a.md", "Two\n")
    assert how in sync()["changes"][0]["detail"]
    assert wiki.find(A) == before | {"content": "Two\n"}


def test_a_page_that_was_moved_stays_one_page(wiki, notes, sync):
    write(notes / "a.md", "One\n")
    sync()
    wiki.move(A, f"{P}/moved")
    for text in ("Two\n", "Three\n"):
        write(notes / "a.md", text)
        sync()
        assert [(page["path"], wiki.find(page["path"])["content"]) for page in wiki.listing(P)] == [
            (f"{P}/moved", text)
        ]
    (notes / "a.md").rename(notes / "moved.md")
    assert actions(sync("--prune")) == []
    assert len(wiki.listing(P)) == 1


def test_an_edit_does_not_reopen_a_page_that_was_moved_out_of_sight(standin, root, sync, cli):
    standin.add("agents/theirs", "Theirs\n")
    standin.configure(root, standin.model.new_key("scoped"), publish={"notes": "agents"})
    write(root / "notes/a.md", "One\n")
    sync()
    standin.move("agents/a", "board/a")
    standin.move("agents/theirs", "agents/elsewhere")
    write(root / "notes/a.md", "Two\n")
    mirrored = root / "wiki/en/agents/theirs.md"
    write(mirrored, mirrored.read_text() + "Mine\n")
    assert "moved to en/agents/elsewhere" in cli("wiki", "publish", mirrored, code=1)
    assert ("refused", "a") in [(action, page[-1]) for action, page in actions(sync(code=1))]
    assert len(standin.listing()) == 2
