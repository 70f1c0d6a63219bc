"""The `hook` door: one call, with its parameters on stdin and its result on stdout."""

import io
import sys
from contextlib import closing, redirect_stderr, redirect_stdout, suppress
from pathlib import Path

import msgspec

from openclaw_memory.errors import Problem, describe
from openclaw_memory.hosts import terminal
from openclaw_memory.hosts.memories import Memories
from openclaw_memory.hosts.terminal.layout import HOSTS
from openclaw_memory.system import registry

from . import rpc
from .rpc import MAX_REQUEST_BYTES, TOO_LARGE, parse


def run(args: list[str]) -> int:
    """Exit 0 with the result, or 1 with the cause on stderr. Hosts read 2 as a block, so only a block gives it."""
    root, (place, words) = None, _split(args)
    printed = io.StringIO()  # held back: a stray print must not break the reply, nor stand before a block's reason
    with redirect_stdout(printed), redirect_stderr(printed):
        try:
            root = registry.named(place) if place else None
            out, objection = _call(root, words)
            code = 2 if objection else 0
        except Exception as error:
            _report(root, f"A hook call failed: {describe(error)}")
            out, objection, code = b"", "", 1
    for stream, data in ((sys.stdout, out), (sys.stderr, (objection or printed.getvalue()).encode(errors="replace"))):
        with suppress(OSError):
            stream.buffer.write(data)
            stream.flush()
    return code


def _split(args: list[str]) -> tuple[str | None, list[str]]:
    """The workspace and the other words. Never fails, so that even a bad flag is recorded in the workspace."""
    root, words, rest = None, [], iter(args)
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
    if flag := next((word for word in words if word.startswith("-")), None):
        raise Problem(f"`hook` has no option {flag}; it takes only -w.")
    if len(words) != 1:
        raise Problem("Name one method or host, as in `openclaw-memory hook pre_tool`.")
    data = sys.stdin.buffer.read(MAX_REQUEST_BYTES + 1)
    if len(data) > MAX_REQUEST_BYTES:
        raise Problem(TOO_LARGE)
    with closing(Memories(root)) as memories:
        if words[0] not in HOSTS:
            return msgspec.json.encode(rpc.call(memories, words[0], parse(data))) + b"\n", ""
        answer = terminal.events.handle(memories, HOSTS[words[0]], parse(data))
        return msgspec.json.encode(answer.output) + b"\n" if answer.output else b"", answer.objection


def _report(root: Path | None, message: str) -> None:
    """Say what failed on stderr and, where the workspace is known, in its `status`."""
    if root is not None:
        with suppress(Problem, OSError), closing(Memories(root)) as memories:
            return memories.at(root).workspace.state.fault("once:door", message)
    return print(f"openclaw-memory: {message}", file=sys.stderr)
