"""OpenClaw's hooks: installing into it, and its scheduler, model and chats."""

from functools import partial

from openclaw_memory.hookspecs import hookimpl
from openclaw_memory.hookspecs.hosts import Host, Scheduler, Setup
from openclaw_memory.hookspecs.learning import Model
from openclaw_memory.hosts import openclaw
from openclaw_memory.system import registry
from openclaw_memory.workspace import Workspace

NAME = "openclaw"


@hookimpl
def hosts() -> list[Host]:
    return [
        Host(
            NAME,
            openclaw.setup.locate,
            automatic=True,
            add_agent=openclaw.setup.add_agent,
            agents=openclaw.setup.agents,
            new_workspace=openclaw.setup.new_workspace,
        )
    ]


@hookimpl
def install(workspace: Workspace, setup: Setup) -> None:
    if setup.agent.host == NAME:
        openclaw.setup.install(workspace, setup)


@hookimpl(trylast=True)  # others still need the gateway to take out their jobs
def uninstall(setup: Setup) -> None:
    if setup.agent.host == NAME:
        openclaw.setup.uninstall(setup)


@hookimpl
def scheduler(workspace: Workspace) -> Scheduler | None:
    agent = registry.installed(workspace.root, NAME)
    return openclaw.services.Cron(agent) if agent else None


@hookimpl
def model(workspace: Workspace) -> Model | None:
    agent = registry.installed(workspace.root, NAME)
    return partial(openclaw.services.complete, workspace, agent) if agent else None


@hookimpl
def notify(workspace: Workspace, text: str) -> bool:
    agent = registry.installed(workspace.root, NAME)
    return agent is not None and openclaw.services.notify(workspace, agent, text)


@hookimpl
def tell(workspace: Workspace, person: str, text: str) -> bool:
    agent = registry.installed(workspace.root, NAME)
    return agent is not None and openclaw.services.tell(agent, person, text)
