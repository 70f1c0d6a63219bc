"""Secrets that the words before them give away: a label, a part of a URL."""

import re
from collections.abc import Iterator

from . import commands, values
from .values import CJK, Span, before, compiled, last_group, line_before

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
    r"(?<!1)pass(?:wor[dt]s?|wd|phrase|code)"  # password, but not 1Password
    r"|(?<=require)pass|(?<=store)pass|(?<=key)pass"  # requirepass
    r"|pasword|\bparol|(?<=bind)pw|(?<=root)pw|(?<=_)pass(?= )|(?<=security )answer"  # rootpw, auth_pass
    r"|(?<!boarding )(?<!season )(?:pass|pwd?|psk)(?=\*{0,2} ?[\"']?[:=])"  # pass:, pwd=
    r"|(?:(?<=[,;(] )|(?<=\())(?:pass|pwd?)(?= )"  # user ada, pass VALUE
    r"|парольная фраза|парол[ьяюеи]м?|(?<!\w)пасс(?:ворд)?|(?:кодов|секретн)(?:ое слово|ая фраза)"
)
_LABEL = (
    rf"(?:(?P<password>{_PASSWORD}|(?<=[_;])pwd"
    # PIN or CVV, if digits follow
    r"|(?<!\w)(?:pin|пин|cv[vc]2?)(?:[ -](?:code|код))?"
    r"(?=(?:[^\n:]{0,30}(?::\**| is| —)| от \w+)? `?(?:\d{4,8}|(?<=cv. )\d{3}|(?<=cv.: )\d{3})(?![\w-]|\.\d| to )))"
    # token, api_key, access key
    r"|secret|token|(?:(?<=[_-])|(?<=api)|(?<=api )|(?<=access )|(?<=secret )|(?<=account)|(?<=my ))key"
    r"|токен|секрет|ключ|authorization|session_?(?:id)?(?==)|(?<=[?&])sig"  # session_id=, ?sig
    r"|(?P<vague>key))"  # a bare "key" may be anything
    r"(?:_(?:old|new|prod|dev|test|base|\d))?(?!\w)"  # TOKEN_PROD
)
_WHOSE = (
    # for the staging server (old)
    r"(?:[ ](?:for|of|to|on|ot|от|для|к|на|api|бота|[а-я]{1,20}(?=[ \w.-]{0,30}:))(?:[ ][\w.@-]{1,30}){0,6}?"
    r"(?:[ ]\([^\n()]{1,30}\))?"
    r"|[ ][a-z][\w.-]{0,20}(?=\**:)(?<=[^\W\d]{3})(?<![a-z] [a-z]{4})(?(password)|(?!))"  # password grafana:
    r"|[ ]?[(（][^\n()]{1,30}[)）])??"  # (prod)
)
_SIGN = (
    r"\\?[\"'*`]{0,3}\]?"  # the label's closing quotes
    r"(?:[ \t]{0,20}(?P<sign>:=|=>|->|[:=→]"
    r"|(?<=\w)>(?=[^<\s]+</)"  # <password>VALUE</password>
    r"|(?<=[\"']),(?= ?[\"'][^\"']+[\"']\)))"  # define("PASSWORD", "VALUE")
    r"[*]{0,2}[ \t]{0,20}"
    r"|(?:[ ](?:is[ ]now|is|was|это|теперь|[-–—|])|'s):?[ ]{1,9})"  # or a verb or a dash in place of a sign
)
_VALUE = (
    r"(?:\\?(?P<mark>[\"'`«“]|\*\*)(?P<quoted>[^\n\"'`»”]{1,200}?)\\?(?:[\"'`»”]|(?<!\*)\*\*(?![^\s.,;]))"  # "VALUE"
    r"|(?P<bare>(?:[a-z]{4}[ ]){3}[a-z]{4}(?=[ \t\r]*(?:\n|$))"  # an app password, in four groups
    rf"|(?:[^\s\"'`<{CJK}]|\b'\b|<(?!/)){{1,4096}}))"  # all up to a space
)
_LABELLED = rf"{_LABEL}(?:{_WHOSE}{_SIGN}|(?:[ ]api|[ ]бота)?[ ]){_VALUE}"
"""`password for the router: VALUE`, or with only a space between, `token VALUE`."""
# The same in Chinese: 密码是VALUE.
_CHINESE = (
    r"(?:(?P<password>密[码碼]|口令|授权码)|密[钥鑰]|[秘私]钥|金鑰|令牌|(?:token|key|secret)(?= ?[是为為]))"
    r"(?:[ ]?[(（][^\n()（）]{1,20}[)）])?\*{0,2}[ ]?"
    r"(?P<sign>[\u4e00-\u9fff]{0,4}?[是为為成]了?:?|:|=|\|)?\*{0,2}[ \t]{0,9}[\"'`“「]?"
    rf"(?P<value>[^\s\"'`”{CJK}]{{4,4096}})"
)
# Before "key" or "token", these make it no secret: primary key, page token.
_NOT_A_KEY = (
    r"(?:cache|idempotency|primary|foreign|sort|partition|active|routing|project|issue|public|pub|publishable|ssh|host"
    r"|site|session|file|kms|design|object|s3|gpg|page|next|continuation|cursor"
    r"|doc|folder|node|recipient|публичный|открытый)[ _-]?$"
)
_CREDENTIAL = (
    # https://ada:VALUE@example.com, https://VALUE@example.com
    r"://[^\s/:@]{0,100}:([^\s/]{1,200}|(?!\d+/)[^\s@]{1,60})@[\w\[]|://([a-z0-9]{32,200})@"
    # Whoever knows the address of a webhook may use it: /botVALUE, hooks.example.com/services/VALUE
    r"|://[^\s/]{1,100}/(?:rest/\d+/|(?:file/)?bot(?=\d+:))([\w:-]{12,200})"
    r"|://[^\s/]{1,60}\.webhook\.[^\s/]{1,60}/\w{1,20}/([\w@/-]{20,400})"
    r"|://(?:(?:hooks?\.|hc-ping)[^\s/]{1,100}|[^\s/]{1,100}(?:/[\w.@-]{1,80}){0,4}?/(?:incoming)?(?:web)?hooks?)"
    r"(?:/[\w.-]{1,40}){0,4}/(?=[\w-]*\d)(?![a-z-]+-\d)([\w-]{20,200})"
    r"|(?:identified by|(?<= )password) '([^\n']{3,200})'"  # SQL's IDENTIFIED BY 'VALUE'
    r"|cookie: [\w.-]{1,40}=(?=[^\s;]{0,80}\d)([\w.%+/=:-]{12,4096})"  # Cookie: sid=VALUE
    r"|(?:bearer|(?<=: )basic) (?=[^\s]{0,80}[\d=])([\w.~+/=-]{12,4096})"  # Bearer VALUE
    # curl -u ada:VALUE
    r"|(?<= )(?:-u|--user) ['\"]?[a-z][\w.@-]{0,60}:(?=[^\s'\"]{0,60}[^a-z\s'\"])([^\s'\"]{4,200})"
    # door code: VALUE, код от сейфа — VALUE
    r"|(?:(?:(?<=alarm)|(?<=door)|(?<=gate)|(?<=lock)|(?<=safe)|(?<=recovery)|(?<=backup)|(?<=access)) codes?"
    r"|(?<!\w)коды? (?:от|доступа|восстановления|домофона|сигнализации))"
    r"[^\n:\d]{0,30}(?::| is| [—–-]| это|(?<=[а-я]))[\s*`-]{1,9}((?=[a-z-]*\d)(?!20\d\d\b)[\w#*-]{4,40})(?![\w/]|\.\w)"
    r"|(?:(?<=2fa )|(?<=otp ))seed[\s:=*`]{1,5}([a-z2-7]{16,64})\b"  # 2FA seed: VALUE
    # verification code is VALUE
    r"|(?:(?:(?<=verification)|(?<=2fa)|(?<=sms)|(?<=one-time)|(?<=login)) code|(?<![a-z])otp"
    r"|(?<!\w)код (?:из смс|из sms|подтверждения))(?: is)?[ :*`—]{1,5}(\d{4,8})\b"
    # Security question: first pet? Answer: VALUE
    r"|(?:(?<=security )question|(?:(?<=контрольный )|(?<=секретный ))вопрос)"
    r".{1,80}?\s(?:answer|ответ)[:* —]{2,5}(\w{3,40})"
    r"|(?<=recovery )key[^\n\d]{0,30}\s{0,4}((?:\d{6}-){7}\d{6})"  # BitLocker's eight groups of digits
    # a wallet's seed: twelve to twenty-four words
    r"|(?:seed|mnemonic|recovery phrase|сид|助记词)[^\n:=]{0,24}[:=][\s*`\"']{0,9}((?:[a-z]{3,8} ){11,23}[a-z]{3,8})"
    # a private key's whole block, even one that is cut short or has \n written out
    r"|(-----begin [a-z0-9 ]{0,20}private key[a-z ]{0,9}-----"
    r"(?:(?:\s|\\n)++(?:[a-z0-9+/=]{16,}+|[a-z0-9+/=]++(?=\s|\\n)(?![ ][a-z])|(?:proc-type|dek-info|version):.*+))*+"
    r"(?:(?:\s|\\n)*+-----end [a-z0-9 ]{0,40}-----)?)"
)
_LOCK = (
    r"\b(?:alarm|door|gate|(?:pad)?lock(?:box|er)?|safe|keypad|bike)\b"
    r"|сигнализац|сейф|домофон|\bзам(?:ок|ка)|двер|ворот|калитк"
)
# "The code for the gate is 4821", but not a year, and not digits that the sentence goes on after.
_DIGITS_OF_A_LOCK = (
    r"(?:keypad|combination|key safe|门禁|(?<=\s)code|(?<!\w)код(?:ом)?(?= )"
    r"|(?<!\w)(?:pin(?= for| to (?:the|my))|пин(?:-код)?(?= )))(?![a-z])"
    r"[^\n\d.,;!?]{0,40}?(?<![\w-])(?<!\bin )(?<!\bв )"
    r"((?!20[1-3]\d\b)\d{4,8}|\d\d(?:-\d\d){2,3})(?![\w/-]|[.,:]\d| \w)"
    r"|门禁[^\n\d]{0,6}(\d{4,8})"
)
# After a comma, a space or a new list item.
_NEXT_CODE = r"(?:,? |[ \t\r]*\n[ \t]*(?:[-*] |\d\d?[.)] )?)`?([\w-]+)`?"
# ABCD EFGH IJKL MNOP
_GROUPS = r"(?:[A-Z2-7]{4} ){3,12}[A-Z2-7]{4}\b|(?:[a-z2-7]{4} ){3,12}[a-z2-7]{4}(?=[ \t\r]*(?:\n|$))"
# Password policy:
_OF_A_PASSWORD = (
    r"\w+ (?:reset|status|manager|expir\w+|age|length|policy|hint|hash|auth|check|change\w*|field|type)\**:"
)
_JOINED = r"(?:require|store|key|bind|root|ssh|db|admin|user)$"  # dbpass
# "second pass:", "ski pass:"
_ANOTHER_PASS = r"\b(?:first|second|third|last|final|next|\d\w\w|gate|ski|day|bus|visitor|parking|review) $"
_SHORT_LABEL = r"(?:pass|pw|psk)\W*[:=]"  # pass:
_NEXT_PARAMETER = r"[&;]\w+="  # &user=
_DIGEST = r"[0-9a-f:.-]+"  # 9f:2c:e1
_ISSUE_KEY = r"[A-Z]+-\d+"  # OPS-412
_COUNT_OF_PASSES = r"pass: \d{1,5}$"  # pass: 1204
_IS_AND_A_QUOTE = r" (?:is|это) \W"  # password is "
_FIELD_WITH_WORDS = r"password\W+[a-z]"  # password: correct horse battery
_ABOUT_AN_ERROR = "error|ticket|ошибк"
_ABOUT_WIFI = r"(?:wi-?fi|wpa|wlan|network)\b.{0,40}$"
_ABOUT_A_LOGIN = r"(?:login|user\w*|логин)\b.{2,30}$"
_CLAUSE_END = rf"[,;&)}}<{CJK}]| \(|[.*]*[ \t|]*(?:\r?\n|$)"
_CHINESE_CLAUSE_END = r"[`\"”」，。；）]|[ \t|]*(?:\r?\n|$)"
_AFTER_IS = r"(?: is| это| [—–]) $"
_AFTER_IS_OR_DASH = r"(?: is|[—–]) $"
_AFTER_A_DASH = r" [-–—|] +$"
_YEAR = r"20[1-3]\d"
_JOINED_NAMES = r"[A-Z][a-z]+(?:[-.][A-Z][a-z]+){2,}"  # Blue-Fox-River
_LONG_NOUN = r"[a-z]{8,}(?<!ed)(?<!ly)(?<!ing)"  # swordfish, but not disabled
_DASHED_NAME = r"[a-z][a-z\d]*(?:-[a-z]+)+(?:-\d)?"  # deploy-bot-token
_SEVERAL_WORDS = r"[^\W\d]{3,}(?:[ -][^\W\d]{2,}){2,9}(?=[ \t\r]*(?:\n|$))"  # three or more, to the end of the line
_END_OF_A_PHRASE = r"[;\"]|\r?\n|$"
_END_OF_A_SETTING = r";\w+ ?\w*=|;\s*$"  # ;Initial Catalog=
_START_OF_A_DIRECTIVE = r"\s*[a-z_]+|.* -[a-z-]*|.*nmcli .*"  # the "root" of rootpw, the "--" of --password
# Words that tell a sentence from a passphrase: "kept in the vault".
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
        if credential := compiled(_CREDENTIAL).match(lowered, at):
            spans = _credentials(text, credential)
        else:
            span = _labelled(text, lowered, at) or _chinese(text, lowered, at) or _of_a_lock(lowered, at)
            spans = [span] if span else []
        for start, end in spans:
            done = end
            yield start, end


