"""An agent that may no longer see the servers, and house rules that name them."""

import pytest

from tests.fleet.test_blocks import blueprint
from tests.support.doors import run_cli
from tests.support.learning import FakeModel, assistant, user, write_transcript
from tests.support.samples import OWNER

SERVERS = (b"192.0.2.10", b"db1.corp", b"of db1", b"198.51.100.7", b"quartermaster")


def verdict(fleet, name, tool, **params):
    with fleet.memory(name) as memory:
        return memory.pre_tool(OWNER, tool, params)


def move(fleet, old="devops", new="sales"):
    fleet.replace("fleet.yaml", f"role: {old}", f"role: {new}")
    return fleet("apply")


@pytest.fixture
def veteran(fleet):
    """The agent `ops`, with servers and other things in each part of its memory."""
    root = fleet.folder / "ops"
    with fleet.memory("ops") as memory:
        for said in ("The ledger is on 192.0.2.10.", "Use ssh quartermaster@198.51.100.7.", "Lunch is at noon."):
            memory.bootstrap_inject(OWNER, said)
            memory.turn_end(OWNER, "Noted.")
    fleet.teach("ops", "Restart db1.corp.example only at night.", "Invoices go out on Fridays.")
    run_cli("-w", root, "log", "add", "--trigger", "change", "--event", "Resized the disk of db1.")
    run_cli("-w", root, "log", "add", "--trigger", "change", "--event", "Renewed the coffee order.")
    (root / "memory/2027-01-02.md").write_bytes(b"Tea is in the cupboard.\r\nBackups go to 192.0.2.10.\r\n")
    (root / "TOOLS.md").write_text("- ssh quartermaster@db1.corp.example\n")
    return root


def test_what_it_remembered_of_servers_leaves_and_the_rest_stays(fleet, veteran):
    assert "its whole memory is kept in" in move(fleet)
    left = fleet.on_disk("ops")
    assert [name for name in SERVERS if name in left] == []
    for kept in (b"Lunch is at noon.", b"Invoices go out on Fridays.", b"Renewed the coffee order."):
        assert kept in left
    note = (veteran / "memory/2027-01-02.md").read_bytes()
    assert note == b"Tea is in the cupboard.\r\nBackups go to [withheld].\r\n"
    assert "is kept in" not in fleet("apply")


def test_people_still_have_all_of_it_and_the_agent_does_not(fleet, veteran):
    move(fleet)
    [copy] = [path for path in (fleet.root / ".state/former/ops").iterdir() if path.is_dir()]
    for words, found in [("ledger", "192.0.2.10"), ("resized", "db1"), ("night", "db1.corp"), ("backups", "192.0.2")]:
        assert found in run_cli("-w", copy, "search", words)
    assert verdict(fleet, "ops", "read", path=str(copy / "LEARNED.md"))["verdict"] == "block"


def test_forget_reaches_what_was_moved_out(fleet, veteran):
    move(fleet)
    former = fleet.root / ".state/former/ops"
    for words in ("The ledger is", "Backups go to", "only at night"):
        run_cli("-w", veteran, "forget", words, "--yes")
        assert not [path for path in former.rglob("*") if path.is_file() and words.encode() in path.read_bytes()]


def test_a_lesson_that_it_shared_stays_with_those_who_may_see_it(fleet):
    lesson = "Backups of db1.corp.example hang when the disk is full"
    fleet.add("sre", "devops")
    fleet.teach("ops", lesson)
    run_cli("-w", fleet.folder / "ops", "inbox", "accept", "all")
    fleet.replace("fleet.yaml", "ops:\n    role: devops", "ops:\n    role: sales")
    fleet("apply")
    with fleet.memory("ops") as memory:
        memory.tick()
    assert lesson in fleet.prompt("sre")
    assert b"db1.corp" not in fleet.on_disk("ops")


def test_a_second_move_takes_nothing_from_the_first_copy(fleet, veteran):
    move(fleet)
    move(fleet, "sales", "hr")
    assert any("192.0.2.10" in path.read_text() for path in fleet.root.glob(".state/former/ops/*/memory/*.md"))


def test_a_transcript_does_not_bring_a_server_back(fleet, veteran, tmp_path):
    move(fleet)
    said = [user("Mail is on db1.corp.example."), assistant("Noted."), user("We like plums."), assistant("Noted.")]
    write_transcript(tmp_path / "old.jsonl", said, at=1_700_000_000)
    with fleet.memory("ops", plugins=[FakeModel()]) as memory:
        memory.session_end(OWNER, "reset", str(tmp_path / "old.jsonl"))
        memory.tick()
    assert b"plums" in fleet.on_disk("ops")
    assert b"db1.corp" not in fleet.on_disk("ops")


