"""The agent's tool for the fleet. It reads and proposes; nothing here approves."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from openclaw_memory import fleet
from openclaw_memory.errors import Problem
from openclaw_memory.hookspecs.agent import Tool
from openclaw_memory.language import tr
from openclaw_memory.session import Session
from openclaw_memory.workspace import Workspace

from . import member


class FleetParams(Struct):
    action: Literal["status", "onboard"] = "status"
    agent: Annotated[str, Meta(description="To onboard: the new agent's id, in Latin letters")] = ""
    role: Annotated[str, Meta(description="To onboard: one of the fleet's roles")] = ""
    name: Annotated[str, Meta(description="To onboard: what people will call it")] = ""
    quote: Annotated[str, Meta(description="To onboard: the owner's words that ask for this, copied exactly")] = ""


def _run(workspace: Workspace, session: Session, params: FleetParams) -> str:
    joined = member.of(workspace)
    if joined is None:
        raise Problem(tr("You are not in a fleet."))
    if params.action == "onboard":
        return fleet.colleagues.propose(workspace, session, params)
    return fleet.status.of_fleet(fleet.folder.Fleet.of(workspace), joined).text()


TOOL = Tool(
    "memory_fleet",
    "If you are one of a fleet of agents: show how they all stand, or propose onboarding a new one, which a person "
    "then approves.",
    FleetParams,
    _run,
)
