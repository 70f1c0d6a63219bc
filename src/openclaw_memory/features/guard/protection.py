"""Which files are guarded, in what way, and what a call may do to them."""

import os
import re
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, suppress
from functools import cached_property, lru_cache, partial
from itertools import islice
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from openclaw_memory import hookspecs
from openclaw_memory.core import access
from openclaw_memory.core.approval import marking
from openclaw_memory.errors import Problem
from openclaw_memory.features import guard
from openclaw_memory.hookspecs.agent import Protected
from openclaw_memory.session import Session
from openclaw_memory.system import changes, files, registry, resources
from openclaw_memory.system.blocks import CORE_BLOCK, LESSONS_BLOCK
from openclaw_memory.workspace import SETTINGS_FILE, STATE_DIR, Workspace

from .record import Objection
from .shell.effects import UNKNOWN, Touch, is_vague, small_text
from .shell.paths import entry, expand, inside, on_the_way, parents, sample

_MAX_MATCHES = 20_000
_APPEND = 'Add an entry with the memory_log tool or `openclaw-memory log add --trigger T --event "..."`.'
_OWN = {
    "CORE.md": ("read-only", "Only people change it. Propose the change with memory_propose, or tell the owner."),
    "LEARNED.md": ("read-only", "It is written by /learn. Put the lesson in a note, or ask the owner to run /learn."),
    SETTINGS_FILE: ("read-only", "Only people change the settings. Tell the owner what should change."),
    STATE_DIR: ("read-only", "It is the memory's own state. Use the `openclaw-memory` commands."),
    "memory/sessions": ("append-only", f"The log takes appends only. {_APPEND}"),
    "AGENTS.md": ("block", "Its openclaw-memory block is made from CORE.md. Use the edit tool outside the markers."),
    "MEMORY.md": (
        "block",
        "Its openclaw-memory block is made from the lessons. Use the edit tool outside the markers.",
    ),
}
_STANDARD = "It is a standard that people rely on. If the owner asked for that, repeat the call."
_HOLDS_KEYS = "That would lose the keys in it. Replace only the one key with its new value, or ask the owner."
_LEADS_TO_KEYS = "It is the link to a file of keys, so CORE.md must change first. Ask the owner."
_VERBS = {"lock": "make unreadable", "remove": "move or delete", "read": "read", "scan": "read", "write": "overwrite"}


class Guarded(Struct, frozen=True):
    path: str
    rule: str
    """A rule of `Protected`, or `append-only`, `block`, `keys`, `standards` or `private`."""
    advice: str
    private_advice: bool = False
    """The advice quotes a private fact."""
    part: Callable[[str], object] | None = None


class Map:
    """Guarded paths, found from a path in them or from a folder above them."""

    def __init__(self, guarded: Iterable[Guarded], root: str = UNKNOWN) -> None:
        self._root = root
        self._at: dict[str, list[Guarded]] = {}
        self._below: dict[str, list[Guarded]] = {}
        for each in guarded:
            for path in {entry(each.path), os.path.realpath(each.path)} if os.path.islink(each.path) else [each.path]:
                placed = replace(each, path=path)
                own, *above = parents(path)
                self._at.setdefault(own, []).append(placed)
                for folder in above:
                    self._below.setdefault(folder, []).append(placed)

    def __bool__(self) -> bool:
        return bool(self._at)

    def hits(self, touch: Touch) -> Iterator[tuple[str, Guarded, str | None]]:
        """Each path that a touch reaches, with what guards it and the file that is copied there."""
        for path in self._paths(touch):
            chain = parents(path)
            for folder in chain:
                yield from ((path, each, touch.source) for each in self._at.get(folder, ()))
            for each in self._below.get(chain[0], ()):
                if touch.op in ("remove", "scan", "lock") and os.path.lexists(each.path):
                    yield each.path, each, None
                elif touch.op == "write" and touch.source and os.path.lexists(touch.source + each.path[len(path) :]):
                    yield each.path, each, touch.source + each.path[len(path) :]

    def _paths(self, touch: Touch) -> Iterator[str]:
        path = touch.path
        if touch.select:
            chain = parents(path)
            near = [each.path for each in self._below.get(chain[0], ())]
            near += [path] * any(folder in self._at for folder in chain)
            for place in filter(os.path.exists, near):
                above = [folder for folder in map(str, Path(place).parents) if inside(folder, path)]
                yield from filter(touch.select, [*above, *sample(place, 300 if touch.op in ("read", "scan") else 5000)])
        elif is_vague(path):  # `$DIR/CORE.md` most likely means ours
            guess = self._root + path.rpartition(UNKNOWN)[2]
            unlikely = touch.source or path[0] != UNKNOWN or guess.endswith(("/AGENTS.md", "/MEMORY.md"))
            if not is_vague(guess) and not unlikely and (os.path.isfile(guess) or guess.endswith(f"/{STATE_DIR}")):
                yield os.path.normpath(guess)
            folder, name = os.path.split(path)
            if not is_vague(folder) and any(each in self._at for each in parents(os.path.realpath(folder))):
                names = re.sub(f"[{UNKNOWN}-\uf8ff]", "*", name)  # in a guarded folder, `$DAY.md` is one of its files
                yield from map(entry, islice(expand(f"{folder}/{names}"), _MAX_MATCHES))
        else:
            for found in list(islice(expand(path), _MAX_MATCHES)) or [path]:
                yield (entry if touch.op == "remove" else os.path.realpath)(found)
                with suppress(OSError):
                    if touch.op != "remove" and os.path.isfile(found) and os.stat(found).st_nlink > 1:
                        yield from (own for own in self._at if os.path.isfile(own) and os.path.samefile(own, found))


