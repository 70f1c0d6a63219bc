"""Finding IP addresses in text. Each pattern starts with a literal, which lets `re` skip through megabytes."""

import heapq
import ipaddress
import re
from collections.abc import Iterator

Address = ipaddress.IPv4Address | ipaddress.IPv6Address

# From an address's first dot; one of the three look-behinds captures the number before it.
_V4 = (
    r"\.(?=[0-9]{1,3}\.[0-9]{1,3}\.[0-9])"
    r"(?:(?<=([0-9]{3})\.)(?<![^\W_]....)(?<!\w\.....)"
    r"|(?<=([0-9]{2})\.)(?<![^\W_]...)(?<!\w\....)"
    r"|(?<=([0-9])\.)(?<![^\W_]..)(?<!\w\...))"
    r"([0-9]{1,3}\.[0-9]{1,3}\.[0-9]{1,3})(?![^\W_]|\.[0-9])"
)
# The part that gives an IPv6 address away: `::` outside a name such as std::vector, or six groups in a row.
_V6_CORE = r":(?::(?<![g-zG-Z_]::)(?![0-9a-fA-F]{0,4}[g-zG-Z_])|(?:[0-9a-fA-F]{1,4}:){6})[0-9a-fA-F:.]*"
# All eight groups, or 2001:db8::1, or ::1.
_V6 = r"(?i)(?<!\w)(?:[0-9a-f]{1,4}(?::[0-9a-f]{1,4}){7}|(?:[0-9a-f]{1,4}:){1,7}(?::[0-9a-f]{1,4}){1,6}|::[0-9a-f]+)"
_V6_GOES_ON = r"\w|[.:][0-9a-fA-F]"
_V6_BEGAN_EARLIER = r"(?:(?<!\w)[0-9a-fA-F]{1,4}:|:[0-9a-fA-F]*:)$"  # as in a key's fingerprint
_MOST_BEFORE_V6_CORE = 35
_PIECE = 2**14
_SHORT_TEXT = 999


def find_addresses(text: str) -> Iterator[tuple[Address, int, int]]:
    """Each IPv4 and IPv6 address with its start and end, in order."""
    for at, piece in pieces(text):
        for start, end in heapq.merge(_v4(piece), _v6(piece)):
            if address := parse_address(piece[start:end]):
                yield address, at + start, at + end


def pieces(text: str) -> Iterator[tuple[int, str]]:
    """A text in runs of whole lines, each with its start, for a reader that may stop early or let other threads run."""
    start = 0
    while start < len(text):
        end = text.find("\n", start + _PIECE) + 1 or len(text)
        yield start, text[start:end]
        start = end


def address_texts(text: str) -> set[str]:
    """The addresses as `str` writes them, quickly even when there are very many. May hold a few non-addresses."""
    written = {f"{three or two or one}.{rest}" for three, two, one, rest in re.findall(_V4, text)}
    for candidate in {text[start:end] for start, end in _v6(text)}:
        if address := parse_address(candidate):
            written.add(str(address))
    return written


def parse_address(text: str) -> Address | None:
    try:
        return ipaddress.IPv6Address(text) if ":" in text else ipaddress.IPv4Address(text)
    except ValueError:
        return None


# A short text is counted first, which spares a one-shot hook the compiling of a pattern.
def _v4(text: str) -> Iterator[tuple[int, int]]:
    if len(text) <= _SHORT_TEXT and text.count(".") < 3:
        return
    for match in re.finditer(_V4, text):
        first_number = match[1] or match[2] or match[3]
        yield match.start() - len(first_number), match.end()


def _v6(text: str) -> Iterator[tuple[int, int]]:
    if len(text) <= _SHORT_TEXT and text.count(":") < 2:
        return
    for core in re.finditer(_V6_CORE, text):
        for match in re.compile(_V6).finditer(text, max(0, core.start() - _MOST_BEFORE_V6_CORE), core.end()):
            start, end = match.span()
            goes_on = re.match(_V6_GOES_ON, text[end : end + 2])
            began_earlier = re.search(_V6_BEGAN_EARLIER, text[max(0, start - 6) : start])
            if end > core.start() and not goes_on and not began_earlier and re.search("[0-9]", match[0]):
                yield start, end
