"""Whether a word can be a secret at all, and what all kinds of rule share."""

import re
from collections.abc import Iterable
from functools import cache
from typing import Literal

Span = tuple[int, int]
Look = Literal["unmistakable", "strong", "random", "wordy", "key"]
"""Such as Maple!Rock42, Winter2027!, Kx8dPq2LmZ, tigerlily77, and twenty or more random characters."""

CJK = "\u3000-\u30ff\u4e00-\u9fff\uff00-\uffef"
"""Chinese and Japanese letters and punctuation, which end a value as a space would."""

_REFERENCE = (
    r"\$\{?[A-Z_][A-Z0-9_]*\}?(?:[/:.].*)?|\$[a-z_]+|\$[({].*|\$env:.*|%\w+%?|!(?:secret|vault|ref)"  # a variable
    r"|[A-Z][A-Z0-9]*(?:_[A-Z][A-Z0-9]*)+(?:_\d\d?)?"  # DB_PASSWORD
    r"|required\|.*|[a-z]+(?:Password|Token|Secret|Key)"  # required|min:8, dbPassword
    r"|(?:env|file|vault|agent|keychain|arn|secretref):.*"  # env:TOKEN
    r"|<.*|\{\{.*|\{\w+\}.*|\[.*\]|\(.*\)|\{.*\}|[\[({][^\W\d]*"  # a gap to fill, or a remark
    r"|(?:[~.]{0,2}/[\w .@~/*-]*|[A-Za-z]:\\.*|[a-z]+://.*)"  # a place
    r"|[\w ./-]*\.(?:md|txt|env|json5?|ya?ml|toml|ini|conf|cfg|pem|key|pub|token|kdbx|gpg|age|csv|db|sh|py|[jt]s)"
    r"(?::\d+)?"  # a file, or a line of it
    r"|(?:(?:[a-zа-яё_.-]+|[A-Z_]+|[A-Z][a-z]+)\d{0,4}/)+[\w.-]*|\.[a-z.]+|id_[a-z0-9_]+"  # a path
    r"|(?![A-Z][a-z]+\(\d)[A-Za-z_.]+[(\[].*|.*\]\(.*"  # code, a link
    r"|\d{1,3}-[a-zа-я]+|[a-z_]+(?:\.[A-Za-z_-]+)+(?:-\d+)?"  # a length, an attribute
    r"|\d{4}-\d\d-\d\d(?:T[\d:.Z+]+)?"  # a date
    r"|[\w.+-]+@(?:[a-z0-9-]+\.)+[a-z]{2,}|(?:\w+@)?\d{1,3}(?:\.\d{1,3}){3}(?:[:/]\d+)?"  # an address
    r"|0x[0-9a-fA-F]{8}|0x[0-9a-fA-F]{40}|\$(?:2[aby]|argon2\w*|[156y])\$.*"  # an error, a wallet, a password's hash
    r"|\$[\d.,]+[kKMB]?"  # a price
    # an algorithm: scram-sha-256
    r"|(?i:(?:(?:scram|hmac|pbkdf|aes|sha|rsa|gcm|cbc|oauth|md)[-_]?(?:128|256|384|512|2048|4096|2\.0|[125])?[-_]?)++)"
)
_PLACEHOLDER = (
    r"(?i)(?:^|[_:@-])(?:your|ваш|тво[йя])"  # your-token
    r"|(?:^|[_-])(?:my|some|the|new|old)[_-](?:\w+[_-])?(?:api|secret|pass|token|key)\D*$"  # my_api_key
    r"|[_-](?:here|сюда|здесь)$|example|placeholder"  # token-here
    r"|change[_-]?(?:me|this)$|^(?:replace|insert|paste|enter)[_-]"  # changeme, paste_it
    r"|redacted|dummy|x{5}|(?:^|[_-])x{3}|\*{3}|•{3}|_{4}|0{12}|\.{3}|…|^[\W_]+$"  # sk-xxx, ***, abc...
)
_NOT_A_WORD = (
    r"^[*#@/+-]|\*\*|[?&]\w+=|^[\w/.-]+#[a-z-]+$|^![a-zA-Z]+[:^]|%[23][0-9A-F]|\\"  # a part of a link or of markup
    r"|@(?:v?\d+\.|latest|sha|[A-Z_.-]+$)|^[0-9a-f]{7,12}$"  # a package, a gap to fill, a commit
    r"|![A-Z]{1,2}(?:\d+(?::\w+)?$|\$)|^\$\d+[.,kKMB]|\d%$"  # a sheet's cell, a price, a share
    r"|^[0-9a-f]{16}#\d+$"  # the record's key for a turn that its host gave no id: 12135e02841f28a9#1
)
_OUTCOME = (
    r"(?i)done|okay|fail|error|success|weak|strong|wrong|correct|unavailable"
    r"|[а-яё]{3,}(?:[её]н[аоы]?|ан[оы]|ется|ится|ует|ает|шно|рно|[рнж]ый)"
)
"""How a password stands, or how a check of it went."""
_ODD = r"[\d!@#$%^&*_+]|[a-zа-я][A-ZА-Я]|-.+-.+-"  # tiger7, tigerLily, red-fox-old-oak
_HAS_A_SIGN = r"\w[!#$%^&*+@]|^[!$%^&]\w"  # Winter!, !winter
_SIGN_INSIDE = r"\w[!#$%^&*@]\w"  # Maple!Rock
_UNMISTAKABLE = r"(?=.{9,32}$)[\w!#$%^&*@+-]*\w[!#$%^&*]\w[\w!#$%^&*@+-]*"  # Maple!Rock42
_PATH_VERSION_OR_DATE = r"[/=:]|\.[a-z]{2,}$|\d\.\d|\d{4}-\d\d"  # logs/app1, app1.log, v1.2, 2027-01
_TECHNICAL_NAME = r"[A-Z]+v?-?\d+[a-z]?|[A-Za-z]+\d[a-z]{0,2}|[a-z]+\d[a-z]+\d"  # SHA256, OAuth2, v1beta2
_NUMBERED = r"\d\d|\d\D|[a-z][-._][A-Z][a-z]+[-._]\d"  # tigerlily77, tiger7lily, Blue-Fox-7
_PARTS = r"[A-ZА-Я]?[a-zа-я]+|[A-ZА-Я]+|\d+"  # Kx8dPq has Kx, 8, d and Pq
_CAMEL_PARTS = r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])"  # getHTTPCode has get, HTTP and Code
_HUMP = r"[a-z][A-Z]"
_LETTER_BY_DIGIT = r"[A-Za-z]\d|\d[A-Za-z]"
_NOT_IN_A_KEY = r"[^\w.:+/=~-]|/[a-z]{4,}/"  # an unusual sign, or a folder
_THREE_LETTERS = r"[^\W\d_]{3}"
_VOWEL = r"(?i)[aeiou]"
_ENDS_IN_ED = "[a-z]{3,}ed"
_VERB_PREFIX = "^(?:un|re|de|mis|dis|out)"
_NOT_A_PASSWORD = frozenset(
    """none null true false empty unknown required optional changed rotated expired hidden redacted same yes string
    password passwd pass secret token vault keychain keepass keepassxc bitwarden vaultwarden 1password lastpass todo
    unset disabled enabled passbolt stored kept see ask shared generated undefined default missing valid invalid
    forgotten pending sha256 argon2 argon2id bcrypt base64 oauth2 ed25519 text boolean
    нет неизвестен изменён изменен сменён пустой пароль скрыт отключён отключен обязателен прежний
    уточнить забыт истёк утерян""".split()  # noqa: SIM905
)


