"""What a tool call would do: the files it touches, the hosts it reaches and the text it leaves or sends."""

import os
import re
from collections.abc import Callable
from typing import Literal

from msgspec import Struct

UNKNOWN = "\ue000"
"""Stands in a word for what only running the command would tell."""
_FIRST_SELECTION = 0xE100
# "nginx.conf", "/etc/hosts", "daemon.json"
_SETTINGS = (
    r"(?i)(\.(conf|cfg|ini|env|service|zone|ovpn|tf|tfvars|ya?ml|toml|sh)|(^|\W)(hosts|Caddyfile|\.ssh/config))$|^/etc/"
    r"|\.(nft|nginx|netdev|network|rules|properties|hcl)$|(^|/)sshd?_config$|(config|settings|daemon)[\w.-]*\.json$"
)
# "docs/README.md"
_MANUALS = r"(?i)(^|/)(readme|tutorial|primer)[^/]*$"
# "config.example.yaml", "tests/site.conf"
_SAMPLES = r"(?i)example|sample|template|demo|\b(docs?|tests?)/"
_TESTS = r"(^|/)test_[^/]*$|[._](test|spec)\.\w+$"  # "test_app.py", "app.spec.ts"
_MAX_PATH = 4096

Op = Literal["read", "scan", "append", "write", "edit", "remove", "mode", "lock"]
"""`scan` reads a whole tree, `write` replaces a file, `edit` changes it in place.

`mode` changes its permissions, and `lock` does so that its owner cannot read it.
"""
Change = Callable[[str], str | None]
"""From a file's text to its text afterwards, or None when that cannot be told."""


class Touch(Struct, frozen=True):
    op: Op
    path: str
    """Absolute, but it may hold wildcards and UNKNOWN."""
    change: Change | None = None
    select: Callable[[str], bool] | None = None
    """Only the files under `path` that this accepts are touched."""
    source: str | None = None
    """The file or tree that is copied to `path`."""
    text_of: Callable[[str], str | None] | None = None
    """From a selected file's path to its text afterwards."""

    @property
    def only_reads(self) -> bool:
        return self.op in ("read", "scan")


class Text(Struct, frozen=True):
    text: str
    code: bool = False
    live: bool = False
    """A setting that a system will act on, where no address is an example."""


class Effects(Struct):
    touches: list[Touch] = []
    hosts: list[str] = []
    script_hosts: list[str] = []
    """Hosts named in a script on disk, whose author may be a person."""
    texts: list[Text] = []
    programs: list[list[str]] = []
    """Every command that would run here, without its wrappers; the first word is a bare name."""
    own_folders: list[str] = []
    """Where each `openclaw-memory` among them would start."""
    remote_commands: list[list[str]] = []
    """The same for another machine or a container."""
    selections: list[tuple[str, Callable[[str], bool]]] = []
    links: dict[str, str] = {}
    """Links that the call itself makes."""
    written: dict[str, str] = {}
    """Files that the call itself writes, with their text."""

    def select(self, folder: str, accepts: Callable[[str], bool]) -> str:
        """A one-character word that stands for some files under a folder, as `find` would list them."""
        self.selections.append((folder, accepts))
        return chr(_FIRST_SELECTION + len(self.selections) - 1)

    def selection(self, word: str) -> tuple[str, Callable[[str], bool]] | None:
        index = ord(word) - _FIRST_SELECTION if len(word) == 1 else -1
        return self.selections[index] if 0 <= index < len(self.selections) else None

    def touch(self, op: Op, word: str, cwd: str, change: Change | None = None, source: str | None = None) -> None:
        if selection := self.selection(word):
            self.touches.append(Touch(op, selection[0], change, selection[1]))
        elif word and word != "-" and len(word) < _MAX_PATH and "\0" not in word:
            path = absolute(word, cwd)
            for link, target in self.links.items():
                if f"{os.path.normpath(path)}/".startswith(f"{link}/") and (op != "remove" or path != link):
                    path = target + os.path.normpath(path)[len(link) :]
            if not path.startswith("/dev/"):
                self.touches.append(Touch(op, path, change, source=source))

    def write(self, op: Op, word: str, cwd: str, text: str) -> None:
        """Replace a file with a text, or append it."""
        if op == "append":
            self.touch(op, word, cwd, lambda old: old + text)
        else:
            self.touch(op, word, cwd, lambda _old: None if UNKNOWN in text else text)
            self.written[os.path.normpath(absolute(word, cwd))] = text
        if not word.startswith("/dev/"):
            self.texts.append(file_text(text, word))


def absolute(word: str, cwd: str) -> str:
    return word if word.startswith(UNKNOWN) else os.path.join(cwd, os.path.expanduser(word))


def is_vague(path: str) -> bool:
    """Whether a path holds UNKNOWN or is made from a selection."""
    return not path.isascii() and any(UNKNOWN <= char <= "\uf8ff" for char in path)


def file_text(text: str, path: str) -> Text:
    """What a text says once it is in that file: in tests and their data, every address is an example."""
    code = _is_code(path)
    is_a_test = code and re.search(_TESTS, path)
    if is_a_test or os.path.basename(os.path.dirname(path)) in ("fixtures", "testdata"):
        return Text("", code)
    live = re.search(_SETTINGS, path) is not None and not re.search(_SAMPLES, path)
    is_a_manual = re.search(_MANUALS, path) is not None
    return Text(text, code or live or is_a_manual, live)


def _is_code(path: str) -> bool:
    name = os.path.basename(path).lower()
    prose = ("", ".md", ".mdx", ".markdown", ".txt", ".rst", ".adoc", ".html", ".log", ".csv", ".eml")
    return os.path.splitext(name)[1] not in prose or name in ("dockerfile", "makefile", ".env", "vagrantfile")


def small_text(path: str, limit: int = 2**20) -> str | None:
    """A regular file's text, or None when it is missing, unreadable or large."""
    try:
        if os.path.isfile(path) and os.path.getsize(path) <= limit:
            with open(path, encoding="utf-8-sig", errors="replace") as file:
                return file.read()
    except OSError:
        pass
    return None
