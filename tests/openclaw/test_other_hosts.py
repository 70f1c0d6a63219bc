"""What Grok taught reaches a real OpenClaw, and Claude Code, in the same workspace."""

import json

import pytest

from tests.hosts.standins import Claude, Grok, hook
from tests.support.learning import remembering

pytestmark = pytest.mark.openclaw
LESSON = "Greengages split in the rain"


def test_a_lesson_from_a_grok_transcript_reaches_openclaw_and_claude_code(gateway, monkeypatch):
    monkeypatch.setattr(gateway.model, "distil", lambda prompt: {"summary": "A chat.", "changes": remembering(prompt)})
    transcript = Grok(gateway.root).converse(f"Remember: {LESSON}", "Noted.", "That is all.")
    learned = gateway.root / "LEARNED.md"
    try:
        gateway.cli("learn", "--transcript", str(transcript))
        assert gateway.say("hello", session="agent:main:from-grok").system.count(LESSON) == 1
        start = json.dumps(Claude(gateway.root).payload("SessionStart", {"source": "startup"}))
        assert hook(["-w", gateway.root, "claude-code"], start).stdout.count(LESSON) == 1
    finally:
        learned.write_text("".join(line for line in learned.read_text().splitlines(True) if LESSON not in line))
