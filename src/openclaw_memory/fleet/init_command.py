"""The command `fleet init`, with the review of an adoption."""

import getpass
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import click

from openclaw_memory.core import draft
from openclaw_memory.errors import Problem
from openclaw_memory.language import tr, tr_count
from openclaw_memory.plugins.commandline import App, Result, dry_run_option, examples, prints, progress
from openclaw_memory.system import files
from openclaw_memory.system.registry import Agent

from . import adoption, display, onboarding, spec
from .adoption import Adoption
from .adoption_review import Choices, Offer, Review
from .blueprint import Blueprint
from .folder import Fleet, read_files
from .onboarding import Onboarding, Request

_ALL = "a"
_ONE_BY_ONE = "o"
_QUIT = "q"

by_option = click.option("--by", default=getpass.getuser, help="Who approves. By default your login name.")
offline_option = click.option("--offline", is_flag=True, help="Leave out pre-flight's network checks.")
timer_option = click.option(
    "--timer",
    type=click.Choice(["auto", "systemd", "launchd", "host", "none"]),
    default="auto",
    help="What runs `tick`.",
)


def _pairs(_context: click.Context, option: click.Parameter, given: tuple[str, ...]) -> dict[str, str]:
    pairs = {}
    for text in given:
        key, _, value = text.rpartition("=")
        if not value.strip() or not (key.strip() or option.name == "prefer"):
            raise click.BadParameter(tr("write it as {metavar}", metavar=option.metavar))
        pairs[key.strip()] = value.strip()
    return pairs


@click.command(
    epilog=examples(
        "-w ~/fleet fleet init --language ru",
        "-w ~/fleet fleet init --adopt --dry-run",
        "-w ~/fleet fleet init --adopt --yes --role vera=ceo --keep vera/SOUL.md",
    )
)
@click.option("--language", type=click.Choice(["en", "ru"]), help="The language of the files.")
@click.option("--examples", "stock", is_flag=True, help="Add our example roles and standards.")
@click.option("--adopt", is_flag=True, help="Take in the agents that this machine has, keeping their facts.")
@click.option("--yes", is_flag=True, help="Accept all that the adoption offers.")
@click.option("--keep", multiple=True, metavar="OFFER", help="Decline an offer, or all of one agent's.")
@click.option("--role", "roles", multiple=True, metavar="AGENT=ROLE", callback=_pairs, help="Change a proposed role.")
@click.option(
    "--prefer", multiple=True, metavar="[FACT=]AGENT", callback=_pairs, help="Whose value holds in a dispute."
)
@click.option(
    "--heading", "headings", multiple=True, metavar="TITLE=SECTION", callback=_pairs, help="What a heading stands for."
)
@click.option("--skip", multiple=True, metavar="AGENT", help="Leave an agent out.")
@by_option
@offline_option
@timer_option
@dry_run_option
@prints
@click.pass_obj
def init(
    app: App, /, language: str | None, stock: bool, adopt: bool, yes: bool, keep: tuple[str, ...], **options: Any
) -> Result:
    """Start a fleet folder. Files that exist are kept."""
    root = app.given or Path.cwd()
    is_fleet = (root / spec.FILE).exists()
    found = adoption.adoptable(app.hooks) if adopt else []
    if language is None:
        language = spec.language_in(root) if is_fleet else adoption.language_of(found)
    app.speak(language)
    dry_run = options["dry_run"]
    choices = Choices(*(options.pop(name) for name in ("roles", "prefer", "headings", "skip")))
    if (root / "CORE.md").exists():
        raise Problem(
            tr("{root} is an agent's workspace, where every block could be read; name a new folder with -w.", root=root)
        )
    if not adopt and (keep or choices != Choices()):
        raise click.UsageError(tr("These options change an adoption; add --adopt."))
    if is_fleet:
        Fleet(root, app.hooks).working()  # a folder with a mistake gets no new files
    new = onboarding.starting_files(root, language, examples=stock)
    plan = _reviewed(app, _base(app, root, new), found, choices, yes, keep, dry_run) if adopt else None
    if not dry_run:
        for path, text in new.items():
            files.write_text(path, text)
    parts = [_written(root, len(new), dry_run)]
    data: dict[str, Any] = {"fleet": root, "files": [path.relative_to(root) for path in new], "agents": []}
    if plan is None:
        parts.append(
            tr("Fill in blocks/, then run `fleet add NAME --role ROLE`, or `fleet init --adopt` for agents you have.")
        )
        return Result(data, "\n\n".join(parts))
    results = [] if dry_run else _adopt(Fleet(root, app.hooks), plan, options)
    data["review"] = plan.review
    data["agents"] = [result for result, _ in results]
    data["agents"] += [{"name": name, "ok": False, "error": cause} for name, cause in plan.review.refused.items()]
    parts += [display.review(plan.review), *(text for _, text in results)]
    if not found:
        parts.append(tr("This machine has no agents to adopt."))
    elif dry_run:
        parts.append(tr("Nothing was changed. --yes accepts the offers; --role, --prefer and --keep change the plan."))
    else:
        folder = root / ".state" / "adopted"
        parts.append(tr("The files that were changed are kept as they were in {folder}.", folder=folder))
        if not yes and not all(offer.accepted for offer in plan.review.offers):
            parts.append(tr("To accept the offers, run this again with --yes, and --keep OFFER for those you decline."))
    error = None
    if failed := [result["name"] for result in data["agents"] if not result["ok"] and not dry_run]:
        error = tr(
            "Onboarding is not finished for {failed}; correct that and run this again.", failed=", ".join(failed)
        )
    return Result(data, "\n\n".join(filter(None, parts)), error=error)


