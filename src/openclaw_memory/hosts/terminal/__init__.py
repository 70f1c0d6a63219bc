"""Claude Code and Grok Build: the hosts that run a command for each hook."""

from typing import TYPE_CHECKING

from openclaw_memory import lazy

if TYPE_CHECKING:
    from . import checks, context, events, git, models, setup, transcripts
else:
    __getattr__ = lazy.submodules(__name__)
