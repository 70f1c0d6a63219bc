"""`fleet init --adopt`, on model-written agents whose files differ as people's do."""

import pytest

from openclaw_memory import Memory, hookimpl, hookspecs
from openclaw_memory.core import draft
from openclaw_memory.features.health import guardian
from openclaw_memory.fleet.folder import Fleet
from openclaw_memory.fleet.onboarding import Onboarding, Request
from openclaw_memory.hookspecs.hosts import HostJob
from openclaw_memory.system import registry
from openclaw_memory.system.registry import Agent
from tests.support.doors import run_cli
from tests.support.samples import OWNER, STRANGER
from tests.support.wikijs import WikiJS

DENIS = """# CORE.md — Денис
## 1. Кто я
Имя: Денис
Роль: DevOps-инженер

## 2. Правила
1. Не перезапускать прод без согласования.
2. Отвечать по-русски.
3. Перед выкаткой делать снимок диска.

## 3. Серверы
| Сервер | IP | Назначение |
|---|---|---|
| Сервер 1 | 192.0.2.10 | прод, порт SSH 2207 |
| Сервер 2 | 192.0.2.20 | стенд |

## 4. Команда
- Владелец: Олег
- Планёрка: понедельник

## 5. Ключи
- Ключ SSH: `~/deploy_ed25519`

## 7. Карта путей
- Стандарты: вики, kb/standards
- Инфраструктура: вики, kb/infra
- Пароли стенда: `~/stage.env`

## 8. Разное
Кофемашина на третьем этаже.
"""
VERA = (
    "\ufeff## 👤 Обо мне\n- 🤖 **Имя:** Вера\n- **Должность:** генеральный директор\n\n"
    "## 🖥 Наши серверы и сеть\nБоевые:\n\n- Прод: 192.0.2.10 (оплачен до мая)\n\n"
    "## 📜 Главные правила\n* Не перезапускать прод без согласования\n* отвечать по-русски\n\n"
    "## 🚫 Запреты\n- Обещать скидки\n\n"
    "## 👥 Люди\n- Владелец:\u00a0Олег\n- Планёрка: вторник\n\n"
    "## 🗺 Где что лежит\n- Стандарты: вики, kb/standards\n- Инфраструктура: вики, kb/infra\n"
).replace("\n", "\r\n")
MASHA = """## Кто я
Меня зовут Маша, я веду маркетинг.

## Жёсткие правила
- Не перезапускать прод без согласования.
- Отвечать по-русски.

## Команда
| Кто | Значение |
|---|---|
| Владелец | Олег |
| Планёрка | понедельник |

## Железо
- Сервер 1: 192.0.2.10
- Лендинг: 198.51.100.7

## Пути
- Стандарты: вики, kb/standards
- Инфраструктура: вики, kb/infra
"""
PASTED = (
    "\ufeff# Инструкции\r\n\r\nБудь краток.\r\n\r\n## Серверы\r\n| Сервер | IP | Назначение |\r\n|---|---|---|\r\n"
    "| Сервер 1 | 192.0.2.10 | прод, порт SSH 2207 |\r\n| Сервер 2 | 192.0.2.20 | стенд |\r\n\r\n"
    "## Привычки\r\n- Отвечать по-русски.\r\n- Не перезапускать прод без согласования.\r\n- Шутить редко.\r\n"
)
NAMES = ("denis", "vera", "masha")
QUIET = ("--offline", "--timer", "none")


def settle(company, name, core):
    root = company.folder / name
    root.mkdir()
    if core is not None:
        (root / "CORE.md").write_bytes(core.encode())
    registry.add(Agent(name, str(root), "none"))
    return root


@pytest.fixture
def company(empty, home):
    for name in ("deploy_ed25519", "stage.env"):
        (home / name).write_text("made-up\n")
    for name, core in zip(NAMES, (DENIS, VERA, MASHA), strict=True):
        settle(empty, name, core)
    (empty.folder / "denis" / "TOOLS.md").write_bytes(PASTED.encode())
    skill = empty.folder / "vera" / "skills" / "wiki-search"
    skill.mkdir(parents=True)
    (skill / "SKILL.md").write_text("---\nname: wiki-search\n---\nСтарый поиск.\n")
    (skill / "find.sh").write_text("true\n")
    empty.adopt = lambda *args, **options: empty("init", "--adopt", *QUIET, *args, **options)
    return empty


