"""One run of a hook, and its answer to the host."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec import Struct

from openclaw_memory.session import Session
from openclaw_memory.workspace import Workspace

from .layout import Layout, worktrees_of
from .payloads import Event

if TYPE_CHECKING:
    from openclaw_memory.memory import Memory


class Answer(Struct, frozen=True):
    """Having no objection is silence: an explicit "allow" would skip the user's own permission prompt."""

    output: dict[str, Any] | None = None
    objection: str = ""
    """Why the hook blocks. Both hosts take exit code 2 with this on stderr."""


class Call(Struct, frozen=True):
    memory: "Memory"
    host: Layout
    session: Session
    event: Event

    @property
    def workspace(self) -> Workspace:
        return self.memory.workspace

    @property
    def checkout(self) -> Path:
        """The workspace's folder in the git worktree where the host runs."""
        root = self.workspace.root
        cwd = Path(self.event.cwd or root).resolve()
        return next((folder for folder in worktrees_of(root) if cwd.is_relative_to(folder)), root)

    def context(self, text: str | None) -> Answer | None:
        """Text for the model."""
        if not text:
            return None
        name = self.event.hook_event_name.title().replace("_", "")
        return Answer({"hookSpecificOutput": {"hookEventName": name, "additionalContext": text}})