def _credentials(text: str, credential: re.Match[str]) -> list[Span]:
    start, end = last_group(credential)
    if commands.is_gap(text[start:end]):
        return []
    if credential[0].startswith((" codes", "коды")):
        return [(start, end), *_further_codes(text, start, end)]
    return [(start, end)]


def _further_codes(text: str, start: int, end: int) -> Iterator[Span]:
    """The rest of a list of codes, which are all as long as the first."""
    length = end - start
    while code := compiled(_NEXT_CODE).match(text, end):
        if len(code[1]) != length or not values.is_odd(code[1]):
            return
        end = code.end()
        yield code.span(1)


def _of_a_lock(lowered: str, at: int) -> Span | None:
    """The digits that end a sentence about a lock or a PIN."""
    if not lowered.startswith(("key", "comb", "门禁", " code", "код", "pin", "пин"), at):
        return None
    word_start = at + 1 if lowered.startswith(" code", at) else at
    digits = compiled(_DIGITS_OF_A_LOCK).match(lowered, word_start)
    if not digits:
        return None
    if digits[0].startswith(("code", "comb", "код")):  # these words have other meanings
        sentence = lowered[max(0, at - 30) : digits.end()].rpartition("\n")[2]
        if not re.search(_LOCK, sentence) or re.search(_ABOUT_AN_ERROR, sentence):
            return None
    return last_group(digits)


