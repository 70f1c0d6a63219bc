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
_VERBS_AND_NAMES = ("may", "march", "mar", "dec", "jan")
_WEEKDAYS = ["mon|пон", "tue|вто", "wed|сре", "thu|чет", "fri|пят", "sat|суб", "sun|вос"]
_COUPLE = "(?:a )?couple(?: of)?|пару"
_ORDINAL = r"(?:st|nd|rd|th|-?го|-?е)?"
_UNIT = r"days?|weeks?|months?|years?|день|дн(?:я|ей)|недел[а-я]+|месяц[а-я]*|году?|года|лет"

# Any piece of a phrase. Most queries have none, and are spared the compiling of `_PHRASE`.
_HINT = re.compile(
    r"\d{4}|day|week|month|year|night|вчера|сегодня|назад|недел|месяц|год|дн[яе]|\b(?:jan|feb|mar|apr|may|ju[nl]|aug|sep|oct|nov"
    r"|dec|янв|фев|ма[рйяе]|апр|ию[нл]|авг|сен|окт|ноя|дек|пон|вто|сре|чет|пят|суб|вос)"
)
_FORMS = (
    r"(?P<iso>\d{4}-\d\d(?:-\d\d)?)",  # 2027-01-31
    r"(?P<dotted>\d\d?\.\d\d\.\d{4})",  # 31.01.2027
    # in May, 8th of May, May 8, 2027
    rf"(?P<lead>(?:in|during|of|last|this|early|late|since) )?(?:(?P<day_before>\d\d?){_ORDINAL} (?:of )?)?"
    rf"(?P<month>{'|'.join(_MONTHS)})\b(?: (?P<day_after>\d\d?){_ORDINAL}\b)?(?:(?:,| of)? ?(?P<year>\d{{4}}))?",
    r"(?P<before_yesterday>day before yesterday|позавчера)",
    r"(?P<yesterday>yesterday|last night|вчера\w*)",
    r"(?P<today>today|сегодня\w*)",
    # several weeks ago
    rf"(?P<vague>(?:few|several|many|some|несколько|много) (?:{_UNIT})|days|weeks|months|years) (?:ago|назад)",
    rf"(?:(?P<count>\d{{1,3}}|{_COUPLE}|{numbers.SPELLED}) )?(?P<ago>{_UNIT}) (?:ago|назад)",  # two weeks ago
    rf"(?:last|past|последние) (?P<span>\d\d?|{numbers.SPELLED}) (?:days|дня|дней)",  # last three days
    rf"(?:(?P<last>last|past|previous|прошл\w+)|this|эт\w+) (?P<unit>{_UNIT})",  # last week
    r"(?:on|last|во?|прошл\w+) (?P<weekday>(?:mon|tues|wednes|thurs|fri|satur|sun)day"  # on Monday
    r"|понедельник|вторник|среду|четверг|пятницу|субботу|воскресенье)",
    r"(?:in|during|в|за) (?P<whole_year>(?:19|20)\d\d)(?!-)",  # in 2025
)
_PHRASE = rf"\b(?:{'|'.join(_FORMS)})\b"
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
    if not _HINT.search(folded):
        return []
    named: list[str] = []
    for match in re.finditer(_PHRASE, folded):
        with suppress(ValueError, OverflowError):  # no such day
            named += _periods(match, today)
    return named


def holds(period: str, day: str) -> bool:
    if period.startswith("-"):
        return day.startswith(period, len("2027"))
    return day.startswith(period)


def any_holds(named_periods: list[str], day: str | None) -> bool:
    return day is not None and any(holds(period, day) for period in named_periods)


def _periods(match: re.Match[str], today: date) -> list[str]:
    if match["iso"] or match["whole_year"]:
        return [match["iso"] or match["whole_year"]]
    if match["dotted"]:
        day, month, year = map(int, match["dotted"].split("."))
        return [date(year, month, day).isoformat()]
    if match["month"]:
        return _named_month(match)
    if name := match["weekday"]:
        weekday = next(number for number, pattern in enumerate(_WEEKDAYS) if re.match(pattern, name))
        days_back = (today.weekday() - weekday) % 7
        return _days(today, days_back or 7)
    if match["span"]:
        days_back = _count(match["span"])
        return _days(today, days_back, length=days_back + 1)
    if match["vague"]:
        return []
    if match["ago"]:
        return _back(today, match["ago"], _count(match["count"]))
    if match["unit"]:
        return _back(today, match["unit"], 1 if match["last"] else 0)
    if match["before_yesterday"]:
        return _days(today, 2)
    return _days(today, 1 if match["yesterday"] else 0)


def _named_month(match: re.Match[str]) -> list[str]:
    name = match["month"]
    day = match["day_before"] or match["day_after"]
    year = match["year"] or ""
    if name in _VERBS_AND_NAMES and not (day or year or match["lead"]):
        return []
    month = next(number for number, pattern in enumerate(_MONTHS, 1) if re.fullmatch(pattern, name))
    if day:
        return [f"{year}-{month:02}-{int(day):02}"]
    return [f"{year}-{month:02}"]


def _count(written: str | None) -> int:
    """How many days, weeks or months: "a week ago" gives no number and means one."""
    if written is None:
        return 1
    if re.fullmatch(_COUPLE, written):
        return 2
    return int(written) if written.isdigit() else numbers.value(written)


def _back(today: date, unit: str, count: int) -> list[str]:
    """The calendar day, week, month or year that lies `count` of them back."""
    if unit.startswith(("week", "недел")):
        return _days(today, today.weekday() + 7 * count, length=7)
    if unit.startswith(("month", "месяц")):
        year, months_before = divmod(today.year * 12 + today.month - 1 - count, 12)
        return [f"{year}-{months_before + 1:02}"]
    if unit.startswith(("year", "год", "лет")):
        return [str(today.year - count)]
    return _days(today, count)


def _days(today: date, back: int, length: int = 1) -> list[str]:
    return [(today + timedelta(offset - back)).isoformat() for offset in range(length)]
