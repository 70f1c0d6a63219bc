"""The `learn`, `lessons` and `inbox` commands."""

import getpass
from pathlib import Path

import click
import msgspec

from openclaw_memory.features import learn as learn_package
from openclaw_memory.hookspecs.learning import shown_failure
from openclaw_memory.language import tr
from openclaw_memory.plugins.commandline import Result, examples, prints, progress, wants_json, with_workspace
from openclaw_memory.system import files
from openclaw_memory.workspace import Workspace

from . import delivery, distiller, labels, review
from .lessons import LIVE, Lesson, current
from .store import database

_LONGEST_LINE = 2**22


@click.command(epilog=examples("learn", "learn --transcript chat.jsonl", "learn --backlog 30"))
@click.option("--transcript", type=click.Path(path_type=Path, resolve_path=True), help="Read only this file.")
@click.option("--short", is_flag=True, help="Read the latest conversation even if it has too few turns.")
@click.option("--backlog", "backlog_days", type=click.IntRange(0), metavar="DAYS", help="Also read this far back.")
@click.option("--retry", is_flag=True, help="Also try the conversations that were set aside.")
@prints
@with_workspace
def learn(workspace: Workspace, transcript: Path | None, short: bool, backlog_days: int | None, retry: bool) -> Result:
    """Distil the unread conversations into lessons now."""
    with progress(tr("Distilling")):
        report = distiller.run(
            workspace, forced=True, transcript=transcript, short=short, backlog_days=backlog_days, retry=retry
        )
    warnings = []
    if transcript and (line := _first_damaged_line(transcript)):
        warnings.append(
            tr("{path}, line {line} is not JSON, so it and any like it were skipped.", path=transcript, line=line)
        )
    report.errors += [fault.message for fault in workspace.state.faults() if fault.key == "learn:mirror"]
    error = report.errors[0] if report.errors else report.stopped
    if report.changes and not error and not (delivery.is_mirrored(workspace) or delivery.is_tracked(workspace)):
        warnings.append(delivery.no_room_message())
    return Result(report, report.text, error=shown_failure(error), warnings=warnings)


def _first_damaged_line(path: Path) -> int | None:
    """The readers skip such a line, since a host may still be writing it. A person who names a file is told."""
    if path.suffix == ".zst":
        return None
    with path.open("rb") as file:
        for number, line in enumerate(files.lines(file, _LONGEST_LINE, blanks=True), 1):
            data = (line or b"").removeprefix(files.BOM.encode()).strip()
            if not data:
                continue
            try:
                msgspec.json.decode(data, type=msgspec.Raw)
            except (ValueError, RecursionError):
                return number
    return None


@click.group(invoke_without_command=True, epilog=examples("lessons list", "lessons why L3", "lessons forget L3"))
@prints
@click.pass_context
def lessons(context: click.Context) -> None:
    """List, explain, forget and undo lessons."""
    if context.invoked_subcommand is None:
        context.invoke(list_lessons, as_json=wants_json())


@lessons.command("list")
@click.option("--all", "everything", is_flag=True, help="Also the archived, held and past ones.")
@prints
@with_workspace
def list_lessons(workspace: Workspace, everything: bool) -> Result:
    """The lessons that the agent receives, and its findings."""
    lessons = current(workspace)
    if everything:
        listed = [lesson for lesson in lessons.by_id.values() if lesson.text]
    else:
        listed = lessons.having("active", "shared", "finding")
    data = {"lessons": [review.explain(lessons, lesson) for lesson in listed]}
    return Result(data, "\n".join(map(_listed, listed)) or tr("No lessons yet."))


def _listed(lesson: Lesson) -> str:
    line = f"{lesson.id:<5} [{labels.kind(lesson.kind)}] {lesson.text}"
    return line if lesson.state == "active" else f"{line} ({labels.state(lesson.state)})"


