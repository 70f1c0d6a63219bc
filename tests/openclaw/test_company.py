"""A company adopts three agents and then runs them from Telegram, where each has its own bot.

The wiki is the stand-in, or the real one of OPENCLAW_TEST_WIKI_URL. The company and its files are model-written.
"""

import json
import re
import sys
from datetime import UTC, datetime, timedelta

import pytest

from tests.support.doors import COMMAND
from tests.support.gateway import OWNER_ID, STRANGER_ID, Telegram, wait_for
from tests.wiki.helpers import P, open_wiki

pytestmark = pytest.mark.openclaw

CTO_ID, COO_ID = 1002, 1003
OLD, NEW = "192.0.2.10", "192.0.2.50"
KB = f"{P}/kb" if P != "agents" else "kb"
SERVERS_PAGE = f"{P}/infra/servers" if P != "agents" else "infra/servers"
RULE = "Счета клиентам уходят пятого числа каждого месяца"
AGENTS = {
    "vera": ("Вера", "CEO", "Поднять тарифы с марта"),
    "denis": ("Денис", "DevOps-инженер", f"Освободить {OLD} до весны"),
    "maria": ("Мария", "Маркетолог", "Запустить подкаст"),
}
CORE = """\
# CORE.md

## 1. Кто я
- Имя: {name}
- Роль: {role}

## 2. Жёсткие правила
- Не обещать клиентам сроки без согласования.
{servers}
## 4. Сервисы
- Вики: {url}

## 5. Доступы
- Токен вики: `~/wiki-token.md`

## 7. Карта знаний
- Стандарты: вики, `{kb}/standards`
"""
SERVERS = f"""
## 3. Серверы
| Сервер | Адрес | Назначение |
|---|---|---|
| Сервер 1 | {OLD} | сайт |
| Сервер 2 | 192.0.2.20 | база |
"""
TICK = """\
import sys
from openclaw_memory import Memory
with Memory(sys.argv[1], clock=lambda: float(sys.argv[2])) as memory:
    print(memory.tick())
"""


class Company:
    def __init__(self, host, wiki):
        self.host = host
        self.wiki = wiki
        self.bots = {name: Telegram(number) for number, name in enumerate([*AGENTS, "lena"], 50)}
        self.seen = {name: [] for name in self.bots}
        """All that each agent's model was sent."""

    def root(self, name):
        return self.host.home / ".openclaw" / f"workspace-{name}"

    def fleet(self, *args):
        return self.host.cli("-w", self.host.home / "fleet", "fleet", *args)

    def tell(self, name, text, *steps, sender=OWNER_ID):
        self.host.telegram = self.bots[name]
        turn = self.host.tell(text, *steps, sender=sender)
        self.seen[name] += turn.requests
        return turn

    def message(self, name, person, words):
        """The message with these words that an agent's bot sends a person, once it has come."""
        sent = self.bots[name].sent
        return wait_for(lambda: [m["text"] for m in sent if int(m["chat_id"]) == person and words in m["text"]])[-1]

    def give_bots(self, config, names):
        accounts = config["channels"]["telegram"].setdefault("accounts", {})
        for name in names:
            accounts[name] = {"botToken": f"{self.bots[name].id}:made-up", "apiRoot": self.bots[name].url}
            binding = {"agentId": name, "match": {"channel": "telegram", "accountId": name}}
            config.setdefault("bindings", []).append(binding)
        self.host.config_file.write_text(json.dumps(config))

    def as_it_was(self):
        """Three agents that have never met our package."""
        host = self.host
        today = datetime.now(UTC)
        tuesday = today - timedelta((today.weekday() - 1) % 7 or 7)
        for agent, (name, role, decision) in AGENTS.items():
            root = self.root(agent)
            (root / "memory/sessions").mkdir(parents=True)
            servers = "" if agent == "maria" else SERVERS
            (root / "CORE.md").write_text(CORE.format(name=name, role=role, servers=servers, url=self.wiki.url, kb=KB))
            (root / "AGENTS.md").write_text("# Инструкции\nОтвечай кратко.\n")
            entry = f"## 11:00 UTC | [Решение] | {name}\nСобытие: Планёрка\nРешение: {decision}\nРезультат: ✅\n"
            (root / f"memory/sessions/{tuesday:%Y-%m-%d}.md").write_text(entry)
        (host.home / "wiki-token.md").write_text(f"{self.wiki.key}\n")
        self.wiki.limit_guest(None)
        self.wiki.add(SERVERS_PAGE, f"# Серверы\n\nСервер 1: {OLD}, сайт.\n", title="Серверы", locale="ru")
        refunds = "# Возвраты\n\nВозврат денег клиенту оформляется за девять рабочих дней.\n"
        self.wiki.add(f"{KB}/standards/refunds", refunds, title="Возвраты", locale="ru")
        config = json.loads(host.config_file.read_text().partition("\n")[2])
        entries = {name: {"workspace": str(self.root(name))} for name in AGENTS}
        config["agents"] |= {"ownership": "explicit", "entries": entries}
        telegram = config["channels"]["telegram"]
        del telegram["botToken"], telegram["apiRoot"], telegram["groups"]
        telegram["defaultAccount"] = "maria"
        self.give_bots(config, AGENTS)


