"""Cutting a conversation into the excerpts that a model may see: only what teaches, and nothing twice."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from openclaw_memory import audience, hookspecs
from openclaw_memory.core.approval import approved
from openclaw_memory.core.block import wording
from openclaw_memory.episodic.record.conversation import Basis
from openclaw_memory.episodic.record.reading import Opened
from openclaw_memory.episodic.record.work import Step
from openclaw_memory.hookspecs.learning import Turn
from openclaw_memory.session import Session
from openclaw_memory.text import fence
from openclaw_memory.text.markdown import one_line
from openclaw_memory.text.words import digest
from openclaw_memory.workspace import Workspace

from . import evidence, lesson_files, settings
from .store import database, paths

_LABELS = {"user": "User", "work": "Commands", "assistant": "Assistant"}
_OUR_LINE = re.compile(
    r"- [\d-]{10} \d\d:\d\d \["  # - 2027-01-06 09:30 [Decision]
    r"|- \[(?:learned|gotcha|decision)\] "
    r"|The latest entries of your log"
)
"""Lines that we delivered, now or in 0.1.0, which an imported transcript may still hold."""
_DAY_CHARS = len("[2027-01-06, Wednesday]\n")
_OWNERS = ""
"""In place of a member's name."""
_STEP_CHARS = 300
_TRACE_CHARS = 4000


@dataclass(eq=False)
class Passage:
    role: str
    """A key of `_LABELS`."""
    text: str
    at: float
    day: str
    basis: Basis = ""
    """What the agent had read before it."""
    keys: list[str] = field(default_factory=list)
    """The turns that count as read once it is distilled."""
    steps: list[Step] = field(default_factory=list)

    @property
    def shown(self) -> str:
        return fence.spoken(_LABELS[self.role], self.text)

    @property
    def size(self) -> int:
        return _DAY_CHARS + len(self.shown) + 1


def _size(passages: list[Passage]) -> int:
    return sum(passage.size for passage in passages)


def shown(passages: list[Passage]) -> str:
    lines = []
    day = ""
    for passage in passages:
        if passage.day != day:
            day = passage.day
            lines.append(f"[{day}]")
        lines.append(passage.shown)
    return "\n".join(lines)


@dataclass
class Window:
    """One excerpt: what a single model call reads."""

    passages: list[Passage] = field(default_factory=list)
    short: bool = False
    """Its conversation has too few user turns so far, and no work."""
    last: bool = False
    """It ends the conversation, which may yet go on."""
    member: str = ""
    """The member whose turns these are. A window never mixes theirs with anyone else's."""

    @property
    def asked(self) -> list[Passage]:
        return [passage for passage in self.passages if passage.role == "user"]

    @property
    def keys(self) -> list[str]:
        return [key for passage in self.passages for key in passage.keys]

    @property
    def size(self) -> int:
        return _size(self.passages)

    @property
    def text(self) -> str:
        return shown(self.passages)


@dataclass
class _Stretch:
    """A conversation from one reset to the next, while it is being cut into windows."""

    window: Window = field(default_factory=Window)
    """The one that is being filled."""
    turns: int = 0
    worked: bool = False
    """The agent has used a tool or read outside content."""
    last_exchange: list[Passage] = field(default_factory=list)

    def note(self, exchange: list[Passage]) -> None:
        self.turns += 1
        self.worked = self.worked or any(passage.basis for passage in exchange)
        self.last_exchange = exchange

    def take_window(self) -> Window:
        window = self.window
        self.window = Window()
        return window


