"""Lessons distilled from finished conversations."""

from typing import TYPE_CHECKING

from openclaw_memory import lazy

if TYPE_CHECKING:
    from . import delivery, distiller, forgetting, models, reminders, restoring, review, settings, sheets, store, upkeep
else:
    __getattr__ = lazy.submodules(__name__)
