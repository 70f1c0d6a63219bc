"""The check that no secret sits in a memory file. Years of memory are thousands of files, so little is redone."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from openclaw_memory.core import sources
from openclaw_memory.core.scans import Plan, Scanner
from openclaw_memory.errors import Problem, StateUnavailable
from openclaw_memory.hookspecs.health import Finding
from openclaw_memory.system import files, resources
from openclaw_memory.system.state import Key
from openclaw_memory.text.secrets import find_secrets
from openclaw_memory.workspace import Workspace

from .local import FILES


class _Sweep(Struct):
    rules: str = ""
    """The stamp of the code that judged: a newer release may know other kinds of secret."""
    clean: set[str] = set()
    """The keys of the files' versions that hold no secret."""


_SWEEP = Key("health:clean files", _Sweep)


def check_secrets(workspace: Workspace) -> Iterator[Finding]:
    leaks, count = _sweep(workspace)
    for path, lines in leaks.items():
        shown = path.removeprefix(f"{workspace.root}{os.sep}")
        how = "Run `openclaw-memory log redact`" if Path(path).is_relative_to(workspace.log_dir) else "Take it out"
        message = f"{shown}, line {', '.join(map(str, lines[:5]))}, holds a secret."
        fix = f"{how} and change the secret. A file that is meant to hold secrets belongs under Access in CORE.md."
        yield Finding(f"secret:{shown}", "fail", message, fix)
    if not leaks:
        yield Finding("secrets", "ok", f"No secret in {count} memory files.")


def _sweep(workspace: Workspace) -> tuple[dict[str, list[int]], int]:
    """The lines that hold a secret, by file, and how many files there are."""
    scan = workspace.service(Scanner).scan(_plan(workspace))
    rules = resources.stamp("text/secrets/__init__.py")
    last = None
    with suppress(StateUnavailable):
        last = _SWEEP.get(workspace.state)
    cursor = last.clean if last and last.rules == rules else set()
    new, gone = scan.since(cursor)
    found = {key: _secret_lines(Path(scan.files[key].path)) for key in sorted(new)}
    clean = {key for key, lines in found.items() if not lines}
    if clean or gone:
        with suppress(StateUnavailable):
            _SWEEP.set(workspace.state, _Sweep(rules, (cursor - gone) | clean))
    leaks = {scan.files[key].path: lines for key, lines in found.items() if lines}
    # A listing leaves out the CORE.md that people edit.
    if lines := _secret_lines(workspace.core_file):
        leaks[str(workspace.core_file)] = lines
    return leaks, len(scan.files) + 1


def _plan(workspace: Workspace) -> Plan:
    """The files that Access names are meant to hold secrets, and the wiki is not ours."""
    ours = [source for source in sources.declared(workspace) if source.name not in ("wiki", "core")]
    shown_to_models = {workspace.root / name for name in FILES}
    secret = [path for path in sources.secrets(workspace) if workspace.path(path) not in shown_to_models]
    return Plan(ours, secret, exclude=(workspace.wiki_dir.name,))


def _secret_lines(path: Path) -> list[int]:
    try:
        text = files.read_text(path) or ""
    except (Problem, OSError):
        return []  # an unreadable file is reported by whoever needs it
    return sorted({text.count("\n", 0, start) + 1 for start, _ in find_secrets(text)[:20]})
