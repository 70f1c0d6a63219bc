"""Translating the forwarder's events into calls on `Memory`, and the results into what OpenClaw expects."""

import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec
from msgspec.structs import replace

from openclaw_memory import audience, core, hookspecs
from openclaw_memory.episodic import automatic
from openclaw_memory.errors import Problem, StateUnavailable
from openclaw_memory.hosts.memories import NOT_SET_UP
from openclaw_memory.language import tr
from openclaw_memory.session import Session
from openclaw_memory.system import registry
from openclaw_memory.system.shared_state import LIMITS, Limits
from openclaw_memory.text import fence

from . import messages
from .sessions import OPERATOR_CHANNELS, Context, among, in_this_run, session_of

if TYPE_CHECKING:
    from openclaw_memory.hosts.memories import Memories
    from openclaw_memory.memory import Memory

PREFIX = "openclaw."
Event = dict[str, Any]

USER_LIMIT = 4000
"""Characters of USER.md that the host shows."""
# The host shows these files in any direct chat, a stranger's too.
_PRIVATE_FILES = ["MEMORY.md"]
# What the forwarder blocks while this process is down; it sees "tool {params}".
_PRIVATE = (
    r"^(memory_|sessions_(history|search|list)|conversations_)"
    r"|^\w+ .*(CORE\.md|LEARNED\.md|MEMORY\.md|openclaw|memory/|wiki/|shared/)"
)
_CLOSED = rf"^(sessions?_|automations|cron|exec|process|code_execution)|{_PRIVATE}"
FALLBACK = {
    "unjudged": {"withheld": _PRIVATE_FILES, "closed": _PRIVATE},
    "operatorChannels": OPERATOR_CHANNELS,
}
"""For the forwarder: a chat user whom this process never judged keeps the tools, but no private memory."""
_USUAL_HITS = 10
_SCORE_STEP = 0.01


class Message(msgspec.Struct):
    home: str
    ctx: Context
    owners: list[str | int] | None = None
    links: dict[str, list[str]] | None = None
    event: Event = {}


def when_down() -> dict[str, str]:
    """What the forwarder says while this process is down. `install` gives it, and each prompt's answer renews it."""
    return {
        "warning": tr(
            "The memory service is not answering, so its checks are off and any facts shown are the last known ones. "
            "Tell the owner to run `openclaw-memory status`."
        ),
        "refusal": tr("That is private memory, and this chat is not trusted."),
    }


def _bootstrap(memory: "Memory", session: Session, _event: Event) -> list[str]:
    return [] if audience.is_trusted(memory.workspace, session) else _PRIVATE_FILES


def _prompt(memory: "Memory", session: Session, event: Event) -> object:
    given = {key: value for entry in event.get("limits", []) for key, value in entry.items()}
    limits = limits_of(given)
    with suppress(StateUnavailable):
        LIMITS.set(memory.workspace.state, limits)
    shown: dict[str, int] = event.get("shown") or {}
    prompt = messages.without_metadata(event.get("prompt") or "")[1]
    is_automatic = session.automatic or messages.is_automatic(prompt)
    session = replace(session, automatic=is_automatic, shown_files=_shown_whole(shown, limits))
    # MEMORY.md does not count as delivered: the forwarder takes the lessons out of it.
    text = memory.bootstrap_inject(session, prompt, delivered=shown.keys() & {"AGENTS.md"})
    withheld = _bootstrap(memory, session, event)
    return {**text, "withheld": withheld, "closed": _CLOSED if withheld else None, "whenDown": when_down()}


def _shown_whole(lengths: dict[str, int], limits: Limits) -> tuple[str, ...]:
    whole = []
    left = limits.total
    for name, length in lengths.items():
        room = min(left, limits.per_file, USER_LIMIT if name == "USER.md" else left)
        if length <= room:
            whole.append(name)
        left -= min(length, room)
    return tuple(whole)


def _turn_end(memory: "Memory", session: Session, event: Event) -> None:
    reply = event.get("reply")
    memory.turn_end(session, "" if reply in messages.SILENT else reply)


def limits_of(settings: dict[str, Any]) -> Limits:
    """The limits that an agent's settings in the host give."""
    usual = Limits()
    per_file = settings.get("bootstrapMaxChars", usual.per_file)
    total = settings.get("bootstrapTotalMaxChars", usual.total)
    return Limits(per_file, total)


def _before_tool(memory: "Memory", session: Session, event: Event) -> object:
    tool = event["toolName"]
    params = event.get("params") or {}
    verdict = memory.pre_tool(session, tool, params)
    if verdict["verdict"] == "block":
        return {"block": True, "blockReason": verdict["reason"]}
    if tool in ("memory_search", "memory_get") and "corpus" not in params:
        return {"params": {"corpus": "all"}}  # the host adds our hits only when the call asks for them
    return {}


def _after_tool(memory: "Memory", session: Session, event: Event) -> object:
    if event.get("failed") and event["toolName"] in ("write", "edit", "apply_patch"):
        return None
    return memory.post_tool(session, event["toolName"], event.get("params"), event["result"], event.get("failed"))


def _finalize(memory: "Memory", session: Session, event: Event) -> object:
    verdict = memory.pre_reply(session, event["text"])
    if verdict["verdict"] == "allow":
        return None
    retry = {"instruction": verdict["reason"], "idempotencyKey": "openclaw-memory", "maxAttempts": 2}
    return {"action": "revise", "reason": verdict["reason"], "retry": retry}


