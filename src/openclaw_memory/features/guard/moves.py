"""Hearing an owner say that a machine has a new address, whether or not the agent proposes anything.

Wording decides only whether the owner is asked. The agent gets their sentence, and the owner has the last word.
"""

import re
from collections.abc import Iterator
from contextlib import suppress

from msgspec import Struct

from openclaw_memory import audience, core
from openclaw_memory.core.model import Core, Fact
from openclaw_memory.episodic.record.cleaning import wish_in
from openclaw_memory.episodic.record.conversation import OFF
from openclaw_memory.errors import Problem
from openclaw_memory.session import Session
from openclaw_memory.system.state import Key
from openclaw_memory.text import private
from openclaw_memory.text.addresses import address_texts, find_addresses
from openclaw_memory.workspace import Workspace

from . import claims
from .knowledge import OTHERS, Knowledge, core_addresses, hidden, is_harmless
from .networks import is_same_family
from .shell.effects import Text

_MAX_CHARS = 4000
_OTHERS_KEPT = 500
_SENTENCE_END = r"(?<=[.!?])\s+|\n"
# A fenced block or a quoted line
_PASTED = r"(?ms)^```.*?(?:^```|\Z)|^>[^\n]*"
_MOVED = r"""(?ix)
    \b(?: moved | migrated | relocated | renumbered | rebuilt | replaced | from\ now\ on
        | no\ longer\ (?:at|on) | больше\ не\ на
        | (?:new|another|different|changed)\ (?:\w+\ )?(?:ip|address) | (?:ip|address)\ (?:has\ )?changed
        | переех\w+ | перее?зд\w* | перенес\w+ | перенёс | перев[её]з\w* | мигрир\w+ | отныне
        | (?:нов|друг|смени|поменя|измени)\w+\ (?:ip|адрес\w*|айпи) | (?:ip|адрес|айпи)\ (?:смени|поменя|измени)\w+
    )\b"""
# "has not been moved", "не переехал"
_NOT_MOVED = r"(?i)(?:\bnot|n['’]t|\bnever|\bне) (?:yet |been )*(?:moved|migrated|changed|переех|перенес|мигрир)"


class Earlier(Struct):
    """Of the owner's last message: "Server 1 moved" may come first, and the address in answer to a question."""

    moved: str = ""
    proposals: list[int] = []


_EARLIER = Key("guard:moved", Earlier)


def hear(workspace: Workspace, session: Session, prompt: str) -> None:
    """Take in an owner's message."""
    earlier = _EARLIER.get(workspace.state, session.id) or Earlier()
    _EARLIER.set(workspace.state, None, session.id)
    wish = wish_in(prompt)
    if wish == "not that":
        for number in earlier.proposals:
            core.proposals.withdraw(workspace, number)
    if wish or session.incognito or OFF.get(workspace.state, session.id):
        return
    text = private.without_injected(private.split(prompt)[0])
    text = re.sub(_PASTED, "", text)[:_MAX_CHARS]
    has_moved = re.search(_MOVED, text) is not None
    addresses = {address for address in address_texts(text) if not is_harmless(address)}
    if not addresses and not has_moved:
        return
    knowledge = Knowledge(workspace, session)
    named = claims.facts_named(knowledge.core, text)
    if named or has_moved or earlier.moved:  # the guard accepts these, whatever the sentence turns out to mean
        knowledge.learn_from_owner(set(map(hidden, addresses - core_addresses(knowledge.core))))
        _note_others(workspace, knowledge.core, text, may_be_a_move=has_moved or bool(earlier.moved))
    text = "\n".join(sentence for sentence in re.split(_SENTENCE_END, text) if not re.search(_NOT_MOVED, sentence))
    subjects = claims.facts_named(knowledge.core, text, as_subject=True) if re.search(_MOVED, text) else []
    if not subjects and not named:
        subjects = [fact for fact in knowledge.core.facts() if fact.key == earlier.moved]
    awaits_an_address = len(subjects) == 1 and not addresses
    moved = subjects[0].key if awaits_an_address else ""
    proposals = _propose(workspace, session, _reports(knowledge.core, text, subjects))
    if moved or proposals:
        _EARLIER.set(workspace.state, Earlier(moved, proposals), session.id)


def _propose(workspace: Workspace, session: Session, reports: Iterator[tuple[Fact, str, str]]) -> list[int]:
    """Returns the new proposals' numbers."""
    numbers = []
    for fact, address, quote in reports:
        with suppress(Problem):  # a fact that cannot be rewritten is left to the agent and the owner
            labels = audience.labels(session)
            key = f"{fact.key}: {fact.value}"
            if proposal := core.proposals.propose(workspace, key, address, quote, heard_by=labels, chat=session.id):
                numbers.append(proposal.number)
    return numbers


def _reports(facts: Core, text: str, subjects: list[Fact]) -> Iterator[tuple[Fact, str, str]]:
    """Each fact with the address that the message gives it, and the words that do."""
    statements = [sentence for sentence in re.split(_SENTENCE_END, text) if not sentence.rstrip().endswith("?")]
    loose = []
    given = False
    for sentence in statements:
        if pairs := _several_moves(facts, sentence):
            given = True
            yield from ((fact, address, sentence) for fact, address in pairs)
            continue
        for mention in claims.mentions(facts, Text(sentence)):
            address = str(mention.address)
            if is_harmless(address):
                continue
            if mention.fact and not mention.loosely and _has_one_like(mention.fact, address):
                given = True
                yield mention.fact, address, sentence
            elif address not in core_addresses(facts):
                loose.append(address)
    if not given and len(subjects) == 1 and len(set(loose)) == 1 and _has_one_like(subjects[0], loose[0]):
        telling = [words for words in statements if loose[0] in words or re.search(_MOVED, words)]
        yield subjects[0], loose[0], " ".join(telling)


def _several_moves(facts: Core, sentence: str) -> list[tuple[Fact, str]]:
    """Machines and as many new addresses, paired in the order in which a sentence about a move has them."""
    if not re.search(_MOVED, sentence):
        return []
    machines = claims.subjects_in_order(facts, sentence)
    written = dict.fromkeys(str(address) for address, _, _ in find_addresses(sentence))
    new = [address for address in written if address not in core_addresses(facts) and not is_harmless(address)]
    if len(machines) < 2 or len(machines) != len(new):
        return []
    return [pair for pair in zip(machines, new, strict=True) if _has_one_like(*pair)]


def _note_others(workspace: Workspace, facts: Core, text: str, *, may_be_a_move: bool) -> None:
    """In "block X on Server 1" the machine is where something is done, so that gives it no address."""
    others = OTHERS.get(workspace.state) or []
    named = claims.facts_named(facts, text)
    places = [] if may_be_a_move else [fact for fact in named if fact not in claims.subjects_in_order(facts, text)]
    kept = list(others)
    for mention in claims.mentions(facts, Text(text)):
        for fact in facts.facts():
            mark = hidden(f"{fact.key} {mention.address}")
            if fact in places and mention.fact != fact:
                kept.append(mark)
            elif fact in named or may_be_a_move:
                kept = [other for other in kept if other != mark]
    if kept != others:
        OTHERS.set(workspace.state, list(dict.fromkeys(kept))[-_OTHERS_KEPT:])


def _has_one_like(fact: Fact, address: str) -> bool:
    """Whether the fact has exactly one address of that family, so that it is plain which one is replaced."""
    alike = [own for own in address_texts(fact.value) if is_same_family(own, address)]
    return len(alike) == 1
