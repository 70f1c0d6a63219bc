"""Claude Code and Grok as their documentation describes them: payloads, settings, transcripts and headless runs."""

import io
import json
import shlex
import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout
from hashlib import sha256
from pathlib import Path
from unittest import mock
from urllib.parse import quote

from openclaw_memory import Memory, hookspecs
from openclaw_memory.doors.hook import run as run_hook
from tests.support.doors import run_cli

SESSION = "0b5e1c3a-7d42-4f60-9a11-52c8e6f0d7b4"
USAGE = {"input_tokens": 30, "cache_read_input_tokens": 10, "output_tokens": 2}


def hook(args, stdin):
    """The `hook` door in this process, which is many times quicker than starting it."""
    out, errors = io.TextIOWrapper(io.BytesIO()), io.TextIOWrapper(io.BytesIO())
    given = io.TextIOWrapper(io.BytesIO(stdin.encode()))
    with mock.patch("sys.stdin", given), redirect_stdout(out), redirect_stderr(errors):
        code = run_hook([str(arg) for arg in args])
    return subprocess.CompletedProcess(args, code, out.buffer.getvalue().decode(), errors.buffer.getvalue().decode())


def git(root, *args):
    return subprocess.run(["git", "-C", root, *args], check=True, capture_output=True, text=True).stdout


def save(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())
    return path


def write_lines(path, lines):
    return save(path, "".join(json.dumps(line, ensure_ascii=False) + "\n" for line in lines))


class Host:
    def __init__(self, root, session=SESSION):
        self.root, self.session = root, session

    def cli(self, *args, **options):
        return run_cli("-w", self.root, *args, **options)

    def install(self, *args):
        self.report = self.cli("install", "--host", self.name, "--timer", "none", "--json", *args)
        return self

    def problems(self, repair=False):
        """This host's pre-flight findings that are not ok, by name."""
        with Memory(self.root) as memory:
            found = memory.workspace.hooks.collect(hookspecs.health.checks, memory.workspace, offline=True)
            ours = {each.name: each for each in found if each.name.startswith(self.name) and each.level != "ok"}
            for each in ours.values():
                if repair and each.repair:
                    each.repair()
        return ours

    def handlers(self, event):
        """Every hook that this host would run for an event."""
        found = [json.loads(path.read_text()) for name in self.reads if (path := self.root / name).exists()]
        return [each for data in found for group in data.get("hooks", {}).get(event, []) for each in group["hooks"]]

    def fire_all(self, event, shell=False, **fields):
        payload = json.dumps(self.payload(event, fields))
        for command in (each["command"] for each in self.handlers(event)):
            if shell:
                yield subprocess.run(
                    command, shell=True, input=payload, capture_output=True, text=True, cwd=self.root, timeout=60
                )
            else:
                words = shlex.split(command)
                yield hook([word for word in words[words.index("-w") :] if word != "hook"], payload)

    def fire(self, event, **fields):
        """Run the event's hooks, and return the last one's outcome."""
        return list(self.fire_all(event, **fields))[-1]

    def context(self, event, **fields):
        """The text that a hook adds to the model's context."""
        done = self.fire(event, **fields)
        assert done.returncode == 0, done.stderr
        if not done.stdout:
            return ""
        output = json.loads(done.stdout)["hookSpecificOutput"]
        assert output["hookEventName"] == event
        return output["additionalContext"]

    def call(self, tool, params):
        """The payload's fields for a call that is given in our terms."""
        name, given = self.tool(tool, params)
        return {"tool_name": name, "tool_input": given, "tool_use_id": "call-1"}

    def pre_tool(self, tool, params, **options):
        return self.fire("PreToolUse", **self.call(tool, params), **options)

    def stand_in(self, folder, answer, extra=""):
        """Put a headless program on PATH. It logs each run to `<program>.log`, runs `extra` and prints `answer`."""
        verdicts = json.dumps(self.reply({"verdicts": [{"n": 1, "holds": True}]}))
        reply = json.dumps(self.reply(answer))
        text = _PROGRAM.format(python=sys.executable, extra=extra, reply=reply, verdicts=verdicts)
        save(folder / self.program, text).chmod(0o755)
        log = folder / f"{self.program}.log"
        return lambda: [json.loads(line) for line in log.read_text().splitlines()] if log.exists() else []


_PROGRAM = """#!{python}
import json, os, subprocess, sys
from pathlib import Path
from urllib.parse import quote

args = sys.argv[1:]
prompt = Path(args[args.index("--prompt-file") + 1]).read_text() if "--prompt-file" in args else sys.stdin.read()
with open(sys.argv[0] + ".log", "a") as log:
    print(json.dumps(dict(args=args, prompt=prompt, cwd=os.getcwd(), path=os.environ["PATH"])), file=log)
if "--prompt-file" in args:
    saved = Path(os.environ.get("GROK_HOME") or Path.home() / ".grok", "sessions", quote(os.getcwd(), safe=""), "own")
    saved.mkdir(parents=True)
    (saved / "chat_history.jsonl").write_text(json.dumps(dict(type="user", content=prompt)))
{extra}
print({verdicts!r} if "[openclaw-memory check]" in prompt else {reply!r})
"""


