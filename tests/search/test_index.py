"""The index follows the files, survives damage and is shared between processes."""

import fcntl
import os
import shutil
import subprocess
import threading
import time
from contextlib import ExitStack

import pytest

from openclaw_memory import Memory, hookimpl
from openclaw_memory.features.search.index import Index
from openclaw_memory.hookspecs.search import Embedder
from openclaw_memory.system import background
from openclaw_memory.system.watch import WATCHER
from tests.support.doors import COMMAND
from tests.support.gateway import wait_for
from tests.support.samples import OWNER


def test_an_edit_is_found_at_once(root, cli, write):
    def found(query):
        return [hit["text"] for hit in cli("search", query, "--json")["hits"]]

    note, other = write("memory/db.md", "port 5433\n"), write("memory/old.md", "quince\n")
    assert (found("5433"), found("quince")) == (["port 5433"], ["quince"])
    before = note.stat()
    write("memory/.swap", "port 6544\n").replace(note)
    os.utime(note, ns=(before.st_atime_ns, before.st_mtime_ns))
    other.unlink()
    assert (found("6544"), found("5433"), found("quince")) == (["port 6544"], [], [])


def test_a_large_workspace_in_serve_is_watched(root, workspace, write, paths):
    workspace.long_lived = True
    for number in range(120):
        write(f"memory/{number}.md", "filler")
    index = workspace.service(Index)

    def settled():
        assert paths("quince") is not None
        return WATCHER.covers(index._scanner.changed) and index.scan() is index.scan()

    for path in ("memory/7.md", "memory/new/deep/a.md", "memory/new/deep/a.md", "shared/standards/b.md"):
        wait_for(settled, 20)
        write(path, "quince")
        wait_for(lambda path=path: paths("quince") == [path], 20)
        wait_for(settled, 20)
        shutil.rmtree(root / "memory/new") if "new" in path else (root / path).unlink()
        wait_for(lambda: paths("quince") == [], 20)


