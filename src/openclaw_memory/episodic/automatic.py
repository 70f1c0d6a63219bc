"""The entries that code writes, so that history does not depend on the agent remembering to."""

from typing import NamedTuple

from openclaw_memory.language import tr
from openclaw_memory.text.secrets import redact
from openclaw_memory.workspace import Workspace

from . import log

_SCHEMA = "CREATE TABLE IF NOT EXISTS changed_file (session TEXT, path TEXT, at REAL, PRIMARY KEY (session, path))"
_LISTED = 20
_LONGEST_TEXT = 500
_LONGEST_JOB_NAME = 200
_ABANDONED_SECONDS = 600
_HOUR = 3600


class _CronEntry(NamedTuple):
    at: float
    result: str
    detail: str


def note_changes(workspace: Workspace, session_id: str, paths: list[str]) -> None:
    workspace.state.schema(_SCHEMA)
    for path in paths:
        workspace.state.sql("INSERT OR IGNORE INTO changed_file VALUES (?, ?, ?)", session_id, path, workspace.clock())


def log_changes(workspace: Workspace, session_id: str) -> None:
    """Write one Change entry for the files that a session's last turn changed."""
    workspace.state.schema(_SCHEMA)
    rows = workspace.state.sql("SELECT path, at FROM changed_file WHERE session = ? ORDER BY rowid", session_id)
    if not rows:
        return
    paths = ", ".join(row["path"][:_LONGEST_TEXT] for row in rows[:_LISTED])
    if len(rows) > _LISTED:
        event = tr("Files changed: {paths} and {count} more", paths=paths, count=len(rows) - _LISTED)
    else:
        event = tr("Files changed: {paths}", paths=paths)
    log.add(workspace, "change", event)
    workspace.state.sql("DELETE FROM changed_file WHERE session = ?", session_id)


def log_abandoned_changes(workspace: Workspace) -> None:
    """Log the changes of turns whose end the host never reported."""
    workspace.state.schema(_SCHEMA)
    query = "SELECT session FROM changed_file GROUP BY session HAVING max(at) < ?"
    for (session_id,) in workspace.state.sql(query, workspace.clock() - _ABANDONED_SECONDS):
        log_changes(workspace, session_id)


def log_cron(workspace: Workspace, job: str, result: str, detail: str) -> None:
    """Log how a scheduled job ended. A job that keeps ending the same way gets one entry an hour."""
    key = f"cron logged:{job}"
    now = workspace.clock()
    detail = redact(detail)[:_LONGEST_TEXT]
    last = workspace.state.get(key, _CronEntry)
    if last and last.result == result and last.detail == detail and 0 <= now - last.at < _HOUR:
        return
    log.add(workspace, "cron", tr("Job `{job}` ran", job=job[:_LONGEST_JOB_NAME]), result=result, outcome=detail)
    workspace.state.set(key, _CronEntry(now, result, detail))
