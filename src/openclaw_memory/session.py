"""Who is talking, and where."""

from msgspec import Struct


class Session(Struct, frozen=True):
    """One chat or run as the host describes it. `audience` decides what it may see."""

    id: str
    """The host's session key, which outlives `/new`."""
    kind: str = "unknown"
    """direct, group, cron, heartbeat or subagent; anything else is untrusted."""
    agent: str | None = None
    sender: str | int | None = None
    """`channel:id`, or a bare id. None in a direct session means the host's operator."""
    chat: str | int | None = None
    parent: "str | Session | None" = None
    """The session, or the id of the session, that started a subagent or a run."""
    owner: bool = False
    """The host itself lists the sender as an owner."""
    keeps_context: bool = False
    """The host keeps injected `turn` text in the conversation, so it need not be sent again."""
    cwd: str | None = None
    """Where relative paths in tool calls start; the workspace by default."""


OPERATOR = Session("operator", "direct")
"""A person at the command line, or a program that calls the Python API."""
