"""Changes to CORE.md that wait for a person. Make one with `propose`; `settling` shows, approves and declines them."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec
from msgspec import Struct

from openclaw_memory import core
from openclaw_memory.errors import Problem
from openclaw_memory.hookspecs.forgetting import Holder
from openclaw_memory.language import tr
from openclaw_memory.system import files, stored
from openclaw_memory.text import markdown, private
from openclaw_memory.text.secrets import redact
from openclaw_memory.text.words import digest, words
from openclaw_memory.workspace import Workspace

from . import approval

if TYPE_CHECKING:
    from openclaw_memory.text.phrases import Phrase

MAX_WAITING = 20
MAX_DRAFTED = 100
MAX_CHARS = 500
_VERSION = 1
_MOST_SETTLED = 500
_MOST_SCREENED = 20 * MAX_CHARS
"""Of a quote's message: enough that a secret or a private part at the cut is still known as one."""


class Proposal(Struct, omit_defaults=True):
    """What it changes is fixed: another value is another proposal, with another number."""

    number: int
    key: str
    value: str
    section: str
    """These three are as they were asked for."""
    name: str
    """The fact's key as CORE.md writes it; empty for a rule."""
    old: str
    new: str
    """The whole entry before and after, such as `Server 1: 192.0.2.10`; empty where there is none."""
    title: str
    public: bool
    quote: str
    at: float
    """When the quote was said."""
    confirmed: bool = False
    """Code found the quote in an owner's message."""
    heard_by: tuple[str, ...] = ()
    """The `audience.labels` of that message. The agent is given the quote only where one of them may be heard."""
    chat: str = ""
    """The session that it was made in, where it is to be shown."""
    seen_by: tuple[str, ...] = ()
    """The sessions that it was shown in."""
    replaces_another: bool = False
    presumed_seen: bool = False
    """Only a tool's result has shown it."""
    source: str = ""
    """For one that `core draft` made, the file and line. It only adds, and the agent is not told of it."""
    scope: str = ""
    """In a fleet, whom a new entry is for: company, role or personal."""
    colleague: str = ""
    """Set when it asks to onboard an agent of this id. Then `value` is the role and `key` the name to show."""
    sent_to: tuple[str, ...] = ()
    """The approvers, as `channel:id`, who were sent it."""

    @property
    def subject(self) -> str:
        """The same for all proposals about one fact or rule. It is a digest, since it outlives them."""
        if self.name:
            return digest(f"{self.title}\n{self.name}".casefold())
        return digest(self.old or self.new)


class Shelf(Struct):
    """The content of proposals.json."""

    version: int = _VERSION
    last_number: int = 0
    proposals: list[Proposal] = []
    settled: dict[str, float] = {}
    """By subject, when a person last approved or declined a change."""


def propose(
    workspace: Workspace,
    key: str,
    value: str,
    quote: str,
    section: str = "",
    *,
    said_at: float | None = None,
    confirmed: bool = True,
    heard_by: tuple[str, ...] = (),
    chat: str = "",
    source: str = "",
    scope: str = "",
) -> Proposal | None:
    """Ask a person to give a fact or rule a value, to add it, or with no value to remove it.

    The caller has checked that an owner said `quote`, or says that it is not `confirmed`. There is no proposal when
    CORE.md already says so, or when something later than `said_at` has. What cannot be written raises `Problem`.
    """
    key = _line(key, "key")
    value = _line(value, "value")
    section = _line(section, "section").strip("# ")
    quote = as_quote(quote)
    if redact(f"{key}: {value}") != f"{key}: {value}":
        raise Problem(tr("CORE.md must not hold a secret. Propose where it is kept instead."))
    text = approval.approved_text(workspace)
    if text is None:
        raise Problem(tr("No CORE.md has been approved yet; the owner must run `core approve` first."))
    _, old, new = core.editing.edit(text, key, value, section, workspace.settings)
    entry = new or old
    if entry is None or (source and old):
        return None
    proposal = Proposal(
        number=0,
        key=key,
        value=value,
        section=section,
        name=entry.key,
        old=old.text if old else "",
        new=new.text if new else "",
        title=entry.section.title,
        public=entry.section.public,
        quote=quote,
        at=workspace.clock() if said_at is None else said_at,
        confirmed=confirmed,
        heard_by=heard_by,
        chat=chat,
        source=source,
        scope=scope,
    )
    return shelve(workspace, proposal)


def as_quote(words: str) -> str:
    may_be_kept = private.split(words[:_MOST_SCREENED])[0]
    quote = markdown.one_line(redact(may_be_kept))[:MAX_CHARS]
    if not quote:
        raise Problem(tr("A proposal needs the owner's own words as its quote."))
    return quote


def _line(text: str, field: str) -> str:
    line = " ".join(text.split())
    if len(line) > MAX_CHARS:
        raise Problem(
            tr(
                "The {field} is longer than {most} characters. Keep the detail in a note and name the note.",
                field=field,
                most=MAX_CHARS,
            )
        )
    if "\n" in text.strip() or markdown.one_line(line) != line or "-->" in line:
        raise Problem(
            tr("The {field} must be one line of plain text, with no comment and no hidden character.", field=field)
        )
    return line


