"""`fleet status`: every agent's health, and whether it has what was approved."""

from contextlib import suppress

from msgspec import Struct
from msgspec.structs import replace

from openclaw_memory.core import proposals
from openclaw_memory.errors import FAILURES
from openclaw_memory.features.health.overview import Overview, overview
from openclaw_memory.workspace import Workspace

from . import display, logs
from .blueprint import Blueprint
from .delivery import Delivery, Outcome
from .folder import Approval, Fleet, Seat
from .member import Member


class AgentStanding(Struct):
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


class Standing(Struct):
    ok: bool
    agents: list[AgentStanding]
    waiting: list[str]
    """The files whose edits are not approved yet."""
    last_approval: Approval | None

    def text(self) -> str:
        rows = [["AGENT", "ROLE", "FACTS", "HEALTH"]]
        for each in self.agents:
            health = "PASS" if each.ok else "FAIL"
            if each.ok is None:
                health = f"on {each.machine}" if each.machine else "on another machine"
            rows.append([each.name, each.role, each.state, health])
        parts = [display.table(rows) if self.agents else "No agents yet; run `fleet add NAME --role ROLE`."]
        parts.append("\n".join(f"{each.name}: {problem}" for each in self.agents for problem in each.problems))
        if labels := [f"{agent.name}-{number}" for agent in self.agents for number in agent.proposals]:
            parts.append(f"Proposals that wait for a person: {', '.join(labels)}.")
        if self.waiting:
            parts.append(f"Waiting for `fleet apply`: {', '.join(self.waiting)}.")
        if last := self.last_approval:
            parts.append(f"Last approved by {last.by} at {last.at}.")
        return "\n\n".join(filter(None, parts))


def of_fleet(fleet: Fleet, reader: Member | None = None) -> Standing:
    """All of it for a person, and for an agent what its role may see."""
    approved, working = fleet.approved(), fleet.working()
    delivery = Delivery(fleet, approved)
    health = {}
    proposed = {}

    def look(workspace: Workspace, seat: Seat) -> Outcome:
        health[seat.name] = overview(workspace)
        with suppress(*FAILURES):  # the agent's own health names the cause
            proposed[seat.name] = [proposal.number for proposal in proposals.waiting(workspace)]
        return delivery.preview(workspace, seat)

    agents = [_standing(outcome, health.get(outcome.name), fleet.machine) for outcome in delivery.each(look)]
    for agent in agents:
        agent.proposals = proposed.get(agent.name, [])
    for name, machine in fleet.absent(working, delivery.seats).items():
        role = working.spec.agents[name].role
        if machine:
            agents.append(AgentStanding(name, role, "elsewhere", None, [], machine))
        else:
            agents.append(AgentStanding(name, role, "not onboarded", False, [f"Run `fleet add {name}`."]))
    waiting = [change.file for change in fleet.changes(approved, working)]
    standing = Standing(all(each.ok is not False for each in agents), agents, waiting, [None, *fleet.approvals()][-1])
    if reader:
        closed = {seat.name for seat in delivery.seats if logs.is_closed(seat, reader)}
        _narrow(standing, approved, reader, closed)
        standing.waiting = [file for file in waiting if may_read(reader.name, file, approved, working)]
    return standing


def _narrow(standing: Standing, blueprint: Blueprint, reader: Member, closed: set[str]) -> None:
    """A fault's text may quote any fact of its agent, and a machine's name is a server's."""
    screen = blueprint.screen(reader.name)
    for agent in standing.agents:
        agent.health = None
        agent.machine = None
        if agent.name in closed:
            agent.problems = []
        elif agent.name != reader.name:
            agent.problems = list(map(screen.mask, agent.problems))
    if standing.last_approval:
        standing.last_approval = replace(standing.last_approval, machine="", files={})


def may_read(name: str, file: str, *blueprints: Blueprint) -> bool:
    """Whether, in each of these states of the fleet, a file holds nothing that is kept from an agent."""
    for blueprint in blueprints:
        if name not in blueprint.spec.agents:
            return False
        role = blueprint.spec.agents[name].role
        if file in (f"personal/{name}.md", f"roles/{role}.md", f"vendor/roles/{role}.md"):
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


def _standing(outcome: Outcome, health: Overview | None, machine: str) -> AgentStanding:
    problems = [f"{x.message} {x.fix}".strip() for x in (health.findings if health else ()) if x.level == "fail"]
    if outcome.error:
        state, problems = "broken", [outcome.error, *problems]
    elif outcome.changed:
        state = "behind"
        problems.insert(0, f"It lacks the approved {', '.join(outcome.changed)}; run `fleet apply`.")
    else:
        state = "edited" if outcome.edit else "current"
    return AgentStanding(
        outcome.name, outcome.role, state, not problems and bool(health and health.ok), problems, machine, health
    )
