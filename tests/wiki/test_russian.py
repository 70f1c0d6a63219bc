"""In a Russian workspace the wiki's words are Russian, and what programs compare is not."""

import re

import pytest


@pytest.fixture
def russian(root, standin):
    standin.configure(root, locale="en", publish={"notes": "notes"})
    settings = root / "openclaw-memory.yaml"
    settings.write_text("language: ru\n" + re.sub(r"(?m)^language:.*\n", "", settings.read_text()))
    (root / "notes").mkdir()
    (root / "notes" / "a.md").write_text("# Заметка\n\nПервый текст.\n")


def test_sync_reports_and_logs_in_russian_and_keeps_its_json_values(root, russian, cli):
    assert cli("wiki", "sync", "--dry-run", "--json")["changes"][0]["action"] == "create"
    assert "создание en/notes/a: из notes/a.md" in cli("wiki", "sync")
    (root / "notes" / "a.md").write_text("# Заметка\n\nВторой текст.\n")
    assert "обновление en/notes/a: из notes/a.md на месте" in cli("wiki", "sync")
    log = "".join(day.read_text() for day in (root / "memory" / "sessions").glob("*.md"))
    assert "Обновлена на месте страница вики" in log and "прежний текст — версия 1." in log
    assert " заменён: " in cli("wiki", "restore", "notes/a", "--list")
    assert cli("wiki", "restore", "notes/a", "--list", "--json")["versions"][0]["why"] == "replaced"
    assert "обновлено 0 минут назад" in cli("wiki", "search", "второй текст")
