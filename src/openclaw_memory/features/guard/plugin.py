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
from openclaw_memory.session import Session
from openclaw_memory.workspace import Workspace

if TYPE_CHECKING:
    from openclaw_memory.text.phrases import Phrase


@hookimpl
def bootstrap_inject(workspace: Workspace, session: Session, prompt: str) -> list[Piece]:
    guard.provenance.hear(workspace, session, prompt)
    warning = workspace.state.get("guard:warning", str, session.id)
    if not warning or not audience.is_trusted(workspace, session):
        return []
    workspace.state.set("guard:warning", None, session.id)
    return [Piece("a warning", f"This was let through with a warning:\n{warning}", slot="turn", priority=10)]


@hookimpl
def pre_tool(workspace: Workspace, session: Session, tool: str, params: dict[str, Any]) -> Verdict | None:
    return guard.judge.call(workspace, session, tool, params)


@hookimpl
def post_tool(workspace: Workspace, session: Session, tool: str, params: dict[str, Any], result: str) -> None:
    if workspace.settings.members and (names := audience.rights(workspace, session).member):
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
    changed = (each for each in touches if each.op not in ("read", "scan") and not shell.effects.is_vague(each.path))
    return list(dict.fromkeys(f"{each.path}/…" if each.select else each.path for each in changed))[:200]


@hookimpl
def reads_outside(workspace: Workspace, session: Session, tool: str, params: dict[str, Any]) -> bool:
    return guard.outside.reads_outside(workspace, session, tool, params)


@hookimpl
def holders(workspace: Workspace, phrase: "Phrase") -> list[Holder]:
    found = guard.record.holders(workspace, phrase) + guard.knowledge.holders(workspace, phrase)
    return found + guard.made.holders(workspace, phrase)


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
    return [Command("memory allow", "let the agent use an IP address, or list the allowed ones", _allow)]


@hookimpl
def jobs() -> list[Job]:
    return [Job("guard", 3600, _tidy)]


@hookimpl
def status(workspace: Workspace, detail: bool) -> Panel:
    return guard.record.panel(workspace, detail)


@hookimpl
def cli() -> dict[str, str]:
    return {name: f"openclaw_memory.features.guard.cli:{name}" for name in ("guard", "propose")}


def _allow(workspace: Workspace, session: Session, args: str) -> str:
    lines = [
        guard.knowledge.allow(workspace, word, str(session.sender or "The operator"))
        for word in args.replace(",", " ").split()
    ]
    return (
        "\n".join(lines)
        or f"Allowed: {', '.join(guard.knowledge.allowed(workspace)) or 'none'}. Add one with /memory allow ADDRESS."
    )


def _tidy(workspace: Workspace) -> None:
    workspace.service(guard.notes.Notes).refresh()
    guard.knowledge.prune(workspace)
    guard.made.prune(workspace)
    guard.record.prune(workspace)
