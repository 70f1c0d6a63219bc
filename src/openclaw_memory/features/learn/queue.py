"""Which conversations are due, and how far each has got."""

from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import msgspec

from openclaw_memory import hookspecs
from openclaw_memory.episodic.record import reading
from openclaw_memory.errors import Problem, describe
from openclaw_memory.hookspecs.learning import Conversation
from openclaw_memory.language import tr
from openclaw_memory.session import Session
from openclaw_memory.workspace import Workspace

from . import settings
from .store import database, queued

DAY = 86400
TRIES = 4
"""Failures in a row before a conversation is set aside. It then gets one try a day, for a week."""
_DAILY_TRIES = 7
_WATCHED_SECONDS = 30 * DAY
"""How long a transcript that was named to us is watched for new turns."""


class Progress(msgspec.Struct, omit_defaults=True):
    key: str
    session: Session | None = None
    path: str = ""
    """Set for a transcript that was named to us, and not listed by a host."""
    state: str = "queued"
    """queued; short (read, but too short to learn from so far); done; or aside (it failed `TRIES` times)."""
    updated: float = 0
    """The conversation's time of last activity when it was last read to its end."""
    tried: float = 0
    failures: int = 0
    error: str = ""

    @property
    def name(self) -> str:
        return self.path or (self.session.id if self.session else self.key)


class Due(NamedTuple):
    progress: Progress
    conversation: Conversation


def known(workspace: Workspace) -> dict[str, Progress]:
    rows = database(workspace).sql("SELECT * FROM learn_conversation")
    return {row["key"]: msgspec.json.decode(row["json"], type=Progress) for row in rows}


def save(workspace: Workspace, progress: Progress) -> None:
    database(workspace).sql(
        "REPLACE INTO learn_conversation VALUES (?, ?)", progress.key, msgspec.json.encode(progress)
    )


def fail(workspace: Workspace, progress: Progress, error: str) -> None:
    progress.failures += 1
    progress.error = error
    progress.tried = workspace.clock()
    progress.state = "aside" if progress.failures >= TRIES else "queued"
    save(workspace, progress)


def horizon(workspace: Workspace, asked_days: int | None = None) -> float:
    """Nothing said before this is learned. Asking for a backlog moves it for good, so that `tick` carries on."""
    started = workspace.state.get("learn:started", float)
    if started is None:
        started = workspace.clock()
        workspace.state.set("learn:started", started)
    if asked_days is not None:
        workspace.state.set("learn:asked since", workspace.clock() - asked_days * DAY)
    usual = min(started, workspace.clock()) - settings.of(workspace).backlog_days * DAY
    return min(usual, workspace.state.get("learn:asked since", float) or usual)


def open_file(workspace: Workspace, path: Path, session: Session | None) -> Conversation:
    if not path.is_file():
        raise Problem(tr("There is no transcript at {path}; check the path.", path=path))
    readings: list[Conversation] = workspace.hooks.strict(
        hookspecs.learning.transcript, workspace, path=path, session=session
    )
    if not readings:
        raise Problem(
            tr("{path} is in no known transcript format; give an OpenClaw, Grok or Claude Code JSONL file.", path=path)
        )
    return readings[0]


def due(workspace: Workspace, since: float, idle: float, *, again: Collection[str], errors: list[str]) -> list[Due]:
    """What was queued or has been idle for long enough, newest first. `again` adds those in these states."""
    now = workspace.clock()
    listed = _listed(workspace, since)
    errors += [fault.message for fault in workspace.state.faults() if fault.key == "hook:conversations"]
    records = _take_queue(workspace, listed)
    for key, unseen in listed.items():
        records.setdefault(key, Progress(key, unseen.session, state="done"))
    work = []
    for progress in records.values():
        is_asked_for = progress.state in again
        if _is_resting(progress, now) and not is_asked_for:
            continue
        try:
            conversation = _reopened(workspace, progress, is_asked_for) if progress.path else listed.get(progress.key)
        except (Problem, OSError) as error:
            fail(workspace, progress, describe(error))
            errors.append(describe(error))
            continue
        if conversation is None:
            continue
        is_pending = is_asked_for or progress.state in ("queued", "aside")
        has_changed = conversation.updated != progress.updated
        if is_pending or (has_changed and _is_idle(conversation, now, idle)):
            work.append(Due(progress, conversation))
    return sorted(work, key=lambda item: (item.progress.failures, -item.conversation.updated))


def _is_resting(progress: Progress, now: float) -> bool:
    """Whether it was set aside, and has had today's try or its last one."""
    is_given_up = progress.failures >= TRIES + _DAILY_TRIES
    return progress.state == "aside" and (is_given_up or now - progress.tried < DAY)


def _listed(workspace: Workspace, since: float) -> dict[str, Conversation]:
    """The conversations with people that the hosts or the record know, by `Progress.key`."""
    in_hosts = workspace.hooks.collect(hookspecs.learning.conversations, workspace, since=since)
    recorded = reading.listed(workspace, since, besides=(conversation.id for conversation in in_hosts))
    listed = {}
    for conversation in [*in_hosts, *recorded]:
        if conversation.session.is_chat:
            listed[f"{conversation.id} {conversation.session.id}"] = conversation
    return listed


def _is_idle(conversation: Conversation, now: float, idle: float) -> bool:
    is_misdated = conversation.updated > now + DAY  # it would never look idle
    return not idle or is_misdated or _people_silent_since(conversation, now - idle)


def _people_silent_since(conversation: Conversation, since: float) -> bool:
    """Heartbeats alone must not keep a conversation from being idle."""
    if conversation.updated <= since:
        return True
    last_spoken = conversation.updated
    in_heartbeat = False
    with suppress(Problem, OSError):  # reading it in earnest reports that
        for turn in conversation.turns():
            if turn.role in ("automatic", "user"):
                in_heartbeat = turn.role == "automatic"
            if not in_heartbeat:
                last_spoken = turn.at or conversation.updated
    return in_heartbeat and last_spoken <= since


def _take_queue(workspace: Workspace, listed: dict[str, Conversation]) -> dict[str, Progress]:
    """Mark the conversations that hooks have seen end as queued, and return the progress of all."""
    state = database(workspace)
    records = known(workspace)
    for row in queued(workspace):
        session = msgspec.json.decode(row["json"], type=Session)
        wanted = [
            Progress(key, conversation.session)
            for key, conversation in listed.items()
            if conversation.session.id == session.id
        ]
        if row["path"]:  # the named file stands for what a host lists, but not for what only the hooks know
            wanted = [new for new in wanted if isinstance(listed[new.key], reading.Recorded)]
            wanted.append(Progress(row["path"], session, row["path"]))
        with state.transaction():
            for new in wanted:
                progress = records.setdefault(new.key, new)
                progress.session = new.session
                if progress.state != "aside":
                    progress.state = "queued"
                save(workspace, progress)
        taken = (session.id, row["path"], row["at"])
        workspace.state.sql("DELETE FROM learn_queue WHERE (session, path, at) = (?, ?, ?)", *taken)
    return records


def _reopened(workspace: Workspace, progress: Progress, again: bool) -> Conversation | None:
    """A named transcript that is pending, or that has grown since it was read."""
    path = Path(progress.path)
    if progress.state in ("done", "short"):
        recent = workspace.clock() - progress.tried < _WATCHED_SECONDS
        if not (recent and path.exists() and (again or path.stat().st_mtime != progress.updated)):
            return None
    return open_file(workspace, path, progress.session)
