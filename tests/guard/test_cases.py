"""The case table, and real commands that must not crash the guard."""

import os
import re
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from openclaw_memory import Memory
from openclaw_memory.hookspecs import hookimpl
from openclaw_memory.hookspecs.agent import Protected
from tests.guard import cases
from tests.support.samples import GROUP, OWNER, PRIVATE_FACTS


def test_the_table_is_large_enough():
    assert min(Counter(case.verdict for case in cases.load()).values()) >= 150


def answer_to(memory, case):
    session = OWNER if case.trusted else GROUP
    if case.tool == "reply":
        return memory.pre_reply(session, case.params["text"])
    return memory.pre_tool(session, case.tool, case.params)


@pytest.mark.parametrize("table", ["cases.txt", "everyday.txt"])
def test_every_case_gets_its_verdict(root, memory, table):
    cases.prepare(root)
    wrong = []
    for case in cases.load(root, table):
        answer = answer_to(memory, case)
        leaks = not case.trusted and any(fact in answer["reason"] for fact in PRIVATE_FACTS)
        if answer["verdict"] != case.verdict or leaks:
            wrong.append(f"line {case.line}: {case.params} {answer}")
    assert not wrong, "\n".join(wrong)
    assert memory.workspace.state.faults() == []


# Three English words in a row, outside backticks.
ENGLISH = r"\b[A-Za-z]+ [a-z]+ [a-z]+\b"


@pytest.fixture
def russian(root):
    cases.prepare(root)
    (root / "openclaw-memory.yaml").write_text("language: ru\n")
    with Memory(root) as memory:
        yield memory


def english_in(text):
    return re.findall(ENGLISH, re.sub(r"`[^`]*`|\([^)]*\)", "", text))


@pytest.mark.parametrize("table", ["cases.txt", "everyday.txt"])
def test_every_block_has_a_russian_reason_in_a_russian_workspace(root, russian, table):
    wrong = []
    for case in cases.load(root, table):
        if case.verdict == "block":
            answer = answer_to(russian, case)
            is_russian = answer["reason"].startswith("Защита памяти: ") and not english_in(answer["reason"])
            if answer["verdict"] != "block" or not is_russian:
                wrong.append(f"line {case.line}: {answer}")
    assert not wrong, "\n".join(wrong)
    assert russian.workspace.state.faults() == []


def test_a_russian_reason_that_is_quoted_back_is_neither_a_claim_nor_a_source(russian):
    claim = "Server 1: 203.0.113.9"
    reason = russian.pre_reply(OWNER, claim)["reason"]
    assert russian.pre_reply(OWNER, f"Защита памяти: {claim}")["verdict"] == "allow"
    russian.bootstrap_inject(OWNER, reason)
    assert verdict(russian, "ssh 203.0.113.9") == "block"


def test_the_commands_the_panel_and_the_log_are_russian(root, russian, cli):
    russian.pre_reply(OWNER, "Server 1: 203.0.113.9")
    russian.pre_tool(GROUP, "exec", {"command": "cat $FILE"})
    assert "заблокировано  ответ: 203.0.113.9 — неверный адрес" in cli("guard", "blocks")
    assert "может использовать 192.0.2.77" in cli("guard", "allow", "192.0.2.77")
    assert "заблокировано: 2; последнее: файл, не названный в команде (закрытая память" in cli("status")
    assert "Защита остановила" in "".join(path.read_text() for path in (root / "memory/sessions").glob("*.md"))


def verdict(memory, command):
    return memory.pre_tool(OWNER, "exec", {"command": command})["verdict"]


def test_a_sweep_by_age_is_blocked_once_it_would_take_a_protected_file(root, memory):
    cases.prepare(root)
    sweeps = ["find . -type f -mtime +30 -delete", "find . -mmin +600 -type f | xargs rm"]
    assert [verdict(memory, each) for each in sweeps] == ["allow", "allow"]
    assert verdict(memory, "find . -type f -mtime -1 -delete") == "block"
    os.utime(root / cases.LOG, (0, 0))
    assert [verdict(memory, each) for each in sweeps] == ["block", "block"]


def test_a_replacement_across_the_tree_must_spare_protected_text_and_the_database(root, memory):
    cases.prepare(root)
    assert verdict(memory, "find . -name '*.md' -exec sed -i s/old_name/new_name/ {} +") == "allow"
    assert verdict(memory, "find . -name '*.md' -exec sed -i s/Step/Move/ {} +") == "block"
    assert verdict(memory, "find . -type f -exec sed -i s/old_name/new_name/ {} +") == "block"


def test_exactly_the_listed_real_commands_are_blocked(root, memory):
    if "OPENCLAW_TEST_SHARED" not in os.environ:
        pytest.skip("OPENCLAW_TEST_SHARED is not set")
    cases.prepare(root)
    commands = Path(os.environ["OPENCLAW_TEST_SHARED"], "data", "nl2bash-half.txt").read_text().splitlines()
    blocked = {number for number, command in enumerate(commands, 1) if verdict(memory, command) == "block"}
    listing = Path(__file__).with_name("nl2bash-blocked.txt").read_text()
    listed = set(map(int, re.sub("#.*", "", listing).split()))
    assert {number: commands[number - 1] for number in blocked ^ listed} == {}
    assert memory.workspace.state.faults() == []


def test_no_command_crashes_the_guard(root, memory):
    words = sorted({word for case in cases.load() for word in case.params.get("command", "").split()})

    @given(st.lists(st.sampled_from(words) | st.text(max_size=4), max_size=8), st.sampled_from([OWNER, GROUP]))
    def judge(parts, session):
        memory.pre_tool(session, "exec", {"command": " ".join(parts)})
        assert memory.workspace.state.faults() == []

    judge()


def test_a_house_rule_keeps_its_owners_words_in_a_russian_reason(root):
    rules = "guard:\n  rules:\n    - {pattern: reboot, message: 'Ask {Bob} first.'}\n"
    (root / "openclaw-memory.yaml").write_text(f"language: ru\n{rules}")
    with Memory(root) as memory:
        answer = memory.pre_tool(OWNER, "exec", {"command": "reboot"})
    assert answer["reason"] == "Защита памяти: Это запрещено внутренним правилом: Ask {Bob} first."


@pytest.mark.parametrize(
    ("reason", "shown"),
    [("it holds the backups of memory", "резервные копии"), ("it holds {braces}", "It holds {braces}. Спроси")],
)
def test_a_plugins_reason_is_translated_if_it_can_be_and_stays_text(root, reason, shown):
    class Plugin:
        @hookimpl
        def protected(self):
            return [Protected(str(root / "notes.txt"), "secret", reason)]

    (root / "openclaw-memory.yaml").write_text("language: ru\n")
    with Memory(root, plugins=[Plugin()]) as memory:
        assert shown in memory.pre_tool(OWNER, "read", {"path": "notes.txt"})["reason"]
