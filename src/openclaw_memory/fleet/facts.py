"""A proposal about one agent's CORE.md, as a change of the block that the fact belongs in."""

from functools import partial
from pathlib import Path
from typing import NamedTuple

from openclaw_memory.core import editing, parser
from openclaw_memory.errors import Problem
from openclaw_memory.hookspecs.agent import Change
from openclaw_memory.system.config import Settings

from . import entries
from .blueprint import Blueprint
from .changes import left_behind
from .delivery import WRITERS, Delivery, check
from .folder import Fleet
from .screen import MASK

_THE_COMPANYS = ("infrastructure", "access", "services", "team", "map")
"""The sections whose new facts are for everyone who sees them, unless the proposal says otherwise."""


class Place(NamedTuple):
    files: list[str]
    """The block, and after it any of the agent's narrower blocks that repeat the line."""
    old: str
    """The entry there that gives way; empty when one is added."""


def place_of(blueprint: Blueprint, name: str, proposal: Change) -> Place:
    role = blueprint.spec.agents[name].role
    personal = f"personal/{name}.md"
    own = [f"roles/{role}.md", personal]
    seen = blueprint.shared_with(role)
    kind = entries.kind_named(proposal.title.partition(": ")[0])
    company = _company_block(blueprint, kind)
    if MASK in proposal.old:
        raise Problem("Part of that line is withheld from this agent; propose it to an agent that sees all of it.")
    if proposal.old:
        shared = dict.fromkeys(entry.file for entry in seen if entry.file.startswith("blocks/"))
        for wanted in filter(None, (proposal.old, proposal.new)):  # it is the new one if a delivery was cut short
            if files := [file for file in (*shared, *own) if wanted in _lines(blueprint, file).values()]:
                return Place(files, proposal.old)
        given = [*seen, *blueprint.block(f"vendor/roles/{role}.md").entries]
        vendors = [entry for entry in given if entry.key == proposal.name and entry.file.startswith("vendor/")]
        if not proposal.name or not proposal.new or any(entry.locked for entry in vendors):
            raise Problem("No block of the company can change that line; ask the vendor, or edit the fleet folder.")
        if not vendors:  # a line that the fleet fills in itself, such as the role
            return Place([personal], "")
        return Place([own[0] if vendors[-1].file.startswith("vendor/roles/") else company], "")
    if proposal.scope == "role":
        return Place([own[0]], "")
    if proposal.scope == "personal" or proposal.source:
        return Place([personal], "")
    for file in blueprint.under("blocks") if proposal.name else ():  # a fact that is kept from this role
        old = _lines(blueprint, file).get(proposal.name.casefold())
        if old and any(entry.kind == kind for entry in blueprint.block(file).entries):
            return Place([file], old)
    is_the_companys = kind == "infrastructure" or (kind in _THE_COMPANYS and blueprint.spec.sees(role, kind))
    return Place([company if is_the_companys or proposal.scope == "company" else personal], "")


def _company_block(blueprint: Blueprint, kind: str) -> str:
    if kind == "other":
        return "blocks/company.md"
    named = [file for file in blueprint.under("blocks") if Path(file).parent.name == "blocks"]
    named = [file for file in named if entries.kind_named(Path(file).stem) == kind]
    return named[0] if named and f"blocks/{kind}.md" not in named else f"blocks/{kind}.md"


def _lines(blueprint: Blueprint, file: str) -> dict[str, str]:
    return _entries(blueprint.files.get(file, ""), file)


def _entries(text: str, file: str) -> dict[str, str]:
    """Each fact and rule as a proposal words it, by that text and by its key."""
    core = parser.parse(text, Path(file))
    found = {item: item for section in core.sections for item in section.items}
    for fact in core.facts():
        line = f"{fact.key}: {fact.value}"
        found[line] = line
        found[fact.key.casefold()] = line
    return found


def carry_out(fleet: Fleet, name: str, proposal: Change, by: str) -> str:
    """Change the block and its approved state, so that no other waiting edit rides along, and deliver it."""
    with fleet.lock():
        before = fleet.approved()
        place = place_of(before, name, proposal)
        language = Settings(language=before.spec.language)
        edits = {file: partial(_edited, proposal, place.old, file, language) for file in place.files}
        changed = {file: edit(before.files.get(file, "")) for file, edit in edits.items()}
        check(fleet, Blueprint(fleet.root, before.files | changed))
        fleet.amend(dict(edits), by)
        delivery = Delivery(fleet, fleet.approved())
        outcomes = list(delivery.each(partial(delivery.deliver, by=by), WRITERS))
    reached = [outcome.name for outcome in outcomes if "CORE.md" in outcome.changed]
    lines = [f"Approved. {place.files[0]} is changed. Agents that have it from their next turn: {len(reached)}."]
    if behind := [outcome.name for outcome in outcomes if outcome.error]:
        lines.append(f"It could not be delivered to {', '.join(behind)}; `/memory fleet status` says why.")
    about_it = f"{proposal.name}:" if proposal.name else proposal.new or proposal.old
    if differing := [outcome.name for outcome in outcomes if any(about_it in text for text in outcome.conflicts)]:
        lines.append(f"Another block gives {', '.join(differing)} a value too; `fleet diff` shows the conflict.")
    if stale := dict.fromkeys(entry.file for _, entry in left_behind(before, delivery.blueprint)):
        lines.append(f"Other lines of {', '.join(stale)} still have the former address.")
    if any(fleet.absent(delivery.blueprint, delivery.seats).values()):
        lines.append("For the other machines, commit and push the fleet folder, and run `fleet apply` there.")
    return "\n".join(lines)


def _edited(proposal: Change, old: str, file: str, settings: Settings, text: str) -> str:
    lines = _entries(text, file)
    if proposal.new in lines.values() and (old == proposal.new or old not in lines.values()):
        return text
    moved = Problem(
        f"{file} was edited where proposal {proposal.number} would change it. Apply or undo that edit first."
    )
    if old and old not in lines.values():
        raise moved
    key = old or proposal.name or proposal.key
    value = proposal.new.removeprefix(f"{proposal.name}: ") if proposal.name else proposal.new
    try:
        edit = editing.edit(text, key, value, proposal.title.partition(": ")[0], settings)
    except Problem:
        raise moved from None  # the cause may quote a line that this chat must not see
    if edit.old and not old:
        raise moved
    return edit.text
