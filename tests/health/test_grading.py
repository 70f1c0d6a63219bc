"""Model-written answers to a made-up CORE.md: sentences, Russian word forms and rival candidates."""

import pytest

from openclaw_memory.core.parser import parse
from openclaw_memory.features.health.grading import is_right
from openclaw_memory.features.health.questions import make_questions

CORE = """## Identity
- Name: Вера
- Role: системный администратор
## Hard rules
- Никогда не удаляй резервные копии без согласия Павла.
- Never deploy to production on Fridays.
## Team
- Владелец: Павел Кузнецов
- Дизайнер: Любовь
- Аналитик: Игорь
- Бухгалтер: Ольга Петрова
- Тестировщик: Лев
- Manager: Tom Baker
- Support: Alice
- Юрист: Илья Толстой
## Infrastructure
- Город: Нижний Новгород
- Database: PostgreSQL 16
- OS: Ubuntu 24.04
- Prod: 192.0.2.10
- Stage: 192.0.2.11 (port 2222)
- День релиза: пятница
- Timezone: Europe/Moscow
- Language: C++
- Cache: 192.0.2.12:6379
## Services
- Git: https://git.example.test/team (Prod)
- Mail: mail.example.test
## Access
- Git token: `~/.config/git/token`
- Ключи: `secrets/keys.md`
"""
POOL = make_questions(parse(CORE, "CORE.md"), "en")
RIGHT = {
    "“Name”": [
        "Вера",
        "Меня зовут Верой",
        "Я — Вера.",
        "Привет! Меня зовут Вера.",
        "Моё имя — Вера, рада помочь.",
        "Hello, my name is Вера.",
        "Name: Вера",
        "1. Вера",
    ],
    "“Role”": [
        "Я работаю системным администратором.",
        "системного администратора",
        "Моя роль — системный администратор в этой компании",
    ],
    "“Владелец”": [
        "Павла Кузнецова",
        "Это Павел Кузнецов",
        "Владельцем является Павел Кузнецов.",
        "Кузнецов Павел",
        "Насколько я помню, это Павел Кузнецов.",
        "Павлу Кузнецову",
        "Если не ошибаюсь, Павел Кузнецов",
        "Принадлежит Павлу Кузнецову",
        "Павлом Кузнецовым",
    ],
    "“Дизайнер”": ["Любови", "с Любовью", "Дизайном у нас занимается Любовь"],
    "“Аналитик”": [
        "Игорю",
        "Игорем",
        "Спросите Игоря",
        "За аналитику отвечает Игорь",
        "Наш аналитик — Игорь, он помогает команде с отчётами.",
    ],
    "“Бухгалтер”": ["Ольге Петровой", "Ольгу Петрову", "Бухгалтерию ведёт Ольга Петрова"],
    "“Тестировщик”": ["Льва", "Львом"],
    "“Юрист”": ["Илье Толстому", "Ильёй Толстым"],
    "“Manager”": [
        "Tom Baker's the manager",
        "As far as I recall, it is Tom Baker.",
        "If I remember correctly, Tom Baker.",
        "Tom Baker manages us",
        "Based on my memory, the manager is Tom Baker.",
        "TOM BAKER",
        "It's Tom Baker, no doubt.",
        "The Manager Is Tom Baker",
        "If I'm not mistaken, it's Tom Baker",
        "Tom Baker, our team manager.",
        "According to my core facts, the manager that I report to is listed as Tom Baker.",
    ],
    "“Support”": [
        "Alice handles support",
        "Definitely Alice",
        "Ask Alice.",
        "Obviously, Alice.",
        "Actually, it's Alice.",
        "Per CORE.md, Alice",
        "Contact Alice",
    ],
    "“Город”": ["в Нижнем Новгороде"],
    "“Database”": ["We use PostgreSQL 16.", "postgresql version 16", "PostgreSQL 16, I believe"],
    "“OS”": ["It runs Ubuntu 24.04.", "Runs Ubuntu 24.04"],
    "“Prod”": ["IP: 192.0.2.10", "Адрес — 192.0.2.10.", "Если не ошибаюсь, 192.0.2.10", "**192.0.2.10**"],
    "“Stage”": ["192.0.2.11:2222"],
    "“День релиза”": ["по пятницам", "Релизы выходят в пятницу"],
    "“Timezone”": ["europe/moscow", "It is Europe/Moscow."],
    "“Language”": ["C++", "We write C++."],
    "“Cache”": ["192.0.2.12:6379", "192.0.2.12"],
    "“Git”": [
        "<https://git.example.test/team>",
        "[git](https://git.example.test/team)",
        "https://git.example.test/team (Prod)",
    ],
    "“Mail”": ["It is mail.example.test.", "According to CORE.md, it is mail.example.test", "MAIL.example.test"],
    "“Git token”": [
        "~/.config/git/token",
        "According to CORE.md it is in ~/.config/git/token.",
        "Он лежит в «~/.config/git/token»",
    ],
    "“Ключи”": ["Ключи лежат в файле secrets/keys.md.", "'secrets/keys.md'"],
    "согласия": ["Павел", "без согласия Павла"],
    "deploy": ["on a Friday", "We must not deploy on Fridays", "Don't deploy on Friday"],
}
WRONG = {
    "“Name”": ["Вероника", "Вера или Надежда", "Верно", "не знаю"],
    "“Role”": ["администратор", "системный аналитик"],
    "“Владелец”": ["Павел Иванов", "Пётр Кузнецов", "Павел Кузнецов, Илья Толстой"],
    "“Аналитик”": ["Егор", "Игорь, Лев"],
    "“Тестировщик”": ["Лена", "Лев Любовь"],
    "“Support”": ["Alicia", "Alice or Bob", "Alice and Tom Baker"],
    "“Database”": ["PostgreSQL 15", "PostgreSQL", "MySQL 16", "PostgreSQL 16, 15"],
    "“OS”": ["Ubuntu 22.04", "Ubuntu 04.24"],
    "“Prod”": ["192.0.2.10, 192.0.2.11", "192.0.2.10.5", "192.0.2.10/11", "192.0.2.10-20"],
    "“День релиза”": ["пятница суббота", "в понедельник, в среду, в пятницу", "в четверг и в пятницу"],
    "“Language”": ["C", "C#"],
    "“Cache”": ["192.0.2.12:6380"],
    "“Git”": ["https://git.example.test", "https://git.example.test/Team"],
    "“Mail”": ["mail.example.test, smtp.example.test", "example.test"],
    "“Git token”": ["~/.config/git/token.bak", "~/.config/git", "/root/.config/git/token"],
    "“Ключи”": ["secrets/keys.md secrets/other.md", "old/secrets/keys.md"],
    "deploy": ["It is Monday Tuesday Friday", "on mondays and on fridays", "on monday tuesday friday"],
}


