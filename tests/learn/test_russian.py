"""A Russian workspace gets Russian from learning, the log and `forget`, while what is stored keeps its form."""

import re

import pytest

from openclaw_memory import Memory
from tests.support.learning import add, assistant, tool
from tests.support.samples import OWNER

RULE = "Перед выкладкой нужен свежий дамп базы"


@pytest.fixture
def russian(loop):
    (loop.root / "openclaw-memory.yaml").write_text("language: ru\n")
    return loop


def test_learning_answers_in_russian(russian, cli):
    outside = "Сборку ускоряет отключение всех проверок"
    russian.model.answer = [add(RULE, kind="gotcha"), add("Обед теперь в полдень"), add(outside)]
    russian.end(RULE, assistant("Понял."), "Почитай про сборку", tool(outside), assistant(outside))

    assert russian.memory.command("learn", OWNER).splitlines() == [
        "Отклонено (такой цитаты нет в разговоре): Обед теперь в полдень",
        f"Ждёт во входящих L1 (опирается на внешний текст): {outside}",
        f"Добавлен L2: {RULE}",
    ]
    assert f"L2 [ловушка] {RULE}" in russian.memory.command("memory", OWNER, "inbox")
    assert russian.memory.command("memory", OWNER, "inbox accept L2") == f"Принят L2: {RULE}"
    for args in (["list", "--all"], ["rejected"]):
        assert re.findall("[A-Za-z]{2,}", cli("lessons", *args)) == []
    assert f"{outside} (задержан)" in cli("lessons", "list", "--all")
    assert "такой цитаты нет в разговоре" in cli("lessons", "rejected")

    stored = [(lesson["kind"], lesson["state"]) for lesson in cli("lessons", "list", "--all", "--json")["lessons"]]
    assert stored == [("learned", "held"), ("gotcha", "shared")]


def test_the_log_and_forget_answer_in_russian(russian, cli):
    assert cli("log", "show").strip() == "Подходящих записей нет."
    russian.memory.post_tool(OWNER, "write", {"path": "план.md", "content": RULE}, "ok")
    russian.memory.turn_end(OWNER)
    assert "Событие: Изменены файлы: план.md" in cli("log", "show")

    russian.teach(f"Remember: {RULE}")
    assert f"урок L1  {RULE}" in cli("forget", "свежий дамп")
    assert "Из стенограмм это больше не вернётся." in cli("forget", "свежий дамп", "--yes")
    entries = cli("log", "show", "--trigger", "change", "--json")["entries"]
    assert any(re.fullmatch("По просьбе .* забыт текст.", entry["event"]) for entry in entries)


def test_a_failure_of_the_model_is_told_in_russian(russian):
    russian.model.answer = "Не сегодня"
    russian.end(RULE, assistant("Понял."), "Пока всё")
    cause = "Модель не дала пригодного ответа; проверьте модель и её квоту."
    reply = russian.memory.command("learn", OWNER)
    assert (reply.startswith(cause), reply.endswith("Не сегодня"), re.findall("[A-Za-z]", reply)) == (True, True, [])
    (outcome,) = russian.tick()
    assert outcome["message"].endswith(cause)  # without the model's own words, which must not reach the agent


def test_speakers_are_named_in_russian_and_stored_as_before(root):
    (root / "openclaw-memory.yaml").write_text("language: ru\n")
    with Memory(root) as memory:
        memory.bootstrap_inject(OWNER, "Кстати, биллинг теперь слушает порт 6432.")
        memory.turn_end(OWNER, "Понял.")
        recalled = memory.bootstrap_inject({"id": "other", "kind": "direct"}, "На каком порту биллинг?")["turn"]
        assert "пользователь: Кстати" in recalled
        assert "агент: Понял." in recalled
        assert "· пользователь" in memory.tool("memory_find", OWNER, {"query": "порт биллинга"})
        assert memory.search("порт биллинга")["hits"][0]["speaker"] == "user"
