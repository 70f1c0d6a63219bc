"""One cause is one alert, however many checks and agents show it.

Agents that share a cause and tell the same people note it in one file on the machine. The first speaks for all.
"""

import os
from contextlib import suppress

import msgspec
from msgspec import Struct

from openclaw_memory.errors import FAILURES
from openclaw_memory.hookspecs.health import Finding
from openclaw_memory.system import files, registry, stored
from openclaw_memory.text import literals
from openclaw_memory.text.words import digest
from openclaw_memory.workspace import Workspace

from .settings import alert_settings

_VERSION = 1
_KEPT_SECONDS = 86400
"""How long a claim is remembered after its fault has ended."""


class _Claim(Struct):
    """The agent that speaks for a cause."""

    workspace: str
    ended: float | None = None


class _Claims(Struct):
    version: int = _VERSION
    claims: dict[str, _Claim] = {}
    """By the digest of a cause and of who is told."""


def cause_of(workspace: Workspace, finding: Finding, online: bool) -> str:
    """A digest that is the same wherever this fault shows, and in whichever language."""
    name = finding.name
    paths = [str(workspace.path(written)) for written in literals.local_paths(finding.message)]
    for path in paths:
        if not os.path.exists(path):
            return digest(f"missing {os.path.realpath(path)}")
    if gateway := registry.installed(workspace.root, "openclaw"):
        if name.startswith("hook:"):
            return digest(f"hooks {gateway.home}")
        if name.startswith("openclaw:") and not name.startswith("openclaw:size"):
            return digest(f"{name} {gateway.home}")
    if name.startswith("service:"):
        return digest(name)  # it ends with the service's address
    if name.startswith("wiki"):
        urls = [url.text for url in literals.urls(finding.message)]
        return digest(f"{name} {sorted({*urls, *paths})}")
    if online:
        return digest(f"{name} {finding.message}")  # an outside plugin's, which we do not translate
    return digest(f"{name} {workspace.root}")


def grouped(causes: dict[str, str]) -> list[list[str]]:
    """The names of checks that began to fail together, joined where they have one cause or are of one kind."""

    def belong_together(first: str, second: str) -> bool:
        is_one_kind = first.partition(":")[0] == second.partition(":")[0]
        return is_one_kind or causes[first] == causes[second]

    groups: list[list[str]] = []
    for name in causes:
        joined = []
        apart = []
        for group in groups:
            if any(belong_together(name, other) for other in group):
                joined += group
            else:
                apart.append(group)
        groups = [*apart, [*joined, name]]
    return groups


def speaks(workspace: Workspace, causes: list[str], seen: float) -> bool:
    """Whether this agent is to send the alert. `seen` is when it last found the fault; in doubt, it sends."""
    others = {agent.workspace for agent in _agents()} - {str(workspace.root)}
    if not causes or not others:
        return True
    with suppress(*FAILURES), files.lock(registry.folder() / "alerts.lock"):
        book = _read()
        keys = _keys(workspace, causes)
        of_others = {key: claim for key, claim in book.claims.items() if key in keys and claim.workspace in others}
        spoken_for = {key for key, claim in of_others.items() if claim.ended is None or claim.ended > seen}
        if spoken_for.issuperset(keys):
            return False
        for key in keys:
            if key not in of_others or of_others[key].ended:
                book.claims[key] = _Claim(str(workspace.root))
        _write(workspace, book)
    return True


def release(workspace: Workspace, causes: list[str]) -> None:
    """The fault is gone here. An agent that still finds it from now on speaks for itself."""
    if not causes or not (registry.folder() / "alerts.json").exists():
        return
    with suppress(*FAILURES), files.lock(registry.folder() / "alerts.lock"):
        book = _read()
        for key in _keys(workspace, causes):
            if book.claims.get(key) == _Claim(str(workspace.root)):
                book.claims[key].ended = workspace.clock()
        _write(workspace, book)


def _agents() -> tuple[registry.Agent, ...]:
    with suppress(*FAILURES):
        return registry.agents()
    return ()


def _keys(workspace: Workspace, causes: list[str]) -> list[str]:
    """An agent with other owners or targets must not count on this one's alert."""
    hosts = sorted((agent.host, agent.home) for agent in _agents() if agent.workspace == str(workspace.root))
    told = f"{hosts} {workspace.settings.owners} {alert_settings(workspace)}"
    return [digest(f"{cause} {told}") for cause in set(causes)]


def _read() -> _Claims:
    path = registry.folder() / "alerts.json"
    text = files.read_text(path)
    return stored.decode(text, _Claims, _VERSION, path, "`tick`") if text else _Claims()


def _write(workspace: Workspace, book: _Claims) -> None:
    oldest = workspace.clock() - _KEPT_SECONDS
    book.claims = {key: claim for key, claim in book.claims.items() if claim.ended is None or claim.ended > oldest}
    files.write_text(registry.folder() / "alerts.json", msgspec.json.encode(book).decode())