class Reader:
    """Gives one conversation's unread turns as windows.

    A teacher is one whose words may become lessons: the owners together (`_OWNERS`), or one member, by name.
    """

    def __init__(self, workspace: Workspace, opened: Opened) -> None:
        self.strangers: set[str] = set()
        """The people whose messages were left out."""
        self.groups: set[str] = set()
        """The groups that are not trusted, where an owner's or a member's were."""
        self._workspace = workspace
        self._conversation = opened.conversation
        self._limits = settings.of(workspace)
        rows = database(workspace).sql("SELECT turn FROM learn_read WHERE conversation = ?", self._conversation.id)
        self._read = {row[0] for row in rows}
        self._injected = _injected_lines(workspace)
        self._teachers: dict[Session, str | None] = {}
        for speaker in opened.strangers:
            self._teacher(speaker)

    def windows(self, since: float) -> Iterator[Window]:
        """The unread part: the owners' turns, then each member's."""
        yield from self._windows(since, _OWNERS)
        for member in sorted(set(filter(None, self._teachers.values()))):
            for window in self._windows(since, member):
                # Never too short: only through the inbox does a member's one sentence reach an owner.
                yield Window(window.passages, member=member)

    def _windows(self, since: float, teacher: str) -> Iterator[Window]:
        """In order. A window never spans a reset."""
        stretch = _Stretch()
        for exchange in self._exchanges(since, teacher):
            if exchange:
                yield from self._add(stretch, exchange)
            else:
                yield from self._end(stretch, last=False)
                stretch = _Stretch()
        yield from self._end(stretch, last=True)

    def _add(self, stretch: _Stretch, exchange: list[Passage]) -> Iterator[Window]:
        """Give the windows that fill up. An exchange is split between windows only if it is too long for one."""
        limits = self._limits
        previous = stretch.last_exchange
        stretch.note(exchange)
        unread = self._unread(exchange)
        if not unread:
            return
        has_all_its_turns = len(stretch.window.asked) >= limits.user_turns
        if has_all_its_turns or stretch.window.size + _size(unread) > limits.excerpt_chars:
            yield from self._finished(stretch.take_window())
        if not stretch.window.passages and evidence.asks_to_remember(exchange[0].text):
            # "Remember that" means nothing without the answer before it, though that has been read.
            answer = [replace(passage, keys=[]) for passage in previous if passage.role != "user"]
            if _size(answer) + _size(unread) <= limits.excerpt_chars:
                stretch.window.passages = answer
        for passage in unread:
            if stretch.window.size + passage.size > limits.excerpt_chars:
                yield from self._finished(stretch.take_window())
            stretch.window.passages.append(passage)

    def _end(self, stretch: _Stretch, *, last: bool) -> list[Window]:
        window = stretch.take_window()
        window.short = stretch.turns < self._limits.min_turns and not stretch.worked
        window.last = last
        return self._finished(window)

    def _exchanges(self, since: float, teacher: str) -> Iterator[list[Passage]]:
        """Each of a teacher's turns, with the commands and the final answer after it. A reset is an empty one."""
        exchange: list[Passage] = []
        steps: list[Step] = []
        basis: Basis = ""
        for turn in self._conversation.turns():
            if turn.role in ("reset", "user"):
                if exchange:
                    yield exchange
                exchange = []
                steps = []
            if turn.role == "reset":
                basis = ""
                yield []
            elif turn.role == "tool":
                basis = "tools" if turn.tool and basis != "outside" else "outside"
                if command := turn.params.get("command"):
                    steps.append(Step(command, turn.result if turn.failed else None))
            elif turn.role == "user" and self._teacher(turn.speaker) != teacher:
                if teacher == _OWNERS or self._teacher(turn.speaker) is None:
                    basis = "outside"
            elif turn.role == "user" and (turn.at or since) >= since:
                passage = self._passage(turn, "")
                exchange = [passage] if passage.text else []
            elif turn.role == "assistant" and exchange:
                answer = self._passage(turn, basis)
                if answer.text:
                    exchange = _with_answer(exchange, answer, steps)
        if exchange:
            yield exchange

    def _passage(self, turn: Turn, basis: Basis) -> Passage:
        at = min(turn.at or self._conversation.updated, self._workspace.clock())  # or nothing could ever correct it
        text = self._cleaned(turn.text)
        if turn.role == "assistant" and self._limits.tail_chars:
            text = text[-self._limits.tail_chars :]
        return Passage(turn.role, text, at, f"{self._workspace.local(at):%Y-%m-%d, %A}", basis, [turn.id])

    def _teacher(self, speaker: Session | None) -> str | None:
        """`_OWNERS`, a member's name, or None for one whose words teach nothing."""
        who = speaker or self._conversation.session
        if who not in self._teachers:
            self._teachers[who] = self._teacher_of_a_chat(who) if who.is_chat else None
        return self._teachers[who]

    def _teacher_of_a_chat(self, who: Session) -> str | None:
        """As `_teacher`. One who teaches nothing is noted in `strangers`, or their group in `groups`."""
        is_owner = audience.is_owner(self._workspace, who)
        if not (is_owner or audience.speaks_as_member(self._workspace, who)):
            self.strangers.add(str(who.sender))
            return None
        if not audience.is_known(self._workspace, who):
            self.groups.add(str(who.chat or who.id))
            return None
        return _OWNERS if is_owner else str(who.sender)

    def _cleaned(self, text: str) -> str:
        """Without blank lines, and without what we ourselves told the agent."""
        kept = []
        for line in map(str.rstrip, text.splitlines()):
            is_ours = line.strip() in self._injected or _OUR_LINE.match(line)
            if line and not is_ours:
                kept.append(line)
        return "\n".join(kept).strip()

    def _unread(self, exchange: list[Passage]) -> list[Passage]:
        """In parts that each fit an excerpt. The commands are read with their answer."""
        unread = []
        for passage in exchange:
            keys = passage.keys or exchange[-1].keys
            if keys[-1] in self._read:
                continue
            for part in self._parts(passage):
                if not part.keys or part.keys[-1] not in self._read:
                    unread.append(part)
        return unread

    def _parts(self, passage: Passage) -> list[Passage]:
        """A passage cut to fit an excerpt. The last part has the turn's own key, and the others one made from it."""
        text = passage.text
        parts: list[Passage] = []
        while text:
            end = self._limits.excerpt_chars - replace(passage, text="").size
            end -= min(2 * text.count("\n", 0, end), end * 2 // 3 + 1)  # each line is indented
            if len(text) > end:
                end = _natural_break(text, end)
            part = text[:end]
            text = text[end:]
            keys = passage.keys
            if text and keys:
                keys = [f"{keys[-1]}/{digest(part)}{len(parts)}"]
            parts.append(replace(passage, text=part, keys=keys))
        return parts

    def _finished(self, window: Window) -> list[Window]:
        """The window with no more answers than `assistant_tails`; an empty list if it has nothing unread."""
        answers = [passage for passage in window.passages if passage.role == "assistant"]
        most = self._limits.assistant_tails
        if most is not None and window.asked:
            for answer in answers[: max(len(answers) - most, 0)]:
                window.passages.remove(answer)
                window.passages[0].keys += answer.keys
        return [window] if window.keys else []


def _with_answer(exchange: list[Passage], answer: Passage, steps: list[Step]) -> list[Passage]:
    """A later answer takes the place of an earlier one, and counts as read for both."""
    if exchange[-1].role == "assistant":
        answer.keys = exchange[-1].keys + answer.keys
    if not steps:
        return [exchange[0], answer]
    work = replace(answer, role="work", text=_trace(steps), keys=[], steps=list(steps))
    return [exchange[0], work, answer]


def _natural_break(text: str, limit: int) -> int:
    """The end of the last line, sentence or word in the second half of what fits."""
    for mark in ("\n", ". ", " "):
        position = text.rfind(mark, limit // 2, limit)
        if position > 0:
            return position + 1
    return limit


def _trace(steps: list[Step]) -> str:
    """The commands and how each ended. This goes into the model's prompt, so it is not translated."""
    lines = []
    for step in steps:
        outcome = "worked" if step.error is None else f"FAILED: {one_line(step.error)[:_STEP_CHARS]}"
        lines.append(f"$ {one_line(step.command)[:_STEP_CHARS]}\n  {outcome}")
    while sum(map(len, lines)) > _TRACE_CHARS:
        del lines[len(lines) // 2]  # the first failure and the last success say the most
    return "\n".join(lines)


def _injected_lines(workspace: Workspace) -> set[str]:
    """What we ourselves tell the agent. Some hosts keep it in the transcript, and it must not be learned again."""
    names = ("facts", "usage", "proposing", "withheld", "member", "pending", "recall", "lessons", "shared")
    texts = [wording(workspace, name) for name in names]
    texts += [section.text for section in approved(workspace).sections]
    texts += [f"- {text}" for text in workspace.hooks.collect(hookspecs.learning.shared_instructions, workspace)]
    for state, path in paths(workspace).items():
        texts += [f"- {entry.text}" if state == "shared" else entry.raw for entry in lesson_files.read(path)]
    return {line.strip() for text in texts for line in text.split("\n")}
