"""From a tool call, in OpenClaw's names, to its effects."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import Any

from openclaw_memory.features.guard import shell as shell_package
from openclaw_memory.session import Session
from openclaw_memory.workspace import Workspace

from .shell.effects import Effects, Text, absolute, file_text

SHELL_TOOLS = ("exec", "bash", "process", "terminal")
# Names of parameters: "file_path", "mediaUrls"
_PATH_KEY = r"(?i)(?:\w*(?:path|file|media|image|attachment|pdf)s?(?:_?urls?)?|dir|directory|folder)"
# "baseUrl", "hosts"
_HOST_KEY = r"(?i)\w*(?:url|uri|host|hostname|endpoint|server|address|dsn)s?|ip"
_TEXT_KEY = r"(?i)message|text|caption|content|body|event|decision|outcome|task|prompt|title|description|comment"
_URL = r"https?://\S+$"
_MAX_URL = 2000


def unwrapped(tool: str, params: dict[str, Any]) -> tuple[str, dict[str, Any]]:
    """The call inside OpenClaw's wrapper for deferred tools."""
    if tool == "tool_call" and isinstance(params.get("args"), dict):
        return str(params.get("id")), params["args"]
    return tool, params


def effects_of(workspace: Workspace, session: Session, tool: str, params: dict[str, Any]) -> Effects:
    effects = Effects()
    cwd = absolute(session.cwd or "", str(workspace.root)).rstrip("/") or "/"
    path = _first(params, "path", "file_path", "filePath", "file").removeprefix("@").removeprefix("file://")
    if tool in SHELL_TOOLS:
        _shell(effects, cwd, params)
    elif tool == "write":
        effects.write("write", path, cwd, _first(params, "content", "text"))
    elif tool == "edit":
        _edit(effects, cwd, path, params)
    elif tool == "apply_patch":
        shell_package.rewriting.patch(effects, _first(params, "input", "patch"), cwd)
    elif tool == "read":
        effects.touch("read", path, cwd)
    elif tool == "grep":
        effects.touch("scan", path or ".", cwd)
    elif tool not in ("ls", "find", "glob", "memory_read", "memory_get"):
        _other(effects, cwd, params)
    return effects


def strings(value: object, key: str = "") -> Iterator[tuple[str, str]]:
    """Every text in the parameters, with the name it stands under."""
    if isinstance(value, str):
        yield key, value
    elif isinstance(value, dict):
        for name, item in value.items():
            yield from strings(item, str(name))
    elif isinstance(value, list | tuple):
        for item in value:
            yield from strings(item, key)


def _first(params: dict[str, Any], *keys: str) -> str:
    return next((params[key] for key in keys if isinstance(params.get(key), str)), "")


def _shell(effects: Effects, cwd: str, params: dict[str, Any]) -> None:
    folder = os.path.normpath(absolute(_first(params, "workdir", "cwd"), cwd))
    shell = shell_package.interpreter.Interpreter(effects, folder, dict(strings(params.get("env"))))
    shell.remote = params.get("host") == "node"
    with suppress(shell_package.interpreter.TooLong, RecursionError):  # what was followed up to there is still judged
        if isinstance(params.get("command"), list):
            shell.call([str(word) for word in params["command"]])
        else:
            script = _first(params, "command", "cmd") or _typed(params)
            shell.run(script.replace("\0", "").replace("\r\n", "\n").rstrip("\r"))


def _typed(params: dict[str, Any]) -> str:
    """What a call types into a running terminal."""
    text = _first(params, "data", "literal", "text")
    for _, key in strings(params.get("keys")):
        if key.lower() in ("enter", "return"):
            text += "\n"
        elif key == "Space":
            text += " "
        else:
            text += key
    return text


def _edit(effects: Effects, cwd: str, path: str, params: dict[str, Any]) -> None:
    edits = [params]
    if isinstance(params.get("edits"), list):
        edits += [edit for edit in params["edits"] if isinstance(edit, dict)]
    pairs = [(_first(edit, "oldText", "old_string"), _first(edit, "newText", "new_string")) for edit in edits]
    everywhere = any(edit.get("replace_all") or edit.get("replaceAll") for edit in edits)
    effects.touch("edit", path, cwd, partial(shell_package.rewriting.replace, pairs, everywhere=everywhere))
    for old, new in pairs:
        kept = set(old.splitlines())
        added = "\n".join(line for line in new.splitlines() if line not in kept) if kept else new
        effects.texts.append(file_text(added, path))


def _other(effects: Effects, cwd: str, params: dict[str, Any]) -> None:
    """Any other tool is read by the names of its parameters."""
    for key, value in strings(params):
        if value.startswith("file://"):
            from urllib.parse import unquote

            effects.touch("read", unquote(value.removeprefix("file://")), cwd)
        elif re.fullmatch(_HOST_KEY, key) or re.match(_URL, value[:_MAX_URL]):
            effects.hosts.append(shell_package.network.host_of(value[:_MAX_URL]))
        if re.fullmatch(_PATH_KEY, key):
            effects.touch("scan", value, cwd)
        elif re.fullmatch(_TEXT_KEY, key):
            effects.texts.append(Text(value))
