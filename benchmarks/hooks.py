"""One-shot hooks against `python -c pass`: `python -m benchmarks.hooks [RUNS]`.

Each round starts every process once, so that a busy machine slows all rows alike.
"""

import compileall
import json
import os
import resource
import shlex
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import openclaw_memory
from openclaw_memory.system.resources import own_command
from tests.hosts.standins import Claude, Grok, save
from tests.support.samples import CORE, OWNER

COMMAND = {"command": "ssh deploy@192.0.2.10 'systemctl status nginx' | tail -n 20 > /tmp/status.txt"}


def cases(root: Path) -> dict[str, tuple[list[str], object]]:
    """Each row's program and its input."""
    claude = Claude(root).install()
    grok = Grok(root).install()
    claude.cli("tick")

    def installed(host: Claude | Grok, event: str, at: int = -1, **fields: object) -> tuple[list[str], object]:
        return shlex.split(host.handlers(event)[at]["command"]), host.payload(event, fields)

    generic = [*own_command(), "-w", str(root), "hook", "pre_tool"]
    shell = claude.call("exec", COMMAND)
    read = claude.call("read", {"path": "README.md"})
    large = claude.call("write", {"path": "big.txt", "content": "A line of ordinary text.\n" * 40_000})
    return {
        "python -c pass": ([sys.executable, "-c", "pass"], None),
        "hook pre_tool, a shell command": (generic, {"session": OWNER, "tool": "exec", "params": COMMAND}),
        "Claude Code PreToolUse, a shell command": installed(claude, "PreToolUse", **shell),
        "Claude Code PreToolUse, a read": installed(claude, "PreToolUse", **read),
        "Claude Code PreToolUse, a 1 MB write": installed(claude, "PreToolUse", **large),
        "Grok PreToolUse, a shell command": installed(grok, "PreToolUse", **grok.call("exec", COMMAND)),
        "Grok running Claude Code's hook too": installed(grok, "PreToolUse", 0, **grok.call("exec", COMMAND)),
        "SessionStart": installed(claude, "SessionStart", source="startup"),
        "UserPromptSubmit": installed(claude, "UserPromptSubmit", prompt="How do we rotate the nginx certificates?"),
        "PostToolUse": installed(claude, "PostToolUse", **shell, tool_response={"stdout": "active (running)"}),
        "Stop": installed(claude, "Stop", last_assistant_message="nginx is running on 192.0.2.10."),
        "SessionEnd": installed(claude, "SessionEnd", reason="other"),
    }


def measure(argv: list[str], payload: object) -> tuple[float, float]:
    """Milliseconds on the clock and of CPU."""
    data = json.dumps(payload).encode()
    cpu = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    start = time.perf_counter()
    subprocess.run(argv, input=data, capture_output=True, check=True)
    return 1000 * (time.perf_counter() - start), 1000 * (sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - cpu)


def main(runs: int) -> None:
    compileall.compile_dir(Path(openclaw_memory.__file__).parent, quiet=2)
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder).resolve()
        for name in ("CLAUDE_CONFIG_DIR", "GROK_HOME"):
            os.environ.pop(name, None)
        os.environ.update(HOME=str(home), PATH=str(home))  # no host's real program can be found
        save(home / "project/CORE.md", CORE)
        for number in range(200):
            save(
                home / f"project/shared/standards/{number}.md", f"# Standard {number}\n\nRotate key {number} yearly.\n"
            )
        table = cases(home / "project")
        rounds = [{name: measure(*case) for name, case in table.items()} for _ in range(runs + 1)][1:]
    medians = {name: [median(timings[name][kind] for timings in rounds) for kind in (0, 1)] for name in table}
    wall, cpu = medians["python -c pass"]
    print(f"| Process (median of {runs}) | ms | × bare Python | CPU ms | × bare Python |\n|---|--:|--:|--:|--:|")
    for name, (took, used) in medians.items():
        print(f"| {name} | {took:.0f} | {took / wall:.1f} | {used:.0f} | {used / cpu:.1f} |")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 30)
