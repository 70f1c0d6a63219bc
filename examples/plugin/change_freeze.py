"""An example plugin: until a date in the settings, the agent knows of a change freeze and cannot deploy."""

from datetime import date
from typing import Any

from msgspec import Struct

from openclaw_memory import Session, hookimpl
from openclaw_memory.hookspecs.agent import Piece, Tool, Verdict
from openclaw_memory.workspace import Workspace


class Freeze(Struct):
    until: str = ""
    """The last frozen day, as YYYY-MM-DD."""
    commands: tuple[str, ...] = ("make deploy",)


class NoParams(Struct):
    pass


def notice(workspace: Workspace) -> str | None:
    until = workspace.section("freeze", Freeze).until
    if until and workspace.now().date() <= date.fromisoformat(until):
        return f"Changes are frozen through {until}."
    return None


@hookimpl
def settings() -> dict[str, type[Struct]]:
    return {"freeze": Freeze}


@hookimpl
def bootstrap_inject(workspace: Workspace) -> list[Piece]:
    text = notice(workspace)
    return [Piece("the change freeze", text, priority=15)] if text else []


@hookimpl
def pre_tool(workspace: Workspace, tool: str, params: dict[str, Any]) -> Verdict | None:
    frozen = workspace.section("freeze", Freeze).commands
    if tool == "exec" and any(each in params.get("command", "") for each in frozen) and (text := notice(workspace)):
        return {"verdict": "block", "reason": f"{text} Ask the owner."}
    return None


@hookimpl
def tools() -> list[Tool]:
    def run(workspace: Workspace, _session: Session, _params: NoParams) -> str:
        return notice(workspace) or "There is no freeze."

    return [Tool("freeze_status", "Say whether changes are frozen.", NoParams, run)]