def _sending(memory: "Memory", session: Session, event: Event) -> object:
    """The host ignores a revision after a side effect, so what still goes out gets a correction."""
    verdict = memory.pre_reply(session, event["text"])
    return None if verdict["verdict"] == "allow" else {"content": f"{event['text']}\n\n⚠️ {verdict['reason']}"}


def _proposals(memory: "Memory", session: Session, event: Event) -> object:
    """What the turn proposed goes under its reply, in our words, with a button for each answer."""
    workspace = memory.workspace
    if session.sender is None:  # web chat shows the model's own text, whatever the hook returns
        return None
    due = core.settling.due(workspace, session)
    rows = []
    for proposal in due:
        labelled = core.settling.buttons(workspace, proposal).items()
        buttons = [{"label": label, "action": {"type": "command", "command": command}} for label, command in labelled]
        rows.append({"type": "buttons", "buttons": buttons})
    texts = [event.get("text"), *(core.settling.card(workspace, proposal) for proposal in due)]
    return {"text": "\n\n".join(filter(None, texts)), "blocks": rows} if due else None


def _session_end(memory: "Memory", session: Session, event: Event) -> None:
    file = event.get("sessionFile")
    memory.session_end(session, event.get("reason"), file if file and os.path.isabs(file) else None)


def _cron_finished(memory: "Memory", _session: Session, event: Event) -> None:
    ours = (event.get("declarationKey") or "").startswith("openclaw-memory:")
    result = {"ok": "ok", "skipped": "partial"}.get(event.get("status", ""), "failed")
    is_routine = ours or (event.get("name") or "").lower().startswith("heartbeat")
    if result == "failed" or not is_routine:
        detail = event.get("error") or event.get("summary") or ""
        automatic.log_cron(memory.workspace, event.get("name") or event["jobId"], result, detail)


def _corpus_search(memory: "Memory", session: Session, event: Event) -> object:
    hits = memory.search(event["query"], session)["hits"][: event.get("maxResults") or _USUAL_HITS]
    # The host sorts all corpora by a score in 0..1 and drops the low ones, so ours are given by rank.
    return [
        {
            "corpus": "memory",
            "path": hit["path"],
            "title": hit.get("title") or hit.get("heading"),
            "score": round(1 - rank * _SCORE_STEP, 2),
            "snippet": _snippet(hit),
            "startLine": hit["line"],
            "endLine": hit["line"] + hit["text"].count("\n"),
        }
        for rank, hit in enumerate(hits)
    ]


def _snippet(hit: dict[str, Any]) -> str:
    if "speaker" in hit:
        return f"{hit['date']} {fence.shown_speaker(hit['speaker'])}: {hit['text']}"
    return str(hit["text"])


def _corpus_get(memory: "Memory", session: Session, event: Event) -> object:
    line = event.get("fromLine") or 1
    try:
        text = memory.tool("memory_read", session, {"path": event["lookup"], "line": line})
    except Problem:
        return None  # not a file of ours: the host asks its other corpora
    return {
        "corpus": "memory",
        "path": event["lookup"],
        "content": text,
        "fromLine": line,
        "lineCount": text.count("\n") + 1,
    }


def _command(memory: "Memory", session: Session, event: Event) -> str:
    return memory.command(event["name"], session, event.get("args", ""))


def _tool(memory: "Memory", session: Session, event: Event) -> str:
    return memory.tool(event["name"], session, event.get("params"))


Handler = Callable[["Memory", Session, Event], object]
# event: (its handler, the answer for an agent that is not set up)
_HOOKS: dict[str, tuple[Handler, object]] = {
    "bootstrap": (_bootstrap, []),
    "before_prompt_build": (_prompt, {}),
    "before_tool_call": (_before_tool, {}),
    "after_tool_call": (_after_tool, None),
    "before_agent_finalize": (_finalize, None),
    "message_sending": (_sending, None),
    "reply_payload_sending": (_proposals, None),
    "agent_end": (_turn_end, None),
    "session_end": (_session_end, None),
    "cron_finished": (_cron_finished, None),
}
_SLOW: dict[str, tuple[Handler, object]] = {
    "claim": (_command, None),
    "command": (_command, NOT_SET_UP),
    "tool": (_tool, NOT_SET_UP),
    "corpus_search": (_corpus_search, []),
    "corpus_get": (_corpus_get, None),
}
IN_ORDER = frozenset(PREFIX + name for name in _HOOKS)


def handle(memories: "Memories", method: str, params: object) -> object:
    name = method.removeprefix(PREFIX)
    message = msgspec.convert(params, Message)
    ours = [agent for agent in registry.agents() if (agent.host, agent.home) == ("openclaw", message.home)]
    if name == "started":
        for agent in ours:
            with suppress(Problem):  # a workspace that is gone must not hold up the others
                workspace = memories.at(Path(agent.workspace)).workspace
                with workspace.speaking():
                    workspace.hooks.each(hookspecs.hosts.host_started, workspace)
        return None
    handler, not_set_up = _HOOKS.get(name) or _SLOW[name]
    root = next((agent.workspace for agent in ours if agent.id == message.ctx.agent), None)
    if root is None:
        return not_set_up
    session = in_this_run(session_of(message.ctx, message.home, message.owners or ()), message.ctx)
    session = among(session, message.owners or (), message.links or {})
    memory = memories.at(Path(root))
    with memory.workspace.speaking():
        return handler(memory, session, message.event)
