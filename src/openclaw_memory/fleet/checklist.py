"""The company's own checklist for an agent of a role: doing what can be done, and checking it from then on."""

import re
from collections.abc import Callable, Iterator
from functools import lru_cache, partial
from pathlib import Path, PurePosixPath
from typing import Annotated, Any, NamedTuple

from msgspec import Meta, Struct

from openclaw_memory import hookspecs
from openclaw_memory.errors import FAILURES, Problem, describe
from openclaw_memory.features import health
from openclaw_memory.hookspecs.health import Finding
from openclaw_memory.hookspecs.hosts import HostJob
from openclaw_memory.hosts.terminal import layout
from openclaw_memory.system import config, files
from openclaw_memory.workspace import SETTINGS_FILE, STATE_DIR, Workspace

from . import spec
from .blueprint import Blueprint
from .folder import Fleet
from .member import CHECKLISTS

VERSION = 1
_DONE = "fleet: checklist done"
_TICKED = "fleet: checklist ticked"
_OURS = ("core.md", "learned.md", SETTINGS_FILE, STATE_DIR, ".git")


class _Job(Struct, frozen=True):
    cron: Annotated[str, Meta(pattern=r"^\S+( +\S+){4,5}$")]
    message: str
    to: Annotated[str, Meta(pattern=r"^\w+:\S+$")] | None = None
    """The chat that gets the answer, as `channel:id`."""


class _List(Struct, frozen=True):
    version: int = VERSION
    skills: tuple[str, ...] = ()
    jobs: dict[str, _Job] = {}
    files: dict[str, str] = {}
    """By its place in the workspace, the file in the checklists' folder."""
    folders: dict[str, str] = {}
    """By its place in the workspace, the folder that it leads to."""
    steps: dict[str, str] = {}


class Item(NamedTuple):
    id: str
    missing: str
    """What to tell a person while it is not there."""
    is_there: Callable[[], bool]
    make: Callable[[], object] | None = None
    """None for what only a person can do."""
    must_stay: bool = False


def check(blueprint: Blueprint) -> list[str]:
    """Raise for a checklist that could not be followed; return a note on each that reaches nobody."""
    notes = []
    for file in blueprint.under(CHECKLISTS):
        if re.fullmatch(rf"{CHECKLISTS}/[^/]+\.ya?ml", file):
            _check_list(blueprint, file)
            if file not in (_file(role) for role in (spec.EVERYONE, *blueprint.spec.roles)):
                notes.append(f"{file} reaches nobody; name it all.yaml, or ROLE.yaml for a role in {spec.FILE}.")
    return notes


def _check_list(blueprint: Blueprint, file: str) -> None:
    path = blueprint.root / file
    found = _parse(blueprint.files[file], path)
    where = partial(spec.where, blueprint.files[file], path)
    for place in (*found.files, *found.folders):
        parts = PurePosixPath(place.casefold()).parts
        if not parts or place.startswith(("/", "~")) or ".." in parts or parts[0] in _OURS:
            raise Problem(f"{where(place)}: name a place inside the workspace, other than memory's own files.")
    sources = {f"skills/{skill}/SKILL.md": "skills" for skill in found.skills}
    for source, key in (sources | {source: place for place, source in found.files.items()}).items():
        if f"{CHECKLISTS}/{source}" not in blueprint.files:
            raise Problem(f"{where(key)}: there is no file {CHECKLISTS}/{source}; add it, or correct the name.")
    for place, folder in found.folders.items():
        target = Path(folder).expanduser()
        is_apart = not blueprint.root.is_relative_to(target.resolve())
        if not target.is_absolute() or not is_apart or target.resolve().is_relative_to(blueprint.root):
            raise Problem(f"{where(place)}: give the whole path of a folder that lies apart from the fleet's.")


@lru_cache(maxsize=64)
def _parse(text: str, path: Path) -> _List:
    data = config.load_yaml(text, path)
    if isinstance(data.get("version"), int) and data["version"] > VERSION:
        raise Problem(f"{path} has format {data['version']}, from a newer openclaw-memory; upgrade the package.")
    return config.check(data, _List, path)


def _file(role: str) -> str:
    return f"{CHECKLISTS}/{role}.yaml"


