"""Bringing a workspace to what the approved blueprint gives it. Every step can be repeated."""

import json
import re
import shutil
from collections.abc import Callable, Iterator
from difflib import unified_diff
from functools import partial
from pathlib import Path
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from openclaw_memory import hookspecs
from openclaw_memory.core import approval, block
from openclaw_memory.core.model import MAX_BYTES
from openclaw_memory.errors import FAILURES, Problem, describe
from openclaw_memory.system import background, config, files, resources
from openclaw_memory.workspace import Workspace

from . import entries, lessons, member, narrowing, spec
from .blueprint import Blueprint
from .folder import Fleet, Seat, digest
from .member import Member, Page
from .screen import Screen

_WITH_THEIR_ADDRESS = {"learn.url": ("learn.model", "learn.key_file"), "wiki.url": ("wiki.publish",)}
"""Settings that mean nothing, or something else, without the address."""
_VIEW = "fleet: role and view"
WRITERS = 4
"""Agents written to at once, so that their waits for the disk overlap."""
EDITED = (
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


class Delivery:
    def __init__(self, fleet: Fleet, blueprint: Blueprint, seats: list[Seat] | None = None) -> None:
        self.fleet, self.blueprint = fleet, blueprint
        self.seats = fleet.seats(blueprint) if seats is None else seats
        views = {role: blueprint.spec.view(role) for role in blueprint.spec.roles}
        held, sees = fleet.held(blueprint), blueprint.spec.sees
        self._wider = {role: [x for x in sorted(held) if not all(sees(role, y) for y in held[x])] for role in views}
        self._workspaces = set(held)
        widest = max(self.seats, key=lambda seat: len(views[seat.role]), default=None)
        named = [seat for seat in self.seats if seat.name == blueprint.spec.digest]
        self.sender = named[0] if named else widest
        """The agent that sends this machine's digest."""

    def each(self, step: Callable[[Workspace, Seat], Outcome], at_once: int = 1) -> Iterator[Outcome]:
        """Run a step for every agent here. One that fails holds up no other."""

        def run(seat: Seat) -> Outcome:
            with self.fleet.open(seat.root) as workspace:
                try:
                    return step(workspace, seat)
                except FAILURES as error:
                    return Outcome(seat.name, seat.role, [], error=describe(error))

        with background.pool(at_once) as pool:
            yield from (pool.map if at_once > 1 else map)(run, self.seats)

    def preview(self, workspace: Workspace, seat: Seat) -> Outcome:
        return self._plan(workspace, seat)[0]

    def deliver(self, workspace: Workspace, seat: Seat, by: str, *, discard: bool = False) -> Outcome:
        outcome, old, new, found = self._plan(workspace, seat)
        held = bool(outcome.edit) and not discard
        former = self._set_history_aside(workspace, seat) if not held else None
        if former:
            outcome.notes.append(f"Its earlier CORE.md versions moved to {former}.")
            telling = narrowing.files_to_close(workspace, self.blueprint.screen(seat.name))
            closed = self._closed(seat, new.core, (*old.closed, *telling))
            outcome.notes += [f"{path} is now closed to it." for path in closed if path in telling]
            new = replace(new, closed=closed)
        if outcome.edit and discard:
            kept = (former or workspace.private_dir("replaced")) / f"CORE-{digest(found or '')}.md"
            files.write_text(kept, found or "")
            outcome.notes.append(f"The edited CORE.md is kept as {kept}.")
        if closed_rules := self._house_rules(seat)[1]:
            files.write_text(self._rules_file(seat), json.dumps(closed_rules, ensure_ascii=False))
        if "settings" in outcome.changed:
            if not workspace.settings_file.exists():
                template = resources.render("settings.yaml", language=self.blueprint.spec.language)
                files.write_text(workspace.settings_file, template)
            config.update_yaml(workspace.settings_file, _differences(old.settings, new.settings))
        if "standards" in outcome.changed:
            outcome.notes += self._write_standards(workspace, seat, old)
        if held:
            member.write(workspace, replace(new, core=old.core))
            outcome.error = EDITED if "CORE.md" in outcome.changed else None
            outcome.changed = [part for part in outcome.changed if part != "CORE.md"]
            outcome.notes += [] if outcome.error else ["CORE.md was edited in the workspace; `fleet diff` shows how."]
            return outcome
        # First the record, naming the file about to be replaced: after a kill, neither text passes for an edit.
        member.write(workspace, replace(new, replaces=old.replaces if found == new.core else digest(found or "")))
        if found != new.core or "CORE.md" in outcome.changed:
            with workspace.lock("core"):
                if files.read_text(workspace.core_file, MAX_BYTES) != found:
                    raise Problem(EDITED)
                files.write_text(workspace.core_file, new.core or "")
            approval.approve(workspace, by, new.core)
        else:
            block.refresh(workspace)
        if former and (copy := narrowing.move_out(workspace, self.blueprint.screen(seat.name), former)):
            outcome.notes.append(f"What it remembered of servers was taken out; its whole memory is kept in {copy}.")
        if former or "CORE.md" in outcome.changed:
            workspace.state.set(_VIEW, (seat.role, sorted(self.blueprint.spec.view(seat.role))))
        return outcome

    def deliver_lessons(self, workspace: Workspace, seat: Seat) -> Outcome:
        """Only what a change of the shared lessons alters."""
        old = _joined(seat)
        new = replace(old, lessons=lessons.of(self.blueprint, seat.name), pages=self._pages(seat))
        member.write(workspace, new)
        if set(old.lessons) - set(new.lessons):  # one that was forgotten must leave this agent's backup too
            workspace.hooks.each(hookspecs.backup.worth_keeping, workspace)
        return Outcome(seat.name, seat.role, ["lessons"] * (new.lessons != old.lessons))

    def refresh_others(self, name: str) -> None:
        """After an agent came or went: who sends the digest, and whose memory is closed to whom."""

        def step(workspace: Workspace, seat: Seat) -> Outcome:
            if seat.name != name:
                old = _joined(seat)
                closed = self._closed(seat, old.core, old.closed)
                member.write(workspace, replace(old, sends_digest=seat == self.sender, closed=closed))
            return Outcome(seat.name, seat.role, [])

        list(self.each(step))  # one that fails now is reported by the next `apply` or `status`

    def _closed(self, seat: Seat, core: str | None, before: tuple[str, ...]) -> tuple[str, ...]:
        """Others' workspaces, and the files from an earlier role that its CORE.md does not name."""
        closed = [root for root in self._wider[seat.role] if not f"{seat.root}/".startswith(f"{root}/")]
        if not all(self.blueprint.spec.sees(seat.role, name) for name in spec.GUARDED):
            own = (Path(path) for path in before if path not in self._workspaces)
            closed += [str(path) for path in own if path.exists() and path.name not in (core or "")]
        return tuple(dict.fromkeys(closed))

    def _set_history_aside(self, workspace: Workspace, seat: Seat) -> Path | None:
        """When an agent may no longer see all that it did, move its copies of CORE.md out of its reach."""
        role, view = workspace.state.get(_VIEW, tuple[str, list[str]]) or (seat.role, [])
        sees = partial(self.blueprint.spec.sees, seat.role)
        if all(map(sees, view)) and (role == seat.role or all(map(sees, spec.GUARDED))):
            return None
        former = self.fleet.local("former") / seat.name
        former.mkdir(parents=True, exist_ok=True)
        history = approval.approved_file(workspace).parent
        for path in (*history.glob("*/*.md"), *workspace.state_dir.glob("replaced/CORE-*.md")):
            shutil.move(path, former / f"{path.stem}-{digest(path.read_bytes().hex())}.md")
        return former

    def _plan(self, workspace: Workspace, seat: Seat) -> tuple[Outcome, Member, Member, str | None]:
        old, rendered = _joined(seat), self.blueprint.render(seat.name)
        standards = self._standards(seat)
        settings, withheld = self._settings(seat)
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
            raise Problem(f"Its CORE.md would be over the limit of {MAX_BYTES // 1024:,} KiB; shorten its blocks.")
        found, approved = files.read_text(workspace.core_file, MAX_BYTES), approval.approved_text(workspace)
        edited = found not in (None, old.core, new.core) and digest(found or "") != old.replaces
        before = old.core if edited else approved
        changed = {
            "CORE.md": before != new.core or found is None,
            "lessons": old.lessons != new.lessons,
            "standards": old.standards != new.standards
            or not all((seat.root / member.STANDARDS / name).exists() for name in standards),
            "settings": old.settings != new.settings or not workspace.settings_file.exists(),
        }
        outcome = Outcome(
            seat.name,
            seat.role,
            [part for part, differs in changed.items() if differs],
            diff=text_diff(before, new.core),
            edit=text_diff(old.core, found) if edited else "",
            lessons=[f"-{x}" for x in old.lessons if x not in new.lessons]
            + [f"+{x}" for x in new.lessons if x not in old.lessons],
            conflicts=rendered.conflicts,
            notes=[*rendered.notes, *withheld],
        )
        return outcome, old, new, found

    def _settings(self, seat: Seat) -> tuple[dict[str, object], list[str]]:
        """What an agent gets, and a note for each setting that would have told it of a server."""
        plan = self.blueprint.spec
        settings = _dotted(plan.settings)
        is_telling = partial(self.blueprint.names_a_server, seat.name)
        notes = []
        for name, value in list(settings.items()):
            telling = list(filter(is_telling, _texts(value)))
            if name == "guard.rules":
                settings |= self._house_rules(seat)[0]
            if not telling or name == "guard.rules":
                continue
            if name == "guard.allow":
                settings[name] = [address for address in _texts(value) if address not in telling]
                continue
            for unwanted in (name, *_WITH_THEIR_ADDRESS.get(name, ())):
                settings.pop(unwanted, None)
            notes.append(
                f"{spec.FILE}: `{name}` is withheld, since it names a server that this role may not see; "
                "use a web address with a host name."
            )
        if prefixes := self.blueprint.wiki_prefixes(seat.role):
            settings["wiki.prefixes"] = list(prefixes)
        return settings, notes

    def _house_rules(self, seat: Seat) -> tuple[dict[str, object], list[dict[str, Any]]]:
        """The settings for its rules, and the rules that name a server. Those bind it from a file closed to it."""
        screen = self.blueprint.screen(seat.name)
        shown = []
        closed = []
        for rule in (self.blueprint.spec.settings.get("guard") or {}).get("rules") or ():
            message = screen.mask(rule["message"])
            if message == rule["message"] and not _may_tell(rule["pattern"], screen):
                shown.append(rule)
            else:
                closed.append({**rule, "message": message})
        if not closed:
            return {}, []
        return {"guard.rules": shown, "guard.rules_file": str(self._rules_file(seat))}, closed

    def _rules_file(self, seat: Seat) -> Path:
        return self.fleet.root / ".state" / "rules-v1" / f"{seat.name}.json"

    def _pages(self, seat: Seat) -> tuple[Page, ...]:
        pages = [Page(f"agents/{seat.name.lower()}", seat.name, self.blueprint.page(seat.name))]
        if seat.name == next(iter(self.blueprint.spec.agents)):  # a page has one publisher in the whole fleet
            pages += lessons.pages(self.blueprint)
        return tuple(pages)

    def _standards(self, seat: Seat) -> dict[str, str]:
        screen, texts = self.blueprint.screen(seat.name), self.blueprint.files
        return {
            file.removeprefix("standards/"): screen.mask(texts[file], strict=False)
            for file in self.blueprint.under("standards")
        }

    def _write_standards(self, workspace: Workspace, seat: Seat, old: Member) -> Iterator[str]:
        wanted, paths = self._standards(seat), []
        for name in sorted(wanted.keys() | old.standards.keys()):
            path = seat.root / member.STANDARDS / name
            found = files.read_text(path)
            if found not in (None, wanted.get(name)) and digest(found or "") != old.standards.get(name):
                kept = workspace.private_dir("replaced") / f"{path.stem}-{digest(found or '')}.md"
                files.write_text(kept, found or "")
                yield f"{path} had been edited; that version is kept as {kept}."
            if name in wanted:
                files.write_text(path, wanted[name])
            else:
                path.unlink(missing_ok=True)
            paths.append(path)
        workspace.hooks.each(hookspecs.search.files_changed, workspace, paths=paths)


def check(fleet: Fleet, blueprint: Blueprint) -> list[str]:
    """`Blueprint.check`, and the same for `settings`: a mistake there must not reach every agent."""
    sections = {name: kind for found in fleet.hooks.each(hookspecs.agent.settings) for name, kind in found.items()}
    path = fleet.root / spec.FILE
    try:
        config.parse_settings(json.dumps(blueprint.spec.settings, default=str), path, sections)
    except Problem as problem:
        cause = str(problem).removeprefix(f"{path}, line 1: ")
        key = re.search(r"(\w+)`", cause)
        where = spec.where(blueprint.files[spec.FILE], path, key[1] if key else "settings")
        raise Problem(f"{where}: {cause}") from None
    return blueprint.check()


def text_diff(old: str | None, new: str | None) -> str:
    if old == new:
        return ""
    return "\n".join(list(unified_diff((old or "").splitlines(), (new or "").splitlines(), n=1, lineterm=""))[2:])


def _joined(seat: Seat) -> Member:
    found = member.read(seat.root)
    if found is None:
        raise Problem(f"It is not onboarded; run `fleet add {seat.name}`.")
    return found


def _dotted(settings: dict[str, Any]) -> dict[str, object]:
    flat: dict[str, object] = {}
    for name, value in settings.items():
        flat |= {f"{name}.{key}": each for key, each in value.items()} if isinstance(value, dict) else {name: value}
    return flat


def _texts(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts(item)


def _may_tell(pattern: str, screen: Screen) -> bool:
    """A pattern spells a name in many ways, so one that matches a hidden name, or holds part of an address, counts."""
    plain = re.sub(r"\\[bBsSwWdD][*+?]?|\.[*+]|[()|^$]", " ", pattern).replace("[.]", ".").replace("\\", "")
    if not screen.passes(plain) or (screen.known is not None and re.search(r"\d\.\d+\.", plain)):
        return True
    return any(re.search(pattern, name, re.IGNORECASE) for name in screen.hidden)


def _differences(old: dict[str, object], new: dict[str, object]) -> dict[str, object]:
    """All that the fleet sets, and an empty value for what it no longer does."""
    return dict.fromkeys(old) | new


def keep_edit(blueprint: Blueprint, seat: Seat) -> Callable[[str], str] | None:
    """How to change an agent's personal block so that it holds what was added to its CORE.md."""
    file, old = f"personal/{seat.name}.md", _joined(seat)
    found = files.read_text(seat.root / "CORE.md", MAX_BYTES) or ""
    if digest(found) == old.replaces:
        return None
    before, after = (entries.read(text, seat.root, "CORE.md").entries for text in (old.core or "", found))
    had, has = ({(each.slot, each.line) for each in side} for side in (before, after))
    added = [each for each in after if (each.slot, each.line) not in had]
    gone = [each for each in before if after and (each.slot, each.line) not in has]
    if not added and not gone:
        return None

    def edit(text: str) -> str:
        own = entries.read(text, Path(), file).entries
        for entry in gone:
            if any((each.slot, each.line) == (entry.slot, entry.line) for each in own):
                text = entries.remove(text, entry)
        new = [each for each in added if not any((x.slot, x.line) == (each.slot, each.line) for x in own)]
        return entries.append(text, new, blueprint.spec.language)

    return edit
