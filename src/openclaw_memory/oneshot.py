"""The `hook` door: one call, with its parameters on stdin and its result on stdout."""

import getopt
import sys
from contextlib import suppress
from pathlib import Path

import msgspec

from .errors import Problem, describe
from .rpc import MAX_REQUEST_BYTES, TOO_LARGE, Memories


def run(args: list[str]) -> int:
    """Exit 0 with the result, or 1 with the cause on stderr. Never 2, which hosts read as a deliberate block."""
    root, out, sys.stdout = None, sys.stdout, sys.stderr  # a plugin's stray print must not break the reply
    try:
        for at, arg in enumerate(args[:-1]):  # first, so that even a bad flag is recorded in the workspace
            root = Path(args[at + 1]).expanduser() if arg in ("-w", "--workspace") else root
        options, names = getopt.gnu_getopt(args, "w:", ["workspace=", "json"])
        root = next((Path(value).expanduser() for flag, value in options if flag != "--json"), None)
        if len(names) != 1:
            raise Problem("Name one method, as in `openclaw-memory hook pre_tool`.")
        data = sys.stdin.buffer.read(MAX_REQUEST_BYTES + 1)
        if len(data) > MAX_REQUEST_BYTES:
            raise Problem(TOO_LARGE)
        result = Memories(root).call(names[0], parse(data))
        out.buffer.write(msgspec.json.encode(result) + b"\n")
        return 0
    except Exception as error:
        report(root, f"A hook call failed: {describe(error)}")
        return 1


def parse(data: bytes) -> object:
    """One JSON message from a host."""
    try:
        return msgspec.json.decode(data)
    except (ValueError, RecursionError) as error:
        raise Problem(f"The input is not JSON ({error}); send one JSON object.") from None


def report(root: Path | None, message: str) -> None:
    """Say what failed on stderr and, where the workspace is known, in its `status`."""
    with suppress(Problem):
        if root is not None:
            Memories(root).at(root).workspace.state.fault("once:door", message)
            return
    print(f"openclaw-memory: {message}", file=sys.stderr)