class Protection:
    """A workspace's maps. They are kept for a few seconds, and only while what they were made from stays the same."""

    def __init__(self, workspace: Workspace, made_from: tuple[object, ...], declared: list[Protected]) -> None:
        self.workspace, self.made_from, self.declared = workspace, made_from, declared
        self.root, self.installed = str(workspace.root), agents()
        self.expires = time.monotonic() + 30
        self._pointed: tuple[str, Map] | None = None

    @cached_property
    def roots(self) -> list[str]:
        """This workspace, then the others on this machine."""
        return list(dict.fromkeys([self.root, *(agent.workspace for agent in self.installed)]))

    @cached_property
    def secret(self) -> Map:
        return Map((self._declared(each) for each in self.declared if each.rule == "secret"), self.root)

    @cached_property
    def own(self) -> Map:
        workspace = self.workspace
        guarded = [Guarded(f"{self.root}/{name}", *rule) for name, rule in _OWN.items()]
        guarded += [Guarded(entry(str(registry.folder())), *_OWN[STATE_DIR])]
        for fact, path in marking(workspace).paths():
            advice = f"CORE.md points to it ({fact.key}), so CORE.md must change first. Ask the owner, or copy it."
            guarded += [Guarded(place, "stays", advice, True) for place in on_the_way(str(workspace.path(path)))]
        guarded.append(Guarded(os.path.realpath(f"{self.root}/shared/standards"), "standards", _STANDARD))
        holding = [place.path for place in access.places(workspace) if place.exists]
        for path in {*holding, *(each.path for each in self.declared if each.holds_keys)}:
            *links, place = on_the_way(str(workspace.path(path)))
            guarded += [Guarded(link, "stays", _LEADS_TO_KEYS, True) for link in links]
            guarded.append(Guarded(place, "keys", _HOLDS_KEYS, True))
        return Map([*guarded, *(self._declared(each) for each in self.declared if each.rule != "secret")], self.root)

    def pointed_to_by_others(self) -> Map:
        watched = (f"{STATE_DIR}/core-v1/approved.md", SETTINGS_FILE)
        stamps = {root: [changes.stamp_of(f"{root}/{name}") for name in watched] for root in self.roots[1:]}
        if self._pointed is None or self._pointed[0] != repr(stamps):
            roots = [root for root, (approved_stamp, _) in stamps.items() if approved_stamp]
            source = resources.stamp("features/guard/protection.py") + repr(stamps)
            paths = self.workspace.state.memo("guard:others", source, list[str], partial(self._needed, roots))
            advice = (
                "Another agent's CORE.md or settings point to it, so that CORE.md must change first. Ask the owner."
            )
            self._pointed = repr(stamps), Map((Guarded(path, "stays", advice) for path in paths), self.root)
        return self._pointed[1]

    def _needed(self, roots: list[str]) -> list[str]:
        paths = set()
        for root in roots:
            with suppress(Problem, OSError), closing(Workspace(Path(root), self.workspace.hooks)) as other:
                named = [path for _, path in marking(other).paths()]
                named += [
                    each.path for each in other.hooks.collect(hookspecs.agent.protected, other) if each.rule == "stays"
                ]
                paths |= {entry(str(other.path(path))) for path in named}
        return sorted(paths)

    def _declared(self, each: Protected) -> Guarded:
        advice = f"{each.reason[:1].upper()}{each.reason[1:].rstrip('.')}. "
        advice += "CORE.md and the settings must change first. " * (each.rule == "stays") + "Ask the owner."
        return Guarded(entry(str(self.workspace.path(each.path))), each.rule, advice, True, each.part)


@lru_cache(maxsize=1)
def _everyones(installed: tuple[registry.Agent, ...]) -> Map:
    """The memory files of all of this machine's agents: one map, however many workspaces are open."""
    roots = {agent.workspace for agent in installed}
    return Map(Guarded(f"{root}/{name}", *rule) for root in roots for name, rule in _OWN.items())


def agents() -> tuple[registry.Agent, ...]:
    try:
        return registry.agents()
    except (Problem, OSError):  # pre-flight reports a damaged map; this workspace is still guarded
        return ()


def _cache(_workspace: Workspace) -> list[Protection]:
    return []


