"""The files that the index on the disk does not have yet, searched in memory.

Every turn adds to the record, and a commit takes longer than a whole prompt may.
"""

import heapq
import math
from collections import Counter, defaultdict
from collections.abc import Iterable

from .passage import SHELVES, Entry, Passage, Scope, Shelf, shelf_of
from .store import LAST_LINE, NEAR

_NEIGHBOUR_STEPS = (-1, 1, 2)
"""From a passage to those whose `near` holds its terms."""


class LoadedFile:
    """One file, ready to be searched."""

    def __init__(self, entry: Entry) -> None:
        self.key = entry.key
        self.problem = entry.problem
        self.passages = list(entry.passages)
        self.shelf = shelf_of(self.passages[0].source if self.passages else "")
        self.tags = Counter(tag for passage in self.passages for tag in passage.tags)
        self.holders: dict[str, list[int]] = {}
        """The numbers of the passages that hold each term."""
        for number, passage in enumerate(self.passages):
            for term in set(passage.indexed.split()):
                self.holders.setdefault(term, []).append(number)

    def neighbours(self, term: str) -> list[int]:
        """The numbers of the passages that stand beside one which holds the term."""
        numbers = {number + step for number in self.holders[term] for step in _NEIGHBOUR_STEPS}
        existing = range(len(self.passages))
        return [number for number in numbers if number in existing and f" {term} " in self.passages[number].near]


class MemoryStore:
    """Answers as `Store` does."""

    def __init__(self, files: Iterable[LoadedFile]) -> None:
        self.files = {file.key: file for file in files}
        self.size = sum(len(file.passages) + 1 for file in self.files.values())  # `Store` counts each file too

    def tagged(self, tag: str) -> int:
        return sum(file.tags[tag] for file in self.files.values())

    def frequency(self, term: str, shelves: tuple[Shelf, ...] = SHELVES) -> int:
        return sum([len(file.holders.get(term, ())) for file in self.files.values() if file.shelf in shelves])

    def holding(self, terms: list[str]) -> list[str]:
        return [term for file in self.files.values() for term in file.holders.keys() & terms]

    def starting_with(self, start: str, limit: int) -> list[str]:
        terms = {term for file in self.files.values() for term in file.holders if term.startswith(start)}
        return sorted(terms)[:limit]

    def nominate(self, weights: dict[str, float], scope: Scope, limit: int, _outdated: list[str]) -> list[Passage]:
        shelves = scope.shelves
        files = [file for file in self.files.values() if file.shelf in shelves]
        scores: defaultdict[tuple[LoadedFile, int], float] = defaultdict(float)
        for term, boost in weights.items():
            holding = [file for file in files if term in file.holders]
            if not holding:
                continue
            weight = boost * math.log(1 + self.size / (self.frequency(term, shelves) + 0.5))
            for file in holding:
                for number in file.holders[term]:
                    scores[file, number] += weight
                if len(weights) > 1:
                    for number in file.neighbours(term):
                        scores[file, number] += weight * NEAR
        allowed = [(file, number) for file, number in scores if scope.holds(file.passages[number])]
        best = heapq.nlargest(limit, allowed, key=scores.__getitem__)
        return [file.passages[number] for file, number in best]

    def of_file(self, key: str, scope: Scope, first: int = 0, last: int = LAST_LINE) -> list[Passage]:
        passages = self.files[key].passages if key in self.files else []
        return [passage for passage in passages if first <= passage.line <= last and scope.holds(passage)]

    def within(self, scope: Scope) -> set[str]:
        return {key for key, file in self.files.items() if any(map(scope.holds, file.passages))}

    def problems(self) -> dict[str, str]:
        return {key: file.problem for key, file in self.files.items() if file.problem}
