"""Pre-flight checks of the OpenClaw that a workspace is installed in."""

from ... import registry
from ...hookspecs import hookimpl
from ...hookspecs.health import Finding
from ...workspace import Workspace


@hookimpl(tryfirst=True)  # the check of our block needs the limits that are read here
def checks(workspace: Workspace) -> list[Finding] | None:
    agent = registry.installed(workspace.root, "openclaw")
    if agent is None:
        return None
    from .inspection import inspect

    return inspect(workspace, agent)