class Claude(Host):
    name, program = "claude-code", "claude"
    reads = (".claude/settings.json", ".claude/settings.local.json")

    def payload(self, event, fields):
        common = {"session_id": self.session, "transcript_path": str(self.transcript), "cwd": str(self.root)}
        return {**common, "permission_mode": "default", "hook_event_name": event, **fields}

    def tool(self, tool, params):
        if tool == "exec":
            return "Bash", {"command": params["command"], "description": "Run it"}
        path = {"file_path": str(self.root / Path(params.get("path", "")).expanduser())}
        if tool == "edit":
            edits = [{"old_string": each["oldText"], "new_string": each["newText"]} for each in params["edits"]]
            return ("Edit", path | edits[0]) if len(edits) == 1 else ("MultiEdit", path | {"edits": edits})
        if tool == "write":
            return "Write", path | {"content": params["content"]}
        return {"read": ("Read", path), "web_fetch": ("WebFetch", params)}.get(tool, (tool, params))

    @property
    def transcript(self):
        slug = "".join(each if each.isascii() and each.isalnum() else "-" for each in str(self.root))
        return Path.home() / ".claude" / "projects" / slug / f"{self.session}.jsonl"

    def line(self, number, role, content, **fields):
        common = {"sessionId": self.session, "cwd": str(self.root), "isSidechain": False, "type": role}
        links = {"uuid": f"u{number}", "parentUuid": f"u{number - 1}" if number else None}
        return common | links | {"message": {"role": role, "content": content}} | fields

    def converse(self, *texts):
        """Save a conversation in which the user and the model take turns."""
        lines = [
            self.line(at, "assistant", [{"type": "text", "text": text}]) if at % 2 else self.line(at, "user", text)
            for at, text in enumerate(texts)
        ]
        return write_lines(self.transcript, lines)

    def reply(self, answer):
        return {"type": "result", "is_error": False, "result": "", "structured_output": answer, "usage": USAGE}

    def start(self):
        """What the model knows as a conversation begins."""
        return self.context("SessionStart", source="startup")

    def ask(self, prompt):
        """What the model is given beside a prompt."""
        return self.context("UserPromptSubmit", prompt=prompt)


class Grok(Host):
    name = program = "grok"
    reads = (*Claude.reads, ".grok/hooks/openclaw-memory.json")

    def payload(self, event, fields):
        def camel(name):
            first, *rest = name.split("_")
            return first + "".join(word.title() for word in rest)

        snake = "".join(f"_{each.lower()}" if each.isupper() else each for each in event)[1:]
        common = {"hookEventName": snake, "sessionId": self.session, "cwd": str(self.root)}
        return {**common, "workspaceRoot": str(self.root), **{camel(name): value for name, value in fields.items()}}

    def tool(self, tool, params):
        if tool == "exec":
            return "run_terminal_command", {"command": params["command"]}
        if tool == "read":
            return "read_file", {"target_file": params["path"]}
        if tool in ("write", "edit"):
            edit = params["edits"][0] if tool == "edit" else {"oldText": "", "newText": params["content"]}
            strings = {"old_string": edit["oldText"], "new_string": edit["newText"]}
            return "search_replace", {"file_path": params["path"], **strings}
        return tool, params

    @property
    def transcript(self):
        folder = quote(str(self.root), safe="")
        if len(folder) > 255:
            folder = sha256(folder.encode()).hexdigest()
            save(Path.home() / ".grok/sessions" / folder / ".cwd", str(self.root))
        return Path.home() / ".grok/sessions" / folder / self.session / "chat_history.jsonl"

    def user(self, text, **fields):
        return {"type": "user", "content": [{"type": "text", "text": text}], **fields}

    def converse(self, *texts, **summary):
        lines = [
            {"type": "assistant", "content": text} if at % 2 else self.user(f"<user_query>\n{text}\n</user_query>")
            for at, text in enumerate(texts)
        ]
        preamble = [{"type": "system", "content": "You are Grok."}, self.user("<user_info>OS: linux</user_info>")]
        write_lines(self.transcript.with_name("summary.json"), [{"generated_title": "A chat", **summary}])
        return write_lines(self.transcript, preamble + lines)

    def reply(self, answer):
        return {"text": "", "stopReason": "end_turn", "structuredOutput": answer, "usage": USAGE}

    def start(self):
        """Grok reads its files, and may do so before the hook has run."""
        loaded = [self.root / "AGENTS.md", *self.root.glob(".grok/rules/*.md")]
        text = "\n".join(path.read_text() for path in loaded)
        assert self.context("SessionStart", source="new") == ""
        return text

    def ask(self, prompt):
        """Grok passes on only what comes with a tool's result."""
        assert self.context("UserPromptSubmit", prompt=prompt) == ""
        return self.context("PostToolUse", **self.call("exec", {"command": "ls"}), tool_result="")
