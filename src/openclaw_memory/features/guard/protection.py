"""Which files are guarded, and by what rule. `touches` judges a call by these maps."""

import os
import re
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, suppress
from functools import cached_property, lru_cache, partial
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from openclaw_memory import hookspecs
from openclaw_memory.core import access
from openclaw_memory.core.approval import marking
from openclaw_memory.errors import Problem
from openclaw_memory.hookspecs.agent import Protected
from openclaw_memory.language import tr, tr_later, tr_text
from openclaw_memory.system import changes, registry, resources
from openclaw_memory.workspace import SETTINGS_FILE, STATE_DIR, Workspace

from .shell.effects import UNKNOWN, Touch, is_vague
from .shell.paths import entry, expand, inside, on_the_way, parents, sample

_MAX_MATCHES = 20_000
_SAMPLED_FOR_A_READ = 300
_SAMPLED_FOR_A_CHANGE = 5000
_SECONDS_KEPT = 30
_VAGUE_CHARACTER = f"[{UNKNOWN}-\uf8ff]"  # what `is_vague` looks for

Advice = Callable[[], str]
"""What to do instead. It is worded only for a block, since the maps outlive a call and serve both languages."""

_OWN: dict[str, tuple[str, Advice]] = {
    "CORE.md": (
        "read-only",
        lambda: tr("Only people change it. Propose the change with memory_propose, or tell the owner."),
    ),
    "LEARNED.md": (
        "read-only",
        lambda: tr("It is written by /learn. Put the lesson in a note, or ask the owner to run /learn."),
    ),
    SETTINGS_FILE: ("read-only", lambda: tr("Only people change the settings. Tell the owner what should change.")),
    STATE_DIR: ("read-only", lambda: tr("It is the memory's own state. Use the `openclaw-memory` commands.")),
    "memory/sessions": (
        "append-only",
        lambda: tr(
            "The log takes appends only. Add an entry with the memory_log tool or "
            '`openclaw-memory log add --trigger T --event "..."`.'
        ),
    ),
    "AGENTS.md": (
        "block",
        lambda: tr("Its openclaw-memory block is made from CORE.md. Use the edit tool outside the markers."),
    ),
    "MEMORY.md": (
        "block",
        lambda: tr("Its openclaw-memory block is made from the lessons. Use the edit tool outside the markers."),
    ),
}
"""Each file of a workspace's own, with its rule and its advice."""
_POINTED_TO = tr_later("CORE.md points to it ({key}), so CORE.md must change first. Ask the owner, or copy it.")
_POINTED_TO_BY_ANOTHER = tr_later(
    "Another agent's CORE.md or settings point to it, so that CORE.md must change first. Ask the owner."
)
_HOLDS_KEYS = tr_later("That would lose the keys in it. Replace only the one key with its new value, or ask the owner.")
_LEADS_TO_KEYS = tr_later("It is the link to a file of keys, so CORE.md must change first. Ask the owner.")


class Guarded(Struct, frozen=True):
    path: str
    rule: str
    """A rule of `Protected`, or `append-only`, `block`, `keys`, `standards` or `private`."""
    advice: Advice = str
    private_advice: bool = False
    """The advice quotes a private fact."""
    part: Callable[[str], object] | None = None


class Hit(NamedTuple):
    path: str
    guarded: Guarded
    source: str | None
    """The file that is copied there."""