def told(company, text, names=NAMES, **options):
    return [name for name in names if text in company.prompt(name, **options)]


def test_names_roles_and_facts_are_kept_and_nobody_learns_a_server_or_a_key(company):
    review = company.adopt("--yes", "--json")["review"]
    assert [(agent["title"], agent["role"]) for agent in review["agents"]] == [
        ("Денис", "devops"),
        ("Маша", "marketing"),
        ("Вера", "ceo"),
    ]
    assert company("status", "--json")["ok"]
    for text in ("Денис", "192.0.2.20", "2207", "deploy_ed25519", "stage.env", "снимок диска", "Кофемашина"):
        assert told(company, text) == ["denis"], text
    for text in ("Вера", "оплачен до мая", "Запреты\n- Обещать скидки", "вторник"):
        assert told(company, text) == ["vera"], text
    assert told(company, "198.51.100.7") == ["masha"]
    assert [company.prompt(name).count("без согласования") for name in NAMES] == [1, 1, 1]
    assert told(company, "Имя: denis") == told(company, "Имя: vera") == told(company, "Имя: masha") == []
    assert told(company, "Олег", session=STRANGER) == list(NAMES)
    assert told(company, "stage.env", session=STRANGER) == told(company, "192.0.2.", session=STRANGER) == []
    assert (company.root / ".state/adopted/denis/CORE.md").read_text() == DENIS


def test_a_moved_server_has_one_address_and_marketing_hears_of_neither(company):
    company.adopt("--yes")
    company.replace("blocks/infrastructure.md", "192.0.2.10", "192.0.2.77")
    assert "Конфликты" not in company("apply")
    assert (told(company, "192.0.2.77"), told(company, "192.0.2.10")) == (["denis", "vera"], [])
    company.add("new", "sales")
    assert [text in company.prompt("new") for text in ("Олег", "без согласования", "192.0.2.")] == [True, True, False]


def test_a_dry_run_shows_the_disagreements_and_changes_nothing(company):
    before = [company.on_disk(name) for name in NAMES]
    shown = company.adopt("--dry-run")
    assert "расходятся в факте «Планёрка»" in shown
    assert "vera: вторник" in shown
    assert "«3. Серверы» как «Инфраструктура»" in shown
    assert [company.on_disk(name) for name in NAMES] == before
    assert not company.root.exists()


def test_without_consent_nothing_is_removed_or_opened_and_a_second_run_can_agree(company):
    offers = company.adopt("--json")["review"]["offers"]
    assert [offer["id"] for offer in offers] == ["public", "masha/servers", "denis/TOOLS.md", "vera/skills/wiki-search"]
    assert (company.folder / "denis/TOOLS.md").read_bytes() == PASTED.encode()
    assert told(company, "192.0.2.10") == list(NAMES)
    assert told(company, "Имя: Денис") == ["denis"]
    for private in ("kb/standards", "снимок диска", "скидки", "вторник"):
        assert told(company, private, session=STRANGER) == []
    company.adopt("--yes")
    assert told(company, "192.0.2.10") == ["denis", "vera"]
    assert told(company, "kb/standards", session=STRANGER) == list(NAMES)
    left = "\ufeff# Инструкции\r\n\r\nБудь краток.\r\n\r\n## Привычки\r\n- Шутить редко.\r\n"
    assert (company.folder / "denis/TOOLS.md").read_bytes() == left.encode()
    assert (company.root / ".state/adopted/denis/TOOLS.md").read_bytes() == PASTED.encode()
    assert [path.name for path in (company.folder / "vera/skills/wiki-search").iterdir()] == ["find.sh"]
    assert "Старый" in (company.root / ".state/adopted/vera/skills-wiki-search-SKILL.md").read_text()
    assert company.adopt("--yes", "--json")["review"]["offers"] == []
    assert not company("diff", "--json")["pending"]


