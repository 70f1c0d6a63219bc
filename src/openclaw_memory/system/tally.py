"""Counts of how often memory helped, for `status`."""

from typing import Literal

from .state import State

Name = Literal["recalls", "passages", "findings", "known_errors", "fixes_worked", "fixes_failed", "reminders"]
_SCHEMA = "CREATE TABLE IF NOT EXISTS tally (name TEXT PRIMARY KEY, count INTEGER) WITHOUT ROWID"


def add(state: State, name: Name, count: int = 1) -> None:
    if count:
        state.schema(_SCHEMA)
        update = "ON CONFLICT (name) DO UPDATE SET count = count + excluded.count"
        state.sql(f"INSERT INTO tally VALUES (?, ?) {update}", name, count)


def of(state: State, name: Name) -> int:
    state.schema(_SCHEMA)
    return int(state.sql("SELECT total(count) FROM tally WHERE name = ?", name)[0][0])
