"""Pulling pages into `wiki/`."""

from datetime import UTC, datetime

import pytest
from ruamel.yaml import YAML

from openclaw_memory.features.wiki import mirror as mirroring
from openclaw_memory.system import files
from tests.support.samples import GROUP
from tests.support.wikijs import WikiJS
from tests.wiki.helpers import P, actions, snapshot, write


def header(path):
    return YAML(typ="safe").load(path.read_text().split("---\n")[1])


def test_pages_become_files_with_a_header(wiki, sync, mirror, cli):
    wiki.add(f"{P}/Память", "# Память\n\nЗебра.\n", title="Деплой: шаг 2", tags=["Ops", "b"], description="Как")
    wiki.add(f"{P}/html", "<h2>Ports</h2><p>Use <b>a_b</b></p>", editor="ckeditor")
    wiki.add(f"{P}/draft", "Not yet", isPublished=False)
    sync()
    assert sorted(snapshot(mirror)) == ["html.md", "Память.md"]
    url = f"{wiki.url}/en/{P}/Память"
    assert header(mirror / "Память.md") == {
        "title": "Деплой: шаг 2",
        "description": "Как",
        "tags": ["b", "ops"],
        "url": url,
    }
    assert (mirror / "html.md").read_text().endswith("---\n\n## Ports\n\nUse **a_b**\n")
    [hit] = cli("search", "зебра", "--json")["hits"]
    assert (hit["title"], hit["url"]) == ("Деплой: шаг 2", url)


@pytest.mark.parametrize("role", ["reader", "writer"])
def test_a_limited_key_gives_the_same_mirror(wiki, key_for, root, sync, mirror, role):
    wiki.add(f"{P}/своя шапка".replace(" ", "-"), "---\nowner: vera\n---\r\nText\r\n", title="A: b")
    wiki.add(f"{P}/html", "<p>Hello</p>", editor="ckeditor")
    sync()
    expected = snapshot(mirror)
    for name in expected:
        (mirror / name).unlink()
    wiki.configure(root, key_for(role))
    sync()
    assert (snapshot(mirror), len(expected), wiki.writes) == (expected, 2, [])


def test_a_sync_is_batched_and_then_incremental(standin, sync, root):
    for number in range(120):
        standin.add(f"kb/p{number}", f"Page {number}", tags=["a", "b"] if number < 3 else [])
    standin.configure(root, publish={"notes": "agents"})
    for number in range(5):
        write(root / "notes" / f"{number}.md", f"Note {number}")
    assert len(sync()["changes"]) == 130
    assert len(standin.requests) < 28
    standin.requests.clear()
    assert (sync()["changes"], standin.requests) == ([], ["read", "view", "view", "view"])
    standin.edit("kb/p7", "Changed")
    assert [each["page"] for each in sync()["changes"]] == ["en/kb/p7"]


def test_a_moved_timestamp_is_no_change(wiki, sync):
    wiki.add(f"{P}/a", f"See [b](/en/{P}/b).")
    sync()
    wiki.add(f"{P}/b", "Here")
    assert [each["page"] for each in sync()["changes"]] == [f"en/{P}/b"]


def test_deleted_and_unpublished_pages_leave_the_mirror_and_the_index(wiki, sync, mirror, cli):
    for name in ("stays", "deleted", "hidden"):
        wiki.add(f"{P}/{name}", f"Quince {name}")
    sync()
    wiki.remove(f"{P}/deleted")
    wiki.edit(f"{P}/hidden", isPublished=False)
    sync()
    assert list(snapshot(mirror)) == ["stays.md"]
    assert len(cli("search", "quince", "--json")["hits"]) == 1


def test_a_wiki_that_looks_empty_deletes_nothing(wiki, sync, mirror):
    wiki.add(f"{P}/a", "A")
    sync()
    wiki.remove(f"{P}/a")
    assert "looks empty" in sync("--prune", code=1)["changes"][0]["detail"]
    (mirror / "a.md").unlink()
    assert actions(sync()) == []


def test_a_short_list_proves_no_deletion(standin, sync, root):
    standin.add("agents/a", "A")
    standin.add("kb/b", "B")
    sync()
    standin.configure(root, standin.model.new_key("scoped"))
    assert actions(sync()) == [("warning", "en/kb/b")]
    assert (root / "wiki/en/kb/b.md").exists()
    sync("--prune")
    assert not (root / "wiki/en/kb").exists()
    assert standin.writes == []


