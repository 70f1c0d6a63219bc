"""The real Claude Code and Grok Build, headless, in a temporary HOME, with made-up keys and a scripted model."""

import json
import os
import shutil
import subprocess
import threading
import uuid
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from openclaw_memory import Memory
from openclaw_memory.episodic import record
from tests.support.doors import COMMAND

SUMMARY = "<summary>" + "The user and the agent talked about the project, and the work goes on. " * 14 + "</summary>"


def programs():
    """The folder with `claude` and `grok`. PATH is never tried: what is there may be logged in."""
    folder = os.environ.get("OPENCLAW_TEST_TERMINALS", "")
    return Path(folder) if folder and all(shutil.which(name, path=folder) for name in ("claude", "grok")) else None


def text_of(content):
    """All the text in a message, a list of messages or their parts, but not the model's own tool calls."""
    if isinstance(content, list):
        return "\n".join(map(text_of, content))
    if isinstance(content, dict):
        return content.get("text") or text_of(content.get("content"))
    return content or ""


class Model:
    """Speaks Anthropic's protocol and OpenAI's. A step is a text, or a tool's name and its arguments."""

    def __init__(self):
        self.steps = []
        self.requests = []
        """Those that played a step."""
        self.others = []
        """Titles, summaries and distillations."""
        self.distil = lambda prompt: {"summary": "Nothing to keep.", "changes": []}
        self.distilled = ""
        """All that `distil` was given."""
        self.failure = None
        """A status and a body with which to answer everything."""
        outer = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                status, kind, text = outer.answer(self.path, body)
                with suppress(OSError):
                    self.send_response(status)
                    self.send_header("Content-Type", kind)
                    self.send_header("Content-Length", str(len(text.encode())))
                    self.end_headers()
                    self.wfile.write(text.encode())

            def log_message(self, *_):
                pass

        self.server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server.server_port}"
        threading.Thread(target=self.server.serve_forever, args=[0.01], daemon=True).start()

    def close(self):
        self.server.shutdown()
        self.server.server_close()

    def answer(self, path, body):
        if self.failure:
            return self.failure[0], "application/json", json.dumps(self.failure[1])
        events = _anthropic if "/messages" in path else _openai
        return 200, "text/event-stream", events(self._step(body))

    def _distil(self, prompt):
        self.distilled += prompt
        verdict = {"n": 1, "why": "It was said.", "holds": True, "replaces": False}
        return {"verdicts": [verdict]} if "[openclaw-memory check]" in prompt else self.distil(prompt)

    def _step(self, body):
        tools = [tool.get("name") or tool["function"]["name"] for tool in body.get("tools") or []]
        last = text_of(body["messages"][-2:])
        if "StructuredOutput" in tools:
            step = ("StructuredOutput", self._distil(text_of([body["system"], body["messages"]])))
        elif "response_format" in body:
            step = json.dumps(self._distil(text_of(body["messages"])))
        elif "Your task is to" in last and "<summary>" in last:
            step = SUMMARY
        elif tools in ([], ["session_title"]) or "Do NOT call any tools" in last:
            step = "A chat"
        else:
            self.requests.append(body)
            step = self.steps.pop(0) if self.steps else "ok"
            return step() if callable(step) else step
        self.others.append(body)
        return step


