"""The map of this machine's agents to their workspaces, which `install` writes."""

import os
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path

import msgspec

from . import files, stored, worktrees

VERSION = 1


class Agent(msgspec.Struct, frozen=True, omit_defaults=True):
    """One workspace installed into one host."""

    id: str
    workspace: str
    host: str
    home: str = ""
    """The host's state folder. Two OpenClaw profiles may each have an agent called `main`."""
    program: tuple[str, ...] = ()
    """The argv that starts the host's command line, for timers that have a bare PATH."""
    store: str = ""
    """The folder where the host keeps this agent's conversations."""


class _Map(msgspec.Struct):
    version: int
    agents: tuple[Agent, ...]


def folder() -> Path:
    """Where this user's machine-wide files are."""
    return files.inside(os.path.expanduser("~"), ".config", "openclaw-memory")


def backups() -> Path:
    """Where this user's backups are. No variable moves it, since a timer would not see that variable."""
    return files.inside(os.path.expanduser("~"), ".local", "state", "openclaw-memory", "backups-v1")


def agents() -> tuple[Agent, ...]:
    return _parse(files.reread_text(files.inside(folder(), "agents.json")))


def installed(workspace: Path, host: str) -> Agent | None:
    """The agent that a workspace is in a host, if it is installed there."""
    place = (str(workspace), host)
    return next((agent for agent in agents() if (agent.workspace, agent.host) == place), None)


def knows(workspace: Path) -> bool:
    return any(agent.workspace == str(workspace) for agent in agents())


def workspace_of(agent_id: str | None, home: str | None = None) -> Path | None:
    """An agent's workspace. A missing, unknown or ambiguous id has none."""
    workspaces = {agent.workspace for agent in agents() if agent.id == agent_id and home in (None, agent.home)}
    return Path(workspaces.pop()) if len(workspaces) == 1 else None


def named(word: str) -> Path:
    """The workspace that `-w` names: a folder, or where there is none of that name, an installed agent's id."""
    path = Path(os.path.expanduser(word)).resolve()
    if path.exists() or os.sep in word:
        return path
    return workspace_of(word) or path


def shared_folder(folder: Path) -> Path:
    """Where to look for a folder's workspace. A git worktree shares the main checkout's, unless it has its own."""
    main = worktrees.in_main(folder)
    if main == folder:
        return folder
    checkout = worktrees.top(folder) or folder
    roots = [Path(agent.workspace) for agent in agents()]
    has_own = any(folder.is_relative_to(root) and root.is_relative_to(checkout) for root in roots)
    main_has_one = any(main.is_relative_to(root) for root in roots)
    return main if main_has_one and not has_own else folder


def add(*new: Agent) -> None:
    """Record agents, each in place of what was known for it."""
    names = {(agent.host, agent.home, agent.id) for agent in new if agent.home}
    places = {(agent.host, agent.home, agent.workspace) for agent in new}

    def stays(agent: Agent) -> bool:
        same_name = (agent.host, agent.home, agent.id) in names
        same_place = (agent.host, agent.home, agent.workspace) in places
        return not same_name and not same_place

    _rewrite(stays, new)


def remove(workspace: Path, host: str) -> None:
    _rewrite(lambda agent: (agent.workspace, agent.host) != (str(workspace), host), ())


def ghosts() -> list[Agent]:
    """Those whose folder was moved or removed. A host with a home of its own may make the folder again."""
    return [agent for agent in agents() if not agent.home and not os.path.isdir(agent.workspace)]


def _rewrite(keep: Callable[[Agent], bool], new: tuple[Agent, ...]) -> None:
    folder().mkdir(parents=True, exist_ok=True)
    with files.lock(folder() / "agents.lock"):
        entries = sorted([*filter(keep, agents()), *new], key=msgspec.structs.astuple)
        data = msgspec.json.encode(_Map(VERSION, tuple(entries)))
        files.write_text(folder() / "agents.json", msgspec.json.format(data).decode() + "\n")


@lru_cache(maxsize=1)
def _parse(text: str | None) -> tuple[Agent, ...]:
    if text is None:
        return ()
    return stored.decode(text, _Map, VERSION, folder() / "agents.json", "`install`").agents
