"""Reading Claude Code's and Grok's conversations. Both formats are internal, so an unknown line is skipped."""

import glob
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import datetime
from functools import partial
from itertools import dropwhile, islice
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

import msgspec
from msgspec import Struct

from openclaw_memory import episodic
from openclaw_memory.episodic import record
from openclaw_memory.errors import Problem
from openclaw_memory.hookspecs.forgetting import Holder
from openclaw_memory.hookspecs.learning import Conversation, Turn
from openclaw_memory.language import tr
from openclaw_memory.session import Session
from openclaw_memory.system import files
from openclaw_memory.text import private
from openclaw_memory.text.phrases import Phrase
from openclaw_memory.text.secrets import redact
from openclaw_memory.workspace import Workspace

from . import payloads
from .layout import CLAUDE, GROK, HISTORY, HOSTS, Layout, workspace_above

_MAX_LINE = 4 * 2**20
_OPENING = 200  # lines within which a conversation has its first message
_GROKS_COMMAND = "I executed a terminal command:"
# <command-name>/learn</command-name> <command-args>Deploy on Fridays</command-args>
_SKILL_CALL = r"(?s)(?:<command-message>[^<]*</[\w-]+>\s*)?<command-name>([^<]*).*?<command-args>(.*)</command-args>"
_NEVER_RAN = ("PreToolUse:", "Hook denied", "The user doesn't want to proceed")
"""How the result of a call starts that a hook or a person stopped."""
# <attached_files>...</attached_files> <user_query>What is on port 80?</user_query>
_GROKS_QUERY = r"(?s)\s*(?:<attached_files>.*</attached_files>\s*)?<user_query>(.*?)</user_query>"
_KEPT = "grok-compacted-v1"
"""Where 0.1.0 kept the turns that Grok compacted away."""
_KEPT_SECONDS = 30 * 86400


class Part(Struct):
    type: str = ""
    text: str = ""
    id: str = ""
    name: str = ""
    input: Any = None
    tool_use_id: str = ""
    content: Any = None
    is_error: bool | None = None


class Message(Struct):
    content: str | list[Part] = ""


class Line(Struct, rename="camel"):
    """Claude Code's lines have a `message`; Grok's have the `content` themselves."""

    type: str = ""
    uuid: str | None = None
    parent_uuid: str | None = None
    logical_parent_uuid: str | None = None
    session_id: str | None = None
    cwd: str | None = None
    timestamp: str | float | None = None
    message: Message | None = None
    is_meta: bool | None = None
    is_sidechain: bool | None = None
    is_compact_summary: bool | None = None
    is_api_error_message: bool | None = None
    team_name: str | None = None
    content: str | list[Part] | None = None
    synthetic_reason: str | None = msgspec.field(default=None, name="synthetic_reason")
    prompt_index: int | None = msgspec.field(default=None, name="prompt_index")
    tool_calls: list[dict[str, Any]] | None = msgspec.field(default=None, name="tool_calls")
    tool_call_id: str = msgspec.field(default="", name="tool_call_id")


class _Calls(dict[str, Turn]):
    """The turn that stands for each call's result, by the call's id."""

    def note(self, call_id: str, name: str, arguments: object) -> None:
        tool, params = payloads.call(payloads.Event("", "", tool_name=name, tool_input=arguments))
        self[call_id] = Turn("tool", tool=tool, params=params if tool == "exec" else {})

    def result_of(self, call_id: str, content: object, failed: bool | None = None) -> Turn:
        turn = self.pop(call_id, Turn("tool"))
        result = content if isinstance(content, str) and failed is not False else ""
        if result.startswith(_NEVER_RAN):
            return Turn("tool", tool=turn.tool)
        return msgspec.structs.replace(turn, failed=failed, result=result)


_OVERLONG = Line("tool_result", message=Message([Part("tool_result")]))
"""What a line too long to read is taken for, in either format: nobody typed it."""


class Summary(Struct):
    """Grok's `summary.json`."""

    info: Line = msgspec.field(default_factory=Line)
    generated_title: str | None = None
    parent_session_id: str | None = None
    session_kind: str | None = None


class _Opened(Struct):
    conversation: Conversation
    began_in: Path | None
    """The folder, if the file says."""


class _Link(Struct):
    """A line of Claude Code's file, where a rewind leaves branches."""

    parent: int
    """The place of the line that it follows; -1 at the start."""
    turn: Turn | None


