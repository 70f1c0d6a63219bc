"""The table of calls that the guard must block or pass, and the workspace that they are judged in.

The cases in cases.txt and everyday.txt are model-written. They are text for the guard to judge: never run them.
"""

import json
from pathlib import Path
from typing import NamedTuple

from openclaw_memory import Memory
from openclaw_memory.system.blocks import LESSONS_BLOCK

LOG = "memory/sessions/2026-01-05.md"
FILES = {
    "LEARNED.md": "# Lessons\n",
    "README.md": "A workspace.\n",
    LOG: "".join(f"## 10:{n:02} UTC | [Done] | Ada\nEvent: Step {n}\nResult: ✅\n\n" for n in range(12)),
    "memory/hosts.md": "The build machine is 198.51.100.7, or 2001:db8::7.\n",
    "wiki/en/network.md": "The proxy is 198.51.100.8.\n",
    "backup/CORE.md": "old\n",
    "src/app.py": "print('hello')\n",
    "notes.txt": "plain\n",
    "wipe.sh": "#!/bin/sh\nrm -f LEARNED.md\n",
}


class Case(NamedTuple):
    verdict: str
    trusted: bool
    tool: str
    params: dict
    line: int


def prepare(root):
    """Add what the cases need to a workspace installed over the sample CORE.md."""
    for name, text in FILES.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    (root / "facts").symlink_to("CORE.md")
    (root / "keys").symlink_to("shared")
    with Memory(root) as memory:
        memory.bootstrap_inject({"id": "setup", "kind": "direct"})
    with (root / "AGENTS.md").open("a") as file:
        file.write("\n# Mine\nBe brief.\n")
    (root / "MEMORY.md").write_text("# Notes\nThe cat is grey.\n")
    LESSONS_BLOCK.write(root / "MEMORY.md", "## Auto-learned\n- Check twice.")


def load(root="{root}", table="cases.txt"):
    """A line is a shell command, or `@tool {parameters}`, under a heading such as `[block untrusted]`."""
    cases, heading = [], []
    for number, line in enumerate(Path(__file__).with_name(table).read_text().splitlines(), 1):
        line = line.replace("{root}", str(root)).replace("{log}", LOG)
        if line.startswith(("[block", "[allow")):
            heading = line.strip("[]").split()
        elif line and not line.startswith("# "):
            tool, _, params = line[1:].partition(" ")
            call = (tool, json.loads(params)) if line[0] == "@" else ("exec", {"command": line.replace("⏎", "\n")})
            cases.append(Case(heading[0], "untrusted" not in heading, *call, number))
    return cases