def _anthropic(step):
    if isinstance(step, str):
        block = {"type": "text", "text": ""}
        delta = {"type": "text_delta", "text": step}
    else:
        block = {"type": "tool_use", "id": f"toolu_{uuid.uuid4().hex}", "name": step[0], "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(step[1])}
    usage = {"input_tokens": 100, "output_tokens": 5}
    message = {"id": f"msg_{uuid.uuid4().hex}", "role": "assistant", "model": "mock", "content": [], "usage": usage}
    events = {
        "message_start": {"message": {"type": "message", **message}},
        "content_block_start": {"index": 0, "content_block": block},
        "content_block_delta": {"index": 0, "delta": delta},
        "content_block_stop": {"index": 0},
        "message_delta": {"delta": {"stop_reason": "end_turn" if "text" in block else "tool_use"}, "usage": usage},
        "message_stop": {},
    }
    return "".join(f"event: {name}\ndata: {json.dumps({'type': name, **data})}\n\n" for name, data in events.items())


def _openai(step):
    delta = {"role": "assistant", "content": step}
    if not isinstance(step, str):
        function = {"name": step[0], "arguments": json.dumps(step[1])}
        call = {"index": 0, "id": f"call{uuid.uuid4().hex[:12]}", "type": "function", "function": function}
        delta = {"role": "assistant", "tool_calls": [call]}
    end = {"index": 0, "delta": {}, "finish_reason": "stop" if isinstance(step, str) else "tool_calls"}
    usage = {"prompt_tokens": 100, "completion_tokens": 5, "total_tokens": 105}
    head = {"id": uuid.uuid4().hex, "object": "chat.completion.chunk", "created": 1, "model": "mock"}
    chunks = [head | {"choices": [{"index": 0, "delta": delta}]}, head | {"choices": [end], "usage": usage}]
    return "".join(f"data: {data}\n\n" for data in [*map(json.dumps, chunks), "[DONE]"])


class Run:
    """One headless run: what the program printed, and the requests that the model received."""

    def __init__(self, output, requests):
        self.output = output
        self.requests = requests
        self.session = output.get("session_id") or output.get("sessionId")
        self.reply = output.get("result") or output.get("text")

    def seen(self, at=-1):
        """All the text of one request, by default the last."""
        return text_of([self.requests[at].get("system"), self.requests[at]["messages"]])

    def added(self, at):
        """What a request holds after the model's last message: a tool's result, and what came with it."""
        messages = self.requests[at]["messages"]
        own = [place for place, message in enumerate(messages) if message["role"] == "assistant"]
        return text_of(messages[max(own, default=-1) + 1 :])


class Terminal:
    def __init__(self, folder):
        self.home = folder / "home"
        self.root = folder / "проект ada's"
        self.model = Model()
        for path in (self.home, self.root, folder / "tmp"):
            path.mkdir(parents=True, exist_ok=True)
        self.env = {
            "HOME": str(self.home),
            "TMPDIR": str(folder / "tmp"),
            "PATH": os.pathsep.join([str(programs()), os.path.dirname(COMMAND), os.defpath]),
            "SHELL": shutil.which("bash"),
            "LANG": "C.UTF-8",
            "TZ": "UTC",
            "OPENCLAW_MEMORY_OFFLINE": "1",
            "GIT_CONFIG_NOSYSTEM": "1",
            # Whatever is not meant for loopback goes to the scripted model too, which refuses it.
            "HTTPS_PROXY": self.model.url,
            "HTTP_PROXY": self.model.url,
            "NO_PROXY": "127.0.0.1",
        }
        self.point_at_model()
        self.git("init", "-q")

    def run(self, *argv, code=0, cwd=None):
        pipes = {"stdin": subprocess.DEVNULL, "capture_output": True, "text": True}
        done = subprocess.run(list(map(str, argv)), env=self.env, cwd=cwd or self.root, timeout=240, **pipes)
        assert code in (None, done.returncode), done.stdout + done.stderr
        return done

    def git(self, *args):
        return self.run("git", "-c", "user.name=Test", "-c", "user.email=test@example.test", *args).stdout

    def cli(self, *args, code=0):
        done = self.run(COMMAND, "-w", self.root, *args, code=code)
        return json.loads(done.stdout) if "--json" in args else done.stdout + done.stderr

    def install(self, host=None):
        return self.cli("install", "--host", host or self.name, "--timer", "none")

    def save(self, name, text):
        (self.root / name).parent.mkdir(parents=True, exist_ok=True)
        (self.root / name).write_text(text)

    def approve(self, old, new):
        self.save("CORE.md", (self.root / "CORE.md").read_text().replace(old, new))
        self.cli("core", "approve")

    def recorded(self):
        """The texts in the record of conversations, oldest first."""
        with Memory(self.root) as memory:
            messages = record.store.messages(record.store.parts(memory.workspace))
        return [message.text for message in sorted(messages, key=lambda message: message.at)]

    def stored(self):
        """Every byte that the workspace holds."""
        return b"".join(path.read_bytes() for path in self.root.rglob("*") if path.is_file())

    def say(self, text, *steps, resume=None, cwd=None, flags=()):
        """A person writes, in a new session or in that of the run `resume`, and the model plays `steps`."""
        self.model.steps = list(steps)
        seen = len(self.model.requests)
        again = ["--resume", resume.session] if resume else []
        done = self.run(*self.argv, *flags, *again, "--output-format", "json", "-p", text, cwd=cwd)
        return Run(json.loads(done.stdout), self.model.requests[seen:])

    def converse(self, *turns):
        """Several turns in one process, as a person has them. Each is a text and its steps; returns the last."""
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL, "text": True}
        with subprocess.Popen(self.talking, env=self.env, cwd=self.root, **pipes) as process:
            watchdog = threading.Timer(240, process.kill)
            watchdog.start()

            def ask(message, is_answer):
                print(json.dumps(message), file=process.stdin, flush=True)
                return next(filter(is_answer, map(json.loads, process.stdout)))

            try:
                send = self.open(ask)
                for text, *steps in turns:
                    self.model.steps = steps
                    seen = len(self.model.requests)
                    send(text)
                process.communicate()
            finally:
                watchdog.cancel()
                process.kill()
        return Run({}, self.model.requests[seen:])


