"""Finding IP addresses in text."""

import ipaddress
import re
from collections.abc import Iterator

Address = ipaddress.IPv4Address | ipaddress.IPv6Address

_CANDIDATE = (
    r"(?<![\w.])\d{1,3}(?:\.\d{1,3}){3}(?!\w|\.\d)|(?<![\w:])(?:[0-9A-Fa-f]{0,4}:){2,7}[0-9A-Fa-f]{1,4}(?![\w:])"
)


def find_addresses(text: str) -> Iterator[tuple[Address, int, int]]:
    """Each IPv4 and IPv6 address with its start and end."""
    for match in re.finditer(_CANDIDATE, text):
        try:
            yield ipaddress.ip_address(match[0]), match.start(), match.end()
        except ValueError:
            continue
