"""Made-up conversations in OpenClaw's format, and stand-ins for the model that reads them."""

import json
import os
import re
import sqlite3
import sys
import time
import uuid
from contextlib import closing
from datetime import UTC, datetime

import zstandard

from openclaw_memory import hookspecs
from openclaw_memory.hookspecs import hookimpl
from openclaw_memory.hookspecs.learning import Completion
from tests.support.samples import OWNER

CHECK = "[openclaw-memory check]"


def user(text, **fields):
    return {"role": "user", "content": text, **fields}


def assistant(text):
    return {"role": "assistant", "content": [{"type": "text", "text": text}]}


def tool(text):
    return {"role": "toolResult", "toolName": "web_fetch", "content": [{"type": "text", "text": text}]}


def ran(command, result, code=0):
    """The two messages of a shell call."""
    call = {"type": "toolCall", "id": uuid.uuid4().hex, "name": "exec", "arguments": {"command": command}}
    outcome = {"toolName": "exec", "toolCallId": call["id"], "details": {"exitCode": code}, "isError": False}
    return [{"role": "assistant", "content": [call]}, tool(result) | outcome]


def stranger(text):
    return user(text, __openclaw={"senderIsOwner": False, "senderId": "7", "transport": {"channel": "telegram"}})


def write_transcript(path, messages, at=None):
    """Append messages, or plain strings for the owner's, to a transcript whose last activity is `at`."""
    at = time.time() if at is None else at
    stamp = datetime.fromtimestamp(at, UTC).isoformat()
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a") as file:
        if not file.tell():
            print(json.dumps({"type": "session", "version": 3, "id": str(uuid.uuid4())}), file=file)
        for each in messages:
            event = {"type": "message", "message": user(each) if isinstance(each, str) else each}
            event = {"type": "reset"} if each == "RESET" else event
            print(json.dumps({**event, "id": uuid.uuid4().hex, "timestamp": stamp}), file=file)
    os.utime(path, (at, at))
    return path


def write_database(agent_folder, chats, at):
    """The columns that we read of OpenClaw's store, for {session key: messages}. None is a rejected draft."""
    path = agent_folder / "agent" / "openclaw-agent.sqlite"
    path.parent.mkdir(parents=True)
    with closing(sqlite3.connect(path)) as db, db:
        db.executescript("""
            PRAGMA user_version = 23;
            CREATE TABLE session_nodes (session_key PRIMARY KEY, label, display_name);
            CREATE TABLE session_windows (session_id PRIMARY KEY, session_key, chat_type, spawned_by,
                hook_external_content_source, transcript_updated_at, updated_at, display_name);
            CREATE TABLE transcript_events (session_id, seq, event_json, event_zstd, event_utf8_bytes,
                PRIMARY KEY (session_id, seq));
            CREATE TABLE session_transcript_active_events (session_id, active_position, event_seq,
                PRIMARY KEY (session_id, active_position));
        """)
        for name, (key, messages) in enumerate(chats.items()):
            db.execute("INSERT INTO session_nodes VALUES (?, 'Planning', NULL)", (key,))
            db.execute(
                "INSERT INTO session_windows VALUES (?, ?, NULL, NULL, NULL, ?, 0, NULL)", (name, key, at * 1000)
            )
            for seq, each in enumerate(messages):
                message = user(each) if isinstance(each, str) else each or assistant("draft")
                text = json.dumps({"type": "message", "id": str(seq), "timestamp": at * 1000, "message": message})
                body = (text, None) if len(text) < 1024 else (None, zstandard.compress(text.encode()))
                db.execute("INSERT INTO transcript_events VALUES (?, ?, ?, ?, ?)", (name, seq, *body, len(text)))
                if each:
                    db.execute("INSERT INTO session_transcript_active_events VALUES (?, ?, ?)", (name, seq, seq))
    return path


def add(text, quote=None, kind="learned"):
    return {"op": "add", "kind": kind, "text": text, "quote": text if quote is None else quote}


