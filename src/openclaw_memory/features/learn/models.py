"""The model that reads conversations: a command, an OpenAI-compatible endpoint, or the host's own."""

import json
import time
from contextlib import suppress
from functools import partial
from typing import Annotated, Any

import msgspec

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
from openclaw_memory.hookspecs.refusals import model_failure
from openclaw_memory.language import tr, tr_later
from openclaw_memory.system import keyfiles
from openclaw_memory.text.markdown import one_line
from openclaw_memory.text.secrets import redact
from openclaw_memory.workspace import Workspace

from . import settings

NO_MODEL = tr_later("There is no model to learn with; set `learn.command` or `learn.url` in openclaw-memory.yaml.")
MAX_REPLY_TOKENS = 4000
_MAX_THINKING_TOKENS = 16_000
"""For a second try: a reasoning model spends the same allowance on its thoughts."""
_SHORT_WAIT = 20
"""Seconds that a run waits itself. A longer pause is left to a later run."""
_LONGEST_PAUSE = 86400
_ATTEMPTS = 3
_CONTEXT_SIZES = (2048, 4096, 8192)
"""The usual sizes of a context that was left at its default, in tokens."""
_CONTEXT_SLACK = 4
# A token is about four characters in English, and fewer in other languages.
_SUSPECT_CHARACTERS_A_TOKEN = 5
_IMPOSSIBLE_CHARACTERS_A_TOKEN = 8
_BROKEN_OFF = ("error", "insufficient_system_resource", "aborted")
"""Finish reasons of OpenRouter and DeepSeek for a fault of their own, which they send with HTTP 200."""
_PAUSED = "learn:paused until"
_PAUSED_FOR = "learn:paused for"


class _Message(msgspec.Struct):
    content: str | None = None
    refusal: str | None = None


class _Choice(msgspec.Struct):
    message: _Message | None = None  # Gemini leaves it out when its filter strikes
    finish_reason: str | None = None
    error: Any = None


class _Usage(msgspec.Struct):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    total_tokens: int | None = None


class _Reply(msgspec.Struct):
    choices: Annotated[list[_Choice], msgspec.Meta(min_length=1)]
    usage: _Usage | None = None
    system_fingerprint: str | None = None

    @property
    def tokens(self) -> _Usage:
        return self.usage or _Usage()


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
        cause = tr("`learn.command` cannot be started ({cause}); correct it.", cause=describe(error))
        raise ModelUnavailable(cause) from None
    if done.returncode:
        cause = tr("`{program}` exited with code {code}; check `learn.command`.", program=argv[0], code=done.returncode)
        said = one_line(redact(f"{done.stderr} {done.stdout}"))[-200:]
        raise Problem(f"{cause}{SAID}{said}" if said else cause)
    return Completion(done.stdout)


def _endpoint(workspace: Workspace, request: ModelRequest) -> Completion:
    chosen = settings.of(workspace)
    _require_no_pause(workspace)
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
    reply = _ask(workspace, key, body, request)
    spent = reply.tokens.total_tokens or 0
    if reply.choices[0].finish_reason == "length":
        limit = "max_tokens" if "max_tokens" in body else "max_completion_tokens"
        body[limit] = _MAX_THINKING_TOKENS
        reply = _ask(workspace, key, body, request)
        spent += reply.tokens.total_tokens or 0
    return Completion(_answer(reply), spent)


def _require_no_pause(workspace: Workspace) -> None:
    until = workspace.state.get(_PAUSED, float) or 0
    if until > workspace.clock():
        said = workspace.state.get(_PAUSED_FOR, str)
        end = f"{workspace.local(until):%Y-%m-%d %H:%M}"
        cause = tr("The model asked for a pause until {time}.", time=end)
        raise ModelUnavailable(f"{cause}{SAID}{said}" if said else cause)


def _answer(reply: _Reply) -> str:
    message = reply.choices[0].message or _Message()
    finish = reply.choices[0].finish_reason or "stop"
    text = message.content or ""
    if finish == "length":
        raise Problem(tr("The model's answer was cut off at its length limit, twice; choose another `learn.model`."))
    if message.refusal or finish.startswith("content_filter") or (finish != "stop" and not text):
        said = one_line(redact(message.refusal or finish))[:300]
        raise Problem(tr("The model declined to read this conversation.") + SAID + said)
    if not text and not reply.tokens.completion_tokens:  # a model that is still starting
        raise ModelUnavailable(tr("The model at `learn.url` generated nothing; the next run asks again."))
    return text


