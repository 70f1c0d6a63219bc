"""Bringing a workspace to what the approved blueprint gives it. Every step can be repeated."""

import json
import re
import shutil
from collections.abc import Callable, Iterable, Iterator
from difflib import unified_diff
from functools import partial
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from openclaw_memory import hookspecs
from openclaw_memory.core import approval, block
from openclaw_memory.core.model import MAX_BYTES
from openclaw_memory.errors import FAILURES, Problem, describe
from openclaw_memory.language import ENGLISH, spoken, tr, tr_later
from openclaw_memory.system import background, config, files, resources
from openclaw_memory.system.state import Key
from openclaw_memory.workspace import Workspace

from . import agent_settings, entries, lessons, member, narrowing, spec
from .blueprint import Blueprint
from .entries import Entry
from .folder import Fleet, Seat, digest
from .member import Member, Page

_VIEW = Key("fleet: role and view", tuple[str, list[str]])
"""The role that the agent's CORE.md was last rendered for, and the limited blocks that it got."""
_QUOTED_KEY = re.compile(r"(\w+)`")  # the `url` of "`wiki.url`: expected text"
_DIFF_HEADER_LINES = 2
WRITERS = 4
"""Agents written to at once, so that their waits for the disk overlap."""
_EDITED = tr_later(
    "CORE.md was edited in the workspace, so the new one was held back. See `fleet diff`, then run "
    "`fleet apply --edits keep` to move the edit into the agent's block, or `--edits discard`."
)


class Outcome(Struct, omit_defaults=True):
    """What one agent got, or would get."""

    name: str
    role: str
    changed: list[str]
    """Of CORE.md, lessons, standards and settings."""
    diff: str = ""
    edit: str = ""
    """Someone's edit of the workspace's CORE.md, as a diff."""
    lessons: list[str] = []
    """The shared lessons that come (`+`) and go (`-`)."""
    conflicts: tuple[str, ...] = ()
    notes: list[str] = []
    error: str | None = None


class _Plan(NamedTuple):
    outcome: Outcome
    old: Member
    new: Member
    on_disk: str | None
    """The workspace's CORE.md as it was when the plan was made."""


