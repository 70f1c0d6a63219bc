"""The doors to private memory that close in an untrusted session."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

from openclaw_memory import audience
from openclaw_memory.core import access, sources
from openclaw_memory.core.approval import marking
from openclaw_memory.episodic import record
from openclaw_memory.episodic.record import settings as record_settings
from openclaw_memory.errors import StateUnavailable
from openclaw_memory.hookspecs.search import Source
from openclaw_memory.language import tr
from openclaw_memory.session import Session
from openclaw_memory.system import registry
from openclaw_memory.workspace import SETTINGS_FILE, STATE_DIR, Workspace

from . import made
from .protection import Guarded, Map, Protection, protection_of
from .record import UNNAMED_FILE, Objection
from .shell.effects import Effects, Touch, is_vague
from .shell.options import Options
from .shell.paths import inside, sample

# The host's tools that read memory or other chats, start a run that would be trusted, or show its settings.
_TOOLS = (
    r"memory_(search|get|recall|store|forget)|wiki_\w+|sessions(?!_spawn|_yield)\w*|conversations_\w+|transcripts|"
    r"cron|automations|gateway|openclaw|plugins|skill_workshop"
)
_PROGRAMS = ("openclaw-memory", "openclaw", "claude", "grok", "crontab", "at")
_MEMORY = ("CORE.md", "LEARNED.md", "MEMORY.md", "memory", "wiki", ".git", SETTINGS_FILE, STATE_DIR)
# The host shows these to every chat anyway, or they are not memory.
_OPEN = ("AGENTS.md", "SOUL.md", "IDENTITY.md", "USER.md", "README.md", "skills")
# What a host puts into the prompt of a trusted run, or runs itself, as soon as it exists.
_INSTRUCTIONS = (
    *("AGENTS.md", "SOUL.md", "IDENTITY.md", "USER.md", "TOOLS.md", "MEMORY.md", "CLAUDE.md", "CLAUDE.local.md"),
    *("HEARTBEAT.md", "BOOT.md", "BOOTSTRAP.md"),
    *("skills", "hooks", ".agents", ".openclaw", ".claude", ".grok", ".mcp.json"),
)
_HOST_FOLDERS = ("~/.openclaw", "~/.claude", "~/.grok")
_HOST_OPEN = ("plugin-skills", "skills", "extensions", "media", "sandboxes")
_HOLD_THE_RECORD = (record_settings.FOLDER, "index", "hooks.db", "hooks.db-wal")


def objections(
    workspace: Workspace, session: Session, tool: str, params: dict[str, Any], effects: Effects
) -> Iterator[Objection]:
    reads_messages = tool == "message" and params.get("action") in ("read", "search")
    if reads_messages or re.fullmatch(_TOOLS, tool):
        reason = tr("The tool {tool} reaches private memory, and this chat is not trusted.", tool=tool)
        yield _needs_trust(tool, reason)
    for name, *args in effects.programs:
        if name in _PROGRAMS and args not in (["--help"], ["-h"], ["--version"]):
            reason = tr("The command `{name}` reaches private memory, and this chat is not trusted.", name=name)
            yield _needs_trust(name, reason)
    if effects.touches:
        yield from _files(workspace, audience.rights(workspace, session).member, effects.touches)


def _needs_trust(subject: str, reason: str) -> Objection:
    advice = tr("Do not guess; ask the owner, who can add the chat to `trusted_groups` or `owners`.")
    return Objection("private", subject, f"{reason} {advice}")


def _files(workspace: Workspace, member: tuple[str, ...], touches: list[Touch]) -> list[Objection]:
    """`member` holds a member's identities, and none for a stranger."""
    private = _private(protection_of(workspace), tuple(sources.declared(workspace)), bool(member))
    changed = made.changed_by(touches) if member else set()
    refusals = []
    try:
        own, others = made.files_of(workspace, member)
    except StateUnavailable:
        own = set()
        others = set()
        if workspace.settings.members:
            reason = tr("Memory cannot tell now whose files those are. Tell the owner.")
            refusals.append(Objection("private", STATE_DIR, reason))
    own |= {path for path in changed if not os.path.lexists(path)}
    own = {path for path in own if private.may_be_a_members(path)}
    of_others = _map_of(others, str(workspace.root))
    for touch in touches:
        if refusal := _refusal(touch, private, own, of_others, is_member=bool(member)):
            refusals.append(refusal)
    if changed:
        with suppress(StateUnavailable):  # refused above, if it could not even be read
            made.begin(workspace, member[0], changed, set() if refusals else own)
    return refusals


def _refusal(touch: Touch, private: "_Private", own: set[str], of_others: Map, *, is_member: bool) -> Objection | None:
    if touch.op in ("write", "append", "edit"):
        path = private.instructions(touch)
        if path:
            return _needs_trust(path, tr("Trusted runs follow that file, and this chat is not trusted."))
    if touch.op not in ("write", "append", "mode"):
        path = private.reached(touch, own)
        if path:
            return _needs_trust(path, tr("That would read private memory, and this chat is not trusted."))
    if hit := next(of_others.hits(touch), None):
        return Objection("private", hit.path, tr("That reaches a file that was made for someone else."))
    if is_member and not touch.only_reads:
        path = private.altered(touch, own)
        if path:
            reason = tr(
                "A member's chat cannot change the memory's files. Write a new file in another folder, "
                "such as reports/, or add to the log with memory_log."
            )
            return Objection("private", path, reason)
    return None


