"""Turning a hook's event into calls on `Memory`, and the result into what the host expects."""

import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec import Struct
from msgspec.structs import replace

from openclaw_memory.errors import Problem, StateUnavailable
from openclaw_memory.hookspecs.learning import DISTILLING
from openclaw_memory.hosts import terminal
from openclaw_memory.session import Session

from . import payloads
from .layout import CLAUDE, GROK, HISTORY, Layout, workspace_above
from .payloads import Event

if TYPE_CHECKING:
    from openclaw_memory.hosts.memories import Memories
    from openclaw_memory.memory import Memory

_TOO_LARGE = "This call is too large for the memory guard to check. Do it in parts of under 100 KB."


class Answer(Struct, frozen=True):
    """Having no objection is silence: an explicit "allow" would skip the user's own permission prompt."""

    output: dict[str, Any] | None = None
    objection: str = ""
    """Why the hook blocks. Both hosts take exit code 2 with this on stderr."""


class Call(Struct, frozen=True):
    memory: "Memory"
    host: Layout
    session: Session
    event: Event

    def context(self, text: str | None) -> Answer | None:
        """Text for the model."""
        name = self.event.hook_event_name.title().replace("_", "")
        return Answer({"hookSpecificOutput": {"hookEventName": name, "additionalContext": text}}) if text else None


def handle(memories: "Memories", installed_for: Layout, payload: object) -> Answer:
    if os.environ.get(DISTILLING):
        return Answer()
    host, event = payloads.read(payload)
    root = memories.fixed or workspace_above(Path(event.cwd or ".").resolve())
    if root is None:
        raise Problem(f"{event.cwd} is in no workspace; name one with -w.")
    if installed_for is CLAUDE and host is GROK and (root / GROK.settings).exists():
        return Answer()  # Grok runs Claude Code's hooks as well as its own
    handler = _HANDLERS.get(event.hook_event_name)
    if handler is None:
        return Answer()
    memory, session = memories.at(root), host.session(event.session_id, event.cwd)
    if event.subagent_type:  # Claude Code's subagents share their parent's id; Grok's have their own
        parent = host.session(terminal.transcripts.groks_parent(memory.workspace, event.session_id) or "")
        session = replace(session, kind="subagent", parent=parent)
    return handler(Call(memory, host, session, event)) or Answer()


def _session_start(call: Call) -> Answer | None:
    return call.context(terminal.context.at_start(call.memory.workspace, call.host, call.session))


def _subagent_start(call: Call) -> Answer | None:
    return call.context(terminal.context.capped(terminal.context.pieces(call.memory.workspace, call.host)))


def _prompt(call: Call) -> Answer | None:
    prompt = call.event.prompt or ""
    session = replace(call.session, automatic=prompt.lstrip().startswith(payloads.NOT_TYPED))
    turn = call.memory.bootstrap_inject(session, prompt)["turn"]
    text = terminal.context.for_prompt(call.memory.workspace, call.host, call.session, turn)
    if call.host is CLAUDE:
        return call.context(text)
    with suppress(
        StateUnavailable
    ):  # Grok drops what this hook prints, but passes on a note that comes with a tool result
        call.memory.workspace.state.set("note", text or None, call.session.id)
    return None


def _pre_tool(call: Call) -> Answer | None:
    tool, params = payloads.call(call.event)
    reason = call.memory.pre_tool(call.session, tool, params)["reason"]
    if call.event.tool_input_truncated and tool in ("exec", *payloads.CHANGING) and not params.get("path"):
        reason = reason or _TOO_LARGE
    if not reason:
        return None
    # From stderr, Grok would show only the first line.
    return Answer({"decision": "deny", "reason": reason} if call.host is GROK else None, reason)


def _post_tool(call: Call) -> Answer | None:
    tool, params = payloads.call(call.event)
    if not (call.event.hook_event_name.endswith("failure") and tool in payloads.CHANGING):
        call.memory.post_tool(call.session, tool, params, payloads.result(call.event))
    if call.host is GROK:
        return call.context(terminal.context.take_note(call.memory.workspace, call.session))
    return None


def _stop(call: Call) -> Answer | None:
    event, reason = call.event, ""
    if event.last_assistant_message and event.reason in (None, "end_turn"):  # Grok also fires Stop when it exits
        reason = call.memory.pre_reply(call.session, event.last_assistant_message)["reason"]
    if reason and not event.stop_hook_active:
        return Answer(objection=reason)
    call.memory.turn_end(call.session)
    # The model has had its one chance to correct the reply; now the person is told.
    return Answer({"systemMessage": reason}) if reason else None


def _transcript(call: Call) -> str | None:
    """The conversation's file. A session in which nothing was said may have none, and Grok may name its display log."""
    path = call.event.transcript_path
    if path and os.path.basename(path) == "updates.jsonl":
        path = os.path.join(os.path.dirname(path), HISTORY)
    return path if path and os.path.isfile(os.path.expanduser(path)) else None


def _pre_compact(call: Call) -> None:
    if call.host is GROK:
        terminal.transcripts.keep_before_compaction(call.memory.workspace, call.event.session_id)
    call.memory.session_end(call.session, "compaction", _transcript(call))


def _session_end(call: Call) -> None:
    # Anything but /clear can be resumed, with all that was said in it.
    reason = "reset" if call.event.reason == "clear" or call.event.subagent_type else "shutdown"
    call.memory.session_end(call.session, reason, _transcript(call))
    with suppress(StateUnavailable):
        call.memory.workspace.state.set("shown", None, call.session.id)


_HANDLERS: dict[str, Callable[[Call], Answer | None]] = {
    "session_start": _session_start,
    "subagent_start": _subagent_start,
    "user_prompt_submit": _prompt,
    "pre_tool_use": _pre_tool,
    "post_tool_use": _post_tool,
    "post_tool_use_failure": _post_tool,
    "stop": _stop,
    "pre_compact": _pre_compact,
    "session_end": _session_end,
}