@pytest.mark.parametrize("kind", ["garbage", "revoked", "expired", "long expired", "switched off"])
def test_a_bad_key_is_named_and_changes_nothing(standin, root, cli, kind):
    standin.add("kb/a", "A")
    cli("wiki", "sync")
    before, model = snapshot(root / "wiki"), standin.model
    model.guest, model.enabled = ({"read:pages"}, None, None), kind != "switched off"
    keys = {"revoked": model.new_key("revoked"), "expired": model.new_key(days=-1), "garbage": "not-a-real-key"}
    key = (keys | {"long expired": model.new_key(days=-30)}).get(kind, standin.key)
    standin.configure(root, key)
    output = cli("wiki", "sync", "--prune", code=1)
    assert ("refuses the API key" in output, key in output, output.count("\n")) == (True, False, 1)
    assert snapshot(root / "wiki") == before


def test_prefixes_match_whole_segments(wiki, root, sync, mirror, memory, cli):
    for path in ("open", "open/a", "Open/b", "opener/c", "other/d"):
        wiki.add(f"{P}/{path}", f"Quince {path}")
    wiki.configure(root, public=[f"/en/{P}/open/"])
    sync()
    shown = {hit["path"] for hit in memory.search("quince", GROUP)["hits"]}
    assert shown == {f"wiki/en/{P}/open.md", f"wiki/en/{P}/open/a.md"}
    assert len(memory.search("quince")["hits"]) == 5
    wiki.configure(root, prefixes=[f"{P}/open"])
    sync()
    assert sorted(snapshot(mirror)) == ["open.md", "open/a.md"]
    assert "within `wiki.prefixes`" in cli("wiki", "get", f"{P}/opener/c", code=1)


def test_paths_that_differ_by_case_keep_apart(wiki, sync, mirror):
    for path in ("b", "B", "Dir/x", "dir/x"):
        wiki.add(f"{P}/{path}", f"Text of {path}")
    sync()
    found = snapshot(mirror)
    assert len({name.casefold() for name in found}) == 4
    assert found["b.md"].endswith(b"Text of b\n")
    assert sync()["changes"] == []


def test_no_path_leaves_the_mirror(standin, root, tmp_path, sync):
    paths = ["../../../CORE", "/etc/x", "a/../../b", "", "a\0b", "..", ".hidden", "я" * 255, "a?b#c", "link/x"]
    for number, path in enumerate(paths):
        standin.add(f"p{number}", f"Text {number}")
        standin.model.at("en", f"p{number}")["path"] = path
    standin.add("any", "Text", locale="..")
    (tmp_path / "outside").mkdir()
    (root / "wiki/en").mkdir(parents=True)
    (root / "wiki/en/link").symlink_to(tmp_path / "outside")
    before = set(snapshot(tmp_path))
    assert actions(sync(code=1)) == [("failed", "en/link/x")]
    added = [name for name in set(snapshot(tmp_path)) - before if ".openclaw-memory" not in name]
    assert len(added) == len(paths)
    assert all(name.startswith(f"{root.name}/wiki/") and "/." not in name for name in added)


def test_a_local_edit_is_never_overwritten(wiki, sync, mirror):
    wiki.add(f"{P}/a", "One\n")
    wiki.add(f"{P}/b", "Keeps the wiki from looking empty\n")
    sync()
    edited = write(mirror / "a.md", (mirror / "a.md").read_text() + "Mine\n").read_text()
    assert actions(sync()) == [("warning", "a")]
    wiki.edit(f"{P}/a", "Theirs\n")
    for _ in range(2):
        assert actions(sync(code=1)) == [("conflict", "a")]
    [copy] = mirror.glob("a.conflict-*.md")
    assert ((mirror / "a.md").read_text(), copy.read_text()[-7:]) == (edited, "Theirs\n")
    (mirror / "a.md").unlink()
    sync()
    assert sorted(snapshot(mirror)) == ["a.md", "b.md"]
    write(mirror / "a.md", edited)
    wiki.remove(f"{P}/a")
    assert actions(sync("--prune")) == [("warning", "a")]
    assert (mirror / "a.md").read_text() == edited


def test_a_users_own_files_stay(wiki, sync, mirror):
    own = {"mine.md": b"My note", "a.md": b"\xff\xfe not even UTF-8"}
    mirror.mkdir(parents=True)
    for name, data in own.items():
        (mirror / name).write_bytes(data)
    wiki.add(f"{P}/a", "Theirs")
    wiki.add(f"{P}/b", "B")
    assert actions(sync(code=1)) == [("conflict", "a")]
    wiki.remove(f"{P}/a")
    sync("--prune")
    assert {name: data for name, data in snapshot(mirror).items() if name != "b.md"} == own


