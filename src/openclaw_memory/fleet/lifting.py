"""What several agents' files share, and the block that gives it to them and tells nobody else of a server or a key."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from enum import IntEnum
from functools import cached_property
from itertools import groupby

from msgspec import Struct

from openclaw_memory.core.model import PUBLIC
from openclaw_memory.text import places
from openclaw_memory.text.addresses import parse_address
from openclaw_memory.text.markdown import one_line
from openclaw_memory.text.words import words

from . import entries, newcomer, spec
from .blueprint import Blueprint, is_wiki_token
from .entries import Entry
from .newcomer import Newcomer
from .screen import names, secrets_of, value_of

COMPANY = "blocks/"
"""Stands for the blocks that the fleet already has, among the agents."""
_NOTES = {"en": "notes", "ru": "заметки"}
_NUMBER = re.compile(r"^\d+[.)]\s+")  # "1. "
_WORD_OR_SIGN = re.compile(r"\w+|[<>=≤≥%$€₽+#]|(?<=\s)-(?=\d)")  # so that "< 5%" differs from "> 5"
_RELATIVE_PATH = re.compile(r"[^\W\d][\w-]*/[\w/-]+")  # company/team
_LONGEST_BLOCK_NAME = 200


class _Closeness(IntEnum):
    """How surely a unit belongs to a topic."""

    NONE = 0
    SAME_ADDRESS = 1
    SAME_KEY = 2
    SAME_KEY_AND_VALUE = 3


class Unit:
    """One agent's fact, rule or passage. It is lifted whole or not at all."""

    def __init__(self, holder: str, lines: list[Entry]) -> None:
        self.holder = holder
        self.lines = lines
        self.first = lines[0]
        is_fact = len(lines) == 1 and self.first.kind not in ("rules", "issues")
        self.key = self.first.key if is_fact else ""
        self.value = value_of(self.first) if self.key else "\n".join(_NUMBER.sub("", line.text) for line in lines)
        self.place = (self.first.kind, entries.letters(self.first.title), words(self.key))
        self.group = words(re.sub(newcomer.ANY_WAITING, "", self.first.subheading))
        self.said = _WORD_OR_SIGN.findall(self.value.casefold().replace("ё", "е"))

    @cached_property
    def anchor(self) -> str:
        """The address, URL or path that a fact is there to give."""
        if not self.key:
            return ""
        named = [place.text for place in places.find(self.value)] or _RELATIVE_PATH.findall(self.value)
        addresses = [text for text in named if parse_address(text)]
        return next(iter(addresses or named), "").rstrip("/")

    def agrees(self, other: "Unit") -> bool:
        return self.said == other.said or (bool(self.anchor) and self.anchor == other.anchor)

    def has_key_of(self, other: "Unit") -> bool:
        is_ungrouped = bool(self.key) and not (self.group and other.group)
        return self.place == other.place and (self.group == other.group or is_ungrouped)

    def is_server_of(self, other: "Unit") -> bool:
        are_servers = {self.first.kind, other.first.kind} == {"infrastructure"}
        return are_servers and self.anchor == other.anchor and parse_address(self.anchor) is not None


class Disagreement(Struct):
    fact: str
    values: dict[str, str]
    """By agent."""
    chosen: str | None
    """Whose value they all get; with None each keeps its own."""


