"""OpenClaw's conversations, for the distiller."""

from pathlib import Path

from openclaw_memory.hookspecs import hookimpl
from openclaw_memory.hookspecs.health import Panel
from openclaw_memory.hookspecs.learning import Conversation
from openclaw_memory.hosts import openclaw
from openclaw_memory.language import tr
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
def status(workspace: Workspace) -> Panel | None:
    agent = registry.installed(workspace.root, "openclaw")
    version = openclaw.history.unknown_schema(agent) if agent else None
    if version is None:
        return None
    summary = tr(
        "its store has schema version {version}, which is newer than we read, so the import of the past "
        "waits for an upgrade of openclaw-memory; recording and learning go on",
        version=version,
    )
    return Panel("openclaw", summary, {"schema": version})


@hookimpl
def transcript(workspace: Workspace, path: Path, session: Session | None) -> Conversation | None:
    # Older releases do not record who is an owner. With none set, naming a one-person chat says that it is yours.
    vouch = session is None and not (workspace.settings.owners or workspace.settings.members)
    return openclaw.history.in_file(path, session, registry.installed(workspace.root, "openclaw"), vouch)