class Map:
    """Guarded paths, found from a path in them or from a folder above them."""

    def __init__(self, places: Iterable[Guarded], root: str = UNKNOWN) -> None:
        self._root = root
        self._at: dict[str, list[Guarded]] = {}
        self._below: dict[str, list[Guarded]] = {}
        for guarded in places:
            paths = {guarded.path}
            if os.path.islink(guarded.path):
                paths = {entry(guarded.path), os.path.realpath(guarded.path)}
            for path in paths:
                placed = replace(guarded, path=path)
                own, *above = parents(path)
                self._at.setdefault(own, []).append(placed)
                for folder in above:
                    self._below.setdefault(folder, []).append(placed)

    def __bool__(self) -> bool:
        return bool(self._at)

    def hits(self, touch: Touch) -> Iterator[Hit]:
        """Each guarded path that a touch reaches."""
        for path in self._paths(touch):
            chain = parents(path)
            for folder in chain:
                for guarded in self._at.get(folder, ()):
                    yield Hit(path, guarded, touch.source)
            for guarded in self._below.get(chain[0], ()):
                if touch.op in ("remove", "scan", "lock") and os.path.lexists(guarded.path):
                    yield Hit(guarded.path, guarded, None)
                elif touch.op == "write" and touch.source:
                    source = touch.source + guarded.path[len(path) :]
                    if os.path.lexists(source):
                        yield Hit(guarded.path, guarded, source)

    def _paths(self, touch: Touch) -> Iterator[str]:
        if touch.select:
            return filter(touch.select, self._candidates(touch))
        if is_vague(touch.path):
            return self._guessed(touch)
        return self._named(touch)

    def _covers(self, path: str) -> bool:
        return any(folder in self._at for folder in parents(path))

    def _candidates(self, touch: Touch) -> Iterator[str]:
        """The guarded files that a selection could pick, and the folders that lead to them."""
        near = [guarded.path for guarded in self._below.get(parents(touch.path)[0], ())]
        if self._covers(touch.path):
            near.append(touch.path)
        limit = _SAMPLED_FOR_A_READ if touch.only_reads else _SAMPLED_FOR_A_CHANGE
        for place in filter(os.path.exists, near):
            yield from (folder for folder in map(str, Path(place).parents) if inside(folder, touch.path))
            yield from sample(place, limit)

    def _guessed(self, touch: Touch) -> Iterator[str]:
        """`$DIR/CORE.md` most likely means ours, and in a guarded folder `$DAY.md` is one of its files."""
        path = touch.path
        guess = self._root + path.rpartition(UNKNOWN)[2]
        is_unlikely = touch.source or path[0] != UNKNOWN or guess.endswith(("/AGENTS.md", "/MEMORY.md"))
        if not is_vague(guess) and not is_unlikely and (os.path.isfile(guess) or guess.endswith(f"/{STATE_DIR}")):
            yield os.path.normpath(guess)
        folder, name = os.path.split(path)
        if not is_vague(folder) and self._covers(os.path.realpath(folder)):
            names = re.sub(_VAGUE_CHARACTER, "*", name)
            yield from map(entry, islice(expand(f"{folder}/{names}"), _MAX_MATCHES))

    def _named(self, touch: Touch) -> Iterator[str]:
        """Removing a link spares its target. Any other touch goes through links, hard ones too."""
        for path in list(islice(expand(touch.path), _MAX_MATCHES)) or [touch.path]:
            if touch.op == "remove":
                yield entry(path)
                continue
            yield os.path.realpath(path)
            with suppress(OSError):
                if os.path.isfile(path) and os.stat(path).st_nlink > 1:
                    yield from (own for own in self._at if os.path.isfile(own) and os.path.samefile(own, path))


