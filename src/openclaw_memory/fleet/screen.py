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
_WORD = re.compile(r"(?:\[[\da-fA-F:]+\](?!\()|[^\s()\[\]|`\"'<>,;*«»])+")  # masked whole: ssh://[2001:db8::1]:22/srv
_TOKEN = re.compile(r"\w[\w-]*")  # db-main
_DASHED = re.compile(r"(?<!\d)\d{1,3}(?:-\d{1,3}){3}(?!\d)")  # the address in ip-192-0-2-10
_SSH = re.compile(r"(?i)\b(?:ssh|sshd|scp|sftp|rsync|mosh|bastion|бастион\w*)\b")
_LOGGING_IN = re.compile(rf"{_SSH.pattern}|\b(?:log(?:ged)?[ -]?in|sudo|port|(?:за)?логин\w*|порт[уеа]?|заходи\w*)\b")
_TARGET = re.compile(r"(?<![\w.-])(?!git@)(\w[\w.-]*)@(\w(?:[\w.-]*\w)?)")  # deploy@db1
_PORT_OR_USER = re.compile(
    r"""(?ix)
      (?: (?<!\S)-p | \b(?:port|порт[уеа]?) (?:[ ][^\W\d]+){0,3} )      # -p 2222, the port is now 2222
      [\s:=`—-]* (\d{2,5})\b
    | (?: (?<!\S)-l | \buser(?:name)? | \bпользовател\w+ | \bлогин\w* )  # -l deploy, user: deploy
      [\s:=`]+ (?!(?:is|to|and|or|for|with|the)\b) ([a-z][\w-]+)
    """
)
_HOST_KEY = re.compile(r"(?i)(?:\bhost|\bhostname|\bbastion|\bхост|\bбастион|^server|^сервер)(?: \w{1,2})?$")
"""A fact's key whose value is a machine: `SSH host`, `Server 1`."""
_LEADING_HOST = re.compile(r"[a-z][a-z\d.-]+[a-z\d](?= *(?:$|[(,|`]))")  # the atlas of "atlas, in the basement"
_WORD_AND_BRACKETED = re.compile(r"`?([^\s`()]+)`? \(`?([^\s`(),]+)`?[,)]")  # atlas (192.0.2.10)
_PRIVATE_DOMAINS = (".internal", ".local", ".localdomain", ".lan", ".corp", ".home", ".intranet", ".loc")
_NUMBERED_HOST = re.compile(r"`?([a-z][a-z\d-]{2,}\d)`? *(?:$|[(,|:])")  # all of a value, or its start: pg-prod-2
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
        return not any(self._telling(text, strict=True))

    def stopped(self, text: str) -> set[str]:
        """The names for which a text does not pass."""
        return {name.text for name in self._telling(text, strict=True)}

    def would_mask(self, document: str) -> bool:
        """Whether a document holds a hidden name. Unlike `passes`, it lets an unlisted address or login be."""
        return self.mask(document, strict=False) != document

    def mask(self, text: str, *, strict: bool = True) -> str:
        """Replace each hidden name, with its URL or login. Without `strict`, an unlisted address or login stays."""
        if not strict and "\n" in text:  # one mention of SSH says nothing about the rest of a document
            return "\n".join(self.mask(line, strict=False) for line in text.split("\n"))
        starts = sorted(name.start for name in self._telling(text, strict))

        def masked(word: re.Match[str]) -> str:
            holds_one = bisect_left(starts, word.start()) < bisect_left(starts, word.end())
            return MASK + word[0][len(word[0].rstrip(".:!?")) :] if holds_one else word[0]

        return _WORD.sub(masked, text) if starts else text

    def _telling(self, text: str, strict: bool) -> Iterator[Name]:
        reading = _read(text)
        if strict and self.known is not None:
            yield from (name for name in (*reading.addresses, *reading.logins) if name.text not in self.known)
        telling = reading.words.keys() & self.hidden
        if reading.is_about_logging_in:
            telling |= reading.words.keys() & self.logins
        for word in telling:
            yield from reading.words[word]


