"""Showing a finding beside the command or the error that it is about. Light enough for any hook to import."""

from typing import TYPE_CHECKING

import msgspec

from openclaw_memory import audience, core
from openclaw_memory.episodic.record import commands, failures
from openclaw_memory.features import learn
from openclaw_memory.session import Session
from openclaw_memory.system import tally
from openclaw_memory.system.state import Key, State
from openclaw_memory.text import fence
from openclaw_memory.text.words import digest
from openclaw_memory.workspace import Workspace

if TYPE_CHECKING:
    from .lessons import Lesson

_SCHEMA = """
CREATE TABLE IF NOT EXISTS finding_command (
    command TEXT, finding TEXT, program TEXT, signature BLOB, works INTEGER DEFAULT 0, PRIMARY KEY (command, finding)
);
CREATE INDEX IF NOT EXISTS finding_program ON finding_command (program)
"""
_MOST_SHOWN = 2
REMINDED = Key("learn:reminded", list[str])
"""The digests of the findings that this conversation was shown."""


def index(workspace: Workspace, findings: list["Lesson"]) -> None:
    """Bring the table that the hooks read up to date."""
    state = _state(workspace)
    wanted = {}
    for finding in findings:
        for step in finding.failed:
            wanted[_command_key(step.command), digest(finding.text)] = step
    known = {(row[0], row[1]) for row in state.sql("SELECT command, finding FROM finding_command")}
    for key in known - wanted.keys():
        state.sql("DELETE FROM finding_command WHERE command = ? AND finding = ?", *key)
    for key in wanted.keys() - known:
        signature = failures.signature(wanted[key].command, wanted[key].error or "")
        values = (*key, signature.program, msgspec.json.encode(signature))
        state.sql("REPLACE INTO finding_command VALUES (?, ?, ?, ?, 0)", *values)


def before(workspace: Workspace, session: Session, tool: str, params: dict[str, object]) -> str | None:
    """Why to stop a command once: a finding is about it, and it has not worked since."""
    command = commands.command_of(tool, params)
    if not command or not _has_any(workspace):
        return None
    query = "SELECT finding FROM finding_command WHERE command = ? AND NOT works ORDER BY rowid DESC"
    rows = _state(workspace).sql(query, _command_key(command))
    return _show(workspace, session, [row[0] for row in rows], "reminder")


def after(
    workspace: Workspace, session: Session, tool: str, params: dict[str, object], result: str, failed: bool | None
) -> str | None:
    """The findings about a command or its error that the conversation has not been shown."""
    command = commands.command_of(tool, params)
    if not command or not _has_any(workspace) or failures.is_unfinished(result):
        return None
    state = _state(workspace)
    has_failed = failures.has_failed(result, failed)
    rows = state.sql("SELECT finding, works FROM finding_command WHERE command = ?", _command_key(command))
    works = not has_failed
    if any(bool(row["works"]) != works for row in rows):
        state.sql("UPDATE finding_command SET works = ? WHERE command = ?", works, _command_key(command))
    if has_failed:
        findings = _about_error(state, command, result)
    else:
        findings = [row["finding"] for row in rows if not row["works"]]
    return _show(workspace, session, findings, "finding")


def _about_error(state: State, command: str, result: str) -> list[str]:
    query = "SELECT finding, signature FROM finding_command WHERE program = ? ORDER BY rowid DESC LIMIT 100"
    rows = [row for program in commands.programs(command) for row in state.sql(query, program)]
    if not rows:
        return []
    signature = failures.signature(command, failures.error_in(result))
    findings = []
    for row in rows:
        earlier = msgspec.json.decode(row["signature"], type=failures.Signature)
        if earlier.likeness(signature):
            findings.append(row["finding"])
    return findings


def _show(workspace: Workspace, session: Session, findings: list[str], lead: str) -> str | None:
    if not findings or not audience.is_trusted(workspace, session):
        return None
    shown = REMINDED.get(workspace.state, session.id) or []
    path = learn.store.paths(workspace)["finding"]
    entries = {digest(entry.text): entry for entry in learn.lesson_files.read(path)}  # a deleted line counts at once
    new = [finding for finding in dict.fromkeys(findings) if finding in entries and finding not in shown][:_MOST_SHOWN]
    if not new:
        return None
    REMINDED.set(workspace.state, [*shown, *new], session.id)
    tally.add(workspace.state, "reminders", len(new))
    quote = fence.fenced("\n".join(entries[finding].raw for finding in new), source=f"memory/{path.name}")
    return f"{core.block.wording(workspace, lead)}\n{quote}"


def _command_key(command: str) -> str:
    return digest(" ".join(command.split()))


def _has_any(workspace: Workspace) -> bool:
    return bool(_state(workspace).sql("SELECT 1 FROM finding_command LIMIT 1"))


def _state(workspace: Workspace) -> State:
    workspace.state.schema(_SCHEMA)
    return workspace.state
