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
from openclaw_memory.language import tr
from openclaw_memory.system import config, resources
from openclaw_memory.text import literals
from openclaw_memory.text.addresses import parse_address

from . import entries, merging, prefixes, spec
from .entries import Entry
from .member import FOLDERS
from .screen import Screen, hosts_of, names, offered_by, secrets_of, value_of

_DEFAULT = "(default)"
"""Stands for the file of a line that the fleet fills in itself."""

NAME_KEYS = ("name", "имя")
ROLE_KEYS = ("role", "роль", "должность")


class _Keys(NamedTuple):
    name: str
    role: str
    wiki_token: str


KEYS = {"en": _Keys("Name", "Role", "Wiki token"), "ru": _Keys("Имя", "Роль", "Токен вики")}


class Rendered(NamedTuple):
    core: str
    conflicts: tuple[str, ...]
    notes: tuple[str, ...]


class _View(NamedTuple):
    """A role's part of the vendor's and the company's blocks."""

    entries: list[Entry]
    screen: Screen
    """For all the rest."""


class Blueprint:
    def __init__(self, root: Path, files: dict[str, str], former_hosts: frozenset[str] = frozenset()) -> None:
        self.root = root
        self.files = files
        """Each file's text by its path in the fleet folder."""
        self._former_hosts = former_hosts
        self.spec = spec.parse(files.get(spec.FILE, ""), root / spec.FILE)
        self._by_role: dict[str | None, _View] = {}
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

    def entries_in(self, files: Iterable[str]) -> list[Entry]:
        return [entry for file in files for entry in self.block(file).entries]

    def own_files(self, name: str) -> tuple[str, str, str]:
        """The vendor's block for an agent's role, the company's block for it, and the agent's personal block."""
        role = self.spec.agents[name].role
        return f"vendor/roles/{role}.md", f"roles/{role}.md", f"personal/{name}.md"

    def check(self) -> list[str]:
        """Raise for what cannot be delivered; return notes on what can, but is probably not meant."""
        path = self.root / spec.FILE
        if not self.spec.roles:
            raise Problem(tr("{path} names no roles; restore the file, or add one under `roles`.", path=path))
        known = {*TITLES, *FOLDERS, *(gate for file in self.files for gate in _gates(file))}
        known |= {f"roles/{name}" for name in self.spec.roles}
        known |= {f"personal/{name}" for name in self.spec.agents}
        for name in self.spec.blocks.keys() - known:  # a renamed block must not lose its limits unnoticed
            where = spec.where(self.files[spec.FILE], path, name)
            raise Problem(
                tr(
                    "{where}: there is no block `{name}`; create blocks/{name}.md, or correct the name.",
                    where=where,
                    name=name,
                )
            )
        return [*self._files_for_nobody(), *self._secrets()]

    def _files_for_nobody(self) -> Iterator[str]:
        roles = [role.casefold() for role in self.spec.roles]
        readers = {"roles": roles, "vendor/roles": roles, "lessons": [*roles, spec.EVERYONE]}
        for folder, named in readers.items():
            for file in self.under(folder):
                if Path(file).stem.casefold() not in named:
                    yield tr("{file} reaches nobody, since fleet.yaml has no such name.", file=file)

    def _secrets(self) -> Iterator[str]:
        for folder in ("vendor", "blocks", "roles", "personal"):
            for file in self.under(folder):
                for line in self.block(file).secret_lines:
                    yield tr(
                        "{file}, line {line} holds a secret, which is withheld; say where it is kept instead.",
                        file=file,
                        line=line,
                    )

    def screen(self, name: str | None) -> Screen:
        """What an agent may be told; for None, what every agent may."""
        role = self.spec.agents[name].role if name else None
        general = self._view(role).screen
        own = secrets_of(self._own(name) if name else ())
        known = None if general.known is None else general.known | own.hidden | own.logins
        return Screen(general.hidden - own.hidden, known, general.logins - own.logins)

    def role_screen(self, role: str) -> Screen:
        """What a role may be told, before an agent's own blocks."""
        return self._view(role).screen

    def wiki_prefixes(self, role: str) -> tuple[str, ...]:
        """The prefixes that a role mirrors; none when the fleet does not limit it."""
        if role not in self._prefixes:
            own = [entry for name in self.spec.agents_in(role) for entry in self._own(name)]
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
        return general._replace(hidden=general.hidden | (private.hidden - self._public_names(self.shared_with(None))))

    def given_to(self, name: str) -> frozenset[str]:
        """The limited blocks and sections that an agent's CORE.md draws on, its own servers included."""
        own = {entry.kind for entry in self._own(name)} & {"infrastructure"}
        return self.spec.view(self.spec.agents[name].role) | own

    def shared_with(self, role: str | None) -> list[Entry]:
        return self._view(role).entries

    def facts_of(self, name: str) -> list[Entry]:
        """All that an agent's CORE.md draws on, before the screen."""
        return [*self.shared_with(self.spec.agents[name].role), *self._own(name)]

    def render(self, name: str) -> Rendered:
        screen = self.screen(name)
        notes = []
        shared = []
        for entry in self.shared_with(self.spec.agents[name].role):
            masked = _masked(entry, screen)
            shared.append(masked)
            if masked != entry:
                notes.append(
                    tr(
                        "{file}: a server, a login or a path is withheld from `{excerpt}`.",
                        file=entry.file,
                        excerpt=masked.excerpt,
                    )
                )
        merged, conflicts = self._merge(name, shared)
        sections = entries.sections(merged, self.spec.language)
        text = resources.render(f"{self.spec.language}/fleet/CORE.md", name=name, sections=sections)
        return Rendered(text, tuple(conflicts), tuple(notes))

    def page(self, name: str) -> str:
        """An agent's wiki page: its public sections, as far as every role may see them."""
        merged, _conflicts = self._merge(name, self.shared_with(None))
        public = [_masked(entry, self.wiki_screen) for entry in merged if entry.kind in PUBLIC and not entry.private]
        sections = entries.sections(public, self.spec.language)
        return resources.render(f"{self.spec.language}/fleet/page.md", name=name, sections=sections)

    @cached_property
    def company(self) -> list[Entry]:
        """The entries of the vendor's and the company's blocks, before any role's limits."""
        vendors = [file for file in self.under("vendor") if not file.startswith("vendor/roles/")]
        return self.entries_in([*vendors, *self.under("blocks")])

    @cached_property
    def unshared(self) -> list[Entry]:
        """The entries of every role's and every agent's own blocks."""
        return self.entries_in([*self.under("vendor/roles"), *self.under("roles"), *self.under("personal")])

    @cached_property
    def _everything(self) -> list[Entry]:
        return [*self.company, *self.unshared]

    def _own(self, name: str) -> list[Entry]:
        return self.entries_in(self.own_files(name))

    def _view(self, role: str | None) -> _View:
        if role not in self._by_role:
            gates = {file: _gates(file) for file in {entry.file for entry in self.company}}
            seen = []
            unseen = []
            for entry in self.company:
                is_allowed = all(self.spec.sees(role, gate) for gate in (entry.kind, *gates[entry.file]))
                if is_allowed or is_wiki_token(entry):
                    seen.append(entry)
                else:
                    unseen.append(entry)
            unseen += [entry for entry in self.unshared if not self.spec.sees(role, entry.kind)]
            self._by_role[role] = _View(seen, self._screen_for(role, seen, unseen))
        return self._by_role[role]

    def _screen_for(self, role: str | None, seen: list[Entry], unseen: list[Entry]) -> Screen:
        """It hides what only the unseen entries give away."""
        kept = secrets_of(unseen)
        given = secrets_of(entry for entry in seen if entry.kind in spec.GUARDED and self.spec.sees(role, entry.kind))
        told = self._public_names(seen) | given.hidden | _token_names(seen)
        logins = kept.logins - given.logins
        if self.spec.sees(role, "infrastructure"):
            return Screen(kept.hidden - told, None, logins)
        return Screen((kept.hidden | self.hosts) - told, told | _offered(seen) | given.logins, logins)

    def _public_names(self, seen: list[Entry]) -> frozenset[str]:
        """A name in a public section is no secret, unless it is a server's and is not offered as a service's."""
        public = [entry for entry in seen if entry.kind in PUBLIC]
        written = {name.text for entry in public for name in names(entry.text) if not name.is_address}
        return frozenset(written - (self.hosts - _offered(seen)))

    @cached_property
    def hosts(self) -> frozenset[str]:
        """Every server's name, those of earlier approvals included: logs and lessons go on using them."""
        return self._former_hosts.union(*(hosts_of(entry) for entry in self._everything if entry.kind in spec.GUARDED))

    def _defaults(self, name: str, given: list[Entry]) -> Iterator[Entry]:
        """The agent's name, its role and where the wiki's token is, unless a block says so."""
        keys = KEYS[self.spec.language]
        stated = {entry.key.casefold() for entry in given if entry.kind == "identity"}
        if stated.isdisjoint(NAME_KEYS):
            yield entries.fact(_DEFAULT, "identity", keys.name, name)
        if stated.isdisjoint(ROLE_KEYS):
            title = _job_title(self.spec.agents[name].role, self.spec.language)
            yield entries.fact(_DEFAULT, "identity", keys.role, title)
        wiki = self.spec.settings.get("wiki")
        token = wiki.get("token_file") if isinstance(wiki, dict) else None
        if token and not any(map(is_wiki_token, given)):
            yield entries.fact(_DEFAULT, "access", keys.wiki_token, f"`{token}`")

    def _merge(self, name: str, shared: list[Entry]) -> tuple[list[Entry], list[str]]:
        given = [*shared, *self._own(name)]
        return merging.merge(list(self._defaults(name, given)), given)


