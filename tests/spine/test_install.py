"""`install` and `uninstall` with no host."""

import json
import os
import stat

import pytest

from openclaw_memory import Memory
from tests.support.doors import run_cli, run_process
from tests.support.samples import CORE, OWNER


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "ws").mkdir()
    return tmp_path / "ws"


def install(folder, *flags):
    return run_cli("-w", folder, "install", "--host", "none", "--timer", "none", *flags, "--json")


def snapshot(folder):
    return {
        path: path.read_bytes() for path in folder.rglob("*") if path.is_file() and ".openclaw-memory" not in path.parts
    }


def system(folder):
    with Memory(folder) as memory:
        return memory.bootstrap_inject(OWNER)["system"]


def test_with_no_host_it_sets_up_the_current_folder_and_says_so(folder, monkeypatch):
    monkeypatch.chdir(folder)
    monkeypatch.setenv("PATH", str(folder))
    assert "OpenClaw не найден" in run_cli("install", "--name", "Ада", "--role", "Инженер")
    assert "## Личность\n- Имя: Ада\n- Роль: Инженер" in (folder / "AGENTS.md").read_text()
    assert stat.S_IMODE((folder / ".openclaw-memory").stat().st_mode) == 0o700
    assert (folder / ".openclaw-memory/.gitignore").read_text() == "*\n"


def test_the_command_is_put_where_a_shell_finds_it(folder, home, monkeypatch):
    monkeypatch.setenv("PATH", str(folder))
    install(folder)
    assert os.access(home / ".local/bin/openclaw-memory", os.X_OK)


def test_a_dry_run_changes_nothing(folder, home):
    (folder / "CORE.md").write_text(CORE)
    assert "Approve CORE.md" in install(folder, "--dry-run", "--owner", "telegram:1")["changes"]
    assert [path.name for path in [*folder.iterdir(), *home.iterdir()]] == ["CORE.md"]


def test_a_second_install_changes_nothing_and_approves_no_edit(folder):
    flags = ("--name", "Ada", "--role", "Ops", "--owner", "telegram:1", "--timezone", "Asia/Tokyo")
    install(folder, *flags)
    (folder / "CORE.md").write_text(CORE)
    before = snapshot(folder)
    assert install(folder, *flags)["changes"] == []
    assert snapshot(folder) == before
    assert "192.0.2.10" not in system(folder)


def test_what_would_get_in_the_way_is_pointed_out(folder):
    for name, text in {"CORE.md": CORE, "AGENTS.md": CORE, "skills/learn/SKILL.md": "x", "wiki/mine.md": "x"}.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    notes = str(install(folder)["notes"])
    assert "skills/learn will shadow" in notes and "AGENTS.md holds a pasted copy" in notes and "wiki/ holds" in notes


def test_uninstall_gives_the_users_files_back_and_keeps_the_memories(folder):
    mine = {"AGENTS.md": "\ufeffMine\r\nno final newline".encode(), "MEMORY.md": b"Notes\n", "CORE.md": CORE.encode()}
    for name, data in mine.items():
        (folder / name).write_bytes(data)
    install(folder)
    run_cli("-w", folder, "log", "add", "--trigger", "done", "--event", "Kept")
    assert (folder / "AGENTS.md").read_bytes() != mine["AGENTS.md"]
    run_cli("-w", folder, "uninstall")
    system(folder)  # a host that has not restarted yet
    assert {name: (folder / name).read_bytes() for name in mine} == mine
    assert "Kept" in run_cli("-w", folder, "log", "show")
    install(folder)
    assert "Name: Ada" in (folder / "AGENTS.md").read_text()


def test_with_several_agents_one_is_chosen_by_its_id(root, folder, home, monkeypatch):
    monkeypatch.chdir(home)
    install(folder, "--agent", "sales")
    assert "choose one with -w: ada, sales" in run_cli("log", "show", code=1)
    run_cli("-w", "sales", "log", "add", "--trigger", "done", "--event", "Sold the harpsichord")
    assert (folder / "memory/sessions").is_dir()
    request = json.dumps({"session": OWNER, "prompt": "Who bought the harpsichord?"})
    assert "Sold" in run_process("-w", "sales", "hook", "bootstrap_inject", stdin=request).stdout


@pytest.mark.parametrize("text,cause", [("{", "is damaged"), ('{"version": 2, "agents": []}', "from a newer")])
def test_a_damaged_or_newer_map_of_agents_is_named_and_left_alone(root, home, text, cause):
    path = home / ".config/openclaw-memory/agents.json"
    path.write_text(text)
    assert cause in run_cli("-w", root, "install", "--host", "none", "--timer", "none", code=1)
    assert path.read_text() == text


def test_install_shows_off_only_what_people_wrote(cli, root):
    (root / "shared" / "WIKI_TOKENS.md").unlink()
    cli("tick")  # writes an incident and a log entry
    again = ("install", "--host", "none", "--timer", "none", "--json")
    installed = cli(*again)
    assert installed["recalls"] is None
    assert installed["found"][-1].startswith("1 log file, searched")
    with (root / "MEMORY.md").open("a") as file:
        file.write("\n## The quince harvest\nPick them in autumn.\n")
    assert cli(*again)["recalls"]["question"] == "The quince harvest"
