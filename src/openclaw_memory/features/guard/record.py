"""What the guard stopped: a row for each block, and one log entry for each incident."""

from functools import partial
from typing import TYPE_CHECKING, Any, Literal

from msgspec import Struct

from openclaw_memory import episodic
from openclaw_memory.hookspecs.forgetting import Holder
from openclaw_memory.hookspecs.health import Panel, Table
from openclaw_memory.language import tr, tr_count, tr_later
from openclaw_memory.session import Session
from openclaw_memory.system.shared_state import last_seen
from openclaw_memory.workspace import Workspace

from .settings import settings_of

if TYPE_CHECKING:
    from openclaw_memory.text.phrases import Phrase

SIGNATURE = r"(?:Memory guard|Защита памяти):"
"""How a reason starts, in any language. What follows on that line is our own text: no claim, and no source."""
REPLY = "reply"
"""Stored in place of a tool's name."""
UNNAMED_FILE = tr_later("a file that the command does not name")
"""Stored in English as a subject."""
_SCHEMA = """
CREATE TABLE IF NOT EXISTS guard_block (
    at REAL, session TEXT, tool TEXT, kind TEXT, subject TEXT, reason TEXT, stopped INTEGER, logged INTEGER);
CREATE INDEX IF NOT EXISTS guard_block_logged ON guard_block (at) WHERE logged
"""
_KEPT = 10_000
_ENTRIES_AN_HOUR = 10
_MAX_EVENT_CHARS = 1000
_IN_STATUS = 5
_IN_THE_REPORT = 50
_HOUR = 3600
_DAY = 24 * _HOUR
_KINDS = {
    "address": tr_later("address"),
    "file": tr_later("file"),
    "command": tr_later("command"),
    "private": tr_later("private memory"),
    "rule": tr_later("house rule"),
    "reminder": tr_later("reminder"),
}


class Objection(Struct, frozen=True):
    kind: Literal["address", "file", "command", "private", "rule", "reminder"]
    subject: str
    """What makes a retry the same incident."""
    reason: str
    event: str = ""
    """The log's account of an incident; empty for what is routine."""


def save(workspace: Workspace, session: Session, tool: str, objection: Objection, stopped: bool) -> None:
    now = workspace.clock()
    workspace.state.schema(_SCHEMA)
    logs = _is_worth_logging(workspace, objection, now)
    values = (now, session.id, tool, objection.kind, objection.subject, objection.reason, stopped, logs)
    workspace.state.sql("INSERT INTO guard_block VALUES (?, ?, ?, ?, ?, ?, ?, ?)", *values)
    if not logs:
        return
    event = objection.event[:_MAX_EVENT_CHARS]
    if stopped:
        episodic.log.add(workspace, "incident", event, tr("The guard stopped it."), "ok")
    else:
        episodic.log.add(workspace, "incident", event, tr("The guard only warned."), "partial")


def _is_worth_logging(workspace: Workspace, objection: Objection, now: float) -> bool:
    """An incident is logged once a day, and an agent in a loop does not flood the log."""
    logged = workspace.state.sql("SELECT at, subject FROM guard_block WHERE logged AND at > ?", now - _DAY)
    this_hour = [at for at, _ in logged if at > now - _HOUR]
    is_new = all(subject != objection.subject for _, subject in logged)
    return bool(objection.event) and is_new and len(this_hour) < _ENTRIES_AN_HOUR


def prune(workspace: Workspace) -> None:
    workspace.state.schema(_SCHEMA)
    workspace.state.sql("DELETE FROM guard_block WHERE rowid <= (SELECT max(rowid) FROM guard_block) - ?", _KEPT)


def recent(workspace: Workspace, limit: int) -> list[dict[str, Any]]:
    workspace.state.schema(_SCHEMA)
    query = "SELECT at, session, tool, kind, subject, reason, stopped FROM guard_block ORDER BY rowid DESC LIMIT ?"
    return [
        {**row, "at": f"{workspace.local(row['at']):%Y-%m-%d %H:%M}", "stopped": bool(row["stopped"])}
        for row in workspace.state.sql(query, limit)
    ]


def line(block: dict[str, Any]) -> str:
    """One of `recent`, for a person."""
    if block["stopped"]:
        return tr("{at}  blocked  {tool}: {reason}", at=block["at"], tool=_tool(block), reason=block["reason"])
    return tr("{at}  warned  {tool}: {reason}", at=block["at"], tool=_tool(block), reason=block["reason"])


def panel(workspace: Workspace, detail: bool) -> Panel:
    latest = recent(workspace, _IN_THE_REPORT if detail else _IN_STATUS)
    mode = settings_of(workspace).mode
    total, stopped = workspace.state.sql("SELECT count(*), coalesce(sum(stopped), 0) FROM guard_block")[0]
    warned = total - stopped
    seen = last_seen("pre_tool").get(workspace.state) is not None

    summary = [tr("{count} blocked", count=stopped) if seen or total else tr("not seen firing yet")]
    if mode == "warn":
        summary.append(tr_count("only warns ({count} warning)", "only warns ({count} warnings)", warned))
    if latest:
        last = latest[0]
        summary.append(tr("last: {subject} ({kind}, {at})", subject=_subject(last), kind=_kind(last), at=last["at"]))

    tables = []
    if detail and latest:
        rows = [[block["at"], _tool(block), _kind(block), block["reason"]] for block in latest]
        tables.append(
            Table(tr("Blocked calls"), [tr("When"), tr("Tool"), tr("Kind"), tr("Reason")], rows, topic="wrong")
        )
    data = {"mode": mode, "seen": seen, "blocks": stopped, "warnings": warned, "recent": latest[:_IN_STATUS]}
    return Panel("guard", "; ".join(summary), data, tables)


def _tool(block: dict[str, Any]) -> str:
    return tr("reply") if block["tool"] == REPLY else str(block["tool"])


def _subject(block: dict[str, Any]) -> str:
    return tr(UNNAMED_FILE) if block["subject"] == UNNAMED_FILE else str(block["subject"])


def _kind(block: dict[str, Any]) -> str:
    return tr(_KINDS[block["kind"]])


def holders(workspace: Workspace, phrase: "Phrase") -> list[Holder]:
    workspace.state.schema(_SCHEMA)
    delete = partial(workspace.state.sql, "DELETE FROM guard_block WHERE rowid = ?")
    return [
        Holder(tr("a block by the guard"), reason, partial(delete, row))
        for row, subject, reason in workspace.state.sql("SELECT rowid, subject, reason FROM guard_block")
        if phrase.is_in(f"{subject} {reason}")
    ]
