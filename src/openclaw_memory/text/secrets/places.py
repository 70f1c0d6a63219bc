"""Secrets that their place gives away: the sentence, a table's column, the title above, a login, a question.

The less a word looks like a word, the less its place has to say.
"""

import re
from collections.abc import Iterator
from itertools import pairwise

from . import values
from .values import CJK, Look, Span, compiled, line_after, line_before

# Cues: the words that announce a password, a key or a login.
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
# What follows is a machine or a user: "on ", "host: ".
_NAMES_A_THING = (
    r"(?:\b(?:in|for|of|on|at|by|see|via|as|from|в|от|для|к|из|через|под|сервер[еау]|хост[еау]) |在 ?"
    r"|(?:\b(?:user(?:name)?|login|host|server|owner|логин|владелец)|用户名|id)[\s:*=]+)[`\"'«*]*$"
)
_ODD = (
    r"[0-9!#$%^&*@]"  # a digit or a sign, as in:
    r"(?:(?<=[^\W\d][0-9])"  # tiger7
    r"|(?<=[^\W\d]{3}[-._'][0-9])(?![.\d]*\.\d)"  # tiger-7, but not tiger-7.1
    r"|(?<=[0-9])(?=[^\W\d])"  # 7tiger
    r"|(?<=\w\D)(?=\w))"  # tiger!lily
)


def _case_of(char: str) -> str:
    if char.islower():
        return "a"
    return "A" if char.isupper() else " "


