"""What happened: the append-only log, the record of conversations, and forgetting.

Start at `log`, which appends and reads entries in the form that `entry` gives them. Code writes some through
`automatic`, and the agent through `tool`. The `record` package keeps conversations word for word. `forgetting` erases
a text from all that memory wrote, and `redaction` does the log's part of that.
"""

from typing import TYPE_CHECKING

from openclaw_memory import lazy

if TYPE_CHECKING:
    from . import automatic, forgetting, log, redaction, tool
else:
    __getattr__ = lazy.submodules(__name__)
