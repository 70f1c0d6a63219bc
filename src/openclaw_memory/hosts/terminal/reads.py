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
            while (found := _look_up(path, read.call)) is None and time.monotonic() < deadline:
                time.sleep(0.02)
            if found:
                memory.post_tool(session, *payloads.call(found), payloads.result(found))
            elif event.hook_event_name == "pre_tool_use":  # it may be running beside this very call
                gate.put_back(memory.workspace, event.session_id, read)
            else:
                memory.post_tool(session, "read", {}, "")  # the reply still rests on a file


def _transcript_of(read: SkippedRead, event: Event) -> Path:
    path = Path(event.transcript or "/")
    return path.parent / path.stem / "subagents" / f"agent-{read.agent}.jsonl" if read.agent else path


def _look_up(path: Path, call_id: str) -> Event | None:
    """A call with its result. The search runs back from the end, so a long conversation costs nothing."""
    found = Event("", "")
    with (
        suppress(OSError, ValueError),
        open(path, "rb") as file,
        mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as text,
    ):
        end = len(text)
        while not found.tool_name and (at := text.rfind(f'"{call_id}"'.encode(), 0, end)) >= 0:
            end = text.rfind(b"\n", 0, at) + 1
            line = text[end : min(text.find(b"\n", at), end + _MAX_LINE)]
            with suppress(ValueError, LookupError, TypeError, AttributeError):  # of a shape that we do not know
                _fill(found, msgspec.json.decode(line), call_id)
    return found if found.tool_name and found.tool_response is not None else None


def _fill(found: Event, line: dict[str, Any], call_id: str) -> None:
    if line["type"] not in ("user", "assistant", "tool_result"):
        return
    for part in line["message"]["content"] if "message" in line else line.get("tool_calls") or [line]:
        if call_id in (part.get("tool_use_id"), part.get("tool_call_id")):
            found.tool_response = part["content"]
        elif part.get("id") == call_id:
            found.tool_input = part["input"] if "input" in part else msgspec.json.decode(part["arguments"])
            found.tool_name = part["name"]
