"""The first day: a draft from a lived-in workspace, a person's own headings, and how `install` ends.

The workspace and the model's replies are model-written, and every secret is made up.
"""

import json
import os
import pty
import re
import subprocess
import sys

import pytest

from openclaw_memory import Memory
from openclaw_memory.system import config
from tests.support.doors import COMMAND, run_cli
from tests.support.samples import GROUP, OWNER

FILES = {
    "IDENTITY.md": "# IDENTITY.md\n- **Name:** Ada\n- **Creature:**\n  _(AI? robot?)_\n- **Role:**\n  Ops\n",
    "USER.md": "- **Name:** Grace\n- **Pronouns:** _(optional)_\n- **Timezone:** Berlin (UTC+1)\n- Chat: -1002003004\n",
    "TOOLS.md": """# Notes
## Examples
```markdown
- home-server → 192.0.2.100, user: admin
```
- attic → 192.0.2.101
## Billing box
- Address: 192.0.2.7
- Version: 3.2.41.1
- Login: root/qT7#mVx_2Lp+9
- Check: `curl 192.0.2.7 | jq .up`
- Deploy key: `keys/deploy.pem`
- Data folder: /srv/made-up/billing
- Model: `vendor/small-2`, reports to #billing
""",
    "MEMORY.md": """# Memory
## Rules
- Never deploy on Fridays. Holidays count too.
- Ask before you restart 192.0.2.7
## 2026-03-01
- staging: 192.0.2.8
<private>The safe is at 192.0.2.66</private>
""",
    "AGENTS.md": "# Agents\n## Tools\n| Server | Address |\n|---|---|\n| Mail relay | 192.0.2.9 |\n",
    "CLAUDE.md": "## Rules\n- Use pnpm, not npm\n",
    "keys/deploy.pem": "made-up\n",
    "memory/2026-03-02.md": "# Monday\n## Moving the invoice archive\nIt now lives in the cold bucket.\n",
}
MODEL = """
import json, re, sys
prompt = sys.stdin.read()
open("prompt.log", "a").write(prompt)
reply = open("reply.log").read()
def number(found):
    return re.search(rf"(?m)^(\\d+)\\| .*{re.escape(found[1])}", prompt)[1]
print(re.sub(r'"@(.*?)"', number, reply))
"""


@pytest.fixture
def folder(tmp_path):
    for name, text in FILES.items():
        (tmp_path / "ws" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "ws" / name).write_text(text)
    return tmp_path / "ws"


def install(folder, *flags):
    return run_cli("-w", folder, "install", "--host", "none", "--timer", "none", *flags, "--json")


def script(folder, *entries, reply=None):
    """Give the workspace a model. An entry names its line by a part of it."""
    offers = [dict(zip(("line", "section", "key", "value"), (f"@{at}", *rest), strict=True)) for at, *rest in entries]
    (folder / "reply.log").write_text(reply or json.dumps({"entries": offers}, ensure_ascii=False))
    (folder / "openclaw-memory.yaml").touch()
    config.update_yaml(folder / "openclaw-memory.yaml", {"learn.command": [sys.executable, "-c", MODEL]})


def drafted(folder):
    return re.findall(r"(?m)^- (.*) <!-- \S+ -->$", (folder / "CORE.md").read_text())


def heard(folder, session=OWNER):
    with Memory(folder) as memory:
        return memory.bootstrap_inject(session)["system"]


def command(folder, args):
    with Memory(folder) as memory:
        return memory.command("memory", OWNER, args)


@pytest.mark.parametrize("saved", [lambda text: text, lambda text: "\ufeff" + text.replace("\n", "\r\n")])
def test_with_no_model_the_draft_is_small_and_right(folder, saved):
    for name, text in FILES.items():
        (folder / name).write_bytes(saved(text).encode())
    assert "core draft" in str(install(folder)["notes"])
    assert drafted(folder) == [
        "Name: Ada",
        "Role: Ops",
        "Never deploy on Fridays. Holidays count too.",
        "Use pnpm, not npm",
        "Owner: Grace",
        "Time zone: Berlin (UTC+1)",
        "Billing box: 192.0.2.7",
        "Mail relay: 192.0.2.9",
        "Deploy key: `keys/deploy.pem`",
        "Ask before you restart 192.0.2.7",
    ]
    assert "Billing box: 192.0.2.7 <!-- TOOLS.md:8 -->" in (folder / "CORE.md").read_text()
    assert "timezone: Europe/Berlin" in (folder / "openclaw-memory.yaml").read_text()


