"""OpenClaw's conversations, for the distiller."""

from pathlib import Path

from openclaw_memory.hookspecs import hookimpl
from openclaw_memory.hookspecs.learning import Conversation
from openclaw_memory.hosts import openclaw
from openclaw_memory.session import Session
from openclaw_memory.system import registry
from openclaw_memory.workspace import Workspace


@hookimpl
def conversations(workspace: Workspace, since: float) -> list[Conversation] | None:
    agent = registry.installed(workspace.root, "openclaw")
    if agent is None:
        return None
    return openclaw.history.stored(agent, since)


@hookimpl
def transcript(workspace: Workspace, path: Path, session: Session | None) -> Conversation | None:
    # Older releases do not record who is an owner. With none set, naming a one-person chat says that it is yours.
    vouch = session is None and not workspace.settings.owners
    return openclaw.history.in_file(path, session, registry.installed(workspace.root, "openclaw"), vouch)
