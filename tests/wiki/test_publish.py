"""Publishing, merging, and updates that lose nothing."""

import subprocess
import threading

import pytest

from openclaw_memory import hookspecs
from openclaw_memory.errors import Problem
from tests.support.doors import COMMAND
from tests.wiki.helpers import P, actions, snapshot, write

A = f"{P}/a"
LINES = "one\n\ntwo\n\nthree\n"
DATES = {"publishStartDate": "2020-01-01T00:00:00.000Z", "publishEndDate": "2099-01-01T00:00:00.000Z"}


@pytest.fixture
def note(wiki, notes, sync):
    """A published file, whose page we created."""
    note = write(notes / "a.md", LINES)
    sync()
    wiki.requests.clear()
    return note


@pytest.fixture
def recreating(wiki, root):
    wiki.configure(root, update="recreate")


def logged(cli):
    return cli("log", "show", "--trigger", "sync", "--json")["entries"]


def test_only_mapped_markdown_is_sent(wiki, notes, root, sync, cli):
    write(notes / "Мой план v1.2.md", "\ufeff---\r\ntitle: План\r\ntags: [Ops, b]\r\nowner: me\r\n---\r\n\r\nТекст")
    write(notes / "deep/b.md", "# Heading\n\nText\n")
    for name in ("notes/.hidden.md", "notes/c.txt", "elsewhere.md"):
        write(root / name, "Stays here")
    (notes / "link.md").symlink_to(root / "elsewhere.md")
    sync()
    assert sorted(page["path"] for page in wiki.listing(P)) == [f"{P}/deep/b", f"{P}/Мой-план-v1-2"]
    page = wiki.find(f"{P}/Мой-план-v1-2")
    assert (page["title"], page["tags"], page["content"]) == ("План", ["b", "ops"], "Текст\n")
    assert wiki.find(f"{P}/deep/b")["title"] == "Heading"
    assert (len(logged(cli)), sync()["changes"]) == (2, [])


@pytest.mark.usefixtures("recreating")
def test_our_own_page_is_deleted_and_created_with_its_fields(wiki, notes, sync, cli):
    write(notes / "a.md", "---\ntitle: T\ndescription: D\ntags: x, y\n---\nOld\n")
    sync()
    before = wiki.find(A)
    write(notes / "a.md", "New\n")
    wiki.requests.clear()
    assert "delete + create" in sync("--dry-run")["changes"][0]["detail"]
    assert (set(wiki.requests), wiki.find(A)) == ({"read", "view"}, before)
    sync()
    after = wiki.find(A)
    assert wiki.writes == ["delete", "create"]
    assert after == before | {"id": after["id"], "content": "New\n"} != before | {"content": "New\n"}
    assert "delete + create" in logged(cli)[-1]["event"]


def test_a_recreate_carries_publish_state_and_dates(standin, root, sync):
    standin.configure(root, publish={"notes": "kb"}, update="recreate")
    write(root / "notes/a.md", "Old")
    sync()
    standin.model.at("en", "kb/a").update(DATES, isPublished=False, isPrivate=True)
    write(root / "notes/a.md", "New")
    sync()
    page = standin.model.at("en", "kb/a")
    assert (page["id"], page["isPublished"], page["isPrivate"], DATES.items() <= page.items()) == (2, False, True, True)


@pytest.mark.parametrize("why", ["comments", "history", "not delete"])
@pytest.mark.usefixtures("recreating")
def test_a_page_with_something_to_lose_is_updated_in_place(wiki, note, root, sync, key_for, why):
    {
        "comments": lambda: wiki.comment(A, "Looks right"),
        "history": lambda: wiki.edit(A, tags=["kept"], scriptJs="var a = 1", **DATES),
        "not delete": lambda: wiki.configure(root, key_for("writer")),
    }[why]()
    before = wiki.find(A)
    write(note, "New\n")
    assert why in sync("--dry-run")["changes"][0]["detail"]
    sync()
    assert (wiki.find(A), wiki.writes) == (before | {"content": "New\n"}, ["update"])


