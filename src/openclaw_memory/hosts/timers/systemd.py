"""A systemd user timer."""

import os
import shlex
from pathlib import Path

from openclaw_memory.errors import Problem
from openclaw_memory.hookspecs.hosts import Setup
from openclaw_memory.language import tr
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
    answer = account.ask("loginctl", "show-user", str(os.getuid()), "--property=Linger") or ""
    return answer.strip() == "Linger=no"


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
        if not running:
            return
        reloaded = _systemctl("daemon-reload")
        enabled = _systemctl("enable", "--now", f"{UNIT}.timer")
        if reloaded is None or enabled is None:
            raise Problem(tr("systemd did not start the timer; see `systemctl --user status {unit}.timer`.", unit=UNIT))

    stale = any(files.read_exact(path) != text for path, text in texts.items())
    if running and (stale or not is_active()):
        setup.do(tr("Write the systemd timer {unit} to {folder} and start it", unit=UNIT, folder=_units()), write)
    elif stale:
        setup.do(tr("Write the systemd timer {unit} to {folder}", unit=UNIT, folder=_units()), write)
    if not running:
        line = f"*/{minutes} * * * * {shlex.join(argv)} >/dev/null"
        setup.next_steps.append(
            tr(
                "No user systemd answers, so nothing runs `tick` yet. Run `{start}` once it does, or add this "
                "line with `crontab -e`: {line}",
                start=START,
                line=line,
            )
        )
    elif stops_at_logout():
        setup.next_steps.append(tr("For the timer to run while you are logged out, run `loginctl enable-linger`."))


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
    """One word of a unit file, where `%` would start a specifier."""
    escaped = word.replace("\\", "\\\\").replace('"', '\\"').replace("%", "%%").replace("\n", "\\n")
    return f'"{escaped}"'
