"""An agent proposes a new colleague, and once a person approves, the fleet onboards it."""

import re
import subprocess
import threading

import msgspec

from openclaw_memory import audience, hookspecs
from openclaw_memory.core import proposals, settling
from openclaw_memory.episodic import log
from openclaw_memory.errors import Problem, describe
from openclaw_memory.features.guard.proposing import quoted
from openclaw_memory.hookspecs.agent import Change
from openclaw_memory.session import Session
from openclaw_memory.system import resources
from openclaw_memory.text.markdown import one_line
from openclaw_memory.workspace import Workspace

from . import spec
from .folder import Fleet
from .onboarding import Onboarding, Request
from .tool import FleetParams

_LONGEST_NAME = 64


def propose(workspace: Workspace, session: Session, params: FleetParams) -> str:
    plan = Fleet.of(workspace).approved().spec
    agent = params.agent.strip().lower()
    if not re.fullmatch(r"[a-z0-9][a-z0-9_-]*", agent):
        raise Problem("Give the new agent an id of Latin letters and digits in `agent`, and its shown name in `name`.")
    spec.check_name(agent, "an agent")
    role = next((known for known in plan.roles if known.casefold() == params.role.strip().casefold()), None)
    if role is None:
        raise Problem(f"Choose the role from {', '.join(plan.roles)}, or ask a person to add one.")
    for name, listed in plan.agents.items():  # the same again finishes an onboarding that failed
        if name.casefold() == agent and (name, listed.role) != (agent, role):
            raise Problem(f"The fleet already has `{name}`, in the role {listed.role}.")
    title = one_line(params.name) or agent
    if len(title) > _LONGEST_NAME or not re.fullmatch(r"[\w .'’-]+", title):
        raise Problem(f"The name takes up to {_LONGEST_NAME} letters, digits and spaces.")
    said = quoted(workspace, session, params.quote)
    wanted = proposals.Proposal(
        number=0,
        key=title,
        value=role,
        section="",
        name=f"agents/{agent}",
        old="",
        new=f"{agent} ({title}): {role}",
        title=spec.FILE,
        public=False,
        quote=proposals.as_quote(params.quote),
        at=said.at if said else workspace.clock(),
        confirmed=said is not None,
        heard_by=audience.labels(said.session) if said else (),
        chat=session.id,
        colleague=agent,
    )
    proposal = proposals.shelve(workspace, wanted)
    if proposal is None:
        return "Nothing was proposed: a person has decided on that agent since those words."
    settling.presume_seen(workspace, proposal.number)
    return (
        f"{settling.card(workspace, proposal)}\n\n"
        "Nothing is created until a person approves. In your reply, give the id and the role, and say that it waits."
    )


def carry_out(fleet: Fleet, workspace: Workspace, proposer: str, proposal: Change, by: str) -> str:
    """Onboard it in the proposer's host, with the same kind of timer."""
    plan = fleet.approved().spec
    name = proposal.colleague
    listed = fleet.working().spec.agents.get(name) or plan.agents.get(name)
    if listed and listed.role != proposal.value:
        raise Problem(f"The fleet has got an agent `{name}` in another role since; decline this proposal.")
    host = plan.agents[proposer].host
    timer = workspace.state.get("timer", str) or "none"
    request = Request(name, by, role=proposal.value, host=host, title=proposal.key, timer=timer)
    if not (workspace.long_lived and host == "openclaw"):
        return _onboard(fleet, proposer, request)
    # A new agent makes the gateway reload its plugins, which ends this call and may end this process.
    arguments = ["-w", str(fleet.root), "fleet", "onboard-for", proposer, msgspec.json.encode(request).decode()]
    quiet = subprocess.DEVNULL
    process = subprocess.Popen(
        [*resources.own_command(), *arguments], stdin=quiet, stdout=quiet, stderr=quiet, start_new_session=True
    )
    threading.Thread(target=process.wait, daemon=True).start()
    return f"Approved. `{name}` is being onboarded, and a message will say how it went."


def onboard_and_report(fleet: Fleet, proposer: str, request: Request) -> str:
    """Tell whoever approved, through the proposer's bot. Its log has the outcome even if that fails."""
    (seat,) = [seat for seat in fleet.seats(fleet.approved()) if seat.name == proposer]
    try:
        report = _onboard(fleet, proposer, request)
        result = "ok"
    except Exception as error:
        report = fleet.approved().screen(proposer).mask(describe(error))
        result = "failed"
    with fleet.open(seat.root) as workspace:
        log.add(workspace, "change", one_line(report), "", result)
        if ":" in request.by:
            workspace.hooks.each(hookspecs.health.tell, workspace, request.by, report)
        else:
            workspace.hooks.each(hookspecs.health.notify, workspace, report)
    return report


def _onboard(fleet: Fleet, proposer: str, request: Request) -> str:
    name = request.name
    run = Onboarding(fleet, request, lambda _text: None)
    steps = run.run()
    screen = fleet.approved().screen(proposer)
    if failed := next((step for step in steps if step.state == "failed"), None):
        cause = screen.mask(failed.message)
        raise Problem(f"`{name}` is not ready, since the step `{failed.name}` failed: {cause} Then ask for it again.")
    following = list(map(screen.mask, run.setup.next_steps))
    if request.host == "openclaw":
        following.append(f"To give it a bot, run `openclaw channels add`, then `openclaw agents bind --agent {name}`.")
    lines = [f"`{name}` is onboarded as {request.role}, and passes pre-flight."]
    return "\n".join(lines + [f"- {step}" for step in following])
