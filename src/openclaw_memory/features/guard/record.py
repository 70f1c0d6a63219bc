"""What the guard stopped: a row for each block, and one log entry for each incident."""

from functools import partial
from typing import TYPE_CHECKING, Literal

from msgspec import Struct

from openclaw_memory import episodic
from openclaw_memory.hookspecs.forgetting import Holder
from openclaw_memory.hookspecs.health import Panel, Table
from openclaw_memory.session import Session
from openclaw_memory.system.shared_state import last_seen
from openclaw_memory.workspace import Workspace

from .settings import settings_of

if TYPE_CHECKING:
    from openclaw_memory.text.phrases import Phrase

SIGNATURE = "Memory guard:"
_SCHEMA = """
CREATE TABLE IF NOT EXISTS guard_block (
    at REAL, session TEXT, tool TEXT, kind TEXT, subject TEXT, reason TEXT, stopped INTEGER, logged INTEGER);
CREATE INDEX IF NOT EXISTS guard_block_logged ON guard_block (at) WHERE logged
"""
_KEPT = 10_000
_ENTRIES_AN_HOUR = 10


class Objection(Struct, frozen=True):
    kind: Literal["address", "file", "command", "private", "rule", "reminder"]
    subject: str
    """What makes a retry the same incident."""
    reason: str
    event: str = ""
    """The log's account of an incident; empty for what is routine."""


def save(workspace: Workspace, session: Session, tool: str, objection: Objection, stopped: bool) -> None:
    state, now = workspace.state, workspace.clock()
    state.schema(_SCHEMA)
    earlier = state.sql("SELECT at, subject FROM guard_block WHERE logged AND at > ?", now - 86400)
    crowded = sum(at > now - 3600 for at, _ in earlier) >= _ENTRIES_AN_HOUR
    logs = bool(objection.event) and not crowded and all(subject != objection.subject for _, subject in earlier)
    values = (now, session.id, tool, objection.kind, objection.subject, objection.reason, stopped, logs)
    state.sql("INSERT INTO guard_block VALUES (?, ?, ?, ?, ?, ?, ?, ?)", *values)
    if logs:
        decision = "The guard stopped it." if stopped else "The guard only warned."
        episodic.log.add(workspace, "incident", objection.event[:1000], decision, "ok" if stopped else "partial")


def prune(workspace: Workspace) -> None:
    workspace.state.schema(_SCHEMA)
    workspace.state.sql("DELETE FROM guard_block WHERE rowid <= (SELECT max(rowid) FROM guard_block) - ?", _KEPT)


def recent(workspace: Workspace, limit: int) -> list[dict[str, object]]:
    workspace.state.schema(_SCHEMA)
    query = "SELECT at, session, tool, kind, subject, reason, stopped FROM guard_block ORDER BY rowid DESC LIMIT ?"
    return [
        {**row, "at": f"{workspace.local(row['at']):%Y-%m-%d %H:%M}", "stopped": bool(row["stopped"])}
        for row in workspace.state.sql(query, limit)
    ]


def panel(workspace: Workspace, detail: bool) -> Panel:
    last, mode = recent(workspace, 50 if detail else 5), settings_of(workspace).mode
    total, stopped = workspace.state.sql("SELECT count(*), coalesce(sum(stopped), 0) FROM guard_block")[0]
    seen = last_seen("pre_tool").get(workspace.state) is not None
    parts = [f"{stopped} blocked" if seen or total else "not seen firing yet"]
    parts += [f"only warns ({total - stopped} warnings)"] * (mode == "warn")
    parts += [f"last: {each['subject']} ({each['kind']}, {each['at']})" for each in last[:1]]
    data = {"mode": mode, "seen": seen, "blocks": stopped, "warnings": total - stopped, "recent": last[:5]}
    rows = [[str(each[key]) for key in ("at", "tool", "kind", "reason")] for each in last]
    tables = [Table("Blocked calls", ["When", "Tool", "Kind", "Reason"], rows)] if detail and rows else []
    return Panel("guard", "; ".join(parts), data, tables)


def holders(workspace: Workspace, phrase: "Phrase") -> list[Holder]:
    workspace.state.schema(_SCHEMA)
    delete = partial(workspace.state.sql, "DELETE FROM guard_block WHERE rowid = ?")
    return [
        Holder("a block by the guard", reason, partial(delete, row))
        for row, subject, reason in workspace.state.sql("SELECT rowid, subject, reason FROM guard_block")
        if phrase.is_in(f"{subject} {reason}")
    ]
