"""A timer does not get the shell's variables. `tick` takes the ones that it needs from a file."""

import os
import re
from pathlib import Path

from msgspec import Struct

from openclaw_memory.hosts.terminal.layout import HOSTS
from openclaw_memory.system import files, registry
from openclaw_memory.system.state import Key
from openclaw_memory.workspace import Workspace

from . import variables_file

_LOADED = "OPENCLAW_MEMORY_TICK"
_LACKED = Key("timer:lacked", list[str])
_PROXIES = ("HTTPS_PROXY", "https_proxy")
# export WIKI_TOKEN = "abc"
_ASSIGNMENT = r"""(?m)^\s*(?:export\s+)?(?P<name>\w+)[ \t]*=[ \t]*(?P<quote>["']?)(?P<value>.*?)(?P=quote)[ \t]*$"""


class _Wiki(Struct):
    url: str | None = None
    token_file: str | None = None


class _Learn(Struct):
    url: str | None = None
    command: object = None


def load() -> None:
    """Add the file's variables to this process. Those that are already set win."""
    os.environ[_LOADED] = "1"
    for name, value in _parse(files.read_text(variables_file())).items():
        os.environ.setdefault(name, value)


def lacking(workspace: Workspace, inherited: str | None) -> list[str]:
    """The variables that a job uses and a person's shell has, but the timer has not. `inherited` lists the timer's own.

    `tick` cannot see the shell, so it goes by what the last check from there found.
    """
    if os.environ.get(_LOADED):
        return [name for name in _LACKED.get(workspace.state) or [] if not os.environ.get(name)]
    given = _parse(inherited) | _parse(files.read_text(variables_file()))
    in_shell = [name for name in _used(workspace) if os.environ.get(name)]
    if workspace.long_lived:  # a gateway has not the shell's variables either
        in_shell += _LACKED.get(workspace.state) or []
    names = [name for name in dict.fromkeys(in_shell) if not given.get(name)]
    _LACKED.set(workspace.state, names or None)
    return names


def of_gateway(workspace: Workspace) -> str | None:
    """What a job in OpenClaw's cron is known to inherit."""
    if workspace.long_lived:  # the gateway started us too
        return "\n".join(f"{name}=set" for name in os.environ)
    agent = registry.installed(workspace.root, "openclaw")
    return files.read_text(Path(agent.home, ".env")) if agent else None


def _used(workspace: Workspace) -> list[str]:
    wiki = workspace.section("wiki", _Wiki)
    learn = workspace.section("learn", _Learn)
    names: list[str] = []
    if wiki.url and not (wiki.token_file and workspace.path(wiki.token_file).exists()):
        names.append("WIKI_TOKEN")
    if any((url or "").startswith("https:") for url in (wiki.url, learn.url)):
        names += _PROXIES
    if learn.command:  # which of them it reads is its own affair
        return names + [name for name in os.environ if name.endswith("_API_KEY")]
    if learn.url:
        return names
    if registry.installed(workspace.root, "openclaw"):
        return [*names, "OPENCLAW_CONFIG_PATH", "OPENCLAW_GATEWAY_TOKEN", "OPENCLAW_GATEWAY_PASSWORD"]
    for host in HOSTS.values():
        agent = registry.installed(workspace.root, host.name)
        if agent and agent.program:
            return [*names, *host.credentials, *_PROXIES]
    return names


def _parse(text: str | None) -> dict[str, str]:
    """`NAME=value` lines, also as a shell's profile has them."""
    return {line["name"]: line["value"] for line in re.finditer(_ASSIGNMENT, text or "")}
