"""The `learn` section of the settings."""

from typing import Annotated

from msgspec import Meta, Struct

from openclaw_memory.system.keyfiles import KeyFile
from openclaw_memory.workspace import Workspace

Count = Annotated[int, Meta(ge=0)]
Positive = Annotated[int, Meta(ge=1)]


class Settings(Struct, frozen=True):
    command: tuple[str, ...] = ()
    url: str | None = None
    key_file: KeyFile | None = None
    model: str | None = None
    timeout: Annotated[float, Meta(gt=0)] = 120
    idle_minutes: Count = 25
    min_turns: Positive = 2
    user_turns: Positive = 12
    assistant_tails: Count | None = None
    tail_chars: Positive | None = None
    excerpt_chars: Annotated[int, Meta(ge=500)] = 24_000
    max_lines: Annotated[int, Meta(ge=5)] = 80
    max_chars: Annotated[int, Meta(ge=600)] = 8_000
    calls_per_day: Count = 150
    calls_per_run: Positive = 30
    backlog_days: Count = 1
    auto_accept: bool = False


def of(workspace: Workspace) -> Settings:
    return workspace.section("learn", Settings)
