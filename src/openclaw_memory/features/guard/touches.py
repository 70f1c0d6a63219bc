"""Whether what a call does to a guarded file breaks that file's rule, and the refusal if it does."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from openclaw_memory.errors import Problem
from openclaw_memory.features import guard
from openclaw_memory.language import tr, tr_later
from openclaw_memory.session import Session
from openclaw_memory.system import files
from openclaw_memory.system.blocks import CORE_BLOCK, LESSONS_BLOCK
from openclaw_memory.workspace import Workspace

from .protection import Guarded, protection_of
from .record import Objection
from .shell.effects import Touch, small_text
from .shell.paths import inside, sample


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
