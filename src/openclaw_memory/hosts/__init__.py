"""One adapter per host, the installer and the timer. An adapter only translates: `Memory` and its plugins decide.

`openclaw/` keeps one `serve` process, and `terminal/` (Claude Code, Grok Build) runs a command for each hook.
The files that a host itself loads are in the repository's top-level `hooks/`.

To add a host:

1. Forward its events. Make a `Session` that says who speaks and where, since all privacy rests on that. Then call
   `Memory.bootstrap_inject` before the model runs, `pre_tool` and `post_tool` around each tool, `pre_reply` and
   `turn_end` at the answer, and `session_end`. Give tools our names and parameters (`exec`, `read`, `write`, `edit`),
   as `terminal/payloads.py` does, or the guard cannot judge them. `openclaw/events.py` is the example. A host that is
   not in Python makes the same calls through `openclaw-memory serve`.
2. Write a plugin with the hooks of `hookspecs/hosts.py`, as `openclaw/plugin.py` does. `hosts` gives `install --host`
   its name and a way to find the agent. `install` and `uninstall` run for every host, so look at `setup.agent.host`,
   and make each change through `setup.do`, which is how `--dry-run` works.
3. Add what else the host offers: `checks` for pre-flight, `protected` for its settings file, `conversations` and
   `transcript` to learn from its past, `model` for the distiller, `scheduler` for its cron, `notify` for alerts.
4. Register the plugin: a built-in one in `plugins/loading.py`, any other by an entry point (docs/plugins.md).
5. Test it with a stand-in that sends the host's real payloads, like those in `tests/hosts/standins.py`.

Wrap in `tr` all that a person or the agent reads. Inside `workspace.speaking()` it is in the workspace's language.
"""
