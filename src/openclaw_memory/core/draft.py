"""A first CORE.md, drafted from what a workspace's files already say."""

import re
from collections import defaultdict

from .. import files, resources
from ..addresses import find_addresses
from ..errors import Problem
from ..markdown import one_line
from ..redact import find_secrets
from ..workspace import Workspace
from .model import Core, Fact, Section
from .parser import parse

_SOURCES = ("TOOLS.md", "MEMORY.md")
_ABOUT_ACCESS = r"(?i)token|key|password|secret|credential|токен|ключ|парол|доступ"


def known_identity(workspace: Workspace) -> tuple[str | None, str | None]:
    """The name and role in IDENTITY.md."""
    found = {fact.key.casefold(): fact.plain for fact in _facts(workspace, "IDENTITY.md") if fact.value[0] not in "_("}
    name = found.get("name") or found.get("имя")
    return name, next((found[key] for key in ("role", "роль", "theme", "creature") if key in found), None)


def draft(workspace: Workspace, language: str, name: str | None, role: str | None) -> tuple[str, list[str]]:
    """The text, and the files that facts were taken from. Servers, URLs and paths all land in private sections."""
    known_name, known_role = known_identity(workspace)
    used = ["IDENTITY.md"] if (known_name and not name) or (known_role and not role) else []
    found: dict[str, dict[str, None]] = defaultdict(dict)
    for source in _SOURCES:
        for fact in _facts(workspace, source):
            line = f"{fact.key}: {fact.value}"
            if "[secret]" in line or find_secrets(line):
                continue
            if re.search(_ABOUT_ACCESS, fact.key) and Core((Section("", "", False, 0, "", (fact,)),)).paths():
                found["access"][one_line(line)] = None
            elif any(find_addresses(fact.value)) or "://" in fact.value:
                found["infrastructure"][one_line(line)] = None
            else:
                continue
            used.append(source)
    identity = {"name": one_line(name or known_name or ""), "role": one_line(role or known_role or "")}
    text = resources.render(f"{language}/CORE.md", **identity, servers=found["infrastructure"], access=found["access"])
    return text, list(dict.fromkeys(used))


def _facts(workspace: Workspace, name: str) -> list[Fact]:
    try:
        text = files.read_text(workspace.root / name) or ""
        return parse(re.sub(r"\s+(?:→|->)\s+", ": ", text), workspace.root / name).facts()
    except Problem:
        return []  # a file that cannot be read offers no facts; pre-flight names it
