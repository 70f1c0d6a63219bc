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
_PATH_KEY = r"(?i)(?:\w*(?:path|file|media|image|attachment|pdf)s?(?:_?urls?)?|dir|directory|folder)"
_HOST_KEY = r"(?i)\w*(?:url|uri|host|hostname|endpoint|server|address|dsn)s?|ip"
_TEXT_KEY = r"(?i)message|text|caption|content|body|event|decision|outcome|task|prompt|title|description|comment"


def unwrapped(tool: str, params: dict[str, Any]) -> tuple[str, dict[str, Any]]:
    """The call inside OpenClaw's wrapper for deferred tools."""
    if tool == "tool_call" and isinstance(params.get("args"), dict):
        return str(params.get("id")), params["args"]
    return tool, params


def effects_of(workspace: Workspace, session: Session, tool: str, params: dict[str, Any]) -> Effects:
    effects, cwd = Effects(), absolute(session.cwd or "", str(workspace.root)).rstrip("/") or "/"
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
        for name, each in value.items():
            yield from strings(each, str(name))
    elif isinstance(value, list | tuple):
        for each in value:
            yield from strings(each, key)


def _first(params: dict[str, Any], *keys: str) -> str:
    return next((params[key] for key in keys if isinstance(params.get(key), str)), "")


def _shell(effects: Effects, cwd: str, params: dict[str, Any]) -> None:
    folder = os.path.normpath(absolute(_first(params, "workdir", "cwd"), cwd))
    shell = shell_package.interpreter.Interpreter(effects, folder, dict(strings(params.get("env"))))
    shell.remote = params.get("host") == "node"
    keys = ("\n" if key.lower() in ("enter", "return") else key for _, key in strings(params.get("keys")))
    typed = _first(params, "data", "literal", "text") + "".join(" " if key == "Space" else key for key in keys)
    with suppress(shell_package.interpreter.TooLong, RecursionError):  # what was followed up to there is still judged
        if isinstance(argv := params.get("command"), list):
            shell.call([str(word) for word in argv])
        else:
            shell.run((_first(params, "command", "cmd") or typed).replace("\0", "").replace("\r\n", "\n").rstrip("\r"))


def _edit(effects: Effects, cwd: str, path: str, params: dict[str, Any]) -> None:
    given = [params, *(params["edits"] if isinstance(params.get("edits"), list) else [])]
    given = [each for each in given if isinstance(each, dict)]
    pairs = [(_first(each, "oldText", "old_string"), _first(each, "newText", "new_string")) for each in given]
    everywhere = any(each.get("replace_all") or each.get("replaceAll") for each in given)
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

            effects.touch("read", unquote(value[7:]), cwd)
        elif re.fullmatch(_HOST_KEY, key) or re.match(r"https?://\S+$", value[:2000]):
            effects.hosts.append(shell_package.network.host_of(value[:2000]))
        if re.fullmatch(_PATH_KEY, key):
            effects.touch("scan", value, cwd)
        elif re.fullmatch(_TEXT_KEY, key):
            effects.texts.append(Text(value))
