"""Finding passages in the workspace's Markdown: when asked (start at `find`), and unasked in each turn (`recall`).

Indexing: `document` and `messages` turn files into passages, and `index` keeps them in `store` and `memory_store`.
Searching: `question` weighs the words, a store nominates passages, `ranking` scores them and `excerpt` cuts them.
"""

from typing import TYPE_CHECKING

from openclaw_memory import lazy

if TYPE_CHECKING:
    from . import document, endpoint, find, health, index, meaning, messages, reading, recall, settings, tools
else:
    __getattr__ = lazy.submodules(__name__)
