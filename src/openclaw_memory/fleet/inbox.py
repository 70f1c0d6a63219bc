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
from openclaw_memory.language import tr, tr_count
from openclaw_memory.system import files, resources
from openclaw_memory.system.state import Key
from openclaw_memory.text.words import fold, stems
from openclaw_memory.workspace import Workspace

from . import lessons, member
from .delivery import WRITERS, Delivery
from .folder import BY_AN_INBOX, Fleet, Seat, digest
from .screen import names
from .spec import EVERYONE, QUOTED_CHARS

_SEEN = Key("fleet: accepted items", list[str])
"""The ids of the agent's accepted items that `share` has dealt with."""
_LAST_DIGEST = Key("fleet: digest", str)
"""The Sunday of the latest digest."""
_SIMILAR = 0.6
"""The share of their words that two items must have in common to be one."""
_TURNS_THE_SENSE = r"\d+|\b(?:not?|never|without|before|after|не|нет|нельзя|никогда|без|до|перед|после)\b|n['’]t\b"
"""Items that differ in these are never one: "deploy before 5" and "don't deploy after 6"."""
_ID_DIGITS = 6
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
    origins = []
    failures = []
    for seat in seats:
        with fleet.open(seat.root) as workspace:
            try:
                origins += [Origin(seat.name, item) for item in review.inbox(workspace)]
            except FAILURES as error:
                failures.append(
                    tr("The inbox of {name} cannot be read: {cause}", name=seat.name, cause=describe(error))
                )
    groups = _grouped(origins)
    groups.sort(key=lambda group: (-len(group.agents), group.origins[0].item.date))
    return groups, failures


def _grouped(origins: list[Origin]) -> list[Group]:
    """Items are one if they wait for one reason, share most words, and agree in numbers, negations and names."""
    alike: dict[object, list[tuple[set[str], list[Origin]]]] = {}
    for origin in origins:
        text = fold(origin.item.text)
        words = set(stems(origin.item.text))
        sense = (*sorted(re.findall(_TURNS_THE_SENSE, text)), *sorted({name.text for name in names(text)}))
        candidates = alike.setdefault((origin.item.reason, sense), [])
        for their_words, same in candidates:
            if _same(words, their_words):
                same.append(origin)
                break
        else:
            candidates.append((words, [origin]))
    return [_group(same) for candidates in alike.values() for _, same in candidates]


def _same(ours: set[str], theirs: set[str]) -> bool:
    return len(ours & theirs) >= _SIMILAR * len(ours | theirs)


def _group(same: list[Origin]) -> Group:
    first = same[0].item
    agents = list(dict.fromkeys(origin.agent for origin in same))
    return Group(digest(f"{first.reason} {first.text}")[:_ID_DIGITS], first.text, first.kind, agents, same)


def pick(groups: list[Group], ids: list[str]) -> list[Group]:
    known = {group.id: group for group in groups}
    for name in ids:
        if name.lower() not in known:
            raise Problem(tr("No item `{name}` is waiting; `fleet inbox` lists the ids.", name=name[:QUOTED_CHARS]))
    return [known[name.lower()] for name in dict.fromkeys(ids)]


def describe_groups(groups: list[Group], language: str, limit: int | None = None) -> str:
    shown = groups[:limit]
    return resources.render(f"{language}/fleet/inbox.md", groups=shown, more=len(groups) - len(shown)).strip()


def accept(fleet: Fleet, groups: list[Group], role: str | None, by: str) -> list[str]:
    """Give lessons to every agent, or to one role. Return what to tell the person."""
    file = f"lessons/{role or EVERYONE}.md"

    def edit(text: str) -> str:
        for group in groups:
            text = lessons.with_lesson(
                text, group.text, [f"{origin.agent}:{origin.item.id}" for origin in group.origins]
            )
        return text

    with fleet.lock():
        plan = fleet.approved().spec
        if role is not None and role != EVERYONE:
            plan.role(role)  # raises for an unknown one
        plan.require_approver(file, by)
        fleet.amend({file: edit}, by)
        lines = _spread(fleet)
    settle(fleet, groups, accepted=True)
    blueprint = fleet.approved()
    meant = [name for name, agent in blueprint.spec.agents.items() if role in (None, EVERYONE, agent.role)]
    for group in groups:
        barred = [name for name in meant if not blueprint.screen(name).passes(group.text)]
        reached = len(meant) - len(barred)
        lines.append(
            tr(
                "Accepted {id} for {reached} of {agents} agents.",
                id=group.id,
                reached=reached,
                agents=len(blueprint.spec.agents),
            )
        )
        if barred:
            lines.append(tr("It names a server or access, so it is withheld from {barred}.", barred=", ".join(barred)))
    return lines


def settle(fleet: Fleet, groups: list[Group], *, accepted: bool) -> None:
    origins = [origin for group in groups for origin in group.origins]
    for seat in fleet.seats(fleet.approved()):
        if ids := [origin.item.id for origin in origins if origin.agent == seat.name]:
            with fleet.open(seat.root) as workspace:
                waiting = {item.id for item in review.inbox(workspace)}
                review.settle(workspace, [name for name in ids if name in waiting], accepted)


