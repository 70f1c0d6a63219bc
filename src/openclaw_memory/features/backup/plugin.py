"""The backup's hooks."""

from collections.abc import Callable
from pathlib import Path
from sqlite3 import Connection
from typing import TYPE_CHECKING

from msgspec import Struct

from openclaw_memory import core, hookspecs
from openclaw_memory.errors import Problem
from openclaw_memory.features import backup
from openclaw_memory.hookspecs import hookimpl
from openclaw_memory.hookspecs.agent import Job, Protected
from openclaw_memory.hookspecs.forgetting import Holder
from openclaw_memory.hookspecs.health import Finding, Panel
from openclaw_memory.hookspecs.hosts import Setup
from openclaw_memory.hookspecs.learning import Turn
from openclaw_memory.language import tr_later
from openclaw_memory.system import registry
from openclaw_memory.workspace import Workspace

if TYPE_CHECKING:
    from openclaw_memory.text.phrases import Phrase


@hookimpl
def settings() -> dict[str, type[Struct]]:
    return {"backup": backup.settings.BackupSettings}


@hookimpl(tryfirst=True)
def bootstrap_inject(workspace: Workspace) -> None:
    """A turn takes no backup, unless that may mend the facts which it is about to be given."""
    try:
        is_damaged = core.approval.approved_text(workspace) == ""
    except Problem:
        is_damaged = True
    if is_damaged:
        backup.taking.take(workspace, always=True)
    backup.place.say_if_lost(workspace)


@hookimpl(trylast=True)  # after what the other jobs write
def jobs() -> list[Job]:
    return [Job("backup", 0, backup.taking.take)]


@hookimpl
def worth_keeping(workspace: Workspace) -> None:
    backup.taking.take(workspace)


@hookimpl
def files_changed(workspace: Workspace, paths: list[Path]) -> None:
    if paths == [core.approval.approved_file(workspace)]:
        backup.taking.take(workspace)


@hookimpl(trylast=True)
def install(workspace: Workspace, setup: Setup) -> None:
    if not setup.dry_run:
        workspace.hooks.each(hookspecs.backup.worth_keeping, workspace)
    if backup.place.lost_at(workspace) is not None:
        setup.next_steps.insert(0, backup.place.lost_message(workspace))


@hookimpl
def database_started(workspace: Workspace, name: str, connection: Connection) -> bool:
    return bool(backup.place.mark_in(workspace.root)) and backup.taking.fill_database(workspace, name, connection)


@hookimpl
def protected() -> list[Protected]:
    return [Protected(str(registry.backups()), "read-only", tr_later("it holds the backups of memory"))]


@hookimpl
def holders(workspace: Workspace, phrase: "Phrase") -> list[Holder]:
    return backup.forgetting.holders(workspace, phrase)


@hookimpl
def erasing(workspace: Workspace, erasure: Callable[[Workspace], object]) -> None:
    backup.forgetting.repeat(workspace, erasure)


@hookimpl(trylast=True)  # once the others have dropped what they derived
def text_erased(workspace: Workspace) -> None:
    backup.taking.take(workspace, erasure=True)


@hookimpl
def withheld(workspace: Workspace) -> Callable[[Turn], bool] | None:
    """What was forgotten is among what is lost, so until a restore no transcript may bring that time back."""
    until = backup.place.lost_at(workspace, of_the_state=True)
    if until is None:
        return None
    return lambda turn: turn.at is not None and turn.at <= until


@hookimpl
def checks(workspace: Workspace) -> list[Finding]:
    return [backup.status.finding(workspace)]


@hookimpl
def status(workspace: Workspace) -> Panel:
    return backup.status.panel(workspace)


@hookimpl
def cli() -> dict[str, str]:
    return {"backup": "openclaw_memory.features.backup.cli:backup"}