class Delivery:
    def __init__(self, fleet: Fleet, blueprint: Blueprint, seats: list[Seat] | None = None) -> None:
        self.fleet = fleet
        self.blueprint = blueprint
        self.seats = fleet.seats(blueprint) if seats is None else seats
        held = fleet.held(blueprint)
        self._workspaces = set(held)
        self._told_more = {role: _told_more_than(role, held, blueprint.spec) for role in blueprint.spec.roles}
        widest = max(self.seats, key=lambda seat: len(blueprint.spec.view(seat.role)), default=None)
        self.sender = next((seat for seat in self.seats if seat.name == blueprint.spec.digest), widest)
        """The agent that sends this machine's digest."""

    def for_each_agent(self, step: Callable[[Workspace, Seat], Outcome], at_once: int = 1) -> Iterator[Outcome]:
        """Run a step for every agent here. One that fails holds up no other."""

        def run(seat: Seat) -> Outcome:
            with self.fleet.open(seat.root) as workspace:
                try:
                    return step(workspace, seat)
                except FAILURES as error:
                    return Outcome(seat.name, seat.role, [], error=describe(error))

        if at_once == 1:
            yield from map(run, self.seats)
            return
        with background.pool(at_once) as pool:
            yield from pool.map(run, self.seats)

    def preview(self, workspace: Workspace, seat: Seat) -> Outcome:
        return self._plan(workspace, seat).outcome

    def deliver(self, workspace: Workspace, seat: Seat, by: str, *, discard: bool = False) -> Outcome:
        """Someone's edit of the workspace's CORE.md holds the new one back, unless it is to be discarded."""
        outcome, old, new, on_disk = self._plan(workspace, seat)
        is_held_back = bool(outcome.edit) and not discard
        former = None if is_held_back else self._set_history_aside(workspace, seat)
        if former:
            outcome.notes.append(tr("Its earlier CORE.md versions moved to {former}.", former=former))
            telling = narrowing.files_to_close(workspace, self.blueprint.screen(seat.name))
            closed = self._closed(seat, new.core, (*old.closed, *telling))
            outcome.notes += [tr("{path} is now closed to it.", path=path) for path in closed if path in telling]
            new = replace(new, closed=closed)
        if outcome.edit and discard:
            kept = (former or workspace.private_dir("replaced")) / f"CORE-{digest(on_disk or '')}.md"
            files.write_text(kept, on_disk or "")
            outcome.notes.append(tr("The edited CORE.md is kept as {kept}.", kept=kept))
        agent_settings.write_closed_rules(self.blueprint, seat.name)
        if "settings" in outcome.changed:
            self._write_settings(workspace, old, new)
        if "standards" in outcome.changed:
            outcome.notes += self._write_standards(workspace, seat, old)
        if is_held_back:
            member.write(workspace, replace(new, core=old.core))
            if "CORE.md" in outcome.changed:
                outcome.changed.remove("CORE.md")
                outcome.error = tr(_EDITED)
            else:
                outcome.notes.append(tr("CORE.md was edited in the workspace; `fleet diff` shows how."))
            return outcome
        _write_core(workspace, _Plan(outcome, old, new, on_disk), by)
        if former:
            copy = narrowing.move_out(workspace, self.blueprint.screen(seat.name), former)
            if copy:
                outcome.notes.append(
                    tr("What it remembered of servers was taken out; its whole memory is kept in {copy}.", copy=copy)
                )
        if former or "CORE.md" in outcome.changed:
            _VIEW.set(workspace.state, (seat.role, sorted(self.blueprint.spec.view(seat.role))))
        return outcome

    def deliver_lessons(self, workspace: Workspace, seat: Seat) -> Outcome:
        """Only what a change of the shared lessons alters."""
        old = _joined(seat)
        new = replace(old, lessons=lessons.of(self.blueprint, seat.name), pages=self._pages(seat))
        member.write(workspace, new)
        if set(old.lessons) - set(new.lessons):  # one that was forgotten must leave this agent's backup too
            workspace.hooks.each(hookspecs.backup.worth_keeping, workspace)
        return Outcome(seat.name, seat.role, [] if new.lessons == old.lessons else ["lessons"])

    def refresh_others(self, name: str) -> None:
        """After an agent came or went: who sends the digest, and whose memory is closed to whom."""

        def step(workspace: Workspace, seat: Seat) -> Outcome:
            if seat.name != name:
                old = _joined(seat)
                closed = self._closed(seat, old.core, old.closed)
                member.write(workspace, replace(old, sends_digest=seat == self.sender, closed=closed))
            return Outcome(seat.name, seat.role, [])

        list(self.for_each_agent(step))  # one that fails now is reported by the next `apply` or `status`

    def _closed(self, seat: Seat, core: str | None, before: tuple[str, ...]) -> tuple[str, ...]:
        """Others' workspaces, and the files from an earlier role that its CORE.md does not name."""
        closed = [root for root in self._told_more[seat.role] if not f"{seat.root}/".startswith(f"{root}/")]
        if not all(self.blueprint.spec.sees(seat.role, name) for name in spec.GUARDED):
            own = (Path(path) for path in before if path not in self._workspaces)
            closed += [str(path) for path in own if path.exists() and path.name not in (core or "")]
        return tuple(dict.fromkeys(closed))

    def _set_history_aside(self, workspace: Workspace, seat: Seat) -> Path | None:
        """When an agent may no longer see all that it did, move its copies of CORE.md out of its reach."""
        role, view = _VIEW.get(workspace.state) or (seat.role, [])
        sees = partial(self.blueprint.spec.sees, seat.role)
        if all(map(sees, view)) and (role == seat.role or all(map(sees, spec.GUARDED))):
            return None
        former = self.fleet.local("former") / seat.name
        former.mkdir(parents=True, exist_ok=True)
        history = approval.approved_file(workspace).parent
        for path in (*history.glob("*/*.md"), *workspace.state_dir.glob("replaced/CORE-*.md")):
            shutil.move(path, former / f"{path.stem}-{digest(path.read_bytes().hex())}.md")
        return former

    def _plan(self, workspace: Workspace, seat: Seat) -> _Plan:
        old = _joined(seat)
        rendered = self.blueprint.render(seat.name)
        standards = self._standards(seat)
        settings, withheld = agent_settings.of(self.blueprint, seat.name)
        new = Member(
            member.VERSION,
            str(self.fleet.root),
            seat.name,
            seat.role,
            core=rendered.core,
            settings=settings,
            standards={name: digest(text) for name, text in standards.items()},
            lessons=lessons.of(self.blueprint, seat.name),
            pages=self._pages(seat),
            librarian=self.blueprint.spec.role(seat.role).librarian,
            sends_digest=seat == self.sender,
            closed=self._closed(seat, rendered.core, old.closed),
        )
        if len(rendered.core.encode()) > MAX_BYTES:
            limit = f"{MAX_BYTES // 1024:,}" if spoken.get() == ENGLISH else MAX_BYTES // 1024
            raise Problem(tr("Its CORE.md would be over the limit of {limit} KiB; shorten its blocks.", limit=limit))
        on_disk = files.read_text(workspace.core_file, MAX_BYTES)
        approved = approval.approved_text(workspace)
        has_all_standards = all((seat.root / member.STANDARDS / name).exists() for name in standards)
        edited = on_disk not in (None, old.core, new.core) and digest(on_disk or "") != old.replaces
        before = old.core if edited else approved
        changed = {
            "CORE.md": before != new.core or on_disk is None,
            "lessons": old.lessons != new.lessons,
            "standards": old.standards != new.standards or not has_all_standards,
            "settings": old.settings != new.settings or not workspace.settings_file.exists(),
        }
        outcome = Outcome(
            seat.name,
            seat.role,
            [part for part, differs in changed.items() if differs],
            diff=text_diff(before, new.core),
            edit=text_diff(old.core, on_disk) if edited else "",
            lessons=[f"-{lesson}" for lesson in old.lessons if lesson not in new.lessons]
            + [f"+{lesson}" for lesson in new.lessons if lesson not in old.lessons],
            conflicts=rendered.conflicts,
            notes=[*rendered.notes, *withheld],
        )
        return _Plan(outcome, old, new, on_disk)

    def _pages(self, seat: Seat) -> tuple[Page, ...]:
        pages = [Page(f"agents/{seat.name.lower()}", seat.name, self.blueprint.page(seat.name))]
        if seat.name == next(iter(self.blueprint.spec.agents)):  # a page has one publisher in the whole fleet
            pages += lessons.pages(self.blueprint)
        return tuple(pages)

    def _standards(self, seat: Seat) -> dict[str, str]:
        screen = self.blueprint.screen(seat.name)
        texts = self.blueprint.files
        return {
            file.removeprefix("standards/"): screen.mask(texts[file], strict=False)
            for file in self.blueprint.under("standards")
        }

    def _write_settings(self, workspace: Workspace, old: Member, new: Member) -> None:
        if not workspace.settings_file.exists():
            template = resources.render("settings.yaml", language=self.blueprint.spec.language)
            files.write_text(workspace.settings_file, template)
        emptied = dict.fromkeys(old.settings)  # what the fleet no longer sets loses its value
        config.update_yaml(workspace.settings_file, emptied | new.settings)

    def _write_standards(self, workspace: Workspace, seat: Seat, old: Member) -> Iterator[str]:
        wanted = self._standards(seat)
        paths = []
        for name in sorted(wanted.keys() | old.standards.keys()):
            path = seat.root / member.STANDARDS / name
            on_disk = files.read_text(path)
            if on_disk not in (None, wanted.get(name)) and digest(on_disk or "") != old.standards.get(name):
                kept = workspace.private_dir("replaced") / f"{path.stem}-{digest(on_disk or '')}.md"
                files.write_text(kept, on_disk or "")
                yield tr("{path} had been edited; that version is kept as {kept}.", path=path, kept=kept)
            if name in wanted:
                files.write_text(path, wanted[name])
            else:
                path.unlink(missing_ok=True)
            paths.append(path)
        workspace.hooks.each(hookspecs.search.files_changed, workspace, paths=paths)


