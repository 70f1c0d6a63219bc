"""Showing proposals to a person, and approving or declining them. Nobody approves what they were not shown."""

from collections.abc import Callable
from typing import NamedTuple

from openclaw_memory import audience, core, hookspecs
from openclaw_memory.errors import Problem
from openclaw_memory.hookspecs.agent import Home, Piece
from openclaw_memory.language import tr, tr_later
from openclaw_memory.session import Session
from openclaw_memory.text.phrases import Phrase
from openclaw_memory.workspace import Workspace

from . import approval, proposals
from .proposals import Proposal, Shelf

TERMINAL = "the command line"
"""Stands for a session's id where a person runs `core diff`."""
CHAT_COMMAND = "/memory"
TERMINAL_COMMAND = "openclaw-memory core"


class Outcome(NamedTuple):
    approved: list[Proposal]
    unseen: list[Proposal]
    """They still wait. Show them: from now on they count as seen."""
    reports: dict[int, str]
    """By number, what became of those that have a `Home`: carried out, or left to someone who may approve them."""


def card(workspace: Workspace, proposal: Proposal, command: str = CHAT_COMMAND, label: str = "") -> str:
    """A proposal as a person sees it. `label` is what the command calls it, if not by its number."""
    number = label or proposal.number
    lines = [_heading(proposal, number), "````diff"]
    if proposal.old:
        lines.append(f"- {proposal.old}")
    if proposal.new:
        lines.append(f"+ {proposal.new}")
    lines += ["````", _origin(workspace, proposal)]
    lines += [home.about for home in workspace.hooks.each(hookspecs.agent.proposal_home, workspace, proposal)]
    lines.append(
        tr(
            "{command} approve {number} accepts it; {command} restore {number} declines it.",
            command=command,
            number=number,
        )
    )
    return "\n".join(lines)


def _heading(proposal: Proposal, number: int | str) -> str:
    if proposal.colleague:
        return tr("Proposal {number}: onboard a new agent.", number=number)
    who = tr("every chat sees it") if proposal.public else tr("trusted chats only")
    title = proposal.title or "CORE.md"
    return tr("Proposal {number} for CORE.md, under {title} ({who}):", number=number, title=title, who=who)


def _origin(workspace: Workspace, proposal: Proposal) -> str:
    if proposal.source:
        return tr("Drafted from {source}.", source=proposal.source)
    if proposal.confirmed:
        return tr("The owner's words, {day}: “{quote}”", day=_day(workspace, proposal), quote=proposal.quote)
    return tr("The agent's quote, which could not be checked: “{quote}”", quote=proposal.quote)


def buttons(workspace: Workspace, proposal: Proposal) -> dict[str, str]:
    """Each button's label and chat command."""
    number = proposal.number
    with workspace.speaking():
        return {
            tr("Approve {number}", number=number): f"{CHAT_COMMAND} approve {number}",
            tr("Decline {number}", number=number): f"{CHAT_COMMAND} restore {number}",
        }


def notice(workspace: Workspace, session: Session) -> Piece:
    """Tells the agent the approved and the newer value of each fact that has a proposal."""
    hears = set(audience.rights(workspace, session).hears)
    newest_first = reversed(proposals.said(proposals.waiting(workspace)))
    lines = tuple(_notice_line(workspace, proposal, hears) for proposal in newest_first)
    lead = tr(
        "An owner's words are newer than these approved facts. Go by the newer value unless the quote means "
        "something else. CORE.md changes once the owner approves; `/memory diff` or `openclaw-memory core diff` "
        "shows how. Do not propose these again."
    )
    return Piece(tr_later("changes that wait for approval"), lead, lines, slot="turn", priority=10)


def _notice_line(workspace: Workspace, proposal: Proposal, hears: set[str]) -> str:
    old = proposal.old or tr("nothing")
    new = proposal.new or tr("it no longer holds")
    sentences = [tr("- Approved: {old}. Newer, said on {day}: {new}.", old=old, new=new, day=_day(workspace, proposal))]
    if not proposal.confirmed:
        sentences.append(tr("The quote could not be checked, so ask before you rely on it."))
    elif hears.intersection((audience.EVERYTHING, *proposal.heard_by)):
        sentences.append(tr("Quote: “{quote}”", quote=proposal.quote))
    return " ".join(sentences)


def _day(workspace: Workspace, proposal: Proposal) -> str:
    return f"{workspace.local(proposal.at):%Y-%m-%d}"


def show(workspace: Workspace, viewer: str, *, drafted: bool = False) -> list[Proposal]:
    """All proposals that wait, or only the `drafted` ones. They now count as seen, so the caller must show them."""
    return _mark_seen(workspace, viewer, lambda proposal: bool(proposal.source) or not drafted)


def due(workspace: Workspace, session: Session) -> list[Proposal]:
    """Those made in this chat and not yet shown there, which the host shows with the reply."""
    if not session.is_chat or not audience.is_trusted(workspace, session):
        return []
    return _mark_seen(workspace, session.id, lambda proposal: _is_due(proposal, session))


def _is_due(proposal: Proposal, session: Session) -> bool:
    return proposal.chat == session.id and session.id not in proposal.seen_by


