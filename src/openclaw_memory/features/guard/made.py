"""The files that the agent made for members. One is theirs until anyone else changes it, and never another chat's."""

import os
import stat
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from openclaw_memory.hookspecs.forgetting import Holder
from openclaw_memory.language import tr
from openclaw_memory.system import changes
from openclaw_memory.system.state import State
from openclaw_memory.workspace import Workspace

from .shell.effects import Touch, is_vague

if TYPE_CHECKING:
    from openclaw_memory.text.phrases import Phrase

_SCHEMA = "CREATE TABLE IF NOT EXISTS member_file (path TEXT PRIMARY KEY, member TEXT, stamp TEXT, writing INTEGER)"


class Made(NamedTuple):
    own: set[str]
    others: set[str]


def files_of(workspace: Workspace, names: tuple[str, ...]) -> Made:
    """As the member with these identities sees them. For a stranger, all are other people's."""
    made = Made(set(), set())
    for path, member, stamp in _state(workspace).sql("SELECT path, member, stamp FROM member_file"):
        if member not in names:
            if os.path.exists(path):
                made.others.add(path)
        elif stamp == str(changes.stamp_of(path)):
            made.own.add(path)
    return made


def changed_by(touches: list[Touch]) -> set[str]:
    """The files that a call changes and names in full."""
    named = (touch for touch in touches if not (touch.select or is_vague(touch.path)))
    return {os.path.realpath(touch.path) for touch in named if touch.op in ("write", "append", "edit", "mode")}


def begin(workspace: Workspace, member: str, changed: set[str], own: set[str]) -> None:
    """Before a call: of the files that it changes, only those that are new or the member's will be theirs."""
    state = _state(workspace)
    for path in changed:
        if path in own:
            state.sql("REPLACE INTO member_file VALUES (?, ?, ?, 1)", path, member, str(changes.stamp_of(path)))
        else:
            state.sql("UPDATE member_file SET writing = 0 WHERE path = ? AND member = ?", path, member)


def finish(workspace: Workspace, member: str, changed: set[str]) -> None:
    """After it: note the version that it left."""
    query = "UPDATE member_file SET stamp = coalesce(?, stamp), writing = 0 WHERE path = ? AND member = ? AND writing"
    for path in changed:
        info = changes.stat(path)
        stamp = None
        if info and stat.S_ISREG(info.st_mode) and info.st_nlink == 1:  # not a second name of an older file
            stamp = str(changes.stamp(info))
        _state(workspace).sql(query, stamp, path, member)


def prune(workspace: Workspace) -> None:
    state = _state(workspace)
    for (path,) in state.sql("SELECT path FROM member_file WHERE NOT writing"):
        if not os.path.exists(path):
            state.sql("DELETE FROM member_file WHERE path = ? AND NOT writing", path)


def holders(workspace: Workspace, phrase: "Phrase") -> list[Holder]:
    state = _state(workspace)
    holding = []
    for (path,) in state.sql("SELECT path FROM member_file"):
        if phrase.is_in(path.removeprefix(f"{workspace.root}/")):
            erase = partial(state.sql, "DELETE FROM member_file WHERE path = ?", path)
            holding.append(Holder(tr("the name of a member's file"), path, erase))
    return holding


def _state(workspace: Workspace) -> State:
    workspace.state.schema(_SCHEMA)
    return workspace.state
