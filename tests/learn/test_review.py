"""The files, hand edits, and what people do with lessons."""

from datetime import UTC, datetime

import pytest

from openclaw_memory.features.learn import review
from openclaw_memory.hookspecs import hookimpl
from tests.support.learning import add, configure, remembering
from tests.support.samples import OWNER

DAY = 86400
SOUND = "Deploys need a fresh database dump first"


def test_hand_edits_are_kept_even_one_made_while_the_model_thinks(loop, cli):
    loop.teach("Remember: Lunch is at noon", "Remember: The printer jams")
    path = loop.root / "LEARNED.md"

    def thinking(prompt):
        text = path.read_text().replace("- [learned] The printer jams\n", "").replace("noon", "one")
        path.write_bytes(f"\ufeff{text}\n## Mine\n* Tea before\n  coffee".replace("\n", "\r\n").encode())
        return remembering(prompt)

    loop.teach(f"Remember: {SOUND}", changes=thinking)
    wanted = f"- [learned] Lunch is at one\n\n## Mine\n* Tea before\n  coffee\n- [learned] {SOUND}\n"
    assert path.read_bytes().decode().endswith(wanted.replace("\n", "\r\n"))
    assert [x["text"] for x in cli("lessons", "--json")["lessons"]] == ["Lunch is at one", "Tea before coffee", SOUND]
    assert "Tea before coffee" in loop.system


def test_a_deleted_file_and_a_dropped_mirror_are_rebuilt_and_a_lost_database_loses_no_lesson(loop):
    loop.teach(f"Remember: {SOUND}")
    (loop.root / "LEARNED.md").unlink()
    (loop.root / "MEMORY.md").write_text("# Rewritten by the host\n")
    loop.tick()
    assert loop.lessons() == loop.lessons("MEMORY.md") == [SOUND]
    assert (loop.root / "MEMORY.md").read_text().endswith("\n# Rewritten by the host\n")
    loop.memory.close()
    (loop.root / ".openclaw-memory" / "state.db").unlink()
    loop.teach("Remember: Lunch is at noon")
    assert loop.lessons() == [SOUND, "Lunch is at noon"]


def test_the_mirror_never_pushes_lines_out_of_what_is_loaded(loop, cli):
    own = "".join(f"note {n}\n" for n in range(190))
    (loop.root / "MEMORY.md").write_text(own)
    loop.teach("\n".join(f"Remember: Queue {n} drains slowly" for n in range(30)))
    text = (loop.root / "MEMORY.md").read_text()
    assert (text.startswith(own), len(text.splitlines()) <= 200, len(loop.lessons())) == (True, True, 30)
    assert "not mirrored: MEMORY.md would pass 200 lines" in loop.status.summary
    assert loop.memory.bootstrap_inject(OWNER, delivered=["MEMORY.md"])["system"].count("drains slowly") == 30
    cli("uninstall")
    assert ((loop.root / "MEMORY.md").read_text(), len(loop.lessons())) == (own, 30)


def test_broken_markers_are_left_alone_and_stop_no_learning(loop):
    broken = "<!-- openclaw-memory:learned start v1 -->\nmine\n"
    (loop.root / "MEMORY.md").write_text(broken)
    loop.teach(f"Remember: {SOUND}")
    assert ((loop.root / "MEMORY.md").read_text(), loop.lessons()) == (broken, [SOUND])
    assert "markers are broken" in loop.status.summary


def test_a_tracked_memory_file_gets_no_lessons(loop):
    loop.workspace.state.set("git tracks", ["MEMORY.md"])
    loop.teach(f"Remember: {SOUND}")
    assert (loop.lessons(), loop.lessons("MEMORY.md")) == ([SOUND], [])


def test_what_does_not_fit_is_archived_found_by_search_and_returns_when_repeated(loop, clock):
    configure(loop.root, max_lines=5)
    for text in ("The zebrafish tank leaks", "Lunch is at noon", SOUND):
        clock.now += 60
        loop.teach(f"Remember: {text}")
    assert loop.lessons() == ["Lunch is at noon", SOUND]
    assert "memory/lessons-archive.md" in [hit["path"] for hit in loop.memory.search("zebrafish")["hits"]]
    loop.teach("Remember: The zebrafish tank leaks")
    assert loop.lessons("memory/lessons-archive.md") == ["Lunch is at noon"]


