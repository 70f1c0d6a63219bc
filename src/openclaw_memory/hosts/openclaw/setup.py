"""Installing our plugin into OpenClaw. Its settings change only through its own command."""

import json
import re
import shutil
import tempfile
from pathlib import Path
from typing import Any

from openclaw_memory import __version__, audience
from openclaw_memory.core import block
from openclaw_memory.core.setup import trust
from openclaw_memory.errors import Problem
from openclaw_memory.hookspecs.hosts import Setup
from openclaw_memory.language import speaking, tr
from openclaw_memory.plugins.caller import Hooks
from openclaw_memory.plugins.surface import describe_surface
from openclaw_memory.system import files, registry, resources
from openclaw_memory.system.blocks import LESSONS_BLOCK
from openclaw_memory.system.registry import Agent
from openclaw_memory.system.shared_state import LIMITS
from openclaw_memory.workspace import Workspace

from .events import FALLBACK, limits_of, when_down
from .program import PLUGIN_ID, OpenClaw, agent_entries, agent_settings

PERMISSIONS = {
    "hooks": {"allowConversationAccess": True},
    "llm": {"allowAgentIdOverride": True, "allowModelOverride": True},
}
_LANGUAGES = ("en", "ru")


def agents() -> list[Agent]:
    """The host's agents, its default one first."""
    host = OpenClaw.find()
    if host is None:
        return []
    host.require_supported()
    known = []
    for entry in sorted(host.json("agents", "list"), key=lambda entry: not entry.get("isDefault")):
        workspace = Path(entry["workspace"]).expanduser().resolve()
        store = host.home / "agents" / entry["id"]
        known.append(Agent(entry["id"], str(workspace), "openclaw", str(host.home), host.program, str(store)))
    return known


def locate(folder: Path | None, agent_id: str | None) -> Agent | None:
    known = agents()
    fitting = [agent for agent in known if agent_id in (None, agent.id) and folder in (None, Path(agent.workspace))]
    if known and not fitting:
        choices = ", ".join(f"{agent.id} ({agent.workspace})" for agent in known)
        raise Problem(
            tr(
                "OpenClaw has no such agent; choose one with --agent: {choices}. For another folder, create an "
                "agent with `openclaw agents add`, or use `--host none`.",
                choices=choices,
            )
        )
    return min(fitting, key=lambda agent: Path(agent.workspace) != Path.cwd(), default=None)


def new_workspace(agent_id: str) -> Path | None:
    host = OpenClaw.find()
    return host.home / f"workspace-{agent_id}" if host else None


def add_agent(folder: Path, agent_id: str) -> None:
    host = OpenClaw.find()
    if host is None:
        raise Problem(tr("The `openclaw` command was not found; put it on PATH, or use `--host none`."))
    if agent_id != "main" and agent_id not in agent_entries(host.config()):
        host.require_supported()
        back_up(host, Setup(Agent(agent_id, str(folder), "openclaw")))
        host.run("agents", "add", agent_id, "--workspace", str(folder), "--non-interactive")


def install(workspace: Workspace, setup: Setup) -> None:
    host = OpenClaw.of(setup.agent)
    config = host.config()
    entry = config.get("plugins", {}).get("entries", {}).get(PLUGIN_ID, {})
    wanted = plugin_files(workspace.hooks, host)
    current = is_current(workspace.hooks, host)
    permitted = entry.get("enabled") and not missing_permissions(config)  # `uninstall` leaves the plugin switched off
    if not (current and permitted):
        back_up(host, setup)
        setup.next_steps.append(tr("If the gateway is running, restart it: `openclaw gateway restart`."))
    if not current:
        setup.do(tr("Install the plugin and its skills into OpenClaw"), lambda: _install_plugin(host, wanted))
    if not permitted:
        setup.do(tr("Grant the plugin its hook and model permissions"), lambda: grant_permissions(host))
    if not setup.dry_run:
        LIMITS.set(workspace.state, limits_of(agent_settings(config, setup.agent.id)))
        block.refresh(workspace)
    _propose_trust(workspace, setup, config)
    for skill in (resources.DATA / "skills").iterdir():
        if (host.home / "skills" / skill.name / "SKILL.md").exists():
            setup.notes.append(
                tr("{folder} will shadow our skill; rename it to use ours.", folder=host.home / "skills" / skill.name)
            )


def uninstall(setup: Setup) -> None:
    host = OpenClaw.of(setup.agent)
    others = [agent.id for agent in registry.agents() if agent.home == setup.agent.home and agent != setup.agent]
    if others:
        setup.notes.append(tr("The plugin stays in OpenClaw for {others}.", others=", ".join(others)))
    elif (host.home / "extensions" / PLUGIN_ID).exists():
        back_up(host, setup)
        setup.do(tr("Remove the plugin from OpenClaw"), lambda: host.run("plugins", "uninstall", PLUGIN_ID, "--force"))


def missing_permissions(config: dict[str, Any]) -> list[str]:
    """The settings that our plugin needs and does not have."""
    entry = config.get("plugins", {}).get("entries", {}).get(PLUGIN_ID, {})
    return [
        f"plugins.entries.{PLUGIN_ID}.{group}.{name}"
        for group, names in PERMISSIONS.items()
        for name in names
        if entry.get(group, {}).get(name) is not True
    ]


