"""Secrets that their own form gives away: random text that nothing calls an id, and the vendors' formats."""

import re
from collections.abc import Iterator
from functools import cache

from . import places, values
from .values import Span, compiled

_AS_KINDS = bytes(ord("a" if chr(byte).isalnum() or chr(byte) in "_+=.:-" else " ") for byte in range(256))
"""A table that turns each character which a key may hold into `a`, and any other into a space."""
_LONG_WORD = b"a" * 20
_LONGEST_VENDOR_KEY = 300
_WORD = r"[A-Za-z0-9_+=.:-]+"
_LONG_RUN = r"[A-Za-z0-9]{16,}|[\w-]{32,}"
_BODY = r"[A-Za-z0-9]{16,}"  # what follows a key's prefix
_PARTS = r"[A-Z]?[a-z]+|[A-Z]+|\d+"  # Kx8dPq has Kx, 8, d and Pq
_LETTERS_BETWEEN_DIGITS = r"\d[a-z]+\d"  # 4ab7
_NAME_BEFORE = r".*(?:=|[^\d]:)"  # API_KEY=, token:
_REST_OF_BASE64 = r"/[A-Za-z0-9+/]*={0,2}(?![\w.-])"  # /Ab3+x==
_SIGNED_TOKEN = r"eyJ[\w-]{8,2000}+\.[\w-]{8,}+\.[\w-]*"  # a JWT
_SAYS_SECRET = (
    r"(?i)(?<![a-z0-9])(?:[sr]k|[a-z]{0,6}(?:key|pat|sec|secret|token)|[a-z]{2,4}_v\d|xapp)"
    r"[-_](?:[a-z0-9]{1,12}[-_]){0,3}$"
)
"""A prefix such as `sk-or-v1-` or `shpat_` is a label that is written without a space."""
# One of these words, and up to four more, just before a token: "commit ", "the id of the folder is ".
_CALLED_AN_ID = (
    r"(?:(?<![a-z])(?:u?u?ids?|guid|hash|sha-?\d*|md5|commit|digest|checksum|integrity|fingerprint|etag|nonce|cursor"
    r"|pub(?:lic|lishable)?[ _-]?key|site[ _-]?key|address|wallet|identity|network|order|invoice|user"
    r"|tx|peer|verification|dkim1?|page ?token|открытый ключ|account|sender|folder|documents?|docs?|file|playlist"
    r"|form|survey|calendar|video|serial|tracking"
    r"|(?:spread)?sheets?|channel|revision|trace|request|base64)|[a-z]id|ssh-\w+|nistp\d+"
    r"|идентификатор|х[еэ]ш|коммит|отпечаток|публичный ключ|таблиц|документ|папк|адрес|кошел|文档|表格|地址|公钥|哈希)"
    r"(?:(?<=[а-я])[а-я]{0,3})?(?![a-z])[^\w\n]{0,6}(?:[^\W\d]{1,20}[^\w\n]{1,6}){0,4}$"
)
_AN_ID = (
    # Google's documents and forms
    r"1[\w-]{32}|1[\w-]{43}|1[\w-]{56}|1FAIpQL[\w-]+"
    r"|AKfy[\w-]+|(?:UC|PL)[\w-]{22,32}"  # its scripts, channels and playlists
    r"|0x[0-9a-fA-F]+|(?:[13T]|Qm|12D3)[1-9A-HJ-NP-Za-km-z]{25,50}"  # wallets, peers and content addresses
    r"|(?i:sha\d+[:-]|pk_(?:live|test)|cs_(?:live|test)|pub_).*"  # checksums and public keys
    r"|(?:AAAA[BCE]|MIGf|MIIBIj|age1|h1:).*"  # public keys of SSH, RSA and age; Go's checksums
)
_AFTER_PUBLIC_DATA = (
    r"(?:base64,|sha\d+-|\$2[aby]\$|\bh1:)\S*$"  # data:image/png;base64, or the start of a hash
    r"|v=dkim1;.*$"  # a DNS record
    r"|://\S*[?&](?!key)\w+=$"  # https://example.com/?page=
)
_EXTENSION = r"\.[a-z]{2,4}$"
_HEXADECIMAL = r"[0-9a-f-]+|[0-9A-F-]+"
_SHORT_ID = r"[a-z]{2,8}[_-][A-Za-z0-9]{,29}"  # cus_…, prj_…, chatcmpl-…
_PREFIXED_KEY = (
    r"(?![0-9a-f]+\b)[A-Za-z]{2,8}[_-][A-Za-z0-9]{40,}"  # a vendor's prefix and a long body
    r"|[0-9a-f]{32}\.[A-Za-z0-9]{16}"  # an id, a dot and a secret
)
_PUBLIC_BLOCKS = ("begin public key", "begin rsa public key", "begin certificate", "public key block")
_IN_SSH_PUBLIC_KEY = r"(?:ssh-\w+|nistp\d+) aaaa\S*$"  # ssh-ed25519 AAAA…


