"""The commands that timers and frameworks call."""

from pathlib import Path
from typing import Any

import click

from openclaw_memory import doors
from openclaw_memory.errors import FAILURES, describe
from openclaw_memory.language import ENGLISH, speaking, tr
from openclaw_memory.memory import Memory
from openclaw_memory.plugins.commandline import Result, examples, prints
from openclaw_memory.system import registry
from openclaw_memory.system.files import Busy

from .main import App


@click.command(epilog=examples("tick", "-w ~/agents/ops tick --json"))
@prints
@click.pass_obj
def tick(app: App) -> Result:
    """Run the background jobs that are due; without -w, for every agent."""
    roots = sorted({Path(agent.workspace) for agent in registry.agents()})
    if app.given or not roots:
        roots = [app.workspace().root]
    outcomes_in: dict[Path, list[dict[str, Any]]] = {}
    languages = set()
    for root in roots:
        if root.is_dir():
            with app.memory(root) as memory:
                outcomes_in[root] = _tick(memory)
                languages.add(memory.workspace.settings.language)
    shared_language = languages.pop() if len(languages) == 1 else ENGLISH
    with speaking(shared_language):
        return _report(roots, outcomes_in)


def _tick(memory: Memory) -> list[dict[str, Any]]:
    try:
        return memory.tick()
    except FAILURES as error:
        with memory.workspace.speaking():
            return [{"job": "tick", "ok": isinstance(error, Busy), "message": describe(error)}]


def _report(roots: list[Path], outcomes_in: dict[Path, list[dict[str, Any]]]) -> Result:
    gone = tr("Its folder is gone. Run `install` where it is now, or `backup restore` with -w to bring it back.")
    jobs = []
    lines = []
    for root in roots:
        for outcome in outcomes_in.get(root, [{"job": "tick", "ok": True, "message": gone}]):
            jobs.append({"workspace": str(root), **outcome})
            lines.append(f"{root.name}: {outcome['message']}")
    text = "\n".join(lines) or tr("Nothing to do.")
    return Result({"jobs": jobs}, text, ok=all(job["ok"] for job in jobs))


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
    args = [method]
    if app.given:
        args += ["-w", str(app.given)]
    raise SystemExit(doors.hook.run(args))
