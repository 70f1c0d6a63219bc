"""The log's hooks."""

import os
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from openclaw_memory import episodic, hookspecs
from openclaw_memory.episodic import record
from openclaw_memory.hookspecs import hookimpl
from openclaw_memory.hookspecs.agent import Job, Tool
from openclaw_memory.hookspecs.forgetting import Holder
from openclaw_memory.hookspecs.health import Panel
from openclaw_memory.hookspecs.learning import Turn
from openclaw_memory.hookspecs.search import Source
from openclaw_memory.language import tr, tr_count
from openclaw_memory.session import Session
from openclaw_memory.workspace import Workspace

if TYPE_CHECKING:
    from openclaw_memory.text.phrases import Phrase


@hookimpl
def bootstrap_inject(workspace: Workspace, session: Session) -> None:
    episodic.automatic.log_changes(workspace, session.id)  # of a turn whose end the host did not report


@hookimpl
def post_tool(workspace: Workspace, session: Session, tool: str, params: dict[str, Any]) -> None:
    changed = workspace.hooks.collect(
        hookspecs.agent.changed_files, workspace, session=session, tool=tool, params=params
    )
    paths = [path for path in map(workspace.path, changed) if not path.is_relative_to(workspace.log_dir)]
    if paths and not record.conversation.is_confidential(workspace, session):
        names = [str(path).removeprefix(f"{workspace.root}{os.sep}") for path in paths]
        episodic.automatic.note_changes(
            workspace, session.id, record.live.without_confidences(workspace, session, names)
        )


@hookimpl
def turn_end(workspace: Workspace, session: Session) -> None:
    episodic.automatic.log_changes(workspace, session.id)


@hookimpl
def core_changed(workspace: Workspace, by: str) -> None:
    episodic.log.add(workspace, "change", tr("A new version of CORE.md was approved by {by}.", by=by))


@hookimpl
def jobs() -> list[Job]:
    return [Job("log", 0, episodic.automatic.log_abandoned_changes)]


@hookimpl
def sources(workspace: Workspace) -> list[Source]:
    return [Source("log", workspace.log_dir, recall=True)]


@hookimpl
def holders(workspace: Workspace, phrase: "Phrase") -> list[Holder]:
    return episodic.redaction.holders(workspace, phrase)


@hookimpl
def withheld(workspace: Workspace) -> Callable[[Turn], bool] | None:
    return episodic.redaction.withheld(workspace)


@hookimpl
def tools() -> list[Tool]:
    return [episodic.tool.TOOL]


@hookimpl
def status(workspace: Workspace) -> Panel:
    days = len(episodic.log.days(workspace))
    last = next(episodic.log.read(workspace), None)
    if last is None:
        return Panel("log", tr("no entries yet"), {"days": days, "last": None})
    when = f"{last.date} {last.time}"
    summary = tr_count("{count} day; last entry {when}", "{count} days; last entry {when}", days, when=when)
    return Panel("log", summary, {"days": days, "last": when})


@hookimpl
def cli() -> dict[str, str]:
    return {"log": "openclaw_memory.episodic.cli:group", "forget": "openclaw_memory.episodic.cli:forget"}
