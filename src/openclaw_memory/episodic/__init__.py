"""Layer II: the append-only log of what happened."""

from typing import TYPE_CHECKING

from openclaw_memory import lazy

if TYPE_CHECKING:
    from . import automatic, log, tool
else:
    __getattr__ = lazy.submodules(__name__)
