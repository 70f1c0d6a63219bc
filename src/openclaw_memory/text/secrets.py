"""Removing secrets from text, in linear time. Paths, variable names, hashes and prose are never touched."""

import re
from collections.abc import Iterator
from functools import cache

MASK = "[secret]"
Span = tuple[int, int]

# Found in lowercased text. Each of the rules below is tried only where one of these stands.
_CUE = (
    r"pass|pw|pin|secret|token|key|bearer|basic |парол|пасс|пин|токен|ключ|секрет|://|-----begin|mysql|-u |--user"
    r"|redis-cli |docker login |identified |credentials|authorization:|sessionid|sig="
)
_PASSWORD = r"(?<!1)pass(?:words?|wd|phrase|code)|(?<![a-z])(?:pass|pwd?)(?= ?[\"']?[:=])|парол[ьяюеи]м?|(?<!\w)пасс"
_LABELLED = (
    rf"(?:(?P<password>{_PASSWORD}|(?<=[_;])pwd|(?<!\w)(?:pin|пин)(?:[ -](?:code|код))?(?=: \d{{4,8}}(?![\w-]|\.\d)))"
    r"|secret|token|(?:(?<=[_-])|(?<=api)|(?<=api )|(?<=access )|(?<=secret )|(?<=account))key|токен|секрет|ключ"
    r"|(?<=my )key|authorization|sessionid(?==)|(?<=[?&])sig)(?!\w)"
    r"(?:(?:[ ](?:for|of|to|on|от|для|к|на|api|бота|[а-я]{1,20}(?=:))(?:[ ][\w.@-]{1,30}){0,4}?|[ ]\([\w -]{1,30}\))??"
    r"\\?[\"'*`]{0,3}(?:[ \t]{0,9}(?P<sign>:=|=>|->|[:=])[*]{0,2}[ \t]{0,9}"
    r"|(?:[ ](?:is[ ]now|is|was|это|теперь|[-–—|])|'s):?[ ]{1,9})|(?:[ ]api|[ ]бота)?[ ])"
    r"(?:\\?(?P<mark>[\"'`«“])(?P<quoted>[^\n\"'`»”]{1,200}?)\\?[\"'`»”]|(?P<bare>(?:[^\s\"'`]|\b'\b){1,4096}))"
)
_MENTION = (
    rf"(?:{_PASSWORD}|(?<=[/,] )pass|credentials)(?!\w)"
    r"((?:(?![.?]\s)[^\n]){0,80}\S*(?:(?<=:)\s{1,9}\S+(?=\s*(?:\n|$)))?)"
)
_NOT_A_KEY = r"(?:cache|idempotency|primary|foreign|sort|partition|active|routing|project|issue|public|ssh)[ _-]$"
_CREDENTIAL = (
    r"://[^\s/:@]{0,100}:([^\s/]{1,200}|(?!\d+/)[^\s@]{1,60})@[\w\[]|://([a-z0-9]{32,200})@"
    r"|(?:redis-cli [^\n]{0,120}?(?<= )-a|docker login [^\n]{0,120}?(?<= )-p) ['\"]?([^\s'\"]{3,200})"
    r"|(?:identified by|(?:(?<=with )|(?<=encrypted ))password) '([^\n']{3,200})'"
    r"|(?:bearer|(?<=: )basic) (?=[^\s]{0,80}[\d=])([\w.~+/=-]{12,4096})"
    r"|mysql\w{0,9} [^\n]{0,120}?(?<= )-p['\"]?([^\s'\"]{3,200})"
    r"|(?<=ssh)pass -p ?['\"]?([^\s'\"]{3,200})"
    r"|(?<= )(?:-u|--user) ['\"]?[a-z][\w.@-]{0,60}:(?=[^\s'\"]{0,60}[^a-z\s'\"])([^\s'\"]{4,200})"
    r"|(-----begin [a-z0-9 ]{0,20}private key[a-z ]{0,9}-----"
    r"(?:(?:\s|\\n)++(?:[a-z0-9+/=]{16,}+|[a-z0-9+/=]++(?=\s|\\n)(?![ ][a-z])|(?:proc-type|dek-info|version):.*+))*+"
    r"(?:(?:\s|\\n)*+-----end [a-z0-9 ]{0,40}-----)?)"
)
_LONG_WORD = r"[A-Za-z0-9_+=.:-]{20,}"
_ISSUED = (
    r"(?<![A-Za-z0-9])(?:(?:[sr]k[-_]|xai-|gsk_|gh[pousr]_|github_pat_|glpat-|xox[a-z]-|xapp-|hf_(?![a-z]+[-_])|npm_|pypi-|hvs\.|AIza"
    r"|ya29\.|dop_v1_|shpat_|whsec_|tskey-|y0_|AGE-SECRET-KEY-)"
    r"(?=[\w-]{0,90}?(?:[A-Za-z0-9]{20}|\d{4}|[A-Za-z\d]{6}\d[A-Za-z\d]{5}|[a-z][A-Z][A-Za-z\d]{10}|[A-Z\d]{12}))"
    r"[\w-]{16,}|A[KS]IA[A-Z0-9]{16}\b|eyJ[\w-]{8,2000}+\.[\w-]{8,}+\.[\w-]*)|(?<!\d)\d{8,10}:[\w-]{35}(?![\w-])"
)
_REFERENCE = (
    r"(?:[$%]\{?\(?[A-Z_]|\$[a-z_]+$|\$[({]|[<{\[(]|[~.]{0,2}/|[A-Za-z]:\\|[a-z]+://|\*+$|x+$|\.\.\.|…).*"  # a stand-in
    r"|[A-Z][A-Z0-9]*(?:_[A-Z][A-Z0-9]*)+(?:_\d\d?)?|(?:env|file|vault|agent):.*"  # a variable
    r"|[\w ./-]*\.(?:md|txt|env|json5?|ya?ml|toml|ini|conf|cfg|pem|key|pub|token|kdbx|gpg|age|csv|db|sh|py)"  # a file
    r"|(?:(?:[a-zа-яё_.-]+|[A-Z_]+|[A-Z][a-z]+)\d{0,4}/)+[\w.-]*|\.[a-z.]+|id_[a-z0-9_]+"  # a path
    r"|(?![A-Z][a-z]+\(\d)[A-Za-z_.]+[(\[].*|.*\]\(.*"  # code, a link
    r"|\d{1,3}-[a-zа-я]+|[a-z_]+(?:\.[A-Za-z_]+)+|\d{4}-\d\d-\d\d"  # a length, an attribute, a date
)
_NOT_A_PASSWORD = (
    "none null true false empty unknown required optional changed rotated expired hidden redacted same yes string "
    "password secret vault keychain keepass keepassxc bitwarden vaultwarden 1password lastpass todo unset disabled "
    "passbolt stored kept see ask same shared generated "
    "нет неизвестен изменён изменен сменён пустой пароль скрыт sha256 argon2 base64 oauth2"
)


