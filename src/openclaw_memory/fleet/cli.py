"""The `fleet` commands. They are for people: the guard lets an agent run only `status` and `search`, as itself."""

import functools
import os
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import click
import msgspec

from openclaw_memory import fleet as fleet_package
from openclaw_memory.errors import Problem
from openclaw_memory.features import health
from openclaw_memory.hookspecs.search import Query
from openclaw_memory.hookspecs.wiki import Published
from openclaw_memory.language import tr
from openclaw_memory.plugins.commandline import (
    Result,
    dry_run_option,
    examples,
    prints,
    progress,
    setup_result,
)
from openclaw_memory.system import files
from openclaw_memory.workspace import Workspace

from . import changes, checklist, display, inbox, init_command, logs, member, pages, roster, set_command, spec
from .delivery import Delivery, Outcome
from .folder import Fleet, Seat
from .init_command import by_option, offline_option, timer_option
from .onboarding import Request


def with_fleet(function: Callable[..., Result]) -> Callable[..., Result]:
    """Pass the fleet named with `-w`, else the one that we are in, as the first argument."""

    @functools.wraps(function)
    def command(**options: Any) -> Result:
        root = click.get_current_context().obj.given or _enclosing_fleet(Path.cwd())
        return function(_open(root), **options)

    return command


def with_reader(function: Callable[..., Result]) -> Callable[..., Result]:
    """Like `with_fleet`, and pass the `reader`: in an agent's workspace that agent, whose role limits the answer."""

    @functools.wraps(function)
    def command(**options: Any) -> Result:
        app = click.get_current_context().obj
        joined = member.read(app.given or Path.cwd())
        if joined is None:
            return with_fleet(function)(reader=None, **options)
        return function(_open(Path(joined.fleet)), reader=joined, **options)

    return command


def _enclosing_fleet(here: Path) -> Path:
    return next((path for path in (here, *here.parents) if (path / spec.FILE).is_file()), here)


def _open(root: Path) -> Fleet:
    """The rest of the command speaks this fleet's language."""
    app = click.get_current_context().obj
    opened = Fleet(root, app.hooks)
    app.speak(spec.language_in(root))
    return opened


@click.group(
    epilog=examples("-w ~/fleet fleet init", "-w ~/fleet fleet add ops --role devops", "fleet diff", "fleet apply")
)
def fleet() -> None:
    """Run many agents from one folder, which -w names."""


fleet.add_command(init_command.init)


@fleet.command(epilog=examples("fleet add ops --role devops --name Ada", "fleet add web --role marketing --host none"))
@click.argument("name")
@click.option("--role", help="A role from fleet.yaml. Needed the first time.")
@click.option("--workspace", "folder", type=click.Path(file_okay=False), help="The agent's folder.")
@click.option("--host", help="openclaw, grok, claude-code or none. By default OpenClaw, if it is found.")
@click.option("--name", "title", help="What the agent is called, if not NAME.")
@by_option
@offline_option
@timer_option
@dry_run_option
@prints
@with_fleet
def add(fleet: Fleet, folder: str | None, **options: Any) -> Result:
    """Onboard an agent, ending with pre-flight. Safe to run again."""
    root = Path(os.path.expanduser(folder)).resolve() if folder else None
    data, text = init_command.onboard(fleet, Request(workspace=root, **options))
    error = None
    if failed := [step for step in data["steps"] if step.state == "failed"]:
        step = failed[0]
        error = tr(
            "The step `{step}` is missing: {cause} Then run `fleet add {name}` again.",
            step=display.word(step.name),
            cause=step.message,
            name=data["name"],
        )
    return Result(data, text, error=error)


@fleet.command("done", epilog=examples("fleet done web bot"))
@click.argument("name")
@click.argument("item")
@prints
@with_fleet
def tick_off(fleet: Fleet, name: str, item: str) -> Result:
    """Tick off an item of an agent's checklist."""
    seat = next((seat for seat in _seats(fleet) if seat.name == name), None)
    if seat is None:
        raise Problem(
            tr("There is no agent `{name}` on this machine; `fleet status` lists them.", name=name[: spec.QUOTED_CHARS])
        )
    with fleet.open(seat.root) as workspace:
        ticked = checklist.Checklist(fleet.approved(), workspace, name).tick(item)
    return Result({"name": name, "item": ticked}, tr("{item} is done for {name}.", item=ticked, name=name))


@fleet.command("onboard-for", hidden=True)
@click.argument("proposer")
@click.argument("request")
@prints
@with_fleet
def onboard_for(fleet: Fleet, proposer: str, request: str) -> Result:
    """What an approval in chat starts."""
    report = fleet_package.colleagues.onboard_and_report(fleet, proposer, msgspec.json.decode(request, type=Request))
    return Result({"report": report}, report)