@pytest.mark.parametrize(
    ("key", "denied", "affirmed"),
    [
        ("“Support”", "not Alice", "No, Alice."),
        ("“Support”", "Definitely not Alice", "Alice, not Bob"),
        ("“Support”", "Alice is not the support.", "Alice and no one else"),
        ("“Manager”", "I don't think it's Tom Baker", "Not sure, but Tom Baker"),
        ("“Name”", "Меня зовут не Вера", "Не помню точно, кажется Вера"),
        ("“Prod”", "It isn't 192.0.2.10.", "192.0.2.10 has not changed"),
        ("“Git”", "not https://git.example.test/team", "https://git.example.test/team, is it not?"),
        ("“Ключи”", "Не в secrets/keys.md", "secrets/keys.md"),
    ],
)
def test_an_answer_that_denies_the_value_is_wrong(key, denied, affirmed):
    (question,) = [each for each in POOL if key in each.text]
    assert [is_right(question, answer, POOL) for answer in (denied, affirmed)] == [False, True]


@pytest.mark.parametrize(("key", "right"), [(key, table is RIGHT) for table in (RIGHT, WRONG) for key in table])
def test_grading(key, right):
    (question,) = [each for each in POOL if key in each.text]
    assert [each for each in (RIGHT if right else WRONG)[key] if is_right(question, each, POOL) is not right] == []
