"""Our own commands that are for people only."""

import re
from collections.abc import Iterator

from .record import Objection
from .shell.effects import Effects
from .shell.options import Options

_FOR_PEOPLE = (
    r"(core (approve|restore)|log redact|forget|inbox (accept|reject)|lessons (forget|undo)|(un)?install|fleet|"
    r"guardian (drop|adopt)|guard allow|backup (restore|drop)|serve|hook|mcp)\b"
)
_HOST_SWITCH = r"(plugins (disable|uninstall|remove) |config (set|unset) plugins\.entries\.)openclaw-memory"


def objections(effects: Effects, cwd: str) -> Iterator[Objection]:
    """Also adds, for `-w`, that the command reads that workspace."""
    for name, *args in effects.programs:
        command = None
        if name == "openclaw" and re.search(_HOST_SWITCH, " ".join(args)):
            command = "openclaw plugins"
        elif name in ("pip", "pip3", "pipx", "uv") and {"uninstall", "openclaw-memory-pack"} <= set(args):
            command = f"{name} uninstall"
        elif name == "openclaw-memory":
            options = Options(args, "-w --workspace")
            for folder in options.values("-w --workspace"):
                effects.touch("read", f"{folder}/CORE.md", cwd)
            found = re.match(_FOR_PEOPLE, " ".join(options.operands))
            prunes = options.operands[:1] == ["wiki"] and options.has("--prune")
            harmless = options.has("-h --help") or (options.has("--dry-run") and not (found and found[0] == "fleet"))
            if (found or prunes) and not harmless:
                command = f"openclaw-memory {found[0] if found else 'wiki --prune'}"
        if command:
            reason = f"`{command}` is for people. Tell the owner what you need, and they will run it."
            yield Objection("command", command, reason, f"The agent tried to run `{command}`.")
