"""Backups: a copy, outside the workspace, of all that cannot be rebuilt.

Start at `taking`, which copies what `contents` and `tables` list into the `archive`, and then read `restoring`.
`place` says where a backup is, `status` what it holds, and `forgetting` erases a text from it.
"""

from typing import TYPE_CHECKING

from openclaw_memory import lazy

if TYPE_CHECKING:
    from . import archive, forgetting, place, restoring, settings, status, tables, taking
else:
    __getattr__ = lazy.submodules(__name__)
