"""The `record` section of the settings."""

from typing import Annotated

from msgspec import Meta, Struct

from openclaw_memory.workspace import Workspace

SOURCE = "conversations"
FOLDER = "conversations-v1"
DAY = 86400


class RecordSettings(Struct, frozen=True):
    enabled: bool = True
    """`false` stores nothing new. What is stored stays, and lessons are learned from the host's transcript."""
    past: bool = True
    """`false` imports no past conversations."""
    days: Annotated[int, Meta(ge=1)] | None = None
    """Days older than this are deleted on `tick`, and not imported."""


def of(workspace: Workspace) -> RecordSettings:
    return workspace.section("record", RecordSettings)


def oldest_kept(workspace: Workspace) -> float:
    days = of(workspace).days
    return workspace.clock() - days * DAY if days else 0
