"""Secrets that their place gives away: the sentence, a table's column, the title above, a login, a question.

The less a word looks like a word, the less its place has to say.
"""

import re
from collections.abc import Iterator
from itertools import pairwise

from . import values
from .values import CJK, Look, Span, compiled

_PASSWORD = (
    r"(?<![a-z1])(?:(?:store|key)?pass(?:wor[dt]s?|wd|phrases?|codes?)?|pwd?|p/w|psk"
    r"|pins?|wi-?fi|wpa\d?|chpasswd)(?![a-z])"
    r"|password|contraseña|mot de passe|(?<!-)community(?= string|:)|(?<=server )community|masterauth"
    r"|\bparol\b|^\W*p:|keepass|парол|\bпасс(?:ворд)?\b|\bпин\b|вай-?фа|л/п|🔑|密[码碼]|口令"
)
_KEY = (
    r"(?<![a-z])(?:secrets?|tokens?|(?:api|app)?keys?|api_hash|o?auth|bearer|cookie|totp|salt)(?![a-z])"
    r"|токен|\bключ|секрет|密[钥鑰]|秘钥|令牌|授权码"
)
_LOGIN = (
    r"(?<![a-z/])(?:log(?:ged)? ?ins?|sign in|unlock|user(?:name)?s?|root|admin|account|access|ssh|rdp)(?![a-z])"
    r"|(?<= )-u |логин|доступ|уч[её]т[кн]|вход|заходи|账[号户]|用户|登录"
)
_ABOUT = (
    r"(?<![a-z])(?:ids?|file|path|where|location|stored|kept|policy|rules?|length|hint|hash(?:e[sd])?|public|rotat\w+"
    r"|expir\w+|last(?! (?:week|month|year|time))|manager|required|strength|fail|rate|usage|count|commit|bug|ticket"
    r"|page|project|version|model|kms|gpg|cache"
    r"|idempotency|fingerprint|ssh-\w+|address|recipient|ski|ssid"
    r"|boarding|season|design|error)(?![a-z])|(?<=next)page|_name"
    r"|где|файл|путь|политик|правил|требован|срок|публичн|открыт|ошибк|сброс|х[еэ]ш|位置|策略|规则|文件"
)
"""With one of these, a text speaks of secrets and does not announce one."""
_CUE = (
    f"(?P<about>{_ABOUT})|(?P<password>{_PASSWORD})|(?P<key>{_KEY})"
    f"|(?P<credentials>credential|creds|креды|доступы|凭[证据])|(?P<login>{_LOGIN})"
)
_NAMES_A_THING = (
    r"(?:\b(?:in|for|of|on|at|by|see|via|as|from|в|от|для|к|из|через|под|сервер[еау]|хост[еау]) |在 ?"
    r"|(?:\b(?:user(?:name)?|login|host|server|owner|логин|владелец)|用户名|id)[\s:*=]+)[`\"'«*]*$"
)
_ODD = (
    r"[0-9!#$%^&*@](?:(?<=[^\W\d][0-9])|(?<=[^\W\d]{3}[-._'][0-9])(?![.\d]*\.\d)|(?<=[0-9])(?=[^\W\d])"
    r"|(?<=\w\D)(?=\w))"
)
_AS_CASES = bytes(ord("a" if chr(byte).islower() else "A" if chr(byte).isupper() else " ") for byte in range(256))
_HUMPS = rb"A(?<=aA)(?=a{0,2}A)(?:(?=A*a+A)|(?<=Aa.)|(?<=Aaa.)|(?<=Aaaa.))"
"""Random letters change case twice within a few characters."""
_LETTERS = rf"(?:[^\s`\"'«»“”|,;<>(){{}}\[\]{CJK}]++|\b'\b)*+"
_DELIMITER_ROW = r"\n[ \t]*\|?[ \t]*:?-+:?[ \t]*\|[-:| \t]*(?=\r?\n)"
_REQUEST = r"\?|？|\b(?:send|give|tell|need|enter|paste|provide|share)\b|пришли|скинь|введи|назови|нуж[ен]|дай|请|需要"
_LEAD_IN = r"(?i:(?:it['’]?s|it is|that['’]?s|sure|ok|yes|try|use|here|это|вот|да|держи|лови|是)[,:]?\s*){0,2}"
_GIVES_A_VALUE = r"(?:\b(?:is|be|was|now|it['’]s|with|using|use|try|это|теперь|будет|стал)|value=) ?[`\"'«*]*$"
_OPENS_WITH = r"\b(?:unlock|log(?:ged)? ?in|sign in|decrypt|authenticate)\b.* (?:with|using) [`\"']?$"
_NAMED_AFTER = (
    r"[`\"']? (?:(?:is|as) (?:the|my|our|your)|[—–-]|(?:[—–-] )?это) (?:[\w-]+ ){0,6}(?:password|пароль)(?! [a-z]{4})"
    r"|[`\"']?, (?:that|it)(?:['’]s| is| was) the (?:\w+ )?password"
    r"|[`\"']? to (?:log ?in|sign in|get in|unlock)"
)
_SHORT_ANSWER = r"\n(?:[—–>]|(?:\[[^\]\n]{1,20}\] )?\*{0,2}\w{1,20}\*{0,2}[:：]\*{0,2})(.{4,60})(?!.)"
_ITEM = r"\s{1,4}?[ \t]*(?:[-*] |\d+\. )?[\w*][^\n:—]{0,30}(?::\**| —) (?:`?(?P<value>[^\s`]+)`?[ \r]*(?!.)|.*)"
_MOST_LINES = 40


