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
_ZONE_NAME = r"[A-Za-z]+/[\w/+-]+"  # Europe/Berlin
_OF_A_CITY = r"(?!Etc|US)\w+/"  # Asia/Tokyo, but not US/Eastern
_OFFSET = r"""(?x) \b(?:UTC|GMT)
    (?: [ ]?(?P<sign>[+−-])[ ]?0?(?P<hours>\d\d?)(?::00)?(?![\d:.])  # UTC+3, GMT -05:00
      | (?![ ]?[+−-][ ]?\d)                                          # UTC alone
    )"""
_NO_OFFSET_AFTER = r"(?! ?[+-]\d)"  # MSK+2 is not Moscow's time
_OTHER_CYRILLIC = "[іїєґўђћ]"  # Ukrainian, Belarusian, Serbian


def is_russian(text: str) -> bool:
    """Russian notes are full of English names, so a third of the letters is enough."""
    russian = len(re.findall("[а-яё]", text))
    latin = len(re.findall("[a-z]", text))
    other_cyrillic = len(re.findall(_OTHER_CYRILLIC, text))
    return russian > latin / 2 and other_cyrillic < russian / 50


def language(lines: list[Line]) -> str:
    """By what the person filled in: the host's templates around it are English."""
    filled = [line.field[1] for line in lines if line.field and line.file in ("IDENTITY.md", "USER.md")]
    texts = [" ".join(value for value in filled if not value.startswith(("_", "*")))]
    texts += [" ".join(line.text for line in lines if line.file == name) for name in ("MEMORY.md", "CLAUDE.md")]
    return "ru" if any(map(is_russian, texts)) else "en"


def timezone(lines: list[Line]) -> str | None:
    """A zone's name is better than a city, and a city better than an offset, which knows no summer time."""
    field = plain.field(lines, "USER.md", plain.ZONE) or plain.field(lines, "MEMORY.md", plain.ZONE)
    if field is None:
        return None
    _, value = field
    zones = sorted(available_timezones(), key=len)
    cities = {zone.rpartition("/")[2].replace("_", " "): zone for zone in zones if re.match(_OF_A_CITY, zone)}
    named = re.findall(_ZONE_NAME, value)
    for city, zone in cities.items():
        if re.search(rf"\b{re.escape(city)}\b", value):
            named.append(zone)
    for name, zone in _SHORT_NAMES.items():
        if re.search(rf"\b(?:{name})\b{_NO_OFFSET_AFTER}", value):
            named.append(zone)
    if offset := re.search(_OFFSET, value):
        sign = "-" if offset["sign"] == "+" else "+"  # these zones count the other way
        named.append(f"Etc/GMT{sign}{offset['hours']}" if offset["sign"] else "UTC")
    return next((zone for zone in named if zone in zones), None)
