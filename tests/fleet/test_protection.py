"""What the guard keeps from an agent in a fleet."""

import shutil

from openclaw_memory.system import registry
from tests.support.samples import OWNER


def test_the_guard_keeps_agents_from_the_fleet_folder_and_from_wider_roles(fleet):
    blocks, theirs = fleet.root / "blocks", fleet.folder / "ops"
    refused = [
        ("read", {"path": str(blocks / "infrastructure.md")}),
        ("write", {"path": str(blocks / "new.md"), "content": "x"}),
        ("write", {"path": str(fleet.root / "new.md"), "content": "x"}),
        ("read", {"path": str(theirs / "CORE.md")}),
        ("exec", {"command": f"grep -r Server '{fleet.root}'"}),
        ("exec", {"command": "cat ../ops/CORE.md"}),
        ("exec", {"command": f"openclaw-memory -w '{fleet.root}' fleet apply"}),
        ("exec", {"command": f"openclaw-memory -w '{fleet.root}' fleet diff"}),
        ("exec", {"command": f"openclaw-memory -w '{theirs}' search server"}),
        ("exec", {"command": "ssh 192.0.2.11"}),
        ("exec", {"command": "rm ~/deploy_ed25519"}),
    ]
    with fleet.memory("web") as memory:
        verdicts = [memory.pre_tool(OWNER, *call) for call in refused]
        assert [call for call, each in zip(refused, verdicts, strict=True) if each["verdict"] != "block"] == []
        assert [each for each in ("192.0.2.10", "db1", "SSH key") if each in str(verdicts)] == []
        assert memory.pre_tool(OWNER, "read", {"path": "CORE.md"})["verdict"] == "allow"
        assert memory.pre_tool(OWNER, "write", {"path": "notes.md", "content": "x"})["verdict"] == "allow"


def test_a_lost_state_or_a_clone_opens_nothing_of_the_fleet(fleet):
    shutil.rmtree(fleet.folder / "web/.openclaw-memory")
    shutil.copytree(fleet.folder / "web", fleet.folder / "clone")
    closed = [fleet.root / "blocks/infrastructure.md", fleet.folder / "ops/CORE.md", registry.backups() / "any"]
    for name in ("web", "clone"):
        with fleet.memory(name) as memory:
            assert [memory.pre_tool(OWNER, "read", {"path": str(path)})["verdict"] for path in closed] == ["block"] * 3
            assert memory.pre_tool(OWNER, "read", {"path": "CORE.md"})["verdict"] == "allow"
