"""An agent proposes a new colleague, and once a person approves, the fleet onboards it."""

import re
import subprocess

import msgspec

from openclaw_memory import audience, hookspecs
from openclaw_memory.core import proposals, settling
from openclaw_memory.episodic import log
from openclaw_memory.errors import Problem, describe
from openclaw_memory.features.guard.proposing import quoted
from openclaw_memory.hookspecs.agent import Change
from openclaw_memory.language import tr
from openclaw_memory.session import Session
from openclaw_memory.system import background, resources
from openclaw_memory.text.markdown import one_line
from openclaw_memory.workspace import Workspace

from . import display, spec
from .folder import Fleet
from .onboarding import HOST_AGENT_ID, Onboarding, Request
from .tool import FleetParams

_LONGEST_NAME = 64
_SHOWN_NAME = re.compile(r"[\w .'’-]+")  # Mary-Ann O'Neil


def propose(workspace: Workspace, session: Session, params: FleetParams) -> str:
    plan = Fleet.of(workspace).approved().spec
    agent = params.agent.strip().lower()
    if not HOST_AGENT_ID.fullmatch(agent):
        raise Problem(
            tr("Give the new agent an id of Latin letters and digits in `agent`, and its shown name in `name`.")
        )
    spec.check_agent_name(agent)
    role = plan.find_role(params.role.strip())
    if role is None:
        raise Problem(tr("Choose the role from {roles}, or ask a person to add one.", roles=", ".join(plan.roles)))
    for name, listed in plan.agents.items():  # the same again finishes an onboarding that failed
        if name.casefold() == agent and (name, listed.role) != (agent, role):
            raise Problem(tr("The fleet already has `{name}`, in the role {role}.", name=name, role=listed.role))
    title = one_line(params.name) or agent
    if len(title) > _LONGEST_NAME or not _SHOWN_NAME.fullmatch(title):
        raise Problem(tr("The name takes up to {longest_name} letters, digits and spaces.", longest_name=_LONGEST_NAME))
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
        return tr("Nothing was proposed: a person has decided on that agent since those words.")
    settling.presume_seen(workspace, proposal.number)
    advice = tr(
        "Nothing is created until a person approves. In your reply, give the id and the role, and say that it waits."
    )
    return f"{settling.card(workspace, proposal)}\n\n{advice}"


def carry_out(fleet: Fleet, workspace: Workspace, proposer: str, proposal: Change, by: str) -> str:
    """Onboard it in the proposer's host, with the same kind of timer."""
    plan = fleet.approved().spec
    name = proposal.colleague
    listed = fleet.working().spec.agents.get(name) or plan.agents.get(name)
    if listed and listed.role != proposal.value:
        raise Problem(
            tr("The fleet has got an agent `{name}` in another role since; decline this proposal.", name=name)
        )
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
    background.thread(process.wait, daemon=True).start()
    return tr("Approved. `{name}` is being onboarded, and a message will say how it went.", name=name)


def onboard_and_report(fleet: Fleet, proposer: str, request: Request) -> str:
    """Tell whoever approved, through the proposer's bot. Its log has the outcome even if that fails."""
    (seat,) = [seat for seat in fleet.seats(fleet.approved()) if seat.name == proposer]
    with fleet.open(seat.root) as workspace, workspace.speaking():
        try:
            report = _onboard(fleet, proposer, request)
            result = "ok"
        except Exception as error:
            report = fleet.approved().screen(proposer).mask(describe(error))
            result = "failed"
        log.add(workspace, "change", one_line(report), "", result)
        if spec.has_a_chat(request.by):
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
        step = display.word(failed.name)
        raise Problem(
            tr(
                "`{name}` is not ready, since the step `{step}` failed: {cause} Then ask for it again.",
                name=name,
                step=step,
                cause=cause,
            )
        )
    following = list(map(screen.mask, run.setup.next_steps))
    if request.host == "openclaw":
        following.append(
            tr("To give it a bot, run `openclaw channels add`, then `openclaw agents bind --agent {name}`.", name=name)
        )
    lines = [tr("`{name}` is onboarded as {role}, and passes pre-flight.", name=name, role=request.role)]
    return "\n".join(lines + [f"- {step}" for step in following])
