"""The learning loop's hooks."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from msgspec import Struct, structs

from openclaw_memory import audience
from openclaw_memory.features import learn
from openclaw_memory.hookspecs import hookimpl
from openclaw_memory.hookspecs.agent import Command, Job, Note, Piece, Protected, Verdict
from openclaw_memory.hookspecs.forgetting import Holder
from openclaw_memory.hookspecs.health import Finding, Panel
from openclaw_memory.hookspecs.hosts import Setup
from openclaw_memory.hookspecs.learning import Completion, Conversation, ModelRequest, Turn
from openclaw_memory.hookspecs.search import Source
from openclaw_memory.language import tr, tr_later
from openclaw_memory.session import Session
from openclaw_memory.workspace import Workspace

if TYPE_CHECKING:
    from openclaw_memory.text.phrases import Phrase


@hookimpl
def session_end(workspace: Workspace, session: Session, transcript: str | None) -> None:
    learn.store.enqueue(workspace, session, transcript)


@hookimpl
def bootstrap_inject(workspace: Workspace, session: Session, delivered: list[str]) -> list[Piece]:
    return learn.delivery.pieces(workspace, delivered) if audience.is_trusted(workspace, session) else []


@hookimpl
def pre_tool(workspace: Workspace, session: Session, tool: str, params: dict[str, Any]) -> Verdict | None:
    reason = learn.reminders.before(workspace, session, tool, params)
    return {"verdict": "block", "reason": reason} if reason else None


@hookimpl
def post_tool(
    workspace: Workspace, session: Session, tool: str, params: dict[str, Any], result: str, failed: bool | None
) -> Note | None:
    note = learn.reminders.after(workspace, session, tool, params, result, failed)
    return {"note": note} if note else None


@hookimpl
def core_changed(workspace: Workspace) -> None:
    learn.review.drop_settled_conflicts(workspace)


@hookimpl
def complete(workspace: Workspace, request: ModelRequest) -> Completion | None:
    model = learn.models.choose(workspace)
    chosen = learn.settings.of(workspace)
    request = structs.replace(request, timeout=max(request.timeout, chosen.timeout), model=chosen.model)
    return model(request) if model else None


@hookimpl
def settings() -> dict[str, type[Struct]]:
    return {"learn": learn.settings.Settings}


@hookimpl
def jobs() -> list[Job]:
    return [Job("learn", 0, learn.distiller.job), Job("digest", 0, learn.review.weekly_digest)]


@hookimpl
def commands() -> list[Command]:
    return [
        Command("learn", tr("turn this conversation into lessons now"), learn.distiller.chat, "members"),
        Command("memory inbox", tr("list the lessons that wait; then `accept ID` or `reject ID`"), learn.review.chat),
    ]


@hookimpl
def cli() -> dict[str, str]:
    return {name: f"openclaw_memory.features.learn.cli:{name}" for name in ("learn", "lessons", "inbox")}


@hookimpl
def sources(workspace: Workspace) -> list[Source]:
    paths = learn.store.paths(workspace)
    return [
        Source("lessons", paths["active"]),
        Source("lessons", paths["shared"]),
        Source("archive", paths["archived"], recall=True),
        Source("archive", learn.store.overflow(workspace), recall=True),
        Source("findings", paths["finding"], recall=True),
    ]


@hookimpl
def protected(workspace: Workspace) -> list[Protected]:
    reason = tr_later("A person accepts shared instructions with `openclaw-memory inbox`.")
    return [Protected(str(learn.store.paths(workspace)["shared"]), "read-only", reason)]


@hookimpl
def holders(workspace: Workspace, phrase: "Phrase") -> list[Holder]:
    return learn.forgetting.holders(workspace, phrase)


@hookimpl
def quotes(workspace: Workspace, phrase: "Phrase") -> list[Holder]:
    return learn.forgetting.quotes(workspace, phrase)


@hookimpl
def merge_rows(workspace: Workspace, table: str, rows: list[dict[str, Any]]) -> bool:
    return learn.restoring.merge(workspace, table, rows)


@hookimpl
def restored(workspace: Workspace) -> None:
    learn.restoring.write_files(workspace)


@hookimpl
def withheld(workspace: Workspace, conversation: Conversation) -> Callable[[Turn], bool] | None:
    return learn.forgetting.withheld(workspace, conversation)


@hookimpl
def install(workspace: Workspace, setup: Setup) -> None:
    learn.installing.install(workspace, setup)


@hookimpl
def uninstall(workspace: Workspace, setup: Setup) -> None:
    learn.installing.uninstall(workspace, setup)


@hookimpl
def checks(workspace: Workspace) -> list[Finding]:
    return learn.health.checks(workspace)


@hookimpl
def status(workspace: Workspace, detail: bool) -> Panel:
    return learn.health.status(workspace, detail)
