"""Secrets that the words before them give away: a label, a part of a URL."""

import re
from collections.abc import Iterator

from . import commands, values
from .values import CJK, Span, compiled

# Each of the rules below is tried only where one of these stands.
_CUES = (
    *("pass", "pw", "pin", "psk", "cv", "answer", " code", "seed", "mnemonic", "recovery phrase"),
    *("secret", "token", "key", "bearer", "basic ", "authorization:", "session", "sig="),
    *("://", "-----begin", "-u ", "--user", "identified ", "cookie:"),
    *("parol", "pasw", "otp", "question", "вопрос", "combination"),
    *("парол", "пасс", "пин", "токен", "ключ", "секрет", "код", "сид"),
    *("密", "口令", "令牌", "秘钥", "私钥", "金鑰", "授权码", "助记词", "门禁"),
)
_PASSWORD = (
    r"(?<!1)pass(?:wor[dt]s?|wd|phrase|code)|(?<=require)pass|(?<=store)pass|(?<=key)pass"
    r"|pasword|\bparol|(?<=bind)pw|(?<=root)pw|(?<=_)pass(?= )|(?<=security )answer"
    r"|(?<!boarding )(?<!season )(?:pass|pwd?|psk)(?=\*{0,2} ?[\"']?[:=])"
    r"|(?:(?<=[,;(] )|(?<=\())(?:pass|pwd?)(?= )"
    r"|парольная фраза|парол[ьяюеи]м?|(?<!\w)пасс(?:ворд)?|(?:кодов|секретн)(?:ое слово|ая фраза)"
)
_LABELLED = (
    rf"(?:(?P<password>{_PASSWORD}|(?<=[_;])pwd"
    r"|(?<!\w)(?:pin|пин|cv[vc]2?)(?:[ -](?:code|код))?"
    r"(?=(?:[^\n:]{0,30}(?::\**| is| —)| от \w+)? `?(?:\d{4,8}|(?<=cv. )\d{3}|(?<=cv.: )\d{3})(?![\w-]|\.\d| to )))"
    r"|secret|token|(?:(?<=[_-])|(?<=api)|(?<=api )|(?<=access )|(?<=secret )|(?<=account)|(?<=my ))key"
    r"|токен|секрет|ключ|authorization|session_?(?:id)?(?==)|(?<=[?&])sig|(?P<vague>key))"
    r"(?:_(?:old|new|prod|dev|test|base|\d))?(?!\w)"
    r"(?:(?:[ ](?:for|of|to|on|ot|от|для|к|на|api|бота|[а-я]{1,20}(?=[ \w.-]{0,30}:))(?:[ ][\w.@-]{1,30}){0,6}?"
    r"(?:[ ]\([^\n()]{1,30}\))?"
    r"|[ ][a-z][\w.-]{0,20}(?=\**:)(?<=[^\W\d]{3})(?<![a-z] [a-z]{4})(?(password)|(?!))"
    r"|[ ]?[(（][^\n()]{1,30}[)）])??"
    r"\\?[\"'*`]{0,3}\]?(?:[ \t]{0,20}(?P<sign>:=|=>|->|[:=→]"
    r"|(?<=\w)>(?=[^<\s]+</)|(?<=[\"']),(?= ?[\"'][^\"']+[\"']\)))[*]{0,2}[ \t]{0,20}"
    r"|(?:[ ](?:is[ ]now|is|was|это|теперь|[-–—|])|'s):?[ ]{1,9})|(?:[ ]api|[ ]бота)?[ ])"
    r"(?:\\?(?P<mark>[\"'`«“]|\*\*)(?P<quoted>[^\n\"'`»”]{1,200}?)\\?(?:[\"'`»”]|(?<!\*)\*\*(?![^\s.,;]))"
    r"|(?P<bare>(?:[a-z]{4}[ ]){3}[a-z]{4}(?=[ \t\r]*(?:\n|$))"  # an app password, in four groups
    rf"|(?:[^\s\"'`<{CJK}]|\b'\b|<(?!/)){{1,4096}}))"
)
_CHINESE = (
    r"(?:(?P<password>密[码碼]|口令|授权码)|密[钥鑰]|[秘私]钥|金鑰|令牌|(?:token|key|secret)(?= ?[是为為]))"
    r"(?:[ ]?[(（][^\n()（）]{1,20}[)）])?\*{0,2}[ ]?"
    r"(?P<sign>[\u4e00-\u9fff]{0,4}?[是为為成]了?:?|:|=|\|)?\*{0,2}[ \t]{0,9}[\"'`“「]?"
    rf"(?P<value>[^\s\"'`”{CJK}]{{4,4096}})"
)
_NOT_A_KEY = (
    r"(?:cache|idempotency|primary|foreign|sort|partition|active|routing|project|issue|public|pub|publishable|ssh|host"
    r"|site|session|file|kms|design|object|s3|gpg|page|next|continuation|cursor"
    r"|doc|folder|node|recipient|публичный|открытый)[ _-]?$"
)
_CREDENTIAL = (
    r"://[^\s/:@]{0,100}:([^\s/]{1,200}|(?!\d+/)[^\s@]{1,60})@[\w\[]|://([a-z0-9]{32,200})@"
    # Whoever knows the address of a webhook may use it.
    r"|://[^\s/]{1,100}/(?:rest/\d+/|(?:file/)?bot(?=\d+:))([\w:-]{12,200})"
    r"|://[^\s/]{1,60}\.webhook\.[^\s/]{1,60}/\w{1,20}/([\w@/-]{20,400})"
    r"|://(?:(?:hooks?\.|hc-ping)[^\s/]{1,100}|[^\s/]{1,100}(?:/[\w.@-]{1,80}){0,4}?/(?:incoming)?(?:web)?hooks?)"
    r"(?:/[\w.-]{1,40}){0,4}/(?=[\w-]*\d)(?![a-z-]+-\d)([\w-]{20,200})"
    r"|(?:identified by|(?<= )password) '([^\n']{3,200})'"
    r"|cookie: [\w.-]{1,40}=(?=[^\s;]{0,80}\d)([\w.%+/=:-]{12,4096})"
    r"|(?:bearer|(?<=: )basic) (?=[^\s]{0,80}[\d=])([\w.~+/=-]{12,4096})"
    r"|(?<= )(?:-u|--user) ['\"]?[a-z][\w.@-]{0,60}:(?=[^\s'\"]{0,60}[^a-z\s'\"])([^\s'\"]{4,200})"
    r"|(?:(?:(?<=alarm)|(?<=door)|(?<=gate)|(?<=lock)|(?<=safe)|(?<=recovery)|(?<=backup)|(?<=access)) codes?"
    r"|(?<!\w)коды? (?:от|доступа|восстановления|домофона|сигнализации))"
    r"[^\n:\d]{0,30}(?::| is| [—–-]| это|(?<=[а-я]))[\s*`-]{1,9}((?=[a-z-]*\d)(?!20\d\d\b)[\w#*-]{4,40})(?![\w/]|\.\w)"
    r"|(?:(?<=2fa )|(?<=otp ))seed[\s:=*`]{1,5}([a-z2-7]{16,64})\b"
    r"|(?:(?:(?<=verification)|(?<=2fa)|(?<=sms)|(?<=one-time)|(?<=login)) code|(?<![a-z])otp"
    r"|(?<!\w)код (?:из смс|из sms|подтверждения))(?: is)?[ :*`—]{1,5}(\d{4,8})\b"
    r"|(?:(?<=security )question|(?:(?<=контрольный )|(?<=секретный ))вопрос)"
    r".{1,80}?\s(?:answer|ответ)[:* —]{2,5}(\w{3,40})"
    r"|(?<=recovery )key[^\n\d]{0,30}\s{0,4}((?:\d{6}-){7}\d{6})"
    r"|(?:seed|mnemonic|recovery phrase|сид|助记词)[^\n:=]{0,24}[:=][\s*`\"']{0,9}((?:[a-z]{3,8} ){11,23}[a-z]{3,8})"
    r"|(-----begin [a-z0-9 ]{0,20}private key[a-z ]{0,9}-----"
    r"(?:(?:\s|\\n)++(?:[a-z0-9+/=]{16,}+|[a-z0-9+/=]++(?=\s|\\n)(?![ ][a-z])|(?:proc-type|dek-info|version):.*+))*+"
    r"(?:(?:\s|\\n)*+-----end [a-z0-9 ]{0,40}-----)?)"
)
_LOCK = (
    r"\b(?:alarm|door|gate|(?:pad)?lock(?:box|er)?|safe|keypad|bike)\b"
    r"|сигнализац|сейф|домофон|\bзам(?:ок|ка)|двер|ворот|калитк"
)
_DIGITS_OF_A_LOCK = (
    r"(?:keypad|combination|key safe|门禁|(?<=\s)code|(?<!\w)код(?:ом)?(?= )"
    r"|(?<!\w)(?:pin(?= for| to (?:the|my))|пин(?:-код)?(?= )))(?![a-z])"
    r"[^\n\d.,;!?]{0,40}?(?<![\w-])(?<!\bin )(?<!\bв )"
    r"((?!20[1-3]\d\b)\d{4,8}|\d\d(?:-\d\d){2,3})(?![\w/-]|[.,:]\d| \w)"
    r"|门禁[^\n\d]{0,6}(\d{4,8})"
)
_NEXT_CODE = r"(?:,? |[ \t\r]*\n[ \t]*(?:[-*] |\d\d?[.)] )?)`?([\w-]+)`?"
_GROUPS = r"(?:[A-Z2-7]{4} ){3,12}[A-Z2-7]{4}\b|(?:[a-z2-7]{4} ){3,12}[a-z2-7]{4}(?=[ \t\r]*(?:\n|$))"
_OF_A_PASSWORD = (
    r"\w+ (?:reset|status|manager|expir\w+|age|length|policy|hint|hash|auth|check|change\w*|field|type)\**:"
)
_JOINED = r"(?:require|store|key|bind|root|ssh|db|admin|user)$"
_ANOTHER_PASS = r"\b(?:first|second|third|last|final|next|\d\w\w|gate|ski|day|bus|visitor|parking|review) $"
_PROSE = (
    r"(?i)\b(?:the|see|ask|same|stored?|kept|not?|in|on|at|by|to|is|are|as|via|from|for|of|and|or|with|your?|my|use|set"
    r"|must|will|min\w*|max\w*|char\w*|only|has|none|[a-z]{3,}ed"
    r"|спроси\w*|лежит|[вусок]|на|не|нет|по|от|из|как|для|при|через|тот|\w+[её]тся)\b"
)


