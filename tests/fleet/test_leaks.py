"""Servers and SSH access, however they are written and whatever became of the agent that knew them."""

import re

import pytest

from openclaw_memory.core import proposals
from openclaw_memory.fleet import lessons
from openclaw_memory.system import registry
from tests.backup.helpers import backed_up
from tests.fleet.test_blocks import blueprint
from tests.support.doors import run_cli
from tests.support.samples import OWNER

PRIVATE = {
    "blocks/infrastructure.md": (
        "- Server 1: 198.51.100.7\n- Database: db.corp.example\n- Build host: hephaestus\n- Web server: nginx\n"
        "- Portal: 198.51.100.8 (wiki.corp.example, k8s)\n"
        "- SSH: `ssh -p 2222 deployer@198.51.100.7`\n"
    ),
    "blocks/access.md": "- SSH user: quarter-master\n- Wiki token: `~/t_1.md` on db.corp.example\n",
}
TELLING = [
    ("Log in as deployer, never root.", "deployer"),
    ("Заходи как deployer.", "deployer"),
    ("The ssh port is 2222.", "2222"),
    ("Never ssh as root, use quarter-master.", "quarter-master"),
    ("Hephaestus needs a reboot after upgrades.", "ephaestus"),
    ("Never reboot db.corp.example.", "db.corp"),
    ("Never reboot 203.0.113.9, the old one.", "203.0"),
    ("Use ssh ubuntu@newbox.corp.example for now.", "newbox"),
    ("По SSH только под пользователем vasya.", "vasya"),
    ("SSH слушает порт 2200.", "2200"),
    ("Поменял конфиг, ssh порт теперь 2299.", "2299"),
    ("The SSH port has moved to 2299.", "2299"),
    ("Never work as root@db.corp.example.", "db.corp"),
    ("Orders: postgres://app@db.corp.example/orders", "db.corp"),
    ("Ping ip-198-51-100-7.ec2.internal first.", "198-51"),
]


@pytest.mark.parametrize(("line", "secret"), TELLING)
@pytest.mark.parametrize("file", ["blocks/rules.md", "blocks/services.md", "blocks/issues.md", "lessons/all.md"])
def test_a_host_or_login_reaches_only_its_roles(file, line, secret):
    made = blueprint(PRIVATE | {file: f"- {line}\n"})
    assert line in made.render("ops").core + str(lessons.of(made, "ops"))
    assert secret not in f"{made.render('web').core}{lessons.of(made, 'web')}{made.page('ops')}{lessons.pages(made)}"


@pytest.mark.parametrize(
    "line",
    [
        "Reload nginx after a change.",
        "Never ssh as root.",
        "ssh hangs in cron without BatchMode.",
        "Clone over ssh from git@github.com.",
        "Order 2222 was refunded.",
        "Never touch k8s on Fridays.",
        "Search wiki.corp.example first.",
        "The token is in ~/t_1.md.",
    ],
)
def test_what_gives_no_server_away_reaches_everyone(line):
    common = {"blocks/services.md": "- Wiki: wiki.corp.example\n", "blocks/rules.md": f"- {line}\n"}
    made = blueprint(PRIVATE | common | {"lessons/all.md": f"- {line}\n"})
    assert line in made.render("web").core
    assert lessons.of(made, "web") == (line,)


@pytest.mark.parametrize("way", ["role", "entitlement", "rejoin", "edited"])
def test_an_agent_that_loses_the_servers_loses_its_earlier_versions(fleet, way):
    if way == "rejoin":
        fleet("remove", "ops")
        fleet.add("ops", "sales")
    elif way == "entitlement":
        fleet.replace("fleet.yaml", "[devops, ceo]", "[ceo]")
    else:
        fleet.replace("fleet.yaml", "role: devops", "role: sales")
    if way == "edited":
        with (fleet.folder / "ops/CORE.md").open("a") as core:
            core.write("- The fan rattles.\n")
    fleet("apply", "--edits", "discard")
    texts = [path for path in (fleet.folder / "ops").rglob("*") if path.suffix in (".md", ".json")]
    assert [path for path in texts if "192.0.2.10" in path.read_text()] == []
    assert any("192.0.2.10" in path.read_text() for path in (fleet.root / ".state/former/ops").glob("*.md"))


@pytest.mark.parametrize("change", [("remove", "ops"), ("apply",)])
def test_the_memory_of_an_agent_that_knew_the_servers_stays_closed(fleet, change):
    if change == ("apply",):
        fleet.replace("fleet.yaml", "role: devops", "role: marketing")
    fleet(*change)
    fleet.add("late", "sales")

    def verdict(reader, owner):
        with fleet.memory(reader) as memory:
            return memory.pre_tool(OWNER, "read", {"path": str(fleet.folder / owner / "LEARNED.md")})["verdict"]

    assert [verdict("web", "ops"), verdict("late", "ops")] == ["block", "block"]
    assert [verdict("ops", "ops"), verdict("late", "web")] == ["allow", "allow"]


def test_the_hosts_record_of_its_conversations_is_closed_too(fleet, home):
    store = home / "host/agents/ops"
    call = {"path": str(store / "sessions/1.jsonl")}
    with fleet.memory("web") as web, fleet.memory("ops") as ops:
        assert web.pre_tool(OWNER, "read", call)["verdict"] == "allow"
        registry.add(registry.Agent("ops", str(ops.workspace.root), "openclaw", str(home / "host"), store=str(store)))
        assert [each.pre_tool(OWNER, "read", call)["verdict"] for each in (web, ops)] == ["block", "allow"]


