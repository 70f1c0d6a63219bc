"""OpenClaw's command line and its settings file."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path
from typing import Any

from openclaw_memory.errors import Problem
from openclaw_memory.language import tr
from openclaw_memory.system import files
from openclaw_memory.system.registry import Agent

PLUGIN_ID = "openclaw-memory"
OLDEST = (2026, 8, 1)
_VERSION = r"\b(\d{4})\.(\d+)\.(\d+)"  # 2026.9.6
_DEEPEST_INCLUDE = 10
_LONGEST_OUTPUT = 600
"""Characters of a failed command's output that an error quotes."""


class HostError(Problem):
    """The `openclaw` command failed."""


class OpenClaw:
    def __init__(self, program: tuple[str, ...], home: str) -> None:
        self.program = program
        self.home = Path(home)

    @classmethod
    def of(cls, agent: Agent) -> "OpenClaw":
        return cls(agent.program, agent.home)

    @classmethod
    def find(cls) -> "OpenClaw | None":
        """The OpenClaw on PATH, pinned to the Node beside it so that a timer with a bare PATH can run it."""
        command = shutil.which("openclaw")
        node = shutil.which("node")
        if command is None:
            return None
        program: tuple[str, ...] = (command,)
        if node and os.path.realpath(command).endswith("js"):
            program = (node, command)
        profile = os.environ.get("OPENCLAW_PROFILE", "default")
        usual = Path(os.environ.get("OPENCLAW_HOME") or Path.home()) / f".openclaw-{profile}".removesuffix("-default")
        home = Path(os.environ.get("OPENCLAW_STATE_DIR") or usual).expanduser().resolve()
        return cls(program, str(home))

    @property
    def config_file(self) -> Path:
        return Path(os.environ.get("OPENCLAW_CONFIG_PATH") or self.home / "openclaw.json").expanduser()

    def config(self) -> dict[str, Any]:
        """The host's settings, read from its file: its own command takes seconds. Never written from here."""
        result: dict[str, Any] = _load(self.config_file, depth=0) or {}
        return result

    def require_supported(self) -> None:
        """Refuse a release that we cannot be installed into. One whose number we cannot read is tried."""
        version = re.search(_VERSION, self.run("--version"))
        if version and tuple(map(int, version.groups())) < OLDEST:
            oldest = ".".join(map(str, OLDEST))
            raise Problem(
                tr(
                    "OpenClaw {version} is too old, and nothing was changed; upgrade to {oldest} or later.",
                    version=version[0],
                    oldest=oldest,
                )
            )

    def run(self, *args: str, stdin: str = "", timeout: float = 180) -> str:
        environment = dict(os.environ)
        if self.home != (Path.home() / ".openclaw").resolve():
            environment["OPENCLAW_STATE_DIR"] = str(self.home)
        name = " ".join(["openclaw", *args[:2]])
        try:
            done = subprocess.run(
                [*self.program, *args], input=stdin, capture_output=True, text=True, timeout=timeout, env=environment
            )
        except subprocess.TimeoutExpired:
            raise HostError(
                tr("`{name}` did not finish in {timeout:.0f} s; check that OpenClaw works.", name=name, timeout=timeout)
            ) from None
        except OSError as error:
            raise HostError(
                tr("`{name}` cannot be started ({cause}); run `install` again.", name=name, cause=error.strerror)
            ) from None
        if done.returncode:
            output = " ".join(f"{done.stderr} {done.stdout}".split())[:_LONGEST_OUTPUT]
            raise HostError(tr("`{name}` failed: {output}", name=name, output=output))
        return done.stdout

    def json(self, *args: str, timeout: float = 180) -> Any:
        text = self.run(*args, "--json", timeout=timeout)
        try:
            return json.loads(text)
        except ValueError:
            raise HostError(
                tr("`openclaw {command}` printed no JSON: {text}", command=args[0], text=text[:200])
            ) from None

    def call(self, method: str, params: dict[str, Any], timeout: float = 30) -> Any:
        """Call a method of the running gateway."""
        args = ("gateway", "call", method, "--params", json.dumps(params), "--timeout", str(int(timeout * 1000)))
        return self.json(*args, timeout=timeout + 60)


def agent_entries(config: dict[str, Any]) -> dict[str, dict[str, Any]]:
    """Each agent's settings by its id. They are a mapping under `entries`, or else the older `list`."""
    section = config.get("agents", {})
    return {entry.get("id"): entry for entry in section.get("list", [])} | dict(section.get("entries", {}))


def agent_settings(config: dict[str, Any], agent_id: str) -> dict[str, Any]:
    return dict(config.get("agents", {}).get("defaults", {})) | agent_entries(config).get(agent_id, {})


def _load(path: Path, depth: int) -> Any:
    """A JSON5 file with its `$include`s merged in."""
    import pyjson5

    def resolve(node: Any) -> Any:
        if not isinstance(node, dict):
            return node
        included = node.pop("$include", [])
        merged: Any = {}
        for name in [included] if isinstance(included, str) else included:
            merged = _merge(merged, _load(path.parent / name, depth + 1))
        return _merge(merged, {key: resolve(value) for key, value in node.items()}) if node else merged

    try:
        return resolve(pyjson5.decode(files.read_text(path) or "{}")) if depth < _DEEPEST_INCLUDE else {}
    except pyjson5.Json5Exception:
        raise Problem(tr("{path} is not valid JSON5; run `openclaw config validate`.", path=path)) from None


def _merge(base: Any, over: Any) -> Any:
    if isinstance(base, dict) and isinstance(over, dict):
        return base | {key: _merge(base.get(key), value) for key, value in over.items()}
    return over