def find(text: str, lowered: str) -> Iterator[Span]:
    kinds = text.encode("ascii", "replace").translate(_AS_KINDS)  # many times quicker to look through than the text
    at = kinds.find(_LONG_WORD)
    while at >= 0:
        word = compiled(_WORD).match(text, at)
        if not word:
            return
        if runs := list(compiled(_LONG_RUN).finditer(word[0])):
            yield from _in_word(text, lowered, word, runs)
        at = kinds.find(_LONG_WORD, word.end())


def _in_word(text: str, lowered: str, word: re.Match[str], runs: list[re.Match[str]]) -> Iterator[Span]:
    """The key in one long word, whose `runs` are its long stretches of letters and digits."""
    offset = word.start()
    if "eyJ" in word[0] and (signed := compiled(_SIGNED_TOKEN).search(text, offset, word.end())):
        yield signed.span()
        return
    not_words = [run for run in runs if not _is_wording(run[0])]
    if not not_words:
        return
    start, end = _token_around(text, word, offset + not_words[0].start())
    token = text[start:end]
    if values.is_placeholder(token):
        return
    body = re.search(_BODY, token)
    if body and compiled(_SAYS_SECRET).search(token[: body.start()]):
        yield start, end
        return
    before = values.before(lowered, start, 80)
    if _is_public(lowered, start) or _is_plainly_no_key(token, before):
        return
    titles = (before, places.column_title(lowered, start))
    is_called_an_id = any(compiled(_CALLED_AN_ID).search(title) for title in titles)
    is_id = is_called_an_id or re.fullmatch(_SHORT_ID, token)
    looks_like_a_key = re.fullmatch(_PREFIXED_KEY, token) or any(_is_random(run[0]) for run in not_words)
    if looks_like_a_key and not is_id:
        yield start, end
        return
    is_twilio_account = is_called_an_id and token.startswith("AC")  # Twilio's rule takes these in too
    if len(token) < _LONGEST_VENDOR_KEY and not is_twilio_account:
        for rule in _vendor_rules():
            if key := rule.search(token):
                yield start + key.start(), max(start + key.end(), end)


def _is_plainly_no_key(token: str, before: str) -> bool:
    """A file's name, a known kind of id, a hash or a UUID. A label may still say otherwise."""
    if before.endswith(("/", "\\")) or re.search(_EXTENSION, token[-5:]):
        return True
    if re.search(_AFTER_PUBLIC_DATA, before):
        return True
    return bool(compiled(_AN_ID).fullmatch(token) or re.fullmatch(_HEXADECIMAL, token))


def _is_public(lowered: str, at: int) -> bool:
    """Whether a position is inside a public key or a certificate."""
    dashes = lowered.rfind("-----", max(0, at - 4000), at)
    if lowered.endswith(_PUBLIC_BLOCKS, 0, max(dashes, 0)):
        return "-----end" not in values.before(lowered, dashes, 30)
    return bool(compiled(_IN_SSH_PUBLIC_KEY).search(lowered, max(0, at - 800), at))


def _token_around(text: str, word: re.Match[str], at: int) -> Span:
    """The whole key, with its prefix and without the `NAME=` or `name:` before it."""
    named = re.search(_NAME_BEFORE, text[word.start() : at])
    start = word.start() + (named.end() if named else 0)
    end = word.end()
    if text.startswith("/", end) and not text.endswith("/", 0, word.start()):  # base64 has slashes
        rest = compiled(_REST_OF_BASE64).match(text, end, end + 200)
        end = rest.end() if rest else end
    return start, start + len(text[start:end].rstrip(".:"))


def _is_wording(run: str) -> bool:
    """Words joined by dashes or in camel case, perhaps with a number or a date."""
    parts = re.findall(_PARTS, run)
    if run.isalnum() and len(parts) <= 2:
        return len(run) not in (20, 36)  # AWS's and GitHub's keys may be all letters, by chance
    has_long_parts = len(run) > 3.6 * len(parts)
    longest_part = max(map(len, parts), default=0)
    return has_long_parts and longest_part < 16 and not re.search(_LETTERS_BETWEEN_DIGITS, run)


def _is_random(run: str) -> bool:
    """Names in camel case have few and long parts; random letters and digits have many short ones."""
    parts = re.findall(_PARTS, run)
    letters = sum(map(len, parts))
    if letters < 24 or len(re.findall("[A-Z]", run)) < 4 or len(re.findall("[a-z]", run)) < 4:
        return False
    return letters < 2.9 * len(parts)


@cache
def _vendor_rules() -> list[re.Pattern[str]]:
    """The key formats that detect-secrets knows. It is slow to import, so only a suspect word loads it."""
    from detect_secrets.core.plugins.util import get_mapping_from_secret_type_to_class

    detectors: list[type] = list(get_mapping_from_secret_type_to_class().values())
    keys = [detector for detector in detectors if "IPPublic" not in detector.__name__]
    return [rule for detector in keys for rule in getattr(detector, "denylist", ())]
