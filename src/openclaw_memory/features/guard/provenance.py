"""Learning addresses from people and tools."""

import re
from typing import Any

from openclaw_memory import audience
from openclaw_memory.features import guard
from openclaw_memory.session import Session
from openclaw_memory.system.state import Key
from openclaw_memory.text import fence, private
from openclaw_memory.workspace import Workspace

from .calls import SHELL_TOOLS, effects_of, strings
from .claims import asks_to_explain, head_and_tail, hosts_in
from .knowledge import Knowledge, core_addresses, hidden
from .networks import given_by
from .notes import Notes
from .record import SIGNATURE
from .shell.effects import Effects

# Programs that ask the system or the network, and so cannot be repeating the agent's words.
_LOOKUPS = r"""(?x)
    dig | host | nslookup | getent | resolvectl | ip | ifconfig | hostname | arp | arp-scan | ss | netstat | route
    | networkctl | nmcli | nmap | wg | tailscale | zerotier-cli | virsh | lxc | incus | multipass | vagrant | minikube
    | docker | docker-compose | podman | nerdctl | kubectl | oc | terraform | tofu
    | hcloud | doctl | aws | gcloud | az | yc | linode-cli | openstack
"""
_NOT_A_LOOKUP = {"logs", "exec", "run", "attach"}
"""With these, such a program prints what something else wrote."""
_FILTERS = r"grep|head|tail|sort|uniq|awk|cut|tr|jq|yq|column|ssh|cd|sleep|true"
_MEMORY_TOOLS = r"memory_(find|read|search|get|propose)"
# "openclaw-memory search ...", or any command that names the record's folder
_MEMORY_COMMANDS = r"^\s*openclaw-memory (-w \S+ )?(search|read|core|propose) |conversations-v1/"
_AGENT_TOOLS = r"(?i)sessions_\w+|subagents|agents_\w+|task|agent|spawn_subagent|sendmessage"
_RELAYED = (fence.TAG, "OPENCLAW_INTERNAL_CONTEXT")
_LARGE = 2**18
_MAX_SEARCHED_FOR_HOSTS = 20_000
_MAX_LOOKED_UP = 1000
"""A result with more addresses than this is a listing, and no answer about one of them."""

EXPLAINING = Key("guard:explaining", bool)
"""The user's last message asked how something works."""


def hear(workspace: Workspace, session: Session, prompt: str) -> None:
    """Take addresses from a user's message. A subagent's prompt, and its report to its parent, are an agent's words."""
    knowledge = Knowledge(workspace, session)
    if workspace.long_lived:
        workspace.service(Notes).warm_up()  # while the model thinks, not during its first call
    _ = knowledge.talk  # a subagent joins its parent's conversation now, so that its own subagents can
    if session.kind == "subagent" or session.parent is not None:
        return
    text = re.sub(f"{SIGNATURE}.*", "", prompt)
    if any(mark in text for mark in _RELAYED):
        text = private.without_injected(text)
    words = given_by(text) | hosts_in(text[:_MAX_SEARCHED_FOR_HOSTS])
    if session.kind in ("cron", "heartbeat"):
        knowledge.learn("shown", words)
    elif not session.automatic:
        knowledge.learn("vouched", set(map(hidden, words)))  # the message may be private or off the record
        EXPLAINING.set(workspace.state, asks_to_explain(text) or None, session.id)
        if text and audience.is_owner(workspace, session) and audience.is_trusted(workspace, session):
            guard.moves.hear(workspace, session, text)


def see(workspace: Workspace, session: Session, tool: str, params: dict[str, Any], result: str) -> None:
    """Take addresses from a tool's result."""
    if re.fullmatch(_MEMORY_TOOLS, tool) or re.search(_MEMORY_COMMANDS, str(params.get("command"))):
        return  # what memory holds is known by who wrote it, and the agent's own recorded words are no source
    if re.fullmatch(_AGENT_TOOLS, tool):
        return  # what a subagent's own tools showed is known already, since it shares the conversation
    is_large = workspace.long_lived and len(result) > _LARGE
    shown = set() if is_large else given_by(result)
    if not shown and not is_large:
        return
    knowledge = Knowledge(workspace, session)
    in_call = written(params)
    knowledge.unknown(in_call)
    if is_large:
        knowledge.learn_later(result)
        return
    listed = shown & core_addresses(knowledge.core)
    if len(listed) > 1:  # reading CORE.md must not let one fact take another's address
        shown -= listed
    knowledge.learn("shown", shown)
    if tool not in SHELL_TOOLS or len(shown) >= _MAX_LOOKED_UP:
        return
    marked = knowledge.invented(shown) - in_call
    if marked and _only_looks_up(effects_of(workspace, session, tool, params)):
        knowledge.learn("vouched", marked)


def _only_looks_up(effects: Effects) -> bool:
    commands = [argv for argv in effects.programs + effects.remote_commands if not re.fullmatch(_FILTERS, argv[0])]
    enters = {"docker", "podman", "kubectl"}  # what they run inside is a command of its own
    asking = [argv for argv in commands if not (argv[0] in enters and "exec" in argv[1:3])]
    return bool(asking) and all(
        re.fullmatch(_LOOKUPS, name) and _NOT_A_LOOKUP.isdisjoint(args) for name, *args in asking
    )


def written(params: dict[str, Any]) -> set[str]:
    """The addresses in a call."""
    return {str(address) for _, text in strings(params) for address, _, _ in head_and_tail(text)}
