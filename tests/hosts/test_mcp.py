"""The `mcp` door, through the SDK's own client."""

import os
import re

import pytest
from mcp import Client, StdioServerParameters
from mcp.shared.exceptions import MCPError

from tests.hosts.standins import save
from tests.support.doors import COMMAND
from tests.support.samples import PRIVATE_FACTS, PUBLIC_FACTS


def connect(root, *args):
    return Client(StdioServerParameters(command=COMMAND, args=["-w", str(root), "mcp", *args], env=dict(os.environ)))


async def call(client, name, failed=False, **arguments):
    result = await client.call_tool(name, arguments)
    assert result.is_error == failed, result
    return result.content[0].text


async def test_the_tools_and_the_facts(root):
    async with connect(root) as client:
        tools = {tool.name: tool for tool in (await client.list_tools()).tools}
        assert {"memory_find", "memory_read", "memory_wiki_search", "memory_log", "memory_quiz"} <= set(tools)
        assert "query" in tools["memory_find"].input_schema["required"]

        logged = await call(client, "memory_log", trigger="decision", event="Выбрали zebrafish для очередей")
        assert "zebrafish" in await call(client, "memory_find", query="очередь")
        assert "zebrafish" in await call(client, "memory_read", path=logged.split()[2])
        assert "set `wiki.url`" in await call(client, "memory_wiki_write", failed=True, page="a", text="x")
        assert "trigger" in await call(client, "memory_log", failed=True, trigger="whim", event="x")
        assert "no tool" in await call(client, "memory_wipe", failed=True)

        (resource,) = (await client.list_resources()).resources
        facts = (await client.read_resource(resource.uri)).contents[0].text
        assert all(fact in facts for fact in PUBLIC_FACTS + PRIVATE_FACTS)
        with pytest.raises(MCPError, match="no resource"):
            await client.read_resource("memory://other")


async def test_the_quiz_and_the_wiki_mirror(root):
    save(root / "wiki/en/backups.md", "# Backups\n\nRotate the quince snapshots weekly.\n")
    async with connect(root) as client:
        questions = re.findall(r"(?m)^\d+\. ", await call(client, "memory_quiz"))
        assert "FAIL" in await call(client, "memory_quiz", answers=["unknown"] * len(questions))
        assert "snapshots weekly" in await call(client, "memory_wiki_search", query="quince")


async def test_a_public_server_withholds_private_memory(root):
    async with connect(root, "--public") as client:
        facts = (await client.read_resource("memory://core")).contents[0].text
        found = await client.call_tool("memory_find", {"query": "server backup disk"})
        assert all(fact in facts for fact in PUBLIC_FACTS)
        assert not any(fact in facts + found.content[0].text for fact in PRIVATE_FACTS)
        assert "not trusted" in await call(client, "memory_wiki_write", failed=True, page="a", text="x")
        assert "not trusted" in await call(client, "memory_log", failed=True, trigger="done", event="x")


def test_a_missing_sdk_is_one_line(cli, monkeypatch):
    monkeypatch.setattr("openclaw_memory.doors.cli.mcp.find_spec", lambda _name: None)
    assert "`mcp` extra" in cli("mcp", code=1)
