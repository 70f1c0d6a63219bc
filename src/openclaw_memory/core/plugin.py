"""Layer I's hooks: the approved facts reach every turn exactly once."""

from typing import TYPE_CHECKING

from openclaw_memory import audience
from openclaw_memory import core as core_package
from openclaw_memory.errors import FAILURES, describe
from openclaw_memory.hookspecs import hookimpl
from openclaw_memory.hookspecs.agent import Command, Job, Piece, Protected
from openclaw_memory.hookspecs.forgetting import Holder
from openclaw_memory.hookspecs.health import Finding, Panel
from openclaw_memory.hookspecs.hosts import Setup
from openclaw_memory.hookspecs.search import Source
from openclaw_memory.session import Session
from openclaw_memory.workspace import Workspace

if TYPE_CHECKING:
    from openclaw_memory.text.phrases import Phrase


@hookimpl
def bootstrap_inject(workspace: Workspace, session: Session, delivered: list[str]) -> list[Piece]:
    core = core_package.approval.approved(workspace)
    in_file = core_package.block.refresh(workspace)
    arrived = in_file if "AGENTS.md" in delivered else frozenset()
    trusted = audience.is_trusted(workspace, session)
    facts = [each.text for each in core.sections if (trusted or each.public) and each.text not in arrived]
    pieces = []
    if facts:
        text = "\n\n".join([core_package.block.wording(workspace, "facts"), *facts])
        pieces.append(Piece("facts", text, priority=0, private=False))
    if not trusted and core.sections:
        note = "member" if audience.is_member(workspace, session) else "withheld"
        pieces.append(Piece("a note", core_package.block.wording(workspace, note), priority=5, private=False))
    if core.sections and (usage := core_package.block.wording(workspace, "usage")) not in arrived:
        pieces.append(Piece("how to use memory", usage, priority=20, private=False))
    if trusted and core.sections:
        pieces.append(Piece("how to propose a change", core_package.block.wording(workspace, "proposing"), priority=20))
    if core_package.approval.is_pending(workspace):
        pieces.append(Piece("a notice", core_package.block.wording(workspace, "pending"), slot="turn", priority=10))
    if trusted and core_package.proposals.said(_waiting(workspace)):
        pieces.append(core_package.settling.notice(workspace, session))
    return pieces


def _waiting(workspace: Workspace) -> list[core_package.proposals.Proposal]:
    """Damaged proposals must not cost the agent its facts."""
    try:
        found = core_package.proposals.waiting(workspace)
    except FAILURES as error:
        workspace.state.fault("proposals", describe(error))
        return []
    workspace.state.fault("proposals", None)
    return found


@hookimpl
def pre_reply(workspace: Workspace, session: Session, text: str) -> None:
    if _waiting(workspace):
        core_package.settling.note_reply(workspace, session, text)


@hookimpl
def core_changed(workspace: Workspace) -> None:
    core_package.retired.values(workspace)  # read the versions now, and not in the next hook


@hookimpl
def checks(workspace: Workspace) -> list[Finding]:
    return core_package.retired.findings(workspace)


@hookimpl
def holders(workspace: Workspace, phrase: "Phrase") -> list[Holder]:
    return core_package.proposals.holders(workspace, phrase)


@hookimpl
def quotes(workspace: Workspace, phrase: "Phrase") -> list[Holder]:
    return core_package.proposals.holders(workspace, phrase)


@hookimpl
def jobs() -> list[Job]:
    return [Job("old sessions", 86400, audience.forget_old_sessions)]


@hookimpl
def sources(workspace: Workspace) -> list[Source]:
    return [Source("core", core_package.approval.approved_file(workspace), shown_as="CORE.md")]


@hookimpl
def protected(workspace: Workspace) -> list[Protected]:
    keys = [
        Protected(key.path, key.rule, f"it holds the key that `{key.setting}` names", holds_keys=True)
        for key in workspace.key_files()
    ]
    named = dict.fromkeys(place.path for place in core_package.access.places(workspace) if place.exists)
    return keys + [Protected(path, "stays", "CORE.md names it under Access") for path in named]


@hookimpl(trylast=True)
def text_erased(workspace: Workspace) -> None:
    """Deleted rows are overwritten, but their old pages stay in the write-ahead log until it is emptied."""
    core_package.retired.values(workspace)  # the versions that they were read from may have lost lines
    for store in (workspace.state, workspace.database):
        store.sql("PRAGMA wal_checkpoint(TRUNCATE)")


@hookimpl
def commands() -> list[Command]:
    return [
        Command("memory diff", "show the changes to CORE.md that wait for approval", core_package.chat.diff),
        Command("memory approve", "accept what you were shown, or a proposal by its number", core_package.chat.approve),
        Command("memory restore", "decline it", core_package.chat.restore),
        Command("memory draft", "propose facts and rules from the workspace's files", core_package.draft.review.chat),
    ]


@hookimpl
def status(workspace: Workspace) -> Panel:
    core, pending = core_package.approval.approved(workspace), core_package.approval.is_pending(workspace)
    facts, rules = len(core.facts()), len(core.items("rules"))
    standing = "an edit waits for approval" if pending else "approved" if core.sections else "empty"
    data = {
        "facts": facts,
        "rules": rules,
        "pending": pending,
        "versions": len(core_package.approval.versions(workspace)),
    }
    data["proposals"] = len(_waiting(workspace))
    if data["proposals"]:
        standing += f"; proposals that wait: {data['proposals']}"
    return Panel("core", f"{facts} fact{'s' * (facts != 1)} and {rules} rule{'s' * (rules != 1)}; {standing}", data)


@hookimpl
def cli() -> dict[str, str]:
    return {"core": "openclaw_memory.core.cli:core"}


@hookimpl
def install(workspace: Workspace, setup: Setup) -> None:
    core_package.setup.install(workspace, setup)


@hookimpl
def uninstall(workspace: Workspace, setup: Setup) -> None:
    core_package.setup.uninstall(workspace, setup)
