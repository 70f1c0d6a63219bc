"""Calling hooks so that one plugin's failure silences no other."""

from typing import TYPE_CHECKING, Any

import pluggy

from ..errors import describe

if TYPE_CHECKING:
    from ..workspace import Workspace


class Hooks:
    def __init__(self, manager: pluggy.PluginManager) -> None:
        self.manager = manager
        self.unloadable: dict[str, str] = {}
        """Plugins that could not be loaded, with the reason."""

    def each(self, hook: str, workspace: "Workspace | None", /, **arguments: object) -> list[Any]:
        """Every plugin's answer except None. One that raises is skipped and is a fault until it works again."""
        arguments["workspace"] = workspace
        answers = []
        failed = []
        for impl in reversed(getattr(self.manager.hook, hook).get_hookimpls()):
            try:
                answer = impl.function(*[arguments[name] for name in impl.argnames])
            except (Exception, SystemExit) as error:
                failed.append(f"{impl.plugin_name.removeprefix('openclaw_memory.')}: {describe(error)}")
            else:
                if answer is not None:
                    answers.append(answer)
        if workspace is not None and (failed or workspace.state.is_open):
            workspace.state.fault(f"hook:{hook}", f"`{hook}` failed in {'; '.join(failed)}" if failed else None)
        return answers

    def collect(self, hook: str, workspace: "Workspace | None", /, **arguments: object) -> list[Any]:
        """`each`, for a hook that answers with lists: all their items."""
        return [item for answer in self.each(hook, workspace, **arguments) for item in answer]

    def strict(self, hook: str, workspace: "Workspace | None", /, **arguments: object) -> list[Any]:
        """Every plugin's answer except None, for a caller that must see a failure itself."""
        answers: list[Any] = getattr(self.manager.hook, hook)(workspace=workspace, **arguments)
        return answers