class Claude(Terminal):
    name = "claude-code"
    argv = ("claude", "--allowedTools=Bash,Edit,Write,Read,Grep,Agent,Skill")
    talking = (*argv, "-p", "--verbose", "--input-format", "stream-json", "--output-format", "stream-json")

    def open(self, ask):
        def send(text):
            ask({"type": "user", "message": {"role": "user", "content": text}}, lambda line: line["type"] == "result")

        return send

    def point_at_model(self):
        self.env |= {
            "ANTHROPIC_BASE_URL": self.model.url,
            "ANTHROPIC_API_KEY": "made-up",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "CLAUDE_CODE_MAX_RETRIES": "0",
        }

    def shell(self, command):
        return "Bash", {"command": command, "description": "Run it"}

    def read(self, path):
        return "Read", {"file_path": str(self.root / path)}

    def grep(self, pattern, path="."):
        return "Grep", {"pattern": pattern, "path": str(self.root / path), "output_mode": "content"}

    def write(self, path, text):
        return "Write", {"file_path": str(self.root / path), "content": text}

    def subagent(self, prompt):
        return "Agent", {"prompt": prompt, "description": "A task", "run_in_background": False}


class Grok(Terminal):
    name = "grok"
    argv = ("grok", "--trust", "--always-approve")
    talking = ("grok", "--trust", "agent", "--always-approve", "stdio")

    def open(self, ask):
        def call(method, **params):
            request = {"jsonrpc": "2.0", "id": uuid.uuid4().hex, "method": method, "params": params}
            return ask(request, lambda line: line.get("id") == request["id"])["result"]

        call("initialize", protocolVersion=1, clientCapabilities={})
        session = call("session/new", cwd=str(self.root), mcpServers=[])["sessionId"]
        return lambda text: call("session/prompt", sessionId=session, prompt=[{"type": "text", "text": text}])

    def point_at_model(self):
        self.env["GROK_DISABLE_AUTOUPDATER"] = "1"
        (self.home / ".grok").mkdir(exist_ok=True)
        (self.home / ".grok/config.toml").write_text(
            '[models]\ndefault = "mock"\nmax_retries = 1\n'
            f'[model.mock]\nmodel = "mock"\nbase_url = "{self.model.url}/v1"\napi_key = "made-up"\n'
        )

    def shell(self, command):
        return "run_terminal_command", {"command": command, "description": "Run it"}

    def read(self, path):
        return "read_file", {"target_file": str(self.root / path)}

    def grep(self, pattern, path="."):
        return "grep", {"pattern": pattern, "path": str(self.root / path)}

    def write(self, path, text):
        return "write", {"file_path": str(self.root / path), "content": text}

    def subagent(self, prompt):
        return "spawn_subagent", {"prompt": prompt, "description": "A task", "background": False}
