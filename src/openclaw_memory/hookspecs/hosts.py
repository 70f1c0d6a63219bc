"""Hooks for installing into a host, which is a program that runs agents, and for using what it offers.

To add one:
1. Return a `Host` from `hosts`, so that `install --host NAME` knows it. Its `locate` returns a
   `system.registry.Agent(id, str(workspace), NAME)`.
2. In `install`, if `setup.agent.host` is yours, make the host call us at each step of a turn. It may use `Memory`
   itself, run `openclaw-memory hook METHOD`, or keep `openclaw-memory serve` running (docs/frameworks.md).
   Undo that in `uninstall`.
3. If the host has them, offer its scheduler (`scheduler`), its chats (`health.notify`), and its transcripts and model
   (`learning.conversations`, `learning.model`). These are asked in every workspace, whatever its host, so return None
   unless `system.registry.installed(workspace.root, NAME)`. `install` and each `tick` import the conversations.
"""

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
    """How to find a host's agents. Only `name` and `locate` are needed; the last three serve a fleet."""

    name: str
    locate: Callable[[Path | None, str | None], Agent | None]
    """Given the workspace and agent id that the user named, if any: the agent, or None when the host is absent.

    None is reported as a command that is not on PATH; for any other cause, raise `Problem`.
    """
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
    """Shows a step as it starts."""
    changes: list[str] = []
    """Filled by `do`."""
    notes: list[str] = []
    """Add what the person should know."""
    next_steps: list[str] = []
    """Add what the person must still do."""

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
    """Called by `install` and the fleet's commands, to find an agent. Return the `Host`s that you support."""


@hookspec
def install(workspace: Workspace, setup: Setup) -> None:
    """Called at every `install`, into any host: `setup.agent.host` says which. Running it again must be safe.

    Make each change through `setup.do`, so that it is listed and a dry run skips it. A `Problem` stops the install.
    """


@hookspec
def uninstall(workspace: Workspace, setup: Setup) -> None:
    """Called by `uninstall`, once for each of the workspace's hosts. Take out what `install` put in; keep the memories.

    `setup.options["last"]` is true when the workspace leaves its last host.
    """


@hookspec
def scheduler(workspace: Workspace) -> Scheduler | None:
    """Called when the host's jobs are to be read or set. Return its `Scheduler` if the workspace is in your host."""


@hookspec
def host_started(workspace: Workspace) -> None:
    """Called when the host has started and its jobs are loaded. No turn waits for it, so it may be slow."""
