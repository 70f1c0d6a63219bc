"""Wiki.js as the knowledge base."""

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
        records,
        settings,
        site,
        sync,
        withheld,
    )
else:
    __getattr__ = lazy.submodules(__name__)