def test_flags_change_the_proposal(company):
    flags = ["--role", "masha=sales", "--prefer", "планерка=vera", "--keep", "masha", "--keep", "denis/TOOLS.md"]
    company.adopt("--yes", *flags, "--heading", "Разное=issues")
    assert told(company, "Планёрка: вторник") == list(NAMES)
    assert "Известные проблемы\nКофемашина" in company.prompt("denis")
    assert (company.folder / "denis/TOOLS.md").read_bytes() == PASTED.encode()
    assert [agent["role"] for agent in company("status", "--json")["agents"]] == ["devops", "sales", "ceo"]
    company.replace("blocks/infrastructure.md", "192.0.2.10", "192.0.2.77")
    assert "personal/masha.md остался прежний адрес 192.0.2.10" in company("apply")


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        (["--role", "nobody=hr"], "Агента `nobody` здесь нет"),
        (["--role", "vera=pilot"], "Роли `pilot` нет"),
        (["--keep", "denis/SOUL.md"], "Рекомендации: public"),
        (["--heading", "Разное=misc"], "Раздела `misc` нет"),
        (["--prefer", "Планёрко=vera"], "нет расхождений в факте «Планёрко»"),
    ],
)
def test_a_mistyped_flag_changes_nothing(company, flags, said):
    assert said in company.adopt("--yes", *flags, code=1)
    assert not company.root.exists()


def test_the_review_on_a_terminal(company, monkeypatch):
    monkeypatch.setattr(draft.terminal, "is_interactive", lambda: True)
    company.adopt(stdin="q\n", code=1)
    assert not company.root.exists()
    company.adopt(stdin="o\n\nhr\n\ndenis\nn\ny\nn\nn\n")
    assert company("status", "--json")["agents"][1]["role"] == "hr"
    assert (told(company, "вторник"), told(company, "192.0.2.10")) == ([], ["denis", "vera"])
    assert (company.folder / "vera/skills/wiki-search/SKILL.md").exists()


def test_a_role_that_would_open_a_server_is_not_proposed(company):
    company("init")
    company.write("blocks/infrastructure.md", "- Сервер 1: 192.0.2.10\n- Сервер 2: 192.0.2.20\n")
    roles = [agent["role"] for agent in company.adopt("--yes", "--json")["agents"]]
    assert roles == ["devops", "marketing", "staff"]
    assert told(company, "192.0.2.20") == ["denis"]


def test_an_agent_with_no_servers_gets_none_by_its_title_and_a_broken_one_holds_up_nobody(company):
    settle(company, "ceo", None)
    settle(company, "broken", "## Кто я\n```\nИмя: Боб\n")
    result = company.adopt("--yes", "--json", code=1)
    assert "не закрыт" in result["review"]["refused"]["broken"]
    assert told(company, "192.0.2.", ["ceo", "denis"]) == ["denis"]
    assert told(company, "без согласования", ["ceo"]) == ["ceo"]
    assert "192.0.2.10" in company.prompt("vera") or "vera/servers" in str(result["review"]["offers"])


def test_two_addresses_for_one_server_are_shown_and_settled_by_a_flag(company):
    (company.folder / "vera/CORE.md").write_text("## Кто я\nРоль: CEO\n## Серверы\n- Сервер 1: 192.0.2.9\n")
    assert "vera: 192.0.2.9" in company.adopt("--dry-run")
    company.adopt("--yes", "--prefer", "Сервер 1=denis")
    assert (told(company, "192.0.2.10"), told(company, "192.0.2.9"), told(company, "2207")) == (
        ["denis", "vera"],
        [],
        ["denis"],
    )


def test_each_agents_own_wiki_key_stays_its_own(empty, home):
    for name, file in (("a", "one"), ("b", "one"), ("c", "two")):
        (home / f"{file}.md").write_text("made-up\n")
        settle(empty, name, f"## Identity\n- Name: {name}\n## Tokens\n- Wiki token: `~/{file}.md`\n")
    empty("init", "--adopt", "--yes", *QUIET)
    assert (told(empty, "one.md", "abc"), told(empty, "two.md", "abc")) == (["a", "b"], ["c"])


def test_add_and_blocks_understand_a_persons_own_headings(fleet, home):
    (home / "stage.env").touch()
    settle(fleet, "denis", DENIS)
    fleet.add("denis", "devops")
    fleet.replace("blocks/infrastructure.md", "192.0.2.10", "192.0.2.77")
    fleet.write(
        "blocks/misc.md", "## 3. Серверы 🖥\n- Почта: mail7.corp.example\n## Железки\n- Касса: till.corp.example\n"
    )
    fleet.replace("fleet.yaml", "# settings:\n", "settings:\n  headings: {Железки: infrastructure}\n")
    fleet("apply")
    assert [text in fleet.prompt("denis") for text in ("Имя: Денис", ".77", "192.0.2.10")] == [True, True, False]
    assert told(fleet, "mail7", ["ops", "web"]) == told(fleet, "till", ["ops", "web"]) == ["ops"]


