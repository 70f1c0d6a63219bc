"""A real OpenClaw gateway on loopback, in a temporary HOME, with a scripted model and a stand-in Telegram."""

import json
import os
import queue
import re
import shutil
import socket
import subprocess
import threading
import time
import urllib.request
import uuid
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from websockets.sync.client import connect

from tests.support.doors import COMMAND
from tests.support.learning import CHECK, agreeing

TOKEN = "test-token"
OWNER_ID, STRANGER_ID, TRUSTED_GROUP, OPEN_GROUP = 1001, 1007, -1002001, -1002002


def search_path():
    """PATH with the folders of OPENCLAW_TEST_PATH first, or None when it holds no OpenClaw."""
    path = os.pathsep.join(filter(None, [os.environ.get("OPENCLAW_TEST_PATH"), os.environ["PATH"]]))
    return path if shutil.which("openclaw", path=path) else None


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.1)
    return result


def text_of(message):
    content = message.get("content") or ""
    return content if isinstance(content, str) else "".join(part.get("text", "") for part in content)


class Loopback:
    """An HTTP server whose `answer(path, body)` returns a content type and a text."""

    def __init__(self):
        outer = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = self.rfile.read(int(self.headers.get("Content-Length") or 0))
                kind, text = outer.answer(self.path, json.loads(body) if body[:1] == b"{" else {})
                with suppress(OSError):
                    self.send_response(200)
                    self.send_header("Content-Type", kind)
                    self.send_header("Content-Length", str(len(text.encode())))
                    self.end_headers()
                    self.wfile.write(text.encode())

            do_GET = do_POST

            def log_message(self, *_):
                pass

        self.server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server.server_port}"
        threading.Thread(target=self.server.serve_forever, daemon=True).start()

    def close(self):
        self.server.shutdown()
        self.server.server_close()


class ScriptedModel(Loopback):
    """Plays `steps` in a turn: a text, or (tool, arguments). A request with no tools goes to `distil(prompt)`."""

    def __init__(self):
        super().__init__()
        self.requests, self.completions, self.steps = [], [], []
        self.distil = lambda prompt: {"summary": "Nothing to keep.", "changes": []}

    def answer(self, path, body):
        if not body.get("tools"):
            self.completions.append(body)
            prompt = "\n".join(map(text_of, body["messages"]))
            step = json.dumps(agreeing(prompt) if CHECK in prompt else self.distil(prompt))
        else:
            self.requests.append(body)
            step = self.steps.pop(0) if self.steps else "ok"
        delta = {"role": "assistant", "content": step}
        if not isinstance(step, str):
            name, arguments = step
            if name not in [tool["function"]["name"] for tool in body["tools"]]:
                name, arguments = "tool_call", {"id": name, "args": arguments}
            function = {"name": name, "arguments": json.dumps(arguments)}
            call = {"index": 0, "id": f"call{uuid.uuid4().hex[:12]}", "type": "function", "function": function}
            delta = {"role": "assistant", "tool_calls": [call]}
        usage = {"prompt_tokens": 100, "completion_tokens": 5, "total_tokens": 105}
        end = {"index": 0, "delta": {}, "finish_reason": "stop" if isinstance(step, str) else "tool_calls"}
        chunks = [{"choices": [{"index": 0, "delta": delta}]}, {"choices": [end], "usage": usage}]
        events = [json.dumps({"id": uuid.uuid4().hex, "model": "m1", **chunk}) for chunk in chunks]
        return "text/event-stream", "".join(f"data: {event}\n\n" for event in [*events, "[DONE]"])


