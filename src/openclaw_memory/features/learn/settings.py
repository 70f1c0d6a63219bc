"""The `learn` section of the settings."""

from typing import Annotated

from msgspec import Meta, Struct

from openclaw_memory.system.keyfiles import KeyFile
from openclaw_memory.workspace import Workspace

Count = Annotated[int, Meta(ge=0)]
Positive = Annotated[int, Meta(ge=1)]


class Settings(Struct, frozen=True):
    command: tuple[str, ...] = ()
    """A model program, as an argv list."""
    url: str | None = None
    """An OpenAI-compatible endpoint."""
    key_file: KeyFile | None = None
    """A file that holds that endpoint's key."""
    model: str | None = None
    """The model's name, such as a cheaper one; by default the host's."""
    timeout: Annotated[float, Meta(gt=0)] = 120
    """Seconds for one call."""
    idle_minutes: Count = 25
    """The silence after which a conversation is read."""
    min_turns: Positive = 2
    """User turns that a conversation needs."""
    user_turns: Positive = 12
    """User turns in one excerpt."""
    assistant_tails: Count | None = None
    """Show only so many of an excerpt's last answers; by default all."""
    tail_chars: Positive | None = None
    """Show only so much of the end of each answer; by default all."""
    excerpt_chars: Annotated[int, Meta(ge=500)] = 24_000
    """Characters in one excerpt."""
    max_lines: Annotated[int, Meta(ge=5)] = 80
    """The lines that LEARNED.md may have."""
    max_chars: Annotated[int, Meta(ge=600)] = 8_000
    """The characters that LEARNED.md may have, and that all lessons in a turn share."""
    calls_per_day: Count = 150
    """Model calls a day for this agent, checks and forced runs included."""
    calls_per_run: Positive = 30
    """Model calls in one `tick`."""
    backlog_days: Count = 1
    """How far before the first install to read."""
    auto_accept: bool = False
    """Accept gotchas and decisions on Sunday without a person."""


def of(workspace: Workspace) -> Settings:
    return workspace.section("learn", Settings)
