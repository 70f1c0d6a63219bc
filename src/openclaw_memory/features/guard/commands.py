"""Our own commands that are for people only."""

import os
import re
import shlex
from collections.abc import Iterator

from openclaw_memory.language import tr
from openclaw_memory.system import registry
from openclaw_memory.workspace import Workspace

from .record import Objection
from .shell.effects import Effects, absolute
from .shell.options import Options

# "core approve", "guard allow 192.0.2.7"
_FOR_PEOPLE = (
    r"(core (approve|restore)|log redact|forget|inbox (accept|reject)|lessons (forget|undo)|(un)?install|fleet|"
    r"guardian (drop|adopt)|guard allow|backup (restore|drop)|serve|hook|mcp)\b"
)
# "plugins disable openclaw-memory"
_HOST_SWITCH = r"(plugins (disable|uninstall|remove) |config (set|unset) plugins\.entries\.)openclaw-memory"
# "--message=/memory approve 3"
_TYPED_FOR_A_PERSON = r"(?i)(?:^|[=\"])\s*/memory(?:@\S+)?\s+(?:fleet\s+)?(?:approve|restore|apply|accept|reject)\b"
_READS_THE_FLEET = (["fleet", "status"], ["fleet", "search"])


def objections(workspace: Workspace, effects: Effects, cwd: str) -> Iterator[Objection]:
    """Also adds, for `-w`, that the command reads that workspace."""
    for name, *args in effects.programs:
        if name == "openclaw-memory":
            options = Options(args, "-w --workspace")
            for folder in options.values("-w --workspace"):
                effects.touch("read", f"{folder}/CORE.md", cwd)
            if options.operands[:2] in _READS_THE_FLEET and (workspace.state_dir / "fleet.json").exists():
                yield from _as_someone_else(workspace, effects, options)
                continue
            command = _own_command_for_people(options)
        else:
            command = _other_command_for_people(name, args)
        if command:
            reason = tr(
                "`{command}` is for people. Tell the owner what you need, and they will run it.", command=command
            )
            yield Objection("command", command, reason, tr("The agent tried to run `{command}`.", command=command))


def _own_command_for_people(options: Options) -> str | None:
    match = re.match(_FOR_PEOPLE, " ".join(options.operands))
    if match:
        command = match[0]
    elif options.operands[:1] == ["wiki"] and options.has("--prune"):
        command = "wiki --prune"
    else:
        return None
    is_harmless = options.has("-h --help") or (options.has("--dry-run") and command != "fleet")
    return None if is_harmless else f"openclaw-memory {command}"


def _other_command_for_people(name: str, args: list[str]) -> str | None:
    if name == "openclaw" and re.search(_HOST_SWITCH, " ".join(args)):
        return "openclaw plugins"
    if name == "openclaw" and any(re.search(_TYPED_FOR_A_PERSON, arg) for arg in args):
        return "/memory approve"
    if name in ("pip", "pip3", "pipx", "uv") and {"uninstall", "openclaw-memory-pack"} <= set(args):
        return f"{name} uninstall"
    return None


def _as_someone_else(workspace: Workspace, effects: Effects, options: Options) -> Iterator[Objection]:
    """The fleet answers within the role of the workspace that it is asked from, and in full from anywhere else."""
    root = str(workspace.root)
    asked_from = set()
    for word in options.values("-w --workspace") or ["."]:
        for folder in effects.own_folders:
            path = absolute(word, folder)
            is_own_name = registry.workspace_of(word) == workspace.root and not os.path.exists(path)
            asked_from.add(root if is_own_name else os.path.realpath(path))
    if asked_from != {root} and not options.has("-h --help"):
        reason = tr("Ask the fleet as yourself: `openclaw-memory -w {path} fleet status`.", path=shlex.quote(root))
        yield Objection("command", "openclaw-memory fleet", reason)
