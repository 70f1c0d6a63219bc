"""Backups: a copy, outside the workspace, of all that cannot be rebuilt."""

from typing import TYPE_CHECKING

from openclaw_memory import lazy

if TYPE_CHECKING:
    from . import archive, forgetting, place, restoring, settings, tables, taking, upkeep
else:
    __getattr__ = lazy.submodules(__name__)