def _written(root: Path, count: int, dry_run: bool) -> str:
    if not count:
        return tr("{root} is a fleet.", root=root)
    if dry_run:
        return tr_count("Would write {count} file in {root}.", "Would write {count} files in {root}.", count, root=root)
    return tr_count("Wrote {count} file in {root}.", "Wrote {count} files in {root}.", count, root=root)


def _base(app: App, root: Path, new: dict[Path, str]) -> Blueprint:
    """What the agents join: the approved fleet or, before its first agent, the folder as it is about to be."""
    if (root / spec.FILE).exists():
        approved = Fleet(root, app.hooks).approved()
        if approved.spec.agents:
            return approved
    planned = {path.relative_to(root).as_posix(): text for path, text in new.items() if path.name[0] != "."}
    return Blueprint(root, read_files(root) | planned)


def _reviewed(
    app: App, base: Blueprint, found: list[Agent], choices: Choices, yes: bool, keep: tuple[str, ...], dry_run: bool
) -> Adoption:
    """The plan, with the offers that the options or the person accept."""
    plan = Adoption(base, app.hooks, found, choices)
    for name in keep:
        if name not in plan.roles and not any(_is_named(offer, name) for offer in plan.review.offers):
            offers = ", ".join(offer.id for offer in plan.review.offers) or tr("none")
            raise Problem(
                tr(
                    "Nothing called `{name}` is offered; the offers are: {offers}.",
                    name=name[: spec.QUOTED_CHARS],
                    offers=offers,
                )
            )
    answer = _ALL if yes else None
    has_something_to_decide = bool(plan.review.agents or plan.review.offers)
    if has_something_to_decide and not yes and not dry_run and draft.terminal.is_interactive():
        click.echo(f"{display.review(plan.review)}\n")
        question = tr("Accept [a]ll, go through it [o]ne by one, or [q]uit")
        answer = click.prompt(question, type=click.Choice([_ALL, _ONE_BY_ONE, _QUIT]), show_choices=False)
    if answer == _QUIT:
        raise click.Abort
    if answer == _ONE_BY_ONE:
        _ask_for_choices(base, plan.review, choices)
        plan = Adoption(base, app.hooks, found, choices)
    for offer in plan.review.offers:
        if any(_is_named(offer, name) for name in keep):
            continue
        if answer == _ONE_BY_ONE:
            click.echo(display.offer(offer))
            offer.accepted = click.confirm(tr("Do it?"))
        else:
            offer.accepted = answer == _ALL
    return plan


def _ask_for_choices(base: Blueprint, review: Review, choices: Choices) -> None:
    roles = click.Choice(list(base.spec.roles))
    for agent in review.agents:
        choices.roles[agent.name] = click.prompt(tr("The role of {name}", name=agent.name), agent.role, type=roles)
    for dispute in review.disagreements:
        question = tr("Whose value of “{fact}” holds (- lets each keep its own)", fact=dispute.fact)
        holder = click.prompt(question, dispute.chosen or "-", type=click.Choice([*dispute.values, "-"]))
        if holder != "-":
            choices.prefer[dispute.fact] = holder


def _is_named(offer: Offer, name: str) -> bool:
    return f"{offer.id}/".startswith(f"{name.rstrip('/')}/")


def _adopt(fleet: Fleet, plan: Adoption, options: dict[str, Any]) -> list[tuple[dict[str, Any], str]]:
    if not plan.agents:
        return []
    plan.write(fleet, options["by"])
    results = []
    for agent in plan.agents:
        request = Request(
            agent.id, role=plan.roles[agent.id], workspace=Path(agent.workspace), host=agent.host, **options
        )
        try:
            results.append(onboard(fleet, request, partial(plan.tidy, fleet, agent.id)))
        except Problem as problem:
            results.append(({"name": agent.id, "ok": False, "error": str(problem)}, f"{agent.id}: {problem}"))
    plan.settle()
    return results


def onboard(fleet: Fleet, request: Request, tidy: Callable[[], object] | None = None) -> tuple[dict[str, Any], str]:
    with progress(tr("Onboarding {name}", name=request.name)) as update:
        run = Onboarding(fleet, request, update)
        steps = run.run(tidy)
    data = {
        "name": run.name,
        "role": run.role,
        "workspace": run.root,
        "host": run.setup.agent.host,
        "steps": steps,
        "ok": all(step.state != "failed" for step in steps),
        "notes": run.setup.notes,
        "next": run.setup.next_steps,
    }
    return data, display.onboarding(run.name, steps, run.setup.notes, run.setup.next_steps)
