"""One agent's folder: its paths, settings, state, clock and plugins. Every hook receives it."""

import os
import sqlite3
import threading
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from datetime import datetime, tzinfo
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from openclaw_memory import hookspecs, language
from openclaw_memory.errors import FAILURES, Problem, StateUnavailable, describe
from openclaw_memory.plugins.caller import Hooks
from openclaw_memory.system import config, files, keyfiles, resources
from openclaw_memory.system.state import State

T = TypeVar("T")
S = TypeVar("S", bound=msgspec.Struct)

STATE_DIR = ".openclaw-memory"
SETTINGS_FILE = "openclaw-memory.yaml"
_SETTINGS_CODE = resources.stamp("system/config.py", "system/keyfiles.py")


class Workspace:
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
        self.state = State(self.private_dir)
        """Values and faults. Hooks may write here."""
        self.database = self.state.database()
        """The features' tables, for commands and jobs."""
        self.hooks = hooks.reporting_to(self.state)
        self.state.refill = self._refill
        self.database.refill = self._refill
        self.long_lived = False
        """True in `serve`, where watching files and working in the background pay off."""
        self._services: dict[Callable[..., Any], Any] = {}
        self._creating = threading.RLock()
        self._loaded: tuple[str | None, dict[str, Any], dict[type, Any]] = (None, {}, {})
        self._settings_error: str | None = None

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
        zone: tzinfo | None = None
        if name := self.settings.timezone:
            from zoneinfo import ZoneInfo

            zone = ZoneInfo(name)
        return datetime.fromtimestamp(timestamp, zone) if zone else datetime.fromtimestamp(timestamp).astimezone()

    @property
    def settings(self) -> config.Settings:
        return self.section("", config.Settings)

    def speaking(self) -> AbstractContextManager[None]:
        """Inside this block, messages are in the workspace's language."""
        return language.speaking(self.settings.language)

    def section(self, name: str, kind: type[S]) -> S:
        """A feature's current settings. While the file is broken, the last good ones hold and a fault says so."""
        _, data, converted = self._load_settings()
        if kind not in converted:
            converted[kind] = msgspec.convert(data.get(name, {}) if name else data, kind)
        result: S = converted[kind]
        return result

    def require_settings(self) -> None:
        """Raise if the settings file is broken."""
        self._load_settings()
        if self._settings_error:
            raise Problem(self._settings_error)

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
        text, data, _ = self._load_settings()
        if not data:
            return []
        source = f"{_SETTINGS_CODE}{sorted(self.hooks.installed)}{text}"
        return self.state.memo(
            "key files", source, list[keyfiles.Named], lambda: keyfiles.named(data, self._sections())
        )

    def service(self, factory: "Callable[[Workspace], T]") -> T:
        """This workspace's one `factory(workspace)`. If it has a `close` method, `close` calls it."""
        with self._creating:
            if factory not in self._services:
                self._services[factory] = factory(self)
            result: T = self._services[factory]
            return result

    def close(self) -> None:
        while self._services:
            if close := getattr(self._services.popitem()[1], "close", None):
                close()
        self.database.close()
        self.state.close()

    def _refill(self, name: str, connection: sqlite3.Connection) -> bool:
        try:
            return any(self.hooks.strict(hookspecs.backup.database_started, self, name, connection))
        except (*FAILURES, sqlite3.Error):
            return False  # the next backup finds the rows missing, and says so

    def _load_settings(self) -> tuple[str | None, dict[str, Any], dict[type, Any]]:
        try:
            text, error = files.reread_text(self.settings_file, config.MAX_BYTES) or "", None
        except (Problem, OSError) as problem:
            text, error = f"\0{problem}", describe(problem)
        if text == self._loaded[0]:
            return self._loaded
        data: dict[str, Any] = {}
        if text and not error:
            try:
                data = self.state.memo(
                    "settings", _SETTINGS_CODE + text, dict[str, Any], lambda: self._parse_settings(text)
                )
            except Problem as problem:
                error = str(problem)
        if text or self.state_dir.exists():
            with suppress(StateUnavailable):
                if error:
                    data = self.state.get("good settings", dict[str, Any]) or {}
                else:
                    self.state.set("good settings", data)
            self.state.fault("settings", error)
        self._loaded, self._settings_error = (text, data, {}), error
        return self._loaded

    def _parse_settings(self, text: str) -> dict[str, Any]:
        last_good = {}
        if self.state_dir.exists():
            with suppress(StateUnavailable):
                last_good = self.state.get("good settings", dict[str, Any]) or {}
        with language.speaking(last_good.get("language", language.ENGLISH)):
            return config.parse_settings(text, self.settings_file, self._sections())

    def _sections(self) -> dict[str, type[msgspec.Struct]]:
        return {name: kind for found in self.hooks.each(hookspecs.agent.settings) for name, kind in found.items()}
