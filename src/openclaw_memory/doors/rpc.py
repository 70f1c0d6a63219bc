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


# method: (required parameters, optional ones, the result for an agent that has no memory here)
METHODS: dict[str, tuple[tuple[str, ...], tuple[str, ...], object]] = {
    "bootstrap_inject": ((), ("prompt", "budget", "delivered"), {"system": "", "turn": ""}),
    "pre_tool": (("tool",), ("params",), ALLOW),
    "post_tool": (("tool",), ("params", "result", "failed"), None),
    "pre_reply": (("text",), (), ALLOW),
    "turn_end": ((), ("reply",), None),
    "session_end": ((), ("reason", "transcript"), None),
    "search": (("query",), ("budget", "sources", "since", "until", "trigger"), {"hits": []}),
    "tool": ((), ("params",), None),
    "command": ((), ("args",), None),
}


def parse(data: bytes) -> object:
    """One JSON message from a host. Half of an emoji, which JavaScript leaves when it cuts text, becomes U+FFFD."""
    if b"\\ud" in data or b"\\uD" in data:
        escapes = rb"(?i)(\\\\|\\ud[89ab]..\\ud[c-f]..)|\\ud[89a-f].."
        data = re.sub(escapes, lambda match: match[1] or rb"\ufffd", data)
    try:
        return msgspec.json.decode(data.removeprefix(b"\xef\xbb\xbf"))
    except (ValueError, RecursionError) as error:
        raise Problem(f"The input is not JSON ({error}); send one JSON object.") from None


def call(memories: Memories, method: str, raw: object) -> object:
    """Run `bootstrap_inject`, `tool.memory_log`, `command.learn` or any other method."""
    if method == "describe":
        return describe_surface(memories.hooks)
    family, _, name = method.partition(".")
    if family not in METHODS or bool(name) != (family in ("tool", "command")):
        raise UnknownMethod(f"There is no method `{method}`; the methods are {', '.join(METHODS)} and describe.")
    required, optional, nothing = METHODS[family]
    try:
        params = msgspec.convert(raw, Params)
    except msgspec.ValidationError as error:
        raise BadParams(f"Bad parameters for `{method}`: {error}.") from None
    given = {key: value for key in (*required, *optional) if (value := getattr(params, key)) is not None}
    if missing := [key for key in required if key not in given]:
        raise BadParams(f"`{method}` needs the parameter `{missing[0]}`.")
    memory = memories.of(params.session.agent)
    if memory is None:
        return {"text": NOT_SET_UP} if name else nothing
    function: Callable[..., object] = getattr(memory, family)
    return {"text": function(name, params.session, **given)} if name else function(session=params.session, **given)
