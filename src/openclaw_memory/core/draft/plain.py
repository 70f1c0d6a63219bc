"""The draft that needs no model. It is small: only what a file names in so many words."""

import re
from collections.abc import Iterator

from openclaw_memory.text import literals
from openclaw_memory.text.addresses import find_addresses
from openclaw_memory.workspace import Workspace

from . import entries, material
from .entries import Entry
from .material import Line

_NAME = ("name", "имя", "名字", "名称", "姓名")
_ROLE = ("role", "роль", "должность", "角色", "theme", "creature", "существо", "сущность", "身份")
ZONE = ("timezone", "time zone", "tz", "часовой пояс", "таймзона", "时区", "時區")
_ZONE_KEY = ("Time zone", "Часовой пояс")
# A key that only says "address", so that the heading above must name the server: `IP`, `Public host`.
_ADDRESS_KEY = (
    r"(?i)(?:(?:public|internal|local|lan) )?"
    r"(?:ip(?:v[46])?|(?:ip.)?address|host(?:name)?|url|ui|port|endpoint|адрес|хост|地址)"
)
# A key whose value only looks like a server's address: `Firmware: 1.2.3.4`, `Old IP`.
_NO_SERVER = r"(?i)version|build|release|firmware|section|clause|old\b|former|previous|верси|сборк|стар|бывш|版本|旧"
# A heading too general to be a server's name: `Servers`, `TOOLS.md - notes`.
_NO_NAME = (
    r"(?i)\W*(?:ssh|servers?|hosts?|tools|infrastructure|network|notes?|серверы?|инфраструктура|服务器)\W*|.*\.md\b.*"
)
# `Wiki token`, `Ключ API`.
_ABOUT_ACCESS = r"(?i)\b(?:token|key|password|secret|credential)s?\b|токен|ключ|парол|доступ|密[钥码]"
# A heading over general rules: `Hard rules`, `2. Мои правила`.
_RULES = (
    r"(?i)[\W\d]*(?:(?:hard|standing|critical|core|key|important|ground|house|my) )?rules\W*"
    r"|[\W\d]*(?:(?:ж[её]сткие|главные|важные|мои|железные) )?правила\W*|[\W\d]*(?:重要|核心)?(?:规则|铁律)\W*"
)
_DELIVERED_BY_HOSTS = ("AGENTS.md", "SOUL.md")
"""Their rules reach every chat already, and most are the host's own template."""
_MOST_RULES = 12
_MOST_KEY_WORDS = 4
_LONGEST_SUBJECT = 40
_FILLED = r"(?![_*]?[(（\[<])(?!TODO|TBD).*\w"  # not `_(pick one)_`, `<name>` or `TODO`
_DECORATION = r"^[^\w(]+"  # an emoji before a title
_DATE = r"\d{4}-\d\d-\d\d"
_BEFORE_AN_ADDRESS = r"^`?(?:ssh )?(?:\w+@)?"  # `ssh root@
_SERVICE_URL = r"https?://[^\s/`]+/?(?:[\s`]|$)"  # https://wiki.example.com/, but not one of its pages


def known_identity(workspace: Workspace) -> tuple[str | None, str | None]:
    """The name and role in IDENTITY.md."""
    lines = material.read(workspace, ("IDENTITY.md",))
    name = field(lines, "IDENTITY.md", _NAME)
    role = field(lines, "IDENTITY.md", _ROLE)
    return name and name[1], role and role[1]


def field(lines: list[Line], file: str, names: tuple[str, ...]) -> tuple[Line, str] | None:
    """The first filled field of a file that has one of the names, the earlier names first."""
    own = [line for line in lines if line.file == file]
    for name in names:
        for line, following in zip(own, [*own[1:], None], strict=False):
            key, value = line.field or ("", "")
            if key.casefold() != name:
                continue
            if not value and following and _is_prose_under(following, key):
                line = following  # the host's template leaves room on the next line
                value = following.text
            if re.match(_FILLED, value):
                return line, value
    return None


def _is_prose_under(line: Line, key: str) -> bool:
    return line.kind == "prose" and line.above[-1:] == (key,)


def draft(workspace: Workspace, lines: list[Line], language: str) -> list[Entry]:
    facts = list(fields(workspace, lines, language))
    rules = []
    for line in lines:
        if line.kind == "item" and line.file not in _DELIVERED_BY_HOSTS and _is_rule(line):
            if rule := entries.checked(workspace, language, "rules", "", line.text, line):
                rules.append(rule)
        elif place := _place(line):
            section, key, value = place
            if fact := entries.checked(workspace, language, section, key, value, line):
                facts.append(fact)
    return entries.distinct([*facts, *rules[:_MOST_RULES]])


def fields(workspace: Workspace, lines: list[Line], language: str) -> Iterator[Entry]:
    """Who the agent and its owner are."""
    wanted = (
        ("identity", "name", "IDENTITY.md", _NAME),
        ("identity", "role", "IDENTITY.md", _ROLE),
        ("team", "owner", "USER.md", _NAME),
        ("team", entries.in_language(_ZONE_KEY, language), "USER.md", ZONE),
    )
    for section, key, file, names in wanted:
        if filled := field(lines, file, names):
            line, value = filled
            if entry := entries.checked(workspace, language, section, key, value, line):
                yield entry


def _is_rule(line: Line) -> bool:
    leads_to_a_list = line.text.endswith((":", "："))
    is_general = 0 < len(line.above) <= 2  # under a deeper heading they are about its subject only
    return is_general and bool(re.fullmatch(_RULES, line.above[-1])) and not leads_to_a_list


def _place(line: Line) -> tuple[str, str, str] | None:
    """The section, name and value of a line that says where a named server or a key is."""
    key, value = line.field or ("", "")
    if not value or len(key.split()) > _MOST_KEY_WORDS or re.search(_NO_SERVER, key) or "~~" in line.text:
        return None
    if any(re.search(_DATE, title) for title in line.above):
        return None  # an entry of a diary tells how things stood then
    if re.search(_ABOUT_ACCESS, key) and literals.local_paths(value) == [value.strip("`")]:
        name = _with_subject(key, line) if len(key.split()) == 1 else key
        return "access", name, value
    if not _starts_with_an_address(value):
        return None
    if re.fullmatch(_ADDRESS_KEY, key):
        key = _subject(line)
    if not key or re.search(_NO_SERVER, key):
        return None
    return "infrastructure", key, value


def _starts_with_an_address(value: str) -> bool:
    bare = re.sub(_BEFORE_AN_ADDRESS, "", value)
    if re.match(_SERVICE_URL, bare):
        return True
    return any(start == 0 and not address.is_unspecified for address, start, _ in find_addresses(bare))


def _subject(line: Line) -> str:
    """What the heading or list item above calls the thing."""
    title = re.sub(_DECORATION, "", line.above[-1]) if line.above else ""
    return "" if len(title) > _LONGEST_SUBJECT or re.fullmatch(_NO_NAME, title) else title


def _with_subject(key: str, line: Line) -> str:
    subject = _subject(line)
    return f"{subject}, {key}" if subject else key
