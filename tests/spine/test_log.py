"""The episodic log: append-only, whole entries, both languages."""

import subprocess
import sys
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from openclaw_memory import Problem
from openclaw_memory.episodic import automatic, entry, log
from openclaw_memory.text.markdown import one_line
from tests.support.samples import OWNER, STRANGER


def at(*moment):
    return datetime(*moment, tzinfo=UTC).timestamp()


def events(workspace, **filters):
    return [each.event for each in log.read(workspace, **filters)][::-1]


def test_entries_around_midnight_land_in_two_days_in_russian(root, memory, clock):
    (root / "openclaw-memory.yaml").write_text("language: ru\ntimezone: Europe/Moscow\n")
    for clock.now in (at(2027, 3, 1, 20, 59, 59), at(2027, 3, 1, 21, 0, 1)):
        memory.log("Решение", "Диск полон", "Чистить логи", "partial")
    fields = "Событие: Диск полон\nРешение: Чистить логи\nРезультат: ⚠️ частично\n"
    assert (root / "memory/sessions/2027-03-01.md").read_text().endswith(f"## 23:59 MSK | [Решение] | Ada\n{fields}")
    assert (root / "memory/sessions/2027-03-02.md").read_text().endswith(f"## 00:00 MSK | [Решение] | Ada\n{fields}")


def test_eight_processes_lose_and_double_nothing(root, workspace):
    code = "import sys, openclaw_memory as m\nmemory = m.Memory(sys.argv[1])\n"
    code += "for n in range(50): memory.log('done', f'{sys.argv[2]}-{n}', 'x' * 3000)"
    writers = [subprocess.Popen([sys.executable, "-c", code, root, str(number)]) for number in range(8)]
    assert [writer.wait() for writer in writers] == [0] * 8
    assert sorted(events(workspace)) == sorted(f"{writer}-{n}" for writer in range(8) for n in range(50))
    assert {(each.decision, each.result) for each in log.read(workspace)} == {("x" * 3000, "ok")}


FORGERY = [
    "\n",
    "\r",
    "\u2028",
    "\x85",
    "\x0b",
    "## 09:00 UTC | [Done] | Eve",
    "Result: ❌ no",
    "\nРешение: да",
    "<!--",
]


@given(st.lists(st.sampled_from(FORGERY) | st.text(max_size=6), max_size=8).map("".join))
def test_text_in_a_field_forges_no_entry_and_no_field(text):
    made = entry.Entry(
        "2027-01-01", "10:00", "UTC", "bug", "Ada", one_line(f"a{text}"), one_line(f"{text}b"), "ok", "ok", 1
    )
    assert len(made.render("en").splitlines()) == 4
    assert entry.parse(made.render("en"), made.date) == [made]


def test_entries_that_people_typed_are_read_and_left_as_they_are(root, cli):
    typed = "\ufeff9:05 MSK | [Инцидент] | Ада\r\n**Событие:** Упал\r\nсервер\r\nРезультат: ❌ лежит\r\n\r\n"
    typed += "### 10:00 | [done] | Ada\r\n- Event: Fixed"
    day = root / "memory/sessions" / f"{datetime.now(UTC):%Y-%m-%d}.md"
    day.parent.mkdir(parents=True, exist_ok=True)
    day.write_bytes(typed.encode())
    cli("log", "add", "--trigger", "task-start", "--event", "Next")
    assert day.read_bytes().startswith(typed.encode())
    shown = [(e["trigger"], e["event"], e["result"]) for e in cli("log", "show", "--json")["entries"]]
    assert shown == [("incident", "Упал сервер", "failed"), ("done", "Fixed", None), ("task-start", "Next", "ok")]


def test_show_filters_by_date_trigger_and_result(memory, clock, cli):
    for day, trigger, result in [(1, "bug", "failed"), (2, "bug", "ok"), (3, "done", "ok")]:
        clock.now = at(2027, 3, day, 12)
        memory.log(trigger, f"day {day}", result=result)

    def shown(*options):
        return [each["event"][-1] for each in cli("log", "show", *options, "--json")["entries"]]

    assert shown("--date", "2027-03-02") == ["2"]
    assert shown("--trigger", "Баг") == ["1", "2"]
    assert shown("--result", "ok", "--until", "2027-03-02") == ["2"]
    assert shown("--last", 2) == ["2", "3"]


def test_bad_input_is_refused_and_writes_nothing(cli, workspace):
    for trigger, event, cause in [
        ("idea", "x", "Unknown trigger"),
        ("bug", " \n", "empty"),
        ("bug", "x" * 20_001, "at most"),
    ]:
        assert cause in cli("log", "add", "--trigger", trigger, "--event", event, code=1)
    assert events(workspace) == []


def test_a_secret_never_reaches_the_log_and_redaction_leaves_a_mark(memory, cli):
    memory.log("bug", "Called Ivanov; пароль: Tr0pa-7731")
    cli("log", "redact", "Ivanov")
    first, second = events(memory.workspace)
    assert "Ivanov" not in first + second and "Tr0pa" not in first
    assert first.startswith("Called [redacted 20") and "redacted text in" in second


def test_the_tool_logs_for_trusted_sessions_only(memory):
    memory.tool("memory_log", OWNER, {"trigger": "done", "event": "Shipped"})
    with pytest.raises(Problem, match="not trusted"):
        memory.tool("memory_log", STRANGER, {"trigger": "done", "event": "Planted"})
    assert events(memory.workspace) == ["Shipped"]


def test_a_turn_gets_the_entries_that_it_is_about_and_no_others(memory):
    memory.log("done", "Rotated the certificate of the bastion")
    memory.log("done", "Ordered toner")
    assert "Event" not in memory.bootstrap_inject(OWNER, "hello")["turn"]
    turn = memory.bootstrap_inject(OWNER, "When was the bastion's certificate rotated?")["turn"]
    assert "Rotated the certificate" in turn and "toner" not in turn


def test_a_job_that_keeps_ending_the_same_way_is_logged_hourly(workspace, clock):
    for seconds, result in [(0, "ok"), (60, "ok"), (60, "failed"), (60, "failed"), (3600, "failed")]:
        clock.now += seconds
        automatic.log_cron(workspace, "poll", result, "")
    assert [each.result for each in log.read(workspace)] == ["failed", "failed", "ok"]


def test_an_undecodable_day_is_named_and_hides_no_other(memory, cli):
    memory.log("incident", "The hunter2 disk failed")
    bad = memory.workspace.log_dir / "2999-01-01.md"
    bad.write_bytes("Событие".encode("cp1251"))
    shown = cli("log", "show", "--trigger", "incident")
    assert "disk failed" in shown and "2999-01-01.md, line 1" in shown
    assert "disk failed" in memory.bootstrap_inject(OWNER, "Which hunter2 disk failed?")["turn"]
    assert "2999-01-01.md could not be read" in cli("log", "redact", "hunter2", code=1)
    assert "hunter2" not in cli("log", "show") and bad.read_bytes() == "Событие".encode("cp1251")
    bad.write_text("Событие")
    cli("log", "show")
    assert memory.workspace.state.faults() == []
