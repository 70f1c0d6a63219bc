"""Findings, fixes, proposals and former values are restored and erased like the rest of memory."""

import pytest

from openclaw_memory import Memory
from openclaw_memory.core import proposals, retired
from tests.backup.helpers import backed_up, found, say
from tests.backup.test_backup import wipe
from tests.learn.test_work import DENIED, FIXED, FOUND, LATER, PUSH, deploy, learn, run
from tests.support.doors import run_cli
from tests.support.learning import FakeModel, Loop
from tests.support.samples import OWNER

SAID = "Нашего бухгалтера зовут Аграфена"
WAITING = (2, "Бухгалтер: Аграфена")


@pytest.fixture
def busy(root, clock):
    model = FakeModel()
    with Memory(root, plugins=[model], clock=clock) as memory:
        loop = Loop(memory, model)
        deploy(loop)
        learn(loop)
        say(memory, "Server 1 moved to 198.51.100.61")
        run_cli("-w", root, "core", "diff")
        run_cli("-w", root, "core", "approve", "1")
        clock.now += 60
        memory.bootstrap_inject(OWNER, SAID)
        memory.tool(
            "memory_propose", OWNER, {"key": "Бухгалтер", "value": "Аграфена", "quote": SAID, "section": "Team"}
        )
        memory.turn_end(OWNER, "Ок.")
        memory.tick()
    return root


def waiting(root):
    with Memory(root) as memory:
        return [(proposal.number, proposal.new) for proposal in proposals.waiting(memory.workspace)]


def is_kept(root, text):
    stored = b"".join(path.read_bytes() for path in root.rglob("*") if path.is_file())
    return text.lower() in stored.decode(errors="replace").lower() + backed_up()


def test_one_command_brings_all_of_them_back(busy):
    wipe(busy, ["CORE.md", "memory", ".openclaw-memory"])
    run_cli("-w", busy, "backup", "restore", "--yes")
    with Memory(busy) as memory:
        note = run(Loop(memory, None), PUSH, DENIED, session=LATER)
        assert (f"worked: {FIXED}" in note, FOUND in note) == (True, True)
        assert [value.new for value in retired.values(memory.workspace)] == ["198.51.100.61"]
        assert found(memory, "аграфена") == {"conversations"}
    assert waiting(busy) == [WAITING]


@pytest.mark.parametrize(
    ("keys", "wanted"),
    [
        (["Office"], [(1, "Office: Riga"), WAITING]),
        (["Office", "Depot"], [(1, "Office: Riga"), (2, "Depot: Riga"), (3, WAITING[1])]),
        (["Бухгалтер"], [(1, "Бухгалтер: Riga")]),
    ],
)
def test_lost_proposals_come_back_beside_newer_ones(busy, keys, wanted):
    wipe(busy, [".openclaw-memory"])
    run_cli("-w", busy, "core", "approve")
    with Memory(busy) as memory:
        for key in keys:
            proposals.propose(memory.workspace, key, "Riga", f"{key} is Riga", "Team")
    run_cli("-w", busy, "backup", "restore", "--yes")
    assert waiting(busy) == wanted


def test_json_that_was_cut_short_is_mended_and_not_copied(busy):
    path = busy / ".openclaw-memory/core-v1/proposals.json"
    path.write_bytes(path.read_bytes()[:60])
    run_cli("-w", busy, "backup", "list")
    assert waiting(busy) == [WAITING]


@pytest.mark.parametrize("lost", [[], ["memory", ".openclaw-memory"]])
@pytest.mark.parametrize("command", [("forget", "--yes"), ("log", "redact")])
def test_an_erased_text_is_in_no_proposal_fix_or_evidence(busy, command, lost):
    wipe(busy, lost)
    for text in ("Аграфена", "registry.example.test"):
        assert is_kept(busy, text)
        run_cli("-w", busy, *command, text)
        assert not is_kept(busy, text)
    assert is_kept(busy, FOUND)


def test_redacting_punctuation_erases_nothing_else(busy):
    run_cli("-w", busy, "log", "redact", "!@#$%")
    with Memory(busy) as memory:
        assert f"worked: {FIXED}" in run(Loop(memory, None), PUSH, DENIED, session=LATER)
    assert waiting(busy) == [WAITING]


def test_a_message_that_is_taken_back_takes_its_proposal_along(busy, clock):
    with Memory(busy, clock=clock) as memory:
        say(memory, "Don't remember that")
    assert not is_kept(busy, "Аграфена")
