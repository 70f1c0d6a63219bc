"""A first CORE.md, drafted from what a workspace's files already say."""

import re
from collections import defaultdict

from openclaw_memory.errors import Problem
from openclaw_memory.system import files, resources
from openclaw_memory.text import literals
from openclaw_memory.text.addresses import find_addresses
from openclaw_memory.text.markdown import one_line
from openclaw_memory.text.secrets import MASK, redact
from openclaw_memory.workspace import Workspace

_SOURCES = ("TOOLS.md", "MEMORY.md")
_ABOUT_ACCESS = r"(?i)token|key|password|secret|credential|токен|ключ|парол|доступ"


def known_identity(workspace: Workspace) -> tuple[str | None, str | None]:
    """The name and role in IDENTITY.md."""
    pairs = (line.partition(": ") for line in _lines(workspace, "IDENTITY.md"))
    found = {key.casefold(): value for key, _, value in pairs if value and value[0] not in "_("}
    name = found.get("name") or found.get("имя")
    return name, next((found[key] for key in ("role", "роль", "theme", "creature") if key in found), None)


def draft(workspace: Workspace, language: str, name: str | None, role: str | None) -> tuple[str, list[str]]:
    """The text, and the files that facts were taken from. Servers, URLs and paths all land in private sections."""
    known_name, known_role = known_identity(workspace)
    used = ["IDENTITY.md"] if (known_name and not name) or (known_role and not role) else []
    found: dict[str, dict[str, None]] = defaultdict(dict)
    for source in _SOURCES:
        for line in _lines(workspace, source):
            if MASK in line:
                continue
            if re.search(_ABOUT_ACCESS, line.partition(":")[0]) and literals.local_paths(line.partition(":")[2]):
                found["access"][line] = None
            elif any(find_addresses(line)) or re.match(r"[^:]{1,40}: \S+://", line):
                found["infrastructure"][line] = None
            else:
                continue
            used.append(source)
    identity = {"name": one_line(name or known_name or ""), "role": one_line(role or known_role or "")}
    text = resources.render(f"{language}/CORE.md", **identity, servers=found["infrastructure"], access=found["access"])
    return text, list(dict.fromkeys(used))


def _lines(workspace: Workspace, name: str) -> list[str]:
    """A file's lines without bullets, bold and secrets, and with `a → b` and table rows as `a: b`."""
    try:
        text = redact(files.read_text(workspace.root / name) or "")
    except Problem:
        return []  # a file that cannot be read offers no facts; pre-flight names it
    lines = (line.replace("**", "").lstrip(" \t-*•|#>").rstrip(" |") for line in text.split("\n"))
    return [one_line(re.sub(r" (?:→|->|\|) ", ": ", line, count=1)) for line in lines if len(line) < 300]