def test_the_maps_standards_are_found_and_its_servers_page_and_the_agents_own_are_left(company, home):
    with WikiJS() as wiki:
        (home / "wiki-token.md").write_text(f"{wiki.key}\n")
        wiki.add("kb/standards/brand", "Логотип ставим на бирюзовый фон.", locale="ru")
        wiki.add("kb/infra/servers", "Боевой сервер стоит в подвале.", locale="ru")
        wiki.add("agents/masha", "Страницу написал человек.", locale="ru")
        company("init", "--language", "ru")
        settings = f"settings:\n  wiki: {{url: '{wiki.url}', token_file: ~/wiki-token.md}}\n"
        company.replace("fleet.yaml", "# settings:\n", settings)
        company.adopt("--yes")
        run_cli("-w", company.folder / "masha", "wiki", "sync")
        assert "бирюзовый" in run_cli("-w", company.folder / "masha", "search", "логотип фон")
        assert "в подвале".encode() not in company.on_disk("masha")
        assert wiki.find("agents/masha", "ru")["content"] == "Страницу написал человек."


def test_a_link_definition_is_kept_and_a_label_ends_at_the_next_heading(fleet):
    notes = (
        "## Notes\n**Never do:**\n- Drop tables\n\n### Contacts\n- Call Anna\n\n[runbook]: https://example.com/run\n"
    )
    (fleet.folder / "old").mkdir()
    (fleet.folder / "old/CORE.md").write_text(f"## Identity\n- Name: Max\n\n{notes}")
    fleet.add("old", "staff")
    prompt = fleet.prompt("old")
    assert "[runbook]: https://example.com/run" in prompt
    assert "### Contacts\n- Call Anna" in prompt


def test_stock_roles_and_standards_come_only_when_asked_for(fleet):
    assert [path.name for folder in ("roles", "standards") for path in fleet.root.glob(f"{folder}/*")] == []
    assert "standards" not in str(
        run_cli("-w", fleet.folder / "ops", "search", "onboarding a new agent", "--json")["hits"]
    )
    fleet("init", "--examples")
    fleet("apply")
    assert "agent-memory.md" in run_cli("-w", fleet.folder / "ops", "search", "onboarding a new agent")


def test_a_second_apply_shows_only_new_conflicts(fleet):
    fleet.write("blocks/team.md", "- Owner: Grace\n- Office: Leeds\n")
    fleet.write("roles/devops.md", "## Team\n- Owner: Linus\n")
    assert "Owner: Linus" in fleet("apply")
    assert "Conflicts" not in fleet("apply")
    fleet.write("roles/devops.md", "## Team\n- Owner: Linus\n- Office: York\n")
    shown = fleet("apply")
    assert ("York" in shown, "Linus" in shown) == (True, False)
    assert "Linus" in fleet("diff")


class Cron:
    def __init__(self, *jobs):
        self.present = {job.key: job for job in jobs}
        self.messages = []

    @hookimpl
    def scheduler(self):
        return self

    @hookimpl
    def notify(self, text):
        self.messages.append(text)

    def jobs(self):
        return list(self.present.values())

    def add(self, job):
        self.present[job.key] = job


def test_jobs_are_guarded_from_onboarding_on_and_later_ones_too(fleet):
    cron = Cron(HostJob("Сводка", "Сводка"), HostJob("once", "once", spec={"schedule": {"kind": "at"}}))
    with Memory(fleet.folder / "ops", plugins=[cron]) as memory:
        request = Request("ops", "grace", offline=True, timer="none")
        Onboarding(Fleet(fleet.root, memory.workspace.hooks), request, str).run()
        del cron.present["Сводка"], cron.present["once"]
        cron.add(HostJob("later", "later", spec={"message": "first"}))
        memory.tick()
        assert ["`Сводка` is missing" in message for message in cron.messages] == [True]
        cron.add(HostJob("later", "later", spec={"message": "second"}))
        memory.tick()
        cron.present.clear()
        memory.workspace.hooks.strict(hookspecs.hosts.host_started, memory.workspace)
        assert {job.key: job.spec for job in cron.jobs()} == {"Сводка": {}, "later": {"message": "second"}}
        guardian.drop(memory.workspace, "later")
        memory.tick()
        assert list(guardian.declared(memory.workspace)) == ["Сводка"]


