"""What a query finds, and what a hit looks like."""

from datetime import UTC, date, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from openclaw_memory import Memory, hookspecs
from openclaw_memory.errors import Problem
from openclaw_memory.features.search import dates
from openclaw_memory.features.search.splitting import sections
from openclaw_memory.text import markdown
from tests.support.doors import run_cli
from tests.support.samples import OWNER

NOTE = """\
---
title: "Deploy: step 2"
url: https://wiki.example.test/deploy
date: 2026-05-04
---
# Servers

The cache is warmed
before each release.

- First the quince
- Then the medlar

| Host | Port |
|---|---|
| birch | 5433 |
| alder | 6544 |

```sh
# a comment about tamarind

restart
```

## Empty heading about loquat
# Other
Unrelated.
"""


@pytest.mark.parametrize(
    "saved",
    [NOTE, "\ufeff" + NOTE.replace("\n", "\r\n"), NOTE.replace("\n", "\r"), NOTE.rstrip()],
    ids=["plain", "BOM and CRLF", "CR", "no final newline"],
)
def test_hits_are_whole_passages_with_their_place(memory, write, texts, saved):
    write("memory/заметки 1.md", saved)
    hit = memory.search("warmed")["hits"][0]
    assert hit | {"score": 0} == {
        "path": "memory/заметки 1.md",
        "line": 8,
        "text": "The cache is warmed\nbefore each release.",
        "source": "notes",
        "score": 0,
        "heading": "Servers",
        "date": "2026-05-04",
        "title": "Deploy: step 2",
        "url": "https://wiki.example.test/deploy",
    }
    assert texts("medlar") == ["- Then the medlar"]
    assert texts("alder") == ["| Host | Port |\n| alder | 6544 |"]
    assert texts("tamarind") == ["```sh\n# a comment about tamarind\n\nrestart\n```"]
    assert texts("loquat") == ["Empty heading about loquat"]
    section = memory.tool("memory_read", OWNER, {"path": hit["path"], "line": hit["line"]})
    assert section.startswith("# Servers") and section.endswith("loquat")


LINES = ["# One", "## Two ##", "#tag", "text", "", "```", "````", "~~~", "```sh", "``` a ` b", "    # code", "---"]


@settings(max_examples=400)
@given(st.lists(st.sampled_from(LINES), max_size=12))
def test_hash_headings_are_those_of_markdown_it(lines):
    tokens = markdown.parse("\n".join(lines))
    expected = [token.map[0] + 1 for token in tokens if token.type == "heading_open" and "#" in token.markup]
    assert [each.line for each in sections(lines)[1:] if lines[each.line - 1].startswith(("# ", "## "))] == expected


@pytest.mark.parametrize("budget", [1, 40, 300, 4000])
@pytest.mark.parametrize("gap", [" ", "\n"])
def test_a_long_passage_is_cut_around_the_match(memory, write, budget, gap):
    write("a.md", f"filler words{gap}" * 900 + "the quince is ripe" + f"{gap}more filler" * 900)
    (hit,) = memory.search("quince", budget=budget)["hits"]
    assert len(hit["text"]) <= budget
    if budget > 1:
        assert "quince" in hit["text"]
        assert hit["line"] + hit["text"].partition("quince")[0].count("\n") == (901 if gap == "\n" else 1)


def test_the_budget_covers_all_hits_and_a_long_section_is_read_in_parts(memory, write, texts):
    write("a.md", "".join(f"Quince number {number} is ripe and very sweet.\n\n" for number in range(900)))
    assert 900 < sum(map(len, texts("quince", budget=1000))) <= 1000
    text = memory.tool("memory_read", OWNER, {"path": "a.md", "line": 901})
    assert "number 450 " in text and "goes on at line" in text and len(text) < 8200


def test_blank_runs_are_no_hits_and_no_burden(write, texts):
    write("a.md", "# Quince\n\n<!-- a --> <!-- b -->\n\n1:11" + " " * 1_000_000 + "[")
    assert sorted(text.strip("… ") for text in texts("quince")) == ["1:11", "["]


def test_terminal_colours_hide_no_word(write, texts):
    write("a.md", "\x1b[31merror\x1b[0m: disk full")
    assert texts("error") == ["error: disk full"]


def test_a_bad_header_blocks_nothing(root, cli, write, paths):
    write("pages/a.md", "---\ntitle: A\n---\nquince one\n")
    write("pages/b.md", "---\ntitle: Деплой: шаг 2\nquince two\n")
    write("pages/c.md", "---\ntitle: C\n---\nquince three\n")
    assert sorted(paths("quince")) == ["pages/a.md", "pages/b.md", "pages/c.md"]
    assert paths("деплой") == ["pages/b.md"]
    warnings = [line for line in cli("search", "quince").splitlines() if line.startswith("Warning")]
    assert len(warnings) == 1 and "pages/b.md, line 1" in warnings[0]