def find(text: str, lowered: str) -> Iterator[Span]:
    yield from _in_columns(text, lowered)
    yield from _in_dialogue(text, lowered)
    yield from _in_lists(text, lowered)
    for start, end in _odd_words(text):
        look = values.look_of(text[start:end])
        if look == "unmistakable" or (look and _is_announced(lowered, start, end, look)):
            yield start, end


def asks_for_one(message: str) -> bool:
    """Whether a message ends by asking for a password or a key."""
    ending = message[-300:].lower()
    if not any(
        cue in ending for cue in ("pass", "pw", "pin", "token", "key", "парол", "пин", "токен", "ключ", "密", "口")
    ):
        return False
    sentences = re.split(r"(?<=[.!?])\s+|[\n。]", ending.strip())[-2:]
    named = r"pass(?:word|phrase|code)|\b(?:pin|pwd?|token)\b|api key|парол|\bпин\b|токен|ключ|密[码碼钥]|口令"
    return any(re.search(named, sentence) and re.search(_REQUEST, sentence) for sentence in sentences)


def in_answer(answer: str) -> Span | None:
    """The secret in the answer to such a question: all of it, or the one word that looks like a password."""
    if len(answer) > 300:
        return None
    if whole := compiled(rf"\s*{_LEAD_IN}[`\"'«]*((?:[^\s`\"'«»{CJK}]|\b'\b)+?)[`\"'»]*[.。]?\s*").fullmatch(answer):
        word = whole[1]
        is_odd = values.is_odd(word.rstrip("!")) or (len(word) >= 12 and word.isascii())
        if len(word) >= 4 and is_odd and not values.is_stand_in(word):
            return whole.span(1)
    return next((span for span in _odd_words(answer) if values.look_of(answer[span[0] : span[1]])), None)


def _in_dialogue(text: str, lowered: str) -> Iterator[Span]:
    """The answer on the line after a written question."""
    for answer in re.finditer(_SHORT_ANSWER, text):
        question = lowered[max(0, answer.start() - 120) : answer.start()].rstrip().rpartition("\n")[2]
        if not asks_for_one(question) or not re.search(r"[?？]$|^\W*\w+\W*:", question):
            continue
        if _announces(question) != "password" or re.search(
            r"\b(?:when|how|why|who|which|когда|кто|почему)\b", question
        ):
            continue
        span = in_answer(answer[1])
        if span and not answer[1].endswith("ly"):
            yield answer.start(1) + span[0], answer.start(1) + span[1]


def _in_lists(text: str, lowered: str) -> Iterator[Span]:
    """Under the bare title "Passwords", and in such a column of a CSV file, even an ordinary word is one."""
    done = 0
    for at in values.positions(lowered, ("password", "pins", "парол")):
        if at < done:
            continue
        start = at - len(lowered[max(0, at - 80) : at].rpartition("\n")[2])
        header = lowered[start : at + 80].partition("\n")[0]
        done = start + len(header)
        if re.fullmatch(r"[#* ]*(?:passwords|pins|пароли)[:*\s]*", header):
            item = compiled(_ITEM)
        elif re.fullmatch(r"\w+(?:[,;\t]\w+)+\r?", header) and (named := re.search(r"\b(?:password|пароль)\b", header)):
            column = len(re.findall(r"[,;\t]", header[: named.start()]))
            item = compiled(rf"\r?\n(?=.*[,;\t])(?:[^,;\t\n]*[,;\t]){{{column}}}(?P<value>[^,;\s]*)(?:[,;\t].*)?")
        else:
            continue
        while row := item.match(text, done):
            done = row.end()
            value = row["value"] or ""
            is_a_name = compiled(_NAMES_A_THING).search(lowered[max(0, row.start("value") - 24) : row.start("value")])
            is_plain = value.islower() or value.isdigit() or value.count("-") >= 2 or values.look_of(value)
            if (
                len(value) >= 4
                and is_plain
                and not (is_a_name or values.is_stand_in(value) or values.is_outcome(value))
            ):
                yield row.span("value")


