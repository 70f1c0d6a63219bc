"""The fleet folder on this machine: its files, their approved state, and the record of who approved what."""

import getpass
import hashlib
import os
import socket
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, suppress
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import msgspec

from openclaw_memory.core.model import MAX_BYTES
from openclaw_memory.errors import Problem
from openclaw_memory.plugins.caller import Hooks
from openclaw_memory.system import files, registry
from openclaw_memory.system.stored import decode
from openclaw_memory.workspace import Workspace

from . import member, spec
from .blueprint import Blueprint

VERSION = 1


class _Approved(msgspec.Struct):
    version: int
    files: dict[str, str]
    held: dict[str, frozenset[str]] = {}
    """For each workspace, every limited block that it was ever given: its memory outlasts its role."""
    hosts: frozenset[str] = frozenset()


class Approval(msgspec.Struct):
    """A line of `approvals.jsonl`."""

    version: int
    at: str
    by: str
    machine: str
    files: dict[str, str | None]
    """The digest of each approved file; None for one that was removed."""


class Change(msgspec.Struct):
    file: str
    change: str
    owner: str | None
    approvers: tuple[str, ...]
    approved_by: str | None
    """Who has approved this very text already, here or on another machine."""
    diff: str = ""


class Seat(NamedTuple):
    """An agent that is onboarded on this machine."""

    name: str
    role: str
    root: Path


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]


class Fleet:
    def __init__(self, root: Path, hooks: Hooks, clock: Callable[[], float] = time.time) -> None:
        if not (root / spec.FILE).is_file():
            raise Problem(f"{root} holds no {spec.FILE}; name the fleet folder with -w, or run `fleet init`.")
        self.root, self.hooks, self.clock = root, hooks, clock
        self._approved = root / ".state" / "approved.json"
        self._record = root / "approvals.jsonl"

    @classmethod
    def of(cls, workspace: Workspace) -> "Fleet":
        joined = member.of(workspace)
        if joined is None:
            raise Problem("This agent is not in a fleet; `openclaw-memory fleet add` puts it in one.")
        return cls(Path(joined.fleet), workspace.hooks, workspace.clock)

    @cached_property
    def machine(self) -> str:
        """This machine's name in `fleet.yaml`. It is kept once an agent is added, since host names change."""
        kept = (files.read_text(registry.folder() / "machine") or "").strip()
        return kept or f"{getpass.getuser()}@{socket.gethostname()}"

    def keep_machine_name(self) -> None:
        files.write_text(registry.folder() / "machine", f"{self.machine}\n")

    def local(self, name: str) -> Path:
        """A file in the folder that stays out of git."""
        self._approved.parent.mkdir(mode=0o700, exist_ok=True)
        files.write_text(self._approved.with_name(".gitignore"), "*\n")
        return self._approved.with_name(name)

    def original(self, name: str, file: str = "CORE.md") -> Path:
        """Where an agent's file is kept as it was before adoption, out of git and of every agent's reach."""
        return self.local("adopted") / name / file

    def lock(self) -> AbstractContextManager[None]:
        return files.lock(self.local("fleet.lock"))

    def open(self, root: Path) -> "closing[Workspace]":
        return closing(Workspace(root, self.hooks, self.clock))

    def path(self, text: str) -> Path:
        return (self.root / os.path.expanduser(text)).resolve()

    def working(self) -> Blueprint:
        """The files as they are now."""
        return self._blueprint(read_files(self.root))

    def approved(self) -> Blueprint:
        """The files as they were last approved here; none before the first approval."""
        stored = self._stored()
        return Blueprint(self.root, stored.files, stored.hosts)

    def _blueprint(self, texts: dict[str, str]) -> Blueprint:
        return Blueprint(self.root, texts, self._stored().hosts)

    def held(self, blueprint: Blueprint) -> dict[str, frozenset[str]]:
        """The limited blocks that each workspace here gets, or got under an earlier role or before it left."""
        held = dict(self._stored().held)
        for name, agent in blueprint.spec.agents.items():
            if agent.workspace and agent.machine in (None, self.machine):
                root = str(self.path(agent.workspace))
                held[root] = blueprint.given_to(name).union(held.get(root, ()))
        return held

    def _stored(self) -> _Approved:
        text = files.read_text(self._approved)
        return decode(text, _Approved, VERSION, self._approved, "`fleet apply`") if text else _Approved(VERSION, {})

    def seats(self, blueprint: Blueprint) -> list[Seat]:
        return [
            Seat(name, agent.role, root)
            for name, agent in blueprint.spec.agents.items()
            if agent.workspace and agent.machine in (None, self.machine)
            if _is_home_of(root := self.path(agent.workspace), name)
        ]

    def absent(self, blueprint: Blueprint, seats: list[Seat]) -> dict[str, str | None]:
        """The other agents, each with its machine; None for one that should be here and is not onboarded."""
        here = {seat.name for seat in seats}
        return {
            name: None if agent.machine == self.machine else agent.machine
            for name, agent in blueprint.spec.agents.items()
            if name not in here
        }

    def approvals(self) -> list[Approval]:
        found = []
        for line in (files.read_text(self._record) or "").split("\n"):
            with suppress(msgspec.MsgspecError):  # a line that git or an editor damaged approves nothing
                found.append(msgspec.json.decode(line, type=Approval))
        return sorted(found, key=lambda approval: approval.at)

    def changes(self, old: Blueprint, new: Blueprint) -> list[Change]:
        latest = {file: (found, each.by) for each in self.approvals() for file, found in each.files.items()}
        changes = []
        for file in sorted(old.files.keys() | new.files.keys()):
            text = new.files.get(file)
            if text != old.files.get(file):
                rules = new.spec.rules(file)
                approvers = old.spec.rules(file).approvers or rules.approvers  # an edit cannot name its own approver
                signed, by = latest.get(file, ("", ""))
                valid = signed == (text if text is None else digest(text)) and spec.allows(approvers, by)
                what = "removed" if text is None else "changed" if file in old.files else "added"
                changes.append(Change(file, what, rules.owner, approvers, by if valid else None))
        return changes

    def sign(self, old: Blueprint, new: Blueprint, by: str) -> list[Change]:
        """Record what `by` may approve. Raises until every change has been approved, by whomever."""
        changes = self.changes(old, new)
        mine = [each for each in changes if each.approved_by is None and spec.allows(each.approvers, by)]
        self._record_approval({each.file: new.files.get(each.file) for each in mine}, by)
        if waiting := [each for each in changes if each.approved_by is None and each not in mine]:
            needs = "; ".join(f"{each.file} needs {' or '.join(each.approvers)}" for each in waiting)
            raise Problem(f"No change was delivered: {needs}. They approve with `fleet apply --by NAME`.")
        return [msgspec.structs.replace(each, approved_by=each.approved_by or by) for each in changes]

    def amend(self, edits: dict[str, Callable[[str], str]], by: str, *, approve: bool = True) -> None:
        """Make the same edit to files and to their approved state, so that no waiting edit rides along."""
        approved, signed = self.approved().files, {}
        for file, edit in edits.items():
            before = read_block(self.root / file)
            if (after := edit(before)) != before:
                files.write_text(self.root / file, after)
            if approve and (text := edit(approved.get(file, ""))) != approved.get(file, ""):
                signed[file] = text
        amended = self._blueprint(approved | signed)
        self._record_approval(dict(signed), by)
        self.store(amended)

    def _record_approval(self, texts: dict[str, str | None], by: str) -> None:
        if texts:
            at = datetime.fromtimestamp(self.clock(), UTC).isoformat(timespec="seconds")
            digests = {file: text if text is None else digest(text) for file, text in texts.items()}
            line = msgspec.json.encode(Approval(VERSION, at, by, self.machine, digests)).decode()
            files.write_text(self._record, f"{(files.read_text(self._record) or '').rstrip()}\n{line}\n".lstrip())

    def store(self, blueprint: Blueprint) -> None:
        stored = _Approved(VERSION, blueprint.files, self.held(blueprint), blueprint.hosts)
        encoded = msgspec.json.encode(stored, order="deterministic")
        files.write_text(self.local(self._approved.name), encoded.decode())