def test_a_file_in_another_encoding_is_named_and_the_rest_is_found(cli, workspace, write, paths):
    write("old.md", "one\nайва".encode("cp1251"))
    write("new.md", "айва")
    assert paths("айва") == ["new.md"]
    findings = [
        each
        for each in workspace.hooks.collect(hookspecs.health.checks, workspace, offline=True)
        if each.name == "search"
    ]
    assert findings[0].level == "warn" and "old.md, line 2" in findings[0].message


@pytest.mark.parametrize("query", ["отчет миграция", "ВТОРОЙ СЕРВЕР", "серверов", "отчёт"])
def test_russian_word_forms(write, paths, query):
    write("a.md", "Отчёты о миграциях лежат на втором сервере")
    write("b.md", "Второй завтрак")
    assert paths(query)[0] == "a.md"


@pytest.mark.parametrize(
    "forms",
    ["токен токенов", "ошибок ошибки", "сигнал сигналами", "настроек настройка", "bought buying", "café cafe"],
)
def test_word_forms_share_a_term(workspace, forms):
    from openclaw_memory.text.terms import analyzer

    assert len(set(analyzer(()).terms(forms).split())) == 1


@pytest.mark.parametrize("query", ["证书", "nginx", "周五", "证"])
def test_text_without_spaces(write, paths, query):
    write("a.md", "周五更新Nginx证书")
    assert paths(query) == ["a.md"]


def test_another_language_by_setting(write, texts):
    write("a.md", "Los niños cantaban")
    assert texts("cantaremos") == []
    write("openclaw-memory.yaml", "search:\n  languages: [spanish]\n")
    assert texts("cantaremos") == ["Los niños cantaban"]


@pytest.mark.parametrize(
    ("query", "holder"),
    [
        ("2026-11-04.md", "memory/2026-11-04.md"),
        ("192.0.2.17", "ip.md"),
        ("which host has 192.0.2.17?", "ip.md"),
        ("BOT_TOKENS", "name.md"),
        ("bot_tokens", "name.md"),
        ("#412", "ticket.md"),
        ("maxRetries", "camel.md"),
        ("retries", "camel.md"),
        ("c++", "language.md"),
    ],
)
def test_exact_identifiers(write, paths, query, holder):
    filler = " and a good many other words that make this the longer passage"
    write("memory/2026-11-04.md", "Nothing much.")
    write("memory/2026-11-05.md", "11 of 04 in 2026")
    write("ip.md", f"It is at 192.0.2.17{filler}.")
    write("name.md", f"See keys/BOT_TOKENS.md{filler}")
    write("ticket.md", f"Fixed in repo#412{filler}")
    write("camel.md", f"Set maxRetries{filler}")
    write("language.md", f"Written in C++{filler}")
    write("near.md", "Host: 192.0.2.170\n\n17.2.0.192\n\nbot tokens, bot tokens\n\nBOT_TOKENS_OLD\n\n412 #4120\n\nC c")
    assert paths(query)[0] == holder


def test_no_query_is_an_error(memory, write):
    write("a.md", "a AND b\n\n" + "long " * 600)

    @given(
        st.text(max_size=30)
        | st.lists(
            st.sampled_from(["long", "AND", "(", '"', "*", ":", "-", "\\", "31", "may", "99", "days", "ago"])
        ).map(" ".join)
    )
    def check(query):
        assert sum(len(hit["text"]) for hit in memory.search(query, budget=50)["hits"]) <= 50

    check()
    for query in ('"a" AND (', "", "\ud800", "31.02.2026", "999 years ago"):
        assert isinstance(memory.search(query)["hits"], list)


@pytest.mark.parametrize("typo", ["migratoin", "nigration", "migraton", "migrration", "сертефикат", "сретификаты"])
def test_a_one_letter_typo_still_finds(write, paths, typo):
    write("a.md", "The migration needs сертификаты")
    assert paths(typo) == ["a.md"]


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("what broke yesterday", ["2026-06-09"]),
        ("позавчера", ["2026-06-08"]),
        ("в мае", ["-05"]),
        ("8 мая 2025", ["2025-05-08"]),
        ("on may 8th, 2025", ["2025-05-08"]),
        ("may i deploy", []),
        ("3 дня назад", ["2026-06-07"]),
        ("last week", [f"2026-06-0{day}" for day in range(1, 8)]),
        ("в прошлом месяце", ["2026-05"]),
        ("в пятницу", ["2026-06-05"]),
        ("04.11.2026", ["2026-11-04"]),
        ("port 2025", []),
    ],
)
def test_dates_in_a_query(query, expected):
    assert dates.periods(query, date(2026, 6, 10)) == expected


