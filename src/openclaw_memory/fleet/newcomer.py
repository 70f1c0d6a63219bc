"""An agent that comes with a CORE.md of its own: its facts under our sections, its name, and the role that fits it."""

import re
from collections.abc import Iterator, Mapping
from itertools import groupby
from typing import NamedTuple

from openclaw_memory.core import draft
from openclaw_memory.core.model import PUBLIC, Section
from openclaw_memory.core.parser import parse
from openclaw_memory.text import places
from openclaw_memory.text.addresses import find_addresses
from openclaw_memory.text.markdown import one_line
from openclaw_memory.text.words import words
from openclaw_memory.workspace import Workspace

from . import entries, spec
from .blueprint import KEYS, NAME_KEYS, ROLE_KEYS, Blueprint
from .entries import Entry
from .screen import names, offered_by, secrets_of, value_of

DEFAULT_ROLE = "staff"
WAITING = {"en": "For trusted chats only", "ru": "Только для доверенных чатов"}
"""The subheading of what stands for a public section, until a person agrees that every chat may see it."""
ANY_WAITING = "|".join(WAITING.values())
_WAITING_HEADING = re.compile(rf"(?m)^\n?### (?:{ANY_WAITING})\n")
_WAITING_PREFIX = re.compile(rf"(?m)^### (?:{ANY_WAITING}) / ")  # ### For trusted chats only / Sales

_APART = {"en": "Private facts and rules", "ru": "Закрытые факты и правила"}
_USUAL_NAME_KEYS = ("name", "my name", "имя", "мое имя", "имя агента", "зовут", "меня зовут")
_ADDRESS_KEYS = ("ip", "ipv4", "ip address", "address", "host", "ip адрес", "адрес", "хост")
_USUAL_ROLE_KEYS = ("role", "job title", "роль", "моя роль", "должность")
_INTRODUCTION = re.compile(  # My name is Ada
    r"(?:[МмТт]е[нб]я зовут|\b(?:Я|Ты) ?[—–-]|\bI am|\bI'm|[Mm]y name is|You are) \**([A-ZА-ЯЁ]\w+)"
)
_KEY_WORDS = re.compile(r"(?i)token|\bkeys?\b|secret|passw|credential|\bssh|токен|\bключ|секрет|парол|доступ")
_ROLE_WORDS = {
    "marketing": r"marketing|marketer|маркет|\bsmm\b|копирайт",
    "sales": r"\bsales|продаж",
    "support": r"support|поддержк",
    "finance": r"financ|accountant|\bcfo\b|финанс|бухгалт",
    "hr": r"\bhr\b|recruit|рекрут|кадр|персоналу|эйчар",
    "devops": r"dev ?ops|\bops\b|\bsre\b|sysadmin|девопс|сисадмин|системн\w+ администратор|инфраструктур",
    "cto": r"\bcto\b|техническ\w+ директор|техдир",
    "ceo": r"\bceo\b|chief executive|генеральн\w+ директор|гендир",
}
"""Only for a proposal, which a person sees and which opens no server or key."""


class Newcomer(NamedTuple):
    name: str
    role: str
    title: str
    """What it is called."""
    facts: list[Entry]
    headings: dict[str, str]
    """The section that each of its own headings was read as."""
    secret_lines: tuple[int, ...]


