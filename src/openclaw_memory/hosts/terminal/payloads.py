"""Both hosts' hook payloads and tool calls, in our terms."""

import os
import re
from collections.abc import Iterator
from typing import Any

import msgspec

from openclaw_memory.errors import Problem

from .layout import CLAUDE, GROK, HISTORY, Layout


class Event(msgspec.Struct):
    """A payload. Claude Code writes these names in snake case and Grok in camel case."""

    hook_event_name: str
    session_id: str
    cwd: str | None = None
    transcript_path: str | None = None
    source: str | None = None
    reason: str | None = None
    prompt: str | None = None
    tool_name: str = ""
    tool_input: Any = None
    tool_input_truncated: bool = False
    tool_response: Any = None
    tool_result: Any = None
    error: Any = None
    last_assistant_message: str | None = None
    stop_hook_active: bool = False
    subagent_type: str | None = None
    agent_type: str | None = None

    @property
    def transcript(self) -> str | None:
        """The conversation's file. Grok names its display log, which lies beside it."""
        path = self.transcript_path and os.path.expanduser(self.transcript_path)
        if path and os.path.basename(path) == "updates.jsonl":
            return os.path.join(os.path.dirname(path), HISTORY)
        return path


_TOOLS = {
    "exec": ("Bash", "Monitor", "Shell", "run_terminal_command", "run_terminal_cmd", "monitor"),
    "read": ("Read", "read_file"),
    "grep": ("Grep",),
    "ls": ("Glob", "LS", "list_dir"),
    "write": ("Write", "write_file", "create_file"),
    "edit": ("Edit", "MultiEdit", "NotebookEdit", "StrReplace", "search_replace", "edit_file"),
    "web_fetch": ("WebFetch",),
    "web_search": ("WebSearch",),
    "sessions_spawn": ("Task", "Agent", "spawn_subagent"),
}
_OURS = {theirs: ours for ours, names in _TOOLS.items() for theirs in names}
_EXEC = {"command": "command", "working_directory": "workdir"}
_PATHS = ("file_path", "target_file", "notebook_path", "path")
# "file_path": "notes/a.md", in JSON that was cut short
_PATH_IN_TEXT = rf'(?<!\\)"(?:{"|".join(_PATHS)})": ?("(?:[^"\\]|\\.)*")'
NOT_TYPED = ("<command-", "<task-notification", "<teammate-message", "Stop hook feedback:", "# /loop -- ")
"""How the prompts start that no person typed."""
CHANGING = ("write", "edit", "apply_patch")


def read(payload: object) -> tuple[Layout, Event]:
    """The host that sent a payload, which for Claude Code's hooks may be Grok, and its event."""
    if not isinstance(payload, dict):
        raise Problem("The input is not a hook's payload; send one JSON object.")
    try:
        event = msgspec.convert({_snake(key): value for key, value in payload.items()}, Event)
    except msgspec.ValidationError as error:
        raise Problem(f"The input is not a hook's payload: {error}.") from None
    event.hook_event_name = _snake(event.hook_event_name)
    host = GROK if "hookEventName" in payload else CLAUDE
    return host, event


def taught(prompt: str) -> str:
    """The words after `/learn`, which are a person's own although they come in a command."""
    words = prompt.split(None, 1)
    return words[1].strip() if len(words) == 2 and words[0] == "/learn" else ""


def tool_name(name: str) -> str:
    """Our name for a host's tool, or for one of our own that it calls through MCP."""
    short = name.rpartition("__")[2]
    return short if short.startswith("memory_") else _OURS.get(name, name)


def call(event: Event) -> tuple[str, dict[str, Any]]:
    """A tool call with OpenClaw's names and parameters."""
    tool = tool_name(event.tool_name)
    given = event.tool_input
    if isinstance(given, str):  # Grok sends the start of an oversized input, as text
        path = re.search(_PATH_IN_TEXT, given)
        given = {"path": msgspec.json.decode(path[1]), "content": given, "new_string": given} if path else {}
    if not isinstance(given, dict):
        return tool, {}
    if given.get("tool_name") == event.tool_name and isinstance(given.get("tool_input"), dict):
        given = given["tool_input"]  # Grok calls MCP tools through one of its own
    if tool == "exec":
        return tool, {ours: given[theirs] for theirs, ours in _EXEC.items() if given.get(theirs)}
    if tool not in ("read", "write", "edit"):
        return tool, given
    params = {"path": next((given[key] for key in _PATHS if given.get(key)), None)}
    if tool == "read":
        return tool, params
    if tool == "write" or given.get("old_string") == "":  # both hosts create a file by replacing nothing
        content = given.get("content", given.get("contents", given.get("new_string")))
        return "write", params | {"content": content}
    return tool, params | _edits(given.get("edits") or [given])


def _edits(edits: list[dict[str, Any]]) -> dict[str, Any]:
    params: dict[str, Any] = {"edits": []}
    for edit in edits:
        new_text = edit.get("new_string", edit.get("new_source", ""))
        params["edits"].append({"oldText": edit.get("old_string", ""), "newText": new_text})
        if edit.get("replace_all"):
            params["replaceAll"] = True
    return params


def has_failed(event: Event) -> bool:
    """Grok reports a command or an edit that went wrong as an ordinary result."""
    outcome = event.tool_response or event.tool_result
    if event.hook_event_name.endswith("failure"):
        return True
    if not isinstance(outcome, dict):
        return False
    if outcome.get("type") == "SearchReplace":
        return "EditsApplied" not in outcome
    return bool(outcome.get("type") == "Bash" and (outcome.get("exit_code") or outcome.get("timed_out")))


def result(event: Event) -> str:
    """A tool's result as text, without the hosts' echo of the call: the model's own words prove nothing."""
    if tool_name(event.tool_name) in CHANGING:
        return ""
    asked = set(strings(event.tool_input))
    texts = strings([event.tool_response or event.tool_result, event.error])
    return "\n".join(dict.fromkeys(text for text in texts if text not in asked))


def strings(value: object) -> Iterator[str]:
    """All the text in a JSON value, except images and the tags of its parts."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, list):
        for item in value:
            if not isinstance(item, int):  # Grok repeats a command's output as a list of bytes
                yield from strings(item)
    elif isinstance(value, dict) and value.get("type") != "image":
        yield from strings([item for key, item in value.items() if key != "type"])


def _snake(name: str) -> str:
    return "".join(f"_{letter.lower()}" if letter.isupper() else letter for letter in name).lstrip("_")
