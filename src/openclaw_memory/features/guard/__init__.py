"""The guard: it stops a tool call or a reply that would use an invented address, harm memory or leak it.

Start at `judge.py`. `calls.py` and `shell/` turn a call into its `Effects`; `commands`, `privacy`, `touches`,
`addresses` and `former` each raise their `Objection`s to those; `record.py` keeps what was stopped.
`provenance.py` learns where addresses came from, and `knowledge.py` remembers it.
"""

from typing import TYPE_CHECKING

from openclaw_memory import lazy

if TYPE_CHECKING:
    from . import (
        addresses,
        calls,
        commands,
        former,
        judge,
        keys,
        knowledge,
        made,
        moves,
        notes,
        outside,
        privacy,
        proposing,
        protection,
        provenance,
        record,
        settings,
        touches,
    )
else:
    __getattr__ = lazy.submodules(__name__)
