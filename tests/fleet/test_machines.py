"""Two machines that share the fleet folder through a real git repository."""

import subprocess

from tests.fleet.conftest import Company


def git(folder, *args):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    return subprocess.run(["git", *identity, "-C", folder, *args], check=True, capture_output=True, text=True).stdout


def test_a_change_and_its_approval_travel_through_git(tmp_path, monkeypatch):
    git(tmp_path, "init", "--bare", "-b", "main", "origin.git")

    def on(name):
        company = Company(tmp_path / name)
        monkeypatch.setenv("HOME", str(company.folder))
        if company.root.exists():
            git(company.root, "pull", "--ff-only", "origin", "main")
        else:
            (settings := company.folder / ".config/openclaw-memory").mkdir(parents=True)
            (settings / "machine").write_text(name)
            git(tmp_path, "clone", "origin.git", company.root)
        return company

    def push(company):
        git(company.root, "add", "-A")
        git(company.root, "commit", "-m", "Change the fleet")
        git(company.root, "push", "origin", "HEAD:main")

    north = on("north")
    north("init", "--language", "ru")
    north.add("web", "marketing")
    push(north)
    south = on("south")
    south.add("ops", "devops")
    push(south)
    on("north").write("blocks/infrastructure.md", "- Сервер 1: 192.0.2.77\n")
    assert north("apply", "--by", "grace", "--json")["elsewhere"] == {"ops": "south"}
    push(north)
    assert [each["approved_by"] for each in on("south")("apply", "--json")["blocks"]] == ["grace"]
    assert "192.0.2.77" in south.prompt("ops")
    assert b"192.0.2.77" not in north.on_disk("web")
    assert git(south.root, "status", "--porcelain") + git(south.root, "ls-files", ".state") == ""
