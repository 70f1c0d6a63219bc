"""`fleet status`: every agent's health, and whether it has what was approved."""

from msgspec import Struct

from openclaw_memory.features.health.overview import Overview, overview
from openclaw_memory.workspace import Workspace

from . import display
from .delivery import Delivery, Outcome
from .folder import Approval, Fleet, Seat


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


class Standing(Struct):
    ok: bool
    agents: list[AgentStanding]
    waiting: list[str]
    """The files whose edits are not approved yet."""
    last_approval: Approval | None

    def text(self) -> str:
        rows = [["AGENT", "ROLE", "FACTS", "HEALTH"]]
        for each in self.agents:
            health = f"on {each.machine}" if each.ok is None else "PASS" if each.ok else "FAIL"
            rows.append([each.name, each.role, each.state, health])
        parts = [display.table(rows) if self.agents else "No agents yet; run `fleet add NAME --role ROLE`."]
        parts.append("\n".join(f"{each.name}: {problem}" for each in self.agents for problem in each.problems))
        if self.waiting:
            parts.append(f"Waiting for `fleet apply`: {', '.join(self.waiting)}.")
        if last := self.last_approval:
            parts.append(f"Last approved by {last.by} at {last.at}.")
        return "\n\n".join(filter(None, parts))


def of_fleet(fleet: Fleet) -> Standing:
    approved, working = fleet.approved(), fleet.working()
    delivery, health = Delivery(fleet, approved), {}

    def look(workspace: Workspace, seat: Seat) -> Outcome:
        health[seat.name] = overview(workspace)
        return delivery.preview(workspace, seat)

    agents = [_standing(outcome, health.get(outcome.name), fleet.machine) for outcome in delivery.each(look)]
    for name, machine in fleet.absent(working, delivery.seats).items():
        role = working.spec.agents[name].role
        if machine:
            agents.append(AgentStanding(name, role, "elsewhere", None, [], machine))
        else:
            agents.append(AgentStanding(name, role, "not onboarded", False, [f"Run `fleet add {name}`."]))
    waiting = [change.file for change in fleet.changes(approved, working)]
    return Standing(all(each.ok is not False for each in agents), agents, waiting, [None, *fleet.approvals()][-1])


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
