"""The learning loop's hooks."""

from msgspec import Struct

from openclaw_memory import audience
from openclaw_memory.hookspecs import hookimpl
from openclaw_memory.hookspecs.agent import Command, Job, Piece, Protected
from openclaw_memory.hookspecs.health import Finding, Panel
from openclaw_memory.hookspecs.hosts import Setup
from openclaw_memory.hookspecs.learning import InboxItem
from openclaw_memory.hookspecs.search import Source
from openclaw_memory.session import Session
from openclaw_memory.workspace import Workspace


@hookimpl
def session_end(workspace: Workspace, session: Session, transcript: str | None) -> None:
    from .store import enqueue

    enqueue(workspace, session, transcript)


@hookimpl
def bootstrap_inject(workspace: Workspace, session: Session, delivered: list[str]) -> list[Piece]:
    from .delivery import pieces

    return pieces(workspace, delivered) if audience.is_trusted(workspace, session) else []


@hookimpl
def settings() -> dict[str, type[Struct]]:
    from .settings import Settings

    return {"learn": Settings}


@hookimpl
def jobs() -> list[Job]:
    from . import distiller, review

    return [Job("learn", 0, distiller.job), Job("digest", 0, review.promote)]


@hookimpl
def commands() -> list[Command]:
    from . import distiller, review

    return [
        Command("learn", "turn this conversation into lessons now", distiller.chat, "trusted"),
        Command("memory inbox", "list the lessons that wait; then `accept ID` or `reject ID`", review.chat),
    ]


@hookimpl
def cli() -> dict[str, str]:
    return {name: f"openclaw_memory.features.learn.cli:{name}" for name in ("learn", "lessons", "inbox")}


@hookimpl
def sources(workspace: Workspace) -> list[Source]:
    from .store import paths

    return [
        Source("archive" if state == "archived" else "lessons", path, recall=state == "archived")
        for state, path in paths(workspace).items()
    ]


@hookimpl
def protected(workspace: Workspace) -> list[Protected]:
    from .store import paths

    reason = "A person accepts shared instructions with `openclaw-memory inbox`."
    return [Protected(str(paths(workspace)["shared"]), "read-only", reason)]


@hookimpl
def inbox(workspace: Workspace) -> list[InboxItem]:
    from . import review

    return review.inbox(workspace)


@hookimpl
def settle(workspace: Workspace, item: str, accept: bool) -> bool:
    from . import review

    waiting = any(each.id == item for each in review.inbox(workspace))
    return waiting and bool(review.settle(workspace, [item], accept))


@hookimpl
def accepted(workspace: Workspace) -> list[InboxItem]:
    from . import review

    return review.accepted(workspace)


@hookimpl
def install(workspace: Workspace, setup: Setup) -> None:
    from . import upkeep

    upkeep.install(workspace, setup)


@hookimpl
def uninstall(workspace: Workspace, setup: Setup) -> None:
    from . import upkeep

    upkeep.uninstall(workspace, setup)


@hookimpl
def checks(workspace: Workspace) -> list[Finding]:
    from . import upkeep

    return upkeep.checks(workspace)


@hookimpl
def status(workspace: Workspace, detail: bool) -> Panel:
    from . import upkeep

    return upkeep.status(workspace, detail)
