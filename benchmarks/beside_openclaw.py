"""Said once, in the real gateway: what OpenClaw knows of earlier conversations, alone and then with us installed.

python -m benchmarks.beside_openclaw LOCOMO

Each LoCoMo conversation is an agent, and each of its sessions a past conversation that both sides import.
"""

import argparse
import json
import os
import random
import re
import tempfile
import uuid
from collections import Counter
from contextlib import ExitStack, closing
from datetime import UTC, datetime
from pathlib import Path
from statistics import mean

from benchmarks import search_data
from benchmarks.said_once import days_of
from benchmarks.search import configure, invoke, row, table
from benchmarks.search_data import flat
from openclaw_memory import Memory
from tests.support.gateway import Gateway, wait_for
from tests.support.learning import assistant, user

SESSIONS_INDEXED = {
    "provider": "none",
    "rememberAcrossConversations": True,
    "experimental": {"sessionMemory": True},
    "sources": ["memory", "sessions"],
}


def write_sessions(gateway, corpus):
    """In the layout that `openclaw doctor` imports."""
    folder = gateway.home / ".openclaw" / "agents" / corpus.name / "sessions"
    folder.mkdir(parents=True)
    days = list(days_of(corpus))
    opener = days[0][1][0].partition(":")[0]
    store = {}
    for number, (at, turns) in enumerate(days):
        session_id = str(uuid.uuid4())
        stamp = datetime.fromtimestamp(at, UTC).isoformat()
        events = [{"type": "session", "version": 3, "id": session_id, "timestamp": stamp}]
        parent = None
        for turn in turns:
            message = user(turn) if turn.startswith(f"{opener}:") else assistant(turn)
            event_id = uuid.uuid4().hex[:8]
            events.append({"type": "message", "id": event_id, "parentId": parent, "timestamp": stamp})
            events[-1]["message"] = {**message, "timestamp": int(at * 1000)}
            parent = event_id
        (folder / f"{session_id}.jsonl").write_text("".join(f"{json.dumps(event)}\n" for event in events))
        now = int(datetime.now(UTC).timestamp() * 1000)  # or the host prunes it as stale
        store[f"agent:{corpus.name}:past-{number}"] = {"sessionId": session_id, "updatedAt": now, "chatType": "direct"}
    (folder / "sessions.json").write_text(json.dumps(store))


def set_up(gateway, corpora):
    def change(config):
        entries = {corpus.name: {"workspace": str(gateway.home / corpus.name)} for corpus in corpora}
        config["agents"].update(ownership="explicit", entries=entries)
        config["memory"]["search"] = SESSIONS_INDEXED
        config["tools"] = {"sessions": {"visibility": "agent"}}
        del config["session"]  # a personal install, as its recall across conversations expects

    configure(gateway, change)
    for corpus in corpora:
        (gateway.home / corpus.name).mkdir()
        write_sessions(gateway, corpus)
    gateway.openclaw("doctor", "--session-sqlite", "import", "--session-sqlite-all-agents")
    gateway.openclaw("memory", "index")


def rarest_word(corpus, counts, question):
    """`sessions_search` wants every word of a query in one message, so an agent does best with few."""
    known = [word for word in re.findall(r"\w+", question.lower()) if counts[corpus.name][word]]
    return min(known, key=counts[corpus.name].get, default=question)


def by_search(corpora, find):
    """Evidence@2k of every question, where `find` gives the texts of the hits."""
    shares = []
    for corpus in corpora:
        for question in corpus.questions:
            hits = [("", text) for text in find(corpus, question.text)]
            shares.append(search_data.measure(question, hits)[0])
    return float(mean(shares))


def unasked(gateway, corpora, sample):
    """The share of the evidence in all that the model is sent, with a question as a conversation's second message."""
    shares = []
    for corpus in corpora:
        for question in random.Random(1).sample(corpus.questions, min(sample, len(corpus.questions))):
            session = f"agent:{corpus.name}:ask-{uuid.uuid4().hex}"
            gateway.say("hello", session=session)
            sent = flat(gateway.say(question.text, session=session).prompt)
            shares.append(mean(evidence in sent for _, evidence in question.evidence))
    return float(mean(shares))


def their_searches(gateway, corpora):
    counts = {corpus.name: Counter(re.findall(r"\w+", " ".join(corpus.files.values()).lower())) for corpus in corpora}

    def sessions_search(corpus, text):
        found = wait_for(lambda: _when_indexed(gateway, corpus, text))
        return [hit["snippet"] for hit in found["results"]]

    def memory_search(corpus, text):
        options = {"corpus": "sessions", "maxResults": 20, "minScore": 0}
        found = invoke(gateway, "memory_search", corpus.name, query=text, **options)["details"]
        return [hit["snippet"].partition("\n\nSource:")[0] for hit in found["results"]]

    def by_rarest_word(corpus, text):
        return sessions_search(corpus, rarest_word(corpus, counts, text))

    for corpus in corpora:  # a score of nothing must not come from a failed import
        name = next(days_of(corpus))[1][0].partition(":")[0]
        assert sessions_search(corpus, name)
        assert memory_search(corpus, name)
    return {
        "`sessions_search`, the question as asked": sessions_search,
        "`sessions_search`, its rarest word": by_rarest_word,
        "`memory_search` over the indexed conversations": memory_search,
    }


def _when_indexed(gateway, corpus, text):
    found = invoke(gateway, "sessions_search", corpus.name, query=text, limit=25)["details"]
    return None if found.get("indexing") else found


def alone(gateway, corpora, turns):
    gateway.start()
    for name, find in their_searches(gateway, corpora).items():
        row(f"OpenClaw: {name}", by_search(corpora, find))
    row("OpenClaw: unasked", unasked(gateway, corpora, turns))


def with_us(gateway, corpora, turns):
    """`install` imports the host's past conversations."""
    for corpus in corpora:
        about = ["--name", "Ada", "--role", "Assistant"]
        gateway.cli("install", "--agent", corpus.name, "--timer", "none", *about)
        gateway.cli("-w", corpus.name, "index")
    with ExitStack() as stack:
        memories = {corpus.name: stack.enter_context(Memory(gateway.home / corpus.name)) for corpus in corpora}

        def find(corpus, text):
            return [hit["text"] for hit in memories[corpus.name].search(text)["hits"]]

        row("With us: search, the question as asked", by_search(corpora, find))
    gateway.start()
    row("With us: unasked", unasked(gateway, corpora, turns))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("locomo", type=Path)
    parser.add_argument("--turns", type=int, default=30, help="questions of each conversation to ask in real turns")
    args = parser.parse_args()
    corpora = list(search_data.locomo(args.locomo))
    table("LoCoMo as past conversations", "Share of the evidence")
    for side in (alone, with_us):  # each has a gateway of its own, or the second would recall the first's questions
        with tempfile.TemporaryDirectory() as folder, closing(Gateway(Path(folder), telegram=False)) as gateway:
            os.environ["HOME"] = folder
            set_up(gateway, corpora)
            side(gateway, corpora, args.turns)


if __name__ == "__main__":
    main()