def grant_permissions(host: OpenClaw) -> None:
    patch = {"plugins": {"entries": {PLUGIN_ID: {"enabled": True, **PERMISSIONS}}}}
    host.run("config", "patch", "--stdin", stdin=json.dumps(patch))


def plugin_files(hooks: Hooks, host: OpenClaw) -> dict[str, str]:
    """The plugin's folder: the forwarder, the skills, and the manifest and surface made from the loaded plugins."""
    surface = describe_surface(hooks)
    # The host reserves /learn.
    commands = [
        {**command, "name": "distill" if command["name"] == "learn" else command["name"], "runs": command["name"]}
        for command in surface["commands"]
    ]
    # The lessons' block in MEMORY.md, as a pattern for JavaScript
    mirror = rf"{re.escape(LESSONS_BLOCK.start)}.*?({re.escape(LESSONS_BLOCK.end)}\s*|$)".replace("\\ ", " ")
    tools = [tool["name"] for tool in surface["tools"]]
    generated = {
        "surface.json": {
            **surface,
            **FALLBACK,
            "whenDown": when_down(),
            "commands": commands,
            "command": resources.own_command(),
            "home": str(host.home),
            "mirror": mirror,
            "build": f"{__version__}+{resources.build()}",  # after an upgrade the gateway must start a new `serve`
        },
        "openclaw.plugin.json": {
            "id": PLUGIN_ID,
            "name": PLUGIN_ID,
            "description": "Hard facts every turn, a log, search, lessons and a guard",
            "activation": {"onStartup": True},
            "skills": ["./skills"],
            "contracts": {"tools": tools, "agentToolResultMiddleware": ["openclaw"]},
            "toolMetadata": {name: {"profiles": ["coding", "messaging"]} for name in tools},
            "configSchema": {"type": "object", "additionalProperties": False, "properties": {}},
        },
    }
    shipped = {path.name: path for path in (resources.DATA / "hooks" / "openclaw").iterdir()}
    shipped |= {str(path.relative_to(resources.DATA)): path for path in (resources.DATA / "skills").glob("*/*.md")}
    texts = {name: path.read_text("utf-8") for name, path in shipped.items()}
    return texts | {name: json.dumps(data, indent=2) + "\n" for name, data in generated.items()}


def is_current(hooks: Hooks, host: OpenClaw) -> bool:
    """In any language: a gateway's agents share one plugin, which has the words of the one that installed it."""
    folder = host.home / "extensions" / PLUGIN_ID
    for code in _LANGUAGES:
        with speaking(code):
            wanted = plugin_files(hooks, host)
        if all(files.read_exact(folder / name) == text for name, text in wanted.items()):
            return True
    return False


def _install_plugin(host: OpenClaw, wanted: dict[str, str]) -> None:
    with tempfile.TemporaryDirectory() as folder:
        for name, text in wanted.items():
            files.write_text(Path(folder, name), text)
        host.run("plugins", "install", folder, "--force", "--accept-capabilities")


def back_up(host: OpenClaw, setup: Setup) -> None:
    """The host's command strips comments from its settings, and rotates its own backups away."""
    path = host.config_file
    earlier = sorted(path.parent.glob(f"{path.name}.before-{PLUGIN_ID}-*"))
    if path.exists() and all(copy.read_bytes() != path.read_bytes() for copy in earlier):
        copy = path.with_name(f"{path.name}.before-{PLUGIN_ID}-{len(earlier) + 1}")
        setup.do(
            tr("Keep a copy of OpenClaw's settings, comments and all, as {copy}", copy=copy),
            lambda: shutil.copy2(path, copy),
        )


def admitted(config: dict[str, Any]) -> tuple[list[str], list[str]]:
    """The people and the groups that the host's channels let in, as `channel:id`."""
    people = []
    groups = []
    for channel, settings in config.get("channels", {}).items():
        if not isinstance(settings, dict):
            continue
        prefix = rf"^({channel}|tg|user):"
        for account in [settings, *settings.get("accounts", {}).values()]:
            ids = [re.sub(prefix, "", str(who)) for who in account.get("allowFrom", [])]
            people += [f"{channel}:{who}" for who in ids if who != "*"]
            groups += [f"{channel}:{chat}" for chat in account.get("groups", {}) if chat != "*"]
    return list(dict.fromkeys(people)), list(dict.fromkeys(groups))


def _propose_trust(workspace: Workspace, setup: Setup, config: dict[str, Any]) -> None:
    people, groups = admitted(config)
    owners = [*workspace.settings.owners, *setup.owners, *config.get("commands", {}).get("ownerAllowFrom", [])]
    proposals = (
        ("owners", "--owner", people, [*owners, *workspace.settings.members]),
        ("trusted_groups", "--trust-group", groups, [*workspace.settings.trusted_groups, *setup.groups]),
    )
    for setting, flag, candidates, known in proposals:
        for who in candidates:
            if audience.listed(who, known):
                continue
            if setup.confirm(
                tr("OpenClaw talks to {who}. May that chat see private memory, such as servers?", who=who)
            ):
                trust(workspace, setup, setting, (who,))
            else:
                setup.notes.append(
                    tr("{who} gets no private memory; to trust it, run `install {flag} {who}`.", who=who, flag=flag)
                )