@pytest.mark.parametrize("role", ["full", "writer"])
def test_someone_elses_page_keeps_every_field(wiki, notes, root, sync, key_for, role):
    head = "---\nowner: vera\n---\n"
    wiki.add(A, head + LINES, title="T", description="D", tags=["x"], isPublished=False, scriptJs="var a", **DATES)
    before = wiki.find(A)
    wiki.configure(root, key_for(role) if role != "full" else None)
    write(notes / "a.md", LINES)
    assert actions(sync()) == []
    write(notes / "a.md", "New\n")
    sync()
    assert wiki.find(A) == before | {"content": f"{head}New\n"}


@pytest.mark.parametrize("role", ["scoped", "scoped_ru", "deleter", "reader"])
@pytest.mark.parametrize("update", ["in-place", "recreate"])
def test_a_key_that_lacks_a_right_loses_no_page(standin, root, sync, role, update):
    standin.configure(root, locale="ru", publish={"notes": "ru/agents"}, update=update)
    write(root / "notes/a.md", "Old")
    sync()
    standin.configure(root, standin.model.new_key(role))
    write(root / "notes/a.md", "New")
    writes = role.startswith("scoped")
    sync(code=0 if writes else 1)
    page = standin.find("agents/a", "ru")
    assert (page["id"], page["content"]) == (1, "New\n" if writes else "Old\n")


@pytest.mark.parametrize(
    "text",
    [
        "",
        "\ufeff \n",
        f"---\ntitle: {'я' * 256}\n---\nx",
        f"---\ntags: [{'t' * 256}]\n---\nx",
        f"[x](/{'a' * 256})",
        f"[x]\n\n[x]: /{'a' * 256}",
        f"<a href='/{'a' * 256}'>x</a>",
        "x\0",
        "x\n" * 2**21,
    ],
    ids=["empty", "blank", "title", "tag", "link", "reference", "anchor", "nul", "size"],
)
@pytest.mark.usefixtures("recreating")
def test_what_a_create_would_reject_is_found_before_the_delete(wiki, note, sync, text):
    write(note, text)
    assert actions(sync(code=1)) == [("failed" if "\0" in text else "refused", "a")]
    assert (wiki.writes, wiki.find(A)["content"]) == ([], LINES)


def test_a_locale_that_is_not_installed_is_refused(wiki, notes, root, sync):
    wiki.configure(root, locale="xx")
    write(notes / "a.md", "Text")
    assert "no locale `xx`" in sync(code=1)["changes"][0]["detail"]


@pytest.mark.usefixtures("recreating")
def test_a_failed_create_puts_the_old_page_back(wiki, note, sync, cli):
    write(note, "New\n")
    wiki.fail("create", "500")
    assert "put back" in sync(code=1)["changes"][0]["detail"]
    assert (wiki.find(A)["content"], note.read_text(), logged(cli)[-1]["result"]) == (LINES, "New\n", "failed")
    sync()
    assert wiki.find(A)["content"] == "New\n"


@pytest.mark.parametrize("kind", ["delete", "create"])
@pytest.mark.parametrize("how", ["landed-failed", "landed-500"])
@pytest.mark.usefixtures("recreating")
def test_a_write_that_lands_but_reports_failure_is_not_repeated(wiki, note, sync, kind, how):
    write(note, "New\n")
    wiki.fail(kind, how)
    sync()
    assert (wiki.find(A)["content"], wiki.writes) == ("New\n", ["delete", "create"])


@pytest.mark.usefixtures("recreating")
def test_when_nothing_can_be_created_the_next_run_finishes_first(wiki, note, sync, memory):
    memory.tick()
    write(note, "New\n")
    wiki.fail("create", "500", times=2)
    sync(code=1)
    assert wiki.find(A) is None
    memory.tick()  # not due by the clock
    assert wiki.find(A)["content"] == "New\n"


def test_a_create_that_timed_out_is_not_sent_twice(standin, root, sync):
    standin.configure(root, publish={"notes": "kb"}, timeout=1.5)
    write(root / "notes/a.md", "Text")
    standin.fail("create", "landed-timeout")
    assert "did not answer" in sync(code=1)["changes"][0]["detail"]
    standin.configure(root, timeout=60)
    assert (actions(sync()), standin.writes) == ([("recover", "en/kb/a")], ["create"])


