"""`/memory fleet`: people run the fleet from an agent's chat, which shows only what that agent's role may see."""

import getpass

from openclaw_memory import audience
from openclaw_memory.core import chat, proposals, settling
from openclaw_memory.errors import Problem
from openclaw_memory.language import tr, tr_later
from openclaw_memory.session import Session
from openclaw_memory.system.state import Key
from openclaw_memory.text.secrets import redact
from openclaw_memory.workspace import Workspace

from . import approvers, changes, display, inbox, member, spec, status
from .blueprint import Blueprint
from .delivery import check, text_diff, undelivered
from .folder import Change, Fleet, digest
from .member import Member

_USAGE = tr_later(
    "/memory fleet status: how every agent stands\n"
    "/memory fleet diff: the edits of the fleet folder and the proposals that wait\n"
    "/memory fleet apply: approve and deliver the edits that you were shown\n"
    "/memory fleet approve AGENT-N, /memory fleet restore AGENT-N: accept or decline a proposal\n"
    "/memory fleet accept ID [for ROLE], /memory fleet reject ID: settle a lesson"
)
_LONGEST_NUMBER = 9
_SAMPLED_EDITS = 20
"""How many edits are looked at to name an agent in whose chat they can be reviewed."""
_LONGEST_DIFF = 12_000
_SHOWN = Key("fleet: shown", str)
"""The digest of the folder whose diff a chat was last shown."""


def answer(workspace: Workspace, session: Session, args: str) -> str:
    verb, *words = args.replace(",", " ").split() or [""]
    verb = verb.lower()
    chat.require_a_person(session)
    is_about_a_proposal = verb in ("approve", "restore") and len(words) == 1
    if is_about_a_proposal and session.kind == "direct":  # an approver need not be an owner
        return _settle(workspace, session, words[0], accepted=verb == "approve")
    _require_an_owner(workspace, session)
    fleet = Fleet.of(workspace)
    joined = member.of(workspace)
    assert joined is not None
    if is_about_a_proposal:
        return _settle(workspace, session, words[0], accepted=verb == "approve")
    if verb in ("accept", "reject") and words:
        return _settle_lessons(workspace, session, words, accepted=verb == "accept")
    if verb == "status" and not words:
        return f"```\n{status.of_fleet(fleet, joined).text()}\n```"
    if verb == "diff" and not words:
        parts = [*_edits(fleet, workspace, joined, session), *_proposals(workspace, joined, session)]
        return "\n\n".join(parts) or tr("Nothing waits for approval.")
    if verb == "apply" and not words:
        return _apply(fleet, workspace, joined, session)
    if verb:
        raise Problem(tr(_USAGE))
    if not joined.sends_digest:
        return tr(_USAGE)
    _, groups, notes = inbox.visible(workspace)
    return "\n\n".join([inbox.describe_groups(groups, workspace.settings.language), *notes, tr(_USAGE)])


def _is_an_owner(workspace: Workspace, session: Session) -> bool:
    return audience.is_trusted(workspace, session) and audience.is_owner(workspace, session)


def _require_an_owner(workspace: Workspace, session: Session) -> None:
    if not audience.is_trusted(workspace, session):
        raise Problem(tr("That is private memory, and this chat is not trusted."))
    if not audience.is_owner(workspace, session):
        raise Problem(tr("Only an owner may do that."))


def _signature(session: Session, named: tuple[str, ...]) -> str:
    """The speaker's name for the record: of their linked identities, the one that is an approver."""
    names = (str(session.sender or getpass.getuser()), *session.linked)
    return next((name for name in names if spec.allows(named, name)), names[0])


def _settle(workspace: Workspace, session: Session, label: str, *, accepted: bool) -> str:
    """A proposal's approvers settle it through any bot. This agent's owners may also decline its own."""
    name, _, number = label.lstrip("#").rpartition("-")
    joined = member.of(workspace)
    refusal = Problem(tr("No proposal `{label}` waits for you.", label=label[: spec.QUOTED_CHARS]))
    if joined is None or not number.isdecimal() or len(number) > _LONGEST_NUMBER:
        raise refusal
    fleet = Fleet.of(workspace)
    blueprint = fleet.approved()
    seats = {seat.name.casefold(): seat for seat in fleet.seats(blueprint)}
    seat = seats.get((name or joined.name).casefold())
    if seat is None:
        raise refusal
    is_here = seat.name == joined.name
    with fleet.open(seat.root) as theirs:
        with theirs.lock(approvers.ASKING):  # a quick answer can come before the host confirms the message
            waiting = proposals.waiting(theirs)
        proposal = next((candidate for candidate in waiting if candidate.number == int(number)), None)
        if proposal is None:
            raise refusal
        named = approvers.of(blueprint, seat.name, proposal)
        by = _signature(session, named)
        is_approver = bool(named) and spec.allows(named, by)
        if not is_approver and not (is_here and _is_an_owner(workspace, session)):
            raise refusal
        if not accepted:
            settling.decline(theirs, session.id, [proposal.number])
            return tr("Declined proposal {name}-{number}.", name=seat.name, number=proposal.number)
        viewer = approvers.viewer(by) if approvers.viewer(by) in proposal.seen_by else session.id
        if not is_here and not settling.has_seen(proposal, viewer):
            raise Problem(tr("You have not been shown that proposal; send this to the bot of {name}.", name=seat.name))
        outcome = settling.approve(theirs, viewer, by, [proposal.number])
        if outcome.unseen:
            card = approvers.card(theirs, seat.name, proposal)
            return tr("This was not approved, since you had not been shown it:\n\n{card}", card=card)
        if outcome.approved and not is_here:  # the full report is worded for that agent's role
            return tr("Approved proposal {name}-{number}.", name=seat.name, number=proposal.number)
        return "\n\n".join(outcome.reports.values())


