"""Recognising URLs, host names, mail addresses and paths in text. `addresses` finds IP addresses."""

import re
from typing import NamedTuple

_FILE_EXTENSIONS = "md txt env json json5 yml yaml toml ini conf cfg pem key token kdbx gpg csv db sh py"
_FILE_ENDINGS = tuple(f".{extension}" for extension in _FILE_EXTENSIONS.split())
_NEITHER_FILE_NOR_HOST = (".js", ".service")  # Node.js, nginx.service

# The patterns are compiled on first use, since a one-shot hook seldom needs any.
_URL = r"(?i)\b[a-z][a-z0-9+]*://[^\s`|<>\"'«»()]+"  # https://wiki.example.com/en/home
_MAIL = r"(?<![\w/.+@-])(?:[\w.+-]+@|@(?=\w))[\w.-]*\w"  # ada@example.com, deploy@db1, @ada
_DOTTED = r"(?<![\w.-])(?:[\w-]{1,63}\.){1,12}[^\W\d_][\w-]*[^\W_]"  # wiki.example.com, notes.md
_NUMBERED = r"(?<![\w.-])[^\W\d][\w-]*[\d_][\w-]*"  # db1, web-01, id_rsa
_ROOTED = r"(?<![\w:/.~])(?:~|\.\.?)?/[\w./~-]*\w"  # /etc/nginx, ~/.ssh/config, ../notes
_RELATIVE = r"""(?x)
    (?<![\w.-]) [\w.-]+ / (?: [\w.-]+/[\w./-]* | [\w-]+\.\w+ | (?![\w.-]) )  # a/b/c, docs/a.md, docs/
    | (?<=`) [\w.-]+ / [\w./-]+ (?=`)                                        # `a/b`, which bare may be "and/or"
    | \b [A-Za-z]:\\ [^\s`]+                                                 # C:\Users
"""
_NOT_LOCAL = r"""(?x)
    [:@<>*$]                      # a URL, a remote, a placeholder, a pattern, a variable
    | \s[-/~]                     # a command with its arguments
    | ^ [\w-]+ (?:\.[\w-]+)+ /    # example.com/docs
    | ^ /+ $
"""
_QUOTED_OR_BARE = r"`([^`]+)`|([^\s`|]+)"  # `My Notes/a.md`, or one word
_JOINED_BEFORE = r"(?:[\w-]|\w\.)\Z"  # the "a." of a.example.com
_JOINED_AFTER = r"[\w-]|\.\w"  # the last "0" of 192.0.2.10


class Literal(NamedTuple):
    text: str
    start: int

    @property
    def end(self) -> int:
        return self.start + len(self.text)


def urls(text: str) -> list[Literal]:
    """Each URL, without the punctuation of its sentence."""
    return [Literal(url.text.rstrip(".,;:!?]*"), url.start) for url in _find(_URL, text)]


def without_urls(text: str) -> str:
    return re.sub(_URL, " ", text)


def mail_addresses(text: str) -> list[Literal]:
    """Mail addresses, logins such as deploy@db1, and handles."""
    return _find(_MAIL, text)


def dotted_names(text: str) -> list[Literal]:
    """The names of hosts and of files, inside URLs and paths too."""
    return _find(_DOTTED, text)


def numbered_names(text: str) -> list[Literal]:
    """Names that are no word of a language, as machines and keys have."""
    return _find(_NUMBERED, text)


def paths(text: str, *, rooted: bool = False) -> list[Literal]:
    """What is written as a path, on any machine. With `rooted`, only those that start with /, ~/ or ./."""
    if rooted:
        return _find(_ROOTED, text)
    return _find(_ROOTED, text) + _find(_RELATIVE, text)


def outermost(literals: list[Literal]) -> list[Literal]:
    """In order, and without those that are a part of another, as a host is of its URL."""
    kept: list[Literal] = []
    for literal in sorted(literals, key=lambda literal: (literal.start, -literal.end)):
        if not kept or literal.start >= kept[-1].end:
            kept.append(literal)
    return kept


def is_host(name: str) -> bool:
    """Whether a whole word is a dotted host name, and not a file's or a product's."""
    if name.lower().endswith(_FILE_ENDINGS + _NEITHER_FILE_NOR_HOST) or not re.fullmatch(_DOTTED, name):
        return False
    return name.rpartition(".")[2].isalpha()


def hosts(text: str) -> list[Literal]:
    """The dotted host names, in URLs and mail addresses too, but not the parts of a path."""
    names = []
    for name in dotted_names(text):
        in_path = text.endswith("/", 0, name.start) and not text.endswith("//", 0, name.start)
        is_login = text.startswith("@", name.end)
        if is_host(name.text) and not in_path and not is_login:
            names.append(name)
    return names


def local_paths(text: str) -> list[str]:
    """The files and folders of this machine that a short text names, as written. Backticks may hold spaces."""
    named = []
    for quoted, bare in re.findall(_QUOTED_OR_BARE, text):
        word = quoted or bare.lstrip("(\"'«").rstrip(".,;:)\"'»")
        if re.search(_NOT_LOCAL, word):
            continue
        anchored = word.startswith(("/", "~/", "./", "../"))
        quoted_path = bool(quoted) and "/" in word and " " not in word
        if anchored or quoted_path or word.endswith(("/", *_FILE_ENDINGS)):
            named.append(word)
    return named


def holds(text: str, literal: str) -> bool:
    """Whether a text has a literal whole: 192.0.2.1 is not in 192.0.2.10, nor example.com in a.example.com."""
    at = text.find(literal)
    while at >= 0:
        end = at + len(literal)
        joined_before = re.search(_JOINED_BEFORE, text[max(0, at - 2) : at])
        joined_after = re.match(_JOINED_AFTER, text[end : end + 2])
        if not joined_before and not joined_after:
            return True
        at = text.find(literal, at + 1)
    return False


def _find(pattern: str, text: str) -> list[Literal]:
    return [Literal(match[0], match.start()) for match in re.finditer(pattern, text)]
