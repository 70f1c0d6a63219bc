"""Pre-flight checks of the OpenClaw that a workspace is installed in."""

from openclaw_memory.hookspecs import hookimpl
from openclaw_memory.hookspecs.health import Finding
from openclaw_memory.hosts import openclaw
from openclaw_memory.system import registry
from openclaw_memory.workspace import Workspace


@hookimpl(tryfirst=True)  # the check of our block needs the limits that are read here
def checks(workspace: Workspace) -> list[Finding] | None:
    agent = registry.installed(workspace.root, "openclaw")
    if agent is None:
        return None
    return openclaw.inspection.inspect(workspace, agent)
