"""Whether the host really calls our hooks. Being installed proves nothing."""

from collections.abc import Iterator
from typing import NamedTuple

from openclaw_memory import hookspecs
from openclaw_memory.hookspecs.health import Finding, Panel
from openclaw_memory.hookspecs.learning import Conversation
from openclaw_memory.system.shared_state import last_seen
from openclaw_memory.workspace import Workspace

_SINCE = "health:watching"
_GRACE = 900
"""Seconds that a transcript may run ahead of a hook: sightings are kept to the minute, and tools take time."""
_CONVERSATIONS = 5


class _Hook(NamedTuple):
    label: str
    role: str
    """The kind of turn that should fire it."""
    certain: bool
    """Every such turn fires it. For the others one turn proves nothing: a blocked call has no result."""


_HOOKS = {
    "bootstrap_inject": _Hook("The prompt hook", "user", True),
    "pre_tool": _Hook("The guard", "tool", True),
    "post_tool": _Hook("The tool result hook", "tool", False),
    "pre_reply": _Hook("The reply check", "assistant", False),
    "session_end": _Hook("The session end hook", "reset", False),
}
_ACTIVITY = {"user": "a message", "tool": "a tool call", "assistant": "a reply", "reset": "a reset"}
_ENOUGH = 3


def watch_from_now(workspace: Workspace) -> None:
    """The host has just been set up or started: earlier activity says nothing about the hooks any more."""
    workspace.state.set(_SINCE, workspace.clock())


def start_watching(workspace: Workspace) -> float:
    if workspace.state.get(_SINCE, float) is None:
        watch_from_now(workspace)
    return workspace.state.get(_SINCE, float) or 0


def check_hooks(workspace: Workspace) -> Iterator[Finding]:
    since, seen = start_watching(workspace), _seen(workspace)
    expected = {
        name: since if at is None else max(since, at + _GRACE)
        for name, at in seen.items()
        if at is None or _HOOKS[name].certain
    }
    activity = _activity(workspace, min(expected.values()))
    unseen = []
    for name, hook in _HOOKS.items():
        at, what = seen[name], f"{hook.label} ({name})"
        later = [moment for moment in activity.get(hook.role, []) if name in expected and moment > expected[name]]
        if len(later) >= (1 if hook.certain else _ENOUGH):
            message = f"{what} has not been seen firing{f' since {when(workspace, at)}' if at else ''}"
            message += f", though the host's transcripts show {_ACTIVITY[hook.role]} at {when(workspace, max(later))}."
            yield Finding(f"hook:{name}", "fail", message, "Run `openclaw-memory install` and restart the host.")
        elif at is None:
            unseen.append(name)
        else:
            yield Finding(f"hook:{name}", "ok", f"{what} last fired at {when(workspace, at)}.")
    if unseen:
        subject = f"The hooks {', '.join(unseen)} have" if unseen[1:] else f"The hook {unseen[0]} has"
        yield Finding("hooks", "warn", f"{subject} not been seen firing yet.", "Use the agent, then check again.")


def panel(workspace: Workspace) -> Panel:
    seen = _seen(workspace)
    fired, silent = [name for name in seen if seen[name]], [name for name in seen if not seen[name]]
    parts = [
        f"{label}: {', '.join(names)}"
        for label, names in (("seen firing", fired), ("not seen firing", silent))
        if names
    ]
    return Panel("hooks", "; ".join(parts), {"seen": seen})


def when(workspace: Workspace, at: float) -> str:
    return f"{workspace.local(at):%Y-%m-%d %H:%M}"


def _seen(workspace: Workspace) -> dict[str, float | None]:
    return {name: last_seen(name).get(workspace.state) for name in _HOOKS}


def _activity(workspace: Workspace, since: float) -> dict[str, list[float]]:
    """The times of the last few turns of each kind in the latest conversations. An unchanged one is not read again."""
    listed: list[Conversation] = workspace.hooks.collect(hookspecs.learning.conversations, workspace, since=since)
    earlier = workspace.state.get("health:activity", dict[str, dict[str, list[float]]]) or {}
    now = {}
    for conversation in sorted(listed, key=lambda each: each.updated)[-_CONVERSATIONS:]:
        key = f"{conversation.id}@{conversation.updated}"
        now[key] = earlier[key] if key in earlier else _last_turns(conversation)
    workspace.state.set("health:activity", now)
    return {role: [at for times in now.values() for at in times.get(role, [])] for role in _ACTIVITY}


def _last_turns(conversation: Conversation) -> dict[str, list[float]]:
    times: dict[str, list[float]] = {}
    for turn in conversation.turns():
        if turn.at and not (turn.role == "user" and turn.text.lstrip().startswith("/")):  # commands skip the model
            times.setdefault(turn.role, []).append(turn.at)
    return {role: moments[-_ENOUGH:] for role, moments in times.items()}
