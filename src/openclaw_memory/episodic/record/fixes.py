"""What worked after each error, and telling the agent when the error comes back. No model takes part."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

import msgspec

from openclaw_memory import audience, core
from openclaw_memory.episodic import record
from openclaw_memory.hookspecs.forgetting import Holder
from openclaw_memory.language import tr
from openclaw_memory.session import Session
from openclaw_memory.system import tally
from openclaw_memory.system.state import State
from openclaw_memory.text import fence
from openclaw_memory.text.words import digest
from openclaw_memory.workspace import Workspace

from . import commands, failures
from .conversation import BASIS, WORK_KEY, may_keep
from .failures import Signature
from .work import Fix, Step, Work

if TYPE_CHECKING:
    from openclaw_memory.text.phrases import Phrase

_SCHEMA = """
CREATE TABLE IF NOT EXISTS fix (key TEXT PRIMARY KEY, program TEXT, at REAL, chat TEXT, labels TEXT, json BLOB);
CREATE INDEX IF NOT EXISTS fix_program ON fix (program, at)
"""
_PER_PROGRAM = 100
_COMMAND_CHARS = 500
_MASKED_COMMAND_CHARS = 8 * _COMMAND_CHARS
"""How much of a command is masked before it is cut."""
_ERROR_CHARS = 1200


def see(workspace: Workspace, session: Session, command: str, result: str, failed: bool | None) -> str | None:
    """Follow one command of a turn. Return a note if it failed in a way that has a fix."""
    state = workspace.state
    has_failed = failures.has_failed(result, failed)
    if command.startswith(commands.EDITED) and has_failed:
        return None
    work = state.get(WORK_KEY, Work, session.id) or Work()
    if not (has_failed or work.open):
        return None
    if failures.is_unfinished(result) or not audience.is_trusted(workspace, session):
        return None
    error = failures.error_in(result) if has_failed else None
    raw = Step(command, error, outside=BASIS.get(state, session.id) == "outside")
    step = cleaned(raw, partial(record.live.clean_reply, workspace, session))
    keeps = may_keep(workspace, session)
    note = None
    if has_failed:
        note = _fail(workspace, session, work, step)
    elif keeps:
        _succeed(workspace, session, work, step)
    if keeps:
        state.set(WORK_KEY, work, session.id)
    return note


def cleaned(step: Step, clean: Callable[[str], str]) -> Step:
    """Cut only once it is masked, so that no secret is cut in two."""
    error = step.error and clean(step.error)[:_ERROR_CHARS]
    command = clean(step.command[:_MASKED_COMMAND_CHARS])[:_COMMAND_CHARS]
    return Step(command, error, step.outside)


def _fail(workspace: Workspace, session: Session, work: Work, step: Step) -> str | None:
    followed = [failure for failure in work.open if failure.follows_advice(step.command)]
    failure = work.fail(step)
    if any(failure is other for other in followed):
        tally.add(workspace.state, "fixes_failed")
        failure.advice = None
    if failure.step is not step:  # the agent has had its note
        return None
    best = _best(workspace, session, failure.signature)
    if best is None:
        return None
    fix, at = best
    failure.advice = fix
    tally.add(workspace.state, "known_errors")
    lines = [fence.spoken(tr("failed"), fix.failed.command)]
    lines += [fence.spoken(tr("worked"), command) for command in fix.commands]
    quote = fence.fenced("\n".join(lines), source="earlier commands", date=f"{workspace.local(at):%Y-%m-%d}")
    return f"{core.block.wording(workspace, 'known-error')}\n{quote}"


def _succeed(workspace: Workspace, session: Session, work: Work, step: Step) -> None:
    for failure in work.open:
        if failure.follows_advice(step.command):
            tally.add(workspace.state, "fixes_worked")
            failure.advice = None
    for fix in work.succeed(step):
        keep(workspace, session, fix, workspace.clock())


def keep(workspace: Workspace, session: Session, fix: Fix, at: float) -> None:
    """Store a fix, unless the same error has a later one."""
    state = _state(workspace)
    signature = fix.signature
    labels = "\n".join(audience.labels(session))
    key = digest(repr((signature.program, sorted(signature.words), sorted(signature.names), labels)))
    if not signature.words or state.sql("SELECT 1 FROM fix WHERE key = ? AND at > ?", key, at):
        return
    values = (key, signature.program, at, session.id, labels, msgspec.json.encode(fix))
    state.sql("REPLACE INTO fix VALUES (?, ?, ?, ?, ?, ?)", *values)
    oldest = "SELECT key FROM fix WHERE program = ? ORDER BY at DESC LIMIT -1 OFFSET ?"
    state.sql(f"DELETE FROM fix WHERE key IN ({oldest})", signature.program, _PER_PROGRAM)


def _best(workspace: Workspace, session: Session, signature: Signature) -> tuple[Fix, float] | None:
    """The fix for the most similar error that this session may hear of, and its time. Of equals, the latest."""
    hears = set(audience.rights(workspace, session).hears)
    marks = ", ".join("?" * len(signature.programs))
    query = f"SELECT at, labels, json FROM fix WHERE program IN ({marks}) ORDER BY at DESC"
    best = None
    best_likeness = 0.0
    for row in _state(workspace).sql(query, *signature.programs):
        if not hears.isdisjoint(row["labels"].split("\n")):
            fix = msgspec.json.decode(row["json"], type=Fix)
            likeness = fix.signature.likeness(signature)
            if likeness > best_likeness:
                best = (fix, row["at"])
                best_likeness = likeness
    return best


def drop_since(workspace: Workspace, session: Session, moment: float) -> None:
    _state(workspace).sql("DELETE FROM fix WHERE chat = ? AND at >= ?", session.id, moment - 1)
    workspace.state.set(WORK_KEY, None, session.id)


def drop_before(workspace: Workspace, moment: float) -> None:
    _state(workspace).sql("DELETE FROM fix WHERE at < ?", moment)


def holders(workspace: Workspace, phrase: "Phrase") -> list[Holder]:
    state = _state(workspace)
    places = []
    for row in state.sql("SELECT key, json FROM fix"):
        fix = msgspec.json.decode(row["json"], type=Fix)
        if phrase.is_in("\n".join([fix.failed.command, fix.failed.error or "", *fix.commands])):
            erase = partial(state.sql, "DELETE FROM fix WHERE key = ?", row["key"])
            places.append(Holder(tr("the fix for an error"), "; ".join(fix.commands), erase))
    for scope, data in state.sql("SELECT scope, CAST(json AS TEXT) FROM value WHERE key = ?", WORK_KEY):
        if phrase.is_in(data.replace("\\n", " ")):
            place = tr("the latest commands of {session}", session=scope)
            places.append(Holder(place, erase=partial(state.set, WORK_KEY, None, scope)))
    return places


def _state(workspace: Workspace) -> State:
    workspace.state.schema(_SCHEMA)
    return workspace.state