class Lifting:
    """`blueprint` lists the newcomers already. `prefer` maps a fact's key, or "" for any, to whose value holds."""

    def __init__(
        self, blueprint: Blueprint, newcomers: list[Newcomer], prefer: Mapping[str, str], *, lift: bool = True
    ) -> None:
        self._blueprint = blueprint
        self._prefer = {" ".join(words(key)): name for key, name in prefer.items()}
        self._roles = {name: agent.role for name, agent in blueprint.spec.agents.items()}
        self._blank = {agent.name for agent in newcomers if all(fact.kind == "identity" for fact in agent.facts)}
        facts = [*blueprint.company, *(fact for agent in newcomers for fact in agent.facts)]
        self._hidden = secrets_of(fact for fact in facts if fact.kind in spec.GUARDED).hidden
        self.blocks: dict[str, list[Entry]] = {}
        """What each company block gains."""
        self.limits: dict[str, list[str]] = {}
        """The roles of the blocks that only some agents share."""
        self.personal = {agent.name: list(agent.facts) for agent in newcomers}
        self.taken: list[tuple[Unit, list[Entry]]] = []
        """What left a personal block, and the company's lines that stand for it."""
        self.disagreements: list[Disagreement] = []
        units = list(units_of(COMPANY, blueprint.company))
        units += [unit for agent in newcomers for unit in units_of(agent.name, agent.facts)]
        for topic in _topics(units):
            self._settle(topic, lift)

    def _settle(self, topic: list[Unit], lift: bool) -> None:
        company = topic[0] if topic[0].holder == COMPANY else None
        preferred = self._prefer.get(" ".join(words(topic[0].key))) or self._prefer.get("")
        chosen = next((unit for unit in topic if unit.holder == preferred and company in (None, unit)), None)
        leader = chosen or company or max(topic, key=lambda unit: sum(map(unit.agrees, topic)))
        agreeing = [unit for unit in topic if unit.agrees(leader)]
        if len(agreeing) < len(topic):
            values = {unit.holder: one_line(unit.value) for unit in topic}
            self.disagreements.append(Disagreement(leader.key, values, chosen.holder if chosen else None))
        giving_way = topic if chosen else agreeing
        holders = [unit for unit in giving_way if unit is not company]
        lines = company.lines if company else _common(agreeing, is_disputed=len(agreeing) < len(topic))
        if company:
            holders = [unit for unit in holders if company.first in self._blueprint.shared_with(self._role(unit))]
        else:
            holders = self._lift(lines, holders, topic) if lift else []
        for unit in holders:
            own = self.personal[unit.holder]
            at = own.index(unit.first)
            for line in unit.lines:
                own.remove(line)
            if unit in agreeing:
                own[at:at] = _rest(unit, Unit(COMPANY, lines), self._blueprint.spec.language)
            self.taken.append((unit, lines))

    def _lift(self, lines: list[Entry], holders: list[Unit], topic: list[Unit]) -> list[Unit]:
        """Put the lines into a block if one fits. Return the holders whom it reaches."""
        plan = self._blueprint.spec
        kind = lines[0].kind
        everyone = set(self._roles)
        gates = [kind]
        is_secret = kind in spec.GUARDED or any(newcomer.tells_a_secret(line, self._hidden) for line in lines)
        if any(map(is_wiki_token, lines)):  # every role gets that line, whichever block it is in
            if {unit.holder for unit in holders} != everyone or len(holders) < 2:
                return []
            self.blocks.setdefault(f"blocks/{'shared' if kind == 'other' else kind}.md", []).extend(lines)
            return holders
        if is_secret and kind not in spec.GUARDED:
            gates.append("infrastructure")
        allowed = {name for name, role in self._roles.items() if all(plan.sees(role, gate) for gate in gates)}
        holders = [unit for unit in holders if unit.holder in allowed]
        have = {unit.holder for unit in holders}
        if kind in spec.GUARDED:
            is_for_all = bool(have) and have == allowed
        elif is_secret or kind == "other" or len(have) < 2:
            is_for_all = False
        elif kind in ("team", "services", "map") and not lines[0].private and len(have) * 2 > len(allowed):
            is_for_all = True  # strangers are told of it already
        elif any(names(line.text) for line in lines):
            is_for_all = have == allowed
        else:  # one that disagrees with most keeps its own value, which overrides the company's
            is_for_all = allowed - self._blank <= {unit.holder for unit in topic} and len(have) * 2 > len(topic)
        if is_for_all:
            self.blocks.setdefault(f"blocks/{kind}.md", []).extend(lines)
            return holders
        roles = sorted({self._roles[name] for name in have} - {self._roles[name] for name in everyone - have})
        holders = [unit for unit in holders if self._role(unit) in roles]
        if len(holders) < 2:
            return []
        block = "-".join(["shared", *roles])[:_LONGEST_BLOCK_NAME]
        self.limits[block] = roles
        self.blocks.setdefault(f"blocks/{block}.md", []).extend(lines)
        return holders

    def _role(self, unit: Unit) -> str:
        return self._roles[unit.holder]


def personal_block(blueprint: Blueprint, agent: Newcomer) -> str:
    """An agent's facts, less those that the company gives it: a copy would override them for ever, and go stale."""
    language = blueprint.spec.language
    kept = Lifting(blueprint, [agent], {}, lift=False).personal[agent.name]
    return entries.append("", newcomer.as_written(kept, language), language)