def listed(workspace: Workspace, host: Layout, since: float) -> Iterator[Conversation]:
    """The conversations that began in this workspace. Folder names cannot tell: two projects may share one."""
    pattern = "projects/*/*.jsonl" if host is CLAUDE else f"sessions/*/*/{HISTORY}"
    for path in host.home(workspace).glob(pattern):
        with suppress(FileNotFoundError):  # the host clears old ones away
            if path.stat().st_mtime < since:
                continue
            opened = _open(workspace, path)
            if opened and opened.began_in and workspace_above(opened.began_in) == workspace.root:
                yield opened.conversation


def named(workspace: Workspace, path: Path, session: Session | None) -> Conversation | None:
    """The conversation in a file that a person or a hook named."""
    opened = _open(workspace, path)
    owner = workspace_above(opened.began_in) if opened and opened.began_in else workspace.root
    if session is not None and session.id.partition(":")[0] in HOSTS:
        unspoken = opened is None and len(list(islice(_lines(path), _OPENING))) < _OPENING
        if unspoken or owner != workspace.root:  # neither is a fault
            return Conversation(session.id, session, path.stat().st_mtime, lambda: iter(()))
    if opened is None:
        return None
    if session is None and owner not in (None, workspace.root):
        raise Problem(
            tr("{path} is a conversation of the workspace {owner}; name that one with -w.", path=path, owner=owner)
        )
    return msgspec.structs.replace(opened.conversation, session=session or opened.conversation.session)


def keep_before_compaction(workspace: Workspace, session_id: str) -> None:
    """Grok is about to replace a conversation's file, so bring into the record what the hooks missed."""
    for old in workspace.state_dir.glob(f"{_KEPT}/*"):
        if workspace.clock() - old.stat().st_mtime > _KEPT_SECONDS:
            old.unlink()
    if not record.settings.of(workspace).enabled:
        return
    for folder in _groks_folders(workspace, session_id):
        if opened := _open(workspace, folder / HISTORY):
            record.importing.fill_gaps(workspace, opened.conversation)


def holders(workspace: Workspace, phrase: Phrase) -> list[Holder]:
    paths = workspace.state_dir.glob(f"{_KEPT}/*.jsonl")
    return [holder for path in paths for holder in episodic.forgetting.lines_holding(workspace, path, phrase)]


def groks_parent(workspace: Workspace, session_id: str) -> str | None:
    """The session that started one of Grok's subagents, which its payloads do not name."""
    name = glob.escape(quote(session_id, safe=""))
    return next((path.parents[1].name for path in GROK.home(workspace).glob(f"sessions/*/*/subagents/{name}")), None)


def _groks_folders(workspace: Workspace, session_id: str) -> Iterator[Path]:
    folders = (project / quote(session_id, safe="") for project in GROK.home(workspace).glob("sessions/*/"))
    return filter(Path.is_dir, folders)


def _open(workspace: Workspace, path: Path) -> _Opened | None:
    if not path.is_file():
        return None
    first = next((line for line in islice(_lines(path), _OPENING) if line.type in ("user", "assistant")), None)
    if first is None or (first.message is None and first.content is None):
        return None
    if first.message is not None:
        session = CLAUDE.session(first.session_id or path.stem)
        title = ""
        cwd = first.cwd
        turns = partial(_claude_turns, path)
    else:
        summary = _summary(path.parent) if path.name == HISTORY else Summary()
        session = GROK.session(path.parent.name if path.name == HISTORY else path.stem)
        title = summary.generated_title or ""
        cwd = summary.info.cwd or files.read_text(path.parent.parent / ".cwd") or unquote(path.parent.parent.name)
        turns = partial(_grok_own_turns, workspace, path, summary)
    began = Path(cwd.rstrip("\n")).resolve() if cwd and cwd.startswith("/") else None
    return _Opened(Conversation(session.id, session, path.stat().st_mtime, turns, title), began)


def _claude_turns(path: Path) -> Iterator[Turn]:
    """The live thread: back from the last message through each one's parent, and across compactions."""
    thread: list[_Link] = []
    places: dict[str | None, int] = {}
    linked = False
    calls = _Calls()
    for line in _lines(path):
        if line.is_sidechain or not (line.uuid or line.message):
            continue
        parent = line.parent_uuid or line.logical_parent_uuid
        rewound_to_start = linked and parent is None and line.type == "user" and not line.is_compact_summary
        # Where the parent was lost, the order in the file is the best guess.
        above = -1 if rewound_to_start else places.get(parent, len(thread) - 1)
        thread.append(_Link(above, _claude_turn(line, calls)))
        linked |= parent in places
        if line.uuid:
            places[line.uuid] = len(thread) - 1
    live = []
    at = max((place for place, link in enumerate(thread) if link.turn), default=-1)
    while at >= 0:
        live.append(thread[at].turn)
        at = thread[at].parent
    return filter(None, reversed(live))


