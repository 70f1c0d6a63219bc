"""Turning OpenClaw's transcript events into turns: who spoke, and what was only the host's noise."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import datetime
from itertools import chain, pairwise
from typing import Any

from msgspec.structs import replace

from openclaw_memory import audience
from openclaw_memory.hookspecs.learning import Turn
from openclaw_memory.session import Session
from openclaw_memory.system.registry import Agent
from openclaw_memory.text import private

from .program import OpenClaw
from .sessions import among

Event = dict[str, Any]

_AUTOMATIC = re.compile(
    r"""
    \s* (?: \[ (?: cron: | OpenClaw\ heartbeat | Subagent\ Context | Inter-session | System\ Message )
          | System:\ \[
          | Read\ HEARTBEAT\.md
          | A\ new\ session\ was\ started\ via
          | Pre-compaction\ memory\ flush
        )
    | .* <<<EXTERNAL_UNTRUSTED_CONTENT  # a webhook or an email
    """,
    re.DOTALL | re.VERBOSE,
)
# The line `Conversation info (untrusted metadata):`, then a fence of JSON
_METADATA = r"([^\n]{1,60}) \(untrusted[^\n]{0,40}\):\n```json\n(.{0,8000}?)\n```\s*"
SILENT = ("NO_REPLY", "HEARTBEAT_OK")
"""Replies that the host does not send."""
_OPERATORS = ("openclaw-control-ui", "openclaw-tui", "gateway-client", "webchat", "cli")


def turns_of(events: Iterable[Event], session: Session, agent: Agent | None, vouched: str = "") -> Iterator[Turn]:
    """`vouched` is a sender to take for the owner where neither the host nor the transcript names one."""
    config = OpenClaw.of(agent).config() if agent else {}
    owners = config.get("commands", {}).get("ownerAllowFrom", [])
    links = config.get("session", {}).get("identityLinks", {})
    calls: dict[str, tuple[str, Event]] = {}
    for event, following in pairwise(chain(events, [{}])):
        message = event.get("message")
        at = _time(event)
        if event.get("type") == "reset":
            yield Turn("reset", at=at)
        if event.get("type") != "message" or not isinstance(message, dict):
            continue
        role = message.get("role")
        event_id = str(event.get("id") or "")
        if role == "user":
            names_owner = owners or "__openclaw" in message
            turn = _user_turn(message, following, session, owners if names_owner else [vouched])
            yield replace(turn, at=at, id=event_id, speaker=turn.speaker and among(turn.speaker, owners, links))
        elif role == "assistant":
            calls = _calls(message)
            text = _text(message)
            is_models = message.get("provider") != "openclaw" and message.get("stopReason") != "error"
            if is_models and text.strip() not in ("", *SILENT):
                yield Turn("assistant", text, at, event_id)
        elif role != "custom" or "tool" in str(message.get("customType")):
            tool, params = calls.pop(str(message.get("toolCallId")), (str(message.get("toolName") or ""), {}))
            yield _with_outcome(Turn("tool", at=at, tool=tool, params=params), message)


def _with_outcome(call: Turn, result: Event) -> Turn:
    details = result["details"] if isinstance(result.get("details"), dict) else {}
    if details.get("status") == "blocked":  # it never ran
        return replace(call, params={})
    code = details.get("exitCode")
    failed = None if code is None else code != 0
    return replace(call, failed=bool(result.get("isError")) or failed, result=_text(result))


def _user_turn(message: Event, following: Event, session: Session, owners: list[str | int]) -> Turn:
    text = private.without_injected(_text(message))
    provenance = (message.get("provenance") or {}).get("kind")
    answer = following.get("message")  # older releases mark a custom heartbeat prompt only by its answer
    is_heartbeat = isinstance(answer, dict) and _text(answer).strip() == "HEARTBEAT_OK"
    if provenance not in (None, "external_user") or is_heartbeat or is_automatic(text):
        return Turn("automatic")
    # Older releases describe the sender in the next row, and still older ones at the head of the text.
    context = _text(following) if following.get("type") == "custom_message" else ""
    metadata, text = without_metadata(text)
    info = _conversation_info(context + metadata)
    marks = message.get("__openclaw") or {}
    sender = marks.get("senderId") or info.get("sender_id")
    chat = str(info.get("chat_id") or "")
    channel = (marks.get("transport") or {}).get("channel") or chat.partition(":")[0]
    if info.get("is_group_chat") and session.kind == "direct":
        session = replace(session, kind="group", chat=chat)
    if sender is None or (sender in _OPERATORS and channel in ("", "webchat")):
        unnamed = marks.get("senderIsOwner") is False or (sender is None and chat and channel != "webchat")
        return Turn("user", text, speaker=replace(session, kind="unknown") if unnamed else session)
    who = f"{channel}:{sender}" if channel else str(sender)
    owner = marks.get("senderIsOwner") is True or audience.listed(who, owners)
    return Turn("user", text, speaker=replace(session, sender=who, owner=owner))


def is_automatic(prompt: str) -> bool:
    """Whether the host wrote a prompt, or wrapped someone else's words in it."""
    return bool(_AUTOMATIC.match(prompt))


def without_metadata(text: str) -> tuple[str, str]:
    """The blocks about the sender at the head of a message, and the message."""
    end = 0
    if "(untrusted" in text:
        while block := re.match(_METADATA, text[end:], re.DOTALL):
            end += block.end()
    return text[:end], text[end:]


def _conversation_info(context: str) -> Event:
    for title, body in re.findall(_METADATA, context, re.DOTALL):
        with suppress(ValueError, TypeError):
            if title == "Conversation info":
                return dict(json.loads(body))
    return {}


def _calls(message: Event) -> dict[str, tuple[str, Event]]:
    """An answer's tool calls, by their ids."""
    content = message.get("content")
    parts = [part for part in content if isinstance(part, dict)] if isinstance(content, list) else []
    return {
        str(part.get("id")): (str(part.get("name")), part["arguments"])
        for part in parts
        if part.get("type") == "toolCall" and isinstance(part.get("arguments"), dict)
    }


def _text(message: Event) -> str:
    content = message.get("content")
    if not isinstance(content, list):
        return content if isinstance(content, str) else ""
    return "\n".join(
        str(part.get("text") or "") for part in content if isinstance(part, dict) and part.get("type") == "text"
    )


def _time(event: Event) -> float | None:
    stamp = event.get("timestamp")
    if isinstance(stamp, int | float):
        return stamp / 1000
    with suppress(ValueError, TypeError):
        return datetime.fromisoformat(event["timestamp"]).timestamp() if stamp else None
    return None