def read(
    workspace: Workspace,
    name: str,
    text: str,
    language: str,
    headings: Mapping[str, str] | None = None,
    title: str = "",
) -> Newcomer:
    """`headings` are a person's corrections; `title` is a name to fall back on. The role is left empty."""
    corrected = {entries.letters(title): kind for title, kind in (headings or {}).items()}
    recorded = {entries.letters(title): kind for title, kind in workspace.settings.headings.items()}
    facts: list[Entry] = []
    read_as = {}
    core = parse(text, workspace.core_file, workspace.settings)
    for section in core.sections:
        heading = entries.letters(section.title)
        is_own = entries.kind_named(section.title) != section.kind or section.kind == "other"
        kind = corrected.get(heading) or _kind(section, heading in recorded)
        if is_own and not _is_untitled(section):
            read_as[section.title] = kind
        lines = list(_entries(section, kind, is_own))
        facts += _by_label(lines) if kind == "other" and _is_untitled(section) else lines
    facts = [_named_server(fact) if fact.kind == "infrastructure" else fact for fact in facts]
    title = (
        _stated(facts, _USUAL_NAME_KEYS)
        or _introduced(facts)
        or draft.plain.known_identity(workspace)[0]
        or title
        or name
    )
    job = _stated(facts, _USUAL_ROLE_KEYS) or draft.plain.known_identity(workspace)[1]
    facts = list(_closed(facts, language))
    # The fleet knows a name and a role only by our own keys, and would otherwise give its defaults.
    is_private = any(fact.private for fact in facts if fact.kind == "identity") or not _stated(facts, _USUAL_NAME_KEYS)
    stated = {fact.key.casefold() for fact in facts if fact.kind == "identity"}
    if stated.isdisjoint(NAME_KEYS):
        facts.insert(0, entries.fact("CORE.md", "identity", KEYS[language].name, one_line(title)))
    if job and stated.isdisjoint(ROLE_KEYS):
        role_fact = entries.fact("CORE.md", "identity", KEYS[language].role, one_line(job))
        facts.insert(1, role_fact._replace(private=is_private))
    return Newcomer(name, "", one_line(title), facts, read_as, core.secret_lines)


def fitting_role(blueprint: Blueprint, newcomer: Newcomer) -> str:
    """By its id or by what it says it does. A role that would tell it of a new server or key is passed over."""
    roles = blueprint.spec.roles
    said = " ".join(words(f"{_stated(newcomer.facts, _USUAL_ROLE_KEYS) or ''} {newcomer.name}"))
    about = " ".join(word for fact in _introduction(newcomer.facts) for word in words(fact.text))
    fitting = [role for role in roles if role.casefold() == newcomer.name.casefold()]
    fitting += [role for role in roles if role.casefold() in said.split() and not blueprint.spec.role(role).librarian]
    clues = [said] if _stated(newcomer.facts, _USUAL_ROLE_KEYS) else [said, about]
    for text in clues:
        fitting += [role for role, pattern in _ROLE_WORDS.items() if role in roles and re.search(pattern, text)]
    return next((role for role in fitting if not would_learn(blueprint, newcomer, role)), DEFAULT_ROLE)


def would_learn(blueprint: Blueprint, newcomer: Newcomer, role: str) -> bool:
    """Whether a role holds servers or keys that are closed to others and that the agent does not have."""
    common = set(blueprint.shared_with(None))
    given = [*blueprint.shared_with(role), *blueprint.block(f"roles/{role}.md").entries]
    closed = secrets_of(entry for entry in given if entry.kind in spec.GUARDED and entry not in common)
    own = secrets_of(newcomer.facts)
    return not closed.hidden | closed.logins <= own.hidden | own.logins


def as_written(facts: list[Entry], language: str) -> list[Entry]:
    """For a block: what was private stays so under a public heading."""
    written = []
    for fact in sorted(facts, key=lambda fact: bool(fact.subheading)):
        waits = fact.private and (not fact.subheading or (fact.kind == "rules" and "🔒" not in fact.subheading))
        subheading = " / ".join(filter(None, [WAITING[language], fact.subheading]))
        written.append(fact._replace(subheading=subheading) if waits else fact)
    return written


def opened(text: str) -> str:
    """A block in which nothing waits under `WAITING`."""
    return _WAITING_PREFIX.sub("### ", _WAITING_HEADING.sub("", text))


def tells_a_secret(fact: Entry, hidden: frozenset[str]) -> bool:
    """Whether a line outside Infrastructure and Access names a server, or says where a key is."""
    offered = offered_by(fact)
    if any(name.is_address or name.text in hidden - offered for name in names(fact.text)):
        return True
    return bool(_KEY_WORDS.search(fact.text)) and any(place.kind != "url" for place in places.find(fact.text))


def _is_untitled(section: Section) -> bool:
    """Whether it has no heading, or only the file's own."""
    heading = entries.letters(section.title)
    return not heading or heading.startswith("core md")


def _kind(section: Section, is_recorded: bool) -> str:
    if section.kind != "other":
        return section.kind
    if _is_untitled(section):
        return "other"
    kind = _guessed(section.title, [fact.value for fact in section.facts])
    return "other" if is_recorded and kind not in spec.GUARDED else kind