class Telegram(Loopback):
    """Enough of the Bot API to deliver messages and record what is sent back."""

    def __init__(self, bot_id=42):
        super().__init__()
        self.id = bot_id
        self.updates, self.sent, self.count, self.polled = queue.Queue(), [], 0, False

    def post(self, text, sender, chat):
        self.count += 1
        place = {"id": chat, "type": "supergroup", "title": "Team"} if chat < 0 else {"id": chat, "type": "private"}
        person = {"id": sender, "is_bot": False, "first_name": f"User{sender}"}
        message = {"message_id": self.count, "date": int(time.time()), "chat": place, "from": person, "text": text}
        if command := re.match(r"/\w+", text):
            message["entities"] = [{"type": "bot_command", "offset": 0, "length": command.end()}]
        self.updates.put({"update_id": self.count, "message": message})

    def press(self, data, sender):
        """Press a button under the last message of a direct chat."""
        self.count += 1
        person = {"id": sender, "is_bot": False, "first_name": f"User{sender}"}
        place = {"id": sender, "type": "private"}
        message = {"message_id": 9000 + len(self.sent), "date": int(time.time()), "chat": place, "text": "…"}
        query = {"id": str(self.count), "from": person, "message": message, "chat_instance": "1", "data": data}
        self.updates.put({"update_id": self.count, "callback_query": query})

    def answer(self, path, body):
        method, result = path.split("?")[0].rsplit("/", 1)[-1], True
        if method == "getMe":
            result = {"id": self.id, "is_bot": True, "first_name": "Ada", "username": "ada_bot"}
        elif method == "getUpdates":
            result, self.polled = [], True
            with suppress(queue.Empty):
                result = [self.updates.get(timeout=1)]
        elif method in ("sendMessage", "editMessageText"):
            self.sent.append(body)
            chat = {"id": int(body["chat_id"]), "type": "private"}
            result = {"message_id": 9000 + len(self.sent), "date": int(time.time()), "chat": chat, "text": body["text"]}
        return "application/json", json.dumps({"ok": True, "result": result})


class Turn:
    """One exchange: the reply, and the requests that the model received for it."""

    def __init__(self, reply, requests):
        self.reply, self.requests = reply, requests

    @property
    def prompt(self):
        """All the text of the first request."""
        return "\n".join(map(text_of, self.requests[0]["messages"]))

    @property
    def system(self):
        return text_of(self.requests[0]["messages"][0])

    @property
    def results(self):
        """The tool results of this turn, as the model saw them."""
        results = [text_of(each) for each in self.requests[-1]["messages"] if each["role"] == "tool"]
        earlier = sum(each["role"] == "tool" for each in self.requests[0]["messages"])
        return results[earlier:]


