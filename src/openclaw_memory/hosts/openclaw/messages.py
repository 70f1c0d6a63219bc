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

from .program import OpenClaw

Event = dict[str, Any]

_AUTOMATIC = re.compile(
    r"\s*(?:\[(?:cron:|OpenClaw heartbeat|Subagent Context|Inter-session|System Message)|System: \[|Read HEARTBEAT\.md"
    r"|A new session was started via|Pre-compaction memory flush)|.*<<<EXTERNAL_UNTRUSTED_CONTENT",
    re.DOTALL,
)
_METADATA = r"([^\n]{1,60}) \(untrusted[^\n]{0,40}\):\n```json\n(.{0,8000}?)\n```\s*"
_INTERNAL = r"(?s)<<<BEGIN_OPENCLAW_INTERNAL_CONTEXT>>>.*?(?:<<<END_OPENCLAW_INTERNAL_CONTEXT>>>|\Z)"
_OPERATORS = ("openclaw-control-ui", "openclaw-tui", "gateway-client", "webchat", "cli")


def turns_of(events: Iterable[Event], session: Session, agent: Agent | None, vouched: str = "") -> Iterator[Turn]:
    """`vouched` is a sender to take for the owner where neither the host nor the transcript names one."""
    owners = OpenClaw.of(agent).config().get("commands", {}).get("ownerAllowFrom", []) if agent else []
    for event, following in pairwise(chain(events, [{}])):
        message, at = event.get("message"), _time(event)
        if event.get("type") == "reset":
            yield Turn("reset", at=at)
        if event.get("type") != "message" or not isinstance(message, dict):
            continue
        role, name = message.get("role"), str(event.get("id") or "")
        if role == "user":
            yield replace(
                _user_turn(message, following, session, owners or ([] if "__openclaw" in message else [vouched])),
                at=at,
                id=name,
            )
        elif role == "assistant":
            text = _text(message)
            real = message.get("provider") != "openclaw" and message.get("stopReason") != "error"
            if real and text.strip() not in ("", "NO_REPLY", "HEARTBEAT_OK"):
                yield Turn("assistant", text, at, name)
        elif role != "custom" or "tool" in str(message.get("customType")):
            yield Turn("tool", at=at)


def _user_turn(message: Event, following: Event, session: Session, owners: list[str | int]) -> Turn:
    text = re.sub(_INTERNAL, "", _text(message))
    provenance = (message.get("provenance") or {}).get("kind")
    answer = following.get("message")  # older releases mark a custom heartbeat prompt only by its answer
    is_heartbeat = isinstance(answer, dict) and _text(answer).strip() == "HEARTBEAT_OK"
    if provenance not in (None, "external_user") or is_heartbeat or _AUTOMATIC.match(text):
        return Turn("automatic")
    # Older releases describe the sender in the next row, and still older ones at the head of the text.
    context = _text(following) if following.get("type") == "custom_message" else ""
    while block := re.match(_METADATA, text, re.DOTALL):
        context, text = context + block[0], text[block.end() :]
    info, marks = _conversation_info(context), message.get("__openclaw") or {}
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


def _conversation_info(context: str) -> Event:
    for title, body in re.findall(_METADATA, context, re.DOTALL):
        with suppress(ValueError, TypeError):
            if title == "Conversation info":
                return dict(json.loads(body))
    return {}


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
