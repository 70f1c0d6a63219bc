"""A launchd agent, on macOS."""

import os
import plistlib
from pathlib import Path

from openclaw_memory.hookspecs.hosts import Setup
from openclaw_memory.language import tr
from openclaw_memory.system import files, resources

from . import UNIT, account

START = f"launchctl bootstrap gui/{os.getuid()} ~/Library/LaunchAgents/{UNIT}.plist"
_DOMAIN = f"gui/{os.getuid()}"


def is_written() -> bool:
    return _file().exists()


def is_active() -> bool:
    return is_written() and _launchctl("print", f"{_DOMAIN}/{UNIT}")


def install(setup: Setup, minutes: int) -> None:
    job = {
        "Label": UNIT,
        "ProgramArguments": [*resources.own_command(), "tick"],
        "EnvironmentVariables": {"PATH": os.environ.get("PATH", os.defpath)},
        "StartInterval": 60 * minutes,
        "ProcessType": "Background",
    }
    text = plistlib.dumps(job).decode()

    def write() -> None:
        _launchctl("bootout", f"{_DOMAIN}/{UNIT}")  # it keeps the file as it was when loaded
        files.write_text(_file(), text)
        if not _launchctl("bootstrap", _DOMAIN, str(_file())):
            setup.next_steps.append(
                tr("launchd did not start the timer. Log in at the Mac's screen, or run `{start}`.", start=START)
            )

    if files.read_exact(_file()) != text or not is_active():
        setup.do(tr("Write the launchd agent {file} and start it", file=_file()), write)


def remove() -> None:
    _launchctl("bootout", f"{_DOMAIN}/{UNIT}")
    _file().unlink()


def _file() -> Path:
    return Path.home() / "Library" / "LaunchAgents" / f"{UNIT}.plist"


def _launchctl(*args: str) -> bool:
    return account.is_own_home() and account.ask("launchctl", *args) is not None