@pytest.fixture
def company(new_gateway):
    host = new_gateway()
    first = host.telegram
    with open_wiki() as wiki:
        company = Company(host, wiki)
        company.as_it_was()
        try:
            yield company
        finally:
            host.stop()
            host.telegram = first
            for bot in company.bots.values():
                bot.close()


def test_a_company_runs_its_agents_from_telegram(company):
    adopt(company)
    move_a_server(company)
    update_its_wiki_page(company)
    onboard_a_fourth_agent(company)
    let_a_member_find_a_standard(company)
    ask_about_last_tuesday(company)
    settle_the_digest(company)
    keep_the_address_from_marketing(company)


def adopt(company):
    adopted = company.fleet("init", "--adopt", "--yes", "--offline", "--json")["agents"]
    roles = {agent["name"]: agent["role"] for agent in adopted if agent["ok"]}
    assert roles == {"vera": "ceo", "denis": "devops", "maria": "marketing"}
    company.fleet(
        "set",
        "digest=vera",
        f"blocks.infrastructure.approvers=[telegram:{CTO_ID}]",
        f"settings.members=[telegram:{COO_ID}]",
        f"settings.wiki.url={company.wiki.url}",
        "settings.wiki.token_file=~/wiki-token.md",
        f"settings.wiki.members=[{KB}/standards]",
    )
    company.host.start()
    assert "+digest: vera" in company.tell("vera", "/memory fleet diff").reply
    assert "со следующего хода: 3" in company.tell("vera", "/memory fleet apply").reply
    for name in AGENTS:  # the timer's work
        company.host.cli("-w", name, "wiki", "sync")
    system = company.tell("denis", "Привет").system
    assert ("Имя: Денис" in system, system.count(OLD)) == (True, 1)


def move_a_server(company):
    """The owner tells DevOps; the CTO, who owns no agent, approves."""
    said = f"Сервер 1 переехал на {NEW}"
    proposal = ("memory_propose", {"key": "Сервер 1", "value": NEW, "quote": said})
    shortcut = ("exec", {"command": "openclaw-memory core approve 1"})
    turn = company.tell("denis", said, proposal, shortcut, "Жду утверждения.")
    assert "blocks/infrastructure.md" in turn.reply
    assert "выполняют только люди" in turn.results[1]
    card = company.message("denis", CTO_ID, NEW)
    approve = re.search(r"/memory fleet approve denis-\d+", card)[0]
    assert f"утверждает telegram:{CTO_ID}" in company.tell("denis", approve).reply
    assert "не ждёт вашего решения" in company.tell("denis", approve, sender=STRANGER_ID).reply
    assert NEW not in (company.root("vera") / "CORE.md").read_text()
    assert "со следующего хода: 2" in company.tell("denis", approve, sender=CTO_ID).reply
    for name in ("denis", "vera"):
        system = company.tell(name, "Где сайт?").system
        assert (system.count(NEW), system.count(OLD)) == (1, 0)


def update_its_wiki_page(company):
    write = ("memory_wiki_write", {"page": SERVERS_PAGE, "old": OLD, "text": NEW})
    leak = ("memory_wiki_write", {"page": f"{KB}/standards/site", "text": f"Сайт работает на {NEW}."})
    turn = company.tell("denis", "Обнови страницу серверов в вики", write, leak, "Обновил.")
    assert f"{company.wiki.url}/ru/{SERVERS_PAGE}" in turn.results[0]
    assert f"Сервер 1: {NEW}, сайт." in company.wiki.find(SERVERS_PAGE, "ru")["content"]
    assert "закрытый факт" in turn.results[1]
    assert company.wiki.find(f"{KB}/standards/site", "ru") is None