def units_of(holder: str, facts: list[Entry]) -> Iterator[Unit]:
    for (kind, *_), part in groupby(facts, lambda fact: (fact.kind, fact.title, fact.subheading)):
        if kind == "identity":
            continue
        lines = list(part)
        is_led = kind in PUBLIC and any(map(entries.leads_to, lines, lines[1:]))
        passage = []
        for line in lines:
            is_step = bool(_NUMBER.match(line.text)) and kind not in ("rules", "issues") and not line.key
            if (line.key or line.run == "list") and not is_led and not is_step:
                yield Unit(holder, [line])
            else:
                passage.append(line)
        if passage:
            yield Unit(holder, passage)


def _topics(units: list[Unit]) -> list[list[Unit]]:
    """The units that are about one thing, at most one of each agent's."""
    uses = Counter((unit.holder, str(unit.place), str(unit.group)) for unit in units)
    topics: list[list[Unit]] = []

    def has_one_meaning(unit: Unit) -> bool:
        return bool(unit.key) and uses[unit.holder, str(unit.place), str(unit.group)] == 1

    def closeness(unit: Unit, topic: list[Unit]) -> _Closeness:
        if topic[-1].holder == unit.holder or topic[0].first.kind != unit.first.kind:
            return _Closeness.NONE
        namesakes = [other for other in topic if unit.has_key_of(other)]
        if any(map(unit.agrees, namesakes)):
            return _Closeness.SAME_KEY_AND_VALUE
        if has_one_meaning(unit) and any(map(has_one_meaning, namesakes)):
            return _Closeness.SAME_KEY
        return _Closeness.SAME_ADDRESS if any(map(unit.is_server_of, topic)) else _Closeness.NONE

    for unit in units:
        best = max(topics, key=lambda topic: closeness(unit, topic), default=None)
        if best and closeness(unit, best):
            best.append(unit)
        else:
            topics.append([unit])
    return topics


def _common(agreeing: list[Unit], is_disputed: bool) -> list[Entry]:
    """What they all say: the shortest wording if it adds nothing to any, and else the bare address or path."""
    shortest = min(agreeing, key=lambda unit: len(unit.said))
    key = Counter(unit.key for unit in agreeing).most_common(1)[0][0]
    lines = shortest.lines
    is_in_all = all(set(shortest.said) <= set(unit.said) for unit in agreeing) and words(key) == words(shortest.key)
    if shortest.anchor and (not is_in_all or (is_disputed and shortest.first.kind in spec.GUARDED)):
        value = f"`{shortest.anchor}`" if f"`{shortest.anchor}" in shortest.value else shortest.anchor
        named = next(unit.first for unit in agreeing if unit.key == key)
        lines = [named.as_fact(key, value)]
    elif len(lines) == 1 and "\n" not in lines[0].text:
        lines = [lines[0]._replace(text=_NUMBER.sub("- ", lines[0].text))]
    is_private = all(unit.first.private for unit in agreeing)
    return [line._replace(private=is_private) for line in lines]


def _rest(unit: Unit, lifted: Unit, language: str) -> list[Entry]:
    """What an agent knew beside the lifted fact, without the address: that is to stand in one place."""
    is_renamed = words(unit.key) != words(lifted.key)
    if set(unit.said) <= set(lifted.said) and not is_renamed:
        return []
    cells = [cell.strip() for cell in unit.value.split("|")]
    labels = [label.strip() for label in unit.first.header.partition("\n")[0].strip("|").split("|")[1:]]
    if len(labels) == len(cells):
        cells = [
            f"{label} — {cell}" for label, cell in zip(labels, cells, strict=True) if cell.strip("`") != unit.anchor
        ]
    label = " ".join(filter(None, [lifted.first.subheading if is_renamed else "", lifted.key]))
    value = "; ".join(cells) if unit.first.header else unit.value
    anchor = re.escape(unit.anchor)
    whole_anchor = rf"`{anchor}/?`|{anchor}(?![\w/]|\.\w)"  # not the 192.0.2.1 in 192.0.2.10
    value = re.sub(whole_anchor, lambda _: f"[{label}]", value)
    if is_renamed and f"[{label}]" not in value:
        value = f"[{label}] {value}".strip()
    key = unit.key if is_renamed else f"{unit.key.replace('**', '')} ({_NOTES[language]})"
    return [unit.first.as_fact(key, value)]
