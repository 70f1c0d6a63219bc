"""Turning a hook's event into calls on `Memory`, and the result into what the host expects."""

import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from openclaw_memory import audience, core
from openclaw_memory.core import proposals
from openclaw_memory.episodic import record
from openclaw_memory.errors import Problem, StateUnavailable
from openclaw_memory.hookspecs.learning import DISTILLING
from openclaw_memory.hosts import terminal
from openclaw_memory.language import tr, tr_later
from openclaw_memory.session import Session
from openclaw_memory.system.state import Key
from openclaw_memory.text import advice
from openclaw_memory.text.addresses import address_texts
from openclaw_memory.workspace import Workspace

from . import gate, payloads
from .calls import Answer, Call
from .layout import CLAUDE, GROK, Layout, auto_memory, installed, workspace_above
from .payloads import Event

if TYPE_CHECKING:
    from openclaw_memory.hosts.memories import Memories

_TOO_LARGE = tr_later("This call is too large for the memory guard to check. Do it in parts of under 100 KB.")
_PARENT = Key("grok parent", str)
_FIRST_ANSWER = Key("first answer", str)
"""What Grok answered before it was given a late note, cleaned for the record."""


def handle(memories: "Memories", installed_for: Layout, payload: object) -> Answer:
    if os.environ.get(DISTILLING):
        return Answer()
    host, event = payloads.read(payload)
    root = memories.fixed or workspace_above(Path(event.cwd or ".").resolve())
    if root is None:
        raise Problem(tr("{cwd} is in no workspace; name one with -w.", cwd=event.cwd))
    if installed_for is CLAUDE and host is GROK and (root / GROK.settings).exists():
        return Answer()  # Grok runs Claude Code's hooks as well as its own
    handler = _HANDLERS.get(event.hook_event_name)
    if handler is None:
        return Answer()
    memory = memories.at(root)
    session = host.session(event.session_id, event.cwd)
    if event.subagent_type:  # Claude Code's subagents share their parent's id; Grok's have their own
        session = replace(session, kind="subagent", parent=_parent(memory.workspace, session, event))
    with memory.workspace.speaking():
        return handler(Call(memory, host, session, event)) or Answer()


def _parent(workspace: Workspace, session: Session, event: Event) -> Session:
    parent = None
    with suppress(StateUnavailable):
        parent = _PARENT.get(workspace.state, session.id)
        parent = parent or terminal.transcripts.groks_parent(workspace, event.session_id)
        _PARENT.set(workspace.state, parent, session.id)
    return GROK.session(parent or "")


def _catch_up(call: Call) -> None:
    """Take in every result so far, for an answer that depends on them."""
    gate.wait_for_results(call.workspace, call.event.session_id)
    if skipped := gate.take_reads(call.workspace, call.event.session_id):
        terminal.reads.catch_up(call.memory, call.session, call.event, skipped)


def _session_start(call: Call) -> Answer | None:
    audience.remember(call.workspace, call.session)  # so that its state is cleared away, even if nothing is said
    if call.host is CLAUDE:
        return call.context(terminal.claude.at_start(call))
    terminal.grok.at_start(call)
    return None


def _subagent_start(call: Call) -> Answer | None:
    return call.context(terminal.claude.for_subagent(call)) if call.host is CLAUDE else None


def _prompt(call: Call) -> Answer | None:
    _catch_up(call)  # with a turn that was interrupted
    with suppress(OSError):
        gate.renew(call.workspace)
    with suppress(StateUnavailable):
        _FIRST_ANSWER.set(call.workspace.state, None, call.session.id)
    given = call.event.prompt or ""
    taught = payloads.taught(given)
    session = replace(call.session, automatic=given.lstrip().startswith(payloads.NOT_TYPED))
    if not session.automatic and (refusal := terminal.mentions.read(call, given)):
        return Answer(objection=refusal)
    text = None
    if call.host is CLAUDE:
        index = str(auto_memory(call.workspace) / "MEMORY.md")
        session = replace(session, shown_files=(*session.shown_files, index))
        text = terminal.claude.for_prompt(replace(call, session=session), taught or given)
    else:
        terminal.grok.at_prompt(replace(call, session=session), taught or given)
    if taught:  # the skill distils it within this very turn
        call.memory.turn_end(session)
    return call.context(text)


