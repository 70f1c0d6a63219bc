"""What a fleet has delivered to one workspace. Hooks read only this, and it holds nothing the agent may not see."""

import os
from contextlib import suppress
from pathlib import Path

import msgspec

from openclaw_memory.errors import FAILURES
from openclaw_memory.hookspecs.agent import Protected
from openclaw_memory.language import tr_later
from openclaw_memory.system import changes, files, registry, stored
from openclaw_memory.text.words import digest
from openclaw_memory.workspace import STATE_DIR, Workspace

VERSION = 1
STANDARDS = Path("shared", "standards", "fleet")
_FILE = Path(STATE_DIR, "fleet.json")
SOURCE = "fleet"
"""What an agent's search calls the other agents' logs."""
CHECKLISTS = "checklists"
FOLDERS = ("vendor", "blocks", "roles", "personal", "lessons", "standards", CHECKLISTS)
"""Where a fleet folder keeps its Markdown."""
_RENDERED_MARK = "`openclaw-memory fleet apply`"
_MARK_WITHIN = 400
"""A rendered CORE.md names that command within this many characters of its start."""
_MEMORIES = ("CORE.md", "LEARNED.md", "MEMORY.md", "TOOLS.md", "memory", "wiki", STATE_DIR)


class Page(msgspec.Struct, frozen=True):
    path: str
    title: str
    text: str


class Member(msgspec.Struct, frozen=True):
    version: int
    fleet: str
    name: str
    role: str
    core: str | None = None
    """The CORE.md last rendered for it; anything else in that file is someone's edit."""
    replaces: str = ""
    """The digest of the CORE.md before that one, which is no edit either."""
    settings: dict[str, object] = {}
    """The settings that the fleet set, by dotted name."""
    standards: dict[str, str] = {}
    """The digest of each standard as it was delivered."""
    lessons: tuple[str, ...] = ()
    pages: tuple[Page, ...] = ()
    librarian: bool = False
    sends_digest: bool = False
    closed: tuple[str, ...] = ()
    """The workspaces of agents that see more, or once did."""


def read(root: Path) -> Member | None:
    text = files.read_text(root / _FILE)
    if text is None:
        return None
    return stored.decode(text, Member, VERSION, root / _FILE, "`fleet add`")


def write(workspace: Workspace, member: Member) -> bool:
    workspace.private_dir()
    files.write_text(registry.folder() / "fleets" / digest(member.fleet), member.fleet)
    return files.write_text(workspace.root / _FILE, msgspec.json.encode(member).decode())


def forget(root: Path) -> None:
    (root / _FILE).unlink(missing_ok=True)


class Membership:
    """A workspace's `Member`, reread only when its file is replaced: the guard asks on every tool call."""

    def __init__(self, workspace: Workspace) -> None:
        self._root = workspace.root
        self._file = str(workspace.root / _FILE)
        self._stamp: changes.Stamp | None = None
        self._member: Member | None = None
        self._protected: list[Protected] | None = None
        self._agents: tuple[registry.Agent, ...] = ()

    def current(self) -> Member | None:
        stamp = changes.stamp_of(self._file)
        if stamp != self._stamp:
            self._member = read(self._root)
            self._protected = None
            self._stamp = stamp
        return self._member

    def protected(self) -> list[Protected] | None:
        try:
            member = self.current()
        except FAILURES:  # the other hooks report it
            member = None
        if member is None:
            return _closed_to_a_stray(self._root) if _has_rendered_core(self._root) else None
        if self._protected is None or self._agents is not registry.agents():
            self._agents = registry.agents()
            self._protected = _protected(self._root, member)
        return self._protected


def of(workspace: Workspace) -> Member | None:
    return workspace.service(Membership).current()


def is_rendered(core: str | None) -> bool:
    """Whether the text of a CORE.md says that it comes from a fleet."""
    return _RENDERED_MARK in (core or "")[:_MARK_WITHIN]


def _has_rendered_core(root: Path) -> bool:
    with suppress(*FAILURES):
        return is_rendered(files.reread_text(root / "CORE.md"))
    return False


def _closed_to_a_stray(root: Path) -> list[Protected]:
    """A clone, or a lost state: nothing says what this agent's role may see, so every fleet here is closed to it."""
    fleets = {str(folder) for folder in root.parents if (folder / "fleet.yaml").exists()}
    fleets |= {path.read_text() for path in registry.folder().glob("fleets/[!.]*")}
    others = set()
    for agent in registry.agents():
        if root.is_relative_to(agent.workspace):
            continue
        with suppress(*FAILURES):
            if other := read(Path(agent.workspace)):
                fleets.add(other.fleet)
                others.add(agent.workspace)
    core = files.reread_text(root / "CORE.md")
    strays = (Member(VERSION, fleet, "", "", core, closed=tuple(sorted(others))) for fleet in sorted(fleets))
    return [place for stray in strays for place in _protected(root, stray)]


def _protected(root: Path, member: Member) -> list[Protected]:
    ours = tr_later("The fleet folder is for people, and your CORE.md holds your part of it.")
    theirs = tr_later("That belongs to an agent that was told more than your role is.")
    # A workspace may lie inside the fleet folder, so the fleet's own entries are named one by one.
    fleet = Path(member.fleet)
    own = [fleet / name for name in (*FOLDERS, "fleet.yaml", "approvals.jsonl", ".state", ".git")]
    places = [Protected(str(path), "secret", ours) for path in own]
    places.append(
        Protected(str(registry.backups()), "secret", tr_later("The backups hold what other roles were told."))
    )
    if not root.is_relative_to(member.fleet):
        places.append(Protected(member.fleet, "read-only", ours))
    places.append(
        Protected(str(root / STANDARDS), "read-only", tr_later("These standards come from the fleet folder."))
    )
    for other in member.closed:
        # Where a fact points into that workspace, as at a shared token file, only its memory is closed.
        named = f"{os.path.basename(other)}/" in (member.core or "")
        paths = [f"{other}/{name}" for name in _MEMORIES] if named else [other]
        places += [Protected(path, "secret", theirs) for path in paths]
    stores = [agent.store for agent in registry.agents() if agent.store and agent.workspace in member.closed]
    return places + [Protected(store, "secret", theirs) for store in stores]
