"""In a Russian workspace that has been lived in, nothing that says how memory stands is English."""

import html
import re
from pathlib import Path

from openclaw_memory import Memory
from openclaw_memory.core import proposals
from openclaw_memory.features.learn.lessons import editing
from openclaw_memory.system import config
from tests.support.doors import run_cli
from tests.support.samples import OWNER

CORE = """\
## Личность
- Имя: Ада
- Роль: инженер
## Жёсткие правила
- Не перезапускай прод в пятницу.
## Инфраструктура
- Сервер 1: 192.0.2.10
## Доступы
- Ключ: `shared/ключ.md`
"""
NAMES = re.compile(
    r"""
    `[^`]*`                          # a command or a setting
    | https?://\S+                   # a URL
    | [\w-]*[./_][\w./-]*\w          # a file, a host or a hook
    | \b(exec|tick|dig|OpenClaw)\b   # programs and commands that stand bare
    """,
    re.VERBOSE,
)


def english_in(text):
    return [line for line in text.split("\n") if re.search("[A-Za-z]{3,}", NAMES.sub(" ", line))]


def shown(page):
    """What a browser shows, with the labels that phones get."""
    page = re.sub(r"(?s)<style>.*?</style>|<code>.*?</code>", "", page)
    labels = re.findall(r'-label="([^"]*)"', page)
    return html.unescape("\n".join([re.sub("<[^>]*>", "\n", page), *labels]))


def live_in(memory):
    workspace = memory.workspace
    memory.bootstrap_inject(OWNER, "Сертификат обновляем по понедельникам")
    memory.pre_tool(OWNER, "exec", {"command": "ssh 192.0.2.77"})
    memory.pre_reply(OWNER, "Хорошо.")
    memory.turn_end(OWNER)
    memory.session_end(OWNER)
    memory.log("change", "Обновлён сервер")
    with workspace.speaking(), editing(workspace) as book:
        book.add("gotcha", "После выкладки проверяй журнал.", "active", workspace.clock())
        book.add("gotcha", "Перед миграцией делай снимок.", "archived", 0).inbox = "promotion"
        proposals.propose(workspace, "Сервер 1", "192.0.2.11", "Сервер 1 переехал на 192.0.2.11")
    (workspace.root / "memory" / "заметка.md").write_text("пароль: Tr0pa-7731\n")
    key = workspace.root / "shared" / "ключ.md"
    for step in (key.touch, key.unlink, key.touch, key.unlink):
        step()
        memory.tick()


def test_status_preflight_the_chat_and_the_report_hold_no_english(tmp_path):
    root = tmp_path / "ада"
    (root / "shared").mkdir(parents=True)
    (root / "CORE.md").write_text(CORE)
    run_cli("-w", root, "install", "--host", "none", "--timer", "none", "--language", "ru")
    (root / "wiki.key").write_text("made-up\n")
    wiki = {"url": "http://127.0.0.1:9", "token_file": "wiki.key"}
    config.update_yaml(root / "openclaw-memory.yaml", {"wiki": wiki})
    with Memory(root) as memory:
        live_in(memory)
        questions = run_cli("-w", root, "quiz", "--json")["questions"]
        run_cli("-w", root, "quiz", *["--answer=забыла"] * len(questions), code=1)
        texts = {"chat": memory.command("memory", OWNER)}
    texts["status"] = run_cli("-w", root, "status")
    texts["preflight"] = run_cli("-w", root, "preflight", "--offline", "--all", code=1)
    texts["report"] = shown(Path(run_cli("-w", root, "report", "--json")["path"]).read_text())

    assert all("shared/ключ.md не существует" in text for text in texts.values())
    assert {name: english_in(text) for name, text in texts.items()} == {name: [] for name in texts}
    assert english_in("защита: not seen firing yet")

    status = run_cli("-w", root, "status", "--json")
    assert {"core", "hooks", "quiz", "alerts"} <= status["panels"].keys()
    assert (status["findings"][0]["name"], status["findings"][0]["level"]) == ("path:shared/ключ.md", "fail")
