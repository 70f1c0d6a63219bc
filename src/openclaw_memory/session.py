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
    conversation: str | None = None
    """The `Conversation.id` under which the host's own transcript has this turn; `id` by default."""
    incognito: bool = False
    """Nothing that is said is recorded."""
    automatic: bool = False
    """No person wrote this turn's prompt, so neither it nor the answer is recorded."""
    linked: tuple[str, ...] = ()
    """The sender's other identities, which the host knows to be the same person."""
    host_owners: tuple[str | int, ...] = ()
    """Everyone whom the host lists as an owner."""
    shown_files: tuple[str, ...] = ()
    """Notes that the host itself shows the model whole, so that recall need not."""

    @property
    def is_chat(self) -> bool:
        """People talk here, unlike in a cron run, a heartbeat or a subagent."""
        return self.kind in ("direct", "group")


OPERATOR = Session("operator", "direct")
"""A person at the command line, or a program that calls the Python API."""
