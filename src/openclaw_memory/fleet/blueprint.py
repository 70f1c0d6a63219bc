"""One state of the fleet's files, approved or not, and what it gives each agent."""

import json
import re
from collections.abc import Iterable, Iterator
from functools import cached_property, lru_cache
from pathlib import Path
from typing import NamedTuple

from openclaw_memory.core.model import PUBLIC, TITLES
from openclaw_memory.core.parser import parse
from openclaw_memory.errors import Problem
from openclaw_memory.system import config, resources
from openclaw_memory.text import literals
from openclaw_memory.text.addresses import parse_address

from . import entries, prefixes, spec
from .entries import Entry
from .member import FOLDERS
from .screen import Screen, hosts_of, names, offered_by, secrets_of, value_of

_DEFAULT = "(default)"
_NO_OVERRIDE = ("rules", "issues")
KEYS = {"en": ("Name", "Role", "Wiki token"), "ru": ("Имя", "Роль", "Токен вики")}


class Rendered(NamedTuple):
    core: str
    conflicts: tuple[str, ...]
    notes: tuple[str, ...]


class Blueprint:
    def __init__(self, root: Path, files: dict[str, str], former_hosts: frozenset[str] = frozenset()) -> None:
        self.root = root
        self.files = files
        """Each file's text by its path in the fleet folder."""
        self._former_hosts = former_hosts
        self.spec = spec.parse(files.get(spec.FILE, ""), root / spec.FILE)
        self._by_role: dict[str | None, tuple[list[Entry], Screen]] = {}
        self._prefixes: dict[str, tuple[str, ...]] = {}
        self._folded = {file.casefold(): file for file in files}

    def under(self, folder: str) -> list[str]:
        return sorted(file for file in self.files if file.startswith(f"{folder}/"))

    def block(self, file: str) -> entries.Block:
        file = self._folded.get(file.casefold(), file)
        if file not in self.files:
            return entries.Block((), ())
        return entries.read(self.files[file], self.root, file, self._headings)

    @cached_property
    def _headings(self) -> entries.Headings:
        given = {name: self.spec.settings.get(name) for name in ("headings", "public_headings")}
        path = self.root / spec.FILE
        settings = config.check(config.load_yaml(json.dumps(given, default=str), path), config.Settings, path)
        return entries.Headings(tuple(settings.headings.items()), settings.public_headings)

    def check(self) -> list[str]:
        """Raise for what cannot be delivered; return notes on what can, but is probably not meant."""
        if not self.spec.roles:
            raise Problem(f"{self.root / spec.FILE} names no roles; restore the file, or add one under `roles`.")
        known = {*TITLES, *FOLDERS, *(gate for file in self.files for gate in _gates(file))}
        known |= {f"roles/{name}" for name in self.spec.roles} | {f"personal/{name}" for name in self.spec.agents}
        for name in self.spec.blocks.keys() - known:  # a renamed block must not lose its limits unnoticed
            where = spec.where(self.files[spec.FILE], self.root / spec.FILE, name)
            raise Problem(f"{where}: there is no block `{name}`; create blocks/{name}.md, or correct the name.")
        owners = {"roles": self.spec.roles, "vendor/roles": self.spec.roles}
        notes = [
            f"{file} reaches nobody, since {spec.FILE} has no such name."
            for folder, named in (owners | {"lessons": [*self.spec.roles, spec.EVERYONE]}).items()
            for file in self.under(folder)
            if Path(file).stem.casefold() not in map(str.casefold, named)
        ]
        return notes + [
            f"{file}, line {line} holds a secret, which is withheld; say where it is kept instead."
            for folder in ("vendor", "blocks", "roles", "personal")
            for file in self.under(folder)
            for line in self.block(file).secret_lines
        ]

    def screen(self, name: str | None) -> Screen:
        """What an agent may be told; for None, what every agent may."""
        role = self.spec.agents[name].role if name else None
        general = self._role(role)[1]
        own = secrets_of(self._own(name) if name else ())
        known = None if general.known is None else general.known | own.hidden | own.logins
        return Screen(general.hidden - own.hidden, known, general.logins - own.logins)

    def role_screen(self, role: str) -> Screen:
        """What a role may be told, before an agent's own blocks."""
        return self._role(role)[1]

    def wiki_prefixes(self, role: str) -> tuple[str, ...]:
        """The prefixes that a role mirrors; none when the fleet does not limit it."""
        if role not in self._prefixes:
            agents = [name for name, agent in self.spec.agents.items() if agent.role == role]
            own = [entry for name in agents for entry in self._own(name)]
            self._prefixes[role] = prefixes.of(self.spec, role, [*self.shared_with(role), *own], self._everything)
        return self._prefixes[role]

    def names_a_server(self, name: str, setting: str) -> bool:
        """Whether a setting's text gives away a server that an agent may not see. A web address may name its host."""
        hidden = self.screen(name).hidden
        servers = frozenset(word for word in hidden if parse_address(word))
        if not setting.startswith(("http://", "https://")):
            servers |= hidden & self.hosts
        return not Screen(servers, None, frozenset()).passes(setting)

    @cached_property
    def wiki_screen(self) -> Screen:
        """For the fleet's own wiki pages, which any role may mirror and which take no private fact at all."""
        general = self.screen(None)
        private = secrets_of(entry for entry in self._everything if entry.kind not in PUBLIC)
        return general._replace(hidden=general.hidden | (private.hidden - self._public_names(self._role(None)[0])))

    def given_to(self, name: str) -> frozenset[str]:
        """The limited blocks and sections that an agent's CORE.md draws on, its own servers included."""
        own = {entry.kind for entry in self._own(name)} & {"infrastructure"}
        return self.spec.view(self.spec.agents[name].role) | own

    def shared_with(self, role: str | None) -> list[Entry]:
        return self._role(role)[0]

    def facts_of(self, name: str) -> list[Entry]:
        """All that an agent's CORE.md draws on, before the screen."""
        return [*self.shared_with(self.spec.agents[name].role), *self._own(name)]

    def render(self, name: str) -> Rendered:
        screen, notes = self.screen(name), []
        shared = []
        for entry in self.shared_with(self.spec.agents[name].role):
            shared.append(_masked(entry, screen))
            if shared[-1] != entry:
                notes.append(f"{entry.file}: a server, a login or a path is withheld from `{shared[-1].line[:100]}`.")
        merged, conflicts = self._merge(name, shared)
        sections = entries.sections(merged, self.spec.language)
        text = resources.render(f"{self.spec.language}/fleet/CORE.md", name=name, sections=sections)
        return Rendered(text, tuple(conflicts), tuple(notes))

    def page(self, name: str) -> str:
        """An agent's wiki page: its public sections, as far as every role may see them."""
        merged = self._merge(name, self._role(None)[0])[0]
        public = [_masked(entry, self.wiki_screen) for entry in merged if entry.kind in PUBLIC and not entry.private]
        sections = entries.sections(public, self.spec.language)
        return resources.render(f"{self.spec.language}/fleet/page.md", name=name, sections=sections)

    @cached_property
    def company(self) -> list[Entry]:
        files = [
            *(file for file in self.under("vendor") if not file.startswith("vendor/roles/")),
            *self.under("blocks"),
        ]
        return [entry for file in files for entry in self.block(file).entries]

    @cached_property
    def _everything(self) -> list[Entry]:
        files = [*self.under("vendor/roles"), *self.under("roles"), *self.under("personal")]
        return [*self.company, *(entry for file in files for entry in self.block(file).entries)]

    def _own(self, name: str) -> list[Entry]:
        role = self.spec.agents[name].role
        files = (f"vendor/roles/{role}.md", f"roles/{role}.md", f"personal/{name}.md")
        return [entry for file in files for entry in self.block(file).entries]

    def _role(self, role: str | None) -> tuple[list[Entry], Screen]:
        """The vendor's and company's entries that a role gets, and the screen for all the rest."""
        if role not in self._by_role:
            gates = {file: _gates(file) for file in {entry.file for entry in self.company}}
            seen: list[Entry] = []
            unseen: list[Entry] = []
            for entry in self.company:
                allowed = all(self.spec.sees(role, gate) for gate in (entry.kind, *gates[entry.file]))
                (seen if allowed or is_wiki_token(entry) else unseen).append(entry)
            unseen += [each for each in self._everything[len(self.company) :] if not self.spec.sees(role, each.kind)]
            hidden = secrets_of(unseen)
            opened = [each for each in seen if each.kind in spec.GUARDED and self.spec.sees(role, each.kind)]
            given = secrets_of(opened)
            token = {path for each in seen if is_wiki_token(each) for path in literals.local_paths(value_of(each))}
            told = self._public_names(seen) | given.hidden | {x.text for path in token for x in names(path)}
            offered = {name for each in seen if each.kind in PUBLIC for name in offered_by(each)}
            known = None if self.spec.sees(role, "infrastructure") else told | offered | given.logins
            closed = hidden.hidden if known is None else hidden.hidden | self.hosts
            self._by_role[role] = seen, Screen(closed - told, known, hidden.logins - given.logins)
        return self._by_role[role]

    def _public_names(self, seen: Iterable[Entry]) -> frozenset[str]:
        """A name in a public section is no secret, unless it is a server's and is not offered as a service's."""
        public = [each for each in seen if each.kind in PUBLIC]
        offered = {name for each in public for name in offered_by(each)}
        found = {x.text for each in public for x in names(each.text) if not x.is_address}
        return frozenset(found - (self.hosts - offered))

    @cached_property
    def hosts(self) -> frozenset[str]:
        """Every server's name, those of earlier approvals included: logs and lessons go on using them."""
        return self._former_hosts.union(*(hosts_of(each) for each in self._everything if each.kind in spec.GUARDED))

    def _defaults(self, name: str, given: list[Entry]) -> Iterator[Entry]:
        wiki = self.spec.settings.get("wiki")
        token = wiki.get("token_file") if isinstance(wiki, dict) else None
        values = [name, _job_title(self.spec.agents[name].role, self.spec.language), token and f"`{token}`"]
        stated = [
            any(each.kind == "identity" and each.key.casefold() in keys for each in given)
            for keys in (("name", "имя"), ("role", "роль", "должность"))
        ] + [any(is_wiki_token(each) for each in given)]
        kinds = ("identity", "identity", "access")
        for kind, key, value, done in zip(kinds, KEYS[self.spec.language], values, stated, strict=True):
            if value and not done:
                yield Entry(_DEFAULT, kind, "", "", key, f"- {key}: {value}", "list")

    def _merge(self, name: str, shared: list[Entry]) -> tuple[list[Entry], list[str]]:
        """Later layers win, unless the vendor locked the fact. Rules and known issues add up."""
        given = sorted([*shared, *self._own(name)], key=_layer)
        merged, conflicts = list(self._defaults(name, given)), []
        places: dict[tuple[str, str, str], list[int]] = {}
        said = set()
        for entry in given:
            same = places.setdefault(entry.slot, []) if entry.key else []
            rivals = [
                at for at in same if merged[at].file != entry.file and _about_the_same(merged[at], entry, len(same))
            ]
            if not rivals:
                line = (entry.slot, entry.subheading, entry.line)
                if line not in said or entry.run != "list":
                    said.add(line)
                    same.append(len(merged))
                    merged.append(entry)
                continue
            old = merged[rivals[-1]]
            if old.line == entry.line:
                merged[rivals[-1]] = old._replace(locked=old.locked or entry.locked)
                if entry.file.startswith("personal/") and entry.kind not in _NO_OVERRIDE:
                    conflicts.append(f"Its own block repeats `{old.line}`; delete that copy, or it will go stale.")
            elif old.locked and not entry.file.startswith("vendor/"):
                conflicts.append(f"`{old.line}` is locked by {old.file}, so `{entry.line}` in {entry.file} is ignored.")
            elif entry.kind in _NO_OVERRIDE or _layer(old) == _layer(entry):
                merged.append(entry)
                if entry.kind not in _NO_OVERRIDE:
                    conflicts.append(f"{old.file} says `{old.line}` and {entry.file} `{entry.line}`; both are given.")
            else:
                merged[rivals[-1]] = entry._replace(subheading=entry.subheading or old.subheading)
                conflicts.append(f"`{entry.line}` in {entry.file} overrides `{old.line}` in {old.file}.")
        return merged, conflicts


