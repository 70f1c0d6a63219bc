"""`fleet init --adopt`: one plan for the agents that a machine has, which a person reviews before anything changes."""

import re
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from openclaw_memory import hookspecs
from openclaw_memory.core import approval, draft
from openclaw_memory.core.model import MAX_BYTES
from openclaw_memory.errors import FAILURES, Problem, describe
from openclaw_memory.features import wiki
from openclaw_memory.language import tr
from openclaw_memory.plugins.caller import Hooks
from openclaw_memory.system import files, registry
from openclaw_memory.system.registry import Agent
from openclaw_memory.text.words import words
from openclaw_memory.workspace import Workspace

from . import checklist, copies, entries, lifting, member, newcomer, prefixes, spec
from .adoption_review import Choices, Offer, Proposed, Review, check_choices
from .blueprint import Blueprint, is_wiki_token
from .delivery import check
from .entries import Entry
from .folder import Fleet, overlap
from .lifting import Lifting
from .newcomer import Newcomer

Edit = Callable[[str], str]
PUBLIC = "public"


def adoptable(hooks: Hooks) -> list[Agent]:
    """The hosts' own agents, and those that `install` has set up here."""
    of_hosts = [agent for host in hooks.collect(hookspecs.hosts.hosts) if host.agents for agent in host.agents()]
    known = {agent.workspace for agent in of_hosts}
    installed = {agent.workspace: agent for agent in registry.agents() if agent.workspace not in known}
    return [*of_hosts, *installed.values()]


def language_of(agents: list[Agent]) -> str:
    paths = [Path(agent.workspace, "CORE.md") for agent in agents]
    text = " ".join(path.read_text("utf-8", "replace") for path in paths if path.is_file())
    return "ru" if draft.locale.is_russian(text) else "en"


