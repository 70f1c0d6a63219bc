"""`fleet.yaml`: the agents, their roles, and who owns, approves and sees each block."""

import io
import re
from collections.abc import Callable
from functools import lru_cache, reduce
from pathlib import Path
from typing import Any, Literal

from msgspec import Struct

from openclaw_memory.errors import Problem
from openclaw_memory.language import tr
from openclaw_memory.system import config, files

VERSION = 1
FILE = "fleet.yaml"
EVERYONE = "all"
GUARDED = ("infrastructure", "access")
"""The sections that no role sees unless `blocks` names it."""
QUOTED_CHARS = 70
"""How much of a wrong name an error repeats."""
_NAME = re.compile(r"\w[\w-]{0,63}")  # ops, second-line
_FOLDER_AND_ENDING = re.compile(r"(?i)^blocks/|\.md$")  # of blocks/team.md
_RUSSIAN = re.compile(r"""(?m)^language: *['"]?ru\b""")  # language: ru
_NEVER_WRAP = 4096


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
            raise Problem(
                tr(
                    "There is no role `{name}`; choose from {roles}, or add it to fleet.yaml.",
                    name=name,
                    roles=", ".join(self.roles),
                )
            )
        return self.roles[name] or Role()

    def rules(self, file: str) -> BlockRules:
        """Who owns and approves a file: its own entry, else its folder's, else the fleet's."""
        path = Path(block_name(file))
        owner = None
        approvers: tuple[str, ...] = ()
        for name in (path, *path.parents):
            if rules := self.blocks.get(str(name)):
                owner = owner or rules.owner
                approvers = approvers or rules.approvers
        return BlockRules(owner or self.owner, approvers or self.approvers)

    def require_approver(self, file: str, by: str) -> None:
        approvers = self.rules(file).approvers
        if not allows(approvers, by):
            raise Problem(
                tr(
                    "A change to {file} needs {approvers}; they run this with --by NAME.",
                    file=file,
                    approvers=any_of(approvers),
                )
            )

    def sees(self, role: str | None, name: str) -> bool:
        """Whether a role gets a block or a kind of section. None stands for what every role gets."""
        roles = (self.blocks.get(name) or BlockRules()).roles
        if roles is None:
            return name not in GUARDED
        return EVERYONE in roles or role in roles

    def agents_in(self, role: str) -> list[str]:
        return [name for name, agent in self.agents.items() if agent.role == role]

    def find_role(self, typed: str) -> str | None:
        """The role as this file spells it, whatever the case that it was typed in."""
        return next((role for role in self.roles if role.casefold() == typed.casefold()), None)

    def gets_every_limited_block(self, role: str) -> bool:
        """Of those that some roles get and others do not. Where there is none, no role stands above the others."""
        limited = []
        for name in (*GUARDED, *self.blocks):
            readers = [other for other in self.roles if self.sees(other, name)]
            if 0 < len(readers) < len(self.roles):
                limited.append(name)
        return bool(limited) and all(self.sees(role, name) for name in limited)

    def view(self, role: str | None) -> frozenset[str]:
        """The names of the blocks and guarded sections that a role gets."""
        return frozenset(name for name in (*GUARDED, *self.blocks) if self.sees(role, name))


def allows(approvers: tuple[str, ...], by: str) -> bool:
    return not approvers or by.casefold() in map(str.casefold, approvers)


def has_a_chat(approver: str) -> bool:
    """`telegram:1002` can be sent a message, and a login name cannot."""
    return ":" in approver


def any_of(approvers: tuple[str, ...]) -> str:
    """`grace or lin`, for a message."""
    return reduce(lambda names, name: tr("{one} or {other}", one=names, other=name), approvers)


def block_name(file: str) -> str:
    """What `blocks` calls a file: `infrastructure`, `roles/devops`, `fleet.yaml`."""
    return _FOLDER_AND_ENDING.sub("", file)


def check_agent_name(name: str) -> None:
    if not _is_name(name):
        raise Problem(
            tr(
                "`{name}` cannot name an agent; use up to 64 letters, digits, - and _, other than `all`.",
                name=name[:QUOTED_CHARS],
            )
        )


def _check_role_name(name: str) -> None:
    if not _is_name(name):
        raise Problem(
            tr(
                "`{name}` cannot name a role; use up to 64 letters, digits, - and _, other than `all`.",
                name=name[:QUOTED_CHARS],
            )
        )


def _is_name(text: str) -> bool:
    return bool(_NAME.fullmatch(text)) and text != EVERYONE


def language_in(root: Path) -> str:
    """A fleet folder's language. A mistake elsewhere in the file is to be explained in it, too."""
    text = files.read_text(root / FILE) or ""
    try:
        return parse(text, root / FILE).language
    except Problem:
        return "ru" if _RUSSIAN.search(text) else "en"


def load_yaml(text: str, path: Path, version: int) -> Any:
    """The data of one of the fleet's YAML files, unless its format is newer than `version`."""
    data = config.load_yaml(text, path)
    written = data.get("version")
    if isinstance(written, int) and written > version:
        raise Problem(
            tr(
                "{path} has format {written}, from a newer openclaw-memory; upgrade the package.",
                path=path,
                written=written,
            )
        )
    return data


@lru_cache(maxsize=4)
def parse(text: str, path: Path) -> Spec:
    spec = config.check(load_yaml(text, path, VERSION), Spec, path)
    taken_by: dict[object, str] = {}
    try:  # `key` is always the key that is being checked, so that an error can name its line
        for key in spec.roles:
            _check_role_name(key)
        for key, agent in spec.agents.items():
            check_agent_name(key)
            spec.role(agent.role)
            claims: list[object] = [key.casefold()]
            if agent.workspace:
                claims.append((agent.machine, agent.workspace))
            for claim in claims:
                other = taken_by.setdefault(claim, key)
                if other != key:
                    raise Problem(
                        tr(
                            "`{key}` has the name or the workspace of `{other}`; give each its own.",
                            key=key,
                            other=other,
                        )
                    )
        for key in spec.blocks:
            for role in (spec.blocks[key] or BlockRules()).roles or ():
                if role != EVERYONE:
                    spec.role(role)
        key = "digest"
        if spec.digest not in (None, *spec.agents):
            raise Problem(tr("There is no agent `{digest}`; name one that is under `agents`.", digest=spec.digest))
    except Problem as problem:
        raise Problem(f"{where(text, path, key)}: {problem}") from None
    return spec


def where(text: str, path: Path, key: str) -> str:
    """The file and the last line that starts with a key."""
    key_line = rf"(?m)^ *['\"]?{re.escape(key)}['\"]? *:"  # `  ops:` or `"ops" :`
    starts = [match.start() for match in re.finditer(key_line, text)]
    if not starts:
        return str(path)
    return tr("{path}, line {line}", path=path, line=text.count("\n", 0, starts[-1]) + 1)


def edit(text: str, path: Path, change: Callable[[Any], object]) -> str:
    """The text after `change` has worked on its data, comments kept."""
    from ruamel.yaml import YAML

    data = config.load_yaml(text, path)
    change(data)
    out = io.StringIO()
    yaml = YAML()
    yaml.width = _NEVER_WRAP
    yaml.dump(data, out)
    return out.getvalue()
