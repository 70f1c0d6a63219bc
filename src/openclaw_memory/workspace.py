"""One agent's folder: its paths, settings, state, clock and plugins. Every hook receives it."""

import os
import sqlite3
import threading
import time
from collections.abc import Callable
from contextlib import AbstractContextManager
from datetime import datetime
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from openclaw_memory import hookspecs, language
from openclaw_memory.errors import FAILURES, Problem, StateUnavailable
from openclaw_memory.plugins.caller import Hooks
from openclaw_memory.system import config, files, keyfiles
from openclaw_memory.system.state import State

T = TypeVar("T")
S = TypeVar("S", bound=msgspec.Struct)

STATE_DIR = ".openclaw-memory"
SETTINGS_FILE = "openclaw-memory.yaml"


class Workspace:
    """What a plugin works with: `section` for its settings, `state` for small values and faults, `database` for its
    tables, `private_dir` for its files, and `hooks` to ask the other plugins.
    """

    def __init__(self, root: Path, hooks: Hooks, clock: Callable[[], float] = time.time) -> None:
        self.root = root
        self.core_file = root / "CORE.md"
        self.agents_file = root / "AGENTS.md"
        self.learned_file = root / "LEARNED.md"
        self.memory_file = root / "MEMORY.md"
        self.settings_file = root / SETTINGS_FILE
        self.log_dir = root / "memory" / "sessions"
        self.wiki_dir = root / "wiki"
        self.state_dir = root / STATE_DIR
        self.clock = clock
        """Use it in place of `time.time`, so that tests can set the time."""
        self.state = State(self.private_dir)
        """Values and faults. Hooks may write here."""
        self.database = self.state.database()
        """The plugins' tables, for tools, commands and jobs; all are backed up. Declare yours with `schema`, and use
        them with `sql(statement, *values)`."""
        self.hooks = hooks.reporting_to(self.state)
        """The plugins. One that fails becomes a fault of this workspace."""
        self.state.refill = self._refill_from_backup
        self.database.refill = self._refill_from_backup
        self.long_lived = False
        """True in `serve`, where watching files and working in the background pay off."""
        self._services: dict[Callable[..., Any], Any] = {}
        self._services_lock = threading.RLock()
        self._settings = config.SettingsFile(self.settings_file, self.state, self.state_dir, self._declared_sections)

    def private_dir(self, *parts: str) -> Path:
        """A folder inside the private state, created if need be."""
        if not (self.state_dir / ".gitignore").exists():
            self.state_dir.mkdir(mode=0o700, exist_ok=True)
            (self.state_dir / ".gitignore").write_text("*\n")
        path = self.state_dir.joinpath(*parts)
        if parts:
            path.mkdir(parents=True, exist_ok=True)
        return path

    def lock(self, name: str, *, wait: bool = True) -> AbstractContextManager[None]:
        """A named lock across threads and processes. Without `wait`, a held lock raises `files.Busy`."""
        return files.lock(self.private_dir("locks") / f"{name}.lock", wait=wait)

    def path(self, text: str) -> Path:
        """A path as a person wrote it: `~` is the home folder and a relative one starts at the workspace."""
        return Path(os.path.normpath(self.root / os.path.expanduser(text)))

    def now(self) -> datetime:
        return self.local(self.clock())

    def local(self, timestamp: float) -> datetime:
        """A moment in the workspace's time zone."""
        zone_name = self.settings.timezone
        if not zone_name:
            return datetime.fromtimestamp(timestamp).astimezone()
        from zoneinfo import ZoneInfo

        return datetime.fromtimestamp(timestamp, ZoneInfo(zone_name))

    @property
    def settings(self) -> config.Settings:
        """The top-level settings, such as `language` and `owners`."""
        return self.section("", config.Settings)

    def speaking(self) -> AbstractContextManager[None]:
        """Inside this block, messages are in the workspace's language."""
        return language.speaking(self.settings.language)

    def section(self, name: str, kind: type[S]) -> S:
        """A feature's current settings. While the file is broken, the last good ones hold and a fault says so."""
        return self._settings.section(name, kind)

    def require_settings(self) -> None:
        """Raise if the settings file is broken."""
        error = self._settings.current().error
        if error:
            raise Problem(error)

    def check_database(self) -> None:
        """Make a damaged or too new `state.db` a fault at once, and not when a job next needs it."""
        failure = None
        try:
            self.database.sql("SELECT count(*) FROM sqlite_master")
        except StateUnavailable as error:
            failure = str(error)
        self.state.fault("state", failure)

    def key_files(self) -> list[keyfiles.Named]:
        """The files of keys that the settings name."""
        return self._settings.key_files(self.hooks.installed)

    def service(self, factory: "Callable[[Workspace], T]") -> T:
        """An object that lives as long as the workspace: `factory(workspace)`, made once, and closed with it."""
        with self._services_lock:
            if factory not in self._services:
                self._services[factory] = factory(self)
            service: T = self._services[factory]
            return service

    def close(self) -> None:
        while self._services:
            _factory, service = self._services.popitem()  # newest first
            if hasattr(service, "close"):
                service.close()
        self.database.close()
        self.state.close()

    def _refill_from_backup(self, name: str, connection: sqlite3.Connection) -> bool:
        try:
            return any(self.hooks.strict(hookspecs.backup.database_started, self, name, connection))
        except (*FAILURES, sqlite3.Error):
            return False  # the next backup finds the rows missing, and says so

    def _declared_sections(self) -> dict[str, type[msgspec.Struct]]:
        sections = {}
        for declared in self.hooks.each(hookspecs.agent.settings):
            sections.update(declared)
        return sections
