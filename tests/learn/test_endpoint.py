"""An OpenAI-compatible endpoint, on loopback."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from tests.support.learning import add, configure

SOUND = "Lunch is at noon"


@pytest.fixture
def endpoint(loop):
    """Gives the (status, Retry-After) pairs in `refusals`, and then a completion."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            server.requests.append((self.path, self.headers["Authorization"], body))
            status, wait = server.refusals.pop(0) if server.refusals else (200, "")
            content = json.dumps({"summary": "Lunch.", "changes": [add(SOUND)]})
            reply = {"choices": [{"message": {"content": content}}], "usage": {"total_tokens": 321}}
            self.send_response(status)
            self.send_header("Retry-After", wait)
            self.end_headers()
            self.wfile.write(json.dumps(reply if status == 200 else {"error": "bad key made-up-key"}).encode())

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.refusals = [], []
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        (loop.root.parent / "key").write_text("\ufeffmade-up-key\r\n")
        configure(loop.root, url=f"http://127.0.0.1:{server.server_port}/v1/", model="small", key_file="../key")
        loop.end(SOUND, "bye")
        yield server
        server.shutdown()


def test_it_sends_the_schema_and_no_tools_and_waits_out_a_short_pause(loop, endpoint):
    endpoint.refusals = [(429, "0")]
    loop.tick()
    path, key, body = endpoint.requests[1]
    assert (path, key, body["model"], "tools" in body) == ("/v1/chat/completions", "Bearer made-up-key", "small", False)
    assert body["response_format"]["json_schema"]["schema"]["required"] == ["summary", "changes"]
    assert (loop.lessons(), loop.status.data["tokens"]) == ([SOUND], 2 * 321)


def test_a_long_retry_after_is_honoured_across_runs(loop, endpoint, clock):
    endpoint.refusals = [(429, "3600")]
    for _ in range(4):
        assert loop.tick()[0]["ok"]
    assert (len(endpoint.requests), loop.status.data["queued"], loop.status.data["errors"]) == (1, 1, [])
    clock.now += 3601
    loop.tick()
    assert loop.lessons() == [SOUND]


def test_a_wrong_key_leaves_the_work_queued_and_is_not_echoed(loop, endpoint):
    endpoint.refusals = [(401, "")]
    loop.tick()
    assert ("HTTP 401" in loop.status.summary, loop.status.data["queued"], loop.holders("made-up-key")) == (True, 1, [])
