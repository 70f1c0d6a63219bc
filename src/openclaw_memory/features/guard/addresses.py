"""Objecting to addresses that came from nowhere, that are not the fact's, or that are out of date."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache, partial
from typing import Any

from openclaw_memory.core.model import Core, Fact
from openclaw_memory.errors import StateUnavailable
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

# A reason about an address may be added to a reply, where a person reads it.
_REASONS = {
    "en": {
        "unknown": "{address} is unverified: it is not in CORE.md, the memory, a user's message or a tool result. "
        "Look it up (dig, the provider's command line, memory_find) or ask the owner, who can also allow it: {allow}.",
        "private": "{address} is unverified: no message, note or command has shown it. Look it up (ip addr, "
        "docker inspect, wg show, dig) or ask the owner. If you are sure of it, repeat the call.",
        "wrong": "{address} is wrong for {key}. CORE.md says {key}: {value}. Use that value; if the owner said that "
        "it has changed, propose the change with their words.",
        "withheld": "{address} is unverified, and the facts are withheld in this chat. Leave it out and ask the owner.",
    },
    "ru": {
        "unknown": "адрес {address} не подтверждён: его нет в CORE.md, памяти, сообщениях и результатах команд. "
        "Узнайте его (dig, командная строка провайдера, memory_find) или спросите владельца; он может и разрешить "
        "этот: {allow}.",
        "private": "адрес {address} не подтверждён: его не было в сообщениях, заметках и выводе команд. Узнайте его "
        "(ip addr, docker inspect, wg show, dig) или спросите владельца. Если уверены, повторите вызов.",
        "wrong": "{address} — неверный адрес для «{key}». В CORE.md записано {key}: {value}. Используйте это значение; "
        "если владелец сказал, что оно изменилось, предложите изменение с его словами.",
        "withheld": "адрес {address} не подтверждён, а факты в этом чате скрыты. Не называйте его, спросите владельца.",
    },
}


def objections(
    workspace: Workspace, session: Session, params: dict[str, Any], effects: Effects, discloses: bool
) -> Iterator[Objection]:
    """With `discloses`, the reasons may quote private facts."""
    knowledge = Knowledge(workspace, session)
    core = knowledge.core
    own = written(params)
    if effects.programs or (effects.touches and own - core_addresses(core)):
        for text in _settings(params, effects):
            knowledge.learn_assigned(networks.assigned(text, partial(_is_in_our_range, knowledge)))
    unknown = knowledge.unknown(own)
    gateways = networks.probed_gateways(
        effects.programs + effects.remote_commands, own - unknown | core_addresses(core)
    )
    visible = core if discloses else Core(tuple(section for section in core.sections if section.public))
    for host in dict.fromkeys(effects.hosts + effects.script_hosts):
        if (address := parse_address(host)) is None:
            yield from _near_miss(workspace, session, knowledge, visible, host)
        elif host in gateways:
            continue
        elif (host in effects.hosts or knowledge.invented({str(address)})) and knowledge.unknown([str(address)]):
            yield from _unknown_host(workspace, session, str(address))
    for said in effects.texts if own else ():
        for mention in mentions(core, said):
            text = str(mention.address)
            if mention.fact and (
                _contradicts(knowledge, mention.fact, mention, said.text)
                or _is_mixed_up(workspace, session, knowledge, mention.fact, mention)
            ):
                yield _wrong(workspace, text, mention.fact, mention.fact in visible.facts())
            elif text in unknown and networks.is_private(text):
                is_claimed = mention.occupied and _is_in_a_real_network(workspace, session, knowledge, text)
                if mention.pointed_at or (is_claimed and said.code):
                    yield from _unknown_host(workspace, session, text)
                elif is_claimed and (
                    is_beside_ours(core, text) or is_first_reminder(workspace, session, f"said:{text}")
                ):
                    yield _unknown(workspace, text, "state")
            elif mention.stated and text in unknown and not _illustrates(workspace, session, said, text):
                yield _unknown(workspace, text, "state")
    if own - unknown and any(touch.op in ("write", "append", "edit") for touch in effects.touches):
        knowledge.redeem(own - unknown)


def _settings(params: dict[str, Any], effects: Effects) -> set[str]:
    """The texts of a call that can give out an address: a command or a configuration, but no note."""
    found = {said.text for said in effects.texts if said.code}
    commands = effects.programs + effects.remote_commands
    found |= {" ".join(argv) for argv in commands if argv[0] not in ("echo", "printf")}
    if any(touch.path.lower().endswith((".md", ".txt")) and touch.op != "read" for touch in effects.touches):
        return found
    return found | {text for _, text in strings(params)}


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
    if not mention.loosely and any((":" in own) == (":" in address) for own in address_texts(fact.value)):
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
        yield _unknown(workspace, address, "connect to")
    elif is_first_reminder(workspace, session, address):
        yield Objection("reminder", address, _REASONS[workspace.settings.language]["private"].format(address=address))


def _unknown(workspace: Workspace, address: str, verb: str) -> Objection:
    allow = f"`/memory allow {address}` (OpenClaw), `openclaw-memory guard allow {address}`"
    reason = _REASONS[workspace.settings.language]["unknown"].format(address=address, allow=allow)
    return Objection("address", address, reason, f"The agent tried to {verb} {address}, an address with no source.")


def _shared(first: str, second: str) -> int:
    return next((at for at, (a, b) in enumerate(zip(first, second, strict=False)) if a != b), len(first))


def _wrong(workspace: Workspace, address: str, fact: Fact, discloses: bool) -> Objection:
    wording = _REASONS[workspace.settings.language]["wrong" if discloses else "withheld"]
    reason = wording.format(address=address, key=fact.key, value=fact.plain[:200])
    return Objection("address", address, reason, f"The agent gave {address} as {fact.key}, against CORE.md.")


def _near_miss(
    workspace: Workspace, session: Session, knowledge: Knowledge, visible: Core, host: str
) -> Iterator[Objection]:
    known = _hosts(visible)
    near = next((name for name in sorted(known) if _is_near(host, name)), None) if host not in known else None
    if near is None or knowledge.seen({host}, "vouched") or any(former.old == host for former in knowledge.former):
        return
    is_proposed = any(host in names for names in knowledge.proposed.values())
    if not is_proposed and is_first_reminder(workspace, session, host):
        reason = f"CORE.md has {near}, not {host}. Use {near}, or repeat the call if you do mean {host}."
        yield Objection("reminder", host, reason)


@lru_cache(maxsize=128)
def _hosts(core: Core) -> set[str]:
    return hosts_in("\n".join(section.text for section in core.sections))


def _is_near(host: str, known: str) -> bool:
    """The same but for its numbers, its hyphens, its last label or one slip of the hand."""
    if abs(len(host) - len(known)) > 5 or host[:1] != known[:1]:
        return False
    if re.sub(r"[\d-]", "", host) == re.sub(r"[\d-]", "", known):
        return True
    if host.count(".") > 1 and host.rpartition(".")[0] == known.rpartition(".")[0]:
        return True
    at = _shared(host, known)
    first, second = host[at:], known[at:]
    slip = first[1:] in (second, second[1:]) or first == second[1:] or first == second[1::-1] + second[2:]
    return len(known) > 5 and slip