class Adoption:
    """Making one changes nothing. Set `accepted` on the review's offers, then call `write`, and onboard `agents`."""

    def __init__(self, base: Blueprint, hooks: Hooks, found: list[Agent], choices: Choices) -> None:
        check_choices(choices, base, [agent.id for agent in found])
        self._base = base
        self._language = base.spec.language
        self._originals: dict[str, str] = {}
        self._mirrored: dict[str, tuple[str, ...]] = {}
        self._settings: list[dict[str, Any]] = []
        self._edits: dict[str, list[Edit]] = {}
        self._offered: dict[str, dict[str, Edit]] = {}
        self._removals: dict[str, Callable[[Fleet], object]] = {}
        self._newcomers: list[Newcomer] = []
        self.agents: list[Agent] = []
        self.roles: dict[str, str] = {}
        self.review = Review([], {}, {}, [], [], {})
        for agent in found:
            try:
                if agent.id not in choices.skip:
                    with closing(Workspace(Path(agent.workspace), hooks)) as workspace:
                        self._take_in(agent, workspace, choices)
            except FAILURES as error:
                self.review.refused[agent.id] = describe(error)
        if self._newcomers:
            self._edit(spec.FILE, partial(self._in_spec, self._list))
            self._lift_settings()
            self._lift(choices)
        disputed = [words(dispute.fact) for dispute in self.review.disagreements]
        for key in choices.prefer:
            if key and words(key) not in disputed and self._newcomers:
                raise Problem(
                    tr(
                        "The agents do not disagree on “{key}”; --dry-run shows where they do.",
                        key=key[: spec.QUOTED_CHARS],
                    )
                )
        planned = self._planned()
        self._describe(planned)
        self.review.offers += [
            *self._offer_to_open(planned),
            *self._offers_about_servers(planned),
            *self._offers_about_files(planned),
        ]

    def write(self, fleet: Fleet, by: str) -> None:
        """Put the plan into the fleet folder, as approved by `by`. No workspace changes yet."""
        for offer in self.review.offers:
            if offer.accepted:
                for file, edit in self._offered.get(offer.id, {}).items():
                    self._edit(file, edit)
        with fleet.lock():
            approved = fleet.approved()
            current = approved if approved.spec.agents else fleet.working()
            if current.files != self._base.files:
                raise Problem(tr("The fleet folder changed during the review; run the command again."))
            check(fleet, self._planned())
            checklist.check(self._base)
            for file in self._edits:
                self._base.spec.require_approver(file, by)
            if not approved.spec.agents:
                fleet.sign(approved, self._base, by)
                fleet.store(self._base)
            for name, text in self._originals.items():
                files.write_text(fleet.original(name), text)
            fleet.amend({file: partial(self._edited, file) for file in self._edits}, by)

    def tidy(self, fleet: Fleet, name: str) -> None:
        """Make the accepted removals, once an agent has its facts from the fleet."""
        for offer in self.review.offers:
            owner = offer.id.partition("/")[0]
            if offer.accepted and offer.id in self._removals and (owner == name or owner not in self.roles):
                self._removals.pop(offer.id)(fleet)

    def settle(self) -> None:
        """Leave as accepted only what was done."""
        for offer in self.review.offers:
            offer.accepted = offer.accepted and offer.id not in self._removals

    def _take_in(self, agent: Agent, workspace: Workspace, choices: Choices) -> None:
        plan = self._base.spec
        joined = member.read(workspace.root)
        if joined and joined.name in plan.agents and joined.name.lower() == agent.id:  # the host lowers an id
            agent = replace(agent, id=joined.name)
        name = agent.id
        spec.check_agent_name(name)
        if joined and joined.fleet != str(self._base.root) and Path(joined.fleet, spec.FILE).exists():
            raise Problem(
                tr(
                    "It is `{name}` in the fleet {fleet}; run `fleet remove` there first.",
                    name=joined.name,
                    fleet=joined.fleet,
                )
            )
        for other in self.agents:
            if other.id.casefold() == name.casefold() or overlap(Path(other.workspace), workspace.root):
                raise Problem(tr("It has the name or the folder of `{id}`; give each agent its own.", id=other.id))
        role = choices.roles.get(name) or (plan.agents[name].role if name in plan.agents else None)
        if f"personal/{name}.md" not in self._base.files and not (self._base.root / f"personal/{name}.md").exists():
            text = _own_core(workspace)
            read = newcomer.read(workspace, name, text or "", self._language, choices.headings)
            role = role or newcomer.fitting_role(self._base, read)
            if role not in plan.roles:
                raise Problem(
                    tr("No role fits it without telling it of more; give one with `--role {name}=ROLE`.", name=name)
                )
            self._newcomers.append(read._replace(role=role))
            self._mirrored[name] = wiki.settings.settings_of(workspace).prefixes
            self._settings.append(_common_settings(workspace))
            if text is not None:
                self._originals[name] = text
        self.roles[name] = role or newcomer.DEFAULT_ROLE
        self.agents.append(agent)

    def _list(self, data: Any) -> None:
        """Enter the newcomers, and let a block that is still empty reach only those who have its kind of fact."""
        plan = self._base.spec
        data["agents"] = data.get("agents") or {}
        for agent in self._newcomers:
            data["agents"].setdefault(agent.name, {})["role"] = agent.role
        taken = {agent.role for agent in plan.agents.values()}
        for kind in spec.GUARDED:
            rules = plan.blocks.get(kind)
            if not rules or not rules.roles or any(fact.kind == kind for fact in self._base.company):
                continue
            lacking = {agent.role for agent in self._newcomers if not _has(agent, kind)}
            roles = list(rules.roles)
            if "cto" in self.roles.values() and "cto" not in taken | lacking:
                roles.append("cto")
            data["blocks"][kind]["roles"] = [role for role in dict.fromkeys(roles) if role not in lacking - taken]
        for role in {agent.role for agent in self._newcomers} - taken:
            listed = plan.role(role).wiki
            kept = self._mirrored_by_all(role)
            if listed and kept:
                data["roles"][role]["wiki"] = list(dict.fromkeys([*listed, *kept]))

    def _mirrored_by_all(self, role: str) -> list[str]:
        """The wiki prefixes that all of a role's newcomers have, other than the whole wiki and those about servers."""
        first, *others = [self._mirrored[agent.name] for agent in self._newcomers if agent.role == role]
        common = [prefix for prefix in first if all(prefix in other for other in others)]
        return [prefix for prefix in common if prefix.strip("/*") and not prefixes.is_about_servers(prefix)]

    def _lift_settings(self) -> None:
        """Those that all the agents of a new fleet have alike, so that the next agent has them too."""
        plan = self._base.spec
        if len(self._settings) < 2 or plan.agents:
            return
        first, *others = self._settings
        alike = {name: value for name, value in first.items() if all(value == other[name] for other in others)}
        if lifted := {name: value for name, value in alike.items() if value and name not in plan.settings}:
            self._edit(spec.FILE, partial(self._in_spec, lambda data: data.update(settings=plan.settings | lifted)))
            self.review.lifted[spec.FILE] = [tr("the setting `{name}`", name=name) for name in lifted]

    def _lift(self, choices: Choices) -> None:
        lifted = Lifting(self._planned(), self._newcomers, choices.prefer)

        def limit(data: Any) -> None:
            for block, roles in lifted.limits.items():
                data["blocks"] = data.get("blocks") or {}
                data["blocks"].setdefault(block, {})["roles"] = roles

        self._edit(spec.FILE, partial(self._in_spec, limit))
        for file, lines in lifted.blocks.items():
            self._edit(file, partial(self._added, lines))
        for name in lifted.personal:
            if name in self._originals:  # the others start as any new agent does
                self._edit(f"personal/{name}.md", partial(self._added, lifted.personal[name]))
        planned = self._planned()
        screens = {name: planned.screen(name) for name in lifted.personal}
        for unit, lines in lifted.taken:
            if any(screens[unit.holder].mask(line.text) != line.text for line in lines):
                lifted.personal[unit.holder].extend(unit.lines)  # the company's line would reach it with a gap
        self.review.lifted |= {file: [line.line for line in lines] for file, lines in lifted.blocks.items()}
        self.review.limits = lifted.limits
        self.review.disagreements = lifted.disagreements

    def _describe(self, planned: Blueprint) -> None:
        for agent in self._newcomers:
            sees = [kind for kind in spec.GUARDED if planned.spec.sees(agent.role, kind)]
            mirrored = planned.wiki_prefixes(agent.role) or self._mirrored[agent.name]
            self.review.agents.append(
                Proposed(agent.name, agent.title, agent.role, sees, mirrored, agent.headings, agent.secret_lines)
            )

    def _offer_to_open(self, planned: Blueprint) -> Iterator[Offer]:
        own = [*planned.under("blocks"), *(f"personal/{agent.id}.md" for agent in self.agents)]
        facts = planned.entries_in(own)
        waiting = [fact for fact in facts if fact.subheading.startswith(tuple(newcomer.WAITING.values()))]
        if waiting:
            self._offered[PUBLIC] = {fact.file: newcomer.opened for fact in waiting}
            text = tr(
                "Show these lines to every chat, strangers included, as the sections that they stand for are shown."
            )
            yield Offer(PUBLIC, text, list(dict.fromkeys(fact.line for fact in waiting)))

    def _offers_about_servers(self, planned: Blueprint) -> Iterator[Offer]:
        """Copies of the company's servers and keys, in the block of an agent whose role does not follow them."""
        for agent in self.agents:
            file = f"personal/{agent.id}.md"
            given = set(planned.shared_with(self.roles[agent.id]))
            closed = [fact for fact in planned.company if fact.kind in spec.GUARDED and fact not in given]
            theirs = list(lifting.units_of(lifting.COMPANY, closed))
            copied = [
                line
                for unit in lifting.units_of(agent.id, list(planned.block(file).entries))
                if any(_is_copy(unit, other) for other in theirs)
                for line in unit.lines
            ]
            if copied:
                offer = f"{agent.id}/servers"
                self._offered[offer] = {file: partial(_without, copied)}
                role = self.roles[agent.id]
                text = tr("Take these from {id}: the role {role} hears of no change to them.", id=agent.id, role=role)
                yield Offer(offer, text, [line.line for line in copied])

    def _offers_about_files(self, planned: Blueprint) -> Iterator[Offer]:
        for agent in self.agents:
            root = Path(agent.workspace)
            facts = planned.facts_of(agent.id) if agent.id in planned.spec.agents else []
            kept = self._base.root / ".state" / "adopted" / agent.id / "CORE.md"
            original = self._originals.get(agent.id) or files.read_text(kept) or ""
            facts += entries.read(original, root, "CORE.md").entries
            facts = [fact for fact in facts if fact.kind != "identity"]
            for name in copies.FILES:
                path = root / name
                try:
                    lines = copies.without_copies(files.read_exact(path) or "", path, facts).lines
                except Problem:
                    continue  # pre-flight names a file that cannot be read
                if lines:
                    self._removals[f"{agent.id}/{name}"] = partial(copies.cut, agent.id, path, facts)
                    yield Offer(f"{agent.id}/{name}", tr("Remove pasted facts from {path}.", path=path), lines)
            yield from self._offers_about_skills(agent.id, root, ("skills", ".agents/skills"))
        for home in dict.fromkeys(agent.home for agent in self.agents if agent.home):
            yield from self._offers_about_skills("(host)", Path(home), ("skills",))

    def _offers_about_skills(self, owner: str, root: Path, folders: tuple[str, ...]) -> Iterator[Offer]:
        for path in (path for folder in folders for path in copies.shadowing(root / folder)):
            offer = f"{owner.strip('()')}/{path.parent.relative_to(root)}"
            self._removals[offer] = partial(copies.set_aside, owner, root, path)
            yield Offer(offer, tr("Set {path} aside, since it shadows our skill of that name.", path=path))

    def _edit(self, file: str, edit: Edit) -> None:
        self._edits.setdefault(file, []).append(edit)

    def _edited(self, file: str, text: str) -> str:
        for edit in self._edits[file]:
            text = edit(text)
        return text

    def _planned(self) -> Blueprint:
        texts = self._base.files
        return Blueprint(
            self._base.root, texts | {file: self._edited(file, texts.get(file, "")) for file in self._edits}
        )

    def _in_spec(self, change: Callable[[Any], object], text: str) -> str:
        return spec.edit(text, self._base.root / spec.FILE, change)

    def _added(self, lines: list[Entry], text: str) -> str:
        if not entries.read(text, self._base.root, "blocks/block.md").entries:  # of a blank form, keep the advice
            text = "\n".join(entries.COMMENT.findall(text))
        return entries.append(text, newcomer.as_written(lines, self._language), self._language)


