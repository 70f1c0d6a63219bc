"""OpenClaw's conversations, for the distiller."""

from pathlib import Path

from ... import registry
from ...hookspecs import hookimpl
from ...hookspecs.learning import Conversation
from ...session import Session
from ...workspace import Workspace


@hookimpl
def conversations(workspace: Workspace, since: float) -> list[Conversation] | None:
    agent = registry.installed(workspace.root, "openclaw")
    if agent is None:
        return None
    from .history import stored

    return stored(agent, since)


@hookimpl
def transcript(workspace: Workspace, path: Path, session: Session | None) -> Conversation | None:
    from .history import in_file

    return in_file(path, session, registry.installed(workspace.root, "openclaw"))
