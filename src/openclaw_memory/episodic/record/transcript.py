"""What the record may keep of a host's transcript, by the rules that `live` applies to a turn."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import islice

from openclaw_memory import audience, hookspecs
from openclaw_memory.hookspecs.learning import OWN_PROMPT, Conversation, Turn
from openclaw_memory.session import Session
from openclaw_memory.text import private
from openclaw_memory.text.words import digest
from openclaw_memory.workspace import Workspace

from . import commands, failures, fixes
from .cleaning import Masks, is_command, wish_in
from .conversation import Basis, basis_of
from .message import Message, stored_form
from .work import Step, Work

_BATCH = 100
"""Exchanges whose secrets are all noted before any is cleaned, since one may be given before its label."""


@dataclass
class _Exchange:
    """A prompt and the answers to it, while they are being read."""

    speaker: Session | None
    """The person whom the answers are for; None if their talk is not recorded."""
    work: Work = field(default_factory=Work)
    basis: Basis = ""
    """What the agent has read since the last reset."""
    opens: bool = False
    """No message has been kept since the last reset."""
    messages: list[Message] = field(default_factory=list)
    remarks: int = 0
    """How many of the last messages came before a tool call. A later answer takes their place."""

    def add(self, message: Message) -> None:
        del self.messages[len(self.messages) - self.remarks :]
        self.remarks = 0
        already_kept = [step for earlier in self.messages for step in earlier.steps]
        message.steps = [step for step in self.work.steps if step not in already_kept]
        self.messages.append(message)
        self.opens = False


class Transcript:
    """Turns pass through `_exchanges`, `_allowed` and `_cleaned`, and come out of `batches`."""

    def __init__(self, workspace: Workspace, conversation: Conversation) -> None:
        self.strangers: set[Session] = set()
        """Whose messages were left out."""
        self._workspace = workspace
        self._conversation = conversation
        self._withholders = workspace.hooks.strict(hookspecs.forgetting.withheld, workspace, conversation)
        self.masks = Masks()
        self._held_back = False
        self._known: dict[Session, bool] = {}
        self._repeats: Counter[str] = Counter()

    @property
    def title(self) -> str:
        """Ask after reading it all. Hosts make a title from the messages, so it is empty if any was held back."""
        return "" if self._held_back else self.masks.clean(self._workspace, self._conversation.title)

    def batches(self, known: set[str] | None = None) -> Iterator[list[list[Message]]]:
        """The exchanges, cleaned. Those whose keys are all `known` are passed over."""
        exchanges = self._allowed()
        while batch := list(islice(exchanges, _BATCH)):
            for exchange in batch:
                for message in exchange:
                    self.masks.note(message.all_text)
            if known:
                batch = [exchange for exchange in batch if any(message.key not in known for message in exchange)]
            yield list(filter(None, map(self._cleaned, batch)))

    def _cleaned(self, exchange: list[Message]) -> list[Message]:
        for message in exchange:
            clean = partial(self.masks.clean, self._workspace, of_agent=message.role == "agent")
            message.text = clean(message.text)
            message.steps = [fixes.cleaned(step, clean) for step in message.steps]
        return [message for message in exchange if message.text] if exchange[0].text else []

    def _allowed(self) -> Iterator[list[Message]]:
        """The exchanges without those kept off the record. Each is held until the next, which may say to forget it."""
        waiting: list[Message] = []
        off = False
        opens = False
        for exchange in self._exchanges():
            first = exchange[0]
            if first.opens:
                opens = True
                off = False
            wish = wish_in(first.text) if first.role == "user" else None
            follows_their_own = waiting and waiting[0].session == first.session and not first.opens
            if wish == "not that" and follows_their_own:
                self.masks.withhold(waiting[0].text)
                waiting = []
            if waiting:
                yield waiting
            waiting = []
            if wish in ("off", "on"):
                off = wish == "off"
            if first.text.lstrip().startswith(OWN_PROMPT):
                off = True
            if wish or off:
                self._held_back = True
                self.masks.note(first.text)
                if first.role == "user":
                    self.masks.withhold(first.text)
            elif not is_command(first.text):
                waiting = exchange
                first.opens = opens
                opens = False
        if waiting:
            yield waiting

    def _exchanges(self) -> Iterator[list[Message]]:
        """Trusted chats' and members' messages with the agent's answers, but not its remarks between tool calls."""
        conversation = self._conversation
        exchange = _Exchange(conversation.session if self._is_known(conversation.session) else None)
        at = 0.0
        for turn in conversation.turns():
            at = turn.at or at
            if turn.role not in ("assistant", "tool"):
                if exchange.messages:
                    yield exchange.messages
                exchange = self._exchange_after(exchange, turn)
            if turn.role == "tool":
                self._read_tool_call(exchange, turn)
            elif turn.role in ("user", "assistant"):
                self._read_message(exchange, turn, at or conversation.updated)
        if exchange.messages:
            yield exchange.messages

    def _exchange_after(self, previous: _Exchange, turn: Turn) -> _Exchange:
        """The one that a prompt or a reset begins. What was read and the open failures last until a reset."""
        if turn.role == "reset":
            return _Exchange(speaker=None, opens=True)
        speaker = self._speaker_of(turn)
        basis = previous.basis
        if turn.role == "automatic":
            basis = basis or "tools"
        elif turn.role == "user" and speaker is None:
            basis = "outside"
        return _Exchange(speaker, Work(open=previous.work.open), basis, previous.opens)

    def _read_tool_call(self, exchange: _Exchange, turn: Turn) -> None:
        if exchange.basis != "outside":
            exchange.basis = basis_of(self._workspace, self._conversation.session, turn.tool, turn.params, turn.result)
        is_for_a_member = exchange.speaker is not None and audience.is_member(self._workspace, exchange.speaker)
        if not is_for_a_member:  # members leave no fixes
            self._follow(exchange.work, turn, exchange.basis)
        exchange.remarks = len([message for message in exchange.messages if message.role == "agent"])

    def _read_message(self, exchange: _Exchange, turn: Turn, at: float) -> None:
        if exchange.speaker is None:
            return
        if self._is_withheld(turn):
            self._held_back = True
            if turn.role == "user":
                self.masks.note(turn.text)
                self.masks.withhold(turn.text)
                exchange.speaker = None  # the answers go with it
        elif turn.text.strip():
            exchange.add(self._message(turn, exchange.speaker, at, exchange.basis, exchange.opens))

    def _is_withheld(self, turn: Turn) -> bool:
        return any(is_withheld(turn) for is_withheld in self._withholders)

    def _follow(self, work: Work, turn: Turn, basis: Basis) -> None:
        """Do for a transcript's tool call what `fixes.see` does for a live one."""
        command = commands.command_of(turn.tool, turn.params)
        if not command or failures.is_unfinished(turn.result):
            return
        failed = failures.has_failed(turn.result, turn.failed)
        is_failed_edit = failed and command.startswith(commands.EDITED)
        if is_failed_edit or not (failed or work.open):
            return
        error = failures.error_in(turn.result) if failed else None
        step = Step(command, error, outside=basis == "outside")
        if self._is_withheld(Turn("tool", f"{command}\n{error}", turn.at)):
            return
        if failed:
            work.fail(step)
        else:
            work.succeed(step)

    def _speaker_of(self, turn: Turn) -> Session | None:
        """The person whom the next answers are for, if their talk is recorded."""
        if turn.role != "user":
            return None
        speaker = turn.speaker or self._conversation.session
        if self._is_known(speaker):
            return speaker
        if speaker.is_chat:
            self.strangers.add(speaker)
        return None

    def _is_known(self, speaker: Session) -> bool:
        if speaker not in self._known:
            is_person = speaker.is_chat and not speaker.incognito
            self._known[speaker] = is_person and audience.is_known(self._workspace, speaker)
        return self._known[speaker]

    def _message(self, turn: Turn, speaker: Session, at: float, basis: Basis, opens: bool) -> Message:
        key = digest(f"{turn.role} {turn.id} {turn.text}")  # the distiller has stored these
        if not turn.id:
            self._repeats[key] += 1
            key += f"#{self._repeats[key]}"
        _, private_parts = private.split(turn.text)
        if private_parts:
            self._held_back = True
        session = stored_form(speaker, self._conversation.id)
        if turn.role == "user":
            member = audience.speaks_as_member(self._workspace, speaker)
            return Message(at, "user", session, opens=opens, key=key, text=turn.text, member=member)
        return Message(at, "agent", session, basis, opens, key, text=turn.text)
