"""The `mcp` door: the agent's tools, and the core facts as a resource, on the official SDK."""

import asyncio
import os
from typing import Any

from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server
from mcp.shared.exceptions import MCPError

from openclaw_memory import __version__
from openclaw_memory.core import prompt
from openclaw_memory.errors import describe
from openclaw_memory.language import tr
from openclaw_memory.memory import Memory
from openclaw_memory.plugins.surface import describe_surface
from openclaw_memory.session import Session

CORE = "memory://core"
_ABOUT_CORE = "The approved facts and current lessons: who the agent is, its hard rules, and where things are."


def serve(memory: Memory, public: bool) -> None:
    """Answer until the client closes the pipe. Whoever can start this process is the operator."""
    memory.workspace.long_lived = True
    session = Session(f"mcp:{os.urandom(8).hex()}", "unknown" if public else "direct", keeps_context=True)
    server = _server(memory, session)

    async def run() -> None:
        async with stdio_server() as (incoming, outgoing):
            await server.run(incoming, outgoing, server.create_initialization_options())

    asyncio.run(run())
    memory.workspace.state.end_conversation(session.id)


def _server(memory: Memory, session: Session) -> Server[Any]:
    workspace = memory.workspace

    def facts() -> str:
        with workspace.speaking():
            pieces = prompt.gather(workspace, session, standing=True)
            return prompt.assemble(pieces, None)["system"]

    async def list_tools(_context: object, _params: object) -> types.ListToolsResult:
        tools = [
            types.Tool(name=tool["name"], description=tool["description"], input_schema=tool["parameters"])
            for tool in describe_surface(workspace.hooks)["tools"]
        ]
        return types.ListToolsResult(tools=tools)

    async def call_tool(_context: object, params: types.CallToolRequestParams) -> types.CallToolResult:
        failed = False
        try:
            text = await asyncio.to_thread(memory.tool, params.name, session, params.arguments)
        except Exception as error:
            failed = True
            text = describe(error)
        return types.CallToolResult(content=[types.TextContent(text=text)], is_error=failed)

    async def list_resources(_context: object, _params: object) -> types.ListResourcesResult:
        core = types.Resource(uri=CORE, name="core", description=_ABOUT_CORE, mime_type="text/markdown")
        return types.ListResourcesResult(resources=[core])

    async def read_resource(_context: object, params: types.ReadResourceRequestParams) -> types.ReadResourceResult:
        if params.uri != CORE:
            raise MCPError(types.INVALID_PARAMS, f"There is no resource {params.uri}; the only one is {CORE}.")
        contents = types.TextResourceContents(uri=CORE, mime_type="text/markdown", text=await asyncio.to_thread(facts))
        return types.ReadResourceResult(contents=[contents])

    return Server(
        "openclaw-memory",
        version=__version__,
        instructions=tr(
            "This is the agent's long-term memory. Read {uri} first; search before saying you do not know.", uri=CORE
        ),
        on_list_tools=list_tools,
        on_call_tool=call_tool,
        on_list_resources=list_resources,
        on_read_resource=read_resource,
    )
