"""What reaches the model: the approved facts, once, whole, and only for the right audience."""

import pytest

from openclaw_memory import Memory, Problem, hookimpl
from openclaw_memory.core.block import Limits
from openclaw_memory.hookspecs.agent import Piece
from openclaw_memory.system.blocks import CORE_BLOCK
from tests.support.samples import CORE, GROUP, OWNER, PRIVATE_FACTS, PUBLIC_FACTS, STRANGER


def seen(memory, session=OWNER):
    """All that a host which injects AGENTS.md shows on a turn."""
    agents = memory.workspace.agents_file.read_text()
    return agents + "".join(memory.bootstrap_inject(session, "hello", delivered=["AGENTS.md"]).values())


def test_each_fact_arrives_once_with_or_without_the_file(memory):
    for text in (seen(memory), memory.bootstrap_inject(OWNER)["system"]):
        assert [text.count(fact) for fact in PUBLIC_FACTS + PRIVATE_FACTS] == [1] * 9


SESSIONS = [
    (OWNER, True),
    ({"id": "a", "kind": "direct", "sender": "telegram:1"}, True),
    ({"id": "a", "kind": "direct", "sender": "discord:1"}, False),
    ({"id": "a", "kind": "direct", "sender": 22}, True),
    ({"id": "a", "kind": "direct", "sender": "telegram:7", "owner": True}, True),
    ({"id": "a", "kind": "direct", "sender": ""}, False),
    (STRANGER, False),
    (GROUP, False),
    ({**GROUP, "sender": "telegram:1"}, False),
    ({"id": "g", "kind": "group"}, False),
    ({**GROUP, "chat": "telegram:-9"}, True),
    ({"id": "a", "kind": "cron"}, True),
    ({"id": "a", "kind": "heartbeat"}, True),
    ({"id": "a", "kind": "heartbeat", "sender": "telegram:7"}, False),
    ({"id": "a", "kind": "subagent", "parent": OWNER}, True),
    ({"id": "a", "kind": "subagent", "parent": GROUP}, False),
    ({"id": "a", "kind": "subagent", "parent": "never-seen"}, False),
    ({"id": "a", "kind": "subagent"}, False),
    ({"id": "a", "kind": "voice"}, False),
    ({"id": "a"}, False),
]


def test_private_sections_reach_trusted_sessions_only(root, memory):
    (root / "openclaw-memory.yaml").write_text("owners: [telegram:1, 22]\ntrusted_groups: [telegram:-9]\n")
    memory.log("decision", "Chose zebrafish")
    for number, (session, trusted) in enumerate(SESSIONS):
        text = seen(memory, {**session, "id": str(number)})
        assert [fact in text for fact in PRIVATE_FACTS] == [trusted] * 4, session
        assert ("withheld" in text) != trusted
        assert trusted or "zebrafish" not in text
    assert not [fact for fact in PRIVATE_FACTS if fact in (root / "AGENTS.md").read_text()]


def test_a_subagent_keeps_the_trust_of_the_speaker_who_started_it(memory):
    def child(name):
        return "192.0.2.10" in seen(memory, {"id": name, "kind": "subagent", "parent": "main"})

    memory.bootstrap_inject({**STRANGER, "id": "main"})
    assert not child("first")
    memory.bootstrap_inject(OWNER)
    assert (child("first"), child("second")) == (False, True)


def test_the_system_text_is_stable(memory, clock):
    first = memory.bootstrap_inject(OWNER, "where is the wiki token?")
    clock.now += 86_460
    memory.log("done", "Something new")
    assert memory.bootstrap_inject(OWNER, "thanks")["system"] == first["system"]


def test_an_unapproved_edit_waits_and_every_version_is_kept(root, memory, cli):
    (root / "CORE.md").write_text(CORE.replace("192.0.2.10", "192.0.2.99").replace("Ada", "Eve"))
    text = seen(memory) + seen(memory)
    assert "192.0.2.10" in text and "waiting for approval" in text
    assert "192.0.2.99" not in text and "Name: Eve" not in text
    assert "+- Server 1: 192.0.2.99" in cli("core", "diff")
    cli("core", "approve")
    text = seen(memory)
    assert "192.0.2.99" in text and "Name: Eve" in text and "waiting for approval" not in text
    cli("core", "restore", "--version", 1)
    assert (root / "CORE.md").read_text() == CORE
    assert len(cli("core", "history", "--json")["versions"]) == 2


@pytest.mark.parametrize("edit", [b"- mine", "правка".encode("cp1251")])
def test_restore_keeps_the_edit_that_it_undoes(root, cli, edit):
    (root / "CORE.md").write_bytes(edit)
    cli("core", "restore")
    assert (root / "CORE.md").read_text() == CORE
    assert [path.read_bytes() for path in root.glob(".openclaw-memory/core-v1/undone/*")] == [edit]


def test_a_deleted_or_unreadable_core_file_costs_no_fact(root, memory, cli):
    (root / "CORE.md").write_bytes(CORE.encode("utf-16"))
    assert "192.0.2.10" in seen(memory)
    assert "CORE.md, line 1: the text is not UTF-8" in cli("core", "approve", code=1)
    (root / "CORE.md").unlink()
    assert "192.0.2.10" in seen(memory)


