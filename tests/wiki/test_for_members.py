"""`wiki.members` opens pages to members by the rules that `wiki.public` follows."""

import pytest

from openclaw_memory.system import config
from tests.support.samples import STRANGER
from tests.wiki.helpers import P

COO = {"id": "dm-3", "kind": "direct", "sender": "telegram:3"}


@pytest.mark.parametrize("role", ["full", "reader", "writer"])
def test_a_member_finds_their_pages_live_and_only_inside_their_dates(wiki, root, key_for, role, sync, memory):
    wiki.add(f"{P}/staff/leave", "Quince leave", title="Quince")
    wiki.add(f"{P}/staff/launch", "Quince launch", title="Quince", publishStartDate="2099-01-01")
    wiki.add(f"{P}/board", "Quince layoffs", title="Quince")
    wiki.configure(root, key_for(role), members=[f"{P}/staff"])
    config.update_yaml(root / "openclaw-memory.yaml", {"members": [COO["sender"]]})
    for _ in range(2):
        reply = memory.command("wiki_search", COO, "quince")
        assert [word for word in ("leave", "launch", "layoffs") if word in reply] == ["leave"]
        assert "leave" not in memory.command("wiki_search", STRANGER, "quince")
        sync()
