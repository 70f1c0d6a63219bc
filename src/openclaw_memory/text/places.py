"""The places that a fact's value names: machines, URLs and paths."""

import re
from typing import Literal, NamedTuple

from . import literals
from .addresses import find_addresses, parse_address

_SHORT_HOST = r"`?(?:[\w.-]+@)?([a-z][a-z-]*\d+)`?(?:$|[:,]| [(|])"  # db1, deploy@web-01 (prod)


class Place(NamedTuple):
    kind: Literal["machine", "url", "path"]
    text: str
    start: int


def find(value: str) -> list[Place]:
    """In order. The host of a URL and the folders of a path are not places of their own."""
    places = [Place("url", *url) for url in literals.urls(value)]
    places += [Place("machine", value[start:end], start) for _, start, end in find_addresses(value)]
    places += [Place("machine", *host) for host in literals.hosts(value)]
    places += [Place("path", *path) for path in literals.paths(value)]
    places += [Place("path", path, value.index(path)) for path in literals.local_paths(value)]
    if short := re.match(_SHORT_HOST, value):
        places.append(Place("machine", short[1], short.start(1)))
    kept: list[Place] = []
    for place in sorted(places, key=lambda place: (place.start, -len(place.text))):
        if not kept or place.start >= kept[-1].start + len(kept[-1].text):
            kept.append(place)
    return kept


def form(machine: str) -> str:
    """`IPv4`, `IPv6` or `name`."""
    address = parse_address(machine)
    return f"IPv{address.version}" if address else "name"
