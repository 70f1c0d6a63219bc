"""Secrets that their place gives away: a table's column, the heading above, a login before them, a question."""

import re
from collections.abc import Iterator

from . import values
from .values import CJK, Span, compiled

_PASSWORDS = r"(?<![a-z1])(?:pass(?:words?|wd|phrases?|codes?)?|pwd?|pins?)(?![a-z])|парол|\bпин\b|密[码碼]|口令"
_KEYS = (
    r"(?<![a-z])(?:secrets?|tokens?|(?:api)?keys?|credentials?|creds|logins?)(?![a-z])"
    r"|токен|ключ|секрет|доступы|уч[её]тн|учётк|密[钥鑰]|秘钥|令牌|凭[证据]|账号"
)
_ABOUT_THEM = (
    r"\b(?:id|ids|name|file|path|where|location|stored|kept|policy|rules?|length|hint|hash|public|changed|rotat\w+"
    r"|expir\w+|ssh-\w+|reset|manager|required|auth|fail|rate|usage|count|env|var\w*)\b"
    r"|где|файл|путь|политик|правил|требован|смен|срок|публичн|位置|策略|规则|文件"
)
"""With one of these, a title speaks of secrets and does not announce them."""
_DELIMITER_ROW = r"\n[ \t]*\|?[ \t]*:?-+:?[ \t]*\|[-:| \t]*(?=\r?\n)"
_TITLE = r"\n(?:(#{1,6}) [^\n]{1,60}|\*\*[^\n*]{1,40}\*\*:?|[^\W\d][^\n:.,]{1,40}:)(?=[ \t\r]*\n)"
_WORD = rf"[^\s`\"'«»“”|{CJK}]+"
_LOGIN_CUES = (
    *("root", "admin", "login", "log in", "sign in", "user", "cred", "account", "ssh", "rdp", "wi-fi", "wifi", " / "),
    *("логин", "доступ", "учёт", "учет", "вход", "заходи", "账号", "账户", "用户", "登录"),
)
_PAIR = (
    r"(?:(?P<admin>(?<![a-z\d/.:@~_-])(?:root|admin(?:istrator)?)(?:@[\w.-]+)?`?(?: ?/ ?|:| : ))"
    r"|(?P<any>(?<=[\w`]) / )"
    r"|(?<![a-z/#-])[^\W\d][^\n.()\[\]]{1,50}?(?<![a-z\d/.:@~_-])[a-z][\w.@\\-]{1,60}`?(?: ?/ ?|:| : | with ))"
    rf"`?(?P<value>[^\s`\"'|/,;{CJK}]{{6,80}})(?![^\s`\"'|,;{CJK}])"
)
_ASKED_FOR = ("pass", "pw", " pin", "token", "api key", "парол", "пин", "токен", "ключ", "密", "口令")
_REQUEST = r"\?|？|\b(?:send|give|tell|need|enter|paste|provide|share)\b|пришли|скинь|введи|назови|нуж[ен]|дай|请|需要"
_SPEAKER = r"[-*> \t]*(?:[^\W\d][\w ]{0,20}\**[:：]\**[ \t]*)?"
_LEAD_IN = r"(?i:(?:it['’]?s|it is|that['’]?s|sure|ok|yes|try|use|here|это|вот|да|держи|лови|是)[,:]?\s*){0,2}"
_MOST_LINES = 60


def find(text: str, lowered: str) -> Iterator[Span]:
    yield from _in_columns(text, lowered)
    yield from _under_titles(text, lowered)
    yield from _after_logins(text, lowered)
    yield from _after_questions(text, lowered)


def asks_for_one(message: str) -> bool:
    """Whether a message ends by asking for a password or a key."""
    ending = message[-300:].lower()
    if not any(cue in ending for cue in _ASKED_FOR):
        return False
    sentences = re.split(r"(?<=[.!?])\s+|[\n。]", ending.strip())[-2:]
    named = r"pass(?:word|phrase|code)|\b(?:pin|pwd?)\b|\btoken\b|api key|парол|\bпин\b|токен|ключ|密[码碼钥]|口令"
    return any(re.search(named, sentence) and re.search(_REQUEST, sentence) for sentence in sentences)


