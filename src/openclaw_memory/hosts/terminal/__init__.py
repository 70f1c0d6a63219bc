"""Claude Code and Grok Build: the hosts that run a command for each hook.

Start with `events.py`. A payload comes through `hooks/terminal/gate.sh`, `payloads.py` puts it in our terms, and
`claude.py` or `grok.py` gets the answer to the model. `layout.py` says where each host keeps things, and `plugin.py`
leads to the rest: installing (`setup.py`), pre-flight (`checks.py`) and past conversations (`transcripts.py`).
"""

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
