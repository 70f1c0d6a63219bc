"""Hooks for proving that memory works, and for saying so when it does not."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Literal

from msgspec import Struct

from openclaw_memory.language import tr

from . import hookspec

if TYPE_CHECKING:
    from openclaw_memory.workspace import Workspace

    from .hosts import HostJob


class Finding(Struct, frozen=True):
    """The outcome of one pre-flight check."""

    name: str
    """Stable across runs, so that a fault alerts once."""
    level: Literal["ok", "warn", "fail"]
    """`fail` makes `preflight` exit 1."""
    message: str
    fix: str = ""
    """What a person should do about it."""
    repair: Callable[[], object] | None = None
    """A safe fix for `preflight --fix`."""


class Table(Struct, frozen=True):
    title: str
    columns: list[str]
    rows: list[list[str]]
    topic: Literal["knows", "waits", "wrong", "details"] = "details"
    """Where the report puts it: under what the agent knows, what waits for the owner, what went wrong, or last."""


class Panel(Struct, frozen=True):
    """One feature's part of `status` and the report."""

    name: str
    summary: str
    """One line for people."""
    data: dict[str, Any]
    """Plain values for `status --json`."""
    tables: list[Table] = []
    """Detail for the report; fill it only when asked for `detail`."""


class Alert(Struct, frozen=True):
    """A fault that has appeared, or with `cleared` the same fault gone. Its texts hold no secret."""

    id: int
    """The same for a fault and for its clearing; a fault that comes back gets a new one."""
    key: str
    agent: str
    title: str
    fix: str
    report: str
    """The bug report, in Markdown."""
    at: float
    cleared: bool = False

    @property
    def text(self) -> str:
        """The alert as a chat message."""
        if self.cleared:
            return tr("✅ {agent}: memory fault cleared. It was: {title}", agent=self.agent, title=self.title)
        return f"❌ {self.agent}: {self.title} {self.fix}".strip()


@hookspec
def checks(workspace: Workspace, offline: bool) -> list[Finding] | None:
    """Called by `preflight`, by `status` and on each `tick`. Return a `Finding` for each thing that you checked.

    With `offline`, contact nothing and start no slow program.
    """


@hookspec
def status(workspace: Workspace, detail: bool) -> Panel | None:
    """Called by `status`, and with `detail` for the report. Return your `Panel`, made from local state alone."""


@hookspec
def notify(workspace: Workspace, text: str) -> bool | None:
    """Called when there is news for the owner, such as an alert. Send it to their chat; return True if it was sent."""


@hookspec
def tell(workspace: Workspace, person: str, text: str) -> bool | None:
    """Called when there is news for one person, named as `channel:id`. Send it; return True if it was sent."""


@hookspec
def alert(workspace: Workspace, alert: Alert) -> None:
    """Called once when a fault appears and once when it clears. Pass it on; if you raise, a later tick asks again."""


@hookspec
def required_jobs(workspace: Workspace) -> list[HostJob] | None:
    """Called when the guardian looks at the host's scheduler. Return the jobs to keep there, beside the settings'."""
