"""`/memory diff`, `approve` and `restore`."""

from openclaw_memory import core
from openclaw_memory.errors import Problem
from openclaw_memory.language import tr, tr_later
from openclaw_memory.session import Session
from openclaw_memory.system import files
from openclaw_memory.system.state import Key
from openclaw_memory.workspace import Workspace

from . import approval, proposals, settling

NOTHING_WAITS = tr_later("CORE.md is approved; no edit is waiting.")
OPERATOR = "the operator"
"""Who approved, when the host names no sender."""
_SHOWN = Key("core shown", str)
"""The text of CORE.md whose diff a session was last shown."""
_MOST_DIGITS = 9


def require_a_person(session: Session) -> None:
    """A run, a subagent or another agent's message may speak in an owner's chat, and still decides nothing."""
    if session.automatic or not session.is_chat:
        raise Problem(tr("Only a person can decide this, by sending the command themselves."))


def diff(workspace: Workspace, session: Session, _args: str) -> str:
    parts = [settling.card(workspace, proposal) for proposal in settling.show(workspace, session.id)]
    if approval.is_pending(workspace):
        parts.append(_show_edit(workspace, session))
    return "\n\n".join(parts) or tr(NOTHING_WAITS)


def _show_edit(workspace: Workspace, session: Session) -> str:
    _SHOWN.set(workspace.state, files.read_text(workspace.core_file), session.id)
    how = tr("/memory approve accepts it; /memory restore undoes it.")
    return f"````diff\n{approval.diff(workspace)}\n````\n{how}"


def approve(workspace: Workspace, session: Session, args: str) -> str:
    """Approve what the owner last saw: nothing that came after it rides along."""
    require_a_person(session)
    numbers = _numbers(args)
    by = str(session.sender or OPERATOR)
    parts = []
    is_about_the_edit = not numbers and not _is_about_proposals(workspace, session)
    if is_about_the_edit:
        parts += _approve_edit(workspace, session, by)
    outcome = settling.approve(workspace, session.id, by, numbers, beside_an_edit=bool(parts))
    parts += settled(workspace, outcome, settling.CHAT_COMMAND)
    if not is_about_the_edit and approval.is_pending(workspace):
        parts.append(tr("An edit of the file still waits:") + "\n" + _show_edit(workspace, session))
    return "\n\n".join(parts) or tr(NOTHING_WAITS)


def _is_about_proposals(workspace: Workspace, session: Session) -> bool:
    """Whether the owner has been shown a proposal, and no edit of the file."""
    if _SHOWN.get(workspace.state, session.id) is not None:
        return False
    return any(settling.has_seen(proposal, session.id) for proposal in proposals.waiting(workspace))


def _approve_edit(workspace: Workspace, session: Session, by: str) -> list[str]:
    shown = _SHOWN.get(workspace.state, session.id)
    changes = approval.diff(workspace)
    before = approval.earlier(workspace)
    changed = approval.approve(workspace, by, shown)
    _SHOWN.set(workspace.state, None, session.id)
    if not changed:
        return []
    lines = [tr("Approved. The new facts arrive with the next turn.")]
    lines += core.exposure.of(workspace, before, approval.approved(workspace)).lines()
    if not shown:
        lines += ["````diff", changes, "````"]
    return ["\n".join(lines)]


def settled(workspace: Workspace, outcome: settling.Outcome, command: str) -> list[str]:
    """What to say after `settling.approve`."""
    parts = []
    for proposal in outcome.approved:
        if proposal.number in outcome.reports:
            continue
        if proposal.new:
            parts.append(tr("Approved. CORE.md now says {entry}", entry=proposal.new))
        else:
            parts.append(tr("Approved. CORE.md no longer says {entry}", entry=proposal.old))
    parts += outcome.reports.values()
    if outcome.unseen:
        parts.append(tr("This was not approved, since you had not been shown it:"))
    return parts + [settling.card(workspace, proposal, command) for proposal in outcome.unseen]


def restore(workspace: Workspace, session: Session, args: str) -> str:
    require_a_person(session)
    numbers = _numbers(args)
    if not numbers and _is_about_proposals(workspace, session):  # an edit that nobody showed is not thrown away
        numbers = [seen.number for seen in proposals.waiting(workspace) if settling.has_seen(seen, session.id)]
    if not numbers:
        _SHOWN.set(workspace.state, None, session.id)
    return restored(workspace, session.id, numbers)


def restored(workspace: Workspace, viewer: str, numbers: list[int], version: int | None = None) -> str:
    """Decline the numbered proposals, or restore CORE.md and decline the rest. Say what happened."""
    lines = []
    was_edited = approval.is_pending(workspace)
    if not numbers:
        lines.append(_restore_file(workspace, version))
    if version is None:
        for proposal in settling.decline(workspace, viewer, numbers, beside_an_edit=was_edited and not numbers):
            entry = proposal.new or proposal.old
            lines.append(tr("Declined proposal {number}: {entry}", number=proposal.number, entry=entry))
    return "\n".join(lines)


def _restore_file(workspace: Workspace, version: int | None) -> str:
    kept = approval.restore(workspace, version)
    if version is None:
        sentences = [tr("CORE.md is the approved one again.")]
    else:
        sentences = [tr("CORE.md is version {version} again.", version=version)]
    if approval.is_pending(workspace):
        sentences.append(tr("Run `core approve` to deliver it."))
    if kept:
        sentences.append(tr("The edit it replaced is kept as {path}.", path=kept))
    return " ".join(sentences)


def _numbers(args: str) -> list[int]:
    words = args.replace(",", " ").replace("#", " ").split()
    if not all(word.isdecimal() and len(word) <= _MOST_DIGITS for word in words):
        raise Problem(tr("Give the numbers of proposals, as `/memory diff` shows them, or nothing."))
    return list(map(int, words))