@cache
def compiled(pattern: str) -> re.Pattern[str]:
    """On first use, since most texts need few of the patterns and a one-shot hook pays for each."""
    return re.compile(pattern)


def positions(lowered: str, cues: Iterable[str]) -> list[int]:
    """Where any of the cues starts. This is several times quicker than one pattern with alternatives."""
    starts = set()
    for cue in cues:
        first = lowered.find(cue[0])  # one character is looked for far more quickly, and most texts have one script
        at = lowered.find(cue, first) if first >= 0 else -1
        while at >= 0:
            starts.add(at)
            at = lowered.find(cue, at + 1)
    return sorted(starts)


def before(text: str, at: int, most: int) -> str:
    """Up to so many characters before a position. Every look around is bounded, which keeps the time linear."""
    return text[max(0, at - most) : at]


def line_before(text: str, at: int, most: int) -> str:
    return before(text, at, most).rpartition("\n")[2]


def line_after(text: str, at: int, most: int) -> str:
    return text[at : at + most].partition("\n")[0]


def last_group(match: re.Match[str]) -> Span:
    """Where the value is, for a pattern whose every alternative captures it in a group of its own."""
    return match.span(match.lastindex or 0)


def is_placeholder(value: str) -> bool:
    return bool(compiled(_PLACEHOLDER).search(value))


