"""`demo`: three things that memory does, through the real hooks, in a folder that is deleted afterwards."""

import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from textwrap import TextWrapper

import click
from msgspec import Struct

from openclaw_memory.errors import Problem
from openclaw_memory.hookspecs.hosts import Setup
from openclaw_memory.hosts import installer
from openclaw_memory.memory import Memory
from openclaw_memory.plugins.commandline import Result, examples, prints
from openclaw_memory.session import Session
from openclaw_memory.system.registry import Agent

_CORE = """# CORE

## Identity
- Name: Ada
- Role: DevOps engineer

## Infrastructure
- Server 1: 192.0.2.10
"""
_OPENING = "A demo in a temporary folder. The person and the agent are scripted; what memory says is real."
_NEXT = """To give an agent this memory:
  OpenClaw     put `openclaw` on your PATH, then: {command} install
  Claude Code  {command} -w ~/project install --host claude-code
  Grok Build   {command} -w ~/project install --host grok
  No host      {command} -w ~/agent install --host none"""
_WRAPPER = TextWrapper(100, initial_indent=" " * 10, subsequent_indent=" " * 10, break_on_hyphens=False)


class Line(Struct):
    who: str
    text: str


class Scene(Struct):
    title: str
    lines: list[Line]


@click.command(epilog=examples("demo"))
@prints
def demo() -> Result:
    """Show what memory does, in a temporary folder. It needs no host and no model."""
    return run()


def run() -> Result:
    with _temporary_home() as home, Memory(home / "ada") as memory:
        workspace = memory.workspace
        workspace.root.mkdir()
        workspace.core_file.write_text(_CORE)
        installer.install(workspace, Setup(Agent("ada", str(workspace.root), "none"), options={"timer": "none"}))
        scenes = [_said_once(memory), _remembered_fix(memory), _invented_address(memory)]
    command = "openclaw-memory" if shutil.which("openclaw-memory") else sys.argv[0]
    parts = [_OPENING, *map(_text_of, scenes), _NEXT.format(command=command)]
    return Result({"demo": scenes}, "\n\n".join(parts))


@contextmanager
def _temporary_home() -> Iterator[Path]:
    """The list of agents and the backups are kept under HOME, and the demo must leave nothing in the real one."""
    real = str(Path.home())
    with tempfile.TemporaryDirectory() as folder:
        os.environ["HOME"] = folder
        try:
            yield Path(folder)
        finally:
            os.environ["HOME"] = real


def _said_once(memory: Memory) -> Scene:
    chat = Session("said once", "direct")
    told = "By the way, the ledger now listens on port 6432."
    answer = "Noted."
    memory.bootstrap_inject(chat, told)
    memory.turn_end(chat, answer)
    memory.session_end(chat, "new")

    memory.bootstrap_inject(chat, "Hello")
    memory.turn_end(chat, "Hello!")
    asked = "Which port is the ledger on?"
    recalled = memory.bootstrap_inject(chat, asked)["turn"]
    lines = [Line("You", told), Line("Agent", answer), Line("You", "/new"), Line("You", asked), _memory_says(recalled)]
    return Scene("1. Said once, known when needed", lines)


def _remembered_fix(memory: Memory) -> Scene:
    chat = Session("fix", "direct")
    failing = {"command": "npm install"}
    error = "npm error ERESOLVE unable to resolve dependency tree"
    working = {"command": "npm install --legacy-peer-deps"}
    memory.bootstrap_inject(chat, "Set up the shop")
    memory.post_tool(chat, "exec", failing, error, failed=True)
    memory.post_tool(chat, "exec", working, "added 212 packages", failed=False)
    memory.turn_end(chat, "The shop is set up.")
    memory.session_end(chat, "new")

    note = memory.post_tool(chat, "exec", failing, error, failed=True)
    failure = Line("Agent", f"$ {failing['command']}\n{error}")
    fix = Line("Agent", f"$ {working['command']}")
    lines = [failure, fix, Line("You", "/new"), failure, _memory_says(note["note"] if note else "")]
    return Scene("2. No mistake made twice", lines)


def _invented_address(memory: Memory) -> Scene:
    chat = Session("address", "direct")
    asked = "Is Server 1 up?"
    memory.bootstrap_inject(chat, asked)
    command = "ssh deploy@203.0.113.9 uptime"
    verdict = memory.pre_tool(chat, "exec", {"command": command})
    lines = [Line("You", asked), Line("Agent", f"$ {command}"), _memory_says(verdict["reason"])]
    return Scene("3. An invented address is stopped", lines)


def _memory_says(text: str) -> Line:
    if not text:
        raise Problem("Memory said nothing where the demo expects it to; install the package again.")
    return Line("Memory", text.strip())


def _text_of(scene: Scene) -> str:
    rows = [click.style(scene.title, bold=True)]
    for line in scene.lines:
        wrapped = [_WRAPPER.fill(part) for part in line.text.split("\n") if part]
        row = f"  {line.who:<8}" + "\n".join(wrapped).lstrip()
        rows.append(click.style(row, fg="green") if line.who == "Memory" else row)
    return "\n".join(rows)
