"""`fleet init`, `add` and `remove`."""

import shutil
from pathlib import Path

import pytest

from openclaw_memory.system import registry
from tests.support.doors import run_cli
from tests.support.samples import PRIVATE_FACTS, PUBLIC_FACTS

EXAMPLE = Path(__file__).parents[2] / "examples" / "company"


def states(result):
    return {step["name"]: step["state"] for step in result["steps"]}


@pytest.mark.parametrize(("language", "role"), [("en", "Role: DevOps engineer"), ("ru", "Роль: DevOps-инженер")])
def test_a_new_fleet_onboards_an_agent_with_no_other_step(empty, language, role):
    empty("init", "--language", language, "--examples")
    assert states(empty.add("ops", "devops", "--json"))["preflight"] == "done"
    assert role in empty.prompt("ops")
    assert "Server 1" not in empty.prompt("ops")
    query = {"en": "onboarding a new agent", "ru": "онбординг нового агента"}[language]
    hits = run_cli("-w", empty.folder / "ops", "search", query, "--json")["hits"]
    assert hits[0]["path"] == "shared/standards/fleet/agent-memory.md"
    assert empty("status", "--json")["ok"]


def test_init_and_add_can_be_rerun_and_dry_runs_change_nothing(fleet):
    before = fleet.on_disk("наш флот"), (fleet.folder / "ops" / "CORE.md").read_text()
    fleet("init")
    fleet("add", "ops", "--offline", "--timer", "none")
    assert set(states(fleet.add("new", "hr", "--dry-run", "--json")).values()) == {"planned"}
    fleet("remove", "ops", "--dry-run")
    assert (fleet.on_disk("наш флот"), (fleet.folder / "ops" / "CORE.md").read_text()) == before
    assert not (fleet.folder / "new").exists()
    assert "# `fleet add` fills this in." in (fleet.root / "fleet.yaml").read_text()


def test_add_names_the_missing_step_and_a_rerun_finishes(fleet, home):
    (home / "wiki-token.md").rename(home / "moved.md")
    assert "The step `preflight` is missing" in (output := fleet.add("hr", "hr", code=1))
    assert "wiki-token.md" in output
    (home / "moved.md").rename(home / "wiki-token.md")
    fleet.add("hr", "hr")
    fleet("init", "--examples")
    fleet("apply")
    (fleet.folder / "blocked").mkdir()
    (fleet.folder / "blocked" / "shared").write_text("a file where a folder must go")
    found = states(fleet.add("blocked", "hr", "--json", code=1))
    assert (found["fleet"], found["core"], found["install"]) == ("done", "failed", "missing")
    (fleet.folder / "blocked" / "shared").unlink()
    fleet.add("blocked", "hr")


def test_add_delivers_no_edit_that_waits_for_approval(fleet):
    fleet.replace("blocks/infrastructure.md", "192.0.2.10", "192.0.2.77")
    fleet.replace("fleet.yaml", "roles: [devops, ceo]", "roles: [all]")
    assert "wait for you" in fleet.add("boss", "ceo")
    fleet.add("hr", "hr")
    assert "192.0.2.10" in fleet.prompt("boss")
    assert "192.0.2." not in fleet.prompt("hr")


def test_a_role_that_was_just_written_can_be_used(fleet):
    fleet.replace("fleet.yaml", "  ceo:\n", "  ceo:\n  legal:\n")
    fleet.write("roles/legal.md", "## Identity\n- Role: Counsel\n")
    fleet.add("Юрист", "Legal")
    assert "- Name: Юрист" in fleet.prompt("Юрист")
    assert "- Role: Counsel" in fleet.prompt("Юрист")


def test_workspaces_may_lie_inside_the_fleet_folder(fleet):
    fleet("add", "hr", "--role", "hr", "--workspace", fleet.root / "agents" / "hr", "--host", "none", "--timer", "none")
    assert "Role: HR manager" in fleet.prompt(fleet.root / "agents" / "hr")
    assert not fleet("diff", "--json")["pending"]