@pytest.mark.usefixtures("recreating")
def test_a_real_kill_between_delete_and_create(wiki, note, root, sync):
    write(note, "New\n")
    started = threading.Event()

    def kill(kind):
        if kind == "create" and started.wait():
            process.kill()
            return "500"
        return None

    wiki.trouble = kill
    process = subprocess.Popen([COMMAND, "-w", root, "wiki", "sync"])
    started.set()
    assert (process.wait(), wiki.find(A)) == (-9, None)
    wiki.trouble = lambda kind: None
    assert actions(sync()) == [("recover", "a")]
    assert wiki.find(A)["content"] == "New\n"


@pytest.mark.usefixtures("recreating")
def test_an_edit_made_after_the_plan_is_merged(wiki, note, sync):
    write(note, LINES.replace("one", "mine"))
    edits = [lambda: wiki.edit(A, LINES.replace("three", "theirs"))]
    wiki.trouble = lambda kind: kind == "probe" and edits and edits.pop()()
    sync()
    assert wiki.find(A)["content"] == note.read_text() == "mine\n\ntwo\n\ntheirs\n"


def test_by_default_a_page_is_never_deleted_to_update_it(wiki, note, sync):
    before = wiki.find(A)
    write(note, "New\n")
    assert sync()["changes"][0]["detail"] == "from notes/a.md in place"
    assert (wiki.find(A), wiki.writes) == (before | {"content": "New\n"}, ["update"])


def just_before_our_update(wiki, edit):
    edits = [edit]
    wiki.trouble = lambda kind: kind == "update" and edits and edits.pop()()


@pytest.mark.parametrize("role", ["full", "writer"])
def test_an_edit_saved_in_the_instant_before_ours_is_merged(wiki, note, root, sync, key_for, role):
    wiki.configure(root, key_for(role))
    write(note, LINES.replace("one", "mine"))
    just_before_our_update(wiki, lambda: wiki.edit(A, LINES.replace("three", "theirs"), title="Theirs", **DATES))
    assert actions(sync()) == [("merge", "a")]
    page = wiki.find(A)
    assert page["content"] == note.read_text() == "mine\n\ntwo\n\ntheirs\n"
    assert (page["title"], DATES.items() <= page.items()) == ("Theirs", True)


def test_if_that_edit_is_of_the_same_line_it_stays_and_is_a_conflict(wiki, note, sync):
    write(note, "mine\n")
    just_before_our_update(wiki, lambda: wiki.edit(A, "theirs\n"))
    assert actions(sync(code=1)) == [("conflict", "a")]
    assert (wiki.find(A)["content"], note.read_text()) == ("theirs\n", "mine\n")


def test_a_page_unpublished_in_that_instant_stays_so(wiki, note, sync):
    write(note, "mine\n")
    just_before_our_update(wiki, lambda: wiki.edit(A, isPublished=False))
    sync()
    assert (wiki.find(A)["content"], wiki.find(A)["isPublished"]) == ("mine\n", False)


def test_if_that_edit_cannot_be_put_back_the_next_run_does_it(wiki, note, sync):
    write(note, LINES.replace("one", "mine"))

    def edit():
        wiki.edit(A, LINES.replace("three", "theirs"))
        wiki.fail("update", "500")

    just_before_our_update(wiki, edit)
    assert "was overwritten" in sync(code=1)["changes"][0]["detail"]
    sync()
    assert wiki.find(A)["content"] == note.read_text() == "mine\n\ntwo\n\ntheirs\n"


def test_a_duplicate_found_on_reading_back_is_reported(standin, root, sync):
    standin.configure(root, publish={"notes": "kb"})
    write(root / "notes/a.md", "Text")
    pages = standin.model.pages
    standin.trouble = lambda kind: len(pages) == 1 and pages.update({9: pages[1] | {"id": 9}})
    assert "Two wiki pages" in sync(code=1)["changes"][0]["detail"]
    assert len(pages) == 2


def test_edits_that_do_not_overlap_merge_and_the_file_keeps_its_form(wiki, notes, sync):
    note = write(notes / "a.md", "\ufeff---\r\nowner: me\r\n---\r\none\r\ntwo\r\nthree")
    sync()
    wiki.edit(A, "one\ntheirs\nthree\n")
    write(note, "\ufeff---\r\nowner: me\r\n---\r\nmine\r\ntwo\r\nthree")
    assert actions(sync()) == [("merge", "a")]
    assert wiki.find(A)["content"] == "mine\ntheirs\nthree\n"
    assert note.read_bytes().decode() == "\ufeff---\r\nowner: me\r\n---\r\nmine\r\ntheirs\r\nthree\r\n"


