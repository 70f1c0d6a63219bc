"""The `log` and `forget` commands."""

import getpass
import sys
from datetime import datetime
from itertools import islice

import click

from openclaw_memory import episodic
from openclaw_memory.hookspecs.forgetting import Holder
from openclaw_memory.language import tr
from openclaw_memory.plugins.commandline import App, Result, examples, prints, wants_json, with_workspace
from openclaw_memory.text import secrets
from openclaw_memory.text.markdown import one_line
from openclaw_memory.workspace import Workspace

from . import log
from .entry import RESULTS, TRIGGERS

_PREVIEW = 300
_SHOWN_UNASKED = 20
_DAY = click.DateTime(["%Y-%m-%d"])


@click.group(
    "log",
    epilog=examples(
        'log add --trigger decision --event "Disk is 90% full" --decision "Rotate logs daily"',
        "log show --trigger incident --since 2027-01-01",
    ),
)
def group() -> None:
    """Write and read the episodic log."""


@group.command()
@click.option("--trigger", required=True, help=f"One of {', '.join(TRIGGERS)}.")
@click.option("--event", required=True, help="What happened.")
@click.option("--decision", default="", help="What was decided.")
@click.option("--result", type=click.Choice(list(RESULTS)), default="ok")
@click.option("--outcome", default="", help="A few words on the result.")
@prints
@click.pass_obj
def add(app: App, trigger: str, event: str, decision: str, result: str, outcome: str) -> Result:
    """Append an entry."""
    entry = log.add(app.workspace(), trigger, event, decision, result, outcome)
    return Result(entry, log.receipt(entry))


@group.command("show")
@click.option("--date", type=_DAY, help="One day.")
@click.option("--since", type=_DAY)
@click.option("--until", type=_DAY)
@click.option("--trigger")
@click.option("--result", type=click.Choice(list(RESULTS)))
@click.option("--last", type=click.IntRange(1), help="Only the newest N. With no filter and no --json, 20.")
@prints
@with_workspace
def show_entries(
    workspace: Workspace,
    date: datetime | None,
    since: datetime | None,
    until: datetime | None,
    trigger: str | None,
    result: str | None,
    last: int | None,
) -> Result:
    """Show entries, oldest first."""
    first = _iso(date or since)
    final = _iso(date or until)
    if not any((last, first, final, trigger, result, wants_json())):
        last = _SHOWN_UNASKED
    entries = list(islice(log.read(workspace, first, final, trigger, result), last))
    entries.reverse()
    language = workspace.settings.language
    texts = (entry.render(language).replace("##", entry.date, 1) for entry in entries)
    return Result({"entries": entries}, lambda: "\n\n".join(texts) or tr("No entries match."))


def _iso(day: datetime | None) -> str | None:
    return f"{day:%Y-%m-%d}" if day else None


@group.command()
@click.argument("text")
@prints
@with_workspace
def redact(workspace: Workspace, text: str) -> Result:
    """Replace TEXT everywhere in the log and the record with a dated mark. For people, not agents."""
    count = episodic.redaction.redact(workspace, text, getpass.getuser())
    message = tr("Redacted {count} times.", count=count) if count else tr("The log does not hold that text.")
    return Result({"redacted": count}, message)


@click.command(epilog=examples('forget "locker code"', 'forget "Baker Street" --yes'))
@click.argument("words", metavar="TEXT", nargs=-1, required=True)
@click.option("-y", "--yes", is_flag=True, help="Erase without asking.")
@prints
@with_workspace
def forget(workspace: Workspace, words: tuple[str, ...], yes: bool) -> Result:
    """Show what holds TEXT, then erase it from all that memory wrote. For people, not agents; it cannot be undone."""
    phrase = episodic.forgetting.phrase_of(" ".join(words))
    holders = episodic.forgetting.find(workspace, phrase)
    ours = [holder for holder in holders if holder.erase]
    theirs = [holder.place for holder in holders if not holder.erase]
    shown = [{"place": holder.place, "text": _preview(holder)} for holder in ours]
    lines = [f"{item['place']}  {item['text']}".rstrip() for item in shown]
    if not lines:
        lines.append(tr("Nothing that memory wrote holds that."))
    if theirs:
        lines += ["", tr("Memory cannot erase it from:"), *(f"  {place}" for place in theirs)]
    if ours and not yes and sys.stdin.isatty() and not wants_json():
        click.echo("\n".join(lines))
        lines = []
        yes = click.confirm(tr("Erase these for good?"))
    if yes:
        episodic.forgetting.erase(workspace, phrase, holders, getpass.getuser())
        lines += ["", tr("Erased: {count}. It will not be imported from a transcript again.", count=len(ours))]
    elif ours:
        lines += ["", tr("Nothing was erased; --yes erases these.")]
    return Result({"found": shown, "erased": yes, "cannot_erase": theirs}, "\n".join(lines))


def _preview(holder: Holder) -> str:
    text = one_line(secrets.redact(holder.text))
    return text if len(text) <= _PREVIEW else f"{text[:_PREVIEW]}…"
