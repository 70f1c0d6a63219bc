"""`fleet diff`, `apply` and `vendor`: from an edit of the folder to every agent."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Literal

from msgspec import Struct

from openclaw_memory.errors import Problem
from openclaw_memory.language import tr
from openclaw_memory.system import files
from openclaw_memory.text import literals

from . import checklist, entries
from .blueprint import Blueprint
from .delivery import WRITERS, Delivery, Outcome, check, keep_edit, not_onboarded, text_diff
from .folder import Change, Fleet, kind_of_change, markdown_files, read_block
from .roster import release
from .screen import names

Edits = Literal["keep", "discard"] | None


class Report(Struct):
    blocks: list[Change]
    agents: list[Outcome]
    elsewhere: dict[str, str]
    """The agents of other machines."""
    notes: list[str]

    @property
    def pending(self) -> bool:
        return bool(self.blocks or any(agent.changed for agent in self.agents))


def diff(fleet: Fleet) -> Report:
    old = fleet.approved()
    new = fleet.working()
    notes = _checked(fleet, old, new)
    changes = fleet.changes(old, new)
    delivery = Delivery(fleet, new)
    for change in changes:
        change.diff = text_diff(old.files.get(change.file), new.files.get(change.file))
    return _report(delivery, changes, list(delivery.for_each_agent(delivery.preview)), notes)


def apply(fleet: Fleet, by: str, edits: Edits, progress: Callable[[str], object]) -> Report:
    """Approve the folder as it stands and deliver it. The approval is stored first, so a rerun finishes the rest."""
    with fleet.lock():
        if edits == "keep":
            _keep_edits(fleet)
        old = fleet.approved()
        new = fleet.working()
        notes = _checked(fleet, old, new)
        delivery = Delivery(fleet, new)
        staying = {seat.root for seat in delivery.seats}
        leaving = [seat for seat in fleet.seats(old) if seat.root not in staying]
        changes = fleet.sign(old, new, by)
        for seat in leaving:
            with fleet.open(seat.root) as workspace:
                release(workspace)
            notes.append(
                tr(
                    "{name} has left this machine's fleet. It still runs in {root}, on its last facts.",
                    name=seat.name,
                    root=seat.root,
                )
            )
        fleet.store(new)
        outcomes = []
        for outcome in delivery.for_each_agent(partial(delivery.deliver, by=by, discard=bool(edits)), WRITERS):
            _leave_out_known(outcome, old)
            outcomes.append(outcome)
            progress(tr("Delivered to {outcomes} of {seats} agents", outcomes=len(outcomes), seats=len(delivery.seats)))
    return _report(delivery, changes, outcomes, notes)


def upgrade(fleet: Fleet, release_folder: Path, dry_run: bool) -> dict[str, str]:
    """Make `vendor/` a copy of a vendor's release. Return what happened to each file."""
    source = release_folder.resolve()
    target = fleet.root / "vendor"
    if fleet.root.is_relative_to(source) or source.is_relative_to(target):
        raise Problem(tr("Name the folder of the vendor's new release, outside the fleet folder."))
    new = {path.relative_to(source): read_block(path) for path in markdown_files(source)}
    new = {name: text for name, text in new.items() if name.stem.upper() not in ("README", "CHANGELOG", "LICENSE")}
    if not new:
        raise Problem(tr("{source} holds no blocks; name the folder with the vendor's .md files.", source=source))
    for name, text in new.items():
        entries.read(text, source, name.as_posix())  # raises for a block that cannot be read
    with fleet.lock():
        old = {path.relative_to(target): read_block(path) for path in markdown_files(target)}
        differing = sorted(name for name in old.keys() | new.keys() if old.get(name) != new.get(name))
        if not dry_run:
            for name in differing:
                _replace_vendor_file(fleet, name, old.get(name), new.get(name))
    return {f"vendor/{name}": kind_of_change(old.get(name), new.get(name)) for name in differing}


def _replace_vendor_file(fleet: Fleet, name: Path, old: str | None, new: str | None) -> None:
    path = fleet.root / "vendor" / name
    if old is not None:
        files.write_text(fleet.local("vendor-before") / name, old)
    if new is None:
        path.unlink()
    else:
        files.write_text(path, new)


def _leave_out_known(outcome: Outcome, before: Blueprint) -> None:
    """The conflicts and withheld lines of the earlier state were shown when that was approved."""
    if (outcome.conflicts or outcome.notes) and outcome.name in before.spec.agents:
        known = before.render(outcome.name)
        outcome.conflicts = tuple(conflict for conflict in outcome.conflicts if conflict not in known.conflicts)
        outcome.notes = [note for note in outcome.notes if note not in known.notes]


def _checked(fleet: Fleet, old: Blueprint, new: Blueprint) -> list[str]:
    """Raise for a change that cannot be delivered; return notes on what is probably not meant."""
    notes = [*check(fleet, new), *checklist.check(new)]
    for address, entry in left_behind(old, new):
        notes.append(
            tr(
                "{file} still has the former address {address}: `{excerpt}`.",
                file=entry.file,
                address=address,
                excerpt=entry.excerpt,
            )
        )
    return notes


def left_behind(old: Blueprint, new: Blueprint) -> list[tuple[str, entries.Entry]]:
    """The lines that still give an address which this change takes from the company's servers."""
    lines = []
    for address in sorted(_addresses(old) - _addresses(new)):
        for file, text in new.files.items():
            if address in text and file.startswith(("blocks/", "roles/", "personal/", "standards/", "lessons/")):
                lines += [(address, entry) for entry in new.block(file).entries if literals.holds(entry.text, address)]
    return lines


def _addresses(blueprint: Blueprint) -> set[str]:
    servers = (entry for entry in blueprint.company if entry.kind == "infrastructure")
    return {name.text for entry in servers for name in names(entry.text) if name.is_address}


def _keep_edits(fleet: Fleet) -> None:
    working = fleet.working()
    for seat in fleet.seats(working):
        if edit := keep_edit(working, seat):
            path = fleet.root / "personal" / f"{seat.name}.md"
            files.write_text(path, edit(read_block(path)))


def _report(delivery: Delivery, changes: list[Change], outcomes: list[Outcome], notes: list[str]) -> Report:
    elsewhere = {}
    for name, machine in delivery.fleet.absent(delivery.blueprint, delivery.seats).items():
        if machine is None:
            role = delivery.blueprint.spec.agents[name].role
            outcomes.append(Outcome(name, role, [], error=not_onboarded(name)))
        elif machine:
            elsewhere[name] = machine
    return Report(changes, outcomes, elsewhere, notes)
