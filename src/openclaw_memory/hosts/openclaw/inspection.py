"""What OpenClaw's settings and folders say about our plugin, about strangers and about size limits."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, suppress
from typing import Any

from openclaw_memory import audience
from openclaw_memory.core import block
from openclaw_memory.core.prompt import size
from openclaw_memory.errors import Problem, StateUnavailable, describe
from openclaw_memory.hookspecs.health import Finding
from openclaw_memory.hookspecs.hosts import Setup
from openclaw_memory.language import tr, tr_later
from openclaw_memory.system import files
from openclaw_memory.system.blocks import LESSONS_BLOCK
from openclaw_memory.system.registry import Agent
from openclaw_memory.system.shared_state import LIMITS
from openclaw_memory.workspace import Workspace

from . import setup
from .events import USER_LIMIT, limits_of
from .program import PLUGIN_ID, OpenClaw, agent_settings

_SHOWN = ("AGENTS.md", "SOUL.md", "IDENTITY.md", "USER.md", "MEMORY.md")
"""In the order in which the host spends its total."""
_INSTALL = tr_later("Run `openclaw-memory install`, then `openclaw gateway restart`.")


def inspect(workspace: Workspace, agent: Agent) -> list[Finding]:
    host = OpenClaw.of(agent)
    try:
        config = host.config()
    except (Problem, OSError) as error:
        return [Finding("openclaw:settings", "fail", describe(error), tr("Correct OpenClaw's settings file."))]
    return [
        _plugin(workspace, host, config),
        _permissions(agent, host, config),
        _strangers(workspace, agent, config),
        *_sizes(workspace, agent, config),
    ]


def _plugin(workspace: Workspace, host: OpenClaw, config: dict[str, Any]) -> Finding:
    name = "openclaw:plugin"
    plugins = config.get("plugins", {})
    if not (host.home / "extensions" / PLUGIN_ID).is_dir():
        return Finding(name, "fail", tr("Our plugin is not installed in OpenClaw."), tr(_INSTALL))
    switches = {
        "plugins.enabled": plugins.get("enabled") is False,
        "plugins.deny": PLUGIN_ID in plugins.get("deny", []),
        "plugins.allow": PLUGIN_ID not in (plugins.get("allow") or [PLUGIN_ID]),
        f"plugins.entries.{PLUGIN_ID}.enabled": plugins.get("entries", {}).get(PLUGIN_ID, {}).get("enabled") is False,
    }
    if off := [setting for setting, stops_us in switches.items() if stops_us]:
        message = tr("Our plugin is switched off in OpenClaw by `{setting}`.", setting=off[0])
        return Finding(
            name,
            "fail",
            message,
            tr("Change that setting, or run `openclaw plugins enable {plugin}`.", plugin=PLUGIN_ID),
        )
    if not setup.is_current(workspace.hooks, host):
        return Finding(
            name, "fail", tr("The plugin in OpenClaw is not the one that this installation ships."), tr(_INSTALL)
        )
    return Finding(name, "ok", tr("Our plugin is installed in OpenClaw and current."))


def _permissions(agent: Agent, host: OpenClaw, config: dict[str, Any]) -> Finding:
    missing = setup.missing_permissions(config)
    hooks = config.get("plugins", {}).get("entries", {}).get(PLUGIN_ID, {}).get("hooks", {})
    if hooks.get("allowPromptInjection") is False:
        missing.append(f"plugins.entries.{PLUGIN_ID}.hooks.allowPromptInjection")
    if not missing:
        return Finding("openclaw:permissions", "ok", tr("The plugin has its hook and model permissions."))

    def grant() -> None:
        patch: dict[str, Any] = {}
        for setting in missing:
            group, name = setting.split(".")[-2:]
            patch.setdefault(group, {})[name] = True
        setup.back_up(host, Setup(agent))
        host.run("config", "patch", "--stdin", stdin=json.dumps({"plugins": {"entries": {PLUGIN_ID: patch}}}))

    message = tr("OpenClaw withholds a permission from our plugin: {missing}.", missing=", ".join(missing))
    return Finding("openclaw:permissions", "fail", message, tr("Run `openclaw-memory preflight --fix`."), grant)


def _strangers(workspace: Workspace, agent: Agent, config: dict[str, Any]) -> Finding:
    """In a shared session a stranger's turn sees the history of the owner's, whatever our hook withholds."""
    name = "openclaw:strangers"
    session = config.get("session", {})
    owners = [*workspace.settings.owners, *config.get("commands", {}).get("ownerAllowFrom", [])]
    people, groups = setup.admitted(config)
    policies = _direct_message_policies(config)
    talking = {channel for channel, policy in policies if policy != "disabled"}
    strangers = [tr("anyone on {channel}", channel=channel) for channel, policy in sorted(policies) if policy == "open"]
    shared = session.get("dmScope", "main") == "main" or session.get("scope") == "global"
    pairing = {channel for channel, policy in policies if policy == "pairing"}
    separate = tr("Run `openclaw config set session.dmScope per-channel-peer`.")
    if shared and pairing:
        try:
            people += [who for who in _paired(OpenClaw.of(agent)) if who.partition(":")[0] in pairing]
        except sqlite3.Error as error:
            message = tr(
                "Paired people share the owner's session, and OpenClaw's list of them cannot be read: {error}.",
                error=error,
            )
            return Finding(name, "fail", message, separate)
    strangers += [
        who for who in dict.fromkeys(people) if who.partition(":")[0] in talking and not audience.listed(who, owners)
    ]
    if shared and strangers:
        message = tr(
            "Strangers share the owner's session and can read its history: {strangers}.", strangers=", ".join(strangers)
        )
        fix = tr(
            "Run `openclaw config set session.dmScope per-channel-peer`, or name those whom you trust with "
            "`install --owner`."
        )
        return Finding(name, "fail", message, fix)
    trusted = workspace.settings.trusted_groups
    rooms = [chat for chat in _groups_in_main(agent, config, groups) if not audience.listed(chat, trusted)]
    if rooms:
        message = tr("Groups share the owner's session and can read its history: {rooms}.", rooms=", ".join(rooms))
        return Finding(
            name, "fail", message, tr("Take `groupScope: main` out of OpenClaw's settings, or trust the group.")
        )
    if shared and pairing:
        return Finding(name, "warn", tr("Anyone whom you pair with OpenClaw shares the owner's session."), separate)
    return Finding(name, "ok", tr("No stranger can share the owner's session."))


def _direct_message_policies(config: dict[str, Any]) -> set[tuple[str, str]]:
    """Each enabled channel with the policy of each of its accounts: `open`, `pairing`, `allowlist` or `disabled`."""
    policies = set()
    for channel, settings in config.get("channels", {}).items():
        if channel == "defaults" or not isinstance(settings, dict) or settings.get("enabled") is False:
            continue
        for account in [settings, *settings.get("accounts", {}).values()]:
            own = account.get("dmPolicy") or account.get("dm", {}).get("policy")
            policies.add((channel, own or settings.get("dmPolicy") or "pairing"))
    return policies


def _paired(host: OpenClaw) -> list[str]:
    """The people whom pairing has let in, as `channel:id`. They are not in the settings."""
    path = host.home / "state" / "openclaw.sqlite"
    if not path.exists():
        return []
    with closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True)) as db:
        rows = db.execute("SELECT channel_key, entry FROM channel_pairing_allow_entries ORDER BY 1, 2")
        return [f"{channel}:{who}" for channel, who in rows]


def _groups_in_main(agent: Agent, config: dict[str, Any], admitted: list[str]) -> Iterator[str]:
    any_group = tr("any group")
    if config.get("session", {}).get("groupScope") == "main":
        yield from admitted or [any_group]
    for binding in config.get("bindings", []):
        if binding.get("agentId") == agent.id and binding.get("session", {}).get("groupScope") == "main":
            match = binding.get("match", {})
            yield f"{match.get('channel')}:{match.get('peer', {}).get('id', any_group)}"


def _sizes(workspace: Workspace, agent: Agent, config: dict[str, Any]) -> Iterator[Finding]:
    limits = limits_of(agent_settings(config, agent.id))
    with suppress(StateUnavailable):
        if limits != block.limits(workspace):
            LIMITS.set(workspace.state, limits)
    left = limits.total
    whole = True
    for name in _SHOWN:
        path = workspace.root / name
        try:
            text = files.read_exact(path) or ""
            length = size((LESSONS_BLOCK.cut(text, path) if name == "MEMORY.md" else text).rstrip())
        except (Problem, OSError):
            continue  # the check of the files names the cause
        file_limit = min(limits.per_file, USER_LIMIT) if name == "USER.md" else limits.per_file
        room = min(file_limit, left)
        if length > room:
            whole = False
            message = tr(
                "{name} has {length:,} characters and OpenClaw shows {room:,}: the rest is cut off.",
                name=name,
                length=length,
                room=room,
            )
            yield Finding(f"openclaw:size:{name}", "fail", message, _how_to_fit(length, file_limit, limits.per_file))
        left -= min(length, room)
    if whole:
        message = tr(
            "OpenClaw shows the workspace's files whole: {used:,} of {total:,} characters.",
            used=limits.total - left,
            total=limits.total,
        )
        yield Finding("openclaw:size", "ok", message)


def _how_to_fit(length: int, file_limit: int, usual_limit: int) -> str:
    if length <= file_limit:
        setting = "bootstrapTotalMaxChars"
    elif file_limit == usual_limit:
        setting = "bootstrapMaxChars"
    else:  # no setting raises the limit of USER.md
        return tr("Shorten it.")
    return tr("Shorten it, or raise `agents.defaults.{setting}`.", setting=setting)
