"""The ways in: the command line, `serve`, `hook` and MCP. Each parses, calls and prints."""

from typing import TYPE_CHECKING

from openclaw_memory import lazy

if TYPE_CHECKING:
    from . import hook, mcp, serve
else:
    __getattr__ = lazy.submodules(__name__)
