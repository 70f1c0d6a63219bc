"""Which files are guarded, in what way, and what a call may do to them."""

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
from openclaw_memory.features import guard
from openclaw_memory.hookspecs.agent import Protected
from openclaw_memory.language import tr, tr_later, tr_text
from openclaw_memory.session import Session
from openclaw_memory.system import changes, files, registry, resources
from openclaw_memory.system.blocks import CORE_BLOCK, LESSONS_BLOCK
from openclaw_memory.workspace import SETTINGS_FILE, STATE_DIR, Workspace

from .record import Objection
from .shell.effects import UNKNOWN, Touch, is_vague, small_text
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


class _Wording(NamedTuple):
    refusal: str
    nameless_refusal: str
    """For a chat that may not know which file it is."""
    event: str


_READING = _Wording(
    tr_later("You may not read {path}."),
    tr_later("You may not read a protected file."),
    tr_later("The agent tried to read {path}."),
)
_CHANGING = _Wording(
    tr_later("You may not change {path}."),
    tr_later("You may not change a protected file."),
    tr_later("The agent tried to change {path}."),
)
_WORDINGS = {
    "read": _READING,
    "scan": _READING,
    "write": _Wording(
        tr_later("You may not overwrite {path}."),
        tr_later("You may not overwrite a protected file."),
        tr_later("The agent tried to overwrite {path}."),
    ),
    "remove": _Wording(
        tr_later("You may not move or delete {path}."),
        tr_later("You may not move or delete a protected file."),
        tr_later("The agent tried to move or delete {path}."),
    ),
    "lock": _Wording(
        tr_later("You may not make unreadable {path}."),
        tr_later("You may not make unreadable a protected file."),
        tr_later("The agent tried to make unreadable {path}."),
    ),
}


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


def objections(workspace: Workspace, session: Session, touches: list[Touch], trusted: bool) -> Iterator[Objection]:
    protection = protection_of(workspace)
    for touch in touches:
        hits = (hit for places in protection.maps_for(touch) for hit in places.hits(touch))
        for path, guarded, source in hits:
            if not _breaks(touch, path, guarded, source):
                continue
            shown = path.removeprefix(f"{protection.root}/")
            if guarded.rule != "standards":
                yield _refusal(touch, guarded, shown, trusted)
                break
            if guard.knowledge.is_first_reminder(workspace, session, shown):
                reason = tr(
                    "That would lose {path}. It is a standard that people rely on. "
                    "If the owner asked for that, repeat the call.",
                    path=shown,
                )
                yield Objection("reminder", shown, reason)


def _refusal(touch: Touch, guarded: Guarded, path: str, trusted: bool) -> Objection:
    wording = _WORDINGS.get(touch.op, _CHANGING)
    if guarded.private_advice and not trusted:
        sentences = [tr(wording.nameless_refusal), tr("CORE.md must change first; ask the owner.")]
    else:
        sentences = [tr(wording.refusal, path=path), guarded.advice()]
        if touch.text_of:
            sentences.append(tr("git would discard what changed in it; name the other files, or commit it first."))
        elif touch.select:
            sentences.append(tr("Narrow the command so that it leaves out the memory's files and hidden folders."))
    event = tr(wording.event, path=path)
    return Objection("private" if guarded.rule == "secret" else "file", path, " ".join(sentences), event)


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
        return rule == "append-only" and any(os.path.isfile(path + file[len(source) :]) for file in sample(source))
    return _loses_text(touch, path, guarded, source)


def _loses_text(touch: Touch, path: str, guarded: Guarded, source: str | None) -> bool:
    """For the rules that compare a file's text before the touch with its text afterwards."""
    rule = guarded.rule
    op = touch.op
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
    if old is None:
        return False
    new = touch.change(old)
    return new is not None and new.rstrip("\n") == old.rstrip("\n")


def _blocks(text: str, path: str) -> list[str]:
    try:
        bodies = [block.body(text, Path(path)) for block in (CORE_BLOCK, LESSONS_BLOCK)]
        return [body for body in bodies if body is not None]
    except Problem:  # broken markers: everything from the first to the last must stay
        return [text[text.index("openclaw-memory:") : text.rindex("openclaw-memory:")]]
