"""Which files the Access section means. People name them in many ways, and each possible reading is closed."""

import glob
import os
import re
from collections.abc import Iterator

from msgspec import Struct

from openclaw_memory.system import resources
from openclaw_memory.text import literals
from openclaw_memory.workspace import Workspace

from . import approval

ANYWHERE = "**/"
_CODE = resources.stamp("core/access.py", "text/literals.py")
_NOTE = (".md", ".markdown")
_OUR_FOLDERS = ("memory", "wiki")
_MOST_WORDS = 4
"""In a name with spaces that is not in quotes."""

# The patterns are compiled on first use: what they find is cached.
_QUOTED = r"""`([^`]+)`|\]\(<?([^)>]+)>?\)|["«“]([^"»”]+)["»”]"""  # `a b.md`, [text](a.md), "a b.md"
_LINKED = r"\[\[([^\]|#]+)"  # [[shared/keys|the keys]]
_PLACE = r"(?:folder|directory|dir|file|note|папк\w*|каталог\w*|директори\w*|файл\w*|заметк\w*)"
_CALLED_A_PLACE = rf"""(?i)([\w.-]+)[`*"»”']*(?= {_PLACE}\b)|\b{_PLACE}:? (?=[`*"«“']*([\w.-]*\w))"""
"""`the vault folder`, `в папке vault`."""
_WORD = r"(?:\{[^{}\s]*\}|[^\s`|,;=()\[\]\"«»“”])+"  # shared/{keys,tokens}.md is one
_BRACES = r"(?P<before>.*?)\{(?P<options>[^{}]*,[^{}]*)\}(?P<after>.*)"  # shared/{keys,tokens}.md
_HOME = r"^\$\{?HOME\}?/"  # $HOME/, ${HOME}/
_EMPHASIS = r"^(\*{1,2}|_{1,2})(.+?)\1$"  # **keys.md**, _keys.md_
_ANCHOR = r"(?i)(\.md|\.markdown)[#:].*"  # keys.md#wiki, keys.md:12
_REMOTE_OR_COMMAND = r"[:@]|\s[-/~]"  # root@nas:/keys, cat ~/keys
_UP_TO_A_WORKSPACE = r"^.*/workspace[^/]*/|^\./"  # ~/.openclaw/workspace-ada/, ./
_WORKSPACE = r"(?i)^(?:\$\{?\w+\}?|<\w+>|\{\{? ?\w+ ?\}?\})/"  # $WORKSPACE/, <workspace>/, {workspace}/


class Name(Struct, frozen=True):
    text: str
    line: str
    sure: bool
    """It is written as a file or a folder. Any other word counts only if the workspace has one of that name."""


class Place(Struct, frozen=True):
    path: str
    """As `Workspace.path` reads it, or a pattern for paths inside the workspace."""
    line: str
    exists: bool


def places(workspace: Workspace) -> list[Place]:
    """What Access names, in the approved CORE.md or in the one that waits."""
    sections = approval.marking(workspace).sections
    text = "\n".join(section.text for section in sections if section.kind == "access")
    if not text:
        return []
    names = workspace.state.memo("access", _CODE + text, list[Name], lambda: _names(text))
    root = str(workspace.root)
    return list(dict.fromkeys(place for name in names for place in _places(root, name)))


def _names(text: str) -> list[Name]:
    return list(dict.fromkeys(name for line in text.split("\n") for name in _names_in(line) if name.text))


def _names_in(line: str) -> Iterator[Name]:
    plain = literals.without_urls(line.replace("file://", ""))
    for match in (*re.finditer(_LINKED, plain), *re.finditer(_CALLED_A_PLACE, plain)):
        yield Name(_cleaned(match[match.lastindex or 0]), line, sure=True)
    quoted = [match[match.lastindex or 0] for match in re.finditer(_QUOTED, plain)]
    words = re.findall(_WORD, plain)
    for written in (*quoted, *words):
        for name in map(_cleaned, _alternatives(written)):
            if _looks_like_a_path(name):
                yield Name(name, line, sure=True)
            elif name not in _OUR_FOLDERS and (written in quoted or written == words[-1]):
                yield Name(name, line, sure=False)
    for last, word in enumerate(words):
        if _cleaned(word).lower().endswith(_NOTE):
            for first in range(max(0, last - _MOST_WORDS + 1), last):
                yield Name(_cleaned(" ".join(words[first : last + 1])), line, sure=False)


def _alternatives(written: str) -> list[str]:
    """Each path of `shared/{keys,tokens}.md`."""
    match = re.fullmatch(_BRACES, written)
    if not match:
        return [written]
    return [match["before"] + option + match["after"] for option in match["options"].split(",")]


def _cleaned(written: str) -> str:
    name = written.strip().replace("\\_", "_").replace("\\", "/").replace("%20", " ")
    name = re.sub(_HOME, "~/", name)
    name = re.sub(_WORKSPACE, "", name).rstrip(".:!?")
    name = re.sub(_EMPHASIS, r"\2", name).strip("<>'‘’").lstrip("@").rstrip(".:")
    name = re.sub(_ANCHOR, r"\1", name)
    return name if re.search(r"\w", name) else ""


def _looks_like_a_path(name: str) -> bool:
    if re.search(_REMOTE_OR_COMMAND, name):
        return False
    return "/" in name or name.lower().endswith(_NOTE) or bool(literals.local_paths(name))


def _places(root: str, name: Name) -> Iterator[Place]:
    written = name.text
    path = os.path.join(root, os.path.expanduser(written))
    exact = [written + ending for ending in ("", ".md") if os.path.lexists(path + ending)]
    if not name.sure and os.path.isfile(f"{path}.md") and written.isupper():
        return  # `TOOLS` or `USER` as a word, and not the host's file
    if name.sure and not exact and "*" in written and "**" not in written:
        exact = glob.glob(os.path.expanduser(written), root_dir=root)
    yield from (Place(existing, name.line, exists=True) for existing in exact)
    if name.sure and (not exact or "*" in written):
        inside = written.removeprefix(f"{root}/").strip("/")
        if inside.startswith(("~", ".")) or written.startswith("/"):  # the workspace may have been elsewhere
            inside = re.sub(_UP_TO_A_WORKSPACE, "", inside)
        yield Place(ANYWHERE + inside, name.line, exists=False)


def matcher(patterns: list[str]) -> re.Pattern[str]:
    """For paths inside the workspace: those that a pattern names, in any case and with or without `.md`."""
    if not patterns:
        return re.compile(r"\A(?!)")  # fails at once, and not at each character
    wildcards = {r"\*\*/": "(?:.*/)?", r"\*\*": ".*", r"\*": "[^/]*", r"\?": "[^/]"}
    options = "|".join(re.escape(pattern.removeprefix(ANYWHERE)) for pattern in patterns)
    for wildcard, meaning in wildcards.items():
        options = options.replace(wildcard, meaning)
    return re.compile(rf"(?i)(?:^|/)(?:{options})(?:\.md|\.markdown)?(?:/|$)")
