"""A Russian workspace hears of its facts and its backup in Russian."""

import re
import shutil

import pytest

from openclaw_memory import Memory
from openclaw_memory.core import prompt, proposals
from openclaw_memory.hookspecs.agent import Piece
from openclaw_memory.language import speaking
from tests.support.samples import OWNER


@pytest.fixture
def russian(root):
    (root / "openclaw-memory.yaml").write_text("language: ru\nowners: ['telegram:1']\n")
    with Memory(root) as memory:
        yield memory


def edit(root, text):
    with (root / "CORE.md").open("a") as file:
        file.write(text)


def test_an_edit_is_shown_and_approved_in_russian(russian, root, cli):
    assert cli("core", "diff").strip() == "CORE.md утверждён; правок на утверждение нет."
    edit(root, "\n## Команда\n- Бухгалтер: Ольга\n")
    assert cli("core", "diff").startswith("--- утверждено\n")
    assert russian.command("memory", OWNER, "diff").endswith("/memory approve — принять; /memory restore — отменить.")
    approved = cli("core", "approve")
    assert re.match(r"Утверждено: \d+ факт(а|ов)? и \d+ правил[оа]?\.", approved)
    assert "Теперь видно в любом чате" in approved
    shutil.rmtree(root / ".openclaw-memory/core-v1/versions")
    assert cli("core", "history").strip() == "Утверждённых версий пока нет."


def test_a_parse_error_follows_a_change_of_language(root, cli):
    edit(root, "\n<!-- open\n")
    assert "this comment is never closed" in cli("core", "approve", code=1)
    (root / "openclaw-memory.yaml").write_text("language: ru\n")
    assert "этот комментарий не закрыт" in cli("core", "approve", code=1)


def test_the_agent_gets_its_notices_in_russian(russian):
    proposals.propose(russian.workspace, "Бухгалтер", "Ольга", "Бухгалтер теперь Ольга", "team")
    russian.workspace.state.fault("disk", "Диск заполнен.")
    turn = russian.bootstrap_inject(OWNER)["turn"]
    assert "- Утверждено: ничего. Новее, сказано" in turn
    assert "В памяти есть сбои; скажи владельцу: Диск заполнен." in turn


def test_what_is_left_out_is_named_in_russian_and_a_plugins_label_stays_text():
    pieces = [Piece("how to use memory", "x" * 500), Piece("{odd}", "", ("y" * 500,))]
    with speaking("ru"):
        text = prompt.assemble(pieces, 200)["system"]
    assert text.startswith("Не вошло из-за ограничения размера: как пользоваться памятью, {odd} (1 из 1).")


def test_the_backup_speaks_russian_even_when_the_settings_are_lost(russian, root, cli):
    russian.log("done", "Посадили мушмулу")
    russian.tick()
    assert re.search(r"сейчас .*журнал", cli("backup", "list"))
    (root / "openclaw-memory.yaml").unlink()
    shutil.rmtree(root / "memory")
    assert re.search(r"утеряно .*журнал", cli("backup", "list"))
    assert "Вернуть:\n  журнал" in cli("backup", "restore")
    assert "Восстановлено." in cli("backup", "restore", "--yes")