def others_conversations(workspace: Workspace, effects: Effects) -> Iterator[Objection]:
    """For a trusted session that may hear only a part of the record: its files and the command line show it all."""
    if not (workspace.state_dir / record_settings.FOLDER).exists():
        return
    for name, *args in effects.programs:
        if name == "openclaw-memory" and Options(args, "-w --workspace").operands[:1] in (["search"], ["read"]):
            reason = tr(
                "That command shows other people's conversations too. "
                "Use memory_find, which gives what this chat may hear."
            )
            yield Objection("private", name, reason)
    paths = [registry.backups(), *(workspace.state_dir / name for name in _HOLD_THE_RECORD)]
    closed = _map_of(map(str, paths), str(workspace.root))
    for touch in effects.touches:
        if touch.only_reads and any(closed.hits(touch)):
            reason = tr(
                "Reading {folder}/ shows other people's conversations too. "
                "Use memory_find, which gives what this chat may hear, or name a narrower folder.",
                folder=STATE_DIR,
            )
            yield Objection("private", STATE_DIR, reason)


def record_holds_more_than(workspace: Workspace, hears: tuple[str, ...]) -> bool:
    """Whether some chat in the record, such as a former member's, is closed to one who hears these labels."""
    latest_by_chat = {part.chat: part for part in record.store.parts(workspace)}
    said = record.store.messages(list(latest_by_chat.values()))
    return any(set(hears).isdisjoint(audience.labels(message.session)) for message in said)


def _map_of(paths: Iterable[str], root: str) -> Map:
    return Map((Guarded(path, "private") for path in paths), root)


def _is_under(path: str, folders: list[str]) -> bool:
    return any(inside(path, folder) for folder in folders)


@lru_cache(maxsize=8)
def _private(protection: Protection, declared: tuple[Source, ...], member: bool) -> "_Private":
    return _Private(protection, declared, member)


class _Private:
    """Which paths are private, as a member or a stranger sees them."""

    def __init__(self, protection: Protection, declared: tuple[Source, ...], member: bool) -> None:
        workspace = protection.workspace

        def real(path: str) -> str:
            return os.path.realpath(workspace.path(path))

        self._root = protection.root
        self._log = os.path.realpath(workspace.log_dir)
        homes = {*_HOST_FOLDERS, *(agent.home for agent in protection.installed if agent.home)}
        self._homes = [real(home) for home in homes]

        opened = [source for source in declared if source.public or (member and source.members)]
        self._public = [os.path.realpath(source.path) for source in opened]

        keys = [protected.path for protected in protection.declared if protected.holds_keys]
        keys += [place.path for place in access.places(workspace) if place.exists]
        self._keys = [path for path in map(real, keys) if not inside(self._root, path)]

        named = [path for _, path in marking(workspace).paths("infrastructure", "access", "issues", "other")]
        named += [protected.path for protected in protection.declared if protected.rule == "read-only"]
        # A standard stays open to members when a fleet keeps it read-only, or a private fact points to it.
        for_members = [os.path.realpath(source.path) for source in opened if source.members]
        named = [path for path in named if not _is_under(real(path), for_members)]

        unopened = [str(source.path) for source in declared if source not in opened]
        private = {real(path) for path in (*_MEMORY, *named, *keys, *unopened)}
        other_workspaces = protection.roots[1:]
        self._closed = [path for path in private if not inside(self._root, path)] + other_workspaces
        self._withheld = private.difference(self._public)
        self._map = _map_of((*self._closed, *self._public, self._root, *self._homes), self._root)

    def reached(self, touch: Touch, own: set[str]) -> str | None:
        """A private path that the touch reads, other than a member's own files."""
        if touch.op == "read" and not touch.select and is_vague(touch.path):
            return UNNAMED_FILE
        whole = touch.op in ("scan", "remove")
        for path, _, _ in self._map.hits(touch):
            if path in own:
                continue
            if self._is_private(path) and (whole or not os.path.isdir(path)):
                return path
            if whole:
                for file in sample(path):
                    if file not in own and self._is_private(file):
                        return file
        return None

    def altered(self, touch: Touch, own: set[str]) -> str | None:
        """A file of the memory that a member's call would change, even one that they may read."""
        for path, _, _ in self._map.hits(touch):
            if path in own or (touch.op == "append" and inside(path, self._log)):
                continue
            if self._is_private(path) or _is_under(path, self._public):
                return path
        return None

    def may_be_a_members(self, path: str) -> bool:
        """Whether a path lies outside the places where memory, keys and the host's own files are kept."""
        if _is_under(path, self._public) or self._is_closed(path):
            return False
        return inside(path, self._root) or not self._is_private(path)

    def instructions(self, touch: Touch) -> str | None:
        path = os.path.realpath(touch.path)
        return path if any(inside(path, f"{self._root}/{name}") for name in _INSTRUCTIONS) else None

    def _is_closed(self, path: str) -> bool:
        return any(inside(path, folder) for folder in self._closed if not inside(self._root, folder))

    def _is_private(self, path: str) -> bool:
        if _is_under(path, self._public):
            return path in self._withheld or _is_under(path, self._keys)
        if self._is_closed(path):
            return True
        if inside(path, self._root):
            is_note = Path(path).suffix.lower() in (".md", ".markdown")
            return is_note and not any(inside(path, f"{self._root}/{name}") for name in _OPEN)
        homes = [home for home in self._homes if inside(path, home)]
        return any(not _is_under(path, [f"{home}/{name}" for name in _HOST_OPEN]) for home in homes)
