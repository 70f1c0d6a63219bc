"""Telling the agent of pre-flight's failures: once in a conversation, briefly, and only if they still hold."""

import threading

from msgspec import Struct

from openclaw_memory import core
from openclaw_memory.errors import FAILURES, describe
from openclaw_memory.features import health
from openclaw_memory.hookspecs.agent import Piece
from openclaw_memory.language import tr, tr_later
from openclaw_memory.session import Session
from openclaw_memory.system import background
from openclaw_memory.system.state import Key
from openclaw_memory.workspace import Workspace

_TIMER_STOPPED_SECONDS = 600
_HOOK_WAIT_SECONDS = 1.2
_NOTICE_CHARS = 280
_KEPT_CHARS = 500
_PRIORITY = 10


class Notice(Struct, frozen=True):
    text: str
    """Empty for a fault that the agent is told of in another way."""
    online: bool = False
    dated: bool = False
    """It comes from a check that a hook cannot repeat: of the network, or of the host's jobs."""


CURRENT = Key("health:notices", dict[str, Notice])
LAST_RUN = Key("health:last run", float)
_TOLD = Key("health:heard", set[str])
"""For each conversation, the keys in `CURRENT` that it has heard."""


def about(workspace: Workspace, check: str, text: str, *, online: bool) -> Notice:
    """The notice of a failing check. Core itself tells the agent of faults, and of a CORE.md that awaits approval."""
    awaits_approval = check == "CORE.md" and workspace.core_file.exists()
    is_told_anyway = awaits_approval or check.startswith(health.preflight.FAULT)
    is_dated = online or check.startswith("job:")
    return Notice("" if is_told_anyway else text[:_KEPT_CHARS], online, is_dated)


def for_turn(workspace: Workspace, session: Session) -> list[Piece]:
    """The failures that this conversation has not heard of, once the local checks have confirmed them."""
    is_heartbeat = session.kind == "heartbeat"
    if not is_heartbeat:
        if not _untold(workspace, session):
            return []
        if core.prompt.untold_faults(workspace, session):
            return []  # one notice a turn, and a fault is nearer to the cause

    since_last_run = workspace.clock() - (LAST_RUN.get(workspace.state) or 0)
    timer_runs = 0 <= since_last_run < _TIMER_STOPPED_SECONDS
    is_confirmed = _check_briefly(workspace, stand_in=is_heartbeat and not timer_runs)
    untold = _untold(workspace, session)
    if not untold:
        return []
    if not is_heartbeat:  # it shares the owner's session, and its answer may reach nobody
        still_failing = _told(workspace, session).intersection(CURRENT.get(workspace.state) or {})
        _TOLD.set(workspace.state, still_failing.union(untold), session.id)
    if not is_confirmed:
        text = tr("Memory needs a check that takes too long for this turn: run `openclaw-memory preflight --offline`.")
        return [Piece(tr_later("a notice"), text, slot="turn", priority=_PRIORITY)]
    telling = [notice for notice in untold.values() if notice.text]
    if not telling:
        return []
    return [Piece(tr_later("pre-flight failures"), _worded(telling), slot="turn", priority=_PRIORITY)]


def _worded(notices: list[Notice]) -> str:
    """The first failure, within the budget. How to mend it is for a person, whom `preflight` tells."""
    first, *others = notices
    lead = tr("Memory pre-flight FAILED; tell the owner, and do not rely on this:")
    ending = []
    if others:
        ending.append(tr("And {count} more.", count=len(others)))
    if first.dated:
        command = "preflight" if first.online else "guardian --dry-run"
        ending.append(tr("Found earlier: check with `openclaw-memory {command}`.", command=command))
    else:
        ending.append(tr("`openclaw-memory preflight` has the fix."))

    room = _NOTICE_CHARS - len(" ".join([lead, "", *ending]))
    failure = first.text
    if len(failure) > room:
        failure = failure[: room - 1] + "…"
    return " ".join([lead, failure, *ending])


def _told(workspace: Workspace, session: Session) -> set[str]:
    return _TOLD.get(workspace.state, session.id) or set()


def _untold(workspace: Workspace, session: Session) -> dict[str, Notice]:
    """A hook cannot repeat an online check, so its failure is held back once someone may have mended it."""
    notices = CURRENT.get(workspace.state)
    if not notices:
        return {}
    told = _told(workspace, session)
    untold = {key: notice for key, notice in notices.items() if key not in told}
    if any(notice.online for notice in untold.values()) and health.scheduled.online_inputs_changed(workspace):
        return {key: notice for key, notice in untold.items() if not notice.online}
    return untold


def _check_briefly(workspace: Workspace, stand_in: bool) -> bool:
    """Run the local checks, and return whether they ended within the time that a hook may wait.

    With `stand_in`, go on to do the work of a timer that has stopped.
    """
    LAST_RUN.set(workspace.state, workspace.clock())
    checked = threading.Event()

    def work() -> None:
        try:
            health.scheduled.check_locally(workspace)
            checked.set()
            if stand_in and workspace.long_lived:
                health.guardian.watch(workspace)
                health.scheduled.tick(workspace)
        except FAILURES as error:
            workspace.state.fault("once:pre-flight", tr("Pre-flight could not finish: {cause}", cause=describe(error)))

    background.thread(work, daemon=True).start()
    return checked.wait(_HOOK_WAIT_SECONDS)