def column_title(lowered: str, at: int) -> str:
    """The header of the table's column in which a position stands; empty outside a table."""
    start = lowered.rfind("\n", max(0, at - 1000), at) + 1
    column = lowered.count("|", max(start, at - 1000), at)
    header = ""
    for line in reversed(lowered[max(0, start - 4000) : start].split("\n")[:-1]) if column else ():
        if "|" not in line:
            break
        header = line
    cells = header.split("|")
    return cells[column] if column < len(cells) else ""


def _odd_words(text: str) -> Iterator[Span]:
    """The words that mix letters with digits or signs, without a `name=`, `name:` or `name/` before them."""
    done = 0
    humps = re.finditer(_HUMPS, text.encode("ascii", "replace").translate(_AS_CASES))
    for at in sorted([*(odd.start() for odd in re.finditer(_ODD, text)), *(hump.start() for hump in humps)]):
        if at < done:
            continue
        head = compiled(_LETTERS).match(text[max(done, at - 300) : at][::-1])
        tail = compiled(_LETTERS).match(text, at)
        start = at - (head.end() if head else 0)
        done = tail.end() if tail else at + 1
        word = text[start:done]
        if not 6 <= len(word) <= 300 or "://" in word or word[0] in "/~." or re.search(r"(?i)sha\d+[:-]", word):
            continue
        named = re.match(
            r"\**(?:[\w.@-]*[^\W\d][\w.@-]*\**[:=](?!=)\**|\d+:)*(?:[A-Za-z][\w.]{0,15}/(?=[^/]{,24}$))?", word
        )
        value = word[named.end() if named else 0 :].rstrip(".:?")
        start += named.end() if named else 0
        yield start, start + len(value.removesuffix("**"))


def _is_announced(lowered: str, start: int, end: int, look: Look) -> bool:
    before = lowered[max(0, start - 120) : start].rpartition("\n")[2]
    after = lowered[end : end + 60].partition("\n")[0]
    if look != "strong" and re.search(r"\b(?:in|login|authenticate) (?:with|using) \W?$", before):
        return False  # a way to log in
    if compiled(_NAMED_AFTER).match(after) or compiled(_OPENS_WITH).search(before):
        return look != "key"
    if after.startswith(":") or compiled(_NAMES_A_THING).search(before[-24:]):
        return False
    if re.search(r"\b(?:ssh|scp|sftp|rsync) ", before) and re.fullmatch(r"[\w.-]{2,}@[\w.-]+", lowered[start:end]):
        return False  # a user at a host
    is_last = bool(re.match(rf"[`\"'»*]*(?:\s*$|[.,;|)<]|\s+[(|#—]|[{CJK}])", after))
    is_last = is_last or bool(re.search(r"(?:set|chang|[сз]мени|поменя).* (?:to|на) `?$", before))
    is_last = is_last or bool(compiled(_GIVES_A_VALUE).search(before[-24:]))
    is_paired = bool(re.search(r"[\w`](?: / |/|(?<!\W\w):| : )`?$", before))
    if look == "strong" and re.search(r" / $|\w : $|@[\w.-]+\.[a-z]+:$", before):
        return True
    if title := column_title(lowered, start):
        return _fits(_announces(title), look, is_last, is_paired) or (
            before.count("|") <= 2 and _fits(_announces(before), look, is_last, is_paired)
        )
    if not is_last and lowered[start:end].isalpha():
        return False  # a name in camel case, in a sentence
    if re.search(r"(?:auth|creds|credentials)[\"']? ?[:=] ?[\"']?(?:[\w.@-]+:)?$", before) and is_last:
        return look != "wordy" or is_paired or before.endswith("=")
    sentence = re.split(r"[.!?]\s|。", before)[-1]
    kind = _nearest_cue(sentence)
    if kind in ("password", "about") or _fits(kind, look, is_last, is_paired):
        return _fits(kind, look, is_last, is_paired)
    is_a_value = is_last and len(sentence.split()) <= 7
    return is_a_value and any(_fits(_announces(title), look, is_last, is_paired) for title in _titles(lowered, start))


