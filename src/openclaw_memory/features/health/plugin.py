"""Health's hooks."""

from typing import TYPE_CHECKING

from openclaw_memory import audience, hookspecs
from openclaw_memory.features import health
from openclaw_memory.hookspecs import hookimpl
from openclaw_memory.hookspecs.agent import Command, Job, Piece, Tool
from openclaw_memory.hookspecs.forgetting import Holder
from openclaw_memory.hookspecs.health import Alert, Finding
from openclaw_memory.hookspecs.hosts import Setup
from openclaw_memory.language import tr
from openclaw_memory.session import Session
from openclaw_memory.workspace import Workspace

if TYPE_CHECKING:
    from msgspec import Struct

    from openclaw_memory.text.phrases import Phrase


@hookimpl
def bootstrap_inject(workspace: Workspace, session: Session, standing: bool) -> list[Piece]:
    if standing or not audience.is_trusted(workspace, session):
        return []
    return health.notices.for_turn(workspace, session) + health.quiz.reminder(workspace, session)


@hookimpl
def checks(workspace: Workspace, offline: bool) -> list[Finding]:
    return health.preflight.own_checks(workspace, offline)


@hookimpl(trylast=True)  # pre-flight judges what the other jobs have done
def jobs() -> list[Job]:
    return [Job("guardian", 0, health.guardian.watch), Job("preflight", 0, health.scheduled.tick)]


@hookimpl
def host_started(workspace: Workspace) -> None:
    health.hook_checks.watch_from_now(workspace)
    if health.guardian.guard(workspace, restore=True).jobs:
        health.scheduled.recheck(workspace)


@hookimpl(specname="alert")
def alert_owner(workspace: Workspace, alert: Alert) -> None:
    workspace.hooks.strict(hookspecs.health.notify, workspace, text=alert.text)


@hookimpl(specname="alert")
def alert_webhook(workspace: Workspace, alert: Alert) -> None:
    if url := health.settings.alert_settings(workspace).webhook:
        health.alert_targets.to_webhook(url, alert)


@hookimpl(specname="alert")
def alert_openproject(workspace: Workspace, alert: Alert) -> None:
    if project := health.settings.alert_settings(workspace).openproject:
        health.alert_targets.to_openproject(workspace, project, alert)


@hookimpl
def install(workspace: Workspace, setup: Setup) -> None:
    if not setup.dry_run:
        health.hook_checks.watch_from_now(workspace)
        health.file_checks.note_files(workspace)


@hookimpl
def holders(workspace: Workspace, phrase: "Phrase") -> list[Holder]:
    return health.incidents.holders(workspace, phrase)


@hookimpl
def text_erased(workspace: Workspace) -> None:
    (workspace.state_dir / "report.html").unlink(missing_ok=True)


@hookimpl
def tools() -> list[Tool]:
    return [health.quiz.TOOL]


@hookimpl
def commands() -> list[Command]:
    return [Command("memory status", tr("show how memory stands"), health.overview.in_chat)]


@hookimpl
def settings() -> "dict[str, type[Struct]]":
    return {
        "health": health.settings.HealthSettings,
        "guardian": health.settings.GuardianSettings,
        "alerts": health.settings.AlertSettings,
    }


@hookimpl
def cli() -> dict[str, str]:
    commands = {
        "preflight": "preflight_command",
        "quiz": "quiz_command",
        "guardian": "guardian_command",
        "secrets": "secrets",
        "status": "status",
        "report": "report",
    }
    return {name: f"openclaw_memory.features.health.cli:{target}" for name, target in commands.items()}
