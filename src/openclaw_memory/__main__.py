"""The `openclaw-memory` command."""

import sys


def main() -> None:
    """Run a command. `hook` bypasses click: it must start fast, and a usage error's exit 2 would block a tool."""
    args = sys.argv[1:]
    at = next(
        (i for i, arg in enumerate(args) if arg[:1] != "-" and args[i - 1 : i] not in (["-w"], ["--workspace"])), 0
    )
    if args[at : at + 1] == ["hook"] and not {"-h", "--help"} & set(args):
        from .oneshot import run

        sys.exit(run(args[:at] + args[at + 1 :]))
    from .cli.main import cli

    cli(prog_name="openclaw-memory")


if __name__ == "__main__":
    main()
