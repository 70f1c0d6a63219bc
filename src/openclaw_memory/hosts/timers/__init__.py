"""The services that can call `tick`, and the variables that they give it.

Start with `hosts/timer.py`, the plugin that chooses among them. `systemd` and `launchd` have the same functions.
"""

from pathlib import Path
from typing import TYPE_CHECKING

from openclaw_memory import lazy
from openclaw_memory.system import registry

if TYPE_CHECKING:
    from . import account, launchd, systemd, variables
else:
    __getattr__ = lazy.submodules(__name__)

UNIT = "agent-learn-distill"


def variables_file() -> Path:
    return registry.folder() / "timer.env"
