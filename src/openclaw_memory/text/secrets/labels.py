"""Secrets that the words before them give away: a label, an option of a command, a part of a URL."""

import re
from collections.abc import Iterator

from . import values
from .values import CJK, Span, compiled

# Each of the rules below is tried only where one of these stands.
_CUES = (
    *("pass", "pw", "pin", "psk", "cv", "answer", " code", "seed", "mnemonic", "recovery phrase"),
    *("secret", "token", "key", "bearer", "basic ", "authorization:", "session", "sig="),
    *("://", "-----begin", "mysql", "-u ", "--user", "redis-cli ", "docker login ", "identified "),
    *("парол", "пасс", "пин", "токен", "ключ", "секрет", "код", "сид"),
    *("密", "口令", "令牌", "秘钥", "私钥", "金鑰", "授权码", "助记词"),
)
_PASSWORD = (
    r"(?<!1)pass(?:wor[dt]s?|wd|phrase|code)|(?<=require)pass|(?<=security )answer"
    r"|(?<![a-z])(?<!boarding )(?<!season )(?:pass|pwd?|psk)(?=\*{0,2} ?[\"']?[:=])"
    r"|(?:(?<=[,;(] )|(?<=\())(?:pass|pwd?)(?= )"
    r"|парол[ьяюеи]м?|(?<!\w)пасс(?:ворд)?|кодов(?:ое слово|ая фраза)"
)
_LABELLED = (
    rf"(?:(?P<password>{_PASSWORD}|(?<=[_;])pwd"
    r"|(?<!\w)(?:pin|пин|cv[vc]2?)(?:[ -](?:code|код))?"
    r"(?=(?:[^\n:]{0,30}(?::\**| is| —)| от \w+)? `?(?:\d{4,8}|(?<=cv. )\d{3}|(?<=cv.: )\d{3})(?![\w-]|\.\d| to )))"
    r"|secret|token|(?:(?<=[_-])|(?<=api)|(?<=api )|(?<=access )|(?<=secret )|(?<=account)|(?<=my ))key"
    r"|токен|секрет|ключ|authorization|session_?(?:id)?(?==)|(?<=[?&])sig|(?P<vague>key))"
    r"(?:_(?:old|new|prod|dev|test|base|\d))?(?!\w)"
    r"(?:(?:[ ](?:for|of|to|on|от|для|к|на|api|бота|[а-я]{1,20}(?=[ \w.-]{0,30}:))(?:[ ][\w.@-]{1,30}){0,6}?"
    r"|[ ][a-z][\w.-]{0,20}(?=\**:)(?<=[^\W\d]{3})(?<![a-z] [a-z]{4})(?(password)|(?!))"
    r"|[ ]?[(（][^\n()]{1,30}[)）])??"
    r"\\?[\"'*`]{0,3}\]?(?:[ \t]{0,20}(?P<sign>:=|=>|->|[:=→]"
    r"|(?<=\w)>(?=[^<\s]+</)|(?<=[\"']),(?= ?[\"'][^\"']+[\"']\)))[*]{0,2}[ \t]{0,20}"
    r"|(?:[ ](?:is[ ]now|is|was|это|теперь|[-–—|])|'s):?[ ]{1,9})|(?:[ ]api|[ ]бота)?[ ])"
    r"(?:\\?(?P<mark>[\"'`«“]|\*\*)(?P<quoted>[^\n\"'`»”]{1,200}?)\\?(?:[\"'`»”]|(?<!\*)\*\*(?![^\s.,;]))"
    r"|(?P<bare>(?:[a-z]{4}[ ]){3}[a-z]{4}(?=[ \t]*(?:\n|$))"  # an app password, in four groups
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
    r"|doc|folder|node|публичный|открытый)[ _-]?$"
)
_CREDENTIAL = (
    r"://[^\s/:@]{0,100}:([^\s/]{1,200}|(?!\d+/)[^\s@]{1,60})@[\w\[]|://([a-z0-9]{32,200})@"
    # Whoever knows the address of a webhook may use it.
    r"|://[^\s/]{1,100}/(?:rest/\d+/|(?:file/)?bot(?=\d+:))([\w:-]{12,200})"
    r"|://(?:(?:hooks?\.|hc-ping)[^\s/]{1,100}|[^\s/]{1,100}(?:/[\w.@-]{1,80}){0,4}?/(?:incoming)?(?:web)?hooks?)"
    r"(?:/[\w.-]{1,40}){0,4}/(?=[\w-]*\d)(?![a-z-]+-\d)([\w-]{20,200})"
    r"|(?:redis-cli [^\n]{0,120}?(?<= )-a|docker login [^\n]{0,120}?(?<= )-p) ['\"]?([^\s'\"]{3,200})"
    r"|(?:identified by|(?:(?<=with )|(?<=encrypted ))password) '([^\n']{3,200})'"
    r"|(?:bearer|(?<=: )basic) (?=[^\s]{0,80}[\d=])([\w.~+/=-]{12,4096})"
    r"|mysql\w{0,9} [^\n]{0,120}?(?<= )-p['\"]?([^\s'\"]{3,200})"
    r"|(?<=ssh)pass -p ?['\"]?([^\s'\"]{3,200})"
    r"|(?<= )(?:-u|--user) ['\"]?[a-z][\w.@-]{0,60}:(?=[^\s'\"]{0,60}[^a-z\s'\"])([^\s'\"]{4,200})"
    r"|(?:(?:(?<=alarm)|(?<=door)|(?<=gate)|(?<=lock)|(?<=safe)|(?<=recovery)|(?<=backup)|(?<=access)) codes?"
    r"|(?<!\w)коды? (?:от|доступа|восстановления|домофона|сигнализации))"
    r"[^\n:\d]{0,30}(?::| is| [—–-]| это|(?<=[а-я]))[\s*`-]{1,9}((?=[a-z-]*\d)(?!20\d\d\b)[\w#*-]{4,40})(?![\w/]|\.\w)"
    r"|(?:seed|mnemonic|recovery phrase|сид|助记词)[^\n:=]{0,24}[:=][\s*`\"']{0,9}((?:[a-z]{3,8} ){11,23}[a-z]{3,8})"
    r"|(-----begin [a-z0-9 ]{0,20}private key[a-z ]{0,9}-----"
    r"(?:(?:\s|\\n)++(?:[a-z0-9+/=]{16,}+|[a-z0-9+/=]++(?=\s|\\n)(?![ ][a-z])|(?:proc-type|dek-info|version):.*+))*+"
    r"(?:(?:\s|\\n)*+-----end [a-z0-9 ]{0,40}-----)?)"
)
_GAP_IN_A_COMMAND = r"\$[A-Za-z_]+|\$[A-Z_{(].*|[<{\[*].*|[A-Z]+(_[A-Z]+)+|(?i:pass(word)?|token|secret)|\d+:\d+"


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
            value = text[start:end]
            is_gap = re.fullmatch(_GAP_IN_A_COMMAND, value) or (value[0] != "-" and values.is_placeholder(value))
            if not is_gap:
                done = end
                yield start, end
        elif span := _labelled(text, lowered, at) or _chinese(text, lowered, at):
            done = span[1]
            yield span


