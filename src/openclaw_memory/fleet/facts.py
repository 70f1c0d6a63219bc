"""A proposal about one agent's CORE.md, as a change of the block that the fact belongs in."""

from functools import partial
from pathlib import Path
from typing import NamedTuple

from openclaw_memory.core import editing, parser
from openclaw_memory.errors import Problem
from openclaw_memory.hookspecs.agent import Change
from openclaw_memory.language import tr
from openclaw_memory.system.config import Settings

from . import entries
from .blueprint import Blueprint
from .changes import left_behind
from .delivery import WRITERS, Delivery, check, undelivered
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
    if MASK in proposal.old:
        raise Problem(tr("Part of that line is withheld from this agent; propose it to an agent that sees all of it."))
    kind = entries.kind_named(_section_of(proposal))
    if proposal.old:
        return _place_of_change(blueprint, name, proposal, kind)
    return _place_of_addition(blueprint, name, proposal, kind)


def _section_of(proposal: Change) -> str:
    return proposal.title.partition(": ")[0]


def _place_of_change(blueprint: Blueprint, name: str, proposal: Change, kind: str) -> Place:
    vendors_role_file, role_file, personal_file = blueprint.own_files(name)
    seen = blueprint.shared_with(blueprint.spec.agents[name].role)
    shared = dict.fromkeys(entry.file for entry in seen if entry.file.startswith("blocks/"))
    editable = [*shared, role_file, personal_file]
    for wanted in filter(None, (proposal.old, proposal.new)):  # it is the new one if a delivery was cut short
        if files := [file for file in editable if wanted in _lines(blueprint, file).values()]:
            return Place(files, proposal.old)
    given = [*seen, *blueprint.block(vendors_role_file).entries]
    vendors = [entry for entry in given if entry.key == proposal.name and entry.file.startswith("vendor/")]
    if not proposal.name or not proposal.new or any(entry.locked for entry in vendors):
        raise Problem(tr("No block of the company can change that line; ask the vendor, or edit the fleet folder."))
    if not vendors:  # a line that the fleet fills in itself, such as the role
        return Place([personal_file], "")
    if vendors[-1].file.startswith("vendor/roles/"):
        return Place([role_file], "")
    return Place([_company_block(blueprint, kind)], "")


def _place_of_addition(blueprint: Blueprint, name: str, proposal: Change, kind: str) -> Place:
    _, role_file, personal_file = blueprint.own_files(name)
    if proposal.scope == "role":
        return Place([role_file], "")
    if proposal.scope == "personal" or proposal.source:
        return Place([personal_file], "")
    if proposal.name:  # the company may have this fact already, and keep it from this role
        for file in blueprint.under("blocks"):
            old = _lines(blueprint, file).get(proposal.name.casefold())
            if old and any(entry.kind == kind for entry in blueprint.block(file).entries):
                return Place([file], old)
    role = blueprint.spec.agents[name].role
    is_the_companys = kind == "infrastructure" or (kind in _THE_COMPANYS and blueprint.spec.sees(role, kind))
    if is_the_companys or proposal.scope == "company":
        return Place([_company_block(blueprint, kind)], "")
    return Place([personal_file], "")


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
    lines = {item: item for section in core.sections for item in section.items}
    for fact in core.facts():
        line = f"{fact.key}: {fact.value}"
        lines[line] = line
        lines[fact.key.casefold()] = line
    return lines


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
        outcomes = list(delivery.for_each_agent(partial(delivery.deliver, by=by), WRITERS))
    reached = [outcome.name for outcome in outcomes if "CORE.md" in outcome.changed]
    file = place.files[0]
    lines = [
        tr(
            "Approved. {file} is changed. Agents that have it from their next turn: {reached}.",
            file=file,
            reached=len(reached),
        )
    ]
    lines += undelivered(outcomes)
    about_it = f"{proposal.name}:" if proposal.name else proposal.new or proposal.old
    if differing := [outcome.name for outcome in outcomes if any(about_it in text for text in outcome.conflicts)]:
        lines.append(
            tr(
                "Another block gives {differing} a value too; `fleet diff` shows the conflict.",
                differing=", ".join(differing),
            )
        )
    if stale := dict.fromkeys(entry.file for _, entry in left_behind(before, delivery.blueprint)):
        lines.append(tr("Other lines of {stale} still have the former address.", stale=", ".join(stale)))
    if any(fleet.absent(delivery.blueprint, delivery.seats).values()):
        lines.append(tr("For the other machines, commit and push the fleet folder, and run `fleet apply` there."))
    return "\n".join(lines)


def _edited(proposal: Change, old: str, file: str, settings: Settings, text: str) -> str:
    lines = _entries(text, file)
    if proposal.new in lines.values() and (old == proposal.new or old not in lines.values()):
        return text
    moved = Problem(
        tr(
            "{file} was edited where proposal {number} would change it. Apply or undo that edit first.",
            file=file,
            number=proposal.number,
        )
    )
    if old and old not in lines.values():
        raise moved
    key = old or proposal.name or proposal.key
    value = proposal.new.removeprefix(f"{proposal.name}: ") if proposal.name else proposal.new
    try:
        edit = editing.edit(text, key, value, _section_of(proposal), settings)
    except Problem:
        raise moved from None  # the cause may quote a line that this chat must not see
    if edit.old and not old:
        raise moved
    return edit.text