def lowered(text: str) -> str:
    """The text that rules read: as long as the original, in lower case, with one kind of space and of colon."""
    return text.replace("İ", "I").replace("\xa0", " ").replace("：", ":").lower()  # İ alone has a longer lower case


def find(text: str, lowered: str) -> Iterator[Span]:
    done = 0
    for at in values.positions(lowered, _CUES):
        if at < done:
            continue
        if found := compiled(_CREDENTIAL).match(lowered, at):
            start, end = found.span(found.lastindex or 0)
            if commands.is_gap(text[start:end]):
                continue
            done = end
            yield start, end
            for span in _further_codes(text, start, end) if found[0].startswith((" codes", "коды")) else ():
                done = span[1]
                yield span
        elif found_span := _labelled(text, lowered, at) or _chinese(text, lowered, at) or _of_a_lock(lowered, at):
            done = found_span[1]
            yield found_span


def _further_codes(text: str, start: int, end: int) -> Iterator[Span]:
    """The rest of a list of codes, which are all as long as the first."""
    length = end - start
    while (code := compiled(_NEXT_CODE).match(text, end)) and len(code[1]) == length and values.is_odd(code[1]):
        end = code.end()
        yield code.span(1)


def _of_a_lock(lowered: str, at: int) -> Span | None:
    """The digits that end a sentence about a lock or a PIN."""
    if not lowered.startswith(("key", "comb", "门禁", " code", "код", "pin", "пин"), at):
        return None
    is_a_code = lowered.startswith(" code", at)
    found = compiled(_DIGITS_OF_A_LOCK).match(lowered, at + 1 if is_a_code else at)
    if not found:
        return None
    sentence = lowered[max(0, at - 30) : found.end()].rpartition("\n")[2]
    if found[0].startswith(("code", "comb", "код")) and (
        not re.search(_LOCK, sentence) or re.search("error|ticket|ошибк", sentence)
    ):
        return None
    return found.span(found.lastindex or 0)