def _mark_seen(workspace: Workspace, viewer: str, is_shown: Callable[[Proposal], bool]) -> list[Proposal]:
    if not any(map(is_shown, proposals.waiting(workspace))):
        return []
    with proposals.changing(workspace) as shelf:
        shown = list(filter(is_shown, shelf.proposals))
        for proposal in shown:
            _see(proposal, viewer)
    return shown


def _see(proposal: Proposal, viewer: str) -> None:
    proposal.seen_by = tuple(dict.fromkeys([*proposal.seen_by, viewer]))


def presume_seen(workspace: Workspace, number: int) -> None:
    """Count a proposal as seen since a tool's result has shown it, unless it could be mistaken for another."""
    with proposals.changing(workspace) as shelf:
        for proposal in _chosen(shelf, [number]):
            proposal.presumed_seen = len(shelf.proposals) == 1 and not proposal.replaces_another


def note_reply(workspace: Workspace, session: Session, text: str) -> None:
    """Take back `presume_seen` if the agent's reply does not name the change: the host may show nothing else."""

    def is_left_out(proposal: Proposal) -> bool:
        told = Phrase(proposal.name or proposal.key).is_in(text) and Phrase(proposal.value).is_in(text)
        return proposal.presumed_seen and _is_due(proposal, session) and not told

    if any(map(is_left_out, proposals.waiting(workspace))):
        with proposals.changing(workspace) as shelf:
            for proposal in filter(is_left_out, shelf.proposals):
                proposal.presumed_seen = False


def has_seen(proposal: Proposal, viewer: str, *, just_there: bool = False) -> bool:
    """Whoever sits at the command line may have seen it in any chat, unless `just_there`."""
    if viewer in proposal.seen_by:
        return True
    if just_there:
        return False
    if viewer == TERMINAL:
        return bool(proposal.seen_by) or proposal.presumed_seen
    return proposal.presumed_seen and viewer == proposal.chat


def approve(workspace: Workspace, viewer: str, by: str, numbers: list[int], *, beside_an_edit: bool = False) -> Outcome:
    """Write the numbered proposals into CORE.md, or with no numbers all that the viewer has seen."""
    outcome = Outcome([], [], {})
    elsewhere = []
    with workspace.lock("approving"):
        with proposals.changing(workspace) as shelf:
            for proposal in _chosen(shelf, numbers):
                if not has_seen(proposal, viewer, just_there=beside_an_edit):
                    outcome.unseen.append(proposal)
                elif homes := workspace.hooks.strict(hookspecs.agent.proposal_home, workspace, proposal):
                    elsewhere.append((proposal, homes[0]))
                else:
                    _write(workspace, proposal, by)
                    _settle(workspace, shelf, proposal)
                    outcome.approved.append(proposal)
            for proposal in outcome.unseen:
                _see(proposal, viewer)
        for proposal, home in elsewhere:  # slow, so hooks must not be left waiting for the shelf
            _carry_out(workspace, proposal, home, by, outcome)
    return outcome


def _carry_out(workspace: Workspace, proposal: Proposal, home: Home, by: str, outcome: Outcome) -> None:
    if objection := home.objection(by):
        outcome.reports[proposal.number] = objection
        return
    outcome.reports[proposal.number] = home.carry_out(by)
    outcome.approved.append(proposal)
    with proposals.changing(workspace) as shelf:
        _settle(workspace, shelf, proposal)


def decline(workspace: Workspace, viewer: str, numbers: list[int], *, beside_an_edit: bool = False) -> list[Proposal]:
    """Drop the numbered proposals, or all. Whoever undoes an edit drops only those shown with it."""
    with proposals.changing(workspace) as shelf:
        declined = [chosen for chosen in _chosen(shelf, numbers) if not beside_an_edit or viewer in chosen.seen_by]
        for proposal in declined:
            _settle(workspace, shelf, proposal)
    return declined


def _chosen(shelf: Shelf, numbers: list[int]) -> list[Proposal]:
    if missing := set(numbers) - {proposal.number for proposal in shelf.proposals}:
        raise Problem(
            tr(
                "Proposal {number} is not waiting: it was settled or replaced. Look at the diff again.",
                number=min(missing),
            )
        )
    return [proposal for proposal in shelf.proposals if not numbers or proposal.number in numbers]


def _settle(workspace: Workspace, shelf: Shelf, proposal: Proposal) -> None:
    shelf.proposals = [other for other in shelf.proposals if other.number != proposal.number]
    shelf.settled[proposal.subject] = workspace.clock()


def _write(workspace: Workspace, proposal: Proposal, by: str) -> None:
    if proposal.colleague:
        raise Problem(
            tr("This agent is no longer in a fleet, so proposal {number} can only be declined.", number=proposal.number)
        )

    def changed(text: str) -> str:
        edit = core.editing.edit(text, proposal.key, proposal.value, proposal.section, workspace.settings)
        entries = [entry.text if entry else "" for entry in (edit.old, edit.new)]
        entry = edit.new or edit.old
        if entry is None or entries != [proposal.old, proposal.new] or entry.section.public != proposal.public:
            raise Problem(
                tr(
                    "CORE.md was edited where proposal {number} would change it. "
                    "Decline the proposal by its number, or undo the edit.",
                    number=proposal.number,
                )
            )
        return edit.text

    approval.amend(workspace, by, changed)
