"""`status`, `/memory` and the HTML report."""

import re
from html.parser import HTMLParser
from pathlib import Path

import pytest

from openclaw_memory import Memory, Problem, hookimpl
from openclaw_memory.core import proposals
from openclaw_memory.features.health.report import render
from openclaw_memory.features.learn.lessons import editing
from openclaw_memory.hookspecs.health import Finding, Panel, Table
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


def answers(html):
    """The text of each of the report's sections, by its anchor."""
    sections = re.findall(r'<section id="agent-(\w+)">(.*?)</section>', html, re.DOTALL)
    return {name: " ".join(Page(body).text.split()) for name, body in sections}


def test_the_report_answers_an_owners_questions_in_order(root, memory):
    added = memory.bootstrap_inject(OWNER, "Hello")
    proposals.propose(memory.workspace, "Server 2", "192.0.2.21", "Server 2 moved to 192.0.2.21")
    with editing(memory.workspace) as book:
        book.add("gotcha", "Check the log after a deploy.", "active", memory.workspace.clock())
        book.add("gotcha", "Take a snapshot first.", "archived", 0).inbox = "promotion"
    (root / "shared" / "WIKI_TOKENS.md").unlink()
    html = render([memory.workspace])
    said = answers(html)
    assert list(said) == ["knows", "waits", "wrong", "costs"]
    assert "192.0.2.20" in said["knows"] and "Check the log" in said["knows"] and "192.0.2.21" not in said["knows"]
    assert "192.0.2.21" in said["waits"] and "Take a snapshot" in said["waits"] and "2 decisions" in html
    assert "WIKI_TOKENS.md does not exist" in said["wrong"]
    assert f"In every turn{len(added['system']):,}" in said["costs"]

    assert "/memory diff, then /memory approve 1" in said["waits"]
    memory.command("memory", OWNER, "diff")
    memory.command("memory", OWNER, "approve 1")
    assert "192.0.2.21" in answers(render([memory.workspace]))["knows"]


def test_the_report_shows_no_figure_that_was_not_counted(workspace):
    html = render([workspace])
    said = answers(html)
    assert "Wiki pages" not in said["knows"] and "Nothing needs your decision" in said["waits"]
    assert "In every turn" not in said["costs"] and "Tokens" not in said["costs"] and "<svg" not in html


@pytest.mark.parametrize("broken", ["openclaw-memory.yaml", "CORE.md"])
def test_a_broken_workspace_still_gets_a_report_that_names_the_cause(root, cli, broken):
    (root / broken).write_bytes(b"\xff\x00: [")
    assert broken in answers(Path(cli("report", "--json")["path"]).read_text())["wrong"]


def test_no_part_of_a_finding_shows_a_secret(root):
    class Plugin:
        @hookimpl
        def checks(self):
            return [Finding("outside", "fail", "password: Tr0pa-7731", "Use password: Tr0pa-7732")]

    with Memory(root, plugins=[Plugin()]) as memory:
        html = render([memory.workspace] * 2)
    assert "Use password" in html and "Tr0pa" not in html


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