def test_dates_and_filters_choose_among_log_entries(memory, clock, write, texts):
    for month, day, trigger in ((5, 3, "incident"), (6, 9, "bug"), (6, 10, "decision")):
        clock.now = datetime(2026, month, day, 12, tzinfo=UTC).timestamp()
        memory.log(trigger, "The quince fell")
    write("memory/sessions/2026-04-01.md", "14:05 MSK | [Решение] | Ada\nСобытие: quince\nРезультат: ✅\n")
    write("a.md", "An undated quince")

    def days(query, **filters):
        return [hit.get("date") for hit in memory.search(query, **filters)["hits"]]

    assert days("quince yesterday")[0] == "2026-06-09"
    assert days("quince в мае")[0] == "2026-05-03"
    assert days("вчера") == ["2026-06-09"]
    assert days("fell") == ["2026-06-10", "2026-06-09", "2026-05-03"]
    assert sorted(days("quince", trigger="decision")) == ["2026-04-01", "2026-06-10"]
    assert days("quince", since="2026-05-03", until="2026-06-09") == ["2026-06-09", "2026-05-03"]
    assert texts("quince", sources=["notes"]) == ["An undated quince"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"since": "May"}, "2027-01-31"),
        ({"trigger": "oops"}, "Unknown trigger"),
        ({"sources": ["oops"]}, "Unknown source"),
        ({"budget": 0}, "budget"),
        ({"query": "x" * 10_001}, "10,000"),
    ],
)
def test_bad_input_gets_a_clear_error(memory, options, message):
    with pytest.raises(Problem, match=message):
        memory.search(**{"query": "quince", **options})


def test_an_answer_is_found_by_the_words_of_its_question(write, texts):
    write("a.md", "Bob: Lunch was good.\n\nAnn: Which port does staging use?\n\nBob: 9090 now.\n\nAnn: Fine.")
    assert "Bob: 9090 now." in texts("What did Bob say about the staging port?")[:2]


def test_a_plain_folder_with_folders_and_exclusions_from_the_settings(tmp_path):
    for path in ("plain/a.md", "plain/drafts/b.md", "plain/node_modules/c.md", "plain/.git/d.md", "vault/e.MD"):
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).write_text("quince")
    (tmp_path / "plain/loop").symlink_to(tmp_path)
    hits = run_cli("-w", tmp_path / "plain", "search", "quince", "--json")["hits"]
    assert [hit["path"] for hit in hits] == ["a.md", "drafts/b.md"]
    (tmp_path / "plain/openclaw-memory.yaml").write_text("search:\n  folders: [../vault]\n  exclude: [drafts]\n")
    with Memory(tmp_path / "plain") as memory:
        assert [hit["path"] for hit in memory.search("quince")["hits"]] == ["../vault/e.MD", "a.md"]
    assert run_cli("-w", tmp_path / "plain", "read", "../vault/e.MD") == "quince\n"


def test_a_query_of_stop_words_finds_them_in_a_row(write, texts):
    write("a.md", "Tickets for The Who.\n\nWho took the key?\n\nBathe whoever asks.\n\n<!-- the who -->\n\nЭто всё.")
    assert texts("the who") == ["Tickets for The Who."]
    assert texts("это все?") == ["Это всё."]
    assert texts("the who", {"id": "g", "kind": "group"}) == texts("the who", sources=["log"]) == texts("?") == []


@pytest.mark.parametrize(
    "forms",
    [("post-mortem", "postmortem"), ("e-mail", "emails"), ("закупить", "закупка"), ("настроить", "настройки")],
)
@pytest.mark.parametrize("order", [1, -1])
def test_spellings_and_kindred_words_find_each_other(write, texts, forms, order):
    query, text = forms[::order]
    write("a.md", text)
    assert texts(query) == [text]


def test_a_printed_hit_names_its_date_once(memory, write):
    write("memory/sessions/2026-11-04.md", "# 2026-11-04\n\n## 14:05 UTC | [Incident] | Ada\nEvent: quince\n")
    write("a.md", "---\ndate: 2026-05-04\n---\n# Fruit\nmedlar")
    places = [memory.tool("memory_find", OWNER, {"query": word}).split("\n")[0] for word in ("quince", "medlar")]
    assert places == ["memory/sessions/2026-11-04.md:4 · 14:05 UTC | [Incident] | Ada", "a.md:5 · Fruit · 2026-05-04"]