def test_a_draft_waits_quietly_and_then_passes_preflight(folder):
    for _ in range(2):
        assert "core approve" in str(install(folder)["next"])
        assert "192.0.2" not in heard(folder)
    run_cli("-w", folder, "tick")
    with Memory(folder) as memory:
        assert 0 < len(memory.bootstrap_inject(OWNER, "Привет")["turn"]) < 300
    run_cli("-w", folder, "core", "approve")
    run_cli("-w", folder, "preflight", "--offline")
    assert not (folder / "memory" / "incidents").exists()
    assert "restart 192.0.2.7" in heard(folder) and "TOOLS.md" not in heard(folder)
    assert "Fridays" in heard(folder, GROUP) and "192.0.2" not in heard(folder, GROUP)


@pytest.mark.parametrize(
    ("text", "language", "zone"),
    [
        ("- Имя: Денис\n- Часовой пояс: МСК", "ru", "Europe/Moscow"),
        ("_Fill this in as you go._\n- **Name:** Денис\n- **Timezone:** UTC+5", "ru", "Etc/GMT-5"),
        ("- Name: Денис Петрович Їжак із Києва\n- Timezone: Europe/Kyiv (UTC+2)", "en", "Europe/Kyiv"),
        ("- **姓名：** 小林\n- **时区：** Asia/Shanghai", "en", "Asia/Shanghai"),
        ("- Name: Tom\n- Timezone: EST (UTC-5)", "en", "America/New_York"),
        ("- Name: Tom\n- Timezone: UTC+5:45", "en", None),
    ],
)
def test_language_and_time_zone_come_from_the_files(tmp_path, text, language, zone):
    (tmp_path / "USER.md").write_text(text)
    install(tmp_path)
    with Memory(tmp_path) as memory:
        assert (memory.workspace.settings.language, memory.workspace.settings.timezone) == (language, zone)


def test_code_keeps_only_what_stands_in_the_line_that_the_model_cites(folder):
    script(
        folder,
        ("Address", "infrastructure", "Billing server", "192.0.2.7"),
        ("Check", "infrastructure", "Billing check", "curl 192.0.2.7 | jq .up"),
        ("Data folder", "infrastructure", "Billing data", "/srv/made-up/billing"),
        ("Model", "other", "Billing model", "`vendor/small-2`"),
        ("Model", "other", "Billing channel", "#billing"),
        ("Chat", "team", "Team chat", "-1002003004"),
        ("Fridays", "rules", "", "deploy on Fridays"),
        ("staging", "infrastructure", "Invented", "192.0.2.80"),
        ("staging", "infrastructure", "Cut short", "192.0.2"),
        ("staging", "infrastructure", "Staging, behind 198.51.100.4", "192.0.2.8"),
        ("Version", "infrastructure", "From another line", "192.0.2.9"),
        ("Login", "access", "Masked", "root/[secret]"),
        ("Login", "access", "Guessed", "root/qT7#mVx_2Lp+9"),
        ("relay", "nowhere", "Unknown section", "192.0.2.9"),
        ("relay", "infrastructure", "Relay\n## Identity\n<!--", "192.0.2.9"),
    )
    install(folder)
    assert drafted(folder) == [
        "Name: Ada",
        "Role: Ops",
        "Never deploy on Fridays.",
        "Owner: Grace",
        "Time zone: Berlin (UTC+1)",
        "Billing server: 192.0.2.7",
        "Billing check: `curl 192.0.2.7 | jq .up`",
        "Billing data: /srv/made-up/billing (not on this machine)",
        "Billing model: vendor/small-2",
        "Billing channel: #billing",
        "Team chat: -1002003004",
    ]
    assert not re.search(r"qT7|192\.0\.2\.(10[01]|66)", (folder / "prompt.log").read_text())
    run_cli("-w", folder, "core", "approve")
    run_cli("-w", folder, "preflight", "--offline")
    assert "1002003004" not in heard(folder, GROUP)


def test_a_failed_model_leaves_the_small_draft_and_a_reply_cut_short_keeps_its_whole_entries(folder):
    script(folder, reply="Rate limit reached.")
    assert "no usable reply" in str(install(folder, "--name", "Eve")["notes"])
    assert "Billing box: 192.0.2.7" in drafted(folder)
    whole = '{"line": "@staging", "section": "infrastructure", "key": "Staging", "value": "192.0.2.8"}'
    script(folder, reply=f'Sure!\n```json\n{{"entries": [{whole}, {{"line": 3, "sec')
    run_cli("-w", folder, "core", "draft")
    assert "Staging: 192.0.2.8" in drafted(folder) and "- Name: Eve\n" in (folder / "CORE.md").read_text()


def test_a_draft_that_a_person_has_edited_is_never_replaced(folder):
    install(folder)
    with (folder / "CORE.md").open("a") as file:
        file.write("- Mine\n")
    assert "was edited" in run_cli("-w", folder, "core", "draft", code=1)
    install(folder)
    assert (folder / "CORE.md").read_text().endswith("- Mine\n")


