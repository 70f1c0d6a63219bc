"""The model that reads conversations: a command, an OpenAI-compatible endpoint, or the host's own."""

import time
from contextlib import suppress
from functools import partial
from typing import Any

from openclaw_memory import hookspecs, system
from openclaw_memory.errors import Problem, describe
from openclaw_memory.hookspecs.learning import (
    DISTILLING,
    SAID,
    Completion,
    Model,
    ModelRequest,
    ModelUnavailable,
    offered_model,
)
from openclaw_memory.system import keyfiles
from openclaw_memory.text.markdown import one_line
from openclaw_memory.text.secrets import redact
from openclaw_memory.workspace import Workspace

from . import settings

MAX_REPLY_TOKENS = 4000
_SHORT_WAIT = 20
_PAUSED = "learn:paused until"


def choose(workspace: Workspace) -> Model | None:
    chosen = settings.of(workspace)
    if chosen.command:
        return partial(_command, workspace)
    if chosen.url:
        return partial(_endpoint, workspace)
    offered: list[Model] = workspace.hooks.each(hookspecs.learning.model, workspace)
    return offered_model.get() or next(iter(offered), None)


def _command(workspace: Workspace, request: ModelRequest) -> Completion:
    argv = settings.of(workspace).command
    try:
        done = system.processes.run(
            argv, f"{request.system}\n{request.prompt}", request.timeout, {DISTILLING: "1"}, workspace.root
        )
    except OSError as error:
        raise ModelUnavailable(f"`learn.command` cannot be started ({describe(error)}); correct it.") from None
    if done.returncode:
        said = one_line(redact(f"{done.stderr} {done.stdout}"))[-200:]
        raise Problem(f"`{argv[0]}` exited with code {done.returncode}; check `learn.command`.{said and SAID}{said}")
    return Completion(done.stdout)


def _endpoint(workspace: Workspace, request: ModelRequest) -> Completion:
    chosen = settings.of(workspace)
    url = str(chosen.url).rstrip("/").removesuffix("/chat/completions") + "/chat/completions"
    if (until := workspace.state.get(_PAUSED, float) or 0) > workspace.clock():
        raise ModelUnavailable(f"The model asked for a pause until {workspace.local(until):%Y-%m-%d %H:%M}.")
    try:
        key = keyfiles.read(workspace.path(chosen.key_file), "learn.key_file") if chosen.key_file else None
    except Problem as problem:
        raise ModelUnavailable(str(problem)) from None
    body = {
        "model": request.model or "default",
        "messages": [{"role": "system", "content": request.system}, {"role": "user", "content": request.prompt}],
        "response_format": {
            "type": "json_schema",
            "json_schema": {"name": "reply", "strict": True, "schema": request.schema},
        },
        "temperature": 0,
        "max_tokens": MAX_REPLY_TOKENS,
    }
    for attempt in range(3):
        response = _post(url, key, body, request.timeout)
        status = response.status
        text = response.text
        retry_after = response.headers.get("Retry-After", "")
        if status == 400 and "max_completion_tokens" in text and "max_tokens" in body:  # OpenAI's reasoning models
            body = {name: value for name, value in body.items() if name not in ("max_tokens", "temperature")}
        elif status != 429 and not (status == 503 and retry_after):
            break
        elif (wait := _seconds(retry_after, 2.0**attempt)) > _SHORT_WAIT or attempt == 2:
            workspace.state.set(_PAUSED, workspace.clock() + min(wait, 86400))
            raise ModelUnavailable(f"The model is rate-limited (HTTP {status}); it will be asked again later.")
        else:
            time.sleep(wait)
    return _completion(status, text.replace(key, "") if key and status != 200 else text)


def _post(url: str, key: str | None, body: dict[str, Any], timeout: float) -> "system.http.Response":
    headers = {"Authorization": f"Bearer {key}"} if key else {}
    try:
        return system.http.request("POST", url, json=body, headers=headers, timeout=timeout)
    except system.http.TimedOut:
        raise Problem(f"The model did not answer in {timeout:g} s; raise `learn.timeout`.") from None
    except system.http.Unreachable as error:
        raise ModelUnavailable(f"`learn.url` cannot be reached; start the model. {error}.") from None


def _seconds(retry_after: str, otherwise: float) -> float:
    from email.utils import parsedate_to_datetime

    with suppress(ValueError):
        return max(0, float(retry_after))
    with suppress(ValueError):
        return max(0, parsedate_to_datetime(retry_after).timestamp() - time.time())
    return otherwise


def _completion(status: int, text: str) -> Completion:
    import json

    with suppress(ValueError, LookupError, TypeError, AttributeError):
        data = json.loads(text)
        content = data["choices"][0]["message"]["content"]
        return Completion(str(content or ""), int((data.get("usage") or {}).get("total_tokens") or 0))
    # A wrong key or address, or a server that is down, is no fault of this conversation.
    kind = ModelUnavailable if status in (401, 402, 403, 404, 502, 503) else Problem
    cause = f"The model answered HTTP {status} with no completion; check `learn.url`, `learn.model` and the key."
    raise kind(cause + SAID + one_line(redact(text))[:200])
