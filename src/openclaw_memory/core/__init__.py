"""Layer I: the hard facts in CORE.md."""

from typing import TYPE_CHECKING

from openclaw_memory import lazy

if TYPE_CHECKING:
    from . import block, chat, draft, parser, prompt, scans, setup, sources
else:
    __getattr__ = lazy.submodules(__name__)
