"""What to do with one page, from the local text, the wiki's and the last state they shared. No clock is read."""

from typing import Any, Literal

from merge3 import Merge3
from msgspec import Struct

from .page import Text
from .records import Record


class Step(Struct, frozen=True):
    kind: Literal["create", "join", "conflict", "bring back", "prune", "left the wiki", "forget"]
    body: str = ""
    """For `join`: what both sides should hold."""
    fields: dict[str, Any] = {}
    """The title, description or tags to send."""


def decide(local: Text | None, remote: Text | None, last: Record) -> Step:
    """An edit beats a deletion, and two edits of the same thing are a conflict."""
    base = last.base
    if remote is None:
        if local is None:
            return Step("forget")
        return Step("left the wiki") if local == base else Step("create", local.body, sent(local, last.fields, base))
    if local is None:
        if base is None:
            return Step("forget")
        return Step("prune") if remote == Text(base.body, last.fields) else Step("bring back", remote.body)
    declared = base.fields if base else {}
    changed = {name for name, value in local.fields.items() if value != declared.get(name)}
    wanted = sent(local, remote.fields, base)
    fields = {name: wanted[name] for name in changed if wanted[name] != remote.fields[name]}
    body = merge(base.body, local.body, remote.body) if base else local.body if local.body == remote.body else None
    if body is None or (
        base and any(remote.fields[name] != last.fields.get(name, remote.fields[name]) for name in fields)
    ):
        return Step("conflict")
    return Step("join", body, fields)


def sent(local: Text, theirs: dict[str, Any], base: Text | None) -> dict[str, Any]:
    """A file's fields. A tag may decide who sees a page, so one that was put on at the wiki stays."""
    declared = base.fields.get("tags", ()) if base and "tags" in local.fields else ()
    tags = sorted({*local.fields.get("tags", ()), *(tag for tag in theirs.get("tags", ()) if tag not in declared)})
    return local.fields | {"tags": tags} if tags else local.fields


def merge(base: str, ours: str, theirs: str) -> str | None:
    """Both sides' edits, or None when they overlap."""
    if base in (ours, theirs):
        return theirs if base == ours else ours
    lines: list[str] = []
    merger: Any = Merge3(base.splitlines(True), ours.splitlines(True), theirs.splitlines(True))
    for kind, *sides in merger.merge_groups():
        if kind != "conflict":
            lines += sides[0]
        elif len({len(side) for side in sides}) > 1 or any(len(set(line)) == 3 for line in zip(*sides, strict=True)):
            return None
        else:  # edits of neighbouring lines
            lines += [b if old == a else a for old, a, b in zip(*sides, strict=True)]
    return "".join(lines).strip("\n") + "\n"
