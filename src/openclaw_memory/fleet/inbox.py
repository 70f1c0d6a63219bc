"""All the agents' inboxes as one, and passing on what people accept."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from functools import partial

from msgspec import Struct

from openclaw_memory import hookspecs
from openclaw_memory.errors import FAILURES, Problem, describe
from openclaw_memory.features.learn import review
from openclaw_memory.system import files, resources
from openclaw_memory.text.words import fold, stems
from openclaw_memory.workspace import Workspace

from . import lessons, member
from .delivery import WRITERS, Delivery
from .folder import Fleet, Seat, digest
from .screen import names
from .spec import EVERYONE

_SEEN = "fleet: accepted items"
_SIMILAR = 0.6
_TURNS_THE_SENSE = r"\d+|\b(?:not?|never|without|before|after|не|нет|нельзя|никогда|без|до|перед|после)\b|n['’]t\b"
_DIGEST_ITEMS = 20


class Origin(Struct):
    agent: str
    item: review.InboxItem


class Group(Struct):
    """One thing that one or several agents learned."""

    id: str
    text: str
    kind: str
    agents: list[str]
    origins: list[Origin]


def gather(fleet: Fleet, seats: list[Seat]) -> tuple[list[Group], list[str]]:
    """What waits, the most widely learned first; and the inboxes that could not be read."""
    found, failures = [], []
    for seat in seats:
        with fleet.open(seat.root) as workspace:
            try:
                found += [Origin(seat.name, item) for item in review.inbox(workspace)]
            except FAILURES as error:
                failures.append(f"The inbox of {seat.name} cannot be read: {describe(error)}")
    alike: dict[object, list[tuple[set[str], list[Origin]]]] = {}
    for origin in found:
        text, words = fold(origin.item.text), set(stems(origin.item.text))
        sense = (*sorted(re.findall(_TURNS_THE_SENSE, text)), *sorted({name.text for name in names(text)}))
        candidates = alike.setdefault((origin.item.reason, sense), [])
        match = next((same for theirs, same in candidates if _same(words, theirs)), None)
        if match is None:
            candidates.append((words, match := []))
        match.append(origin)
    groups = [_group(same) for candidates in alike.values() for _, same in candidates]
    return sorted(groups, key=lambda group: (-len(group.agents), group.origins[0].item.date)), failures


def _same(ours: set[str], theirs: set[str]) -> bool:
    return len(ours & theirs) >= _SIMILAR * len(ours | theirs)


def _group(same: list[Origin]) -> Group:
    first = same[0].item
    agents = list(dict.fromkeys(origin.agent for origin in same))
    return Group(digest(f"{first.reason} {first.text}")[:6], first.text, first.kind, agents, same)


def pick(groups: list[Group], ids: list[str]) -> list[Group]:
    known = {group.id: group for group in groups}
    if unknown := [each for each in ids if each.lower() not in known]:
        raise Problem(f"No item `{unknown[0][:40]}` is waiting; `fleet inbox` lists the ids.")
    return [known[each.lower()] for each in dict.fromkeys(ids)]


def describe_groups(groups: list[Group], language: str, limit: int | None = None) -> str:
    shown = groups[:limit]
    return resources.render(f"{language}/fleet/inbox.md", groups=shown, more=len(groups) - len(shown)).strip()


def accept(fleet: Fleet, groups: list[Group], role: str | None, by: str) -> list[str]:
    """Give lessons to every agent, or to one role. Return what to tell the person."""
    file = f"lessons/{role or EVERYONE}.md"

    def edit(text: str) -> str:
        for group in groups:
            text = lessons.with_lesson(text, group.text, [f"{x.agent}:{x.item.id}" for x in group.origins])
        return text

    with fleet.lock():
        plan = fleet.approved().spec
        if role not in (None, EVERYONE):
            plan.role(role or "")
        plan.require_approver(file, by)
        fleet.amend({file: edit}, by)
        lines = _spread(fleet)
    settle(fleet, groups, accepted=True)
    blueprint = fleet.approved()
    meant = [name for name, agent in blueprint.spec.agents.items() if role in (None, EVERYONE, agent.role)]
    for group in groups:
        barred = [name for name in meant if not blueprint.screen(name).passes(group.text)]
        lines.append(f"Accepted {group.id} for {len(meant) - len(barred)} of {len(blueprint.spec.agents)} agents.")
        if barred:
            lines.append(f"It names a server or access, so it is withheld from {', '.join(barred)}.")
    return lines


def settle(fleet: Fleet, groups: list[Group], *, accepted: bool) -> None:
    for seat in fleet.seats(fleet.approved()):
        if ids := [each.item.id for group in groups for each in group.origins if each.agent == seat.name]:
            with fleet.open(seat.root) as workspace:
                waiting = {item.id for item in review.inbox(workspace)}
                review.settle(workspace, [name for name in ids if name in waiting], accepted)


def start_from_now(workspace: Workspace) -> None:
    """What an agent's owner accepted before it joined was meant for that agent alone."""
    workspace.state.set(_SEEN, sorted(_accepted(workspace)))


