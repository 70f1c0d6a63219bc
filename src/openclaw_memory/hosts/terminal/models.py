"""Headless `claude` and `grok` as the distiller's model: no tools, no hooks, and no conversation left behind."""

import json
import os
import shutil
import tempfile
from pathlib import Path
from typing import Any
from urllib.parse import quote

from openclaw_memory.errors import Problem
from openclaw_memory.hookspecs.learning import DISTILLING, SAID, Completion, ModelRequest, ModelUnavailable
from openclaw_memory.hookspecs.refusals import model_failure
from openclaw_memory.language import tr
from openclaw_memory.system import processes
from openclaw_memory.text.markdown import one_line
from openclaw_memory.text.secrets import redact
from openclaw_memory.workspace import Workspace

from .layout import CLAUDE, Layout

_GROKS_EXTRAS = ("GROK_MEMORY", "GROK_TURN_SUMMARY", "GROK_TITLE_REFRESH", "GROK_SESSION_SEARCH")
"""Each would send the prompt to a model again, or keep it."""
_ERROR_FIELDS = ("structuredOutputError", "message", "result", "errors", "text")
_TOKEN_FIELDS = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens", "output_tokens")


def complete(workspace: Workspace, host: Layout, program: str, request: ModelRequest) -> Completion:
    home = host.home(workspace)
    # A timer has a bare PATH, and a program installed with npm needs the `node` that is beside it.
    env = {DISTILLING: "1", "PATH": os.pathsep.join([os.path.dirname(program), *os.get_exec_path()])}
    if home != Path.home() / host.folder:
        env[host.variable] = str(home)
    argv = [program, "--output-format", "json", "--json-schema", json.dumps(request.schema)]
    if request.model:
        argv += ["--model", request.model]
    # An empty folder outside the project: it has no hooks or rules, and what runs in it teaches no workspace.
    with tempfile.TemporaryDirectory(prefix="openclaw-memory-") as name:
        folder = Path(name).resolve()
        try:
            if host is CLAUDE:
                done = processes.run([*argv, *_claude(request)], request.prompt, request.timeout, env, folder)
            else:
                env |= dict.fromkeys(_GROKS_EXTRAS, "0")
                done = processes.run([*argv, *_grok(request, folder)], "", request.timeout, env, folder)
        except OSError as error:
            raise ModelUnavailable(
                tr("{program} cannot be started ({cause}); run `install` again.", program=program, cause=error.strerror)
            ) from None
        except Problem as late:  # both retry a provider that is down for longer than we wait
            raise ModelUnavailable(str(late)) from None
        finally:  # Grok has no flag against saving a session
            shutil.rmtree(home / "sessions" / quote(str(folder), safe=""), ignore_errors=True)
    return _completion(host, done.returncode, done.stdout, done.stderr)


def _claude(request: ModelRequest) -> list[str]:
    no_tools = ["--tools", "", "--disallowedTools", "mcp__*"]
    return ["-p", "--system-prompt", request.system, *no_tools, "--safe-mode", "--no-session-persistence"]


def _grok(request: ModelRequest, folder: Path) -> list[str]:
    (folder / "prompt.txt").write_text(request.prompt, "utf-8")  # it reads no stdin, and all users can see argv
    # To Grok an empty list means every tool, so one is allowed and then removed, with the two that MCP adds.
    no_tools = ["--tools", "read_file", "--disallowed-tools", "read_file,search_tool,use_tool"]
    given = ["--prompt-file", str(folder / "prompt.txt"), "--verbatim", "--system-prompt-override", request.system]
    return [*given, *no_tools, "--no-subagents", "--disable-web-search", "--no-auto-update"]


def _completion(host: Layout, code: int, out: str, errors: str) -> Completion:
    try:
        reply: Any = json.loads(out)
    except ValueError:
        reply = None
    reply = reply if isinstance(reply, dict) else {}
    answer = reply.get("structured_output", reply.get("structuredOutput"))
    if code or answer is None or reply.get("is_error"):
        said = next((reply[name] for name in _ERROR_FIELDS if reply.get(name)), None)
        if isinstance(said, list):
            said = " ".join(map(str, said))
        cause = tr("`{program}` gave no answer.", program=host.program)
        words = str(said or errors or out or "-")
        if code and not str(reply.get("subtype")).startswith("error_max"):
            raise model_failure(cause, words)
        raise Problem(cause + SAID + one_line(redact(words))[:300])  # it answered, but not by the schema
    usage = reply.get("usage") or {}
    tokens = sum(usage.get(name) or 0 for name in _TOKEN_FIELDS)
    return Completion(json.dumps(answer, ensure_ascii=False), tokens)
