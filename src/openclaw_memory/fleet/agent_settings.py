"""The `settings` of fleet.yaml as one agent gets them: without those that would tell it of a server."""

import json
import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from openclaw_memory.language import tr
from openclaw_memory.system import files

from .blueprint import Blueprint
from .screen import Screen

_WITH_THEIR_ADDRESS = {"learn.url": ("learn.model", "learn.key_file"), "wiki.url": ("wiki.publish",)}
"""Settings that mean nothing, or something else, without the address."""
_PATTERN_SYNTAX = re.compile(r"\\[bBsSwWdD][*+?]?|\.[*+]|[()|^$]")  # \b, \s+, .* or a bracket
_PART_OF_AN_ADDRESS = re.compile(r"\d\.\d+\.")  # 192.0.2.


def of(blueprint: Blueprint, name: str) -> tuple[dict[str, object], list[str]]:
    """What an agent gets, and a note for each setting that would have told it of a server."""
    plan = blueprint.spec
    settings = _dotted(plan.settings)
    is_telling = partial(blueprint.names_a_server, name)
    notes = []
    for key, value in list(settings.items()):
        if key == "guard.rules":
            rule_settings, _ = _house_rules(blueprint, name)
            settings |= rule_settings
            continue
        telling = list(filter(is_telling, _texts(value)))
        if not telling:
            continue
        if key == "guard.allow":
            settings[key] = [address for address in _texts(value) if address not in telling]
            continue
        for unwanted in (key, *_WITH_THEIR_ADDRESS.get(key, ())):
            settings.pop(unwanted, None)
        notes.append(
            tr(
                "fleet.yaml: `{name}` is withheld, since it names a server that this role may not see; "
                "use a web address with a host name.",
                name=key,
            )
        )
    if prefixes := blueprint.wiki_prefixes(plan.agents[name].role):
        settings["wiki.prefixes"] = list(prefixes)
    return settings, notes


def write_closed_rules(blueprint: Blueprint, name: str) -> None:
    _, closed = _house_rules(blueprint, name)
    if closed:
        files.write_text(_rules_file(blueprint, name), json.dumps(closed, ensure_ascii=False))


def _house_rules(blueprint: Blueprint, name: str) -> tuple[dict[str, object], list[dict[str, Any]]]:
    """The settings for its rules, and the rules that name a server. Those bind it from a file closed to it."""
    screen = blueprint.screen(name)
    shown = []
    closed = []
    for rule in (blueprint.spec.settings.get("guard") or {}).get("rules") or ():
        message = screen.mask(rule["message"])
        if message == rule["message"] and not _may_tell(rule["pattern"], screen):
            shown.append(rule)
        else:
            closed.append({**rule, "message": message})
    if not closed:
        return {}, []
    return {"guard.rules": shown, "guard.rules_file": str(_rules_file(blueprint, name))}, closed


def _rules_file(blueprint: Blueprint, name: str) -> Path:
    return blueprint.root / ".state" / "rules-v1" / f"{name}.json"


def _dotted(settings: dict[str, Any]) -> dict[str, object]:
    flat: dict[str, object] = {}
    for name, value in settings.items():
        if isinstance(value, dict):
            flat |= {f"{name}.{key}": inner for key, inner in value.items()}
        else:
            flat[name] = value
    return flat


def _texts(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict):
        yield from _texts(list(value.values()))
    elif isinstance(value, list):
        for item in value:
            yield from _texts(item)


def _may_tell(pattern: str, screen: Screen) -> bool:
    """A pattern spells a name in many ways, so one that matches a hidden name, or holds part of an address, counts."""
    plain = _PATTERN_SYNTAX.sub(" ", pattern).replace("[.]", ".").replace("\\", "")
    if not screen.passes(plain) or (screen.known is not None and _PART_OF_AN_ADDRESS.search(plain)):
        return True
    return any(re.search(pattern, name, re.IGNORECASE) for name in screen.hidden)