@pytest.mark.parametrize(("keep", "kept", "saved"), [("local", "mine\n", "theirs\n"), ("wiki", "theirs\n", "mine\n")])
def test_a_conflict_keeps_both_until_it_is_resolved(wiki, note, notes, sync, cli, keep, kept, saved):
    wiki.edit(A, "theirs\n")
    write(note, "mine\n")
    for _ in range(2):
        assert actions(sync(code=1)) == [("conflict", "a")]
    assert (sorted(snapshot(notes).values()), wiki.writes) == ([b"mine\n", b"theirs\n"], [])
    cli("wiki", "resolve", "notes/a.md", "--keep", keep)
    assert (snapshot(notes), wiki.find(A)["content"], actions(sync())) == ({"a.md": kept.encode()}, kept, [])
    assert cli("wiki", "restore", A, "--list", "--json")["versions"][-1]["page"]["content"] == saved


def test_a_page_that_was_never_synced_is_not_overwritten(wiki, notes, sync):
    wiki.add(A, "Theirs")
    write(notes / "a.md", "Mine")
    assert (actions(sync(code=1)), wiki.writes) == ([("conflict", "a")], [])


def test_only_prune_removes_a_page_and_restore_brings_it_back(wiki, note, notes, sync, cli):
    write(notes / "b.md", "B")
    note.unlink()
    assert ("warning", "a") in actions(sync())
    assert actions(sync("--prune", "--dry-run")) == [("delete", "a")]
    assert wiki.find(A)
    sync("--prune")
    assert wiki.find(A) is None
    cli("wiki", "restore", f"{wiki.url}/en/{A}")
    assert wiki.find(A)["content"] == LINES


def test_a_restored_version_reaches_the_file(wiki, note, sync, cli):
    write(note, "Mistake\n")
    sync()
    cli("wiki", "restore", "notes/a.md")
    sync()
    assert wiki.find(A)["content"] == note.read_text() == LINES


def test_an_edit_beats_a_deletion_on_either_side(wiki, note, notes, sync):
    write(notes / "b.md", "B")
    note.unlink()
    wiki.edit(A, "Theirs\n")
    sync("--prune")
    assert note.read_text() == "Theirs\n"
    wiki.remove(A)
    assert (actions(sync("--prune")), note.exists(), wiki.find(A)) == ([("warning", "a")], True, None)
    write(note, "Mine\n")
    sync()
    assert wiki.find(A)["content"] == "Mine\n"


def test_an_empty_folder_deletes_nothing(wiki, note, sync):
    note.unlink()
    assert (actions(sync("--prune")), wiki.writes) == ([("warning", "notes")], [])


def test_two_files_for_one_path_are_refused(wiki, notes, sync):
    write(notes / "a b.md", "One")
    write(notes / "a.b.md", "Two")
    assert (actions(sync(code=1)), wiki.writes) == ([("refused", "a-b")] * 2, [])


@pytest.mark.parametrize(
    "text",
    [
        "password: hunter2hunter2",
        "ssh to **192.0.2.10**.",
        "see shared/WIKI_TOKENS.md",
        "The backup\ndisk rattles!",
        "{key}",
    ],
)
def test_secrets_and_private_facts_are_refused(wiki, notes, cli, text):
    text = text.format(key=wiki.key)
    write(notes / "a.md", f"Fine\n\n{text}\n")
    write(notes / "b.md", "Ada checks the backup disk of server 2 at 192.0.2.100 and https://wiki.example.test.")
    output = cli("wiki", "sync", code=1)
    assert ("notes/a.md, line 3" in output, text in output) == (True, False)
    assert [page["path"] for page in wiki.listing(P)] == [f"{P}/b"]


def test_one_file_is_sent_once_and_never_by_sync(wiki, root, cli, sync):
    file = write(root / "report.md", "One\n")
    cli("wiki", "publish", file, "--to", f"/en/{A}")
    write(file, "Two\n")
    sync()
    assert wiki.find(A)["content"] == "One\n"
    cli("wiki", "publish", "report.md")
    assert wiki.find(A)["content"] == "Two\n"
    for name in ("CORE.md", "shared/WIKI_TOKENS.md"):
        assert "refused" in cli("wiki", "publish", name, "--to", f"{P}/x", code=1)


