"""The guard on tool calls and replies."""

from typing import TYPE_CHECKING

from openclaw_memory import lazy

if TYPE_CHECKING:
    from . import (
        addresses,
        calls,
        commands,
        former,
        judge,
        keys,
        knowledge,
        made,
        moves,
        notes,
        outside,
        privacy,
        proposing,
        protection,
        provenance,
        record,
        settings,
    )
else:
    __getattr__ = lazy.submodules(__name__)
