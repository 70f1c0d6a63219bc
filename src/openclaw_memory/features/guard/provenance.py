"""Learning addresses from people and tools, and objecting to those that came from nowhere."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from openclaw_memory.core.model import Core, Fact
from openclaw_memory.session import Session
from openclaw_memory.text.addresses import address_texts, parse_address
from openclaw_memory.workspace import Workspace

from .calls import SHELL_TOOLS, effects_of, strings
from .claims import head_and_tail, hosts_in, mentions
from .knowledge import Backlog, Knowledge, core_addresses, hidden
from .notes import Notes
from .record import SIGNATURE, Objection
from .shell.effects import Effects

# Programs that ask the system or the network, and so cannot be repeating the agent's words.
_LOOKUPS = r"dig|host|nslookup|getent|resolvectl|ip|ifconfig|hostname|tailscale|hcloud|doctl|aws|gcloud|az|yc"
# A reason about an address may be added to a reply, where a person reads it.
_REASONS = {
    "en": {
        "unknown": "{address} is unverified: it is not in CORE.md, the memory, a user's message or a tool result. "
        "{known}Use a known address or ask the owner, who can allow this one: {allow}.",
        "wrong": "{address} is wrong for {key}. CORE.md says {key}: {value}. Use that value; if it has changed, "
        "the owner must update CORE.md.",
        "withheld": "{address} is unverified, and the facts are withheld in this chat. Leave it out and ask the owner.",
    },
    "ru": {
        "unknown": "адрес {address} не подтверждён: его нет в CORE.md, памяти, сообщениях и результатах команд. "
        "{known}Возьмите известный адрес или спросите владельца; он может разрешить этот: {allow}.",
        "wrong": "{address} — неверный адрес для «{key}». В CORE.md записано {key}: {value}. Используйте это значение; "
        "если оно изменилось, владелец должен обновить CORE.md.",
        "withheld": "адрес {address} не подтверждён, а факты в этом чате скрыты. Не называйте его, спросите владельца.",
    },
}
_MEMORY_TOOLS = r"memory_(find|read|search|get)"
_MEMORY_COMMANDS = r"^\s*openclaw-memory (-w \S+ )?(search|read) |conversations-v1/"
_LARGE = 2**18
_FILTERS = r"grep|head|tail|sort|awk|cut|jq|ssh"


def hear(workspace: Workspace, session: Session, prompt: str) -> None:
    """Take addresses from a user's message. A subagent's prompt is another agent's words."""
    knowledge = Knowledge(workspace, session)
    if workspace.long_lived and (notes := workspace.service(Notes)).needs_building():
        workspace.service(Backlog).add(notes.refresh)  # while the model thinks, not during its first call
    if session.kind == "subagent" or session.parent is not None:
        _ = knowledge.talk  # join the parent's conversation now, so that this run's own subagents can
        return
    text = re.sub(f"{SIGNATURE}.*", "", prompt)
    words = address_texts(text) | hosts_in(text[:20_000])
    if session.kind in ("cron", "heartbeat"):
        knowledge.learn("shown", words)
    else:  # as digests, since the message may be private or off the record
        knowledge.learn("vouched", set(map(hidden, words)))


def see(workspace: Workspace, session: Session, tool: str, params: dict[str, Any], result: str) -> None:
    """Take addresses from a tool's result."""
    if re.fullmatch(_MEMORY_TOOLS, tool) or re.search(_MEMORY_COMMANDS, str(params.get("command"))):
        return  # what memory holds is known by who wrote it, and the agent's own recorded words are no source
    later = workspace.long_lived and len(result) > _LARGE
    found = set() if later else address_texts(result)
    if not found and not later:
        return
    knowledge, own = Knowledge(workspace, session), _written(params)
    knowledge.unknown(own)
    if later:
        knowledge.learn_later(result)
        return
    listed = found & core_addresses(knowledge.core)
    found -= listed if len(listed) > 1 else set()  # reading CORE.md must not let one fact take another's address
    knowledge.learn("shown", found)
    if tool in SHELL_TOOLS and len(found) < 1000 and (marked := knowledge.invented(found) - own):
        effects = effects_of(workspace, session, tool, params)
        names = [argv[0] for argv in effects.programs] + effects.remote_programs
        asking = [name for name in names if not re.fullmatch(_FILTERS, name)]
        if asking and all(re.fullmatch(_LOOKUPS, name) for name in asking):
            knowledge.learn("vouched", marked)


def _written(params: dict[str, Any]) -> set[str]:
    return {str(address) for _, text in strings(params) for address, _, _ in head_and_tail(text)}


def objections(
    workspace: Workspace, session: Session, params: dict[str, Any], effects: Effects, discloses: bool
) -> Iterator[Objection]:
    """With `discloses`, the reasons may quote private facts."""
    knowledge, written = Knowledge(workspace, session), _written(params)
    core, unknown = knowledge.core, knowledge.unknown(written)
    visible = core if discloses else Core(tuple(section for section in core.sections if section.public))
    for host in dict.fromkeys(effects.hosts + effects.script_hosts):
        if (address := parse_address(host)) is None:
            yield from _near_miss(workspace, session, knowledge, visible, host)
        elif (host in effects.hosts or knowledge.invented({str(address)})) and knowledge.unknown([str(address)]):
            yield _unknown(workspace, str(address), visible, "connect to")
    for said in effects.texts if written else ():
        for mention in mentions(core, said):
            text, fact = str(mention.address), mention.fact
            if fact and _contradicts(knowledge, fact, text, mention.loosely):
                yield _wrong(workspace, text, fact, fact in visible.facts())
            elif mention.stated and text in unknown:
                yield _unknown(workspace, text, visible, "state")
    if written - unknown and any(touch.op in ("write", "append", "edit") for touch in effects.touches):
        knowledge.redeem(written - unknown)


def _contradicts(knowledge: Knowledge, fact: Fact, address: str, loosely: bool) -> bool:
    """Only an unknown address contradicts a fact that it merely stands near, or that has none of its family."""
    if not loosely and any((":" in each) == (":" in address) for each in address_texts(fact.value)):
        return not address.startswith(("127.", "0.", "255.")) and not knowledge.supplied(address)
    return bool(knowledge.unknown([address]))


def _unknown(workspace: Workspace, address: str, visible: Core, verb: str) -> Objection:
    facts = [fact for fact in visible.facts() if address_texts(fact.value)]
    facts.sort(key=lambda fact: -max(_shared(address, each) for each in address_texts(fact.value)))
    known = "; ".join(f"{fact.key}: {fact.plain[:100]}" for fact in facts[:5])
    allow = f"`/memory allow {address}` (OpenClaw), `openclaw-memory guard allow {address}`"
    wording = _REASONS[workspace.settings.language]["unknown"]
    reason = wording.format(address=address, known=known and f"CORE.md — {known}. ", allow=allow)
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
    near = next((each for each in sorted(known) if _is_near(host, each)), None) if host not in known else None
    key = f"guard:reminded:{host}"
    if near and not workspace.state.get(key, bool, session.id) and not knowledge.seen({host}, "vouched"):
        workspace.state.set(key, True, session.id)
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
