"""Our hooks in a host's settings file, beside the user's own."""

import json
import os
import re
import shlex
from pathlib import Path
from typing import Any

from openclaw_memory.errors import Problem
from openclaw_memory.language import tr
from openclaw_memory.system import files, resources

from .layout import Layout

Settings = dict[str, Any]
GATE = resources.DATA / "hooks" / "terminal" / "gate.sh"
_FIRST_INDENT = r"\n([ \t]+)"
_OUR_COMMAND = r"(?s)openclaw[-_]memory.* hook {host}$"  # python -m openclaw_memory -w /srv/app hook grok


def parse(text: str | None, path: Path) -> Settings:
    """Settings that we cannot read are never rewritten."""
    try:
        data = json.loads(files.normalise(text or "").strip(" ").rstrip() or "{}")
    except json.JSONDecodeError as error:
        raise Problem(
            tr(
                "{path}, line {line}: not valid JSON ({cause}); correct it.",
                path=path,
                line=error.lineno,
                cause=error.msg,
            )
        ) from None
    events = data.get("hooks", {}) if isinstance(data, dict) else None
    if not isinstance(events, dict) or not all(_are_groups(groups) for groups in events.values()):
        raise Problem(tr("{path}: `hooks` must map each event to a list of matcher groups; correct it.", path=path))
    result: Settings = data
    return result


def render(data: Settings, like: str | None) -> str:
    """JSON with the indentation and line endings that the file had."""
    indent = re.search(_FIRST_INDENT, like or "")
    text = json.dumps(data, indent=indent[1] if indent else 2, ensure_ascii=False) + "\n"
    return text.replace("\n", "\r\n") if "\r\n" in (like or "") else text


def wanted(host: Layout, root: Path) -> dict[str, list[Any]]:
    """The shipped hooks, pointed at this installation and this workspace."""
    shipped = resources.DATA / "hooks" / host.name / "hooks.json"
    events: dict[str, list[Any]] = json.loads(shipped.read_bytes())["hooks"]
    for (group,) in events.values():
        group["hooks"][0]["command"] = shlex.join([str(GATE), *_hook_command(host, root)])
    return events


def _hook_command(host: Layout, root: Path) -> list[str]:
    return [*resources.own_command(), "-w", str(root), "hook", host.name]


def without_gate(data: Settings, host: Layout, root: Path) -> list[str]:
    """The events whose hook starts this installation directly, as 0.1.0 had it. That works, only slower."""
    python, *words = _hook_command(host, root)
    events = []
    for event, groups in data.get("hooks", {}).items():
        for hook in (hook for group in groups if not group.get("matcher") for hook in group.get("hooks", [])):
            program = str(hook.get("command")).removesuffix(f" {shlex.join(words)}").strip("'")
            if os.path.dirname(program) == os.path.dirname(python) and os.path.isfile(program):
                events.append(event)
    return events


def missing(data: Settings, host: Layout, root: Path) -> list[str]:
    """The events for which the settings lack our current hook."""
    present = data.get("hooks", {})
    return [event for event, (group,) in wanted(host, root).items() if group not in present.get(event, [])]


def with_ours(data: Settings, host: Layout, root: Path) -> Settings:
    events = without_ours(data, host).get("hooks", {})
    added = {event: events.get(event, []) + ours for event, ours in wanted(host, root).items()}
    return data | {"hooks": events | added}


def without_ours(data: Settings, host: Layout) -> Settings:
    """The settings without our hooks, whichever installation wrote them, and without what that leaves empty."""
    events = {}
    for event, groups in data.get("hooks", {}).items():
        kept = []
        for group in groups:
            hooks = [hook for hook in group.get("hooks", []) if not _is_ours(hook, host)]
            if hooks:
                kept.append(group | {"hooks": hooks})
            elif not group.get("hooks"):  # the user left it empty
                kept.append(group)
        if kept:
            events[event] = kept
    if events:
        return data | {"hooks": events}
    return {key: value for key, value in data.items() if key != "hooks"}


def our_part(text: str, host: Layout) -> object:
    """Our hooks and what could switch them off; None for settings that the host could not read."""
    try:
        data = parse(text, Path(host.settings))
    except Problem:
        return None
    hooks = []
    for event, groups in sorted(data.get("hooks", {}).items()):
        for group in groups:
            hooks += [(event, group.get("matcher"), hook) for hook in group.get("hooks", []) if _is_ours(hook, host)]
    variables = data.get("env")
    ours = {name: variables[name] for name in variables if "OPENCLAW" in name} if isinstance(variables, dict) else {}
    return hooks, bool(data.get("disableAllHooks")), ours


def _is_ours(hook: Settings, host: Layout) -> bool:
    return re.search(_OUR_COMMAND.format(host=host.name), str(hook.get("command"))) is not None


def _are_groups(groups: object) -> bool:
    def objects(value: object) -> bool:
        return isinstance(value, list) and all(isinstance(item, dict) for item in value)

    return isinstance(groups, list) and objects(groups) and all(objects(group.get("hooks", [])) for group in groups)
