"""Whom OpenClaw's runs belong to."""

import msgspec

from openclaw_memory import audience
from openclaw_memory.hosts.openclaw.sessions import Context, session_of

TELEGRAM = {"channel": "telegram", "trigger": "user"}
HEARTBEAT = {"channel": "telegram", "trigger": "heartbeat"}
RUNS = [
    ("main", {"channel": "webchat", "senderId": "cli"}, "direct", True),
    ("main", {**TELEGRAM, "senderId": "1", "chatId": "1"}, "direct", True),
    ("main", {**TELEGRAM, "senderId": "7", "chatId": "7"}, "direct", False),
    ("main", {**TELEGRAM, "senderId": "1", "chatId": "-5"}, "group", False),
    ("main", TELEGRAM, "unknown", False),
    ("main", {**HEARTBEAT, "chatId": "1"}, "heartbeat", True),
    ("main", {**HEARTBEAT, "chatId": "7"}, "heartbeat", False),
    ("telegram:direct:7", {"trigger": "heartbeat"}, "heartbeat", False),
    ("telegram:direct:7", {"channel": "webchat"}, "direct", False),
    ("telegram:work:direct:1", {}, "direct", True),
    ("direct:1", {**TELEGRAM, "senderId": "1"}, "direct", True),
    ("telegram:group:-5:topic:3", {**TELEGRAM, "senderId": "1"}, "group", False),
    ("telegram:group:-5", {"channel": "webchat"}, "group", False),
    ("discord:channel:5", {"trigger": "heartbeat"}, "group", False),
    ("cron:job:run:1", {"trigger": "cron"}, "cron", True),
    ("hook:gmail:1", {"trigger": "cron"}, "unknown", False),
    ("subagent:1", {"channel": "webchat"}, "subagent", False),
    ("main", {"inputProvenance": {"kind": "inter_session", "sourceSessionKey": "agent:b:x"}}, "cron", False),
]


def test_kind_and_trust(workspace, home):
    for key, context, kind, trusted in RUNS:
        ctx = msgspec.convert({"sessionKey": f"agent:main:{key}", **context}, Context)
        session = session_of(ctx, str(home), ["telegram:1"])
        assert (session.agent, session.kind, audience.is_trusted(workspace, session)) == ("main", kind, trusted), ctx