class Protection:
    """A workspace's maps. They are kept for a few seconds, and only while what they were made from stays the same."""

    def __init__(self, workspace: Workspace, made_from: tuple[object, ...], declared: list[Protected]) -> None:
        self.workspace = workspace
        self.made_from = made_from
        self.declared = declared
        self.root = str(workspace.root)
        self.installed = agents()
        self.expires = time.monotonic() + _SECONDS_KEPT
        self._pointed: tuple[str, Map] | None = None

    @cached_property
    def roots(self) -> list[str]:
        """This workspace, then the others on this machine."""
        return list(dict.fromkeys([self.root, *(agent.workspace for agent in self.installed)]))

    @cached_property
    def secret(self) -> Map:
        return Map((self._guarded(protected) for protected in self.declared if protected.rule == "secret"), self.root)

    @cached_property
    def own(self) -> Map:
        workspace = self.workspace
        guarded = [Guarded(f"{self.root}/{name}", *rule) for name, rule in _OWN.items()]
        guarded.append(Guarded(entry(str(registry.folder())), *_OWN[STATE_DIR]))
        for fact, path in marking(workspace).paths():
            advice = partial(tr, _POINTED_TO, key=fact.key)
            for place in on_the_way(str(workspace.path(path))):
                guarded.append(Guarded(place, "stays", advice, private_advice=True))
        guarded.append(Guarded(os.path.realpath(f"{self.root}/shared/standards"), "standards"))
        key_files = {place.path for place in access.places(workspace) if place.exists}
        key_files |= {protected.path for protected in self.declared if protected.holds_keys}
        for path in key_files:
            *links, place = on_the_way(str(workspace.path(path)))
            guarded += [Guarded(link, "stays", partial(tr, _LEADS_TO_KEYS), private_advice=True) for link in links]
            guarded.append(Guarded(place, "keys", partial(tr, _HOLDS_KEYS), private_advice=True))
        guarded += [self._guarded(protected) for protected in self.declared if protected.rule != "secret"]
        return Map(guarded, self.root)

    def maps_for(self, touch: Touch) -> list[Map]:
        maps = [self.secret]
        if not touch.only_reads:
            maps.append(self.own)
            if len(self.roots) > 1:
                maps.append(_everyones(self.installed))
        if touch.op == "remove":
            maps.append(self._pointed_to_by_others())
        return [places for places in maps if places]

    def _pointed_to_by_others(self) -> Map:
        watched = (f"{STATE_DIR}/core-v1/approved.md", SETTINGS_FILE)
        stamps = {root: [changes.stamp_of(f"{root}/{name}") for name in watched] for root in self.roots[1:]}
        if self._pointed is None or self._pointed[0] != repr(stamps):
            roots = [root for root, (approved_stamp, _) in stamps.items() if approved_stamp]
            source = resources.stamp("features/guard/protection.py") + repr(stamps)
            paths = self.workspace.state.memo("guard:others", source, list[str], partial(self._needed, roots))
            advice = partial(tr, _POINTED_TO_BY_ANOTHER)
            self._pointed = repr(stamps), Map((Guarded(path, "stays", advice) for path in paths), self.root)
        return self._pointed[1]

    def _needed(self, roots: list[str]) -> list[str]:
        """The paths that those workspaces need to stay where they are."""
        paths = set()
        for root in roots:
            with suppress(Problem, OSError), closing(Workspace(Path(root), self.workspace.hooks)) as other:
                named = [path for _, path in marking(other).paths()]
                declared = other.hooks.collect(hookspecs.agent.protected, other)
                named += [protected.path for protected in declared if protected.rule == "stays"]
                paths |= {entry(str(other.path(path))) for path in named}
        return sorted(paths)

    def _guarded(self, protected: Protected) -> Guarded:
        path = entry(str(self.workspace.path(protected.path)))
        return Guarded(path, protected.rule, partial(_advice, protected), private_advice=True, part=protected.part)


def _advice(protected: Protected) -> str:
    reason = tr_text(protected.reason)
    reason = reason[:1].upper() + reason[1:].rstrip(".")
    if protected.rule == "stays":
        return tr("{reason}. CORE.md and the settings must change first. Ask the owner.", reason=reason)
    return tr("{reason}. Ask the owner.", reason=reason)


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
    declared = workspace.hooks.collect(hookspecs.agent.protected, workspace)
    cache = workspace.service(_cache)
    made_from = (marking(workspace), agents(), declared)
    if not cache or cache[0].made_from != made_from or time.monotonic() > cache[0].expires:
        cache[:] = [Protection(workspace, made_from, declared)]
    return cache[0]
