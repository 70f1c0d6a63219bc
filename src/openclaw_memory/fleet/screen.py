"""Keeping servers and access out of text that is meant for a role without them."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

from openclaw_memory.text import literals
from openclaw_memory.text.addresses import find_addresses, parse_address
from openclaw_memory.text.frequency import zipf

from .entries import Entry

MASK = "[withheld]"
_WORD = re.compile(r"(?:\[[\da-fA-F:]+\](?!\()|[^\s()\[\]|`\"'<>,;*«»])+")
_TOKEN = re.compile(r"\w[\w-]*")
_DASHED = re.compile(r"(?<!\d)\d{1,3}(?:-\d{1,3}){3}(?!\d)")
_SSH = re.compile(r"(?i)\b(?:ssh|sshd|scp|sftp|rsync|mosh|bastion|бастион\w*)\b")
_LOGGING_IN = re.compile(rf"{_SSH.pattern}|\b(?:log(?:ged)?[ -]?in|sudo|port|(?:за)?логин\w*|порт[уеа]?|заходи\w*)\b")
_TARGET = re.compile(r"(?<![\w.-])(?!git@)(\w[\w.-]*)@(\w(?:[\w.-]*\w)?)")
_PORT_OR_USER = re.compile(
    r"(?i)(?:(?<!\S)-p|\b(?:port|порт[уеа]?)(?: [^\W\d]+){0,3})[\s:=`—-]*(\d{2,5})\b"
    r"|(?:(?<!\S)-l|\buser(?:name)?|\bпользовател\w+|\bлогин\w*)[\s:=`]+(?!(?:is|to|and|or|for|with|the)\b)([a-z][\w-]+)"
)
_HOST_KEY = re.compile(r"(?i)(?:\bhost|\bhostname|\bbastion|\bхост|\bбастион|^server|^сервер)(?: \w{1,2})?$")
_EVERYDAY = 4.0
"""The Zipf frequency from which a word is too common to be withheld everywhere."""
_ORDINARY = frozenset({"root", "localhost", "local", "none", "prod", "production", "staging", "test", "dev", "main"})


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
    found += [Name(match[0].replace("-", "."), match.start(), False) for match in _DASHED.finditer(text)]
    written = [*literals.dotted_names(text), *literals.numbered_names(text), *literals.paths(text, rooted=True)]
    for literal in literals.outermost(written):
        found.append(Name(literal.text.casefold(), literal.start, False))
        # A key's file and a host are known by their short names too.
        short = literal.text.rpartition("/")[2] if "/" in literal.text else literal.text.partition(".")[0]
        if short != literal.text:
            found += [Name(name.text, literal.start, False) for name in names(short)]
    return tuple(found)


def value_of(entry: Entry) -> str:
    return entry.text.partition(entry.key)[2].strip(" :：|*`") if entry.key else entry.text


class Screen(NamedTuple):
    hidden: frozenset[str]
    """Names that stand only in what the role may not see."""
    known: frozenset[str] | None
    """For a role without servers, the only addresses that it may be told: an old or unlisted server is a server."""
    logins: frozenset[str]
    """Hidden users and ports, which give access away only in a line about logging in."""

    def passes(self, text: str) -> bool:
        return not any(self._found(text, strict=True))

    def stopped(self, text: str) -> set[str]:
        """The names for which a text does not pass."""
        return {name.text for name in self._found(text, strict=True)}

    def mask(self, text: str, *, strict: bool = True) -> str:
        """Replace each hidden name, with its URL or login. Without `strict`, an unlisted address or login stays."""
        if not strict and "\n" in text:  # one mention of SSH says nothing about the rest of a document
            return "\n".join(self.mask(line, strict=False) for line in text.split("\n"))
        starts = sorted(name.start for name in self._found(text, strict))

        def masked(word: re.Match[str]) -> str:
            holds_one = bisect_left(starts, word.start()) < bisect_left(starts, word.end())
            return MASK + word[0][len(word[0].rstrip(".:!?")) :] if holds_one else word[0]

        return _WORD.sub(masked, text) if starts else text

    def _found(self, text: str, strict: bool) -> Iterator[Name]:
        addresses, words, logins, logging_in = _read(text)
        if strict and self.known is not None:
            yield from (name for name in (*addresses, *logins) if name.text not in self.known)
        for word in words.keys() & self.hidden | (words.keys() & self.logins if logging_in else set()):
            yield from words[word]


@lru_cache(maxsize=4096)
def _read(text: str) -> tuple[list[Name], dict[str, list[Name]], list[Name], bool]:
    """A text's addresses, its names and words, its SSH logins, and whether it is about logging in."""
    words: dict[str, list[Name]] = {}
    for name in (*names(text), *(Name(x[0].casefold(), x.start(), False) for x in _TOKEN.finditer(text))):
        words.setdefault(name.text, []).append(name)
    logins = _logins(text) if _SSH.search(text) else []
    return [name for name in names(text) if name.is_address], words, logins, bool(_LOGGING_IN.search(text))