_AS_CASES = bytes(ord(_case_of(chr(byte))) for byte in range(256))
"""A table that turns each small letter into `a`, each capital into `A` and all else into a space."""
_HUMPS = rb"A(?<=aA)(?=a{0,2}A)(?:(?=A*a+A)|(?<=Aa.)|(?<=Aaa.)|(?<=Aaaa.))"
"""Random letters change case twice within a few characters."""
_LETTERS = rf"(?:[^\s`\"'«»“”|,;<>(){{}}\[\]{CJK}]++|\b'\b)*+"  # all up to a space, a quote or a bracket
_DELIMITER_ROW = r"\n[ \t]*\|?[ \t]*:?-+:?[ \t]*\|[-:| \t]*(?=\r?\n)"  # |---|---|
_TABLE_ROWS = r"(?:\r?\n[^\n|]*\|[^\n]*)*"
_LINE = r"[^\r\n]+"
_COLUMN_CUES = ("pass", "pw", "pin", "парол", "пин", "密", "口令")
_CELL = r"(?:\\\||`[^`\n]*`|[^|])+"  # it may hold \| and `a|b`
_REQUEST = r"\?|？|\b(?:send|give|tell|need|enter|paste|provide|share)\b|пришли|скинь|введи|назови|нуж[ен]|дай|请|需要"
_REQUEST_CUES = ("pass", "pw", "pin", "token", "key", "парол", "пин", "токен", "ключ", "密", "口")
_REQUESTED = r"pass(?:word|phrase|code)|\b(?:pin|pwd?|token)\b|api key|парол|\bпин\b|токен|ключ|密[码碼钥]|口令"
_SENTENCE_BREAK = r"(?<=[.!?])\s+|[\n。]"
_SENTENCE_END = r"[.!?]\s|。"
_IN_A_DIALOGUE = r"[?？]$|^\W*\w+\W*:"  # it is a question, or has a speaker
_ASKS_SOMETHING_ELSE = r"\b(?:when|how|why|who|which|когда|кто|почему)\b"
# "Sure, it's "
_LEAD_IN = r"(?i:(?:it['’]?s|it is|that['’]?s|sure|ok|yes|try|use|here|это|вот|да|держи|лови|是)[,:]?\s*){0,2}"
_ONE_WORD_ANSWER = rf"\s*{_LEAD_IN}[`\"'«]*((?:[^\s`\"'«»{CJK}]|\b'\b)+?)[`\"'»]*[.。]?\s*"
# What stands just before a value: "it is now ", "unlock it with ".
_GIVES_A_VALUE = r"(?:\b(?:is|be|was|now|it['’]s|with|using|use|try|это|теперь|будет|стал)|value=) ?[`\"'«*]*$"
_OPENS_WITH = r"\b(?:unlock|log(?:ged)? ?in|sign in|decrypt|authenticate)\b.* (?:with|using) [`\"']?$"
_HANDS_IT_OVER = rf"{_GIVES_A_VALUE}|(?:вот|держи|лови):? $"
_SETS_IT = r"(?:set|chang|[сз]мени|поменя).* (?:to|на) `?$"  # changed it to
_WAY_TO_LOG_IN = r"\b(?:in|login|authenticate) (?:with|using) \W?$"  # sign in with
_AFTER_A_NAME = r"[\w`](?: / |/|(?<!\W\w):| : )`?$"  # ada / , ada:
_AFTER_A_LOGIN = r" / $|\w : $|@[\w.-]+\.[a-z]+:$"  # ada / , ada@example.com:
_AFTER_AUTH = r"(?:auth|creds|credentials)[\"']? ?[:=] ?[\"']?(?:[\w.@-]+:)?$"  # auth: "ada:
_SSH_COMMAND = r"\b(?:ssh|scp|sftp|rsync) "
_USER_AT_HOST = r"[\w.-]{2,}@[\w.-]+"
_CLAUSE_END = rf"[`\"'»*]*(?:\s*$|[.,;|)<]|\s+[(|#—]|[{CJK}])"
# name=, **name:**, 12: or name/
_NAME_BEFORE = r"\**(?:[\w.@-]*[^\W\d][\w.@-]*\**[:=](?!=)\**|\d+:)*(?:[A-Za-z][\w.]{0,15}/(?=[^/]{,24}$))?"
_CHECKSUM = r"(?i)sha\d+[:-]"
# What stands just after one: " is the new password", " to log in".
_NAMED_AFTER = (
    r"[`\"']? (?:(?:is|as) (?:the|my|our|your)|[—–-]|(?:[—–-] )?это) (?:[\w-]+ ){0,6}(?:password|пароль)(?! [a-z]{4})"
    r"|[`\"']?, (?:that|it)(?:['’]s| is| was) the (?:\w+ )?password"
    r"|[`\"']? to (?:log ?in|sign in|get in|unlock)"
)
# A line of a dialogue: "— VALUE", "[10:02] Ada: VALUE".
_SHORT_ANSWER = r"\n(?:[—–>]|(?:\[[^\]\n]{1,20}\] )?\*{0,2}\w{1,20}\*{0,2}[:：]\*{0,2})(.{4,60})(?!.)"
_LIST_TITLE = r"[#* ]*(?:passwords|pins|пароли)[:*\s]*"  # ## Passwords
_CSV_HEADER = r"\w+(?:[,;\t]\w+)+\r?"  # site,user,password
_CSV_COLUMN = r"\b(?:password|пароль)\b"
_HAS_A_VALUE = r"[:=]\W*\w"  # user: ada
_WORD_BREAK = rf"[\s{CJK}]"
_NOT_A_COUNT = r"[a-z]\d|[!@#$^&]"  # tiger7, but not 12/12 or 98%
_UNDERLINE = r"={3,}\s*|-{3,}\s*"
# - Router: VALUE
_ITEM = r"\s{1,4}?[ \t]*(?:[-*] |\d+\. )?[\w*][^\n:—]{0,30}(?::\**| —) (?:`?(?P<value>[^\s`]+)`?[ \r]*(?!.)|.*)"
_MOST_LINES = 40
_LONGEST_TITLE = 60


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
    if not any(cue in ending for cue in _REQUEST_CUES):
        return False
    sentences = re.split(_SENTENCE_BREAK, ending.strip())[-2:]
    return any(re.search(_REQUESTED, sentence) and re.search(_REQUEST, sentence) for sentence in sentences)


def in_answer(answer: str) -> Span | None:
    """The secret in the answer to such a question: all of it, or the one word that looks like a password."""
    if len(answer) > 300:
        return None
    if whole := compiled(_ONE_WORD_ANSWER).fullmatch(answer):
        word = whole[1]
        is_odd = values.is_odd(word.rstrip("!")) or (len(word) >= 12 and word.isascii())
        if len(word) >= 4 and is_odd and not values.is_stand_in(word):
            return whole.span(1)
    for start, end in _odd_words(answer):
        if values.look_of(answer[start:end]):
            return start, end
    return None


def _in_dialogue(text: str, lowered: str) -> Iterator[Span]:
    """The answer on the line after a written question."""
    for answer in re.finditer(_SHORT_ANSWER, text):
        question = values.before(lowered, answer.start(), 120).rstrip().rpartition("\n")[2]
        if not asks_for_one(question) or not re.search(_IN_A_DIALOGUE, question):
            continue
        if _announces(question) != "password" or re.search(_ASKS_SOMETHING_ELSE, question):
            continue
        span = in_answer(answer[1])
        if span and not answer[1].endswith("ly"):
            start, end = span
            yield answer.start(1) + start, answer.start(1) + end


