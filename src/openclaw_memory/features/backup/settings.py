"""The `backup` section of the settings."""

from msgspec import Struct

from openclaw_memory.workspace import Workspace


class BackupSettings(Struct, frozen=True):
    enabled: bool = True
    """`false` stops the copying."""


def of(workspace: Workspace) -> BackupSettings:
    return workspace.section("backup", BackupSettings)
