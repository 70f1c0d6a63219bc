"""An OpenAI-compatible endpoint, on loopback."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from tests.support.learning import add, configure

SOUND = "Lunch is at noon"


def completion(finish="stop", **fields):
    content = json.dumps({"summary": "Lunch.", "changes": [add(SOUND)]})
    choice = {"message": {"content": content if finish == "stop" else content[:20]}, "finish_reason": finish}
    return {"choices": [choice], "usage": {"total_tokens": 321}} | fields


def error(message, **fields):
    return {"error": {"message": message, **fields}}


def relayed(message):
    """OpenRouter's wrapping of another provider's error."""
    return error("Upstream failed", code=400, metadata={"raw": json.dumps(error(message))})


def choice(finish, **fields):
    return {"choices": [{"finish_reason": finish, **fields}]}


@pytest.fixture
def endpoint(loop):
    """Gives the status, Retry-After and body of each of `refusals`, and then a completion."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            server.requests.append((self.path, self.headers["Authorization"], body))
            status, wait, *given = server.refusals.pop(0) if server.refusals else (200, "")
            reply = completion() if status == 200 else {"error": "bad key made-up-key"}
            self.send_response(status)
            self.send_header("Retry-After", wait)
            self.end_headers()
            self.wfile.write(json.dumps(given[0] if given else reply).encode())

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


@pytest.mark.parametrize(
    ("status", "body", "words"),
    [
        (400, {"code": "Client specified an invalid argument", "error": "Incorrect API key"}, "Incorrect API key"),
        (400, error("Your credit balance is too low"), "credit balance"),
        (400, [error("API key not valid", code=400)], "API key not valid"),
        (429, error("You exceeded your current quota", code="insufficient_quota"), "insufficient_quota"),
        (500, error("The server had an error"), "The server had an error"),
        (504, "Gateway Time-out", "Gateway Time-out"),
        (529, error("Overloaded", type="overloaded_error"), "Overloaded"),
        (200, error("Upstream is down", code=502), "Upstream is down"),
        (200, choice("error", message={"content": "{"}, **error("The line dropped", code=502)), "The line dropped"),
        (200, choice("error", message={"content": "The log is too long"}), "It said: error"),
        (200, completion("insufficient_system_resource"), "insufficient_system_resource"),
        (200, completion("aborted"), "aborted"),
        (200, choice(None, message={"content": ""}), "generated nothing"),
        (400, relayed("This key has lapsed"), "This key has lapsed"),
        (502, error("Upstream failed", metadata={"raw": error("No free machine")}), "No free machine"),
        (408, error("The upstream took too long"), "took too long"),
    ],
)
def test_a_providers_fault_leaves_the_work_queued_and_is_shown_in_its_words(loop, endpoint, clock, status, body, words):
    endpoint.refusals = [(status, "", body)] * 5
    for _ in range(5):
        loop.tick()
        clock.now += 1800
    assert (len(endpoint.requests), loop.status.data["errors"]) == (5, [])
    assert words in loop.status.summary
    loop.tick()
    assert loop.lessons() == [SOUND]


@pytest.mark.parametrize(
    ("refusals", "sent"),
    [
        ([error("'temperature' does not support 0 with this model.")], {"temperature": None, "max_tokens": 4000}),
        ([error("Use 'max_completion_tokens' instead.")], {"max_tokens": None, "max_completion_tokens": 16000}),
        ([error("This response_format type is unavailable now")], {"response_format": {"type": "json_object"}}),
        ([[error("Unknown field in response_schema")]], {"response_format": {"type": "json_object"}}),
        ([relayed("Leave temperature out")], {"temperature": None}),
        ([error("response_format is not supported")] * 2, {"response_format": None}),
    ],
)
@pytest.mark.parametrize("status", [400, 200])
def test_a_parameter_that_the_provider_refuses_gives_way(loop, endpoint, status, refusals, sent):
    endpoint.refusals = [(status, "", body) for body in refusals]
    loop.tick()
    body = endpoint.requests[len(refusals)][2]
    assert ({name: body.get(name) for name in sent}, loop.lessons()) == (sent, [SOUND])
    assert ('"required"' in body["messages"][0]["content"]) == ("response_format" in sent)


def test_an_answer_that_was_cut_off_is_asked_for_again_with_more_room(loop, endpoint):
    endpoint.refusals = [(200, "", completion("length"))] * 3
    assert "cut off at its length limit" in loop.tick()[0]["message"]
    loop.tick()
    assert ([body["max_tokens"] for *_, body in endpoint.requests[2:4]], loop.lessons()) == ([4000, 16000], [SOUND])


def test_a_prompt_that_the_model_cut_teaches_nothing_and_is_named(loop, endpoint):
    endpoint.refusals = [(200, "", completion(usage={"prompt_tokens": 4096}, system_fingerprint="fp_ollama"))]
    loop.tick()
    assert ("OLLAMA_CONTEXT_LENGTH" in loop.status.summary, loop.status.data["queued"], loop.lessons()) == (True, 1, [])


@pytest.mark.parametrize(
    ("status", "body", "words"),
    [
        (400, error("Too many tokens.", code="context_length_exceeded"), "Too many tokens."),
        (400, error("We will not read this", code="invalid_prompt"), "We will not read this"),
        (400, [error("An input token count of 9 is over 8", code=400)], "9 is over 8"),
        (400, relayed("This prompt is too long for us"), "too long for us"),
        (403, error("That input was flagged as violent", code=403), "as violent"),
        (403, error("Stopped as a prompt injection", code=403), "prompt injection"),
        (200, choice("content_filter: PROHIBITED_CONTENT"), "PROHIBITED_CONTENT"),
        (200, completion("content_filter: RECITATION"), "RECITATION"),
        (200, choice("SAFETY", message={}), "SAFETY"),
        (200, choice("stop", message={"content": ""}) | {"usage": {"completion_tokens": 9}}, "no usable reply"),
    ],
)
def test_a_text_that_the_model_cannot_take_counts_against_its_conversation(loop, endpoint, status, body, words):
    endpoint.refusals = [(status, "", body)]
    assert not loop.tick()[0]["ok"]
    assert words in str(loop.status.data["errors"])