@lessons.command()
@click.argument("lesson")
@prints
@with_workspace
def why(workspace: Workspace, lesson: str) -> Result:
    """Where LESSON, an id or some of its words, came from."""
    lessons = current(workspace)
    named = lessons.named(lesson)
    data = review.explain(lessons, named)
    conversation = data["conversation"] or tr("none: written by hand")
    fields = [
        (tr("State"), labels.state(named.state)),
        (tr("Quote"), named.quote),
        (tr("Member"), named.member),
        (tr("Conversation"), f"{conversation} {named.title}".strip()),
        (tr("Date"), data["date"]),
        (tr("Until"), named.until),
        (tr("Contradicts"), named.conflict),
    ]
    for old in data["replaced"]:
        label = tr("Would replace") if named.state == "held" else tr("Replaced")
        text = old["text"] or tr("(forgotten)")
        fields.append((label, f"{old['id']} {text}"))
    lines = [f"{named.id} [{labels.kind(named.kind)}] {named.text}"]
    lines += [f"{label}: {value}" for label, value in fields if value]
    return Result(data, "\n".join(lines))


@lessons.command()
@click.argument("lesson")
@prints
@with_workspace
def forget(workspace: Workspace, lesson: str) -> Result:
    """Erase LESSON and its evidence from every copy. This cannot be undone."""
    name = learn_package.forgetting.forget(workspace, lesson, getpass.getuser())
    return Result({"forgotten": name}, tr("Forgot {id}.", id=name))


@lessons.command()
@prints
@with_workspace
def undo(workspace: Workspace) -> Result:
    """Take back the last change by the distiller or the inbox."""
    changed = review.undo(workspace)
    lines = []
    for lesson in changed:
        if lesson.state in (*LIVE, "held"):
            lines.append(tr("Restored {id}: {text}", id=lesson.id, text=lesson.text))
        else:
            lines.append(tr("Took back {id}: {text}", id=lesson.id, text=lesson.text))
    data = [{"id": lesson.id, "state": lesson.state, "text": lesson.text} for lesson in changed]
    return Result({"lessons": data}, "\n".join(lines))


@lessons.command()
@prints
@with_workspace
def restore(workspace: Workspace) -> Result:
    """Bring back the lessons that went when a file was emptied or replaced."""
    restored = review.restore(workspace)
    lines = [tr("Restored {id}: {text}", id=lesson.id, text=lesson.text) for lesson in restored]
    return Result({"restored": [lesson.id for lesson in restored]}, "\n".join(lines))


@lessons.command()
@prints
@with_workspace
def rejected(workspace: Workspace) -> Result:
    """What the model proposed and the checks refused, with the reasons."""
    rows = [dict(row) for row in database(workspace).sql("SELECT * FROM learn_rejected")]
    lines = [f"{workspace.local(row['at']):%Y-%m-%d} {row['reason']}: {row['text']}" for row in rows]
    return Result({"rejected": rows}, "\n".join(lines) or tr("Nothing was rejected."))


@click.group(invoke_without_command=True, epilog=examples("inbox", "inbox accept L3 L7", "inbox reject all"))
@prints
@click.pass_context
def inbox(context: click.Context) -> None:
    """Review the lessons that wait for a person."""
    if context.invoked_subcommand is None:
        context.invoke(list_inbox, as_json=wants_json())


@inbox.command("list")
@prints
@with_workspace
def list_inbox(workspace: Workspace) -> Result:
    """What waits."""
    items = review.inbox(workspace)
    return Result({"items": items}, review.digest(workspace, items, "openclaw-memory inbox"))


@inbox.command()
@click.argument("ids", nargs=-1, required=True)
@prints
@with_workspace
def accept(workspace: Workspace, ids: tuple[str, ...]) -> Result:
    """Make items shared instructions. `all` takes every one that is not held."""
    accepted = review.settle(workspace, list(ids), accept=True)
    return Result({"accepted": [lesson.id for lesson in accepted]}, review.settled(accepted, accept=True))


@inbox.command()
@click.argument("ids", nargs=-1, required=True)
@prints
@with_workspace
def reject(workspace: Workspace, ids: tuple[str, ...]) -> Result:
    """Take items, or `all`, out of the inbox. An active lesson stays this agent's own."""
    refused = review.settle(workspace, list(ids), accept=False)
    return Result({"rejected": [lesson.id for lesson in refused]}, review.settled(refused, accept=False))
