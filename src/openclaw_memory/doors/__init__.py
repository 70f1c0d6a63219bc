"""The ways in: the command line, `serve`, `hook` and MCP. Each parses, calls `Memory` and prints.

`serve` is the process that OpenClaw keeps running, and `hook` is one call in a process of its own. `rpc` has the
methods that both offer; start there. The command line starts in `cli/main.py`.
"""

from typing import TYPE_CHECKING

from openclaw_memory import lazy

if TYPE_CHECKING:
    from . import hook, mcp, serve
else:
    __getattr__ = lazy.submodules(__name__)
