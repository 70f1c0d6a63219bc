"""Each fault, caused on purpose, turns pre-flight to FAIL with its cause; its fix turns it back."""

import sqlite3
import threading
from contextlib import closing
from pathlib import Path

import pytest

from openclaw_memory import Memory, hookimpl
from openclaw_memory.features.health import leaks
from openclaw_memory.features.health.preflight import passed, preflight
from openclaw_memory.hookspecs.health import Finding
from openclaw_memory.hookspecs.learning import Conversation, Turn
from openclaw_memory.session import OPERATOR
from tests.support.doors import run_cli
from tests.support.samples import OWNER
from tests.support.wikijs import WikiJS

SERVERS = "## Infrastructure\n- Server 1: 127.0.0.1\n- Server 10: 127.0.0.10\n"


def test_a_fresh_install_with_a_name_and_a_role_passes(tmp_path):
    for name, extra, code in (("whole", ["--role", "Analyst"], 0), ("roleless", [], 1)):
        run_cli("-w", tmp_path / name, "install", "--host", "none", "--timer", "none", "--name", "Ada", *extra)
        output = run_cli("-w", tmp_path / name, "preflight", code=code)
        assert ("gives no role" if code else "PASS") in output
        assert output.count("not been seen firing") == 1


def test_a_wrong_folder_is_left_untouched(tmp_path):
    (tmp_path / "empty").mkdir()
    assert "CORE.md is missing" in run_cli("-w", tmp_path / "empty", "preflight", code=1)
    assert not list((tmp_path / "empty").iterdir())


def test_a_fault_that_two_checks_find_is_one_failure(root, failures):
    (root / "LEARNED.md").unlink()
    assert failures(code=1) == "LEARNED.md is missing."


def test_a_role_can_require_more_facts(approve, configure, failures):
    approve("")
    configure({"health.facts": ["name", "servers"]})
    assert failures(code=1) == "CORE.md gives no servers."


def test_a_moved_token_file(root, failures):
    (root / "shared" / "WIKI_TOKENS.md").rename(root / "moved.txt")
    assert "shared/WIKI_TOKENS.md does not exist" in failures("--fix", code=1)
    (root / "moved.txt").rename(root / "shared" / "WIKI_TOKENS.md")
    failures()


def test_paths_on_other_machines_and_patterns_are_not_looked_for(approve, failures):
    remote = "- Config: /etc/made-up/app.conf on Server 1\n"
    approve(f"{SERVERS}{remote}## Knowledge map\n- Log: `memory/sessions/`\n- Days: `notes/YYYY-MM-DD.md`")
    failures()


def test_an_edited_core_is_never_approved_by_fix(root, cli, failures):
    with (root / "CORE.md").open("a") as file:
        file.write("- The fan is loud.\n")
    assert "not approved" in failures("--fix", code=1)
    cli("core", "approve")
    failures()


@pytest.mark.parametrize("name", ["CORE.md", "AGENTS.md"])
def test_fix_puts_back_a_lost_file_of_ours(root, failures, name):
    before = (root / name).read_bytes()
    (root / name).unlink()
    assert name in failures("--fix", "--dry-run", code=1)
    failures("--fix")
    assert (root / name).read_bytes() == before


def test_a_removed_block_comes_back_above_the_users_text_and_broken_markers_stay(root, failures):
    path = root / "AGENTS.md"
    path.write_text("Be brief.\n")
    assert failures(code=1) == "Our block in AGENTS.md is missing."
    failures("--fix")
    assert path.read_text().endswith("end -->\n\nBe brief.\n")
    path.write_text(broken := path.read_text().replace("core end", "core"))
    assert "markers are broken" in failures("--fix", code=1)
    assert path.read_text() == broken


def test_a_file_is_missed_once_it_has_existed(root, configure, failures):
    (root / "SOUL.md").write_text("Be kind.\n")
    failures()
    (root / "SOUL.md").write_text("Be kind.\n", encoding="utf-16")
    assert "SOUL.md" in failures(code=1)
    (root / "SOUL.md").unlink()
    assert failures(code=1) == "SOUL.md is missing."
    configure({"health.files": ["CORE.md", "TEAM.md"]})
    assert failures(code=1) == "TEAM.md is missing."


