"""Where learning keeps things: its files, its tables and its queue. Light enough for any hook to import."""

import os
from pathlib import Path
from typing import Any

import msgspec

from openclaw_memory.hookspecs.learning import DISTILLING
from openclaw_memory.session import Session
from openclaw_memory.system import files
from openclaw_memory.system.database import Database
from openclaw_memory.workspace import Workspace

_QUEUE = """
CREATE TABLE IF NOT EXISTS learn_queue (session TEXT, path TEXT, json BLOB, at REAL, PRIMARY KEY (session, path))
"""
_SCHEMA = """
CREATE TABLE IF NOT EXISTS learn_conversation (key TEXT PRIMARY KEY, json BLOB);
CREATE TABLE IF NOT EXISTS learn_read (conversation TEXT, turn TEXT, PRIMARY KEY (conversation, turn)) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS learn_lesson (id TEXT PRIMARY KEY, json BLOB);
CREATE TABLE IF NOT EXISTS learn_undo (step INTEGER, id TEXT, json BLOB);
CREATE TABLE IF NOT EXISTS learn_rejected (at REAL, conversation TEXT, text TEXT, reason TEXT);
CREATE TABLE IF NOT EXISTS learn_entry (key TEXT PRIMARY KEY, at REAL, trigger TEXT, event TEXT);
CREATE TABLE IF NOT EXISTS learn_unchecked (json BLOB, since REAL, tries INTEGER, tried REAL);
CREATE TABLE IF NOT EXISTS learn_usage (day TEXT PRIMARY KEY, calls INTEGER, tokens INTEGER)
"""


def paths(workspace: Workspace) -> dict[str, Path]:
    """The file for each state of a lesson. They are written in this order, so a lesson that moves is always in one."""
    root = workspace.root
    return {
        "archived": files.inside(root, "memory", "lessons-archive.md"),
        "shared": files.inside(root, "memory", "shared-instructions.md"),
        "active": workspace.learned_file,
        "finding": files.inside(root, "memory", "findings.md"),
    }


def overflow(workspace: Workspace) -> Path:
    """A copy of the standing text that is over the budget, from which recall takes it."""
    return workspace.state_dir / "lessons-overflow.md"


def database(workspace: Workspace) -> Database:
    workspace.database.schema(_SCHEMA)
    return workspace.database


def queued(workspace: Workspace) -> list[Any]:
    """The rows that `enqueue` wrote and the distiller has not taken."""
    workspace.state.schema(_QUEUE)
    return workspace.state.sql("SELECT * FROM learn_queue")


def enqueue(workspace: Workspace, session: Session, transcript: str | None) -> None:
    """Note that a conversation has ended, for the distiller's next run."""
    if not session.is_chat or session.incognito or os.environ.get(DISTILLING):
        return
    path = ""
    if transcript:
        path = os.path.abspath(os.path.expanduser(transcript))
        if not os.path.exists(path):
            path = str(workspace.path(transcript))
    values = (session.id, path, msgspec.json.encode(session), workspace.clock())
    workspace.state.schema(_QUEUE)
    workspace.state.sql("REPLACE INTO learn_queue VALUES (?, ?, ?, ?)", *values)