def _in_lists(text: str, lowered: str) -> Iterator[Span]:
    """Under the bare title "Passwords", and in such a column of a CSV file, even an ordinary word is one."""
    done = 0
    for at in values.positions(lowered, ("password", "pins", "парол")):
        if at < done:
            continue
        header = line_before(lowered, at, 80) + line_after(lowered, at, 80)
        done = at + len(line_after(lowered, at, 80))
        item = _item_under(header)
        if item is None:
            continue
        while row := item.match(text, done):
            done = row.end()
            if row["value"] and _is_a_listed_password(row["value"], values.before(lowered, row.start("value"), 24)):
                yield row.span("value")


def _item_under(header: str) -> re.Pattern[str] | None:
    """The pattern of a line under this one, with the password as its `value`."""
    if re.fullmatch(_LIST_TITLE, header):
        return compiled(_ITEM)
    named = re.fullmatch(_CSV_HEADER, header) and re.search(_CSV_COLUMN, header)
    if not named:
        return None
    column = len(re.findall(r"[,;\t]", header[: named.start()]))
    earlier_cells = rf"(?:[^,;\t\n]*[,;\t]){{{column}}}"
    return compiled(rf"\r?\n(?=.*[,;\t]){earlier_cells}(?P<value>[^,;\s]*)(?:[,;\t].*)?")


def _is_a_listed_password(value: str, before: str) -> bool:
    if len(value) < 4 or compiled(_NAMES_A_THING).search(before):
        return False
    may_be_one = value.islower() or value.isdigit() or value.count("-") >= 2 or values.look_of(value)
    return bool(may_be_one) and not values.is_stand_in(value) and not values.is_outcome(value)


def column_title(lowered: str, at: int) -> str:
    """The header of the table's column in which a position stands; empty outside a table."""
    start = lowered.rfind("\n", max(0, at - 1000), at) + 1
    column = lowered.count("|", max(start, at - 1000), at)
    if column == 0:
        return ""
    header = ""
    lines_above = values.before(lowered, start, 4000).split("\n")[:-1]
    for line in reversed(lines_above):
        if "|" not in line:
            break
        header = line
    cells = header.split("|")
    return cells[column] if column < len(cells) else ""


def _odd_words(text: str) -> Iterator[Span]:
    """The words that mix letters with digits or signs, without a `name=`, `name:` or `name/` before them."""
    cases = text.encode("ascii", "replace").translate(_AS_CASES)
    oddities = [odd.start() for odd in re.finditer(_ODD, text)]
    oddities += [hump.start() for hump in re.finditer(_HUMPS, cases)]
    done = 0
    for at in sorted(oddities):
        if at < done:
            continue
        head = compiled(_LETTERS).match(text[max(done, at - 300) : at][::-1])  # backwards, to the word's start
        tail = compiled(_LETTERS).match(text, at)
        start = at - (head.end() if head else 0)
        done = tail.end() if tail else at + 1
        word = text[start:done]
        if not 6 <= len(word) <= 300:
            continue
        is_a_place = "://" in word or word[0] in "/~."
        if is_a_place or re.search(_CHECKSUM, word):
            continue
        name = re.match(_NAME_BEFORE, word)
        name_length = name.end() if name else 0
        value = word[name_length:].rstrip(".:?").removesuffix("**")
        start += name_length
        yield start, start + len(value)


def _is_announced(lowered: str, start: int, end: int, look: Look) -> bool:
    """Whether the words around an odd word, its column or the titles above it call it a secret."""
    word = lowered[start:end]
    before = line_before(lowered, start, 120)
    after = line_after(lowered, end, 60)
    if look != "strong" and re.search(_WAY_TO_LOG_IN, before):
        return False
    if compiled(_NAMED_AFTER).match(after) or compiled(_OPENS_WITH).search(before):
        return look != "key"
    if after.startswith(":") or compiled(_NAMES_A_THING).search(before[-24:]):
        return False
    if re.search(_SSH_COMMAND, before) and re.fullmatch(_USER_AT_HOST, word):
        return False
    if look == "strong" and re.search(_AFTER_A_LOGIN, before):
        return True
    is_last = bool(
        re.match(_CLAUSE_END, after) or re.search(_SETS_IT, before) or compiled(_GIVES_A_VALUE).search(before[-24:])
    )
    is_paired = bool(re.search(_AFTER_A_NAME, before))

    def fits(kind: str | None) -> bool:
        return _fits(kind, look, is_last, is_paired)

    if title := column_title(lowered, start):
        in_first_columns = before.count("|") <= 2
        return fits(_announces(title)) or (in_first_columns and fits(_announces(before)))
    if not is_last and word.isalpha():
        return False  # a name in camel case, in a sentence
    if is_last and re.search(_AFTER_AUTH, before):
        return look != "wordy" or is_paired or before.endswith("=")
    sentence = re.split(_SENTENCE_END, before)[-1]
    kind = _nearest_cue(sentence)
    if fits(kind):
        return True
    if kind in ("password", "about"):  # the sentence has settled it
        return False
    is_a_value = is_last and len(sentence.split()) <= 7
    return is_a_value and any(fits(_announces(title)) for title in _titles(lowered, start))