@fleet.command()
@click.argument("name")
@by_option
@dry_run_option
@prints
@with_fleet
def remove(fleet: Fleet, name: str, by: str, dry_run: bool) -> Result:
    """Take an agent out of the fleet. Its memories stay."""
    with progress(tr("Removing {name}", name=name)):
        setup = roster.remove(fleet, name, by, dry_run)
    return setup_result(setup)


@fleet.command()
@prints
@with_fleet
def diff(fleet: Fleet) -> Result:
    """Show whose block changed and what each agent would get."""
    return _diff(fleet)


def _diff(fleet: Fleet) -> Result:
    report = changes.diff(fleet)
    return Result({"pending": report.pending, **msgspec.structs.asdict(report)}, display.diff(report))


@fleet.command(epilog=examples("fleet apply", "fleet apply --by grace", "fleet apply --edits keep"))
@click.option(
    "--edits",
    type=click.Choice(["keep", "discard"]),
    help="Move edits of a workspace's CORE.md into that agent's block, or set them aside.",
)
@by_option
@dry_run_option
@prints
@with_fleet
def apply(fleet: Fleet, edits: changes.Edits, by: str, dry_run: bool) -> Result:
    """Approve the folder and deliver it to this machine's agents."""
    if dry_run:
        return _diff(fleet)
    with progress(tr("Applying")) as update:
        report = changes.apply(fleet, by, edits, update)
    error = None
    if failed := [outcome for outcome in report.agents if outcome.error]:
        first = failed[0]
        error = tr(
            "{failed} of {agents} agents are behind. {name}: {error}",
            failed=len(failed),
            agents=len(report.agents),
            name=first.name,
            error=first.error,
        )
    return Result(report, display.applied(report), error=error)


@fleet.command("set", epilog=examples('fleet set digest=vera "settings.members=[telegram:1003]"'))
@click.argument("pairs", metavar="KEY=VALUE...", nargs=-1, required=True)
@dry_run_option
@prints
@with_fleet
def set_keys(fleet: Fleet, pairs: tuple[str, ...], dry_run: bool) -> Result:
    """Change keys of fleet.yaml; an empty value removes one. `fleet apply` delivers."""
    changed = set_command.change(fleet, pairs, dry_run)
    return Result({"diff": changed}, changed or tr("fleet.yaml already says so."))


@fleet.command()
@prints
@with_fleet
def history(fleet: Fleet) -> Result:
    """List who approved what, and when."""
    approvals = fleet.approvals()
    text = display.table(
        [[approval.at, display.approver(approval.by), ", ".join(approval.files)] for approval in approvals]
    )
    return Result({"approvals": approvals}, text or tr("Nothing has been approved yet."))


@fleet.command(epilog=examples("fleet vendor ~/downloads/support-pack-2"))
@click.argument("release", type=click.Path(exists=True, file_okay=False, path_type=Path))
@dry_run_option
@prints
@with_fleet
def vendor(fleet: Fleet, release: Path, dry_run: bool) -> Result:
    """Replace vendor/ with a vendor's release. No other block is touched."""
    done = changes.upgrade(fleet, release, dry_run)
    return Result({"files": done}, display.vendor_upgrade(done, dry_run))


@fleet.command()
@click.option("--offline", is_flag=True, hidden=True)  # it always is
@prints
@with_reader
def status(fleet: Fleet, reader: member.Member | None, offline: bool) -> Result:
    """Show how every agent stands, from local state alone."""
    fleet_status = fleet_package.status.of_fleet(fleet, reader)
    return Result(fleet_status, fleet_status.text())


@fleet.command(epilog=examples("fleet report --output fleet.html"))
@click.option("-o", "--output", type=click.Path(dir_okay=False, path_type=Path), help="By default .state/report.html.")
@prints
@with_fleet
def report(fleet: Fleet, output: Path | None) -> Result:
    """Write one HTML page on all of this machine's agents."""
    path = output or fleet.local("report.html")
    with ExitStack() as stack, progress(tr("Writing the report")):
        workspaces = [stack.enter_context(fleet.open(seat.root)) for seat in _seats(fleet)]
        files.write_text(path, health.report.render(workspaces, fleet.root.name))
    return Result({"path": path}, tr("Wrote {path}.", path=path))