def test_secrets_in_notes_are_one_warning_and_a_command_lists_them(root, cli, failures):
    (root / "shared" / "WIKI_TOKENS.md").write_text("password: Tr0pa-7731\n")
    assert "No secret" in cli("secrets")
    (root / "заметки.md").write_text("# Notes\r\n\r\nпароль: Tr0pa-7731")
    assert "заметки.md, line 3, holds a secret." in failures(level="warn")
    for day in range(100):
        (root / f"day-{day}.md").write_text("root/Tr0pa-7731\n")
    assert [line for line in failures(level="warn").split("\n") if "secret" in line] == [
        "101 notes hold secrets. Search and recall mask them."
    ]
    listed = cli("secrets")
    assert "заметки.md, line 3\n" in listed and listed.count(", line ") == 101 and "Tr0pa" not in listed
    assert not (root / "memory" / "incidents").exists()


def test_a_secret_in_what_we_deliver_is_a_failure_that_never_repeats_it(root, approve, failures):
    approve("## Infrastructure\n- Box: 192.0.2.7, root/Tr0pa-7731")
    with (root / "AGENTS.md").open("a") as file:
        file.write("The person's own line: password: Tr0pa-7731\n")
    assert failures(code=1) == "CORE.md, line 5, holds a secret."
    assert not any("Tr0pa" in path.read_text() for path in (root / "memory").rglob("*.md"))
    approve("")
    failures()


def test_a_remembered_listing_misses_no_edit_and_no_new_file(root, workspace, monkeypatch):
    def found():
        return [leak.file for leak in leaks.leaks(workspace)[0]]

    monkeypatch.setattr("openclaw_memory.system.changes.COARSEST_CLOCK", 0)
    (root / "a.md").write_text("Fine.\n")
    assert found() == found() == []
    (root / "a.md").write_text("password: Tr0pa-7731\n")
    assert found() == found() == ["a.md"]
    (root / "a.md").rename(root / "b.md")
    assert found() == ["b.md"]


def test_broken_settings_are_named_by_preflight_and_status(root, cli, failures):
    (root / "openclaw-memory.yaml").write_text("language: en\nhelth: {}\n")
    assert "line 2: unknown setting `helth`" in failures(code=1)
    assert "FAIL" in (text := cli("status")) and "did you mean `health`" in text


@pytest.mark.parametrize("server", ["(Server 1)", "on 127.0.0.1", "runs on server 1."])
def test_dns_that_points_at_the_old_server(approve, failures, web, dns, server):
    approve(f"{SERVERS}## Services\n- Git: http://git.example.test:{web.server_port}/ {server}")
    dns["git.example.test"] = "127.0.0.10"
    assert "resolves git.example.test to 127.0.0.10 (Server 10), but CORE.md gives 127.0.0.1" in failures(
        online=True, code=1
    )
    failures()
    assert not web.requests
    dns["git.example.test"] = "127.0.0.1"
    failures(online=True)
    assert web.requests[0][2]["Host"].startswith("git.example.test")


def test_a_server_may_name_its_services_and_a_table_may_name_the_server(approve, failures, dns):
    dns["git.example.test"] = dns["ci.example.test"] = "127.0.0.3"
    table = "| Сервис | Адрес | Где |\n|---|---|---|\n| CI | ci.example.test | на сервере 2 |"
    approve(
        "## Инфраструктура\n- Сервер 1: 127.0.0.1 (Git)\n- Сервер 2: 127.0.0.2\n"
        f"## Сервисы\n- Git: git.example.test\n\n{table}"
    )
    git, ci = failures(online=True, code=1).split("\n")
    assert "gives 127.0.0.1 (Сервер 1)" in git and "gives 127.0.0.2 (Сервер 2)" in ci


@pytest.mark.parametrize(("status", "code"), [(302, 0), (401, 0), (502, 1)])
def test_any_reply_but_a_server_error_is_an_answer_and_redirects_are_not_followed(approve, failures, web, status, code):
    web.answer = lambda *_: (status, {})
    approve(f"## Services\n- Git: {web.url}/health")
    failures(online=True, code=code)
    assert [request[1] for request in web.requests] == ["/health"]


