"""Search by meaning, against a stand-in endpoint whose model knows three topics."""

import json

import pytest

from tests.support.gateway import Loopback, wait_for
from tests.support.samples import GROUP

TOPICS = [("dog", "собака"), ("car", "машина"), ("tea", "чай")]


class Endpoint(Loopback):
    def __init__(self):
        super().__init__()
        self.texts, self.broken = [], False

    def answer(self, path, body):
        assert (path, body["model"]) == ("/v1/embeddings", "tiny")
        self.texts += body["input"]
        vectors = [[float(any(word in text for word in topic)) for topic in TOPICS] for text in body["input"]]
        data = [{"index": at, "embedding": vector} for at, vector in enumerate(vectors)]
        return "application/json", "busy" if self.broken else json.dumps({"data": data[::-1]})


@pytest.fixture
def endpoint(write):
    endpoint = Endpoint()
    write("openclaw-memory.yaml", f"search:\n  embeddings:\n    url: {endpoint.url}/v1\n    model: tiny\n")
    write("a.md", "The dog barks.\n\nThe car is red.\n\npassword: Tr0pa-7731")
    yield endpoint
    endpoint.close()


def test_tick_computes_each_vector_once_and_a_query_finds_by_meaning(memory, endpoint, write, texts):
    assert texts("собака") == []
    assert endpoint.texts == []
    memory.tick()
    assert "Tr0pa" not in str(endpoint.texts)
    assert texts("собака") == ["The dog barks."]
    assert texts("собака", GROUP) == texts("собака", sources=["log"]) == []
    assert texts("red") == ["The car is red."]
    write("a.md", "The tea is hot.\n\nThe car is red.")
    assert texts("собака") == []
    endpoint.texts.clear()
    memory.tick()
    assert [text for text in endpoint.texts if text.startswith("The ")] == ["The tea is hot."]  # others log too
    assert texts("машина") == ["The car is red."]


def test_serve_computes_vectors_in_the_background(workspace, endpoint, texts):
    workspace.long_lived = True
    assert wait_for(lambda: texts("машина"), 30) == ["The car is red."]


def test_keywords_answer_while_the_endpoint_is_down(memory, workspace, clock, endpoint, texts):
    memory.tick()
    endpoint.broken = True
    assert texts("dog") == ["The dog barks."]
    assert "keywords still work" in workspace.state.faults()[0].message
    endpoint.broken, asked = False, len(endpoint.texts)
    assert (texts("собака"), len(endpoint.texts)) == ([], asked)
    clock.now += 61
    assert texts("собака") == ["The dog barks."]
    assert workspace.state.faults() == []
