"""The `mcp` command."""

from importlib.util import find_spec

import click

from openclaw_memory import doors
from openclaw_memory.errors import Problem
from openclaw_memory.language import tr
from openclaw_memory.plugins.commandline import examples

from .main import App


@click.command(epilog=examples("-w ~/project mcp", "-w ~/project mcp --public"))
@click.option("--public", is_flag=True, help="Serve only what an untrusted chat may see, for a client others use.")
@click.pass_obj
def mcp(app: App, public: bool) -> None:
    """Serve the memory tools and the core facts to an MCP client on stdio."""
    workspace = app.workspace()
    if find_spec("mcp") is None:
        raise Problem(tr("The MCP SDK is missing; install this package again with its `mcp` extra, as in `.[mcp]`."))
    with app.memory(workspace.root) as memory:
        doors.mcp.serve(memory, public)