def _offered(seen: list[Entry]) -> set[str]:
    return {name for entry in seen if entry.kind in PUBLIC for name in offered_by(entry)}


def _token_names(seen: list[Entry]) -> set[str]:
    """The names in the path of the wiki's token."""
    paths = {path for entry in seen if is_wiki_token(entry) for path in literals.local_paths(value_of(entry))}
    return {name.text for path in paths for name in names(path)}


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
    line = entry.text.partition("\n")[0].casefold()
    key = entry.key.casefold()
    named = re.search("token|токен", line) or re.search("key|ключ", key)
    return bool(named and re.search("wiki|вики", key or line)) and "ssh" not in entry.text.casefold()


def _gates(file: str) -> tuple[str, ...]:
    """The names under `blocks` that limit a whole file: its own, its folders' and what they stand for."""
    path = Path(spec.block_name(file))
    kinds = [kind for kind in map(entries.kind_named, path.parts) if kind == "infrastructure"]
    return (str(path), *map(str, path.parents[:-1]), *kinds)


@lru_cache(maxsize=8192)
def _masked(entry: Entry, screen: Screen) -> Entry:
    mask = screen.mask
    return entry._replace(
        text=mask(entry.text), subheading=mask(entry.subheading), title=mask(entry.title), header=mask(entry.header)
    )
