"""The `serve` door: JSON-RPC 2.0 on stdio, one message per line."""

import ctypes
import itertools
import os
import select
import sys
import threading
import time
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

import msgspec

from openclaw_memory.errors import Problem, describe
from openclaw_memory.hookspecs.learning import Completion, ModelRequest, ModelUnavailable, offered_model
from openclaw_memory.hosts.memories import Memories
from openclaw_memory.hosts.openclaw import events
from openclaw_memory.language import tr
from openclaw_memory.plugins.caller import TURN_HOOKS
from openclaw_memory.system import files

from . import rpc
from .rpc import MAX_REQUEST_BYTES, TOO_LARGE, BadParams, UnknownMethod, parse

# These run on the reading thread, in the order they came. Everything else may be slow and gets a worker.
_IN_ORDER = TURN_HOOKS | events.IN_ORDER
_WORKERS = 16
_SECONDS_TO_FINISH = 2
_M_ARENA_MAX = -8  # from glibc's malloc.h
_HEAPS = 2

# JSON-RPC's error codes.
_PARSE_ERROR = -32700
_INVALID_REQUEST = -32600
_SERVER_ERROR = -32000
_CODES: dict[type, int] = {UnknownMethod: -32601, BadParams: -32602}


class Server:
    def __init__(self, memories: Memories, out: BinaryIO) -> None:
        self._memories = memories
        self._out = out
        self._writing = threading.Lock()
        self._workers = ThreadPoolExecutor(_WORKERS)
        self._asked: dict[str, Future[dict[str, Any]]] = {}
        """Our own requests to the host that wait for its answer, by id."""
        self._numbers = itertools.count()
        self._closed = False

    def run(self, source: BinaryIO) -> None:
        """Answer until the input ends, then finish the calls under way."""
        for line in files.lines(source, MAX_REQUEST_BYTES):
            try:
                if line is None:
                    raise Problem(TOO_LARGE)
                self._receive(parse(line))
            except Problem as problem:
                self._fail(None, _PARSE_ERROR, str(problem))
        self._closed = True
        for answer in list(self._asked.values()):
            answer.cancel()
        self._workers.shutdown()
        self._memories.close()

    def _receive(self, message: Any) -> None:
        if not isinstance(message, dict):
            self._fail(None, _INVALID_REQUEST, "Send one JSON-RPC object per line.")
        elif isinstance(message.get("method"), str):
            if message["method"] in _IN_ORDER:
                self._answer(message)
            else:
                self._workers.submit(self._answer, message)
        elif answer := self._asked.pop(str(message.get("id")), None):
            answer.set_result(message)
        elif "result" not in message and "error" not in message:
            self._fail(message.get("id"), _INVALID_REQUEST, "The request has no method.")

    def _answer(self, request: dict[str, Any]) -> None:
        method = request["method"]
        params = request.get("params", {})
        offered = isinstance(params, dict) and params.get("offers_model")
        offered_model.set(partial(self._complete, request.get("id")) if offered else None)
        try:
            if method.startswith(events.PREFIX):
                result = events.handle(self._memories, method, params)
            else:
                result = rpc.call(self._memories, method, params)
            if "id" in request:
                self._send({"id": request["id"], "result": result})
        except (Exception, SystemExit) as error:
            if "id" in request:
                self._fail(request["id"], _CODES.get(type(error), _SERVER_ERROR), describe(error))
            if "id" not in request or not isinstance(error, Problem):
                print(f"openclaw-memory: {method} failed: {describe(error)}", file=sys.stderr)

    def _complete(self, on_behalf_of: object, request: ModelRequest) -> Completion:
        """Ask the host for a completion, as part of one of its own requests."""
        key = f"model-{next(self._numbers)}"
        answer: Future[dict[str, Any]] = Future()
        self._asked[key] = answer
        try:
            if self._closed:
                raise BrokenPipeError
            self._send({"id": key, "method": "model", "params": {**msgspec.to_builtins(request), "for": on_behalf_of}})
            reply = answer.result(request.timeout)
        except Exception:
            raise ModelUnavailable(tr("The host's model did not answer in time; try again later.")) from None
        finally:
            self._asked.pop(key, None)
        if "error" in reply:
            raise Problem(tr("The host's model failed: {cause}", cause=reply["error"].get("message")))
        return msgspec.convert(reply.get("result"), Completion)

    def _fail(self, request_id: object, code: int, message: str) -> None:
        self._send({"id": request_id, "error": {"code": code, "message": message}})

    def _send(self, message: dict[str, object]) -> None:
        line = msgspec.json.encode({"jsonrpc": "2.0", **message}) + b"\n"
        with self._writing, suppress(ConnectionError):  # the host is gone, and `_end_with_host` knows
            self._out.write(line)
            self._out.flush()


def _end_with_host(out: BinaryIO) -> None:
    """Once nobody reads the replies, calls under way get two seconds: one that hangs must leave no process behind."""
    watch = select.poll()
    watch.register(out, select.POLLHUP)
    _descriptor, happened = watch.poll()[0]
    if happened & (select.POLLHUP | select.POLLERR):
        time.sleep(_SECONDS_TO_FINISH)
        os._exit(0)


def serve(workspace: Path | None) -> None:
    if sys.platform == "linux":  # glibc keeps a heap per thread, and indexing many workspaces bloats each
        with suppress(AttributeError):  # musl has no mallopt
            ctypes.CDLL(None).mallopt(_M_ARENA_MAX, _HEAPS)
    out = os.fdopen(os.dup(1), "wb", closefd=False)
    os.dup2(2, 1)  # what plugins and their child processes print must not break the protocol
    sys.setswitchinterval(0.0005)  # a hook must not queue behind background work for 5 ms at a time
    threading.Thread(target=_end_with_host, args=[out], daemon=True).start()
    Server(Memories(workspace, long_lived=True), out).run(sys.stdin.buffer)