def in_answer(answer: str) -> Span | None:
    """The secret in the answer to such a question: all of it, or the one word that looks like a password."""
    if len(answer) > 300:
        return None
    if whole := compiled(rf"\s*{_LEAD_IN}[`\"'«]*({_WORD}?)[`\"'»]*[.。]?\s*").fullmatch(answer):
        word = whole[1]
        if len(word) >= 4 and values.is_odd(word.rstrip("!")) and not values.is_stand_in(word):
            return whole.span(1)
    return next(_telling_words(answer, 0, len(answer), password=True), None)


def column_title(lowered: str, at: int) -> str:
    """The header of the table's column in which a position stands; empty outside a table."""
    start = lowered.rfind("\n", max(0, at - 1000), at) + 1
    column = lowered.count("|", max(start, at - 1000), at)
    if not column:
        return ""
    above = lowered[max(0, start - 8000) : start].split("\n")[:-1]
    header = ""
    for line in reversed(above):
        if "|" not in line:
            break
        header = line
    cells = header.split("|")
    return cells[column] if column < len(cells) else ""


def _announces(title: str) -> str | None:
    """`passwords` or `keys`, if a heading or a column's header says that they follow."""
    if compiled(_PASSWORDS).search(title):
        kind = "passwords"
    elif compiled(_KEYS).search(title):
        kind = "keys"
    else:
        return None
    return None if compiled(_ABOUT_THEM).search(title) else kind


def _lines_after(text: str, at: int) -> Iterator[Span]:
    """The lines below the one that holds a position."""
    start = text.find("\n", at) + 1
    while 0 < start < len(text):
        end = text.find("\n", start)
        end = len(text) if end < 0 else end
        yield start, end
        start = end + 1


def _in_columns(text: str, lowered: str) -> Iterator[Span]:
    done = 0
    for row in re.finditer(_DELIMITER_ROW, lowered) if "|" in text else ():
        if row.start() < done:
            continue
        header = lowered[lowered.rfind("\n", 0, row.start()) + 1 : row.start()]
        titles = header.strip().removeprefix("|").split("|")
        kinds = [_announces(title) if len(title.strip()) < 40 else None for title in titles]
        for start, end in _lines_after(text, row.end()) if any(kinds) else ():
            if text.find("|", start, end) < 0:
                break
            done = end
            cells = compiled(r"(?:\\\||`[^`\n]*`|[^|])+").finditer(text, start, end)
            filled = [cell for cell in cells if cell.start() > start or cell[0].strip()]
            for kind, title, cell in zip(kinds, titles, filled, strict=False):
                if kind:
                    yield from _in_cell(text, cell.span(), kind, title)


def _in_cell(text: str, cell: Span, kind: str, title: str) -> Iterator[Span]:
    value = text[cell[0] : cell[1]].strip().strip("`*")
    is_one_word = len(value) >= 4 and not re.search(rf"[\s{CJK}]", value)
    is_verdict = title.strip(" *") == "pass" and not re.search(r"[a-z]\d|[!@#$^&]", value)
    if kind == "passwords" and is_one_word and not is_verdict and not values.is_stand_in(value):
        if values.is_odd(value) or (value.isalpha() and value.isascii() and len(value) > 6):
            start = text.index(value, cell[0])
            yield start, start + len(value)
    else:
        yield from _telling_words(text, *cell, password=kind == "passwords" or "cred" in title)


