"""Lessons distilled from finished conversations. Start at `distiller.run`; `plugin` has the hooks.

A conversation's way: `queue` says that it is due, `excerpt` cuts it up, and `reply` asks one of the `models` for
changes. `proposal` tests each against the exact `evidence`, `check` has the model confirm it, and `judge` applies it.

`lessons` keeps the result, in the database and in the `lesson_files`. `delivery` and `reminders` bring it to the agent.
People manage it through `review`, `forgetting` and `cli`.
"""

from typing import TYPE_CHECKING

from openclaw_memory import lazy

if TYPE_CHECKING:
    from . import (
        delivery,
        distiller,
        forgetting,
        health,
        installing,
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
