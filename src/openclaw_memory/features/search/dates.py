"""The days that a query speaks of, in English or Russian."""

import re
from contextlib import suppress
from datetime import date, timedelta

from openclaw_memory.text import numbers

_MONTHS = [
    "jan(?:uary)?|январ[ьяе]", "feb(?:ruary)?|феврал[ьяе]", "mar(?:ch)?|март[ае]?", "apr(?:il)?|апрел[ьяе]",
    "may|ма[йяе]", "june?|июн[ьяе]", "july?|июл[ьяе]", "aug(?:ust)?|август[ае]?", "sep(?:t|tember)?|сентябр[ьяе]",
    "oct(?:ober)?|октябр[ьяе]", "nov(?:ember)?|ноябр[ьяе]", "dec(?:ember)?|декабр[ьяе]",
]  # fmt: skip
_WEEKDAYS = ["mon|пон", "tue|вто", "wed|сре", "thu|чет", "fri|пят", "sat|суб", "sun|вос"]
_COUPLE = "(?:a )?couple(?: of)?|пару"
_ORDINAL = r"(?:st|nd|rd|th|-?го|-?е)?"
_UNIT = r"days?|weeks?|months?|years?|день|дн(?:я|ей)|недел[а-я]+|месяц[а-я]*|году?|года|лет"
_HINT = re.compile(
    r"\d{4}|day|week|month|year|night|вчера|сегодня|назад|недел|месяц|год|дн[яе]|\b(?:jan|feb|mar|apr|may|ju[nl]|aug|sep|oct|nov"
    r"|dec|янв|фев|ма[рйяе]|апр|ию[нл]|авг|сен|окт|ноя|дек|пон|вто|сре|чет|пят|суб|вос)"
)
_PHRASE = (
    r"\b(?:(?P<iso>\d{4}-\d\d(?:-\d\d)?)|(?P<dotted>\d\d?\.\d\d\.\d{4})"
    rf"|(?P<lead>(?:in|during|of|last|this|early|late|since) )?(?:(?P<before>\d\d?){_ORDINAL} (?:of )?)?"
    rf"(?P<month>{'|'.join(_MONTHS)})\b(?: (?P<after>\d\d?){_ORDINAL}\b)?(?:(?:,| of)? ?(?P<year>\d{{4}}))?"
    r"|(?P<two>day before yesterday|позавчера)|(?P<one>yesterday|last night|вчера\w*)|(?P<zero>today|сегодня\w*)"
    rf"|(?P<vague>(?:few|several|many|some|несколько|много) (?:{_UNIT})|days|weeks|months|years) (?:ago|назад)"
    rf"|(?:(?P<count>\d{{1,3}}|{_COUPLE}|{numbers.SPELLED}) )?(?P<ago>{_UNIT}) (?:ago|назад)"
    rf"|(?:last|past|последние) (?P<span>\d\d?|{numbers.SPELLED}) (?:days|дня|дней)"
    rf"|(?:(?P<last>last|past|previous|прошл\w+)|this|эт\w+) (?P<unit>{_UNIT})"
    r"|(?:on|last|во?|прошл\w+) (?P<weekday>(?:mon|tues|wednes|thurs|fri|satur|sun)day"
    r"|понедельник|вторник|среду|четверг|пятницу|субботу|воскресенье)"
    r"|(?:in|during|в|за) (?P<whole>(?:19|20)\d\d)(?!-))\b"
)
_ASKS_WHEN = re.compile(r"\b(?:when|how long|wh(?:at|ich) (?:year|month|day|date|time)|когда|как долго|в каком году)\b")
_TELLS_WHEN = (
    r"\b(?:\d{4}|\d\d:\d\d|[a-z]+day|tonight|tomorrow|ago|last|next|recently|since|week(?:end)?s?|months?|years?"
    r"|вчера|сегодня|завтра|назад|недавно|прошл\w+|недел\w+|месяц\w*|год\w?|лет)\b"
)


def asks_when(folded: str) -> bool:
    return bool(_ASKS_WHEN.search(folded))


def tells_when(text: str) -> bool:
    return bool(re.search(_TELLS_WHEN, text.lower()))


def periods(folded: str, today: date) -> list[str]:
    """Each period named, as an ISO day, month or year. One with no year starts with a dash: `-05`, `-05-08`."""
    found: list[str] = []
    for match in re.finditer(_PHRASE, folded) if _HINT.search(folded) else ():
        with suppress(ValueError, OverflowError):
            found += _periods(match, today)
    return found


def holds(period: str, day: str) -> bool:
    return day.startswith(period, 4 if period[0] == "-" else 0)


def _periods(match: re.Match[str], today: date) -> list[str]:
    if match["iso"] or match["whole"]:
        return [match["iso"] or match["whole"]]
    if match["dotted"]:
        return [date(*map(int, reversed(match["dotted"].split(".")))).isoformat()]
    if name := match["month"]:
        day = match["before"] or match["after"]
        if name in ("may", "march", "mar", "dec", "jan") and not (day or match["year"] or match["lead"]):
            return []  # a verb or a name
        month = next(number for number, pattern in enumerate(_MONTHS, 1) if re.fullmatch(pattern, name))
        return [f"{match['year'] or ''}-{month:02}" + (f"-{int(day):02}" if day else "")]
    if name := match["weekday"]:
        weekday = next(number for number, pattern in enumerate(_WEEKDAYS) if re.match(pattern, name))
        return _days(today, (today.weekday() - weekday) % 7 or 7)
    if match["span"]:
        return _days(today, _count(match["span"]), _count(match["span"]) + 1)
    if match["vague"]:
        return []
    if match["ago"]:
        return _back(today, match["ago"], _count(match["count"]))
    if match["unit"]:
        return _back(today, match["unit"], 1 if match["last"] else 0)
    return _days(today, 2 if match["two"] else 1 if match["one"] else 0)


def _count(written: str | None) -> int:
    """How many days, weeks or months: "a week ago" gives no number and means one."""
    if written is None:
        return 1
    if re.fullmatch(_COUPLE, written):
        return 2
    return int(written) if written.isdigit() else numbers.value(written)


def _back(today: date, unit: str, count: int) -> list[str]:
    """The calendar day, week, month or year that lies `count` of them back."""
    if unit.startswith(("w", "н")):
        return _days(today, today.weekday() + 7 * count, 7)
    if unit.startswith(("m", "м")):
        year, month = divmod(today.year * 12 + today.month - 1 - count, 12)
        return [f"{year}-{month + 1:02}"]
    return [str(today.year - count)] if unit.startswith(("y", "г", "л")) else _days(today, count)


def _days(today: date, back: int, length: int = 1) -> list[str]:
    return [(today + timedelta(offset - back)).isoformat() for offset in range(length)]
