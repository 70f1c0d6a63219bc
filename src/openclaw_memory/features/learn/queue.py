"""Which conversations are due, and how far each has got."""

from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

import msgspec

from openclaw_memory import hookspecs
from openclaw_memory.episodic.record import reading
from openclaw_memory.errors import Problem, describe
from openclaw_memory.hookspecs.learning import Conversation
from openclaw_memory.session import Session
from openclaw_memory.workspace import Workspace

from . import settings
from .store import database, queued

DAY = 86400
TRIES = 4
"""Failures in a row before a conversation is set aside. It then gets one try a day, for a week."""
_WATCHED = 30 * DAY


class Progress(msgspec.Struct, omit_defaults=True):
    key: str
    session: Session | None = None
    path: str = ""
    """Set for a transcript that was named to us, and not listed by a host."""
    state: str = "queued"
    """queued, short, done or aside."""
    updated: float = 0
    """The conversation's time of last activity when it was last read to its end."""
    tried: float = 0
    failures: int = 0
    error: str = ""

    @property
    def name(self) -> str:
        return self.path or (self.session.id if self.session else self.key)


def known(workspace: Workspace) -> dict[str, Progress]:
    rows = database(workspace).sql("SELECT * FROM learn_conversation")
    return {row["key"]: msgspec.json.decode(row["json"], type=Progress) for row in rows}


def save(workspace: Workspace, progress: Progress) -> None:
    database(workspace).sql(
        "REPLACE INTO learn_conversation VALUES (?, ?)", progress.key, msgspec.json.encode(progress)
    )


def fail(workspace: Workspace, progress: Progress, error: str) -> None:
    progress.failures, progress.error, progress.tried = progress.failures + 1, error, workspace.clock()
    progress.state = "aside" if progress.failures >= TRIES else "queued"
    save(workspace, progress)


def horizon(workspace: Workspace, asked_days: int | None = None) -> float:
    """Nothing said before this is learned. Asking for a backlog moves it for good, so that `tick` carries on."""
    started = workspace.state.get("learn:started", float)
    if started is None:
        workspace.state.set("learn:started", started := workspace.clock())
    if asked_days is not None:
        workspace.state.set("learn:asked since", workspace.clock() - asked_days * DAY)
    usual = min(started, workspace.clock()) - settings.of(workspace).backlog_days * DAY
    return min(usual, workspace.state.get("learn:asked since", float) or usual)


def open_file(workspace: Workspace, path: Path, session: Session | None) -> Conversation:
    if not path.is_file():
        raise Problem(f"There is no transcript at {path}; check the path.")
    found: list[Conversation] = workspace.hooks.strict(
        hookspecs.learning.transcript, workspace, path=path, session=session
    )
    if not found:
        raise Problem(f"{path} is in no known transcript format; give an OpenClaw, Grok or Claude Code JSONL file.")
    return found[0]


def due(
    workspace: Workspace, since: float, idle: float, *, again: Collection[str], errors: list[str]
) -> list[tuple[Progress, Conversation]]:
    """What was queued or has been idle for long enough, newest first. `again` adds those in these states."""
    now, listed = workspace.clock(), {}
    in_hosts = workspace.hooks.collect(hookspecs.learning.conversations, workspace, since=since)
    for each in [*in_hosts, *reading.listed(workspace, since, besides=(each.id for each in in_hosts))]:
        if each.session.kind in ("direct", "group"):
            listed[f"{each.id} {each.session.id}"] = each
    errors += [fault.message for fault in workspace.state.faults() if fault.key == "hook:conversations"]
    records = _take_queue(workspace, listed)
    records |= {key: Progress(key, x.session, state="done") for key, x in listed.items() if key not in records}
    found = []
    for progress in records.values():
        resting = progress.failures >= TRIES + 7 or now - progress.tried < DAY
        if progress.state == "aside" and resting and progress.state not in again:
            continue
        try:
            conversation = (
                _reopened(workspace, progress, progress.state in again) if progress.path else listed.get(progress.key)
            )
        except (Problem, OSError) as error:
            fail(workspace, progress, describe(error))
            errors.append(describe(error))
            continue
        if conversation is None:
            continue
        changed = conversation.updated != progress.updated
        misdated = conversation.updated > now + DAY  # it would never look idle
        if progress.state in ("queued", "aside", *again) or (
            changed and (not idle or misdated or _quiet(conversation, now - idle))
        ):
            found.append((progress, conversation))
    return sorted(found, key=lambda pair: (pair[0].failures, -pair[1].updated))


def _quiet(conversation: Conversation, since: float) -> bool:
    """Whether people have been silent since then. Heartbeats alone must not keep a conversation from being idle."""
    if conversation.updated <= since:
        return True
    spoke, beating = conversation.updated, False
    with suppress(Problem, OSError):  # reading it in earnest reports that
        for turn in conversation.turns():
            beating = turn.role == "automatic" or (beating and turn.role != "user")
            spoke = spoke if beating else turn.at or conversation.updated
    return beating and spoke <= since


def _take_queue(workspace: Workspace, listed: dict[str, Conversation]) -> dict[str, Progress]:
    state, records = database(workspace), known(workspace)
    for row in queued(workspace):
        session = msgspec.json.decode(row["json"], type=Session)
        wanted = [Progress(key, x.session) for key, x in listed.items() if x.session.id == session.id]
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
        recent = workspace.clock() - progress.tried < _WATCHED
        if not (recent and path.exists() and (again or path.stat().st_mtime != progress.updated)):
            return None
    return open_file(workspace, path, progress.session)
