"""The record's hooks."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

from msgspec import Struct

from openclaw_memory import core
from openclaw_memory.episodic import record
from openclaw_memory.hookspecs import hookimpl
from openclaw_memory.hookspecs.agent import Command, Job, Note, Piece
from openclaw_memory.hookspecs.forgetting import Holder
from openclaw_memory.hookspecs.health import Panel
from openclaw_memory.hookspecs.hosts import Setup
from openclaw_memory.hookspecs.learning import Conversation, Turn
from openclaw_memory.hookspecs.search import Source
from openclaw_memory.language import tr, tr_later
from openclaw_memory.session import Session
from openclaw_memory.workspace import Workspace

if TYPE_CHECKING:
    from openclaw_memory.text.phrases import Phrase

_NOTICES = {"off": "off-record", "on": "on-record", "not this": "not-kept", "not that": "not-kept"}
_TICK_SECONDS = 120
_INSTALL_SECONDS = 3


@hookimpl
def bootstrap_inject(workspace: Workspace, session: Session, prompt: str, standing: bool) -> list[Piece]:
    if standing:
        return []
    wish = record.live.begin(workspace, session, prompt)
    pieces = record.resuming.account(workspace, session)
    if wish:
        notice = core.block.wording(workspace, _NOTICES[wish])
        pieces.append(Piece(tr_later("a notice"), notice, slot="turn", priority=10, private=False))
    return pieces


@hookimpl
def post_tool(
    workspace: Workspace, session: Session, tool: str, params: dict[str, Any], result: str, failed: bool | None
) -> Note | None:
    record.conversation.note_result(workspace, session, tool, params, result)
    command = record.commands.command_of(tool, params)
    note = command and record.fixes.see(workspace, session, command, result, failed)
    return {"note": note} if note else None


@hookimpl
def pre_reply(workspace: Workspace, session: Session, text: str) -> None:
    if record.conversation.is_recording(workspace, session):
        record.live.note_reply(workspace, session, text)


@hookimpl
def turn_end(workspace: Workspace, session: Session, reply: str | None) -> None:
    record.live.finish(workspace, session, reply)


@hookimpl
def session_end(workspace: Workspace, session: Session, reason: str | None) -> None:
    record.conversation.note_end(workspace, session, reason)


@hookimpl
def sources(workspace: Workspace) -> list[Source]:
    return [Source(record.settings.SOURCE, workspace.state_dir / record.settings.FOLDER, recall=True)]


@hookimpl
def settings() -> dict[str, type[Struct]]:
    return {"record": record.settings.RecordSettings}


@hookimpl
def commands() -> list[Command]:
    return [
        Command("memory off", tr("keep nothing of this conversation from here on"), partial(_switch, True), "members"),
        Command("memory on", tr("go back on the record"), partial(_switch, False), "members"),
    ]


def _switch(off: bool, workspace: Workspace, session: Session, _args: str) -> str:
    record.erasing.switch(workspace, session, off=off)
    return core.block.wording(workspace, _NOTICES["off" if off else "on"])


@hookimpl
def jobs() -> list[Job]:
    return [
        Job("old conversations", 3600, record.store.expire),
        Job("record", 0, partial(record.importing.catch_up, seconds=_TICK_SECONDS)),
    ]


@hookimpl(trylast=True)  # the host's adapter must be set up first
def install(workspace: Workspace, setup: Setup) -> None:
    if setup.dry_run:
        return
    setup.progress(tr("Import the latest conversations"))
    if done := record.importing.catch_up(workspace, _INSTALL_SECONDS):
        hint = tr("`status` shows the progress, and `record.enabled: false` turns the record off.")
        setup.notes.append(f"{done} {hint}")


@hookimpl(trylast=True)  # it may take minutes
def host_started(workspace: Workspace) -> None:
    record.importing.catch_up(workspace, _TICK_SECONDS)


@hookimpl
def holders(workspace: Workspace, phrase: "Phrase") -> list[Holder]:
    return record.erasing.holders(workspace, phrase)


@hookimpl
def withheld(workspace: Workspace, conversation: Conversation) -> Callable[[Turn], bool] | None:
    return record.erasing.withheld(workspace, conversation)


@hookimpl
def status(workspace: Workspace) -> Panel:
    chosen = record.settings.of(workspace)
    parts = record.store.parts(workspace)
    count = len({part.conversation for part in parts})
    progress = record.importing.PROGRESS.get(workspace.state)
    if parts:
        lines = [tr("conversations kept: {count:,}, since {day}", count=count, day=parts[0].day)]
    else:
        lines = [tr("no conversations yet")]
    if not chosen.enabled:
        lines.append(tr("recording is off"))
    elif chosen.past and progress is None:
        lines.append(tr("the past is imported on the next tick"))
    elif chosen.past and progress and progress.total:
        lines.append(tr("{done:,} of the host's {total:,} read", done=progress.done, total=progress.total))
    data = {
        "enabled": chosen.enabled,
        "conversations": count,
        "imported": progress.done if progress else 0,
        "to_import": progress.total - progress.done if progress else None,
    }
    return Panel("record", "; ".join(lines), data)