def _logins(text: str) -> list[Name]:
    """The users, hosts and ports of `user@host`, `-p 2222` or `user deploy`."""
    matches = (*_TARGET.finditer(text), *_PORT_OR_USER.finditer(text))
    return [Name(x[at].casefold(), x.start(at), False) for x in matches for at in (1, 2) if x[at]]


def hosts_of(entry: Entry) -> set[str]:
    """The names in a private entry that are surely a machine's or an SSH key's, not a product's or a file's."""
    value, ssh = value_of(entry), _SSH.search(entry.text)
    found = [name.text for name in names(value) if ssh or (name.text.count(".") > 1 and "/" not in name.text)]
    found += [match[2].casefold() for match in _TARGET.finditer(value) if ssh]
    if _HOST_KEY.search(entry.key) and (first := re.match(r"[a-z][a-z\d.-]+[a-z\d](?= *(?:$|[(,|`]))", value)):
        found.append(first[0])
    found += _beside_an_address(value)
    return {*found, *(name.text for host in found for name in names(host))} - _ORDINARY


def _beside_an_address(value: str) -> list[str]:
    """The `atlas` of `atlas (192.0.2.10)` or `192.0.2.10 (atlas)`. An everyday word there says what it is for."""
    pair = re.match(r"`?([^\s`()]+)`? \(`?([^\s`(),]+)`?[,)]", value)
    if not pair or not any(map(parse_address, pair.groups())):
        return []
    return [word for word in pair.groups() if re.fullmatch("[a-z]{3,}", word) and zipf(word) < _EVERYDAY]


def offered_by(entry: Entry) -> set[str]:
    """The names that a public entry hands out for use: a web address, a person's mail domain, or where a service is."""
    if _SSH.search(entry.text):
        return set()
    given = re.findall(r"https?://\S+", entry.text)
    given += re.findall(r"@\S+", entry.text) if entry.kind in ("team", "identity") else []
    if entry.kind == "services" and entry.key:
        given += [word for word in value_of(entry).split()[:1] if not re.search("@|://", word)]
    return {name.text for text in given for name in names(text)}


def secrets_of(entries: Iterable[Entry]) -> Screen:
    """What these entries would give away."""
    hidden: set[str] = set()
    logins: set[str] = set()
    for entry in entries:
        value, labels = value_of(entry), f"{entry.key} {entry.subheading} {entry.header}"
        hidden |= {name.text for name in (*names(value), *names(labels))} | hosts_of(entry)
        if _SSH.search(f"{labels} {value}"):
            logins |= {name.text for name in _logins(entry.text)}
            logins |= {value.casefold()} if _TOKEN.fullmatch(value) else set()
    return Screen(frozenset(hidden), None, frozenset(logins - _ORDINARY))