class Gateway:
    def __init__(self, home, telegram=True):
        self.home, self.process, self.socket = home, None, None
        self.model, self.telegram = ScriptedModel(), Telegram()
        self.root = home / ".openclaw" / "workspace"
        self.config_file = home / ".openclaw" / "openclaw.json"
        self.log = home / "gateway.log"
        self.bin = home / "bin"  # for stand-in programs; the agent's `exec` has a PATH of its own
        for folder in (self.root, self.bin, home / "tmp"):
            folder.mkdir(parents=True)
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            self.port = probe.getsockname()[1]
        quiet = ["NO_RESPAWN", "DISABLE_BONJOUR", "NO_AUTO_UPDATE", "OFFLINE", "MEMORY_OFFLINE"]
        self.env = {f"OPENCLAW_{name}": "1" for name in quiet} | {
            "OPENCLAW_EXEC_SHELL_SNAPSHOT": "0",
            "DO_NOT_TRACK": "1",
            "HOME": str(home),
            "TMPDIR": str(home / "tmp"),
            "PATH": f"{self.bin}{os.pathsep}{search_path()}",
            "LANG": "C.UTF-8",
            "TZ": "UTC",
        }
        self.uses_telegram = telegram
        self.config_file.write_text("// A comment that the user wants kept.\n" + json.dumps(self._config(), indent=1))

    def _config(self):
        model = {"id": "m1", "name": "m1", "contextWindow": 200000, "maxTokens": 4096}
        provider = {"baseUrl": f"{self.model.url}/v1", "apiKey": "x", "api": "openai-completions", "models": [model]}
        auth = {"mode": "token", "token": TOKEN}
        config = {
            "update": {"checkOnStart": False},
            "telemetry": {"enabled": False},
            "discovery": {"mdns": {"mode": "off"}},
            "logging": {"file": str(self.home / "openclaw.log")},
            "gateway": {"mode": "local", "bind": "loopback", "port": self.port, "auth": auth},
            "models": {"mode": "replace", "catalogRefresh": {"enabled": False}, "providers": {"mock": provider}},
            "memory": {"search": {"provider": "none"}},
            "agents": {
                "defaults": {"model": {"primary": "mock/m1"}, "skipBootstrap": True, "heartbeat": {"every": "0m"}}
            },
            "plugins": {"allow": ["memory-core"]},
            "session": {"dmScope": "per-channel-peer"},
        }
        config["gateway"]["controlUi"] = {"enabled": False}
        if self.uses_telegram:
            config["plugins"]["allow"].append("telegram")
            config["commands"] = {"ownerAllowFrom": [f"telegram:{OWNER_ID}"]}
            config["channels"] = {
                "telegram": {
                    "botToken": "42:made-up",
                    "apiRoot": self.telegram.url,
                    "dmPolicy": "open",
                    "allowFrom": ["*"],
                    "groupPolicy": "open",
                    "streaming": {"mode": "off"},
                    "groups": {str(chat): {"requireMention": False} for chat in (TRUSTED_GROUP, OPEN_GROUP)},
                }
            }
        return config

    def run(self, *argv, code=0):
        done = subprocess.run(
            list(map(str, argv)), env=self.env, cwd=self.home, capture_output=True, text=True, input=""
        )
        assert code in (None, done.returncode), done.stdout + done.stderr
        return json.loads(done.stdout) if "--json" in argv else done.stdout

    def cli(self, *args, code=0):
        """Run `openclaw-memory` in this HOME."""
        return self.run(COMMAND, *args, code=code)

    def openclaw(self, *args, code=0):
        return self.run("openclaw", *args, code=code)

    def start(self):
        self.telegram.polled = False
        with self.log.open("a") as log:
            pipes = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
            self.process = subprocess.Popen(["openclaw", "gateway", "run"], env=self.env, cwd=self.home, **pipes)
        wait_for(self._ready, 300)
        self.socket = connect(
            f"ws://127.0.0.1:{self.port}", max_size=None, max_queue=None, ping_interval=None, proxy=None
        ).__enter__()
        self._frame(lambda frame: frame.get("event") == "connect.challenge")
        client = {"id": "cli", "version": "1", "platform": "linux", "mode": "cli"}
        scopes = ["operator.admin", "operator.read", "operator.write"]
        self.request(
            "connect",
            minProtocol=4,
            maxProtocol=4,
            role="operator",
            client=client,
            scopes=scopes,
            auth={"token": TOKEN},
        )

    def _ready(self):
        assert self.process.poll() is None, self.log.read_text()
        with suppress(OSError):
            return self.http("/readyz") is not None

    def http(self, path, body=None):
        headers = {"Authorization": f"Bearer {TOKEN}", "Content-Type": "application/json"}
        request = urllib.request.Request(
            f"http://127.0.0.1:{self.port}{path}", body and json.dumps(body).encode(), headers
        )
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=120) as response:
            return json.load(response)

    def stop(self):
        if self.socket:
            self.socket.close()
        if self.process:
            self.process.terminate()
            try:
                self.process.wait(60)
            finally:
                self.process.kill()
        self.process = self.socket = None

    def close(self):
        self.stop()
        self.model.close()
        self.telegram.close()

    def _frame(self, matches):
        while not matches(frame := json.loads(self.socket.recv(timeout=240))):
            pass
        return frame

    def request(self, method, **params):
        """Call a gateway method."""
        request_id = str(uuid.uuid4())
        self.socket.send(json.dumps({"type": "req", "id": request_id, "method": method, "params": params}))
        response = self._frame(lambda frame: frame.get("id") == request_id)
        assert response["ok"], response
        return response.get("payload")

    def say(self, text, *steps, session="agent:main:main"):
        """The operator writes in web chat, and the model plays `steps`."""
        self.model.steps, seen, run = list(steps), len(self.model.requests), str(uuid.uuid4())
        self.request("chat.send", sessionKey=session, message=text, idempotencyKey=run)
        done = self._frame(
            lambda frame: (
                frame.get("event") == "chat"
                and frame["payload"]["runId"] == run
                and frame["payload"]["state"] in ("final", "error", "aborted")
            )
        )
        return Turn(text_of(done["payload"].get("message", {})), self.model.requests[seen:])

    def tell(self, text, *steps, sender=OWNER_ID, chat=None):
        """Someone writes on Telegram, directly or in the group `chat`."""
        wait_for(lambda: self.telegram.polled)
        self.model.steps, seen, sent = list(steps), len(self.model.requests), len(self.telegram.sent)
        self.telegram.post(text, sender, chat or sender)
        replies = wait_for(lambda: [m for m in self.telegram.sent[sent:] if int(m["chat_id"]) == (chat or sender)], 240)
        return Turn(replies[-1]["text"], self.model.requests[seen:])

    def serve_pids(self):
        """Our `serve` processes under this gateway."""
        table = subprocess.run(["ps", "-Aww", "-o", "pid=,ppid=,args="], capture_output=True, text=True).stdout
        rows = [line.split(None, 2) for line in table.splitlines()]
        family = {str(self.process.pid)}
        for _ in range(3):
            family |= {pid for pid, parent, _ in rows if parent in family}
        return [int(pid) for pid, _, args in rows if pid in family and args.endswith("openclaw_memory serve")]