def start_from_now(workspace: Workspace) -> None:
    """What an agent's owner accepted before it joined was meant for that agent alone."""
    _SEEN.set(workspace.state, sorted(_accepted(workspace)))


def share(workspace: Workspace) -> str | None:
    """Pass on what was accepted in one agent's own inbox, and withdraw what it has since corrected or forgotten."""
    joined = member.of(workspace)
    if joined is None or set(_accepted(workspace)) == _seen(workspace):
        return None
    fleet = Fleet.of(workspace)
    with fleet.lock():
        now = _accepted(workspace)
        seen = _seen(workspace)
        working = fleet.working()
        shared = {origin for file in working.under("lessons") for origin in lessons.origins(working.files[file])}
        unseen = {f"{joined.name}:{key}": text for key, text in now.items() if key not in seen}
        new = {origin: text for origin, text in unseen.items() if origin not in shared}
        gone = {f"{joined.name}:{key}" for key in seen - now.keys()}
        withdraw: Callable[[str], str] = partial(lessons.without, gone=gone)
        by = BY_AN_INBOX + joined.name
        file = f"lessons/{EVERYONE}.md"

        def add(text: str) -> str:
            for origin, lesson in new.items():
                text = lessons.with_lesson(text, lesson, [origin])
            return text

        fleet.amend(dict.fromkeys(working.under("lessons"), withdraw), by)
        fleet.amend({file: add}, by, approve=not fleet.approved().spec.rules(file).approvers)
        failures = _spread(fleet)
        if failures:
            raise Problem(failures[0])
        _SEEN.set(workspace.state, sorted(now))
    if not new and not gone:
        return None
    withdrawn = gone & shared
    return tr_count(
        "Shared {count} lesson with the fleet and withdrew {withdrawn}.",
        "Shared {count} lessons with the fleet and withdrew {withdrawn}.",
        len(new),
        withdrawn=len(withdrawn),
    )


@contextmanager
def staying_shared(workspace: Workspace, is_kept: Callable[[str], bool]) -> Iterator[None]:
    """While the lessons that are not kept leave an agent's memory. They are not wrong, so `share` withdraws none."""
    accepted = _accepted(workspace)
    leaving = {key for key, text in accepted.items() if not is_kept(text)}
    seen = _seen(workspace)
    _SEEN.set(workspace.state, sorted(accepted.keys() - leaving))  # nor may it ask for the lock that our caller holds
    try:
        yield
    finally:
        _SEEN.set(workspace.state, sorted(seen - leaving))


def _seen(workspace: Workspace) -> set[str]:
    return set(_SEEN.get(workspace.state) or ())


def _accepted(workspace: Workspace) -> dict[str, str]:
    return {item.id: item.text for item in review.accepted(workspace)}


def _spread(fleet: Fleet) -> list[str]:
    delivery = Delivery(fleet, fleet.approved())
    outcomes = delivery.for_each_agent(delivery.deliver_lessons, WRITERS)
    return [
        tr("{name} did not get the lessons: {error}", name=outcome.name, error=outcome.error)
        for outcome in outcomes
        if outcome.error
    ]


def visible(workspace: Workspace) -> tuple[Fleet, list[Group], list[str]]:
    """The merged inbox as far as it may stand in one agent's chat, and notes on the rest."""
    fleet = Fleet.of(workspace)
    joined = member.of(workspace)
    blueprint = fleet.approved()
    if joined is None or not joined.sends_digest:
        raise Problem(tr("The fleet's inbox is reviewed in the chat that gets its digest, or with `fleet inbox`."))
    groups, notes = gather(fleet, fleet.seats(blueprint))
    screen = blueprint.screen(joined.name)
    shown = [group for group in groups if all(screen.passes(origin.item.text) for origin in group.origins)]
    if withheld := len(groups) - len(shown):
        notes.append(
            tr_count(
                "{count} more names servers or access; `fleet inbox` shows it.",
                "{count} more name servers or access; `fleet inbox` shows them.",
                withheld,
            )
        )
    return fleet, shown, notes


def send_digest(workspace: Workspace) -> str | None:
    """Once a week, on Sunday or at the first tick after it. The first one waits for a Sunday."""
    today = workspace.now().date()
    sunday = str(today - timedelta(days=today.isoweekday() % 7))
    last = _LAST_DIGEST.get(workspace.state)
    is_due = sunday == str(today) if last is None else last != sunday
    outcome = _send_digest(workspace) if is_due else None
    _LAST_DIGEST.set(workspace.state, sunday)
    return outcome


def _send_digest(workspace: Workspace) -> str | None:
    fleet, groups, notes = visible(workspace)
    if not groups and not notes:
        return None
    language = workspace.settings.language
    heading = resources.render(f"{language}/fleet/digest.md", count=len(groups)).strip()
    text = "\n\n".join([heading, describe_groups(groups, language, _DIGEST_ITEMS), *notes])
    path = fleet.local("digest.md")
    files.write_text(path, text + "\n")
    if any(workspace.hooks.strict(hookspecs.health.notify, workspace, text=text)):
        return tr_count(
            "Sent the fleet's digest of {count} item.", "Sent the fleet's digest of {count} items.", len(groups)
        )
    return tr("Wrote the fleet's digest to {path}.", path=path)
