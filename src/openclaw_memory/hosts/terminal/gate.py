"""Our half of `hooks/terminal/gate.sh`: what it may skip, and catching up with what it skipped or left running.

Its folder holds `keys`, and empty files whose names say the rest:
`read.SESSION.AGENT.CALL` is a read whose result we have not seen, `busy.SESSION.PID` a result that is being taken in,
and `note.SESSION` means that text waits for the next tool result.
"""

import os
import time
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from openclaw_memory import hookspecs
from openclaw_memory.system import files
from openclaw_memory.workspace import Workspace

FOLDER = "gate-v1"
BACKGROUND = "OPENCLAW_MEMORY_BACKGROUND"
"""Set when the host does not wait for this hook, and so will not read what it prints."""
_LONGEST_WAIT_SECONDS = 2
_POLL_SECONDS = 0.005
_ABANDONED_SECONDS = 86400


class _Guard(Struct):
    rules: list[object] = []
    rules_file: str = ""


class SkippedRead(Struct, frozen=True):
    agent: str
    call: str


def renew(workspace: Workspace) -> None:
    """List the files of keys, if those are all that could stop a read."""
    path = workspace.private_dir(FOLDER) / "keys"
    path.unlink(missing_ok=True)  # the script trusts only a list that is newer than the settings
    guard = workspace.section("guard", _Guard)
    if guard.rules or guard.rules_file or workspace.hooks.installed:
        return
    declared = workspace.hooks.collect(hookspecs.agent.protected, workspace)
    keys = [str(workspace.path(place.path)) for place in declared if place.rule == "secret"]
    if not any("\n" in key for key in keys):
        files.write_text(path, "".join(f"{key}\n" for key in keys))


def flag_note(workspace: Workspace, session_id: str, waits: bool) -> None:
    with suppress(OSError, ValueError):  # with no flag the note comes later, with a hook that is never skipped
        path = workspace.private_dir(FOLDER) / f"note.{session_id}"
        if waits:
            path.touch()
        else:
            path.unlink()


def wait_for_results(workspace: Workspace, session_id: str) -> None:
    """Let the earlier results of this session be taken in."""
    for path in _marks(workspace, f"busy.{session_id}."):
        with suppress(FileNotFoundError):
            while 0 <= time.time() - path.stat().st_mtime < _LONGEST_WAIT_SECONDS:
                time.sleep(_POLL_SECONDS)


def take_reads(workspace: Workspace, session_id: str) -> list[SkippedRead]:
    prefix = f"read.{session_id}."
    reads = []
    for path in _marks(workspace, prefix):
        path.unlink(missing_ok=True)
        agent, _, call = path.name.removeprefix(prefix).partition(".")
        reads.append(SkippedRead(agent, call))
    return reads


def put_back(workspace: Workspace, session_id: str, read: SkippedRead) -> None:
    (workspace.private_dir(FOLDER) / f"read.{session_id}.{read.agent}.{read.call}").touch()


def tidy(workspace: Workspace) -> None:
    """Remove what sessions that were killed left behind."""
    for path in _marks(workspace, ("busy.", "read.", "note.")):
        with suppress(FileNotFoundError):
            if time.time() - path.stat().st_mtime > _ABANDONED_SECONDS:
                path.unlink()


def _marks(workspace: Workspace, prefix: str | tuple[str, ...]) -> list[Path]:
    folder = workspace.state_dir / FOLDER
    with suppress(OSError):
        return [folder / name for name in os.listdir(folder) if name.startswith(prefix)]
    return []
