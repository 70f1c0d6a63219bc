"""Many agents from one folder of blocks: rendering, approval, onboarding and shared lessons."""

from typing import TYPE_CHECKING

from openclaw_memory import lazy

if TYPE_CHECKING:
    from . import approvers, chat, checklist, colleagues, facts, folder, inbox, logs, narrowing, pages, standing
else:
    __getattr__ = lazy.submodules(__name__)