class Checklist:
    """One agent's: the list for all, and over it the list for its role."""

    def __init__(self, blueprint: Blueprint, workspace: Workspace, name: str) -> None:
        self._blueprint = blueprint
        self._workspace = workspace
        self._name = name
        self._agent = blueprint.spec.agents[name]
        self._mask = partial(blueprint.screen(name).mask, strict=False)
        lists = [file for file in map(_file, (spec.EVERYONE, self._agent.role)) if file in blueprint.files]
        found = (self._items(_parse(blueprint.files[file], blueprint.root / file)) for file in lists)
        self.items = {item.id: item for items in found for item in items}

    def write_files(self) -> None:
        """Before the host makes the agent, so that the company's SOUL.md stands in place of the host's."""
        for item in self._open():
            if item.make and item.id.startswith("file:"):
                item.make()

    def follow(self) -> tuple[list[str], list[str]]:
        """Do what is missing. Return the items that are in place, and a line on each of the rest."""
        rest = []
        for item in self._open():
            try:
                if item.make is None:
                    rest.append(f"{item.missing} {self._how_to_tick(item)}")
                else:
                    item.make()
            except FAILURES as error:
                rest.append(f"{item.missing} {describe(error)}")
        done = [item.id for item in self.items.values() if item.is_there()]
        self._workspace.state.set(_DONE, done or None)
        return done, rest

    def tick(self, name: str) -> str:
        """A person says that an item is done, or is not needed for this agent."""
        found = [item for item in self.items if name in (item, item.partition(":")[2])]
        if len(found) != 1:
            raise Problem(f"Its checklist has no single item `{name[:70]}`; it has {', '.join(self.items) or 'none'}.")
        self._workspace.state.set(_TICKED, sorted({*self._stored(_TICKED), *found}))
        return found[0]

    def findings(self) -> Iterator[Finding]:
        """What was never done is a warning. A skill or a shared folder that was there and is gone is a failure."""
        missing = self._open()
        done = self._stored(_DONE)
        for item in missing:
            fix = f"Run `openclaw-memory fleet add {self._name}`." if item.make else self._how_to_tick(item)
            is_lost = item.must_stay and item.id in done
            yield Finding(f"checklist:{item.id}", "fail" if is_lost else "warn", item.missing, fix, item.make)
        if self.items and not missing:
            yield Finding("checklist", "ok", "The company's checklist is complete.")

    def _open(self) -> list[Item]:
        ticked = self._stored(_TICKED)
        return [item for item in self.items.values() if item.id not in ticked and not item.is_there()]

    def _stored(self, key: str) -> set[str]:
        return self._workspace.state.get(key, set[str]) or set()

    def _how_to_tick(self, item: Item) -> str:
        return f"When that is done, run `openclaw-memory fleet done {self._name} '{item.id}'`."

    def _items(self, found: _List) -> Iterator[Item]:
        root = self._workspace.root
        host = layout.HOSTS.get(self._agent.host or "")
        for skill in found.skills:
            folder = root / (host.folder if host else "") / "skills" / skill
            make = partial(self._copy_skill, skill, folder)
            yield Item(f"skill:{skill}", f"The skill `{skill}` is missing.", (folder / "SKILL.md").exists, make, True)
        for place, source in found.files.items():
            make = partial(self._copy, f"{CHECKLISTS}/{source}", root / place)
            yield Item(f"file:{place}", f"The starting file {place} is missing.", (root / place).exists, make)
        for place, text in found.folders.items():
            target = Path(text).expanduser()
            missing = f"{place} does not lead to the shared folder {text}."
            link = root / place
            yield Item(f"folder:{place}", missing, partial(_leads, link, target), partial(_link, link, target), True)
        can_schedule = bool(found.jobs and self._workspace.hooks.strict(hookspecs.hosts.scheduler, self._workspace))
        for name, job in found.jobs.items():
            missing = f"The job `{name}` ({job.cron}) is not scheduled."
            schedule = partial(self._schedule, name, job) if can_schedule else None
            yield Item(f"job:{name}", missing, partial(self._is_declared, name), schedule)
        for name, text in found.steps.items():
            yield Item(f"step:{name}", f"For a person: {self._filled(text).rstrip('.')}.", lambda: False)

    def _filled(self, text: str) -> str:
        return self._mask(text).replace("{agent}", self._name).replace("{role}", self._agent.role)

    def _copy(self, source: str, path: Path) -> None:
        text = self._blueprint.files[source]
        if not path.exists():
            files.write_text(path, self._filled(text) if path.suffix == ".md" else self._mask(text))
            if text.startswith("#!"):
                path.chmod(0o755)

    def _copy_skill(self, skill: str, folder: Path) -> None:
        source = f"{CHECKLISTS}/skills/{skill}"
        for file in sorted(self._blueprint.under(source), key=lambda file: file == f"{source}/SKILL.md"):
            self._copy(file, folder / file.removeprefix(f"{source}/"))  # SKILL.md last: it marks a whole copy

    def _is_declared(self, name: str) -> bool:
        """From there on the guardian says whether the host has it."""
        return any(job.name == name for job in health.guardian.declared(self._workspace).values())

    def _schedule(self, name: str, job: _Job) -> None:
        workspace = self._workspace
        schedule = {"kind": "cron", "expr": job.cron}
        if workspace.settings.timezone:
            schedule["tz"] = workspace.settings.timezone
        channel, _, chat = (job.to or "").partition(":")
        details: dict[str, Any] = {
            "schedule": schedule,
            "sessionTarget": "isolated",
            "wakeMode": "now",
            "payload": {"kind": "agentTurn", "message": self._filled(job.message)},
            "delivery": {"mode": "announce", "channel": channel, "to": chat} if chat else {"mode": "none"},
        }
        key = f"{self._name}: {name}"
        health.guardian.record(workspace, [HostJob(key, name, spec=details)])
        found = health.guardian.guard(workspace, restore=True)
        if found.error:
            raise Problem("The host does not answer; the job is created when it next starts.")
        if error := next((state.error for state in found.jobs if state.key == key), ""):
            health.guardian.drop(workspace, key)  # so that a corrected checklist is tried afresh
            raise Problem(error)


def findings(workspace: Workspace, name: str) -> list[Finding]:
    approved = Fleet.of(workspace).approved()
    return list(Checklist(approved, workspace, name).findings()) if name in approved.spec.agents else []


def _leads(link: Path, target: Path) -> bool:
    return link.is_dir() and link.resolve() == target.resolve()


def _link(link: Path, target: Path) -> None:
    if link.resolve() != target.resolve() and (link.exists() or link.is_symlink()):
        raise Problem(f"{link} is something else; move it away, and run `fleet add` again.")
    if not target.is_dir():  # made here, it could hide a disk that is not mounted
        raise Problem(f"{target} does not exist; create or mount it, and run `fleet add` again.")
    link.parent.mkdir(parents=True, exist_ok=True)
    link.symlink_to(target)
