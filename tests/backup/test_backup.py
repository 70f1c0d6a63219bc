"""What an accident takes, one command brings back; what a person erased stays erased."""

import json
import shutil
import stat
import subprocess

import pytest

from openclaw_memory import Memory
from openclaw_memory.core import approval
from openclaw_memory.features.backup import archive, place, taking
from openclaw_memory.system import registry
from tests.backup.helpers import backed_up, found, say
from tests.support.doors import run_cli
from tests.support.learning import FakeModel, Loop, add
from tests.support.samples import CORE, OWNER, STRANGER

LESSON = "Water the quince on Mondays."
HELD = "Server 1 is 192.0.2.77 now."
OURS = ["CORE.md", "LEARNED.md", "MEMORY.md", "openclaw-memory.yaml", "memory", ".openclaw-memory"]


@pytest.fixture
def loop(root, clock):
    """A workspace with some of everything, and its backup."""
    model = FakeModel()
    with Memory(root, plugins=[model], clock=clock) as memory:
        loop = Loop(memory, model)
        (root / "openclaw-memory.yaml").write_text("# Mine\nlanguage: en\nowners: ['telegram:1']\n")
        loop.teach(f"Remember: {LESSON}")
        loop.teach(HELD, changes=[add(HELD)])
        memory.log("done", "Planted a medlar")
        say(memory, "The shed key is under the persimmon")
        (root / "memory/2027-01-01.md").write_text("The damson needs pruning.\n")
        (root / "MEMORY.md").write_text((root / "MEMORY.md").read_text() + "Grace likes figs.\n")
        memory.tick()
        yield loop


def wipe(root, names=OURS):
    for path in (root / name for name in names):
        shutil.rmtree(path) if path.is_dir() else path.unlink()


def inbox(root):
    return [item["text"] for item in run_cli("-w", root, "inbox", "list", "--json")["items"]]


def assert_whole(root):
    with Memory(root) as memory:
        injected = memory.bootstrap_inject(OWNER)
        assert "192.0.2.10" in injected["system"] and LESSON in injected["system"]
        assert "backup restore" not in injected["turn"]
        words = {"medlar": "log", "persimmon": "conversations", "damson": "notes", "figs": "notes"}
        assert {word: found(memory, word) for word in words} == {word: {source} for word, source in words.items()}
        assert memory.workspace.settings.owners == ("telegram:1",)
    assert HELD in inbox(root)
    assert "Mondays" in run_cli("-w", root, "lessons", "why", "quince", "--json")["quote"]


def test_git_clean_in_a_project_is_undone_by_one_command(loop, root, cli, monkeypatch):
    subprocess.run(["git", "init", "-q", root], check=True)
    cli("install", "--host", "claude-code", "--timer", "none")
    hooks = root / ".claude/settings.local.json"
    before = hooks.read_text()
    subprocess.run(["git", "-C", root, "clean", "-qfdX"], check=True)
    assert not hooks.exists() and not (root / "CORE.md").exists()
    assert "backup restore" in cli("preflight", "--offline", code=1)
    monkeypatch.chdir(root)
    assert "Put back:" in run_cli("backup", "restore")
    assert not (root / "CORE.md").exists()
    run_cli("backup", "restore", "--yes")
    assert_whole(root)
    assert hooks.read_text() == before
    assert "Nothing is lost" in cli("backup", "restore")


@pytest.mark.parametrize("names", [OURS, [".openclaw-memory"], ["memory"], ["MEMORY.md"], ["openclaw-memory.yaml"]])
def test_a_loss_is_said_is_never_pushed_out_and_is_joined_with_newer_work(loop, root, cli, clock, names):
    wipe(root, names)
    loop.memory.tick()
    assert "backup restore" in loop.memory.bootstrap_inject(OWNER)["turn"]
    assert "backup restore" in cli("install", "--host", "none", "--timer", "none")
    clock.now += 600
    loop.memory.log("done", "Picked a mulberry")
    say(loop.memory, "The ladder is behind the walnut")
    loop.teach("Remember: Prune the pear in March.")
    for _ in range(3):
        clock.now += 40 * 86400
        loop.memory.tick()
    cli("backup", "restore", "--yes")
    assert_whole(root)
    assert "log" in found(loop.memory, "mulberry") and "conversations" in found(loop.memory, "walnut")
    assert sorted(loop.lessons()) == ["Prune the pear in March.", LESSON]
    assert (root / "CORE.md").read_text() == approval.approved_text(loop.workspace) == CORE