def shown_lessons(prompt):
    return [{"id": name} for name in re.findall(r"(?m)^(L\d+) \[", prompt)]


def excerpt_of(prompt):
    return prompt.partition("Conversation:\n")[2].partition("\n")[2].rpartition("\n\n")[0]


def remembering(prompt):
    """A sound model: each "Remember: ..." becomes a lesson, which revises one that differs only in a last number."""
    current = {text.rpartition(" ")[0]: name for name, text in re.findall(r"(?m)^(L\d+) \[\w+\] (.*\d) \(", prompt)}
    changes = [add(text) for text in re.findall(r"Remember: (.*)", prompt)]
    for change in changes:
        if name := current.get(change["text"].rpartition(" ")[0]):
            change |= {"op": "revise", "id": name}
    return changes


def checked(prompt):
    """The texts of the changes in a check's prompt."""
    return re.findall(r"(?m)^\d+\. [^:]*: (.*)", prompt)


def agreeing(prompt):
    return {"verdicts": [{"n": n, "holds": True} for n, _ in enumerate(checked(prompt), 1)]}


def refusing(*words, **fields):
    """A check that refuses the changes which hold one of the words."""

    def verdicts(prompt):
        holds = [not any(word in text for word in words) for text in checked(prompt)]
        return {"verdicts": [{"n": n, "holds": each, **fields} for n, each in enumerate(holds, 1)]}

    return verdicts


class FakeModel:
    """A plugin. `answer(prompt)` gives a list of changes, a whole reply or raw text; `verdicts` answers the check."""

    def __init__(self, answer=remembering):
        self.answer, self.prompts = answer, []
        self.verdicts, self.checks = agreeing, []

    @hookimpl
    def model(self):
        return self.complete

    def complete(self, request):
        if CHECK in request.prompt:
            self.checks.append(request.prompt)
            return Completion(json.dumps(self.verdicts(request.prompt)), 100)
        self.prompts.append(request.prompt)
        reply = self.answer(request.prompt) if callable(self.answer) else self.answer
        reply = {"summary": "We talked about the setup.", "changes": reply} if isinstance(reply, list) else reply
        return Completion(reply if isinstance(reply, str) else json.dumps(reply), 100)


def use_command(root, script, **settings):
    """Make a Python script the workspace's `learn.command`."""
    path = root.parent / "model.py"
    path.write_text(script)
    configure(root, command=[sys.executable, str(path)], **settings)


def configure(root, **settings):
    (root / "openclaw-memory.yaml").write_text(json.dumps({"learn": settings}))


class Loop:
    """A workspace, its model, and the steps of the learning loop."""

    def __init__(self, memory, model):
        self.memory, self.model, self.workspace, self.root = memory, model, memory.workspace, memory.workspace.root

    def end(self, *messages, at=None, session=OWNER):
        at = self.workspace.clock() if at is None else at
        path = write_transcript(self.root.parent / "transcripts" / f"{uuid.uuid4()}.jsonl", messages, at)
        self.memory.session_end(session, "new", str(path))
        return path

    def tick(self):
        return [each for each in self.memory.tick() if each["job"] in ("learn", "digest")]

    def teach(self, *messages, changes=None, **options):
        """One whole conversation, distilled."""
        self.model.answer = remembering if changes is None else changes
        path = self.end(*messages, "That is all for the moment.", **options)
        outcomes = self.tick()
        assert all(each["ok"] for each in outcomes), outcomes
        return path

    def lessons(self, name="LEARNED.md"):
        path = self.root / name
        return re.findall(r"(?m)^- \[\w+\] (.*)", path.read_text()) if path.exists() else []

    @property
    def system(self):
        return self.memory.bootstrap_inject(OWNER)["system"]

    @property
    def status(self):
        return next(
            x
            for x in self.workspace.hooks.each(hookspecs.health.status, self.workspace, detail=True)
            if x.name == "learn"
        )

    def holders(self, text):
        """The files of the workspace that hold a text."""
        return [path.name for path in self.root.rglob("*") if path.is_file() and text.encode() in path.read_bytes()]
