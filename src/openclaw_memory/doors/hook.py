"""The `hook` door: one call, with its parameters on stdin and its result on stdout."""

import io
import sys
from contextlib import closing, redirect_stderr, redirect_stdout, suppress
from pathlib import Path
from typing import TextIO

import msgspec

from openclaw_memory.errors import Problem, describe
from openclaw_memory.hosts import terminal
from openclaw_memory.hosts.memories import Memories
from openclaw_memory.hosts.terminal.layout import HOSTS
from openclaw_memory.language import tr
from openclaw_memory.system import registry

from . import rpc
from .rpc import MAX_REQUEST_BYTES, TOO_LARGE, parse

_DONE = 0
_FAILED = 1
_BLOCKED = 2


def run(args: list[str]) -> int:
    """Exit 0 with the result, or 1 with the cause on stderr. Hosts read 2 as a block, so only a block gives it."""
    named_workspace, words = _split(args)
    root = None
    output = b""
    objection = ""
    printed = io.StringIO()  # held back: a stray print must not break the reply, nor stand before a block's reason
    with redirect_stdout(printed), redirect_stderr(printed):
        try:
            if named_workspace:
                root = registry.named(named_workspace)
            output, objection = _call(root, words)
            code = _BLOCKED if objection else _DONE
        except Exception as error:
            _report(root, error)
            code = _FAILED
    _write(sys.stdout, output)
    _write(sys.stderr, (objection or printed.getvalue()).encode(errors="replace"))
    return code


def _write(stream: TextIO, data: bytes) -> None:
    with suppress(OSError):  # the host may have stopped listening
        stream.buffer.write(data)
        stream.flush()


def _split(args: list[str]) -> tuple[str | None, list[str]]:
    """The workspace and the other words. Never fails, so that even a bad flag is recorded in the workspace."""
    root = None
    words = []
    rest = iter(args)
    for arg in rest:
        if arg in ("-w", "--workspace"):
            root = next(rest, None)
        elif arg.startswith(("-w", "--workspace=")):
            root = arg.removeprefix("-w").removeprefix("--workspace=")
        elif arg != "--json":
            words.append(arg)
    return root, words


def _call(root: Path | None, words: list[str]) -> tuple[bytes, str]:
    """What to print, and the reason when a host's hook blocks."""
    for word in words:
        if word.startswith("-"):
            raise Problem(f"`hook` has no option {word}; it takes only -w.")
    if len(words) != 1:
        raise Problem("Name one method or host, as in `openclaw-memory hook pre_tool`.")
    data = sys.stdin.buffer.read(MAX_REQUEST_BYTES + 1)
    if len(data) > MAX_REQUEST_BYTES:
        raise Problem(TOO_LARGE)
    method_or_host = words[0]
    with closing(Memories(root)) as memories:
        if method_or_host not in HOSTS:
            return _json_line(rpc.call(memories, method_or_host, parse(data))), ""
        answer = terminal.events.handle(memories, HOSTS[method_or_host], parse(data))
        output = _json_line(answer.output) if answer.output else b""
        return output, answer.objection


def _json_line(value: object) -> bytes:
    return msgspec.json.encode(value) + b"\n"


def _report(root: Path | None, error: Exception) -> None:
    """Say what failed on stderr and, where the workspace is known, in its `status`."""
    if root is not None:
        with suppress(Problem, OSError), closing(Memories(root)) as memories:
            workspace = memories.at(root).workspace
            with workspace.speaking():
                workspace.state.fault("once:door", _failure(error))  # which also prints it
            return
    print(f"openclaw-memory: {_failure(error)}", file=sys.stderr)


def _failure(error: Exception) -> str:
    return tr("A hook call failed: {cause}", cause=describe(error))
