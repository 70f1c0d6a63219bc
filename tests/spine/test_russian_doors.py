"""In a Russian workspace the doors and the plumbing speak Russian, even when the settings cannot be read."""

import errno
import os
import subprocess
import sys

import pytest

from openclaw_memory import Memory, Problem, hookimpl
from openclaw_memory.errors import describe
from openclaw_memory.hookspecs.agent import Command
from openclaw_memory.language import speaking, tr
from openclaw_memory.text.advice import for_a_shell


@pytest.fixture
def folder(tmp_path):
    path = tmp_path / "агент"
    path.mkdir()
    return path


def run(folder, *args):
    command = [sys.executable, "-m", "openclaw_memory", "-w", str(folder), *args]
    done = subprocess.run(command, capture_output=True, text=True, stdin=subprocess.DEVNULL)
    return done.stdout + done.stderr


@pytest.mark.parametrize("answer", [("--language", "ru"), ("--name", "Ада")])
def test_install_speaks_the_language_that_it_has_just_chosen(folder, answer):
    output = run(folder, "install", "--host", "none", "--timer", "none", *answer)
    assert output.startswith(f"Рабочая папка: {folder}")
    assert "\nДальше:\n" in output
    assert "CORE.md, уроки, журнал и зеркало вики сохранены." in run(folder, "uninstall")


def test_an_error_before_the_workspace_is_found_is_in_the_language_asked_for(folder):
    assert run(folder, "install", "--language", "ru", "--host", "nowhere").startswith("Ошибка: ")


@pytest.mark.parametrize(
    ("rest", "expected"),
    [
        (b"ownres: [1]", "строка 2: неизвестная настройка `ownres`; может быть, `owners`?"),
        ("timezone: Марс".encode(), "строка 2: часовой пояс в timezone `Марс` неизвестен"),
        (b"headings: 5", "строка 2: `headings`: нужно значение типа `object`, а не `int`"),
        (b"owners: [1", "ошибка в YAML"),
        ("# привет".encode("cp1251"), "строка 2: текст не в кодировке UTF-8"),
    ],
)
def test_settings_that_were_never_good_are_refused_in_the_language_that_they_name(folder, rest, expected):
    (folder / "openclaw-memory.yaml").write_bytes(b"language: ru\n" + rest + b"\n")
    with Memory(folder) as memory, pytest.raises(Problem) as raised:
        memory.workspace.require_settings()
    assert expected in str(raised.value)


def test_common_errors_of_the_system_are_russian_and_others_stay_as_they_are():
    def error(number):
        return OSError(number, os.strerror(number), "a.md")

    with speaking("ru"):
        assert describe(error(errno.ENOSPC)) == "a.md: На диске нет места"
        assert describe(error(errno.EACCES)) == "a.md: Нет доступа"
        assert describe(OSError(errno.EIO, "{odd}")) == "{odd}"
    assert describe(error(errno.ENOENT)) == "a.md: No such file or directory"


def test_install_speaks_the_language_of_the_files_that_it_finds(folder):
    (folder / "MEMORY.md").write_text("- Резервные копии делаются каждую ночь.\n")
    assert run(folder, "install", "--host", "none", "--timer", "none").startswith("Рабочая папка: ")


def test_a_command_that_meets_an_error_of_the_system_answers_in_russian(folder):
    class Plugin:
        @hookimpl
        def commands(self):
            return [Command("show", "", lambda workspace, _session, name: workspace.path(name).read_text())]

    (folder / "openclaw-memory.yaml").write_text("language: ru\n")
    with Memory(folder, plugins=[Plugin()]) as memory, pytest.raises(Problem, match="Нет такого файла"):
        memory.command("show", {"id": "main", "kind": "direct"}, "gone.md")


def test_advice_for_a_shell_names_its_command_once():
    with speaking("ru"):
        advice = tr(
            "The log takes appends only. Add an entry with the memory_log tool or "
            '`openclaw-memory log add --trigger T --event "..."`.'
        )
    assert for_a_shell(advice).endswith('запись командой `openclaw-memory log add --trigger T --event "..."`.')
