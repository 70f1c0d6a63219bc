"""Showing memory the results of the reads for which no hook ran. They are looked up in the host's transcript."""

import mmap
import time
from collections import defaultdict
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from openclaw_memory.errors import StateUnavailable
from openclaw_memory.session import Session
from openclaw_memory.system.shared_state import last_seen

from . import gate, payloads
from .gate import SkippedRead
from .payloads import Event

if TYPE_CHECKING:
    from openclaw_memory.memory import Memory

_LAG = 0.3
"""Seconds to wait for a result to reach the transcript: Claude Code writes it in batches."""
_POLL_SECONDS = 0.02
_MAX_LINE = 4 * 2**20


def catch_up(memory: "Memory", session: Session, event: Event, reads: list[SkippedRead]) -> None:
    with suppress(StateUnavailable):
        last_seen("pre_tool").set(memory.workspace.state, memory.workspace.clock())
    by_file: defaultdict[Path, list[SkippedRead]] = defaultdict(list)
    for read in reads:
        by_file[_transcript_of(read, event)].append(read)
    deadline = time.monotonic() + _LAG
    for path, own in by_file.items():
        for read in own:
            call = _look_up(path, read.call)
            while call is None and time.monotonic() < deadline:
                time.sleep(_POLL_SECONDS)
                call = _look_up(path, read.call)
            if call:
                memory.post_tool(session, *payloads.call(call), payloads.result(call))
            elif event.hook_event_name == "pre_tool_use":  # it may be running beside this very call
                gate.put_back(memory.workspace, event.session_id, read)
            else:
                memory.post_tool(session, "read", {}, "")  # the reply still rests on a file


def _transcript_of(read: SkippedRead, event: Event) -> Path:
    path = Path(event.transcript or "/")
    return path.parent / path.stem / "subagents" / f"agent-{read.agent}.jsonl" if read.agent else path


def _look_up(path: Path, call_id: str) -> Event | None:
    """A call with its result. The search runs back from the end, so a long conversation costs nothing."""
    call = Event("", "")
    with (
        suppress(OSError, ValueError),
        open(path, "rb") as file,
        mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as text,
    ):
        end = len(text)
        while not call.tool_name:
            at = text.rfind(f'"{call_id}"'.encode(), 0, end)
            if at < 0:
                break
            end = text.rfind(b"\n", 0, at) + 1
            line = text[end : min(text.find(b"\n", at), end + _MAX_LINE)]
            with suppress(ValueError, LookupError, TypeError, AttributeError):  # of a shape that we do not know
                _fill(call, msgspec.json.decode(line), call_id)
    return call if call.tool_name and call.tool_response is not None else None


def _fill(call: Event, line: dict[str, Any], call_id: str) -> None:
    if line["type"] not in ("user", "assistant", "tool_result"):
        return
    # Claude Code's parts are in a message. Grok lists its calls, and a result is a line of its own.
    parts = line["message"]["content"] if "message" in line else line.get("tool_calls") or [line]
    for part in parts:
        if call_id in (part.get("tool_use_id"), part.get("tool_call_id")):
            call.tool_response = part["content"]
        elif part.get("id") == call_id:
            call.tool_input = part["input"] if "input" in part else msgspec.json.decode(part["arguments"])
            call.tool_name = part["name"]
