"""The methods that `serve` and `hook` share."""

import re
from collections.abc import Callable
from typing import Any

import msgspec

from openclaw_memory.errors import Problem
from openclaw_memory.hosts.memories import NOT_SET_UP, Memories
from openclaw_memory.plugins.surface import describe_surface
from openclaw_memory.session import Session

MAX_REQUEST_BYTES = 64 * 2**20
TOO_LARGE = f"The request is larger than the limit of {MAX_REQUEST_BYTES // 2**20} MiB."
ALLOW = {"verdict": "allow", "reason": ""}
# An escaped backslash or a whole surrogate pair, which are kept; or else half of a pair, such as \ud83d.
_SURROGATE = rb"(?i)(?P<kept>\\\\|\\ud[89ab]..\\ud[c-f]..)|\\ud[89a-f].."
_BOM = b"\xef\xbb\xbf"


class UnknownMethod(Problem):
    pass


class BadParams(Problem):
    pass


class Params(msgspec.Struct):
    """Every method's parameters; `METHODS` says which ones each needs."""

    session: Session
    prompt: str | None = None
    budget: int | None = None
    delivered: list[str] | None = None
    tool: str | None = None
    params: dict[str, Any] | None = None
    result: str | None = None
    failed: bool | None = None
    text: str | None = None
    reply: str | None = None
    reason: str | None = None
    transcript: str | None = None
    query: str | None = None
    sources: list[str] | None = None
    since: str | None = None
    until: str | None = None
    trigger: str | None = None
    args: str | None = None


class Method(msgspec.Struct, frozen=True):
    """The parameters that one method of `Memory` takes beside `session`."""

    required: tuple[str, ...] = ()
    optional: tuple[str, ...] = ()
    without_memory: object = None
    """The result for an agent that has no workspace here."""
    is_named: bool = False
    """It is called with a name after a dot, as in `tool.memory_log`."""


METHODS = {
    "bootstrap_inject": Method(optional=("prompt", "budget", "delivered"), without_memory={"system": "", "turn": ""}),
    "pre_tool": Method(required=("tool",), optional=("params",), without_memory=ALLOW),
    "post_tool": Method(required=("tool",), optional=("params", "result", "failed")),
    "pre_reply": Method(required=("text",), without_memory=ALLOW),
    "turn_end": Method(optional=("reply",)),
    "session_end": Method(optional=("reason", "transcript")),
    "search": Method(
        required=("query",), optional=("budget", "sources", "since", "until", "trigger"), without_memory={"hits": []}
    ),
    "tool": Method(optional=("params",), is_named=True),
    "command": Method(optional=("args",), is_named=True),
}


def parse(data: bytes) -> object:
    """One JSON message from a host. Half of an emoji, which JavaScript leaves when it cuts text, becomes U+FFFD."""
    if b"\\ud" in data or b"\\uD" in data:
        data = re.sub(_SURROGATE, lambda match: match["kept"] or rb"\ufffd", data)
    try:
        return msgspec.json.decode(data.removeprefix(_BOM))
    except (ValueError, RecursionError) as error:
        raise Problem(f"The input is not JSON ({error}); send one JSON object.") from None


def call(memories: Memories, method: str, raw: object) -> object:
    """Run `bootstrap_inject`, `tool.memory_log`, `command.learn` or any other method."""
    if method == "describe":
        return describe_surface(memories.hooks)
    family, _, name = method.partition(".")
    spec = METHODS.get(family)
    if spec is None or spec.is_named != bool(name):
        names = [f"{known}.NAME" if METHODS[known].is_named else known for known in METHODS]
        raise UnknownMethod(f"There is no method `{method}`; the methods are {', '.join(names)} and describe.")
    try:
        params = msgspec.convert(raw, Params)
    except msgspec.ValidationError as error:
        raise BadParams(f"Bad parameters for `{method}`: {error}.") from None
    given = {}
    for key in (*spec.required, *spec.optional):
        value = getattr(params, key)
        if value is not None:
            given[key] = value
        elif key in spec.required:
            raise BadParams(f"`{method}` needs the parameter `{key}`.")
    memory = memories.of(params.session.agent)
    if memory is None:
        return {"text": NOT_SET_UP} if spec.is_named else spec.without_memory
    function: Callable[..., object] = getattr(memory, family)
    if spec.is_named:
        return {"text": function(name, params.session, **given)}
    return function(session=params.session, **given)
