"""Claude Code and Grok Build: the hosts that run a command for each hook."""

from typing import TYPE_CHECKING

from openclaw_memory import lazy

if TYPE_CHECKING:
    from . import (
        checks,
        claude,
        context,
        events,
        gate,
        git,
        grok,
        mentions,
        models,
        notes,
        reads,
        rules,
        settings,
        setup,
        transcripts,
    )
else:
    __getattr__ = lazy.submodules(__name__)