class _Reading(NamedTuple):
    addresses: list[Name]
    words: dict[str, list[Name]]
    """Where each of the text's names and words stands."""
    logins: list[Name]
    is_about_logging_in: bool


@lru_cache(maxsize=4096)
def _read(text: str) -> _Reading:
    tokens = [Name(match[0].casefold(), match.start(), False) for match in _TOKEN.finditer(text)]
    words: dict[str, list[Name]] = {}
    for name in (*names(text), *tokens):
        words.setdefault(name.text, []).append(name)
    addresses = [name for name in names(text) if name.is_address]
    logins = _logins(text) if _SSH.search(text) else []
    return _Reading(addresses, words, logins, bool(_LOGGING_IN.search(text)))


def _logins(text: str) -> list[Name]:
    """The users, hosts and ports of `user@host`, `-p 2222` or `user deploy`."""
    matches = (*_TARGET.finditer(text), *_PORT_OR_USER.finditer(text))
    return [
        Name(match[group].casefold(), match.start(group), False)
        for match in matches
        for group in (1, 2)
        if match[group]
    ]


def hosts_of(entry: Entry) -> set[str]:
    """The names in a private entry that are surely a machine's or an SSH key's, not a product's or a file's."""
    value = value_of(entry)
    if _SSH.search(entry.text):
        hosts = [name.text for name in names(value)]
        hosts += [match[2].casefold() for match in _TARGET.finditer(value)]
    else:
        hosts = [name.text for name in names(value) if name.text.count(".") > 1 and "/" not in name.text]
    leading = _LEADING_HOST.match(value)
    if leading and _HOST_KEY.search(entry.key):
        hosts.append(leading[0])
    numbered = _NUMBERED_HOST.match(value)
    if numbered and entry.kind == "infrastructure":
        hosts.append(numbered[1])
    for host in literals.hosts(value):
        has_port = re.match(r":\d", value[host.end :])
        if has_port or host.text.casefold().endswith(_PRIVATE_DOMAINS):
            hosts.append(host.text.casefold())
    hosts += _beside_an_address(value)
    return {*hosts, *(name.text for host in hosts for name in names(host))} - _ORDINARY


def _beside_an_address(value: str) -> list[str]:
    """The `atlas` of `atlas (192.0.2.10)` or `192.0.2.10 (atlas)`. An everyday word there says what it is for."""
    pair = _WORD_AND_BRACKETED.match(value)
    if not pair or not any(map(parse_address, pair.groups())):
        return []
    return [word for word in pair.groups() if re.fullmatch("[a-z]{3,}", word) and zipf(word) < _EVERYDAY]


def offered_by(entry: Entry) -> set[str]:
    """The names that a public entry hands out for use: a web address, a person's mail domain, or where a service is."""
    if _SSH.search(entry.text):
        return set()
    given = re.findall(r"https?://\S+", entry.text)
    if entry.kind in ("team", "identity"):
        given += re.findall(r"@\S+", entry.text)
    if entry.kind == "services" and entry.key:
        given += [word for word in value_of(entry).split()[:1] if not re.search("@|://", word)]
    return {name.text for text in given for name in names(text)}


def secrets_of(entries: Iterable[Entry]) -> Screen:
    """What these entries would give away."""
    hidden: set[str] = set()
    logins: set[str] = set()
    for entry in entries:
        value = value_of(entry)
        labels = f"{entry.key} {entry.subheading} {entry.header}"
        hidden |= {name.text for name in (*names(value), *names(labels))} | hosts_of(entry)
        if _SSH.search(f"{labels} {value}"):
            logins |= {name.text for name in _logins(entry.text)}
            if _TOKEN.fullmatch(value):
                logins.add(value.casefold())
    return Screen(frozenset(hidden), None, frozenset(logins - _ORDINARY))
