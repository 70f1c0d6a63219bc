"""A drafted fact or rule: where it may stand, and the file that a list of them makes."""

import os
import re
from collections.abc import Iterable
from typing import NamedTuple

from openclaw_memory.core.model import NOT_HERE, PUBLIC, TITLES
from openclaw_memory.system import resources
from openclaw_memory.text import literals, private
from openclaw_memory.text.addresses import find_addresses
from openclaw_memory.text.markdown import one_line
from openclaw_memory.text.secrets import MASK, find_secrets
from openclaw_memory.workspace import Workspace

from .material import FILES, Line

SECTIONS = TITLES | {
    "private_rules": ("Private rules", "Закрытые правила"),
    "other": ("Other facts", "Прочие факты"),
}
"""The last two are no sections of ours, and so are private."""
SENTENCES = ("rules", "private_rules", "issues")
"""The sections whose entries need no name."""
NAMES = {"name": ("Name", "Имя"), "role": ("Role", "Роль"), "owner": ("Owner", "Владелец")}
MAX_CHARS = 400
_LONGEST_KEY = 70
_SOURCED = r"- (?P<text>.+) <!-- (?P<source>\S+\.md:\d+) -->"  # - Server 1: 192.0.2.10 <!-- TOOLS.md:12 -->
_COLON = r"\s*[:：]\s*"
_COMMENT_MARK = r"<! ?--|-->"
_PLACEHOLDER = r"[_*]\(.*\)[_*]$"  # _(pick something you like)_
_STARTS_A_BLOCK = r"#+ |```|>"  # a heading, a fence or a quote
_SLASHED_NAME = r"`([\w-]+/[\w.:-]+)`"  # `acme/website`
_PATH_PATTERN = r"YYYY|ГГГГ|\{.+\}"  # memory/YYYY-MM-DD.md, logs/{name}.txt
_ID_OR_OUTSIDE_PATH = r"\d{6}|(?<![\w.])~?/[\w.]+/"  # -1001234567, /srv/app, ~/keys/wiki


class Entry(NamedTuple):
    section: str
    key: str
    """Empty for a rule that is a whole sentence."""
    value: str
    source: str = ""
    """The file and line, as `TOOLS.md:12`. Empty for what a person typed at install."""

    @property
    def text(self) -> str:
        return f"{self.key}: {self.value}" if self.key else self.value


def in_language(pair: tuple[str, str], language: str) -> str:
    return pair[1] if language == "ru" else pair[0]


def checked(workspace: Workspace, language: str, section: str, key: str, value: str, line: Line) -> Entry | None:
    """The entry as it may stand in CORE.md, or None if it must not."""
    if "<" in key or ">" in key:
        return None
    entry = Entry(section, _clean_key(key, language), value, line.source)
    if not _is_fit_to_write(entry):
        return None
    written = entry.text
    entry = entry._replace(value=_without_false_paths(workspace, value))
    paths = [workspace.path(path) for path in literals.local_paths(entry.text)]
    if section == "access" and any(path.name in (*FILES, "memory") for path in paths):
        return None  # under Access, the note itself would be kept out of search
    if section == "services" or (section in PUBLIC and _names_a_place(written)):
        entry = entry._replace(section=_private_twin(section))
    is_pattern = re.search(_PATH_PATTERN, entry.value)
    is_a_rule_with_a_name = entry.section == "private_rules" and re.search(_COLON, written)
    reads_as_a_fact = entry.section not in SENTENCES or is_a_rule_with_a_name
    if reads_as_a_fact and not is_pattern and not all(map(os.path.exists, paths)):  # pre-flight would look for them
        entry = entry._replace(value=f"{entry.value} {in_language(NOT_HERE, language)}")
    return entry


def _clean_key(key: str, language: str) -> str:
    key = one_line(key).replace("`", "").strip(" :：*#|-")
    key = re.sub(_COLON, " ", key)
    return in_language(NAMES[key], language) if key in NAMES else key


def _is_fit_to_write(entry: Entry) -> bool:
    text = entry.text
    if len(text) > MAX_CHARS or len(entry.key) > _LONGEST_KEY:
        return False
    if not re.search(r"\w", entry.value) or re.match(_PLACEHOLDER, entry.value):
        return False
    if re.search(_COMMENT_MARK, text) or re.match(_STARTS_A_BLOCK, text):
        return False
    if MASK in text or private.MASK in text:
        return False
    # Its name may make a secret of a value that its own line did not.
    return not find_secrets(f"- {text} <!-- {entry.source} -->")


def _without_false_paths(workspace: Workspace, value: str) -> str:
    """`a/b` in backticks reads as a path. Unless it is a file here, it is a model or a repository."""
    for name in re.findall(_SLASHED_NAME, value):
        if not os.path.exists(workspace.path(name)):
            value = value.replace(f"`{name}`", name)
    return value


def _names_a_place(text: str) -> bool:
    """An address, a contact, a chat's id or a path outside the workspace: not for strangers."""
    reachable = any(find_addresses(text)) or literals.urls(text) or literals.hosts(text)
    return bool(reachable or literals.mail_addresses(text) or re.search(_ID_OR_OUTSIDE_PATH, text))


def _private_twin(section: str) -> str:
    return {"rules": "private_rules", "services": "infrastructure"}.get(section, "other")


def distinct(entries: Iterable[Entry]) -> list[Entry]:
    """The first of those that have one name, or that say the same."""
    kept: dict[tuple[str, str], Entry] = {}
    for entry in entries:
        is_named = entry.key and entry.section not in SENTENCES
        name = entry.key if is_named else entry.text
        kept.setdefault((entry.section, name.casefold()), entry)
    return sorted(kept.values(), key=lambda entry: list(SECTIONS).index(entry.section))


def render(entries: Iterable[Entry], language: str) -> str:
    """CORE.md, in which a comment gives each entry's source."""
    lines: dict[str, list[str]] = {section: [] for section in SECTIONS}
    identity = dict.fromkeys(("name", "role"), "")
    for entry in entries:
        comment = f" <!-- {entry.source} -->" if entry.source else ""
        field = next((name for name in identity if entry.key == in_language(NAMES[name], language)), None)
        if entry.section == "identity" and field:
            identity[field] = entry.value + comment
        else:
            lines[entry.section].append(entry.text + comment)
    return resources.render(f"{language}/CORE.md", **identity, lines=lines)


def sourced(text: str) -> dict[str, Entry]:
    """The drafted entries of a rendered file, by their lines."""
    titles = {f"## {title}": section for section, pair in SECTIONS.items() for title in pair}
    by_line = {}
    section = "other"
    for line in text.split("\n"):
        section = titles.get(line, section)
        drafted = re.fullmatch(_SOURCED, line)
        if not drafted:
            continue
        key, _, value = drafted["text"].partition(": ")
        if value and section not in SENTENCES:
            by_line[line] = Entry(section, key, value, drafted["source"])
        else:
            by_line[line] = Entry(section, "", drafted["text"], drafted["source"])
    return by_line