def _ask(workspace: Workspace, key: str | None, body: dict[str, Any], request: ModelRequest) -> _Reply:
    """One completion. A parameter that the provider refuses is changed in `body`, and a short pause is waited out."""
    url = str(settings.of(workspace).url).rstrip("/").removesuffix("/chat/completions") + "/chat/completions"
    attempt = 0
    while True:
        response = _post(url, key, body, request.timeout)
        with suppress(msgspec.MsgspecError):
            reply = msgspec.json.decode(response.body, type=_Reply, strict=False)
            if not reply.choices[0].error and reply.choices[0].finish_reason not in _BROKEN_OFF:
                _require_whole_prompt(reply, request)
                return reply
        said = _providers_words(response.text.replace(key, "") if key else response.text)
        if response.status in (200, 400, 422) and _adapt_to_refusal(body, said, request):
            continue
        retry_after = response.headers.get("Retry-After", "")
        is_rate_limited = response.status == 429 and "insufficient_quota" not in response.text
        is_overloaded = response.status in (503, 529) and bool(retry_after)
        failure = model_failure(tr("The model at `learn.url` answered HTTP {status}.", status=response.status), said)
        if not (is_rate_limited or is_overloaded):
            raise failure
        wait = _seconds_to_wait(retry_after, otherwise=2.0**attempt)
        attempt += 1
        if wait > _SHORT_WAIT or attempt == _ATTEMPTS:
            workspace.state.set(_PAUSED, workspace.clock() + min(wait, _LONGEST_PAUSE))
            workspace.state.set(_PAUSED_FOR, str(failure).partition(SAID)[2])
            raise ModelUnavailable(str(failure))
        time.sleep(wait)


def _adapt_to_refusal(body: dict[str, Any], said: str, request: ModelRequest) -> bool:
    """Change or drop the parameter that a refusal names; False if it names none. No change repeats, so retries end."""
    form = body.get("response_format", {}).get("type")
    if "max_completion_tokens" in said and "max_tokens" in body:  # OpenAI's reasoning models
        body["max_completion_tokens"] = max(body.pop("max_tokens"), _MAX_THINKING_TOKENS)
        body.pop("temperature", None)
    elif "temperature" in said and "temperature" in body:
        del body["temperature"]
    elif "max_tokens" in said and "max_tokens" in body:
        del body["max_tokens"]
    elif form and any(name in said for name in ("response_format", "response_schema", "json_schema", "json_object")):
        del body["response_format"]
        if form == "json_schema":  # DeepSeek promises JSON, but takes no schema
            body["response_format"] = {"type": "json_object"}
            schema = json.dumps(request.schema, ensure_ascii=False)
            body["messages"][0]["content"] += f"\nAnswer with one JSON object that fits this JSON schema: {schema}"
    else:
        return False
    return True


def _require_whole_prompt(reply: _Reply, request: ModelRequest) -> None:
    """Ollama cuts a prompt to its context and answers as usual. Only the count of tokens shows it."""
    tokens = reply.tokens.prompt_tokens or 0
    if tokens < min(_CONTEXT_SIZES) // 2:
        return
    characters_a_token = len(request.system + request.prompt) / tokens
    fills_a_context = any(abs(tokens - size) <= _CONTEXT_SLACK for size in _CONTEXT_SIZES)
    is_suspect = reply.system_fingerprint == "fp_ollama" or characters_a_token > _SUSPECT_CHARACTERS_A_TOKEN
    if (fills_a_context and is_suspect) or characters_a_token > _IMPOSSIBLE_CHARACTERS_A_TOKEN:
        raise ModelUnavailable(
            tr(
                "The model read only {tokens:,} tokens of the prompt, as its context is too small. "
                "Give it 16,000 or more; for Ollama, start it with OLLAMA_CONTEXT_LENGTH=16384.",
                tokens=tokens,
            )
        )


def _providers_words(text: str) -> str:
    """The message in an error's body, which each provider nests in its own way."""
    with suppress(ValueError, LookupError, TypeError, AttributeError):
        data = json.loads(text)
        if isinstance(data, list):
            data = data[0]
        error = data.get("error") or data["choices"][0].get("error") or data["choices"][0]["finish_reason"]
        if isinstance(error, str):
            return error
        words = f"{error['message']} ({error['code']})" if error.get("code") else str(error["message"])
        if relayed := (error.get("metadata") or {}).get("raw"):  # OpenRouter's own message names no cause
            words += ": " + _providers_words(relayed if isinstance(relayed, str) else json.dumps(relayed))
        return words
    return text or tr("nothing")


def _post(url: str, key: str | None, body: dict[str, Any], timeout: float) -> "system.http.Response":
    headers = {"Authorization": f"Bearer {key}"} if key else {}
    try:
        return system.http.request("POST", url, json=body, headers=headers, timeout=timeout)
    except system.http.TimedOut:
        cause = tr("The model did not answer in {seconds:g} s; raise `learn.timeout`.", seconds=timeout)
        raise ModelUnavailable(cause) from None
    except system.http.Unreachable as error:
        raise ModelUnavailable(tr("`learn.url` cannot be reached; start the model. {cause}.", cause=error)) from None


def _seconds_to_wait(retry_after: str, otherwise: float) -> float:
    from email.utils import parsedate_to_datetime

    with suppress(ValueError):
        return max(0, float(retry_after))
    with suppress(ValueError):
        return max(0, parsedate_to_datetime(retry_after).timestamp() - time.time())
    return otherwise
