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
from openclaw_memory.language import tr
from openclaw_memory.system import config, files
from openclaw_memory.system.state import Key
from openclaw_memory.workspace import SETTINGS_FILE, STATE_DIR, Workspace

from . import spec
from .blueprint import Blueprint
from .folder import Fleet, overlap
from .member import CHECKLISTS

VERSION = 1
_DONE = Key("fleet: checklist done", list[str])
"""The items that were in place after `fleet add`."""
_TICKED = Key("fleet: checklist ticked", list[str])
_EXECUTABLE = 0o755
_LIST_FILE = re.compile(rf"{CHECKLISTS}/[^/]+\.ya?ml")  # checklists/devops.yaml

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
        if _LIST_FILE.fullmatch(file):
            _check_list(blueprint, file)
            if file not in (_file(role) for role in (spec.EVERYONE, *blueprint.spec.roles)):
                notes.append(
                    tr("{file} reaches nobody; name it all.yaml, or ROLE.yaml for a role in fleet.yaml.", file=file)
                )
    return notes


def _check_list(blueprint: Blueprint, file: str) -> None:
    path = blueprint.root / file
    listed = _parse(blueprint.files[file], path)
    where = partial(spec.where, blueprint.files[file], path)
    for place in (*listed.files, *listed.folders):
        parts = PurePosixPath(place.casefold()).parts
        if not parts or place.startswith(("/", "~")) or ".." in parts or parts[0] in _OURS:
            raise Problem(
                tr("{where}: name a place inside the workspace, other than memory's own files.", where=where(place))
            )
    named_under = {f"skills/{skill}/SKILL.md": "skills" for skill in listed.skills}
    named_under |= {source: place for place, source in listed.files.items()}
    for source, key in named_under.items():
        if f"{CHECKLISTS}/{source}" not in blueprint.files:
            raise Problem(
                tr(
                    "{where}: there is no file checklists/{source}; add it, or correct the name.",
                    where=where(key),
                    source=source,
                )
            )
    for place, folder in listed.folders.items():
        target = Path(folder).expanduser()
        if not target.is_absolute() or overlap(target.resolve(), blueprint.root):
            raise Problem(
                tr("{where}: give the whole path of a folder that lies apart from the fleet's.", where=where(place))
            )


@lru_cache(maxsize=64)
def _parse(text: str, path: Path) -> _List:
    return config.check(spec.load_yaml(text, path, VERSION), _List, path)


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
        self.items: dict[str, Item] = {}
        for file in (_file(spec.EVERYONE), _file(self._agent.role)):
            if file in blueprint.files:
                listed = _parse(blueprint.files[file], blueprint.root / file)
                self.items |= {item.id: item for item in self._items(listed)}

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
        _DONE.set(self._workspace.state, done or None)
        return done, rest

    def tick(self, name: str) -> str:
        """A person says that an item is done, or is not needed for this agent."""
        matching = [item for item in self.items if name in (item, item.partition(":")[2])]
        if len(matching) != 1:
            items = ", ".join(self.items) or tr("none")
            raise Problem(
                tr(
                    "Its checklist has no single item `{name}`; it has {items}.",
                    name=name[: spec.QUOTED_CHARS],
                    items=items,
                )
            )
        _TICKED.set(self._workspace.state, sorted({*self._stored(_TICKED), *matching}))
        return matching[0]

    def findings(self) -> Iterator[Finding]:
        """What was never done is a warning. A skill or a shared folder that was there and is gone is a failure."""
        missing = self._open()
        done = self._stored(_DONE)
        for item in missing:
            fix = (
                tr("Run `openclaw-memory fleet add {name}`.", name=self._name) if item.make else self._how_to_tick(item)
            )
            is_lost = item.must_stay and item.id in done
            yield Finding(f"checklist:{item.id}", "fail" if is_lost else "warn", item.missing, fix, item.make)
        if self.items and not missing:
            yield Finding("checklist", "ok", tr("The company's checklist is complete."))

    def _open(self) -> list[Item]:
        ticked = self._stored(_TICKED)
        return [item for item in self.items.values() if item.id not in ticked and not item.is_there()]

    def _stored(self, key: Key[list[str]]) -> set[str]:
        return set(key.get(self._workspace.state) or ())

    def _how_to_tick(self, item: Item) -> str:
        return tr("When that is done, run `openclaw-memory fleet done {name} '{id}'`.", name=self._name, id=item.id)

    def _items(self, listed: _List) -> Iterator[Item]:
        root = self._workspace.root
        host = layout.HOSTS.get(self._agent.host or "")
        for skill in listed.skills:
            folder = root / (host.folder if host else "") / "skills" / skill
            make = partial(self._copy_skill, skill, folder)
            yield Item(
                f"skill:{skill}",
                tr("The skill `{skill}` is missing.", skill=skill),
                (folder / "SKILL.md").exists,
                make,
                True,
            )
        for place, source in listed.files.items():
            make = partial(self._copy, f"{CHECKLISTS}/{source}", root / place)
            yield Item(
                f"file:{place}", tr("The starting file {place} is missing.", place=place), (root / place).exists, make
            )
        for place, text in listed.folders.items():
            target = Path(text).expanduser()
            missing = tr("{place} does not lead to the shared folder {text}.", place=place, text=text)
            link = root / place
            yield Item(f"folder:{place}", missing, partial(_leads, link, target), partial(_link, link, target), True)
        can_schedule = bool(listed.jobs and self._workspace.hooks.strict(hookspecs.hosts.scheduler, self._workspace))
        for title, job in listed.jobs.items():
            name = self._mask(title)
            missing = tr("The job `{name}` ({cron}) is not scheduled.", name=name, cron=job.cron)
            schedule = partial(self._schedule, name, job) if can_schedule else None
            yield Item(f"job:{name}", missing, partial(self._is_declared, name), schedule)
        for name, text in listed.steps.items():
            step = self._filled(text).rstrip(".")
            yield Item(f"step:{self._mask(name)}", tr("For a person: {step}.", step=step), lambda: False)

    def _filled(self, text: str) -> str:
        return self._mask(text).replace("{agent}", self._name).replace("{role}", self._agent.role)

    def _copy(self, source: str, path: Path) -> None:
        text = self._blueprint.files[source]
        if not path.exists():
            files.write_text(path, self._filled(text) if path.suffix == ".md" else self._mask(text))
            if text.startswith("#!"):
                path.chmod(_EXECUTABLE)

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
        guarded = health.guardian.guard(workspace, restore=True)
        if guarded.error:
            raise Problem(tr("The host does not answer; the job is created when it next starts."))
        if error := next((state.error for state in guarded.jobs if state.key == key), ""):
            health.guardian.drop(workspace, key)  # so that a corrected checklist is tried afresh
            raise Problem(error)


def findings(workspace: Workspace, name: str) -> list[Finding]:
    approved = Fleet.of(workspace).approved()
    return list(Checklist(approved, workspace, name).findings()) if name in approved.spec.agents else []


def _leads(link: Path, target: Path) -> bool:
    return link.is_dir() and link.resolve() == target.resolve()


def _link(link: Path, target: Path) -> None:
    if link.resolve() != target.resolve() and (link.exists() or link.is_symlink()):
        raise Problem(tr("{link} is something else; move it away, and run `fleet add` again.", link=link))
    if not target.is_dir():  # made here, it could hide a disk that is not mounted
        raise Problem(tr("{target} does not exist; create or mount it, and run `fleet add` again.", target=target))
    link.parent.mkdir(parents=True, exist_ok=True)
    link.symlink_to(target)