def test_bad_requests_are_refused_and_leave_no_trace(fleet):
    before = fleet.on_disk("наш флот")
    place = ("--host", "none", "--role", "hr", "--workspace")
    assert "There is no role `pilot`; choose from ceo" in fleet.add("x", "pilot", code=1)
    assert "cannot name an agent" in fleet.add("../x", "hr", code=1)
    assert "already has `ops`" in fleet.add("OPS", "hr", code=1)
    assert "is `ops` in the fleet" in fleet("add", "x", *place, fleet.folder / "ops", code=1)
    assert "overlaps the workspace of `ops`" in fleet("add", "x", *place, fleet.folder / "ops" / "sub", code=1)
    assert "fleet's blocks" in fleet("add", "x", *place, fleet.root, code=1)
    assert "already works in" in fleet("add", "ops", *place, fleet.folder / "other", code=1)
    assert "holds no fleet.yaml" in run_cli("-w", fleet.folder, "fleet", "diff", code=1)
    assert "is an agent's workspace" in run_cli("-w", fleet.folder / "ops", "fleet", "init", code=1)
    assert fleet.on_disk("наш флот") == before


def test_adoption_keeps_the_facts_and_lets_the_company_change_the_common_ones(empty, root):
    empty("init")
    empty.write("blocks/team.md", "- Owner: Grace\n")
    assert empty("init", "--adopt", "--offline", "--timer", "none", "--json")["agents"][0]["role"] == "devops"
    assert [fact for fact in PUBLIC_FACTS + PRIVATE_FACTS if empty.prompt(root.name).count(fact) != 1] == []
    empty.write("blocks/team.md", "- Owner: Linus\n")
    empty("apply")
    assert "Owner: Linus" in empty.prompt(root.name)


def test_adoption_approves_neither_a_waiting_edit_nor_the_agents_own_notes(fleet, root):
    (root / "CORE.md").write_text((root / "CORE.md").read_text() + "- Planted by the agent.\n")
    assert "held back" in fleet("add", "ada", "--role", "hr", "--workspace", root, "--host", "none", code=1)
    assert "Planted" in (root / "CORE.md").read_text()
    assert "Planted" not in fleet.prompt(root.name)
    (fleet.folder / "old").mkdir()
    (fleet.folder / "old" / "MEMORY.md").write_text("- Backup box: 198.51.100.9\n")
    assert "wait for you in personal/old.md" in fleet.add("old", "hr")
    assert "198.51.100.9" not in fleet.prompt("old")
    fleet("apply", "--edits", "discard")
    assert "198.51.100.9" in fleet.prompt("old")


def test_remove_keeps_the_memories_and_a_new_role_does_not_inherit_the_servers(fleet):
    run_cli("-w", fleet.folder / "ops", "log", "add", "--trigger", "done", "--event", "Fed the zebrafish")
    fleet("remove", "ops")
    assert [each["name"] for each in fleet("status", "--json")["agents"]] == ["web"]
    assert registry.workspace_of("ops") is None
    assert "192.0.2.10" in (fleet.folder / "ops" / "CORE.md").read_text()
    fleet.add("ops", "sales")
    assert [each in fleet.prompt("ops") for each in ("Name: Ada", "192.0.2.10")] == [True, False]
    assert "zebrafish" in fleet("search", "zebrafish")


def test_an_agent_that_is_listed_but_not_onboarded_is_reported(fleet):
    fleet.replace("fleet.yaml", "agents:\n", "agents:\n  late: {role: hr}\n")
    assert "run `fleet add late`" in fleet("apply", code=1)
    assert not fleet("status", "--json")["ok"]
    fleet("add", "late", "--host", "none", "--timer", "none", "--offline")
    assert fleet("status", "--json")["ok"]


def test_the_example_company_works_as_its_readme_says(empty, home):
    shutil.copytree(EXAMPLE, empty.root)
    (home / "secrets").mkdir()
    for name in ("wiki-token.md", "deploy.key"):
        (home / "secrets" / name).touch()
    names = ["ceo", "cto", "ops", "hr", "marketing", "sales", "support", "librarian"]
    for name in names:
        empty("add", name, "--host", "none", "--timer", "none", "--offline", "--by", "grace")
    assert empty("status", "--json")["ok"]
    empty.replace("blocks/infrastructure.md", "192.0.2.10", "192.0.2.77")
    empty("apply", "--by", "linus")
    prompts = {name: empty.prompt(f"home/agents/{name}") for name in names}

    def told(fact):
        return [name for name in names if fact in prompts[name]]

    assert (told("192.0.2.77"), told("42,000"), told("wiki-token.md")) == (["ceo", "ops"], ["ceo"], names)
    assert (told("08:00 to 20:00"), told("09:00 to 17:00")) == (["support"], [])
    assert (told("systemd oneshot"), told("03/04")) == (["ops"], names)
    page = Path(empty("report", "--json")["path"]).read_text()
    assert [name for name in ("Cleo", "Theo", "Ada", "Hana", "Mira", "Sal", "Sunny", "Libby") if name not in page] == []
