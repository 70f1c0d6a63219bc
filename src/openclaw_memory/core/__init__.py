"""Layer I: the hard facts in CORE.md. Start at `plugin`, which puts them into every turn.

- Reading: `parser`, with `outline` and `facts`, makes a `model.Core`. `approval` keeps the copy that is delivered.
- Delivering: `prompt` fits a turn's pieces into the host's limit, and `block` keeps the public facts in AGENTS.md.
- Changing: `proposals` wait for a person, `settling` shows and approves them, and `editing` writes them.
  `retired` remembers the values that they replaced, and `draft` makes a first CORE.md.
- The workspace's files: `sources` lists them, `scans` says which changed, and `access` which must stay closed.
"""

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
