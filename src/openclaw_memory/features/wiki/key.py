"""Finding the API key, which people keep among other text."""

import base64
import json
import os
import re
from collections.abc import Callable
from typing import Any

from openclaw_memory.core.approval import approved
from openclaw_memory.errors import Problem
from openclaw_memory.language import tr
from openclaw_memory.system import files
from openclaw_memory.workspace import Workspace

from .settings import settings_of

VARIABLE = "WIKI_TOKEN"
SECRET_LENGTH = 8
_LARGEST_FILE = 2**20
_JWT = re.compile(r"(?<![\w-])(eyJ[\w-]+\.[\w-]+\.[\w-]+)", re.A)  # eyJhb.eyJhc.c2ln
_NOT_A_KEY = re.compile(r"[\W_]*|//.*|\d{4}-\d\d-\d\d|\d\d\.\d\d\.\d{4}")  # a table's rule, the rest of a URL, a date
# abc123, **abc123**, Bearer "abc123"
_OPAQUE = r"(?:Bearer )?[`'\"*]*+([\w.+/=~-]{6,})[`'\"*]*"
# Wiki.js makes JWTs; a gateway in front of it may want any string. The first shape that the text holds is used.
_SHAPES = (
    _JWT,
    # The file holds one word.
    re.compile(r"\A\s*([\w.+/~-]+=*)\s*\Z", re.A),
    # Wiki token: abcdef
    re.compile(rf"(?im)^.{{0,200}}?(?:token|key|токен|ключ)[^:=\n]{{0,200}}[:=][ \t*]*+(?a:{_OPAQUE})[ \t]*$"),
    # Use `abcdefgh` here.
    re.compile(r"`([\w.+=~-]{8,})`", re.A),
    # | Ada | abc-123 |, or any other value with a digit, `_` or `-`
    re.compile(rf"(?m)(?:^|[:|] |=)[ \t]{{0,80}}(?=(?:Bearer )?[^\s|]{{0,200}}[\d_-]){_OPAQUE}[ \t]*(?=\||$)", re.A),
    # A word on a line of its own.
    re.compile(rf"(?m)^[ \t]*{_OPAQUE}[ \t]*$", re.A),
    # The file holds one word of any printable characters.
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
    text = files.read_text(workspace.path(name), _LARGEST_FILE) if name else None
    if text is None:
        text = os.environ.get(VARIABLE, "")
        if not text.strip():
            raise _no_key(name)
        name = VARIABLE
    keys = _keys_in(text)
    if not keys:
        raise Problem(tr("{name} holds no API key; paste one from the wiki's Administration > API Access.", name=name))
    if len(keys) > 1:
        keys = _likeliest(workspace, text, keys)
    if len(keys) > 1:
        lines = ", ".join(str(text.count("\n", 0, at) + 1) for at in keys.values())
        raise Problem(
            tr(
                "{name}, lines {lines}: several keys; put this agent's name beside its own, or keep one.",
                name=name,
                lines=lines,
            )
        )
    return next(iter(keys))


def _no_key(file: str | None) -> Problem:
    if file:
        return Problem(
            tr(
                "The wiki's token file {file} does not exist; name a file with the API key in "
                "`wiki.token_file`, or set {variable}.",
                file=file,
                variable=VARIABLE,
            )
        )
    return Problem(
        tr(
            "No wiki key is set; name a file with the API key in `wiki.token_file`, or set {variable}.",
            variable=VARIABLE,
        )
    )


def _keys_in(text: str) -> dict[str, int]:
    """Each key with its place in the text."""
    for shape in _SHAPES:
        keys = {match[1]: match.start(1) for match in shape.finditer(text) if not _NOT_A_KEY.fullmatch(match[1])}
        if keys:
            return keys
    return {}


def _likeliest(workspace: Workspace, text: str, keys: dict[str, int]) -> dict[str, int]:
    """Prefer a Wiki.js key, then one beside this agent's name, then one that has not expired."""
    agent = re.compile(rf"(?i)(?<!\w){re.escape(approved(workspace).name or workspace.root.name)}(?!\w)")
    preferences: tuple[Callable[[str], object], ...] = (
        lambda key: "api" in claims(key),
        lambda key: agent.search(_label(text, keys[key])),
        lambda key: claims(key).get("exp", float("inf")) > workspace.clock(),
    )
    for fits in preferences:
        keys = {key: at for key, at in keys.items() if fits(key)} or keys
    return keys


def _label(text: str, at: int) -> str:
    """The words beside a key: on its own line, or else on the nearest line above that has any."""
    *above, before = text[:at].split("\n")
    own_line = _JWT.sub("", before + text[at:].partition("\n")[0])
    heading = next((line for line in reversed(above) if line.startswith("#") or _JWT.search(line)), "")
    nearest = next((line for line in (own_line, *reversed(above)) if re.search(r"\w", line) and "```" not in line), "")
    return "\n".join(line for line in (heading, nearest) if not _JWT.search(line))