def _labelled(text: str, lowered: str, at: int) -> Span | None:
    """The value that directly follows a label. The special cases come first, and the first that fits decides."""
    label = compiled(_LABELLED).match(lowered, at)
    if not label or _ends_another_word(text, lowered, label) or compiled(_OF_A_PASSWORD).match(label[0]):
        return None
    span = _value_of(text, label)
    start, end = span
    value = text[start:end]
    if label["sign"] and (groups := _in_groups(text, start)):
        return groups
    if not label["password"]:
        is_cut_short = len(value) < 24 and text.startswith("...", end)
        if is_cut_short or compiled(_NOT_A_KEY).search(before(lowered, at, 14)):
            return None
    if label["vague"]:
        return span if _is_a_bare_key(lowered, label, value) else None
    if text.startswith("PASS:", at) and not text.endswith("_", 0, at):  # what a test runner prints
        return span if values.look_of(value) in ("unmistakable", "strong") else None
    if _has_another_meaning(lowered, label, value, end):
        return None
    if label[0].startswith(("pin", "пин", "cv")) and value.isdigit():
        return None if text.startswith(" of ", end) else span
    if label["password"] and (phrase := _phrase(text, label)):
        return phrase
    if not label["mark"] and "=" not in label[0] and values.is_outcome(value):
        return None
    return span if _value_is_secret(text, lowered, label, span) else None


