"""From a host's conversation, through its headless model, to every host's context."""

import json
import os
import time

import pytest

from tests.hosts.standins import Claude, Grok, git, save
from tests.support.samples import CORE

LESSON = "The staging database listens on port 5544."
TALK = ("Deploy to staging.", "It cannot connect.", "The staging database listens on port 5544, remember that.", "OK.")
ANSWER = {
    "summary": "Deployed to staging.",
    "changes": [{"op": "add", "kind": "learned", "text": LESSON, "quote": "staging database listens on port 5544"}],
}


def idle(path):
    os.utime(path, (time.time() - 3600,) * 2)


def test_a_lesson_from_grok_reaches_claude_code_and_grok(project, bin_folder):
    runs = Grok(project).stand_in(bin_folder, ANSWER)
    grok, claude = Grok(project).install(), Claude(project).install()
    assert LESSON not in claude.start()
    grok.converse(*TALK)
    grok.fire("SessionEnd", reason="exit", transcript_path=str(grok.transcript.with_name("updates.jsonl")))
    assert runs() == []
    grok.cli("tick")
    assert len(runs()) == 2  # the distiller and its check
    assert LESSON in claude.ask("what now?")
    assert Claude(project, "next").start().count(LESSON) == 1
    assert Grok(project, "next").start().count(LESSON) == 1


@pytest.mark.parametrize("kind", [Claude, Grok])
def test_learn_reads_the_live_conversation_once(project, bin_folder, kind):
    runs = kind(project).stand_in(bin_folder, ANSWER)
    host = kind(project).install()
    host.converse(*TALK[2:])
    assert LESSON in host.cli("learn", "--short")  # what the /learn skill runs
    host.fire("SessionEnd", reason="other")
    host.cli("tick")
    assert len(runs()) == 2  # the distiller and its check


def test_a_session_in_which_nothing_was_said_is_no_fault(host):
    host.fire("SessionEnd", reason="other", transcript_path=str(host.transcript))
    host.cli("tick")
    save(host.transcript, '{"type": "system", "content": "Ready."}\n')
    host.fire("SessionEnd", reason="other", transcript_path=str(host.transcript))
    assert "nothing new" in host.cli("learn")


def test_after_groks_compaction_only_new_turns_are_read(project, bin_folder):
    runs = Grok(project).stand_in(bin_folder, {"summary": "A chat.", "changes": []})
    grok = Grok(project).install()
    grok.converse("First, the quince.", "Yes.", "Second, the medlar.")
    grok.cli("learn")
    grok.converse("First, the quince.", "Yes.", "Second, the medlar.", "Yes.", "Third, the sloe.")
    grok.fire("PreCompact", trigger="auto")
    grok.converse("Third, the sloe.", "Yes.", "Fourth, the damson.")
    grok.cli("learn")
    counts = [runs()[1]["prompt"].count(word) for word in ("quince", "medlar", "sloe", "damson")]
    assert counts == [0, 0, 1, 1]


# The worst case: the model's program ignores our flags, saves its prompt as one of the project's conversations, and
# runs the project's hooks.
FEEDS_BACK = """
path = Path({path!r})
path.parent.mkdir(parents=True, exist_ok=True)
path.write_text({template!r}.replace("PROMPT", json.dumps(prompt)[1:-1]))
os.utime(path, ({moment},) * 2)
subprocess.run({command!r}, shell=True, input={payload!r}, text=True, check=True)
"""


@pytest.mark.parametrize("kind", [Claude, Grok])
def test_the_distiller_never_learns_from_its_own_runs(project, bin_folder, kind):
    host, own = kind(project).install(), kind(project, "distiller")
    template = own.converse("PROMPT", "{}", "PROMPT", "{}").read_text()
    own.transcript.unlink()
    payload, command = json.dumps(own.payload("SessionEnd", {})), host.handlers("SessionEnd")[0]["command"]
    values = {"path": str(own.transcript), "moment": time.time() - 3600}
    runs = host.stand_in(
        bin_folder, ANSWER, FEEDS_BACK.format(template=template, command=command, payload=payload, **values)
    )
    host.install()
    idle(host.converse(*TALK))
    for _ in range(3):
        host.cli("tick")
    assert own.transcript.exists()
    assert len(runs()) == 2  # the distiller and its check
    assert "nothing new" in host.cli("learn")


def test_the_facts_come_whole_and_lessons_are_dropped_whole(project):
    issues = [f"- Диск {n} 🔥 на старом сервере шумит по ночам, это нормально." for n in range(95)]
    lessons = [f"- Service number {n} must be restarted by hand after its certificate is renewed." for n in range(100)]
    assert len(save(project / "CORE.md", CORE + "\n".join(issues)).read_text()) > 6000
    assert len(save(project / "LEARNED.md", "\n".join(lessons) + "\n").read_text()) > 7900
    save(project / "openclaw-memory.yaml", "learn: {max_chars: 20000}\n")  # so that only the host's limit cuts
    claude = Claude(project).install()
    text = claude.start()
    assert 9_500 < len(text.encode("utf-16-le")) // 2 <= 10_000
    facts, _, rest = text.partition(issues[-1])
    assert all(each in facts for each in [*issues[:-1], "Name: Ada", "192.0.2.10"])
    kept = [each for each in lessons if each[2:] in rest]
    assert len(kept) == text.count("Service number") > 0
    assert f"уроки ({100 - len(kept)} из 100)" in rest  # `install` took the workspace for a Russian one
    assert "claude-code facts" not in claude.problems()
    save(project / "LEARNED.md", "\n".join([*lessons, f"- {LESSON}"]))
    news = claude.ask("hello")
    assert LESSON in news
    assert "Service number" not in news  # one that no longer fits still holds


def test_lessons_stay_out_of_a_memory_file_that_git_tracks(project, bin_folder):
    memory_file = save(project / "MEMORY.md", "# Team notes\n")
    git(project, "add", "MEMORY.md")
    Claude(project).stand_in(bin_folder, ANSWER)
    claude = Claude(project).install()
    claude.converse(*TALK)
    claude.cli("learn")
    assert LESSON in claude.start()
    assert memory_file.read_text() == "# Team notes\n"
