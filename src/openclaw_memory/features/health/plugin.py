"""Health's hooks."""

from typing import TYPE_CHECKING

from openclaw_memory import audience
from openclaw_memory.hookspecs import hookimpl
from openclaw_memory.hookspecs.agent import Command, Job, Piece, Protected, Tool
from openclaw_memory.hookspecs.health import Alert, Finding
from openclaw_memory.hookspecs.hosts import Setup
from openclaw_memory.session import Session
from openclaw_memory.workspace import Workspace

if TYPE_CHECKING:
    from msgspec import Struct


@hookimpl(tryfirst=True)  # so that the log which the turn is shown already has what was cleared
def bootstrap_inject(workspace: Workspace, session: Session) -> list[Piece]:
    from . import patrol, quiz

    if not audience.is_trusted(workspace, session):
        return []
    return patrol.notice(workspace, session) + quiz.reminder(workspace, session)


@hookimpl
def checks(workspace: Workspace, offline: bool) -> list[Finding]:
    from .preflight import own_checks

    return own_checks(workspace, offline)


@hookimpl(trylast=True)  # pre-flight judges what the other jobs have done
def jobs() -> list[Job]:
    from . import guardian, patrol

    return [Job("guardian", 0, guardian.watch), Job("preflight", 0, patrol.patrol)]


@hookimpl
def host_started(workspace: Workspace) -> None:
    from . import firing, guardian, patrol

    firing.watch_from_now(workspace)
    if guardian.guard(workspace, restore=True).jobs:
        patrol.recheck(workspace)


@hookimpl(specname="alert")
def alert_owner(workspace: Workspace, alert: Alert) -> None:
    workspace.hooks.strict("notify", workspace, text=alert.text)


@hookimpl(specname="alert")
def alert_webhook(workspace: Workspace, alert: Alert) -> None:
    from .settings import alert_settings

    if url := alert_settings(workspace).webhook:
        from .outbound import to_webhook

        to_webhook(url, alert)


@hookimpl(specname="alert")
def alert_openproject(workspace: Workspace, alert: Alert) -> None:
    from .settings import alert_settings

    if project := alert_settings(workspace).openproject:
        from .outbound import to_openproject

        to_openproject(workspace, project, alert)


@hookimpl
def protected(workspace: Workspace) -> list[Protected]:
    from .settings import alert_settings

    project = alert_settings(workspace).openproject
    return (
        [Protected(project.token_file, "stays", "alerts need the OpenProject key", holds_keys=True)] if project else []
    )


@hookimpl
def install(workspace: Workspace, setup: Setup) -> None:
    from . import firing, local

    if not setup.dry_run:
        firing.watch_from_now(workspace)
        local.note_files(workspace)


@hookimpl
def tools() -> list[Tool]:
    from .quiz import TOOL

    return [TOOL]


@hookimpl
def commands() -> list[Command]:
    from .overview import in_chat

    return [Command("memory status", "show how memory stands", in_chat)]


@hookimpl
def settings() -> "dict[str, type[Struct]]":
    from .settings import AlertSettings, GuardianSettings, HealthSettings

    return {"health": HealthSettings, "guardian": GuardianSettings, "alerts": AlertSettings}


@hookimpl
def cli() -> dict[str, str]:
    commands = {name: f"{name}_command" for name in ("preflight", "quiz", "guardian")}
    commands |= {"status": "status", "report": "report"}
    return {name: f"openclaw_memory.features.health.cli:{target}" for name, target in commands.items()}
