"""Building the plugin manager. Our own features register exactly as outside plugins do."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from importlib import import_module
from types import ModuleType

import pluggy

from openclaw_memory.hookspecs import PROJECT, agent, backup, forgetting, health, hosts, learning, search, wiki

from .caller import Hooks

# In calling order: a workspace is set up before its host, and a host before the timer that may need it.
# A plugin's name is stored with the alerts that it has passed on, so it stays when its module moves.
BUILT_IN = {
    "core.plugin": "core.plugin",
    "episodic.plugin": "episodic.plugin",
    "record.plugin": "episodic.record.plugin",
    "search.plugin": "features.search.plugin",
    "wiki.plugin": "features.wiki.plugin",
    "learn.plugin": "features.learn.plugin",
    "guard.plugin": "features.guard.plugin",
    "hosts.openclaw.plugin": "hosts.openclaw.plugin",
    "hosts.openclaw.transcripts": "hosts.openclaw.transcripts",
    "hosts.openclaw.checks": "hosts.openclaw.checks",
    "hosts.terminal.plugin": "hosts.terminal.plugin",
    "hosts.timer": "hosts.timer",
    "health.plugin": "features.health.plugin",
    "fleet.plugin": "fleet.plugin",
    "backup.plugin": "features.backup.plugin",
}


class _Manager(pluggy.PluginManager):
    """Most names in a module are imports and constants. Sparing pluggy its close look at them starts hooks sooner."""

    def parse_hookimpl_opts(self, plugin: object, name: str) -> pluggy.HookimplOpts | None:
        return super().parse_hookimpl_opts(plugin, name) if _may_be_a_hook(plugin, name) else None

    def parse_hookspec_opts(self, specs: ModuleType | type, name: str) -> pluggy.HookspecOpts | None:
        return super().parse_hookspec_opts(specs, name) if _may_be_a_hook(specs, name) else None


def _may_be_a_hook(holder: object, name: str) -> bool:
    if not isinstance(holder, ModuleType):
        return True
    value = vars(holder).get(name)
    return callable(value) and not isinstance(value, type)


def load(extra: Iterable[object] = ()) -> Hooks:
    """The built-in plugins, then the installed ones, then `extra`. One that cannot load is skipped and reported."""
    manager = _Manager(PROJECT)
    for specs in (agent, search, forgetting, backup, wiki, learning, health, hosts):
        manager.add_hookspecs(specs)
    hooks = Hooks(manager)
    for plugin in reversed(list(extra)):  # pluggy calls the last one registered first
        manager.register(plugin)
        hooks.refuse_what_cannot_be_called(plugin)
    built_in: list[tuple[str, Callable[[], object]]] = [
        (f"{PROJECT}.{name}", partial(import_module, f"{PROJECT}.{module}")) for name, module in BUILT_IN.items()
    ]
    installed = list(_installed())
    hooks.installed = {name for name, _ in installed}
    for name, loader in reversed([*built_in, *installed]):
        try:
            plugin = loader()
            manager.register(plugin, name)
            if name in hooks.installed:
                hooks.refuse_what_cannot_be_called(plugin)
        except (Exception, SystemExit) as error:
            with suppress(Exception):
                manager.unregister(name=name)
            hooks.unloadable[name] = error
    return hooks


def _installed() -> Iterator[tuple[str, Callable[[], object]]]:
    if any(map(_declares_plugin, sys.path)):  # importing importlib.metadata would add a third to a one-shot hook
        from importlib.metadata import entry_points

        for entry in entry_points(group=PROJECT):
            yield entry.name, entry.load


def _declares_plugin(folder: str) -> bool:
    """Whether a package in this folder of `sys.path` has an entry point in our group."""
    with suppress(OSError):
        for name in os.listdir(folder or "."):
            if not name.endswith(("dist-info", "egg-info")):
                continue
            with suppress(OSError), open(os.path.join(folder, name, "entry_points.txt"), "rb") as file:
                if f"[{PROJECT}]".encode() in file.read():
                    return True
    return False
