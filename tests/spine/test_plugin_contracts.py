"""A hook that cannot be honoured is named, and never passes for one that works."""

import pytest

from openclaw_memory import Memory, hookimpl
from tests.support.samples import OWNER

BLOCK = {"verdict": "block", "reason": "No."}


class Wraps:
    @hookimpl(wrapper=True)
    def pre_tool(self):
        yield
        return [BLOCK]


class Awaits:
    @hookimpl
    async def pre_tool(self):
        return BLOCK


class Misspells:
    @hookimpl
    def pretool(self):
        return BLOCK


class WrapsTools:
    @hookimpl(hookwrapper=True)
    def tools(self):
        yield

    @hookimpl
    def pre_tool(self):
        return BLOCK


class Answers:
    def __init__(self, answer):
        self.answer = answer

    @hookimpl
    def pre_tool(self, tool):
        return self.answer if tool == "exec" else None


@pytest.mark.parametrize(
    ("plugin", "named"),
    [
        (Wraps(), "Wraps, hook `pre_tool`: wrappers are not supported"),
        (Awaits(), "Awaits, hook `pre_tool`: hooks are not awaited"),
        (Misspells(), "Misspells, hook `pretool`: there is no such hook"),
    ],
)
def test_a_hook_that_cannot_be_called_is_refused_by_name(root, cli, plugin, named):
    with Memory(root, plugins=[plugin]) as memory:
        assert memory.pre_tool(OWNER, "exec", {"command": "ls"})["verdict"] == "allow"
    assert named in cli("status")


def test_a_refused_hook_takes_no_other_with_it(root):
    with Memory(root, plugins=[WrapsTools()]) as memory:
        assert "Server 1" in memory.tool("memory_find", OWNER, {"query": "server"})
        assert memory.pre_tool(OWNER, "exec", {"command": "ls"}) == BLOCK


@pytest.mark.parametrize("answer", ["deny", False, {"verdict": "deny"}, {"block": True}, [BLOCK]])
def test_a_malformed_verdict_is_a_fault_that_outlasts_the_next_call(root, cli, answer):
    with Memory(root, plugins=[Answers(answer)]) as memory:
        assert memory.pre_tool(OWNER, "exec", {"command": "ls"})["verdict"] == "allow"
        memory.pre_tool(OWNER, "read", {"path": "a.txt"})
    assert "`pre_tool` of Answers gave no verdict" in cli("status")
