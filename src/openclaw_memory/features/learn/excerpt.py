"""Cutting a conversation into the excerpts that a model may see: only what teaches, and nothing twice."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from openclaw_memory import audience, hookspecs
from openclaw_memory.core.approval import approved
from openclaw_memory.core.block import wording
from openclaw_memory.episodic.record.reading import Opened
from openclaw_memory.hookspecs.learning import Turn
from openclaw_memory.session import Session
from openclaw_memory.text import fence
from openclaw_memory.text.words import digest
from openclaw_memory.workspace import Workspace

from . import settings, sheets
from .store import database, paths

_LABELS = {"user": "User", "assistant": "Assistant"}
_OUR_LINE = re.compile(r"- [\d-]{10} \d\d:\d\d \[|- \[(?:learned|gotcha|decision)\] |The latest entries of your log")
"""Lines that we delivered, now or in 0.1.0, which an imported transcript may still hold."""


@dataclass
class Passage:
    role: str
    text: str
    at: float
    outside: bool = False
    """The assistant wrote it after reading a tool's result or a stranger's message."""

    @property
    def shown(self) -> str:
        return fence.spoken(_LABELS[self.role], self.text)


@dataclass
class Window:
    passages: list[Passage] = field(default_factory=list)
    keys: list[str] = field(default_factory=list)
    """The turns that count as read once it is distilled."""
    short: bool = False
    """Its conversation has too few user turns so far."""
    last: bool = False

    @property
    def asked(self) -> list[Passage]:
        return [each for each in self.passages if each.role == "user"]

    @property
    def text(self) -> str:
        return "\n".join(each.shown for each in self.passages)


class Reader:
    def __init__(self, workspace: Workspace, opened: Opened) -> None:
        conversation = opened.conversation
        self.strangers: set[str] = set()
        """Whose messages were left out."""
        self._workspace, self._conversation = workspace, conversation
        self._limits = limits = settings.of(workspace)
        self._tail = min(limits.tail_chars, limits.excerpt_chars // (4 * max(1, limits.assistant_tails)))
        self._room = limits.excerpt_chars - limits.assistant_tails * (self._tail + 1)
        rows = database(workspace).sql("SELECT turn FROM learn_read WHERE conversation = ?", conversation.id)
        self._read = {row[0] for row in rows}
        self._injected = _injected_lines(workspace)
        self._trust: dict[Session, bool] = {}
        for speaker in opened.strangers:
            self._teaches(speaker)

    def windows(self, since: float) -> Iterator[Window]:
        """The unread part, in order. A window never spans a reset."""
        window, turns = Window(), 0
        for turn, key, outside in self._teaching(since):
            if turn.role == "reset":
                window.short = turns < self._limits.min_turns
                yield from self._finished(window)
                window, turns = Window(), 0
                continue
            if key in self._read:
                turns += turn.role == "user"
                continue
            at = turn.at or self._conversation.updated
            if turn.role == "assistant":
                self._add_answer(window, Passage("assistant", turn.text, at, outside), key)
            elif text := self._cleaned(turn.text):
                turns += 1
                for part, part_key in self._parts(text, key):
                    passage, asked = Passage("user", part, at), window.asked
                    used = sum(len(each.shown) + 1 for each in [*asked, passage])
                    if len(asked) >= self._limits.user_turns or used > self._room:
                        yield from self._finished(window)
                        window = Window()
                    window.passages.append(passage)
                    window.keys.append(part_key)
        window.short, window.last = turns < self._limits.min_turns, True
        yield from self._finished(window)

    def _teaching(self, since: float) -> Iterator[tuple[Turn, str, bool]]:
        """Resets, trusted people's turns and the answers to them, each with its key and whether it is tainted."""
        answering = outside = False
        for turn in self._conversation.turns():
            if turn.role == "reset":
                answering = outside = False
                yield turn, "", False
            elif turn.role == "tool":
                outside = True
            elif turn.role == "user":
                answering = self._teaches(turn.speaker)
                outside |= not answering
            if answering and turn.role in _LABELS and (turn.at or since) >= since:
                yield turn, turn.id, outside

    def _teaches(self, speaker: Session | None) -> bool:
        who, workspace = speaker or self._conversation.session, self._workspace
        if who not in self._trust:
            person = who.kind in ("direct", "group")
            self._trust[who] = person and audience.is_owner(workspace, who) and audience.is_trusted(workspace, who)
            if person and not self._trust[who]:
                self.strangers.add(str(who.sender if not audience.is_owner(workspace, who) else who.chat or who.id))
        return self._trust[who]

    def _cleaned(self, text: str) -> str:
        lines = (each.rstrip() for each in text.splitlines())
        return "\n".join(x for x in lines if x and x.strip() not in self._injected and not _OUR_LINE.match(x)).strip()

    def _parts(self, text: str, key: str) -> Iterable[tuple[str, str]]:
        """A turn, cut where it is too long for one excerpt. The last part has the turn's own key."""
        parts = []
        while text:
            end = self._room - len(fence.spoken(_LABELS["user"], "")) - 1
            end -= min(2 * text.count("\n", 0, end), end * 2 // 3 + 1)  # each line is indented
            if len(text) > end:
                end = next((at + 1 for mark in ("\n", ". ", " ") if (at := text.rfind(mark, end // 2, end)) > 0), end)
            parts.append(text[:end])
            text = text[end:]
        keys = [f"{key}/{digest(part)}{index}" for index, part in enumerate(parts[:-1])] + [key]
        return [(part, each) for part, each in zip(parts, keys, strict=True) if each not in self._read]

    def _add_answer(self, window: Window, passage: Passage, key: str) -> None:
        """Keep the last answer to each of the last few turns."""
        window.keys.append(key)
        if window.passages and window.passages[-1].role == "assistant":
            window.passages.pop()
        window.passages.append(passage)
        answers = [each for each in window.passages if each.role == "assistant"]
        if len(answers) > self._limits.assistant_tails:
            window.passages.remove(answers[0])

    def _finished(self, window: Window) -> list[Window]:
        """The window with its answers cut to their tails, if it has anything to ask about."""
        for answer in (each for each in window.passages if each.role == "assistant"):
            answer.text = self._cleaned(answer.text)
            while (excess := len(answer.shown) - self._tail) > 0 and answer.text:
                answer.text = re.sub(r"\A\S{0,40}\s+", "", answer.text[min(excess, len(answer.text) // 2 + 1) :])
        window.passages = [each for each in window.passages if each.text]
        return [window] if window.asked else []


def _injected_lines(workspace: Workspace) -> set[str]:
    """What we ourselves tell the agent. Some hosts keep it in the transcript, and it must not be learned again."""
    texts = [
        wording(workspace, name) for name in ("facts", "usage", "withheld", "pending", "recall", "lessons", "shared")
    ]
    texts += [section.text for section in approved(workspace).sections]
    texts += [f"- {text}" for text in workspace.hooks.collect(hookspecs.learning.shared_instructions, workspace)]
    for state, path in paths(workspace).items():
        texts += [f"- {x.text}" if state == "shared" else x.raw for x in sheets.read(path)]
    return {line.strip() for text in texts for line in text.split("\n")}