@pytest.mark.parametrize("pattern", ["meta.json", ".managed.json", "*.idx", "*.store", "*"])
@pytest.mark.parametrize(
    "damage", [lambda data: b"", lambda data: data[: len(data) // 2], lambda data: b"x" * 60 + data[60:], None]
)
def test_a_damaged_index_is_rebuilt(root, cli, write, pattern, damage):
    write("shared/standards/a.md", "# Quince\nPick the quince in autumn.")
    cli("index")
    for file in list((root / ".openclaw-memory/index").glob(f"*/{pattern}")):
        file.write_bytes(damage(file.read_bytes())) if damage else file.unlink()
    with Memory(root) as memory:
        assert "in autumn" in memory.bootstrap_inject(OWNER, "When do we pick quince?")["turn"]
    assert [hit["path"] for hit in cli("search", "quince", "--json")["hits"]] == ["shared/standards/a.md"]
    with Memory(root) as memory:
        assert memory.workspace.service(Index).summary().waiting == 0
        assert memory.workspace.state.faults() == []


@pytest.mark.parametrize("locks", ["locks/index.lock", "index/*/.tantivy-writer.lock", "index/*/.tantivy-*.lock"])
def test_a_locked_index_holds_nothing_up(root, cli, write, locks):
    write("shared/standards/a.md", "# Quince\nPick the quince in spring.")
    cli("index")
    write("shared/standards/a.md", "# Quince\nPick the quince in autumn.")
    answers = []

    def ask():
        with Memory(root) as memory:
            answers.append(memory.bootstrap_inject(OWNER, "When do we pick quince?")["turn"])
            answers.append(str(memory.search("quince")))

    with ExitStack() as held:
        found = list((root / ".openclaw-memory").glob(locks))
        for path in found:
            fcntl.flock(held.enter_context(path.open("ab")), fcntl.LOCK_EX)
        thread = threading.Thread(target=ask)
        thread.start()
        thread.join(30)
        assert found
        assert [("autumn" in answer, "spring" in answer) for answer in answers] == [(True, False)] * 2


def test_an_index_that_cannot_be_saved_still_answers_and_says_so(root, workspace, write, paths):
    write("a.md", "quince")
    shutil.rmtree(root / ".openclaw-memory/index", ignore_errors=True)
    blocker = write(".openclaw-memory/index", "a file where the folder should be")
    assert paths("quince") == ["a.md"]
    assert [fault.key for fault in workspace.state.faults()] == ["index"]
    blocker.unlink()
    assert paths("quince") == ["a.md"]
    assert workspace.state.faults() == []


def test_serve_the_command_and_tick_share_a_cold_index(root, write, serve):
    sources = {write(f"memory/{number}.md", f"quince{number} ripens\n" * 50) for number in range(150)}
    before = {path: path.stat().st_mtime_ns for path in sources}
    commands = [["search", "quince149"], ["index"], ["search", "quince149"], ["tick"]]
    rivals = [subprocess.Popen([COMMAND, "-w", root, *args], stdout=subprocess.PIPE, text=True) for args in commands]
    assert serve.call("search", session=OWNER, query="quince149")["hits"][0]["path"] == "memory/149.md"
    outputs = [rival.communicate(timeout=120)[0] for rival in rivals]
    assert [rival.returncode for rival in rivals[:3]] == [0, 0, 0]
    assert [output.count("memory/149.md") for output in outputs[::2]] == [1, 1]
    assert before == {path: path.stat().st_mtime_ns for path in sources}


def test_a_kept_listing_misses_no_change(monkeypatch, root, workspace, write, paths):
    monkeypatch.setattr("openclaw_memory.system.changes.COARSEST_CLOCK", 0)
    index = workspace.service(Index)
    write("memory/deep/a.md", "filler")

    def listing():
        time.sleep(0.02)  # past the file clock's tick
        index._scanner.last = None
        return index.scan().listing

    kept = listing()
    write("memory/deep/a.md", "quince")
    assert paths("quince") == ["memory/deep/a.md"]
    assert index.scan().listing is kept
    for path in ("memory/deep/b.md", "shared/standards/new/c.md", "memory/lessons-archive.md"):
        listing()
        write(path, "medlar")
        assert paths("medlar") == [path]
        listing()
        (root / path).unlink()
        assert paths("medlar") == []


def test_in_serve_a_new_conversation_is_found_at_once_with_no_new_listing(memory, workspace, write):
    workspace.long_lived = True
    for number in range(120):
        write(f"wiki/en/{number}.md", "filler")
    index = workspace.service(Index)

    def say(chat, text):
        session = {"id": chat, "kind": "direct"}
        turn = memory.bootstrap_inject(session, text)["turn"]
        memory.turn_end(session, "Noted.")
        return turn

    def settled():
        return index.scan() is index.scan() and WATCHER.covers(index._scanner.changed) and not index._scanner._touched

    say("first", "Good morning")
    wait_for(settled, 20)
    kept = index.scan().listing
    say("second", "We pick the quince in autumn")
    write("scratch.txt", "not a note")
    assert "in autumn" in say("third", "When do we pick quince?")
    assert index.scan().listing is kept
    write("memory/lessons-archive.md", "- [learned] Prune the medlar in February.")
    asking = {"id": "fourth", "kind": "direct"}
    wait_for(lambda: "February" in memory.bootstrap_inject(asking, "When do we prune the medlar?")["turn"], 20)


def test_in_serve_a_small_edit_is_found_before_it_is_saved(workspace, write, texts):
    workspace.long_lived = True
    for number in range(120):
        write(f"memory/{number}.md", f"filler{number}x")
    index = workspace.service(Index)
    index.update()
    busy = threading.Event()
    background.submit("indexer", lambda: busy.wait(20))
    write("memory/7.md", "quince")
    wait_for(lambda: texts("quince") == ["quince"], 20)
    assert "filler7x" not in texts("filler7x")
    assert index.summary().waiting == 1
    busy.set()
    wait_for(lambda: index.summary().waiting == 0, 20)
    assert texts("quince") == ["quince"]


def test_an_embedders_error_is_a_fault_and_costs_no_index(root):
    class Flaky:
        broken = False

        @hookimpl
        def embedder(self):
            return Embedder("flaky", lambda texts, _seconds: [[float("x" if self.broken else 1)] for _ in texts])

    def stored():
        return {path: path.stat().st_ino for path in (root / ".openclaw-memory/index").rglob("*")}

    plugin = Flaky()
    with Memory(root, plugins=[plugin]) as memory:
        memory.tick()
        memory.search("server")
        before = stored()
        plugin.broken = True
        assert "192.0.2.10" in memory.search("server 1")["hits"][0]["text"]
        assert stored() == before
        assert "could not convert" in memory.workspace.state.faults()[0].message


def test_a_stored_problem_follows_the_workspaces_language(cli, write):
    write("memory/open.md", "---\ntitle: Open\n")
    assert "the header is never closed" in cli("index", "--json")["problems"][0]
    write("openclaw-memory.yaml", "language: ru\n")
    assert "шапка файла не закрыта" in cli("index", "--json")["problems"][0]