def test_peoples_documents_and_its_keys_are_closed_but_not_changed(fleet):
    root = fleet.folder / "ops"
    texts = {"runbook.md": "Failover: promote 192.0.2.10.\n", "vault.md": "Failover phrase: pelican\n"}
    for name, text in (texts | {"menu.md": "Failover soup.\n"}).items():
        (root / name).write_text(text)
    fleet.write("roles/devops.md", "## Access\n- Keys: `vault.md`\n")
    fleet("apply")
    move(fleet)
    fleet.add("late", "hr")
    fleet("apply")
    found = run_cli("-w", root, "search", "failover")
    assert "menu.md" in found
    for name, text in texts.items():
        assert name not in found
        assert (root / name).read_text() == text
        assert verdict(fleet, "ops", "read", path=name)["verdict"] == "block"
    move(fleet, "sales", "devops")
    assert verdict(fleet, "ops", "read", path="runbook.md")["verdict"] == "allow"


def test_scripts_checkouts_and_a_key_outside_the_workspace_are_closed_too(fleet):
    root = fleet.folder / "ops"
    telling = ("scripts/deploy.sh", "hosts.txt", ".env", "memory/servers.json", "site/README.md")
    for name in (*telling, "site/.git/HEAD", "prices.csv"):
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text("192.0.2.10\n" if name in telling else "plums\n")
    move(fleet)
    for name in (*telling, "~/deploy_ed25519"):
        assert verdict(fleet, "ops", "read", path=name)["verdict"] == "block", name
    for name in ("prices.csv", "CORE.md", "~/wiki-token.md"):
        assert verdict(fleet, "ops", "read", path=name)["verdict"] == "allow", name


@pytest.mark.parametrize(
    ("server", "name"),
    [
        ("База: postgres на db7.internal", "db7.internal"),
        ("Files: nas.local", "nas.local"),
        ("Queue: broker.example:5672", "broker.example"),
        ("Боевой сервер: zubr01", "zubr01"),
        ("Database: `pg-prod-2`, port 5432", "pg-prod-2"),
    ],
)
def test_a_rule_that_names_a_server_does_not_make_it_public(server, name):
    made = blueprint(
        {"blocks/infrastructure.md": f"- {server}\n", "blocks/rules.md": f"- Never reboot {name} at noon.\n"}
    )
    assert f"Never reboot {name} at noon." in made.render("ops").core
    assert "Never reboot [withheld] at noon." in made.render("web").core


@pytest.mark.parametrize(
    ("pattern", "message"),
    [
        (r"reboot.*192\.0\.2\.10", "Ask first."),
        (r"192[.]0[.]2[.]\d+", "Ask first."),
        (r"\bdb1\b", "Ask first."),
        (r"db[12]\.corp", "Ask first."),
        ("reboot", "Ask first: 192.0.2.10 is slow to start."),
    ],
)
def test_a_house_rule_binds_a_role_without_telling_it_the_server(fleet, pattern, message):
    rules = f"[{{pattern: '{pattern}', message: '{message}'}}, {{pattern: 'push --force', message: Never.}}]"
    fleet.replace("fleet.yaml", "# settings:\n", f"settings:\n  guard:\n    rules: {rules}\n")
    fleet("apply")
    assert pattern in (fleet.folder / "ops/openclaw-memory.yaml").read_text()
    for secret in (pattern, "192.0.2", "db1.corp"):
        assert secret.encode() not in fleet.on_disk("web")
    with fleet.memory("web") as memory:
        memory.bootstrap_inject(OWNER, "It is 192.0.2.10.")
    reason = verdict(fleet, "web", "exec", command="reboot-host 192.0.2.10 db1.corp.example")["reason"]
    assert "A house rule forbids this: Ask first" in reason
    assert "192.0.2.10" not in reason
    assert pattern not in run_cli("-w", fleet.folder / "web", "guard", "blocks")
    closed = fleet.root / ".state/rules-v1/web.json"
    assert verdict(fleet, "web", "read", path=str(closed))["verdict"] == "block"
    closed.unlink()
    assert "Never." in verdict(fleet, "web", "exec", command="git push --force")["reason"]
    with fleet.memory("web") as memory:
        assert any("is missing" in fault.message for fault in memory.workspace.state.faults())


@pytest.mark.parametrize("value", ["zeus (192.0.2.11)", "192.0.2.11 (`zeus`, in Riga)"])
def test_a_plain_name_beside_an_address_is_a_servers(value):
    servers = f"- Database: {value}\n- Spare: 192.0.2.12 (backup)\n"
    made = blueprint({"blocks/infrastructure.md": servers, "blocks/rules.md": "- Never reboot zeus during a backup.\n"})
    assert "Never reboot zeus" in made.render("ops").core
    assert "Never reboot [withheld] during a backup." in made.render("web").core
