"""Installing and uninstalling: find the agent, then let every plugin do its part."""

from functools import partial
from pathlib import Path

from openclaw_memory import hookspecs
from openclaw_memory.errors import Problem
from openclaw_memory.hookspecs.hosts import Host, Setup
from openclaw_memory.language import tr
from openclaw_memory.plugins.caller import Hooks
from openclaw_memory.system import registry
from openclaw_memory.system.registry import Agent
from openclaw_memory.workspace import Workspace


def locate(hooks: Hooks, host: str | None, folder: Path | None, agent_id: str | None) -> Agent:
    """The agent to set up: in the named host, else in the one that is found, else in none."""
    hosts: dict[str, Host] = {known.name: known for known in hooks.collect(hookspecs.hosts.hosts)}
    if host not in (None, "none", *hosts):
        raise Problem(tr("Unknown host `{host}`; choose from {hosts} or none.", host=host, hosts=", ".join(hosts)))
    for candidate in hosts.values():
        if candidate.name == host or (host is None and candidate.automatic):
            if agent := candidate.locate(folder, agent_id):
                return agent
            if host:
                raise Problem(
                    tr("The `{host}` command was not found; put it on PATH, or use `--host none`.", host=host)
                )
    root = folder or Path.cwd()
    return Agent(agent_id or root.name, str(root), "none")


def install(workspace: Workspace, setup: Setup) -> None:
    if not setup.dry_run:
        workspace.root.mkdir(parents=True, exist_ok=True)
        workspace.require_settings()
    if setup.agent not in registry.agents():
        setup.do(
            tr("Record the agent `{id}` in {folder}", id=setup.agent.id, folder=registry.folder()),
            lambda: registry.add(setup.agent),
        )
    _forget_ghosts(setup)
    workspace.hooks.strict(hookspecs.hosts.install, workspace, setup=setup)


def _forget_ghosts(setup: Setup) -> None:
    for ghost in registry.ghosts():
        change = tr("Forget the agent `{id}`, whose folder {workspace} is gone", id=ghost.id, workspace=ghost.workspace)
        setup.do(change, partial(registry.remove, Path(ghost.workspace), ghost.host))


def uninstall(workspace: Workspace, setup: Setup) -> None:
    """Take the workspace out of one host. What all its hosts share goes with the last of them."""
    _forget_ghosts(setup)
    hosts = {agent.host for agent in registry.agents() if agent.workspace == setup.agent.workspace}
    setup.options["last"] = hosts <= {setup.agent.host}
    workspace.hooks.strict(hookspecs.hosts.uninstall, workspace, setup=setup)
    if setup.agent in registry.agents():
        setup.do(
            tr("Forget the agent `{id}`", id=setup.agent.id), lambda: registry.remove(workspace.root, setup.agent.host)
        )
