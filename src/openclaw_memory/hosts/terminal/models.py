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
from openclaw_memory.system import processes
from openclaw_memory.text.markdown import one_line
from openclaw_memory.text.secrets import redact
from openclaw_memory.workspace import Workspace

from .layout import CLAUDE, Layout

_GROKS_EXTRAS = ("GROK_MEMORY", "GROK_TURN_SUMMARY", "GROK_TITLE_REFRESH", "GROK_SESSION_SEARCH")
"""Each would send the prompt to a model again, or keep it."""


def complete(workspace: Workspace, host: Layout, program: str, request: ModelRequest) -> Completion:
    home = host.home(workspace)
    # A timer has a bare PATH, and a program installed with npm needs the `node` that is beside it.
    env = {DISTILLING: "1", "PATH": os.pathsep.join([os.path.dirname(program), *os.get_exec_path()])}
    if home != Path.home() / host.folder:
        env[host.variable] = str(home)
    argv = [program, "--output-format", "json", "--json-schema", json.dumps(request.schema)]
    argv += ["--model", request.model] if request.model else []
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
            raise ModelUnavailable(f"{program} cannot be started ({error.strerror}); run `install` again.") from None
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
        said = next(
            filter(None, map(reply.get, ("structuredOutputError", "message", "result", "errors", "text"))), None
        )
        cause = f"`{host.program}` gave no answer."
        words = str(said or errors or out or "nothing")
        if code and not str(reply.get("subtype")).startswith("error_max"):
            raise model_failure(cause, words)
        raise Problem(cause + SAID + one_line(redact(words))[:300])  # it answered, but not by the schema
    usage = reply.get("usage") or {}
    counted = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens", "output_tokens")
    return Completion(json.dumps(answer, ensure_ascii=False), sum(usage.get(name) or 0 for name in counted))