def find_secrets(text: str) -> list[Span]:
    """The start and end of each secret, in order."""
    merged: list[Span] = []
    for start, end in sorted([*_announced(text), *_shaped(text)]):
        if merged and start <= merged[-1][1]:
            merged[-1] = (merged[-1][0], max(end, merged[-1][1]))
        else:
            merged.append((start, end))
    return merged


def redact(text: str) -> str:
    """Text with each secret masked and as many lines as before."""
    parts, done = [], 0
    for start, end in find_secrets(text):
        parts += [text[done:start], MASK, "\n" * text.count("\n", start, end)]
        done = end
    return "".join([*parts, text[done:]])


def _announced(text: str) -> Iterator[Span]:
    """Secrets that the words before them give away."""
    lowered, done = text.replace("İ", "I").replace("\xa0", " ").lower(), 0  # İ alone has a longer lower case
    for cue in re.finditer(_CUE, lowered):
        if cue.start() < done:
            continue
        if found := _compiled(_CREDENTIAL).match(lowered, cue.start()):
            start, end = found.span(found.lastindex or 0)
            if not re.fullmatch(
                r"\$[A-Za-z_]+|\$[A-Z_{(].*|[<{\[*].*|[A-Z]+(_[A-Z]+)+|PASS(WORD)?|pass(word)?", text[start:end]
            ):
                done = end
                yield start, end
        elif span := _labelled(text, lowered, cue.start()) or _mentioned(text, lowered, cue.start()):
            done = span[1]
            yield span


def _labelled(text: str, lowered: str, at: int) -> Span | None:
    """The value that directly follows a label."""
    found = _compiled(_LABELLED).match(lowered, at)
    if not found or (found[0].startswith(("key", "ключ")) and re.search(_NOT_A_KEY, lowered[max(0, at - 12) : at])):
        return None
    start, end = found.span("quoted" if found["mark"] else "bare")
    value = text[start:end] if found["mark"] else re.split(r"[&;]\w+=", text[start:end])[0].rstrip(".,;:)}*|")
    end = start + len(value)
    alone = re.match(r"[,;&)}]|[.*]*[ \t|]*(?:\r?\n|$)", text[end : end + 40])
    stated = bool(found["sign"] and (found["mark"] or alone or text[start - 1] == "="))
    if found[0].startswith("ключ") and re.fullmatch(r"[A-Z]+-\d+", value):  # an issue's key
        return None
    signed = bool(found["sign"] or (found[0].startswith("token is ") and alone))
    assigned = text[start - 1] == "=" and len(value) >= 12 and value.isalpha()
    return (start, end) if _is_secret(value, bool(found["password"]) or assigned, signed, stated) else None


