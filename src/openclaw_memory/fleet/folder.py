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
from openclaw_memory.language import tr
from openclaw_memory.plugins.caller import Hooks
from openclaw_memory.system import files, registry
from openclaw_memory.system.stored import decode
from openclaw_memory.text import markdown
from openclaw_memory.workspace import Workspace

from . import member, spec
from .blueprint import Blueprint

VERSION = 1


BY_AN_INBOX = "the inbox of "
"""With an agent's name, what is stored as the approver of a lesson that its owner accepted."""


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
    """Stored in approvals.jsonl and in workspaces, so it cannot give way to `text.words.digest`."""
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def kind_of_change(old: str | None, new: str | None) -> str:
    if new is None:
        return "removed"
    return "added" if old is None else "changed"


class Fleet:
    def __init__(self, root: Path, hooks: Hooks, clock: Callable[[], float] = time.time) -> None:
        if not (root / spec.FILE).is_file():
            raise Problem(
                tr("{root} holds no fleet.yaml; name the fleet folder with -w, or run `fleet init`.", root=root)
            )
        self.root = root
        self.hooks = hooks
        self.clock = clock
        self._approved = root / ".state" / "approved.json"
        self._record = root / "approvals.jsonl"

    @classmethod
    def of(cls, workspace: Workspace) -> "Fleet":
        joined = member.of(workspace)
        if joined is None:
            raise Problem(tr("This agent is not in a fleet; `openclaw-memory fleet add` puts it in one."))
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
        for seat in self._listed_here(blueprint):
            root = str(seat.root)
            held[root] = blueprint.given_to(seat.name).union(held.get(root, ()))
        return held

    def _stored(self) -> _Approved:
        text = files.read_text(self._approved)
        return decode(text, _Approved, VERSION, self._approved, "`fleet apply`") if text else _Approved(VERSION, {})

    def seats(self, blueprint: Blueprint) -> list[Seat]:
        return [seat for seat in self._listed_here(blueprint) if _is_home_of(seat.root, seat.name)]

    def _listed_here(self, blueprint: Blueprint) -> Iterator[Seat]:
        for name, agent in blueprint.spec.agents.items():
            if agent.workspace and agent.machine in (None, self.machine):
                yield Seat(name, agent.role, self.path(agent.workspace))

    def absent(self, blueprint: Blueprint, seats: list[Seat]) -> dict[str, str | None]:
        """The other agents, each with its machine; None for one that should be here and is not onboarded."""
        here = {seat.name for seat in seats}
        return {
            name: None if agent.machine == self.machine else agent.machine
            for name, agent in blueprint.spec.agents.items()
            if name not in here
        }

    def approvals(self) -> list[Approval]:
        approvals = []
        for line in (files.read_text(self._record) or "").split("\n"):
            with suppress(msgspec.MsgspecError):  # a line that git or an editor damaged approves nothing
                approvals.append(msgspec.json.decode(line, type=Approval))
        return sorted(approvals, key=lambda approval: approval.at)

    def changes(self, old: Blueprint, new: Blueprint) -> list[Change]:
        latest = {file: approval for approval in self.approvals() for file in approval.files}
        changes = []
        for file in sorted(old.files.keys() | new.files.keys()):
            text = new.files.get(file)
            if text == old.files.get(file):
                continue
            rules = new.spec.rules(file)
            approvers = old.spec.rules(file).approvers or rules.approvers  # an edit cannot name its own approver
            approval = latest.get(file)
            approved_by = None
            if approval and approval.files[file] == _digest_of(text) and spec.allows(approvers, approval.by):
                approved_by = approval.by
            changes.append(Change(file, kind_of_change(old.files.get(file), text), rules.owner, approvers, approved_by))
        return changes

    def sign(self, old: Blueprint, new: Blueprint, by: str) -> list[Change]:
        """Record what `by` may approve. Raises until every change has been approved, by whomever."""
        changes = self.changes(old, new)
        signed = {}
        waiting = []
        for change in changes:
            if change.approved_by is not None:
                continue
            if spec.allows(change.approvers, by):
                signed[change.file] = new.files.get(change.file)
                change.approved_by = by
            else:
                waiting.append(
                    tr("{file} needs {approvers}", file=change.file, approvers=spec.any_of(change.approvers))
                )
        self._record_approval(signed, by)
        if waiting:
            raise Problem(
                tr(
                    "No change was delivered: {waiting}. They approve with `fleet apply --by NAME`.",
                    waiting="; ".join(waiting),
                )
            )
        return changes

    def amend(self, edits: dict[str, Callable[[str], str]], by: str, *, approve: bool = True) -> None:
        """Make the same edit to files and to their approved state, so that no waiting edit rides along."""
        approved = self.approved().files
        signed = {}
        for file, edit in edits.items():
            before = read_block(self.root / file)
            after = edit(before)
            if after != before:
                files.write_text(self.root / file, after)
            if approve:
                approved_before = approved.get(file, "")
                approved_after = edit(approved_before)
                if approved_after != approved_before:
                    signed[file] = approved_after
        amended = self._blueprint(approved | signed)
        self._record_approval(dict(signed), by)
        self.store(amended)

    def _record_approval(self, texts: dict[str, str | None], by: str) -> None:
        if texts:
            at = datetime.fromtimestamp(self.clock(), UTC).isoformat(timespec="seconds")
            digests = {file: _digest_of(text) for file, text in texts.items()}
            line = msgspec.json.encode(Approval(VERSION, at, by, self.machine, digests)).decode()
            earlier = (files.read_text(self._record) or "").rstrip()
            files.write_text(self._record, f"{earlier}\n{line}\n".lstrip())

    def store(self, blueprint: Blueprint) -> None:
        stored = _Approved(VERSION, blueprint.files, self.held(blueprint), blueprint.hosts)
        encoded = msgspec.json.encode(stored, order="deterministic")
        files.write_text(self.local(self._approved.name), encoded.decode())


def _digest_of(text: str | None) -> str | None:
    return None if text is None else digest(text)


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
    if line := markdown.conflict_line(text):
        raise Problem(
            tr("{path}, line {line}: git left a merge conflict here; resolve it first.", path=path, line=line)
        )
    return text


def overlap(one: Path, other: Path) -> bool:
    return one.is_relative_to(other) or other.is_relative_to(one)


def _is_home_of(root: Path, name: str) -> bool:
    try:
        joined = member.read(root)
    except (Problem, OSError):
        return True  # whoever works on this agent meets the error and reports it
    return joined is not None and joined.name == name
