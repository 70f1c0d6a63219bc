"""Where each host keeps things, and what `install` remembers about it."""

import os
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct

from openclaw_memory.session import Session
from openclaw_memory.system import registry, worktrees
from openclaw_memory.system.state import Key
from openclaw_memory.workspace import STATE_DIR, Workspace

CAP = 10_000
"""Characters of one hook's output that reach the model."""
HISTORY = "chat_history.jsonl"
RULES = ".grok/rules/openclaw-memory.md"
GROKS_MEMORY = Key("grok memory", str)
"""The folder of Grok's own notes on this project, once a session has used them."""


class Record(Struct):
    """One host's installation in a workspace."""

    home: str = ""
    """The host's own folder as `install` saw it: a timer does not get the user's environment."""
    track_private: bool = False
    original: str | None = None
    """The settings file as it was before our hooks went in."""
    skills: dict[str, str] = {}
    """The files that we wrote, with their text."""


class Layout(Struct, frozen=True):
    name: str
    title: str
    program: str
    folder: str
    """The host's folder, in a project and in the user's home."""
    variable: str
    """Moves the one in the user's home."""
    settings: str
    """Where our hooks go. They hold this machine's paths, so it is not a file that a team shares."""
    loads: tuple[str, ...]
    """The notes that it always shows the model."""
    credentials: tuple[str, ...]
    """The variables by which it finds its model and its key."""

    def record(self, workspace: Workspace) -> Record:
        return workspace.state.get(f"installed:{self.name}", Record) or Record()

    def remember(self, workspace: Workspace, record: Record | None) -> None:
        workspace.state.set(f"installed:{self.name}", record)

    def home(self, workspace: Workspace) -> Path:
        return Path(os.environ.get(self.variable) or self.record(workspace).home or Path.home() / self.folder)

    def session(self, host_id: str, cwd: str | None = None) -> Session:
        """Whoever is at the terminal is the operator."""
        return Session(
            f"{self.name}:{host_id}", "direct", chat="terminal", keeps_context=True, cwd=cwd, shown_files=self.loads
        )


CLAUDE = Layout(
    name="claude-code",
    title="Claude Code",
    program="claude",
    folder=".claude",
    variable="CLAUDE_CONFIG_DIR",
    settings=".claude/settings.local.json",
    loads=("CLAUDE.md", "CLAUDE.local.md"),
    credentials=("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_BASE_URL", "CLAUDE_CODE_OAUTH_TOKEN"),
)
GROK = Layout(
    name="grok",
    title="Grok Build",
    program="grok",
    folder=".grok",
    variable="GROK_HOME",
    settings=".grok/hooks/openclaw-memory.json",
    loads=("AGENTS.md", "CLAUDE.md"),
    credentials=("XAI_API_KEY",),
)
HOSTS = {host.name: host for host in (CLAUDE, GROK)}


class _ClaudeSettings(Struct, rename="camel"):
    auto_memory_directory: str | None = None


def auto_memory(workspace: Workspace) -> Path:
    """Where Claude Code keeps its own notes on a project: by default under the name of the repository's folder."""
    home = CLAUDE.home(workspace)
    for path in (workspace.root / CLAUDE.settings, home / "settings.json"):
        with suppress(OSError, msgspec.MsgspecError):
            if chosen := msgspec.json.decode(path.read_bytes(), type=_ClaudeSettings).auto_memory_directory:
                return workspace.path(chosen)
    root = worktrees.in_main(workspace.root)
    repository = str(worktrees.top(root) or root)
    name = "".join(char if char.isascii() and char.isalnum() else "-" for char in repository)
    return home / "projects" / name / "memory"


def installed(workspace: Workspace) -> list[Layout]:
    root = str(workspace.root)
    names = {agent.host for agent in registry.agents() if agent.workspace == root}
    return [host for host in HOSTS.values() if host.name in names]


def workspace_above(folder: Path) -> Path | None:
    """The workspace that a folder is in: the nearest one, since a project may hold another."""
    folder = registry.shared_folder(folder)
    return next((root for root in (folder, *folder.parents) if os.path.isdir(root / STATE_DIR)), None)


def worktrees_of(root: Path) -> list[Path]:
    """The workspace's folder in the repository's other checkouts, except those that have a memory of their own."""
    return [folder for folder in worktrees.in_linked(root) if registry.shared_folder(folder) == root]