def _in_groups(text: str, start: int) -> Span | None:
    """A key that is written in groups of four, unless they are words."""
    groups = compiled(_GROUPS).match(text, start)
    return groups.span() if groups and not re.search(_PROSE, groups[0]) else None


def _value_is_secret(text: str, lowered: str, label: re.Match[str], span: Span) -> bool:
    """The general case: it depends on the kind of label, on how the value is given and on how it looks."""
    start, end = span
    value = text[start:end]
    ends_clause = bool(re.match(_CLAUSE_END, text[end : end + 40]))
    is_assigned_word = text[start - 1] == "=" and len(value) >= 12 and value.isalpha()
    return _is_secret(
        value,
        password=bool(label["password"]) or is_assigned_word,
        signed=bool(label["sign"]) or (label[0].startswith("token is ") and ends_clause),
        stated=_is_stated(text, lowered, label, span, ends_clause),
    )


def _value_of(text: str, label: re.Match[str]) -> Span:
    """A value with no quotes ends before the next parameter of a URL and before its sentence's punctuation."""
    if label["mark"]:
        return label.span("quoted")
    start, end = label.span("bare")
    value = re.split(_NEXT_PARAMETER, text[start:end])[0].rstrip(".,;:)}*|")
    return start, start + len(value)


def _ends_another_word(text: str, lowered: str, label: re.Match[str]) -> bool:
    """As in `bypass:`, but not in `dbPass:` or `keypass:`."""
    at = label.start()
    previous = before(text, at, 1)
    is_camel_case = previous.islower() and text[at] == "P"
    if not previous.isalpha() or is_camel_case or not re.match(_SHORT_LABEL, label[0]):
        return False
    return not re.search(_JOINED, before(lowered, at, 9))


