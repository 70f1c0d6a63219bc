"""`status`, `/memory` and the HTML report."""

from html.parser import HTMLParser
from pathlib import Path

import pytest

from openclaw_memory import Memory, Problem, hookimpl
from openclaw_memory.features.health.report import render
from openclaw_memory.features.learn.lessons import editing
from openclaw_memory.hookspecs.health import Panel, Table
from tests.support.samples import OWNER, STRANGER

MARKUP = '"><script>alert(1)</script><img src=x> {{ 7*7 }}'


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.text = [], [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes += attributes

    def handle_data(self, data):
        self.text += data


def test_status_shows_each_part_and_what_we_add_to_a_turn(cli, memory):
    added = memory.bootstrap_inject(OWNER, "Hello")
    status = cli("status", "--json")
    assert status["ok"] and {"core", "log", "search", "hooks", "quiz", "guardian", "alerts"} <= status["panels"].keys()
    assert status["panels"]["context"]["system"] == len(added["system"])
    assert len(cli("status").split("\n")) <= 30


def test_the_chat_command_is_for_owners(memory):
    assert memory.command("memory", OWNER).startswith("Ada: PASS")
    with pytest.raises(Problem):
        memory.command("memory", STRANGER, "status")


def test_the_report_plots_the_history(cli, memory):
    memory.bootstrap_inject(OWNER, "Hello")
    cli("quiz", "--seed", 1, *(f"--answer={letter}" for letter in "abcde"), code=1)
    page = Page(Path(cli("report", "--json")["path"]).read_text())
    assert page.tags.count("svg") == page.tags.count("rect") == 3
    assert "failed the memory quiz" in page.text


@pytest.mark.parametrize("count", [1, 2])
def test_users_text_stays_text_and_the_page_fetches_nothing(root, cli, count):
    class Plugin:
        @hookimpl
        def status(self):
            return Panel("outside", MARKUP, {}, [Table(MARKUP, [MARKUP], [[MARKUP], ["password: Tr0pa-7731"]])])

    with Memory(root, plugins=[Plugin()]) as memory:
        memory.log("bug", MARKUP)
        with editing(memory.workspace) as book:
            book.add("gotcha", MARKUP, "archived", 0).inbox = "promotion"
        page = Page(render([memory.workspace] * count))
    assert page.text.count(MARKUP) == 6 * count and "Tr0pa" not in page.text
    assert not {"script", "img", "link"} & set(page.tags)
    assert all(value.startswith("#") for name, value in page.attributes if name in ("href", "src"))
