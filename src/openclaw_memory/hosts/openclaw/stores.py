"""Where OpenClaw keeps an agent's conversations, which `session.store` can move."""

import glob
import os
from pathlib import Path

from .program import OpenClaw


def index(home: str, agent: str) -> Path:
    """The file that the setting names. Releases that keep a file for each conversation list them in it."""
    chosen = OpenClaw((), home).config().get("session", {}).get("store")
    if not chosen:
        return Path(home, "agents", agent, "sessions", "sessions.json")
    return Path(os.path.expanduser(os.path.expandvars(chosen.replace("{agentId}", agent))))


def databases(home: str, agent: str) -> list[Path]:
    """The SQLite files that may hold the agent's conversations. One that is not in its own folder may hold others'."""
    named = index(home, agent)
    folder = named.parent
    if named.suffix == ".sqlite":
        paths = [named]
    elif named.match("agents/*/sessions/sessions.json"):
        paths = [folder.parent / "agent" / "openclaw-agent.sqlite"]
    else:
        stem = "openclaw-agent" if named.name == "sessions.json" else named.stem
        paths = [folder / f"{stem}.sqlite", *sorted(folder.glob(glob.escape(f"{stem}.{agent}.") + "*sqlite"))]
    return [path for path in paths if path.exists()]