def test_a_kill_after_writing_a_file_leaves_no_false_conflict(wiki, sync, mirror, monkeypatch):
    wiki.add(f"{P}/a", "One")
    real = files.write_text
    with monkeypatch.context() as patch:
        patch.setattr(mirroring.files, "write_text", lambda *args: real(*args) and 1 / 0)
        with pytest.raises(ZeroDivisionError):
            sync()
    wiki.edit(f"{P}/a", "Two")
    assert actions(sync()) == []
    assert (mirror / "a.md").read_text().endswith("\nTwo\n")


def test_sync_stacks_no_second_header(wiki, sync, mirror, root):
    own = "---\ndescription: Hidden before\nowner: vera\n---\n\nBody\n"
    wiki.add(f"{P}/a", own, title="T")
    wiki.add(f"{P}/b", "\ufeff" + own.replace("\n", "\r\n"), title="T")
    agents = write(root / "AGENTS.md", (root / "AGENTS.md").read_text().partition("\n")[0] + "\nMine\n").read_text()
    sync()
    first = snapshot(mirror)
    assert first["a.md"].count(b"---\n") == 2
    assert first["a.md"].replace(b"/a\n", b"/b\n") == first["b.md"]
    assert [header(mirror / "a.md")[name] for name in ("description", "owner")] == ["Hidden before", "vera"]
    assert (sync()["changes"], snapshot(mirror), (root / "AGENTS.md").read_text()) == ([], first, agents)


def test_one_bad_header_blocks_nothing(wiki, sync, cli):
    wiki.add(f"{P}/a", "Apricot")
    wiki.add(f"{P}/b", "---\ntitle: Деплой: шаг 2\n\nBanana", title="Деплой: шаг 2")
    wiki.add(f"{P}/c", "Cherry")
    assert actions(sync()) == [("warning", "b")]
    for word, name in (("apricot", "a"), ("banana", "b"), ("cherry", "c")):
        assert cli("search", word, "--json")["hits"][0]["path"] == f"wiki/en/{P}/{name}.md"


def test_tick_keeps_the_mirror_fresh_and_reports_an_outage(wiki, memory, clock, mirror):
    wiki.add(f"{P}/a", "One")
    memory.tick()
    wiki.edit(f"{P}/a", "Two")
    memory.tick()
    assert (mirror / "a.md").read_text().endswith("One\n")
    clock.now += 901
    wiki.fail("read", "500")
    memory.tick()
    assert "job:wiki" in [fault.key for fault in memory.workspace.state.faults()]
    memory.tick()
    assert (mirror / "a.md").read_text().endswith("Two\n")
    assert "job:wiki" not in [fault.key for fault in memory.workspace.state.faults()]


def test_a_new_address_reaches_the_headers(standin, root, sync):
    standin.add("kb/a", "A")
    sync()
    with WikiJS() as moved:
        moved.model = standin.model
        moved.configure(root, standin.key)
        sync()
    assert header(root / "wiki/en/kb/a.md")["url"] == f"{moved.url}/en/kb/a"


def test_a_page_is_mirrored_only_between_its_publish_dates(wiki, memory, clock, mirror, cli):
    def after(days):
        clock.now += days * 86400
        memory.tick()
        return sorted(snapshot(mirror))

    start, end = (datetime.fromtimestamp(clock.now + days * 86400, UTC) for days in (2, 5))
    wiki.add(
        f"{P}/window", "Soon", publishStartDate=f"{start:%Y-%m-%d}", publishEndDate=f"{end:%Y-%m-%dT%H:%M:%S}.000Z"
    )
    wiki.add(f"{P}/junk", "Always", publishEndDate="never")
    wiki.add(f"{P}/old", "Until edited")
    assert after(0) == ["junk.md", "old.md"]
    wiki.edit(f"{P}/old", publishEndDate="2020-01-01")
    assert after(0.5) == ["junk.md"]
    assert "no published page" in cli("wiki", "get", f"{P}/old", code=1)
    assert after(3) == ["junk.md", "window.md"]
    wiki.requests.clear()
    assert (after(3), wiki.requests) == (["junk.md"], ["read"])


def test_a_key_that_reads_pages_but_not_their_dates_is_still_batched(standin, root, sync):
    standin.add("kb/a", "A")
    standin.configure(root, standin.model.new_key("deleter"))
    assert (len(sync()["changes"]), standin.requests) == (1, ["read", "read", "read", "view"])


def test_a_read_only_key_is_not_tried_on_every_batch(standin, root, sync, monkeypatch):
    monkeypatch.setattr("openclaw_memory.features.wiki.client.BATCH", 1)
    for number in range(20):
        standin.add(f"kb/p{number}", "Text")
    standin.configure(root, standin.model.new_key("reader"))
    assert (len(sync()["changes"]), standin.requests.count("download")) == (20, 20)
    assert standin.requests.count("read") <= 9  # the list, and two ways for each batch already under way