def test_a_server_that_was_replaced_is_still_screened(fleet):
    fleet.write("blocks/infrastructure.md", "- Server 1: 192.0.2.77\n")
    fleet.write("blocks/rules.md", "- Never reboot db1.corp.example or 192.0.2.10.\n")
    fleet.write("lessons/all.md", "- db1 is slow on Mondays.\n")
    fleet("apply")
    assert "db1 is slow" in fleet.prompt("ops")
    assert "Never reboot [withheld] or [withheld]." in fleet.prompt("web")
    assert not re.search(rb"(?<![0-9a-f]{3})db1(?![0-9a-f])", fleet.on_disk("web"))  # a digest may spell it


@pytest.mark.parametrize(
    ("setting", "secret"),
    [
        ("wiki: {url: 'http://192.0.2.10:3000', token_file: ~/wiki-token.md}", "192.0.2.10"),
        ("learn: {url: 'http://192.0.2.10:11434/v1', model: local-model}", "local-model"),
        ("learn: {command: [ssh, quartermaster@db1.corp.example, llm]}", "db1.corp"),
        ("search: {embeddings: {url: 'http://192.0.2.10/v1', model: m}}", "192.0.2.10"),
    ],
)
def test_a_setting_that_names_a_server_reaches_only_its_roles(fleet, setting, secret):
    fleet.replace("fleet.yaml", "# settings:\n", f"settings:\n  timezone: Europe/Riga\n  {setting}\n")
    assert "is withheld, since it names a server" in fleet("diff")
    fleet("apply")
    assert secret in (fleet.folder / "ops/openclaw-memory.yaml").read_text()
    assert secret.encode() not in fleet.on_disk("web")
    with fleet.memory("web") as memory:
        assert memory.workspace.settings.timezone == "Europe/Riga"


def test_a_setting_is_taken_back_once_its_address_is_a_servers(fleet):
    settings = "settings:\n  guard: {allow: [203.0.113.5, 203.0.113.6]}\n  alerts: {webhook: 'http://203.0.113.5/a'}\n"
    fleet.replace("fleet.yaml", "# settings:\n", f"{settings}  learn: {{url: 'https://db1.corp.example', model: m}}\n")
    fleet("apply")
    delivered = fleet.folder / "web/openclaw-memory.yaml"
    assert delivered.read_text().count("203.0.113.5") == 2
    fleet.replace("blocks/infrastructure.md", "- Server 1", "- Server 2: 203.0.113.5\n- Server 1")
    fleet("apply")
    assert [text in delivered.read_text() for text in ("113.5", "113.6", "https://db1")] == [False, True, True]
    assert "Mira" in fleet.prompt("web")


def test_an_agent_that_loses_the_servers_keeps_them_in_no_proposal_index_or_backup(fleet):
    with fleet.memory("ops") as memory:
        for key, value in [("Server 1", "192.0.2.88"), ("Spare", "192.0.2.99"), ("Office", "Riga")]:
            proposals.propose(
                memory.workspace, key, value, f"{key} is {value}", "Infrastructure" if "." in value else "Team"
            )
        memory.search("server")
        memory.tick()
    fleet.replace("fleet.yaml", "role: devops", "role: sales")
    fleet("apply")
    assert (b"192.0.2." in fleet.on_disk("ops"), "192.0.2." in backed_up()) == (False, False)
    assert "Office: Riga" in run_cli("-w", fleet.folder / "ops", "core", "diff")


def test_forget_reaches_a_shared_lesson_in_other_backups_and_a_discarded_edit(fleet):
    ops = fleet.folder / "ops"
    (ops / "CORE.md").write_text("- The quokka rattles.\n")
    fleet("apply", "--edits", "discard")
    fleet.teach("ops", "The quokka job needs a retry.")
    run_cli("-w", ops, "inbox", "accept", "L1")
    run_cli("-w", fleet.folder / "web", "tick")
    assert b"quokka" in fleet.on_disk("web")
    run_cli("-w", ops, "forget", "quokka", "--yes")
    assert "quokka" not in backed_up()
    assert b"quokka" not in fleet.on_disk("ops") + fleet.on_disk("web")


def test_a_checklist_does_not_name_a_server_in_its_titles(fleet):
    jobs = "jobs:\n  Ping 192.0.2.10: {cron: 0 9 * * 1, message: Ping it.}\n"
    fleet.write("checklists/all.yaml", jobs + "steps:\n  db1.corp.example: Ask for a login\n")
    fleet("apply")
    told = run_cli("-w", fleet.folder / "web", "preflight", "--offline")
    assert "Ping [withheld]" in told
    assert "192.0.2.10" not in told
    assert "db1.corp" not in told


def test_a_move_names_the_standards_and_lessons_that_keep_the_former_address(fleet):
    fleet.write("standards/export.md", "# Export\n\nIt lies on 192.0.2.10.\n")
    fleet.write("lessons/all.md", "- 192.0.2.10 is slow on Mondays.\n")
    fleet.replace("blocks/infrastructure.md", "192.0.2.10", "192.0.2.50")
    output = fleet("apply")
    for file in ("standards/export.md", "lessons/all.md"):
        assert f"{file} still has the former address 192.0.2.10" in output
