"""The agent's tool for proposing a change. Its quote must be an owner's, and its addresses must have a source."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Literal

from msgspec import Meta, Struct

from openclaw_memory import audience, core
from openclaw_memory.episodic import record
from openclaw_memory.errors import Problem
from openclaw_memory.features import guard
from openclaw_memory.hookspecs.agent import Tool
from openclaw_memory.language import tr
from openclaw_memory.session import Session
from openclaw_memory.text.addresses import address_texts
from openclaw_memory.text.phrases import Phrase, spaced
from openclaw_memory.workspace import Workspace

if TYPE_CHECKING:
    from openclaw_memory.episodic.record.message import Message

_FILES_SEARCHED = 200


class ProposeParams(Struct):
    key: Annotated[str, Meta(description="The fact's name, such as Server 1; to change or remove a rule, its text")]
    value: Annotated[str, Meta(description="The new value, or a new rule's text; empty to remove")]
    quote: Annotated[str, Meta(description="The owner's words that ask for this, copied exactly")]
    section: Annotated[str, Meta(description="Where a new entry goes, such as Infrastructure or Hard rules")] = ""
    scope: Annotated[
        Literal["", "company", "role", "personal"],
        Meta(description="In a fleet, whom a new entry is for, if the owner said so"),
    ] = ""


def from_a_shell(workspace: Workspace, params: ProposeParams) -> str:
    """For a host that has no tools of ours. The conversation is the one whose current message holds the quote."""
    for (scope,) in workspace.state.sql("SELECT scope FROM value WHERE key = ?", record.live.PROMPT.name):
        held = record.live.PROMPT.get(workspace.state, scope)
        if held and Phrase(params.quote).is_in(held.text):
            return _propose(workspace, held.session, params, core.settling.TERMINAL_COMMAND)
    return _propose(workspace, Session("a shell", "direct"), params, core.settling.TERMINAL_COMMAND)


def quoted(workspace: Workspace, session: Session, quote: str) -> "Message | None":
    """The owner's message that holds a quote, or None where we see no messages. An invented quote is refused."""
    if not spaced(quote):
        raise Problem(tr("A proposal needs the owner's own words as its quote."))
    said = _owners_message(workspace, session, quote)
    if said is None and _is_on_record(workspace, session):
        raise Problem(tr("No owner said that. Copy the quote from their message word for word, or ask them first."))
    return said


def _propose(workspace: Workspace, session: Session, params: ProposeParams, command: str = "/memory") -> str:
    said = quoted(workspace, session, params.quote)
    knowledge = guard.knowledge.Knowledge(workspace, session)
    unknown = knowledge.unknown(address_texts(params.value)) if knowledge.has_begun else set()
    if unknown:
        raise Problem(
            tr(
                "{address} is in no owner's message and no tool result. Ask the owner for the address.",
                address=min(unknown),
            )
        )
    proposal = core.proposals.propose(
        workspace,
        params.key,
        params.value,
        params.quote,
        params.section,
        said_at=said.at if said else None,
        confirmed=said is not None,
        heard_by=audience.labels(said.session) if said else (),
        chat=session.id,
        scope=params.scope,
    )
    if proposal is None:
        return tr("Nothing was proposed: CORE.md already says so, or an owner has spoken of it since those words.")
    core.settling.presume_seen(workspace, proposal.number)
    approval = f"{core.settling.TERMINAL_COMMAND} approve {proposal.number}"
    next_step = tr(
        "CORE.md is unchanged until a person approves. In your reply, give the name and the new value in full, and "
        "say that it waits. In a terminal the command is `{command}`.",
        command=approval,
    )
    return f"{core.settling.card(workspace, proposal, command)}\n\n{next_step}"


def _is_on_record(workspace: Workspace, session: Session) -> bool:
    """Whether we would have the owner's words. Behind MCP alone, or off the record, we see none."""
    if not session.is_chat or session.automatic:
        return True
    return record.live.PROMPT.get(workspace.state, session.id) is not None


def _owners_message(workspace: Workspace, session: Session, quote: str) -> "Message | None":
    phrase = Phrase(quote)
    hears = set(audience.rights(workspace, session).hears)
    for message in _latest_first(workspace, session):
        if message.role == "user" and phrase.is_in(message.text):
            speaker = message.session
            if audience.is_owner(workspace, speaker) and hears.intersection(audience.labels(speaker)):
                return message
    return None


def _latest_first(workspace: Workspace, session: Session) -> Iterator["Message"]:
    if held := record.live.PROMPT.get(workspace.state, session.id):
        yield held
    for part in reversed(record.store.parts(workspace)[-_FILES_SEARCHED:]):
        yield from reversed(record.store.read(part.path).messages)


TOOL = Tool(
    "memory_propose",
    "Propose adding, changing or removing a fact or hard rule in CORE.md, as soon as an owner says that one has "
    "changed. The owner approves it with one command. Never edit CORE.md yourself.",
    ProposeParams,
    _propose,
)
