"""Whether the host really calls our hooks. Being installed proves nothing, so its transcripts are the witness."""

from collections.abc import Iterator
from typing import NamedTuple

from openclaw_memory import hookspecs
from openclaw_memory.hookspecs.health import Finding, Panel
from openclaw_memory.hookspecs.learning import Conversation
from openclaw_memory.language import tr, tr_later
from openclaw_memory.system.shared_state import last_seen
from openclaw_memory.system.state import Key
from openclaw_memory.workspace import Workspace

_Times = dict[str, list[float]]
"""When the last few turns were taken, by their role."""

_WATCHED_SINCE = Key("health:watching", float)
_ACTIVITY = Key("health:activity", dict[str, _Times])
_GRACE_SECONDS = 900
"""How far a transcript may run ahead of a hook: sightings are kept to the minute, and tools take time."""
_CONVERSATIONS = 5
_ENOUGH_TURNS = 3


class _Hook(NamedTuple):
    label: str
    role: str
    """The kind of turn that should fire it."""
    certain: bool
    """Every such turn fires it. For the others one turn proves nothing: a blocked call has no result."""


_HOOKS = {
    "bootstrap_inject": _Hook(tr_later("The prompt hook"), "user", certain=True),
    "pre_tool": _Hook(tr_later("The guard"), "tool", certain=True),
    "post_tool": _Hook(tr_later("The tool result hook"), "tool", certain=False),
    "pre_reply": _Hook(tr_later("The reply check"), "assistant", certain=False),
    "session_end": _Hook(tr_later("The session end hook"), "reset", certain=False),
}
_TURNS = {
    "user": tr_later("a message"),
    "tool": tr_later("a tool call"),
    "assistant": tr_later("a reply"),
    "reset": tr_later("a reset"),
}


def watch_from_now(workspace: Workspace) -> None:
    """The host has just been set up or started: earlier activity says nothing about the hooks any more."""
    _WATCHED_SINCE.set(workspace.state, workspace.clock())


def check_hooks(workspace: Workspace) -> Iterator[Finding]:
    fired_at = _fired_at(workspace)
    expected_after = _expected_after(workspace, fired_at)
    activity = _activity(workspace, since=min(expected_after.values()))
    unseen = []
    for name, hook in _HOOKS.items():
        fired = fired_at[name]
        missed = [at for at in activity[hook.role] if name in expected_after and at > expected_after[name]]
        enough = 1 if hook.certain else _ENOUGH_TURNS
        if len(missed) >= enough:
            message = _silence(workspace, name, fired, max(missed))
            yield Finding(f"hook:{name}", "fail", message, tr("Run `openclaw-memory install` and restart the host."))
        elif fired is None:
            unseen.append(name)
        else:
            message = tr("{hook} last fired at {time}.", hook=_label(name), time=when(workspace, fired))
            yield Finding(f"hook:{name}", "ok", message)
    if not unseen:
        return
    if len(unseen) == 1:
        message = tr("The hook {name} has not been seen firing yet.", name=unseen[0])
    else:
        message = tr("The hooks {names} have not been seen firing yet.", names=", ".join(unseen))
    yield Finding("hooks", "warn", message, tr("Use the agent, then check again."))


def panel(workspace: Workspace) -> Panel:
    fired_at = _fired_at(workspace)
    parts = []
    if fired := [name for name, at in fired_at.items() if at]:
        parts.append(tr("seen firing: {names}", names=", ".join(fired)))
    if silent := [name for name, at in fired_at.items() if not at]:
        parts.append(tr("not seen firing: {names}", names=", ".join(silent)))
    return Panel("hooks", "; ".join(parts), {"seen": fired_at})


def when(workspace: Workspace, at: float) -> str:
    return f"{workspace.local(at):%Y-%m-%d %H:%M}"


def _label(name: str) -> str:
    return f"{tr(_HOOKS[name].label)} ({name})"


def _silence(workspace: Workspace, name: str, fired: float | None, last_turn: float) -> str:
    values = {"hook": _label(name), "turn": tr(_TURNS[_HOOKS[name].role]), "time": when(workspace, last_turn)}
    if not fired:
        return tr("{hook} has not been seen firing, though the host's transcripts show {turn} at {time}.", **values)
    return tr(
        "{hook} has not been seen firing since {since}, though the host's transcripts show {turn} at {time}.",
        since=when(workspace, fired),
        **values,
    )


def _fired_at(workspace: Workspace) -> dict[str, float | None]:
    return {name: last_seen(name).get(workspace.state) for name in _HOOKS}


def _expected_after(workspace: Workspace, fired_at: dict[str, float | None]) -> dict[str, float]:
    """For each hook that can be judged, the moment after which a turn shows that it should have fired."""
    if _WATCHED_SINCE.get(workspace.state) is None:
        watch_from_now(workspace)
    watched_since = _WATCHED_SINCE.get(workspace.state) or 0
    expected = {}
    for name, fired in fired_at.items():
        if fired is None:
            expected[name] = watched_since
        elif _HOOKS[name].certain:
            expected[name] = max(watched_since, fired + _GRACE_SECONDS)
    return expected


def _activity(workspace: Workspace, since: float) -> _Times:
    """The last few turns of each kind in the latest conversations. An unchanged one is not read again."""
    listed: list[Conversation] = workspace.hooks.collect(hookspecs.learning.conversations, workspace, since=since)
    latest = sorted(listed, key=lambda conversation: conversation.updated)[-_CONVERSATIONS:]
    earlier = _ACTIVITY.get(workspace.state) or {}
    current = {}
    for conversation in latest:
        version = f"{conversation.id}@{conversation.updated}"
        current[version] = earlier[version] if version in earlier else _last_turns(conversation)
    _ACTIVITY.set(workspace.state, current)

    activity: _Times = {role: [] for role in _TURNS}
    for times in current.values():
        for role in _TURNS:
            activity[role] += times.get(role, [])
    return activity


def _last_turns(conversation: Conversation) -> _Times:
    times: _Times = {}
    for turn in conversation.turns():
        is_command = turn.role == "user" and turn.text.lstrip().startswith("/")  # commands skip the model
        if turn.at and not is_command:
            times.setdefault(turn.role, []).append(turn.at)
    return {role: moments[-_ENOUGH_TURNS:] for role, moments in times.items()}