def _fits(kind: str | None, look: Look, is_last: bool, is_paired: bool) -> bool:
    """Whether a word of this look is a secret after this kind of cue, which is a group's name in `_CUE`.

    `is_last`: nothing follows it in its clause. `is_paired`: it follows a name and a slash or a colon.
    """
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
    if kinds == ["password", "login"]:
        return "password"
    return kinds[-1] if kinds else None


def _announces(title: str) -> str | None:
    """What a title or a column's header says follows."""
    kinds = {cue.lastgroup for cue in compiled(_CUE).finditer(title)}
    return next((kind for kind in ("about", "password", "key", "credentials", "login") if kind in kinds), None)


def _titles(lowered: str, at: int) -> Iterator[str]:
    """What leads to a line: a question or a lead-in just above, the first line of its block, and the headings."""
    above = values.before(lowered, at, 2000).split("\n")[:-1][-_MOST_LINES:]
    written = [line.strip() for line in above if re.search(r"\w", line) and not line.lstrip().startswith("```")]
    for line in written[-2:]:
        if asks_for_one(line) or line.startswith("- name: "):
            yield line
    if written:
        stands_alone = not re.search(r"\w", line_before(lowered, at, 120))
        if stands_alone or re.search(_HANDS_IT_OVER, values.before(lowered, at, 24)):
            yield written[-1][-100:]
    lead = _lead_of_block(above)
    if len(lead) < _LONGEST_TITLE and not re.search(_HAS_A_VALUE, lead):  # one that has a value of its own is no title
        yield lead
    yield from _headings(above)


def _lead_of_block(above: list[str]) -> str:
    """The last line of the paragraph that ends with a colon, or else its first line."""
    block = "\n".join(above).rstrip().rpartition("\n\n")[2].split("\n")
    leads = [line for line in block if line.rstrip(" *\r").endswith(":")]
    return leads[-1] if leads else block[0]


def _headings(above: list[str]) -> Iterator[str]:
    """The nearest underlined heading, then each `#` heading that the line stands under."""
    for line, below in reversed(list(pairwise(above))):
        if re.fullmatch(_UNDERLINE, below) and 0 < len(line) < _LONGEST_TITLE:
            yield line
            break
    level = 7  # deeper than any heading
    for line in reversed(above):
        hashes = re.match(r"#+(?= )", line)
        if hashes and len(hashes[0]) < level and len(line) < _LONGEST_TITLE:
            level = len(hashes[0])
            yield line


def _in_columns(text: str, lowered: str) -> Iterator[Span]:
    """Under a Password header even an ordinary word or a number is one."""
    if "|" not in text:
        return
    done = 0
    for row in re.finditer(_DELIMITER_ROW, lowered):
        header = lowered[lowered.rfind("\n", 0, row.start()) + 1 : row.start()]
        if row.start() < done or not any(cue in header for cue in _COLUMN_CUES):
            continue
        titles = [title.strip(" *") for title in header.strip().removeprefix("|").split("|")]
        rows = compiled(_TABLE_ROWS).match(text, row.end())
        done = rows.end() if rows else row.end()
        for line in compiled(_LINE).finditer(text, row.end(), done):
            yield from _in_row(text, line, titles)


def _in_row(text: str, line: re.Match[str], titles: list[str]) -> Iterator[Span]:
    cells = compiled(_CELL).finditer(text, *line.span())
    without_indent = [cell for cell in cells if cell.start() > line.start() or cell[0].strip()]
    for title, cell in zip(titles, without_indent, strict=False):
        value = cell[0].strip().strip("`*")
        if len(title) < 40 and _is_password_in(title, value):
            start = text.index(value, cell.start())
            yield start, start + len(value)


def _is_password_in(title: str, value: str) -> bool:
    is_one_word = len(value) >= 4 and not re.search(_WORD_BREAK, value)
    if not is_one_word or _announces(title) != "password" or values.is_stand_in(value):
        return False
    if title == "pass":  # it may count the tests that passed
        return bool(re.search(_NOT_A_COUNT, value))
    is_a_plain_word = value.isalpha() and value.isascii() and value.islower()
    return values.is_odd(value) or (is_a_plain_word and not value.endswith("ed"))
