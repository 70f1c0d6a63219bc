"""OpenClaw's hooks: installing into it, and its scheduler, model and chats."""

from functools import partial

from openclaw_memory.hookspecs import hookimpl
from openclaw_memory.hookspecs.hosts import Host, Scheduler, Setup
from openclaw_memory.hookspecs.learning import Model
from openclaw_memory.system import registry
from openclaw_memory.workspace import Workspace

NAME = "openclaw"


@hookimpl
def hosts() -> list[Host]:
    from .setup import add_agent, agents, locate, new_workspace

    return [Host(NAME, locate, automatic=True, add_agent=add_agent, agents=agents, new_workspace=new_workspace)]


@hookimpl
def install(workspace: Workspace, setup: Setup) -> None:
    if setup.agent.host == NAME:
        from .setup import install

        install(workspace, setup)


@hookimpl(trylast=True)  # others still need the gateway to take out their jobs
def uninstall(setup: Setup) -> None:
    if setup.agent.host == NAME:
        from .setup import uninstall

        uninstall(setup)


@hookimpl
def scheduler(workspace: Workspace) -> Scheduler | None:
    from .services import Cron

    agent = registry.installed(workspace.root, NAME)
    return Cron(agent) if agent else None


@hookimpl
def model(workspace: Workspace) -> Model | None:
    from .services import complete

    agent = registry.installed(workspace.root, NAME)
    return partial(complete, workspace, agent) if agent else None


@hookimpl
def notify(workspace: Workspace, text: str) -> bool:
    from .services import notify

    agent = registry.installed(workspace.root, NAME)
    return agent is not None and notify(workspace, agent, text)
