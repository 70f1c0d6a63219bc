"""Wiki.js as the knowledge base: a mirror of its pages for search, and publishing that loses nobody's text.

Start with `plugin.py`, then `sync.py`, which holds the whole runs. Pages come down through `mirror.py` and `pull.py`,
and `find.py` searches them. They go up through `publish.py` (or `editing.py`, for an agent's edit): `plan.py` decides,
`screening.py` keeps private text back and `writer.py` writes. `client.py` makes every request.
"""

from typing import TYPE_CHECKING

from openclaw_memory import lazy

if TYPE_CHECKING:
    from . import (
        client,
        editing,
        find,
        freshness,
        health,
        outcome,
        params,
        publish,
        pull,
        records,
        settings,
        site,
        sync,
        withheld,
    )
else:
    __getattr__ = lazy.submodules(__name__)