def shelve(workspace: Workspace, proposal: Proposal) -> Proposal | None:
    """Give a proposal its number, unless a later word has overtaken it."""
    with changing(workspace) as shelf:
        rival = next((other for other in shelf.proposals if other.subject == proposal.subject), None)
        if rival and _repeats(proposal, rival):
            rival.chat = proposal.chat or rival.chat
            return rival
        if rival and _outranks(rival, proposal):
            return None
        if proposal.at < shelf.settled.get(proposal.subject, 0):
            return None
        if rival:
            shelf.proposals.remove(rival)
        if proposal.old == proposal.new:  # the owner's latest word is the approved value
            return None
        most = MAX_DRAFTED if proposal.source else MAX_WAITING
        of_its_kind = [other for other in shelf.proposals if bool(other.source) == bool(proposal.source)]
        if len(of_its_kind) >= most:
            raise Problem(tr("{most} proposals are waiting already; the owner must settle some first.", most=most))
        shelf.last_number += 1
        proposal.number = shelf.last_number
        proposal.replaces_another = rival is not None
        shelf.proposals.append(proposal)
    return proposal


def _repeats(proposal: Proposal, earlier: Proposal) -> bool:
    """Whether it asks for the same, on no better evidence."""
    asks_the_same = earlier.new == proposal.new and proposal.scope in ("", earlier.scope)
    return asks_the_same and (earlier.confirmed or not proposal.confirmed)


def _outranks(rival: Proposal, proposal: Proposal) -> bool:
    """An owner's confirmed words give way only to later ones that are confirmed too."""
    return rival.confirmed and (rival.at > proposal.at or not proposal.confirmed)


def waiting(workspace: Workspace) -> list[Proposal]:
    """Oldest first. Treat them as read-only."""
    text = files.reread_text(_file(workspace))
    return _current(workspace, _decode_cached(text, _file(workspace))) if text else []


def said(proposals: list[Proposal]) -> list[Proposal]:
    """Those about facts that come from a conversation, and not from a draft."""
    return [proposal for proposal in proposals if not proposal.source and not proposal.colleague]


@contextmanager
def changing(workspace: Workspace) -> Iterator[Shelf]:
    """The stored proposals, locked, and saved afterwards."""
    with workspace.lock("proposals"):
        text = files.read_text(_file(workspace))
        shelf = _decode(text, _file(workspace)) if text else Shelf()
        shelf.proposals = _current(workspace, shelf)
        try:
            yield shelf
        finally:  # of several approvals, those before a failure stand
            oldest_first = sorted(shelf.settled.items(), key=lambda pair: pair[1])
            shelf.settled = dict(oldest_first[-_MOST_SETTLED:])
            if text or shelf != Shelf():
                files.write_text(_file(workspace), msgspec.json.encode(shelf).decode())


def _current(workspace: Workspace, shelf: Shelf) -> list[Proposal]:
    """Without those that an edit of the same fact has overtaken."""
    if not shelf.proposals:
        return []
    facts = approval.approved(workspace)
    entries = {f"{fact.key}: {fact.value}" for fact in facts.facts()}
    entries.update(item for section in facts.sections for item in section.items)
    keys = {fact.key.casefold() for fact in facts.facts()}

    def stands(proposal: Proposal) -> bool:
        if proposal.old:
            return proposal.old in entries
        return proposal.new not in entries and proposal.name.casefold() not in keys

    return list(filter(stands, shelf.proposals))


def holders(workspace: Workspace, phrase: "Phrase") -> list[Holder]:
    text = files.read_text(_file(workspace))
    kept = _decode(text, _file(workspace)).proposals if text else []
    return [
        Holder(
            tr("a proposal for CORE.md"), proposal.new or proposal.old, partial(withdraw, workspace, proposal.number)
        )
        for proposal in kept
        if any(map(phrase.is_in, (proposal.key, proposal.value, proposal.old, proposal.new, proposal.quote)))
    ]


def withdraw(workspace: Workspace, number: int) -> None:
    with changing(workspace) as shelf:
        shelf.proposals = [proposal for proposal in shelf.proposals if proposal.number != number]


def take_back(workspace: Workspace, chat: str, message: str) -> None:
    """Withdraw what rests on a message that is not to be remembered."""
    spoken = set(words(message))
    for proposal in waiting(workspace):
        if proposal.chat == chat and spoken.issuperset(words(proposal.quote)):
            withdraw(workspace, proposal.number)


def joined(older: str, newer: str, path: Path) -> str:
    """A backup's proposals beside those made since, which keep their numbers."""
    old = _decode(older, path)
    shelf = _decode(newer, path)
    shelf.settled = {
        subject: max(at, old.settled.get(subject, 0)) for subject, at in (old.settled | shelf.settled).items()
    }
    subjects = {proposal.subject for proposal in shelf.proposals}
    used = shelf.last_number
    shelf.last_number = max(used, old.last_number)
    for proposal in old.proposals:
        if proposal.subject in subjects or proposal.at < shelf.settled.get(proposal.subject, 0):
            continue
        if proposal.number <= used:
            shelf.last_number += 1
            proposal.number = shelf.last_number
        proposal.sent_to = ()
        proposal.seen_by = ()  # an approval of what was shown since must not take it along
        shelf.proposals.append(proposal)
    shelf.proposals.sort(key=lambda proposal: proposal.number)
    return msgspec.json.encode(shelf).decode()


def _file(workspace: Workspace) -> Path:
    return approval.approved_file(workspace).with_name("proposals.json")


def _decode(text: str, path: Path) -> Shelf:
    return stored.decode(text, Shelf, _VERSION, path, "`core diff`")


_decode_cached = lru_cache(maxsize=64)(_decode)
