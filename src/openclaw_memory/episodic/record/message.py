"""A recorded message and its Markdown form.

Each message carries all that is known of it, so a damaged line costs no other. Its text is quoted line by line, so
no text can pass for another message.
"""

import re
from datetime import datetime
from typing import Annotated, Literal, NamedTuple

import msgspec

from openclaw_memory.session import Session

from .conversation import Basis
from .work import Step

_ABOUT = "<!-- said "
_ABOUT_END = " -->"
_HEADING = r"#{1,2} \d"  # "# 2027-01-06" or "## 09:30 user"


class Message(msgspec.Struct, omit_defaults=True):
    at: Annotated[float, msgspec.Meta(ge=0, lt=1e11)]
    role: Literal["user", "agent"]
    session: Session
    """The chat and the person whose exchange this is, as `stored_form` gives them."""
    basis: Basis = ""
    opens: bool = False
    """It is the first after a reset."""
    key: str = ""
    """Names the turn of a transcript that it was imported from."""
    window: str = ""
    """Names the model's context, from one reset or compaction to the next, in which a hook recorded it."""
    text: str = ""
    line: int = 0
    """Where its text starts in its file."""
    steps: list[Step] = []
    """Before an answer: the commands that failed, and those that then worked."""
    member: bool = False
    """A member said it, so whoever recalls it must not take it for an owner's word."""

    @property
    def all_text(self) -> str:
        return "\n".join([self.text, *(f"{step.command}\n{step.error or ''}" for step in self.steps)])

    @property
    def turn_role(self) -> Literal["user", "assistant"]:
        """Its role as a `Turn` names it."""
        return "user" if self.role == "user" else "assistant"

    @property
    def speaker(self) -> str:
        """Stored in the headings and the index, and read back by code, so `fence.shown_speaker` translates it."""
        if self.role == "agent":
            return "agent, unverified" if self.basis == "outside" else "agent"
        if self.member:
            return f"user {self.session.sender}, member"
        return f"user {self.session.sender}" if self.session.kind == "group" and self.session.sender else "user"

    def render(self, moment: datetime) -> str:
        about = msgspec.json.encode(msgspec.structs.replace(self, text="", line=0)).decode()
        about = about.replace(">", r"\u003e")  # so that no value can close the comment
        heading = " ".join(f"## {moment:%H:%M} {self.speaker}".split())
        return f"\n{heading}\n{_ABOUT}{about}{_ABOUT_END}\n{quoted(self.text)}\n"


class Parsed(NamedTuple):
    messages: list[Message]
    damaged: list[int]
    """The lines that belong to no message."""


_decode = msgspec.json.Decoder(Message).decode


def stored_form(session: Session, conversation: str) -> Session:
    """A session without what holds for one turn only."""
    return Session(
        session.id,
        session.kind,
        sender=session.sender,
        chat=session.chat,
        owner=session.owner,
        conversation=conversation,
        linked=session.linked,
    )


def quoted(text: str) -> str:
    return "> " + text.replace("\n", "\n> ")


def parse(text: str) -> Parsed:
    """The messages of a file's normalised text."""
    bodies: list[tuple[Message, list[str]]] = []
    body: list[str] | None = None
    damaged = []
    for number, line in enumerate(text.split("\n"), 1):
        if line.startswith(">") and body is not None:
            body.append(line[1:].removeprefix(" "))
            continue
        body = None  # whatever follows may be another person's words, whose own lines were lost
        if line.startswith(_ABOUT):
            try:
                message = _decode(line.rstrip().removeprefix(_ABOUT).removesuffix(_ABOUT_END))
            except msgspec.MsgspecError:
                damaged.append(number)
                continue
            message.line = number + 1
            body = []
            bodies.append((message, body))
        elif line.strip() and not re.match(_HEADING, line):
            damaged.append(number)
    for message, lines in bodies:
        message.text = "\n".join(lines)
    return Parsed([message for message, _ in bodies if message.text], damaged)


def exchanges(messages: list[Message]) -> list[list[Message]]:
    """Each user's message with the answers to it."""
    groups: list[list[Message]] = []
    for message in messages:
        if message.role == "user" or not groups or groups[-1][0].session != message.session:
            groups.append([])
        groups[-1].append(message)
    return groups
