"""One reminder for a call that uses an address, a host or a path which CORE.md has since replaced."""

from collections.abc import Iterator
from typing import Any

from openclaw_memory.core import retired
from openclaw_memory.core.retired import Retired
from openclaw_memory.features import guard
from openclaw_memory.language import tr
from openclaw_memory.session import Session
from openclaw_memory.text import literals
from openclaw_memory.workspace import Workspace

from .calls import strings
from .record import Objection
from .shell.effects import Effects
from .shell.paths import inside

_SEARCHES = ("grep", "rg", "ag", "sed")


def objections(
    workspace: Workspace, session: Session, params: dict[str, Any], effects: Effects, trusted: bool
) -> Iterator[Objection]:
    for former in retired.values(workspace):
        if not _is_used(workspace, former, params, effects):
            continue
        proposed = guard.knowledge.Knowledge(workspace, session).proposed.get(former.key, ())
        if former.old not in proposed and guard.knowledge.is_first_reminder(workspace, session, f"former:{former.old}"):
            yield Objection("reminder", former.old, _reason(former, discloses=trusted or former.public))


def _reason(former: Retired, *, discloses: bool) -> str:
    if discloses:
        return tr(
            "{old} is out of date: {key} is now {new}. Use that, or repeat the call if you do mean the former one.",
            old=former.old,
            key=former.key,
            new=former.new,
        )
    return tr(
        "{old} is out of date, and the facts are withheld in this chat. Ask the owner, "
        "or repeat the call if you do mean the former one.",
        old=former.old,
    )


def _is_used(workspace: Workspace, former: Retired, params: dict[str, Any], effects: Effects) -> bool:
    """Searching for it, replacing it and telling of the change are no use of it."""
    if former.old in effects.hosts or former.old in effects.script_hosts:
        return True
    if any(former.is_left_in(said.text) for said in effects.texts):
        return True
    if former.kind == "machine" or any(literals.holds(text, former.new) for _, text in strings(params)):
        return False
    commands = effects.programs + effects.remote_commands
    if any(argv[0] in _SEARCHES for argv in commands):
        return False
    if former.kind == "path" and any(inside(touch.path, str(workspace.path(former.old))) for touch in effects.touches):
        return True
    return bool(commands or effects.hosts) and any(literals.holds(text, former.old) for _, text in strings(params))
