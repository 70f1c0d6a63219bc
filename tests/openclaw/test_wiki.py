"""The wiki's tool, slash command and skill in a real OpenClaw."""

import shutil

import pytest

from tests.support.gateway import OPEN_GROUP, STRANGER_ID
from tests.support.wikijs import WikiJS

pytestmark = pytest.mark.openclaw


@pytest.fixture
def wiki(gateway):
    changed = [gateway.root / name for name in ("openclaw-memory.yaml", "shared/WIKI_TOKENS.md")]
    before = {path: path.read_bytes() for path in changed}
    with WikiJS() as wiki:
        wiki.add("ops/backup", "Snapshots are rotated every nine days.", title="Backup")
        wiki.add("handbook/photos", "Snapshots of the party are on the fridge.", title="Photos")
        wiki.configure(gateway.root, public=["handbook"])
        gateway.cli("wiki", "sync")
        yield wiki
    for path, data in before.items():
        path.write_bytes(data)
    shutil.rmtree(gateway.root / "wiki")


def test_the_tool_the_command_and_the_skill(gateway, wiki):
    session, call = "agent:main:wiki", ("memory_wiki_search", {"query": "snapshots"})
    turn = gateway.say("look it up", call, session=session)
    assert "nine days" in turn.results[0]
    assert f"{wiki.url}/en/ops/backup" in turn.results[0]
    assert "wiki-search" in turn.system
    command = gateway.say("/wiki_search snapshots rotated", session=session)
    assert ("nine days" in command.reply, command.requests) == (True, [])
    listed = [each["name"] for each in gateway.request("commands.list")["commands"]]
    assert [name for name in listed if name.startswith("wiki")] == ["wiki_search"]
    stranger = gateway.tell("look it up", call, sender=STRANGER_ID, chat=OPEN_GROUP)
    assert ("fridge" in stranger.results[0], "nine days" in stranger.results[0] + stranger.prompt) == (True, False)


def test_the_agent_edits_a_page_for_its_owner_and_not_for_a_stranger(gateway, wiki):
    call = ("memory_wiki_write", {"page": "ops/backup", "old": "nine", "text": "ten"})
    stranger = gateway.tell("change it", call, sender=STRANGER_ID, chat=OPEN_GROUP)
    assert ("not trusted" in stranger.results[0], wiki.writes) == (True, [])
    turn = gateway.say("change it", call, session="agent:main:wiki-write")
    assert f"Updated {wiki.url}/en/ops/backup" in turn.results[0]
    assert wiki.find("ops/backup")["content"] == "Snapshots are rotated every ten days.\n"