def is_stand_in(value: str) -> bool:
    """It says where the secret is or what kind it is, or it waits to be filled in."""
    return value.lower() in _NOT_A_PASSWORD or bool(compiled(_REFERENCE).fullmatch(value)) or is_placeholder(value)


def is_outcome(value: str) -> bool:
    return bool(compiled(_OUTCOME).fullmatch(value)) or _is_a_participle(value.lower())


def _is_a_participle(word: str) -> bool:
    """The verb of "rotated" has other forms in use, and "wicked" has none. A word that no list has is a term."""
    if not re.fullmatch(_ENDS_IN_ED, word):
        return False
    from openclaw_memory.text.frequency import RAREST, zipf

    stem = re.sub("i$", "y", word.removesuffix("ed"))
    stems = (stem, re.sub(_VERB_PREFIX, "", stem))
    has_other_forms = any(zipf(root + ending) > RAREST for root in stems for ending in ("e", "ing", "ion"))
    return has_other_forms or max(map(zipf, stems)) >= zipf(word)


def is_odd(value: str) -> bool:
    """No word of a language is written so."""
    return bool(re.search(_ODD, value))


def look_of(word: str) -> Look | None:
    """How a word differs from a word of a language, a name, a version or an address; None if it does not."""
    if len(word) < 6 or not re.search(r"[^\W\d_]", word):
        return None
    look = _look_of(word)
    return None if look is None or is_stand_in(word) else look


def _look_of(word: str) -> Look | None:
    if compiled(_NOT_A_WORD).search(word):
        return None
    has_digit = bool(re.search(r"\d", word))
    has_both_cases = word not in (word.lower(), word.upper())
    if re.search(_HAS_A_SIGN, word) and len(word) < 50 and not is_key_like(word):
        if has_digit and has_both_cases and re.fullmatch(_UNMISTAKABLE, word):
            return "unmistakable"
        if has_digit or (has_both_cases and re.search(_SIGN_INSIDE, word)):
            return "strong"
        return None
    if is_key_like(word) and len(word) >= 20:
        return "key"
    if not has_digit:
        return _look_of_letters(word)
    if re.search(_PATH_VERSION_OR_DATE, word) or re.fullmatch(_TECHNICAL_NAME, word) or len(word) < 8:
        return None
    has_short_parts = len(word) < 2.8 * len(re.findall(_PARTS, word))
    if word.isalnum() and has_short_parts:
        return "random"
    has_a_word = has_both_cases or re.search(_THREE_LETTERS, word)
    return "wordy" if has_a_word and re.search(_NUMBERED, word) else None


def _look_of_letters(word: str) -> Look | None:
    """Random letters change case more often than a name in camel case does, and have fewer vowels."""
    if len(word) < 8 or not word.isalpha() or not word.isascii() or len(re.findall(_HUMP, word)) < 2:
        return None
    has_short_parts = len(word) < 3 * len(re.findall(_CAMEL_PARTS, word))
    has_few_vowels = len(word) > 5 * len(re.findall(_VOWEL, word))
    return "random" if has_short_parts or has_few_vowels else None


def is_key_like(word: str) -> bool:
    """Long, and not made of words."""
    if len(word) < 16 or not word.isascii() or " " in word or is_stand_in(word):
        return False
    if re.search(_NOT_IN_A_KEY, word):
        return False
    mixes_in_digits = len(re.findall(_LETTER_BY_DIGIT, word)) >= 4
    changes_case_often = len(word) < 4.5 * len(re.findall(_HUMP, word))
    return mixes_in_digits or changes_case_often
