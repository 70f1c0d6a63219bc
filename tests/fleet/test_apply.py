"""From an edit of the fleet folder to the agents' next turn."""

import shutil

import pytest

from openclaw_memory.system import files
from tests.support.doors import Serve, run_cli
from tests.support.samples import GROUP, OWNER

PRIVATE = ["192.0.2.10", "db1.corp.example", "quartermaster", "deploy_ed25519"]


def move_server(fleet, old="192.0.2.10", new="192.0.2.77"):
    fleet.replace("blocks/infrastructure.md", old, new)


def test_servers_reach_devops_and_nothing_in_the_marketing_workspace_holds_them(fleet):
    ops, web = fleet.prompt("ops"), fleet.prompt("web")
    assert [fact for fact in [*PRIVATE, "Name: Ada", "Role: DevOps engineer", "wiki-token.md"] if fact not in ops] == []
    assert "Name: Mira" in web
    assert "wiki-token.md" in web
    assert [fact for fact in PRIVATE if fact.encode() in fleet.on_disk("web")] == []
    assert "192.0.2.10" not in fleet.prompt("ops", GROUP)


def test_one_serve_keeps_agents_apart_and_delivers_a_change_after_apply(fleet):
    with Serve() as serve:

        def everything(agent):
            session = OWNER | {"agent": agent}
            found = serve.call("search", session=session, query="Server 1 zebrafish 192.0.2.77")
            return f"{serve.call('bootstrap_inject', session=session, prompt='zebrafish')} {found}"

        run_cli("-w", fleet.folder / "ops", "log", "add", "--trigger", "done", "--event", "Fed the zebrafish")
        move_server(fleet)
        assert "192.0.2.10" in everything("ops")
        assert "192.0.2.77" not in everything("ops")
        fleet("apply")
        assert [each in everything("ops") for each in ("192.0.2.77", "zebrafish", "192.0.2.10")] == [True, True, False]
        for other in ("web", "unknown", None):
            assert [each for each in ("192.0.2.", "zebrafish") if each in everything(other)] == []


def test_diff_shows_whose_block_changed_and_who_gets_what_and_changes_nothing(fleet):
    fleet.replace("fleet.yaml", "  infrastructure:\n", "  infrastructure:\n    owner: Linus\n")
    fleet("apply")
    assert "Nothing waits" in fleet("diff")
    move_server(fleet)
    text = fleet("diff")
    assert "blocks/infrastructure.md (changed; owner: Linus)" in text
    assert "ops would get:\n    -- Server 1: 192.0.2.10 (db1.corp.example)\n    +- Server 1: 192.0.2.77" in text
    assert "No change for web." in text
    assert fleet("apply", "--dry-run") == text
    assert fleet("status", "--json")["waiting"] == ["blocks/infrastructure.md"]
    assert "192.0.2.77" not in fleet.prompt("ops")


def test_apply_records_who_and_when_once(fleet):
    move_server(fleet)
    assert "Delivered CORE.md to ops." in fleet("apply", "--by", "grace")
    before = fleet.on_disk("наш флот")
    assert "Nothing was delivered" in fleet("apply", "--by", "linus")
    assert fleet.on_disk("наш флот") == before
    last = fleet("history", "--json")["approvals"][-1]
    assert (last["by"], list(last["files"]), last["at"][-6:]) == ("grace", ["blocks/infrastructure.md"], "+00:00")
    assert "approved by grace" in run_cli("-w", fleet.folder / "ops", "log", "show")


