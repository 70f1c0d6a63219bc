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
_ADDRESS_KEY = (
    r"(?i)(?:(?:public|internal|local|lan) )?"
    r"(?:ip(?:v[46])?|(?:ip.)?address|host(?:name)?|url|ui|port|endpoint|адрес|хост|地址)"
)
_NO_SERVER = r"(?i)version|build|release|firmware|section|clause|old\b|former|previous|верси|сборк|стар|бывш|版本|旧"
_NO_NAME = (
    r"(?i)\W*(?:ssh|servers?|hosts?|tools|infrastructure|network|notes?|серверы?|инфраструктура|服务器)\W*|.*\.md\b.*"
)
_ABOUT_ACCESS = r"(?i)\b(?:token|key|password|secret|credential)s?\b|токен|ключ|парол|доступ|密[钥码]"
_RULES = (
    r"(?i)[\W\d]*(?:(?:hard|standing|critical|core|key|important|ground|house|my) )?rules\W*"
    r"|[\W\d]*(?:(?:ж[её]сткие|главные|важные|мои|железные) )?правила\W*|[\W\d]*(?:重要|核心)?(?:规则|铁律)\W*"
)
_DELIVERED_BY_HOSTS = ("AGENTS.md", "SOUL.md")
"""Their rules reach every chat already, and most are the host's own template."""
_MOST_RULES = 12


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
            if not value and following and following.kind == "prose" and following.above[-1:] == (key,):
                line = following  # the host's template leaves room on the next line
                value = following.text
            if re.match(r"(?![_*]?[(（\[<])(?!TODO|TBD).*\w", value):
                return line, value
    return None


def draft(workspace: Workspace, lines: list[Line], language: str) -> list[Entry]:
    found = [*fields(workspace, lines, language)]
    rules = []
    for line in lines:
        if line.kind == "item" and line.file not in _DELIVERED_BY_HOSTS and _is_rule(line):
            rules.append(entries.checked(workspace, language, "rules", "", line.text, line))
        elif place := _place(line):
            found += filter(None, [entries.checked(workspace, language, *place, line)])
    return entries.distinct([*found, *list(filter(None, rules))[:_MOST_RULES]])


def fields(workspace: Workspace, lines: list[Line], language: str) -> Iterator[Entry]:
    """Who the agent and its owner are."""
    wanted = (
        ("identity", "name", "IDENTITY.md", _NAME),
        ("identity", "role", "IDENTITY.md", _ROLE),
        ("team", "owner", "USER.md", _NAME),
        ("team", entries.in_language(_ZONE_KEY, language), "USER.md", ZONE),
    )
    for section, key, file, names in wanted:
        if found := field(lines, file, names):
            line, value = found
            yield from filter(None, [entries.checked(workspace, language, section, key, value, line)])


def _is_rule(line: Line) -> bool:
    leads_to_a_list = line.text.endswith((":", "："))
    is_general = 0 < len(line.above) <= 2  # under a deeper heading they are about its subject only
    return is_general and bool(re.fullmatch(_RULES, line.above[-1])) and not leads_to_a_list


def _place(line: Line) -> tuple[str, str, str] | None:
    """The section, name and value of a line that says where a named server or a key is."""
    key, value = line.field or ("", "")
    if not value or len(key.split()) > 4 or re.search(_NO_SERVER, key) or "~~" in line.text:
        return None
    if any(re.search(r"\d{4}-\d\d-\d\d", title) for title in line.above):
        return None  # an entry of a diary tells how things stood then
    if re.search(_ABOUT_ACCESS, key) and literals.local_paths(value) == [value.strip("`")]:
        return "access", _with_subject(key, line) if len(key.split()) == 1 else key, value
    if not _starts_with_an_address(value):
        return None
    if re.fullmatch(_ADDRESS_KEY, key):
        key = _subject(line)
    return ("infrastructure", key, value) if key and not re.search(_NO_SERVER, key) else None


def _starts_with_an_address(value: str) -> bool:
    first = re.sub(r"^`?(?:ssh )?(?:\w+@)?", "", value)
    return any(start == 0 and not address.is_unspecified for address, start, _ in find_addresses(first)) or bool(
        re.match(r"https?://[^\s/`]+/?(?:[\s`]|$)", first)  # a service, not one of its pages
    )


def _subject(line: Line) -> str:
    """What the heading or list item above calls the thing."""
    title = re.sub(r"^[^\w(]+", "", line.above[-1]) if line.above else ""
    return "" if len(title) > 40 or re.fullmatch(_NO_NAME, title) else title


def _with_subject(key: str, line: Line) -> str:
    return f"{subject}, {key}" if (subject := _subject(line)) else key