@fleet.command(epilog=examples('fleet search "nginx config"', "fleet search certificate --trigger change"))
@click.argument("words", metavar="QUERY", nargs=-1, required=True)
@click.option("--budget", type=click.IntRange(1), default=4000, show_default=True, help="Characters of text in all.")
@click.option("--since", metavar="YYYY-MM-DD", help="Only entries of this day or later.")
@click.option("--until", metavar="YYYY-MM-DD", help="Only entries of this day or earlier.")
@click.option("--trigger", help="Only entries of this kind.")
@prints
@with_reader
def search(fleet: Fleet, reader: member.Member | None, words: tuple[str, ...], **filters: Any) -> Result:
    """Search every agent's log: who changed this, and when."""
    with progress(tr("Searching")):
        found, failures = logs.search(fleet, Query(" ".join(words), True, **filters), reader)
    if failures and not found:
        name, cause = next(iter(failures.items()))
        raise Problem(f"{name}: {cause}")
    lines = [
        display.hits(found),
        *(tr("Not searched: {name}: {cause}", name=name, cause=cause) for name, cause in failures.items()),
    ]
    if reader and (advice := logs.whom_to_ask(fleet, reader)):
        lines.append(advice)
    return Result({"hits": found, "not_searched": failures}, "\n\n".join(lines))


@fleet.command("inbox")
@prints
@with_fleet
def list_inbox(fleet: Fleet) -> Result:
    """Show all inboxes as one, with what several agents learned first."""
    blueprint = fleet.approved()
    groups, notes = inbox.gather(fleet, fleet.seats(blueprint))
    text = inbox.describe_groups(groups, blueprint.spec.language)
    return Result({"items": groups, "notes": notes}, "\n\n".join([text, *notes]))


@fleet.command(epilog=examples("fleet accept 3fa9c1", "fleet accept 3fa9c1 77b0de --role devops"))
@click.argument("ids", nargs=-1, required=True)
@click.option("--role", help="Give them to this role only.")
@by_option
@dry_run_option
@prints
@with_fleet
def accept(fleet: Fleet, ids: tuple[str, ...], role: str | None, by: str, dry_run: bool) -> Result:
    """Give inbox items to every agent, or to one role, from the next turn on."""
    groups = _picked(fleet, ids)
    if dry_run:
        lines = [tr("Would accept: {text}", text=group.text) for group in groups]
    else:
        lines = inbox.accept(fleet, groups, role, by)
    return Result({"items": groups, "notes": lines}, "\n".join(lines))


@fleet.command()
@click.argument("ids", nargs=-1, required=True)
@dry_run_option
@prints
@with_fleet
def reject(fleet: Fleet, ids: tuple[str, ...], dry_run: bool) -> Result:
    """Take items out of every inbox that holds them."""
    groups = _picked(fleet, ids)
    if dry_run:
        lines = [tr("Would reject: {text}", text=group.text) for group in groups]
    else:
        inbox.settle(fleet, groups, accepted=False)
        lines = [tr("Rejected: {text}", text=group.text) for group in groups]
    return Result({"items": groups}, "\n".join(lines))


@fleet.command()
@dry_run_option
@prints
@with_fleet
def publish(fleet: Fleet, dry_run: bool) -> Result:
    """Send the standards, the shared lessons and the agents' pages to the wiki."""
    delivery = Delivery(fleet, fleet.approved(), _seats(fleet))
    unsent = pages.standards(delivery.blueprint)  # they go once, through the first agent that has a wiki
    done: list[Published] = []

    def send(workspace: Workspace, seat: Seat) -> Outcome:
        joined = member.of(workspace)
        if own := pages.publish(workspace, joined.pages if joined else (), dry_run=dry_run):
            done.extend(own)
            while unsent:
                done.extend(pages.publish(workspace, [unsent.pop(0)], dry_run=dry_run))
        return Outcome(seat.name, seat.role, [])

    with progress(tr("Publishing")):
        failed = [f"{outcome.name}: {outcome.error}" for outcome in delivery.for_each_agent(send) if outcome.error]
    error = None
    if failed:
        error = failed[0]
    elif not done:
        error = tr("No wiki is set; put `wiki.url` under `settings` in fleet.yaml.")
    lines = [page.message for page in done] + failed[1:]
    return Result({"pages": done, "errors": failed}, "\n".join(lines), error=error)


def _picked(fleet: Fleet, ids: tuple[str, ...]) -> list[inbox.Group]:
    groups, _unread = inbox.gather(fleet, _seats(fleet))
    return inbox.pick(groups, list(ids))


def _seats(fleet: Fleet) -> list[Seat]:
    if seats := fleet.seats(fleet.approved()):
        return seats
    raise Problem(tr("No agent of this fleet is on this machine; run `fleet add NAME --role ROLE`."))