def _mentioned(text: str, lowered: str, at: int) -> Span | None:
    """A word that looks like a password, later in a sentence that speaks of one: "the password I set is Xy7!abc"."""
    found = _compiled(_MENTION).match(lowered, at, at + 240)
    if not found:
        return None
    changed = re.search(r"(?:set|chang|[сз]мени|поменя)[\w ]{1,20}$", lowered[max(0, at - 30) : at])
    for word in re.finditer(
        r"(?:<?/[a-z]+>|(?:admin|root)/)|([^\s\"'`«»“”<>,;]+)", text[found.start(1) : found.end(1)]
    ):
        start, value = found.start(1) + word.start(), (word[1] or "").rstrip(".:)*|")
        if len(value) < 6 or not re.search(r"\d", value) or not _is_secret(value, True, True, False):
            continue
        before = lowered[max(at, start - 9) : start].rstrip("`\"'*«")
        named = re.search(r"\b(?:in|for|of|on|at|with|by|see|via|в|от|для|к|из|через) $", before)
        strong = re.search(r"[a-zа-я]", value) and re.search(r"[A-ZА-Я]|[!#$%^&*]", value)
        plain = re.search(r"[(\[=/]|^[*#]|\.[a-z]{2,}$|^[A-Z]+v?\d+[a-z]?$|^[A-Za-z]+\d[a-z]{0,2}$", value)
        chosen = changed and before.endswith((" to ", " на ")) and value.isalnum()
        if chosen or (strong and not (named or plain)):
            return start, start + len(value)
    return None


def _is_secret(value: str, password: bool, signed: bool, stated: bool) -> bool:
    """`signed`: a colon or an equals sign comes before it. `stated`: and no sentence goes on after it."""
    if len(value) < 4 or value.lower() in _NOT_A_PASSWORD.split() or _compiled(_REFERENCE).fullmatch(value):
        return False
    digits, letters = any(map(str.isdigit, value)), any(map(str.isalpha, value))
    if password:
        odd = digits or bool(re.search(r"[!@#$%^&*_+]|[a-z][A-Z]|-.+-.+-", value))
        return stated or (odd if signed else digits and len(value) >= 6)
    if " " in value or not value.isascii():
        return False
    return (digits and letters and len(value) >= (8 if signed else 16)) or (stated and len(value) >= 20)


def _shaped(text: str) -> Iterator[Span]:
    """Secrets that their own form gives away."""
    for word in re.finditer(_LONG_WORD, text):
        start = word.start()
        issued = [(start + each.start(), start + each.end()) for each in _compiled(_ISSUED).finditer(word[0])]
        yield from issued
        before = text[max(0, start - 80) : start]
        if issued or re.search(r"(?:ssh-\w+ |nistp\d+ |base64,|(?i:sha\d+[:-]))\S*$", before + word[0][:7]):
            continue  # a public key, an image or a checksum
        if re.search(r"(?:hooks\.slack\.com/services|discord\.com/api/webhooks)/[\w/]*$", before):
            yield word.span()
        elif not (before.endswith(("/", "\\")) or re.search(r"\.[a-z]{2,4}$", word[0][-5:])):
            yield from _unlabelled(word[0], start)


def _unlabelled(word: str, offset: int) -> Iterator[Span]:
    suspect = False
    for run in re.finditer(r"[A-Za-z0-9]{20,}", word):
        if re.fullmatch(r"[0-9a-f]+|[0-9A-F]+", run[0]) or run[0].isalpha():
            suspect |= len(run[0]) == 32 and word[run.end() :].startswith("-")  # a hash, unless it has a suffix
        elif _is_random(run[0]):
            yield offset + run.start(), offset + run.end()
        else:
            suspect = True
    if suspect and len(word) < 300:
        for rule in _vendor_rules():
            if found := rule.search(word):
                yield offset + found.start(), offset + found.end()


def _is_random(run: str) -> bool:
    """Names in camel case have few and long parts; random letters and digits have many short ones."""
    parts = re.findall(r"[A-Z]?[a-z]+|[A-Z]+|\d+", run)
    return len(run) >= 24 and run not in (run.lower(), run.upper()) and len(run) / len(parts) < 2.9


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern)


@cache
def _vendor_rules() -> list[re.Pattern[str]]:
    """The key formats that detect-secrets knows. It is slow to import, so only a suspect word loads it."""
    from detect_secrets.core.plugins.util import get_mapping_from_secret_type_to_class

    detectors: list[type] = list(get_mapping_from_secret_type_to_class().values())
    return [rule for each in detectors if "IPPublic" not in each.__name__ for rule in getattr(each, "denylist", ())]
