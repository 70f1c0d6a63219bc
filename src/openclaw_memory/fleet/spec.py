"""`fleet.yaml`: the agents, their roles, and who owns, approves and sees each block."""

import io
import re
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import Any, Literal

from msgspec import Struct

from openclaw_memory.errors import Problem
from openclaw_memory.system import config

VERSION = 1
FILE = "fleet.yaml"
EVERYONE = "all"
GUARDED = ("infrastructure", "access")
"""The sections that no role sees unless `blocks` names it."""


class Role(Struct, frozen=True):
    wiki: tuple[str, ...] = ()
    """The wiki prefixes that it mirrors."""
    librarian: bool = False


class BlockRules(Struct, frozen=True):
    owner: str | None = None
    approvers: tuple[str, ...] = ()
    roles: tuple[str, ...] | None = None


class AgentSpec(Struct, frozen=True):
    role: str
    workspace: str | None = None
    host: str | None = None
    machine: str | None = None


class Spec(Struct, frozen=True):
    version: int = VERSION
    language: Literal["en", "ru"] = "en"
    owner: str | None = None
    approvers: tuple[str, ...] = ()
    digest: str | None = None
    """The agent whose owner's chat gets the Sunday digest."""
    settings: dict[str, Any] = {}
    blocks: dict[str, BlockRules | None] = {}
    roles: dict[str, Role | None] = {}
    agents: dict[str, AgentSpec] = {}

    def role(self, name: str) -> Role:
        if name not in self.roles:
            raise Problem(f"There is no role `{name}`; choose from {', '.join(self.roles)}, or add it to {FILE}.")
        return self.roles[name] or Role()

    def rules(self, file: str) -> BlockRules:
        """Who owns and approves a file: its own entry, else its folder's, else the fleet's."""
        path = Path(block_name(file))
        found = [each for name in (path, *path.parents) if (each := self.blocks.get(str(name)))]
        owner = next((each.owner for each in found if each.owner), self.owner)
        return BlockRules(owner, next((each.approvers for each in found if each.approvers), self.approvers))

    def require_approver(self, file: str, by: str) -> None:
        if not allows(approvers := self.rules(file).approvers, by):
            raise Problem(f"A change to {file} needs {' or '.join(approvers)}; they run this with --by NAME.")

    def sees(self, role: str | None, name: str) -> bool:
        """Whether a role gets a block or a kind of section. None stands for what every role gets."""
        roles = (self.blocks.get(name) or BlockRules()).roles
        return name not in GUARDED if roles is None else EVERYONE in roles or role in roles

    def sees_every_block(self, role: str) -> bool:
        return all(self.sees(role, name) for name in (*GUARDED, *self.blocks))

    def view(self, role: str | None) -> frozenset[str]:
        return frozenset(name for name in (*GUARDED, *self.blocks) if self.sees(role, name))


def allows(approvers: tuple[str, ...], by: str) -> bool:
    return not approvers or by.casefold() in map(str.casefold, approvers)


def block_name(file: str) -> str:
    """What `blocks` calls a file: `infrastructure`, `roles/devops`, `fleet.yaml`."""
    return re.sub(r"(?i)^blocks/|\.md$", "", file)


def check_name(name: str, what: str) -> None:
    if not re.fullmatch(r"\w[\w-]{0,63}", name) or name == EVERYONE:
        raise Problem(f"`{name[:70]}` cannot name {what}; use up to 64 letters, digits, - and _, other than `all`.")


@lru_cache(maxsize=4)
def parse(text: str, path: Path) -> Spec:
    data = config.load_yaml(text, path)
    if isinstance(data.get("version"), int) and data["version"] > VERSION:
        raise Problem(f"{path} has format {data['version']}, from a newer openclaw-memory; upgrade the package.")
    spec = config.check(data, Spec, path)
    places: dict[object, str] = {}
    try:
        for key in spec.roles:
            check_name(key, "a role")
        for key, agent in spec.agents.items():
            check_name(key, "an agent")
            spec.role(agent.role)
            for place in (key.casefold(), agent.workspace and (agent.machine, agent.workspace)):
                if place and places.setdefault(place, key) != key:
                    raise Problem(f"`{key}` has the name or the workspace of `{places[place]}`; give each its own.")
        for key in spec.blocks:
            for role in (spec.blocks[key] or BlockRules()).roles or ():
                if role != EVERYONE:
                    spec.role(role)
        key = "digest"
        if spec.digest not in (None, *spec.agents):
            raise Problem(f"There is no agent `{spec.digest}`; name one that is under `agents`.")
    except Problem as problem:
        raise Problem(f"{where(text, path, key)}: {problem}") from None
    return spec


def where(text: str, path: Path, key: str) -> str:
    """The file and the last line that starts with a key."""
    starts = [found.start() for found in re.finditer(rf"(?m)^ *['\"]?{re.escape(key)}['\"]? *:", text)]
    return f"{path}, line {text.count(chr(10), 0, starts[-1]) + 1}" if starts else str(path)


def edit(text: str, path: Path, change: Callable[[Any], object]) -> str:
    """The text after `change` has worked on its data, comments kept."""
    from ruamel.yaml import YAML

    data, out, yaml = config.load_yaml(text, path), io.StringIO(), YAML()
    change(data)
    yaml.width = 4096
    yaml.dump(data, out)
    return out.getvalue()
