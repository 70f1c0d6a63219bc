"""The `openclaw-memory` command."""

import atexit
import gc
import os
import sys

_YOUNG_OBJECTS = 50_000
"""Start-up makes about so many, and none of them is garbage."""


def main() -> None:
    """Run a command. `hook` bypasses click: it must start fast, and a usage error's exit 2 would block a tool."""
    args = sys.argv[1:]
    at = _hook_at(args)
    wants_help = "-h" in args or "--help" in args
    if at is not None and not wants_help:
        gc.disable()  # the process lives for one call: collecting and tearing down would only delay the host
        from openclaw_memory.doors.hook import run

        os._exit(run(args[:at] + args[at + 1 :]))
    gc.set_threshold(_YOUNG_OBJECTS)
    atexit.register(gc.freeze)  # or the last collection takes a tenth of a short command
    from openclaw_memory.doors.cli.main import cli

    cli(prog_name="openclaw-memory")


def _hook_at(args: list[str]) -> int | None:
    """Where the command `hook` stands, even after a flag that we do not know and its value."""
    before = ""
    for at, arg in enumerate(args):
        if arg == "hook" and before not in ("-w", "--workspace"):
            return at
        is_value = before == "-w" or (before.startswith("--") and "=" not in before)
        if not arg.startswith("-") and not is_value:
            break  # another command
        before = arg
    return None


if __name__ == "__main__":
    main()
