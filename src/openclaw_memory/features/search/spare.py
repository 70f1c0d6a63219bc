"""The files that the index on the disk does not have yet, searched in memory.

Every turn adds to the record, and a commit takes longer than a whole prompt may.
"""

import heapq
import math
from collections import Counter, defaultdict
from collections.abc import Iterable

from .store import NEAR, SHELVES, Entry, Passage, Scope, Shelf, shelf_of


class Held:
    """One file, ready to be searched."""

    def __init__(self, entry: Entry) -> None:
        self.key = entry.key
        self.problem = entry.problem
        self.passages = list(entry.passages)
        self.shelf = shelf_of(self.passages[0].source if self.passages else "")
        self.tags = Counter(tag for passage in self.passages for tag in passage.tags)
        self.places: dict[str, list[int]] = {}
        """The numbers of the passages that hold each term."""
        for number, passage in enumerate(self.passages):
            for term in set(passage.indexed.split()):
                self.places.setdefault(term, []).append(number)


class Spare:
    """Answers as `Store` does."""

    def __init__(self, files: Iterable[Held]) -> None:
        self.files = {file.key: file for file in files}
        self.size = sum(len(file.passages) + 1 for file in self.files.values())

    def tagged(self, tag: str) -> int:
        return sum(file.tags[tag] for file in self.files.values())

    def frequency(self, term: str, shelves: tuple[Shelf, ...] = SHELVES) -> int:
        return sum([len(file.places.get(term, ())) for file in self.files.values() if file.shelf in shelves])

    def holding(self, terms: list[str]) -> list[str]:
        return [term for file in self.files.values() for term in file.places.keys() & terms]

    def starting_with(self, prefix: str, limit: int) -> list[str]:
        return sorted({term for file in self.files.values() for term in file.places if term.startswith(prefix)})[:limit]

    def nominate(self, weights: dict[str, float], scope: Scope, limit: int, _outdated: list[str]) -> list[Passage]:
        shelves = scope.shelves
        scores: defaultdict[tuple[str, int], float] = defaultdict(float)
        for term, boost in weights.items():
            weight = boost * math.log(1 + self.size / (self.frequency(term, shelves) + 0.5))
            for key, file in self.files.items():
                numbers = file.places.get(term, ()) if file.shelf in shelves else ()
                for number in numbers:
                    scores[key, number] += weight
                for number in {at + step for at in numbers for step in (-1, 1, 2)} if len(weights) > 1 else ():
                    if 0 <= number < len(file.passages) and f" {term} " in file.passages[number].near:
                        scores[key, number] += weight * NEAR
        allowed = (place for place in scores if scope.holds(self.files[place[0]].passages[place[1]]))
        return [self.files[key].passages[at] for key, at in heapq.nlargest(limit, allowed, key=scores.__getitem__)]

    def of_file(self, key: str, scope: Scope, first: int = 0, last: int = 2**31) -> list[Passage]:
        passages = self.files[key].passages if key in self.files else []
        return [passage for passage in passages if first <= passage.line <= last and scope.holds(passage)]

    def within(self, scope: Scope) -> set[str]:
        return {key for key, file in self.files.items() if any(map(scope.holds, file.passages))}

    def problems(self) -> dict[str, str]:
        return {key: file.problem for key, file in self.files.items() if file.problem}