def protection_of(workspace: Workspace) -> Protection:
    declared, cache = workspace.hooks.collect(hookspecs.agent.protected, workspace), workspace.service(_cache)
    made_from = (marking(workspace), agents(), declared)
    if not cache or cache[0].made_from != made_from or time.monotonic() > cache[0].expires:
        cache[:] = [Protection(workspace, made_from, declared)]
    return cache[0]


def objections(workspace: Workspace, session: Session, touches: list[Touch], trusted: bool) -> Iterator[Objection]:
    protection = protection_of(workspace)
    for touch in touches:
        maps = [protection.secret]
        if touch.op not in ("read", "scan"):
            maps += [protection.own, _everyones(protection.installed)] if protection.roots[1:] else [protection.own]
        maps += [protection.pointed_to_by_others()] if touch.op == "remove" else []
        for path, guarded, source in (hit for each in maps if each for hit in each.hits(touch)):
            if _breaks(touch, path, guarded, source):
                shown = path.removeprefix(f"{protection.root}/")
                verb, hidden = _VERBS.get(touch.op, "change"), guarded.private_advice and not trusted
                reason = f"You may not {verb} {shown}. {guarded.advice}"
                if touch.text_of:
                    reason += " git would discard what changed in it; name the other files, or commit it first."
                elif touch.select:
                    reason += " Narrow the command so that it leaves out the memory's files and hidden folders."
                if hidden:
                    reason = f"You may not {verb} a protected file. CORE.md must change first; ask the owner."
                if guarded.rule == "standards":
                    if guard.knowledge.is_first_reminder(workspace, session, shown):
                        yield Objection("reminder", shown, f"That would lose {shown}. {_STANDARD}")
                    continue
                event = f"The agent tried to {verb} {shown}."
                yield Objection("private" if guarded.rule == "secret" else "file", shown, reason, event)
                break


def _breaks(touch: Touch, path: str, guarded: Guarded, source: str | None) -> bool:
    rule = guarded.rule
    op = touch.op
    if rule != "secret" and _passes_over(touch, path):
        return False
    if rule == "secret" or (rule == "read-only" and not guarded.part):
        return True
    if rule == "stays":
        return op in ("remove", "lock") and inside(guarded.path, path) and os.path.lexists(path)
    if op == "mode" or (op == "append" and rule in ("append-only", "keys")):
        return False
    if op == "lock" or (op == "remove" and rule == "append-only"):
        return True
    if source and os.path.isdir(source):
        return rule == "append-only" and any(os.path.isfile(path + each[len(source) :]) for each in sample(source))
    old = small_text(path, files.MAX_FILE_BYTES) or ""
    new = _afterwards(touch, path, old, source)
    if rule == "keys":
        if path != guarded.path and not guard.keys.are_in(old):  # another file in a folder of keys
            return False
        is_made_in_this_call = source is not None and new is None  # sed ... keys > new && mv new keys
        return op != "remove" and not is_made_in_this_call and guard.keys.are_lost(old, new, whole=op == "write")
    if rule == "standards":
        is_replaced = source is not None and new is not None and bool(old) and new != old
        keeps_little = new is not None and len(new) < len(old) / 2
        return os.path.lexists(path) and (op == "remove" or is_replaced or keeps_little)
    if guarded.part:
        return new is None or guarded.part(old) != guarded.part(new)
    if rule == "append-only":
        if op == "edit":
            return new is None or new == old or not new.startswith(old)
        return not os.path.isdir(path) and not (new or "").startswith(old.rstrip())
    return _blocks(old, path) != _blocks(new or "", path)


def _afterwards(touch: Touch, path: str, old: str, source: str | None) -> str | None:
    """A file's text after a touch; None where that cannot be told."""
    new = None
    if touch.text_of:
        new = touch.text_of(path) or ""
    elif touch.change:
        new = touch.change(old)
    elif source:
        new = "" if source in ("/dev/null", "/dev/zero") else small_text(source)
    if new is None:
        return old if touch.op == "append" else None
    return files.normalise(new)


def _passes_over(touch: Touch, path: str) -> bool:
    """Whether a replacement across a tree finds nothing to replace in a file.

    `sed -i` puts a new file in place even then, which an open database or a held lock does not survive.
    """
    if not (touch.select and touch.op == "edit" and touch.change):
        return False
    if os.path.isdir(path):
        return True
    old = small_text(path) if path.endswith((".md", ".yaml", ".json", ".gitignore")) else None
    new = None if old is None else touch.change(old)
    return old is not None and new is not None and new.rstrip("\n") == old.rstrip("\n")


def _blocks(text: str, path: str) -> list[str]:
    try:
        bodies = [block.body(text, Path(path)) for block in (CORE_BLOCK, LESSONS_BLOCK)]
        return [body for body in bodies if body is not None]
    except Problem:  # broken markers: everything from the first to the last must stay
        return [text[text.index("openclaw-memory:") : text.rindex("openclaw-memory:")]]