def read_files(root: Path) -> dict[str, str]:
    paths = [root / spec.FILE, *(path for name in member.FOLDERS for path in markdown_files(root / name))]
    paths += markdown_files(root / member.CHECKLISTS, ending="")  # lists, and the scripts of skills
    return {path.relative_to(root).as_posix(): read_block(path) for path in paths}


def markdown_files(folder: Path, ending: str = ".md") -> Iterator[Path]:
    def refuse(error: OSError) -> None:
        if not isinstance(error, FileNotFoundError):  # an unreadable folder is not an empty one
            raise error

    for parent, folders, names in os.walk(folder, onerror=refuse):
        folders[:] = [name for name in folders if not name.startswith((".", "__pycache__"))]
        yield from (Path(parent, name) for name in names if name.lower().endswith(ending) and name[0] not in ".~")


def read_block(path: Path) -> str:
    text = files.read_text(path, MAX_BYTES) or ""
    if (at := f"\n{text}".find("\n<<<<<<< ")) >= 0:
        line = text.count("\n", 0, at) + 1
        raise Problem(f"{path}, line {line}: git left a merge conflict here; resolve it first.")
    return text


def _is_home_of(root: Path, name: str) -> bool:
    try:
        joined = member.read(root)
    except (Problem, OSError):
        return True  # whoever works on this agent meets the error and reports it
    return joined is not None and joined.name == name
