"""A loopback web server, a stand-in resolver, and shorthands for pre-flight."""

import json
import socket
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from openclaw_memory.features.health import notices
from openclaw_memory.system import config


@pytest.fixture(autouse=True)
def dns(monkeypatch):
    """Names resolve only through this dict, and only to loopback."""
    names, real = {"127.0.0.1": "127.0.0.1"}, socket.getaddrinfo

    def resolve(host, *args, **options):
        found = names.get(host)
        if callable(found):
            found = found()
        if found is None:
            raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")
        assert found.startswith("127.")
        return real(found, *args, **options)

    monkeypatch.setattr(socket, "getaddrinfo", resolve)
    return names


@pytest.fixture(autouse=True)
def patient_hooks(monkeypatch):
    monkeypatch.setattr(notices, "_HOOK_WAIT_SECONDS", 60)


@pytest.fixture
def web():
    """Records (method, path, headers, body) in `requests`, and replies with `answer(method, path, body)`."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            body = json.loads(self.rfile.read(int(self.headers.get("Content-Length") or 0)) or "null")
            server.requests.append((self.command, self.path, self.headers, body))
            status, reply = server.answer(self.command, self.path, body)
            with suppress(OSError):
                self.send_response(status)
                self.send_header("Location", "/elsewhere")
                self.end_headers()
                self.wfile.write(json.dumps(reply).encode())

        do_POST = do_PATCH = do_GET

        def log_message(self, *_):
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.requests, server.answer = [], lambda *_: (200, {})
    server.url = f"http://127.0.0.1:{server.server_port}"
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    yield server
    server.shutdown()
    server.server_close()


@pytest.fixture
def failures(cli):
    """Run pre-flight, which must pass or with `code=1` fail, and return the messages of its failures."""

    def run(*options, code=0, online=False, level="fail"):
        result = cli("preflight", "--json", *options, *([] if online else ["--offline"]), code=code)
        assert result["ok"] == (code == 0)
        return "\n".join(each["message"] for each in result["findings"] if each["level"] == level)

    return run


@pytest.fixture
def approve(root, cli):
    """Approve a CORE.md made of a name, a role and the given text."""

    def write(text):
        (root / "CORE.md").write_text(f"## Identity\n- Name: Ada\n- Role: DevOps engineer\n{text}\n")
        cli("core", "approve")

    return write


@pytest.fixture
def configure(root):
    return lambda values: config.update_yaml(root / "openclaw-memory.yaml", values)
