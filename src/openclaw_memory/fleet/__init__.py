"""Many agents from one folder of blocks, which people edit and approve.

Start with `folder` (the folder and its approvals), `blueprint` (what one state of it gives each agent) and `delivery`
(writing that into a workspace). Hooks read only what was delivered, through `member`. `screen` keeps servers from the
roles that may not see them. People come in through `cli` and `chat`, and agents through `tool`. New agents join by
`onboarding`, and existing ones by `adoption`.
"""

from typing import TYPE_CHECKING

from openclaw_memory import lazy

if TYPE_CHECKING:
    from . import approvers, chat, checklist, colleagues, facts, folder, inbox, logs, narrowing, pages, status
else:
    __getattr__ = lazy.submodules(__name__)
