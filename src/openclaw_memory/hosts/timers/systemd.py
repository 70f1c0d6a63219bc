"""A systemd user timer."""

import os
import shlex
from pathlib import Path

from openclaw_memory.errors import Problem
from openclaw_memory.hookspecs.hosts import Setup
from openclaw_memory.system import files, resources

from . import UNIT, account

START = f"systemctl --user enable --now {UNIT}.timer"


def environment() -> str | None:
    """The variables that its services get, or None when no user systemd answers."""
    return _systemctl("show-environment")


def is_written() -> bool:
    return (_units() / f"{UNIT}.timer").exists()


def is_active() -> bool:
    return is_written() and _systemctl("is-active", f"{UNIT}.timer") is not None


def stops_at_logout() -> bool:
    return (account.ask("loginctl", "show-user", str(os.getuid()), "--property=Linger") or "").strip() == "Linger=no"


def install(setup: Setup, minutes: int) -> None:
    argv = [*resources.own_command(), "tick"]
    running = environment() is not None
    values = {"command": " ".join(map(_quoted, argv)), "path": _quoted(f"PATH={os.environ.get('PATH', os.defpath)}")}
    texts = {
        _units() / f"{UNIT}.{kind}": resources.render(f"systemd/{kind}", minutes=minutes, **values)
        for kind in ("service", "timer")
    }

    def write() -> None:
        for path, text in texts.items():
            files.write_text(path, text)
        if running and None in (_systemctl("daemon-reload"), _systemctl("enable", "--now", f"{UNIT}.timer")):
            raise Problem(f"systemd did not start the timer; see `systemctl --user status {UNIT}.timer`.")

    stale = any(files.read_exact(path) != text for path, text in texts.items())
    if stale or (running and not is_active()):
        setup.do(f"Write the systemd timer {UNIT} to {_units()}{' and start it' if running else ''}", write)
    if not running:
        setup.next_steps.append(
            f"No user systemd answers, so nothing runs `tick` yet. Run `{START}` "
            f"once it does, or add this line with `crontab -e`: */{minutes} * * * * {shlex.join(argv)} >/dev/null"
        )
    elif stops_at_logout():
        setup.next_steps.append("For the timer to run while you are logged out, run `loginctl enable-linger`.")


def remove() -> None:
    _systemctl("disable", "--now", f"{UNIT}.timer")
    for name in (f"{UNIT}.timer", f"{UNIT}.service", f"timers.target.wants/{UNIT}.timer"):
        (_units() / name).unlink(missing_ok=True)
    _systemctl("daemon-reload")


def _units() -> Path:
    config = os.environ.get("XDG_CONFIG_HOME") if account.is_own_home() else None
    return Path(config or Path.home() / ".config", "systemd", "user")


def _systemctl(*args: str) -> str | None:
    nowhere = _units() / "no-session"
    cut_off = {"XDG_RUNTIME_DIR": str(nowhere), "DBUS_SESSION_BUS_ADDRESS": f"unix:path={nowhere}/bus"}
    return account.ask("systemctl", "--user", *args, env=None if account.is_own_home() else cut_off)


def _quoted(word: str) -> str:
    return '"' + word.replace("\\", "\\\\").replace('"', '\\"').replace("%", "%%").replace("\n", "\\n") + '"'
