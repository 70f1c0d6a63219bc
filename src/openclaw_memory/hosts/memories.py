"""The workspaces that one process has open for its host."""

import threading
from pathlib import Path

from openclaw_memory.errors import Problem
from openclaw_memory.language import tr
from openclaw_memory.memory import Memory
from openclaw_memory.plugins import loading
from openclaw_memory.plugins.caller import Hooks
from openclaw_memory.system import registry

NOT_SET_UP = "Memory is not set up for this agent; run `openclaw-memory install --agent ID`."
_LOCK_WAIT_SECONDS = 0.25
"""How long a hook waits for a locked database."""


class Memories:
    """The open workspaces of one process: the one given with `-w`, or each agent's own."""

    def __init__(self, fixed: Path | None, *, long_lived: bool = False) -> None:
        self.hooks: Hooks = loading.load()
        self.fixed = fixed
        self._long_lived = long_lived
        self._open: dict[Path, Memory] = {}
        self._opening = threading.Lock()

    def of(self, agent: str | None, home: str | None = None) -> Memory | None:
        root = self.fixed or registry.workspace_of(agent, home)
        return None if root is None else self.at(root)

    def at(self, root: Path) -> Memory:
        with self._opening:
            if root not in self._open:
                if not root.is_dir():
                    raise Problem(tr("The workspace {root} does not exist; run `openclaw-memory install`.", root=root))
                memory = Memory(root, plugins=self.hooks)
                self._open[root] = memory
                memory.workspace.long_lived = self._long_lived
                memory.workspace.state.patience = _LOCK_WAIT_SECONDS
                memory.workspace.database.patience = _LOCK_WAIT_SECONDS
            return self._open[root]

    def close(self) -> None:
        for memory in self._open.values():
            memory.close()
