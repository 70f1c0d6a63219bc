"""Running every check on a call or a reply, and turning the objections into one verdict."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import islice
from typing import Any

from openclaw_memory import audience
from openclaw_memory.errors import describe
from openclaw_memory.features import guard
from openclaw_memory.hookspecs.agent import Verdict
from openclaw_memory.language import tr, tr_later
from openclaw_memory.session import Session
from openclaw_memory.text.words import digest
from openclaw_memory.workspace import Workspace

from . import record
from .calls import effects_of, strings, unwrapped
from .record import Objection
from .settings import rules_of, settings_of
from .shell.effects import Effects, Text

_MAX_RULE_TEXT = 100_000
_MAX_OBJECTIONS_A_CHECK = 20
_REASONS_GIVEN = 3
_LONG_TEXT = 10_000
"""Past this, loading the check on addresses costs less than looking for their shape first."""
# Part of "192.0.2.7", "10.0.0.$n" or "2001:db8::7"
_ADDRESS_SHAPE = r"\.\d+\.\d+\.[\d${]|::|:\w+:\w+:"
_FAULTS = {
    "commands": tr_later("The guard could not check commands: {error}"),
    "privacy": tr_later("The guard could not check privacy: {error}"),
    "the record": tr_later("The guard could not check the record: {error}"),
    "files": tr_later("The guard could not check files: {error}"),
    "addresses": tr_later("The guard could not check addresses: {error}"),
    "former values": tr_later("The guard could not check former values: {error}"),
    "house rules": tr_later("The guard could not check house rules: {error}"),
}
"""By the name of the check that broke."""

Check = Callable[[], Iterable[Objection]]


def call(workspace: Workspace, session: Session, tool: str, params: dict[str, Any]) -> Verdict | None:
    tool, params = unwrapped(tool, params)
    trusted = audience.is_trusted(workspace, session)
    effects = effects_of(workspace, session, tool, params)
    checks: dict[str, Check] = {}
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
    return _verdict(workspace, session, record.REPLY, checks)


def _others_conversations(workspace: Workspace, session: Session, effects: Effects) -> Iterator[Objection]:
    hears = audience.rights(workspace, session).hears
    if audience.EVERYTHING in hears:
        return
    objections = list(guard.privacy.others_conversations(workspace, effects))
    is_sole_owner = audience.OPERATORS in hears and not workspace.settings.members
    if objections and (not is_sole_owner or guard.privacy.record_holds_more_than(workspace, hears)):
        yield from objections


def _files(workspace: Workspace, session: Session, effects: Effects, trusted: bool) -> Iterator[Objection]:
    if effects.touches:
        yield from guard.touches.objections(workspace, session, effects.touches, trusted)


def _addresses(
    workspace: Workspace, session: Session, params: dict[str, Any], effects: Effects, discloses: bool
) -> Iterator[Objection]:
    may_hold_one = any(len(text) > _LONG_TEXT or re.search(_ADDRESS_SHAPE, text) for _, text in strings(params))
    if may_hold_one or effects.hosts or effects.script_hosts:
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
            message = rule.message.strip() if trusted else tr("its text is withheld in this chat; ask the owner.")
            subject = rule.pattern if rule in settings_of(workspace).rules else digest(rule.pattern)
            if rule.action == "deny":
                yield Objection("rule", subject, tr("A house rule forbids this: {message}", message=message))
            elif guard.knowledge.is_first_reminder(workspace, session, subject):
                reason = tr("A reminder, given once; then repeat the call: {message}", message=message)
                yield Objection("reminder", subject, reason)


def _verdict(workspace: Workspace, session: Session, tool: str, checks: Mapping[str, Check]) -> Verdict | None:
    objections = _objections(workspace, checks)
    if not objections:
        return None
    would_leak = any(objection.kind == "private" for objection in objections)
    stops = settings_of(workspace).mode == "block" or would_leak
    lines = [tr("Memory guard: {reason}", reason=objection.reason) for objection in objections[:_REASONS_GIVEN]]
    reason = "\n".join(dict.fromkeys(lines))
    try:
        record.save(workspace, session, tool, objections[0], stops)
        if not stops:
            workspace.state.set("guard:warning", reason, session.id)
    except Exception as error:
        fault = tr("The guard could not record a block: {error}", error=describe(error))
        workspace.state.fault("once:guard:record", fault)
    return {"verdict": "block" if stops else "allow", "reason": reason}


def _objections(workspace: Workspace, checks: Mapping[str, Check]) -> list[Objection]:
    """One for each subject. A check that breaks is a fault and lets the call through; the other checks still count."""
    by_subject: dict[str, Objection] = {}
    for name, check in checks.items():
        try:
            for objection in islice(check(), _MAX_OBJECTIONS_A_CHECK):
                by_subject.setdefault(objection.subject, objection)
        except Exception as error:
            workspace.state.fault(f"once:guard:{name}", tr(_FAULTS[name], error=describe(error)))
    return list(by_subject.values())
