"""Checks that prove memory works."""

from typing import TYPE_CHECKING

from openclaw_memory import lazy

if TYPE_CHECKING:
    from . import (
        alerts,
        causes,
        firing,
        grading,
        guardian,
        history,
        leaks,
        local,
        outbound,
        overview,
        patrol,
        preflight,
        questions,
        quiz,
        report,
        services,
        settings,
    )
else:
    __getattr__ = lazy.submodules(__name__)
