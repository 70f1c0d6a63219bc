"""Who may approve an agent's proposal, and asking them through that agent's bot."""

import getpass
from functools import partial

from openclaw_memory import fleet as fleet_package
from openclaw_memory import hookspecs
from openclaw_memory.core import chat, proposals, settling
from openclaw_memory.core.proposals import Proposal
from openclaw_memory.errors import FAILURES, Problem, describe
from openclaw_memory.hookspecs.agent import Change, Home
from openclaw_memory.language import tr
from openclaw_memory.system import background, resources
from openclaw_memory.workspace import Workspace

from . import facts, member, spec
from .blueprint import Blueprint
from .folder import Fleet

COMMAND = "/memory fleet"
ASKING = "asking approvers"
"""The lock that is held from sending a proposal until that is noted."""
_JOB = "job:fleet proposals"


def home(workspace: Workspace, proposal: Change) -> Home:
    fleet = Fleet.of(workspace)
    blueprint = fleet.approved()
    name = _name(workspace, blueprint)
    try:
        place = _place(blueprint, name, proposal)
    except Problem as problem:
        cause = str(problem)
        return Home(cause, lambda _by: cause, lambda _by: cause)
    file = place.files[0]
    approvers = blueprint.spec.rules(file).approvers
    about = resources.render(
        f"{workspace.settings.language}/fleet/home.md",
        file=file,
        colleague=proposal.colleague,
        approvers=approvers,
        replaces_unseen=place.old and not proposal.old,
    )

    def objection(by: str) -> str | None:
        if spec.allows(approvers, _signature(by)):
            return None
        who = spec.any_of(approvers)
        if any(map(spec.has_a_chat, approvers)):
            return tr(
                "Proposal {number} waits for {who}. Approvers are asked in their own chats.",
                number=proposal.number,
                who=who,
            )
        return tr(
            "Proposal {number} waits for {who}, who can run `openclaw-memory -w {name} core diff`. To "
            "approve from this chat, `{by}` must be among the `approvers` in fleet.yaml.",
            number=proposal.number,
            who=who,
            name=name,
            by=by,
        )

    def carry_out(by: str) -> str:
        if proposal.colleague:
            return fleet_package.colleagues.carry_out(fleet, workspace, name, proposal, _signature(by))
        return facts.carry_out(fleet, name, proposal, _signature(by))

    return Home(about.strip(), objection, carry_out)


def of(blueprint: Blueprint, name: str, proposal: Change) -> tuple[str, ...]:
    """The named approvers; none where any owner may approve, or nobody can."""
    try:
        return blueprint.spec.rules(_place(blueprint, name, proposal).files[0]).approvers
    except Problem:
        return ()


def _place(blueprint: Blueprint, name: str, proposal: Change) -> facts.Place:
    return facts.Place([spec.FILE], "") if proposal.colleague else facts.place_of(blueprint, name, proposal)


def _name(workspace: Workspace, blueprint: Blueprint) -> str:
    joined = member.of(workspace)
    if joined is None or joined.name not in blueprint.spec.agents:
        raise Problem(tr("The fleet has no approved state for this agent; run `fleet apply` in its folder."))
    return joined.name


def _signature(by: str) -> str:
    """The host's operator approves under the login name, as on the command line."""
    return getpass.getuser() if by == chat.OPERATOR else by


def viewer(person: str) -> str:
    """What stands in `seen_by` for a message sent to a person."""
    return f"person:{person.casefold()}"


def card(workspace: Workspace, name: str, proposal: Proposal) -> str:
    """With a command that names the agent, so that it means the same through any bot."""
    return settling.card(workspace, proposal, COMMAND, f"{name}-{proposal.number}")


def ask(workspace: Workspace) -> str | None:
    """Send each proposal once to each of its approvers. One who cannot be reached holds up no other."""
    if not proposals.waiting(workspace):
        return None
    blueprint = Fleet.of(workspace).approved()
    name = _name(workspace, blueprint)
    asked = []
    failures = []
    with workspace.lock(ASKING):
        for proposal in proposals.waiting(workspace):
            for person in _yet_to_ask(blueprint, name, proposal):
                try:
                    text = card(workspace, name, proposal)
                    if any(workspace.hooks.strict(hookspecs.health.tell, workspace, person, text)):
                        _note_sent(workspace, proposal.number, person)
                        asked.append(person)
                except FAILURES as error:
                    failures.append(
                        tr(
                            "Proposal {number} did not reach {person}: {cause}",
                            number=proposal.number,
                            person=person,
                            cause=describe(error),
                        )
                    )
    if failures:
        raise Problem(failures[0])
    if not asked:
        return None
    people = ", ".join(dict.fromkeys(asked))
    return tr("Asked {people} to approve a proposal.", people=people)


def _yet_to_ask(blueprint: Blueprint, name: str, proposal: Proposal) -> list[str]:
    """Whoever asked for it in a direct chat has it under the reply. A draft is shown to the one who ran it."""
    if proposal.source:
        return []
    speakers = proposal.heard_by if f"chat:{proposal.chat}" in proposal.heard_by else ()
    people = filter(spec.has_a_chat, of(blueprint, name, proposal))
    return [person for person in people if person not in proposal.sent_to and f"person:{person}" not in speakers]


def _note_sent(workspace: Workspace, number: int, person: str) -> None:
    with proposals.changing(workspace) as shelf:
        for proposal in shelf.proposals:
            if proposal.number == number:
                proposal.sent_to += (person,)
                proposal.seen_by += (viewer(person),)


def ask_later(workspace: Workspace) -> None:
    background.submit("approvers", partial(_ask_or_report, workspace))


def _ask_or_report(workspace: Workspace) -> None:
    """A failure is recorded under the name of the tick's job, which tries again and clears it."""
    try:
        ask(workspace)
    except FAILURES as error:
        workspace.state.fault(_JOB, describe(error))
    else:
        workspace.state.fault(_JOB, None)