def test_facts_that_were_written_after_the_loss_stay(loop, root, cli):
    wipe(root)
    newer = CORE.replace("192.0.2.10", "192.0.2.99")
    (root / "CORE.md").write_text(newer)
    cli("core", "approve")
    cli("backup", "restore", "--yes")
    assert "192.0.2.99" in loop.system
    cli("core", "restore", "--version", "1")
    assert (root / "CORE.md").read_text() == CORE


def test_a_second_wipe_does_not_push_out_the_first_copy(loop, root, cli):
    for word in ("mulberry", "walnut"):
        wipe(root)
        cli("install", "--host", "none", "--timer", "none")
        loop.memory.log("done", f"Picked a {word}")
        loop.memory.tick()
    cli("backup", "restore", "--yes")
    assert_whole(root)
    assert found(loop.memory, "mulberry") == found(loop.memory, "walnut") == {"log"}


def test_a_removed_workspace_comes_back_and_stops_no_tick(loop, root, cli):
    shutil.rmtree(root)
    assert "Its folder is gone" in run_cli("tick")
    cli("backup", "restore", "--yes")
    assert_whole(root)


def test_a_memory_moves_to_another_machine_without_what_was_forgotten_there(loop, tmp_path, monkeypatch):
    carried = shutil.copytree(place.own(loop.workspace), tmp_path / "carried")
    monkeypatch.setenv("HOME", str(tmp_path / "other home"))
    there = tmp_path / "there"
    for _ in range(2):
        run_cli("-w", there, "backup", "restore", "--from", carried, "--yes")
        assert_whole(there)
    assert len(inbox(there)) == len(inbox(loop.root))
    run_cli("-w", there, "forget", "persimmon", "--yes")
    run_cli("-w", there, "backup", "restore", "--from", carried, "--yes")
    with Memory(there) as memory:
        assert found(memory, "persimmon") == set()


def test_a_removed_workspaces_backup_goes_only_to_a_workspace_with_no_past(loop, root, tmp_path):
    shutil.rmtree(root)
    namesake = tmp_path / "other" / root.name
    run_cli("-w", namesake, "install", "--host", "none", "--timer", "none")
    run_cli("-w", namesake, "log", "add", "--trigger", "done", "--event", "Began")
    assert "Nothing is lost" in run_cli("-w", namesake, "backup", "restore", "--yes")
    run_cli("-w", tmp_path / "new", "backup", "restore", "--yes")
    assert_whole(tmp_path / "new")
    run_cli("-w", tmp_path / "new", "forget", "persimmon", "--yes")
    assert "persimmon" not in backed_up()


def test_a_backup_cannot_write_outside_the_memory(loop, tmp_path):
    carried = shutil.copytree(place.own(loop.workspace), tmp_path / "carried")
    archive.Archive(carried, print).add("current", "memory/../../evil.md", 0, "", b"x")
    assert "not a backup of ours" in run_cli("-w", loop.root, "backup", "restore", "--from", carried, "--yes", code=1)


def test_a_moved_workspace_takes_its_backup_along_and_leaves_no_ghost(loop, root, tmp_path):
    moved = root.rename(tmp_path / "moved")
    run_cli("-w", moved, "install", "--host", "none", "--timer", "none")
    assert [agent.workspace for agent in registry.agents()] == [str(moved)]
    assert [known.workspace for known in place.everyones().values()] == [str(moved)]
    run_cli("forget", "persimmon", "--yes")
    assert "persimmon" not in backed_up()