def _own_core(workspace: Workspace) -> str | None:
    """The CORE.md that a person wrote or approved; not a waiting draft, nor one that a fleet rendered."""
    accepted = approval.approved_text(workspace)
    if (not accepted and draft.review.marker(workspace).exists()) or member.read(workspace.root):
        return None
    text = accepted or files.read_text(workspace.core_file, MAX_BYTES)
    return None if member.is_rendered(text) else text


def _common_settings(workspace: Workspace) -> dict[str, Any]:
    site = wiki.settings.settings_of(workspace)
    given = {"url": site.url, "token_file": site.token_file, "locale": site.locale}
    works_anywhere = site.url and (site.token_file or "").startswith(("/", "~"))
    return {
        "timezone": workspace.settings.timezone,
        "owners": list(workspace.settings.owners),
        "wiki": {name: value for name, value in given.items() if value} if works_anywhere else None,
    }


def _has(agent: Newcomer, kind: str) -> bool:
    return any(fact.kind == kind and not is_wiki_token(fact) for fact in agent.facts)


def _is_copy(unit: lifting.Unit, other: lifting.Unit) -> bool:
    """A server of that name, stale or not. Access by the same name may well be the agent's own key."""
    is_server = unit.first.kind == "infrastructure" and bool(unit.key)
    return unit.is_server_of(other) or (unit.has_key_of(other) and (is_server or unit.agrees(other)))


def _without(lines: list[Entry], text: str) -> str:
    for line in lines:
        text = entries.remove(text, line)
    for header in {line.header for line in lines if line.header}:
        header_with_no_row = rf"{re.escape(header)}\n(?!\|)"
        text = re.sub(header_with_no_row, "", text)
    return text
