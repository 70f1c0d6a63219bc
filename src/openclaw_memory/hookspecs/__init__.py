"""The hooks through which features, hosts and outside plugins meet, by topic.

A plugin is a module of functions that have a hook's name and the `@hookimpl` mark. Each takes any of the hook's
arguments, by name, and may return None for "nothing from me":

    @hookimpl
    def checks(workspace):
        if not workspace.path("RUNBOOK.md").exists():
            return [Finding("runbook", "warn", "There is no RUNBOOK.md.", fix="Write one.")]

Try it with `Memory(folder, plugins=[module])`. To ship it, name the module in the entry-point group `openclaw_memory`;
one of our own features goes into `plugins.loading.BUILT_IN` instead.

    to add                                      see
    a tool, a command, a setting, a job         agent
    text for the prompt, a rule on tool calls   agent
    a check, a line in `status`, an alert       health
    a host                                      hosts
    files to search                             search
    transcripts or a model to learn with        learning
    something that stores users' text           forgetting, backup
    readers of the wiki, a generated page       wiki

Load heavy modules only when they are needed: every plugin is loaded for every tool call.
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