def _under_titles(text: str, lowered: str) -> Iterator[Span]:
    done = 0
    for title in re.finditer(_TITLE, f"\n{lowered}") if "\n" in text else ():
        kind = _announces(title[0])
        if kind is None or title.start() < done:
            continue
        filled = False
        for count, (start, end) in enumerate(_lines_after(text, title.end() - 1)):
            line = text[start:end].strip()
            heading = re.match(r"#+(?= )", line)
            if heading and (not title[1] or len(heading[0]) <= len(title[1])):
                break
            if count == _MOST_LINES or (filled and not line and not title[1]):
                break
            filled = filled or bool(line)
            done = end if kind == "passwords" else done
            if not heading and len(line) < 200:
                yield from _in_entry(text, lowered, (start, end), kind)


def _in_entry(text: str, lowered: str, line: Span, kind: str) -> Iterator[Span]:
    """The value in `- name: value`, `name — value`, `login / value` or a line that is only a value."""
    entry = compiled(
        rf"(?:^[-*+•\d.)> \t]*|[:：=—–→|]\**[ \t]*| [-/] )[`\"']?(?P<value>{_WORD})[`\"']?[ \t|]*(?:[(（].*)?\r?$"
    ).search(text[line[0] : line[1]])
    if not entry:
        return
    start = line[0] + entry.start("value")
    word = entry["value"].rstrip(",;")
    if named := re.match(r"\*{0,2}[\w.@-]+\*{0,2}[:=/](?!/)(?=.)", word):  # no space after the name
        start += named.end()
        word = word[named.end() :]
    if compiled(rf"{_ABOUT_THEM}|(?:user(?:name)?|login|host|ssid|логин|用户名)\W*$").search(lowered[line[0] : start]):
        return
    is_named_word = re.fullmatch(r"[a-z]{4,}\d{2,4}|\d{6,}", word) and start > line[0] + 4
    is_strong = re.search(r"[!#$%^&*@]", word) and values.is_password_like(word)
    if (
        values.is_key_like(word)
        or is_strong
        or (kind == "passwords" and (is_named_word or values.is_password_like(word)))
    ):
        yield start, start + len(word)


def _telling_words(text: str, start: int, end: int, *, password: bool) -> Iterator[Span]:
    for word in compiled(_WORD).finditer(text, start, end):
        value = word[0].rstrip(".,;:)*")
        if values.is_key_like(value) or (password and values.is_password_like(value)):
            yield word.start(), word.start() + len(value)


def _after_logins(text: str, lowered: str) -> Iterator[Span]:
    """`root/…`, `name / …`, and `name:…` or `name with …` soon after a word for logging in."""
    for at in values.positions(lowered, _LOGIN_CUES):
        found = compiled(_PAIR).match(lowered, at, at + 200)
        if not found:
            continue
        start = found.start("value")
        value = text[start : found.end("value")].rstrip(".:)*")
        has_sign = bool(re.search(r"[!#$%^&*@]", value))
        is_weak = found["admin"] and re.fullmatch(r"[a-z]{3,}\d{3,}|\d{6,}", value)
        is_name = re.fullmatch(r"[A-Za-z]+(?:[-_][A-Za-z]+)*[-_]\d{1,2}", value) or (found["any"] and not has_sign)
        is_id = len(value) > 24 and not has_sign
        if is_weak or (values.is_password_like(value) and not is_name and not is_id):
            yield start, start + len(value)


def _after_questions(text: str, lowered: str) -> Iterator[Span]:
    """A conversation that was written down: the answer is the rest of the line, or the next one."""
    for cue in values.positions(lowered, _ASKED_FOR):
        asked = compiled(r"[^\n?？]{0,80}(?:[?？]|(?=\n[-*> ]*[^\n:]{1,24}:))").match(text, cue)
        if not asked or not asks_for_one(text[max(0, cue - 80) : asked.end()].rpartition("\n")[2]):
            continue
        at = asked.end() - 1
        if answer := compiled(rf"\s{{1,9}}{_SPEAKER}([^\n]{{4,120}})(?:\n|$)").match(text, at + 1):
            is_short = len(answer[1].split()) <= 6
            if is_short and re.search(r"[\d!@#$%^&*]", answer[1]) and (span := in_answer(answer[1])):
                yield answer.start(1) + span[0], answer.start(1) + span[1]