def _is_a_bare_key(lowered: str, label: re.Match[str], value: str) -> bool:
    if re.search(_ABOUT_WIFI, before(lowered, label.start(), 50)) and values.look_of(value):
        return True
    is_digest = label[0].startswith('key"') and re.fullmatch(_DIGEST, value)  # a record's key, in JSON
    return bool(label["sign"]) and values.is_key_like(value) and not is_digest


def _has_another_meaning(lowered: str, label: re.Match[str], value: str, end: int) -> bool:
    at = label.start()
    if label[0].startswith("ключ"):
        return bool(re.fullmatch(_ISSUE_KEY, value))
    if not label[0].startswith("pass:"):
        return False
    counts_tests = re.match(_COUNT_OF_PASSES, label[0]) and "fail" in lowered[max(0, at - 40) : end + 40]
    return bool(counts_tests or re.search(_ANOTHER_PASS, before(lowered, at, 12)))


def _is_stated(text: str, lowered: str, label: re.Match[str], span: Span, ends_clause: bool) -> bool:
    """Whether the value is given as a value, and is not just the next word of a sentence."""
    start, end = span
    value = text[start:end]
    if label["password"]:
        if ends_clause and _stands_out(text, lowered, label, span):
            return True
        has_a_stop = (label["quoted"] or label["bare"]).endswith(".")
        ends_option = ends_clause or text.startswith(" -", end)
        if ends_option and not has_a_stop and _is_a_directive(lowered, label):
            return True
        if ends_clause and value.isdigit() and re.search(_AFTER_IS_OR_DASH, text[start - 4 : start]):
            return not re.fullmatch(_YEAR, value)
    if ends_clause and len(value) >= 14 and value.isalpha() and re.search(_AFTER_IS, text[start - 5 : start]):
        return value.isascii()  # longer than the words that say how a password stands
    return bool(label["sign"] and (label["mark"] or ends_clause or text[start - 1] == "="))


