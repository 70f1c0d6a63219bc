"""Hooks for installing into a host and using what it offers."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from msgspec import Struct

from . import hookspec

if TYPE_CHECKING:
    from openclaw_memory.system.registry import Agent
    from openclaw_memory.workspace import Workspace


class Host(Struct, frozen=True):
    name: str
    locate: Callable[[Path | None, str | None], Agent | None]
    """Given the workspace and agent id that the user named, if any: the agent, or None when the host is absent."""
    automatic: bool = False
    """Tried when `install` has no `--host`."""
    add_agent: Callable[[Path, str], None] | None = None
    """Create an agent with this workspace and id in the host, unless it exists."""
    agents: Callable[[], list[Agent]] | None = None
    """Every agent that the host has; none when the host is absent."""
    new_workspace: Callable[[str], Path | None] | None = None
    """Where the host would put a new agent's workspace; None when the host is absent."""


class Setup(Struct):
    """One run of `install` or `uninstall`: the user's answers, and what happened."""

    agent: Agent
    dry_run: bool = False
    name: str | None = None
    role: str | None = None
    language: str | None = None
    timezone: str | None = None
    owners: tuple[str, ...] = ()
    groups: tuple[str, ...] = ()
    options: dict[str, Any] = {}
    """Further flags, by name, such as `timer`."""
    confirm: Callable[[str], bool] = lambda _question: False
    """Asks on a terminal; elsewhere the answer is no, unless `--yes` was given."""
    progress: Callable[[str], object] = lambda _text: None
    changes: list[str] = []
    notes: list[str] = []
    next_steps: list[str] = []

    def do(self, change: str, action: Callable[[], object]) -> None:
        """Make a change, or in a dry run only list it. An action that returns False changed nothing."""
        self.progress(change)
        if self.dry_run or action() is not False:
            self.changes.append(change)


class HostJob(Struct, frozen=True):
    """A job in the host's scheduler."""

    key: str
    """Stable across re-creation."""
    name: str
    enabled: bool = True
    spec: dict[str, Any] = {}
    """All that the host needs to create it again, in the host's own terms."""


class Scheduler(Protocol):
    """One agent's jobs in its host. A call that fails raises `Problem`."""

    def jobs(self) -> list[HostJob]: ...

    def add(self, job: HostJob) -> None: ...

    def remove(self, key: str) -> None: ...

    def command_job(self, key: str, argv: list[str], minutes: int) -> HostJob:
        """Describe a job that runs a program at an interval, with no model call."""


@hookspec
def hosts() -> list[Host] | None:
    """The hosts that `install --host` knows."""


@hookspec
def install(workspace: Workspace, setup: Setup) -> None:
    """Set up this plugin's part, through `setup.do`. Must be idempotent. `setup.agent.host` names the host."""


@hookspec
def uninstall(workspace: Workspace, setup: Setup) -> None:
    """Take out what `install` put in, and keep the memories."""


@hookspec
def scheduler(workspace: Workspace) -> Scheduler | None:
    """The host's scheduler, if the workspace is installed in this plugin's host."""


@hookspec
def host_started(workspace: Workspace) -> None:
    """The host has started and its jobs are loaded. Runs off the hooks' thread, so it may be slow."""