def _write_core(workspace: Workspace, plan: _Plan, by: str) -> None:
    outcome, old, new, on_disk = plan
    # First the record, naming the file about to be replaced: after a kill, neither text passes for an edit.
    replaces = old.replaces if on_disk == new.core else digest(on_disk or "")
    member.write(workspace, replace(new, replaces=replaces))
    if on_disk == new.core and "CORE.md" not in outcome.changed:
        block.refresh(workspace)
        return
    with workspace.lock("core"):
        if files.read_text(workspace.core_file, MAX_BYTES) != on_disk:
            raise Problem(tr(_EDITED))
        files.write_text(workspace.core_file, new.core or "")
    approval.approve(workspace, by, new.core)


def _told_more_than(role: str, held: dict[str, frozenset[str]], plan: spec.Spec) -> list[str]:
    """The workspaces that were ever given a block which this role does not get."""
    return [root for root, blocks in sorted(held.items()) if not all(plan.sees(role, name) for name in blocks)]


def undelivered(outcomes: list[Outcome]) -> list[str]:
    """A line for a chat if any agent was not reached. It leaves out the causes, which may quote that agent's facts."""
    names = [outcome.name for outcome in outcomes if outcome.error]
    if not names:
        return []
    return [tr("It could not be delivered to {names}; `/memory fleet status` says why.", names=", ".join(names))]


