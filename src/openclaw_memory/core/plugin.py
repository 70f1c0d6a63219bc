"""Layer I's hooks: the approved facts reach every turn exactly once."""

from functools import partial
from typing import TYPE_CHECKING

from openclaw_memory import audience, core
from openclaw_memory.errors import FAILURES, describe
from openclaw_memory.hookspecs import hookimpl
from openclaw_memory.hookspecs.agent import Command, Job, Piece, Protected
from openclaw_memory.hookspecs.forgetting import Holder
from openclaw_memory.hookspecs.health import Finding, Panel
from openclaw_memory.hookspecs.hosts import Setup
from openclaw_memory.hookspecs.search import Source
from openclaw_memory.language import tr, tr_later
from openclaw_memory.session import Session
from openclaw_memory.workspace import Workspace

if TYPE_CHECKING:
    from openclaw_memory.text.phrases import Phrase


_DAILY = 86400


@hookimpl
def bootstrap_inject(workspace: Workspace, session: Session, delivered: list[str]) -> list[Piece]:
    sections = core.approval.approved(workspace).sections
    in_agents_file = core.block.refresh(workspace)
    arrived = in_agents_file if "AGENTS.md" in delivered else frozenset()
    trusted = audience.is_trusted(workspace, session)
    wording = partial(core.block.wording, workspace)
    visible = [section for section in sections if trusted or section.public]
    facts = [section.text for section in visible if section.text not in arrived]

    pieces = []
    if facts:
        pieces.append(Piece("facts", "\n\n".join([wording("facts"), *facts]), priority=0, private=False))
    if sections and not trusted:
        note = wording("member" if audience.is_member(workspace, session) else "withheld")
        pieces.append(Piece(tr_later("a note"), note, priority=5, private=False))
    if sections and (usage := wording("usage")) not in arrived:
        pieces.append(Piece(tr_later("how to use memory"), usage, priority=20, private=False))
    if sections and trusted:
        pieces.append(Piece(tr_later("how to propose a change"), wording("proposing"), priority=20))
    if core.approval.is_pending(workspace) and workspace.core_file.exists():  # pre-flight tells of a missing one
        pieces.append(Piece(tr_later("a notice"), wording("pending"), slot="turn", priority=10))
    if trusted and core.proposals.said(_waiting(workspace)):
        pieces.append(core.settling.notice(workspace, session))
    return pieces


def _waiting(workspace: Workspace) -> list[core.proposals.Proposal]:
    """Damaged proposals must not cost the agent its facts."""
    try:
        waiting = core.proposals.waiting(workspace)
    except FAILURES as error:
        workspace.state.fault("proposals", describe(error))
        return []
    workspace.state.fault("proposals", None)
    return waiting


@hookimpl
def pre_reply(workspace: Workspace, session: Session, text: str) -> None:
    if _waiting(workspace):
        core.settling.note_reply(workspace, session, text)


@hookimpl
def core_changed(workspace: Workspace) -> None:
    core.retired.values(workspace)  # read the versions now, and not in the next hook


@hookimpl
def checks(workspace: Workspace) -> list[Finding]:
    return core.retired.findings(workspace)


@hookimpl
def holders(workspace: Workspace, phrase: "Phrase") -> list[Holder]:
    return core.proposals.holders(workspace, phrase)


@hookimpl
def quotes(workspace: Workspace, phrase: "Phrase") -> list[Holder]:
    return core.proposals.holders(workspace, phrase)


@hookimpl
def jobs() -> list[Job]:
    return [Job("old sessions", _DAILY, audience.forget_old_sessions)]


@hookimpl
def sources(workspace: Workspace) -> list[Source]:
    return [Source("core", core.approval.approved_file(workspace), shown_as="CORE.md")]


@hookimpl
def protected(workspace: Workspace) -> list[Protected]:
    guarded = []
    for key in workspace.key_files():
        reason = tr("it holds the key that `{setting}` names", setting=key.setting)
        guarded.append(Protected(key.path, key.rule, reason, holds_keys=True))
    named = dict.fromkeys(place.path for place in core.access.places(workspace) if place.exists)
    return guarded + [Protected(path, "stays", tr_later("CORE.md names it under Access")) for path in named]


@hookimpl(trylast=True)
def text_erased(workspace: Workspace) -> None:
    """Deleted rows are overwritten, but their old pages stay in the write-ahead log until it is emptied."""
    core.retired.values(workspace)  # the versions that they were read from may have lost lines
    for store in (workspace.state, workspace.database):
        store.sql("PRAGMA wal_checkpoint(TRUNCATE)")


@hookimpl
def commands() -> list[Command]:
    return [
        Command("memory diff", tr("show the changes to CORE.md that wait for approval"), core.chat.diff),
        Command("memory approve", tr("accept what you were shown, or a proposal by its number"), core.chat.approve),
        Command("memory restore", tr("decline it"), core.chat.restore),
        Command("memory draft", tr("propose facts and rules from the workspace's files"), core.draft.review.chat),
    ]


@hookimpl
def status(workspace: Workspace) -> Panel:
    approved = core.approval.approved(workspace)
    pending = core.approval.is_pending(workspace)
    proposals = len(_waiting(workspace))
    parts = [approved.summary()]
    if pending and not workspace.core_file.exists():
        parts.append(tr("CORE.md is missing"))
    elif pending:
        parts.append(tr("an edit waits for approval"))
    elif approved.sections:
        parts.append(tr("approved"))
    else:
        parts.append(tr("empty"))
    if proposals:
        parts.append(tr("proposals that wait: {number}", number=proposals))
    data = {
        "facts": len(approved.facts()),
        "rules": len(approved.items("rules")),
        "pending": pending,
        "versions": len(core.approval.versions(workspace)),
        "proposals": proposals,
    }
    return Panel("core", "; ".join(parts), data)


@hookimpl
def cli() -> dict[str, str]:
    return {"core": "openclaw_memory.core.cli:core"}


@hookimpl
def install(workspace: Workspace, setup: Setup) -> None:
    core.setup.install(workspace, setup)


@hookimpl
def uninstall(workspace: Workspace, setup: Setup) -> None:
    core.setup.uninstall(workspace, setup)