def _labelled(text: str, lowered: str, at: int) -> Span | None:
    """The value that directly follows a label."""
    found = compiled(_LABELLED).match(lowered, at)
    if not found:
        return None
    start, end = found.span("quoted" if found["mark"] else "bare")
    written = text[start:end]
    value = written if found["mark"] else re.split(r"[&;]\w+=", written)[0].rstrip(".,;:)}*|")
    end = start + len(value)
    ends_a_word = text[at - 1 : at].isalpha() and not (text[at - 1].islower() and text[at] == "P")
    if (
        ends_a_word
        and re.match(r"(?:pass|pw|psk)\W*[:=]", found[0])
        and not re.search(_JOINED, lowered[max(0, at - 9) : at])
    ):
        return None  # bypass, but not dbPass
    if compiled(_OF_A_PASSWORD).match(found[0]):
        return None
    if found["sign"] and (groups := compiled(_GROUPS).match(text, start)) and not re.search(_PROSE, groups[0]):
        return groups.span()
    if not found["password"]:
        is_cut_short = len(value) < 24 and text.startswith("...", end)
        if is_cut_short or compiled(_NOT_A_KEY).search(lowered[max(0, at - 14) : at]):
            return None
    if found["vague"]:
        is_digest = found[0].startswith('key"') and re.fullmatch(r"[0-9a-f:.-]+", value)  # a record's key, in JSON
        if re.search(r"(?:wi-?fi|wpa|wlan|network)\b.{0,40}$", lowered[max(0, at - 50) : at]) and values.look_of(value):
            return start, end
        return (start, end) if found["sign"] and values.is_key_like(value) and not is_digest else None
    if found[0].startswith("ключ") and re.fullmatch(r"[A-Z]+-\d+", value):  # an issue's key
        return None
    if text.startswith("PASS:", at) and not text.endswith("_", 0, at):  # what a test runner prints
        return (start, end) if values.look_of(value) in ("unmistakable", "strong") else None
    if re.match(r"pass: \d{1,5}$", found[0]) and "fail" in lowered[max(0, at - 40) : end + 40]:
        return None
    if found[0].startswith("pass:") and re.search(_ANOTHER_PASS, lowered[max(0, at - 12) : at]):
        return None
    if re.match(r"pin|пин|cv", found[0]) and value.isdigit():
        return None if text.startswith(" of ", end) else (start, end)
    if found["password"] and (phrase := _phrase(text, found)):
        return phrase
    if not found["mark"] and "=" not in found[0] and values.is_outcome(value):
        return None
    alone = re.match(rf"[,;&)}}<{CJK}]| \(|[.*]*[ \t|]*(?:\r?\n|$)", text[end : end + 40])
    stated = bool(found["sign"] and (found["mark"] or alone or text[start - 1] == "="))
    if alone and len(value) >= 14 and value.isalpha() and re.search(r"(?: is| это| [—–]) $", text[start - 5 : start]):
        stated = value.isascii()  # longer than the words that say how a password stands
    if found["password"] and alone and value.isdigit() and re.search(r"(?: is|[—–]) $", text[start - 4 : start]):
        stated = not re.fullmatch(r"20[1-3]\d", value)
    if found["password"] and alone and re.fullmatch(r"[A-Z][a-z]+(?:[-.][A-Z][a-z]+){2,}", value):
        stated = True
    is_dashed = alone and re.search(r" [-–—|] +$", text[max(0, start - 9) : start])
    follows_a_login = alone and re.search(r"(?:login|user\w*|логин)\b.{2,30}$", lowered[max(0, at - 40) : at])
    if (is_dashed or follows_a_login) and re.fullmatch(r"[a-z]{8,}(?<!ed)(?<!ly)(?<!ing)", value):
        stated = bool(found["password"]) or stated
    if (
        found["password"]
        and not written.endswith(".")
        and (alone or text.startswith(" -", end))
        and _is_a_directive(lowered, at, found[0])
    ):
        stated = True
    signed = bool(found["sign"] or (found[0].startswith("token is ") and alone))
    assigned = text[start - 1] == "=" and len(value) >= 12 and value.isalpha()
    return (start, end) if _is_secret(value, bool(found["password"]) or assigned, signed, stated) else None


