"""Keeping servers and access out of text that is meant for a role without them."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

from ..addresses import find_addresses
from .entries import Entry

MASK = "[withheld]"
# A host name, a path, a login or a name such as db1; never a plain word, a version or an amount.
_NAME = re.compile(
    r"(?<![\w.-])(?:[\w-]+\.)+[^\W\d][\w-]+|(?<![\w.-])[^\W\d][\w-]*[\d_][\w-]*|(?<![\w:/.~])~?/[\w./-]*\w"
)
_WORD = re.compile(r"(?:\[[\da-fA-F:]+\](?!\()|[^\s()\[\]|`\"'<>,;*«»])+")


class Name(NamedTuple):
    text: str
    start: int
    is_address: bool


@lru_cache(maxsize=4096)
def names(text: str) -> tuple[Name, ...]:
    """The addresses, host names and paths in a text. Loopback is nobody's secret."""
    found = [
        Name(str(address), start, True)
        for address, start, _ in find_addresses(text)
        if not (address.is_loopback or address.is_unspecified)
    ]
    for match in _NAME.finditer(text):
        found.append(Name(match[0].casefold(), match.start(), False))
        # A key's file and a host are known by their short names too.
        short = match[0].rpartition("/")[2] if "/" in match[0] else match[0].partition(".")[0]
        if short != match[0]:
            found += [Name(each.text, match.start(), False) for each in names(short)]
    return tuple(found)


def value_of(entry: Entry) -> str:
    return entry.text.partition(entry.key)[2].strip(" :：|*`") if entry.key else entry.text


class Screen(NamedTuple):
    hidden: frozenset[str]
    """Names that stand only in what the role may not see."""
    known: frozenset[str] | None
    """For a role without servers, the only addresses that it may be told: an old or unlisted server is a server."""
    logins: frozenset[str]
    """Hidden one-word values, such as a user or a port, which give access away only beside the word SSH."""

    def passes(self, text: str) -> bool:
        if any(self._found(text, strict=True)):
            return False
        words = set(re.findall(r"\w+", text.casefold()))
        return "ssh" not in words or not words & self.logins

    def mask(self, text: str, *, strict: bool = True) -> str:
        """Replace each hidden name, with its URL or login. Without `strict`, an unlisted address stays."""
        starts = sorted(name.start for name in self._found(text, strict))

        def masked(word: re.Match[str]) -> str:
            holds_one = bisect_left(starts, word.start()) < bisect_left(starts, word.end())
            return MASK + word[0][len(word[0].rstrip(".:!?")) :] if holds_one else word[0]

        return _WORD.sub(masked, text) if starts else text

    def _found(self, text: str, strict: bool) -> Iterator[Name]:
        for name in names(text):
            unlisted = strict and name.is_address and self.known is not None and name.text not in self.known
            if unlisted or name.text in self.hidden:
                yield name


def secrets_of(entries: Iterable[Entry]) -> Screen:
    """What these entries would give away."""
    values = [(entry, value_of(entry)) for entry in entries]
    hidden = {name.text for entry, value in values for name in names(value)}
    hidden |= {name.text for entry, _ in values for name in names(f"{entry.key} {entry.subheading} {entry.header}")}
    logins = {value.casefold() for entry, value in values if "ssh" in entry.key.casefold() and value.isalnum()}
    return Screen(frozenset(hidden), None, frozenset(logins))
