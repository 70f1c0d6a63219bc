"""The record: every exchange of a trusted chat or a member, verbatim and dated.

`live` writes it from the hooks and `importing` from hosts' transcripts, both through `cleaning`. `store` keeps the
files, in the form that `message` gives them. Search indexes them, and the distiller reads them through `reading`.
`work` follows commands from a failure to what then worked, and `fixes` tells the agent when the error comes back.
"""

from typing import TYPE_CHECKING

from openclaw_memory import lazy

if TYPE_CHECKING:
    from . import commands, conversation, erasing, fixes, importing, live, resuming, settings, store
else:
    __getattr__ = lazy.submodules(__name__)
