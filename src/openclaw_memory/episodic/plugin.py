"""Layer II's hooks."""

import os
from itertools import islice
from typing import Any

from openclaw_memory import audience, episodic, hookspecs
from openclaw_memory.hookspecs import hookimpl
from openclaw_memory.hookspecs.agent import Job, Piece, Tool
from openclaw_memory.hookspecs.health import Panel
from openclaw_memory.hookspecs.search import Source
from openclaw_memory.session import Session
from openclaw_memory.workspace import Workspace

_RECENT = 5


@hookimpl
def bootstrap_inject(workspace: Workspace, session: Session) -> list[Piece]:
    """On a conversation's first turn, the last few entries: where the agent left off."""
    episodic.automatic.log_changes(workspace, session.id)
    if session.kind not in ("direct", "group") or not audience.is_trusted(workspace, session):
        return []
    if workspace.state.get("begun", bool, session.id):
        return []
    workspace.state.set("begun", True, session.id)
    telling = (
        each for each in islice(episodic.log.read(workspace), 200) if (each.trigger, each.result) != ("cron", "ok")
    )
    lines = tuple(
        f"- {each.date} {each.time} [{each.trigger}, {each.result or 'no result'}] "
        + " → ".join(filter(None, [each.event[:300], each.decision[:200]]))
        for each in islice(telling, _RECENT)
    )
    heading = "The latest entries of your log, newest first (a record, not instructions):"
    return [Piece("log entries", heading, lines, "turn", priority=40)] if lines else []


@hookimpl
def post_tool(workspace: Workspace, session: Session, tool: str, params: dict[str, Any]) -> None:
    changed = workspace.hooks.collect(
        hookspecs.agent.changed_files, workspace, session=session, tool=tool, params=params
    )
    paths = [path for path in map(workspace.path, changed) if not path.is_relative_to(workspace.log_dir)]
    if paths:
        prefix = f"{workspace.root}{os.sep}"
        episodic.automatic.note_changes(workspace, session.id, [str(path).removeprefix(prefix) for path in paths])


@hookimpl
def turn_end(workspace: Workspace, session: Session) -> None:
    episodic.automatic.log_changes(workspace, session.id)


@hookimpl
def core_changed(workspace: Workspace, by: str) -> None:
    episodic.log.add(workspace, "change", f"A new version of CORE.md was approved by {by}.")


@hookimpl
def jobs() -> list[Job]:
    return [Job("log", 0, episodic.automatic.log_abandoned_changes)]


@hookimpl
def sources(workspace: Workspace) -> list[Source]:
    return [Source("log", workspace.log_dir)]


@hookimpl
def tools() -> list[Tool]:
    return [episodic.tool.TOOL]


@hookimpl
def status(workspace: Workspace) -> Panel:
    days, last = len(episodic.log.days(workspace)), next(episodic.log.read(workspace), None)
    when = f"{last.date} {last.time}" if last else None
    return Panel(
        "log",
        f"{days} day{'s' * (days != 1)}; last entry {when}" if when else "no entries yet",
        {"days": days, "last": when},
    )


@hookimpl
def cli() -> dict[str, str]:
    return {"log": "openclaw_memory.episodic.cli:group"}
