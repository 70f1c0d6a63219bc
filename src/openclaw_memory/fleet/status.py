"""`fleet status`: every agent's health, and whether it has what was approved."""

from contextlib import suppress

from msgspec import Struct
from msgspec.structs import replace

from openclaw_memory.core import proposals
from openclaw_memory.errors import FAILURES
from openclaw_memory.features.health.overview import Overview, overview
from openclaw_memory.language import tr
from openclaw_memory.workspace import Workspace

from . import display, logs
from .blueprint import Blueprint
from .delivery import Delivery, Outcome
from .folder import Approval, Fleet, Seat
from .member import Member


class AgentStatus(Struct):
    name: str
    role: str
    state: str
    """current, behind, edited, broken, not onboarded or elsewhere."""
    ok: bool | None
    """None for an agent on another machine."""
    problems: list[str]
    machine: str | None = None
    health: Overview | None = None
    proposals: list[int] = []
    """The numbers of those that wait for a person."""

    def row(self) -> list[str]:
        if self.ok is not None:
            health = tr("PASS") if self.ok else tr("FAIL")
        elif self.machine:
            health = tr("on {machine}", machine=self.machine)
        else:
            health = tr("on another machine")
        return [self.name, self.role, display.word(self.state), health]


class FleetStatus(Struct):
    ok: bool
    agents: list[AgentStatus]
    waiting: list[str]
    """The files whose edits are not approved yet."""
    last_approval: Approval | None

    def text(self) -> str:
        rows = [[tr("AGENT"), tr("ROLE"), tr("FACTS"), tr("HEALTH")]]
        rows += [agent.row() for agent in self.agents]
        parts = [display.table(rows) if self.agents else tr("No agents yet; run `fleet add NAME --role ROLE`.")]
        parts.append("\n".join(f"{agent.name}: {problem}" for agent in self.agents for problem in agent.problems))
        if labels := [f"{agent.name}-{number}" for agent in self.agents for number in agent.proposals]:
            parts.append(tr("Proposals that wait for a person: {labels}.", labels=", ".join(labels)))
        if self.waiting:
            parts.append(tr("Waiting for `fleet apply`: {waiting}.", waiting=", ".join(self.waiting)))
        if last := self.last_approval:
            parts.append(tr("Last approved by {by} at {at}.", by=display.approver(last.by), at=last.at))
        return "\n\n".join(filter(None, parts))


def of_fleet(fleet: Fleet, reader: Member | None = None) -> FleetStatus:
    """All of it for a person, and for an agent what its role may see."""
    approved = fleet.approved()
    working = fleet.working()
    delivery = Delivery(fleet, approved)
    health = {}
    proposed = {}

    def look(workspace: Workspace, seat: Seat) -> Outcome:
        health[seat.name] = overview(workspace)
        with suppress(*FAILURES):  # the agent's own health names the cause
            proposed[seat.name] = [proposal.number for proposal in proposals.waiting(workspace)]
        return delivery.preview(workspace, seat)

    agents = [
        _agent_status(outcome, health.get(outcome.name), fleet.machine) for outcome in delivery.for_each_agent(look)
    ]
    for agent in agents:
        agent.proposals = proposed.get(agent.name, [])
    for name, machine in fleet.absent(working, delivery.seats).items():
        role = working.spec.agents[name].role
        if machine:
            agents.append(AgentStatus(name, role, "elsewhere", None, [], machine))
        else:
            agents.append(AgentStatus(name, role, "not onboarded", False, [tr("Run `fleet add {name}`.", name=name)]))
    waiting = [change.file for change in fleet.changes(approved, working)]
    approvals = fleet.approvals()
    last_approval = approvals[-1] if approvals else None
    status = FleetStatus(all(agent.ok is not False for agent in agents), agents, waiting, last_approval)
    if reader:
        closed = {seat.name for seat in delivery.seats if logs.is_closed(seat, reader)}
        _narrow(status, approved, reader, closed)
        status.waiting = [file for file in waiting if may_read(reader.name, file, approved, working)]
    return status


def _narrow(status: FleetStatus, blueprint: Blueprint, reader: Member, closed: set[str]) -> None:
    """A fault's text may quote any fact of its agent, and a machine's name is a server's."""
    screen = blueprint.screen(reader.name)
    for agent in status.agents:
        agent.health = None
        agent.machine = None
        if agent.name in closed:
            agent.problems = []
        elif agent.name != reader.name:
            agent.problems = list(map(screen.mask, agent.problems))
    if status.last_approval:
        status.last_approval = replace(status.last_approval, machine="", files={})


def may_read(name: str, file: str, *blueprints: Blueprint) -> bool:
    """Whether, in each of these states of the fleet, a file holds nothing that is kept from an agent."""
    for blueprint in blueprints:
        if name not in blueprint.spec.agents:
            return False
        role = blueprint.spec.agents[name].role
        if file in blueprint.own_files(name):
            continue
        if file.startswith(("personal/", "roles/", "vendor/roles/")):
            seen = all(blueprint.spec.sees(role, entry.kind) for entry in blueprint.block(file).entries)
        elif file.startswith(("blocks/", "vendor/")):
            seen = set(blueprint.block(file).entries) <= set(blueprint.shared_with(role))
        else:
            seen = True
        if not seen:
            return False
    return True


def _agent_status(outcome: Outcome, health: Overview | None, machine: str) -> AgentStatus:
    problems = []
    if outcome.error:
        state = "broken"
        problems.append(outcome.error)
    elif outcome.changed:
        state = "behind"
        parts = display.delivered(outcome)
        problems.append(tr("It lacks the approved {parts}; run `fleet apply`.", parts=parts))
    else:
        state = "edited" if outcome.edit else "current"
    if health:
        problems += [
            f"{finding.message} {finding.fix}".strip() for finding in health.findings if finding.level == "fail"
        ]
    is_ok = not problems and health is not None and health.ok
    return AgentStatus(outcome.name, outcome.role, state, is_ok, problems, machine, health)
