"""The guard's hooks."""

import sys
from typing import TYPE_CHECKING, Any

from msgspec import Struct

from openclaw_memory import audience
from openclaw_memory.features import guard
from openclaw_memory.features.guard import shell
from openclaw_memory.hookspecs import hookimpl
from openclaw_memory.hookspecs.agent import CONTINUES, Command, Job, Piece, Tool, Verdict
from openclaw_memory.hookspecs.forgetting import Holder
from openclaw_memory.hookspecs.health import Panel
from openclaw_memory.hookspecs.hosts import Setup
from openclaw_memory.language import tr
from openclaw_memory.session import Session
from openclaw_memory.workspace import Workspace

if TYPE_CHECKING:
    from openclaw_memory.text.phrases import Phrase

_MAX_CHANGED_FILES = 200
_HOUR = 3600


@hookimpl
def bootstrap_inject(workspace: Workspace, session: Session, prompt: str) -> list[Piece]:
    guard.provenance.hear(workspace, session, prompt)
    warning = workspace.state.get("guard:warning", str, session.id)
    if not warning or not audience.is_trusted(workspace, session):
        return []
    workspace.state.set("guard:warning", None, session.id)
    text = tr("This was let through with a warning:\n{warning}", warning=warning)
    return [Piece(tr("a warning"), text, slot="turn", priority=10)]


@hookimpl
def pre_tool(workspace: Workspace, session: Session, tool: str, params: dict[str, Any]) -> Verdict | None:
    return guard.judge.call(workspace, session, tool, params)


@hookimpl
def post_tool(workspace: Workspace, session: Session, tool: str, params: dict[str, Any], result: str) -> None:
    names = audience.rights(workspace, session).member if workspace.settings.members else ()
    if names:
        touches = guard.calls.effects_of(workspace, session, *guard.calls.unwrapped(tool, params)).touches
        guard.made.finish(workspace, names[0], guard.made.changed_by(touches))
    guard.provenance.see(workspace, session, tool, params, result)


@hookimpl
def pre_reply(workspace: Workspace, session: Session, text: str) -> Verdict | None:
    return guard.judge.reply(workspace, session, text)


@hookimpl
def session_end(workspace: Workspace, session: Session, reason: str | None) -> None:
    if reason not in CONTINUES and f"{__package__}.knowledge" in sys.modules:  # or this process has nothing unsaved
        guard.knowledge.forget_unsaved(workspace, session)


@hookimpl
def install(workspace: Workspace, setup: Setup) -> None:
    if not setup.dry_run:
        workspace.service(guard.notes.Notes).refresh()


@hookimpl
def host_started(workspace: Workspace) -> None:
    workspace.service(guard.notes.Notes).warm_up()


@hookimpl
def tools() -> list[Tool]:
    return [guard.proposing.TOOL]


@hookimpl
def changed_files(workspace: Workspace, session: Session, tool: str, params: dict[str, Any]) -> list[str]:
    touches = guard.calls.effects_of(workspace, session, tool, params).touches
    paths = []
    for touch in touches:
        if not touch.only_reads and not shell.effects.is_vague(touch.path):
            paths.append(f"{touch.path}/…" if touch.select else touch.path)
    return list(dict.fromkeys(paths))[:_MAX_CHANGED_FILES]


@hookimpl
def reads_outside(workspace: Workspace, session: Session, tool: str, params: dict[str, Any]) -> bool:
    return guard.outside.reads_outside(workspace, session, tool, params)


@hookimpl
def holders(workspace: Workspace, phrase: "Phrase") -> list[Holder]:
    return [
        *guard.record.holders(workspace, phrase),
        *guard.knowledge.holders(workspace, phrase),
        *guard.made.holders(workspace, phrase),
    ]


@hookimpl
def quotes(workspace: Workspace, phrase: "Phrase") -> list[Holder]:
    return guard.record.holders(workspace, phrase)


@hookimpl
def text_erased(workspace: Workspace) -> None:
    workspace.service(guard.notes.Notes).empty()


@hookimpl
def settings() -> dict[str, type[Struct]]:
    return {"guard": guard.settings.GuardSettings}


@hookimpl
def commands() -> list[Command]:
    return [Command("memory allow", tr("let the agent use an IP address, or list the allowed ones"), _allow)]


@hookimpl
def jobs() -> list[Job]:
    return [Job("guard", _HOUR, _tidy)]


@hookimpl
def status(workspace: Workspace, detail: bool) -> Panel:
    return guard.record.panel(workspace, detail)


@hookimpl
def cli() -> dict[str, str]:
    return {name: f"openclaw_memory.features.guard.cli:{name}" for name in ("guard", "propose")}


def _allow(workspace: Workspace, session: Session, args: str) -> str:
    addresses = args.replace(",", " ").split()
    if addresses:
        person = str(session.sender or tr("The operator"))
        return "\n".join(guard.knowledge.allow(workspace, address, person) for address in addresses)
    allowed = guard.knowledge.allowed(workspace)
    if not allowed:
        return tr("Allowed: none. Add one with /memory allow ADDRESS.")
    return tr("Allowed: {addresses}. Add one with /memory allow ADDRESS.", addresses=", ".join(allowed))


def _tidy(workspace: Workspace) -> None:
    workspace.service(guard.notes.Notes).refresh()
    guard.knowledge.prune(workspace)
    guard.made.prune(workspace)
    guard.record.prune(workspace)