def _guessed(title: str, values: list[str]) -> str:
    """By the first usual word in a heading. Whatever mostly lists addresses is about servers."""
    guesses = map(entries.usual_kind, [title, *words(title)])
    addressed = [value for value in values if any(find_addresses(value))]
    otherwise = "infrastructure" if len(addressed) * 2 > len(values) else "other"
    return next((kind for kind in guesses if kind != "other"), otherwise)


def _by_label(facts: list[Entry]) -> Iterator[Entry]:
    """A file with no headings may have bold lines or labels in their place."""
    for label, part in groupby(facts, lambda fact: fact.subheading):
        lines = list(part)
        kind = _guessed(label, [line.text for line in lines if line.key]) if label else "other"
        if kind == "other":
            yield from lines
            continue
        kept = label if kind == "rules" and not _says_rules(label) else ""
        yield from (line._replace(kind=kind, title="", subheading=kept, private=kind in PUBLIC) for line in lines)


def _says_rules(title: str) -> bool:
    return bool(re.search("(?i)rule|правил", title))


def _named_server(fact: Entry) -> Entry:
    """A server goes by its name: not by the number of its row, nor by the word IP under a heading."""
    if fact.header and fact.key.isdigit() and fact.text.startswith("|") and fact.text.count("|") > 3:
        header = "\n".join(line[line.index("|", 1) :] for line in fact.header.split("\n"))
        text = fact.text[fact.text.index("|", 1) :]
        key = text.split("|")[1].strip("`*_ ")
        return fact if any(find_addresses(key)) else fact._replace(key=key, text=text, header=header, run=header)
    if fact.subheading and " ".join(words(fact.key)) in _ADDRESS_KEYS:
        key = fact.subheading.rpartition(" / ")[2].replace(":", "")
        return fact.as_fact(key, value_of(fact).replace("`", ""))._replace(subheading="")
    return fact


def _entries(section: Section, kind: str, is_own: bool) -> Iterator[Entry]:
    above = section.subheading
    if kind == "rules" and above and not section.public:
        above = f"{above} 🔒"  # a group of rules is public unless it says otherwise
    elif kind == "rules" and is_own and not above and not _says_rules(section.title):
        above = entries.letters(section.title).capitalize()  # the items under "Forbidden" mean nothing without it
    title = section.title if kind == "other" and section.title != "CORE.md" else ""
    lines = entries.of_section(section, "CORE.md", kind, title, above)
    label = ""
    label_stands_under = ""
    for entry, following in zip(lines, [*lines[1:], None], strict=True):
        if kind not in PUBLIC and following and entries.leads_to(entry, following):
            label = entry.line.strip("*_: ")
            label_stands_under = entry.subheading
            continue
        if not entry.is_listed or entry.subheading != label_stands_under:
            label = ""
        subheading = " / ".join(filter(None, [entry.subheading, label]))
        yield entry._replace(subheading=subheading, private=kind in PUBLIC and not section.public)


def _closed(facts: list[Entry], language: str) -> Iterator[Entry]:
    """A private line about a server or a key does not follow its section into the open."""
    hidden = secrets_of(fact for fact in facts if fact.kind in spec.GUARDED).hidden
    for fact in facts:
        if fact.private and tells_a_secret(fact, hidden):
            yield fact._replace(kind="other", title=_APART[language], private=False)
        else:
            yield fact


def _about_itself(facts: list[Entry]) -> list[Entry]:
    """Its Identity or, without one, the part that opens the file."""
    opening = [fact for fact in facts if fact.kind == "other" and fact.title == facts[0].title]
    return [fact for fact in facts if fact.kind == "identity"] or opening


def _introduction(facts: list[Entry]) -> list[Entry]:
    return [fact for fact in facts if fact.kind == "identity" or _INTRODUCTION.search(fact.text)]


def _stated(facts: list[Entry], keys: tuple[str, ...]) -> str | None:
    stating = (fact for fact in _about_itself(facts) if " ".join(words(fact.key)) in keys)
    return next((value_of(fact) for fact in stating), None)


def _introduced(facts: list[Entry]) -> str | None:
    for fact in _about_itself(facts):
        if introduction := _INTRODUCTION.search(fact.text):
            return introduction[1]
    return None
