"""Finding the API key, which people keep among other text."""

import base64
import json
import os
import re
from collections.abc import Callable
from typing import Any

from openclaw_memory.core.approval import approved
from openclaw_memory.errors import Problem
from openclaw_memory.system import files
from openclaw_memory.workspace import Workspace

from .settings import settings_of

VARIABLE = "WIKI_TOKEN"
SECRET_LENGTH = 8
_JWT = re.compile(r"(?<![\w-])(eyJ[\w-]+\.[\w-]+\.[\w-]+)", re.A)
_OPAQUE = r"(?:Bearer )?[`'\"*]*+([\w.+/=~-]{6,})[`'\"*]*"
# Wiki.js makes JWTs; a gateway in front of it may want any string. The first shape that the text holds is used.
_SHAPES = (
    _JWT,
    re.compile(r"\A\s*([\w.+/~-]+=*)\s*\Z", re.A),
    re.compile(rf"(?im)^.{{0,200}}?(?:token|key|токен|ключ)[^:=\n]{{0,200}}[:=][ \t*]*+(?a:{_OPAQUE})[ \t]*$"),
    re.compile(r"`([\w.+=~-]{8,})`", re.A),
    re.compile(rf"(?m)(?:^|[:|] |=)[ \t]{{0,80}}(?=(?:Bearer )?[^\s|]{{0,200}}[\d_-]){_OPAQUE}[ \t]*(?=\||$)", re.A),
    re.compile(rf"(?m)^[ \t]*{_OPAQUE}[ \t]*$", re.A),
    re.compile(r"\A\s*([!-~]+)\s*\Z"),
)


def claims(key: str) -> dict[str, Any]:
    """What a key says of itself, unverified: `exp` is when it expires and `api` marks a Wiki.js key."""
    try:
        return dict(json.loads(base64.urlsafe_b64decode(key.split(".")[1] + "==")))
    except (IndexError, ValueError, TypeError):
        return {}


def read_key(workspace: Workspace) -> str:
    """The key from `wiki.token_file` or, with no such file, from the environment."""
    name = settings_of(workspace).token_file
    text = files.read_text(workspace.path(name), 2**20) if name else None
    if text is None:
        text = os.environ.get(VARIABLE, "")
        if not text.strip():
            missing = f"The wiki's token file {name} does not exist" if name else "No wiki key is set"
            raise Problem(f"{missing}; name a file with the API key in `wiki.token_file`, or set {VARIABLE}.")
        name = VARIABLE
    found: dict[str, int] = {}
    for shape in _SHAPES:
        found = found or {match[1]: match.start(1) for match in shape.finditer(text) if _is_key(match[1])}
    if not found:
        raise Problem(f"{name} holds no API key; paste one from the wiki's Administration > API Access.")
    if len(found) > 1:
        agent = re.compile(rf"(?i)(?<!\w){re.escape(approved(workspace).name or workspace.root.name)}(?!\w)")
        tests: tuple[Callable[[str], object], ...] = (
            lambda key: "api" in claims(key),
            lambda key: agent.search(_label(text, found[key])),
            lambda key: claims(key).get("exp", float("inf")) > workspace.clock(),
        )
        for fits in tests:
            found = {key: at for key, at in found.items() if fits(key)} or found
    if len(found) > 1:
        lines = ", ".join(str(text.count("\n", 0, at) + 1) for at in found.values())
        raise Problem(f"{name}, lines {lines}: several keys; put this agent's name beside its own, or keep one.")
    return next(iter(found))


def _is_key(word: str) -> bool:
    """Not a table's rule, the rest of a URL or a date."""
    return not re.fullmatch(r"[\W_]*|//.*|\d{4}-\d\d-\d\d|\d\d\.\d\d\.\d{4}", word)


def _label(text: str, at: int) -> str:
    """The words beside a key: on its own line, or else on the nearest line above that has any."""
    *above, before = text[:at].split("\n")
    line = _JWT.sub("", before + text[at:].partition("\n")[0])
    heading = next((each for each in reversed(above) if each.startswith("#") or _JWT.search(each)), "")
    nearest = next((each for each in (line, *reversed(above)) if re.search(r"\w", each) and "```" not in each), "")
    return "\n".join(each for each in (heading, nearest) if not _JWT.search(each))
