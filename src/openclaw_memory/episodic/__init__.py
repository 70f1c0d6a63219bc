"""What happened: the append-only log, the record of conversations, and forgetting."""

from typing import TYPE_CHECKING

from openclaw_memory import lazy

if TYPE_CHECKING:
    from . import automatic, forgetting, log, redaction, tool
else:
    __getattr__ = lazy.submodules(__name__)
