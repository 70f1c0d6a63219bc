"""The people in a fleet's `members`."""

from tests.support.learning import FakeModel, Loop

COO = {"id": "dm-3", "kind": "direct", "sender": "telegram:3"}
RULE = "Invoices go out on the fifth"


def test_a_fleets_members_use_its_standards_and_teach_through_its_inbox(fleet):
    plain = (fleet.root / "fleet.yaml").read_text()
    fleet.write("fleet.yaml", f"{plain}\nsettings:\n  members: ['telegram:3']\n")
    fleet.write("standards/refunds.md", "# Refunds\n\nA refund is paid within eleven days.\n")
    fleet("apply")
    with fleet.memory("ops", plugins=[model := FakeModel()]) as memory:
        (hit,) = memory.search("refund eleven", COO)["hits"]
        assert memory.pre_tool(COO, "read", {"path": hit["path"]})["verdict"] == "allow"
        assert "192.0.2.10" not in str(memory.bootstrap_inject(COO, f"Remember: {RULE}"))
        memory.turn_end(COO, "Noted.")
        memory.session_end(COO, "new")
        Loop(memory, model).tick()
    assert "Said by telegram:3, a member" in fleet("inbox")
    assert RULE not in fleet.prompt("web")
    fleet("accept", fleet("inbox", "--json")["items"][0]["id"])
    assert RULE in fleet.prompt("web")
    fleet.write("fleet.yaml", plain)
    fleet("apply")
    with fleet.memory("ops") as memory:
        assert memory.search("refund eleven", COO)["hits"] == []