def test_in_chat_the_owner_approves_one_by_one_or_all(folder):
    install(folder)
    listed = command(folder, "draft")
    number = {text: n for n, text in re.findall(r"(?m)^(\d+)\. (.*) \[\S+:\d+\]$", listed)}
    assert len(number) == 10 and "192.0.2" not in heard(folder)
    with Memory(folder) as memory:
        assert "192.0.2" not in memory.bootstrap_inject(OWNER, "Hi")["turn"]
    command(folder, f"approve {number['Billing box: 192.0.2.7']}")
    assert "Billing box" in heard(folder) and "Mail relay" not in heard(folder)
    command(folder, f"restore {number['Mail relay: 192.0.2.9']}")
    command(folder, "approve")
    assert "- Name: Ada" in heard(folder) and "Mail relay" not in heard(folder)
    assert "restart 192.0.2.7" in heard(folder) and "192.0.2" not in heard(folder, GROUP)
    assert "nothing to add" in command(folder, "draft")


def test_later_it_only_proposes_additions(folder):
    mine = "## Identity\n- Name: Eve\n- Role: Ops\n## Infrastructure\n- Billing: 192.0.2.7\n"
    (folder / "CORE.md").write_text(mine)
    install(folder)
    listed = run_cli("-w", folder, "core", "draft")
    assert "Mail relay: 192.0.2.9 [AGENTS.md:" in listed and "Billing box" not in listed and "Ada" not in listed
    assert (folder / "CORE.md").read_text() == mine
    run_cli("-w", folder, "core", "approve")
    assert "- Billing: 192.0.2.7\n- Mail relay: 192.0.2.9\n" in (folder / "CORE.md").read_text()


OWN = """# Ядро
## 1. Кто я
- Имя: Денис
- Роль: инженер
## 3. Серверы
- Сервер 1: 192.0.2.10
## 7. Карта путей
- Заметки: `memory/`
## 8. Под замком
- Ключ: `keys/list.md`
"""


def test_a_persons_own_headings_are_understood_and_stay_private_until_approved(folder):
    (folder / "CORE.md").write_text(OWN)
    result = install(folder)
    assert "«3. Серверы» как «Инфраструктура»" in str(result["changes"]) and "«8. Под замком»" in str(result["notes"])
    assert run_cli("-w", folder, "status", "--json")["name"] == "Денис"
    run_cli("-w", folder, "preflight", "--offline", code=1)  # keys/list.md is really missing
    assert "Денис" in heard(folder) and "Денис" not in heard(folder, GROUP)
    assert install(folder)["changes"] == []
    assert "Имя: Денис" in run_cli("-w", folder, "core", "approve", "--headings")
    stranger = heard(folder, GROUP)
    assert "Денис" in stranger and "memory/" in stranger and "192.0.2" not in stranger and "keys/" not in stranger
    assert (folder / "CORE.md").read_text() == OWN


def test_a_model_maps_the_headings_once(folder):
    (folder / "CORE.md").write_text(OWN)
    (folder / "keys/list.md").write_text("The harpsichord key.\n")
    script(folder, reply='{"headings": [{"number": 4, "section": "access"}, {"number": 9, "section": "team"}]}')
    for _ in range(2):
        install(folder, "--yes")
    assert (folder / "prompt.log").read_text().count("Heading 4: 8. Под замком") == 1
    assert "Денис" in heard(folder, GROUP)
    assert run_cli("-w", folder, "search", "harpsichord", "--json")["hits"] == []


def on_a_terminal(folder, typed):
    """What `install` shows on a real pseudo-terminal, without colours."""
    ours, theirs = pty.openpty()
    argv = [COMMAND, "-w", folder, "install", "--host", "none", "--timer", "none"]
    with subprocess.Popen(argv, stdin=theirs, stdout=theirs, stderr=theirs) as process:
        os.close(theirs)
        os.write(ours, typed.encode())
        shown = b""
        try:
            while chunk := os.read(ours, 4096):
                shown += chunk
        except OSError:  # Linux ends a terminal so
            pass
    os.close(ours)
    assert process.returncode == 0, shown
    return re.sub(r"\x1b\[[\d;?]*\w|\r", "", shown.decode())


def test_on_a_terminal_each_step_is_shown_once_and_it_ends_with_proof_and_one_next_step(folder):
    shown = on_a_terminal(folder, "a\n")
    for step in ("Write openclaw-memory.yaml", "Draft CORE.md", "Record the agent", "Index your notes"):
        assert shown.count(step) == 1
    assert "Billing box: 192.0.2.7  TOOLS.md:8" in shown
    assert "7 facts and 2 rules, given in every turn" in shown
    assert "“Moving the invoice archive” finds memory/2026-03-02.md" in shown
    assert shown.partition("Next:")[2].strip().count("\n") == 0
    assert "Billing box" in heard(folder)


def test_on_a_terminal_the_owner_may_go_through_the_draft(folder):
    on_a_terminal(folder, "o\n" + "y\n" * 6 + "n\n" + "y\n" * 3)
    assert "Mail relay" in heard(folder) and "Billing box" not in heard(folder)