def _stands_out(text: str, lowered: str, label: re.Match[str], span: Span) -> bool:
    """Words that are a password though no sign comes before them: `Blue-Fox-River`, `password - swordfish`."""
    start, end = span
    if re.fullmatch(_JOINED_NAMES, text[start:end]):
        return True
    is_dashed = re.search(_AFTER_A_DASH, before(text, start, 9))
    follows_a_login = re.search(_ABOUT_A_LOGIN, before(lowered, label.start(), 40))
    return bool((is_dashed or follows_a_login) and re.fullmatch(_LONG_NOUN, text[start:end]))


def _phrase(text: str, label: re.Match[str]) -> Span | None:
    """Several words, but not those that say where the password is kept."""
    is_a_phrase = label[0].startswith(("passphrase", "кодовая", "парольная"))
    if label["mark"]:
        is_given = is_a_phrase or (" " in label["quoted"] and re.search(_IS_AND_A_QUOTE, label[0]))
        return label.span("quoted") if is_given and not values.is_stand_in(label["quoted"]) else None
    start = label.start("bare")
    if label["sign"] == "=" and text[start - 1] == "=":  # it runs to the end of the setting
        ending = _END_OF_A_PHRASE if is_a_phrase else _END_OF_A_SETTING
        setting = compiled(rf"\w+(?: \w+){{1,9}}(?={ending})").match(text, start)
        return setting.span() if setting else None
    is_a_field = label["sign"] == ":" and re.match(_FIELD_WITH_WORDS, label[0])
    if not is_a_phrase and not is_a_field:
        return None
    words = compiled(_SEVERAL_WORDS).match(text, start)
    if not words or not re.search(r"[:=—]| is ", label[0]):
        return None
    if compiled(_PROSE).search(words[0].replace("-", "_")):
        return None
    are_plain_words = words[0].islower() and words[0].count(" ") >= 2
    return words.span() if is_a_phrase or are_plain_words else None


def _is_a_directive(lowered: str, label: re.Match[str]) -> bool:
    """Whether a line of settings or an option is a name such as `rootpw` or `--password` and one value."""
    if label[0].count(" ") != 1:
        return False
    return bool(re.fullmatch(_START_OF_A_DIRECTIVE, line_before(lowered, label.start(), 30)))


def _chinese(text: str, lowered: str, at: int) -> Span | None:
    """The value after a label that no space parts from the words around it."""
    has_chinese = max(text[at : at + 9]) >= "\u4e00"  # the pattern is slow to compile
    if not has_chinese:
        return None
    label = compiled(_CHINESE).match(lowered, at)
    if not label:
        return None
    start, end = label.span("value")
    value = text[start:end].rstrip(".,;:)*|")
    signed = bool(label["sign"])
    stated = (signed or len(value) >= 8) and bool(re.match(_CHINESE_CLAUSE_END, text[end : end + 40]))
    if _is_secret(value, password=bool(label["password"]), signed=signed, stated=stated):
        return start, start + len(value)
    return None


def _is_secret(value: str, *, password: bool, signed: bool, stated: bool) -> bool:
    """`signed`: a colon or an equals sign comes before it. `stated`: and no sentence goes on after it."""
    if len(value) < 4 or values.is_stand_in(value):
        return False
    has_digits = any(map(str.isdigit, value))
    has_letters = any(map(str.isalpha, value))
    if password:
        if stated:
            return True
        if signed:
            return values.is_odd(value)
        is_unusual = (has_digits and len(value) >= 6) or values.look_of(value) == "random"
        is_option = value.startswith("--") or "=" in value.rstrip("=")
        return is_unusual and not is_option
    if " " in value or not value.isascii():
        return False
    if re.fullmatch(_DASHED_NAME, value):
        return stated and len(value) >= 24
    shortest = 8 if signed else 16
    return (has_digits and has_letters and len(value) >= shortest) or (stated and len(value) >= 20)
