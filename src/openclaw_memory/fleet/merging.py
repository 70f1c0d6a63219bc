"""One agent's entries from all its blocks as one list: which fact overrides which."""

from openclaw_memory.language import tr

from .entries import Entry

_NO_OVERRIDE = ("rules", "issues")
_LAYERS = {"vendor/roles/": 1, "vendor/": 0, "blocks/": 2, "roles/": 3, "personal/": 4}
"""A fact of a higher layer overrides a lower one's. The first folder that fits a file counts."""


def merge(defaults: list[Entry], given: list[Entry]) -> tuple[list[Entry], list[str]]:
    """The entries and a line on each conflict. Later layers win, unless the vendor locked the fact. Rules add up."""
    merged = list(defaults)
    conflicts = []
    places: dict[tuple[str, str, str], list[int]] = {}  # for each key, where in `merged` its facts stand
    said = set()
    for entry in sorted(given, key=_layer):
        same = places.setdefault(entry.slot, []) if entry.key else []
        rivals = [at for at in same if _are_rivals(merged[at], entry, len(same))]
        line = (entry.slot, entry.subheading, entry.line)
        if rivals:
            if conflict := _settle(merged, rivals[-1], entry):
                conflicts.append(conflict)
        elif line not in said or entry.run != "list":
            said.add(line)
            same.append(len(merged))
            merged.append(entry)
    return merged, conflicts


def _settle(merged: list[Entry], at: int, entry: Entry) -> str | None:
    """Put an entry in place of its rival or beside it, or leave it out. Return the conflict to tell people of."""
    old = merged[at]
    adds_up = entry.kind in _NO_OVERRIDE
    if old.line == entry.line:
        merged[at] = old._replace(locked=old.locked or entry.locked)
        if adds_up or not entry.file.startswith("personal/"):
            return None
        return tr("Its own block repeats `{line}`; delete that copy, or it will go stale.", line=old.line)
    both = {"old_file": old.file, "old_line": old.line, "entry_file": entry.file, "entry_line": entry.line}
    if old.locked and not entry.file.startswith("vendor/"):
        return tr("`{old_line}` is locked by {old_file}, so `{entry_line}` in {entry_file} is ignored.", **both)
    if adds_up:
        merged.append(entry)
        return None
    if _layer(old) == _layer(entry):
        merged.append(entry)
        return tr("{old_file} says `{old_line}` and {entry_file} `{entry_line}`; both are given.", **both)
    merged[at] = entry._replace(subheading=entry.subheading or old.subheading)
    return tr("`{entry_line}` in {entry_file} overrides `{old_line}` in {old_file}.", **both)


def _layer(entry: Entry) -> int:
    return next(rank for folder, rank in _LAYERS.items() if entry.file.startswith(folder))


def _are_rivals(old: Entry, new: Entry, namesakes: int) -> bool:
    """Whether two blocks give the same fact. `OS` under `Server 1` is not `OS` under `Server 2`."""
    if old.file == new.file:
        return False
    if old.subheading and new.subheading:
        return old.subheading.casefold() == new.subheading.casefold()
    return namesakes == 1 or old.subheading == new.subheading
