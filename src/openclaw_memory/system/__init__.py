"""Files, state, settings, HTTP, keys and processes."""

from typing import TYPE_CHECKING

from openclaw_memory import lazy

if TYPE_CHECKING:
    from . import http, migration, processes
else:
    __getattr__ = lazy.submodules(__name__)
