"""Who hears which conversation: unasked, by search and by reading."""

import pytest

from openclaw_memory.errors import Problem
from tests.support.samples import GROUP, OWNER, STRANGER

ANNA = {"id": "dm-1", "kind": "direct", "sender": "telegram:1"}
BORIS = {"id": "dm-2", "kind": "direct", "sender": "telegram:2"}
TEAM = {"id": "group-8", "kind": "group", "sender": "telegram:9", "chat": "telegram:-8"}
BOARD = {"id": "group-9", "kind": "group", "sender": "telegram:1", "chat": "telegram:-9"}
SPEAKERS = {"Albatross": OWNER, "Pangolin": ANNA, "Quokka": BORIS, "Narwhal": TEAM, "Axolotl": BOARD}
GROUPS = {"Narwhal", "Axolotl"}


@pytest.fixture
def heard(root, memory, say):
    """The chats whose fact a session gets unasked, and by search."""
    trust(root, "telegram:1", "telegram:2")
    for animal, session in SPEAKERS.items():
        say(f"The {animal} ledger is kept in drawer {len(animal)}{animal[0]}.", session=session)
        memory.session_end(session, "new")

    def heard(session):
        memory.bootstrap_inject(session, "hello")
        unasked, found = set(), set()
        for animal in SPEAKERS:
            if f"{animal} ledger is" in memory.bootstrap_inject(session, f"Where is the {animal} ledger kept?")["turn"]:
                unasked.add(animal)
            if f"{animal} ledger is" in memory.tool("memory_find", session, {"query": animal}):
                found.add(animal)
        return unasked, found

    return heard


def trust(root, *owners):
    (root / "openclaw-memory.yaml").write_text(
        f"owners: {list(owners)}\ntrusted_groups: ['telegram:-8', 'telegram:-9']"
    )


@pytest.mark.parametrize("indexed", [False, True])
@pytest.mark.parametrize(
    ("session", "chats"),
    [
        (OWNER, set(SPEAKERS)),
        (ANNA, {"Pangolin", *GROUPS}),
        ({**ANNA, "id": "slack-1", "sender": "slack:u1", "linked": ["telegram:1"]}, {"Pangolin", *GROUPS}),
        (BORIS, {"Quokka", *GROUPS}),
        (TEAM, {"Narwhal"}),
        (BOARD, {"Axolotl"}),
        ({"id": "child", "kind": "subagent", "parent": BORIS}, {"Quokka", *GROUPS}),
        ({"id": "child", "kind": "subagent", "parent": TEAM["id"]}, {"Narwhal"}),
        (STRANGER, set()),
        ({**STRANGER, "id": ANNA["id"]}, set()),
        (GROUP, set()),
    ],
)
def test_each_session_hears_its_own_part(heard, memory, session, chats, indexed):
    if indexed:
        memory.search("anything")
    assert heard(session) == (chats, chats)


def test_the_only_owner_hears_the_operator_too(root, heard):
    trust(root, "telegram:1")
    assert heard(ANNA)[0] == {"Albatross", "Pangolin", *GROUPS}


@pytest.mark.parametrize(("chat", "chats"), [("telegram:-8", {"Narwhal"}), ("telegram:2", {"Quokka", *GROUPS})])
def test_a_cron_run_only_searches_as_the_chat_that_it_answers_into(heard, chat, chats):
    assert heard({"id": "job", "kind": "cron", "chat": chat}) == (set(), chats)


def test_reading_a_hit_obeys_the_same_rights(heard, memory):
    (hit,) = [hit for hit in memory.search("Pangolin")["hits"] if "Pangolin" in hit["text"]]
    place = {"path": hit["path"], "line": hit["line"]}
    assert "agent: Noted." in memory.tool("memory_read", ANNA, place)
    for session in (BORIS, TEAM, STRANGER):
        with pytest.raises(Problem, match="not in the memory that this chat may read"):
            memory.tool("memory_read", session, place)
        assert memory.pre_tool(session, "read", {"path": hit["path"]})["verdict"] == "block"


def test_a_group_searches_notes_and_the_log_but_is_not_shown_them(root, heard, memory):
    (root / "diary.md").write_text("The harpsichord is tuned by Ottoline.")
    memory.log("done", "Had the harpsichord tuned by Ottoline")
    assert "Ottoline" not in memory.bootstrap_inject(TEAM, "Who tunes the harpsichord?")["turn"]
    assert memory.tool("memory_find", TEAM, {"query": "harpsichord"}).count("Ottoline") == 2
    assert memory.bootstrap_inject(ANNA, "Who tunes the harpsichord?")["turn"].count("Ottoline") == 2


def test_an_owner_who_shares_no_session_is_not_told_where_another_stopped(heard, memory):
    assert "Pangolin" not in memory.bootstrap_inject(BORIS, "continue")["turn"]
    assert "Pangolin" not in memory.bootstrap_inject({**STRANGER, "id": ANNA["id"]}, "continue")["turn"]
    assert "Pangolin" in memory.bootstrap_inject(ANNA, "continue")["turn"]