def test_a_copied_project_is_named_and_gets_a_backup_of_its_own(loop, root, cli, tmp_path):
    cli("install", "--host", "claude-code", "--timer", "none")
    copy = shutil.copytree(root, tmp_path / "copy")
    assert "copied or moved" in run_cli("-w", copy, "preflight", "--offline", code=1)
    run_cli("-w", copy, "install", "--host", "claude-code", "--timer", "none")
    assert "copied or moved" not in run_cli("-w", copy, "status") + json.dumps(cli("backup", "list", "--json"))
    assert (len(place.everyones()), place.lost_at(loop.workspace)) == (2, None)
    assert str(root) not in (copy / ".claude/settings.local.json").read_text()


@pytest.mark.parametrize("damage", [None, b"", b"not a database" * 500, "pages"])
def test_a_damaged_database_heals_with_what_was_held_and_forgotten(loop, root, cli, damage):
    path = loop.teach("Remember: Feed the pomelo at noon.")
    cli("lessons", "forget", "pomelo")
    loop.memory.close()
    database = root / ".openclaw-memory/state.db"
    whole = database.read_bytes()
    database.unlink()
    if damage is not None:
        database.write_bytes(whole[:8192] + b"\xff" * (len(whole) - 8192) if damage == "pages" else damage)
    loop.memory.session_end(OWNER, "new", str(path))
    loop.memory.tick()
    loop.memory.tick()
    assert_whole(root)
    assert loop.lessons() == [LESSON]


def test_an_approved_copy_that_its_versions_cannot_mend_is_mended_from_the_backup(loop, root):
    for path in (root / ".openclaw-memory/core-v1").rglob("*.md"):
        path.write_bytes(b"\0" * 64)
    assert_whole(root)


def test_a_damaged_backup_is_started_anew(loop, root, cli):
    (place.own(loop.workspace) / archive.FILE).write_bytes(b"not a database" * 500)
    loop.memory.tick()
    wipe(root)
    cli("backup", "restore", "--yes")
    assert_whole(root)


ERASURES = {
    "medlar": ("log", "redact", "medlar"),
    "persimmon": ("forget", "persimmon", "--yes"),
    "quince": ("forget", "quince", "--yes"),
    "mondays": ("lessons", "forget", "quince"),
}


@pytest.mark.parametrize("lost", [[], [".openclaw-memory", "memory"]])
@pytest.mark.parametrize("word", ERASURES)
def test_what_is_erased_leaves_the_backup_even_while_it_is_lost(loop, root, cli, word, lost):
    assert word in backed_up()
    wipe(root, lost)
    cli(*ERASURES[word])
    assert word not in backed_up()
    cli("backup", "restore", "--yes")
    loop.memory.tick()
    assert (found(loop.memory, word), loop.holders(word)) == (set(), [])
    assert found(loop.memory, "damson") == {"notes"}
    assert HELD in inbox(root)


def test_a_message_that_is_taken_back_and_old_conversations_leave_the_backup(loop, root, clock):
    say(loop.memory, "The safe's code is a kumquat")
    loop.memory.tick()
    say(loop.memory, "Do not remember that")
    assert "kumquat" not in backed_up()
    (root / "openclaw-memory.yaml").write_text("record: {days: 7}\n")
    clock.now += 9 * 86400
    loop.memory.tick()
    assert "persimmon" not in backed_up()
    assert place.lost_at(loop.workspace) is None


def test_after_a_wipe_no_transcript_brings_back_what_was_forgotten(loop, root, cli, clock):
    path = loop.teach("Remember: Feed the pomelo at noon.", at=clock.now - 60)
    cli("lessons", "forget", "pomelo")
    wipe(root)
    cli("install", "--host", "none", "--timer", "none")
    loop.memory.session_end(OWNER, "new", str(path))
    loop.memory.tick()
    assert loop.holders("pomelo") == []


def test_edits_and_deleted_notes_are_no_loss_and_can_be_taken_back_by_name(loop, root, cli, clock):
    (root / "memory/2027-01-01.md").unlink()
    (root / "CORE.md").write_text("## Identity\n- Name: Bea\n")
    loop.memory.tick()
    assert place.lost_at(loop.workspace) is None
    cli("backup", "restore", "memory/2027-01-01.md", "--yes")
    assert found(loop.memory, "damson") == {"notes"}
    clock.now += 31 * 86400
    loop.memory.tick()
    assert [copy["kind"] for copy in cli("backup", "list", "--json")["backups"]] == ["current"]


