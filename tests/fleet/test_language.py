"""Commands speak the language of fleet.yaml, and chats that of the agent's workspace."""

import re

from tests.support.doors import run_cli
from tests.support.samples import OWNER


def english_in(text):
    """Runs of three Latin words, outside commands in backticks."""
    return re.findall(r"\b[A-Za-z]+ [a-z]+ [a-z]+\b", re.sub(r"`[^`]*`", "", text))


def test_a_russian_fleets_commands_are_russian_and_their_json_is_not(empty):
    shown = [empty("init", "--language", "ru"), empty.add("ops", "devops", "--dry-run"), empty.add("ops", "devops")]
    empty.write("blocks/team.md", "## Команда\n- Владелец: Олег\n")
    assert empty("diff", "--json")["blocks"][0]["change"] == "changed"
    shown += [empty(command) for command in ("diff", "status", "apply", "inbox")]
    shown += [empty("search", "сертификат"), empty("accept", "abc123", code=1)]
    shown.append(run_cli("-w", empty.folder / "ops", "fleet", "status"))
    for text in shown:
        assert re.search("[а-я]{4}", text.replace(empty.root.name, ""))
        assert english_in(text) == []
    assert re.search(r"ops +devops +актуальны +В ПОРЯДКЕ", shown[-1])
    assert empty("status", "--json")["agents"][0]["state"] == "current"


def test_stored_english_is_shown_in_russian(empty):
    empty("init", "--language", "ru")
    empty.add("ops", "devops")
    empty.teach("ops", "Перед выкладкой нужен снимок диска")
    assert "[ловушка]" in empty("inbox")
    with empty.memory("ops") as memory:
        (item,) = empty("inbox", "--json")["items"]
        memory.command("memory", OWNER, f"inbox accept {item['origins'][0]['item']['id']}")
        memory.tick()
    assert "входящие агента ops" in empty("history")
    assert "the inbox of ops" in [approval["by"] for approval in empty("history", "--json")["approvals"]]


def test_a_mistake_in_a_russian_fleets_settings_is_explained_in_russian_with_its_line(empty):
    empty("init", "--language", "ru")
    empty.write("fleet.yaml", "language: ru\nroles:\n  hr:\nsettings:\n  timezome: UTC\n")
    error = empty("diff", code=1)
    assert re.findall(r"строка \d+", error) == ["строка 5"]
    empty.write("fleet.yaml", "language: ru\nroles: [\n")
    assert "строка" in empty("diff", code=1)


def test_a_chat_speaks_its_workspaces_language_in_an_english_fleet(fleet):
    settings = fleet.folder / "ops" / "openclaw-memory.yaml"
    settings.write_text(settings.read_text().replace("language: en", "language: ru"))
    with fleet.memory("ops") as memory:
        assert memory.command("memory", OWNER, "fleet diff") == "Утверждать нечего."
        assert "СОСТОЯНИЕ" in memory.tool("memory_fleet", OWNER, {})
    assert "HEALTH" in fleet("status")