def share(workspace: Workspace) -> str | None:
    """Pass on what was accepted in one agent's own inbox, and withdraw what it has since corrected or forgotten."""
    joined = member.of(workspace)
    if joined is None or set(_accepted(workspace)) == _seen(workspace):
        return None
    fleet = Fleet.of(workspace)
    with fleet.lock():
        now, seen, working = _accepted(workspace), _seen(workspace), fleet.working()
        shared = {origin for file in working.under("lessons") for origin in lessons.origins(working.files[file])}
        new = {origin: now[key] for key in now if key not in seen and (origin := f"{joined.name}:{key}") not in shared}
        gone = {f"{joined.name}:{key}" for key in seen - now.keys()}
        withdraw: Callable[[str], str] = partial(lessons.without, gone=gone)
        by, file = f"the inbox of {joined.name}", f"lessons/{EVERYONE}.md"

        def add(text: str) -> str:
            for origin, lesson in new.items():
                text = lessons.with_lesson(text, lesson, [origin])
            return text

        fleet.amend(dict.fromkeys(working.under("lessons"), withdraw), by)
        fleet.amend({file: add}, by, approve=not fleet.approved().spec.rules(file).approvers)
        failures = _spread(fleet)
        if failures:
            raise Problem(failures[0])
        workspace.state.set(_SEEN, sorted(now))
    return f"Shared {len(new)} lessons with the fleet and withdrew {len(gone & shared)}." if new or gone else None


@contextmanager
def staying_shared(workspace: Workspace, is_kept: Callable[[str], bool]) -> Iterator[None]:
    """While the lessons that are not kept leave an agent's memory. They are not wrong, so `share` withdraws none."""
    accepted = _accepted(workspace)
    leaving = {key for key, text in accepted.items() if not is_kept(text)}
    seen = _seen(workspace)
    workspace.state.set(_SEEN, sorted(accepted.keys() - leaving))  # nor may it ask for the lock that our caller holds
    try:
        yield
    finally:
        workspace.state.set(_SEEN, sorted(seen - leaving))


def _seen(workspace: Workspace) -> set[str]:
    return set(workspace.state.get(_SEEN, list[str]) or ())


def _accepted(workspace: Workspace) -> dict[str, str]:
    return {item.id: item.text for item in review.accepted(workspace)}


def _spread(fleet: Fleet) -> list[str]:
    delivery = Delivery(fleet, fleet.approved())
    outcomes = delivery.each(delivery.deliver_lessons, WRITERS)
    return [f"{each.name} did not get the lessons: {each.error}" for each in outcomes if each.error]


def visible(workspace: Workspace) -> tuple[Fleet, list[Group], list[str]]:
    """The merged inbox as far as it may stand in one agent's chat, and notes on the rest."""
    fleet, joined = Fleet.of(workspace), member.of(workspace)
    blueprint = fleet.approved()
    if joined is None or not joined.sends_digest:
        raise Problem("The fleet's inbox is reviewed in the chat that gets its digest, or with `fleet inbox`.")
    groups, notes = gather(fleet, fleet.seats(blueprint))
    screen = blueprint.screen(joined.name)
    shown = [group for group in groups if all(screen.passes(each.item.text) for each in group.origins)]
    if len(shown) < len(groups):
        notes.append(f"{len(groups) - len(shown)} more name servers or access; `fleet inbox` shows them.")
    return fleet, shown, notes


def send_digest(workspace: Workspace) -> str | None:
    """Once a week, on Sunday or at the first tick after it."""
    today = workspace.now().date()
    sunday = str(today - timedelta(days=today.isoweekday() % 7))
    last = workspace.state.get("fleet: digest", str)
    sent = None
    if last != sunday and (last is not None or sunday == str(today)):
        fleet, groups, notes = visible(workspace)
        if groups or notes:
            language = workspace.settings.language
            heading = resources.render(f"{language}/fleet/digest.md", count=len(groups)).strip()
            text = "\n\n".join([heading, describe_groups(groups, language, _DIGEST_ITEMS), *notes])
            files.write_text(path := fleet.local("digest.md"), text + "\n")
            told = any(workspace.hooks.strict(hookspecs.health.notify, workspace, text=text))
            sent = (
                f"Sent the fleet's digest of {len(groups)} items." if told else f"Wrote the fleet's digest to {path}."
            )
    workspace.state.set("fleet: digest", sunday)
    return sent