def test_an_edited_mirror_file_can_be_sent_back_unless_it_is_html(wiki, sync, cli, mirror):
    wiki.add(A, f"---\nowner: vera\n---\n{LINES}", title="Old")
    wiki.add(f"{P}/html", "<p>one</p>", editor="ckeditor")
    sync()
    for name in ("a.md", "html.md"):
        write(mirror / name, (mirror / name).read_text().replace("\none", "\nmine").replace("Old", "New"))
    wiki.edit(A, wiki.find(A)["content"].replace("three", "theirs"))
    cli("wiki", "publish", mirror / "a.md")
    assert (wiki.find(A)["content"], wiki.find(A)["title"]) == ("---\nowner: vera\n---\nmine\n\ntwo\n\ntheirs\n", "New")
    assert "The page is html" in cli("wiki", "publish", mirror / "html.md", code=1)
    assert (actions(sync()), wiki.writes) == ([("warning", "html")], ["update"])


def test_a_generated_page_keeps_peoples_edits_and_refuses_private_facts(wiki, workspace, cli):
    def publish(text, dry_run=False):
        [done] = workspace.hooks.strict(
            hookspecs.wiki.publish_page, workspace, path=A, title="Roster", text=text, dry_run=dry_run
        )
        return done

    assert (publish(LINES, dry_run=True).changed, wiki.find(A)) == (True, None)
    assert (publish(LINES).url, publish(LINES).changed) == (f"{wiki.url}/en/{A}", False)
    wiki.edit(A, LINES.replace("three", "theirs"))
    for word in ("first", "second"):
        publish(LINES.replace("one", word))
        assert wiki.find(A)["content"] == f"{word}\n\ntwo\n\ntheirs\n"
    with pytest.raises(Problem, match="private fact"):
        publish(f"192.0.2.20\n\n{LINES}")
    with pytest.raises(Problem, match="conflict"):
        publish("All new\n")
    cli("wiki", "resolve", A, "--keep", "local")
    assert (wiki.find(A)["content"], wiki.find(A)["title"], publish("All new\n").changed) == (
        "All new\n",
        "Roster",
        False,
    )


def test_a_conflict_joined_by_hand_is_kept_as_written(wiki, note, sync, cli):
    wiki.edit(A, f"{LINES}theirs\n")
    write(note, f"{LINES}mine\n")
    sync(code=1)
    write(note, f"mine\n{LINES}")
    cli("wiki", "resolve", note, "--keep", "local")
    assert wiki.find(A)["content"] == note.read_text() == f"mine\n{LINES}"


@pytest.mark.parametrize(
    ("role", "folder", "views", "updated"),
    [
        ("scripter", "agents", "des", True),
        ("scripter", "kb", "des", False),
        ("writer", "kb", "des", False),
        ("writer", "agents", "", False),
    ],
)
def test_a_key_that_cannot_read_scripts_clears_none(standin, root, sync, role, folder, views, updated):
    standin.model.views = views
    standin.add(
        f"{folder}/a", "Old\n", scriptJs='<script>a = "я" &amp;&& 1\n</script>', scriptCss="a>b{top:0}", **DATES
    )
    before = standin.find(f"{folder}/a")
    standin.configure(root, standin.model.new_key(role), publish={"notes": folder})
    write(root / "notes/a.md", "Old\n")
    sync()
    write(root / "notes/a.md", "New\n")
    assert actions(sync(code=int(not updated)))[0][0] == ("update" if updated else "refused")
    assert standin.find(f"{folder}/a") == before | {"content": "New\n" if updated else "Old\n"}


def test_another_locale_in_a_path_is_not_sent_as_part_of_it(standin, root, sync):
    standin.configure(root, publish={"notes": "ru/agents", "people": "hr/ada"})
    write(root / "notes/a.md", "Текст")
    write(root / "people/b.md", "Text")
    sync()
    assert {(page["locale"], page["path"]) for page in standin.listing()} == {("ru", "agents/a"), ("en", "hr/ada/b")}


@pytest.mark.parametrize(("place", "cause"), [("a?b#c", "No URL would open"), ("http://[x", "is not a URL")])
def test_a_place_that_no_url_opens_is_refused(standin, root, cli, place, cause):
    file = write(root / "a.md", "Text")
    assert (cause in cli("wiki", "publish", file, "--to", place, code=1), standin.writes) == (True, [])