def _settle_lessons(workspace: Workspace, session: Session, words: list[str], *, accepted: bool) -> str:
    fleet, groups, _ = inbox.visible(workspace)
    role = None
    if len(words) > 2 and words[-2].lower() in ("for", "для", "--role"):
        role = words[-1]
        words = words[:-2]
    if not accepted:
        inbox.settle(fleet, inbox.pick(groups, words), accepted=False)
        return tr("Rejected {words}.", words=", ".join(words))
    by = _signature(session, fleet.approved().spec.rules(f"lessons/{role or spec.EVERYONE}.md").approvers)
    return "\n".join(inbox.accept(fleet, inbox.pick(groups, words), role, by))


def _proposals(workspace: Workspace, joined: Member, session: Session) -> list[str]:
    return [approvers.card(workspace, joined.name, proposal) for proposal in settling.show(workspace, session.id)]


def _state_of(blueprint: Blueprint) -> str:
    return digest(repr(sorted(blueprint.files.items())))


def _edits(fleet: Fleet, workspace: Workspace, joined: Member, session: Session) -> list[str]:
    """The folder's waiting edits. Only a chat that was shown all of them may apply them."""
    old = fleet.approved()
    new = fleet.working()
    waiting = fleet.changes(old, new)
    _SHOWN.set(workspace.state, None, session.id)
    if not waiting:
        return []
    shown = [text for change in waiting if (text := _edit(change, joined.name, old, new))]
    if len(shown) < len(waiting):
        return [*shown, _where_to_review(waiting, old, new)]
    if sum(map(len, shown)) > _LONGEST_DIFF:
        return [tr("The edits are too long for a chat; run `fleet diff` and `fleet apply` in a terminal.")]
    notes = [old.screen(joined.name).mask(note) for note in check(fleet, new)]
    _SHOWN.set(workspace.state, _state_of(new), session.id)
    return [*shown, *notes, tr("/memory fleet apply approves these edits and delivers them.")]


def _where_to_review(waiting: list[Change], old: Blueprint, new: Blueprint) -> str:
    for name in old.spec.agents:
        if all(_edit(change, name, old, new) for change in waiting[:_SAMPLED_EDITS]):
            return tr(
                "Some edits are closed to this agent's role, so review and apply them in the chat of {name}.", name=name
            )
    return tr("Some edits are closed to this agent's role, so review and apply them in a terminal.")


def _edit(change: Change, name: str, old: Blueprint, new: Blueprint) -> str | None:
    """One file's diff, or None if it may not stand in that agent's chat."""
    text = text_diff(old.files.get(change.file), new.files.get(change.file))
    if not status.may_read(name, change.file, old, new):
        return None
    if not (old.screen(name).passes(text) and new.screen(name).passes(text)):
        return None
    lines = [change.file, "````diff", redact(text), "````"]
    if change.approved_by:
        lines.append(tr("Approved by {approved_by}.", approved_by=display.approver(change.approved_by)))
    elif change.approvers:
        lines.append(tr("Who approves: {approvers}.", approvers=", ".join(change.approvers)))
    return "\n".join(lines)


def _apply(fleet: Fleet, workspace: Workspace, joined: Member, session: Session) -> str:
    working = fleet.working()
    waiting = fleet.changes(fleet.approved(), working)
    if waiting and _SHOWN.get(workspace.state, session.id) != _state_of(working):
        lead = tr("Nothing was applied, since you had not been shown the folder as it is now.")
        return "\n\n".join([lead, *_edits(fleet, workspace, joined, session)])
    by = _signature(session, tuple(name for change in waiting for name in change.approvers))
    report = changes.apply(fleet, by, None, lambda _text: None)
    lines = []
    if files := [change.file for change in report.blocks]:
        lines.append(tr("Approved: {files}.", files=", ".join(files)))
    reached = [outcome for outcome in report.agents if outcome.changed]
    lines.append(tr("Agents that have a change from their next turn: {reached}.", reached=len(reached)))
    return "\n".join(lines + undelivered(report.agents))
