"""The hooks through which features, hosts and outside plugins meet, by topic.

An implementation takes any subset of a hook's arguments. Load heavy modules only when they are needed:
every plugin is loaded for every tool call.
"""

from typing import TYPE_CHECKING

import pluggy

from openclaw_memory import lazy

PROJECT = "openclaw_memory"
hookspec = pluggy.HookspecMarker(PROJECT)
hookimpl = pluggy.HookimplMarker(PROJECT)

if TYPE_CHECKING:
    from . import agent, backup, forgetting, health, hosts, learning, search, wiki
else:
    __getattr__ = lazy.submodules(__name__)
