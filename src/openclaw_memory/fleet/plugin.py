"""The fleet's hooks. They do nothing for an agent that is not in a fleet."""

from pathlib import Path
from typing import TYPE_CHECKING

from openclaw_memory import core, fleet
from openclaw_memory.core.approval import approved_text
from openclaw_memory.features import learn
from openclaw_memory.hookspecs import hookimpl
from openclaw_memory.hookspecs.agent import Change, Command, Home, Job, Piece, Protected, Tool
from openclaw_memory.hookspecs.forgetting import Holder
from openclaw_memory.hookspecs.health import Finding, Panel
from openclaw_memory.hookspecs.search import Hit, Query, Source
from openclaw_memory.hookspecs.wiki import PageFilter, Reader
from openclaw_memory.language import tr, tr_count, tr_later
from openclaw_memory.session import Session
from openclaw_memory.workspace import Workspace

from . import member, tool

if TYPE_CHECKING:
    from openclaw_memory.text.phrases import Phrase


@hookimpl
def protected(workspace: Workspace) -> list[Protected] | None:
    return workspace.service(member.Membership).protected()


@hookimpl
def shared_instructions(workspace: Workspace) -> list[str] | None:
    joined = member.of(workspace)
    return list(joined.lessons) if joined else None


@hookimpl
def holders(workspace: Workspace, phrase: "Phrase") -> list[Holder] | None:
    joined = member.of(workspace)
    if joined is None:
        return None
    kept = [Path(joined.fleet, ".state", folder, joined.name) for folder in ("former", "adopted")]
    return [holder for folder in kept for holder in fleet.narrowing.holders(workspace, folder, phrase)]


@hookimpl
def sends_digest(workspace: Workspace) -> bool | None:
    return True if member.of(workspace) else None


@hookimpl
def wiki_filters(workspace: Workspace) -> list[PageFilter] | None:
    joined = member.of(workspace)
    return fleet.pages.filters(workspace, joined) if joined else None


@hookimpl
def wiki_readers(workspace: Workspace) -> list[Reader] | None:
    return fleet.pages.readers(workspace) if member.of(workspace) else None


@hookimpl
def files_changed(workspace: Workspace, paths: list[Path]) -> None:
    if member.of(workspace) and learn.store.paths(workspace)["shared"] in paths:
        fleet.inbox.share(workspace)


@hookimpl
def jobs(workspace: Workspace) -> list[Job] | None:
    joined = member.of(workspace)
    if joined is None:
        return None
    due = [
        Job("fleet lessons", 0, fleet.inbox.share),
        Job("fleet pages", 0, fleet.pages.publish_changed),
        Job("fleet proposals", 0, fleet.approvers.ask),
    ]
    if joined.sends_digest:
        due.append(Job("fleet digest", 0, fleet.inbox.send_digest))
    return due


@hookimpl
def proposal_home(workspace: Workspace, proposal: Change) -> Home | None:
    return fleet.approvers.home(workspace, proposal) if member.of(workspace) else None


@hookimpl
def turn_end(workspace: Workspace) -> None:
    """Under a gateway the approvers hear of a proposal now; elsewhere at the next tick."""
    if workspace.long_lived and member.of(workspace) and core.proposals.waiting(workspace):
        fleet.approvers.ask_later(workspace)


@hookimpl
def tools() -> list[Tool]:
    return [tool.TOOL]


@hookimpl
def bootstrap_inject(workspace: Workspace) -> list[Piece] | None:
    if not member.of(workspace):
        return None
    return [Piece(tr_later("how to search the fleet"), core.block.wording(workspace, "fleet/usage"), priority=25)]


@hookimpl
def sources(workspace: Workspace) -> list[Source] | None:
    """No files: this only makes `fleet` a name that an agent's search accepts."""
    return [Source(member.SOURCE, workspace.state_dir / member.SOURCE)] if member.of(workspace) else None


@hookimpl
def search(workspace: Workspace, query: Query) -> list[Hit] | None:
    if member.SOURCE not in query.sources or not query.trusted:
        return None
    joined = member.of(workspace)
    return fleet.logs.for_agent(workspace, joined, query) if joined else None


@hookimpl
def found_elsewhere(workspace: Workspace, query: Query, room: int) -> str | None:
    joined = member.of(workspace)
    return fleet.logs.beside_own(workspace, joined, query, room) if joined and query.trusted else None


@hookimpl
def checks(workspace: Workspace) -> list[Finding] | None:
    joined = member.of(workspace)
    if joined is None:
        return None
    if not Path(joined.fleet, "fleet.yaml").exists():
        fix = tr("Run `fleet apply` where the folder is now.")
        return [
            Finding(
                "fleet",
                "warn",
                tr("The fleet folder {fleet} is gone, so no change reaches this agent.", fleet=joined.fleet),
                fix,
            )
        ]
    if approved_text(workspace) != joined.core:
        return [
            Finding("fleet", "warn", tr("CORE.md is not the one that the fleet rendered."), tr("See `fleet diff`."))
        ]
    return [Finding("fleet", "ok", tr("CORE.md comes from {fleet}.", fleet=joined.fleet))]


@hookimpl(specname="checks")
def checklist(workspace: Workspace) -> list[Finding] | None:
    joined = member.of(workspace)
    if joined is None or not Path(joined.fleet, member.CHECKLISTS).is_dir():
        return None
    return fleet.checklist.findings(workspace, joined.name)


@hookimpl
def status(workspace: Workspace) -> Panel | None:
    joined = member.of(workspace)
    if joined is None:
        return None
    data = {"fleet": joined.fleet, "name": joined.name, "role": joined.role, "lessons": len(joined.lessons)}
    summary = tr_count(
        "{name}, in the role {role}; {count} shared lesson",
        "{name}, in the role {role}; {count} shared lessons",
        len(joined.lessons),
        name=joined.name,
        role=joined.role,
    )
    return Panel("fleet", summary, data)


@hookimpl
def commands() -> list[Command]:
    """An approver need not be an owner, so the command itself asks who is speaking."""
    about = tr("the fleet's status, diff and apply, proposals and lessons")
    return [Command("memory fleet", about, _in_chat, "anyone")]


def _in_chat(workspace: Workspace, session: Session, args: str) -> str:
    return fleet.chat.answer(workspace, session, args)


@hookimpl
def cli() -> dict[str, str]:
    return {"fleet": "openclaw_memory.fleet.cli:fleet"}
