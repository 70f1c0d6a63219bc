"""The `record` section of the settings."""

from typing import Annotated

from msgspec import Meta, Struct

from openclaw_memory.workspace import Workspace

SOURCE = "conversations"
FOLDER = "conversations-v1"
DAY = 86400


class RecordSettings(Struct, frozen=True):
    enabled: bool = True
    past: bool = True
    days: Annotated[int, Meta(ge=1)] | None = None


def of(workspace: Workspace) -> RecordSettings:
    return workspace.section("record", RecordSettings)


def oldest_kept(workspace: Workspace) -> float:
    days = of(workspace).days
    return workspace.clock() - days * DAY if days else 0