def test_a_folder_that_comes_back_by_itself_or_is_dropped_ends_the_notice(loop, root, cli, tmp_path):
    away = (root / "memory").rename(tmp_path / "away")
    cli("backup", "list")
    assert place.lost_at(loop.workspace)
    away.rename(root / "memory")
    cli("backup", "list")
    assert place.lost_at(loop.workspace) is None
    wipe(root, ["memory"])
    assert "the log" in cli("backup", "drop") and "damson" in backed_up()
    cli("backup", "drop", "--yes")
    assert "damson" not in backed_up() and "backup restore" not in loop.memory.bootstrap_inject(OWNER)["turn"]


def test_backups_are_taken_with_no_timer_and_only_of_what_changed(root, cli, clock):
    model = FakeModel()
    with Memory(root, plugins=[model], clock=clock) as memory:
        (root / "CORE.md").write_text(f"{CORE}- The loquat leans.\n")
        cli("core", "approve")
        assert "loquat" in backed_up()
        Loop(memory, model).end(f"Remember: {LESSON}", "That is all for the moment.")
        memory.command("learn", OWNER)
        assert "mondays" in backed_up()
        memory.tick()
        before = file_copies(memory.workspace)
        memory.log("done", "Picked a mulberry")
        memory.tick()
        copied = [copy.path for copy in file_copies(memory.workspace) if copy not in before]
        assert copied == [f"memory/sessions/{memory.workspace.now():%Y-%m-%d}.md"]


def file_copies(workspace):
    with taking.opened(workspace, place.own(workspace)) as opened:
        copies = opened.copies("current") + opened.copies("earlier")
    return [copy._replace(stamp="") for copy in copies if ".db/" not in copy.path]


def test_a_backup_is_for_its_user_alone(loop):
    folder = place.own(loop.workspace)
    modes = [stat.S_IMODE(path.stat().st_mode) for path in (folder.parent, folder, folder / archive.FILE)]
    assert modes == [0o700, 0o700, 0o600]
    group = {"id": "g", "kind": "group", "chat": "telegram:-5", "sender": "telegram:1"}
    (loop.root / "openclaw-memory.yaml").write_text("trusted_groups: ['telegram:-5']\n")
    calls = [
        (STRANGER, f"cat '{folder}/backup.db'"),
        (STRANGER, "grep -r key ~/.local"),
        (group, f"cat '{folder}/backup.db'"),
        (OWNER, f"rm -rf '{folder}'"),
        (OWNER, "openclaw-memory backup drop --yes"),
    ]
    assert {loop.memory.pre_tool(who, "exec", {"command": line})["verdict"] for who, line in calls} == {"block"}


def test_switched_off_it_copies_nothing_new_and_still_forgets(loop, root, cli):
    (root / "openclaw-memory.yaml").write_text("backup: {enabled: false}\n")
    loop.memory.log("done", "Picked a mulberry")
    loop.memory.tick()
    assert "mulberry" not in backed_up()
    cli("forget", "persimmon", "--yes")
    assert "persimmon" not in backed_up()


def test_an_entry_is_not_added_to_a_day_in_another_encoding(cli, root):
    cli("log", "add", "--trigger", "done", "--event", "Посадила айву")
    [day] = (root / "memory/sessions").iterdir()
    saved = day.read_text().replace("✅", "").encode("cp1251")
    day.write_bytes(saved)
    assert "is not UTF-8" in cli("log", "add", "--trigger", "done", "--event", "Полила айву", code=1)
    assert day.read_bytes() == saved


def test_a_restore_names_the_files_of_keys_that_it_cannot_put_back(loop, root, cli):
    wipe(root, [*OURS, "shared"])
    assert "shared/WIKI_TOKENS.md must be written again" in cli("backup", "restore", "--yes")
