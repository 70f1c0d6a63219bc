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
        if local == base:
            return Step("left the wiki")
        return Step("create", local.body, sent(local, last.fields, base))
    if local is None:
        if base is None:
            return Step("forget")
        return Step("prune") if remote == Text(base.body, last.fields) else Step("bring back", remote.body)
    declared = base.fields if base else {}
    changed = {name for name, value in local.fields.items() if value != declared.get(name)}
    wanted = sent(local, remote.fields, base)
    fields = {name: wanted[name] for name in changed if wanted[name] != remote.fields[name]}
    if base is None:
        return Step("join", local.body, fields) if local.body == remote.body else Step("conflict")
    body = merge(base.body, local.body, remote.body)
    both_changed_a_field = any(name in last.fields and remote.fields[name] != last.fields[name] for name in fields)
    if body is None or both_changed_a_field:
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
            continue
        if len({len(side) for side in sides}) > 1:
            return None
        for old, our_line, their_line in zip(*sides, strict=True):  # edits of neighbouring lines do not overlap
            if our_line == old:
                lines.append(their_line)
            elif their_line in (old, our_line):
                lines.append(our_line)
            else:
                return None
    return "".join(lines).strip("\n") + "\n"
