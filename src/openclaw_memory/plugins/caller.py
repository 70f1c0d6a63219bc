"""Calling hooks so that one plugin's failure silences no other."""

import threading
from collections.abc import Callable
from contextvars import copy_context
from functools import partial
from typing import TYPE_CHECKING, Any

import pluggy

from openclaw_memory.errors import Problem, describe

if TYPE_CHECKING:
    from openclaw_memory.workspace import Workspace

PATIENCE = 1.5
"""Seconds that a turn waits for an installed plugin; OpenClaw's forwarder gives up on the whole call after two."""
TURN_HOOKS = frozenset({"bootstrap_inject", "pre_tool", "post_tool", "pre_reply", "turn_end", "session_end"})


class Hooks:
    def __init__(self, manager: pluggy.PluginManager) -> None:
        self.manager = manager
        self.unloadable: dict[str, str] = {}
        """Plugins that could not be loaded, with the reason."""
        self.installed: set[str] = set()
        """The plugins that are not ours, whose turn hooks have a time limit."""
        self._overdue: dict[tuple[str, str], threading.Thread] = {}

    def each(self, hook: str, workspace: "Workspace | None", /, **arguments: object) -> list[Any]:
        """Every plugin's answer except None. One that raises is skipped and is a fault until it works again."""
        arguments["workspace"] = workspace
        answers = []
        failed = []
        for impl in reversed(getattr(self.manager.hook, hook).get_hookimpls()):
            try:
                call = partial(impl.function, *[arguments[name] for name in impl.argnames])
                limited = impl.plugin_name in self.installed and hook in TURN_HOOKS
                answer = self._in_time((impl.plugin_name, hook), call) if limited else call()
            except (Exception, SystemExit) as error:
                failed.append(f"{impl.plugin_name.removeprefix('openclaw_memory.')}: {describe(error)}")
            else:
                if answer is not None:
                    answers.append(answer)
        if workspace is not None and (failed or workspace.state.is_open):
            workspace.state.fault(f"hook:{hook}", f"`{hook}` failed in {'; '.join(failed)}" if failed else None)
        return answers

    def _in_time(self, key: tuple[str, str], call: Callable[[], object]) -> object:
        """`call()`, unless it is late. A hook that hangs is waited for once, and skipped until it returns."""
        results: list[object] = []
        errors: list[BaseException] = []

        def run() -> None:
            try:
                results.append(call())
            except BaseException as error:
                errors.append(error)

        if not (key in self._overdue and self._overdue[key].is_alive()):
            thread = threading.Thread(target=copy_context().run, args=[run], daemon=True)
            thread.start()
            thread.join(PATIENCE)
            if errors:
                raise errors[0]
            if results:
                return results[0]
            self._overdue[key] = thread
        raise Problem(f"no answer within {PATIENCE} s, so it was skipped; update or remove the plugin.")

    def collect(self, hook: str, workspace: "Workspace | None", /, **arguments: object) -> list[Any]:
        """`each`, for a hook that answers with lists: all their items."""
        return [item for answer in self.each(hook, workspace, **arguments) for item in answer]

    def strict(self, hook: str, workspace: "Workspace | None", /, **arguments: object) -> list[Any]:
        """Every plugin's answer except None, for a caller that must see a failure itself."""
        answers: list[Any] = getattr(self.manager.hook, hook)(workspace=workspace, **arguments)
        return answers
