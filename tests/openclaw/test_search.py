"""Search, reading and recall as an agent in a real OpenClaw meets them."""

import shutil

import pytest

from tests.support.gateway import OPEN_GROUP, STRANGER_ID, TRUSTED_GROUP

pytestmark = pytest.mark.openclaw

PATH = "shared/standards/onboarding.md"
FIND = ("memory_find", {"query": "сервер миграция"})
READ = ("memory_read", {"path": PATH, "line": 3})
NATIVE = ("memory_search", {"query": "сервер миграция"})


@pytest.fixture(scope="module", autouse=True)
def standard(gateway):
    file = gateway.root / PATH
    file.parent.mkdir()
    file.write_text("# Onboarding a colleague\n\nОтчёты о миграциях лежат на серверах Альбатрос.\n\nOrder a zither.\n")
    yield
    shutil.rmtree(file.parent)


def test_the_agent_finds_a_passage_and_reads_its_section(gateway):
    found, section = gateway.say("look it up", FIND, READ, session="agent:main:find").results
    assert f"{PATH}:3" in found and "Альбатрос" in found
    assert "zither" in section


def test_the_native_tools_give_our_hits_too(gateway):
    get = ("memory_get", {"path": PATH, "from": 3, "corpus": "all"})
    plain_get = ("memory_get", {"path": PATH})
    found, *sections = gateway.say("look it up", NATIVE, get, plain_get, session="agent:main:native").results
    assert PATH in found and "Альбатрос" in found
    assert ["zither" in section for section in sections] == [True, True]


@pytest.mark.parametrize("chat", [None, OPEN_GROUP])
def test_an_untrusted_chat_finds_only_public_facts(gateway, chat):
    steps = [FIND, READ, NATIVE, ("memory_find", {"query": "Server 1 restart production"})]
    turn = gateway.tell("Please onboard our new colleague", *steps, sender=STRANGER_ID, chat=chat)
    assert [word for word in ("Альбатрос", "zither", "192.0.2.10") if word in turn.prompt + str(turn.results)] == []
    assert "on a Friday" in turn.results[3]


def test_a_trusted_group_searches_and_is_reminded(gateway):
    turn = gateway.tell("How do we onboard Lee?", FIND, sender=STRANGER_ID, chat=TRUSTED_GROUP)
    assert "zither" in turn.prompt
    assert "Альбатрос" in turn.results[0]


def test_a_recalled_standard_stays_through_the_task_and_ends_with_the_conversation(gateway):
    messages = [
        "Good morning!",
        "Please onboard Maria",
        "ok, go on",
        "Thanks, lovely weather today",
        "/new",
        "ok, go on",
    ]
    turns = [gateway.say(message, session="agent:main:recall") for message in messages]
    del turns[4]
    assert [turn.prompt.count("zither") for turn in turns] == [0, 1, 1, 0, 0]