def not_onboarded(name: str) -> str:
    return tr("It is not onboarded; run `fleet add {name}`.", name=name)


def check(fleet: Fleet, blueprint: Blueprint) -> list[str]:
    """`Blueprint.check`, and the same for `settings`: a mistake there must not reach every agent."""
    sections = {name: kind for answer in fleet.hooks.each(hookspecs.agent.settings) for name, kind in answer.items()}
    path = fleet.root / spec.FILE
    try:
        config.parse_settings(json.dumps(blueprint.spec.settings, default=str), path, sections)
    except Problem as problem:
        first_line = tr("{path}, line {line}", path=path, line=1)  # of the JSON above, which is not the file's line
        cause = str(problem).removeprefix(f"{first_line}: ")
        key = _QUOTED_KEY.search(cause)
        where = spec.where(blueprint.files[spec.FILE], path, key[1] if key else "settings")
        raise Problem(f"{where}: {cause}") from None
    return blueprint.check()


def text_diff(old: str | None, new: str | None) -> str:
    if old == new:
        return ""
    lines = list(unified_diff((old or "").splitlines(), (new or "").splitlines(), n=1, lineterm=""))
    return "\n".join(lines[_DIFF_HEADER_LINES:])


def _joined(seat: Seat) -> Member:
    joined = member.read(seat.root)
    if joined is None:
        raise Problem(not_onboarded(seat.name))
    return joined


def keep_edit(blueprint: Blueprint, seat: Seat) -> Callable[[str], str] | None:
    """How to change an agent's personal block so that it holds what was added to its CORE.md."""
    old = _joined(seat)
    on_disk = files.read_text(seat.root / "CORE.md", MAX_BYTES) or ""
    if digest(on_disk) == old.replaces:
        return None
    before = entries.read(old.core or "", seat.root, "CORE.md").entries
    after = entries.read(on_disk, seat.root, "CORE.md").entries
    added = _lacking(after, before)
    gone = _lacking(before, after) if after else []  # an emptied file is an accident, and removes nothing
    if not added and not gone:
        return None

    def edit(text: str) -> str:
        own = entries.read(text, Path(), f"personal/{seat.name}.md").entries
        of_other_blocks = _lacking(gone, own)
        for entry in gone:
            if entry not in of_other_blocks:
                text = entries.remove(text, entry)
        return entries.append(text, _lacking(added, own), blueprint.spec.language)

    return edit


def _lacking(wanted: Iterable[Entry], among: Iterable[Entry]) -> list[Entry]:
    """Those of the wanted entries that none of the others says."""
    said = {(entry.slot, entry.line) for entry in among}
    return [entry for entry in wanted if (entry.slot, entry.line) not in said]