@pytest.mark.parametrize(
    "core",
    [
        "## 1️⃣ КТО Я\n**Имя:** Лена\n**Роль:** сисадмин\n## 3️⃣ СЕРВЕРЫ\n### Сервер 1\n- IP: `192.0.2.10`\n- ОС: Debian\n",
        "Ты — Лена, девопс.\n\n**Серверы**\n\n"
        "| № | Имя | IP | ОС |\n|---|---|---|---|\n| 1 | Сервер 1 | 192.0.2.10 | Debian |\n",
        "## I. Идентичность\n| Поле | Значение |\n|---|---|\n| Имя | Лена |\n| Роль | SRE |\n"
        "## II. Хозяйство\n• Сервер 1: 192.0.2.10, Debian\n",
    ],
)
def test_a_server_is_known_by_its_name_however_it_is_laid_out(empty, core):
    settle(empty, "lena", core)
    settle(empty, "vera", "## Кто я\nИмя: Вера\nРоль: CEO\n## Серверы\n- Сервер 1: 192.0.2.10\n")
    agents = empty("init", "--adopt", "--yes", *QUIET, "--json")["review"]["agents"]
    assert (agents[0]["title"], agents[0]["role"]) == ("Лена", "devops")
    empty.replace("blocks/infrastructure.md", "- Сервер 1: 192.0.2.10", "- Сервер 1: 192.0.2.77")
    empty("apply")
    both = ["lena", "vera"]
    assert [told(empty, text, both) for text in ("192.0.2.77", "192.0.2.10", "Debian")] == [both, [], ["lena"]]


def test_a_secret_in_an_adopted_file_is_named_and_reaches_no_block(empty):
    settle(empty, "lena", "## Кто я\nИмя: Лена\n## Ключи\n- Пароль базы: qT7#mVx_2Lp+9\n")
    assert "lena, CORE.md, строка 4" in empty("init", "--adopt", *QUIET)
    holding = [path for path in empty.root.rglob("*") if path.is_file() and b"qT7#mVx" in path.read_bytes()]
    assert holding == [empty.root / ".state/adopted/lena/CORE.md"]


def test_a_lifted_table_row_is_changed_from_chat_and_forget_reaches_the_kept_copy(empty):
    core = (
        "## 1. Кто я\nИмя: Денис\nРоль: DevOps\n## 3. Серверы\n| Сервер | IP |\n|---|---|\n| Сервер 1 | 192.0.2.10 |\n"
    )
    root = settle(empty, "denis", f"{core}## Ключи\n- Вход: ssh deploy@192.0.2.10\n")
    (root / "MEMORY.md").write_text("- Олег лечит зубы по средам\n- Сервер 1: 192.0.2.10\n")
    empty("init", "--adopt", "--yes", *QUIET)
    said = "Сервер 1 переехал на 192.0.2.77"
    with empty.memory("denis") as memory:
        memory.bootstrap_inject(OWNER, said)
        memory.tool("memory_propose", OWNER, {"key": "Сервер 1", "value": "192.0.2.77", "quote": said})
    assert "Прежний адрес остался в других строках: blocks/access.md" in run_cli("-w", root, "core", "approve")
    assert "| Сервер 1 | 192.0.2.77 |" in empty.prompt("denis")
    kept = empty.root / ".state/adopted/denis/MEMORY.md"
    assert "зубы" in kept.read_text()
    run_cli("-w", root, "forget", "лечит зубы", "--yes")
    assert "зубы" not in kept.read_text()


def test_settings_that_all_have_alike_reach_the_next_agent(company):
    for number, name in enumerate(NAMES):
        settings = f"timezone: Asia/Omsk\nowners: ['telegram:{number}']\n"
        (company.folder / name / "openclaw-memory.yaml").write_text(settings)
    company.adopt("--yes")
    company.add("new", "sales")
    with company.memory("new") as new, company.memory("vera") as vera:
        assert (new.workspace.settings.timezone, new.workspace.settings.owners) == ("Asia/Omsk", ())
        assert vera.workspace.settings.owners == ("telegram:1",)
