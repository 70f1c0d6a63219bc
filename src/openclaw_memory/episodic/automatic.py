"""The entries that code writes, so that history does not depend on the agent remembering to."""

from openclaw_memory.text.secrets import redact
from openclaw_memory.workspace import Workspace

from . import log

_SCHEMA = "CREATE TABLE IF NOT EXISTS changed_file (session TEXT, path TEXT, at REAL, PRIMARY KEY (session, path))"
_LISTED = 20


def note_changes(workspace: Workspace, session_id: str, paths: list[str]) -> None:
    workspace.state.schema(_SCHEMA)
    for path in paths:
        workspace.state.sql("INSERT OR IGNORE INTO changed_file VALUES (?, ?, ?)", session_id, path, workspace.clock())


def log_changes(workspace: Workspace, session_id: str) -> None:
    """Write one Change entry for the files that a session's last turn changed."""
    workspace.state.schema(_SCHEMA)
    rows = workspace.state.sql("SELECT path, at FROM changed_file WHERE session = ? ORDER BY rowid", session_id)
    if rows:
        more = f" and {len(rows) - _LISTED} more" if len(rows) > _LISTED else ""
        log.add(workspace, "change", f"Files changed: {', '.join(row['path'][:500] for row in rows[:_LISTED])}{more}")
        workspace.state.sql("DELETE FROM changed_file WHERE session = ?", session_id)


def log_abandoned_changes(workspace: Workspace) -> None:
    """Log the changes of turns whose end the host never reported."""
    workspace.state.schema(_SCHEMA)
    query = "SELECT session FROM changed_file GROUP BY session HAVING max(at) < ?"
    for (session_id,) in workspace.state.sql(query, workspace.clock() - 600):
        log_changes(workspace, session_id)


def log_cron(workspace: Workspace, job: str, result: str, detail: str) -> None:
    """Log how a scheduled job ended. A job that keeps ending the same way gets one entry an hour."""
    key, now, detail = f"cron logged:{job}", workspace.clock(), redact(detail)[:500]
    last = workspace.state.get(key, tuple[float, str, str])
    if last is None or last[1:] != (result, detail) or not 0 <= now - last[0] < 3600:
        log.add(workspace, "cron", f"Job `{job[:200]}` ran", result=result, outcome=detail)
        workspace.state.set(key, (now, result, detail))