def test_chat_approval_covers_only_the_diff_that_was_shown(root, memory):
    (root / "CORE.md").write_text(CORE + "- One: 1\n")
    assert "+- One: 1" in memory.command("memory", OWNER, "diff")
    (root / "CORE.md").write_text(CORE + "- One: 1\n- Two: 2\n")
    with pytest.raises(Problem, match="changed after you saw"):
        memory.command("memory", OWNER, "approve")


def test_only_an_owner_in_a_trusted_chat_approves(root, memory):
    (root / "openclaw-memory.yaml").write_text("owners: [telegram:1]\ntrusted_groups: [telegram:-9]\n")
    for session in (STRANGER, {**GROUP, "sender": "telegram:1"}, {**GROUP, "chat": "telegram:-9"}):
        with pytest.raises(Problem, match=r"not trusted|Only an owner"):
            memory.command("memory", session, "approve")


@pytest.mark.parametrize("damage", [lambda text: text.replace("Ada", "Eve"), lambda text: ""])
def test_a_damaged_block_is_repaired_and_that_turn_still_has_the_facts(root, memory, damage):
    whole = (root / "AGENTS.md").read_text()
    (root / "AGENTS.md").write_text(damage(whole))
    assert seen(memory).count("Name: Ada") == 1
    assert (root / "AGENTS.md").read_text() == whole


@pytest.mark.parametrize(
    "markers", [[CORE_BLOCK.start], [CORE_BLOCK.end, CORE_BLOCK.start], [CORE_BLOCK.start, CORE_BLOCK.end] * 2]
)
def test_broken_markers_are_reported_and_the_file_left_alone(root, memory, markers):
    text = "Mine\n" + "\nmine too\n".join(markers)
    (root / "AGENTS.md").write_text(text)
    shown = seen(memory)
    assert "AGENTS.md, line 2: the markers are broken" in shown and "Name: Ada" in shown
    assert (root / "AGENTS.md").read_text() == text


@pytest.mark.parametrize("limit,own", [(20_000, 19_500), (12_000, 19_500), (12_000, 11_990), (20_000, 15_000)])
def test_facts_arrive_whole_and_the_users_text_is_never_pushed_over_the_limit(root, memory, cli, limit, own):
    rules = "\n".join(f"- Правило {number}: не трогать сервер без заявки." for number in range(50))
    mine = "ж" * own
    (root / "AGENTS.md").write_text(mine)
    (root / "CORE.md").write_text(CORE.replace("## Hard rules\n", f"## Hard rules\n{rules}\n"))
    memory.workspace.state.set("limits", Limits(limit))
    cli("core", "approve")
    agents = (root / "AGENTS.md").read_text()
    assert agents.endswith(mine) and len(agents) <= max(limit, own)
    assert (rules in agents) == (own == 15_000)
    assert [seen(memory).count(fact) for fact in [rules, *PUBLIC_FACTS]] == [1] * 6


def test_the_hosts_total_limit_counts_too(root, memory):
    for name in ("SOUL.md", "IDENTITY.md", "USER.md"):
        (root / name).write_text("x" * 19_990)
    assert "Name: Ada" in memory.bootstrap_inject(OWNER, delivered=["AGENTS.md"])["system"]
    assert (root / "AGENTS.md").read_text() == ""


class Notes:
    @hookimpl
    def bootstrap_inject(self):
        notes = tuple(f"- Note {number} {'.' * 90}" for number in range(40))
        return [Piece("notes", "Notes:", notes, priority=30), Piece("a long text", "y" * 5000, slot="turn")]


@pytest.mark.parametrize("budget", [100, 1000, 2500, 4000, 6000])
def test_under_a_budget_facts_come_first_and_the_rest_is_dropped_whole(root, budget):
    with Memory(root, plugins=[Notes()]) as memory:
        result = memory.bootstrap_inject(OWNER, budget=budget)
    text = result["system"] + result["turn"]
    assert all(fact in text for fact in PUBLIC_FACTS + PRIVATE_FACTS)
    assert len(text) <= budget or budget == 100
    kept = text.count("." * 90)
    assert kept == text.count("- Note ") and "yyy" not in text
    assert f"{40 - kept} of 40 notes" in text if kept < 40 else "size limit: a long text" in text


def test_a_symlinked_agents_file_stays_a_symlink(root, memory, tmp_path):
    target = tmp_path / "real.md"
    target.write_text("Mine\n")
    (root / "AGENTS.md").unlink()
    (root / "AGENTS.md").symlink_to(target)
    memory.bootstrap_inject(OWNER)
    assert (root / "AGENTS.md").is_symlink() and "Name: Ada" in target.read_text()


def test_the_state_of_long_silent_sessions_is_dropped(memory, clock):
    for name, days in [("old", 0), ("recent", 60)]:
        clock.now += days * 86400
        memory.bootstrap_inject({**OWNER, "id": name})
    clock.now += 40 * 86400
    memory.tick()
    assert [memory.workspace.state.get("begun", bool, name) for name in ("old", "recent")] == [None, True]
