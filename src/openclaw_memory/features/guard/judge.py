"""Running every check on a call or a reply, and turning the objections into one verdict."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import islice
from typing import Any

from openclaw_memory import audience
from openclaw_memory.errors import describe
from openclaw_memory.features import guard
from openclaw_memory.hookspecs.agent import Verdict
from openclaw_memory.session import Session
from openclaw_memory.text.words import digest
from openclaw_memory.workspace import Workspace

from . import record
from .calls import effects_of, strings, unwrapped
from .record import SIGNATURE, Objection
from .settings import rules_of, settings_of
from .shell.effects import Effects, Text

_MAX_RULE_TEXT = 100_000
_ADDRESS_SHAPE = r"\.\d+\.\d+\.[\d${]|::|:\w+:\w+:"


def call(workspace: Workspace, session: Session, tool: str, params: dict[str, Any]) -> Verdict | None:
    tool, params = unwrapped(tool, params)
    trusted, effects = audience.is_trusted(workspace, session), effects_of(workspace, session, tool, params)
    checks: dict[str, Callable[[], Iterable[Objection]]] = {}
    if effects.programs:
        checks["commands"] = lambda: guard.commands.objections(workspace, effects, session.cwd or str(workspace.root))
    if not trusted:
        checks["privacy"] = lambda: guard.privacy.objections(workspace, session, tool, params, effects)
    elif effects.touches or effects.programs:
        checks["the record"] = lambda: _others_conversations(workspace, session, effects)
    checks["files"] = lambda: _files(workspace, session, effects, trusted)
    checks["addresses"] = lambda: _addresses(workspace, session, params, effects, trusted)
    checks["former values"] = lambda: guard.former.objections(workspace, session, params, effects, trusted)
    checks["house rules"] = lambda: _house_rules(workspace, session, tool, params, trusted)
    return _verdict(workspace, session, tool, checks)


def reply(workspace: Workspace, session: Session, text: str) -> Verdict | None:
    # A cron run's reply may be delivered to any chat, and the correction goes with it.
    discloses = session.kind != "cron" and audience.is_trusted(workspace, session)
    effects = Effects(texts=[Text(text)])
    checks = {"addresses": lambda: _addresses(workspace, session, {"text": text}, effects, discloses)}
    return _verdict(workspace, session, "reply", checks)


def _others_conversations(workspace: Workspace, session: Session, effects: Effects) -> Iterator[Objection]:
    hears = audience.rights(workspace, session).hears
    is_sole_owner = audience.OPERATORS in hears and not workspace.settings.members
    if not (audience.EVERYTHING in hears or is_sole_owner):
        yield from guard.privacy.others_conversations(workspace, effects)


def _files(workspace: Workspace, session: Session, effects: Effects, trusted: bool) -> Iterator[Objection]:
    if effects.touches:
        yield from guard.protection.objections(workspace, session, effects.touches, trusted)


def _addresses(
    workspace: Workspace, session: Session, params: dict[str, Any], effects: Effects, discloses: bool
) -> Iterator[Objection]:
    numbered = any(len(text) > 10_000 or re.search(_ADDRESS_SHAPE, text) for _, text in strings(params))
    if numbered or effects.hosts or effects.script_hosts:
        yield from guard.addresses.objections(workspace, session, params, effects, discloses)


def _house_rules(
    workspace: Workspace, session: Session, tool: str, params: dict[str, Any], trusted: bool
) -> Iterator[Objection]:
    text = None
    for rule in rules_of(workspace):
        if rule.tools and tool not in rule.tools:
            continue
        text = text or "\n".join(value[:_MAX_RULE_TEXT] for _, value in strings(params))
        if re.search(rule.pattern, text, re.IGNORECASE | re.MULTILINE):
            message = rule.message.strip() if trusted else "its text is withheld in this chat; ask the owner."
            subject = rule.pattern if rule in settings_of(workspace).rules else digest(rule.pattern)
            if rule.action == "deny":
                yield Objection("rule", subject, f"A house rule forbids this: {message}")
            elif guard.knowledge.is_first_reminder(workspace, session, subject):
                yield Objection("reminder", subject, f"A reminder, given once; then repeat the call: {message}")


def _verdict(
    workspace: Workspace, session: Session, tool: str, checks: Mapping[str, Callable[[], Iterable[Objection]]]
) -> Verdict | None:
    """A check that breaks is a fault and lets the call through; the other checks still count."""
    found: dict[str, Objection] = {}
    for name, check in checks.items():
        try:
            for objection in islice(check(), 20):
                found.setdefault(objection.subject, objection)
        except Exception as error:
            workspace.state.fault(f"once:guard:{name}", f"The guard could not check {name}: {describe(error)}")
    if not found:
        return None
    objections = list(found.values())[:3]
    stops = settings_of(workspace).mode == "block" or any(each.kind == "private" for each in found.values())
    reason = "\n".join(dict.fromkeys(f"{SIGNATURE} {each.reason}" for each in objections))
    try:
        record.save(workspace, session, tool, objections[0], stops)
        if not stops:
            workspace.state.set("guard:warning", reason, session.id)
    except Exception as error:
        workspace.state.fault("once:guard:record", f"The guard could not record a block: {describe(error)}")
    return {"verdict": "block" if stops else "allow", "reason": reason}
