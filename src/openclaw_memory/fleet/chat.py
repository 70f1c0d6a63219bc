"""`/memory fleet`: the owner reviews the merged inbox where the digest arrives."""

import getpass

from openclaw_memory.errors import Problem
from openclaw_memory.session import Session
from openclaw_memory.workspace import Workspace

from . import inbox

_USAGE = "Use /memory fleet, /memory fleet accept ID [ID ...] [for ROLE], or /memory fleet reject ID [ID ...]."


def review(workspace: Workspace, session: Session, args: str) -> str:
    fleet, groups, notes = inbox.visible(workspace)
    verb, *words = args.replace(",", " ").split() or [""]
    role = None
    if len(words) > 2 and words[-2].lower() in ("for", "для", "--role"):
        words, role = words[:-2], words[-1]
    if not verb:
        return "\n\n".join([inbox.describe_groups(groups, workspace.settings.language), *notes])
    if verb.lower() == "accept" and words:
        by = str(session.sender or getpass.getuser())
        return "\n".join(inbox.accept(fleet, inbox.pick(groups, words), role, by))
    if verb.lower() == "reject" and words:
        inbox.settle(fleet, inbox.pick(groups, words), accepted=False)
        return f"Rejected {', '.join(words)}."
    raise Problem(_USAGE)