def _phrase(text: str, label: re.Match[str]) -> Span | None:
    """Several words, but not those that say where the password is kept."""
    is_a_phrase = re.match(r"passphrase|кодовая|парольная", label[0])
    if label["mark"]:
        is_given = is_a_phrase or (" " in label["quoted"] and re.search(r" (?:is|это) \W", label[0]))
        return label.span("quoted") if is_given and not values.is_stand_in(label["quoted"]) else None
    if label["sign"] == "=" and text[label.start("bare") - 1] == "=":  # it runs to the end of the setting
        ending = r"[;\"]|\r?\n|$" if is_a_phrase else r";\w+ ?\w*=|;\s*$"
        setting = compiled(rf"\w+(?: \w+){{1,9}}(?={ending})").match(text, label.start("bare"))
        return setting.span() if setting else None
    if not is_a_phrase and not (label["sign"] == ":" and re.match(r"password\W+[a-z]", label[0])):
        return None
    words = compiled(r"[^\W\d]{3,}(?:[ -][^\W\d]{2,}){2,9}(?=[ \t\r]*(?:\n|$))").match(text, label.start("bare"))
    if not words or not re.search(r"[:=—]| is ", label[0]) or compiled(_PROSE).search(words[0].replace("-", "_")):
        return None
    return words.span() if is_a_phrase or (words[0].islower() and words[0].count(" ") >= 2) else None


