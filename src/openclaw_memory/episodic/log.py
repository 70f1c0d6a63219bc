"""Appending to the log and reading it."""

import codecs
import os
import re
from collections.abc import Iterator
from pathlib import Path

from openclaw_memory.core.approval import approved
from openclaw_memory.errors import Problem, describe
from openclaw_memory.language import tr
from openclaw_memory.system import files
from openclaw_memory.text.markdown import one_line
from openclaw_memory.text.secrets import redact
from openclaw_memory.workspace import Workspace

from .entry import RESULTS, Entry, may_hold, parse, trigger_key

MAX_FIELD = 20_000
_SAMPLE_BYTES = 2**18
_DAY_FILE = r"[\d-]{10}\.md"  # 2027-01-06.md
_VERSION_LINE = "<!-- openclaw-memory log v1 -->"


def add(
    workspace: Workspace,
    trigger: str,
    event: str,
    decision: str = "",
    result: str = "ok",
    outcome: str = "",
    *,
    at: float | None = None,
    member: str = "",
) -> Entry:
    """Append an entry. With `at`, it goes under that moment and repeating the call adds nothing.

    A `member` in whose chat it is written is named beside the agent.
    """
    _require_valid(result, fields=[event, decision, outcome])
    event = one_line(redact(event))
    decision = one_line(redact(decision))
    outcome = one_line(redact(outcome))
    if not event:
        raise Problem(tr("The event is empty; say what happened."))
    moment = workspace.local(workspace.clock() if at is None else at)
    agent = approved(workspace).name or workspace.root.name
    author = one_line(f"{agent} ({member})" if member else agent).replace("|", "/")
    day = f"{moment:%Y-%m-%d}"
    zone = moment.tzname() or "UTC"
    entry = Entry(day, f"{moment:%H:%M}", zone, trigger_key(trigger), author, event, decision, result, outcome)
    text = entry.render(workspace.settings.language)
    path = workspace.log_dir / f"{day}.md"
    with workspace.lock("log"):
        _require_utf8(path)
        if at is None or f"{text}\n" not in (files.read_text(path) or ""):
            path.parent.mkdir(parents=True, exist_ok=True)
            files.append_text(path, f"\n{text}\n", first=f"# {day}\n{_VERSION_LINE}\n")
    return entry


def _require_valid(result: str, fields: list[str]) -> None:
    if result not in RESULTS:
        raise Problem(tr("Unknown result `{name}`; use one of {known}.", name=result[:40], known=", ".join(RESULTS)))
    if max(map(len, fields)) > MAX_FIELD:
        raise Problem(
            tr(
                "A log field holds at most {limit:,} characters; put the detail in a note and name it here.",
                limit=MAX_FIELD,
            )
        )


def receipt(entry: Entry) -> str:
    """What whoever added an entry is told."""
    return tr("Logged in memory/sessions/{date}.md at {time}.", date=entry.date, time=entry.time)


def _require_utf8(path: Path) -> None:
    """A day that an editor saved in another encoding would have two after our entry. Its start is enough to tell."""
    try:
        with path.open("rb") as file:
            codecs.getincrementaldecoder("utf-8")().decode(file.read(_SAMPLE_BYTES))
    except FileNotFoundError:
        return
    except UnicodeDecodeError:
        raise Problem(tr("{path} is not UTF-8, and an entry would damage it; save it as UTF-8.", path=path)) from None


def days(workspace: Workspace) -> list[Path]:
    """The day files, newest first."""
    names = os.listdir(workspace.log_dir) if workspace.log_dir.is_dir() else []
    return [workspace.log_dir / name for name in sorted(names, reverse=True) if re.fullmatch(_DAY_FILE, name)]


def read(
    workspace: Workspace,
    since: str | None = None,
    until: str | None = None,
    trigger: str | None = None,
    result: str | None = None,
) -> Iterator[Entry]:
    """Matching entries, newest first. Dates are ISO and inclusive."""
    key = trigger and trigger_key(trigger)
    paths = days(workspace)
    if since:
        paths = [path for path in paths if path.stem >= since]
    if until:
        paths = [path for path in paths if path.stem <= until]
    for path, text in texts(workspace, paths):
        if may_hold(text, key, result):
            for entry in reversed(parse(files.normalise(text), path.stem)):
                if key in (None, entry.trigger) and result in (None, entry.result):
                    yield entry


def texts(workspace: Workspace, paths: list[Path]) -> Iterator[tuple[Path, str]]:
    """Each day's exact text. A day that cannot be read is a fault, and hides no other."""
    broken = {fault.key for fault in workspace.state.faults()} if paths else set()
    for path in paths:
        key = f"once:log {path.name}"
        try:
            text = files.read_exact(path) or ""
        except (Problem, OSError) as error:
            workspace.state.fault(key, tr("A day of the log was skipped. {cause}", cause=describe(error)))
            continue
        if key in broken:
            workspace.state.fault(key, None)
        yield path, text