def _job_title(role: str, language: str) -> str:
    """What an agent is told that it is, when no block says."""
    example = f"{language}/fleet/examples/roles/{role}.md"
    return _example_title(example) or role


@lru_cache(maxsize=64)
def _example_title(template: str) -> str | None:
    if not (resources.DATA / "templates" / f"{template}.j2").exists():
        return None
    return parse(resources.render(template), Path(template)).role


@lru_cache(maxsize=4096)
def is_wiki_token(entry: Entry) -> bool:
    """Whether an entry says where the wiki's token is, which every role may know."""
    line, key = entry.text.partition("\n")[0].casefold(), entry.key.casefold()
    named = re.search("token|токен", line) or re.search("key|ключ", key)
    return bool(named and re.search("wiki|вики", key or line)) and "ssh" not in entry.text.casefold()


def _gates(file: str) -> tuple[str, ...]:
    """The names under `blocks` that limit a whole file: its own, its folders' and what they stand for."""
    path = Path(spec.block_name(file))
    kinds = [kind for kind in map(entries.kind_named, path.parts) if kind == "infrastructure"]
    return (str(path), *map(str, path.parents[:-1]), *kinds)


def _layer(entry: Entry) -> int:
    folders = ("vendor/roles/", "vendor/", "blocks/", "roles/", "personal/")
    return next(rank for rank, folder in zip((1, 0, 2, 3, 4), folders, strict=True) if entry.file.startswith(folder))


def _about_the_same(old: Entry, new: Entry, namesakes: int) -> bool:
    """`OS` under `Server 1` is not `OS` under `Server 2`."""
    if old.subheading and new.subheading:
        return old.subheading.casefold() == new.subheading.casefold()
    return namesakes == 1 or old.subheading == new.subheading


@lru_cache(maxsize=8192)
def _masked(entry: Entry, screen: Screen) -> Entry:
    mask = screen.mask
    return entry._replace(
        text=mask(entry.text), subheading=mask(entry.subheading), title=mask(entry.title), header=mask(entry.header)
    )
