"""Layer I: the hard facts in CORE.md."""

from typing import TYPE_CHECKING

from openclaw_memory import lazy

if TYPE_CHECKING:
    from . import (
        access,
        approval,
        block,
        chat,
        draft,
        editing,
        exposure,
        parser,
        prompt,
        proposals,
        retired,
        scans,
        settling,
        setup,
        sources,
    )
else:
    __getattr__ = lazy.submodules(__name__)