def test_each_block_needs_its_own_approver_and_an_edit_cannot_name_one(fleet):
    fleet.replace("fleet.yaml", "  infrastructure:\n", "  infrastructure:\n    approvers: [linus]\n")
    fleet.replace("fleet.yaml", "# approvers: [grace]", "approvers: [grace]")
    fleet("apply", "--by", "grace")
    move_server(fleet)
    fleet.replace("fleet.yaml", "[linus]", "[eve]")
    refusal = fleet("apply", "--by", "eve", code=1)
    assert "blocks/infrastructure.md needs linus; fleet.yaml needs grace" in refusal
    assert "needs grace" in fleet.add("spy", "devops", "--by", "eve", code=1)
    fleet("apply", "--by", "Linus", code=1)
    assert "192.0.2.77" not in fleet.prompt("ops")
    fleet("apply", "--by", "grace")
    assert "192.0.2.77" in fleet.prompt("ops")


def test_a_kill_at_any_write_is_finished_by_the_next_apply(fleet, monkeypatch):
    real, left = files.write_text, [0]

    def dying(path, text):
        left[0] -= 1
        if left[0] < 0:
            raise KeyboardInterrupt
        return real(path, text)

    monkeypatch.setattr(files, "write_text", dying)
    for writes in range(100):
        fleet.write("blocks/team.md", f"- Round: first {writes}.\n")
        left[0] = writes
        try:
            fleet("apply", code=1)
        except AssertionError:
            break  # it needed no more writes than that
        left[0] = 1000
        if writes % 2:
            fleet.write("blocks/team.md", f"- Round: second {writes}.\n")
        fleet("apply")
        for name in ("ops", "web"):
            wanted = f"Round: {'second' if writes % 2 else 'first'} {writes}."
            assert wanted in (fleet.folder / name / "AGENTS.md").read_text()
            assert wanted in fleet.prompt(name)
    assert 8 < writes < 99


def test_a_broken_agent_holds_up_no_other(fleet):
    (fleet.folder / "ops" / "CORE.md").write_bytes(b"\xff\xfe")
    fleet.write("blocks/team.md", "- Owner: Grace\n")
    assert "1 of 2 agents are behind. ops: " in fleet("apply", code=1)
    assert "Owner: Grace" in fleet.prompt("web")
    assert [each["state"] for each in fleet("status", "--json")["agents"]] == ["broken", "current"]


@pytest.mark.parametrize("approved", [False, True])
def test_an_edit_in_the_workspace_is_shown_and_can_be_kept(fleet, approved):
    core = fleet.folder / "ops" / "CORE.md"
    edited = core.read_text().replace("## Team", "## Team\n- Buddy: Linus").replace("Name: Ada", "Name: Adele")
    core.write_text(edited)
    if approved:
        run_cli("-w", core.parent, "core", "approve")
    assert "was edited" in fleet("apply")
    move_server(fleet)
    assert "+- Buddy: Linus" in fleet("diff")
    assert "held back" in fleet("apply", code=1)
    assert core.read_text() == edited
    assert ("Buddy" in fleet.prompt("ops")) == approved
    fleet("apply", "--edits", "keep")
    prompt = fleet.prompt("ops")
    assert [each in prompt for each in ("Buddy: Linus", "Adele", "192.0.2.77", "Name: Ada")] == [True] * 3 + [False]
    assert "Buddy: Linus" in (fleet.root / "personal" / "ops.md").read_text()
    assert not fleet("diff", "--json")["pending"]


def test_a_discarded_edit_is_kept_aside(fleet):
    core = fleet.folder / "web" / "CORE.md"
    before = core.read_text()
    core.write_text(before + "- My thought: keep me\n")
    assert "is kept as" in fleet("apply", "--edits", "discard")
    assert core.read_text() == before
    assert b"keep me" in fleet.on_disk("web")
    assert "keep me" not in fleet.prompt("web")


def test_files_saved_on_windows_change_nothing(fleet):
    for path in [*fleet.root.glob("blocks/*.md"), fleet.root / "fleet.yaml", fleet.folder / "ops" / "CORE.md"]:
        path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    assert "Nothing waits" in fleet("diff")
    move_server(fleet)
    fleet("apply")
    assert "192.0.2.77" in fleet.prompt("ops")


