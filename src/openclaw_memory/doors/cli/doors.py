"""The commands that timers and frameworks call."""

from pathlib import Path
from typing import Any

import click

from openclaw_memory import doors
from openclaw_memory.errors import FAILURES, describe
from openclaw_memory.plugins.commandline import Result, examples, prints
from openclaw_memory.system import registry
from openclaw_memory.system.files import Busy

from .main import App


@click.command(epilog=examples("tick", "-w ~/agents/ops tick --json"))
@prints
@click.pass_obj
def tick(app: App) -> Result:
    """Run the background jobs that are due; without -w, for every agent."""
    known = sorted({Path(agent.workspace) for agent in registry.agents()})
    outcomes: list[dict[str, Any]] = []
    for root in known if known and not app.given else [app.workspace().root]:
        if not root.is_dir():
            message = "Its folder is gone. Run `install` where it is now, or `backup restore` with -w to bring it back."
            outcomes.append({"workspace": str(root), "job": "tick", "ok": True, "message": message})
            continue
        try:
            with app.memory(root) as memory:
                done = memory.tick()
        except FAILURES as error:
            done = [{"job": "tick", "ok": isinstance(error, Busy), "message": describe(error)}]
        outcomes += [{"workspace": str(root), **outcome} for outcome in done]
    lines = [f"{Path(each['workspace']).name}: {each['message']}" for each in outcomes]
    return Result({"jobs": outcomes}, "\n".join(lines) or "Nothing to do.", ok=all(each["ok"] for each in outcomes))


@click.command(epilog=examples("-w ~/agents/ops serve", "serve"))
@click.pass_obj
def serve(app: App) -> None:
    """Answer JSON-RPC 2.0 requests on stdio, one per line; without -w, for every agent."""
    doors.serve.serve(app.given)


@click.command(epilog=examples("-w ~/agents/ops hook pre_tool < call.json"))
@click.argument("method")
@click.pass_obj
def hook(app: App, method: str) -> None:
    """Run one of serve's methods: parameters on stdin, the result on stdout."""
    raise SystemExit(doors.hook.run([method, *(["-w", str(app.given)] if app.given else [])]))