def _labelled(text: str, lowered: str, at: int) -> Span | None:
    """The value that directly follows a label."""
    found = compiled(_LABELLED).match(lowered, at)
    if not found:
        return None
    start, end = found.span("quoted" if found["mark"] else "bare")
    written = text[start:end]
    value = written if found["mark"] else re.split(r"[&;]\w+=", written)[0].rstrip(".,;:)}*|")
    end = start + len(value)
    if not found["password"]:
        is_cut_short = len(value) < 24 and text.startswith("...", end)
        if is_cut_short or compiled(_NOT_A_KEY).search(lowered[max(0, at - 14) : at]):
            return None
    if found["vague"]:
        is_digest = found[0].startswith('key"') and re.fullmatch(r"[0-9a-f:.-]+", value)  # a record's key, in JSON
        return (start, end) if found["sign"] and values.is_key_like(value) and not is_digest else None
    if found[0].startswith("ключ") and re.fullmatch(r"[A-Z]+-\d+", value):  # an issue's key
        return None
    if text.startswith("PASS:", at) and not text.endswith("_", 0, at):  # what a test runner prints
        return (start, end) if values.look_of(value) in ("unmistakable", "strong") else None
    if re.match(r"pass: \d{1,5}$", found[0]) and "fail" in lowered[max(0, at - 40) : end + 40]:
        return None
    if re.match(r"pin|пин|cv", found[0]) and value.isdigit():
        return start, end
    if re.match(r"passphrase|кодовая", found[0]) and (phrase := _phrase(text, found)):
        return phrase
    alone = re.match(rf"[,;&)}}<{CJK}]| \(|[.*]*[ \t|]*(?:\r?\n|$)", text[end : end + 40])
    stated = bool(found["sign"] and (found["mark"] or alone or text[start - 1] == "="))
    if alone and len(value) >= 14 and value.isalpha() and re.search(r"(?: is| это| [—–]) $", text[start - 5 : start]):
        stated = value.isascii()  # longer than the words that say how a password stands
    is_dashed = alone and re.search(r" [-–—|] +$", text[max(0, start - 9) : start])
    follows_a_login = alone and re.search(r"(?:login|user\w*|логин)\b.{2,30}$", lowered[max(0, at - 40) : at])
    if (is_dashed or follows_a_login) and re.fullmatch(r"[a-z]{8,}(?<!ed)(?<!ly)(?<!ing)", value):
        stated = bool(found["password"]) or stated
    signed = bool(found["sign"] or (found[0].startswith("token is ") and alone))
    assigned = text[start - 1] == "=" and len(value) >= 12 and value.isalpha()
    return (start, end) if _is_secret(value, bool(found["password"]) or assigned, signed, stated) else None


def _phrase(text: str, label: re.Match[str]) -> Span | None:
    """A passphrase is several words, but not those that say where it is kept."""
    if label["mark"]:
        return None if values.is_stand_in(label["quoted"]) else label.span("quoted")
    words = compiled(r"[^\W\d]{3,}(?:[ -][^\W\d]{3,}){2,9}(?=[ \t]*(?:\n|$))").match(text, label.start("bare"))
    is_prose = not words or re.search(r"(?i)\b(?:the|see|ask|same|stored|kept|not|спроси\w*|лежит)\b", words[0])
    return words.span() if words and label["sign"] and not is_prose else None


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
        is_option = value.startswith("--") or "=" in value.rstrip("=")
        return stated or (values.is_odd(value) if signed else digits and len(value) >= 6 and not is_option)
    if " " in value or not value.isascii():
        return False
    if re.fullmatch(r"[a-z][a-z\d]*(?:-[a-z]+)+(?:-\d)?", value):  # a name made of words
        return stated and len(value) >= 24
    return (digits and letters and len(value) >= (8 if signed else 16)) or (stated and len(value) >= 20)
