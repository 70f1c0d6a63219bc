"""The manual has an example of every hook, and the examples work."""

import re
import sqlite3
from pathlib import Path
from types import ModuleType, SimpleNamespace

import pytest

from openclaw_memory import Memory, Problem, Session
from openclaw_memory.episodic import forgetting
from openclaw_memory.hookspecs.health import Alert
from openclaw_memory.hookspecs.hosts import Setup
from openclaw_memory.hookspecs.learning import ModelRequest
from openclaw_memory.hookspecs.search import Hit, Query
from openclaw_memory.hosts import installer
from openclaw_memory.plugins import loading
from openclaw_memory.system.registry import Agent
from openclaw_memory.text.phrases import Phrase
from tests.support.samples import OWNER

DOCS = Path(__file__).parents[2] / "docs"


def examples_in(page):
    return re.findall(r"(?ms)^```python\n(.*?)^```", (DOCS / page).read_text())


def plugin_of(source, name="acme_plugin"):
    plugin = ModuleType(name)
    exec(source, vars(plugin))
    return plugin


def plugin_in(page):
    return plugin_of("\n".join(examples_in(page)))


def guides_plugins():
    """Each example of the guide is a whole plugin."""
    return [plugin_of(source, f"example_{number}") for number, source in enumerate(examples_in("plugins.md"))]


def test_every_hook_has_an_example_that_runs(workspace):
    plugin = plugin_in("hooks.md")
    manager = loading.load([plugin]).manager
    chat = workspace.root / "chat.acme"
    chat.write_text('{"role": "user", "text": "Hello", "at": 1}')
    arguments = {
        "workspace": workspace,
        "session": Session("main", "direct"),
        "tool": "exec",
        "params": {"command": "make deploy"},
        "result": "No space left",
        "failed": True,
        "text": "We guarantee it.",
        "reason": "new",
        "by": "cli",
        "proposal": SimpleNamespace(key="Server 1", value="192.0.2.11"),
        "query": Query("the invoice of who is on call", trusted=True),
        "hits": [Hit("a.md", 1, "text", "notes", 1.0)],
        "paths": [Path("rota.md")],
        "alert": Alert(1, "key", "ada", "Broken.", "Mend it.", "", 0),
        "person": "acme:1",
        "setup": Setup(Agent("ada", str(workspace.root), "none")),
        "since": 0,
        "path": chat,
        "request": ModelRequest("", "", {}),
        "title": "Title",
        "dry_run": True,
        "phrase": Phrase("some words"),
        "erasure": print,
        "conversation": None,
        "table": "other",
        "rows": [],
        "name": "state.db",
        "connection": sqlite3.connect(":memory:"),
    }
    examples = {caller.name: caller for caller in manager.get_hookcallers(plugin)}
    assert examples.keys() == vars(manager.hook).keys()
    for caller in examples.values():
        example = next(impl for impl in caller.get_hookimpls() if impl.plugin is plugin)
        example.function(*(arguments[name] for name in example.argnames))


def test_the_examples_reach_the_agent_and_install_a_host(root):
    with Memory(root, plugins=[plugin_in("hooks.md")]) as memory:
        assert "frozen" in memory.pre_tool(OWNER, "exec", {"command": "make deploy"})["reason"]
        assert memory.tool("ticket_link", OWNER, {"number": 7}) == "https://tickets.example.com/7"
        assert "Quote prices without tax." in memory.bootstrap_inject(OWNER, "Hello")["system"]
        agent = installer.locate(memory.workspace.hooks, "acme", root, None)
        installer.install(memory.workspace, Setup(agent, options={"timer": "none"}))
        assert "serve" in (root / "acme.json").read_text()
        assert memory.workspace.state.faults() == []


def test_the_guides_check_and_tool_work(root):
    with Memory(root, plugins=guides_plugins()) as memory:
        assert "prices.csv is missing." in memory.command("memory", OWNER)
        (root / "prices.csv").write_text("tea,3.50\n")
        assert memory.tool("price", OWNER, {"name": "tea"}) == "3.50"
        with pytest.raises(Problem, match="ask finance"):
            memory.tool("price", OWNER, {"name": "cake"})


def test_the_guides_orders_are_kept_apart_and_forgotten(root):
    (root / "openclaw-memory.yaml").write_text("members: [chat:2]\n")
    member = Session("theirs", "direct", sender="chat:2")
    with Memory(root, plugins=guides_plugins()) as memory:
        memory.tool("order", OWNER, {"text": "a birthday cake"})
        assert memory.tool("order", member, {"text": "green tea"}) == "green tea"
        for holder in forgetting.find(memory.workspace, Phrase("green tea")):
            holder.erase()
        assert memory.tool("order", member, {"text": "coffee"}) == "coffee"