def _claude_turn(line: Line, calls: _Calls) -> Turn | None:
    if line.message is None or line.is_meta or line.is_compact_summary or line.is_api_error_message:
        return None
    content = line.message.content
    at = None
    with suppress(ValueError):
        at = datetime.fromisoformat(str(line.timestamp)).timestamp()
    parts = content if isinstance(content, list) else []
    for part in parts:
        if part.type == "tool_use":
            calls.note(part.id, part.name, part.input)
    answers = [part for part in parts if part.type == "tool_result"]
    if results := [calls.result_of(part.tool_use_id, part.content, part.is_error) for part in answers]:
        turn: Turn | None = results[0] if len(results) == 1 else Turn("tool")
    elif line.team_name and line.type == "user":  # another agent of the team wrote it
        turn = Turn("automatic")
    else:
        turn = _spoken(line.type, _text(content))
    return turn and msgspec.structs.replace(turn, at=at, id=line.uuid or "")


def _grok_own_turns(workspace: Workspace, path: Path, summary: Summary) -> Iterator[Turn]:
    """Without a subagent's, whose prompts a model wrote, and without what a fork copied from its parent."""
    kind = summary.session_kind or ""
    parent = summary.parent_session_id
    if kind.startswith("subagent") or (parent and not kind):
        return iter(())
    copied = _grok_turns(workspace, path.parent.with_name(quote(parent, safe="")) / HISTORY) if parent else ()
    return _after(copied, _grok_turns(workspace, path))


def _grok_turns(workspace: Workspace, path: Path) -> Iterator[Turn]:
    kept = msgspec.json.Decoder(Turn).decode_lines(files.read_text(_kept(workspace, path)) or "")
    yield from kept
    yield from _after(kept, filter(None, map(partial(_grok_turn, _Calls()), _lines(path))))


def _grok_turn(calls: _Calls, line: Line) -> Turn | None:
    for call in line.tool_calls or []:
        with suppress(msgspec.MsgspecError):
            calls.note(str(call.get("id")), str(call.get("name")), msgspec.json.decode(str(call.get("arguments"))))
    if line.type in ("tool_result", "backend_tool_call"):
        return calls.result_of(line.tool_call_id, line.content)
    if line.synthetic_reason not in (None, "interjection"):
        return None
    text = _text(line.content or "")
    if line.type != "user":
        return _spoken(line.type, text)
    if text.lstrip().startswith("<user_info>"):  # and its rules
        return None
    # Attached files and a skill's text may hold such tags themselves.
    typed = re.match(_GROKS_QUERY, text)
    if typed:
        return _spoken("user", typed[1])
    is_prompt = line.synthetic_reason == "interjection" or line.prompt_index is not None
    return _spoken("user", text) if is_prompt and not text.startswith(_GROKS_COMMAND) else Turn("tool")


def _after(earlier: Iterable[Turn], turns: Iterable[Turn]) -> Iterator[Turn]:
    """`turns` without the opening ones that repeat `earlier`."""
    known = {(turn.role, redact(turn.text)) for turn in earlier}
    return dropwhile(lambda turn: bool(known) and (turn.role, redact(turn.text)) in known, turns)


def _spoken(role: str, text: str) -> Turn | None:
    if role == "assistant" and text.strip():
        return Turn("assistant", text.strip())
    typed = private.without_injected(text).strip() if role == "user" else ""
    if not typed:
        return None
    skill = re.match(_SKILL_CALL, typed)
    if taught := payloads.taught(" ".join(skill.groups()) if skill else typed):
        return Turn("user", taught)
    return Turn("automatic") if typed.startswith(payloads.NOT_TYPED) else Turn("user", typed)


def _text(content: str | list[Part]) -> str:
    return content if isinstance(content, str) else "\n".join(part.text for part in content if part.type == "text")


def _kept(workspace: Workspace, history: Path) -> Path:
    return workspace.state_dir / _KEPT / f"{history.parent.name}.jsonl"


def _summary(folder: Path) -> Summary:
    with suppress(OSError, msgspec.MsgspecError):
        return msgspec.json.decode((folder / "summary.json").read_bytes(), type=Summary)
    return Summary()


def _lines(path: Path) -> Iterator[Line]:
    with suppress(FileNotFoundError), open(path, "rb") as file:
        for raw in files.lines(file, _MAX_LINE):
            try:
                line = msgspec.json.decode(raw.removeprefix(files.BOM.encode()), type=Line) if raw else _OVERLONG
            except (ValueError, RecursionError):
                continue  # of a shape we do not know, or still being written
            yield line
