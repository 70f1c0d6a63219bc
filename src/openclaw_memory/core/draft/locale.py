"""The language and the time zone that a workspace's files show."""

import re
from zoneinfo import available_timezones

from . import plain
from .material import Line

_SHORT_NAMES = {
    r"MSK|МСК|Москв\w+": "Europe/Moscow",
    r"E[SD]?T|Eastern": "America/New_York",
    r"P[SD]?T|Pacific": "America/Los_Angeles",
    r"CE[S]?T": "Europe/Berlin",
    r"(?:UTC|GMT) ?\+0?5:30": "Asia/Kolkata",
}


def is_russian(text: str) -> bool:
    """Russian notes are full of English names, so a third of the letters is enough."""
    russian = len(re.findall("[а-яё]", text))
    return russian > len(re.findall("[a-z]", text)) / 2 and len(re.findall("[іїєґўђћ]", text)) < russian / 50


def language(lines: list[Line]) -> str:
    """By what the person filled in: the host's templates around it are English."""
    filled = [line.field[1] for line in lines if line.field and line.file in ("IDENTITY.md", "USER.md")]
    texts = [" ".join(value for value in filled if not value.startswith(("_", "*")))]
    texts += [" ".join(line.text for line in lines if line.file == name) for name in ("MEMORY.md", "CLAUDE.md")]
    return "ru" if any(map(is_russian, texts)) else "en"


def timezone(lines: list[Line]) -> str | None:
    """A zone's name is better than a city, and a city better than an offset, which knows no summer time."""
    found = plain.field(lines, "USER.md", plain.ZONE) or plain.field(lines, "MEMORY.md", plain.ZONE)
    if found is None:
        return None
    value = found[1]
    zones = sorted(available_timezones(), key=len)
    named = [word for word in re.findall(r"[A-Za-z]+/[\w/+-]+", value) if word in zones]
    cities = {zone.rpartition("/")[2].replace("_", " "): zone for zone in zones if re.match(r"(?!Etc|US)\w+/", zone)}
    named += [zone for city, zone in cities.items() if re.search(rf"\b{re.escape(city)}\b", value)]
    named += [zone for name, zone in _SHORT_NAMES.items() if re.search(rf"\b(?:{name})\b(?! ?[+-]\d)", value)]
    if offset := re.search(r"\b(?:UTC|GMT)(?: ?([+−-]) ?0?(\d\d?)(?::00)?(?![\d:.])|(?! ?[+−-] ?\d))", value):
        sign = "-" if offset[1] == "+" else "+"  # these zones count the other way
        named.append(f"Etc/GMT{sign}{offset[2]}" if offset[1] else "UTC")
    return next((zone for zone in named if zone in zones), None)
