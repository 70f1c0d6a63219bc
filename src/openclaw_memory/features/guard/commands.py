"""Our own commands that are for people only."""

import os
import re
import shlex
from collections.abc import Iterator

from openclaw_memory.system import registry
from openclaw_memory.workspace import Workspace

from .record import Objection
from .shell.effects import Effects, absolute
from .shell.options import Options

_FOR_PEOPLE = (
    r"(core (approve|restore)|log redact|forget|inbox (accept|reject)|lessons (forget|undo)|(un)?install|fleet|"
    r"guardian (drop|adopt)|guard allow|backup (restore|drop)|serve|hook|mcp)\b"
)
_HOST_SWITCH = r"(plugins (disable|uninstall|remove) |config (set|unset) plugins\.entries\.)openclaw-memory"
_TYPED_FOR_A_PERSON = r"(?i)(?:^|[=\"])\s*/memory(?:@\S+)?\s+(?:fleet\s+)?(?:approve|restore|apply|accept|reject)\b"
_READS_THE_FLEET = (["fleet", "status"], ["fleet", "search"])


def objections(workspace: Workspace, effects: Effects, cwd: str) -> Iterator[Objection]:
    """Also adds, for `-w`, that the command reads that workspace."""
    for name, *args in effects.programs:
        command = None
        if name == "openclaw" and re.search(_HOST_SWITCH, " ".join(args)):
            command = "openclaw plugins"
        elif name == "openclaw" and any(re.search(_TYPED_FOR_A_PERSON, arg) for arg in args):
            command = "/memory approve"
        elif name in ("pip", "pip3", "pipx", "uv") and {"uninstall", "openclaw-memory-pack"} <= set(args):
            command = f"{name} uninstall"
        elif name == "openclaw-memory":
            options = Options(args, "-w --workspace")
            for folder in options.values("-w --workspace"):
                effects.touch("read", f"{folder}/CORE.md", cwd)
            if options.operands[:2] in _READS_THE_FLEET and (workspace.state_dir / "fleet.json").exists():
                yield from _as_someone_else(workspace, effects, options)
                continue
            found = re.match(_FOR_PEOPLE, " ".join(options.operands))
            prunes = options.operands[:1] == ["wiki"] and options.has("--prune")
            harmless = options.has("-h --help") or (options.has("--dry-run") and not (found and found[0] == "fleet"))
            if (found or prunes) and not harmless:
                command = f"openclaw-memory {found[0] if found else 'wiki --prune'}"
        if command:
            reason = f"`{command}` is for people. Tell the owner what you need, and they will run it."
            yield Objection("command", command, reason, f"The agent tried to run `{command}`.")


def _as_someone_else(workspace: Workspace, effects: Effects, options: Options) -> Iterator[Objection]:
    """The fleet answers within the role of the workspace that it is asked from, and in full from anywhere else."""
    words = options.values("-w --workspace") or ["."]
    asked_from = {
        str(workspace.root)
        if registry.workspace_of(word) == workspace.root and not os.path.exists(absolute(word, folder))
        else os.path.realpath(absolute(word, folder))
        for word in words
        for folder in effects.own_folders
    }
    if asked_from != {str(workspace.root)} and not options.has("-h --help"):
        reason = f"Ask the fleet as yourself: `openclaw-memory -w {shlex.quote(str(workspace.root))} fleet status`."
        yield Objection("command", "openclaw-memory fleet", reason)
