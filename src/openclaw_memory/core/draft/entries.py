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
_SOURCED = r"- (.+) <!-- (\S+\.md:\d+) -->"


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
    if re.search(r"[<>]", key):
        return None
    key = one_line(key).replace("`", "").strip(" :：*#|-")
    key = re.sub(r"\s*[:：]\s*", " ", key)
    entry = Entry(section, in_language(NAMES[key], language) if key in NAMES else key, value, line.source)
    text = entry.text
    if not re.search(r"\w", value) or len(text) > MAX_CHARS or len(key) > 70 or re.search(r"<! ?--|-->", text):
        return None
    if MASK in text or private.MASK in text or re.match(r"[_*]\(.*\)[_*]$", value) or re.match(r"#+ |```|>", text):
        return None
    if find_secrets(f"- {text} <!-- {line.source} -->"):
        return None  # its name may make a secret of a value that its own line did not
    for name in re.findall(r"`([\w-]+/[\w.:-]+)`", value):  # a model or a repository, unless it is a file here
        if not os.path.exists(workspace.path(name)):
            value = value.replace(f"`{name}`", name)
    entry = entry._replace(value=value)
    paths = literals.local_paths(entry.text)
    if section == "access" and any(workspace.path(path).name in (*FILES, "memory") for path in paths):
        return None  # under Access, the note itself would be kept out of search
    if section == "services" or (section in PUBLIC and _names_a_place(text)):
        entry = entry._replace(section=_private_twin(section))
    is_pattern = re.search(r"YYYY|ГГГГ|\{.+\}", value)
    is_checked = entry.section not in SENTENCES or (entry.section == "private_rules" and re.search("[:：]", text))
    if is_checked and not is_pattern and not all(os.path.exists(workspace.path(path)) for path in paths):
        entry = entry._replace(value=f"{value} {in_language(NOT_HERE, language)}")
    return entry


def _names_a_place(text: str) -> bool:
    """An address, a contact, a chat's id or a path outside the workspace: not for strangers."""
    reachable = any(find_addresses(text)) or literals.urls(text) or literals.hosts(text)
    return bool(reachable or literals.mail_addresses(text) or re.search(r"\d{6}|(?<![\w.])~?/[\w.]+/", text))


def _private_twin(section: str) -> str:
    return {"rules": "private_rules", "services": "infrastructure"}.get(section, "other")


def distinct(entries: Iterable[Entry]) -> list[Entry]:
    """The first of those that have one name, or that say the same."""
    kept: dict[tuple[str, str], Entry] = {}
    for entry in entries:
        is_named = entry.key and entry.section not in SENTENCES
        kept.setdefault((entry.section, (entry.key if is_named else entry.text).casefold()), entry)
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
    found = {}
    section = "other"
    for line in text.split("\n"):
        section = titles.get(line, section)
        if drafted := re.fullmatch(_SOURCED, line):
            key, _, value = drafted[1].partition(": ")
            is_fact = value and section not in SENTENCES
            found[line] = Entry(section, key, value, drafted[2]) if is_fact else Entry(section, "", *drafted.groups())
    return found