def _fits(kind: str | None, look: Look, is_last: bool, is_paired: bool) -> bool:
    """`is_last`: nothing follows it in its clause. `is_paired`: it follows a name and a slash or a colon."""
    if kind == "password":
        return look in ("strong", "random") or is_last
    if kind == "key":
        return look in ("key", "strong") or (look == "random" and is_last)
    if kind == "credentials":
        return look != "wordy" or is_paired
    if kind == "login":
        return look == "strong" or (is_paired and look != "key")
    return False


def _nearest_cue(text: str) -> str | None:
    """The kind of the last cue. A login's name may stand between a word for password and the password."""
    cues = list(compiled(_CUE).finditer(text))[-2:]
    kinds = [cue.lastgroup for cue in cues]
    if len(cues) == 2 and kinds[0] == "about" and cues[1].start() - cues[0].end() <= 4:
        return "about"  # "public key", "boarding pass"
    return "password" if kinds == ["password", "login"] else next(reversed(kinds), None)


def _announces(title: str) -> str | None:
    """What a title or a column's header says follows."""
    kinds = {cue.lastgroup for cue in compiled(_CUE).finditer(title)}
    return next((kind for kind in ("about", "password", "key", "credentials", "login") if kind in kinds), None)


def _titles(lowered: str, at: int) -> Iterator[str]:
    """What leads to a line: a question or a lead-in just above, the first line of its block, and the headings."""
    above = lowered[max(0, at - 2000) : at].split("\n")[:-1][-_MOST_LINES:]
    written = [line.strip() for line in above if re.search(r"\w", line) and not line.lstrip().startswith("```")]
    yield from (line for line in written[-2:] if asks_for_one(line) or re.match(r"- name: ", line))
    if written and re.search(rf"{_GIVES_A_VALUE}|(?:вот|держи|лови):? $", lowered[max(0, at - 24) : at]):
        yield written[-1][-100:]
    own = lowered[max(0, at - 120) : at].rpartition("\n")[2]
    if written and not re.search(r"\w", own):
        yield written[-1][-100:]
    block = "\n".join(above).rstrip().rpartition("\n\n")[2].split("\n")
    leads = [line for line in block if line.rstrip(" *\r").endswith(":")][-1:] or block[:1]
    yield from (line for line in leads if len(line) < 60 and not re.search(r"[:=]\W*\w", line))
    level = 7
    for line, below in reversed(list(pairwise(above))):
        if re.fullmatch(r"={3,}\s*|-{3,}\s*", below) and 0 < len(line) < 60:  # an underlined heading
            yield line
            break
    for line in reversed(above):
        if (heading := re.match(r"#+(?= )", line)) and len(heading[0]) < level and len(line) < 60:
            level = len(heading[0])
            yield line


def _in_columns(text: str, lowered: str) -> Iterator[Span]:
    """Under a Password header even an ordinary word or a number is one."""
    done = 0
    for row in re.finditer(_DELIMITER_ROW, lowered) if "|" in text else ():
        header = lowered[lowered.rfind("\n", 0, row.start()) + 1 : row.start()]
        if row.start() < done or not any(cue in header for cue in ("pass", "pw", "pin", "парол", "пин", "密", "口令")):
            continue
        titles = [title.strip(" *") for title in header.strip().removeprefix("|").split("|")]
        rows = compiled(r"(?:\r?\n[^\n|]*\|[^\n]*)*").match(text, row.end())
        done = rows.end() if rows else row.end()
        for line in compiled(r"[^\r\n]+").finditer(text, row.end(), done):
            cells = compiled(r"(?:\\\||`[^`\n]*`|[^|])+").finditer(text, *line.span())
            filled = [cell for cell in cells if cell.start() > line.start() or cell[0].strip()]
            for title, cell in zip(titles, filled, strict=False):
                value = cell[0].strip().strip("`*")
                if len(title) < 40 and _is_password_in(title, value):
                    start = text.index(value, cell.start())
                    yield start, start + len(value)


def _is_password_in(title: str, value: str) -> bool:
    if (
        len(value) < 4
        or re.search(rf"[\s{CJK}]", value)
        or _announces(title) != "password"
        or values.is_stand_in(value)
    ):
        return False
    if title == "pass":  # it may count the tests that passed
        return bool(re.search(r"[a-z]\d|[!@#$^&]", value))
    return values.is_odd(value) or (
        value.isalpha() and value.isascii() and value.islower() and not value.endswith("ed")
    )
