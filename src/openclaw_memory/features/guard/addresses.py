"""Objecting to addresses that came from nowhere, that are not the fact's, or that are out of date."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache, partial
from typing import Any

from openclaw_memory.core.model import Core, Fact
from openclaw_memory.errors import StateUnavailable
from openclaw_memory.language import tr, tr_later
from openclaw_memory.session import Session
from openclaw_memory.text.addresses import address_texts, parse_address
from openclaw_memory.workspace import Workspace

from . import networks
from .calls import strings
from .claims import Mention, hosts_in, is_beside_ours, is_for_documentation, mentions
from .knowledge import Knowledge, core_addresses, hidden, is_first_reminder
from .provenance import EXPLAINING, written
from .record import Objection
from .shell.effects import Effects, Text

_CONNECTED = tr_later("The agent tried to connect to {address}, an address with no source.")
_STATED = tr_later("The agent tried to state {address}, an address with no source.")
_MAX_QUOTED_CHARS = 200
_NEAR_IN_LENGTH = 5
_SHORT_NAME = 5
"""Up to this length, a name one slip away from another is as likely to be a name of its own."""
_DIGIT_OR_HYPHEN = r"[\d-]"


def objections(
    workspace: Workspace, session: Session, params: dict[str, Any], effects: Effects, discloses: bool
) -> Iterator[Objection]:
    """With `discloses`, the reasons may quote private facts. One may be added to a reply, where a person reads it."""
    knowledge = Knowledge(workspace, session)
    core = knowledge.core
    in_call = written(params)
    if effects.programs or (effects.touches and in_call - core_addresses(core)):
        for text in _settings(params, effects):
            knowledge.learn_assigned(networks.assigned(text, partial(_is_in_our_range, knowledge)))
    unknown = knowledge.unknown(in_call)
    known = in_call - unknown
    visible = core if discloses else Core(tuple(section for section in core.sections if section.public))

    gateways = networks.probed_gateways(effects.programs + effects.remote_commands, known | core_addresses(core))
    for host in dict.fromkeys(effects.hosts + effects.script_hosts):
        address = parse_address(host)
        if address is None:
            yield from _near_miss(workspace, session, knowledge, visible, host)
        elif host not in gateways:
            is_the_agents = host in effects.hosts or knowledge.invented({str(address)})
            if is_the_agents and knowledge.unknown([str(address)]):
                yield from _unknown_host(workspace, session, str(address))

    if in_call:
        for said in effects.texts:
            yield from _in_text(workspace, session, knowledge, visible, said, unknown)
    if known and any(touch.op in ("write", "append", "edit") for touch in effects.touches):
        knowledge.redeem(known)


def _in_text(
    workspace: Workspace, session: Session, knowledge: Knowledge, visible: Core, said: Text, unknown: set[str]
) -> Iterator[Objection]:
    for mention in mentions(knowledge.core, said):
        address = str(mention.address)
        fact = mention.fact
        if fact and (
            _contradicts(knowledge, fact, mention, said.text)
            or _is_mixed_up(workspace, session, knowledge, fact, mention)
        ):
            yield _wrong(address, fact, discloses=fact in visible.facts())
        elif address in unknown and networks.is_private(address):
            is_claimed = mention.occupied and _is_in_a_real_network(workspace, session, knowledge, address)
            if mention.pointed_at or (is_claimed and said.code):
                yield from _unknown_host(workspace, session, address)
            elif is_claimed and (
                is_beside_ours(knowledge.core, address) or is_first_reminder(workspace, session, f"said:{address}")
            ):
                yield _unknown(address, _STATED)
        elif mention.stated and address in unknown and not _illustrates(workspace, session, said, address):
            yield _unknown(address, _STATED)


def _settings(params: dict[str, Any], effects: Effects) -> set[str]:
    """The texts of a call that can give out an address: a command or a configuration, but no note."""
    texts = {said.text for said in effects.texts if said.code}
    commands = effects.programs + effects.remote_commands
    texts |= {" ".join(argv) for argv in commands if argv[0] not in ("echo", "printf")}
    changes_a_note = any(
        touch.path.lower().endswith((".md", ".txt")) and touch.op != "read" for touch in effects.touches
    )
    if changes_a_note:
        return texts
    return texts | {text for _, text in strings(params)}


def _illustrates(workspace: Workspace, session: Session, said: Text, address: str) -> bool:
    """The ranges kept for documentation are what an explanation should use."""
    return not said.live and is_for_documentation(address) and _is_explaining(workspace, session)


def _is_explaining(workspace: Workspace, session: Session) -> bool:
    with suppress(StateUnavailable):
        return bool(EXPLAINING.get(workspace.state, session.id))
    return False


def _is_in_a_real_network(workspace: Workspace, session: Session, knowledge: Knowledge, address: str) -> bool:
    """A private address is a claim only beside machines that exist. Anywhere else it is an illustration."""
    if "." not in address:
        return False
    if is_beside_ours(knowledge.core, address):
        return True
    return knowledge.was_shown_a_neighbour(address) and not _is_explaining(workspace, session)


def _is_in_our_range(knowledge: Knowledge, address: str) -> bool:
    first = networks.first_of_its_range(address)
    return first is not None and not knowledge.unknown([first])


def _contradicts(knowledge: Knowledge, fact: Fact, mention: Mention, text: str) -> bool:
    """Only an unknown address contradicts a fact that it merely stands near, or that has none of its family."""
    address = str(mention.address)
    if address in knowledge.proposed.get(fact.key, ()):
        return False
    if not mention.loosely and any(networks.is_same_family(own, address) for own in address_texts(fact.value)):
        for former in knowledge.former:
            if (former.key, former.old) == (fact.key, address):  # whatever still shows it is out of date
                return former.is_left_in(text) and not mention.as_past
        return not address.startswith(("127.", "0.", "255.")) and not knowledge.supplied(address)
    return bool(knowledge.unknown([address]))


def _is_mixed_up(workspace: Workspace, session: Session, knowledge: Knowledge, fact: Fact, mention: Mention) -> bool:
    """Stopped only once, since the owner may have meant it: the model then reads their words beside the fact."""
    address = str(mention.address)
    if mention.loosely or address in knowledge.proposed.get(fact.key, ()):
        return False
    subject = hidden(f"{fact.key} {address}")
    return knowledge.is_anothers(fact.key, address) and is_first_reminder(workspace, session, subject)


def _unknown_host(workspace: Workspace, session: Session, address: str) -> Iterator[Objection]:
    if not networks.is_private(address):
        yield _unknown(address, _CONNECTED)
    elif is_first_reminder(workspace, session, address):
        reason = tr(
            "{address} is unverified: no message, note or command has shown it. Look it up (ip addr, "
            "docker inspect, wg show, dig) or ask the owner. If you are sure of it, repeat the call.",
            address=address,
        )
        yield Objection("reminder", address, reason)


def _unknown(address: str, event: str) -> Objection:
    reason = tr(
        "{address} is unverified: it is not in CORE.md, the memory, a user's message or a tool result. "
        "Look it up (dig, the provider's command line, memory_find) or ask the owner, who can also allow it: "
        "`/memory allow {address}` (OpenClaw), `openclaw-memory guard allow {address}`.",
        address=address,
    )
    return Objection("address", address, reason, tr(event, address=address))


def _wrong(address: str, fact: Fact, *, discloses: bool) -> Objection:
    if discloses:
        reason = tr(
            "{address} is wrong for {key}. CORE.md says {key}: {value}. Use that value; if the owner said that "
            "it has changed, propose the change with their words.",
            address=address,
            key=fact.key,
            value=fact.plain[:_MAX_QUOTED_CHARS],
        )
    else:
        reason = tr(
            "{address} is unverified, and the facts are withheld in this chat. Leave it out and ask the owner.",
            address=address,
        )
    event = tr("The agent gave {address} as {key}, against CORE.md.", address=address, key=fact.key)
    return Objection("address", address, reason, event)


def _near_miss(
    workspace: Workspace, session: Session, knowledge: Knowledge, visible: Core, host: str
) -> Iterator[Objection]:
    known = _hosts(visible)
    if host in known:
        return
    near = next((name for name in sorted(known) if _is_near(host, name)), None)
    if near is None or knowledge.seen({host}, "vouched") or any(former.old == host for former in knowledge.former):
        return
    is_proposed = any(host in names for names in knowledge.proposed.values())
    if not is_proposed and is_first_reminder(workspace, session, host):
        reason = tr(
            "CORE.md has {near}, not {host}. Use {near}, or repeat the call if you do mean {host}.",
            near=near,
            host=host,
        )
        yield Objection("reminder", host, reason)


@lru_cache(maxsize=128)
def _hosts(core: Core) -> set[str]:
    return hosts_in("\n".join(section.text for section in core.sections))


def _is_near(host: str, known: str) -> bool:
    """The same but for its numbers, its hyphens, its last label or one slip of the hand."""
    if abs(len(host) - len(known)) > _NEAR_IN_LENGTH or host[:1] != known[:1]:
        return False
    if re.sub(_DIGIT_OR_HYPHEN, "", host) == re.sub(_DIGIT_OR_HYPHEN, "", known):
        return True
    if host.count(".") > 1 and host.rpartition(".")[0] == known.rpartition(".")[0]:
        return True
    return len(known) > _SHORT_NAME and _is_one_slip(host, known)


def _is_one_slip(typed: str, meant: str) -> bool:
    same = len(os.path.commonprefix([typed, meant]))  # noqa: RUF071 (these are names, not paths)
    typed = typed[same:]
    meant = meant[same:]
    added = typed[1:] == meant
    replaced = typed[1:] == meant[1:]
    dropped = typed == meant[1:]
    swapped = typed == meant[1::-1] + meant[2:]
    return added or replaced or dropped or swapped