def _is_a_directive(lowered: str, at: int, setting: str) -> bool:
    """Whether a line of settings or an option is a name such as `rootpw` or `--password` and one value."""
    prefix = lowered[max(0, at - 30) : at].rpartition("\n")[2]
    return setting.count(" ") == 1 and bool(re.fullmatch(r"\s*[a-z_]+|.* -[a-z-]*|.*nmcli .*", prefix))


def _chinese(text: str, lowered: str, at: int) -> Span | None:
    """The same where no space parts the label from the words around it."""
    found = None if text[at : at + 9].isascii() else compiled(_CHINESE).match(lowered, at)
    if not found:
        return None
    start, end = found.span("value")
    value = text[start:end].rstrip(".,;:)*|")
    signed = bool(found["sign"])
    stated = (signed or len(value) >= 8) and bool(
        re.match(r"[`\"”」，。；）]|[ \t|]*(?:\r?\n|$)", text[end : end + 40])
    )
    return (start, start + len(value)) if _is_secret(value, bool(found["password"]), signed, stated) else None


def _is_secret(value: str, password: bool, signed: bool, stated: bool) -> bool:
    """`signed`: a colon or an equals sign comes before it. `stated`: and no sentence goes on after it."""
    if len(value) < 4 or values.is_stand_in(value):
        return False
    digits = any(map(str.isdigit, value))
    letters = any(map(str.isalpha, value))
    if password:
        is_unusual = (digits and len(value) >= 6) or values.look_of(value) == "random"
        is_option = value.startswith("--") or "=" in value.rstrip("=")
        return stated or (values.is_odd(value) if signed else is_unusual and not is_option)
    if " " in value or not value.isascii():
        return False
    if re.fullmatch(r"[a-z][a-z\d]*(?:-[a-z]+)+(?:-\d)?", value):  # a name made of words
        return stated and len(value) >= 24
    return (digits and letters and len(value) >= (8 if signed else 16)) or (stated and len(value) >= 20)
