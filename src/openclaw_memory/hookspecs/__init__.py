"""The hooks through which features, hosts and outside plugins meet, by topic.

An implementation takes any subset of a hook's arguments. Import heavy libraries inside the function that needs
them: every plugin is loaded for every tool call.
"""

import pluggy

PROJECT = "openclaw_memory"
hookspec = pluggy.HookspecMarker(PROJECT)
hookimpl = pluggy.HookimplMarker(PROJECT)