def _pre_tool(call: Call) -> Answer | None:
    tool, params = payloads.call(call.event)
    if any(map(address_texts, payloads.strings(params))):  # an earlier result may be the address's source
        _catch_up(call)
    reason = call.memory.pre_tool(call.session, tool, params)["reason"]
    can_do_harm = tool in ("exec", *payloads.CHANGING)
    is_unchecked = call.event.tool_input_truncated and not params.get("path")
    if can_do_harm and is_unchecked and not reason:
        reason = tr(_TOO_LARGE)
    if not reason:
        return None
    reason = advice.for_a_shell(reason)
    # From stderr alone, Grok would show only the first line, and Claude Code our whole command before it.
    if call.host is GROK:
        return Answer({"decision": "deny", "reason": terminal.grok.refusal(call, reason)}, reason)
    decision = {"hookEventName": "PreToolUse", "permissionDecision": "deny", "permissionDecisionReason": reason}
    return Answer({"hookSpecificOutput": decision}, reason)


def _post_tool(call: Call) -> Answer | None:
    in_background = bool(os.environ.get(gate.BACKGROUND))
    if not in_background:
        gate.wait_for_results(call.workspace, call.event.session_id)
    tool, params = payloads.call(call.event)
    failed = payloads.has_failed(call.event)
    answer = None
    if not (failed and tool in payloads.CHANGING):  # which changed no file
        answer = call.memory.post_tool(call.session, tool, params, payloads.result(call.event), failed)
    note = answer["note"] if answer else ""
    if in_background:
        terminal.notes.add(call.workspace, call.session, terminal.notes.Note(note))
        return None
    if call.host is GROK:
        waiting = terminal.grok.take_waiting(call)
    else:
        waiting = terminal.notes.take(call.workspace, call.session)
    return call.context(terminal.context.joined(advice.for_a_shell(note), *waiting))


def _stop(call: Call) -> Answer | None:
    event = call.event
    _catch_up(call)
    if event.reason not in (None, "end_turn"):  # Grok also fires Stop when it exits
        call.memory.turn_end(call.session)
        return None
    first_answer = None
    with suppress(StateUnavailable):
        first_answer = call.workspace.state.take(_FIRST_ANSWER.name, str, call.session.id)
    reply = event.last_assistant_message
    reason = advice.for_a_shell(call.memory.pre_reply(call.session, reply)["reason"]) if reply else ""
    late = ""
    if call.host is GROK and not event.stop_hook_active:
        late = terminal.grok.too_late_to_wait(call)
    was_asked_to_correct = event.stop_hook_active and first_answer is None
    if reason and not was_asked_to_correct:
        return Answer(objection="\n\n".join(filter(None, [reason, late])))
    if late:
        with suppress(StateUnavailable):
            kept = record.live.REPLY.get(call.workspace.state, call.session.id)
            _FIRST_ANSWER.set(call.workspace.state, kept or "", call.session.id)
        return call.context(late)
    both_answers = f"{first_answer}\n\n{reply or ''}" if first_answer else None
    call.memory.turn_end(call.session, both_answers)
    if call.host is GROK:
        terminal.grok.note_its_memory(call)
    # The model has had its one chance to correct the reply; now the person is told.
    told = "\n\n".join(filter(None, [reason, *_proposals(call)]))
    return Answer({"systemMessage": told}) if told else None


def _proposals(call: Call) -> list[str]:
    """What the turn proposed, in our words. Only Claude Code is known to show a hook's message."""
    with suppress(Problem):  # the prompt hook reports a damaged file
        if call.host is CLAUDE and proposals.waiting(call.workspace):
            due = core.settling.due(call.workspace, call.session)
            return [core.settling.card(call.workspace, proposal, core.settling.TERMINAL_COMMAND) for proposal in due]
    return []


def _unlisted_transcript(call: Call) -> str | None:
    """The conversation's file, unless learning finds it by itself and would queue it twice. There may be none."""
    path = call.event.transcript
    if not path or not os.path.isfile(path):
        return None
    home = call.host.record(call.workspace).home or Path.home() / call.host.folder
    is_listed = call.host in installed(call.workspace) and Path(path).is_relative_to(home)
    return None if is_listed else path


def _pre_compact(call: Call) -> None:
    _catch_up(call)
    if call.host is GROK:
        terminal.transcripts.keep_before_compaction(call.workspace, call.event.session_id)
        terminal.grok.at_compaction(call)
    call.memory.session_end(call.session, "compaction", _unlisted_transcript(call))


def _session_end(call: Call) -> None:
    _catch_up(call)
    if call.event.subagent_type:  # it fires no Stop
        call.memory.turn_end(call.session)
    # Anything but /clear can be resumed, with all that was said in it.
    reason = "reset" if call.event.reason == "clear" or call.event.subagent_type else "shutdown"
    oriented = None
    if reason == "shutdown":
        with suppress(StateUnavailable):
            oriented = record.conversation.ORIENTED.get(call.workspace.state, call.session.id)
    call.memory.session_end(call.session, reason, _unlisted_transcript(call))
    with suppress(StateUnavailable):
        if oriented:  # it comes back whole, so it need not be told where it stopped
            record.conversation.ORIENTED.set(call.workspace.state, True, call.session.id)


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