def test_forget_erases_every_copy_and_the_conversation_does_not_teach_it_again(loop, cli):
    from tests.support.learning import write_transcript

    text = "The zebrafish tank leaks"
    reply = {"summary": f"{text}.", "changes": [add(text, kind="gotcha")]}
    path = loop.teach(text, changes=reply)
    cli("lessons", "forget", "zebrafish")
    assert loop.holders("zebrafish") == []
    write_transcript(path, [text, "The heater works again"])
    loop.memory.session_end(OWNER, "new", str(path))
    loop.tick()
    assert (len(loop.model.prompts), loop.holders("zebrafish")) == (2, [])
    assert "There is no lesson" in cli("lessons", "why", "L1", code=1)


def test_undo_takes_back_one_step_at_a_time(loop, cli):
    loop.teach("Remember: Staging is on 8081")
    loop.teach("Remember: Staging is on 9090", f"Remember: {SOUND}")
    for left in (["Staging is on 8081"], []):
        cli("lessons", "undo")
        loop.tick()
        assert loop.lessons() == loop.lessons("MEMORY.md") == left
    assert "nothing to undo" in cli("lessons", "undo", code=1)


class Chat:
    def __init__(self, loop):
        self.sent, self.changes = [], 0
        loop.workspace.hooks.manager.register(self)

    @hookimpl
    def notify(self, text):
        self.sent.append(text)
        return True

    @hookimpl
    def files_changed(self, paths):
        self.changes += any(path.name == "shared-instructions.md" for path in paths)


@pytest.fixture
def waiting(loop, clock):
    """A gotcha and a decision, learned on a Friday."""
    clock.now = datetime(2027, 1, 8, 12, tzinfo=UTC).timestamp()
    changes = [add("Staging is on 8081", kind="gotcha"), add(SOUND, kind="decision"), add("Lunch is at noon")]
    loop.teach(*(each["text"] for each in changes), changes=changes)
    return Chat(loop)


def test_the_digest_goes_out_once_on_sunday_and_a_person_settles_it(loop, clock, waiting):
    counts = []
    for _ in range(4):
        clock.now += DAY
        loop.tick()
        counts.append(sum("wait for your decision" in each for each in waiting.sent))
    assert counts == [0, 1, 1, 1]
    assert f"L2 [decision] {SOUND}" in loop.memory.command("memory", OWNER, "inbox")
    assert loop.memory.command("memory", OWNER, "inbox accept l1") == "Accepted L1: Staging is on 8081"
    loop.memory.command("memory", OWNER, "inbox reject L2")
    assert loop.memory.command("memory", OWNER, "inbox") == "The inbox is empty."
    assert "accepted:\n- Staging is on 8081" in loop.system
    assert (loop.system.count("8081"), loop.system.count(SOUND), waiting.changes) == (1, 1, 1)
    loop.teach("Remember: Staging is on 9090")
    assert ("8081" in loop.system, review.accepted(loop.workspace)) == (False, [])


def test_automatic_acceptance_takes_promotions_and_never_a_held_item(loop, clock, waiting):
    configure(loop.root, auto_accept=True)
    loop.teach("Remember: Server 1 is at 192.0.2.99")
    clock.now += 2 * DAY
    loop.tick()
    assert loop.lessons("memory/shared-instructions.md") == ["Staging is on 8081", SOUND]
    assert any("contradicts CORE.md" in each for each in waiting.sent)


def test_a_russian_workspace_gets_russian_files(loop):
    (loop.root / "openclaw-memory.yaml").write_text("language: ru\n")
    loop.teach("Remember: Бэкапы делаем по ночам")
    assert (loop.root / "LEARNED.md").read_text().startswith("# Уроки · ")
    assert "Уроки прошлых разговоров" in loop.system
