"""Asking the services of the user's account."""

import os
import pwd
from collections.abc import Mapping
from pathlib import Path

from openclaw_memory.errors import Problem
from openclaw_memory.system import processes

_TIMEOUT_SECONDS = 30


def is_own_home() -> bool:
    """Under a borrowed HOME, the account's real timers are not ours to change."""
    try:
        return Path(pwd.getpwuid(os.getuid()).pw_dir) == Path.home()
    except KeyError:  # a container's user may have no account
        return False


def ask(*argv: str, env: Mapping[str, str] | None = None) -> str | None:
    """What a program printed, or None if it failed or is not there."""
    try:
        done = processes.run(argv, "", _TIMEOUT_SECONDS, env)
    except (OSError, Problem):
        return None
    return None if done.returncode else done.stdout


def crontab_has_tick() -> bool:
    lines = (ask("crontab", "-l") or "").split("\n")
    return any("openclaw" in line and " tick" in line and not line.lstrip().startswith("#") for line in lines)
