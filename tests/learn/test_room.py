"""Dates, the one budget, and files that change under us."""

import threading

from openclaw_memory.features.learn import review
from openclaw_memory.features.learn.lessons import editing
from openclaw_memory.hookspecs import hookimpl
from tests.support.learning import add
from tests.support.samples import OWNER

DAY = 86400
QUEUES = [f"Queue {n} drains slowly" for n in range(4)]


def test_a_lesson_is_dated_and_is_not_delivered_after_its_end(loop, clock):
    today, tomorrow = (f"{loop.workspace.local(clock.now + days * DAY):%Y-%m-%d}" for days in (0, 1))
    text = f"The audit is on {tomorrow}"
    loop.teach("The audit is tomorrow", changes=[add(text, "The audit is tomorrow") | {"until": tomorrow}])
    assert f"[{today}, " in loop.model.prompts[0]
    assert f"[{today}, " in loop.model.checks[0]
    clock.now += DAY
    assert f"{text} ({today})" in loop.system
    assert f"{today}:\n- [learned] {text}" in (loop.root / "MEMORY.md").read_text()
    clock.now += DAY
    assert "audit" not in loop.system + (loop.root / "MEMORY.md").read_text()
    loop.tick()
    assert loop.lessons() == []


def test_a_conversation_dated_a_year_ahead_can_be_corrected(loop, clock):
    loop.teach("Remember: Staging is on 8081", at=clock.now + 365 * DAY)
    clock.now += 60
    loop.teach("Remember: Staging is on 9090")
    assert loop.lessons() == ["Staging is on 9090"]


def test_all_standing_text_has_one_budget_and_the_rest_comes_by_recall(loop):
    class Fleet:
        @hookimpl
        def shared_instructions(self):
            return ["The zebrafish tank is topped up from the blue canister, and never from the tap in the corridor"]

    bare = len(loop.system)
    loop.workspace.hooks.manager.register(Fleet())
    loop.teach("Remember: Lunch is at noon")
    with editing(loop.workspace) as lessons:
        for n in range(260):
            lessons.add("gotcha", f"Queue {n} drains slowly when the exporter of its shard is restarted", "shared", 0)
    system = loop.system
    assert 7800 < len(system) - bare < 8300
    assert ["Lunch" in system, "Queue 259 " in system, "zebrafish" in system] == [True, True, False]
    assert "blue canister" in loop.memory.bootstrap_inject(OWNER, "How is the zebrafish tank topped up?")["turn"]


def test_the_digest_of_a_full_inbox_is_short_and_starts_with_what_is_held(loop):
    with editing(loop.workspace) as lessons:
        for n in range(260):
            lessons.add("gotcha", f"Queue {n} drains slowly after a restart", "finding", 0).inbox = "finding"
        lessons.add("learned", "Server 1 is gone", "held", 0).inbox = "conflict"
    digest = review.chat(loop.workspace, OWNER, "")
    assert (len(digest.split()) < 400, digest.splitlines()[1].startswith("- L261"), " more." in digest) == (True,) * 3


def test_an_emptied_file_is_noticed_and_restored(loop, cli):
    loop.teach("Remember: Lunch is at noon")
    (loop.root / "LEARNED.md").write_text("")
    loop.tick()
    assert "1 lesson left LEARNED.md at once" in cli("preflight", "--offline")
    cli("lessons", "restore")
    assert (loop.lessons(), "at once" in loop.status.summary) == (["Lunch is at noon"], False)


def test_a_stash_and_its_pop_lose_neither_lessons_nor_the_inbox(loop):
    path = loop.root / "LEARNED.md"
    committed = path.read_text()
    loop.teach(*QUEUES, changes=[add(text, kind="gotcha") for text in QUEUES])
    stashed = path.read_text()
    path.write_text(committed)
    loop.tick()
    assert ("4 lessons left" in loop.status.summary, loop.status.data["inbox"]) == (True, 0)
    path.write_text(stashed)
    loop.tick()
    assert ("lessons left" in loop.status.summary, loop.status.data["inbox"], loop.lessons()) == (False, 4, QUEUES)


def test_conflict_markers_are_reported_and_not_delivered(loop):
    (loop.root / "LEARNED.md").write_text("<<<<<<< HEAD\n- Tea first\n=======\n- Coffee first\n>>>>>>> stash\n")
    told = loop.system + (loop.root / "MEMORY.md").read_text()
    assert [text in told for text in ("Tea", "Coffee", "<<<<", "====", ">>>>")] == [True, True, False, False, False]
    assert "conflict markers" in loop.status.summary


def test_no_append_during_a_rewrite_is_lost(loop):
    done, counts = threading.Event(), {"LEARNED.md": 0, "MEMORY.md": 0}

    def append():
        while not done.wait(0.01):
            for name in counts:
                with (loop.root / name).open("a") as file:
                    file.write(f"Mine {name[0]}{counts[name]}.\n")
                counts[name] += 1

    (loop.root / "openclaw-memory.yaml").write_text("learn: {max_lines: 100000, max_chars: 1000000}\n")
    writer = threading.Thread(target=append)
    writer.start()
    try:
        for n in range(8):
            loop.teach(f"Remember: Queue {n} drains slowly")
    finally:
        done.set()
        writer.join()
    for name, count in counts.items():
        text = (loop.root / name).read_text()
        assert [n for n in range(count) if text.count(f"Mine {name[0]}{n}.") != 1] == []
    assert len(loop.lessons()) == 8
