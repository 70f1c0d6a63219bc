"""The doors to private memory that close in an untrusted session."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

from openclaw_memory import audience
from openclaw_memory.core import access, sources
from openclaw_memory.core.approval import marking
from openclaw_memory.episodic.record import settings as record_settings
from openclaw_memory.errors import StateUnavailable
from openclaw_memory.hookspecs.search import Source
from openclaw_memory.session import Session
from openclaw_memory.system import registry
from openclaw_memory.workspace import SETTINGS_FILE, STATE_DIR, Workspace

from . import made
from .protection import Guarded, Map, Protection, protection_of
from .record import Objection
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
_INSTRUCTIONS = ("HEARTBEAT.md", "BOOT.md", "AGENTS.md", "SOUL.md", "skills")
_HOST_FOLDERS = ("~/.openclaw", "~/.claude", "~/.grok")
_HOST_OPEN = ("plugin-skills", "skills", "extensions", "media", "sandboxes")
_HOLD_THE_RECORD = (record_settings.FOLDER, "index", "hooks.db", "hooks.db-wal")
_ASK = (
    "and this chat is not trusted. Do not guess; ask the owner, who can add the chat to `trusted_groups` or `owners`."
)
_NOT_THEIRS = (
    "A member's chat cannot change the memory's files. Write a new file in another folder, such as reports/, "
    "or add to the log with memory_log."
)


def objections(
    workspace: Workspace, session: Session, tool: str, params: dict[str, Any], effects: Effects
) -> Iterator[Objection]:
    if re.fullmatch(_TOOLS, tool) or (tool == "message" and params.get("action") in ("read", "search")):
        yield Objection("private", tool, f"The tool {tool} reaches private memory, {_ASK}")
    for name, *args in effects.programs:
        if name in _PROGRAMS and args not in (["--help"], ["-h"], ["--version"]):
            yield Objection("private", name, f"The command `{name}` reaches private memory, {_ASK}")
    if effects.touches:
        yield from _files(workspace, audience.rights(workspace, session).member, effects.touches)


def _files(workspace: Workspace, member: tuple[str, ...], touches: list[Touch]) -> list[Objection]:
    private = _private(protection_of(workspace), tuple(sources.declared(workspace)), bool(member))
    changed = made.changed_by(touches) if member else set()
    found = []
    try:
        own, others = made.files_of(workspace, member)
    except StateUnavailable:
        own = set()
        others = set()
        if workspace.settings.members:
            found.append(
                Objection("private", STATE_DIR, "Memory cannot tell now whose files those are. Tell the owner.")
            )
    own |= {path for path in changed if not os.path.lexists(path)}
    own = {path for path in own if private.may_be_a_members(path)}
    of_others = Map((Guarded(path, "private", "") for path in others), str(workspace.root))
    for touch in touches:
        if touch.op in ("write", "append", "edit") and (path := private.instructions(touch)):
            found.append(Objection("private", path, f"Trusted runs follow that file, {_ASK}"))
        elif touch.op not in ("write", "append", "mode") and (path := private.reached(touch, own)):
            found.append(Objection("private", path, f"That would read private memory, {_ASK}"))
        elif hit := next(of_others.hits(touch), None):
            found.append(Objection("private", hit[0], "That reaches a file that was made for someone else."))
        elif member and touch.op not in ("read", "scan") and (path := private.altered(touch, own)):
            found.append(Objection("private", path, _NOT_THEIRS))
    if changed:
        with suppress(StateUnavailable):  # refused above, if it could not even be read
            made.begin(workspace, member[0], changed, set() if found else own)
    return found


def others_conversations(workspace: Workspace, effects: Effects) -> Iterator[Objection]:
    """For a trusted session that may hear only a part of the record: its files and the command line show it all."""
    if not (workspace.state_dir / record_settings.FOLDER).exists():
        return
    advice = "shows other people's conversations too. Use memory_find, which gives what this chat may hear"
    for name, *args in effects.programs:
        if name == "openclaw-memory" and Options(args, "-w --workspace").operands[:1] in (["search"], ["read"]):
            yield Objection("private", name, f"That command {advice}.")
    paths = [registry.backups(), *(workspace.state_dir / name for name in _HOLD_THE_RECORD)]
    places = (Guarded(str(path), "private", "") for path in paths)
    closed = Map(places, str(workspace.root))
    for touch in effects.touches:
        if touch.op in ("read", "scan") and any(closed.hits(touch)):
            yield Objection("private", STATE_DIR, f"Reading {STATE_DIR}/ {advice}, or name a narrower folder.")


def _is_under(path: str, folders: list[str]) -> bool:
    return any(inside(path, folder) for folder in folders)


@lru_cache(maxsize=8)
def _private(protection: Protection, declared: tuple[Source, ...], member: bool) -> "_Private":
    return _Private(protection, declared, member)


class _Private:
    def __init__(self, protection: Protection, declared: tuple[Source, ...], member: bool) -> None:
        workspace = protection.workspace
        self._root, self._roots = protection.root, protection.roots
        named = [path for _, path in marking(workspace).paths("infrastructure", "access", "issues", "other")]
        named += [each.path for each in protection.declared if each.rule == "read-only"]
        opened = [source for source in declared if source.public or (member and source.members)]
        self._public = [os.path.realpath(source.path) for source in opened]
        # A standard stays open to members when a fleet keeps it read-only, or a private fact points to it.
        for_members = [os.path.realpath(source.path) for source in opened if source.members]
        named = [path for path in named if not _is_under(os.path.realpath(workspace.path(path)), for_members)]
        keys = [each.path for each in protection.declared if each.holds_keys]
        keys += [place.path for place in access.places(workspace) if place.exists]
        named += [*keys, *(str(source.path) for source in declared if source not in opened)]
        own = {os.path.realpath(workspace.path(path)) for path in (*_MEMORY, *named)}
        self._closed = [path for path in own if not inside(self._root, path)] + self._roots[1:]
        self._withheld = own.difference(self._public)
        holding = (os.path.realpath(workspace.path(path)) for path in keys)
        self._keys = [path for path in holding if not inside(self._root, path)]
        self._log = os.path.realpath(workspace.log_dir)
        homes = {*_HOST_FOLDERS, *(agent.home for agent in protection.installed if agent.home)}
        self._homes = [os.path.realpath(workspace.path(home)) for home in homes]
        self._map = Map(
            (Guarded(path, "private", "") for path in (*self._closed, *self._public, self._root, *self._homes)),
            self._root,
        )

    def reached(self, touch: Touch, own: set[str]) -> str | None:
        """A private path that the touch reads, other than a member's own files."""
        if touch.op == "read" and not touch.select and is_vague(touch.path):
            return "a file that the command does not name"
        whole = touch.op in ("scan", "remove")
        for path, _, _ in self._map.hits(touch):
            if path in own:
                continue
            if self._is_private(path) and (whole or not os.path.isdir(path)):
                return path
            within = (file for file in sample(path) if file not in own)
            if whole and (found := next(filter(self._is_private, within), None)):
                return found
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
        return any(inside(path, each) for each in self._closed if not inside(self._root, each))

    def _is_private(self, path: str) -> bool:
        if _is_under(path, self._public):
            return path in self._withheld or _is_under(path, self._keys)
        if self._is_closed(path):
            return True
        if inside(path, self._root):
            is_note = Path(path).suffix.lower() in (".md", ".markdown")
            return is_note and not any(inside(path, f"{self._root}/{name}") for name in _OPEN)
        return any(
            inside(path, home) and not any(inside(path, f"{home}/{x}") for x in _HOST_OPEN) for home in self._homes
        )
