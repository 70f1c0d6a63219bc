"""One rule for proxies, redirects, errors and a running event loop."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from openclaw_memory.system import http
from tests.support.samples import OWNER


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.received.append((self.path, body))
        self.send_response(307 if self.path == "/moved" else 200)
        self.send_header("Location", "/elsewhere")
        self.end_headers()
        self.wfile.write(json.dumps({"data": [{"embedding": [1, 0]} for _ in body.get("input", [])]}).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def start():
    servers = []

    def start():
        server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        server.received = []
        server.url = f"http://localhost:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        servers.append(server)
        return server

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


@pytest.fixture(autouse=True)
def no_exceptions_to_the_proxy(monkeypatch):
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)


def test_passages_for_a_local_endpoint_never_go_to_the_proxy(root, cli, start, monkeypatch):
    endpoint = start()
    proxy = start()
    for name in ("http_proxy", "https_proxy"):
        monkeypatch.setenv(name, proxy.url)
    (root / "openclaw-memory.yaml").write_text(
        json.dumps({"search": {"embeddings": {"url": endpoint.url, "model": "m"}}})
    )
    cli("index")
    assert "192.0.2.10" in str(endpoint.received)
    assert proxy.received == []


@pytest.mark.parametrize(
    ("url", "proxied"),
    [
        ("https://api.example.test/v1", True),
        ("https://wiki.corp.test", False),
        ("http://api.example.test/v1", False),
        ("https://localhost:8443", False),
        ("https://[::1]:8443", False),
        ("https://10.1.2.3", False),
        ("https://wiki", False),
    ],
)
def test_only_https_to_another_network_uses_the_proxy(monkeypatch, url, proxied):
    monkeypatch.setenv("https_proxy", "localhost:3128")
    monkeypatch.setenv("no_proxy", "corp.test")
    assert http.options(url)["proxy"] == ("http://localhost:3128" if proxied else None)


def test_a_redirect_is_not_followed(start):
    server = start()
    assert http.request("POST", f"{server.url}/moved", json={}, timeout=10).status == 307
    assert server.received == [("/moved", {})]


def test_an_error_does_not_hold_the_url():
    with pytest.raises(http.Unreachable, match=r"^127\.0\.0\.1 did not answer \(Connection refused\)$"):
        http.request("POST", "http://127.0.0.1:9/hooks/made-up", timeout=10)


async def test_a_failed_quiz_alerts_from_inside_an_event_loop(root, memory, start):
    server = start()
    (root / "openclaw-memory.yaml").write_text(json.dumps({"alerts": {"webhook": server.url}}))
    memory.tool("memory_quiz", OWNER)
    memory.tool("memory_quiz", OWNER, {"answers": ["no idea"] * 5})
    assert ["quiz" in body["key"] for _, body in server.received] == [True]
