"""Finding passages in the workspace's Markdown."""

from typing import TYPE_CHECKING

from openclaw_memory import lazy

if TYPE_CHECKING:
    from . import document, endpoint, find, index, meaning, messages, recall, settings, tools
else:
    __getattr__ = lazy.submodules(__name__)