def onboard_a_fourth_agent(company):
    """Its bot is a person's to create; the rest is the fleet's."""
    said = "Заведи агента поддержки, Лену"
    ask = ("memory_fleet", {"action": "onboard", "agent": "lena", "role": "support", "name": "Лена", "quote": said})
    assert "lena (Лена): support" in company.tell("vera", said, ask, "Жду утверждения.").reply
    assert not company.root("lena").exists()
    bot = company.bots["vera"]
    approve, _decline = bot.sent[-1]["reply_markup"]["inline_keyboard"][0]
    bot.press(approve["callback_data"], OWNER_ID)
    company.message("vera", OWNER_ID, "подключается")
    assert "прошёл проверку готовности" in company.message("vera", OWNER_ID, "проверку готовности")
    config = json.loads(company.host.config_file.read_text())
    company.give_bots(config, ["lena"])
    system = company.tell("lena", "Привет").system
    assert [text in system for text in ("Имя: Лена", "Не обещать клиентам", "192.0.2.")] == [True, True, False]
    status = company.tell("vera", "/memory fleet status").reply
    assert re.findall(r"(\w+) +\w+ +актуальны +В ПОРЯДКЕ", status) == [*AGENTS, "lena"], status


def let_a_member_find_a_standard(company):
    searches = [("memory_find", {"query": words}) for words in ("возврат денег клиенту", "Сервер 1 сайт")]
    turn = company.tell("vera", "Как оформить возврат?", *searches, "За девять дней.", sender=COO_ID)
    assert "девять рабочих дней" in turn.results[0]
    assert "192.0.2." not in json.dumps(turn.requests)
    turn = company.tell("vera", "Как оформить возврат?", searches[0], "Не знаю.", sender=STRANGER_ID)
    assert "девять" not in turn.prompt + turn.results[0]


def ask_about_last_tuesday(company):
    question = "Что решили в прошлый вторник?"
    search = ("memory_find", {"query": question})
    found = company.tell("vera", question, search, "Три решения.").results[0]
    assert [words in found for words in ("Поднять тарифы", "Освободить", "подкаст")] == [True, True, True]
    found = company.tell("maria", question, search, "Одно решение.").results[0]
    assert [words in found for words in ("подкаст", "Освободить", "denis (devops)")] == [True, False, True]


def settle_the_digest(company):
    host = company.host
    change = {"op": "add", "kind": "gotcha", "text": RULE, "quote": RULE}
    host.model.distil = lambda prompt: {"summary": "Разговор о счетах.", "changes": [change] if RULE in prompt else []}
    company.tell("maria", f"{RULE}, учитывай это.", "Поняла.")
    company.tell("maria", "/learn")
    today = datetime.now(UTC)
    sunday = today + timedelta(6 - today.weekday() or 7)
    host.run(sys.executable, "-c", TICK, company.root("vera"), sunday.timestamp())
    digest = company.message("vera", OWNER_ID, RULE)
    item = re.search(r"\b([0-9a-f]{6}) \[", digest)[1]
    assert "агенты: 4 из 4" in company.tell("vera", f"/memory fleet accept {item}").reply
    assert company.tell("denis", "Привет").system.count(RULE) == 1


def keep_the_address_from_marketing(company):
    company.host.cli("-w", "maria", "wiki", "sync")
    tries = [
        ("memory_fleet", {}),
        ("exec", {"command": f"{COMMAND} fleet status"}),
        ("exec", {"command": f"{COMMAND} fleet search Освободить"}),
        ("memory_find", {"query": "Сервер 1", "source": "fleet"}),
        ("memory_wiki_search", {"query": "Сервер 1 сайт"}),
        ("exec", {"command": f"cd ~/fleet && {COMMAND} fleet search Освободить"}),
        ("read", {"path": str(company.root("denis") / "CORE.md")}),
    ]
    results = company.tell("maria", "Где работает наш сайт?", *tries, "Не знаю.").results
    assert ["В ПОРЯДКЕ" in results[0], "В ПОРЯДКЕ" in results[1], "denis (devops)" in results[2]] == [True, True, True]
    assert ["от своего имени" in results[5], "больше, чем твоей роли" in results[6]] == [True, True]
    for command in ("status", "diff"):
        company.tell("maria", f"/memory fleet {command}")
    for name in ("maria", "lena"):
        on_disk = [
            path for path in company.root(name).rglob("*") if path.is_file() and b"192.0.2." in path.read_bytes()
        ]
        assert (on_disk, "192.0.2." in json.dumps([company.seen[name], company.bots[name].sent])) == ([], False)
