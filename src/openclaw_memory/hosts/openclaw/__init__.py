"""OpenClaw."""

from typing import TYPE_CHECKING

from openclaw_memory import lazy

if TYPE_CHECKING:
    from . import history, inspection, services, setup, stores
else:
    __getattr__ = lazy.submodules(__name__)
