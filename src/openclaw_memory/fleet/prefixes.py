"""Which parts of the wiki a role mirrors: those listed for it, and those that its knowledge map names."""

import re
from collections.abc import Iterator
from functools import lru_cache
from urllib.parse import unquote

from openclaw_memory.text import literals

from . import spec
from .entries import Entry
from .screen import value_of

_FLEETS_PAGES = ("agents", "lessons", "standards")
_WIKI = re.compile(r"(?i)wiki|вики")
_ABOUT_SERVERS = re.compile(  # infra/hosts, VPN, доступы
    r"(?i)infra|server|\bhosts?\b|ops\b|network|\bssh|\bvpn|access|secret|credential|passw|token|\bkeys?\b"
    r"|инфра|сервер|хост|девопс|\bсет[ьи]\b|доступ|секрет|парол|токен|\bключ"
)
_PAGE_URL = re.compile(r"//[^/]+/[a-z]{2}/.")  # https://wiki.example.com/en/company
_WORD = re.compile(r"[^\s`|,;:()\[\]«»\"'*→]+")  # company/team, out of "(see `company/team`)"
_LOCALE_OR_ANCHOR = re.compile(r"^(?:wiki/(?=en/|ru/))?(?:en/|ru/)?|[#?].*")  # all but "team" in wiki/en/team#lin
_PAGE_PATH = re.compile(r"\w[\w/-]*")  # company/new-hires
_WORKSPACE_FOLDERS = ("memory", "shared", "skills")


def of(plan: spec.Spec, role: str, facts: list[Entry], everything: list[Entry]) -> tuple[str, ...]:
    """Empty for the whole wiki. The map opens neither another role's pages nor those about servers."""
    sees_servers = plan.sees(role, "infrastructure")
    listed = plan.role(role).wiki or (() if sees_servers else _FLEETS_PAGES)
    if not listed:
        return ()
    mirrored = list(listed)
    mapped = [(fact, prefix) for fact in facts if fact.kind == "map" for prefix in named(fact)]
    closed = [] if sees_servers or not mapped else list(_about_servers(everything))
    others = [prefix for other in plan.roles for prefix in plan.role(other).wiki if not _within(prefix, listed)]
    for fact, prefix in mapped:
        is_anothers = not fact.file.startswith(("personal/", "roles/")) and _overlaps(prefix, others)
        is_closed = not sees_servers and (is_about_servers(f"{fact.key} {prefix}") or _overlaps(prefix, closed))
        if not (is_anothers or is_closed or _within(prefix, mirrored)):
            mirrored.append(prefix)
    return tuple(mirrored)


@lru_cache(maxsize=4096)
def named(fact: Entry) -> tuple[str, ...]:
    """The wiki paths in a line. A folder of the workspace may pass for one, which mirrors nothing."""
    value = value_of(fact)
    is_in_wiki = bool(_WIKI.search(f"{fact.subheading} {fact.header} {fact.text}"))
    paths = [url.text.split("/", 3)[3] for url in literals.urls(value) if _PAGE_URL.search(url.text)]
    for word in _WORD.findall(literals.without_urls(value)):
        is_path = "/" in word and (is_in_wiki or not word.startswith("/"))
        if is_path or (is_in_wiki and f"`{word}`" in value):
            paths.append(word)
    cleaned = (_LOCALE_OR_ANCHOR.sub("", unquote(path).strip("/.")) for path in paths)
    return tuple(path for path in cleaned if _PAGE_PATH.fullmatch(path) and not _within(path, _WORKSPACE_FOLDERS))


def is_about_servers(text: str) -> bool:
    return bool(_ABOUT_SERVERS.search(text))


def _about_servers(everything: list[Entry]) -> Iterator[str]:
    """The pages that any block ties to servers or access."""
    for fact in everything:
        if fact.kind in spec.GUARDED and _WIKI.search(fact.text):
            yield from named(fact)
        elif fact.kind in ("map", "other"):
            yield from (prefix for prefix in named(fact) if is_about_servers(f"{fact.key} {prefix}"))


def _within(path: str, prefixes: list[str] | tuple[str, ...]) -> bool:
    return any(f"{path}/".startswith(f"{prefix.strip('/')}/") for prefix in prefixes)


def _overlaps(path: str, prefixes: list[str]) -> bool:
    return _within(path, prefixes) or any(_within(prefix, [path]) for prefix in prefixes)
