"""What a search returns is at most a minute old, and no hook waits for the wiki."""

import pytest

from tests.support.samples import OWNER
from tests.wiki.helpers import P

A = f"{P}/standards/deploy"
QUESTION = "which port does the quince deploy use?"
SEARCHES = {
    "memory_find": lambda memory: memory.tool("memory_find", OWNER, {"query": QUESTION}),
    "memory_wiki_search": lambda memory: memory.tool("memory_wiki_search", OWNER, {"query": "quince deploy port"}),
    "search": lambda memory: str(memory.search(QUESTION)),
}


@pytest.fixture
def standard(wiki, memory):
    wiki.add(A, "The quince deploy uses port 1111.", title="Deploy")
    memory.tick()
    wiki.requests.clear()


@pytest.mark.usefixtures("standard")
@pytest.mark.parametrize("search", SEARCHES.values(), ids=SEARCHES)
def test_a_persons_edit_is_found_within_a_minute(wiki, memory, clock, search):
    old = "1111"
    for new in ("2222", "3333"):
        wiki.edit(A, f"The quince deploy uses port {new}.")
        wiki.requests.clear()
        clock.now += 59
        assert (old in search(memory), wiki.requests) == (True, [])
        clock.now += 1
        found = search(memory)
        assert (new in found, old in found) == (True, False)
        old = new


@pytest.mark.usefixtures("standard")
def test_a_deleted_page_is_not_returned(wiki, memory, clock):
    wiki.add(f"{P}/other", "Unrelated")
    wiki.remove(A)
    clock.now += 60
    assert memory.search(QUESTION, sources=["wiki"]) == {"hits": []}


@pytest.mark.usefixtures("standard")
def test_neither_a_hook_nor_a_search_with_no_page_asks(wiki, memory, clock):
    clock.now += 60
    assert "1111" in memory.bootstrap_inject(OWNER, QUESTION)["turn"]
    memory.pre_tool(OWNER, "exec", {"command": "ssh 203.0.113.9"})
    memory.pre_reply(OWNER, "Server 1 is 203.0.113.9")
    memory.search("rattles")
    assert wiki.requests == []


@pytest.mark.usefixtures("standard")
@pytest.mark.parametrize("search", SEARCHES.values(), ids=SEARCHES)
def test_a_wiki_that_is_down_is_asked_once_and_the_mirror_answers(wiki, memory, clock, search):
    wiki.fail("read", "500", times=9)
    clock.now += 60
    assert ["1111" in search(memory) for _ in range(2)] == [True, True]
    assert wiki.requests == ["read"]
