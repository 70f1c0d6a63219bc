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
from openclaw_memory.language import tr, tr_count
from openclaw_memory.system import files, resources
from openclaw_memory.system.blocks import CORE_BLOCK, LESSONS_BLOCK
from openclaw_memory.system.state import Key
from openclaw_memory.text.secrets import find_secrets
from openclaw_memory.workspace import Workspace

from .file_checks import FILES

_LINES_SHOWN = 20
_MOST_IN_A_FILE = 200


class _Sweep(Struct):
    rules: str = ""
    """The stamp of the code that judged: a newer release may know other kinds of secret."""
    clean: set[str] = set()
    """The keys of the files' versions that hold no secret."""
    held: dict[str, list[int]] = {}
    """The others, with their lines. Old notes may keep their secrets for years."""


_SWEEP = Key("health:clean files", _Sweep)


class Leak(Struct, frozen=True):
    file: str
    """Relative to the workspace."""
    lines: list[int]
    delivered: bool
    """It is in CORE.md, or in text that we put before the model."""

    def __str__(self) -> str:
        return tr("{file}, line {lines}", file=self.file, lines=", ".join(map(str, self.lines[:_LINES_SHOWN])))


def check_secrets(workspace: Workspace) -> Iterator[Finding]:
    all_leaks, file_count = leaks(workspace)
    if not all_leaks:
        yield Finding("secrets", "ok", none_found(file_count))
    in_notes = []
    for leak in all_leaks:
        if leak.delivered:
            fix = tr("Take it out, say where it is kept instead, and change the secret.")
            yield Finding(f"secret:{leak.file}", "fail", tr("{place}, holds a secret.", place=leak), fix)
        else:
            in_notes.append(leak)
    if not in_notes:
        return
    if len(in_notes) == 1:
        message = tr("{place}, holds a secret. Search and recall mask them.", place=in_notes[0])
    else:
        message = tr("{count} notes hold secrets. Search and recall mask them.", count=len(in_notes))
    yield Finding("secrets", "warn", message, tr("Run `openclaw-memory secrets` for the list."))


def none_found(file_count: int) -> str:
    return tr_count("No secret in {count} memory file.", "No secret in {count} memory files.", file_count)


def leaks(workspace: Workspace) -> tuple[list[Leak], int]:
    """Where secrets stand, and how many files were looked at."""
    lines_by_path, file_count = _sweep(workspace)
    all_leaks = []
    for path, lines in sorted(lines_by_path.items()):
        shown = path.removeprefix(f"{workspace.root}{os.sep}")
        delivered = _delivered(workspace, Path(path), lines)
        if delivered:
            all_leaks.append(Leak(shown, delivered, delivered=True))
        if others := [line for line in lines if line not in delivered]:
            all_leaks.append(Leak(shown, others, delivered=False))
    return all_leaks, file_count


def _delivered(workspace: Workspace, path: Path, lines: list[int]) -> list[int]:
    """Those of a file's lines that we deliver: all of CORE.md and LEARNED.md, and our blocks in the person's files."""
    if path in (workspace.core_file, workspace.learned_file):
        return lines
    block = {workspace.agents_file: CORE_BLOCK, workspace.memory_file: LESSONS_BLOCK}.get(path)
    if block is None:
        return []
    with suppress(Problem, OSError):  # broken markers have a check of their own
        text = files.read_text(path) or ""
        if span := block.span(text, path):
            lines_before, last_line = (text.count("\n", 0, offset) for offset in span)
            return [line for line in lines if lines_before < line <= last_line]
    return []


def _sweep(workspace: Workspace) -> tuple[dict[str, list[int]], int]:
    """The lines that hold a secret, by file, and how many files there are."""
    scan = workspace.service(Scanner).scan(_plan(workspace))
    rules = resources.stamp("text/secrets", "text/secrets/__init__.py")
    last = None
    with suppress(StateUnavailable):
        last = _SWEEP.get(workspace.state)
    if last is None or last.rules != rules:
        last = _Sweep(rules)
    new, gone = scan.since(last.clean | last.held.keys())
    just_read = {key: _secret_lines(Path(scan.files[key].path)) for key in sorted(new)}
    clean = (last.clean - gone) | {key for key, lines in just_read.items() if not lines}
    held = {key: lines for key, lines in (last.held | just_read).items() if lines and key not in gone}
    if new or gone:
        with suppress(StateUnavailable):
            _SWEEP.set(workspace.state, _Sweep(rules, clean, held))
    lines_by_path = {scan.files[key].path: lines for key, lines in held.items()}
    # A listing leaves out the CORE.md that people edit.
    if lines := _secret_lines(workspace.core_file):
        lines_by_path[str(workspace.core_file)] = lines
    return lines_by_path, len(scan.files) + 1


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
    return sorted({text.count("\n", 0, start) + 1 for start, _ in find_secrets(text)[:_MOST_IN_A_FILE]})