def test_services_are_asked_at_once_and_a_hung_one_times_out(approve, configure, failures, web, dns):
    together, release = threading.Barrier(3, timeout=20), threading.Event()
    web.answer = lambda *_: (together.wait(), (200, {}))[1]
    approve("## Services\n" + "".join(f"- App {n}: {web.url}/{n}\n" for n in range(3)))
    failures(online=True)
    dns["slow.example.test"] = lambda: release.wait() and None
    web.answer = lambda *_: (release.wait(), (200, {}))[1]
    approve(f"## Services\n- App: {web.url}\n- Slow: http://slow.example.test")
    configure({"health.timeout": 0.2})
    assert failures(online=True, code=1).count("no reply in 0.2 s") == 2
    release.set()


def test_a_closed_port_fails_unless_it_is_a_known_issue(approve, failures, web):
    services = f"## Services\n- Database: 127.0.0.1:{web.server_port}\n"
    approve(services)
    failures(online=True)
    web.shutdown()
    web.server_close()
    approve(f"{services}## Known issues\n- The backup disk rattles.")
    assert "does not answer" in failures(online=True, code=1)
    approve(f"{services}## Known issues\n- The databases are down until May.")
    assert "listed under Known issues" in failures(online=True, level="warn")


def test_a_revoked_wiki_key(root, cli, approve, failures):
    approve("")
    with WikiJS() as wiki:
        wiki.configure(root)
        cli("wiki", "sync")
        failures(online=True)
        wiki.revoke(wiki.key)
        assert "key" in failures(online=True, code=1)
        failures()
        assert not cli("status", "--json")["ok"]  # an offline run clears nothing that it cannot see
        wiki.configure(root, key=wiki.model.new_key())
        failures(online=True)
        assert cli("status", "--json")["ok"]


def test_plugins_add_checks_and_one_that_crashes_is_a_failure(root):
    class Adds:
        @hookimpl
        def checks(self):
            return [Finding("disk", "warn", "The disk is filling up.")]

    class Crashes:
        @hookimpl
        def checks(self):
            raise RuntimeError("boom")

    with Memory(root, plugins=[Crashes(), Adds()]) as memory:
        findings = preflight(memory.workspace, offline=True)
    assert findings[0].level == "fail" and "boom" in findings[0].message
    assert {"disk", "CORE.md"} <= {each.name for each in findings}


def test_a_hook_that_is_installed_and_never_fires(root, clock):
    turns = [Turn("tool", at=clock.now - 3600)]  # from before the install

    class Host:
        @hookimpl
        def conversations(self):
            return [Conversation("mock:1", OPERATOR, turns[-1].at, lambda: iter(turns))]

    def guard():
        return next(each for each in preflight(memory.workspace, True) if "pre_tool" in each.message)

    def three_turns():
        for _ in range(3):
            clock.now += 1000
            memory.bootstrap_inject(OWNER, "Look")
            turns.extend([Turn("user", "Look", clock.now), Turn("tool", at=clock.now)])
            memory.post_tool(OWNER, "read", {"path": "a"}, "text")

    with Memory(root, plugins=[Host()], clock=clock) as memory:
        assert guard().level == "warn"
        three_turns()
        assert guard().level == "fail"
        assert "FAIL The guard (pre_tool) has not been seen firing" in memory.command("memory", OWNER)
        memory.pre_tool(OWNER, "read", {"path": "a"})
        assert passed(preflight(memory.workspace, True))
        three_turns()
        assert "has not been seen firing since" in guard().message


def test_an_unusable_state_database_is_named_by_every_command(root, cli, failures):
    with closing(sqlite3.connect(root / ".openclaw-memory" / "state.db")) as db:
        db.execute("PRAGMA user_version = 99")
    assert "upgrade the package" in failures(code=1)
    assert "upgrade the package" in cli("status")
    assert "upgrade the package" in Path(cli("report", "--json")["path"]).read_text()
