"""The plumbing that all features share, one module for each idea. Look here before writing a helper.

Start with `files` (safe reads and writes), `state` (what hooks store), `config` (the settings) and `registry` (which
agent has which workspace). `http` is the only network client, and `processes` runs other programs.
"""

from typing import TYPE_CHECKING

from openclaw_memory import lazy

if TYPE_CHECKING:
    from . import http, migration, processes
else:
    __getattr__ = lazy.submodules(__name__)