@pytest.mark.parametrize(
    ("file", "text", "message"),
    [
        ("blocks/team.md", "- A: b\n<<<<<<< HEAD\n- C: d\n=======\n>>>>>>> x\n", "team.md, line 2: git left a merge"),
        ("blocks/team.md", "- A: b\n\n```\nopen\n", "team.md, line 3: this code fence is never closed"),
        ("fleet.yaml", "settings:\n  wiki:\n    ulr: x\n", "fleet.yaml, line 3: unknown setting `ulr`"),
        ("fleet.yaml", "", "names no roles"),
    ],
)
def test_a_broken_file_delivers_nothing(fleet, file, text, message):
    move_server(fleet)
    fleet.write(file, text)
    assert message in fleet("apply", code=1)
    assert "192.0.2.10" in fleet.prompt("ops")


def test_a_new_role_takes_the_servers_away_and_narrows_the_mirror(fleet):
    settings = fleet.folder / "ops" / "openclaw-memory.yaml"
    settings.write_text(settings.read_text() + "owners: [7]  # mine\n")
    fleet.replace("fleet.yaml", "role: devops", "role: hr")
    fleet.replace("fleet.yaml", "# settings:\n#   timezone", "settings:\n  timezone")
    fleet("apply")
    assert "192.0.2.10" not in fleet.prompt("ops")
    with fleet.memory("ops") as memory:
        assert (memory.workspace.settings.timezone, memory.workspace.settings.owners) == ("Europe/London", (7,))
    assert "- hr\n" in settings.read_text()
    fleet.replace("fleet.yaml", "role: hr", "role: ceo")
    fleet("apply")
    assert "- hr\n" not in settings.read_text()
    assert "# mine" in settings.read_text()


def test_a_vendor_upgrade_touches_no_client_block_and_shows_conflicts(fleet):
    release = fleet.folder / "release"
    release.mkdir()
    (release / "old.md").write_text("## Team\n- Legacy: yes\n")
    fleet("vendor", release)
    fleet.write("blocks/team.md", "- Support: ours\n- Hours: ours\n")
    fleet("apply")
    (release / "old.md").unlink()
    (release / "team.md").write_text("- Support: theirs (locked)\n- Hours: theirs\n")
    client = fleet.on_disk("наш флот/blocks")
    assert fleet("vendor", release, "--json")["files"] == {"vendor/old.md": "removed", "vendor/team.md": "added"}
    assert "`Support: theirs` is locked by vendor/team.md" in fleet("diff")
    fleet("apply")
    assert "- Support: theirs\n- Hours: ours\n" in fleet.prompt("web")
    assert "Legacy" not in fleet.prompt("web")
    assert fleet.on_disk("наш флот/blocks") == client


def test_each_machine_applies_only_its_own_agents(fleet, empty, tmp_path, monkeypatch, home):
    second = type(empty)(tmp_path / "second")
    shutil.copytree(fleet.root, second.root, ignore=shutil.ignore_patterns(".state"))
    shutil.copytree(home, tmp_path / "home2", ignore=shutil.ignore_patterns(".config"))
    monkeypatch.setenv("HOME", str(tmp_path / "home2"))
    monkeypatch.setattr("socket.gethostname", lambda: "second")
    second.add("boss", "ceo")
    assert "to move it here" in second.add("ops", "devops", code=1)
    move_server(second)
    assert list(second("apply", "--by", "grace", "--json")["elsewhere"]) == ["ops", "web"]
    assert "192.0.2.77" in second.prompt("boss")
    assert "192.0.2.77" not in fleet.prompt("ops")
    shutil.copytree(second.root, fleet.root, ignore=shutil.ignore_patterns(".state"), dirs_exist_ok=True)
    monkeypatch.setenv("HOME", str(home))
    assert "Approved by grace: blocks/infrastructure.md" in fleet("apply")
    assert "192.0.2.77" in fleet.prompt("ops")
    assert [each["state"] for each in fleet("status", "--json")["agents"]] == ["current", "current", "elsewhere"]
