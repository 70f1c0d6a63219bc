"""Lessons distilled from finished conversations."""

from typing import TYPE_CHECKING

from openclaw_memory import lazy

if TYPE_CHECKING:
    from . import (
        delivery,
        distiller,
        forgetting,
        health,
        lesson_files,
        models,
        reminders,
        restoring,
        review,
        settings,
        store,
    )
else:
    __getattr__ = lazy.submodules(__name__)
