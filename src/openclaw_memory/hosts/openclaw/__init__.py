"""OpenClaw: its gateway loads `hooks/openclaw/index.js`, which forwards each event to one `serve` process.

Start with `events.py`, and with `sessions.py` for who is speaking. Three modules are plugins: `plugin.py` installs
(`setup.py`) and uses the gateway (`services.py`), `checks.py` is pre-flight (`inspection.py`), and `transcripts.py`
reads past conversations (`history.py`, `messages.py`).
"""

from typing import TYPE_CHECKING

from openclaw_memory import lazy

if TYPE_CHECKING:
    from . import history, inspection, services, setup, stores
else:
    __getattr__ = lazy.submodules(__name__)
