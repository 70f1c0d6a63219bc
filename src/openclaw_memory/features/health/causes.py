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


class _Claim(Struct):
    workspace: str
    ended: float | None = None


class _Claims(Struct):
    version: int = _VERSION
    claims: dict[str, _Claim] = {}
    """By the digest of a cause and of who is told."""


def cause_of(workspace: Workspace, finding: Finding, online: bool) -> str:
    """A digest that is the same wherever this fault shows."""
    for written in literals.local_paths(finding.message):
        if not os.path.exists(path := workspace.path(written)):
            return digest(f"missing {os.path.realpath(path)}")
    gateway = registry.installed(workspace.root, "openclaw")
    if gateway and finding.name.startswith("hook:"):
        return digest(f"hooks {gateway.home}")
    if gateway and finding.name.startswith("openclaw:") and not finding.name.startswith("openclaw:size"):
        return digest(f"{finding.name} {gateway.home}")
    is_outside = online or finding.name.startswith("wiki")
    return digest(f"{finding.name} {finding.message if is_outside else workspace.root}")


def grouped(causes: dict[str, str]) -> list[list[str]]:
    """The names of checks that began to fail together, joined where they have one cause or are of one kind."""
    groups: list[list[str]] = []
    for name, cause in causes.items():
        kind = name.partition(":")[0]
        alike = [
            group
            for group in groups
            if any(causes[other] == cause or other.partition(":")[0] == kind for other in group)
        ]
        groups = [group for group in groups if group not in alike]
        groups.append([*(other for group in alike for other in group), name])
    return groups


def speaks(workspace: Workspace, causes: list[str], seen: float) -> bool:
    """Whether this agent is to send the alert. `seen` is when it last found the fault; in doubt, it sends."""
    others = {agent.workspace for agent in _agents()} - {str(workspace.root)}
    if not causes or not others:
        return True
    with suppress(*FAILURES), files.lock(registry.folder() / "alerts.lock"):
        book = _read()
        keys = _keys(workspace, causes)
        rivals = [claim for key in keys if (claim := book.claims.get(key)) and claim.workspace in others]
        if len(rivals) == len(keys) and all(claim.ended is None or claim.ended > seen for claim in rivals):
            return False
        for key in keys:
            if key not in book.claims or book.claims[key].ended or book.claims[key].workspace not in others:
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
