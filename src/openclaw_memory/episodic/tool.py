"""The agent's tool for writing to the log."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from openclaw_memory import audience
from openclaw_memory.hookspecs.agent import Tool
from openclaw_memory.session import Session
from openclaw_memory.workspace import Workspace

from . import log


class LogParams(Struct):
    trigger: Literal["incoming", "task-start", "decision", "cron", "bug", "incident", "change", "sync", "done"]
    event: Annotated[str, Meta(description="What happened, with the names and values needed to find it later")]
    decision: Annotated[str, Meta(description="What was decided and why")] = ""
    result: Literal["ok", "partial", "failed"] = "ok"


def _run(workspace: Workspace, session: Session, params: LogParams) -> str:
    member = next(iter(audience.rights(workspace, session).member), "")
    entry = log.add(workspace, params.trigger, params.event, params.decision, params.result, member=member)
    return log.receipt(entry)


TOOL = Tool(
    "memory_log",
    "Append to your permanent log: a decision, a bug, an incident, a task started or finished. It survives /new.",
    LogParams,
    _run,
    members=True,
)
