"""The guard on tool calls and replies."""

from typing import TYPE_CHECKING

from openclaw_memory import lazy

if TYPE_CHECKING:
    from . import calls, commands, judge, knowledge, notes, outside, privacy, protection, provenance, record, settings
else:
    __getattr__ = lazy.submodules(__name__)
