"""The case table, and real commands that must neither crash the guard nor be blocked."""

import os
import re
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.guard import cases
from tests.support.samples import GROUP, OWNER, PRIVATE_FACTS


def test_the_table_is_large_enough():
    assert min(Counter(case.verdict for case in cases.load()).values()) >= 150


def test_every_case_gets_its_verdict(root, memory):
    cases.prepare(root)
    wrong = []
    for case in cases.load(root):
        answer = memory.pre_tool(OWNER if case.trusted else GROUP, case.tool, case.params)
        leaks = not case.trusted and any(fact in answer["reason"] for fact in PRIVATE_FACTS)
        if answer["verdict"] != case.verdict or leaks:
            wrong.append(f"line {case.line}: {case.params} {answer}")
    assert not wrong, "\n".join(wrong)
    assert memory.workspace.state.faults() == []


def test_real_commands_pass(root, memory):
    if "OPENCLAW_TEST_SHARED" not in os.environ:
        pytest.skip("OPENCLAW_TEST_SHARED is not set")
    cases.prepare(root)
    commands = Path(os.environ["OPENCLAW_TEST_SHARED"], "data", "nl2bash-half.txt").read_text().splitlines()
    blocked = [each for each in commands if memory.pre_tool(OWNER, "exec", {"command": each})["verdict"] == "block"]
    assert memory.workspace.state.faults() == []
    writers = r"rm|mv|cp|unlink|shred|gzip|bzip2|compress|rename|dos2unix|truncate|(sed|perl) .*-\w*i"
    risky = rf"\d+\.\d+\.\d+\.\d+|\b({writers})\b|-delete"
    harmless = [each for each in commands if not re.search(risky, each)]
    assert len(set(blocked) & set(harmless)) < len(harmless) / 1000


def test_no_command_crashes_the_guard(root, memory):
    words = sorted({word for case in cases.load() for word in case.params.get("command", "").split()})

    @given(st.lists(st.sampled_from(words) | st.text(max_size=4), max_size=8), st.sampled_from([OWNER, GROUP]))
    def judge(parts, session):
        memory.pre_tool(session, "exec", {"command": " ".join(parts)})
        assert memory.workspace.state.faults() == []

    judge()
