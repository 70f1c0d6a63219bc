"""The shared readers of literals, numbers, dates and front matter."""

from datetime import date

import pytest

from openclaw_memory.features.search import dates
from openclaw_memory.text import frontmatter, literals, numbers
from openclaw_memory.text.words import stems


@pytest.mark.parametrize(
    ("phrase", "periods"),
    [
        ("six days ago", ["2027-03-14"]),
        ("ten days ago", ["2027-03-10"]),
        ("twenty-one days ago", ["2027-02-27"]),
        ("a couple of days ago", ["2027-03-18"]),
        ("a day ago", ["2027-03-19"]),
        ("четыре дня назад", ["2027-03-16"]),
        ("двадцать один день назад", ["2027-02-27"]),
        ("six months ago", ["2026-09"]),
        ("год назад", ["2026"]),
        ("the last two days", ["2027-03-18", "2027-03-19", "2027-03-20"]),
        ("a few days ago", []),
        ("несколько месяцев назад", []),
    ],
)
def test_a_number_in_words_names_its_own_day(phrase, periods):
    assert dates.periods(f"what broke {phrase}", date(2027, 3, 20)) == periods


def test_a_run_of_number_words_is_one_number():
    spelled = ["twenty five thousand", "сто двадцать три", "two hundred", "thousand"]
    assert list(map(numbers.value, spelled)) == [25_000, 123, 200, 1000]


def test_every_feature_sees_the_forms_of_a_word_as_search_does():
    assert stems("лимит токен bought") == stems("лимита токенов buy")


def test_a_host_is_told_from_a_file_a_product_and_a_path():
    text = "See notes.md, Node.js 22.1, /srv/app.example.test and https://wiki.example.test/a or a.b@mail.example.test."
    assert [host.text for host in literals.hosts(text)] == ["wiki.example.test", "mail.example.test"]


@pytest.mark.parametrize(
    ("text", "held"), [("at example.test.", True), ("a.example.test", False), ("example.test.ru", False)]
)
def test_a_literal_is_held_only_whole(text, held):
    assert literals.holds(text, "example.test") is held


@pytest.mark.parametrize(
    ("text", "body"),
    [
        ("---\ntitle: A\n---\nBody", "Body"),
        ("--- \r\n# note\r\ntitle: A\r\n...\r\nBody", "Body"),
        ("---\nPlain text\n---\nBody", None),
        ("---\ntitle: A\n\n## Servers\nText\n---\nBody", None),
    ],
)
def test_front_matter_ends_where_the_body_starts(text, body):
    header = frontmatter.split(text)
    assert (header and text[header.end :]) == body
